//! The person's own terminal, in a session's folder. No model sees or reaches it.

use specta_typescript::Number;

use crate::{SessionId, wire};

wire! {
    pub struct TerminalSize {
        pub session: SessionId,
        pub columns: u16,
        pub rows: u16,
    }

    pub struct TerminalInput {
        pub session: SessionId,
        pub text: String,
    }

    pub struct TerminalQuery {
        pub session: SessionId,
        /// The `next` of the read before. From 0, all that is still kept.
        #[serde(default)]
        #[specta(type = Number)]
        pub from: u64,
    }

    pub struct TerminalOutput {
        pub base64: String,
        #[specta(type = Number)]
        pub next: u64,
        /// The shell has ended, and this is the last of its output.
        pub ended: bool,
    }
}
