//! Takes an external agent's start, and then each thing that it asks to do, to the gate.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use tiller_agent::Engine;
use tiller_protocol::{Action, Effect, Outcome, ToolKind, text};
use tiller_tools::{NestedCall, Output, Prepared, Tool, ToolContext, ToolError, ToolInfo};

use crate::grants::Grantee;

/// Clones share their state.
#[derive(Clone)]
pub struct PermissionTool {
    engine: Arc<Engine>,
    agent: String,
    command: String,
    /// Whether the gate allowed a call just now, so that its result does not come from the log of an earlier run.
    was_just_allowed: Arc<AtomicBool>,
    /// Held for each request, since they share that flag.
    asking: Arc<tokio::sync::Mutex<()>>,
}

impl PermissionTool {
    pub fn new(engine: Arc<Engine>, agent: String, command: String) -> Self {
        Self { engine, agent, command, was_just_allowed: Arc::default(), asking: Arc::default() }
    }

    pub async fn ask_to_start(&self, nested: &NestedCall) -> Result<(), ToolError> {
        let result = nested.call(Self::INFO.name, &json!({})).await;
        if result.outcome == Outcome::Ok { Ok(()) } else { Err(result.output) }
    }

    /// Whether the agent may do what it requests.
    pub async fn ask(self, nested: NestedCall, kind: String, request: String) -> bool {
        let _asking = self.asking.lock().await;
        let input = json!({"kind": kind, "request": request});
        self.was_just_allowed.store(false, Ordering::SeqCst);
        // What was allowed once, in a run that broke off, is asked again.
        while !self.was_just_allowed.load(Ordering::SeqCst) {
            if nested.call(Self::INFO.name, &input).await.outcome != Outcome::Ok {
                return false;
            }
        }
        true
    }
}

/// Without a `kind`, it asks to start the agent.
#[derive(Deserialize, JsonSchema)]
pub struct Input {
    kind: Option<String>,
    request: Option<String>,
}

impl Tool for PermissionTool {
    const INFO: ToolInfo = ToolInfo::new("external_permission", Effect::Outside, ToolKind::Other);
    const DESCRIPTION: &str = "Ask on the external agent's behalf.";
    type Input = Input;

    async fn prepare(&self, Input { kind, request }: Input, _: ToolContext) -> Result<Prepared, ToolError> {
        let action = match kind {
            None => Action::Command {
                line: self.command.clone(),
                unconfined: Some(text!("external-agent-needs-network", name = self.agent).into()),
                workdir: None,
                remotes: Vec::new(),
                typed_into: None,
            },
            Some(kind) => Action::Call {
                tool: Grantee::ExternalAgent(&self.agent).prefix() + &kind,
                request: self.engine.secrets().await.redact(&request.unwrap_or_default()).into(),
                only_reads: false,
                setting: None,
            },
        };
        let was_just_allowed = self.was_just_allowed.clone();
        Ok(Prepared::action(action, async move |_| {
            was_just_allowed.store(true, Ordering::SeqCst);
            Ok(Output::new("Allowed.", None))
        }))
    }
}
