//! Taking recorded changes back, three-way, so that what happened to the files since stays.

use std::path::PathBuf;

use tiller_protocol::{Applied, ConflictReason, Error, FileDiff, Resolution, Result, RewindPreview, TurnRecord};

use crate::changeset::Changeset;
use crate::error::gone;
use crate::merge::Style;
use crate::plan::{Label, Plan};
use crate::review::{Pair, describe};
use crate::store::{Checkpoints, State, Store};

/// `records` are ids, oldest first. A rewind is recorded like a turn, so rewinding it undoes it.
impl Checkpoints {
    /// A finished record and its note. That of a turn which was cut off is made now.
    pub fn find(&self, id: &str) -> Result<Option<(TurnRecord, String)>> {
        let record = self.open()?.settled(id)?;
        Ok(record.and_then(|record| Some((record.summary()?, record.note))))
    }

    pub fn preview(&self, records: &[String]) -> Result<RewindPreview> {
        let store = self.open()?;
        let history = History::load(&store, records)?;
        let (changes, conflicts) = history.reversal(&store, &Resolution::default())?.finish();
        let files = describe(&store, &changes.files)?;
        let mut preview = RewindPreview { files, conflicts, ..RewindPreview::default() };
        for changes in history.changes.into_iter().rev() {
            preview.skipped.extend(changes.skipped);
            preview.commits.extend(changes.commits);
        }
        preview.skipped.sort_by(|a, b| (&a.path, b.changed).cmp(&(&b.path, a.changed)));
        preview.skipped.dedup_by(|a, b| a.path == b.path);
        preview.skipped.sort_by_key(|skipped| !skipped.changed);
        Ok(preview)
    }

    /// What the rewind would do to one file of its preview.
    pub fn preview_diff(&self, records: &[String], path: &str, context: u32) -> Result<FileDiff> {
        let store = self.open()?;
        let history = History::load(&store, records)?;
        let (changes, _) = history.reversal(&store, &Resolution::default())?.finish();
        Ok(Pair::among(&store, &changes.files, path)?.diff(context))
    }

    pub fn rewind(&self, records: &[String], resolution: &Resolution, label: Option<Label>) -> Result<Applied> {
        self.recover();
        let store = self.open()?;
        let history = History::load(&store, records)?;
        let _alone = self.lock_root(&history.root)?;
        let label = label.unwrap_or_else(|| Label::random("rewind"));
        history.reversal(&store, resolution)?.apply(label, || Ok(()))
    }
}

pub(crate) struct History {
    root: PathBuf,
    changes: Vec<Changeset>,
}

impl History {
    pub fn load(store: &Store, records: &[String]) -> Result<Self> {
        let mut history = Self { root: PathBuf::new(), changes: Vec::new() };
        for id in records {
            let record = store.settled(id)?.ok_or_else(gone)?;
            if !history.changes.is_empty() && record.root != history.root {
                return Err(Error::bad_input("These turns ran in different folders. Rewind fewer at a time."));
            }
            if !record.root.is_dir() {
                let root = record.root.display();
                return Err(Error::not_found(format!("The turn ran in {root}, which is gone.")));
            }
            history.root = record.root;
            history.changes.push(match record.state {
                State::Done(changes) => changes,
                State::Failed(reason) => return Err(failed_checkpoint(&reason)),
                _ => return Err(Error::conflict("The turn is still running. Stop it first.")),
            });
        }
        Ok(history)
    }

    pub fn reversal<'a>(&self, store: &'a Store, resolution: &'a Resolution) -> Result<Plan<'a>> {
        self.reverse_into(Plan::new(store, &self.root, resolution, Style::Lines))
    }

    /// What is left of the changes in the files: from how they would be without, to how they are.
    pub fn remains(&self, store: &Store) -> Result<Changeset> {
        let resolution = Resolution::default();
        let plan = Plan::new(store, &self.root, &resolution, Style::Lines);
        let (mut changes, _) = self.reverse_into(plan)?.finish();
        for change in &mut changes.files {
            std::mem::swap(&mut change.before, &mut change.after);
        }
        Ok(changes)
    }

    fn reverse_into<'a>(&self, mut plan: Plan<'a>) -> Result<Plan<'a>> {
        for changes in self.changes.iter().rev() {
            for change in &changes.files {
                if change.shared && plan.get(&change.path)? != change.before {
                    plan.conflict(&change.path, ConflictReason::Shared);
                }
                plan.merge(&change.path, change.after, change.before)?;
            }
            for folder in &changes.folders {
                plan.set_folder(&folder.path, (!folder.made).then_some(folder.mode));
            }
        }
        Ok(plan)
    }
}

/// The refusal for a turn whose record is [`TurnRecord::Failed`].
pub fn failed_checkpoint(reason: &str) -> Error {
    Error::not_found(format!("A checkpoint of that turn failed, so its changes are not known. {reason}"))
}
