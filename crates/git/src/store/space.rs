//! The room that the store takes, and the room that it leaves.

use std::fs;

use super::Checkpoints;
use super::large::LARGE;

/// How many bytes the store leaves free on its disk, so that the log can be written and the store pruned.
const RESERVE: u64 = 256 << 20;

impl Checkpoints {
    /// The bytes that the objects take on disk.
    pub fn size(&self) -> u64 {
        let database = ["objects.db", "objects.db-wal"].map(|name| fs::metadata(self.path(name)));
        let large = fs::read_dir(self.path(LARGE)).into_iter().flatten().flatten().map(|entry| entry.metadata());
        database.into_iter().chain(large).flatten().map(|file| file.len()).sum()
    }

    /// How many more bytes the store may write to its disk.
    pub(crate) fn room(&self) -> u64 {
        // A disk that does not tell will fail the write itself.
        let Ok(disk) = fs4::statvfs(self.home()) else { return u64::MAX };
        disk.available_space().saturating_sub(RESERVE.min(disk.total_space() / 10))
    }
}
