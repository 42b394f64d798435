//! Where a checkout stands: its branch, what git is in the middle of, and what is not committed.

use std::path::{Path, PathBuf};

use tiller_protocol::Result;

use crate::cli::{Isolated, Repo, fields, git};
use crate::file::relative;

/// About 20,000 files. Git takes a noticeable time to compare more.
const MAX_INDEX_BYTES: u64 = 2 << 20;
/// The file or folder in the git folder by which each unfinished operation shows. The first that is there counts.
const OPERATIONS: &[(&str, &str)] = &[
    ("rebase-apply/applying", "am"),
    ("rebase-apply", "rebase"),
    ("rebase-merge", "rebase"),
    ("MERGE_HEAD", "merge"),
    ("CHERRY_PICK_HEAD", "cherry-pick"),
    ("REVERT_HEAD", "revert"),
    ("BISECT_LOG", "bisect"),
];

pub struct Standing {
    /// The root of the working tree.
    pub top: PathBuf,
    /// `None` if `HEAD` is detached.
    pub branch: Option<String>,
    /// `None` before the first commit.
    pub commit: Option<String>,
    /// The subcommand of git that is under way, such as `rebase`.
    pub operation: Option<&'static str>,
    pub is_linked_worktree: bool,
    /// `None` if the repository is too large to tell quickly, or git cannot tell.
    pub uncommitted: Option<Vec<Uncommitted>>,
}

/// A line of `git status --short`.
pub struct Uncommitted {
    /// Two letters, such as ` M` or `??`.
    pub status: String,
    /// From the folder that was asked about, or `None` for a path outside it. A folder's ends in `/`.
    pub path: Option<String>,
}

/// `None` outside a repository. None of the repository's programs runs, so a file that has a filter and was merely
/// touched counts as changed.
pub fn standing(folder: &Path) -> Result<Option<Standing>> {
    let Some(repo) = Repo::discover(folder)? else { return Ok(None) };
    let (branch, uncommitted) = std::thread::scope(|scope| {
        let branch = scope.spawn(|| crate::branch(folder));
        let uncommitted = uncommitted(&repo, folder);
        (branch.join().ok().flatten(), uncommitted)
    });
    Ok(Some(Standing {
        branch,
        commit: repo.opened_at.map(|commit| commit.to_string()),
        operation: OPERATIONS.iter().find(|(sign, _)| repo.git_dir.join(sign).exists()).map(|(_, name)| *name),
        is_linked_worktree: repo.git_dir != repo.common_dir,
        uncommitted,
        top: repo.top,
    }))
}

fn uncommitted(repo: &Repo, folder: &Path) -> Option<Vec<Uncommitted>> {
    if repo.index_file().metadata().is_ok_and(|index| index.len() > MAX_INDEX_BYTES) {
        return None;
    }
    let isolated = Isolated::of(repo).ok()?;
    if let Some(commit) = repo.opened_at {
        isolated.write("HEAD", format!("{commit}\n")).ok()?;
    }
    // To look into a submodule, git would run there with that submodule's config.
    let status = git("status --porcelain -z --no-renames --untracked-files=normal --ignore-submodules=dirty");
    let listed = isolated.run(&status).ok()?;
    let inner = relative(&repo.top, folder)?;
    let prefix = if inner.is_empty() { inner } else { inner + "/" };
    let parse = |line: &[u8]| {
        let line = String::from_utf8_lossy(line);
        let path = line.get(3..)?;
        let is_around = path.ends_with('/') && prefix.starts_with(path);
        let path = if is_around { Some("./") } else { path.strip_prefix(&prefix) };
        Some(Uncommitted { status: line.get(..2)?.into(), path: path.map(String::from) })
    };
    Some(fields(&listed).filter_map(parse).collect())
}
