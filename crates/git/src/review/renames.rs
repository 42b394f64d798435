//! Telling a renamed file from one deleted and one added.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, RandomState};

use tiller_protocol::Result;

use crate::changeset::Change;
use crate::store::{Id, Store};

/// Past this many pairs to compare, only files with equal contents count as renamed.
const MOST_PAIRS: usize = 10_000;

/// The two changes behind one entry of a review: the same change twice or, for a rename, the deletion and the addition.
pub(crate) struct Link<'a> {
    pub from: &'a Change,
    pub to: &'a Change,
}

pub(crate) fn link<'a>(store: &Store, changes: &'a [Change]) -> Result<Vec<Link<'a>>> {
    let mut deleted: HashMap<Id, Vec<&Change>> = HashMap::new();
    for change in changes.iter().rev() {
        if let (Some(before), None) = (change.before, change.after) {
            deleted.entry(before.id).or_default().push(change);
        }
    }
    let mut links = Vec::new();
    let mut added = Vec::new();
    for to in changes {
        match (to.before, to.after) {
            (None, Some(after)) => match deleted.get_mut(&after.id).and_then(Vec::pop) {
                Some(from) => links.push(Link { from, to }),
                None => added.push((to, after.id)),
            },
            (Some(_), Some(_)) => links.push(Link { from: to, to }),
            (_, None) => {}
        }
    }

    let mut deleted: Vec<_> =
        deleted.into_iter().flat_map(|(id, all)| all.into_iter().map(move |version| (version, id))).collect();
    deleted.sort_by_key(|(change, _)| &change.path);
    let compare = (1..=MOST_PAIRS).contains(&(deleted.len() * added.len()));
    let hasher = RandomState::new();
    let lines = |id| -> Result<HashSet<u64>> {
        let bytes = if compare { store.find(id)?.unwrap_or_default() } else { Vec::new() };
        let lines = bytes.split(|&byte| byte == b'\n').filter(|line| !line.trim_ascii().is_empty());
        Ok(lines.map(|line| hasher.hash_one(line)).collect())
    };
    let mut deleted = deleted.into_iter().map(|(from, id)| Ok((from, lines(id)?))).collect::<Result<Vec<_>>>()?;
    for (to, id) in added {
        let new = lines(id)?;
        let likeness = |old: &HashSet<u64>| old.intersection(&new).count() * 100 / old.len().max(new.len()).max(1);
        let candidates = deleted.iter().enumerate().take_while(|_| compare);
        let best = candidates.map(|(place, (_, old))| (likeness(old), place)).max();
        let from = best.filter(|(percent, _)| *percent >= 50).map(|(_, place)| deleted.remove(place).0);
        links.push(Link { from: from.unwrap_or(to), to });
    }
    links.extend(deleted.into_iter().map(|(from, _)| Link { from, to: from }));
    links.sort_by_key(|link| &link.to.path);
    Ok(links)
}
