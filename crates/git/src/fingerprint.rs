//! A hash of the state of a folder's files, which changes whenever one of them does.

use std::path::Path;

use crate::file::Stamp;

/// Hashes each file's path, size and times. Ignored files, such as build output, do not count.
///
/// Evidence and approvals store the result, so the bytes that are hashed must not change.
pub fn fingerprint(folder: &Path) -> String {
    let mut walk = ignore::WalkBuilder::new(folder);
    walk.hidden(false).require_git(false).filter_entry(|entry| entry.file_name() != ".git");
    let mut hasher = blake3::Hasher::new();
    for entry in walk.sort_by_file_name(Ord::cmp).build().flatten() {
        if let Some(file) = entry.metadata().ok().filter(|file| !file.is_dir()) {
            hasher.update(format!("{:?} {} {:?}\n", entry.path(), file.len(), file.modified().ok()).as_bytes());
            hasher.update(&Stamp::of(&file).changed.to_le_bytes());
        }
    }
    hasher.finalize().to_hex()[..16].into()
}
