//! What a person can do to a task. None of it passes a gate or skips a check in silence.

use tiller_protocol::{
    Board, Comment, Error, Result, Task, TaskChange, TaskDraft, TaskState, Text, Time, Waiver, Work, Yield, text,
};
use tiller_store::Records;

use super::{
    boards, graph,
    moves::{self, VisitOutcome},
    save,
};

const MOST_COMMENTS: usize = 500;

/// Gives the tasks whose visit the change broke off, as they were before it.
pub fn apply(records: &Records<'_>, task: &mut Task, change: TaskChange) -> Result<Vec<Task>> {
    let board = boards::get(records, &task.workspace, &task.board)?;
    let before = task.clone();
    let is_stuck = matches!(task.state, TaskState::Blocked | TaskState::Failed | TaskState::Cancelled);
    match change {
        TaskChange::Comment { text } if task.comments.len() < MOST_COMMENTS => {
            task.comments.push(Comment { text, time: Time::now() });
            save(records, task)?;
            return Ok(Vec::new());
        }
        TaskChange::Comment { .. } => {
            return Err(Error::bad_input(text!("too-many-comments", most_comments = MOST_COMMENTS)));
        }
        TaskChange::Remove => remove(records, task)?,
        _ if task.state == TaskState::Done => {
            return Err(Error::conflict(text!("task-is-done")));
        }
        TaskChange::Edit { draft } => edit(records, &board, task, *draft)?,
        TaskChange::Move { column } => move_to(records, &board, task, &column)?,
        TaskChange::Retarget { branch } => retarget(records, &board, task, branch)?,
        TaskChange::Retry if is_stuck => restart(records, &board, task, &before.column, text!("task-retried"))?,
        TaskChange::Waive { reason, follow_up } if is_stuck => waive(records, &board, task, reason, follow_up)?,
        TaskChange::Retry | TaskChange::Waive { .. } => {
            return Err(Error::conflict(text!("task-not-stuck")));
        }
        TaskChange::Cancel => {
            moves::end_visit(records, task, None, text!("task-cancelled"))?;
            task.note = Default::default();
            moves::set_state(records, task, TaskState::Cancelled)?;
        }
    }
    for session in before.visits.iter().filter_map(|visit| visit.session.as_ref()).filter(|_| is_stuck) {
        records.withdraw_reports(session)?;
    }
    let mut interrupted = Vec::new();
    for id in before.milestones.iter().filter(|_| before.state == TaskState::Waiting) {
        if let Some(mut milestone) = records.get::<Task>(id)?.filter(|milestone| !milestone.state.is_over()) {
            interrupted.extend(apply(records, &mut milestone, TaskChange::Cancel)?);
        }
    }
    interrupted.extend(Some(before).filter(|before| before.state == TaskState::Running));
    Ok(interrupted)
}

fn restart(records: &Records<'_>, board: &Board, task: &mut Task, column: &str, why: Text) -> Result<()> {
    moves::end_visit(records, task, None, why)?;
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
    if contract(task) != before && task.evidence.is_some() {
        task.evidence = None;
        let passed = &board.columns[..boards::column(board, &column)?.0];
        column =
            passed.iter().rfind(|earlier| earlier.work == Work::Checks).map_or(column, |checks| checks.name.clone());
    }
    match task.state {
        TaskState::Failed | TaskState::Cancelled => save(records, task),
        _ => restart(records, board, task, &column, text!("task-edited")),
    }
}

fn retarget(records: &Records<'_>, board: &Board, task: &mut Task, branch: String) -> Result<()> {
    task.branch = Some(branch);
    task.approved = None;
    let column = task.column.clone();
    match task.state {
        TaskState::Failed | TaskState::Cancelled => save(records, task),
        _ => restart(records, board, task, &column, text!("task-branch-changed")),
    }
}

fn move_to(records: &Records<'_>, board: &Board, task: &mut Task, name: &str) -> Result<()> {
    let (from, here) = boards::column(board, &task.column)?;
    let (to, there) = boards::column(board, name)?;
    if to <= from {
        return restart(records, board, task, &there.name, text!("task-moved-back"));
    }
    let next = boards::after_success(board, &here.name)?;
    let why = match here.work {
        Work::Plain | Work::Lead if next.name == there.name => {
            task.returns = 0;
            return moves::conclude(records, task, VisitOutcome::Success(Text::default()));
        }
        Work::Plain | Work::Lead => text!("task-goes-to", from = here.name, to = next.name),
        Work::Gate { .. } => text!("column-is-gate", name = here.name),
        _ => text!("task-leaves-when-passed", name = here.name),
    };
    Err(Error::conflict(text!("column-cannot-be-skipped", why)))
}

fn waive(records: &Records<'_>, board: &Board, task: &mut Task, reason: String, follow_up: String) -> Result<()> {
    if reason.trim().is_empty() {
        return Err(Error::bad_input(text!("waiver-needs-reason")));
    }
    let is_before_the_end = boards::after_success(board, &task.column)?.work == Work::End;
    match boards::column(board, &task.column)?.1.work {
        Work::Checks => task.waived = true,
        Work::Agent { yields: Yield::Verdict, .. } => {}
        Work::Agent { .. } | Work::Script { .. } | Work::Plain if is_before_the_end => task.waived = true,
        _ => return Err(Error::conflict(text!("task-not-waivable"))),
    }
    task.waivers.push(Waiver { reason, follow_up, column: task.column.clone(), time: Time::now() });
    task.returns = 0;
    moves::conclude(records, task, VisitOutcome::Success(text!("task-waived")))
}

fn remove(records: &Records<'_>, task: &mut Task) -> Result<()> {
    if task.state == TaskState::Running {
        return Err(Error::conflict(text!("task-is-running")));
    }
    if task.parent.as_ref().map(|mission| records.get::<Task>(mission)).transpose()?.flatten().is_some() {
        return Err(Error::conflict(text!("milestone-goes-with-mission")));
    }
    for id in task.needed_by.clone() {
        let mut waiter = super::get(records, &id)?;
        if task.state != TaskState::Done && !waiter.state.is_over() {
            return Err(Error::conflict(text!("task-is-needed", title = waiter.draft.title)));
        }
        waiter.draft.needs.retain(|need| *need != task.id);
        records.put(&waiter)?;
    }
    task.needed_by.clear();
    graph::set_needs(records, task, Vec::new())?;
    moves::end_visit(records, task, None, text!("task-removed"))?;
    records.remove::<Task>(&task.id)
}
