//! `tiller run`: one session, driven in the foreground.

use tiller_agent::{Finished, Options};
use tiller_protocol::{
    Answer, CreateSession, Delivery, Error, Event, EventBody, MessageId, Mode, ModelChoice, Part, Pattern, Request,
    Result, RuleEffect, RuleKind, RuleOperations, RuleScope, SaveRule, Session, SessionChanges, SessionId,
    SessionOperations, UpdateSession,
};
use tiller_store::Ownership;
use tokio_util::sync::CancellationToken;

use crate::{Service, operations::check_message};

#[derive(Default)]
pub struct Run {
    pub resume: Option<SessionId>,
    pub task: Option<String>,
    /// Each of these replaces a resumed session's own.
    pub workspace: Option<String>,
    pub model: Option<ModelChoice>,
    pub mode: Option<Mode>,
    pub trust: bool,
    /// The worktree to work in. It is made if need be.
    pub worktree: Option<String>,
    pub allow_hosts: Vec<String>,
    pub options: Options,
}

impl Service {
    /// `watch` is given each event as it is logged, after any that still wait from an earlier run.
    pub async fn run(&self, run: Run, quit: CancellationToken, mut watch: impl FnMut(&Event)) -> Result<Finished> {
        let hosts: Vec<_> =
            run.allow_hosts.iter().map(|host| Pattern { kind: RuleKind::Host, text: host.to_lowercase() }).collect();
        hosts
            .iter()
            .try_for_each(|host| tiller_tools::gate::check_pattern(RuleEffect::Allow, host))
            .map_err(Error::bad_input)?;
        let parts = run.task.clone().map(|text| vec![Part::Text { text }]);
        parts.as_deref().map(check_message).transpose()?;

        let (session, ownership) = self.session_for(&run).await?;
        let session = self.move_into(session, &run, &mut watch).await?;
        let id = &session.id;
        for pattern in hosts {
            let scope = RuleScope::Session { session: id.clone() };
            self.rule_save(SaveRule { id: None, effect: RuleEffect::Allow, pattern, scope }).await?;
        }
        let mut bodies = Vec::new();
        for (event, request) in self.waiting(&session).await? {
            match request {
                // A new task takes the place of the step that was asked about.
                Request::Approval(_) | Request::Question(_) if parts.is_some() => {
                    bodies.push(EventBody::Answered { item: request.id().clone(), answer: Answer::Expired });
                }
                _ => watch(&event),
            }
        }
        let queued =
            |parts| EventBody::MessageQueued { message: MessageId::random(), parts, delivery: Delivery::Steer };
        bodies.extend(parts.map(queued));
        self.engine().learn_keys(&*self.settings()?).await;
        let seen = self.engine().log(id, bodies).await?.last().map_or(session.last_seq, |event| event.seq);

        let mut follower = self.store().follow(id, seen);
        let tidying = (!self.store().is_new()).then(|| self.tidy());
        let mut driving = std::pin::pin!(async {
            let (finished, _) = tokio::join!(
                self.drive(ownership, run.options, quit),
                futures_util::future::OptionFuture::from(tidying)
            );
            finished
        });
        let finished = loop {
            tokio::select! {
                finished = &mut driving => break finished,
                events = follower.next() => events?.iter().for_each(&mut watch),
            }
        };
        let rest = follower.catch_up().await?;
        let end = rest.iter().rposition(|event| matches!(event.body, EventBody::TurnFinished { .. }));
        rest[..end.map_or(0, |last| last + 1)].iter().for_each(watch);
        finished
    }

    async fn session_for(&self, run: &Run) -> Result<(Session, Ownership)> {
        let (settings, Run { workspace, model, mode, trust, .. }) = (self.settings()?, run);
        let Some(id) = &run.resume else {
            self.engine().providers.check(&settings, &model.clone().unwrap_or_default())?;
            let workspace = Some(workspace.clone().unwrap_or_else(|| ".".into()));
            let session = self
                .session_create(CreateSession {
                    workspace,
                    mode: *mode,
                    model: model.clone(),
                    trust: *trust,
                    agent: None,
                })
                .await?;
            let ownership = self.own_idle(&session.id).await?;
            return Ok((session, ownership));
        };
        let ownership = self.own_idle(id).await?;
        let session = self.live_session(id).await?;
        self.engine().providers.check(&settings, model.as_ref().unwrap_or(&session.model))?;
        let changes = SessionChanges {
            workspace: workspace.clone(),
            model: model.clone(),
            mode: *mode,
            trusted: trust.then_some(true),
            ..SessionChanges::default()
        };
        Ok((self.session_update(UpdateSession { session: id.clone(), changes }).await?, ownership))
    }

    /// The session as it is in the worktree that `run` names, if any.
    async fn move_into(&self, session: Session, run: &Run, watch: impl FnMut(&Event)) -> Result<Session> {
        let current = session.checkout.as_ref().map(|checkout| &checkout.worktree);
        let Some(name) = run.worktree.as_ref().filter(|name| current != Some(name)) else {
            return Ok(session);
        };
        let entering = self.enter_worktree(&session, name).await;
        if entering.is_err() && run.resume.is_none() {
            let changes = SessionChanges { deleted: Some(true), ..SessionChanges::default() };
            self.engine().log(&session.id, vec![EventBody::SessionUpdated(changes)]).await?;
        }
        self.engine().log(&session.id, entering?).await?.iter().for_each(watch);
        self.store().session(&session.id).await
    }

    /// The session's open requests, each with the event that made it.
    async fn waiting(&self, session: &Session) -> Result<Vec<(Event, Request)>> {
        if session.waiting == 0 {
            return Ok(Vec::new());
        }
        let inbox = self.store().inbox().await?;
        let open = |event: Event| {
            let request = event.body.request().filter(|request| inbox.iter().any(|item| item.id == *request.id()))?;
            Some((event, request))
        };
        Ok(self.store().line(&session.id, session.last_seq).await?.into_iter().filter_map(open).collect())
    }
}
