//! Locks between processes, as files in `locks/`. The system frees a lock when its holder dies.
//!
//! The file of a free lock may be removed at any time. So whoever has locked a file checks that it is still
//! the one under that name, and otherwise starts again.

use std::{
    fmt,
    fs::{self, File, TryLockError},
    io,
    path::{Path, PathBuf},
};

use same_file::Handle;
use tiller_protocol::{Result, SessionId};

use crate::{Change, Store, error::StoreError};

const FOLDER: &str = "locks";
/// Shared by the writers of mailboxes.
pub(crate) const MAIL: &str = "mail";
/// Shared by the writers of blobs, and held alone while blobs are removed.
pub(crate) const BLOBS: &str = "blobs";
/// Shared by all who have the database open.
pub(crate) const DATABASE: &str = "database";
/// Held while the database is opened. Older versions take it too, and would not notice its removal.
pub(crate) const OPENING: &str = "opening";
/// No lock, but a note that this home once had a database.
pub(crate) const MADE: &str = "made";
/// The files that are never removed. A lock that is ever shared must be among them.
const PERMANENT: [&str; 5] = [MAIL, BLOBS, DATABASE, OPENING, MADE];

/// A named lock, held until it is dropped.
#[derive(Debug)]
pub struct Lock(File);

impl Drop for Lock {
    fn drop(&mut self) {
        // Closing is not enough: a child between fork and exec holds a copy of the descriptor.
        self.0.unlock().ok();
    }
}

/// The right to run a session's turn. Dropping it announces a [`Change::Session`] to every process.
pub struct Ownership {
    lock: Option<Lock>,
    session: SessionId,
    store: Store,
}

impl Ownership {
    pub fn session(&self) -> &SessionId {
        &self.session
    }
}

impl Drop for Ownership {
    fn drop(&mut self) {
        drop(self.lock.take());
        self.store.announce(Change::Session(self.session.clone()));
    }
}

impl fmt::Debug for Ownership {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Ownership").field(&self.session).finish()
    }
}

impl Store {
    /// `None` while the session has another owner, in this process or not.
    pub fn own(&self, session: &SessionId) -> Result<Option<Ownership>> {
        let lock =
            try_lock(self.home(), session.as_str()).map_err(|cause| StoreError::Io(cause).explain(self.home()))?;
        Ok(lock.map(|lock| Ownership { lock: Some(lock), session: session.clone(), store: self.clone() }))
    }

    pub fn is_owned(&self, session: &SessionId) -> bool {
        is_owned(self.home(), session)
    }

    /// `None` while anyone holds the lock of this name, in this process or not.
    pub fn try_lock(&self, name: &str) -> Result<Option<Lock>> {
        try_lock(self.home(), &named(name)).map_err(|cause| StoreError::Io(cause).explain(self.home()))
    }

    /// Waits until nobody holds the lock of this name.
    pub async fn lock(&self, name: &str) -> Result<Lock> {
        let name = named(name);
        self.blocking(move |store| Ok(lock(store.home(), &name)?)).await
    }

    /// Whether anyone holds the lock of this name. Asking keeps nobody from taking it.
    pub fn is_locked(&self, name: &str) -> bool {
        is_held(self.home(), &named(name))
    }
}

/// Keeps a caller's name, of any length and letters, apart from other names and from the store's own.
fn named(name: &str) -> String {
    format!("named_{}", &blake3::hash(name.as_bytes()).to_hex()[..32])
}

pub(crate) fn lock(home: &Path, name: &str) -> io::Result<Lock> {
    wait_for(home, name, File::lock)
}

pub(crate) fn lock_shared(home: &Path, name: &str) -> io::Result<Lock> {
    wait_for(home, name, File::lock_shared)
}

fn wait_for(home: &Path, name: &str, take: fn(&File) -> io::Result<()>) -> io::Result<Lock> {
    loop {
        let file = open(home, name)?;
        take(&file)?;
        let lock = Lock(file);
        if PERMANENT.contains(&name) || is_current(&lock.0, &path(home, name))? {
            return Ok(lock);
        }
    }
}

pub(crate) fn try_lock(home: &Path, name: &str) -> io::Result<Option<Lock>> {
    loop {
        let file = open(home, name)?;
        match file.try_lock() {
            Ok(()) => {
                let lock = Lock(file);
                if is_current(&lock.0, &path(home, name))? {
                    return Ok(Some(lock));
                }
            }
            Err(TryLockError::Error(cause)) => return Err(cause),
            Err(TryLockError::WouldBlock) if is_held(home, name) => return Ok(None),
            // Somebody was only asking whether it is held.
            Err(TryLockError::WouldBlock) => std::thread::yield_now(),
        }
    }
}

/// Removes the file of each lock that nobody holds.
pub(crate) fn remove_free(home: &Path) -> io::Result<()> {
    // Of two who remove at once, the slower could take a new file for the one that it has found free.
    let Some(_alone) = try_lock(home, "removing")? else { return Ok(()) };
    for entry in fs::read_dir(home.join(FOLDER))? {
        let entry = entry?;
        if PERMANENT.iter().any(|name| entry.file_name() == *name) {
            continue;
        }
        // Shared, so that nobody who tries the lock just now takes it for held.
        let Ok(file) = File::open(entry.path()) else { continue };
        if file.try_lock_shared().is_ok() {
            let _free = Lock(file);
            fs::remove_file(entry.path()).ok();
        }
    }
    Ok(())
}

fn is_current(file: &File, path: &Path) -> io::Result<bool> {
    match Handle::from_path(path) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(false),
        named => Ok(named? == Handle::from_file(file.try_clone()?)?),
    }
}

pub(crate) fn is_owned(home: &Path, session: &SessionId) -> bool {
    is_held(home, session.as_str())
}

pub(crate) fn is_held(home: &Path, name: &str) -> bool {
    let Ok(file) = File::open(path(home, name)) else { return false };
    let is_held = matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock));
    file.unlock().ok();
    is_held
}

pub(crate) fn open(home: &Path, name: &str) -> io::Result<File> {
    let open = || File::options().read(true).append(true).create(true).open(path(home, name));
    match open() {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => {
            fs::create_dir_all(home.join(FOLDER))?;
            open()
        }
        opened => opened,
    }
}

pub(crate) fn path(home: &Path, name: &str) -> PathBuf {
    home.join(FOLDER).join(name.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_"))
}
