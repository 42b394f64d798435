//! The whole of each output that was too long for a model, as a text file in a folder of its session's.
//!
//! Unlike a blob, such a file goes although an event names it: one command can print more than a year of sessions holds.

use std::{
    cmp::Reverse,
    fs::{self, Metadata},
    io::{self, ErrorKind},
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use tiller_protocol::{Error, Result, SessionId, text};

use crate::error::StoreError;

const KEPT_DAYS: u32 = 30;
const MOST_MEGABYTES: u32 = 1024;
/// Smaller files wait for the daily cleaning, so that saving one does not cost a look at all the others.
const LARGE_BYTES: usize = 1 << 20;
/// Enough of the hash that nobody guesses a name.
const NAME_DIGITS: usize = 16;

#[derive(Clone)]
pub struct Outputs {
    home: PathBuf,
}

impl Outputs {
    pub(crate) fn new(home: &Path) -> Self {
        Self { home: home.into() }
    }

    pub fn folder_of(&self, session: &SessionId) -> PathBuf {
        self.folder().join(session.as_str())
    }

    /// Gives the file's name, which is the same for the same text.
    pub fn write(&self, session: &SessionId, text: &str) -> Result<String> {
        let name = format!("{session}/{}.txt", &blake3::hash(text.as_bytes()).to_hex()[..NAME_DIGITS]);
        if text.len() > LARGE_BYTES {
            self.remove_old(SystemTime::now());
        }
        let written = tiller_io::write_atomic(&self.path(&name)?, text.as_bytes());
        written.map_err(|cause| StoreError::Io(cause).explain(&self.home))?;
        Ok(name)
    }

    /// Refuses a name that [`Self::write`] cannot have given.
    pub fn path(&self, name: &str) -> Result<PathBuf> {
        let is_plain = |part: &str| {
            !part.is_empty() && part.chars().all(|letter| letter.is_alphanumeric() || "-_".contains(letter))
        };
        match name.split_once('/') {
            Some((session, file)) if is_plain(session) && file.strip_suffix(".txt").is_some_and(is_plain) => {
                Ok(self.folder().join(session).join(file))
            }
            _ => Err(gone()),
        }
    }

    pub fn read(&self, name: &str) -> Result<String> {
        fs::read_to_string(self.path(name)?).map_err(|cause| match cause.kind() {
            ErrorKind::NotFound => gone(),
            _ => StoreError::Io(cause).explain(&self.home),
        })
    }

    pub(crate) fn remove_all_of(&self, session: &SessionId) -> io::Result<()> {
        tiller_io::remove_tree(self.folder_of(session))
    }

    /// Removes the files that are too old, and the oldest of those that take too much room. Another process may be
    /// doing the same, so a file that cannot be removed is left for the next time.
    pub(crate) fn remove_old(&self, now: SystemTime) {
        let kept_for = Duration::from_hours(24) * KEPT_DAYS;
        let age = |file: &Metadata| file.modified().ok().and_then(|time| now.duration_since(time).ok());
        let is_old = |file: &Metadata| age(file).is_some_and(|age| age > kept_for);

        let folders = entries(&self.folder());
        let mut files: Vec<_> = folders.iter().flat_map(|(folder, _)| entries(folder)).collect();
        files.sort_by_key(|(_, file)| Reverse(file.modified().ok()));
        let mut bytes = 0;
        for (path, file) in files {
            bytes += file.len();
            if is_old(&file) || bytes > u64::from(MOST_MEGABYTES) << 20 {
                fs::remove_file(path).ok();
            }
        }
        // A newer folder stays even if it is empty, since a sandbox may have it mounted.
        for (path, _) in folders.iter().filter(|(_, folder)| is_old(folder)) {
            fs::remove_dir(path).ok();
        }
    }

    fn folder(&self) -> PathBuf {
        self.home.join("outputs")
    }
}

fn entries(folder: &Path) -> Vec<(PathBuf, Metadata)> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter_map(|entry| Some((entry.path(), entry.metadata().ok()?))).collect()
}

fn gone() -> Error {
    Error::not_found(text!("output-gone", days = KEPT_DAYS, megabytes = MOST_MEGABYTES))
}
