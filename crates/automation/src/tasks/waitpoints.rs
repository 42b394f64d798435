//! The `gate` column, in which a task waits for a person.
//!
//! The question is an item in the inbox, so only a person's client can answer it. The [`Waitpoint`] is the lasting record
//! of what became of it. A task is released only by an approval of exactly what is there now, given in time.

use jiff::SignedDuration;
use tiller_git::Worktrees;
use tiller_protocol::{
    Agent, Answer, Board, Column, EventBody, HumanGate, ItemId, Result, Task, TaskState, Text, Time, Waitpoint,
    WaitpointState, text,
};
use tiller_sessions::now;
use tiller_store::{RecordView, Records};

use super::{
    Visits, reports,
    rules::{
        self, briefs,
        moves::{self, VisitOutcome},
    },
    visit_sessions,
};
use crate::supervisor::Pass;

/// The action of the gate that a merge needs.
pub(super) const MERGE: &str = "merge";

/// Stands for the task as it is written and, once it has a worktree, for that one's files.
pub(super) fn resource(action: &str, task: &Task, files: Option<&str>) -> String {
    let whole = serde_json::json!([action, task.id, task.draft, files]);
    blake3::hash(whole.to_string().as_bytes()).to_hex()[..16].into()
}

impl Visits {
    pub(super) async fn open_waitpoint(
        &self,
        board: &Board,
        column: &Column,
        task: &Task,
        action: &str,
        mut events: Vec<EventBody>,
    ) -> Result<()> {
        let created = now()?;
        let handed_over = self.files_handed_over(task).await?;
        let gate = HumanGate {
            item: ItemId::random(),
            task: task.id.clone(),
            action: action.into(),
            resource: self.current_resource(action, task).await?,
            text: briefs::for_approval(board, task, &self.changed_files(task).await?, &handed_over),
            handed_over,
            expires: column.minutes.map(|minutes| Time(created.0 + SignedDuration::from_mins(minutes.into()))),
        };
        events.push(EventBody::GateReached(gate.clone()));
        let sessions = self.sessions.clone();
        self.change_if_held(task, move |records, _, task| {
            task.state = TaskState::Waiting;
            task.lease = None;
            task.waitpoint = Some(gate.item.clone());
            let session = visit_sessions::create(&sessions, records, task, Agent::default(), events)?;
            records.put(&Waitpoint {
                item: gate.item,
                task: gate.task,
                workspace: task.workspace.clone(),
                session,
                action: gate.action,
                resource: gate.resource,
                created,
                expires: gate.expires,
                state: WaitpointState::Pending,
                reason: String::new(),
                resolved: None,
            })
        })
        .await
    }

    /// Acts on the gates that were answered, in whichever process, or have run out.
    pub(super) async fn resolve_waitpoints(&self, now: Time, pass: &mut Pass) -> Result<()> {
        for (waitpoint, is_unanswered) in self.sessions.store().view(pending_waitpoints).await? {
            if is_unanswered && waitpoint.expires.is_none_or(|end| now < end) {
                pass.note_deadline(waitpoint.expires);
            } else if let Err(error) = self.resolve_waitpoint(waitpoint, now).await {
                pass.note_failure(&error);
            }
        }
        Ok(())
    }

    async fn resolve_waitpoint(&self, waitpoint: Waitpoint, now: Time) -> Result<()> {
        let (state, outcome) = self.judge_answer(&waitpoint, now).await?;
        let sessions = self.sessions.clone();
        let resolve = move |records: &Records<'_>| {
            let mut task = rules::get(records, &waitpoint.task)?;
            if task.waitpoint.as_ref() != Some(&waitpoint.item) {
                return Ok(());
            }
            if state == WaitpointState::Released && waitpoint.action == MERGE {
                task.approved = Some(waitpoint.resource.clone());
            }
            moves::resolve(records, waitpoint, state, &outcome.note())?;
            moves::conclude(records, &mut task, outcome)?;
            reports::report_state(&sessions, records, &mut task)
        };
        self.sessions.store().transact(resolve).await
    }

    async fn judge_answer(&self, waitpoint: &Waitpoint, now: Time) -> Result<(WaitpointState, VisitOutcome)> {
        let events = self.sessions.store().events_after(&waitpoint.session, 0).await?;
        let answered = events.into_iter().find_map(|event| match event.body {
            EventBody::Answered { item, answer } if item == waitpoint.item => Some((answer, event.time)),
            _ => None,
        });
        let (answer, time) = answered.unzip();
        if waitpoint.expires.is_some_and(|end| end <= time.unwrap_or(now).min(now)) {
            return Ok((WaitpointState::Expired, VisitOutcome::Blocked(text!("gate-expired"))));
        }
        Ok(match answer {
            Some(Answer::Allow { .. }) => {
                let id = waitpoint.task.clone();
                let task = self.sessions.store().view(move |records| rules::get(records, &id)).await?;
                match self.current_resource(&waitpoint.action, &task).await {
                    Ok(current) if current == waitpoint.resource => {
                        (WaitpointState::Released, VisitOutcome::Success(Text::default()))
                    }
                    _ => (WaitpointState::Superseded, VisitOutcome::Stale(text!("files-changed-after-asking"))),
                }
            }
            Some(Answer::Deny { reason }) => {
                let reason = Text::verbatim(reason.unwrap_or_default().trim());
                (
                    WaitpointState::Rejected,
                    VisitOutcome::Failure(Text::sentences([text!("sent-back-by-person"), reason])),
                )
            }
            _ => (WaitpointState::Superseded, VisitOutcome::Blocked(text!("gate-closed"))),
        })
    }

    async fn current_resource(&self, action: &str, task: &Task) -> Result<String> {
        let files = if task.worktree.is_some() { Some(self.fingerprint(task).await?) } else { None };
        Ok(resource(action, task, files.as_deref()))
    }

    /// The files in which the task's agent was handed the person's uncommitted lines.
    async fn files_handed_over(&self, task: &Task) -> Result<Vec<String>> {
        let Some(name) = task.worktree.clone() else { return Ok(Vec::new()) };
        let worktree = self.worktrees.find(&task.workspace, name).await?;
        let workspaces = self.sessions.workspaces();
        workspaces.with_checkpoints(move |checkpoints| Worktrees::new(checkpoints).handed_uncommitted(&worktree)).await
    }
}

/// Each waitpoint that is not resolved, and whether its item is still in the inbox.
fn pending_waitpoints(records: &RecordView<'_>) -> Result<Vec<(Waitpoint, bool)>> {
    let mut pending = Vec::new();
    for waitpoint in records.due::<Waitpoint>(Time(jiff::Timestamp::MAX))? {
        let is_unanswered = records.inbox_item(&waitpoint.item)?.is_some();
        pending.push((waitpoint, is_unanswered));
    }
    Ok(pending)
}
