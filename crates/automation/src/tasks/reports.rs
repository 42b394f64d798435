//! Tells a team's lead, or else the person, of a task that has ended or is stuck.

use tiller_protocol::{Agent, Result, SessionId, Task, TaskState, Text, TurnStatus, text};
use tiller_sessions::Sessions;
use tiller_store::Records;

use super::{rules::boards, teams, visit_sessions};
use crate::watch::RunResult;

const SHORT_COMMIT_ID: usize = 8;

/// Does nothing for a task in any other state.
pub(super) fn report_state(sessions: &Sessions, records: &Records<'_>, task: &mut Task) -> Result<()> {
    let (status, text) = match task.state {
        TaskState::Done if task.parent.is_none() => (TurnStatus::Done, summary(task)),
        TaskState::Blocked => (TurnStatus::Waiting, task.note.clone()),
        TaskState::Failed => (TurnStatus::Failed, task.note.clone()),
        _ => return Ok(()),
    };
    let board = boards::get(records, &task.workspace, &task.board)?;
    if board.team.is_some() {
        let news = format!("{} \"{}\" is {:?}. {text}", task.id, task.draft.title, task.state);
        teams::tell_lead(records, &board, news)?;
        if task.state == TaskState::Done {
            return Ok(());
        }
    }
    let is_live = |id: &SessionId| records.live_session(id).is_some();
    let latest = task.visits.iter().rev().filter_map(|visit| visit.session.clone()).find(is_live);
    let session = match latest {
        Some(session) => session,
        None => visit_sessions::create(sessions, records, task, Agent::default(), Vec::new())?,
    };
    records.log(&session, vec![RunResult { status, text }.into_report(task.draft.title.clone())])
}

/// Of a task that is done.
fn summary(task: &Task) -> Text {
    let checks = match &task.evidence {
        Some(evidence) if !task.waived => text!("checks-passed", count = evidence.findings.len()),
        _ => text!("checks-waived"),
    };
    let merged = task.commit.as_ref().map(|id| text!("task-merged-as", commit = id[..id.len().min(SHORT_COMMIT_ID)]));
    let last_answer = task.visits.iter().rfind(|visit| visit.passed == Some(true) && !visit.text.is_empty());
    Text::paragraphs([
        Text::sentences([checks, merged.unwrap_or_default()]),
        last_answer.map(|visit| visit.text.clone()).unwrap_or_default(),
    ])
}
