//! One folder of a checkpoint, and its stored form.

use std::collections::BTreeMap;

use tiller_protocol::{Result, SkipReason};

use crate::error::gone;
use crate::file::Stamp;
use crate::store::{Id, Store};

#[derive(Default)]
pub(crate) struct Folder {
    /// Sorted by name.
    pub entries: Vec<Entry>,
}

#[derive(Clone, PartialEq)]
pub(crate) struct Entry {
    pub name: String,
    pub node: Node,
    pub stamp: Stamp,
    /// The file was read so soon after a change that another change could leave the same stamp.
    pub fresh: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Node {
    File(Id),
    Folder(Id),
    /// A link to the file or a clone of it, which was not read: see [`Store::share`].
    Shared(Id),
    Skipped(SkipReason),
}

/// The stored form of each reason.
const REASONS: [(u8, SkipReason); 7] = [
    (b'r', SkipReason::Rebuildable),
    (b'l', SkipReason::TooLarge),
    (b'o', SkipReason::OverLimit),
    (b'n', SkipReason::DiskFull),
    (b'u', SkipReason::Unreadable),
    (b'i', SkipReason::Ignored),
    (b'g', SkipReason::Repository),
];

impl Folder {
    pub fn get(&self, name: &str) -> Option<&Entry> {
        let place = self.entries.binary_search_by(|entry| entry.name.as_str().cmp(name));
        place.ok().map(|place| &self.entries[place])
    }

    /// A copy of `tree` with some entries replaced. Each comes with the path of its folder, in parts.
    pub fn patch(store: &Store, tree: Id, entries: Vec<(&[&str], Entry)>) -> Result<Id> {
        let mut folder = Self::load(store, tree)?;
        let mut deeper: BTreeMap<&str, Vec<_>> = BTreeMap::new();
        for (path, entry) in entries {
            match path.split_first() {
                Some((name, rest)) => deeper.entry(name).or_default().push((rest, entry)),
                None => {
                    if let Some(known) = folder.get_mut(&entry.name) {
                        *known = entry;
                    }
                }
            }
        }
        for (name, entries) in deeper {
            if let Some(Entry { node: Node::Folder(id), .. }) = folder.get_mut(name) {
                *id = Self::patch(store, *id, entries)?;
            }
        }
        folder.save(store)
    }

    fn get_mut(&mut self, name: &str) -> Option<&mut Entry> {
        let place = self.entries.binary_search_by(|entry| entry.name.as_str().cmp(name));
        place.ok().map(|place| &mut self.entries[place])
    }

    pub fn save(&self, store: &Store) -> Result<Id> {
        let mut bytes = Vec::with_capacity(self.entries.len() * 100);
        for Entry { name, node, stamp, fresh } in &self.entries {
            bytes.extend((name.len() as u16).to_le_bytes());
            bytes.extend(name.as_bytes());
            bytes.extend(stamp.mode.to_le_bytes());
            bytes.extend(stamp.size.to_le_bytes());
            bytes.extend(stamp.modified.to_le_bytes());
            bytes.extend(stamp.changed.to_le_bytes());
            bytes.extend(stamp.identity.to_le_bytes());
            let (tag, payload): (u8, &[u8]) = match node {
                Node::File(id) => (b'f', &id.0),
                Node::Folder(id) => (b'd', &id.0),
                Node::Shared(id) => (b's', &id.0),
                Node::Skipped(reason) => {
                    (REASONS.iter().find(|pair| pair.1 == *reason).map_or(b'u', |pair| pair.0), &[])
                }
            };
            bytes.extend([u8::from(*fresh), tag]);
            bytes.extend(payload);
        }
        store.put(&bytes)
    }

    pub fn load(store: &Store, id: Id) -> Result<Self> {
        let bytes = store.get(id)?;
        let mut rest = &bytes[..];
        let mut entries = Vec::with_capacity(bytes.len() / 80);
        while !rest.is_empty() {
            entries.push(decode(&mut rest).ok_or_else(gone)?);
        }
        Ok(Self { entries })
    }
}

fn decode(bytes: &mut &[u8]) -> Option<Entry> {
    let length = u16::from_le_bytes(take(bytes)?);
    let name = str::from_utf8(bytes.split_off(..usize::from(length))?).ok()?.to_owned();
    let stamp = Stamp {
        mode: u32::from_le_bytes(take(bytes)?),
        size: u64::from_le_bytes(take(bytes)?),
        modified: i64::from_le_bytes(take(bytes)?),
        changed: i64::from_le_bytes(take(bytes)?),
        identity: u64::from_le_bytes(take(bytes)?),
    };
    let [fresh, tag] = take(bytes)?;
    let node = match tag {
        b'f' => Node::File(Id(take(bytes)?)),
        b'd' => Node::Folder(Id(take(bytes)?)),
        b's' => Node::Shared(Id(take(bytes)?)),
        // Version 0.1.0 wrote an ignored folder so, with the time of git's index.
        b'x' => take::<8>(bytes).map(|_| Node::Skipped(SkipReason::Ignored))?,
        _ => Node::Skipped(REASONS.iter().find(|pair| pair.0 == tag)?.1),
    };
    Some(Entry { name, node, stamp, fresh: fresh != 0 })
}

fn take<const N: usize>(bytes: &mut &[u8]) -> Option<[u8; N]> {
    bytes.split_off(..N)?.try_into().ok()
}
