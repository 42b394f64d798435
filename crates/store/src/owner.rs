//! One owner for each running session, by a file lock that the system frees when its holder dies.

use std::{
    fs::{File, TryLockError},
    io,
    path::{Path, PathBuf},
};

use tiller_protocol::{Result, SessionId};

use crate::{Store, failure::Failure};

const RECOVERY: &str = "recovery";

/// The right to run a session's turn, until it is dropped.
#[derive(Debug)]
pub struct Ownership {
    lock: File,
    session: SessionId,
}

impl Ownership {
    pub fn session(&self) -> &SessionId {
        &self.session
    }
}

impl Drop for Ownership {
    fn drop(&mut self) {
        // Closing is not enough: a child between fork and exec holds a copy of the descriptor.
        self.lock.unlock().ok();
    }
}

impl Store {
    /// `None` while the session has another owner, in this process or not.
    pub fn own(&self, session: &SessionId) -> Result<Option<Ownership>> {
        let lock = acquire(self.home(), session).map_err(|cause| Failure::Io(cause).explain(self.home()))?;
        Ok(lock.map(|lock| Ownership { lock, session: session.clone() }))
    }

    /// Waits until no other task or process is recovering sessions, and keeps them from it.
    pub async fn own_recovery(&self) -> Result<Ownership> {
        self.blocking(|store| {
            let lock = lock_file(store.home(), RECOVERY)?;
            lock.lock()?;
            Ok(Ownership { lock, session: RECOVERY.to_owned().into() })
        })
        .await
    }

    pub fn is_owned(&self, session: &SessionId) -> bool {
        is_owned(self.home(), session)
    }
}

fn acquire(home: &Path, session: &SessionId) -> io::Result<Option<File>> {
    let lock = lock_file(home, session.as_str())?;
    loop {
        match lock.try_lock() {
            Ok(()) => return Ok(Some(lock)),
            Err(TryLockError::Error(cause)) => return Err(cause),
            Err(TryLockError::WouldBlock) if is_owned(home, session) => return Ok(None),
            // Somebody was only looking.
            Err(TryLockError::WouldBlock) => std::thread::yield_now(),
        }
    }
}

pub(crate) fn is_owned(home: &Path, session: &SessionId) -> bool {
    File::open(lock_path(home, session.as_str())).is_ok_and(|lock| {
        let owned = matches!(lock.try_lock_shared(), Err(TryLockError::WouldBlock));
        lock.unlock().ok();
        owned
    })
}

pub(crate) fn lock_file(home: &Path, name: &str) -> io::Result<File> {
    std::fs::create_dir_all(home.join("locks"))?;
    File::options().read(true).append(true).create(true).open(lock_path(home, name))
}

fn lock_path(home: &Path, name: &str) -> PathBuf {
    home.join("locks").join(name.replace(|it: char| !it.is_ascii_alphanumeric(), "_"))
}
