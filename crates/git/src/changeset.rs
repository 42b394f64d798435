//! What happened to a workspace's files, in a form that can be reversed.

use serde::{Deserialize, Serialize};
use tiller_protocol::{CommitInfo, Skipped};

use crate::file::Version;

/// Paths are relative to the workspace, with `/` between their parts.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Changeset {
    pub files: Vec<Change>,
    pub folders: Vec<FolderChange>,
    pub skipped: Vec<Skipped>,
    pub commits: Vec<CommitInfo>,
}

/// `None` means that the file is known not to exist.
#[derive(Serialize, Deserialize)]
pub(crate) struct Change {
    pub path: String,
    pub before: Option<Version>,
    pub after: Option<Version>,
    /// Someone else may have had a hand in it.
    pub shared: bool,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct FolderChange {
    pub path: String,
    pub mode: u32,
    /// It was made; otherwise, removed.
    pub made: bool,
}
