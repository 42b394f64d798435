//! Works the task graph: claims what may start, and records how each stay in a column ends.
//!
//! A task's lane lock says which process works on it. All else is in the store, so any process can go on.

mod gates;
mod merging;
mod operations;
mod share;
pub(crate) mod team;
mod visits;

use tiller_orchestration::tasks::{
    self, boards,
    graph::Terms,
    leases,
    moves::{self, Outcome},
    schedule,
};
use tiller_protocol::{
    Agent, Board, EventBody, Purpose, RemoveWorktree, Result, SessionId, Task, TaskState, Time, TurnStatus,
    WorktreeRemovalOperations,
};
use tiller_store::{Record, RecordView, Records};

use crate::{
    Assignment, Service,
    unattended::{BREATH, Cause, Ending, Watch},
};

/// What a look at the boards found to do.
#[derive(Default)]
struct Agenda {
    may_claim: bool,
    /// Claimed, with no session under way.
    unbegun: Vec<Task>,
}

fn agenda(records: &RecordView<'_>) -> Result<Agenda> {
    let mut agenda = Agenda { may_claim: !records.due::<Task>(Time::now())?.is_empty(), ..Agenda::default() };
    for board in records.all::<Board>()? {
        let busy = schedule::busy(records, &board)?;
        agenda.unbegun.extend(busy.iter().filter(|task| task.session().is_none()).cloned());
        agenda.may_claim |= !schedule::startable(records, &board, busy)?.is_empty();
    }
    Ok(agenda)
}

/// Whether any task could start or go on without a person.
fn any_open(records: &RecordView<'_>) -> Result<bool> {
    agenda(records).map(|agenda| agenda.may_claim || !agenda.unbegun.is_empty())
}

impl Service {
    /// Starts all that may start, in the background.
    pub(crate) async fn work_boards(&self) -> Result<()> {
        self.hear_gates().await?;
        let Agenda { may_claim, mut unbegun } = self.store().view(agenda).await?;
        if may_claim {
            // Broken settings hold every task back until they are mended, and block none.
            self.settings()?;
            unbegun.extend(self.store().transact(|records| schedule::claim_all(records, Time::now())).await?);
        }
        for task in unbegun {
            let Some(lane) = self.own_lane(task.id.as_str())? else { continue };
            let service = self.clone();
            self.sessions().tasks().spawn(async move {
                let began = match service.begin_visit(&task).await {
                    Err(error) => service.end_visit(&task, |_, _| Outcome::Blocked(error.message.into())).await,
                    began => began,
                };
                drop(lane);
                let going_on = began.and(service.take_up_lane(task.id.to_string()).await);
                going_on.unwrap_or_else(|error| tracing::warn!(task = %task.id, "{error}"));
            });
        }
        Ok(())
    }

    /// Changes a task, unless a person or another process has taken it from this one meanwhile.
    async fn while_held(
        &self,
        task: &Task,
        change: impl FnOnce(&Records<'_>, &Board, &mut Task) -> Result<()> + Send + 'static,
    ) -> Result<()> {
        let (service, then) = (self.clone(), task.clone());
        let change = move |records: &Records<'_>| {
            let Some(mut task) = leases::still_held(records, &then)? else { return Ok(None) };
            change(records, &boards::get(records, &task.workspace, &task.board)?, &mut task)?;
            service.tell_of(records, &mut task).map(|()| Some(task))
        };
        if let Some(Task { state: TaskState::Done, workspace, worktree: Some(name), parent: None, .. }) =
            self.store().transact(change).await?
        {
            // It stays if anything in it would be lost.
            self.0.worktree_remover.worktree_remove(RemoveWorktree { workspace, name, force: false }).await.ok();
        }
        Ok(())
    }

    async fn end_visit(
        &self,
        task: &Task,
        outcome: impl FnOnce(&Board, &mut Task) -> Outcome + Send + 'static,
    ) -> Result<()> {
        self.while_held(task, |records, board, task| {
            let outcome = outcome(board, task);
            moves::conclude(records, task, outcome)
        })
        .await
    }

    /// A task that has ended or is stuck is news for its lead, or else for the person.
    fn tell_of(&self, records: &Records<'_>, task: &mut Task) -> Result<()> {
        let (status, text) = match task.state {
            TaskState::Done if task.parent.is_none() => (TurnStatus::Done, done(task)),
            TaskState::Blocked => (TurnStatus::Waiting, task.note.to_string()),
            TaskState::Failed => (TurnStatus::Failed, task.note.to_string()),
            _ => return Ok(()),
        };
        let board = boards::get(records, &task.workspace, &task.board)?;
        if board.team.is_some() {
            let news = format!("{} \"{}\" is {:?}. {text}", task.id, task.draft.title, task.state);
            team::tell_lead(records, &board, news)?;
            if task.state == TaskState::Done {
                return Ok(());
            }
        }
        let is_live = |id: &SessionId| records.live_session(id).is_some();
        let last = task.visits.iter().rev().filter_map(|visit| visit.session.clone()).find(is_live);
        let session = match last {
            Some(session) => session,
            None => {
                let session = self.seat_task(records, task, Default::default(), Vec::new())?;
                record_session(records, task, &session).map(|()| session)?
            }
        };
        records.log(&session, vec![Ending { status, text }.report(task.draft.title.clone())])
    }

    /// Makes the session of one stay in a column.
    fn seat_task(&self, records: &Records<'_>, task: &Task, agent: Agent, then: Vec<EventBody>) -> Result<SessionId> {
        let (session, model) = (SessionId::random(), self.model_of(&agent, &task.model)?);
        let title = Some(format!("{}: {}", task.column, task.draft.title));
        let assignment = Assignment { agent, purpose: Purpose::Task { task: task.id.clone() } };
        let bodies =
            assignment.opening(&task.workspace, Terms { mode: task.mode, model, trusted: task.trusted }, title);
        records.log(&session, bodies.into_iter().chain(then).collect()).map(|()| session)
    }

    /// Works until only a person can help. For a host that nobody attends.
    pub async fn work_until_idle(&self) -> Result<()> {
        loop {
            self.work_boards().await?;
            self.look_after().await?;
            if !self.is_working() && !self.store().view(any_open).await? {
                return Ok(());
            }
            tokio::time::sleep(BREATH).await;
        }
    }
}

fn done(task: &Task) -> String {
    let checked = match (task.waived, &task.evidence) {
        (false, Some(evidence)) => format!("Checks passed: {}.", evidence.findings.len()),
        _ => "Its checks were waived.".into(),
    };
    let commit = task.commit.as_ref().map(|id| format!(" It is merged as {}.", &id[..id.len().min(8)]));
    let answer = task.visits.iter().rfind(|visit| visit.passed == Some(true) && !visit.text.is_empty());
    format!("{checked}{}\n\n{}", commit.unwrap_or_default(), answer.map_or("", |visit| &visit.text)).trim().into()
}

fn record_session(records: &Records<'_>, task: &mut Task, session: &SessionId) -> Result<()> {
    if let Some(visit) = task.visits.last_mut() {
        visit.session = Some(session.clone());
    }
    tasks::save(records, task)
}

fn watch(records: &Records<'_>, task: &mut Task, session: &SessionId, brief: Option<String>) -> Result<()> {
    let cause = Cause::Task { task: task.id.clone() };
    Watch::begin(records, session, task.id.to_string(), cause, brief)?;
    record_session(records, task, session)
}

fn unwatch(records: &Records<'_>, broken_off: &[Task]) -> Result<()> {
    for task in broken_off {
        records.within::<Watch>(&task.id)?.iter().try_for_each(|watch| records.remove::<Watch>(watch.id()))?;
    }
    Ok(())
}
