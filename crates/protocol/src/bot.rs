//! Agents that are kept by name, published in revisions, and run with nobody watching.

use specta_typescript::Number;

use crate::{Agent, Session, SessionId, Text, Time, wire};

wire! {
    pub struct Bot {
        pub name: String,
        /// Where its tests, routines and conversations run.
        pub workspace: String,
        pub state: BotState,
        /// The draft as an agent file. It is always valid.
        pub text: String,
        pub draft: Agent,
        /// The id that the draft would be published under.
        pub draft_id: String,
        /// Whether the person has granted the rights and checks that the draft lists.
        pub granted: bool,
        /// The last test of exactly this draft.
        pub test: Option<SessionId>,
        /// The revision that runs.
        pub current: Option<String>,
        /// The conversation with its builder.
        pub builder: Option<SessionId>,
    }

    #[derive(Copy, Eq)]
    #[serde(rename_all = "snake_case")]
    pub enum BotState {
        /// Never published.
        Draft,
        Active,
        Paused,
        Archived,
        Trashed,
    }

    pub struct BotRevision {
        pub id: String,
        pub time: Time,
        pub bot: String,
        pub text: String,
        pub agent: Agent,
    }

    pub struct BotRef {
        pub bot: String,
    }

    #[serde(tag = "kind", rename_all = "snake_case")]
    pub enum BotDraft {
        File { text: String },
        Form { agent: Box<Agent> },
    }

    pub struct CreateBot {
        pub workspace: String,
        pub draft: BotDraft,
    }

    pub struct EditBot {
        pub bot: String,
        pub draft: BotDraft,
    }

    /// A published revision or the draft, by id, so that nothing else than what was seen is acted on.
    pub struct BotVersion {
        pub bot: String,
        pub revision: String,
    }

    pub struct PublishFile {
        /// The file's name, for errors and for an agent that does not name itself.
        pub file: String,
        pub text: String,
        /// Without it, a bot stays where it is, and a new one works where Tiller was started.
        #[serde(default)]
        pub workspace: Option<String>,
    }

    pub struct CompareRevisions {
        pub bot: String,
        /// Without one, all is new.
        #[serde(default)]
        pub from: Option<String>,
        pub to: String,
    }

    pub struct SetBotState {
        pub bot: String,
        pub state: BotState,
    }

    pub struct RunBot {
        pub bot: String,
        pub task: String,
        /// Runs the draft, in place of the current revision.
        #[serde(default)]
        pub test: bool,
    }

    pub struct BotRunQuery {
        pub bot: String,
        /// Default 20.
        #[serde(default)]
        pub limit: Option<u32>,
    }

    pub struct BotRun {
        pub session: Session,
        pub revision: String,
        /// Its final answer, or why it has none.
        pub result: Text,
        #[specta(type = Number)]
        pub tokens: u64,
        pub usd: f64,
        /// The files that it made or changed.
        pub artifacts: Vec<String>,
    }
}
