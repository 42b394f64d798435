//! Makes, watches and stops the session in which a task's visit to a column runs.

use tiller_protocol::{Agent, EventBody, Purpose, Result, SessionId, Task};
use tiller_sessions::{Assignment, Sessions, agents::Terms};
use tiller_store::{Record, Records};

use super::rules;
use crate::watch::{Cause, Watch};

/// Makes the session of the task's latest visit, with `events` after its opening, and saves the task.
pub(super) fn create(
    sessions: &Sessions,
    records: &Records<'_>,
    task: &mut Task,
    agent: Agent,
    events: Vec<EventBody>,
) -> Result<SessionId> {
    let session = SessionId::random();
    let model = sessions.agents().model_of(&agent, &task.model)?;
    let terms = Terms { mode: task.mode, model, trusted: task.trusted };
    let title = format!("{}: {}", task.column, task.draft.title);
    let assignment = Assignment { agent, purpose: Purpose::Task { task: task.id.clone() } };
    let mut opening = assignment.opening(&task.workspace, terms, Some(title));
    opening.extend(events);
    records.log(&session, opening)?;
    if let Some(visit) = task.visits.last_mut() {
        visit.session = Some(session.clone());
    }
    rules::save(records, task)?;
    Ok(session)
}

/// Has the supervisor run the session, in the task's lane.
pub(super) fn watch(records: &Records<'_>, task: &Task, session: &SessionId, brief: Option<String>) -> Result<()> {
    let cause = Cause::Task { task: task.id.clone() };
    Watch::begin(records, session, task.id.to_string(), cause, brief).map(drop)
}

/// For tasks whose visit was broken off. Call [`stop`] once the transaction has committed.
pub(super) fn unwatch(records: &Records<'_>, interrupted: &[Task]) -> Result<()> {
    for task in interrupted {
        for watch in records.within::<Watch>(&task.id)? {
            records.remove::<Watch>(watch.id())?;
        }
    }
    Ok(())
}

pub(super) async fn stop(sessions: &Sessions, interrupted: &[Task]) -> Result<()> {
    for session in interrupted.iter().filter_map(Task::session) {
        sessions.stop(session).await?;
    }
    Ok(())
}
