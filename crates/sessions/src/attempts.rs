//! One task, tried several ways. The worktrees' names, `try-ID-N`, are all that ties the attempts together.

use std::{cmp::Reverse, collections::BTreeMap};

use futures_util::future::try_join_all;
use tiller_git::{Checkpoints, Scope, WorktreeDir};
use tiller_protocol::{
    Attempt, AttemptOperations, Comparison, CreateSession, CreateWorktree, Error, EventBody, Part, Result, Session,
    SessionOperations, StartAttempts, Time, Usage, WorkspaceRef, text,
};

use crate::{
    Sessions,
    checkouts::entering_events,
    messages::{check_message, steering, typed},
};

const MOST_ATTEMPTS: usize = 4;

pub struct Attempts {
    pub sessions: Sessions,
}

impl AttemptOperations for Attempts {
    async fn attempt_start(&self, input: StartAttempts) -> Result<Comparison> {
        let StartAttempts { workspace, text, models, mode, trust, agent } = input;
        if !(1..=MOST_ATTEMPTS).contains(&models.len()) {
            return Err(Error::bad_input(text!("attempt-count", most_attempts = MOST_ATTEMPTS)));
        }
        // All input is checked before any worktree is made.
        let sessions = &self.sessions;
        let settings = sessions.settings()?;
        let parts = vec![Part::Text { text }];
        check_message(&parts)?;
        for model in &models {
            sessions.engine().providers.check(&settings, model)?;
        }
        if let Some(name) = &agent {
            sessions.agents().find(name, workspace.as_ref(), trust).await?;
        }

        let id = format!("try-{:05x}", getrandom::u32().map_err(Error::internal)? >> 12);
        let mode = mode.unwrap_or(settings.mode);
        let worktrees = self.sessions.workspaces().worktrees();
        let creating = (1..=models.len()).map(|number| {
            let name = Some(format!("{id}-{number}"));
            worktrees.create(CreateWorktree { workspace: workspace.clone(), name, from: None, trust }, mode)
        });
        // The attempts start together, so that their times compare.
        for (worktree, model) in try_join_all(creating).await?.into_iter().zip(models) {
            let input = CreateSession {
                workspace: Some(workspace.clone()),
                mode: Some(mode),
                model: Some(model),
                trust,
                agent: agent.clone(),
            };
            let session = sessions.session_create(input).await?.id;
            let mut bodies = entering_events(worktree);
            bodies.push(steering(parts.clone()));
            sessions.log_and_start(&session, bodies).await?;
        }
        let comparisons = self.attempt_list(WorkspaceRef { workspace }).await?;
        let started = comparisons.into_iter().find(|comparison| comparison.id == id);
        started.ok_or_else(|| Error::conflict(text!("attempts-removed")))
    }

    async fn attempt_list(&self, WorkspaceRef { workspace }: WorkspaceRef) -> Result<Vec<Comparison>> {
        let mut worktrees = self.sessions.workspaces().worktrees().list(&workspace).await?;
        worktrees.retain(|worktree| comparison_id(worktree).is_some());
        let sessions = self.sessions.workspaces().worktrees().sessions_in(&worktrees).await?;
        let mut comparisons = BTreeMap::new();
        for (worktree, mut sessions) in worktrees.into_iter().zip(sessions) {
            let Some(id) = comparison_id(&worktree).map(String::from) else { continue };
            let Some(first_session) = sessions.pop() else { continue };
            let (task, attempt) = self.describe(worktree, first_session).await?;
            let comparison = comparisons.entry(id.clone()).or_insert(Comparison { id, task, attempts: Vec::new() });
            comparison.attempts.push(attempt);
        }
        let mut comparisons: Vec<_> = comparisons.into_values().collect();
        comparisons.sort_by_key(|comparison| Reverse(comparison.attempts[0].session.created));
        Ok(comparisons)
    }
}

impl Attempts {
    /// An attempt's task, and how it has gone so far.
    async fn describe(&self, worktree: WorktreeDir, session: Session) -> Result<(String, Attempt)> {
        let store = self.sessions.store();
        let mut task = None;
        let mut text = String::new();
        let mut usage = Usage::default();
        let mut turn_started = None;
        let mut duration_ms = 0;
        for event in store.events_after(&session.id, 0).await? {
            match event.body {
                EventBody::MessageQueued { parts, .. } if task.is_none() => task = Some(typed(&parts)),
                EventBody::TurnStarted { .. } => turn_started = Some(event.time),
                EventBody::TurnFinished { .. } => {
                    duration_ms += turn_started.map_or(0, |start| milliseconds(start, event.time));
                    turn_started = None;
                }
                EventBody::ModelReplied { reply, .. } => {
                    usage += reply.usage.unwrap_or_default();
                    text = Some(reply.text()).filter(|said| !said.is_empty()).unwrap_or(text);
                }
                _ => {}
            }
        }
        if let Some(start) = turn_started.filter(|_| store.is_owned(&session.id)) {
            duration_ms += milliseconds(start, Time::now());
        }
        let name = worktree.name.clone();
        let review = move |checkpoints: &Checkpoints| checkpoints.review(&worktree.path, &Scope::Branch);
        // A worktree that cannot be read must not hide the others.
        let changes = self.sessions.workspaces().with_checkpoints(review).await;
        let files = changes.map(|changes| changes.files).unwrap_or_default();
        Ok((task.unwrap_or_default(), Attempt { session, worktree: name, files, usage, duration_ms, text }))
    }
}

fn milliseconds(start: Time, end: Time) -> u32 {
    u32::try_from(end.0.as_millisecond() - start.0.as_millisecond()).unwrap_or(0)
}

fn comparison_id(worktree: &WorktreeDir) -> Option<&str> {
    let (id, number) = worktree.name.rsplit_once('-')?;
    let is_hash = |hash: &str| hash.len() == 5 && hash.bytes().all(|byte| byte.is_ascii_hexdigit());
    (id.strip_prefix("try-").is_some_and(is_hash) && number.parse::<usize>().is_ok()).then_some(id)
}
