//! A name for the state of a folder's files, which changes whenever one of them does.

use std::path::Path;

use crate::file::Stamp;

/// Ignored files, such as build output, do not count.
pub struct Fingerprint {
    pub name: String,
    /// Without the files' change times, as stored evidence and approvals may have it.
    coarse: String,
}

impl Fingerprint {
    pub fn of(folder: &Path) -> Self {
        let mut walk = ignore::WalkBuilder::new(folder);
        walk.hidden(false).require_git(false).filter_entry(|entry| entry.file_name() != ".git");
        let [mut fine, mut coarse] = [blake3::Hasher::new(), blake3::Hasher::new()];
        for entry in walk.sort_by_file_name(Ord::cmp).build().flatten() {
            if let Some(file) = entry.metadata().ok().filter(|it| !it.is_dir()) {
                let line = format!("{:?} {} {:?}\n", entry.path(), file.len(), file.modified().ok());
                coarse.update(line.as_bytes());
                fine.update(line.as_bytes()).update(&Stamp::of(&file).changed.to_le_bytes());
            }
        }
        let [name, coarse] = [fine, coarse].map(|hasher| hasher.finalize().to_hex()[..16].into());
        Self { name, coarse }
    }

    /// Each name under which this state may be stored.
    pub fn names(&self) -> [&str; 2] {
        [&self.name, &self.coarse]
    }

    pub fn is(&self, stored: &str) -> bool {
        self.names().contains(&stored)
    }
}

/// The name to store.
pub fn fingerprint(folder: &Path) -> String {
    Fingerprint::of(folder).name
}
