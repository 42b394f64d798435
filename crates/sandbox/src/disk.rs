//! Reads places where a command may have left anything.

use std::{
    fs::{self, File, FileType},
    io::Read,
    path::{Path, PathBuf},
};

const LARGEST_FILE: u64 = 4 << 20;

/// Reads a regular file, or only its start if it is huge. It never waits on a pipe.
pub(crate) fn read_bytes(path: &Path) -> Option<Vec<u8>> {
    if !path.is_file() {
        return None;
    }
    let mut bytes = Vec::new();
    File::open(path).ok()?.take(LARGEST_FILE).read_to_end(&mut bytes).ok()?;
    Some(bytes)
}

/// Like [`read_bytes`], as text. One invalid byte must not hide the rest of a file from a guard, so it is replaced.
pub(crate) fn read_text(path: &Path) -> Option<String> {
    read_bytes(path).map(|bytes| tiller_io::decode_text_lossy(&bytes))
}

/// What a folder holds, or nothing if it cannot be read. A link is given as a link.
pub(crate) fn entries(folder: &Path) -> impl Iterator<Item = (PathBuf, FileType)> + use<> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter_map(|entry| Some((entry.path(), entry.file_type().ok()?)))
}
