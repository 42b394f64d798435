//! Handing a merge's conflicts to the agent in the worktree.

use std::fmt::Write;

use tiller_protocol::{ConflictReason, Error, Handover, Resolution, Result, text};

use super::settled::{Agreed, Base, How};
use super::trial::{Met, Outcome, Trial};
use super::work::WorkFile;
use super::{WorktreeDir, Worktrees};
use crate::file::Version;
use crate::merge::{Style, overlap, with_markers};
use crate::plan::{Label, Plan};
use crate::store::Store;

/// A file in which the work clashes with the person's uncommitted edits.
pub struct UncommittedClash {
    pub path: String,
    /// The file is new, deleted or not text, so the clash cannot be narrowed to some lines.
    pub is_whole_file: bool,
}

impl Worktrees {
    /// Writes the merge's conflicts into the worktree's files, with markers. Of the person's
    /// uncommitted edits, only the lines that clash go there. The project is not touched. Once the
    /// conflicts are resolved in the worktree, the merge goes through.
    pub fn hand_over(&self, worktree: &WorktreeDir) -> Result<Handover> {
        let _no_merge = self.checkpoints.lock_root(&worktree.project)?;
        let _alone = self.checkpoints.lock_root(&worktree.path)?;
        let store = self.checkpoints.open()?;
        let resolution = Resolution::default();
        let work = worktree.work(&store)?;
        let mut trial = Trial::new(&store, worktree, &work, &resolution)?;
        for conflict in &trial.commit_conflicts {
            trial.plan.conflict(&conflict.path, conflict.reason);
        }
        let (_, conflicts) = trial.plan.finish();
        if conflicts.is_empty() {
            return Err(Error::conflict(text!("conflicts-gone")));
        }

        let mut message = String::from("Your work conflicts with changes that were made in the project meanwhile.\n\n");
        let mut plan = Plan::new(&store, &worktree.path, work.paths(), &resolution, Style::Git);
        let mut settled = work.settled.clone();
        for (file, outcome) in work.files.iter().zip(&trial.outcomes) {
            let Some(conflict) = conflicts.iter().find(|other| other.path == file.home || other.path == file.path)
            else {
                continue;
            };
            let advice = match conflict.reason {
                ConflictReason::Blocked => {
                    "the project has a folder, a link or a huge file in its way. Use another name."
                }
                ConflictReason::Markers => "it still has conflict markers.",
                _ => match Handed::of(&store, file, outcome)? {
                    Some(Handed { version, agreed, advice }) => {
                        plan.set(&file.path, version)?;
                        settled.agree(&file.path, agreed);
                        advice
                    }
                    None => {
                        "both sides changed it, and it cannot be merged as text. Leave it for the person to choose."
                    }
                },
            };
            let _ = writeln!(message, "- {}: {advice}", file.path);
        }
        message += "\nResolve each so that both changes keep their purpose, remove every marker, and run the checks. Change only files in this worktree.";
        plan.apply(Label::random("handover"), || worktree.settle(&store, settled))?;
        Ok(Handover { conflicts, message })
    }

    pub fn uncommitted_clashes(&self, worktree: &WorktreeDir) -> Result<Vec<UncommittedClash>> {
        let store = self.checkpoints.open()?;
        let resolution = Resolution::default();
        let work = worktree.work(&store)?;
        let outcomes = Trial::new(&store, worktree, &work, &resolution)?.outcomes;
        let clashes = work.files.iter().zip(outcomes).filter(|(_, outcome)| is_uncommitted_clash(outcome));
        let describe = |(file, Outcome { file: met, .. }): (&WorkFile, Outcome)| {
            let is_whole_file = met.base.is_none() || overlap(&store, [met.base, met.ours, file.now])?.is_none();
            Ok(UncommittedClash { path: file.home.clone(), is_whole_file })
        };
        clashes.map(describe).collect()
    }

    /// The files in which the worktree was handed some of the person's uncommitted lines.
    pub fn handed_uncommitted(&self, worktree: &WorktreeDir) -> Result<Vec<String>> {
        let store = self.checkpoints.open()?;
        let mut agreed = worktree.settled(&store)?.agreements(&store)?;
        agreed.retain(|_, agreed| agreed.how == How::HandedOverUncommitted);
        Ok(agreed.into_keys().collect())
    }
}

/// Whether the file clashes only with the person's uncommitted edits. A conflict with HEAD comes first, since its
/// resolution may well fit those edits too.
fn is_uncommitted_clash(outcome: &Outcome) -> bool {
    outcome.file.clashed && !outcome.head.clashed && outcome.has_uncommitted_edits
}

/// One conflict, as the worktree gets it.
struct Handed {
    version: Option<Version>,
    agreed: Agreed,
    advice: &'static str,
}

impl Handed {
    /// The conflict to hand over. `None` if only the person can choose.
    fn of(store: &Store, file: &WorkFile, outcome: &Outcome) -> Result<Option<Self>> {
        let is_uncommitted = is_uncommitted_clash(outcome);
        let Met { base, mut ours, .. } = if outcome.head.clashed { outcome.head } else { outcome.file };
        if is_uncommitted {
            ours = overlap(store, [base, ours, file.now])?.or(ours);
        }
        let (version, advice) = match with_markers(store, [base, ours, file.now])? {
            marked @ Some(_) => (marked, "it now has conflict markers, with the project's lines first and yours last."),
            None if ours.is_none() && file.base.is_some() => {
                (file.now, "the project deleted it. Delete it too, unless it is still needed.")
            }
            None if file.now.is_none() => (
                ours,
                "you deleted it and the project changed it, so the project's version is back. Delete it again if its changes are not needed.",
            ),
            None => return Ok(None),
        };

        let how = if is_uncommitted { How::HandedOverUncommitted } else { How::HandedOver };
        let agreed = Agreed { version: ours, how, head: None };
        let agreed = match file.now {
            _ if !is_uncommitted => agreed,
            // The worktree gets the person's whole file, so only what it changes from there is its work.
            None => Agreed { head: Some(Base { version: ours }), ..agreed },
            Some(_) => agreed.with_head_base(store, [file.base, outcome.head.ours, outcome.head.base]),
        };
        Ok(Some(Self { version, agreed, advice }))
    }
}
