//! Takes to the gate what a confined command does while it runs: a connection, a use of the person's git credentials,
//! or a change to a hook or one that no rewind could take back. The sandbox holds each until it is decided.
//!
//! A command in the background may do so while no turn runs, so this writes to the log like any other client.

mod checkout;
mod connections;
mod hooks;
mod losses;
mod remotes;

use std::{
    collections::HashMap,
    sync::{Arc, Weak},
};

use parking_lot::Mutex;
use tiller_git::Recorder;
use tiller_protocol::{
    Action, Answer, Approval, CallId, Decider, Decision, EventBody, ItemId, Pattern, Remote, Result, Rule, Ruling, Seq,
    Session, SessionId, Settings,
};
use tiller_sandbox::{HostVerdict, Policy};
use tiller_tools::{
    Gate, Sandbox, Shell, Verdict,
    gate::{Grants, address_of},
};
use tokio::sync::OnceCell;
use tokio_util::sync::CancellationToken;

use self::losses::Outcomes;
pub(crate) use self::{checkout::CHECKOUT, hooks::WatchedHooks};
use crate::{Engine, OnAsk, turn::UNATTENDED};

/// How much of a command a question quotes.
const LONGEST_QUOTE: usize = 300;

/// A session's.
pub(crate) struct CommandGate {
    engine: Arc<Engine>,
    session: SessionId,
    shell: Weak<Shell>,
    /// The session's own, or its parent's.
    recorder: Mutex<Recorder>,
    latest: Mutex<Latest>,
}

/// What each new call replaces. So a job that outlives its turn is asked about as the present turn would have it, and
/// meets rules that were changed meanwhile.
struct Latest {
    call: Arc<CallGate>,
    on_ask: OnAsk,
    /// Ends the running call and its turn, when nobody is there to answer.
    pause: CancellationToken,
    verdicts: HashMap<(CallId, String, u16), Arc<OnceCell<HostVerdict>>>,
}

/// What has been decided for one call. "Allow once" holds for as long as anything runs that the call started.
pub(crate) struct CallGate {
    id: CallId,
    /// `None` for a web tool's call.
    line: Option<String>,
    /// What the person has allowed beforehand.
    granted: Vec<Action>,
    /// By the rules that the question offered.
    answers: Mutex<HashMap<Vec<Pattern>, Arc<OnceCell<Verdict>>>>,
    grants: Mutex<Grants>,
    /// Held while a use of the person's credentials is decided.
    denied_remotes: tokio::sync::Mutex<Vec<(Remote, Verdict)>>,
    losses: Mutex<Outcomes>,
    /// For its changes to the rest of the checkout.
    beyond: Mutex<Outcomes>,
    /// Held while a change is decided, so that a command asks one question.
    deciding: tokio::sync::Mutex<()>,
}

/// What the gate goes by, as it is now.
struct Context {
    session: Session,
    settings: Arc<Settings>,
    rules: Vec<Rule>,
    policy: Policy,
}

impl CommandGate {
    pub fn new(engine: Arc<Engine>, session: SessionId, shell: Weak<Shell>, recorder: Recorder) -> Self {
        let call = Arc::new(CallGate::new(CallId::random(), None, &[]));
        let latest = Latest { call, on_ask: OnAsk::Wait, pause: CancellationToken::new(), verdicts: HashMap::new() };
        Self { engine, session, shell, recorder: Mutex::new(recorder), latest: Mutex::new(latest) }
    }

    pub fn record_with(&self, recorder: Recorder) {
        *self.recorder.lock() = recorder;
    }

    /// For a call that runs a command or reaches the web.
    pub fn begin(&self, call: Arc<CallGate>, on_ask: OnAsk, pause: CancellationToken) {
        *self.latest.lock() = Latest { call, on_ask, pause, verdicts: HashMap::new() };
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
        call: &CallGate,
        context: &Context,
        tool: &str,
        action: Action,
        verdict: Verdict,
    ) -> Result<Verdict> {
        let ruling = |Verdict { decision, by, reason, .. }: &Verdict| {
            let (call, tool, subject) = (call.id.clone(), tool.into(), action.subject());
            EventBody::GateDecided(Ruling {
                call,
                tool,
                subject,
                decision: *decision,
                by: *by,
                reason: reason.clone().into(),
            })
        };
        self.engine.log(&self.session, vec![ruling(&verdict)]).await?;
        if verdict.decision != Decision::Ask {
            return Ok(verdict);
        }

        let item = ItemId::random();
        let approval = Approval {
            approval: item.clone(),
            call: call.id.clone(),
            tool: tool.into(),
            action: action.clone(),
            reason: call.naming_command(&verdict.reason).into(),
            confined: true,
            always: verdict.always.clone(),
            once_per_session: verdict.once_per_session,
        };
        // Apart from its answer, which is taken only for an item that is already in the inbox.
        self.engine.log(&self.session, vec![EventBody::ApprovalRequested(approval)]).await?;
        let (on_ask, pause) = {
            let latest = self.latest.lock();
            (latest.on_ask, latest.pause.clone())
        };
        match on_ask {
            OnAsk::Wait => {}
            OnAsk::Stop => pause.cancel(),
            OnAsk::Deny => {
                let answer = Answer::Unattended;
                self.engine.log(&self.session, vec![EventBody::Answered { item: item.clone(), answer }]).await?;
            }
        }

        let answer = self.answer(&item, context.session.last_seq).await?;
        let by = if answer == Answer::Unattended { Decider::Unattended } else { Decider::Person };
        let (decision, reason) = match answer {
            Answer::Allow { .. } => (Decision::Allow, "The person allowed it.".into()),
            Answer::Unattended => (Decision::Deny, UNATTENDED.into()),
            Answer::Deny { reason } => {
                (Decision::Deny, format!("The person denied it. {}", reason.unwrap_or_default()).trim_end().into())
            }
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

impl CallGate {
    pub fn new(id: CallId, line: Option<String>, granted: &[Action]) -> Self {
        let may_be_lost = |action: &Action| match action {
            Action::Unsaved { path, .. } => Some((path.into(), Ok(()))),
            _ => None,
        };
        let losses = Mutex::new(granted.iter().filter_map(may_be_lost).collect());
        Self {
            id,
            line,
            granted: granted.into(),
            answers: Mutex::default(),
            grants: Mutex::default(),
            denied_remotes: Default::default(),
            losses,
            beyond: Mutex::default(),
            deciding: Default::default(),
        }
    }

    /// Takes in what was allowed with the command itself. `is_approved` says that the person was shown it.
    pub fn allowing(mut self, command: &Action, is_approved: bool) -> Self {
        let mut grants = Grants::of(command, is_approved);
        for action in &self.granted {
            if let Action::Remote { remote } = action {
                grants.add(remote.clone());
            }
        }
        // Submodules and large files come from the same host.
        if let (Action::Command { remotes, .. }, true) = (command, is_approved) {
            let web = remotes.iter().filter(|remote| remote.target.starts_with("http"));
            self.granted.extend(web.filter_map(address_of).map(|(host, port)| Action::Connect { host, port }));
        }
        Self { grants: Mutex::new(grants), ..self }
    }

    fn naming_command(&self, reason: &str) -> String {
        let Some(line) = &self.line else { return reason.into() };
        let line = line.split_whitespace().collect::<Vec<_>>().join(" ");
        let quoted = tiller_secrets::cut::head(&line, LONGEST_QUOTE);
        let more = if quoted.len() < line.len() { " …" } else { "" };
        format!("{reason} The command is `{quoted}{more}`.")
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
