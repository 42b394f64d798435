//! The two tools that hand a task to a subagent.

use std::sync::Arc;

use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Deserialize;
use tiller_agent::{Finished, TurnContext};
use tiller_protocol::{Agent, Detail, Effect, Outcome, Result, Session, ToolKind, ToolSpec, TurnStatus};
use tiller_providers::role_or;
use tiller_secrets::cut;
use tiller_sessions::{ChildTask, Sessions, agents::ListedAgent};
use tiller_tools::{Concurrency, NestedCall, Output, Prepared, Tool, ToolContext, ToolError, ToolInfo};

use super::{
    ledger::{ChildOutcome, Difficulty, Ledgers},
    run_child, tiers,
};

const SUBAGENT_INSTRUCTIONS: &str =
    "Another agent gave you this task, and sees only your final answer. Make it complete and short.";
const STARTED_IN_BACKGROUND: &str =
    "It runs in the background. Its answer will reach you by itself: go on, or stop and wait.";
const LONGEST_AGENT_LIST: usize = 2000;
const LONGEST_DESCRIPTION: usize = 160;

#[derive(Deserialize, JsonSchema)]
pub struct Input {
    task: String,
    /// Default: a general one
    agent: Option<String>,
    /// Go on meanwhile; the answer arrives by itself
    background: Option<bool>,
    /// Work on a copy of the files
    worktree: Option<bool>,
    /// Why it needs a stronger model
    hard: Option<Vec<Difficulty>>,
}

pub struct DelegateTool {
    delegator: Delegator,
    /// A line for each agent that the model can choose.
    agent_list: String,
}

impl DelegateTool {
    pub fn new(delegator: Delegator, ledgers: Ledgers, agents: &[ListedAgent]) -> Self {
        let mut agent_list = String::new();
        for ListedAgent { entry, definition } in agents {
            if definition.is_ok() && agent_list.len() < LONGEST_AGENT_LIST {
                agent_list += &format!("\n{}: {}", entry.name, cut::head(&entry.description, LONGEST_DESCRIPTION));
            }
        }
        Self { delegator: Delegator { ledgers: Some(Arc::new(ledgers.into())), ..delegator }, agent_list }
    }
}

impl Tool for DelegateTool {
    const INFO: ToolInfo = ToolInfo::new("delegate", Effect::Nested, ToolKind::Other)
        .aliases(&["task", "agent"])
        .concurrency(Concurrency::WithSameTool);
    const DESCRIPTION: &str = "Give a self-contained task to a subagent, which sees nothing else, and get its answer. A task allows only a few.";
    type Input = Input;

    fn refine(&self, spec: &mut ToolSpec) {
        if let serde_json::Value::String(description) = &mut spec.parameters["properties"]["agent"]["description"] {
            *description += &self.agent_list;
        }
    }

    async fn prepare(&self, input: Input, _: ToolContext) -> Result<Prepared, ToolError> {
        self.delegator.prepare(input).await
    }
}

/// Only a script can call it.
pub struct AgentTool(pub(super) Delegator);

impl Tool for AgentTool {
    const INFO: ToolInfo = ToolInfo::new("agent", Effect::Nested, ToolKind::Other);
    const DESCRIPTION: &str = "Give a self-contained task to a subagent, and get its answer.";
    type Input = Input;

    async fn prepare(&self, input: Input, _: ToolContext) -> Result<Prepared, ToolError> {
        self.0.prepare(input).await
    }
}

#[derive(Clone)]
pub struct Delegator {
    pub sessions: Sessions,
    pub turn: Arc<TurnContext>,
    /// A script's agents are on no ledger.
    pub ledgers: Option<Arc<Mutex<Ledgers>>>,
}

impl Delegator {
    async fn prepare(&self, input: Input) -> Result<Prepared, ToolError> {
        if input.task.trim().is_empty() {
            return Err("`task` is empty.".into());
        }
        let agent = self.find_agent(input.agent.as_deref()).await.map_err(|error| error.message)?;
        let background = (input.background == Some(true)).then(|| STARTED_IN_BACKGROUND.into());
        let delegator = self.clone();
        Ok(Prepared::nested(background, move |nested| {
            // Outside the future, so that the calls of one reply reach the ledger in their order.
            let task = delegator.reserve(&nested, agent, input);
            async move {
                match task {
                    Ok(task) => delegator.run(&nested, task).await,
                    Err(why) => Some(Output::error(why)),
                }
            }
        }))
    }

    async fn find_agent(&self, name: Option<&str>) -> Result<Agent> {
        let mut agent = match name.filter(|name| !name.is_empty()) {
            Some(name) => {
                let listed =
                    self.sessions.agents().find_listed(name, self.turn.session.folder(), self.turn.is_trusted).await?;
                listed.definition?.agent
            }
            None => Agent { name: "subagent".into(), ..Agent::default() },
        };
        agent.instructions = format!("{}\n{SUBAGENT_INSTRUCTIONS}", agent.instructions);
        Ok(agent)
    }

    /// Chooses the child's model, and enters the call in the ledger.
    fn reserve(&self, nested: &NestedCall, agent: Agent, input: Input) -> Result<ChildTask, ToolError> {
        let settings = self.sessions.settings().map_err(|error| error.message)?;
        let parent_model = &self.turn.session.model;
        let usual = role_or(&settings, "execution", parent_model);
        let inherited = if agent.model.is_some() { parent_model } else { &usual };
        let model = self.sessions.agents().model_of(&agent, inherited).map_err(|error| error.message)?;
        let mut task =
            ChildTask { agent, task: input.task, model, worktree: input.worktree == Some(true), charge: None };
        if let Some(ledgers) = &self.ledgers {
            let mut ledgers = ledgers.lock();
            let ledger = ledgers.for_call(&nested.call, nested.task);
            if task.agent.model.is_none() {
                task.model = tiers::model(&settings, ledger.pick(&input.hard.unwrap_or_default()), usual);
            }
            let charge = tiers::charge(&settings, &task.model);
            ledger.reserve(&nested.call, charge, &settings.delegation)?;
            task.charge = Some(charge);
        }
        Ok(task)
    }

    /// `None` while the child waits for a person.
    async fn run(&self, nested: &NestedCall, task: ChildTask) -> Option<Output> {
        let ran = run_child(&self.sessions, &self.turn, nested, task).await;
        if let Some(ledgers) = &self.ledgers {
            let outcome = match &ran {
                Ok((_, finished)) => ChildOutcome::of(finished.status, finished.error.as_ref()),
                Err(_) => ChildOutcome::Interrupted,
            };
            ledgers.lock().settle(&nested.call, outcome);
        }
        match ran {
            Ok((child, finished)) => self.report(child, finished),
            Err(error) => Some(Output::error(error.message)),
        }
    }

    /// What the parent is told.
    fn report(&self, child: Session, Finished { status, mut text, error }: Finished) -> Option<Output> {
        let outcome = match status {
            TurnStatus::Waiting => return None,
            TurnStatus::Done => Outcome::Ok,
            TurnStatus::Interrupted => Outcome::Cancelled,
            TurnStatus::Failed | TurnStatus::Budget => Outcome::Error,
        };
        if outcome != Outcome::Ok {
            let why = error.as_ref().map_or("It was stopped.", |error| error.message.english());
            text = format!("The subagent did not finish. {why}\n{text}");
        }
        if let Some(own) = child.checkout.filter(|own| Some(own) != self.turn.session.checkout.as_ref()) {
            text += &format!("\n[Its changes are in the worktree `{}`, at {}.]", own.worktree, own.folder);
        }
        Some(Output { outcome, ..Output::new(text, Detail::Delegated { child: child.id }) })
    }
}
