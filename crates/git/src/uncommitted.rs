//! What differs from the last commit.

use std::path::Path;

use git2::Repository;
use tiller_protocol::{Changes, Diff, Result};

use crate::checkout::Checkout;

/// The branch that is checked out at `folder`, even before its first commit.
pub fn branch(folder: &Path) -> Option<String> {
    let repo = Repository::discover(folder).ok()?;
    let head = repo.find_reference("HEAD").ok()?;
    Some(head.symbolic_target().ok()??.strip_prefix("refs/heads/")?.to_owned())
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
