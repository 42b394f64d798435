//! Takes a task from column to column. A move states an outcome, and the board says where that leads.

use tiller_protocol::{
    Answer, Board, Error, EventBody, Result, Task, TaskDraft, TaskId, TaskState, Time, Visit, Waitpoint,
    WaitpointState, Work,
};
use tiller_store::Records;

use super::{
    boards, get,
    graph::{self, Terms},
    save,
};

const DEFAULT_RETURNS: u32 = 3;
const LONGEST_NOTE: usize = 16 << 10;

/// How a stay in a column ended.
#[derive(Clone, Debug)]
pub enum Outcome {
    Success(String),
    Failure(String),
    /// It says nothing about the work, which waits for a person.
    Blocked(String),
    /// What was checked or approved has changed since.
    Stale(String),
}

impl Outcome {
    pub fn text(&self) -> &str {
        let (Self::Success(text) | Self::Failure(text) | Self::Blocked(text) | Self::Stale(text)) = self;
        tiller_secrets::cut::head(text, LONGEST_NOTE)
    }
}

pub fn conclude(records: &Records<'_>, task: &mut Task, outcome: Outcome) -> Result<()> {
    let board = boards::get(records, &task.workspace, &task.board)?;
    let (place, column) = boards::column(&board, &task.column)?;
    let text = outcome.text();
    let passed = match outcome {
        Outcome::Success(_) => Some(true),
        Outcome::Failure(_) => Some(false),
        Outcome::Blocked(_) | Outcome::Stale(_) => None,
    };
    leave(records, task, passed, text)?;
    task.note = if passed == Some(true) { Default::default() } else { text.into() };

    let back = match outcome {
        Outcome::Success(_) => return enter(records, &board, task, &boards::after_success(&board, &column.name)?.name),
        Outcome::Blocked(_) => return halt(records, task, TaskState::Blocked),
        Outcome::Failure(_) => column.on_failure.as_ref(),
        Outcome::Stale(_) => {
            let checks = board.columns[..place].iter().rfind(|column| column.work == Work::Checks);
            Some(&checks.unwrap_or(column).name)
        }
    };
    let Some(back) = back else { return halt(records, task, TaskState::Failed) };
    // A person who sends work back needs no protection from doing so again.
    task.returns = if matches!(column.work, Work::Gate { .. }) && passed.is_some() { 0 } else { task.returns + 1 };
    if task.returns >= board.returns.unwrap_or(DEFAULT_RETURNS) {
        task.note = format!("It has failed {} times running.\n\n{}", task.returns, task.note).into();
        return halt(records, task, TaskState::Blocked);
    }
    enter(records, &board, task, back)
}

pub(super) fn enter(records: &Records<'_>, board: &Board, task: &mut Task, column: &str) -> Result<()> {
    let column = boards::column(board, column)?.1;
    if column.work == Work::End && !task.is_proven() {
        task.note = "It has no passing evidence, so it is not done. Move it back to its checks, or waive them.".into();
        return halt(records, task, TaskState::Blocked);
    }
    task.column.clone_from(&column.name);
    graph::line_up(records, board, task)?;
    if column.work == Work::End && task.state == TaskState::Ready {
        task.state = TaskState::Done;
    }
    save(records, task)
}

pub(super) fn halt(records: &Records<'_>, task: &mut Task, state: TaskState) -> Result<()> {
    task.state = state;
    save(records, task)
}

pub(super) fn arrive(task: &mut Task) {
    let (column, began) = (task.column.clone(), Time::now());
    task.visits.push(Visit { column, session: None, began, ended: None, passed: None, text: Default::default() });
}

/// Ends its visit, its lease and its gate. Whoever still works under them is no longer heard.
pub(super) fn leave(records: &Records<'_>, task: &mut Task, passed: Option<bool>, text: &str) -> Result<()> {
    task.lease = None;
    if let Some(visit) = task.visits.last_mut().filter(|visit| visit.ended.is_none()) {
        (visit.ended, visit.passed, visit.text) = (Some(Time::now()), passed, text.into());
    }
    match task.waitpoint.take().map(|item| records.get::<Waitpoint>(item)).transpose()?.flatten() {
        Some(open) if open.state == WaitpointState::Pending => resolve(records, open, WaitpointState::Superseded, text),
        _ => Ok(()),
    }
}

pub fn resolve(records: &Records<'_>, open: Waitpoint, state: WaitpointState, reason: &str) -> Result<()> {
    if records.get::<Waitpoint>(&open.item)?.is_none_or(|stored| stored.state != WaitpointState::Pending) {
        return Err(Error::conflict("That gate is resolved, and never changes."));
    }
    if records.session(&open.session).is_ok() {
        records.log(&open.session, vec![EventBody::Answered { item: open.item.clone(), answer: Answer::Expired }])?;
    }
    records.put(&Waitpoint { state, reason: reason.into(), resolved: Some(Time::now()), ..open })
}

/// Makes a task of each milestone that has not passed yet. They follow each other in the mission's worktree.
pub fn open_milestones(records: &Records<'_>, mission: &mut Task) -> Result<()> {
    let plan = mission.draft.plan.clone().unwrap_or_default();
    if plan.milestones.is_empty() {
        return conclude(records, mission, Outcome::Blocked("Its plan has no milestone. Add one, and retry.".into()));
    }
    let board = boards::get(records, &mission.workspace, boards::MILESTONE)?;
    let earlier = std::mem::take(&mut mission.milestones);
    let mut passed: Vec<Task> = earlier.iter().filter_map(|id| records.get(id).transpose()).collect::<Result<_>>()?;
    passed.retain(|task| task.state == TaskState::Done);
    (mission.lease, mission.state) = (None, TaskState::Running);
    for milestone in plan.milestones {
        let is_it = |done: &&Task| done.draft.title == milestone.title && done.draft.checks == milestone.checks;
        if let Some(done) = passed.iter().find(is_it) {
            mission.milestones.push(done.id.clone());
            continue;
        }
        let whole = format!("It is one milestone of \"{}\", whose plan is:\n{}", mission.draft.title, plan.text);
        let draft = TaskDraft {
            title: milestone.title,
            description: format!("{}\n\n{whole}", milestone.description),
            needs: Vec::from_iter(mission.milestones.last().cloned()),
            assignee: mission.draft.assignee.clone(),
            checks: milestone.checks,
            criteria: milestone.criteria,
            budget: mission.draft.budget,
            plan: None,
        };
        let terms = Terms { mode: mission.mode, model: mission.model.clone(), trusted: mission.trusted };
        let (parent, worktree, branch) = (Some(mission.id.clone()), mission.worktree.clone(), mission.branch.clone());
        let task = graph::add(records, &board, Task { parent, worktree, branch, ..graph::new(&board, draft, terms) })?;
        mission.milestones.push(task.id);
    }
    halt(records, mission, TaskState::Waiting)?;
    follow_milestones(records, &mission.id)
}

pub(super) fn follow_milestones(records: &Records<'_>, mission: &TaskId) -> Result<()> {
    let Some(mut mission) = records.get::<Task>(mission)?.filter(|it| it.state == TaskState::Waiting) else {
        return Ok(());
    };
    let board = boards::get(records, &mission.workspace, &mission.board)?;
    let milestones: Vec<_> = mission.milestones.iter().map(|id| get(records, id)).collect::<Result<_>>()?;
    if boards::column(&board, &mission.column)?.1.work != Work::Milestones
        || milestones.iter().any(|it| it.state != TaskState::Done)
    {
        return Ok(());
    }
    // A later milestone may have broken an earlier one, so each contract that was not waived is run again.
    for check in milestones.iter().filter(|it| !it.waived).flat_map(|it| &it.draft.checks) {
        if !mission.draft.checks.contains(check) {
            mission.draft.checks.push(check.clone());
        }
    }
    conclude(records, &mut mission, Outcome::Success(String::new()))
}
