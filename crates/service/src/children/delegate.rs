//! `delegate`, which the ledger binds, and a script's `agent`, which the script's own limit does.

use std::sync::Arc;

use futures_util::{FutureExt, future::BoxFuture};
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Value, json};
use tiller_agent::TurnContext;
use tiller_orchestration::ledger::{Difficulty, Ending, Entry, Ledger};
use tiller_protocol::{
    Agent, Effect, Error, ErrorCode, Event, EventBody, EventQuery, Purpose, Result, Seq, Session, ToolKind, ToolSpec,
    TurnStatus,
};
use tiller_providers::role_or;
use tiller_tools::{
    Concurrency, DynTool, NestedCall, Output, Prepared, ToolContext, ToolError, ToolInfo, arguments, spec,
};

use super::{Errand, receipt, tiers};
use crate::Service;

const SUBAGENT: &str = "Another agent gave you this task, and sees only your final answer. Make it complete and short.";
const LONGEST_LIST: usize = 2000;
/// Only a few notices can follow the end of a child's turn.
const LAST_EVENTS: u32 = 16;

#[derive(Clone)]
pub(crate) struct Delegate {
    service: Service,
    turn_context: Arc<TurnContext>,
    /// The agents, for the model to choose from.
    list: String,
    /// By the person's task. A script's `agent` has none.
    ledgers: Option<Arc<Mutex<Ledgers>>>,
}

type Ledgers = std::collections::HashMap<Seq, Ledger>;

#[derive(Deserialize)]
struct Input {
    task: String,
    agent: Option<String>,
    background: Option<bool>,
    worktree: Option<bool>,
    hard: Option<Vec<Difficulty>>,
}

impl Delegate {
    pub async fn pair(service: Service, turn_context: TurnContext) -> Result<(Self, Self)> {
        let mut list = String::new();
        for found in service.agents(turn_context.session.folder(), turn_context.is_trusted).await? {
            let (name, description) = (found.entry.name, found.entry.description);
            if found.definition.is_ok() && list.len() < LONGEST_LIST {
                list += &format!("\n{name}: {}", tiller_secrets::cut::head(&description, 160));
            }
        }
        let mut ledgers = Ledgers::new();
        for child in service.children().of(&turn_context.session.id).await? {
            if let Purpose::Child(it) = &child.purpose
                && let Some(charge) = it.charge
            {
                let ending = Some(logged_ending(&service, &child).await?);
                ledgers.entry(it.task).or_default().entries.push(Entry { call: it.call.clone(), charge, ending });
            }
        }
        let delegate =
            Self { service, turn_context: turn_context.into(), list, ledgers: Some(Arc::new(ledgers.into())) };
        Ok((delegate.clone(), Self { ledgers: None, ..delegate }))
    }

    async fn agent(&self, name: Option<&str>) -> Result<Agent> {
        let TurnContext { session, is_trusted, .. } = &*self.turn_context;
        let mut agent = match name.filter(|name| !name.is_empty()) {
            Some(name) => {
                self.service
                    .sessions()
                    .agents()
                    .find_listed(name, session.folder(), *is_trusted)
                    .await?
                    .definition?
                    .agent
            }
            None => Agent { name: "subagent".into(), ..Agent::default() },
        };
        agent.instructions = format!("{}\n{SUBAGENT}", agent.instructions);
        Ok(agent)
    }

    /// Not async, so that the calls of one reply reach the ledger in their order.
    fn admit(&self, nest: &NestedCall, agent: Agent, input: Input) -> Result<Errand> {
        let settings = self.service.settings()?;
        let usual = role_or(&settings, "execution", &self.turn_context.session.model);
        let mut model = self
            .service
            .model_of(&agent, if agent.model.is_some() { &self.turn_context.session.model } else { &usual })?;
        let mut charge = None;
        if let Some(ledgers) = &self.ledgers {
            let mut ledgers = ledgers.lock();
            // After a restart it is on the ledger already, perhaps under an earlier message.
            let known = ledgers.iter().find(|(_, it)| it.entries.iter().any(|entry| entry.call == nest.call));
            let task = known.map_or(nest.task, |(task, _)| *task);
            let ledger = ledgers.entry(task).or_default();
            if agent.model.is_none() {
                model = tiers::model(&settings, ledger.pick(&input.hard.unwrap_or_default()), usual);
            }
            let counted = *charge.insert(tiers::charge(&settings, &model));
            ledger.reserve(&nest.call, counted, &settings.delegation).map_err(Error::conflict)?;
        }
        Ok(Errand { agent, task: input.task, model, worktree: input.worktree.unwrap_or(false), charge })
    }

    async fn run(self, nest: NestedCall, errand: Result<Errand>) -> Option<Output> {
        let ran = async { self.service.run_child(&self.turn_context, &nest, errand?).await }.await;
        if let Some(ledgers) = &self.ledgers {
            let ended = ran.as_ref().map_or(Ending::Cut, |(_, it)| ending(it.status, it.error.as_ref()));
            ledgers.lock().values_mut().for_each(|ledger| ledger.settle(&nest.call, ended));
        }
        let is_apart = |child: &&Session| child.checkout != self.turn_context.session.checkout;
        let checkout = ran.as_ref().ok().map(|(child, _)| child).filter(is_apart).and_then(|it| it.checkout.clone());
        let mut output = receipt(ran)?;
        output.text.extend(
            checkout.map(|it| format!("\n[Its changes are in the worktree `{}`, at {}.]", it.worktree, it.folder)),
        );
        Some(output)
    }
}

fn ending(status: TurnStatus, error: Option<&Error>) -> Ending {
    match (status, error.map(|error| error.code)) {
        (TurnStatus::Done, _) => Ending::Done,
        (_, Some(ErrorCode::OverBudget | ErrorCode::FellShort)) => Ending::Failed,
        _ => Ending::Cut,
    }
}

async fn logged_ending(service: &Service, child: &Session) -> Result<Ending> {
    let query = EventQuery { session: child.id.clone(), after: None, before: None, limit: Some(LAST_EVENTS) };
    let of_event = |event: &Event| match &event.body {
        EventBody::TurnFinished { status, error, .. } => Some(ending(*status, error.as_ref())),
        _ => None,
    };
    Ok(service.store().events(query).await?.events.iter().rev().find_map(of_event).unwrap_or(Ending::Cut))
}

pub(crate) const DELEGATE: ToolInfo = ToolInfo::new("delegate", Effect::Nested, ToolKind::Other)
    .aliases(&["task", "agent"])
    .concurrency(Concurrency::WithSameTool);
pub(crate) const AGENT: ToolInfo = ToolInfo::new("agent", Effect::Nested, ToolKind::Other);

impl DynTool for Delegate {
    fn info(&self) -> ToolInfo {
        if self.ledgers.is_some() { DELEGATE } else { AGENT }
    }

    fn spec(&self) -> ToolSpec {
        let hard = [
            "ambiguous",
            "cross_cutting",
            "conflicting",
            "novel",
            "untestable",
            "irreversible",
            "risky",
            "decision",
            "exceptional",
        ];
        spec(
            self.name(),
            "Give a self-contained task to a subagent, which sees nothing else, and get its answer. A task allows only a few.",
            json!({
                "task": {"type": "string"},
                "agent": {"type": "string", "description": format!("Default: a general one{}", self.list)},
                "background": {"type": "boolean", "description": "Go on meanwhile; the answer arrives by itself"},
                "worktree": {"type": "boolean", "description": "Work on a copy of the files"},
                "hard": {"type": "array", "items": {"type": "string", "enum": hard}, "description": "Why it needs a stronger model"},
            }),
            &["task"],
        )
    }

    fn prepare(&self, input: Value, _: ToolContext) -> BoxFuture<'_, Result<Prepared, ToolError>> {
        async move {
            let input: Input = arguments(input)?;
            if input.task.trim().is_empty() {
                return Err("`task` is empty.".into());
            }
            let agent = self.agent(input.agent.as_deref()).await.map_err(|error| error.message)?;
            let started = "It runs in the background. Its answer will reach you by itself: go on, or stop and wait.";
            let (background, delegate) = (input.background.unwrap_or(false).then(|| started.into()), self.clone());
            Ok(Prepared::nested(background, move |nest| {
                let errand = delegate.admit(&nest, agent, input);
                delegate.run(nest, errand)
            }))
        }
        .boxed()
    }
}
