//! What a repository's history says about a project: which one it is, and what changed since a time.

use std::path::{Path, PathBuf};

use git2::{Commit, DiffOptions, Repository};

/// The first commit and the folder's place in the repository. Clones and worktrees share both.
pub fn origin(folder: &Path) -> Option<String> {
    let repo = Repository::discover(folder).ok()?;
    let mut commit = repo.head().ok()?.peel_to_commit().ok()?;
    while let Ok(parent) = commit.parent(0) {
        commit = parent;
    }
    Some(format!("{}:{}", commit.id(), inside(&repo, folder)?.display()))
}

/// The files under `paths` that differ from how they were committed at `second`, or `None` without
/// such a commit. The commit that then brought in `note` counts as part of that moment.
pub fn changed_since(folder: &Path, note: &str, paths: &[String], second: i64) -> Option<Vec<PathBuf>> {
    let repo = Repository::discover(folder).ok()?;
    let prefix = inside(&repo, folder)?;
    let (mut then, mut next) = (repo.head().ok()?.peel_to_commit().ok(), None);
    while let Some(later) = then.take_if(|commit| commit.time().seconds() > second) {
        (then, next) = (later.parent(0).ok(), Some(later));
    }
    let note_in = |commit: &Commit| Some(commit.tree().ok()?.get_path(&prefix.join(note)).ok()?.id());
    let next = next.filter(|next| note_in(next) != then.as_ref().and_then(note_in));
    let mut options = DiffOptions::new();
    for path in paths {
        options.pathspec(prefix.join(path));
    }
    let diff = repo.diff_tree_to_workdir_with_index(Some(&next.or(then)?.tree().ok()?), Some(&mut options)).ok()?;
    Some(diff.deltas().filter_map(|it| Some(it.new_file().path()?.strip_prefix(&prefix).ok()?.into())).collect())
}

fn inside(repo: &Repository, folder: &Path) -> Option<PathBuf> {
    Some(folder.canonicalize().ok()?.strip_prefix(repo.workdir()?.canonicalize().ok()?).ok()?.into())
}
