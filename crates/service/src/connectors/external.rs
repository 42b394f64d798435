//! Another vendor's agent in the model's place.
//!
//! To the loop it is a model that answers each message with one call, which runs the agent. So its requests
//! for permission pass the gate, its receipt is that call's result, and the checks run when it stops.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Instant,
};

use futures_util::{FutureExt, future::BoxFuture};
use serde::Deserialize;
use serde_json::{Value, json};
use tiller_agent::{State, TurnContext, TurnHook, TurnSetup};
use tiller_connectors::{
    acp::{self, AGENTS, Handlers},
    installed,
};
use tiller_protocol::{
    Action, Agent, CallId, Effect, Error, ErrorCode, EventBody, NoticeKind, Origin, Outcome, Part, Protocol, Reply,
    ReplyPart, Result, StopReason, ToolCall, ToolKind, ToolSpec, Usage,
};
use tiller_providers::ChatMessage;
use tiller_sandbox::Runner;
use tiller_tools::{DynTool, NestedCall, Output, Prepared, ToolContext, ToolError, ToolInfo, arguments, spec};

use super::grants::Grantee;
use crate::Service;

const RUN: &str = "external_agent";
const PERMISSION: &str = "external_permission";
const RECEIPT: &str = "\n\nReceipt\n";

impl Service {
    /// Those that are set up or installed, each with its command.
    async fn external_commands(&self) -> Result<Vec<(String, String)>> {
        let (mut all, variables) = (self.settings()?.external_agents.clone(), self.engine().variables().await);
        for (name, line) in AGENTS.iter().filter_map(|(name, lines)| Some((name, installed(lines, variables)?))) {
            all.entry(name.to_string()).or_insert_with(|| line.into());
        }
        Ok(all.into_iter().collect())
    }

    pub(crate) async fn external_agents(&self) -> Result<Vec<Agent>> {
        let agent = |(name, line): (String, String)| Agent {
            description: format!("Another vendor's agent (`{line}`), in a worktree of its own."),
            external: Some(name.clone()),
            name,
            ..Agent::default()
        };
        Ok(self.external_commands().await?.into_iter().map(agent).collect())
    }
}

pub(super) async fn equip(service: &Service, kit: &mut TurnSetup, turn_context: &TurnContext) -> Result<()> {
    let Some(name) = turn_context.agent.as_ref().and_then(|agent| agent.external.clone()) else { return Ok(()) };
    if turn_context.session.checkout.is_none() {
        return Err(Error::bad_input(format!(
            "`{name}` works only in a worktree, so it needs a git repository with a commit."
        )));
    }
    let line = service.external_commands().await?.into_iter().find(|(known, _)| *known == name).map(|(_, line)| line);
    let line = line.ok_or_else(|| {
        Error::not_found(format!("`{name}` is no longer installed. Set its command under [external_agents]."))
    })?;
    let revoked =
        service.revoke_if_replaced(Grantee::ExternalAgent(&name), &turn_context.session.workspace, &line).await?;
    kit.notices.extend(revoked.map(|text| EventBody::notice(NoticeKind::Connector, text)));
    let external = External { service: service.clone(), name, line, has_run: Arc::default() };
    kit.tools.push(Arc::new(external.clone()));
    kit.script_tools.push(Arc::new(Permission(external.clone())));
    kit.hooks.push(Arc::new(external));
    Ok(())
}

#[derive(Clone)]
struct External {
    service: Service,
    name: String,
    line: String,
    /// Whether a permission was given just now, rather than found in the log of an earlier run.
    has_run: Arc<AtomicBool>,
}

impl TurnHook for External {
    fn reply_instead(&self, state: &State) -> Option<Result<Reply>> {
        let messages = state.conversation.messages();
        let part = match messages.last() {
            Some(ChatMessage::Result(result)) if result.outcome == Outcome::Ok => {
                let text = result.output.rsplit_once(RECEIPT).map_or(&*result.output, |(text, _)| text);
                ReplyPart::Text { text: text.into(), opaque: None }
            }
            Some(ChatMessage::Result(result)) => {
                let why = format!("`{}` did not finish. {} Send a message to try again.", self.name, result.output);
                return Some(Err(Error::new(ErrorCode::Provider, why)));
            }
            _ => {
                let (id, arguments) = (CallId::random(), json!({"prompt": prompt(messages)}).to_string());
                ReplyPart::Call {
                    call: ToolCall { wire_id: id.to_string(), id, tool: RUN.into(), arguments, opaque: None },
                }
            }
        };
        Some(Ok(Reply {
            origin: Origin {
                provider: "external".into(),
                account: None,
                model: self.name.clone(),
                protocol: Protocol::Chat,
            },
            parts: vec![part],
            stop: StopReason::Finished,
            // What it spends is between it and its own provider.
            usage: Some(Usage::default()),
            request: None,
            first_token_ms: None,
            duration_ms: 0,
            cost_usd: None,
            estimate: None,
            shape: None,
        }))
    }
}

/// Each run is a new session of the agent's, so it is given the whole conversation.
fn prompt(messages: &[ChatMessage]) -> String {
    let text = |part: &Part| match part {
        Part::Text { text } | Part::Paste { text } => text.clone(),
        Part::File { path, .. } => format!("See {path}."),
        Part::Image { .. } => "[An image, which is left out]".into(),
    };
    let said = messages.iter().flat_map(|message| match message {
        ChatMessage::User(parts) => parts.iter().map(text).collect(),
        ChatMessage::Assistant(reply) if !reply.text().is_empty() => vec![format!("[You answered: {}]", reply.text())],
        _ => Vec::new(),
    });
    said.collect::<Vec<_>>().join("\n\n")
}

impl External {
    async fn run(self, prompt: String, scope: ToolContext, nest: NestedCall) -> Result<Output, ToolError> {
        let start = nest.call(PERMISSION, &json!({})).await;
        if start.outcome != Outcome::Ok {
            return Err(start.output);
        }
        let (asker, has_run, one_at_a_time) =
            (nest.clone(), self.has_run.clone(), Arc::new(tokio::sync::Mutex::new(())));
        let permit = move |kind: String, request: String| {
            let (nest, has_run, turn) = (asker.clone(), has_run.clone(), one_at_a_time.clone());
            async move {
                let (_turn, input) = (turn.lock().await, json!({"kind": kind, "request": request}));
                has_run.store(false, Ordering::SeqCst);
                // What was allowed once, in a run that broke off, is asked again.
                while !has_run.load(Ordering::SeqCst) {
                    if nest.call(PERMISSION, &input).await.outcome != Outcome::Ok {
                        return false;
                    }
                }
                true
            }
            .boxed()
        };
        let runner = Runner::new(self.service.engine().external_environment().await, None);
        let (overseer, began) =
            (Handlers { show: nest.show, permit: Arc::new(permit), stop: nest.stop }, Instant::now());
        let receipt = acp::prompt(&runner, self.line.clone(), scope.policy.workspace(), prompt, overseer).await;
        let receipt = receipt.map_err(|why| format!("`{}` failed: {}.", self.line, why.trim_end_matches('.')))?;

        let facts = [
            format!("agent: {} (`{}`)", receipt.agent, self.line),
            format!("its session: {}", receipt.session),
            format!("stopped: {}, after {} s", receipt.stop_reason, began.elapsed().as_secs()),
            format!("answer's hash: {}", blake3::hash(receipt.text.trim().as_bytes())),
        ];
        let lines: Vec<_> = facts.into_iter().chain(receipt.calls().take(100)).collect();
        let text = format!("{}{RECEIPT}{}", receipt.text.trim(), lines.join("\n"));
        Ok(if receipt.stop_reason == "end_turn" { Output::new(text, None) } else { Output::error(text) })
    }
}

pub(crate) const EXTERNAL_AGENT: ToolInfo =
    ToolInfo::new(RUN, Effect::Nested, ToolKind::Other).checking_rights_itself();

impl DynTool for External {
    fn info(&self) -> ToolInfo {
        EXTERNAL_AGENT
    }

    fn spec(&self) -> ToolSpec {
        spec(RUN, "Give the task to the external agent.", json!({"prompt": {"type": "string"}}), &["prompt"])
    }

    fn prepare(&self, input: Value, scope: ToolContext) -> BoxFuture<'_, Result<Prepared, ToolError>> {
        let (external, prompt) = (self.clone(), input["prompt"].as_str().unwrap_or_default().to_owned());
        let work =
            async move |nest: NestedCall| Some(external.run(prompt, scope, nest).await.unwrap_or_else(Output::error));
        std::future::ready(Ok(Prepared::nested(None, work))).boxed()
    }
}

/// Takes the agent's start, and then each thing that it asks to do, to the gate.
struct Permission(External);

pub(crate) const EXTERNAL_PERMISSION: ToolInfo = ToolInfo::new(PERMISSION, Effect::Outside, ToolKind::Other);

impl DynTool for Permission {
    fn info(&self) -> ToolInfo {
        EXTERNAL_PERMISSION
    }

    fn spec(&self) -> ToolSpec {
        spec(
            PERMISSION,
            "Ask on the external agent's behalf.",
            json!({"kind": {"type": "string"}, "request": {"type": "string"}}),
            &[],
        )
    }

    fn prepare(&self, input: Value, _: ToolContext) -> BoxFuture<'_, Result<Prepared, ToolError>> {
        #[derive(Deserialize)]
        struct Input {
            kind: Option<String>,
            request: Option<String>,
        }
        let External { name, line, has_run, service } = self.0.clone();
        async move {
            let Input { kind, request } = arguments(input)?;
            let action = match kind {
                None => {
                    let unconfined = Some(format!("{name} needs its own sign-in and the network."));
                    Action::Command { line, unconfined, workdir: None, remotes: Vec::new() }
                }
                Some(kind) => Action::Call {
                    tool: Grantee::ExternalAgent(&name).prefix() + &kind,
                    request: service.engine().secrets().await.redact(&request.unwrap_or_default()).into(),
                    only_reads: false,
                    setting: None,
                },
            };
            Ok(Prepared::action(action, async move |_| {
                has_run.store(true, Ordering::SeqCst);
                Ok(Output::new("Allowed.", None))
            }))
        }
        .boxed()
    }
}
