//! `tiller run`: sets one session up from the command's flags, and follows it in the foreground.

use serde::{Deserialize, Serialize};
use tiller_agent::{Finished, State, TurnOptions};
use tiller_protocol::{
    Answer, CreateSession, Effort, Error, Event, EventBody, Goal, InboxItem, Mode, ModelChoice, NoticeKind, Part,
    Pattern, Request, Result, RuleEffect, RuleKind, RuleOperations, RuleScope, SaveRule, Session, SessionChanges,
    SessionId, SessionOperations, SessionStatus, UpdateSession, text,
};
use tiller_workspace::Rules;
use tokio_util::sync::CancellationToken;

use crate::{
    Assignment, Claim, Run, Sessions, Update,
    agents::{check_input, definition::Policy},
    children::resolve_pointer,
    goal_events,
    latest::Latest,
    messages::{check_message, message},
    served_ports::OpenServedPorts,
};

#[derive(Default, Serialize, Deserialize)]
pub struct HeadlessRun {
    pub resume: Option<SessionId>,
    /// Resume the workspace's latest session.
    pub resumes_latest: bool,
    pub task: Option<String>,
    /// This, the model, its effort and the mode each replace a resumed session's own.
    pub workspace: Option<String>,
    pub model: Option<ModelChoice>,
    pub effort: Option<Effort>,
    pub mode: Option<Mode>,
    pub trust: bool,
    /// The worktree to work in. It is made if need be.
    pub worktree: Option<String>,
    pub allow_hosts: Vec<String>,
    pub allow_ports: Vec<u16>,
    /// An agent's name, or its file.
    pub agent: Option<String>,
    /// An agent that is already at hand, in place of `agent`.
    #[serde(skip)]
    pub assignment: Option<Assignment>,
    pub policy: Option<Policy>,
    pub checks: Vec<String>,
    pub criteria: Vec<String>,
    #[serde(skip)]
    pub options: TurnOptions,
}

impl HeadlessRun {
    /// `show` is given each event as it is logged, after any request that still waits from an earlier run.
    pub async fn execute(
        mut self,
        sessions: &Sessions,
        quit: CancellationToken,
        mut show: impl FnMut(&Event),
    ) -> Result<Finished> {
        let allowed = self.allowed_patterns()?;
        if let Some(text) = self.task.clone() {
            check_message(&[Part::Text { text }])?;
        }
        let mut bodies = self.goal().map(goal_events).transpose()?.unwrap_or_default();
        bodies.extend(self.task.clone().map(message));
        self.check_passed_variables(sessions)?;
        if self.resumes_latest {
            self.resume = Some(self.find_latest(sessions).await?);
            // It said where to look, and moves nothing.
            self.workspace = None;
        }
        if self.alters_a_session() {
            sessions.engine().check_person()?;
        }

        let (session, claim) = match &self.resume {
            Some(id) => self.resume_session(sessions, id).await?,
            None => self.create_session(sessions).await?,
        };
        let session = self.enter_worktree(sessions, session, &mut show).await?;
        self.set_effort(sessions, &session).await?.iter().for_each(&mut show);
        let rules = Rules { workspaces: sessions.workspaces().clone() };
        for pattern in allowed {
            let scope = RuleScope::Session { session: session.id.clone() };
            rules.rule_save(SaveRule { id: None, effect: RuleEffect::Allow, pattern, scope }).await?;
        }
        for (item, event) in open_requests(sessions, &session).await? {
            // A new task takes the place of the step that was asked about.
            if self.task.is_some() && matches!(item.request, Request::Approval(_) | Request::Question(_)) {
                sessions.store().answer(item.id, Answer::Expired).await?;
            } else if let Some(event) = event {
                show(&event);
            }
        }
        sessions.engine().log(&session.id, bodies).await?;
        if let (Some(name), None) = (&self.agent, &self.resume) {
            let agents = sessions.agents();
            let (definition, _) = agents.find(name, session.workspace.as_ref(), self.trust).await?;
            agents.warn_of_unused_keys(&session.id, &definition).await?.iter().for_each(&mut show);
        }

        let run = sessions.run(claim, self.options, quit).await?;
        let housekeeping = async {
            if !sessions.store().is_new() {
                sessions.scheduler().run_housekeeping().await;
            }
        };
        let (finished, ()) = tokio::join!(follow(sessions, session.id, run, show), housekeeping);
        finished
    }

    /// The hosts and ports that the run allows its session.
    fn allowed_patterns(&self) -> Result<Vec<Pattern>> {
        let hosts = self.allow_hosts.iter().map(|host| Pattern { kind: RuleKind::Host, text: host.to_lowercase() });
        let ports = self.allow_ports.iter().map(|port| Pattern { kind: RuleKind::Port, text: port.to_string() });
        let patterns: Vec<_> = hosts.chain(ports).collect();
        for pattern in &patterns {
            tiller_tools::gate::check_pattern(RuleEffect::Allow, pattern).map_err(Error::bad_input)?;
        }
        Ok(patterns)
    }

    fn goal(&self) -> Option<Goal> {
        if self.checks.is_empty() && self.criteria.is_empty() {
            return None;
        }
        Some(Goal {
            objective: self.task.clone().unwrap_or_default(),
            checks: self.checks.clone(),
            criteria: self.criteria.clone(),
            ..Goal::default()
        })
    }

    /// Whether the run changes the rights or the goal of a session that exists.
    fn alters_a_session(&self) -> bool {
        let adds_rules = !self.allow_hosts.is_empty() || !self.allow_ports.is_empty();
        let changes_terms = self.trust || self.mode.is_some() || self.workspace.is_some();
        self.resume.is_some() && (adds_rules || changes_terms || self.goal().is_some())
    }

    /// A policy's variables grant nothing, but a key among them is a mistake all the same.
    fn check_passed_variables(&self, sessions: &Sessions) -> Result<()> {
        let of_policy = self.policy.iter().flat_map(|policy| &policy.pass_env);
        for name in sessions.engine().launch.pass_env.iter().chain(of_policy) {
            if name.starts_with("TILLER_") || tiller_agent::withheld_keys(&*sessions.settings()?, None).contains(name) {
                return Err(Error::bad_input(text!("key-cannot-be-passed", name)));
            }
        }
        Ok(())
    }

    async fn find_latest(&self, sessions: &Sessions) -> Result<SessionId> {
        let folder = self.workspace.as_deref().unwrap_or(".");
        let agent = match &self.agent {
            Some(name) => Some(sessions.agents().find(name, folder.as_ref(), self.trust).await?.0.agent.name),
            None => None,
        };
        Latest { folder, worktree: self.worktree.as_deref(), agent: agent.as_deref() }.find(sessions).await
    }

    /// Gives the events that it logged: none, unless the run names an effort.
    async fn set_effort(&self, sessions: &Sessions, session: &Session) -> Result<Vec<Event>> {
        if self.effort.is_none() {
            return Ok(Vec::new());
        }
        let settings = sessions.settings()?;
        let model = tiller_providers::session_model(&settings, session);
        let deaf = sessions.engine().providers.model_without_effort(&settings, &model);
        let mut bodies = vec![EventBody::SessionUpdated(SessionChanges { effort: self.effort, ..Default::default() })];
        bodies.extend(deaf.map(|model| EventBody::notice(NoticeKind::Settings, text!("effort-has-no-effect", model))));
        sessions.engine().log(&session.id, bodies).await
    }

    async fn create_session(&self, sessions: &Sessions) -> Result<(Session, Claim)> {
        let settings = sessions.settings()?;
        let workspace = self.workspace.clone().unwrap_or_else(|| ".".into());
        let assignment = self.assign_agent(sessions, &workspace).await?;
        let agent = assignment.as_ref().map(|assignment| assignment.agent.clone()).unwrap_or_default();
        check_input(&agent, self.task.as_deref().unwrap_or_default())?;
        let model = match &self.model {
            Some(model) => model.clone(),
            None => sessions.agents().model_of(&agent, &ModelChoice::default())?,
        };
        if agent.external.is_none() {
            sessions.engine().providers.check(&settings, &model)?;
        }
        let input = CreateSession {
            workspace: Some(workspace),
            mode: self.mode,
            model: Some(model),
            trust: self.trust,
            agent: None,
        };
        let session = sessions.create(input, assignment).await?;
        let claim = sessions.claim(&session.id).await?;
        Ok((session, claim))
    }

    /// The agent of a new session, within the run's policy.
    async fn assign_agent(&self, sessions: &Sessions, workspace: &str) -> Result<Option<Assignment>> {
        let (definition, purpose) = match &self.agent {
            Some(name) => sessions.agents().find(name, workspace.as_ref(), self.trust).await?,
            None if self.policy.is_some() => Default::default(),
            None => return Ok(self.assignment.clone()),
        };
        definition.check_required(&sessions.engine().tools)?;
        let agent = match &self.policy {
            Some(policy) => policy.narrow(definition, &sessions.engine().tools)?,
            None => definition.agent,
        };
        Ok(Some(Assignment { agent, purpose }))
    }

    async fn resume_session(&self, sessions: &Sessions, id: &SessionId) -> Result<(Session, Claim)> {
        let settings = sessions.settings()?;
        let claim = sessions.claim(id).await?;
        let session = sessions.live(id).await?;
        self.check_same_agent(sessions, &session).await?;
        if !sessions.agents().is_external(&session).await? {
            sessions.engine().providers.check(&settings, self.model.as_ref().unwrap_or(&session.model))?;
        }
        let changes = SessionChanges {
            workspace: self.workspace.clone(),
            model: self.model.clone(),
            mode: self.mode,
            trusted: self.trust.then_some(true),
            ..SessionChanges::default()
        };
        Ok((sessions.session_update(UpdateSession { session: id.clone(), changes }).await?, claim))
    }

    /// A session keeps the agent and the policy that it began with.
    async fn check_same_agent(&self, sessions: &Sessions, session: &Session) -> Result<()> {
        if self.agent.is_none() && self.policy.is_none() {
            return Ok(());
        }
        let locked = State::of(sessions.line(session).await?).agent.unwrap_or_default();
        let named = match &self.agent {
            Some(name) if *name != locked.name => {
                let (definition, _) = sessions.agents().find(name, session.folder(), self.trust).await?;
                definition.agent.name
            }
            _ => locked.name.clone(),
        };
        if named != locked.name || self.policy.as_ref().is_some_and(|policy| Some(policy.hash()) != locked.policy) {
            return Err(Error::bad_input(text!("session-locked-to-agent")));
        }
        Ok(())
    }

    /// The session as it is in the worktree that the run names, if it names one.
    async fn enter_worktree(&self, sessions: &Sessions, session: Session, show: impl FnMut(&Event)) -> Result<Session> {
        let current = session.checkout.as_ref().map(|checkout| &checkout.worktree);
        let Some(name) = self.worktree.as_ref().filter(|name| current != Some(name)) else {
            return Ok(session);
        };
        let bodies = sessions.checkouts().enter(session.workspace.clone(), name, session.mode, session.trusted).await;
        if bodies.is_err() && self.resume.is_none() {
            sessions.amend(&session.id, SessionChanges { deleted: Some(true), ..SessionChanges::default() }).await?;
        }
        sessions.engine().log(&session.id, bodies?).await?.iter().for_each(show);
        sessions.store().session(&session.id).await
    }
}

async fn follow(sessions: &Sessions, id: SessionId, mut run: Run, mut show: impl FnMut(&Event)) -> Result<Finished> {
    let showing = async {
        while let Some(update) = run.next().await? {
            if let Update::Event(event) = update {
                show(&resolve_pointer(sessions.store(), *event).await?);
            }
        }
        run.finished().await
    };
    let served_ports = OpenServedPorts::new(sessions.clone(), id);
    tokio::select! {
        finished = showing => finished,
        never = sessions.scheduler().run_forever(&served_ports), if !sessions.host().is_remote => match never {},
    }
}

/// The open requests of the session and its children, each with the event that told of it.
async fn open_requests(sessions: &Sessions, session: &Session) -> Result<Vec<(InboxItem, Option<Event>)>> {
    if session.status == SessionStatus::New {
        return Ok(Vec::new());
    }
    let items = sessions.store().requests_blocking(&session.id).await?;
    let mut requests: Vec<_> = items.into_iter().map(|item| (item, None)).collect();
    if requests.is_empty() {
        return Ok(requests);
    }
    for event in sessions.line(session).await? {
        let event = resolve_pointer(sessions.store(), event).await?;
        let request = event.body.request();
        if let Some((_, told)) = requests.iter_mut().find(|(item, _)| Some(&item.request) == request.as_ref()) {
            *told = Some(event);
        }
    }
    Ok(requests)
}
