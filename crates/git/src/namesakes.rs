//! Paths that differ only in letter case, as the two sides of `mv readme.md README.md` do.
//!
//! Where a folder ignores case, both lead to the one file, and a change would take the old name for already right and
//! delete the new one. So among namesakes, only the spelling that the folder lists holds the file. Any other path is
//! looked up as the folder likes, since git often knows a file in another case than the disk does.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use crate::file::{self, Found, parents};

/// In lower case, the files and folders that some paths spell in more than one way.
#[derive(Default)]
pub(crate) struct Namesakes(HashSet<String>);

impl Namesakes {
    pub fn among(paths: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let mut first_spellings = HashMap::new();
        let mut namesakes = HashSet::new();
        for path in paths {
            for entry in with_parents(path.as_ref()) {
                if first_spellings.entry(entry.to_lowercase()).or_insert_with(|| entry.to_owned()) != entry {
                    namesakes.insert(entry.to_lowercase());
                }
            }
        }
        Self(namesakes)
    }

    /// Whether what `path` leads to is listed under a namesake's spelling.
    pub fn is_misspelled(&self, root: &Path, path: &str) -> bool {
        let is_namesake = |entry: &&str| !self.0.is_empty() && self.0.contains(&entry.to_lowercase());
        with_parents(path).filter(is_namesake).any(|entry| tiller_io::name_in_other_case(&root.join(entry)).is_some())
    }

    pub fn find(&self, root: &Path, path: &str, max_bytes: u64) -> Found {
        if self.is_misspelled(root, path) { Found::Nothing } else { file::find(root, path, max_bytes) }
    }
}

fn with_parents(path: &str) -> impl Iterator<Item = &str> {
    parents(path).chain([path])
}
