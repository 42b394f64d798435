//! The one place where a [`Gate`] is put together, from the saved rules, the settings and an agent's rights.

use std::{collections::HashMap, path::Path, sync::Arc};

use futures_util::FutureExt;
use tiller_protocol::{
    Action, CallId, Decider, Decision, Diff, EventBody, Mode, NETWORK, Result, Rights, Rule, RuleEffect, RuleKind,
    RuleScope, Session, SessionId, Settings, Skipped, text,
};
use tiller_sandbox::{Decide, Environment, HostVerdict, Policy, Zone, is_mirror};
use tiller_secrets::Masker;
use tiller_store::Store;

use super::{Endpoint, Gate, PathRules, Sandbox, Verdict};
use crate::read_secret_file;

/// Judges the actions of a session or a workspace by the rules as they were when it was made, and records its
/// decisions for the audit. Make a new one for each call, since a person may change the rules at any time.
///
/// Whoever acts on a verdict has it recorded first: by [`Self::record`], or as its [`Verdict::ruling`] in the same write
/// as the call's start.
#[derive(Clone)]
pub struct Gatekeeper {
    store: Store,
    masker: Masker,
    owner: Owner,
    mode: Mode,
    rights: Rights,
    rules: Arc<[Rule]>,
    policy: Arc<Policy>,
    sandbox: Sandbox,
    allow_registries: bool,
}

/// Whose audit the decisions go to.
#[derive(Clone)]
enum Owner {
    Session(SessionId),
    Workspace(String),
}

impl Gatekeeper {
    pub async fn for_session(
        store: &Store,
        masker: Masker,
        settings: &Settings,
        session: &Session,
        policy: Arc<Policy>,
    ) -> Result<Self> {
        Ok(Self {
            store: store.clone(),
            masker,
            owner: Owner::Session(session.id.clone()),
            mode: session.mode,
            rights: session.rights.clone(),
            rules: store.rules_for(session).await?.into(),
            policy,
            sandbox: Sandbox::Ready,
            allow_registries: settings.sandbox.allow_registries,
        })
    }

    /// For a command that Tiller runs for the person, outside any session.
    pub async fn for_workspace(
        store: &Store,
        masker: Masker,
        settings: &Settings,
        workspace: &str,
        rights: Rights,
        policy: Arc<Policy>,
    ) -> Result<Self> {
        let applies = |rule: &Rule| match &rule.scope {
            RuleScope::Everywhere => true,
            RuleScope::Workspace { workspace: scope } => scope == workspace,
            RuleScope::Session { .. } => false,
        };
        Ok(Self {
            store: store.clone(),
            masker,
            owner: Owner::Workspace(workspace.into()),
            mode: Mode::Auto,
            rights,
            rules: store.rules().await?.into_iter().filter(applies).collect(),
            policy,
            sandbox: Sandbox::Ready,
            allow_registries: settings.sandbox.allow_registries,
        })
    }

    pub fn in_mode(self, mode: Mode) -> Self {
        Self { mode, ..self }
    }

    /// Says what would confine a command. Without this, it is Tiller's sandbox.
    pub fn with_sandbox(self, sandbox: Sandbox) -> Self {
        Self { sandbox, ..self }
    }

    pub fn policy(&self) -> &Policy {
        &self.policy
    }

    fn gate(&self) -> Gate<'_> {
        Gate {
            mode: self.mode,
            rules: &self.rules,
            policy: &self.policy,
            sandbox: self.sandbox,
            allow_registries: self.allow_registries,
        }
    }

    /// An agent's rights come before the mode, the rules and the person.
    fn within_rights(&self, action: &Action, judge: impl FnOnce(&Gate) -> Verdict) -> Verdict {
        let gate = self.gate();
        gate.refusal_by_rights(&self.rights, action).unwrap_or_else(|| judge(&gate))
    }

    pub fn judge(&self, action: &Action) -> Verdict {
        self.within_rights(action, |gate| gate.judge(action))
    }

    pub fn judge_connection(&self, host: &str, port: u16, endpoint: &Endpoint) -> Verdict {
        self.within_rights(&Action::Connect { host: host.into(), port }, |gate| gate.connect(host, port, endpoint))
    }

    /// For a change that a command has made to its copy of a hook folder.
    pub fn judge_hook_change(&self, path: &Path) -> Verdict {
        self.within_rights(&write_to(path), |gate| gate.hook_change(path))
    }

    /// For a running command's change outside the workspace, in the checkout that the workspace is a subfolder of.
    pub fn judge_checkout_change(&self, path: &Path) -> Verdict {
        self.within_rights(&write_to(path), |gate| gate.checkout_change(path))
    }

    /// For a command that nobody observes, when its checkpoint has no copy of these files.
    pub fn judge_uncovered(&self, uncovered: &[Skipped]) -> Verdict {
        self.gate().uncovered(uncovered)
    }

    pub fn path_rules(&self, kind: RuleKind) -> PathRules {
        self.gate().path_rules(kind)
    }

    /// The ports of this machine that rules open.
    pub fn open_ports(&self) -> Vec<u16> {
        self.gate().open_ports(&self.rights)
    }

    /// Writes a decision to the session's log, or else straight to the workspace's audit.
    pub async fn record(&self, call: &CallId, tool: &str, action: &Action, verdict: &Verdict) -> Result<()> {
        let mut ruling = verdict.ruling(call, tool, self.masker.mask_known(&action.subject()).into_owned());
        ruling.reason = ruling.reason.masked(&|words| self.masker.mask_known(words));
        match &self.owner {
            Owner::Session(session) => self.store.append(session, vec![EventBody::GateDecided(ruling)]).await.map(drop),
            Owner::Workspace(workspace) => self.store.audit_workspace(workspace.clone(), ruling).await,
        }
    }

    /// What the sandbox is told of a connection that has been allowed or denied.
    pub fn host_verdict(&self, host: &str, port: u16, verdict: Verdict) -> HostVerdict {
        if verdict.decision != Decision::Allow {
            HostVerdict::Refuse(verdict.reason.into())
        } else if verdict.by == Decider::Person || self.gate().is_named(host, port) {
            HostVerdict::AllowNamed
        } else {
            HostVerdict::Allow
        }
    }

    /// Decides the connections of one command that nobody can be asked about: a host is open if a rule or a setting
    /// says so. Each host is recorded once, and one whose decision cannot be recorded is refused.
    pub fn decide_by_rules(self, environment: Environment) -> Decide {
        let call = CallId::random();
        let decided = Arc::new(tokio::sync::Mutex::new(HashMap::new()));
        Arc::new(move |host, port| {
            let keeper = self.clone();
            let call = call.clone();
            let decided = decided.clone();
            let is_mirror = is_mirror(&environment, &self.policy, &host, port);
            async move {
                let mut decided = decided.lock().await;
                let key = (host, port);
                if let Some(verdict) = decided.get(&key) {
                    return HostVerdict::clone(verdict);
                }
                let endpoint = if is_mirror { Endpoint::Mirror } else { Endpoint::Unknown };
                let verdict = keeper.decide_unasked(&call, &key.0, port, &endpoint).await;
                let verdict = verdict.unwrap_or_else(|error| HostVerdict::Refuse(error.message.into()));
                decided.insert(key, verdict.clone());
                verdict
            }
            .boxed()
        })
    }

    async fn decide_unasked(&self, call: &CallId, host: &str, port: u16, endpoint: &Endpoint) -> Result<HostVerdict> {
        let mut verdict = self.judge_connection(host, port, endpoint);
        if verdict.decision == Decision::Ask {
            let reason = text!("allow-host-advice", host);
            verdict = Verdict { decision: Decision::Deny, by: Decider::Unattended, reason, ..verdict };
        }
        self.record(call, NETWORK, &Action::Connect { host: host.into(), port }, &verdict).await?;
        Ok(self.host_verdict(host, port, verdict))
    }

    /// Whether a rule lets the model see the secrets of any file.
    pub fn reveals_secrets(&self) -> bool {
        self.gate().rules(RuleEffect::Allow, RuleKind::Reveal).next().is_some()
    }

    /// A masker that leaves alone the secrets of the files that rules reveal.
    pub async fn masker(&self) -> Result<Masker> {
        if !self.reveals_secrets() {
            return Ok(self.masker.clone());
        }
        let keeper = self.clone();
        tiller_io::blocking(move || Ok(keeper.read_revealed_files())).await
    }

    fn read_revealed_files(&self) -> Masker {
        let gate = self.gate();
        // Not through a link: an agent could put one in the revealed file's place.
        let files =
            |effect| gate.rules(effect, RuleKind::Reveal).map(|rule| self.policy.access_entry(&rule.pattern.text));
        let mut masker = self.masker.clone();
        for file in files(RuleEffect::Allow) {
            let is_barred = file.zone == Zone::Secret || files(RuleEffect::Deny).any(|denied| denied.path == file.path);
            if !is_barred && let Some(text) = read_secret_file(&file.path) {
                masker.reveal(&file.path, &text);
            }
        }
        masker
    }
}

/// A change to a file whose new text is not known.
pub fn write_to(path: &Path) -> Action {
    Action::Write { path: path.to_string_lossy().into(), diff: Diff::default() }
}
