//! What a workspace's files are to become. Rewinds, merges, reverts and imports all make a plan,
//! which is then shown, or applied as a whole.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use tiller_protocol::{Applied, ConflictReason, FileConflict, Resolution, Result};

use crate::changeset::{Change, Changeset, FolderChange};
use crate::file::{self, Found, Stamp, Version, join, parents};
use crate::merge::{Merge, Style, three_way};
use crate::review::describe;
use crate::store::{Record, State, Store};

/// What a change is stored under.
pub struct Label {
    /// It must be new, and fit for a file's name.
    pub id: String,
    /// Kept with the change, in the same instant: see [`crate::Checkpoints::find`].
    pub note: String,
}

impl Label {
    pub(crate) fn random(kind: &str) -> Self {
        Self { id: format!("{kind}-{:016x}", fastrand::u64(..)), note: String::new() }
    }
}

pub(crate) struct Plan<'a> {
    store: &'a Store,
    root: PathBuf,
    resolution: &'a Resolution,
    style: Style,
    files: BTreeMap<String, Slot>,
    /// Folders that are to exist, with their modes, or to go once they are empty.
    folders: BTreeMap<String, Option<u32>>,
    conflicts: BTreeMap<String, ConflictReason>,
}

#[derive(Clone, Copy)]
struct Slot {
    now: Option<Version>,
    target: Option<Version>,
    /// It cannot be read or kept, so it must not be touched.
    opaque: bool,
}

impl<'a> Plan<'a> {
    pub fn new(store: &'a Store, root: &Path, resolution: &'a Resolution, style: Style) -> Self {
        let (files, folders, conflicts) = Default::default();
        Self { store, root: root.into(), resolution, style, files, folders, conflicts }
    }

    /// What `path` would hold after the plan so far.
    pub fn get(&mut self, path: &str) -> Result<Option<Version>> {
        Ok(self.slot(path)?.target)
    }

    pub fn set(&mut self, path: &str, target: Option<Version>) -> Result<()> {
        self.slot(path)?.target = target;
        Ok(())
    }

    pub fn set_folder(&mut self, path: &str, mode: Option<u32>) {
        self.folders.insert(path.into(), mode);
    }

    /// Removes the folders that the plan's deletions leave empty, as git does.
    pub fn drop_emptied_folders(&mut self) {
        let deleted = self.files.iter().filter(|(_, slot)| slot.now.is_some() && slot.target.is_none());
        self.folders.extend(deleted.flat_map(|(path, _)| parents(path)).map(|it| (it.into(), None)));
    }

    pub fn keeps(&self, path: &str) -> bool {
        self.resolution.keep.iter().any(|kept| kept == path)
    }

    /// Brings in the change from `base` to `theirs`. Overwriting a conflict replaces only the lines that clash.
    pub fn merge(&mut self, path: &str, base: Option<Version>, theirs: Option<Version>) -> Result<()> {
        self.merge_as(self.style, path, base, theirs).map(drop)
    }

    /// The same in another style. Tells whether the two sides clash.
    pub fn merge_as(
        &mut self,
        style: Style,
        path: &str,
        base: Option<Version>,
        theirs: Option<Version>,
    ) -> Result<bool> {
        if self.keeps(path) || base == theirs {
            return Ok(false);
        }
        let slot = *self.slot(path)?;
        if slot.opaque {
            self.conflict(path, ConflictReason::Blocked);
            return Ok(false);
        }
        let merge = three_way(self.store, [base, slot.target, theirs], style)?;
        let clashed = matches!(merge, Merge::Conflict { .. });
        if clashed {
            self.conflict(path, ConflictReason::Overlap);
        }
        self.set(path, merge.forced())?;
        Ok(clashed)
    }

    pub fn has_conflicts(&self) -> bool {
        !self.conflicts.is_empty()
    }

    /// Notes a conflict, unless the person has settled it.
    pub fn conflict(&mut self, path: &str, reason: ConflictReason) {
        let overwrite = self.resolution.force || self.resolution.overwrite.iter().any(|it| it == path);
        if reason == ConflictReason::Blocked {
            self.conflicts.insert(path.into(), reason);
        } else if !overwrite && !self.keeps(path) {
            self.conflicts.entry(path.into()).or_insert(reason);
        }
    }

    /// The changes, with every conflict overwritten that can be, and the conflicts.
    pub fn finish(mut self) -> (Changeset, Vec<FileConflict>) {
        let changed = self.files.iter().filter(|(_, slot)| slot.now != slot.target);
        let changed: Vec<_> = changed.map(|(path, slot)| (path.clone(), *slot)).collect();
        let mut changes = Changeset::default();
        for (path, Slot { now, target, opaque }) in changed {
            if opaque || (target.is_some() && !self.make_room(&path)) {
                self.conflict(&path, ConflictReason::Blocked);
            } else {
                changes.files.push(Change { path, before: now, after: target, shared: false });
            }
        }
        for (path, wanted) in self.folders {
            let found = fs::symlink_metadata(self.root.join(&path)).ok().filter(|it| it.is_dir());
            match (wanted, found) {
                (Some(mode), None) => changes.folders.push(FolderChange { path, mode, made: true }),
                (None, Some(found)) => {
                    changes.folders.push(FolderChange { path, mode: Stamp::of(&found).mode, made: false });
                }
                _ => {}
            }
        }
        let conflicts = self.conflicts.into_iter().map(|(path, reason)| FileConflict { path, reason });
        (changes, conflicts.collect())
    }

    /// Changes every file and runs `then`, or changes none. The caller holds the root's lock.
    pub fn apply(self, Label { id, note }: Label, then: impl FnOnce() -> Result<()>) -> Result<Applied> {
        let (store, root) = (self.store, self.root.clone());
        let (changes, conflicts) = self.finish();
        if !conflicts.is_empty() {
            return Ok(Applied { conflicts, ..Applied::default() });
        }
        let files = describe(store, &changes.files)?;
        let record = store.apply(Record { id, root, note, state: State::Applying(changes) }, then)?;
        Ok(Applied { conflicts, files, record })
    }

    fn slot(&mut self, path: &str) -> Result<&mut Slot> {
        use std::collections::btree_map::Entry;
        let vacant = match self.files.entry(path.into()) {
            Entry::Occupied(slot) => return Ok(slot.into_mut()),
            Entry::Vacant(vacant) => vacant,
        };
        file::check_path(path)?;
        let found = file::find(&self.root, path, self.store.checkpoints.limits.file);
        let now = self.store.keep(&found)?;
        Ok(vacant.insert(Slot { now, target: now, opaque: matches!(found, Found::Opaque) }))
    }

    /// Whether a file can stand at `path`, once the plan has removed what it removes.
    fn make_room(&mut self, path: &str) -> bool {
        let is_file = |parent| self.files.get(parent).is_some_and(|slot| slot.target.is_some());
        let stays = file::obstacle(&self.root, path).is_some_and(|obstacle| !self.deletes(obstacle));
        if stays || parents(path).any(is_file) {
            return false;
        }
        for parent in parents(path) {
            self.folders.entry(parent.into()).or_default().get_or_insert(0o777);
        }
        let is_folder = file::obstacle(&self.root, path).is_none()
            && fs::symlink_metadata(self.root.join(path)).is_ok_and(|found| found.is_dir());
        !is_folder || self.clear(path)
    }

    fn clear(&mut self, folder: &str) -> bool {
        self.set_folder(folder, None);
        let Ok(entries) = fs::read_dir(self.root.join(folder)) else { return false };
        entries.flatten().all(|entry| {
            let path = join(folder, &entry.file_name().to_string_lossy());
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) { self.clear(&path) } else { self.deletes(&path) }
        })
    }

    fn deletes(&self, path: &str) -> bool {
        self.files.get(path).is_some_and(|slot| slot.now.is_some() && slot.target.is_none())
    }
}
