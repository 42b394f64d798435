//! Merging a worktree back.

use tiller_protocol::{Applied, Error, Merged, Resolution, Result, text};

use super::commit::prepare_commit;
use super::settled::{Agreed, Agreements, How};
use super::trial::{Outcome, Trial};
use super::work::Work;
use super::{WorktreeDir, Worktrees};
use crate::changeset::Change;
use crate::commit::{Committer, PendingCommit};
use crate::kept;
use crate::merge::{Style, content, three_way};
use crate::plan::Plan;
use crate::store::Store;
use crate::undoable::MergeNote;

impl Worktrees {
    /// Brings the worktree's work into the project's files and, with a committer, into a commit.
    /// On a conflict, or if the commit fails, nothing changes.
    pub fn merge(
        &self,
        worktree: &WorktreeDir,
        resolution: &Resolution,
        committer: Option<Committer>,
    ) -> Result<Merged> {
        self.checkpoints.recover();
        let _alone = self.checkpoints.lock_root(&worktree.project)?;
        let store = self.checkpoints.open()?;
        let work = worktree.work(&store)?;
        let resolution = kept::resolve(resolution, &worktree.project, &Vec::from_iter(work.paths()))?;
        let Trial { mut plan, commit: changes, commit_conflicts, outcomes } =
            Trial::new(&store, worktree, &work, &resolution)?;
        for conflict in commit_conflicts.iter().filter(|_| committer.is_some()) {
            plan.conflict(&conflict.path, conflict.reason);
        }
        let commits = committer.is_some() && !plan.has_conflicts();
        let pending = commits.then(|| prepare_commit(&store, worktree, &work, changes)).transpose()?;
        let intent = pending.as_ref().map(PendingCommit::intent).transpose()?.filter(|intent| !intent.is_empty());
        let label = MergeNote { worktree: Some(worktree.name.clone()), commit: intent }.label()?;

        let mut settled = work.settled.clone();
        settled.add_merge(&label.id, agreements(&store, &work, &outcomes, &mut plan, commits)?);
        let replaced = replaced_lines(&store, &work, &outcomes, &mut plan)?;

        let id = label.id.clone();
        let mut commit = None;
        let mut overwrite = None;
        // The commit comes last: once it is made, recovery has nothing left to finish but the record.
        let applied = plan.apply(label, || {
            worktree.settle(&store, settled)?;
            if !replaced.is_empty() {
                overwrite = Some(store.save_overwrite(&id, &worktree.project, &worktree.name, replaced)?);
            }
            if let Some((pending, committer)) = pending.zip(committer) {
                commit = pending.commit(committer)?;
            }
            Ok(())
        })?;
        Ok(Merged { applied, commit, overwrite, left_out: work.left_out })
    }

    /// Takes the last merge out of the project's files. A commit stays.
    pub fn undo_merge(&self, worktree: &WorktreeDir, resolution: &Resolution) -> Result<Applied> {
        let store = self.checkpoints.open()?;
        let settled = worktree.settled(&store)?;
        let none = || Error::not_found(text!("no-merge-to-undo", name = worktree.name));
        self.checkpoints.undo(settled.last_merge(&store)?.ok_or_else(none)?, resolution)
    }
}

/// What the merge settles that was not settled before.
fn agreements(store: &Store, work: &Work, outcomes: &[Outcome], plan: &mut Plan, commits: bool) -> Result<Agreements> {
    let mut all = Agreements::new();
    for (file, Outcome { head, file: met, .. }) in work.files.iter().zip(outcomes) {
        let replaced = content(plan.get(&file.home)?) != content(met.ours);
        if !replaced && work.agreed.get(&file.path).is_some_and(|agreed| agreed.version == file.now) {
            continue;
        }
        let how = if replaced { How::Replaced(met.ours.map(|version| version.id)) } else { How::Kept };
        let mut agreed = Agreed { version: file.now, how, head: None };
        if !commits || plan.keeps(&file.home) {
            agreed = agreed.with_head_base(store, [file.base, head.ours, head.base]);
        }
        all.insert(file.path.clone(), agreed);
    }
    Ok(all)
}

/// The project's lines that give way, because they are overwritten or were handed over: each
/// change leads from the merged file with those lines to the merged file without them.
fn replaced_lines(store: &Store, work: &Work, outcomes: &[Outcome], plan: &mut Plan) -> Result<Vec<Change>> {
    let mut changes = Vec::new();
    for (file, Outcome { head, file: met, .. }) in work.files.iter().zip(outcomes) {
        let base = match work.agreed.get(&file.path) {
            Some(Agreed { how: How::HandedOverUncommitted, .. }) => head.ours,
            _ if met.clashed => met.base,
            _ => continue,
        };
        let after = plan.get(&file.home)?;
        let before = three_way(store, [base, after, met.ours], Style::Lines)?.forced();
        if content(before) != content(after) {
            changes.push(Change::new(file.home.clone(), before, after));
        }
    }
    Ok(changes)
}
