//! What can go wrong with storage, and how to say it.

use std::{io, path::Path};

use rusqlite::ErrorCode::{DatabaseCorrupt, DiskFull, NotADatabase};
use tiller_protocol::{Error, ErrorCode, text};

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
    /// An error that already has a person's words.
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

    /// Puts the error in a person's words. Damage is also noted in `home`, so that the next start repairs it.
    pub fn explain(self, home: &Path) -> Error {
        let place = home.display();
        let (code, message) = match self {
            Self::Refused(error) => return error,
            Self::Json(cause) => (ErrorCode::Storage, text!("stored-value-unreadable", place, cause)),
            _ if self.is_full_disk() => (ErrorCode::DiskFull, text!("disk-full", place)),
            _ if self.is_damage() => {
                salvage::request(home);
                (ErrorCode::Storage, text!("database-damaged", place, cause = self))
            }
            _ => (ErrorCode::Storage, text!("home-unusable", place, cause = self)),
        };
        Error::new(code, message)
    }
}
