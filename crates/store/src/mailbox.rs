//! How processes tell each other of changes, since SQLite cannot wake another process.
//!
//! Each process that listens has one file in `mailboxes/`. A writer appends a line for each change to
//! every mailbox but its own, so a process that is alone writes nothing and is never woken.
//!
//! Writers share one file lock, from before they post until they have committed. A mailbox is made and
//! read only under the same lock, held alone. So whatever a reader finds has been committed or given up.

use std::{
    fs::{self, File},
    io::{self, Read, Write},
    path::{Path, PathBuf},
};

use serde_json::Value;

use crate::{
    Change,
    locks::{self, Lock},
};

const FOLDER: &str = "mailboxes";
/// A mailbox of this size takes no more, so that one whose process is suspended stays small.
const FULL_BYTES: u64 = 1 << 20;

pub(crate) struct Mailbox {
    home: PathBuf,
    path: PathBuf,
    /// Shows that the process is alive.
    _alive: Lock,
}

pub(crate) enum Mail {
    Changes(Vec<Change>),
    /// The mailbox was full, so some changes are missing.
    Overflowed,
}

/// Holds posted changes back until it is dropped.
pub(crate) struct Delivery {
    _shared: Lock,
    /// Closing them is what wakes their processes, so they go after the lock.
    _mailboxes: Vec<File>,
}

pub(crate) fn random_name() -> String {
    format!("mailbox_{:016x}", fastrand::u64(..))
}

pub(crate) fn post(home: &Path, own: Option<&str>, changes: &[Change]) -> io::Result<Delivery> {
    let shared = locks::lock_shared(home, locks::MAIL)?;
    let mut mailboxes = Vec::new();
    for name in names(home).filter(|name| Some(name.as_str()) != own) {
        // Its process may have ended just now.
        let Ok(mut mailbox) = File::options().append(true).open(home.join(FOLDER).join(name)) else { continue };
        if mailbox.metadata()?.len() < FULL_BYTES {
            mailbox.write_all(changes.iter().map(encode).collect::<String>().as_bytes())?;
        }
        mailboxes.push(mailbox);
    }
    Ok(Delivery { _shared: shared, _mailboxes: mailboxes })
}

/// Removes the mailboxes of processes that have ended.
pub(crate) fn remove_abandoned(home: &Path) {
    for abandoned in names(home).filter(|name| !locks::is_held(home, name)) {
        fs::remove_file(home.join(FOLDER).join(&abandoned)).ok();
        // No process takes that name again.
        fs::remove_file(locks::path(home, &abandoned)).ok();
    }
}

impl Mailbox {
    pub fn create(home: &Path, name: &str) -> io::Result<Self> {
        let alive = locks::lock(home, name)?;
        let folder = home.join(FOLDER);
        fs::create_dir_all(&folder)?;
        remove_abandoned(home);
        let _alone = locks::lock(home, locks::MAIL)?;
        let path = folder.join(name);
        File::create(&path)?;
        Ok(Self { home: home.to_owned(), path, _alive: alive })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Empties the mailbox.
    pub fn take(&self) -> io::Result<Mail> {
        if self.path.metadata()?.len() == 0 {
            return Ok(Mail::Changes(Vec::new()));
        }
        let mut lines = Vec::new();
        {
            let _alone = locks::lock(&self.home, locks::MAIL)?;
            let mut file = File::options().read(true).write(true).open(&self.path)?;
            file.read_to_end(&mut lines)?;
            file.set_len(0)?;
        }
        if lines.len() as u64 >= FULL_BYTES {
            return Ok(Mail::Overflowed);
        }
        let mut changes = Vec::new();
        for change in String::from_utf8_lossy(&lines).lines().filter_map(decode) {
            if !changes.contains(&change) {
                changes.push(change);
            }
        }
        Ok(Mail::Changes(changes))
    }
}

impl Drop for Mailbox {
    fn drop(&mut self) {
        fs::remove_file(&self.path).ok();
    }
}

fn names(home: &Path) -> impl Iterator<Item = String> + use<> {
    let entries = fs::read_dir(home.join(FOLDER)).into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().into_string().ok())
}

fn encode(change: &Change) -> String {
    match change {
        Change::Session(session) => format!("session {session}\n"),
        Change::Topic(topic) => format!("topic {}\n", serde_json::json!(topic).as_str().unwrap_or_default()),
    }
}

/// A topic that only a newer Tiller knows is of no interest to this one.
fn decode(line: &str) -> Option<Change> {
    match line.split_once(' ')? {
        ("session", id) => Some(Change::Session(id.to_owned().into())),
        ("topic", name) => serde_json::from_value(Value::from(name)).ok().map(Change::Topic),
        _ => None,
    }
}
