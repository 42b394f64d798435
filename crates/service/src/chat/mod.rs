//! An agent and its connectors as a service: lasting conversations, each a session of its own.

pub(crate) mod route;

use std::{
    collections::HashMap,
    sync::{Arc, Weak},
    time::Duration,
};

use parking_lot::Mutex;
use serde_json::{Value, json};
use tiller_agent::Finished;
use tiller_extensions::ChatConversation;
use tiller_protocol::{
    Agent, CreateSession, Error, EventBody, Mode, Part, Purpose, Result, Rights, Session, SessionChanges,
    SessionOperations, SessionStatus, TurnStatus,
};
use tiller_store::RecordView;
use tokio_util::sync::CancellationToken;

use crate::{Assignment, Heard, Service, messages::check_message};

const PLAN: &str = "First make a short plan for this. Look up what you need, and change nothing yet.";
const EXECUTE: &str = "Carry out your plan now.";
const REVIEW: &str = "Review what was done against what was asked, by reading the present state. Then give your final \
                      answer to the request, and name anything that is not done.";
const LOOK: Duration = Duration::from_millis(100);

#[derive(Default)]
pub(crate) struct Chats {
    /// Each conversation takes one message at a time.
    turns: Mutex<HashMap<String, Weak<tokio::sync::Mutex<()>>>>,
    rate: route::Rate,
}

pub struct ChatMessage {
    /// The caller's name for the conversation.
    pub name: String,
    pub text: String,
    pub agent: Option<String>,
    pub phases: Option<bool>,
    /// The caller's own, for the API behind Tiller.
    pub token: Option<String>,
}

pub enum Chatter {
    Phase(&'static str),
    Heard(Heard),
}

impl Service {
    /// Answers a message, once the conversation's earlier ones are answered.
    pub async fn chat(
        &self,
        message: ChatMessage,
        quit: CancellationToken,
        hear: impl FnMut(Chatter),
    ) -> Result<Finished> {
        let settings = self.settings()?;
        check_message(&[Part::Text { text: message.text.clone() }])?;
        self.engine().providers.check(&settings, &self.usual_model())?;
        let agent = message.agent.or_else(|| settings.chat.agent.clone());
        let key = blake3::hash(json!([self.0.host.workspace, agent, message.name]).to_string().as_bytes()).to_string();
        let _turn = self.await_turn(&key).await?;

        let session = match self.conversation(&key).await? {
            Some(session) => session,
            None => self.begin_conversation(&message.name, agent, settings.chat.mode).await?,
        };
        let _loan = self.0.extensions.mcp.caller_tokens.lend(key, &session.id, message.token).await?;
        let (mode, text) = (settings.chat.mode, message.text);
        let steps = match message.phases.unwrap_or(settings.chat.phases) {
            true => vec![
                (Some("plan"), Mode::Plan, format!("{text}\n\n{PLAN}")),
                (Some("execute"), mode, EXECUTE.into()),
                (Some("review"), Mode::Plan, REVIEW.into()),
            ],
            false => vec![(None, mode, text)],
        };
        self.take_steps(&session, steps, quit, hear).await
    }

    async fn take_steps(
        &self,
        session: &Session,
        steps: Vec<(Option<&'static str>, Mode, String)>,
        quit: CancellationToken,
        mut hear: impl FnMut(Chatter),
    ) -> Result<Finished> {
        let (mut current, mut last) = (session.mode, None);
        for (phase, mode, text) in steps {
            let mode = mode.min(session.rights.highest_mode());
            if std::mem::replace(&mut current, mode) != mode {
                let changes = SessionChanges { mode: Some(mode), ..SessionChanges::default() };
                self.amend(&session.id, changes).await?;
            }
            phase.into_iter().for_each(|phase| hear(Chatter::Phase(phase)));
            let exchange =
                self.exchange(&session.id, vec![Part::Text { text }], quit.clone(), |it| hear(Chatter::Heard(it)));
            if last.insert(exchange.await?).status != TurnStatus::Done {
                break;
            }
        }
        last.ok_or_else(|| Error::internal("a message has at least one step"))
    }

    /// A conversation that waits for a person could wait for days, so that is refused.
    async fn await_turn(&self, key: &str) -> Result<tokio::sync::OwnedMutexGuard<()>> {
        let turn = {
            let mut turns = self.0.chats.turns.lock();
            turns.retain(|_, turn| turn.strong_count() > 0);
            let turn = turns.get(key).and_then(Weak::upgrade).unwrap_or_default();
            turns.insert(key.into(), Arc::downgrade(&turn));
            turn
        };
        let (mut queued, mut guard) = (std::pin::pin!(turn.lock_owned()), None);
        loop {
            match guard {
                None => guard = tokio::time::timeout(LOOK, &mut queued).await.ok(),
                // A turn that was resumed from the inbox holds no lock here.
                Some(_) => tokio::time::sleep(LOOK).await,
            }
            match self.conversation(key).await?.map(|session| session.status) {
                Some(SessionStatus::Waiting) => {
                    return Err(Error::conflict(
                        "This conversation waits for a person to answer in Tiller's Inbox. Send the message again afterwards.",
                    ));
                }
                Some(SessionStatus::Running) => {}
                _ if let Some(guard) = guard.take() => return Ok(guard),
                _ => {}
            }
        }
    }

    /// One whose session was deleted starts afresh.
    async fn conversation(&self, key: &str) -> Result<Option<Session>> {
        let key = key.to_owned();
        let find = move |records: &RecordView<'_>| {
            let known = records.get::<ChatConversation>(key)?;
            Ok(known.and_then(|it| records.live_session(&it.session)))
        };
        self.store().view(find).await
    }

    async fn begin_conversation(&self, name: &str, agent: Option<String>, mode: Mode) -> Result<Session> {
        let rights = Rights { tools: Some(self.engine().tools.general_names()), ..Rights::default() };
        let create = CreateSession { agent, mode: Some(mode), ..CreateSession::default() };
        let session = match create.agent {
            Some(_) => self.sessions().session_create(create).await?,
            None => {
                let agent = Agent { rights, ..Agent::default() };
                self.create_session(create, Some(Assignment { agent, purpose: Purpose::Person })).await?
            }
        };
        let title = Some(format!("Chat: {}", tiller_connectors::shorten(&name.replace(char::is_control, " "), 80)));
        self.amend(&session.id, SessionChanges { title, ..SessionChanges::default() }).await?;
        self.store().session(&session.id).await
    }
}

/// The server-sent event for what was heard, if callers are told of it.
fn event(chatter: Chatter) -> Option<(&'static str, Value)> {
    Some(match chatter {
        Chatter::Phase(phase) => ("phase", json!({"phase": phase})),
        Chatter::Heard(Heard::Text(text)) => ("text_delta", json!({"text": text})),
        Chatter::Heard(Heard::Event(event)) => match event.body {
            EventBody::ToolStarted { call, tool, input, .. } => {
                ("tool_call", json!({"id": call, "name": tool, "arguments": input}))
            }
            EventBody::ToolFinished(it) => {
                ("tool_result", json!({"id": it.call, "outcome": it.outcome, "output": it.output}))
            }
            _ => return None,
        },
    })
}
