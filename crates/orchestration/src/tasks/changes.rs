//! What a person can do to a task. None of it passes a gate or skips a check in silence.

use tiller_protocol::{
    Board, Comment, Error, Result, Task, TaskChange, TaskDraft, TaskState, Time, Waiver, Work, Yield,
};
use tiller_store::Records;

use super::{
    boards, graph,
    moves::{self, Outcome},
    save,
};

const MOST_COMMENTS: usize = 500;

/// Gives the tasks whose work it broke off, as they were.
pub fn apply(records: &Records<'_>, task: &mut Task, change: TaskChange) -> Result<Vec<Task>> {
    let (board, before) = (boards::get(records, &task.workspace, &task.board)?, task.clone());
    let is_stuck = matches!(task.state, TaskState::Blocked | TaskState::Failed | TaskState::Cancelled);
    match change {
        TaskChange::Comment { text } if task.comments.len() < MOST_COMMENTS => {
            task.comments.push(Comment { text, time: Time::now() });
            return save(records, task).map(|()| Vec::new());
        }
        TaskChange::Comment { .. } => return Err(Error::bad_input(format!("A task takes {MOST_COMMENTS} comments."))),
        TaskChange::Remove => remove(records, task)?,
        _ if task.state == TaskState::Done => {
            return Err(Error::conflict("This task is done, and stays as it is. Make a new one."));
        }
        TaskChange::Edit { draft } => edit(records, &board, task, *draft)?,
        TaskChange::Move { column } => move_to(records, &board, task, &column)?,
        TaskChange::Retarget { branch } => retarget(records, &board, task, branch)?,
        TaskChange::Retry if is_stuck => restart(records, &board, task, &before.column, "Retried.")?,
        TaskChange::Waive { reason, follow_up } if is_stuck => waive(records, &board, task, reason, follow_up)?,
        TaskChange::Retry | TaskChange::Waive { .. } => {
            return Err(Error::conflict("That is for a task that is blocked, has failed or was cancelled."));
        }
        TaskChange::Cancel => {
            moves::leave(records, task, None, "Cancelled.")?;
            task.note = Default::default();
            moves::halt(records, task, TaskState::Cancelled)?;
        }
    }
    for session in before.visits.iter().filter_map(|visit| visit.session.as_ref()).filter(|_| is_stuck) {
        records.withdraw_reports(session)?;
    }
    let mut broken_off = Vec::new();
    for id in before.milestones.iter().filter(|_| before.state == TaskState::Waiting) {
        if let Some(mut milestone) = records.get::<Task>(id)?.filter(|it| !it.state.is_over()) {
            broken_off.extend(apply(records, &mut milestone, TaskChange::Cancel)?);
        }
    }
    broken_off.extend(Some(before).filter(|before| before.state == TaskState::Running));
    Ok(broken_off)
}

fn restart(records: &Records<'_>, board: &Board, task: &mut Task, column: &str, why: &str) -> Result<()> {
    moves::leave(records, task, None, why)?;
    task.returns = 0;
    moves::enter(records, board, task, column)
}

fn edit(records: &Records<'_>, board: &Board, task: &mut Task, draft: TaskDraft) -> Result<()> {
    graph::check(board, &draft)?;
    graph::set_needs(records, task, draft.needs.clone())?;
    let contract = |task: &Task| (task.checks(board), task.draft.criteria.clone());
    let before = contract(task);
    task.draft = TaskDraft { needs: std::mem::take(&mut task.draft.needs), ..draft };
    let mut column = task.column.clone();
    if contract(task) != before && task.evidence.take().is_some() {
        let passed = &board.columns[..boards::column(board, &column)?.0];
        column = passed.iter().rfind(|it| it.work == Work::Checks).map_or(column, |it| it.name.clone());
    }
    match task.state {
        TaskState::Failed | TaskState::Cancelled => save(records, task),
        _ => restart(records, board, task, &column, "Edited."),
    }
}

fn retarget(records: &Records<'_>, board: &Board, task: &mut Task, branch: String) -> Result<()> {
    task.branch = Some(branch);
    task.approved = None;
    let column = task.column.clone();
    match task.state {
        TaskState::Failed | TaskState::Cancelled => save(records, task),
        _ => restart(records, board, task, &column, "Its branch was changed."),
    }
}

fn move_to(records: &Records<'_>, board: &Board, task: &mut Task, name: &str) -> Result<()> {
    let ((from, here), (to, there)) = (boards::column(board, &task.column)?, boards::column(board, name)?);
    if to <= from {
        return restart(records, board, task, &there.name, "Moved back.");
    }
    let next = boards::after_success(board, &here.name)?;
    let why = match here.work {
        Work::Plain | Work::Lead if next.name == there.name => {
            task.returns = 0;
            return moves::conclude(records, task, Outcome::Success(String::new()));
        }
        Work::Plain | Work::Lead => format!("From `{}` a task goes to `{}`.", here.name, next.name),
        Work::Gate { .. } => format!("`{}` is a gate. Answer it in the Inbox.", here.name),
        _ => format!("A task leaves `{}` when its work there has passed.", here.name),
    };
    Err(Error::conflict(format!("No column can be skipped. {why}")))
}

fn waive(records: &Records<'_>, board: &Board, task: &mut Task, reason: String, follow_up: String) -> Result<()> {
    if reason.trim().is_empty() {
        return Err(Error::bad_input("A waiver needs a reason."));
    }
    let is_before_the_end = boards::after_success(board, &task.column)?.work == Work::End;
    match boards::column(board, &task.column)?.1.work {
        Work::Checks => task.waived = true,
        Work::Agent { yields: Yield::Verdict, .. } => {}
        Work::Agent { .. } | Work::Script { .. } | Work::Plain if is_before_the_end => task.waived = true,
        _ => return Err(Error::conflict("Only checks and a reviewer's verdict can be waived. Retry it instead.")),
    }
    task.waivers.push(Waiver { reason, follow_up, column: task.column.clone(), time: Time::now() });
    task.returns = 0;
    moves::conclude(records, task, Outcome::Success("Waived.".into()))
}

fn remove(records: &Records<'_>, task: &mut Task) -> Result<()> {
    if task.state == TaskState::Running {
        return Err(Error::conflict("This task is running. Cancel it first."));
    }
    if task.parent.as_ref().map(|mission| records.get::<Task>(mission)).transpose()?.flatten().is_some() {
        return Err(Error::conflict("A milestone goes with its mission. Waive it, or remove the mission."));
    }
    for id in task.needed_by.clone() {
        let mut waiter = super::get(records, &id)?;
        if task.state != TaskState::Done && !waiter.state.is_over() {
            return Err(Error::conflict(format!("\"{}\" needs it. Take that need away first.", waiter.draft.title)));
        }
        waiter.draft.needs.retain(|need| *need != task.id);
        records.put(&waiter)?;
    }
    task.needed_by.clear();
    graph::set_needs(records, task, Vec::new())?;
    moves::leave(records, task, None, "Removed.")?;
    records.remove::<Task>(&task.id)
}
