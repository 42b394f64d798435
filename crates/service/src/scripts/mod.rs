//! The `workflow` tool, and the scripts that a session keeps as tools.

mod proposals;

use std::{future::ready, sync::Arc};

use futures_util::{FutureExt, future::BoxFuture};
use serde::Deserialize;
use serde_json::{Value, json};
use tiller_agent::{OnAsk, State, TurnContext, TurnHook, TurnSetup};
use tiller_orchestration::script::Script;
use tiller_protocol::{
    Action, Detail, Effect, Result, Schema, ScriptSettings, ScriptTool, Session, ToolKind, ToolProposal, ToolSpec,
};
use tiller_sessions::agents::definition::is_name;
use tiller_tools::{DynTool, Output, Prepared, ToolContext, ToolError, ToolInfo, arguments, spec};

use crate::Service;

const PREFIX: &str = "dyn__";
const LONGEST_SOURCE: usize = 100_000;

impl Service {
    pub(crate) async fn equip_with_scripts(&self, turn_context: &TurnContext, kit: &mut TurnSetup) -> Result<()> {
        let (limits, session) = (turn_context.settings.scripts, turn_context.session.clone());
        let proposer = (turn_context.child_options.on_ask != OnAsk::Wait).then(|| (self.clone(), session.clone()));
        kit.tools.extend([
            Arc::new(Workflow(limits)) as _,
            Arc::new(Define { proposer }) as _,
            Arc::new(Undefine) as _,
        ]);
        let accepted = self.proposals(session.workspace).await?.into_iter().filter(|proposal| proposal.accepted);
        kit.tools.extend(accepted.map(|proposal| Arc::new(Defined(proposal.tool, limits)) as _));
        kit.hooks.push(Arc::new(Kept(limits)));
        Ok(())
    }
}

fn run(script: Script) -> Result<Prepared, ToolError> {
    if script.source.len() > LONGEST_SOURCE {
        return Err(format!("A script has up to {LONGEST_SOURCE} bytes."));
    }
    Ok(Prepared::nested(None, |nest| {
        script.run(nest).map(|ended| Some(ended.map_or_else(Output::error, |text| Output::new(text, None))))
    }))
}

fn bars_workflows(tool: &str) -> Option<&'static str> {
    ["workflow", "tool_define", "tool_undefine"].contains(&tool).then_some("A script cannot run or define another.")
}

struct Workflow(ScriptSettings);

pub(crate) const WORKFLOW: ToolInfo = ToolInfo::new("workflow", Effect::Nested, ToolKind::Other);

impl DynTool for Workflow {
    fn info(&self) -> ToolInfo {
        WORKFLOW
    }

    fn spec(&self) -> ToolSpec {
        spec(
            self.name(),
            "Make many calls in one step. `script` is the body of an async JavaScript function, and what it returns is \
             the result. It has only tool(name, args) and agent(task, {agent, worktree}), which give text or throw, \
             parallel(functions), phase(name) and log(text).",
            json!({"script": {"type": "string"}}),
            &["script"],
        )
    }

    fn prepare(&self, input: Value, _: ToolContext) -> BoxFuture<'_, Result<Prepared, ToolError>> {
        #[derive(Deserialize)]
        struct Input {
            script: String,
        }
        let script =
            |Input { script }| Script { source: script, args: json!({}), limits: self.0, bars: bars_workflows };
        ready(arguments(input).map(script).and_then(run)).boxed()
    }
}

/// Where nobody is there to read a script, it is kept as a proposal.
struct Define {
    proposer: Option<(Service, Session)>,
}

pub(crate) const DEFINE: ToolInfo = ToolInfo::new("tool_define", Effect::Records, ToolKind::Other);

impl DynTool for Define {
    fn info(&self) -> ToolInfo {
        DEFINE
    }

    fn spec(&self) -> ToolSpec {
        spec(
            self.name(),
            "Keep a workflow script as a tool, if the person approves. It gets its input as `args`.",
            json!({
                "name": {"type": "string"},
                "description": {"type": "string"},
                "parameters": {"type": "string", "description": "A JSON Schema"},
                "script": {"type": "string"},
            }),
            &["name", "description", "script"],
        )
    }

    fn prepare(&self, input: Value, _: ToolContext) -> BoxFuture<'_, Result<Prepared, ToolError>> {
        ready(definition(input).map(|tool| {
            let name = tool.spec.name.clone();
            let Some((service, session)) = self.proposer.clone() else {
                let action = Action::Define { name: name.clone(), source: Some(tool.source.clone()) };
                let text = format!("Defined. Call it as {name}, directly or from a workflow.");
                return Prepared::action(action, |_| {
                    ready(Ok(Output::new(text, Detail::Defined { name, tool: Some(tool) })))
                });
            };
            Prepared::new(move |_| async move {
                let proposal =
                    ToolProposal { workspace: session.workspace, session: session.id, tool, accepted: false };
                service.propose(proposal).await.map_err(|error| error.message)?;
                let text = format!(
                    "Nobody is here to approve it, so {name} is a proposal for later sessions. Go on without it."
                );
                Ok(Output::new(text, None))
            })
        }))
        .boxed()
    }
}

/// Its name ends in a hash of all that it is, so that what was approved cannot change under it.
fn definition(input: Value) -> Result<ScriptTool, ToolError> {
    #[derive(Deserialize)]
    struct Input {
        name: String,
        description: String,
        parameters: Option<Value>,
        script: String,
    }
    let Input { name, description, parameters, script } = arguments(input)?;
    if !is_name(&name) || !name.is_ascii() || name.len() > 48 || script.len() > LONGEST_SOURCE {
        return Err(format!(
            "A name has up to 48 letters, digits, `-` and `_`, and a script up to {LONGEST_SOURCE} bytes."
        ));
    }
    let parameters = match parameters {
        Some(Value::String(text)) if !text.is_empty() => {
            serde_json::from_str(&text).map_err(|cause| cause.to_string())?
        }
        Some(schema @ Value::Object(_)) => schema,
        _ => json!({"type": "object", "properties": {}}),
    };
    tiller_agent::schema::check(&Schema(parameters.clone()))
        .map_err(|why| format!("`parameters` is no schema: {why}"))?;
    let hash = blake3::hash(format!("{description}\n{parameters}\n{script}").as_bytes()).to_hex();
    let name = format!("{PREFIX}{name}_{}", &hash[..8]);
    Ok(ScriptTool { spec: ToolSpec { name, description, parameters }, source: script })
}

struct Undefine;

pub(crate) const UNDEFINE: ToolInfo = ToolInfo::new("tool_undefine", Effect::Records, ToolKind::Other);

impl DynTool for Undefine {
    fn info(&self) -> ToolInfo {
        UNDEFINE
    }

    fn spec(&self) -> ToolSpec {
        spec(self.name(), "Drop such a tool.", json!({"name": {"type": "string"}}), &["name"])
    }

    fn prepare(&self, input: Value, _: ToolContext) -> BoxFuture<'_, Result<Prepared, ToolError>> {
        #[derive(Deserialize)]
        struct Input {
            name: String,
        }
        ready(arguments(input).map(|Input { name }| {
            let action = Action::Define { name: name.clone(), source: None };
            Prepared::action(action, |_| ready(Ok(Output::new("It is gone.", Detail::Defined { name, tool: None }))))
        }))
        .boxed()
    }
}

struct Defined(ScriptTool, ScriptSettings);

pub(crate) const DEFINED: ToolInfo = ToolInfo::new("dyn__*", Effect::Nested, ToolKind::Other);

impl DynTool for Defined {
    fn info(&self) -> ToolInfo {
        DEFINED
    }

    fn name(&self) -> &str {
        &self.0.spec.name
    }

    fn spec(&self) -> ToolSpec {
        self.0.spec.clone()
    }

    /// A script that declares no parameters gets whatever it is given.
    fn takes_any_argument(&self) -> bool {
        self.0.spec.parameters["properties"] == json!({})
    }

    fn prepare(&self, input: Value, _: ToolContext) -> BoxFuture<'_, Result<Prepared, ToolError>> {
        let Self(tool, limits) = self;
        let bars = |tool: &str| bars_workflows(if tool.starts_with(PREFIX) { "workflow" } else { tool });
        let args = tiller_agent::schema::read(&Schema(tool.spec.parameters.clone()), &input.to_string());
        let args = args.map_err(|why| format!("Bad arguments: {why}. Nothing was run."));
        ready(args.and_then(|args| run(Script { source: tool.source.clone(), args, limits: *limits, bars }))).boxed()
    }
}

/// A session's own scripts are found by name, so that defining one leaves the prefix as it is.
struct Kept(ScriptSettings);

impl TurnHook for Kept {
    fn find_tool<'a>(&'a self, name: &'a str, state: &'a State) -> BoxFuture<'a, Option<Arc<dyn DynTool>>> {
        ready(state.defined.get(name).map(|tool| Arc::new(Defined(tool.clone(), self.0)) as _)).boxed()
    }
}
