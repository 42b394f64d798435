//! How two checkpoints differ.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use tiller_protocol::SkipReason;

use super::{Entry, Folder, Node};
use crate::file::{Version, join, parents};
use crate::store::{Id, Store};

pub(crate) struct Difference {
    pub path: String,
    pub before: Option<Version>,
    pub after: Option<Version>,
    /// When the entry last changed or, if it is gone, the folder that it left.
    pub changed: i64,
    /// Why the change cannot be taken back.
    pub unsaved: Option<SkipReason>,
}

/// `folder` is what the records of `root` call the checkpoints' top, and `changed` is when that last changed.
/// Without `after`, it is gone.
pub(crate) fn compare(
    store: &Store,
    root: &Path,
    folder: &str,
    before: Id,
    after: Option<Id>,
    changed: i64,
) -> Vec<Difference> {
    let mut walk = Walk::new(store, root);
    if after.is_none() {
        let before = Some(Version::folder(0o777));
        walk.found.push(Difference { path: folder.into(), before, after: None, changed, unsaved: None });
    }
    walk.folder(folder, Some(before), after, changed);

    // A move leaves the times of what a folder holds as they were, and on Windows those of a file too.
    for (index, likeness) in walk.arrivals {
        let difference = &mut walk.found[index];
        difference.changed =
            walk.departures.get(&likeness).map_or(difference.changed, |left| difference.changed.max(*left));
    }

    // What was left out and then renamed is not new: to remove it would lose it.
    let mut moved = HashMap::new();
    for (path, identity) in walk.appeared {
        moved.extend(walk.vanished.get(&identity).map(|&reason| (path, reason)));
    }
    let mut found = walk.found;
    found.retain(|difference| !parents(&difference.path).any(|parent| moved.contains_key(parent)));
    for difference in &mut found {
        difference.unsaved = moved.get(&difference.path).copied().or(difference.unsaved);
    }
    found
}

struct Walk<'a> {
    store: &'a Store,
    root: &'a Path,
    found: Vec<Difference>,
    /// The identities of skipped entries that are no longer where they were.
    vanished: HashMap<u64, SkipReason>,
    appeared: Vec<(String, u64)>,
    /// When each entry that is gone left its folder.
    departures: HashMap<Likeness, i64>,
    /// The places in `found` of the entries that are new or changed.
    arrivals: Vec<(usize, Likeness)>,
}

/// An entry's size and the time of its last write, which a move keeps on every system.
type Likeness = (u64, i64);

impl<'a> Walk<'a> {
    fn new(store: &'a Store, root: &'a Path) -> Self {
        Self {
            store,
            root,
            found: Vec::new(),
            vanished: HashMap::new(),
            appeared: Vec::new(),
            departures: HashMap::new(),
            arrivals: Vec::new(),
        }
    }

    fn folder(&mut self, path: &str, before: Option<Id>, after: Option<Id>, changed: i64) {
        let load = |id: Option<Id>| id.map_or(Ok(Folder::default()), |id| Folder::load(self.store, id));
        let (Ok(before), Ok(after)) = (load(before), load(after)) else {
            return self.report_unknown(path, changed, SkipReason::Missing);
        };
        let names: BTreeSet<_> = before.entries.iter().chain(&after.entries).map(|entry| &entry.name).collect();
        for name in names {
            let before = before.get(name);
            let after = after.get(name);
            if before != after {
                self.entry(join(path, name), before, after, changed);
            }
        }
    }

    fn entry(&mut self, path: String, before: Option<&Entry>, after: Option<&Entry>, outer_changed: i64) {
        let changed = after.map_or(outer_changed, |entry| entry.stamp.changed);
        let identity =
            |entry: Option<&Entry>| entry.map(|entry| entry.stamp.identity).filter(|identity| *identity != 0);
        let is_unchanged = before.map(|entry| entry.stamp) == after.map(|entry| entry.stamp);
        if let Some(identity) = identity(after).filter(|now| Some(*now) != identity(before)) {
            self.appeared.push((path.clone(), identity));
        }
        match (before.map(|entry| entry.node), after.map(|entry| entry.node)) {
            (Some(Node::Skipped(SkipReason::Repository)), Some(_)) => return,
            (Some(Node::Skipped(_) | Node::Shared(_)), _) if is_unchanged => return,
            (Some(Node::Skipped(reason)), _) => {
                self.vanished
                    .extend(identity(before).filter(|was| Some(*was) != identity(after)).map(|was| (was, reason)));
                let [before, after] = [before, after].map(|entry| entry.map(|entry| Version::unread(&entry.stamp)));
                return self.found.push(Difference { path, before, after, changed, unsaved: Some(reason) });
            }
            (_, Some(Node::Skipped(reason))) if reason == SkipReason::Unreadable || self.root.join(&path).is_dir() => {
                return self.report_unknown(&path, changed, reason);
            }
            _ => {}
        }

        let mut old = before.map(version);
        let new = after.map(version);
        let mut unsaved = None;
        if let Some(Entry { node: Node::Shared(shared), stamp, .. }) = before {
            match self.store.adopt(*shared, stamp) {
                Some(id) => old = Some(Version { id, mode: stamp.mode }),
                None => unsaved = Some(SkipReason::Missing),
            }
        }
        if old != new {
            let likeness = |entry: &Entry| (entry.stamp.size, entry.stamp.modified);
            self.departures.extend(before.filter(|_| after.is_none()).map(|gone| (likeness(gone), changed)));
            self.arrivals.extend(after.map(|entry| (self.found.len(), likeness(entry))));
            self.found.push(Difference { path: path.clone(), before: old, after: new, changed, unsaved });
        }
        let old = before.and_then(tree);
        let new = after.and_then(tree);
        if old != new {
            self.folder(&path, old, new, changed);
        }
    }

    /// Something is at `path` now, and there is no telling how it differs from what was.
    fn report_unknown(&mut self, path: &str, changed: i64, reason: SkipReason) {
        let after = Some(Version::folder(0));
        self.found.push(Difference { path: path.into(), before: None, after, changed, unsaved: Some(reason) });
    }
}

fn version(Entry { node, stamp, .. }: &Entry) -> Version {
    match node {
        Node::File(id) => Version { id: *id, mode: stamp.mode },
        Node::Folder(_) => Version::folder(stamp.mode),
        Node::Shared(_) | Node::Skipped(_) => Version::unread(stamp),
    }
}

fn tree(entry: &Entry) -> Option<Id> {
    let Node::Folder(id) = entry.node else { return None };
    Some(id)
}
