//! Diffs, checkpoints, rewind, worktrees and merges. All of it blocks.

mod changeset;
mod diff;
mod error;
mod file;
mod history;
mod journal;
mod snapshot;
mod store;
mod turn;
mod uncommitted;

pub use diff::diff_text;
pub use history::recent_commits;
pub use store::{Checkpoints, Limits};
pub use turn::{Call, Recorder, turn_id};
pub use uncommitted::{branch, uncommitted, uncommitted_diff};
