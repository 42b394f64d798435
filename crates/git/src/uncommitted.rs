//! What differs from the last commit.

use std::path::Path;

use git2::{Delta, DiffFindOptions, DiffOptions, Patch, Repository};
use tiller_protocol::{ChangeKind, Changes, Diff, Error, FileChange, Result};

use crate::diff::LineDiff;
use crate::error::OrFail;

const LARGEST_TEXT: i64 = 8 << 20;
const MAX_LINES: u32 = 50_000;

/// The branch that is checked out at `folder`, even before its first commit.
pub fn branch(folder: &Path) -> Option<String> {
    let repo = Repository::discover(folder).ok()?;
    let head = repo.find_reference("HEAD").ok()?;
    Some(head.symbolic_target().ok()??.strip_prefix("refs/heads/")?.to_owned())
}

/// The files under `folder` that differ from the last commit, untracked ones too.
pub fn uncommitted(folder: &Path) -> Result<Changes> {
    let Ok(repo) = Repository::discover(folder) else {
        return Ok(Changes { repository: false, branch: None, files: Vec::new() });
    };
    let (diff, prefix) = against_head(&repo, folder)?;
    let mut files = Vec::new();
    for (index, delta) in diff.deltas().enumerate() {
        let patch = Patch::from_diff(&diff, index).ok().flatten();
        let (_, added, removed) =
            patch.as_ref().and_then(|patch| patch.line_stats().ok()).unwrap_or_default();
        let kind = match delta.status() {
            Delta::Added | Delta::Untracked => ChangeKind::Added,
            Delta::Deleted => ChangeKind::Deleted,
            Delta::Renamed => ChangeKind::Renamed,
            _ => ChangeKind::Modified,
        };
        files.push(FileChange {
            path: name(&delta.new_file(), &prefix),
            old_path: (kind == ChangeKind::Renamed).then(|| name(&delta.old_file(), &prefix)),
            kind,
            binary: patch.is_none_or(|patch| patch.delta().flags().is_binary()),
            added: added as u32,
            removed: removed as u32,
        });
    }
    Ok(Changes { repository: true, branch: branch(folder), files })
}

/// The diff of one file of [`uncommitted`]. It is empty for a binary file.
pub fn uncommitted_diff(folder: &Path, path: &str, context: u32) -> Result<Diff> {
    let repo = Repository::discover(folder).or_fail_at("find a repository at", folder)?;
    let (diff, prefix) = against_head(&repo, folder)?;
    let delta = diff
        .deltas()
        .find(|delta| name(&delta.new_file(), &prefix) == path)
        .ok_or_else(|| Error::not_found(format!("{path} has no uncommitted changes.")))?;
    let old = repo.find_blob(delta.old_file().id()).map(|blob| blob.content().to_vec());
    let new = std::fs::read(folder.join(path));
    let (old, new) = (old.unwrap_or_default(), new.unwrap_or_default());
    if old.contains(&0) || new.contains(&0) {
        return Ok(Diff::default());
    }
    Ok(LineDiff::new(&old, &new).render(context, MAX_LINES))
}

fn against_head<'a>(repo: &'a Repository, folder: &Path) -> Result<(git2::Diff<'a>, String)> {
    let folder = dunce::canonicalize(folder).or_fail_at("open", folder)?;
    let prefix = repo.workdir().and_then(|root| folder.strip_prefix(root).ok());
    let prefix: String =
        prefix.into_iter().flatten().map(|part| format!("{}/", part.display())).collect();
    let mut options = DiffOptions::new();
    options.show_untracked_content(true).recurse_untracked_dirs(true).max_size(LARGEST_TEXT);
    if !prefix.is_empty() {
        options.disable_pathspec_match(true).pathspec(&prefix);
    }
    let head = repo.head().and_then(|head| head.peel_to_tree()).ok();
    let mut diff = repo
        .diff_tree_to_workdir_with_index(head.as_ref(), Some(&mut options))
        .or_fail("read the changes")?;
    diff.find_similar(Some(DiffFindOptions::new().renames(true).for_untracked(true)))
        .or_fail("look for renames")?;
    Ok((diff, prefix))
}

fn name(file: &git2::DiffFile, prefix: &str) -> String {
    let path = String::from_utf8_lossy(file.path_bytes().unwrap_or_default());
    path.strip_prefix(prefix).unwrap_or(&path).to_owned()
}
