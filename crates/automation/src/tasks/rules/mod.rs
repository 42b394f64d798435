//! The rules of the task graph. Every function here works inside one transaction, and none waits for anything.
//!
//! Three things hold whatever happens in between: no task starts before its needs are done, none has two
//! owners, and none is done without passing evidence or a person's waiver.

pub mod boards;
pub mod briefs;
pub mod changes;
pub mod graph;
pub mod leases;
pub mod moves;
pub mod schedule;

use tiller_protocol::{Error, Result, Task, TaskId, Time, text};
use tiller_store::{RecordView, Records};

pub fn get(records: &RecordView<'_>, id: &TaskId) -> Result<Task> {
    records.get(id)?.ok_or_else(|| Error::not_found(text!("no-such-task", id)))
}

/// Stores a task, and lets those that need it follow its state.
pub fn save(records: &Records<'_>, task: &mut Task) -> Result<()> {
    task.updated = Time::now();
    records.put(task)?;
    graph::propagate(records, task)
}

/// Counts what a visit cost. A mission counts its milestones' too.
pub fn charge(records: &Records<'_>, task: &mut Task, tokens: u64, usd: f64) -> Result<()> {
    task.tokens += tokens;
    task.usd += usd;
    let Some(mut mission) = task.parent.as_ref().map(|id| records.get::<Task>(id)).transpose()?.flatten() else {
        return Ok(());
    };
    charge(records, &mut mission, tokens, usd)?;
    records.put(&mission)
}
