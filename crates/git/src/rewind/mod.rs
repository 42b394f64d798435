//! Taking recorded changes back, three-way, so that what happened to the files since stays.

mod history;

use std::collections::HashSet;

use tiller_protocol::{
    Applied, Error, ErrorCode, FileDiff, Resolution, Result, RewindPreview, Skipped, Text, TurnRecord, text,
};

pub(crate) use self::history::History;
use crate::plan::Label;
use crate::review::{Pair, describe};
use crate::store::Checkpoints;

/// `records` are ids, oldest first. A rewind is recorded like a turn, so rewinding it undoes it.
impl Checkpoints {
    /// A finished record and its note. The record of a turn which was cut off is made now.
    pub fn find(&self, id: &str) -> Result<Option<(TurnRecord, String)>> {
        let record = self.open()?.settled(id)?;
        Ok(record.and_then(|record| Some((record.summary()?, record.note))))
    }

    pub fn preview(&self, records: &[String]) -> Result<RewindPreview> {
        let store = self.open()?;
        let resolution = Resolution::default();
        let history = History::load(&store, records)?;
        let (mut plan, repairs) = history.reversal(&store, &resolution)?;
        let skipped = history.skipped(std::mem::take(&mut plan.lost));
        let (changes, conflicts) = plan.finish();
        let repaired = repairs.iter().map(|repair| &repair.repository);
        let changed: HashSet<_> = changes.files.iter().map(|change| &change.path).chain(repaired).collect();
        let mut uncertain = history.uncertain(&repairs);
        uncertain.retain(|file| !file.rewound || changed.contains(&file.path));
        Ok(RewindPreview {
            files: describe(&store, &changes.shown())?,
            conflicts,
            repairs,
            uncertain,
            skipped,
            commits: history.changes.into_iter().rev().flat_map(|changes| changes.commits).collect(),
            outside: Vec::new(),
        })
    }

    /// What the rewind would do to one file of its preview.
    pub fn preview_diff(&self, records: &[String], path: &str, context: u32) -> Result<FileDiff> {
        let store = self.open()?;
        let resolution = Resolution::default();
        let (plan, _) = History::load(&store, records)?.reversal(&store, &resolution)?;
        Ok(Pair::among(&store, &plan.finish().0.shown(), path)?.diff(context))
    }

    pub fn rewind(&self, records: &[String], resolution: &Resolution, label: Option<Label>) -> Result<Applied> {
        self.recover();
        let store = self.open()?;
        let history = History::load(&store, records)?;
        let _alone = self.lock_root(&history.root)?;
        let resolution = history.resolve_kept(&store, resolution)?;
        let (mut plan, repairs) = history.reversal(&store, &resolution)?;
        let mut lost = history.skipped(std::mem::take(&mut plan.lost));
        lost.retain(Skipped::is_lost);
        let applied = plan.apply(label.unwrap_or_else(|| Label::random("rewind")), || Ok(()))?;
        Ok(if applied.conflicts.is_empty() { Applied { repairs, lost, ..applied } } else { applied })
    }
}

/// The refusal for a turn whose record is [`TurnRecord::Failed`].
pub fn failed_checkpoint(reason: &Text) -> Error {
    Error::new(ErrorCode::Storage, text!("checkpoint-failed", reason))
}
