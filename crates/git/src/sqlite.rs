//! A project's SQLite databases, each of which is several files that only make sense together.

use std::io::Read;
use std::path::Path;

use crate::file;

/// The database whose write-ahead log `path` is. A change that lies in the log moves into the database later, by
/// whichever program has it open.
pub(crate) fn database_of_log(path: &str) -> Option<&str> {
    path.strip_suffix("-wal")
}

/// Whether `path` is the index of such a log. Every reader writes it, and SQLite makes it again.
pub(crate) fn is_log_index(path: &str) -> bool {
    path.ends_with("-shm")
}

/// Whether `path` is part of a database that a program has open. That program would not see new files in its place, and
/// could damage them.
pub(crate) fn is_in_use(root: &Path, path: &str) -> bool {
    let database = root.join(database_of_log(path).unwrap_or(path));
    let mut header = [0; 16];
    tiller_sandbox::is_open_for_writing(&database) == Some(true)
        && file::open(&database).and_then(|mut file| file.read_exact(&mut header)).is_ok()
        && header == *b"SQLite format 3\0"
}
