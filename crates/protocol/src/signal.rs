//! What the engine pushes to its clients.
//!
//! A signal is only a hint. The truth is in the log, which a client reads by sequence number,
//! so one that missed signals catches up by asking again.

use crate::{Seq, Session, SessionId, wire};

wire! {
    #[serde(tag = "kind", rename_all = "snake_case")]
    pub enum Signal {
        /// A session was made, or its log grew. Its `waiting` tells when the inbox changed.
        Session { session: Box<Session> },
        /// Text that is on its way to the log, at most once a frame. A `fresh` draft replaces the one
        /// before. Any other extends it, if its revision is the next; if not, read `session/draft`.
        Draft { session: SessionId, fresh: bool, draft: Draft },
        /// Anything else may have changed: workspaces, order, settings, rules, keys or jobs.
        Refresh,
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
        pub paused: Option<String>,
    }
}
