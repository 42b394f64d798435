//! Folders that last as long as a sandbox does, and are cleared away after a Tiller that was killed.

use std::{
    fs::{self, File, TryLockError},
    io,
    path::{Path, PathBuf},
    sync::atomic::{AtomicU32, Ordering},
};

const PREFIX: &str = "tiller-sandbox-";

static NEXT_NUMBER: AtomicU32 = AtomicU32::new(0);

/// How a kind of leased folder is removed.
pub(crate) type Remove = fn(&Path) -> io::Result<()>;

/// A new folder that is locked while it is in use, and removed when this is dropped.
pub(crate) struct Lease {
    path: PathBuf,
    remove: Remove,
    _lock: File,
}

impl Lease {
    pub fn new(parent: &Path, remove: Remove) -> io::Result<Self> {
        loop {
            let path = parent.join(new_name());
            match private_folder().create(&path) {
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => continue,
                created => created?,
            }
            // Until it is locked, another process's sweep can take the folder for an abandoned one.
            let lock = match File::open(&path) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
                opened => opened?,
            };
            // On a file system without locks, nothing is ever swept.
            if !matches!(lock.try_lock(), Err(TryLockError::WouldBlock)) && path.exists() {
                return Ok(Self { path, remove, _lock: lock });
            }
        }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The leased folders in `parent` that some process holds.
    pub fn held(parent: &Path) -> impl Iterator<Item = PathBuf> + use<> {
        leases(parent).filter(|path| Self::is_held(path))
    }

    pub fn is_held(path: &Path) -> bool {
        File::open(path).is_ok_and(|folder| matches!(folder.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }

    /// Removes the leased folders in `parent` that nobody holds.
    pub fn sweep(parent: &Path, remove: Remove) {
        for path in leases(parent) {
            if let Some(_lock) = File::open(&path).ok().filter(|folder| folder.try_lock().is_ok()) {
                remove(&path).ok();
            }
        }
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        if let Err(error) = (self.remove)(&self.path) {
            tracing::info!(%error, path = %self.path.display(), "left for the next sweep");
        }
    }
}

/// A name that [`Lease::sweep`] looks for, and that no other process that runs now uses.
fn new_name() -> String {
    format!("{PREFIX}{}-{}", std::process::id(), NEXT_NUMBER.fetch_add(1, Ordering::Relaxed))
}

fn leases(parent: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = fs::read_dir(parent).into_iter().flatten().flatten();
    entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(PREFIX)).map(|entry| entry.path())
}

/// Makes folders that only their owner can enter.
pub(crate) fn private_folder() -> fs::DirBuilder {
    #[cfg_attr(not(unix), expect(unused_mut))]
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder
}

/// The [`Remove`] for an ordinary folder.
pub(crate) fn remove_tree(path: &Path) -> io::Result<()> {
    tiller_io::remove_tree(path)
}
