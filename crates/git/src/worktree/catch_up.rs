//! Bringing the project's later commits into a worktree, so that its files are what a merge would give.

use std::collections::BTreeSet;
use std::path::Path;

use git2::{Commit, FileMode, Oid, Repository, ResetType, Signature};
use tiller_protocol::{Error, Resolution, Result};

use super::{Place, Worktrees};
use crate::checkout::Checkout;
use crate::error::OrFail;
use crate::file::{self, Found};
use crate::merge::Style;
use crate::plan::{Label, Plan};

impl Worktrees {
    /// Tells whether it did. It changes nothing if the project has nothing new, or if a merge would conflict.
    pub fn catch_up(&self, place: &Place) -> Result<bool> {
        let _alone = self.checkpoints.lock_root(&place.path)?;
        let project = Checkout::open(&place.project)?;
        let (own, head) = (place.open()?.since_fork_from(&project, place.start())?, project.head()?);
        let mut paths = changed_since(&own, head).or_fail("read the changes")?;
        if paths.is_empty() {
            return Ok(false);
        }
        let (store, resolution) = (self.checkpoints.open()?, Resolution::default());
        let work = place.work(&store)?;
        // What the worktree renamed takes the project's edits along.
        let renamed = work.files.iter().filter(|file| file.origin.as_ref().is_some_and(|it| paths.contains(it)));
        paths.extend(Vec::from_iter(renamed.map(|file| file.path.clone())));

        let export = project.export(Some(head), work.paths().chain(&paths))?;
        let mut merged = Plan::new(&store, export.path(), &resolution, Style::Git);
        work.merge_into_head(&store, &mut merged)?;
        let mut plan = Plan::new(&store, &place.path, &resolution, Style::Git);
        let is_huge =
            |root: &Path, path| matches!(file::find(root, path, store.checkpoints.limits.file), Found::Opaque);
        for path in &paths {
            if !is_huge(export.path(), path) && !is_huge(&place.path, path) {
                plan.set(path, merged.get(path)?)?;
            }
        }
        if !merged.finish().1.is_empty() {
            return Ok(false);
        }
        plan.drop_emptied_folders();
        let mut settled = work.settled;
        paths.iter().for_each(|path| settled.forget(path));
        if let Some(blocked) = plan.apply(Label::random("catch-up"), || place.settle(&store, settled))?.conflicts.pop()
        {
            return Err(Error::conflict(format!(
                "The project has a new {}, and something is in its way in the worktree. Move that aside.",
                blocked.path
            )));
        }
        // The branch comes last. Without the files, it would make the work look like an undoing of those commits.
        join(&own.repo, head).or_fail("prepare the commit")?;
        place.set_start(Some(head))?;
        Ok(true)
    }
}

/// The files that differ between the checkout's base and `head`, but for submodules.
fn changed_since(own: &Checkout, head: Oid) -> Result<BTreeSet<String>, git2::Error> {
    let tree = |commit| own.repo.find_commit(commit)?.tree();
    let diff = own.repo.diff_tree_to_tree(own.base.map(tree).transpose()?.as_ref(), Some(&tree(head)?), None)?;
    let files = diff.deltas().filter(|it| ![it.old_file().mode(), it.new_file().mode()].contains(&FileMode::Commit));
    Ok(files.filter_map(|it| Some(str::from_utf8(it.new_file().path_bytes()?).ok()?.to_owned())).collect())
}

/// Makes `head` an ancestor of the worktree's branch, which keeps its own commits. No file changes.
fn join(repo: &Repository, head: Oid) -> Result<(), git2::Error> {
    let (tip, head) = (repo.head()?.peel_to_commit()?, repo.find_commit(head)?);
    let joined = if repo.graph_descendant_of(head.id(), tip.id())? { head } else { merge_commit(repo, &tip, &head)? };
    repo.reset(joined.as_object(), ResetType::Mixed, None)
}

fn merge_commit<'a>(repo: &'a Repository, tip: &Commit, head: &Commit) -> Result<Commit<'a>, git2::Error> {
    let mut index = repo.merge_commits(tip, head, None)?;
    // Such a conflict was resolved in the files, where the work then stays uncommitted.
    let tree = if index.has_conflicts() { head.tree_id() } else { index.write_tree_to(repo)? };
    let author = repo.signature().or_else(|_| Signature::now("Tiller", "tiller@localhost"))?;
    let message = "Catch up with the project";
    repo.find_commit(repo.commit(None, &author, &author, message, &repo.find_tree(tree)?, &[tip, head])?)
}
