//! `tool_call`: many providers let a model call only what was offered, so this one tool carries calls to all others.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};
use tiller_protocol::{Effect, ToolCall, ToolKind};

use crate::{Prepared, Tool, ToolContext, ToolError, ToolInfo};

pub struct CallTool;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Input {
    name: String,
    #[serde(default)]
    #[schemars(with = "Map<String, Value>")]
    arguments: Value,
}

impl Tool for CallTool {
    const INFO: ToolInfo = ToolInfo::new("tool_call", Effect::Outside, ToolKind::Other).checking_rights_itself();
    const DESCRIPTION: &str = "Call a tool that `tool_search` found.";
    type Input = Input;

    /// Only a call that could not be [`unwrapped`] gets here.
    async fn prepare(&self, Input { name, .. }: Input, _: ToolContext) -> Result<Prepared, ToolError> {
        Err(format!("`{name}` was not called. Give `name` as a string, and `arguments` as an object."))
    }
}

impl CallTool {
    /// The tool and the arguments that a call to `tool` carries, if it carries any.
    pub fn contents(tool: &str, arguments: &str) -> Option<(String, String)> {
        if tool != Self::INFO.name {
            return None;
        }
        let Input { name, arguments } = serde_json::from_str(arguments).ok()?;
        let arguments = if arguments.is_null() { "{}".into() } else { arguments.to_string() };
        Self::contents(&name, &arguments).or(Some((name, arguments)))
    }
}

/// The call that `tool_call` carries, or else the call itself. Rights, hooks, the gate and recovery see only this one.
pub fn unwrapped(call: ToolCall) -> ToolCall {
    match CallTool::contents(&call.tool, &call.arguments) {
        Some((tool, arguments)) => ToolCall { tool, arguments, ..call },
        None => call,
    }
}
