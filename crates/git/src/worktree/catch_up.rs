//! Bringing the project's later commits into a worktree, so that its files are what a merge would give.

use std::collections::BTreeSet;
use std::path::Path;

use tiller_protocol::{Error, Resolution, Result, text};

use super::{WorktreeDir, Worktrees};
use crate::checkout::Checkout;
use crate::cli::{Oid, git};
use crate::error::OrFail;
use crate::file::{self, Found};
use crate::merge::Style;
use crate::plan::{Label, Plan};

impl Worktrees {
    /// Brings the project's new commits into a worktree, and tells whether it did. It changes nothing if the project
    /// has nothing new, or if a merge would conflict.
    pub fn catch_up(&self, worktree: &WorktreeDir) -> Result<bool> {
        let _alone = self.checkpoints.lock_root(&worktree.path)?;
        let project = worktree.project_checkout()?;
        let own = worktree.open()?.since_fork_from(&project, worktree.start())?;
        let head = project.head()?;
        let differences = own.differences(own.base, Some(head))?.into_iter();
        let mut paths: BTreeSet<_> =
            differences.filter(|difference| !difference.repository).map(|difference| difference.path).collect();
        if paths.is_empty() {
            return Ok(false);
        }
        let store = self.checkpoints.open()?;
        let resolution = Resolution::default();
        let work = worktree.work(&store)?;
        // What the worktree renamed takes the project's edits along.
        let renamed =
            work.files.iter().filter(|file| file.origin.as_ref().is_some_and(|origin| paths.contains(origin)));
        paths.extend(Vec::from_iter(renamed.map(|file| file.path.clone())));

        let export = project.export(Some(head), work.paths().chain(&paths))?;
        let mut merged = Plan::new(&store, export.path(), work.paths().chain(&paths), &resolution, Style::Git);
        work.merge_into_head(&store, &mut merged)?;
        let mut plan = Plan::new(&store, &worktree.path, &paths, &resolution, Style::Git);
        let is_huge =
            |root: &Path, path| matches!(file::find(root, path, store.checkpoints.limits.file), Found::Opaque);
        for path in &paths {
            if !is_huge(export.path(), path) && !is_huge(&worktree.path, path) {
                plan.set(path, merged.get(path)?)?;
            }
        }
        if !merged.finish().1.is_empty() {
            return Ok(false);
        }
        plan.drop_emptied_folders();
        let mut settled = work.settled;
        for path in paths.iter() {
            settled.forget(path);
        }
        if let Some(blocked) =
            plan.apply(Label::random("catch-up"), || worktree.settle(&store, settled))?.conflicts.pop()
        {
            return Err(Error::conflict(text!("catch-up-obstructed", path = blocked.path)));
        }
        // The branch comes last. Without the files, it would make the work look like an undoing of those commits.
        join(&own, head)?;
        worktree.set_start(Some(head))?;
        Ok(true)
    }
}

/// Makes `head` an ancestor of the worktree's branch, which keeps its own commits. No file changes.
fn join(own: &Checkout, head: Oid) -> Result<()> {
    let tip = own.head()?;
    let doing = || text!("doing-prepare-commit");
    let joined = if own.repo.contains(head, tip) { head } else { merge_commit(own, tip, head)? };
    own.run(git("read-tree --reset").arg(joined), doing)?;
    own.repo.set_ref("HEAD", Some(joined), "catch up with the project").or_fail(doing)
}

fn merge_commit(own: &Checkout, tip: Oid, head: Oid) -> Result<Oid> {
    let doing = || text!("doing-prepare-commit");
    // To merge what a filter has stored, line by line, would give something that it never made.
    let base = own.repo.merge_base(tip, head);
    let is_filtered =
        !own.filtered(own.differences(base, Some(tip))?.iter().map(|difference| &difference.path), None)?.is_empty();
    let merge = git("merge-tree --write-tree").args([tip, head]);
    let merged = if is_filtered { None } else { own.isolated()?.run(&merge).ok() };
    // Without a clean merge, the work stays in the files as uncommitted changes.
    let tree = merged.map_or_else(|| own.repo.run(&git("rev-parse").arg(format_args!("{head}^{{tree}}"))), Ok);
    let tree = tree.and_then(Oid::printed).or_fail(doing)?;
    own.repo.commit_tree(tree, &[tip, head], "Catch up with the project").or_fail(doing)
}
