//! `workflow`: runs a script once.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use tiller_protocol::{Effect, ScriptSettings, ToolKind};
use tiller_tools::{Prepared, Tool, ToolContext, ToolError, ToolInfo};

use super::{interpreter::Script, runs_or_defines_scripts};

pub struct WorkflowTool {
    pub limits: ScriptSettings,
}

#[derive(Deserialize, JsonSchema)]
pub struct Input {
    script: String,
}

impl Tool for WorkflowTool {
    const INFO: ToolInfo =
        ToolInfo::new("workflow", Effect::Nested, ToolKind::Other).on_demand("many calls in one script");
    const DESCRIPTION: &str = "Make many calls in one step. `script` is the body of an async JavaScript function, and \
                               what it returns is the result. It has only tool(name, args) and agent(task, {agent, \
                               worktree}), which give text or throw, parallel(functions), phase(name) and log(text).";
    type Input = Input;

    async fn prepare(&self, Input { script }: Input, _: ToolContext) -> Result<Prepared, ToolError> {
        Script { source: script, args: json!({}), limits: self.limits, is_forbidden: runs_or_defines_scripts }.prepare()
    }
}
