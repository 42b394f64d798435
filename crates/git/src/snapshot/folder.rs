//! One folder of a checkpoint, and its stored form.

use tiller_protocol::{Result, SkipReason};

use crate::error::gone;
use crate::file::Stamp;
use crate::store::{Id, Store};

#[derive(Default)]
pub(crate) struct Folder {
    /// Sorted by name.
    pub entries: Vec<Entry>,
}

#[derive(PartialEq)]
pub(crate) struct Entry {
    pub name: String,
    pub node: Node,
    pub stamp: Stamp,
    /// It was read so soon after a change that another one could leave the same stamp.
    pub fresh: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Node {
    File(Id),
    Folder(Id),
    /// `index` tells which state of git's index had no tracked file in it.
    IgnoredFolder {
        index: i64,
    },
    Skipped(SkipReason),
}

impl Node {
    pub fn skipped(self) -> Option<SkipReason> {
        match self {
            Self::File(_) | Self::Folder(_) => None,
            Self::IgnoredFolder { .. } => Some(SkipReason::Ignored),
            Self::Skipped(reason) => Some(reason),
        }
    }
}

impl Folder {
    pub fn get(&self, name: &str) -> Option<&Entry> {
        let place = self.entries.binary_search_by(|entry| entry.name.as_str().cmp(name));
        place.ok().map(|place| &self.entries[place])
    }

    /// Whether the checkpoint `tree` knows what `path` holds, be it nothing.
    pub fn covers(store: &Store, mut tree: Id, path: &str) -> Result<bool> {
        for name in path.split('/') {
            match Self::load(store, tree)?.get(name).map(|entry| entry.node) {
                Some(Node::Folder(id)) => tree = id,
                node => return Ok(node.and_then(Node::skipped).is_none()),
            }
        }
        Ok(true)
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
                Node::IgnoredFolder { index } => (b'x', &index.to_le_bytes()),
                Node::Skipped(SkipReason::Ignored) => (b'i', &[]),
                Node::Skipped(SkipReason::TooLarge) => (b'l', &[]),
                Node::Skipped(SkipReason::OverLimit) => (b'o', &[]),
                Node::Skipped(SkipReason::Repository) => (b'g', &[]),
                Node::Skipped(SkipReason::Unreadable) => (b'u', &[]),
            };
            bytes.extend([u8::from(*fresh), tag]);
            bytes.extend(payload);
        }
        store.put(&bytes)
    }

    pub fn load(store: &Store, id: Id) -> Result<Self> {
        let bytes = store.get(id)?;
        let (mut rest, mut entries) = (&bytes[..], Vec::with_capacity(bytes.len() / 80));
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
        b'x' => Node::IgnoredFolder { index: i64::from_le_bytes(take(bytes)?) },
        b'i' => Node::Skipped(SkipReason::Ignored),
        b'l' => Node::Skipped(SkipReason::TooLarge),
        b'o' => Node::Skipped(SkipReason::OverLimit),
        b'g' => Node::Skipped(SkipReason::Repository),
        b'u' => Node::Skipped(SkipReason::Unreadable),
        _ => return None,
    };
    Some(Entry { name, node, stamp, fresh: fresh != 0 })
}

fn take<const N: usize>(bytes: &mut &[u8]) -> Option<[u8; N]> {
    bytes.split_off(..N)?.try_into().ok()
}
