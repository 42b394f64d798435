//! What the engine pushes to its clients.
//!
//! A signal is only a hint. The truth is in the log, which a client reads by sequence number,
//! so one that missed signals catches up by asking again.

use crate::{Seq, Session, SessionId, Text, Time, wire};

wire! {
    #[serde(tag = "kind", rename_all = "snake_case")]
    pub enum Signal {
        /// A session was made, or its log grew.
        Session { session: Box<Session> },
        /// Text that is on its way to the log, at most once a frame. A `fresh` draft replaces the one
        /// before. Any other extends it, if its revision is the next; if not, read `session/draft`.
        Draft { session: SessionId, fresh: bool, draft: Draft },
        /// What was read about these topics is out of date.
        Changed { topics: Vec<Topic> },
        /// What the engine on another machine has signalled. Ids and paths in it mean nothing on this one.
        Remote { remote: String, signals: Vec<Signal> },
    }

    /// A reply or a command's output while it streams. It is obsolete once an event past `after`
    /// holds the whole: `model_replied`, `tool_finished` or `turn_finished`.
    #[derive(Default)]
    pub struct Draft {
        pub revision: u32,
        pub after: Seq,
        pub text: String,
        pub reasoning: String,
        /// Of the running command.
        pub output: String,
        /// Why the turn stands still, when the log cannot say so: the disk is full.
        pub paused: Option<Text>,
        /// When the request is tried again, while the turn waits for a provider.
        pub retry_at: Option<Time>,
    }
}

impl Draft {
    /// Takes in a draft that is not `fresh`.
    pub fn extend(&mut self, gain: &Self) {
        self.revision = gain.revision;
        self.text += &gain.text;
        self.reasoning += &gain.reasoning;
        self.output += &gain.output;
        self.paused.clone_from(&gain.paused);
        self.retry_at = gain.retry_at;
    }
}

impl Signal {
    /// For a client that may have missed signals.
    pub fn everything_changed() -> Self {
        Self::Changed { topics: Topic::ALL.to_vec() }
    }
}

macro_rules! topics {
    ($($(#[$doc:meta])* $name:ident,)*) => {
        wire! {
            /// A kind of thing that can change.
            #[derive(Copy, Eq, Hash, PartialOrd, Ord)]
            #[serde(rename_all = "snake_case")]
            pub enum Topic {
                $($(#[$doc])* $name,)*
            }
        }

        impl Topic {
            pub const ALL: &[Self] = &[$(Self::$name),*];
        }
    };
}

topics! {
    /// Which workspaces are open or trusted.
    Workspaces,
    /// The order of sessions, or which are archived or deleted. Also stands for any session's log, when signals were missed.
    Sessions,
    /// A turn started or ended, or a conversation went back.
    Turns,
    /// A goal was set, or its checks ran.
    Goals,
    Inbox,
    Rules,
    /// The gate decided.
    Audit,
    /// A model was called.
    Usage,
    Secrets,
    Settings,
    /// Background commands, and the ports that they listen on.
    Jobs,
    /// Tasks, boards, their gates and teams' letters.
    Tasks,
    Bots,
    Groups,
    /// Triggers and their occurrences.
    Triggers,
    /// Which unattended work is under way.
    Watches,
    Memory,
    Knowledge,
    Connectors,
    /// The scripts that were proposed as tools.
    Proposals,
    /// How far the targets under `[notify]` have come.
    Notifications,
    /// Tiller changed a workspace's files, or committed them.
    Files,
    Worktrees,
    /// A project's checks were saved.
    Checks,
    /// A model's review was started, or its findings were sent or dismissed.
    Reviews,
    PullRequests,
    /// Something that Tiller kept was freed.
    Storage,
    /// The link to another machine came up, or went down.
    Remotes,
}
