//! What goes on in each workspace, for a page or for a script.

use std::collections::BTreeMap;

use specta_typescript::Unknown;

use crate::{InboxItem, Session, Trigger, UsageTotals, Workspace, Worktree, wire};

wire! {
    pub struct Overview {
        pub workspace: Workspace,
        pub running: Vec<Session>,
        pub waiting: Vec<InboxItem>,
        /// The sessions whose goal is not met yet.
        pub goals: Vec<Session>,
        /// How many tasks are in each state.
        pub tasks: BTreeMap<String, u32>,
        /// How many of the waiting ones are for a person to start.
        pub parked: u32,
        pub worktrees: Vec<Worktree>,
        pub routines: Vec<Trigger>,
        pub spent_today: UsageTotals,
    }

    pub struct Query {
        pub workspace: String,
        /// `dashboard-state`, `runs`, `sessions`, `tasks`, `queues`, `decisions`, `waitpoints`, `inbox` or `activity`.
        pub projection: String,
        /// For `activity`: an RFC 3339 time or a local day. Both ends are included.
        #[serde(default)]
        pub since: Option<String>,
        #[serde(default)]
        pub until: Option<String>,
    }

    pub struct Projection {
        pub command: String,
        pub projection: String,
        pub project: Project,
        pub filters: BTreeMap<String, String>,
        #[specta(type = Unknown)]
        pub data: serde_json::Value,
        pub summary: BTreeMap<String, u32>,
        pub warnings: Vec<String>,
    }

    pub struct Project {
        pub root: String,
    }
}
