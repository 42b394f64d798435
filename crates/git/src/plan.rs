//! What a workspace's files are to become. Rewinds, merges, reverts and imports all make a plan,
//! which is then shown, or applied as a whole.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use tiller_protocol::{Applied, ConflictReason, FileConflict, Resolution, Result, SkipReason, Skipped};

use crate::changeset::{Change, Changeset, FolderChange, ModeChange};
use crate::file::{self, Found, Stamp, Version, join, parents};
use crate::merge::{Merge, Style, three_way};
use crate::namesakes::Namesakes;
use crate::repository;
use crate::review::describe;
use crate::store::{Record, State, Store};

/// The id and the note under which a change is stored.
pub struct Label {
    /// The id must be new, and fit for a file's name.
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
    namesakes: Namesakes,
    /// A rewind's paths come from Tiller's own records, so they may name a large file, git's own, or one outside the root.
    pub is_rewind: bool,
    /// The paths that a rewind cannot bring back.
    pub lost: Vec<Skipped>,
    files: BTreeMap<String, Slot>,
    folder_modes: BTreeMap<String, u32>,
    /// Folders that are to exist, with their modes, or to go once they are empty.
    folders: BTreeMap<String, Option<u32>>,
    conflicts: BTreeMap<String, ConflictReason>,
}

#[derive(Clone, Copy)]
struct Slot {
    now: Option<Version>,
    target: Option<Version>,
    /// The file cannot be read or kept, so it must not be touched.
    opaque: bool,
}

impl<'a> Plan<'a> {
    /// `paths` are all that it may be asked about.
    pub fn new(
        store: &'a Store,
        root: &Path,
        paths: impl IntoIterator<Item = impl AsRef<str>>,
        resolution: &'a Resolution,
        style: Style,
    ) -> Self {
        Self {
            store,
            root: root.into(),
            resolution,
            style,
            namesakes: Namesakes::among(paths),
            is_rewind: false,
            lost: Vec::new(),
            files: BTreeMap::new(),
            folder_modes: BTreeMap::new(),
            folders: BTreeMap::new(),
            conflicts: BTreeMap::new(),
        }
    }

    /// What `path` holds on disk.
    pub fn now(&mut self, path: &str) -> Result<Option<Version>> {
        Ok(self.slot(path)?.now)
    }

    /// What `path` would hold after the plan so far.
    pub fn get(&mut self, path: &str) -> Result<Option<Version>> {
        Ok(self.slot(path)?.target)
    }

    pub fn set(&mut self, path: &str, target: Option<Version>) -> Result<()> {
        self.slot(path)?.target = target;
        Ok(())
    }

    /// [`Plan::set`] with a version from an old record. If the store no longer has it, that is noted instead.
    pub fn restore(&mut self, path: &str, target: Option<Version>) -> Result<bool> {
        let now = self.now(path)?;
        if let Some(target) = target
            && now.is_none_or(|now| now.id != target.id)
            && !self.store.has(target.id)?
        {
            self.note_lost(path, SkipReason::Missing);
            return Ok(false);
        }
        self.set(path, target).map(|()| true)
    }

    pub fn note_lost(&mut self, path: &str, reason: SkipReason) {
        self.lost.push(Skipped { path: path.into(), reason, changed: true });
    }

    /// Changes the permissions of a folder that has `from`, or is to have them.
    pub fn change_folder_mode(&mut self, path: &str, from: u32, to: u32) {
        match (self.folders.get_mut(path), Stamp::at(&self.root.join(path))) {
            (Some(Some(mode)), None) if *mode == from => *mode = to,
            (_, Some(now)) if *self.folder_modes.get(path).unwrap_or(&now.mode) == from => {
                self.folder_modes.insert(path.into(), to);
            }
            _ => {}
        }
    }

    pub fn set_folder(&mut self, path: &str, mode: Option<u32>) {
        self.folders.insert(path.into(), mode);
    }

    /// Removes the folders that the plan's deletions leave empty, as git does.
    pub fn drop_emptied_folders(&mut self) {
        let deleted = self.files.iter().filter(|(_, slot)| slot.now.is_some() && slot.target.is_none());
        self.folders.extend(deleted.flat_map(|(path, _)| parents(path)).map(|parent| (parent.into(), None)));
    }

    /// Whether `path` is kept, or lies in a folder that is. A kept git folder still has its damage mended.
    pub fn keeps(&self, path: &str) -> bool {
        let covers = |kept: &String| Path::new(path).starts_with(kept) && !repository::holds(path);
        self.resolution.keep.iter().any(|kept| kept == path || covers(kept))
    }

    /// Brings in the change from `base` to `theirs`. Overwriting a conflict replaces only the lines that clash.
    pub fn merge(&mut self, path: &str, base: Option<Version>, theirs: Option<Version>) -> Result<()> {
        self.merge_as(self.style, path, base, theirs).map(drop)
    }

    /// Merges a path three-way in the given style. Tells whether the two sides clash.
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
        let overwrite = self.resolution.force || self.resolution.overwrite.iter().any(|chosen| chosen == path);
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
                changes.files.push(Change::new(path, now, target));
            }
        }
        for (path, wanted) in self.folders {
            let found = fs::symlink_metadata(self.root.join(&path)).ok().filter(|metadata| metadata.is_dir());
            match (wanted, found.filter(|_| !self.namesakes.is_misspelled(&self.root, &path))) {
                (Some(mode), None) => changes.folders.push(FolderChange { path, mode, made: true }),
                (None, Some(found)) => {
                    changes.folders.push(FolderChange { path, mode: Stamp::of(&found).mode, made: false });
                }
                _ => {}
            }
        }
        for (path, after) in self.folder_modes {
            let found = fs::symlink_metadata(self.root.join(&path)).ok().filter(|metadata| metadata.is_dir());
            let before = found.map(|found| Stamp::of(&found).mode).filter(|before| *before != after);
            changes.folder_modes.extend(before.map(|before| ModeChange { path, before, after }));
        }
        let conflicts = self.conflicts.into_iter().map(|(path, reason)| FileConflict { path, reason });
        (changes, conflicts.collect())
    }

    /// Changes every file and runs `then`, or changes none. The caller holds the root's lock.
    pub fn apply(self, Label { id, note }: Label, then: impl FnOnce() -> Result<()>) -> Result<Applied> {
        let store = self.store;
        let root = self.root.clone();
        let (changes, conflicts) = self.finish();
        if !conflicts.is_empty() {
            return Ok(Applied { conflicts, ..Applied::default() });
        }
        let files = describe(store, &changes.shown())?;
        let record = store.apply(Record { id, root, note, state: State::Applying(changes) }, then)?;
        Ok(Applied { files, record, ..Applied::default() })
    }

    fn slot(&mut self, path: &str) -> Result<&mut Slot> {
        use std::collections::btree_map::Entry;
        let vacant = match self.files.entry(path.into()) {
            Entry::Occupied(slot) => return Ok(slot.into_mut()),
            Entry::Vacant(vacant) => vacant,
        };
        if !self.is_rewind {
            file::check_path(path)?;
        }
        let found = self.namesakes.find(&self.root, path, self.store.checkpoints.limits.file);
        let now = match found {
            // A large file is stored only once the plan is applied.
            Found::Opaque if self.is_rewind => file::hash(&self.root.join(path)).ok(),
            _ => self.store.keep(&found)?,
        };
        Ok(vacant.insert(Slot { now, target: now, opaque: now.is_none() && matches!(found, Found::Opaque) }))
    }

    /// Whether a file can stand at `path`, once the plan has removed what it removes.
    fn make_room(&mut self, path: &str) -> bool {
        let is_file = |parent| self.files.get(parent).is_some_and(|slot| slot.target.is_some());
        let stays = file::obstacle(&self.root, path).is_some_and(|obstacle| !self.deletes(&self.listed_name(obstacle)));
        if stays || parents(path).any(is_file) {
            return false;
        }
        for parent in parents(path) {
            self.folders.entry(parent.into()).or_default().get_or_insert(0o777);
        }
        let found = fs::symlink_metadata(self.root.join(path)).ok();
        let listed = self.listed_name(path);
        match found.filter(|_| file::obstacle(&self.root, path).is_none()) {
            Some(found) if found.is_dir() => self.clear(&listed),
            Some(_) => listed == path || self.deletes(&listed),
            None => true,
        }
    }

    /// Where the folder ignores case, `path` may lead to a namesake.
    fn listed_name(&self, path: &str) -> String {
        if !self.namesakes.is_misspelled(&self.root, path) {
            return path.into();
        }
        let listed = file::relative(&tiller_io::as_stored(&self.root), &tiller_io::as_stored(&self.root.join(path)));
        listed.unwrap_or_else(|| path.into())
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
