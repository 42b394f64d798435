//! Takes a confined command's connections to the gate. The proxy holds each until it is decided.
//!
//! A command in the background may connect while no turn runs, so this writes to the log like any
//! other client.

use std::{collections::HashMap, sync::Arc};

use parking_lot::Mutex;
use tiller_protocol::{
    Action, Answer, Approval, CallId, Decider, Decision, EventBody, ItemId, NETWORK, Result, RuleEffect, RuleKind,
    Ruling, Seq, SessionId,
};
use tiller_sandbox::{HostVerdict, is_mirror};
use tiller_tools::{Gate, Sandbox, gate::names_host};
use tokio::sync::OnceCell;
use tokio_util::sync::CancellationToken;

use crate::{Engine, OnAsk, turn::UNATTENDED};

pub(crate) struct Hosts {
    engine: Arc<Engine>,
    session: SessionId,
    command: Mutex<Arc<Command>>,
}

/// The latest command. "Allow once" holds until the next one starts.
struct Command {
    call: CallId,
    on_ask: OnAsk,
    /// Ends the command and its turn, when nobody is there to answer.
    pause: CancellationToken,
    verdicts: Mutex<HashMap<Address, Arc<OnceCell<HostVerdict>>>>,
}

type Address = (String, u16);

impl Hosts {
    pub fn new(engine: Arc<Engine>, session: SessionId) -> Self {
        let (pause, verdicts) = (CancellationToken::new(), Mutex::default());
        let command = Command { call: CallId::random(), on_ask: OnAsk::Wait, pause, verdicts };
        Self { engine, session, command: Mutex::new(Arc::new(command)) }
    }

    pub fn begin(&self, call: CallId, on_ask: OnAsk, pause: CancellationToken, granted: Vec<Address>) {
        let allowed = |address| (address, Arc::new(OnceCell::new_with(Some(HostVerdict::AllowNamed))));
        let verdicts = Mutex::new(granted.into_iter().map(allowed).collect());
        *self.command.lock() = Arc::new(Command { call, on_ask, pause, verdicts });
    }

    pub async fn decide(self: Arc<Self>, host: String, port: u16) -> HostVerdict {
        let command = self.command.lock().clone();
        let verdict = command.verdicts.lock().entry((host.clone(), port)).or_default().clone();
        // A task of its own, so that a client that gives up and tries again finds the same question.
        let decided = tokio::spawn(async move {
            let judge = || async {
                self.judge(&command, host, port).await.unwrap_or_else(|error| HostVerdict::Refuse(error.message))
            };
            verdict.get_or_init(judge).await.clone()
        });
        decided.await.unwrap_or_else(|cause| HostVerdict::Refuse(cause.to_string()))
    }

    async fn judge(&self, command: &Command, host: String, port: u16) -> Result<HostVerdict> {
        let store = &self.engine.store;
        let (session, settings) = (store.session(&self.session).await?, store.settings().get()?);
        let rules = store.rules_for(&session).await?;
        let is_named = rules.iter().any(|rule| {
            (rule.effect, rule.pattern.kind) == (RuleEffect::Allow, RuleKind::Host)
                && names_host(&rule.pattern.text, &host, port)
        });
        let policy = self.engine.policy(&settings, session.folder(), session.mode);
        let is_mirror = is_mirror(&self.engine.environment(&settings).await, &policy, &host, port);
        let gate = Gate {
            mode: session.mode,
            rules: &rules,
            policy: &policy,
            sandbox: Sandbox::Ready,
            allow_registries: settings.sandbox.allow_registries,
        };
        let action = Action::Connect { host: host.clone(), port };
        let verdict = gate.beyond(&session.rights, &action).unwrap_or_else(|| gate.connect(&host, port, is_mirror));
        let ruling = |decision, by, reason: &str| {
            let (call, subject) = (command.call.clone(), action.subject());
            EventBody::GateDecided(Ruling { call, tool: NETWORK.into(), subject, decision, by, reason: reason.into() })
        };

        let mut bodies = vec![ruling(verdict.decision, verdict.by, &verdict.reason)];
        if verdict.decision != Decision::Ask {
            self.engine.log(&self.session, bodies).await?;
            return Ok(match verdict.decision {
                Decision::Allow if is_named => HostVerdict::AllowNamed,
                Decision::Allow => HostVerdict::Allow,
                _ => HostVerdict::Refuse(verdict.reason),
            });
        }
        let item = ItemId::random();
        bodies.push(EventBody::ApprovalRequested(Approval {
            approval: item.clone(),
            call: command.call.clone(),
            tool: NETWORK.into(),
            action: action.clone(),
            reason: verdict.reason,
            confined: true,
            always: verdict.always,
        }));
        if command.on_ask == OnAsk::Deny {
            bodies.push(EventBody::Answered {
                item: item.clone(),
                answer: Answer::Deny { reason: Some(UNATTENDED.into()) },
            });
        }
        // One at a time: an answer is taken only for an item that is already in the inbox.
        for body in bodies {
            self.engine.log(&self.session, vec![body]).await?;
        }
        if command.on_ask == OnAsk::Stop {
            command.pause.cancel();
        }

        let by = if command.on_ask == OnAsk::Deny { Decider::Unattended } else { Decider::Person };
        let (decision, reason) = match self.answer(&item, session.last_seq).await? {
            Answer::Allow { .. } => (Decision::Allow, "The person allowed it.".into()),
            Answer::Deny { reason } => (Decision::Deny, reason.unwrap_or_else(|| "The person denied it.".into())),
            _ => return Ok(HostVerdict::Refuse("Nobody answered.".into())),
        };
        self.engine.log(&self.session, vec![ruling(decision, by, &reason)]).await?;
        Ok(if decision == Decision::Allow { HostVerdict::AllowNamed } else { HostVerdict::Refuse(reason) })
    }

    async fn answer(&self, wanted: &ItemId, after: Seq) -> Result<Answer> {
        let mut follower = self.engine.store.follow(&self.session, after);
        loop {
            for event in follower.next().await? {
                match event.body {
                    EventBody::Answered { item, answer } if item == *wanted => return Ok(answer),
                    EventBody::Branched { .. } => return Ok(Answer::Expired),
                    _ => {}
                }
            }
        }
    }
}
