//! Entries of git's index, and changing some of them in a way that can be reversed.

use std::path::Path;
use std::time::Duration;

use git2::{ErrorCode, Index, IndexEntry, IndexEntryExtendedFlag, IndexTime, ObjectType, Oid, Repository};
use serde::{Deserialize, Serialize};

use crate::file::{LINK, git_mode};

/// Editors run `git status` all the time, and it holds the index's lock for a moment.
const LOCK_TRIES: u32 = 40;
const LOCK_PAUSE: Duration = Duration::from_millis(50);
/// Of an entry's flags, the one that `git update-index --assume-unchanged` sets.
const ASSUME_UNCHANGED: u16 = 0x8000;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Entry {
    #[serde(with = "hex")]
    pub id: Oid,
    mode: u32,
    flags: u16,
    flags_extended: u16,
}

impl Entry {
    /// `mode` is that of a file on disk.
    pub fn new(id: Oid, mode: u32) -> Self {
        let mode = if mode == LINK { LINK } else { 0o100_000 | git_mode(mode) };
        Self { id, mode, flags: 0, flags_extended: 0 }
    }

    pub fn at(index: &Index, path: &str) -> Option<Self> {
        let IndexEntry { id, mode, flags, flags_extended, .. } = index.get_path(Path::new(path), 0)?;
        Some(Self { id, mode, flags: flags & ASSUME_UNCHANGED, flags_extended })
    }

    pub fn in_commit(repo: &Repository, commit: Oid, path: &str) -> Option<Self> {
        let found = repo.find_commit(commit).ok()?.tree().ok()?.get_path(Path::new(path)).ok()?;
        let entry = Self { id: found.id(), mode: found.filemode() as u32, flags: 0, flags_extended: 0 };
        (found.kind() != Some(ObjectType::Tree)).then_some(entry)
    }

    pub fn file_mode(&self) -> u32 {
        if self.mode == LINK { LINK } else { self.mode & 0o777 }
    }

    pub fn unflagged(self) -> Self {
        Self { flags: 0, flags_extended: 0, ..self }
    }

    /// With the flags by which the person hides their edits to the file from git.
    fn hidden_like(self, other: Self) -> Self {
        let flags_extended = other.flags_extended & IndexEntryExtendedFlag::SKIP_WORKTREE.bits();
        Self { flags: other.flags, flags_extended, ..self }
    }
}

/// Flags are no part of what is staged.
impl PartialEq for Entry {
    fn eq(&self, other: &Self) -> bool {
        (self.id, self.mode) == (other.id, other.mode)
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Restage {
    path: String,
    before: Option<Entry>,
    after: Option<Entry>,
}

impl Restage {
    pub fn new(path: &str, before: Option<Entry>, after: Option<Entry>) -> Self {
        let after = after.map(|after| before.map_or(after, |before| after.hidden_like(before)));
        Self { path: path.into(), before, after }
    }

    pub fn reversed(&self) -> Self {
        Self { path: self.path.clone(), before: self.after, after: self.before }
    }
}

/// Changes the repository's index in one write. An entry that the person has changed meanwhile stays.
pub(super) fn restage(repo: &Repository, changes: &[Restage]) -> Result<(), git2::Error> {
    if changes.is_empty() {
        return Ok(());
    }
    let write = || {
        let mut index = repo.index()?;
        index.read(true)?;
        let mut due: Vec<_> = changes.iter().filter(|it| Entry::at(&index, &it.path) == it.before).collect();
        // Removals go first, since a file may take a folder's place.
        due.sort_by_key(|change| change.after.is_some());
        for change in due {
            put(&mut index, &change.path, change.after.as_ref())?;
        }
        index.write()
    };
    for _ in 1..LOCK_TRIES {
        match write() {
            Err(cause) if cause.code() == ErrorCode::Locked => std::thread::sleep(LOCK_PAUSE),
            outcome => return outcome,
        }
    }
    write()
}

/// The entry gets no file times, so git compares the file's content the next time.
pub(super) fn put(index: &mut Index, path: &str, entry: Option<&Entry>) -> Result<(), git2::Error> {
    let Some(&Entry { id, mode, flags, flags_extended }) = entry else {
        return index.remove_path(Path::new(path));
    };
    let (ctime, mtime) = (IndexTime::new(0, 0), IndexTime::new(0, 0));
    let (dev, ino, uid, gid, file_size) = Default::default();
    let path = path.into();
    index.add(&IndexEntry { ctime, mtime, dev, ino, mode, uid, gid, file_size, id, flags, flags_extended, path })
}

mod hex {
    use git2::Oid;
    use serde::{Deserialize, Deserializer, Serializer, de::Error};

    pub fn serialize<S: Serializer>(id: &Oid, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(id)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Oid, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(D::Error::custom)
    }
}
