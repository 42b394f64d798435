//! Scripts that a session keeps as tools, and the tools that define and drop them.

use std::{future::ready, sync::Arc};

use futures_util::{FutureExt, future::BoxFuture};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use tiller_agent::{FoundTool, State, TurnHook, schema};
use tiller_protocol::{
    Action, Detail, Effect, Schema, ScriptSettings, ScriptTool, Session, ToolKind, ToolProposal, ToolSpec,
};
use tiller_sessions::agents::definition::is_name;
use tiller_tools::{DynTool, Output, Prepared, Strictness, Tool, ToolContext, ToolError, ToolInfo, wrong_call};

use super::{LONGEST_SOURCE, Scripts, interpreter::Script, runs_or_defines_scripts};

const LONGEST_NAME: usize = 48;

pub struct DefineTool {
    pub scripts: Scripts,
    pub session: Session,
    /// Where nobody is there to read a script, it is kept as a proposal.
    pub can_ask: bool,
}

#[derive(Deserialize, JsonSchema)]
pub struct DefineInput {
    name: String,
    description: String,
    /// A JSON Schema
    #[schemars(with = "Option<String>")]
    parameters: Option<Value>,
    script: String,
}

impl Tool for DefineTool {
    const INFO: ToolInfo = ToolInfo::new("tool_define", Effect::Records, ToolKind::Other).on_demand("keep a script");
    const DESCRIPTION: &str = "Keep a workflow script as a tool, if the person approves. It gets its input as `args`.";
    type Input = DefineInput;

    async fn prepare(&self, input: DefineInput, _: ToolContext) -> Result<Prepared, ToolError> {
        let tool = input.into_tool()?;
        let name = tool.spec.name.clone();
        if self.can_ask {
            let action = Action::Define { name: name.clone(), source: Some(tool.source.clone()) };
            let text = format!("Defined. Call it as {name}, through `tool_call` or from a workflow.");
            let output = Output::new(text, Detail::Defined { name, tool: Some(tool) });
            return Ok(Prepared::action(action, |_| ready(Ok(output))));
        }
        let scripts = self.scripts.clone();
        let Session { workspace, id, .. } = self.session.clone();
        Ok(Prepared::new(async move |_| {
            let proposal = ToolProposal { workspace, session: id, tool, accepted: false };
            scripts.propose(proposal).await.map_err(|error| error.message)?;
            let text =
                format!("Nobody is here to approve it, so {name} is a proposal for later sessions. Go on without it.");
            Ok(Output::new(text, None))
        }))
    }
}

impl DefineInput {
    /// The tool's name ends in a hash of all that it is, so that what was approved cannot change under it.
    fn into_tool(self) -> Result<ScriptTool, ToolError> {
        let Self { name, description, parameters, script } = self;
        if !is_name(&name) || !name.is_ascii() || name.len() > LONGEST_NAME || script.len() > LONGEST_SOURCE {
            return Err(format!(
                "A name has up to {LONGEST_NAME} letters, digits, `-` and `_`, and a script up to {LONGEST_SOURCE} bytes."
            ));
        }
        let parameters = match parameters {
            Some(Value::String(text)) if !text.is_empty() => {
                serde_json::from_str(&text).map_err(|cause| format!("`parameters` is no JSON: {cause}"))?
            }
            Some(object @ Value::Object(_)) => object,
            _ => json!({"type": "object", "properties": {}}),
        };
        schema::check(&Schema(parameters.clone())).map_err(|why| format!("`parameters` is no schema: {why}"))?;
        let hash = blake3::hash(format!("{description}\n{parameters}\n{script}").as_bytes()).to_hex();
        let name = format!("dyn__{name}_{}", &hash[..8]);
        Ok(ScriptTool { spec: ToolSpec { name, description, parameters }, source: script })
    }
}

pub struct UndefineTool;

#[derive(Deserialize, JsonSchema)]
pub struct UndefineInput {
    name: String,
}

impl Tool for UndefineTool {
    const INFO: ToolInfo = ToolInfo::new("tool_undefine", Effect::Records, ToolKind::Other).on_demand("drop one");
    const DESCRIPTION: &str = "Drop a tool that `tool_define` has made.";
    type Input = UndefineInput;

    async fn prepare(&self, UndefineInput { name }: UndefineInput, _: ToolContext) -> Result<Prepared, ToolError> {
        let action = Action::Define { name: name.clone(), source: None };
        let output = Output::new("It is gone.", Detail::Defined { name, tool: None });
        Ok(Prepared::action(action, |_| ready(Ok(output))))
    }
}

pub struct DefinedTool {
    pub tool: ScriptTool,
    pub limits: ScriptSettings,
}

impl DefinedTool {
    pub const INFO: ToolInfo = ToolInfo::new("dyn__*", Effect::Nested, ToolKind::Other);

    fn script(&self, input: &Value) -> Result<Script, ToolError> {
        let parameters = &self.tool.spec.parameters;
        let args = schema::read(&Schema(parameters.clone()), &input.to_string());
        Ok(Script {
            source: self.tool.source.clone(),
            args: args.map_err(|why| wrong_call(&format!("The arguments are wrong: {why}."), parameters))?,
            limits: self.limits,
            is_forbidden: |tool| runs_or_defines_scripts(tool) || Self::INFO.covers(tool),
        })
    }
}

impl DynTool for DefinedTool {
    fn info(&self) -> ToolInfo {
        Self::INFO
    }

    fn name(&self) -> &str {
        &self.tool.spec.name
    }

    fn spec(&self) -> ToolSpec {
        self.tool.spec.clone()
    }

    /// A script that declares no parameters gets whatever it is given.
    fn strictness(&self) -> Strictness {
        if self.tool.spec.parameters["properties"] == json!({}) { Strictness::Loose } else { Strictness::Full }
    }

    fn prepare(&self, input: Value, _: ToolContext) -> BoxFuture<'_, Result<Prepared, ToolError>> {
        ready(self.script(&input).and_then(Script::prepare)).boxed()
    }
}

/// A session's own scripts are found by name, so that defining one leaves the prefix as it is.
pub struct SessionScripts {
    pub limits: ScriptSettings,
}

impl TurnHook for SessionScripts {
    fn find_tool<'a>(&'a self, name: &'a str, state: &'a State) -> BoxFuture<'a, FoundTool> {
        let defined = |tool: &ScriptTool| Arc::new(DefinedTool { tool: tool.clone(), limits: self.limits }) as _;
        ready(Ok(state.defined.get(name).map(defined))).boxed()
    }
}
