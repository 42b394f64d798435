//! Failures of git and of the file system, in words for a person.

use std::path::Path;

use tiller_protocol::{Error, ErrorCode, Result, Text, text};

/// What was being done, as words that complete "Cannot ...". They are made only if it fails.
pub(crate) type Doing = fn() -> Text;

/// What was being done to a path.
#[derive(Clone, Copy)]
pub(crate) enum Verb {
    Copy,
    Make,
    Open,
    OpenRepository,
    Read,
    Remove,
    Write,
    WriteIn,
}

pub(crate) trait OrFail<T>: Sized {
    /// Says what could not be done. See [`Doing`].
    fn or_fail(self, doing: impl FnOnce() -> Text) -> Result<T>;

    fn or_fail_at(self, verb: Verb, path: &Path) -> Result<T> {
        let path = path.display();
        self.or_fail(|| match verb {
            Verb::Copy => text!("doing-keep-copy", path),
            Verb::Make => text!("doing-make-path", path),
            Verb::Open => text!("doing-open-path", path),
            Verb::OpenRepository => text!("doing-open-repository", path),
            Verb::Read => text!("doing-read-path", path),
            Verb::Remove => text!("doing-remove-file", path),
            Verb::Write => text!("doing-write-file", path),
            Verb::WriteIn => text!("doing-write-in-folder", path),
        })
    }
}

impl<T> OrFail<T> for Result<T, git2::Error> {
    fn or_fail(self, doing: impl FnOnce() -> Text) -> Result<T> {
        self.map_err(|cause| cannot(doing(), Text::verbatim(cause.message())))
    }
}

impl<T> OrFail<T> for std::io::Result<T> {
    fn or_fail(self, doing: impl FnOnce() -> Text) -> Result<T> {
        self.map_err(|cause| Error::new(ErrorCode::Storage, text!("cannot-do", doing = doing(), cause)))
    }
}

impl<T> OrFail<T> for rusqlite::Result<T> {
    fn or_fail(self, doing: impl FnOnce() -> Text) -> Result<T> {
        self.map_err(|cause| cannot(doing(), Text::verbatim(cause.to_string())))
    }
}

pub(crate) fn cannot(doing: Text, cause: Text) -> Error {
    Error::new(ErrorCode::Storage, text!("cannot-do", doing, cause))
}

/// The error for an object that the store lacks. That says nothing about the files, so no change can be derived from
/// it.
pub(crate) fn gone() -> Error {
    Error::new(ErrorCode::Storage, text!("checkpoint-gone"))
}
