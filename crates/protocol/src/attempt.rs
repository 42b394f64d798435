//! One task, tried several ways at once.

use crate::{FileChange, Mode, ModelChoice, Session, Usage, wire};

wire! {
    pub struct StartAttempts {
        pub workspace: String,
        pub text: String,
        /// One to four. A model may come more than once.
        pub models: Vec<ModelChoice>,
        #[serde(default)]
        pub mode: Option<Mode>,
        #[serde(default)]
        pub trust: bool,
        /// One of `agent/list`, in place of the default coder.
        #[serde(default)]
        pub agent: Option<String>,
    }

    pub struct Comparison {
        pub id: String,
        pub task: String,
        pub attempts: Vec<Attempt>,
    }

    pub struct Attempt {
        pub session: Session,
        /// The name of its worktree.
        pub worktree: String,
        pub files: Vec<FileChange>,
        pub usage: Usage,
        /// How long its turns have run.
        pub duration_ms: u32,
        /// The agent's last words.
        pub text: String,
    }
}
