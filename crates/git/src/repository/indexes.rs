//! What git's indexes say of a workspace's files. Each is read once, when it is first needed.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;

use crate::cli::{Isolated, Repo};
use crate::file::{Stamp, relative};

/// The files that git tracks, by work tree.
#[derive(Default)]
pub(crate) struct Indexes(Mutex<HashMap<PathBuf, Arc<Tracked>>>);

/// The size of each tracked file and the second of its last change, as git last saw them.
pub(crate) type Tracked = BTreeMap<Vec<u8>, (u32, i32)>;

impl Indexes {
    pub fn tracks_inside(&self, folder: &Path) -> bool {
        let Some((tracked, name)) = self.around(folder) else { return false };
        let prefix = format!("{name}/").into_bytes();
        tracked.range(prefix.clone()..).next().is_some_and(|(path, _)| path.starts_with(&prefix))
    }

    /// Whether the file seems to be as git has it, so that git could bring it back.
    pub fn is_clean(&self, file: &Path, stamp: &Stamp) -> bool {
        let seen = (stamp.size as u32, (stamp.modified / 1_000_000_000) as i32);
        self.around(file).is_some_and(|(tracked, name)| tracked.get(name.as_bytes()) == Some(&seen))
    }

    /// Reads the index of a work tree now, since it is about to be destroyed.
    pub fn remember(&self, work_tree: &Path) {
        self.0.lock().entry(work_tree.into()).or_insert_with(|| Arc::new(read_tracked(work_tree)));
    }

    /// The index of the work tree around `path`, and the name that `path` has in it.
    fn around(&self, path: &Path) -> Option<(Arc<Tracked>, String)> {
        let mut indexes = self.0.lock();
        let work_tree =
            path.ancestors().skip(1).find(|parent| indexes.contains_key(*parent) || parent.join(".git").exists())?;
        let tracked = indexes.entry(work_tree.into()).or_insert_with(|| Arc::new(read_tracked(work_tree)));
        Some((tracked.clone(), relative(work_tree, path)?))
    }
}

/// Libgit2 reads only the index file, so it works in a repository that is half deleted. Git reads the other formats.
pub(crate) fn read_tracked(work_tree: &Path) -> Tracked {
    let index = git_folder_of(work_tree).join("index");
    // To open a pipe would take forever.
    if !index.is_file() {
        return Tracked::new();
    }
    let by_git = || Some(Isolated::of(&Repo::around(work_tree)?).ok()?.read_index(None).ok()?.stamps);
    match git2::Index::open(&index) {
        Ok(index) => index.iter().map(|entry| (entry.path, (entry.file_size, entry.mtime.seconds()))).collect(),
        Err(_) => by_git().unwrap_or_default(),
    }
}

/// The folder that holds a work tree's index. The `.git` of a linked worktree or a submodule is a file that names it.
pub(crate) fn git_folder_of(work_tree: &Path) -> PathBuf {
    let dot_git = work_tree.join(".git");
    let link = if dot_git.is_file() { fs::read_to_string(&dot_git).unwrap_or_default() } else { String::new() };
    link.strip_prefix("gitdir:").map_or(dot_git, |folder| work_tree.join(folder.trim()))
}
