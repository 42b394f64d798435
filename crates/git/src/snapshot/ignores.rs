//! What git ignores. Rules are read only when asked for: small files are kept either way.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use git2::Repository;
use ignore::gitignore::{Gitignore, GitignoreBuilder};

use crate::file::{Stamp, relative};

/// The rules that hold in one folder.
#[derive(Clone, Default)]
pub(super) struct Ignores {
    rules: Option<Arc<Rules>>,
    repository: Option<Arc<Tracked>>,
    /// The folder itself is ignored, and so is all that it holds.
    everything: bool,
}

struct Rules {
    folder: PathBuf,
    files: Vec<PathBuf>,
    matcher: OnceLock<Gitignore>,
    outer: Option<Arc<Rules>>,
}

struct Tracked {
    root: PathBuf,
    index_changed: i64,
    /// The folders that hold tracked files, each with a `/` at its end, sorted.
    folders: OnceLock<Vec<Vec<u8>>>,
}

impl Ignores {
    /// What the repository around `root`, if there is one, says before `root`'s own rules.
    pub fn above(root: &Path) -> Self {
        let top = root.ancestors().position(|folder| folder.join(".git").exists());
        let folders: Vec<_> = root.ancestors().take(top.unwrap_or(0) + 1).skip(1).collect();
        folders
            .iter()
            .rev()
            .fold(Self::default(), |outer, folder| outer.enter(folder, |name| folder.join(name).exists()))
    }

    pub fn enter(&self, folder: &Path, holds: impl Fn(&str) -> bool) -> Self {
        let mut inner = self.clone();
        let mut files = Vec::new();
        if holds(".git") {
            inner = Self::default();
            if let Ok(repo) = Repository::open(folder) {
                files.extend(ignore::gitignore::gitconfig_excludes_path());
                files.push(repo.commondir().join("info/exclude"));
                let index_changed = Stamp::at(&repo.path().join("index")).unwrap_or_default().changed;
                let tracked = Tracked { root: folder.into(), index_changed, folders: OnceLock::new() };
                inner.repository = Some(Arc::new(tracked));
            }
        }
        files.extend(holds(".gitignore").then(|| folder.join(".gitignore")));
        if !files.is_empty() {
            let outer = inner.rules.take();
            let rules = Rules { folder: folder.into(), files, matcher: OnceLock::new(), outer };
            inner.rules = Some(Arc::new(rules));
        }
        inner
    }

    pub fn everything(&self) -> Self {
        Self { everything: true, ..self.clone() }
    }

    pub fn ignores(&self, path: &Path, is_folder: bool) -> bool {
        let layers = std::iter::successors(self.rules.as_deref(), |rules| rules.outer.as_deref());
        let mut verdicts = layers.map(|rules| rules.matcher().matched(path, is_folder));
        self.everything || verdicts.find(|it| !it.is_none()).is_some_and(|it| it.is_ignore())
    }

    /// While this stays the same, so do the answers of [`Ignores::tracks_inside`].
    pub fn index_changed(&self) -> i64 {
        self.repository.as_ref().map_or(0, |tracked| tracked.index_changed)
    }

    pub fn tracks_inside(&self, folder: &Path) -> bool {
        let Some(tracked) = &self.repository else { return false };
        let Some(prefix) = relative(&tracked.root, folder) else { return false };
        let prefix = format!("{prefix}/").into_bytes();
        let folders = tracked.folders.get_or_init(|| tracked_folders(&tracked.root));
        let next = folders.get(folders.partition_point(|folder| *folder < prefix));
        next.is_some_and(|folder| folder.starts_with(&prefix))
    }
}

impl Rules {
    fn matcher(&self) -> &Gitignore {
        self.matcher.get_or_init(|| {
            let mut builder = GitignoreBuilder::new(&self.folder);
            for file in self.files.iter().filter(|file| file.is_file()) {
                builder.add(file);
            }
            builder.build().unwrap_or_else(|_| Gitignore::empty())
        })
    }
}

fn tracked_folders(root: &Path) -> Vec<Vec<u8>> {
    let Ok(index) = Repository::open(root).and_then(|repo| repo.index()) else { return Vec::new() };
    let folder = |mut entry: git2::IndexEntry| {
        entry.path.truncate(entry.path.iter().rposition(|&byte| byte == b'/')? + 1);
        Some(entry.path)
    };
    let folders: std::collections::BTreeSet<_> = index.iter().filter_map(folder).collect();
    folders.into_iter().collect()
}
