//! Failures of git and of the file system, in words for a person.

use std::fmt::Display;
use std::path::Path;

use tiller_protocol::{Error, ErrorCode, Result};

pub(crate) trait OrFail<T> {
    /// Says what could not be done: `doing` completes "Cannot ...".
    fn or_fail(self, doing: impl Display) -> Result<T>;

    fn or_fail_at(self, verb: &str, path: &Path) -> Result<T>
    where
        Self: Sized,
    {
        self.or_fail(format_args!("{verb} {}", path.display()))
    }
}

impl<T> OrFail<T> for Result<T, git2::Error> {
    fn or_fail(self, doing: impl Display) -> Result<T> {
        self.map_err(|cause| Error::new(ErrorCode::Storage, format!("Cannot {doing}: {}.", cause.message())))
    }
}

impl<T> OrFail<T> for std::io::Result<T> {
    fn or_fail(self, doing: impl Display) -> Result<T> {
        self.map_err(|cause| Error::new(ErrorCode::Storage, format!("Cannot {doing}: {cause}.")))
    }
}

impl<T> OrFail<T> for rusqlite::Result<T> {
    fn or_fail(self, doing: impl Display) -> Result<T> {
        self.map_err(|cause| Error::new(ErrorCode::Storage, format!("Cannot {doing}: {cause}.")))
    }
}

/// The error for an object that the store lacks. That says nothing about the files, so no change can be derived from
/// it.
pub(crate) fn gone() -> Error {
    Error::new(
        ErrorCode::Storage,
        "The checkpoint is gone: it was pruned, deleted or damaged. No file was changed. \
         Raise `checkpoints.max_megabytes` to keep checkpoints for longer.",
    )
}
