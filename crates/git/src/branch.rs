//! The branch that is checked out.

use std::path::Path;

use tiller_protocol::{Error, Result, text};

use crate::cli::current_branch;

/// The branch that is checked out at `folder`, even before its first commit.
pub fn branch(folder: &Path) -> Option<String> {
    Some(current_branch(folder)?.strip_prefix("refs/heads/")?.into())
}

/// Fails unless `wanted` is the branch that is checked out at `folder`.
pub fn require_branch(folder: &Path, wanted: &str) -> Result<()> {
    match branch(folder) {
        Some(current) if current == wanted => Ok(()),
        Some(current) => Err(Error::conflict(text!("other-branch-checked-out", wanted, current))),
        None => Err(Error::conflict(text!("no-branch-checked-out", wanted))),
    }
}
