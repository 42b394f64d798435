//! How two checkpoints differ.

use std::collections::{BTreeSet, HashMap};

use tiller_protocol::{Result, SkipReason};

use super::{Entry, Folder, Node};
use crate::file::{Stamp, Version, join, parents};
use crate::store::{Id, Store};

pub(crate) struct Difference {
    pub path: String,
    pub kind: Kind,
    /// Of the entry in the later checkpoint or, if it is gone, of the folder that it left.
    pub stamp: Stamp,
}

pub(crate) enum Kind {
    File {
        before: Option<Version>,
        after: Option<Version>,
    },
    Folder {
        mode: u32,
        made: bool,
    },
    /// It changed, and one of the two left it out.
    Skipped(SkipReason),
}

pub(crate) fn compare(store: &Store, before: Id, after: Id, root: Stamp) -> Result<Vec<Difference>> {
    let mut walk = Walk { store, found: Vec::new(), vanished: HashMap::new(), appeared: Vec::new() };
    walk.folder("", Some(before), Some(after), root)?;

    // What was left out and then renamed is not new: to remove it would lose it.
    let mut moved = HashMap::new();
    for (path, identity) in walk.appeared {
        moved.extend(walk.vanished.get(&identity).map(|&reason| (path, reason)));
    }
    let mut found = walk.found;
    found.retain(|it| !parents(&it.path).any(|parent| moved.contains_key(parent)));
    for difference in &mut found {
        if let Some(&reason) = moved.get(&difference.path) {
            difference.kind = Kind::Skipped(reason);
        }
    }
    Ok(found)
}

struct Walk<'a> {
    store: &'a Store,
    found: Vec<Difference>,
    /// The identities of skipped entries that are no longer where they were.
    vanished: HashMap<u64, SkipReason>,
    appeared: Vec<(String, u64)>,
}

impl Walk<'_> {
    fn folder(&mut self, path: &str, before: Option<Id>, after: Option<Id>, stamp: Stamp) -> Result<()> {
        let load = |id: Option<Id>| id.map_or(Ok(Folder::default()), |id| Folder::load(self.store, id));
        let (before, after) = (load(before)?, load(after)?);
        let names: BTreeSet<_> = before.entries.iter().chain(&after.entries).map(|it| &it.name).collect();
        for name in names {
            self.entry(join(path, name), before.get(name), after.get(name), stamp)?;
        }
        Ok(())
    }

    fn entry(&mut self, path: String, before: Option<&Entry>, after: Option<&Entry>, outer: Stamp) -> Result<()> {
        let stamp = after.map_or(outer, |entry| entry.stamp);
        let mut report = |kind| self.found.push(Difference { path: path.clone(), kind, stamp });

        if let Some(reason) = [before, after].into_iter().flatten().find_map(|it| it.node.skipped()) {
            if before.map(|it| it.stamp) != after.map(|it| it.stamp) {
                report(Kind::Skipped(reason));
            }
            let left = before.filter(|it| it.node.skipped().is_some() && it.stamp.identity != 0);
            if let Some(left) = left.filter(|it| it.stamp.identity != stamp.identity) {
                self.vanished.insert(left.stamp.identity, reason);
            }
            return Ok(());
        }

        let (old, new) = (before.and_then(version), after.and_then(version));
        if old != new {
            report(Kind::File { before: old, after: new });
        }
        let (old, new) = (before.and_then(tree), after.and_then(tree));
        if let (Some((_, mode)), None) | (None, Some((_, mode))) = (old, new) {
            report(Kind::Folder { mode, made: new.is_some() });
        }
        if let (None, Some(after)) = (before, after) {
            self.appeared.push((path.clone(), after.stamp.identity));
        }
        if old != new {
            self.folder(&path, old.map(|(id, _)| id), new.map(|(id, _)| id), stamp)?;
        }
        Ok(())
    }
}

fn version(entry: &Entry) -> Option<Version> {
    let Node::File(id) = entry.node else { return None };
    Some(Version { id, mode: entry.stamp.mode })
}

fn tree(entry: &Entry) -> Option<(Id, u32)> {
    let Node::Folder(id) = entry.node else { return None };
    Some((id, entry.stamp.mode))
}
