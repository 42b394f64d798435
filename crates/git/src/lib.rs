//! Diffs of a working tree.

mod diff;
mod error;
mod uncommitted;

pub use diff::diff_text;
pub use uncommitted::{branch, uncommitted, uncommitted_diff};
