//! `tiller run`: one session, driven in the foreground.

use tiller_agent::{Finished, State, TurnOptions};
use tiller_orchestration::definition::Policy;
use tiller_protocol::{
    Answer, CreateSession, Error, Event, EventBody, Goal, InboxItem, Mode, ModelChoice, Part, Pattern, Request, Result,
    RuleEffect, RuleKind, RuleOperations, RuleScope, SaveRule, Session, SessionChanges, SessionId, SessionOperations,
    UpdateSession,
};
use tiller_store::Ownership;
use tokio_util::sync::CancellationToken;

use crate::{
    Assignment, Service,
    children::check_input,
    goals::goal_events,
    messages::{check_message, message},
    turns::holds_up,
};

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
    pub allow_ports: Vec<u16>,
    /// A name, or a file.
    pub agent: Option<String>,
    /// An agent that is already at hand, in place of that.
    pub assignment: Option<Assignment>,
    pub policy: Option<Policy>,
    pub checks: Vec<String>,
    pub criteria: Vec<String>,
    pub options: TurnOptions,
}

impl Run {
    /// The rules that it gives its session.
    fn allowed(&self) -> Result<Vec<Pattern>> {
        let hosts = self.allow_hosts.iter().map(|host| Pattern { kind: RuleKind::Host, text: host.to_lowercase() });
        let ports = self.allow_ports.iter().map(|port| Pattern { kind: RuleKind::Port, text: port.to_string() });
        let patterns: Vec<_> = hosts.chain(ports).collect();
        for pattern in &patterns {
            tiller_tools::gate::check_pattern(RuleEffect::Allow, pattern).map_err(Error::bad_input)?;
        }
        Ok(patterns)
    }

    /// Whether it changes the rights or the goal of a session that exists.
    fn alters_a_session(&self) -> bool {
        let adds = [&self.allow_hosts, &self.checks, &self.criteria].iter().any(|list| !list.is_empty());
        let adds = adds || !self.allow_ports.is_empty();
        self.resume.is_some() && (adds || self.trust || self.mode.is_some() || self.workspace.is_some())
    }
}

impl Service {
    /// `watch` is given each event as it is logged, after any that still wait from an earlier run.
    pub async fn run(&self, run: Run, quit: CancellationToken, mut watch: impl FnMut(&Event)) -> Result<Finished> {
        let allowed = run.allowed()?;
        run.task.clone().map(|text| check_message(&[Part::Text { text }])).transpose()?;
        let (objective, checks, criteria) =
            (run.task.clone().unwrap_or_default(), run.checks.clone(), run.criteria.clone());
        let goal = Some(Goal { objective, checks, criteria, ..Goal::default() });
        let goal = goal.filter(|goal| goal.checks.len() + goal.criteria.len() > 0).map(goal_events).transpose()?;

        self.check_passed(&run)?;
        if run.alters_a_session() {
            self.engine().check_person()?;
        }
        let (session, ownership) = self.session_for(&run).await?;
        let session = self.move_into(session, &run, &mut watch).await?;
        let id = &session.id;
        for pattern in allowed {
            let scope = RuleScope::Session { session: id.clone() };
            self.rule_save(SaveRule { id: None, effect: RuleEffect::Allow, pattern, scope }).await?;
        }
        for (item, event) in self.waiting(&session).await? {
            match item.request {
                // A new task takes the place of the step that was asked about.
                Request::Approval(_) | Request::Question(_) if run.task.is_some() => {
                    self.store().answer(item.id, Answer::Expired).await?;
                }
                _ => event.iter().for_each(&mut watch),
            }
        }
        let bodies = goal.into_iter().flatten().chain(run.task.clone().map(message)).collect();
        let seen = self.engine().log(id, bodies).await?.last().map_or(session.last_seq, |event| event.seq);

        if let (Some(name), None) = (&run.agent, &run.resume) {
            let (definition, _) = self.find_agent(name, session.workspace.as_ref(), run.trust).await?;
            self.warn_of_unused_keys(id, &definition).await?;
        }

        let mut follower = self.store().follow(id, seen);
        let tidying = (!self.store().is_new()).then(|| self.tidy());
        let mut driving = std::pin::pin!(async {
            let drive = async {
                tokio::select! {
                    finished = self.drive(ownership, run.options, quit) => finished,
                    never = self.open_served_ports(id) => match never {},
                }
            };
            let (finished, _) = tokio::join!(drive, futures_util::future::OptionFuture::from(tidying));
            finished
        });
        let finished = loop {
            tokio::select! {
                finished = &mut driving => break finished,
                events = follower.next() => self.tell(events?, &mut watch).await?,
            }
        };
        let mut rest = follower.catch_up().await?;
        let end = rest.iter().rposition(|event| matches!(event.body, EventBody::TurnFinished { .. }));
        rest.truncate(end.map_or(0, |last| last + 1));
        self.tell(rest, &mut watch).await?;
        finished
    }

    /// A policy's names grant nothing, but a key among them is a mistake all the same.
    fn check_passed(&self, run: &Run) -> Result<()> {
        for name in self.engine().launch.pass_env.iter().chain(run.policy.iter().flat_map(|it| &it.pass_env)) {
            if name.starts_with("TILLER_") || tiller_agent::withheld_keys(&*self.settings()?, None).contains(name) {
                return Err(Error::bad_input(format!(
                    "No command gets {name}, which is a provider's key or Tiller's own. Pass another variable."
                )));
            }
        }
        Ok(())
    }

    async fn tell(&self, events: Vec<Event>, watch: &mut impl FnMut(&Event)) -> Result<()> {
        for event in events {
            watch(&self.resolve(event).await?);
        }
        Ok(())
    }

    /// The agent of a new session, within its policy.
    async fn assignment(&self, run: &Run, workspace: &str) -> Result<Option<Assignment>> {
        let (definition, purpose) = match &run.agent {
            Some(name) => self.find_agent(name, workspace.as_ref(), run.trust).await?,
            None if run.policy.is_some() => Default::default(),
            None => return Ok(run.assignment.clone()),
        };
        definition.check_required(&self.engine().tools)?;
        let Some(policy) = &run.policy else { return Ok(Some(Assignment { agent: definition.agent, purpose })) };
        Ok(Some(Assignment { agent: policy.narrow(definition, &self.engine().tools)?, purpose }))
    }

    /// A session keeps the agent and the policy that it began with.
    async fn check_lock(&self, run: &Run, session: &Session) -> Result<()> {
        if run.agent.is_none() && run.policy.is_none() {
            return Ok(());
        }
        let locked = State::of(self.line(session).await?).agent.unwrap_or_default();
        let named = match &run.agent {
            Some(name) if *name != locked.name => {
                self.find_agent(name, session.folder(), run.trust).await?.0.agent.name
            }
            _ => locked.name.clone(),
        };
        if named != locked.name || run.policy.as_ref().is_some_and(|policy| Some(policy.hash()) != locked.policy) {
            return Err(Error::bad_input(
                "A session is locked to the agent and the policy that it began with, and these differ. Resume without \
                 --agent and --policy, or start a new session.",
            ));
        }
        Ok(())
    }

    async fn session_for(&self, run: &Run) -> Result<(Session, Ownership)> {
        let (settings, Run { workspace, model, mode, trust, .. }) = (self.settings()?, run);
        let Some(id) = &run.resume else {
            let workspace = workspace.clone().unwrap_or_else(|| ".".into());
            let assignment = self.assignment(run, &workspace).await?;
            let agent = assignment.as_ref().map(|it| it.agent.clone()).unwrap_or_default();
            check_input(&agent, run.task.as_deref().unwrap_or_default())?;
            let model = model.clone().map_or_else(|| self.model_of(&agent, &ModelChoice::default()), Ok)?;
            if agent.external.is_none() {
                self.engine().providers.check(&settings, &model)?;
            }
            let (workspace, model) = (Some(workspace), Some(model));
            let create = CreateSession { workspace, mode: *mode, model, trust: *trust, agent: None };
            let session = self.create_session(create, assignment).await?;
            let ownership = self.own_idle(&session.id).await?;
            return Ok((session, ownership));
        };
        let ownership = self.own_idle(id).await?;
        let session = self.live_session(id).await?;
        self.check_lock(run, &session).await?;
        if !self.is_external(session.agent.as_deref()).await? {
            self.engine().providers.check(&settings, model.as_ref().unwrap_or(&session.model))?;
        }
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
            self.amend(&session.id, changes).await?;
        }
        self.engine().log(&session.id, entering?).await?.iter().for_each(watch);
        self.store().session(&session.id).await
    }

    /// The open requests of the session and its children, each with the event that told of it.
    async fn waiting(&self, session: &Session) -> Result<Vec<(InboxItem, Option<Event>)>> {
        if session.status == tiller_protocol::SessionStatus::New {
            return Ok(Vec::new());
        }
        let items = self.store().inbox().await?.into_iter().filter(|item| holds_up(item, &session.id));
        let mut waiting: Vec<_> = items.map(|item| (item, None)).collect();
        let line = if waiting.is_empty() { Vec::new() } else { self.line(session).await? };
        for event in line {
            let event = self.resolve(event).await?;
            let request = event.body.request();
            if let Some((_, told)) = waiting.iter_mut().find(|(item, _)| Some(&item.request) == request.as_ref()) {
                *told = Some(event);
            }
        }
        Ok(waiting)
    }
}
