//! One task, tried several ways. The worktrees' names, `try-ID-N`, are all that ties them together.

use std::collections::BTreeMap;

use futures_util::future::try_join_all;
use tiller_git::{Place, Scope};
use tiller_protocol::{
    Attempt, AttemptOperations, Comparison, CreateSession, CreateWorktree, Error, EventBody, Part, Result, Session,
    SessionOperations, StartAttempts, Time, Usage, WorkspaceRef,
};

use super::{checkout::entering, works_in};
use crate::{
    Service,
    messages::{check_message, steering, typed},
};

const MOST_ATTEMPTS: usize = 4;

impl AttemptOperations for Service {
    async fn attempt_start(
        &self,
        StartAttempts { workspace, text, models, mode, trust, agent }: StartAttempts,
    ) -> Result<Comparison> {
        if !(1..=MOST_ATTEMPTS).contains(&models.len()) {
            return Err(Error::bad_input(format!("Choose 1 to {MOST_ATTEMPTS} models. One may come more than once.")));
        }
        let (settings, parts) = (self.settings()?, vec![Part::Text { text }]);
        check_message(&parts)?;
        models.iter().try_for_each(|model| self.engine().providers.check(&settings, model))?;
        // Before any worktree is made.
        if let Some(name) = &agent {
            self.find_agent(name, workspace.as_ref(), trust).await?;
        }

        let (id, mode) =
            (format!("try-{:05x}", getrandom::u32().map_err(Error::internal)? >> 12), mode.unwrap_or(settings.mode));
        let worktrees = (1..=models.len()).map(|number| {
            let name = Some(format!("{id}-{number}"));
            self.make_worktree(CreateWorktree { workspace: workspace.clone(), name, from: None, trust }, mode)
        });
        // They start together, so that their times compare.
        for (new, model) in try_join_all(worktrees).await?.into_iter().zip(models) {
            let create = CreateSession {
                workspace: Some(workspace.clone()),
                mode: Some(mode),
                model: Some(model),
                trust,
                agent: agent.clone(),
            };
            let session = self.session_create(create).await?.id;
            let mut bodies = entering(new);
            bodies.push(steering(parts.clone()));
            self.engine().log(&session, bodies).await?;
            self.start(&session)?;
        }
        let started = self.attempt_list(WorkspaceRef { workspace }).await?.into_iter().find(|it| it.id == id);
        started.ok_or_else(|| Error::conflict("The attempts were removed as they started."))
    }

    async fn attempt_list(&self, WorkspaceRef { workspace }: WorkspaceRef) -> Result<Vec<Comparison>> {
        let mut places = self.places(&workspace).await?;
        places.retain(|place| comparison_of(place).is_some());
        let sessions = if places.is_empty() { Vec::new() } else { self.worktree_sessions().await? };
        let mut comparisons = BTreeMap::new();
        for place in places {
            let first = sessions.iter().rfind(|session| works_in(session, &place));
            let (Some(id), Some(session)) = (comparison_of(&place).map(String::from), first) else { continue };
            let (task, attempt) = self.attempt(place, session.clone()).await?;
            let comparison = comparisons.entry(id.clone()).or_insert(Comparison { id, task, attempts: Vec::new() });
            comparison.attempts.push(attempt);
        }
        let mut comparisons: Vec<_> = comparisons.into_values().collect();
        comparisons.sort_by_key(|it| std::cmp::Reverse(it.attempts[0].session.created));
        Ok(comparisons)
    }
}

impl Service {
    /// Its task, and how it has gone so far.
    async fn attempt(&self, place: Place, session: Session) -> Result<(String, Attempt)> {
        let (mut task, mut text, mut usage) = (None, String::new(), Usage::default());
        let (mut started, mut duration_ms) = (None, 0);
        let since = |start: Time, end: Time| (end.0.as_millisecond() - start.0.as_millisecond()).max(0) as u32;
        for event in self.store().events_after(&session.id, 0).await? {
            match event.body {
                EventBody::MessageQueued { parts, .. } => task = task.or_else(|| Some(typed(&parts))),
                EventBody::TurnStarted { .. } => started = Some(event.time),
                EventBody::TurnFinished { .. } => {
                    duration_ms += started.take().map_or(0, |start| since(start, event.time))
                }
                EventBody::ModelReplied { reply, .. } => {
                    usage += reply.usage.unwrap_or_default();
                    text = Some(reply.text()).filter(|said| !said.is_empty()).unwrap_or(text);
                }
                _ => {}
            }
        }
        duration_ms +=
            started.filter(|_| self.store().is_owned(&session.id)).map_or(0, |start| since(start, Time::now()));
        let worktree = place.name.clone();
        // A worktree that cannot be read must not hide the others.
        let changes = self.with_checkpoints(move |checkpoints| checkpoints.review(&place.path, &Scope::Branch)).await;
        let files = changes.map(|changes| changes.files).unwrap_or_default();
        Ok((task.unwrap_or_default(), Attempt { session, worktree, files, usage, duration_ms, text }))
    }
}

fn comparison_of(place: &Place) -> Option<&str> {
    let (id, number) = place.name.rsplit_once('-')?;
    let is_hash = |hash: &str| hash.len() == 5 && hash.bytes().all(|byte| byte.is_ascii_hexdigit());
    (id.strip_prefix("try-").is_some_and(is_hash) && number.parse::<usize>().is_ok()).then_some(id)
}
