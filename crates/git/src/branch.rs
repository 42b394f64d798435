//! The branch that is checked out.

use std::path::Path;

use tiller_protocol::{Error, Result};

use crate::cli::current_branch;

/// The branch that is checked out at `folder`, even before its first commit.
pub fn branch(folder: &Path) -> Option<String> {
    Some(current_branch(folder)?.strip_prefix("refs/heads/")?.into())
}

/// Fails unless `wanted` is the branch that is checked out at `folder`.
pub fn require_branch(folder: &Path, wanted: &str) -> Result<()> {
    match branch(folder) {
        Some(current) if current == wanted => Ok(()),
        Some(current) => Err(Error::conflict(format!(
            "This is meant for the branch `{wanted}`, but `{current}` is checked out. Switch to `{wanted}`, and try again."
        ))),
        None => Err(Error::conflict(format!(
            "This is meant for the branch `{wanted}`, but no branch is checked out. Switch to `{wanted}`, and try again."
        ))),
    }
}
