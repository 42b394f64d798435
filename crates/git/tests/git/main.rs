#![allow(clippy::unwrap_used)]

mod checkpoints;
mod diffs;
mod fingerprints;
mod formats;
mod merges;
mod packs;
mod project;
#[cfg(unix)]
mod property;
mod released;
mod repairs;
mod review;
mod rewind;
mod uncommitted_edits;
mod walks;
mod worktrees;
