//! Reading a repository's commits.

use std::ops::RangeInclusive;
use std::path::Path;

use tiller_protocol::CommitInfo;

use crate::cli::{Commit, Oid, Repo};

const MOST_COMMITS: usize = 50;

/// Every turn that writes asks for this, so git is started only for a format that libgit2 cannot read.
pub(crate) fn head(folder: &Path) -> Option<String> {
    match git2::Repository::discover(folder) {
        Ok(repo) => Some(repo.refname_to_id("HEAD").ok()?.to_string()),
        Err(_) => Some(Repo::around(folder)?.opened_at?.to_string()),
    }
}

/// The commits that HEAD has gained over `old`, of those made within `time`, in nanoseconds. Newest first.
pub(crate) fn commits_since(folder: &Path, old: Option<&str>, time: RangeInclusive<i64>) -> Vec<CommitInfo> {
    let walk = || {
        let repo = Repo::around(folder)?;
        let hidden = old.and_then(|old| old.parse::<Oid>().ok()).map(|old| format!("^{old}"));
        repo.commits([format!("-{MOST_COMMITS}"), repo.opened_at?.to_string()].into_iter().chain(hidden)).ok()
    };
    let commits = if head(folder).as_deref() == old { None } else { walk() };
    let seconds = time.start() / 1_000_000_000 - 1..=time.end() / 1_000_000_000 + 1;
    commits.into_iter().flatten().filter(|commit| seconds.contains(&commit.time)).map(Commit::describe).collect()
}

/// The newest commits, newest first.
pub fn recent_commits(folder: &Path) -> Vec<CommitInfo> {
    commits_since(folder, None, 0..=i64::MAX)
}
