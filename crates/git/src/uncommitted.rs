//! What differs from the last commit.

use std::path::Path;

use git2::Repository;
use tiller_protocol::{Changes, Diff, Error, Result};

use crate::checkout::Checkout;

/// The branch that is checked out at `folder`, even before its first commit.
pub fn branch(folder: &Path) -> Option<String> {
    let repo = Repository::discover(folder).ok()?;
    let head = repo.find_reference("HEAD").ok()?;
    Some(head.symbolic_target().ok()??.strip_prefix("refs/heads/")?.to_owned())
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

/// The files under `folder` that differ from the last commit, untracked ones too.
pub fn uncommitted(folder: &Path) -> Result<Changes> {
    if Repository::discover(folder).is_err_and(|cause| cause.code() == git2::ErrorCode::NotFound) {
        return Ok(Changes { repository: false, branch: None, files: Vec::new() });
    }
    Ok(Changes { repository: true, branch: branch(folder), files: Checkout::open(folder)?.changes()? })
}

/// The diff of one file of [`uncommitted`]. It is empty for a binary file.
pub fn uncommitted_diff(folder: &Path, path: &str, context: u32) -> Result<Diff> {
    Ok(Checkout::open(folder)?.pair(path)?.diff(context).diff)
}
