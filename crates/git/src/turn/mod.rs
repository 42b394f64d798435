//! What a turn did to files.
//!
//! A file tool says what it is about to change, and on Linux the sandbox says so for each confined command. The
//! *tracker* saves that file just before, and notes how it was left. Nothing is scanned, and what anyone else
//! changes is never seen.
//!
//! A call that nobody observes needs a *baseline*: a checkpoint before it, to compare with one at the turn's end.
//! The times of the calls, and a watcher where there is one, then say whose each difference is.
//!
//! Both write to the turn's *trail*, from which its record is made, even after a kill.

mod baseline;
mod blame;
mod close;
mod paths;
mod recorder;
mod recording;
mod tracker;
mod trail;
#[cfg_attr(not(target_os = "linux"), path = "watch_nothing.rs")]
mod watch;

pub use recorder::{Call, Recorder};
pub use tracker::Unsaved;
pub(crate) use trail::Trail;

use tiller_protocol::{Seq, SessionId};

/// The id of the record of the turn whose `turn_started` event is `turn`.
pub fn turn_id(session: &SessionId, turn: Seq) -> String {
    format!("{session}-{turn}")
}

/// The id of the record of what background jobs did after a turn, until the next one that wrote.
pub(crate) fn later_id(turn: &str) -> String {
    format!("{turn}-later")
}
