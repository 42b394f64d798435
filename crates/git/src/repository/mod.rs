//! The files of git's own folder, and mending a repository that a turn has damaged.
//!
//! They are saved like any others, but are not simply put back: commits that the turn made stay, and so does whatever
//! the person did in the repository since.

mod index;
mod indexes;
mod logs;
mod mend;
mod objects;
mod refs;
pub(crate) mod reftable;

use std::path::{Path, PathBuf};

pub(crate) use self::indexes::{Indexes, Tracked, git_folder_of, read_tracked};
pub(crate) use self::mend::mend;
use crate::cli::Repo;
use crate::file::{self, Found, parents};

/// Whether a record's `path` lies in a git folder.
pub(crate) fn holds(path: &str) -> bool {
    outermost(path).is_some()
}

/// Whether it is a file of git's that is named after its content, and so never changes.
pub(crate) fn is_object(path: &str) -> bool {
    let mut parts = path.rsplit('/');
    let [name, folder, outer] = [(); 3].map(|()| parts.next().unwrap_or_default());
    let is_named_by_content = match (outer, folder) {
        ("objects", "pack") => name.starts_with("pack-") || name.starts_with("loose-"),
        ("objects", fan) if fan.len() == 2 => true,
        (_, "commit-graphs") => name.ends_with(".graph"),
        (_, "reftable") => name.ends_with(".ref"),
        _ => name.starts_with("sharedindex.") || path.contains("/lfs/objects/"),
    };
    is_named_by_content && holds(path)
}

/// Whether `folder` is the git folder of a nested repository or of a linked worktree.
pub(crate) fn is_inner(folder: &str) -> bool {
    let is_worktree = |(outer, _): (&str, &str)| {
        outer.strip_suffix("/worktrees").is_some_and(|common| outermost(folder) == Some(common))
    };
    (folder.ends_with("/.git") && Path::new(folder).is_relative()) || folder.rsplit_once('/').is_some_and(is_worktree)
}

/// Whether it is a lock or a half-written file of git's, which must never come back.
pub(crate) fn is_temporary(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    let is_scratch = path.contains("/objects/") && (path.contains("/tmp_") || name.starts_with(".tmp-"));
    (is_scratch || name.ends_with(".lock") || matches!(name, "gc.pid" | "packed-refs.new")) && holds(path)
}

/// The folders that a checkpoint covers beside `workspace`: the rest of its checkout, and its git folder if that lies
/// elsewhere.
pub(crate) fn surroundings(workspace: &Path, checkout: &Path) -> Vec<PathBuf> {
    let repo = if workspace.join(".git").is_dir() { None } else { Repo::around(workspace) };
    let git_folder = repo.map(|repo| repo.common_dir).filter(|folder| !folder.starts_with(checkout));
    (checkout != workspace).then(|| checkout.to_owned()).into_iter().chain(git_folder).collect()
}

/// The outermost git folder around `path`. Outside the workspace it can also be a worktree's bare repository,
/// under any name.
fn outermost(path: &str) -> Option<&str> {
    let is_outside = Path::new(path).is_absolute();
    let is_bare = |folder: &Path| {
        let has_name = folder.extension().is_some_and(|extension| extension == "git") && !folder.join(".git").exists();
        let config = || file::find(folder, "config", 1 << 20);
        let says_so = |text: &[u8]| String::from_utf8_lossy(text).contains("repositoryformatversion");
        has_name || (folder.join("hooks").is_dir() && matches!(config(), Found::File { bytes, .. } if says_so(&bytes)))
    };
    let is_named_so = |folder: &str| folder.rsplit('/').next() == Some(".git");
    parents(path).find(|folder| is_named_so(folder) || (is_outside && !folder.is_empty() && is_bare(Path::new(folder))))
}
