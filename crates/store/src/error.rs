//! What can go wrong with storage, and how to say it.

use std::{io, path::Path};

use rusqlite::ErrorCode::{DatabaseCorrupt, DiskFull, NotADatabase};
use tiller_protocol::{Error, ErrorCode};

use crate::salvage;

pub(crate) type StoreResult<T> = Result<T, StoreError>;

#[derive(Debug, thiserror::Error)]
pub(crate) enum StoreError {
    #[error(transparent)]
    Sql(#[from] rusqlite::Error),
    #[error(transparent)]
    Io(#[from] io::Error),
    /// A stored value that this version cannot read. That is no damage: a newer version may have written it.
    #[error(transparent)]
    Json(#[from] serde_json::Error),
    /// Already in a person's words.
    #[error(transparent)]
    Refused(#[from] Error),
}

impl StoreError {
    pub fn is_damage(&self) -> bool {
        match self {
            Self::Sql(error) => {
                matches!(error.sqlite_error_code(), Some(DatabaseCorrupt | NotADatabase))
                    || matches!(
                        error,
                        rusqlite::Error::FromSqlConversionFailure(..)
                            | rusqlite::Error::InvalidColumnType(..)
                            | rusqlite::Error::Utf8Error(..)
                    )
            }
            Self::Io(_) | Self::Json(_) | Self::Refused(_) => false,
        }
    }

    fn is_full_disk(&self) -> bool {
        match self {
            Self::Sql(error) => {
                // Where a quota or a file size limit is the cause, SQLite only reports a failed write.
                let failed_write = error.sqlite_error().is_some_and(|error| {
                    use rusqlite::ffi::{SQLITE_IOERR_SHMSIZE, SQLITE_IOERR_WRITE};
                    [SQLITE_IOERR_WRITE, SQLITE_IOERR_SHMSIZE].contains(&error.extended_code.get())
                });
                failed_write || error.sqlite_error_code() == Some(DiskFull)
            }
            Self::Io(error) => {
                matches!(error.kind(), io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded)
            }
            Self::Json(_) | Self::Refused(_) => false,
        }
    }

    /// Damage is also noted in `home`, so that the next start repairs it.
    pub fn explain(self, home: &Path) -> Error {
        let place = home.display();
        let (code, message) = match self {
            Self::Refused(error) => return error,
            Self::Json(cause) => (
                ErrorCode::Storage,
                format!(
                    "Something that is stored in {place} cannot be read ({cause}), and was left as it is. \
                     A newer Tiller may have written it: update Tiller."
                ),
            ),
            _ if self.is_full_disk() => (
                ErrorCode::DiskFull,
                format!(
                    "The disk that holds {place} is full. Free some space and go on: all that was \
                     saved before is safe."
                ),
            ),
            _ if self.is_damage() => {
                salvage::request(home);
                (
                    ErrorCode::Storage,
                    format!(
                        "The database in {place} is damaged ({self}). Close Tiller and start it \
                         again: it will set the file aside and recover your sessions."
                    ),
                )
            }
            _ => (
                ErrorCode::Storage,
                format!(
                    "Tiller cannot use its data in {place}: {self}. Check that it is a folder that \
                     you can write to, or set TILLER_HOME to another."
                ),
            ),
        };
        Error::new(code, message)
    }
}
