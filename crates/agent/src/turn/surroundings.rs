//! The settings, boundaries and sandbox that a turn works under. A person may change them meanwhile.

use std::{sync::Arc, time::Duration};

use futures_util::{
    FutureExt,
    future::{BoxFuture, Shared},
};
use tiller_protocol::{Error, EventBody, Mode, NoticeKind, ReminderKind, Result, Settings};
use tiller_sandbox::Unavailable;
use tiller_tools::{Gate, Sandbox, ToolContext};

use super::{Turn, TurnOptions};
use crate::{Engine, SessionRuntime, TurnContext, instructions, journal::Journal};

/// Lets the request leave before the sandbox's start takes this thread.
pub(super) const HEAD_START: Duration = Duration::from_millis(3);

pub(super) struct Surroundings {
    pub settings: Arc<Settings>,
    pub tool_context: ToolContext,
    mode: Mode,
    /// Starts the sandbox when it is first polled.
    started: Shared<BoxFuture<'static, Result<(), Unavailable>>>,
}

impl Surroundings {
    pub async fn new(engine: &Engine, runtime: &SessionRuntime, journal: &Journal, settings: Arc<Settings>) -> Self {
        let mode = journal.session.mode;
        let mut policy = engine.policy_for(&settings, &journal.session);
        // Seatbelt cannot ask as a command connects. A change of these restarts the sandbox, so no other system gets them.
        if cfg!(target_os = "macos") {
            let rules = engine.store.rules_for(&journal.session).await.unwrap_or_default();
            let gate = Gate { mode, rules: &rules, policy: &policy, sandbox: Sandbox::Ready, allow_registries: false };
            let ports = gate.open_ports(&journal.session.rights);
            policy = policy.ports(ports);
        }
        let tool_context = ToolContext {
            policy: Arc::new(policy),
            environment: engine.agents_environment(&settings, &journal.session).await,
            shell: runtime.shell.clone(),
            blobs: engine.store.blobs().clone(),
            versions: journal.state.versions.clone(),
            masker: engine.masker().await,
        };
        let ToolContext { shell, environment, policy, .. } = tool_context.clone();
        let started = async move { shell.runner(&environment, Some(&policy)).await.warm_up().await };
        Self { settings, tool_context, mode, started: started.boxed().shared() }
    }

    /// Whether Tiller sees each change that a confined command makes, or it can make none.
    pub fn is_observed(&self) -> impl Future<Output = bool> + use<> {
        let (ToolContext { shell, environment, policy, .. }, started) =
            (self.tool_context.clone(), self.started.clone());
        let is_read_only = self.mode == Mode::Plan;
        async move {
            is_read_only
                || (started.await.is_ok() && shell.runner(&environment, Some(&policy)).await.is_observed().await)
        }
    }
}

impl Turn {
    /// Takes in a change of mode or settings. While the file is broken the old ones stay, and no call passes.
    pub(super) async fn look_around(&mut self) -> Result<()> {
        let settings = self.engine.store.settings().get().unwrap_or_else(|_| self.around.settings.clone());
        let mode = self.journal.session.mode;
        if mode == self.around.mode && Arc::ptr_eq(&settings, &self.around.settings) {
            return Ok(());
        }
        self.around = Surroundings::new(&self.engine, &self.runtime, &self.journal, settings).await;
        self.append(Vec::from_iter(self.situation_reminder())).await
    }

    /// Logs the instructions and tools if they have changed, and what the person should know of them.
    pub(super) async fn brief_model(&mut self) -> Result<()> {
        let (mut text, mut notices) = (instructions::opening(self.around.tool_context.policy.workspace()), Vec::new());
        self.equip().await?;
        text += &self.setup.instructions;
        text.extend(self.journal.state.agent.as_deref().map(instructions::of_agent));
        self.engine.masker_for(&self.journal.session.id).await?.mask_in_place(&mut text);
        notices.append(&mut self.setup.notices);
        let tools: Vec<_> = self.setup.tools.iter().map(|tool| tool.spec()).collect();

        let warnings = self.engine.providers.warnings(&self.around.settings, &self.model());
        notices.extend(warnings.into_iter().map(|warning| EventBody::notice(NoticeKind::Model, warning)));
        if self.engine.launch.external_sandbox {
            let external = "The sandbox is external: the container around Tiller is the boundary of its commands.";
            notices.push(EventBody::notice(NoticeKind::Sandbox, external));
        }
        let state = &self.journal.state;
        let mut bodies = notices;
        bodies.retain(|it| !matches!(it, EventBody::Notice { text, .. } if state.notices.contains(text.english())));

        let rest = state.conversation.instructions().strip_prefix(&text);
        if rest.is_some_and(|situation| !situation.contains('\n')) && state.conversation.tools() == tools {
            bodies.extend(self.situation_reminder());
        } else {
            bodies.push(EventBody::ContextSet { instructions: text + &self.situation(), tools });
        }
        self.append(bodies).await
    }

    async fn equip(&mut self) -> Result<()> {
        let Journal { session, state, .. } = &self.journal;
        let turn_context = TurnContext {
            session: session.clone(),
            agent: state.agent.clone(),
            settings: self.around.settings.clone(),
            tool_context: self.around.tool_context.clone(),
            is_trusted: self.is_trusted,
            child_options: TurnOptions {
                on_ask: self.on_ask,
                limits: self.budget.limits.clone(),
                recorder: Some(self.recorder.clone()),
            },
        };
        for provider in &self.providers {
            provider.provide(&turn_context, state, &mut self.setup).await?;
        }
        let mut provided = self.setup.tools.iter().chain(&self.setup.script_tools);
        if let Some(tool) = provided.find(|tool| self.engine.tools.info(tool.name()).is_none()) {
            return Err(Error::internal(format!("the tool `{}` is not declared in the registry", tool.name())));
        }
        self.setup.tools.splice(..0, self.engine.tools.shared().iter().cloned());
        self.setup.tools.retain(|tool| tool.info().checks_rights_itself || session.rights.allows_tool(tool.name()));
        // The setup may have come upon keys that no command should inherit.
        if !self
            .engine
            .agents_environment(&turn_context.settings, &turn_context.session)
            .await
            .iter()
            .eq(turn_context.tool_context.environment.iter())
        {
            self.around = Surroundings::new(&self.engine, &self.runtime, &self.journal, turn_context.settings).await;
        }
        Ok(())
    }

    /// Starts the sandbox while the model thinks.
    pub(super) fn warm_up(&self) {
        if self.uses_sandbox() && self.around.started.peek().is_none() {
            let started = self.around.started.clone();
            tokio::spawn(tokio::time::sleep(HEAD_START).then(|()| started));
        }
    }

    pub(super) async fn sandbox(&mut self) -> Result<Sandbox> {
        if !self.uses_sandbox() {
            return Ok(if self.engine.launch.external_sandbox { Sandbox::External } else { Sandbox::Missing });
        }
        let Err(unavailable) = self.around.started.clone().await else { return Ok(Sandbox::Ready) };
        let why = format!("Commands cannot be confined, so each one asks first. {unavailable}");
        self.mention(NoticeKind::Sandbox, why).await?;
        Ok(Sandbox::Missing)
    }

    pub(super) fn uses_sandbox(&self) -> bool {
        self.around.mode != Mode::Full && !self.engine.launch.external_sandbox
    }

    fn situation(&self) -> String {
        let ToolContext { policy, environment, .. } = &self.around.tool_context;
        let is_confined = cfg!(unix) && self.uses_sandbox();
        instructions::situation(
            self.around.mode,
            is_confined.then(|| policy.withheld_variables(environment)).as_deref(),
        )
    }

    pub(super) fn situation_reminder(&self) -> Option<EventBody> {
        let text = self.situation();
        (text != self.journal.state.situation)
            .then_some(EventBody::Reminder { text, kind: Some(ReminderKind::Situation) })
    }
}
