//! An agent and its connectors as a service: lasting conversations, each a session of its own.

pub(crate) mod route;

use std::{
    collections::HashMap,
    sync::{Arc, Weak},
};

use parking_lot::Mutex;
use serde_json::json;
use tiller_agent::Finished;
use tiller_extensions::{ChatConversation, McpConnectors};
use tiller_protocol::{
    Agent, CreateSession, Error, Mode, Part, Purpose, Result, Rights, Session, SessionChanges, SessionOperations,
    SessionStatus, TurnStatus, text,
};
use tiller_service::Service;
use tiller_sessions::{Assignment, Sessions, Update, messages::check_message};
use tiller_store::{Change, RecordView};
use tokio::sync::OwnedMutexGuard;
use tokio_util::sync::CancellationToken;

const PLAN: &str = "First make a short plan for this. Look up what you need, and change nothing yet.";
const EXECUTE: &str = "Carry out your plan now.";
const REVIEW: &str = "Review what was done against what was asked, by reading the present state. Then give your final \
answer to the request, and name anything that is not done.";

pub struct Chat {
    sessions: Sessions,
    connectors: McpConnectors,
    /// A conversation takes its messages one at a time, in the order in which they came.
    queues: Mutex<HashMap<String, Weak<tokio::sync::Mutex<()>>>>,
}

pub struct ChatMessage {
    /// The caller's name for the conversation.
    pub name: String,
    pub text: String,
    pub agent: Option<String>,
    pub phases: Option<bool>,
    /// The caller's own token, for the API behind Tiller.
    pub token: Option<String>,
}

pub enum ChatUpdate {
    Phase(&'static str),
    Run(Update),
}

/// One turn of the answer to a message.
struct Phase {
    name: Option<&'static str>,
    mode: Mode,
    text: String,
}

impl Chat {
    pub fn new(service: &Service) -> Self {
        Self {
            sessions: service.sessions().clone(),
            connectors: service.mcp_connectors().clone(),
            queues: Mutex::default(),
        }
    }

    /// Answers a message, once the conversation's earlier ones are answered.
    pub async fn answer(
        &self,
        message: ChatMessage,
        quit: CancellationToken,
        show: impl FnMut(ChatUpdate),
    ) -> Result<Finished> {
        let settings = self.sessions.settings()?;
        check_message(&[Part::Text { text: message.text.clone() }])?;
        self.sessions.engine().providers.check(&settings, &self.sessions.default_model())?;
        let agent = message.agent.or_else(|| settings.chat.agent.clone());
        let identity = json!([self.sessions.host().workspace, agent, message.name]);
        let key = blake3::hash(identity.to_string().as_bytes()).to_string();
        let mode = settings.chat.mode;

        let _in_front = self.wait_in_queue(&key).await?;
        let session = match self.session_of(&key).await? {
            Some(session) => session,
            None => self.create_session(&message.name, agent, mode).await?,
        };
        let _loan = self.connectors.caller_tokens.lend(key, &session.id, message.token).await?;
        let phases = match message.phases.unwrap_or(settings.chat.phases) {
            true => vec![
                Phase { name: Some("plan"), mode: Mode::Plan, text: format!("{}\n\n{PLAN}", message.text) },
                Phase { name: Some("execute"), mode, text: EXECUTE.into() },
                Phase { name: Some("review"), mode: Mode::Plan, text: REVIEW.into() },
            ],
            false => vec![Phase { name: None, mode, text: message.text }],
        };
        self.run_phases(&session, phases, quit, show).await
    }

    async fn run_phases(
        &self,
        session: &Session,
        phases: Vec<Phase>,
        quit: CancellationToken,
        mut show: impl FnMut(ChatUpdate),
    ) -> Result<Finished> {
        let mut current_mode = session.mode;
        let mut finished = Finished { status: TurnStatus::Done, text: String::new(), error: None };
        for Phase { name, mode, text } in phases {
            let mode = mode.min(session.rights.highest_mode());
            if mode != current_mode {
                let changes = SessionChanges { mode: Some(mode), ..SessionChanges::default() };
                self.sessions.amend(&session.id, changes).await?;
                current_mode = mode;
            }
            if let Some(name) = name {
                show(ChatUpdate::Phase(name));
            }
            let mut run = self.sessions.converse(&session.id, vec![Part::Text { text }], quit.clone()).await?;
            while let Some(update) = run.next().await? {
                show(ChatUpdate::Run(update));
            }
            finished = run.finished().await?;
            if finished.status != TurnStatus::Done {
                break;
            }
        }
        Ok(finished)
    }

    /// A conversation that waits for a person could wait for days, so a message to it is refused.
    async fn wait_in_queue(&self, key: &str) -> Result<OwnedMutexGuard<()>> {
        let in_front = tokio::select! {
            biased;
            guard = self.queue(key).lock_owned() => guard,
            refusal = self.wait_while(key, |_| true) => return Err(refusal.err().unwrap_or_else(waits_for_person)),
        };
        // A turn that was resumed from the inbox runs without having been in this queue.
        self.wait_while(key, |status| status == Some(SessionStatus::Running)).await?;
        Ok(in_front)
    }

    /// Fails as soon as the conversation waits for a person.
    async fn wait_while(&self, key: &str, holds: fn(Option<SessionStatus>) -> bool) -> Result<()> {
        let mut changes = self.sessions.store().changes();
        loop {
            let session = self.session_of(key).await?;
            let status = session.as_ref().map(|session| session.status);
            if status == Some(SessionStatus::Waiting) {
                return Err(waits_for_person());
            }
            if !holds(status) {
                return Ok(());
            }
            let concerns_conversation = |change: &Change| match (change, &session) {
                (Change::Session(id), Some(session)) => *id == session.id,
                (Change::Session(_), None) => true,
                (Change::Topic(_), _) => false,
            };
            while changes.recv().await.is_ok_and(|change| !concerns_conversation(&change)) {}
        }
    }

    fn queue(&self, key: &str) -> Arc<tokio::sync::Mutex<()>> {
        let mut queues = self.queues.lock();
        queues.retain(|_, queue| queue.strong_count() > 0);
        let queue = queues.get(key).and_then(Weak::upgrade).unwrap_or_default();
        queues.insert(key.into(), Arc::downgrade(&queue));
        queue
    }

    /// A conversation whose session was deleted has none, and starts afresh.
    async fn session_of(&self, key: &str) -> Result<Option<Session>> {
        let key = key.to_owned();
        let find = move |records: &RecordView<'_>| {
            Ok(records
                .get::<ChatConversation>(key)?
                .and_then(|conversation| records.live_session(&conversation.session)))
        };
        self.sessions.store().view(find).await
    }

    async fn create_session(&self, name: &str, agent: Option<String>, mode: Mode) -> Result<Session> {
        let input = CreateSession { agent, mode: Some(mode), ..CreateSession::default() };
        let session = if input.agent.is_some() {
            self.sessions.session_create(input).await?
        } else {
            let rights = Rights { tools: Some(self.sessions.engine().tools.general_names()), ..Rights::default() };
            let assignment = Assignment { agent: Agent { rights, ..Agent::default() }, purpose: Purpose::Person };
            self.sessions.create(input, Some(assignment)).await?
        };
        let title = Some(format!("Chat: {}", tiller_connectors::shorten(&name.replace(char::is_control, " "), 80)));
        self.sessions.amend(&session.id, SessionChanges { title, ..SessionChanges::default() }).await?;
        self.sessions.store().session(&session.id).await
    }
}

fn waits_for_person() -> Error {
    Error::conflict(text!("chat-waits-for-person"))
}
