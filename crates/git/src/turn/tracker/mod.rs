//! Saves each file just before a turn changes it.

mod operations;
mod settle;

use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Instant;

use tiller_protocol::{Result, SkipReason};
use tiller_sandbox::Caller;

pub(super) use self::settle::OpenFile;
use super::trail::{Mark, TrailWriter};
use crate::file::{self, Stamp, Version};
use crate::rebuildable::{is_marker, is_rebuildable};
use crate::repository::{self, Indexes};
use crate::store::{Id, Sharing, Store};

/// A change that is not to go ahead unless the person agrees, since no rewind could take it back.
#[derive(Debug)]
pub struct Unsaved {
    pub path: PathBuf,
    pub reason: SkipReason,
}

/// The caller that is about to change files.
#[derive(Clone, Copy)]
pub(super) struct Writer<'a> {
    /// Absent for a file tool, which says itself when it is done.
    pub caller: Option<&'a Caller>,
    /// Whether the person has agreed to lose this file.
    pub may_lose: &'a dyn Fn(&Path) -> bool,
}

/// Where a turn's copies and marks go.
pub(super) struct Ledger {
    pub store: Store,
    pub trail: TrailWriter,
}

pub(super) struct Tracker {
    root: PathBuf,
    /// After a failure to open this, the tracker can still tell what would be lost.
    pub ledger: Result<Ledger>,
    /// How many bytes it may save of files as they were, and how many it has.
    budget: u64,
    saved: u64,
    /// How many more it may store of files as the turn left them, which are only needed to merge and to show.
    result_budget: u64,
    /// The changed paths, by their names in the record.
    paths: HashMap<String, Tracked>,
    pending: HashMap<String, Pending>,
    /// The paths that a command's last call named.
    last_call: [PathBuf; 2],
    /// Whether each folder is rebuildable. The first answer holds for the turn, since deleting a folder deletes its marker.
    folders: HashMap<String, bool>,
    indexes: Indexes,
    /// The paths of files that have several, by identity. It is filled when first needed.
    hard_links: Option<HashMap<u64, HashSet<PathBuf>>>,
}

/// A path that the turn has changed.
#[derive(Clone, Copy)]
struct Tracked {
    /// Nothing of anyone else's was ever there.
    is_new: bool,
    unsaved: Option<SkipReason>,
    /// The version that the path's last change left.
    left: Option<Version>,
    changes: u32,
}

/// A change that may not be over.
struct Pending {
    file: PathBuf,
    caller: Option<Caller>,
    called: Instant,
    /// What the path held at that call.
    found: Found,
    /// The identity of the file that a process keeps open.
    open: Option<u64>,
    /// The file has changed long after that call.
    is_doubtful: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Found {
    /// Nothing is there, or a pipe or a socket, which holds nothing.
    Nothing,
    Folder {
        mode: u32,
    },
    File(Stamp),
}

impl Found {
    pub fn at(path: &Path) -> Self {
        match fs::symlink_metadata(path) {
            // Where case is ignored, the name that an entry is about to get, or has just lost, leads to it too.
            Ok(_) if tiller_io::as_stored(path) != path => Self::Nothing,
            Ok(found) if found.is_dir() => Self::Folder { mode: Stamp::of(&found).mode },
            Ok(found) if found.is_file() || found.is_symlink() => Self::File(Stamp::of(&found)),
            _ => Self::Nothing,
        }
    }

    /// Looks at a path some time after its call, when a link may have taken the place of a folder on the way.
    pub fn within(root: &Path, name: &str, path: &Path) -> Self {
        match Self::at(path) {
            found if found == Self::Nothing || file::obstacle(root, name).is_none() => found,
            _ => Self::Nothing,
        }
    }

    /// The path's version, as far as it is known without reading a file.
    pub fn unread(self) -> Option<Version> {
        match self {
            Self::Nothing => None,
            Self::Folder { mode } => Some(Version::folder(mode)),
            Self::File(stamp) => Some(Version::unread(&stamp)),
        }
    }
}

impl Tracker {
    pub fn new(root: PathBuf, ledger: Result<Ledger>, budget: u64) -> Self {
        Self {
            root,
            ledger,
            budget,
            saved: 0,
            result_budget: budget,
            paths: HashMap::new(),
            pending: HashMap::new(),
            last_call: Default::default(),
            folders: HashMap::new(),
            indexes: Indexes::default(),
            hard_links: None,
        }
    }

    /// Appends a mark to the trail. Tells whether it would outlast a kill.
    pub fn mark(&mut self, mark: &Mark) -> bool {
        self.ledger.as_mut().is_ok_and(|ledger| ledger.trail.write(mark).is_ok())
    }

    /// Gets ready for any change to one path. If that cannot be taken back and goes ahead anyway, this says why.
    fn save(&mut self, file: &Path, writer: Writer) -> Result<Option<SkipReason>, Unsaved> {
        let name = self.name(file);
        let found = Found::at(file);
        let is_needless = repository::is_temporary(&name) || (found == Found::Nothing && repository::is_object(&name));
        if is_needless {
            return Ok(None);
        }
        if let Some(work_tree) = file.ends_with(".git/index").then(|| file.ancestors().nth(2)).flatten() {
            self.indexes.remember(work_tree);
        }
        // Each state of git's files counts: a branch is to come back with the commits that the turn had added.
        if self.pending.get(&name).is_some_and(|pending| repository::holds(&name) || pending.is_replaced(found)) {
            self.settle(&name);
        }

        if !self.pending.contains_key(&name) {
            self.begin(&name, file, found, writer)?;
        }
        let unsaved = self.paths.get(&name).and_then(|tracked| tracked.unsaved.filter(|_| !tracked.is_new));
        if let Some(reason) = unsaved.filter(|_| found != Found::Nothing && !(writer.may_lose)(file)) {
            return Err(Unsaved { path: file.into(), reason });
        }
        let is_doubtful = self.pending.get(&name).is_some_and(|earlier| earlier.is_doubtful);
        let file = file.into();
        let caller = writer.caller.cloned();
        let pending = Pending { file, caller, called: Instant::now(), found, open: None, is_doubtful };
        self.pending.insert(name, pending);
        Ok(unsaved)
    }

    /// Starts a segment of the trail with what `file` holds now.
    fn begin(&mut self, name: &str, file: &Path, found: Found, writer: Writer) -> Result<(), Unsaved> {
        let earlier = self.paths.get(name).copied();
        let (version, mut unsaved) = match (found, earlier) {
            // The file is as the turn left it, so the copy from before that is all a rewind needs.
            (Found::File(_), Some(Tracked { unsaved, left, .. }))
                if left == found.unread() && !repository::holds(name) =>
            {
                (left, unsaved)
            }
            (Found::File(stamp), _) if file.to_str().is_some() => {
                match self.copy(file, &stamp, earlier.and_then(|tracked| tracked.left)) {
                    Ok(version) => (Some(version), None),
                    Err(reason) => (found.unread(), Some(reason)),
                }
            }
            _ => (found.unread(), file.to_str().is_none().then_some(SkipReason::Unreadable)),
        };
        let is_new = earlier.map_or(version.is_none(), |tracked| tracked.is_new && tracked.left == version);
        let is_at_risk = !is_new && matches!(found, Found::File(_)) && !(writer.may_lose)(file);
        if let Some(reason) = unsaved.filter(|_| is_at_risk) {
            return Err(Unsaved { path: file.into(), reason });
        }
        let changed = if let Found::File(stamp) = found { stamp.changed } else { file::last_change(file) };
        if !self.mark(&Mark::Saved { path: name.into(), version, changed }) && is_at_risk {
            return Err(Unsaved { path: file.into(), reason: SkipReason::StoreFailed });
        }
        if let Some(reason) = unsaved {
            self.mark(&Mark::Unsaved(name.into(), reason));
        }
        // A folder or a missing file loses nothing, whatever else is wrong with it.
        unsaved = unsaved.filter(|_| !matches!(found, Found::Folder { .. }));
        let changes = earlier.map_or(0, |tracked| tracked.changes) + 1;
        self.paths.insert(name.into(), Tracked { is_new, unsaved, left: version, changes });
        Ok(())
    }

    /// Puts a file into the store, so that it would outlast a kill. `known` is a version of it that is there already.
    fn copy(&mut self, file: &Path, stamp: &Stamp, known: Option<Version>) -> Result<Version, SkipReason> {
        let store = &self.ledger.as_ref().map_err(|_| SkipReason::StoreFailed)?.store;
        let largest_in_memory = store.checkpoints.limits.file;
        let unreadable = |_| SkipReason::Unreadable;
        let bytes = (stamp.size <= largest_in_memory).then(|| file::read(file, stamp, largest_in_memory));
        let bytes = bytes.transpose().map_err(unreadable)?;
        if let Some(known) = known.filter(|known| bytes.as_ref().is_some_and(|bytes| Id::of(bytes) == known.id)) {
            return store.flush().map(|()| Version { mode: stamp.mode, ..known }).map_err(|_| SkipReason::StoreFailed);
        }
        if stamp.size > self.budget {
            return Err(SkipReason::TooLarge);
        }
        if self.saved + stamp.size > self.budget {
            return Err(SkipReason::OverLimit);
        }
        if stamp.size > store.checkpoints.room() {
            return Err(SkipReason::DiskFull);
        }
        let id = match bytes {
            Some(bytes) => store.put(&bytes).and_then(|id| store.flush().map(|()| id)),
            None => {
                file::open(file).map_err(unreadable)?;
                store.put_large(file, Sharing::Clone)
            }
        };
        let id = id
            .inspect_err(|error| tracing::warn!(%error, "cannot save a file"))
            .map_err(|_| SkipReason::StoreFailed)?;
        self.saved += stamp.size;
        Ok(Version { id, mode: stamp.mode })
    }

    /// Notes that the change under way to `file` cannot be taken back, if the person agrees.
    fn give_up(&mut self, file: &Path, reason: SkipReason, writer: Writer) -> Result<(), Unsaved> {
        let name = self.name(file);
        if !(writer.may_lose)(file) {
            return Err(Unsaved { path: file.into(), reason });
        }
        if let Some(tracked) = self.paths.get_mut(&name) {
            tracked.is_new = false;
            tracked.unsaved = Some(reason);
        }
        self.mark(&Mark::Unsaved(name, reason));
        Ok(())
    }

    /// Whether `path` is a rebuildable folder or lies in one.
    fn is_rebuildable(&mut self, path: &Path) -> bool {
        let name = self.name(path);
        // What lies around the workspace says nothing about its repository.
        if Path::new(&name).is_absolute() && repository::holds(&name) {
            return false;
        }
        let folders = file::parents(&name).take_while(|folder| !folder.ends_with(".git"));
        // Nor does it about the rest of its checkout.
        let folders: Vec<_> = folders.filter(|folder| !self.root.starts_with(folder)).collect();
        if folders.into_iter().any(|folder| self.is_rebuildable_folder(folder)) {
            return true;
        }
        let parent = name.rsplit_once('/').map(|(parent, _)| parent);
        if let Some(parent) =
            parent.filter(|folder| is_marker(path) && self.paths.get(*folder).is_some_and(|tracked| tracked.is_new))
        {
            self.note_folder(parent, true);
            return true;
        }
        let is_folder = || self.folders.contains_key(&name) || matches!(Found::at(path), Found::Folder { .. });
        !name.is_empty() && !repository::holds(&name) && is_folder() && self.is_rebuildable_folder(&name)
    }

    fn is_rebuildable_folder(&mut self, name: &str) -> bool {
        if let Some(known) = self.folders.get(name) {
            return *known;
        }
        let verdict = is_rebuildable(&self.root.join(name), &self.indexes);
        self.note_folder(name, verdict);
        verdict
    }

    fn note_folder(&mut self, name: &str, is_rebuildable: bool) {
        self.folders.insert(name.into(), is_rebuildable);
        if is_rebuildable {
            self.mark(&Mark::Rebuildable(name.into()));
        }
    }

    /// A name that is not UTF-8 is escaped, which is enough to show it.
    fn name(&self, file: &Path) -> String {
        let escaped =
            || file.strip_prefix(&self.root).unwrap_or(file).as_os_str().as_encoded_bytes().escape_ascii().to_string();
        file::record_name(&self.root, file).unwrap_or_else(escaped)
    }
}

impl Pending {
    /// Whether someone else has taken the place of the file that a process keeps open.
    fn is_replaced(&self, now: Found) -> bool {
        self.open.is_some_and(|open| !matches!(now, Found::File(stamp) if stamp.identity == open))
    }
}
