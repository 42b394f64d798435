//! What happened to a workspace's files, in a form that can be reversed.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};
use tiller_protocol::{CommitInfo, Skipped};

use crate::file::Version;
use crate::repository;

/// Paths have `/` between their parts, and are relative to the workspace unless they lie outside it.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Changeset {
    /// A file that someone else changed in between has several changes, oldest first.
    pub files: Vec<Change>,
    pub folders: Vec<FolderChange>,
    #[serde(default)]
    pub folder_modes: Vec<ModeChange>,
    pub skipped: Vec<Skipped>,
    pub commits: Vec<CommitInfo>,
}

/// One file's versions before and after. `None` means that the file is known not to exist.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Change {
    pub path: String,
    pub before: Option<Version>,
    pub after: Option<Version>,
    /// Someone besides the turn changed the file too.
    pub shared: bool,
    #[serde(default)]
    pub evidence: Evidence,
}

/// How Tiller knows that a change was the turn's, strongest first.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Evidence {
    /// Tiller made it, or saw the turn's process make it.
    #[default]
    Seen,
    /// The change happened while one of the turn's unobserved commands ran, or its process had the file open.
    DuringCommand,
    /// The change happened while only a background job ran.
    DuringJob,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct FolderChange {
    pub path: String,
    pub mode: u32,
    /// The folder was made. If not, it was removed.
    pub made: bool,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct ModeChange {
    pub path: String,
    pub before: u32,
    pub after: u32,
}

impl Change {
    /// A change that Tiller makes itself.
    pub fn new(path: String, before: Option<Version>, after: Option<Version>) -> Self {
        Self { path, before, after, shared: false, evidence: Evidence::Seen }
    }
}

impl Changeset {
    /// The changes that a person thinks of as changes to files, which git's own are not.
    pub fn shown(&self) -> Vec<Change> {
        self.files.iter().filter(|change| !repository::holds(&change.path)).cloned().collect()
    }

    pub fn file_count(&self) -> u32 {
        let paths = self.files.iter().map(|change| &change.path);
        paths.filter(|path| !repository::holds(path)).collect::<HashSet<_>>().len() as u32
    }
}

impl Evidence {
    /// Whether a rewind takes back a change that left `after`, unless it is told otherwise. While a server runs for
    /// hours, an edit is more likely the person's. To bring back a deleted file costs nobody anything.
    pub fn is_rewound(self, after: Option<Version>) -> bool {
        self != Self::DuringJob || after.is_none()
    }

    pub fn is_as_sure_as(self, other: Self) -> bool {
        (self == Self::DuringJob) == (other == Self::DuringJob)
    }
}
