//! What a turn did to files: the difference between a checkpoint before it and one after, less
//! what others saved meanwhile.
//!
//! No step scans anything. The turn leaves a *trail* of when its calls ran and, where the system
//! has a cheap watcher, of which paths changed during and between them. The trail and the files'
//! own times say whose each change is, even after a kill.

mod blame;
mod close;
mod recorder;
mod trail;
#[cfg_attr(not(target_os = "linux"), path = "watch_nothing.rs")]
mod watch;

pub use recorder::{Call, Recorder};
pub(crate) use trail::Trail;

use tiller_protocol::{Seq, SessionId};

/// The id of the record of the turn whose `turn_started` event is `turn`.
pub fn turn_id(session: &SessionId, turn: Seq) -> String {
    format!("{session}-{turn}")
}
