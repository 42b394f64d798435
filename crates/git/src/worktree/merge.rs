//! Merging a worktree back, and handing its conflicts to the agent there.

use std::fmt::Write;

use tiller_protocol::{Applied, ConflictReason, Error, Handover, Merged, Resolution, Result};

use super::commit::{Committer, PendingCommit};
use super::work::{Agreed, How};
use super::{Place, Worktrees};
use crate::merge::{Merge, Style, three_way};
use crate::plan::{Label, Plan};

impl Worktrees {
    /// Brings the worktree's work into the project's files and, with a committer, into a commit.
    /// On a conflict, or if the commit fails, nothing changes.
    pub fn merge(&self, place: &Place, resolution: &Resolution, committer: Option<Committer>) -> Result<Merged> {
        self.checkpoints.recover();
        let _alone = self.checkpoints.lock_root(&place.project)?;
        let store = self.checkpoints.open()?;
        let work = place.work(&store)?;
        let mut plan = Plan::new(&store, &place.project, resolution, Style::Git);
        let met = work.merge_into(&store, &mut plan)?;

        let mut settled = work.settled.clone();
        for (file, [_, ours]) in work.files.iter().zip(met) {
            let replaced = plan.get(&file.home)?.map(|it| it.id) != ours.map(|it| it.id);
            let how = if replaced { How::Replaced(ours.map(|it| it.id)) } else { How::Kept };
            if replaced || settled.files.get(&file.path).is_none_or(|agreed| agreed.version != file.now) {
                settled.files.insert(file.path.clone(), Agreed { version: file.now, how });
            }
        }
        let pending = committer.map(|it| PendingCommit::prepare(&store, place, &work, resolution, it)).transpose()?;
        for conflict in pending.iter().flat_map(|pending| &pending.conflicts) {
            plan.conflict(&conflict.path, conflict.reason);
        }

        let (label, mut commit) = (Label::random("merge"), None);
        let id = label.id.clone();
        let applied = plan.apply(label, || {
            commit = pending.map(PendingCommit::commit).transpose()?.flatten();
            Ok(())
        })?;
        if applied.conflicts.is_empty() {
            settled.merge = if applied.files.is_empty() { settled.merge } else { Some(id) };
            place.settle(&store, settled)?;
        }
        Ok(Merged { applied, commit, left_out: work.left_out })
    }

    /// Takes the last merge out of the project's files. A commit stays.
    pub fn undo_merge(&self, place: &Place, resolution: &Resolution) -> Result<Applied> {
        let merge = place.settled(&self.checkpoints.open()?)?.merge;
        let none = || Error::not_found(format!("There is no merge of `{}` to undo.", place.name));
        self.checkpoints.rewind(&[merge.ok_or_else(none)?], resolution, None)
    }

    /// Writes the merge's conflicts into the worktree's files, with markers. The project is not
    /// touched. Once they are resolved there, the merge goes through.
    pub fn hand_over(&self, place: &Place) -> Result<Handover> {
        let _alone = self.checkpoints.lock_root(&place.path)?;
        let (store, resolution) = (self.checkpoints.open()?, Resolution::default());
        let work = place.work(&store)?;
        let mut trial = Plan::new(&store, &place.project, &resolution, Style::Git);
        let met = work.merge_into(&store, &mut trial)?;
        let (_, conflicts) = trial.finish();
        if conflicts.is_empty() {
            return Err(Error::conflict("Nothing conflicts any more. Merge again."));
        }

        let mut message = String::from("Your work conflicts with changes that were made in the project meanwhile.\n\n");
        let mut plan = Plan::new(&store, &place.path, &resolution, Style::Git);
        let mut settled = work.settled.clone();
        for (file, [base, ours]) in work.files.iter().zip(met) {
            let Some(conflict) = conflicts.iter().find(|it| it.path == file.home) else { continue };
            let advice = match (conflict.reason, three_way(&store, [base, ours, file.now], Style::Git)?) {
                (ConflictReason::Blocked, _) => {
                    "the project has a folder, a link or a huge file in its way. Use another name."
                }
                (ConflictReason::Markers, _) => "it still has conflict markers.",
                (_, Merge::Conflict { draft: draft @ Some(_) }) => {
                    plan.set(&file.path, draft)?;
                    "it now has conflict markers, with the project's lines first and yours last."
                }
                _ if ours.is_none() => "the project deleted it. Delete it too, unless it is still needed.",
                _ if file.now.is_none() => {
                    plan.set(&file.path, ours)?;
                    "you deleted it and the project changed it, so the project's version is back. Delete it again if its changes are not needed."
                }
                _ => {
                    let _ = writeln!(
                        message,
                        "- {}: both sides changed it, and it is not text. Leave it for the person to choose.",
                        file.path
                    );
                    continue;
                }
            };
            if conflict.reason == ConflictReason::Overlap {
                settled.files.insert(file.path.clone(), Agreed { version: ours, how: How::HandedOver });
            }
            let _ = writeln!(message, "- {}: {advice}", file.path);
        }
        message += "\nResolve each so that both changes keep their purpose, remove every marker, and run the checks. Change only files in this worktree.";
        plan.apply(Label::random("handover"), || place.settle(&store, settled))?;
        Ok(Handover { conflicts, message })
    }
}
