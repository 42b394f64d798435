use std::{fmt, io, path::PathBuf};

use tiller_protocol::{Text, text};

/// Why a command did not start. It has not run, confined or otherwise.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    Unavailable(#[from] Unavailable),
    NoFolder(PathBuf),
    /// The command's line has this many bytes.
    TooLong(usize),
    Io(#[from] io::Error),
}

impl Error {
    pub fn text(&self) -> Text {
        match self {
            Self::Unavailable(unavailable) => unavailable.text(),
            Self::NoFolder(folder) => text!("working-folder-missing", folder = folder.display()),
            Self::TooLong(bytes) => text!("command-too-long", bytes),
            Self::Io(cause) => text!("command-not-started", cause),
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.text().fmt(formatter)
    }
}

/// Why this machine cannot confine commands, and what a person can do about it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{why} {mend}")]
pub struct Unavailable {
    pub why: Text,
    pub mend: Text,
}

impl Unavailable {
    pub(crate) fn new(why: Text, mend: Text) -> Self {
        Self { why, mend }
    }

    pub fn text(&self) -> Text {
        Text::sentences([self.why.clone(), self.mend.clone()])
    }
}

impl From<Error> for Unavailable {
    fn from(error: Error) -> Self {
        match error {
            Error::Unavailable(unavailable) => unavailable,
            other => Self::new(other.text(), text!("run-doctor-again")),
        }
    }
}
