//! Taking a checkpoint: the walk over the folders.

use std::collections::BTreeMap;
use std::fs::{self, Metadata};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use parking_lot::Mutex;
use rayon::{ThreadPoolBuilder, prelude::*};
use tiller_protocol::{Error, Result, SkipReason, Skipped, text};

use super::keep::FileSaver;
use super::{Entry, Folder, Node};
use crate::error::{OrFail, Verb};
use crate::file::{Stamp, join, record_name};
use crate::rebuildable::is_rebuildable;
use crate::repository::{self, Indexes};
use crate::store::{Id, Limits, Store};

const MOST_DEPTH: usize = 100;
const MOST_THREADS: usize = 8;

pub(crate) struct Checkpoint {
    pub tree: Id,
    /// The paths that the checkpoint has no copy of, apart from what tools rebuild.
    pub uncovered: Vec<Skipped>,
}

pub(crate) struct Scan<'a> {
    store: &'a Store,
    /// Tiller's home, and the workspace, which has a checkpoint of its own.
    left_out: [PathBuf; 2],
    most_entries: u64,
    /// This scan follows another of the same turn, so it covers the same folders, whatever they look like now.
    is_repeat: bool,
    /// Hears of each folder before it is read.
    entering: &'a (dyn Fn(&Path) + Sync),
    indexes: &'a Indexes,
    saver: FileSaver<'a>,
    entries: AtomicU64,
    uncovered: Mutex<BTreeMap<String, SkipReason>>,
}

impl<'a> Scan<'a> {
    /// Takes a checkpoint of `folder`, which is `workspace`, its checkout or its git folder. `earlier` is the turn's last one.
    pub fn take(
        store: &Store,
        workspace: &Path,
        folder: &Path,
        earlier: Option<Id>,
        entering: &(dyn Fn(&Path) + Sync),
    ) -> Result<Checkpoint> {
        let mut limits = store.checkpoints.limits;
        if earlier.is_some() {
            // What it leaves out cannot be rewound although it was covered, so it gets more room than the first.
            limits = Limits { time: limits.time * 8, entries: limits.entries * 2, ..limits };
        }
        let home = store.checkpoints.home();
        let indexes = Indexes::default();
        let scan = Scan {
            store,
            left_out: [tiller_io::canonicalize(home).unwrap_or_else(|_| home.into()), workspace.into()],
            most_entries: limits.entries,
            is_repeat: earlier.is_some(),
            entering,
            indexes: &indexes,
            saver: FileSaver::new(store, limits, &indexes),
            entries: AtomicU64::new(0),
            uncovered: Mutex::default(),
        };
        let name = record_name(workspace, folder).ok_or_else(|| Error::bad_input(text!("folder-name-not-utf8")))?;
        let last = if earlier.is_some() { earlier } else { store.latest(folder)? };
        // A pool of its own: a scan has a time limit, and must not queue behind another session's work.
        let threads = std::thread::available_parallelism().map_or(1, usize::from).min(MOST_THREADS);
        let pool = ThreadPoolBuilder::new().num_threads(threads).build().map_err(Error::internal)?;
        pool.install(|| scan.run(folder, &name, last))
    }

    fn run(self, top: &Path, name: &str, last: Option<Id>) -> Result<Checkpoint> {
        let Node::Folder(mut tree) = self.folder(top, name, last, 0).or_fail_at(Verb::Read, top)? else {
            self.saver.check()?;
            return Err(Error::bad_input(text!(
                "too-many-files",
                top = top.display(),
                most_entries = self.most_entries
            )));
        };
        let mut uncovered = self.uncovered.into_inner();
        let late = self.saver.keep_deferred();
        self.saver.check()?;

        let mut folders = Vec::new();
        for (path, entry) in &late {
            match entry.node {
                Node::Skipped(reason) => uncovered.insert(path.clone(), reason),
                _ => uncovered.remove(path),
            };
            let mut parts: Vec<_> = path[name.len()..].split('/').filter(|part| !part.is_empty()).collect();
            parts.pop();
            folders.push(parts);
        }
        if !late.is_empty() {
            let entries = folders.iter().zip(&late).map(|(folder, (_, entry))| (&folder[..], entry.clone()));
            tree = Folder::patch(self.store, tree, entries.collect())?;
        }
        self.store.set_latest(top, tree)?;
        let uncovered = uncovered.into_iter().map(|(path, reason)| Skipped { path, reason, changed: false });
        Ok(Checkpoint { tree, uncovered: uncovered.collect() })
    }

    /// `name` is what records call `path`.
    fn folder(&self, path: &Path, name: &str, last: Option<Id>, depth: usize) -> io::Result<Node> {
        (self.entering)(path);
        let Some(listing) = self.list(path, name)? else {
            return Ok(Node::Skipped(SkipReason::OverLimit));
        };
        let known = last.and_then(|id| Folder::load(self.store, id).ok());
        let last = last.filter(|_| known.is_some());
        let known = known.unwrap_or_default();

        let (mut entries, kinds): (Vec<_>, Vec<_>) = listing.into_iter().unzip();
        let mut folders = Vec::new();
        // Files come first, so that what a limit cuts off is whole folders deep down.
        for (entry, kind) in entries.iter_mut().zip(kinds) {
            match (kind, known.get(&entry.name)) {
                (Kind::Unreadable, _) => {}
                (Kind::Folder, before) => folders.push((entry, before.map(|entry| entry.node))),
                (Kind::File, Some(before)) if self.still_holds(before, &entry.stamp) => entry.node = before.node,
                (Kind::File, _) => self.saver.keep(&path.join(&entry.name), join(name, &entry.name), entry),
            }
        }
        folders.into_par_iter().for_each(|(entry, before)| {
            entry.node = self.subfolder(&path.join(&entry.name), &join(name, &entry.name), before, depth + 1);
        });

        for entry in &entries {
            if let Node::Skipped(reason) = entry.node
                && reason != SkipReason::Rebuildable
            {
                self.uncovered.lock().insert(join(name, &entry.name), reason);
            }
        }
        Ok(match last {
            Some(id) if entries == known.entries => Node::Folder(id),
            _ => self.saver.stored(Folder { entries }.save(self.store), Node::Folder),
        })
    }

    /// Whether what the last checkpoint made of a file goes for this one too.
    fn still_holds(&self, before: &Entry, stamp: &Stamp) -> bool {
        let is_settled = matches!(before.node, Node::File(_) | Node::Shared(_)) || self.is_repeat;
        is_settled && !before.fresh && before.stamp == *stamp
    }

    /// The folder's entries by name, not yet read. `None` if they are too many.
    fn list(&self, path: &Path, name: &str) -> io::Result<Option<Vec<(Entry, Kind)>>> {
        let room = self.most_entries.saturating_sub(self.entries.load(Relaxed));
        let mut listing = Vec::new();
        for item in fs::read_dir(path)? {
            let item = item?;
            if listing.len() as u64 >= room {
                return Ok(None);
            }
            match item.metadata() {
                Err(cause) if cause.kind() == io::ErrorKind::NotFound => {}
                file => listing.extend(unread(item.file_name(), &file?)),
            }
        }
        if repository::holds(&format!("{name}/")) {
            listing.retain(|(entry, _)| !repository::is_temporary(&join(name, &entry.name)));
        }
        for folder in self.left_out.iter().filter(|folder| folder.parent() == Some(path)) {
            listing.retain(|(entry, _)| !folder.ends_with(&entry.name));
        }
        self.entries.fetch_add(listing.len() as u64, Relaxed);
        listing.sort_unstable_by(|(a, _), (b, _)| a.name.cmp(&b.name));
        listing.dedup_by(|(a, _), (b, _)| a.name == b.name);
        Ok(Some(listing))
    }

    fn subfolder(&self, path: &Path, name: &str, before: Option<Node>, depth: usize) -> Node {
        let last = if let Some(Node::Folder(id)) = before { Some(id) } else { None };
        if let Some(node @ Node::Skipped(_)) = before.filter(|_| self.is_repeat) {
            return node;
        }
        let was_covered = self.is_repeat && last.is_some();
        if !was_covered && !repository::holds(name) && is_rebuildable(path, self.indexes) {
            return Node::Skipped(SkipReason::Rebuildable);
        }
        if self.saver.is_over() || depth > MOST_DEPTH {
            return Node::Skipped(SkipReason::OverLimit);
        }
        self.folder(path, name, last, depth).unwrap_or(Node::Skipped(SkipReason::Unreadable))
    }
}

enum Kind {
    File,
    Folder,
    /// The entry's name is not UTF-8.
    Unreadable,
}

/// An entry whose content has not been read yet. `None` for a pipe, a socket or a device, which holds nothing.
fn unread(name: std::ffi::OsString, file: &Metadata) -> Option<(Entry, Kind)> {
    let (name, kind) = match name.into_string() {
        _ if !(file.is_dir() || file.is_file() || file.is_symlink()) => return None,
        Err(name) => (name.to_string_lossy().into_owned(), Kind::Unreadable),
        Ok(name) if file.is_dir() => (name, Kind::Folder),
        Ok(name) => (name, Kind::File),
    };
    Some((Entry { name, node: Node::Skipped(SkipReason::Unreadable), stamp: Stamp::of(file), fresh: false }, kind))
}
