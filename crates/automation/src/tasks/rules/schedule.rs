//! Chooses the tasks that may start. What it reads depends on how much may start, not on how many tasks there are.

use tiller_protocol::{Board, Lease, Result, Task, TaskState, Team, Text, Time, Work, Yield};
use tiller_store::{RecordView, Records};

use super::{leases, moves, save};

const DEFAULT_CONCURRENCY: u32 = 4;
/// How far down a team's list it looks for a task whose member is free.
const LOOK_AHEAD: u32 = 100;

/// The tasks that Tiller itself is working on.
pub fn busy(records: &RecordView<'_>, board: &Board) -> Result<Vec<Task>> {
    let mut running = records.tasks_in_state(board, TaskState::Running)?;
    running.retain(|task| task.lease.as_ref().is_some_and(leases::is_tillers));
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
            if room == 0 {
                break;
            }
            if let (Some(team), Work::Agent { agent: None, .. }) = (&board.team, &column.work) {
                let Some(member) = free_member(team, &task, &busy) else { continue };
                task.draft.assignee = Some(member.clone());
            }
            room -= 1;
            busy.push(task.clone());
            start.push(task);
        }
    }
    Ok(start)
}

/// The member that a task names, or for one that names nobody the first, if that member has nothing to do.
fn free_member<'a>(team: &'a Team, task: &Task, busy: &[Task]) -> Option<&'a String> {
    let is_free = |name: &String| busy.iter().all(|other| other.draft.assignee.as_ref() != Some(name));
    let mut names = team.members.iter().map(|member| &member.name);
    names.find(|name| is_free(name) && task.draft.assignee.as_ref().is_none_or(|wanted| wanted == *name))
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
            begin(records, &mut task, leases::for_tiller())?;
            claimed.push(task);
        }
    }
    Ok(claimed)
}

/// Ends a visit that went well, and begins another in the same column without giving up its turn.
pub fn repeat_column(records: &Records<'_>, task: &mut Task) -> Result<()> {
    moves::end_visit(records, task, Some(true), Text::default())?;
    begin(records, task, leases::for_tiller())
}

pub(super) fn begin(records: &Records<'_>, task: &mut Task, lease: Lease) -> Result<()> {
    task.state = TaskState::Running;
    task.lease = Some(lease);
    moves::begin_visit(task);
    save(records, task)
}
