//! `module`: lets an agent run a module.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use tiller_agent::TurnContext;
use tiller_knowledge::{
    module::{Modules, envelope::Code},
    one_line,
};
use tiller_protocol::{Detail, Effect, Outcome, ToolKind};
use tiller_sessions::Sessions;
use tiller_tools::{NestedCall, Output, Prepared, Tool, ToolContext, ToolError, ToolInfo};

use super::run::{Caller, ModuleRunner};

const MOST_LISTED: usize = 40;

#[derive(Clone)]
pub struct ModuleTool {
    pub sessions: Sessions,
    pub turn: Arc<TurnContext>,
    pub modules: Arc<Modules>,
}

#[derive(Deserialize, JsonSchema)]
pub struct Input {
    name: String,
    /// A JSON object, or free text
    #[schemars(with = "String")]
    input: Value,
}

impl Tool for ModuleTool {
    const INFO: ToolInfo = ToolInfo::new("module", Effect::Nested, ToolKind::Other);
    const DESCRIPTION: &str = "Run a listed module, and get its validated result.";
    type Input = Input;

    async fn prepare(&self, Input { name, input }: Input, _: ToolContext) -> Result<Prepared, ToolError> {
        let object = input.as_str().and_then(|text| serde_json::from_str(text).ok()).filter(Value::is_object);
        let input = object.unwrap_or(input);
        let tool = self.clone();
        Ok(Prepared::nested(None, |nested| tool.run(name, input, nested)))
    }
}

impl ModuleTool {
    /// Tells a model of the modules that it may choose.
    pub fn module_list(&self) -> String {
        let described = self.modules.found.iter().map(|module| module.describe("".as_ref()));
        let mut list = String::from("Modules, which `module` runs:\n");
        for info in described.filter(|info| info.agent_invocable).take(MOST_LISTED) {
            let properties = info.input["properties"].as_object().into_iter().flatten();
            let keys: Vec<_> = properties.map(|(key, _)| key.as_str()).collect();
            let keys = one_line(&keys.join(", "), 160);
            list += &format!("- {}({keys}): {}\n", info.name, one_line(&info.responsibility, 200));
        }
        list + "\n"
    }

    /// `None` while a child waits for a person.
    async fn run(self, name: String, input: Value, nested: NestedCall) -> Option<Output> {
        let caller = Caller::Agent { turn: &self.turn, nested: &nested };
        let mut runner = ModuleRunner::new(&self.sessions, &self.modules, caller);
        let mut envelope = match runner.run(&name, input).await {
            Ok(_) if runner.is_waiting => return None,
            Ok(envelope) => envelope,
            Err(error) => return Some(Output::error(error.message)),
        };
        // The list has only the keys of a module's input, so a model that gets it wrong is shown the whole schema.
        if envelope["error"]["code"] == format!("E{}", Code::InvalidInput as u32)
            && let Ok(module) = self.modules.get(&name)
        {
            envelope["error"]["details"] = module.describe("".as_ref()).input;
        }
        let outcome = if envelope["ok"] == true { Outcome::Ok } else { Outcome::Error };
        let detail = runner.last_session().map(|child| Detail::Delegated { child });
        Some(Output { outcome, ..Output::new(envelope.to_string(), detail) })
    }
}
