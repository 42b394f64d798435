//! Human gates. One is an item in the inbox, so only a person's client can answer it, and it releases its
//! task only by an approval of exactly what is there now, in time.

use std::collections::HashSet;

use jiff::SignedDuration;
use tiller_git::Worktrees;
use tiller_orchestration::tasks::{
    self, briefs,
    moves::{self, Outcome},
};
use tiller_protocol::{
    Agent, Answer, Board, Column, EventBody, HumanGate, ItemId, Result, Task, TaskState, Time, Waitpoint,
    WaitpointState,
};

use super::record_session;
use crate::Service;

pub(super) const MERGE: &str = "merge";

/// Stands for the task as it is written and, once it has a worktree, for that one's files.
pub(super) fn resource(action: &str, task: &Task, files: Option<&str>) -> String {
    let whole = serde_json::json!([action, task.id, task.draft, files]);
    blake3::hash(whole.to_string().as_bytes()).to_hex()[..16].into()
}

impl Service {
    async fn resource_now(&self, action: &str, task: &Task) -> Result<String> {
        let files = if task.worktree.is_some() { Some(self.fingerprint(task).await?) } else { None };
        Ok(resource(action, task, files.as_deref()))
    }

    /// The files in which its agent was handed the person's uncommitted lines.
    async fn handed_to(&self, task: &Task) -> Result<Vec<String>> {
        let Some(name) = task.worktree.clone() else { return Ok(Vec::new()) };
        let place = self.place(&task.workspace, name).await?;
        self.with_checkpoints(move |checkpoints| Worktrees::new(checkpoints).handed_uncommitted(&place)).await
    }

    pub(super) async fn open_gate(
        &self,
        board: &Board,
        column: &Column,
        task: &Task,
        action: &str,
        mut events: Vec<EventBody>,
    ) -> Result<()> {
        let (item, created) = (ItemId::random(), Time::now());
        let handed_over = self.handed_to(task).await?;
        let gate = HumanGate {
            item: item.clone(),
            task: task.id.clone(),
            action: action.into(),
            resource: self.resource_now(action, task).await?,
            text: briefs::case(board, task, &self.changed_by(task).await?, &handed_over).into(),
            handed_over,
            expires: column.minutes.map(|minutes| Time(created.0 + SignedDuration::from_mins(minutes.into()))),
        };
        let service = self.clone();
        self.while_held(task, move |records, _, task| {
            events.push(EventBody::GateReached(gate.clone()));
            let session = service.seat_task(records, task, Agent::default(), events)?;
            (task.state, task.lease, task.waitpoint) = (TaskState::Waiting, None, Some(item.clone()));
            record_session(records, task, &session)?;
            let HumanGate { task: id, action, resource, expires, .. } = gate;
            let (workspace, state, reason) = (task.workspace.clone(), WaitpointState::Pending, String::new());
            records.put(&Waitpoint {
                item,
                task: id,
                workspace,
                session,
                action,
                resource,
                created,
                expires,
                state,
                reason,
                resolved: None,
            })
        })
        .await
    }

    /// Acts on the gates that were answered, in whichever process, or have run out.
    pub(super) async fn hear_gates(&self) -> Result<()> {
        let open = self.store().view(|records| records.due::<Waitpoint>(Time(jiff::Timestamp::MAX))).await?;
        if open.is_empty() {
            return Ok(());
        }
        let unanswered: HashSet<_> = self.store().inbox().await?.into_iter().map(|item| item.id).collect();
        for waitpoint in open {
            if !unanswered.contains(&waitpoint.item) || waitpoint.expires.is_some_and(|end| end <= Time::now()) {
                self.hear_gate(waitpoint).await.unwrap_or_else(|error| tracing::warn!("a gate: {error}"));
            }
        }
        Ok(())
    }

    async fn hear_gate(&self, waitpoint: Waitpoint) -> Result<()> {
        let events = self.store().events_after(&waitpoint.session, 0).await?;
        let answer = events.into_iter().find_map(|event| match event.body {
            EventBody::Answered { item, answer } if item == waitpoint.item => Some((answer, event.time)),
            _ => None,
        });
        let when = answer.as_ref().map_or_else(Time::now, |(_, time)| *time);
        let (state, outcome) = match answer.map(|(answer, _)| answer) {
            _ if waitpoint.expires.is_some_and(|end| end <= when) => (
                WaitpointState::Expired,
                Outcome::Blocked("Nobody answered its gate in time. Retry to ask again.".into()),
            ),
            Some(Answer::Allow { .. }) => {
                let (_, task) = self.task(waitpoint.task.clone()).await?;
                match self.resource_now(&waitpoint.action, &task).await {
                    Ok(now) if now == waitpoint.resource => (WaitpointState::Released, Outcome::Success(String::new())),
                    _ => (WaitpointState::Superseded, Outcome::Stale("Its files changed after you were asked.".into())),
                }
            }
            Some(Answer::Deny { reason }) => {
                let why = format!("The person sent it back. {}", reason.unwrap_or_default());
                (WaitpointState::Rejected, Outcome::Failure(why.trim().into()))
            }
            _ => (WaitpointState::Superseded, Outcome::Blocked("Its gate was closed. Retry to ask again.".into())),
        };
        let service = self.clone();
        self.store()
            .transact(move |records| {
                let mut task = tasks::get(records, &waitpoint.task)?;
                if task.waitpoint.as_ref() != Some(&waitpoint.item) {
                    return Ok(());
                }
                if state == WaitpointState::Released && waitpoint.action == MERGE {
                    task.approved = Some(waitpoint.resource.clone());
                }
                moves::resolve(records, waitpoint, state, outcome.text())?;
                moves::conclude(records, &mut task, outcome)?;
                service.tell_of(records, &mut task)
            })
            .await
    }
}
