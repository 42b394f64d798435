//! Taking a checkpoint.

use std::collections::BTreeMap;
use std::fs::{self, Metadata};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Instant;

use parking_lot::Mutex;
use tiller_protocol::{Error, Result, SkipReason};

use super::ignores::Ignores;
use super::parallel::Crew;
use super::{Entry, Folder, Node};
use crate::error::OrFail;
use crate::file::{self, Stamp, now};
use crate::store::{Id, Limits, Store};

const MOST_DEPTH: usize = 100;

type LeftOut = BTreeMap<String, SkipReason>;

pub(crate) struct Scan<'a> {
    store: &'a Store,
    root: &'a Path,
    home: PathBuf,
    limits: Limits,
    /// It ends a turn, so it covers what the turn's first checkpoint did, whatever is ignored now.
    closing: bool,
    /// Hears of each folder before it is read.
    entering: &'a (dyn Fn(&Path) + Sync),
    crew: Crew,
    started: (Instant, i64),
    entries: AtomicU64,
    bytes: AtomicU64,
    left_out: Mutex<LeftOut>,
    failure: OnceLock<Error>,
}

impl<'a> Scan<'a> {
    pub fn opening(store: &'a Store, root: &'a Path, entering: &(dyn Fn(&Path) + Sync)) -> Result<Id> {
        Scan { entering, ..Scan::new(store, root) }.run(store.latest(root)?)
    }

    pub fn closing(store: &'a Store, root: &'a Path, opening: Id) -> Result<(Id, LeftOut)> {
        let mut scan = Self { closing: true, ..Self::new(store, root) };
        // What it leaves out cannot be rewound, so it gets more room than the first.
        scan.limits.time *= 8;
        scan.limits.entries *= 2;
        Ok((scan.run(Some(opening))?, scan.left_out.into_inner()))
    }

    fn new(store: &'a Store, root: &'a Path) -> Self {
        let home = store.checkpoints.home();
        Self {
            store,
            root,
            home: dunce::canonicalize(home).unwrap_or_else(|_| home.into()),
            limits: store.checkpoints.limits,
            closing: false,
            entering: &|_| {},
            crew: Crew::new(),
            started: (Instant::now(), now()),
            entries: AtomicU64::new(0),
            bytes: AtomicU64::new(0),
            left_out: Mutex::default(),
            failure: OnceLock::new(),
        }
    }

    fn run(&mut self, last: Option<Id>) -> Result<Id> {
        let tree = self.folder(self.root, last, &Ignores::above(self.root), 0);
        if let Some(failure) = self.failure.take() {
            return Err(failure);
        }
        let Node::Folder(tree) = tree.or_fail_at("read", self.root)? else {
            let (root, most) = (self.root.display(), self.limits.entries);
            return Err(Error::bad_input(format!("{root} holds more than {most} files.")));
        };
        self.store.set_latest(self.root, tree)?;
        Ok(tree)
    }

    fn folder(&self, path: &Path, last: Option<Id>, outer: &Ignores, depth: usize) -> io::Result<Node> {
        (self.entering)(path);
        let Some(listing) = self.list(path)? else {
            return Ok(Node::Skipped(SkipReason::OverLimit));
        };
        let known = last.and_then(|id| Folder::load(self.store, id).ok());
        let last = last.filter(|_| known.is_some());
        let known = known.unwrap_or_default();
        let holds = |name: &str| listing.binary_search_by(|(it, _)| it.name.as_str().cmp(name)).is_ok();
        let ignores = outer.enter(path, holds);

        let (mut entries, kinds): (Vec<_>, Vec<_>) = listing.into_iter().unzip();
        let (mut files, mut folders) = (Vec::new(), Vec::new());
        for (entry, kind) in entries.iter_mut().zip(kinds) {
            let before = known.get(&entry.name);
            match (kind, before) {
                (Kind::Other, _) => {}
                (_, Some(Entry { node: node @ Node::Skipped(SkipReason::OverLimit), .. })) if self.closing => {
                    entry.node = *node;
                }
                (Kind::File, Some(Entry { node: node @ Node::File(_), stamp, fresh: false, .. }))
                    if *stamp == entry.stamp =>
                {
                    entry.node = *node;
                }
                (Kind::File, _) => files.push((entry, before)),
                (Kind::Folder, _) => folders.push((entry, before)),
            }
        }
        // Files come first, so that what a limit cuts off is whole folders deep down.
        for (entry, before) in files {
            self.file(&path.join(&entry.name), entry, before, &ignores);
        }
        self.crew.each(folders, |(entry, before)| {
            entry.node = self.subfolder(&path.join(&entry.name), before, &ignores, depth + 1);
        });

        if self.closing {
            self.note_left_out(path, &entries);
        }
        Ok(match last {
            Some(id) if entries == known.entries => Node::Folder(id),
            _ => self.stored(Folder { entries }.save(self.store), Node::Folder),
        })
    }

    /// The folder's entries by name, not yet read. `None` if they are too many.
    fn list(&self, path: &Path) -> io::Result<Option<Vec<(Entry, Kind)>>> {
        let room = self.limits.entries.saturating_sub(self.entries.load(Relaxed));
        let mut listing = Vec::new();
        for item in fs::read_dir(path)? {
            let item = item?;
            if listing.len() as u64 >= room {
                return Ok(None);
            }
            match item.metadata() {
                Err(cause) if cause.kind() == io::ErrorKind::NotFound => {}
                file => listing.push(unread(item.file_name(), &file?)),
            }
        }
        self.entries.fetch_add(listing.len() as u64, Relaxed);
        listing.sort_unstable_by(|(a, _), (b, _)| a.name.cmp(&b.name));
        listing.dedup_by(|(a, _), (b, _)| a.name == b.name);
        Ok(Some(listing))
    }

    fn file(&self, path: &Path, entry: &mut Entry, before: Option<&Entry>, ignores: &Ignores) {
        let Stamp { size, changed, .. } = entry.stamp;
        let pinned = self.closing && before.is_some_and(|it| matches!(it.node, Node::File(_)));
        entry.node = if size > self.limits.file {
            Node::Skipped(SkipReason::TooLarge)
        } else if size > self.limits.ignored_file && !pinned && ignores.ignores(path, false) {
            Node::Skipped(SkipReason::Ignored)
        } else if self.is_over() || self.bytes.fetch_add(size, Relaxed) + size > self.limits.bytes {
            Node::Skipped(SkipReason::OverLimit)
        } else if let Ok(bytes) = file::read(path, &entry.stamp, self.limits.file) {
            entry.fresh = changed + entry.stamp.tick() >= self.started.1;
            self.stored(self.store.put(&bytes), Node::File)
        } else {
            Node::Skipped(SkipReason::Unreadable)
        };
    }

    fn subfolder(&self, path: &Path, before: Option<&Entry>, ignores: &Ignores, depth: usize) -> Node {
        let before = before.map(|entry| entry.node);
        let last = if let Some(Node::Folder(id)) = before { Some(id) } else { None };
        if path == self.home {
            return Node::Skipped(SkipReason::Ignored);
        }
        if self.is_over() || depth > MOST_DEPTH {
            return Node::Skipped(SkipReason::OverLimit);
        }
        if let Some(node @ Node::IgnoredFolder { .. }) = before.filter(|_| self.closing) {
            return node;
        }
        let mut ignores = ignores.clone();
        if ignores.ignores(path, true) {
            let ignored = Node::IgnoredFolder { index: ignores.index_changed() };
            let pinned = self.closing && last.is_some();
            if !pinned && (before == Some(ignored) || !ignores.tracks_inside(path)) {
                return ignored;
            }
            ignores = ignores.everything();
        }
        self.folder(path, last, &ignores, depth).unwrap_or(Node::Skipped(SkipReason::Unreadable))
    }

    fn note_left_out(&self, folder: &Path, entries: &[Entry]) {
        for entry in entries {
            if let Some(reason) = entry.node.skipped().filter(|it| *it != SkipReason::Repository)
                && let Some(path) = file::relative(self.root, &folder.join(&entry.name))
            {
                self.left_out.lock().insert(path, reason);
            }
        }
    }

    fn is_over(&self) -> bool {
        self.failure.get().is_some() || self.started.0.elapsed() > self.limits.time
    }

    /// A store that cannot be written fails the whole checkpoint, once all threads are back.
    fn stored(&self, id: Result<Id>, node: fn(Id) -> Node) -> Node {
        id.map(node).unwrap_or_else(|failure| {
            let _ = self.failure.set(failure);
            Node::Skipped(SkipReason::Unreadable)
        })
    }
}

enum Kind {
    File,
    Folder,
    Other,
}

fn unread(name: std::ffi::OsString, file: &Metadata) -> (Entry, Kind) {
    let (mut stamp, mut node) = (Stamp::of(file), Node::Skipped(SkipReason::Unreadable));
    let (name, kind) = match name.into_string() {
        Err(name) => (name.to_string_lossy().into_owned(), Kind::Other),
        Ok(name) if name.eq_ignore_ascii_case(".git") => {
            (stamp, node) = (Stamp::default(), Node::Skipped(SkipReason::Repository));
            (name, Kind::Other)
        }
        Ok(name) if file.is_dir() => (name, Kind::Folder),
        Ok(name) if file.is_file() || file.is_symlink() => (name, Kind::File),
        Ok(name) => (name, Kind::Other),
    };
    (Entry { name, node, stamp, fresh: false }, kind)
}
