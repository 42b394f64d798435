//! A hash of the state of a folder's files, which changes whenever one of them does.

use std::path::Path;

use crate::file::Stamp;
use crate::{WalkEntry, list_files};

/// Hashes each file's path, size and times. Ignored files, such as build output, do not count.
///
/// Evidence and approvals store the result, so the bytes that are hashed must not change.
pub fn fingerprint(folder: &Path) -> String {
    let real = tiller_io::canonicalize(folder).unwrap_or_else(|_| folder.into());
    let mut hasher = blake3::Hasher::new();
    for WalkEntry { path, .. } in list_files(&real, &real, usize::MAX, |_| true) {
        if let Some(file) = path.symlink_metadata().ok().filter(|file| !file.is_dir()) {
            let spelled = folder.join(path.strip_prefix(&real).unwrap_or(&path));
            hasher.update(format!("{spelled:?} {} {:?}\n", file.len(), file.modified().ok()).as_bytes());
            hasher.update(&Stamp::of(&file).changed.to_le_bytes());
        }
    }
    hasher.finalize().to_hex()[..16].into()
}
