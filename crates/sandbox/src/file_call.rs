//! A confined command's changes to files, seen before they happen.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use futures_util::future::BoxFuture;

use crate::Caller;

/// A system call that is about to change a file which outlives the sandbox. It may still fail.
#[derive(Clone, Debug)]
pub struct FileCall {
    pub operation: FileOperation,
    pub caller: Caller,
    pub beyond: Option<Beyond>,
}

/// How a call bears on the rest of the checkout, where the workspace is a subfolder.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Beyond {
    /// The call changes these paths there. To let it go on is to approve of that.
    Paths(Vec<PathBuf>),
    /// The call locks git's index, as git does before it rewrites files.
    IndexLock { workspace: PathBuf },
}

/// Paths are absolute. Their links are resolved as far as the call itself follows them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum FileOperation {
    /// Opens a file for writing, or cuts it short. The file may not exist yet.
    Write(PathBuf),
    /// Makes a file, a folder or a link, and fails if the name is taken.
    Create(PathBuf),
    /// Removes a file, a link or an empty folder.
    Remove(PathBuf),
    SetMode(PathBuf, u32),
    Rename {
        from: PathBuf,
        to: PathBuf,
    },
    /// Swaps two entries.
    Exchange(PathBuf, PathBuf),
    /// Gives a file a second name, through which it can then be written.
    HardLink {
        from: PathBuf,
        to: PathBuf,
    },
}

impl FileOperation {
    /// The paths that it names. One alone is given twice.
    pub fn paths(&self) -> [&Path; 2] {
        match self {
            Self::Write(path) | Self::Create(path) | Self::Remove(path) | Self::SetMode(path, _) => [path, path],
            Self::Rename { from, to } | Self::Exchange(from, to) | Self::HardLink { from, to } => [from, to],
        }
    }
}

pub enum CallVerdict {
    Continue,
    /// The call fails with `EPERM`, and the command's monitor notes this reason.
    Refuse(String),
    /// The call waits for this future, and is then judged again. The future is dropped if the caller is killed.
    Hold(BoxFuture<'static, ()>),
}

/// Judges each call on a thread that may block. The command's other changes wait meanwhile.
pub type FileObserver = Arc<dyn Fn(&FileCall) -> CallVerdict + Send + Sync>;
