//! A name for the state of a folder's files, which changes whenever one of them does.

use std::path::Path;

use crate::file::Stamp;

/// Ignored files, such as build output, do not count.
pub fn fingerprint(folder: &Path) -> String {
    let mut walk = ignore::WalkBuilder::new(folder);
    walk.hidden(false).require_git(false).filter_entry(|entry| entry.file_name() != ".git");
    let mut hasher = blake3::Hasher::new();
    for entry in walk.sort_by_file_name(Ord::cmp).build().flatten() {
        if let Some(file) = entry.metadata().ok().filter(|it| !it.is_dir()) {
            let Stamp { size, modified, changed, .. } = Stamp::of(&file);
            hasher.update(format!("{:?} {size} {modified} {changed}\n", entry.path()).as_bytes());
        }
    }
    hasher.finalize().to_hex()[..16].into()
}
