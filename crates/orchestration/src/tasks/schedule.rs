//! The one scheduler. What it reads depends on how much may start, not on how many tasks there are.

use tiller_protocol::{Board, Column, Lease, Result, Task, TaskState, Time, Work, Yield};
use tiller_store::{RecordView, Records};

use super::{leases, moves, save};

const DEFAULT_CONCURRENCY: u32 = 4;
/// How far down a team's list it looks for a task whose member is free.
const LOOK_AHEAD: u32 = 100;

/// The tasks that Tiller itself is working on.
pub fn busy(records: &RecordView<'_>, board: &Board) -> Result<Vec<Task>> {
    let mut running = records.tasks_in_state(board, TaskState::Running)?;
    running.retain(|task| task.lease.as_ref().is_some_and(leases::is_own));
    Ok(running)
}

/// The tasks that may start now. Later columns come first, so that work is finished before more is begun.
pub fn startable(records: &RecordView<'_>, board: &Board, mut busy: Vec<Task>) -> Result<Vec<Task>> {
    let mut start = Vec::new();
    for column in board.columns.iter().rev().filter(|_| !board.paused) {
        let mut room = board.concurrency.unwrap_or(DEFAULT_CONCURRENCY).saturating_sub(busy.len() as u32);
        // Each merge would void the checks of another beside it.
        if let Some(limit) = column.limit.or((column.work == Work::Merge).then_some(1)) {
            let waiting = records.first_tasks(board, TaskState::Waiting, &column.name, limit)?.len();
            let running = busy.iter().filter(|task| task.column == column.name).count();
            room = room.min(limit.saturating_sub((waiting + running) as u32));
        }
        let most = if board.team.is_some() { LOOK_AHEAD } else { room };
        for mut task in records.first_tasks(board, TaskState::Ready, &column.name, most)? {
            if room > 0 && find_member(board, column, &mut task, &busy) {
                room -= 1;
                busy.push(task.clone());
                start.push(task);
            }
        }
    }
    Ok(start)
}

/// In a team, the first member with nothing to do claims a task that names nobody.
fn find_member(board: &Board, column: &Column, task: &mut Task, busy: &[Task]) -> bool {
    let (Some(team), Work::Agent { agent: None, .. }) = (&board.team, &column.work) else { return true };
    let is_free = |name: &&String| busy.iter().all(|other| other.draft.assignee.as_ref() != Some(name));
    let mut names = team.members.iter().map(|member| &member.name);
    let found = names.find(|name| is_free(name) && task.draft.assignee.as_ref().is_none_or(|wanted| wanted == *name));
    found.map(|name| task.draft.assignee = Some(name.clone())).is_some()
}

/// Takes back the leases that have run out, and claims all that may start.
pub fn claim_all(records: &Records<'_>, now: Time) -> Result<Vec<Task>> {
    leases::expire(records, now)?;
    let mut claimed = Vec::new();
    for board in records.all::<Board>()? {
        for mut task in startable(records, &board, busy(records, &board)?)? {
            let work = &super::boards::column(&board, &task.column)?.1.work;
            if matches!(work, Work::Agent { yields: Yield::Changes, .. } | Work::Script { .. } | Work::Milestones) {
                task.void_proof();
            }
            begin(records, &mut task, leases::own())?;
            claimed.push(task);
        }
    }
    Ok(claimed)
}

/// Ends a stay that went well, and begins another in the same column without giving up its turn.
pub fn go_on(records: &Records<'_>, task: &mut Task) -> Result<()> {
    moves::leave(records, task, Some(true), "")?;
    begin(records, task, leases::own())
}

pub(super) fn begin(records: &Records<'_>, task: &mut Task, lease: Lease) -> Result<()> {
    (task.state, task.lease) = (TaskState::Running, Some(lease));
    moves::arrive(task);
    save(records, task)
}
