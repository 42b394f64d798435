//! Takes to the gate what a confined command does while it runs: a connection, or a change that no rewind could take
//! back. The sandbox holds each until it is decided.
//!
//! A command in the background may do so while no turn runs, so this writes to the log like any other client.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    sync::Arc,
};

use futures_util::FutureExt;
use parking_lot::Mutex;
use tiller_git::{Recorder, Unsaved};
use tiller_protocol::{
    Action, Answer, Approval, CallId, Decider, Decision, EventBody, ItemId, NETWORK, Result, Rule, RuleEffect,
    RuleKind, Ruling, Seq, Session, SessionId, Settings, UNSAVED,
};
use tiller_sandbox::{CallVerdict, FileCall, HostVerdict, Policy, is_mirror};
use tiller_tools::{Gate, Sandbox, Verdict, gate::names_host};
use tokio::sync::OnceCell;
use tokio_util::sync::CancellationToken;

use crate::{Engine, OnAsk, turn::UNATTENDED};

pub(crate) struct CommandGate {
    engine: Arc<Engine>,
    session: SessionId,
    /// The session's own, or its parent's.
    recorder: Mutex<Recorder>,
    command: Mutex<Arc<Command>>,
}

/// The latest command. "Allow once" holds until the next one starts.
struct Command {
    call: CallId,
    on_ask: OnAsk,
    /// Ends the command and its turn, when nobody is there to answer.
    pause: CancellationToken,
    hosts: Mutex<HashMap<Address, Arc<OnceCell<HostVerdict>>>>,
    /// Whether what lies at or under each path may be lost. The first that matches decides.
    losses: Mutex<Vec<(PathBuf, bool)>>,
    /// Held while a loss is decided, so that a command asks one question.
    deciding: tokio::sync::Mutex<()>,
    /// For the model: why a change was refused.
    refusal: Mutex<Option<String>>,
}

type Address = (String, u16);

/// What the gate goes by, as it is now.
struct Context {
    session: Session,
    settings: Arc<Settings>,
    rules: Vec<Rule>,
    policy: Policy,
}

impl CommandGate {
    pub fn new(engine: Arc<Engine>, session: SessionId, recorder: Recorder) -> Self {
        let command = Command::new(CallId::random(), OnAsk::Wait, CancellationToken::new());
        Self { engine, session, recorder: Mutex::new(recorder), command: Mutex::new(Arc::new(command)) }
    }

    pub fn record_with(&self, recorder: Recorder) {
        *self.recorder.lock() = recorder;
    }

    /// `granted` is what the person has allowed beforehand.
    pub fn begin(&self, call: CallId, on_ask: OnAsk, pause: CancellationToken, granted: &[Action]) {
        let mut command = Command::new(call, on_ask, pause);
        for action in granted {
            match action {
                Action::Connect { host, port } => {
                    let allowed = OnceCell::new_with(Some(HostVerdict::AllowNamed));
                    command.hosts.get_mut().insert((host.clone(), *port), Arc::new(allowed));
                }
                Action::Unsaved { path, .. } => command.losses.get_mut().push((path.into(), true)),
                _ => {}
            }
        }
        *self.command.lock() = Arc::new(command);
    }

    /// Why a change of the latest command's was refused, if one was.
    pub fn take_refusal(&self) -> Option<String> {
        self.command.lock().refusal.lock().take()
    }

    pub async fn connect(self: Arc<Self>, host: String, port: u16) -> HostVerdict {
        let command = self.command.lock().clone();
        let verdict = command.hosts.lock().entry((host.clone(), port)).or_default().clone();
        // A task of its own, so that a client that gives up and tries again finds the same question.
        let decided = tokio::spawn(async move {
            let judge = || async {
                self.judge_host(&command, host, port).await.unwrap_or_else(|error| HostVerdict::Refuse(error.message))
            };
            verdict.get_or_init(judge).await.clone()
        });
        decided.await.unwrap_or_else(|cause| HostVerdict::Refuse(cause.to_string()))
    }

    /// Has the files saved that a call is about to change. It blocks.
    pub fn change(self: &Arc<Self>, call: &FileCall) -> CallVerdict {
        let (command, recorder) = (self.command.lock().clone(), self.recorder.lock().clone());
        let Err(unsaved) = recorder.observe(call, &|path| command.may_lose(path) == Some(true)) else {
            return CallVerdict::Continue;
        };
        if command.may_lose(&unsaved.path) == Some(false) {
            return CallVerdict::Refuse;
        }
        let gate = self.clone();
        // A task of its own, so that the answer is logged even if the caller is killed meanwhile.
        let decide = async move { tokio::spawn(gate.decide_loss(command, unsaved)).await };
        CallVerdict::Hold(decide.map(drop).boxed())
    }

    async fn judge_host(&self, command: &Command, host: String, port: u16) -> Result<HostVerdict> {
        let context = self.context().await?;
        let is_named = context.rules.iter().any(|rule| {
            (rule.effect, rule.pattern.kind) == (RuleEffect::Allow, RuleKind::Host)
                && names_host(&rule.pattern.text, &host, port)
        });
        let is_mirror = is_mirror(&self.engine.environment(&context.settings).await, &context.policy, &host, port);
        let (gate, action) = (context.gate(), Action::Connect { host: host.clone(), port });
        let verdict =
            gate.beyond(&context.session.rights, &action).unwrap_or_else(|| gate.connect(&host, port, is_mirror));
        let verdict = self.settle(command, &context, NETWORK, action, verdict).await?;
        Ok(match verdict.decision {
            Decision::Allow if is_named || verdict.by == Decider::Person => HostVerdict::AllowNamed,
            Decision::Allow => HostVerdict::Allow,
            _ => HostVerdict::Refuse(verdict.reason),
        })
    }

    /// Leaves the decision in `command.losses`.
    async fn decide_loss(self: Arc<Self>, command: Arc<Command>, Unsaved { path, reason }: Unsaved) {
        let _alone = command.deciding.lock().await;
        if command.may_lose(&path).is_some() {
            return;
        }
        let action = Action::Unsaved { path: path.to_string_lossy().into(), why: reason };
        let judge = async {
            let context = self.context().await?;
            let verdict = context.gate().judge(&action);
            let was_asked = verdict.decision == Decision::Ask;
            let verdict = self.settle(&command, &context, UNSAVED, action, verdict).await?;
            // A rule is logged for its first file alone, and a person's answer goes for all that no rule covers.
            let mut losses = context.gate().unsaved_rules();
            losses.push((if was_asked { PathBuf::new() } else { path.clone() }, verdict.decision == Decision::Allow));
            command.losses.lock().extend(losses);
            Ok::<_, tiller_protocol::Error>(verdict)
        };
        let why = match judge.await {
            Ok(verdict) if verdict.decision == Decision::Allow => return,
            Ok(verdict) => verdict.reason,
            Err(error) => {
                command.losses.lock().push((PathBuf::new(), false));
                error.message
            }
        };
        let (path, reason) = (path.display(), reason.describe());
        *command.refusal.lock() =
            Some(format!("Tiller did not let it change {path}, which no rewind could bring back ({reason}). {why}"));
    }

    async fn context(&self) -> Result<Context> {
        let store = &self.engine.store;
        let (session, settings) = (store.session(&self.session).await?, store.settings().get()?);
        let rules = store.rules_for(&session).await?;
        let policy = self.engine.policy(&settings, session.folder(), session.mode);
        Ok(Context { session, settings, rules, policy })
    }

    /// Logs a verdict and, if it is to ask, waits for the answer. What it gives is to allow or to deny.
    async fn settle(
        &self,
        command: &Command,
        context: &Context,
        tool: &str,
        action: Action,
        verdict: Verdict,
    ) -> Result<Verdict> {
        let ruling = |Verdict { decision, by, reason, .. }: &Verdict| {
            let (call, tool, subject) = (command.call.clone(), tool.into(), action.subject());
            EventBody::GateDecided(Ruling { call, tool, subject, decision: *decision, by: *by, reason: reason.clone() })
        };
        self.engine.log(&self.session, vec![ruling(&verdict)]).await?;
        if verdict.decision != Decision::Ask {
            return Ok(verdict);
        }

        let item = ItemId::random();
        let approval = Approval {
            approval: item.clone(),
            call: command.call.clone(),
            tool: tool.into(),
            action: action.clone(),
            reason: verdict.reason.clone(),
            confined: true,
            always: verdict.always.clone(),
        };
        // Apart from its answer, which is taken only for an item that is already in the inbox.
        self.engine.log(&self.session, vec![EventBody::ApprovalRequested(approval)]).await?;
        match command.on_ask {
            OnAsk::Wait => {}
            OnAsk::Stop => command.pause.cancel(),
            OnAsk::Deny => {
                let answer = Answer::Deny { reason: Some(UNATTENDED.into()) };
                self.engine.log(&self.session, vec![EventBody::Answered { item: item.clone(), answer }]).await?;
            }
        }

        let by = if command.on_ask == OnAsk::Deny { Decider::Unattended } else { Decider::Person };
        let (decision, reason) = match self.answer(&item, context.session.last_seq).await? {
            Answer::Allow { .. } => (Decision::Allow, "The person allowed it.".into()),
            Answer::Deny { reason } => (Decision::Deny, reason.unwrap_or_else(|| "The person denied it.".into())),
            _ => return Ok(Verdict { decision: Decision::Deny, reason: "Nobody answered.".into(), ..verdict }),
        };
        let verdict = Verdict { decision, by, reason, ..verdict };
        self.engine.log(&self.session, vec![ruling(&verdict)]).await?;
        Ok(verdict)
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

impl Command {
    fn new(call: CallId, on_ask: OnAsk, pause: CancellationToken) -> Self {
        let (hosts, losses, deciding, refusal) = Default::default();
        Self { call, on_ask, pause, hosts, losses, deciding, refusal }
    }

    /// `None` if it has not been decided.
    fn may_lose(&self, path: &Path) -> Option<bool> {
        self.losses.lock().iter().find(|(covered, _)| path.starts_with(covered)).map(|(_, is_allowed)| *is_allowed)
    }
}

impl Context {
    fn gate(&self) -> Gate<'_> {
        Gate {
            mode: self.session.mode,
            rules: &self.rules,
            policy: &self.policy,
            sandbox: Sandbox::Ready,
            allow_registries: self.settings.sandbox.allow_registries,
        }
    }
}
