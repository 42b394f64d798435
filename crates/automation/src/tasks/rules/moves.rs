//! Takes a task from column to column. A move states an outcome, and the board says where that leads.

use tiller_protocol::{
    Answer, Board, Error, EventBody, Result, Task, TaskDraft, TaskId, TaskState, Text, Time, Visit, Waitpoint,
    WaitpointState, Work, text,
};
use tiller_sessions::agents::Terms;
use tiller_store::Records;

use super::{boards, get, graph, save};

const DEFAULT_RETURNS: u32 = 3;
const LONGEST_NOTE: usize = 16 << 10;

/// How a visit to a column ended.
#[derive(Clone, Debug)]
pub enum VisitOutcome {
    Success(Text),
    Failure(Text),
    /// It says nothing about the work, which waits for a person.
    Blocked(Text),
    /// What was checked or approved has changed since.
    Stale(Text),
}

impl VisitOutcome {
    /// Its words, cut to the length that a task keeps.
    pub fn note(&self) -> Text {
        let (Self::Success(text) | Self::Failure(text) | Self::Blocked(text) | Self::Stale(text)) = self;
        if text.len() <= LONGEST_NOTE {
            text.clone()
        } else {
            Text::verbatim(tiller_secrets::cut::head(text, LONGEST_NOTE))
        }
    }
}

/// Ends the task's visit, and takes it to where the outcome leads.
pub fn conclude(records: &Records<'_>, task: &mut Task, outcome: VisitOutcome) -> Result<()> {
    let board = boards::get(records, &task.workspace, &task.board)?;
    let (place, column) = boards::column(&board, &task.column)?;
    let note = outcome.note();
    let passed = match outcome {
        VisitOutcome::Success(_) => Some(true),
        VisitOutcome::Failure(_) => Some(false),
        VisitOutcome::Blocked(_) | VisitOutcome::Stale(_) => None,
    };
    end_visit(records, task, passed, note.clone())?;
    task.note = if passed == Some(true) { Text::default() } else { note };

    let back = match outcome {
        VisitOutcome::Success(_) => {
            return enter(records, &board, task, &boards::after_success(&board, &column.name)?.name);
        }
        VisitOutcome::Blocked(_) => return set_state(records, task, TaskState::Blocked),
        VisitOutcome::Failure(_) => column.on_failure.as_ref(),
        VisitOutcome::Stale(_) => {
            let checks = board.columns[..place].iter().rfind(|column| column.work == Work::Checks);
            Some(&checks.unwrap_or(column).name)
        }
    };
    let Some(back) = back else { return set_state(records, task, TaskState::Failed) };
    // A person who sends work back needs no protection from doing so again.
    task.returns = if matches!(column.work, Work::Gate { .. }) && passed.is_some() { 0 } else { task.returns + 1 };
    if task.returns >= board.returns.unwrap_or(DEFAULT_RETURNS) {
        task.note = text!("task-failed-repeatedly", returns = task.returns, note = task.note);
        return set_state(records, task, TaskState::Blocked);
    }
    enter(records, &board, task, back)
}

pub(super) fn enter(records: &Records<'_>, board: &Board, task: &mut Task, column: &str) -> Result<()> {
    let column = boards::column(board, column)?.1;
    if column.work == Work::End && !task.is_proven() {
        task.note = text!("task-lacks-evidence");
        return set_state(records, task, TaskState::Blocked);
    }
    task.column.clone_from(&column.name);
    graph::set_state_by_needs(records, board, task)?;
    if column.work == Work::End && task.state == TaskState::Ready {
        task.state = TaskState::Done;
    }
    save(records, task)
}

pub(super) fn set_state(records: &Records<'_>, task: &mut Task, state: TaskState) -> Result<()> {
    task.state = state;
    save(records, task)
}

pub(super) fn begin_visit(task: &mut Task) {
    let column = task.column.clone();
    task.visits.push(Visit {
        column,
        session: None,
        began: Time::now(),
        ended: None,
        passed: None,
        text: Default::default(),
    });
}

/// Ends a task's visit, its lease and its gate. Whoever still works under them is no longer heard.
pub(super) fn end_visit(records: &Records<'_>, task: &mut Task, passed: Option<bool>, text: Text) -> Result<()> {
    task.lease = None;
    if let Some(visit) = task.visits.last_mut().filter(|visit| visit.ended.is_none()) {
        visit.ended = Some(Time::now());
        visit.passed = passed;
        visit.text = text.clone();
    }
    match task.waitpoint.take().map(|item| records.get::<Waitpoint>(item)).transpose()?.flatten() {
        Some(open) if open.state == WaitpointState::Pending => {
            resolve(records, open, WaitpointState::Superseded, &text)
        }
        _ => Ok(()),
    }
}

/// Records what became of a gate, and takes it out of the inbox.
pub fn resolve(records: &Records<'_>, open: Waitpoint, state: WaitpointState, reason: &str) -> Result<()> {
    if records.get::<Waitpoint>(&open.item)?.is_none_or(|stored| stored.state != WaitpointState::Pending) {
        return Err(Error::conflict(text!("gate-resolved")));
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
        return conclude(records, mission, VisitOutcome::Blocked(text!("plan-lacks-milestones")));
    }
    let board = boards::get(records, &mission.workspace, boards::MILESTONE)?;
    let earlier = std::mem::take(&mut mission.milestones);
    let mut passed: Vec<Task> = earlier.iter().filter_map(|id| records.get(id).transpose()).collect::<Result<_>>()?;
    passed.retain(|task| task.state == TaskState::Done);
    mission.lease = None;
    mission.state = TaskState::Running;
    for milestone in plan.milestones {
        let is_same = |done: &&Task| done.draft.title == milestone.title && done.draft.checks == milestone.checks;
        if let Some(done) = passed.iter().find(is_same) {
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
        let task = Task {
            parent: Some(mission.id.clone()),
            worktree: mission.worktree.clone(),
            branch: mission.branch.clone(),
            ..graph::new(&board, draft, terms)
        };
        mission.milestones.push(graph::add(records, &board, task)?.id);
    }
    set_state(records, mission, TaskState::Waiting)?;
    follow_milestones(records, &mission.id)
}

/// Moves a mission on once all its milestones are done.
pub(super) fn follow_milestones(records: &Records<'_>, mission: &TaskId) -> Result<()> {
    let Some(mut mission) = records.get::<Task>(mission)?.filter(|mission| mission.state == TaskState::Waiting) else {
        return Ok(());
    };
    let board = boards::get(records, &mission.workspace, &mission.board)?;
    let milestones: Vec<_> = mission.milestones.iter().map(|id| get(records, id)).collect::<Result<_>>()?;
    if boards::column(&board, &mission.column)?.1.work != Work::Milestones
        || milestones.iter().any(|milestone| milestone.state != TaskState::Done)
    {
        return Ok(());
    }
    // A later milestone may have broken an earlier one, so each contract that was not waived is run again.
    for check in milestones.iter().filter(|task| !task.waived).flat_map(|task| &task.draft.checks) {
        if !mission.draft.checks.contains(check) {
            mission.draft.checks.push(check.clone());
        }
    }
    conclude(records, &mut mission, VisitOutcome::Success(Text::default()))
}
