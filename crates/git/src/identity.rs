//! What a repository's history says about a project: which one it is, and what changed since a time.

use std::path::{Path, PathBuf};

use git2::{Commit, DiffOptions, Repository};

use crate::cli::Repo;

/// The first commit and the folder's place in the repository. Clones and worktrees share both.
pub fn origin(folder: &Path) -> Option<String> {
    let repo = Repo::around(folder)?;
    let first = repo.commits(["--first-parent".into(), "--max-parents=0".into(), repo.opened_at?.to_string()]);
    Some(format!(
        "{}:{}",
        first.ok()?.pop()?.id,
        tiller_io::canonicalize(folder).ok()?.strip_prefix(&repo.top).ok()?.display()
    ))
}

/// The files under `paths` that differ from how they were committed at `second`, or `None` without
/// such a commit. The commit that then brought in `note` counts as part of that moment.
///
/// It is asked of every note, which is too often to start git. So it is `None` too where libgit2 cannot read the format.
pub fn changed_since(folder: &Path, note: &str, paths: &[String], second: i64) -> Option<Vec<PathBuf>> {
    let repo = Repository::discover(folder).ok()?;
    let prefix = inside(&repo, folder)?;
    let mut then = repo.head().ok()?.peel_to_commit().ok();
    let mut next = None;
    while let Some(later) = then.take_if(|commit| commit.time().seconds() > second) {
        then = later.parent(0).ok();
        next = Some(later);
    }
    let note_in = |commit: &Commit| Some(commit.tree().ok()?.get_path(&from_root(&prefix, note)).ok()?.id());
    let next = next.filter(|next| note_in(next) != then.as_ref().and_then(note_in));
    let mut options = DiffOptions::new();
    for path in paths {
        options.pathspec(from_root(&prefix, path));
    }
    let diff = repo.diff_tree_to_workdir_with_index(Some(&next.or(then)?.tree().ok()?), Some(&mut options)).ok()?;
    let up: PathBuf = prefix.iter().map(|_| "..").collect();
    let from_folder = |path: &Path| path.strip_prefix(&prefix).map_or_else(|_| up.join(path), PathBuf::from);
    Some(diff.deltas().filter_map(|delta| delta.new_file().path().map(from_folder)).collect())
}

/// `path` starts in the folder `prefix`, and may first lead up from there.
fn from_root(prefix: &Path, path: &str) -> PathBuf {
    let rest = path.trim_start_matches("../");
    prefix.ancestors().nth((path.len() - rest.len()) / "../".len()).unwrap_or(prefix).join(rest)
}

fn inside(repo: &Repository, folder: &Path) -> Option<PathBuf> {
    Some(folder.canonicalize().ok()?.strip_prefix(repo.workdir()?.canonicalize().ok()?).ok()?.into())
}
