//! A memory is stale once a file that it rests on, or a memory that it derives from, has changed. All of this blocks.

use std::{collections::HashMap, path::Path};

use tiller_knowledge::version;
use tiller_protocol::{Error, Memory, MemoryFile, MemoryId, MemoryStatus, Result, Text, Time, text};

const LARGEST_HASHED: u64 = 16 << 20;

/// A file inside `folder`, as it is now.
pub fn link_file(folder: &Path, path: &str) -> Result<MemoryFile> {
    let link = || {
        let file = tiller_io::canonicalize(folder.join(path)).ok()?;
        let path = tiller_io::with_slashes(file.strip_prefix(folder).ok()?);
        Some(MemoryFile { hash: hash(&file)?, path })
    };
    link().ok_or_else(|| Error::bad_input(text!("memory-file-invalid", path)))
}

pub fn mark_stale(memories: &mut [Memory], folder: &Path) {
    let mut hashes = HashMap::new();
    for memory in memories.iter_mut() {
        memory.stale = None;
        for MemoryFile { path, hash: linked } in &memory.files {
            let present = hashes.entry(path.clone()).or_insert_with(|| hash(&folder.join(path)));
            if present.as_ref() != Some(linked) {
                memory.stale = Some(text!("memory-file-changed", path));
                break;
            }
        }
    }
    let positions = memories.iter().enumerate().map(|(position, memory)| (memory.id.clone(), position)).collect();
    while let Some((position, why)) = next_stale_child(memories, &positions) {
        memories[position].stale = Some(why);
    }
}

/// A memory that is not marked yet although one of its parents no longer holds, and the reason.
fn next_stale_child(memories: &[Memory], positions: &HashMap<MemoryId, usize>) -> Option<(usize, Text)> {
    for (position, memory) in memories.iter().enumerate().filter(|(_, memory)| memory.stale.is_none()) {
        for link in &memory.parents {
            let Some(parent) = positions.get(&link.id).map(|position| &memories[*position]) else { continue };
            let is_retired = parent.status == MemoryStatus::Deprecated || parent.expires <= Time::now();
            if is_retired || parent.stale.is_some() || version(&parent.content) != link.hash {
                return Some((position, text!("memory-parent-changed", title = parent.title)));
            }
        }
    }
    None
}

/// Line ends do not count, since they differ between checkouts.
fn hash(file: &Path) -> Option<String> {
    file.metadata().ok().filter(|metadata| metadata.is_file() && metadata.len() <= LARGEST_HASHED)?;
    let mut bytes = std::fs::read(file).ok()?;
    bytes.retain(|byte| *byte != b'\r');
    Some(version(bytes))
}
