//! Reading a repository's commits.

use std::ops::RangeInclusive;
use std::path::Path;

use git2::{Commit, Oid, Repository};
use tiller_protocol::CommitInfo;

const MOST_COMMITS: usize = 50;

pub(crate) fn head(folder: &Path) -> Option<String> {
    Some(Repository::discover(folder).ok()?.refname_to_id("HEAD").ok()?.to_string())
}

/// The commits that HEAD has gained over `old`, of those made within `time`, in nanoseconds. Newest first.
pub(crate) fn commits_since(folder: &Path, old: Option<&str>, time: RangeInclusive<i64>) -> Vec<CommitInfo> {
    let walk = || -> Result<_, git2::Error> {
        let repo = Repository::discover(folder)?;
        let mut walk = repo.revwalk()?;
        walk.push_head()?;
        if let Some(old) = old {
            walk.hide(old.parse::<Oid>()?)?;
        }
        let commits = walk.take(MOST_COMMITS).filter_map(|id| repo.find_commit(id.ok()?).ok());
        let seconds = time.start() / 1_000_000_000 - 1..=time.end() / 1_000_000_000 + 1;
        let in_time = commits.filter(|commit| seconds.contains(&commit.time().seconds()));
        Ok(in_time.map(|commit| describe(&commit)).collect())
    };
    if head(folder).as_deref() == old { Vec::new() } else { walk().unwrap_or_default() }
}

/// The newest commits, newest first.
pub fn recent_commits(folder: &Path) -> Vec<CommitInfo> {
    commits_since(folder, None, 0..=i64::MAX)
}

pub(crate) fn describe(commit: &Commit) -> CommitInfo {
    let summary = String::from_utf8_lossy(commit.summary_bytes().unwrap_or_default());
    CommitInfo { id: commit.id().to_string(), summary: summary.into_owned() }
}
