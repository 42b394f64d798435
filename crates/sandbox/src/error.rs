use std::{io, path::PathBuf};

/// Why a command did not start. It has not run, confined or otherwise.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Unavailable(#[from] Unavailable),
    #[error("The folder {} does not exist. Run the command in another one.", .0.display())]
    NoFolder(PathBuf),
    #[error("The command has {0} bytes, more than the system takes. Write it to a file and run that.")]
    TooLong(usize),
    #[error("The command could not be started: {0}")]
    Io(#[from] io::Error),
}

/// Why this machine cannot confine commands, and what a person can do about it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{why} {mend}")]
pub struct Unavailable {
    pub why: String,
    pub mend: String,
}

impl Unavailable {
    pub(crate) fn new(why: impl Into<String>, mend: impl Into<String>) -> Self {
        Self { why: why.into(), mend: mend.into() }
    }
}

impl From<Error> for Unavailable {
    fn from(error: Error) -> Self {
        match error {
            Error::Unavailable(unavailable) => unavailable,
            other => Self::new(other.to_string(), "Run `tiller doctor` again once that is mended."),
        }
    }
}
