//! The `module` tool, by which an agent runs one.

use std::sync::Arc;

use futures_util::{FutureExt, future::BoxFuture};
use serde::Deserialize;
use serde_json::{Value, json};
use tiller_agent::TurnContext;
use tiller_knowledge::{
    module::{BY_AGENT, Modules},
    one_line,
};
use tiller_protocol::{Detail, Effect, Outcome, Purpose, ToolKind, ToolSpec};
use tiller_tools::{DynTool, Output, Prepared, ToolContext, ToolError, ToolInfo, arguments, spec};

use super::{Caller, Runner};
use crate::Service;

const MOST_LISTED: usize = 40;

#[derive(Clone)]
pub(crate) struct ModuleTool {
    service: Service,
    turn_context: Arc<TurnContext>,
    modules: Arc<Modules>,
}

impl ModuleTool {
    /// `None` if there is no module that an agent may choose. A child launches no children.
    pub fn new(service: &Service, turn_context: &TurnContext, modules: Modules) -> Option<Self> {
        let is_useful = modules.found.iter().any(|module| module.is_invocable(BY_AGENT));
        (is_useful && !matches!(turn_context.session.purpose, Purpose::Child(_))).then(|| Self {
            service: service.clone(),
            turn_context: turn_context.clone().into(),
            modules: modules.into(),
        })
    }

    pub fn catalog(&self) -> String {
        let infos =
            self.modules.found.iter().map(|module| module.describe("".as_ref())).filter(|info| info.agent_invocable);
        let lines = infos.take(MOST_LISTED).map(|info| {
            let keys: Vec<_> =
                info.input["properties"].as_object().into_iter().flatten().map(|(key, _)| key.as_str()).collect();
            format!("- {}({}): {}\n", info.name, one_line(&keys.join(", "), 160), one_line(&info.responsibility, 200))
        });
        format!("Modules, which `module` runs:\n{}\n", lines.collect::<String>())
    }
}

pub(crate) const MODULE: ToolInfo = ToolInfo::new("module", Effect::Nested, ToolKind::Other);

impl DynTool for ModuleTool {
    fn info(&self) -> ToolInfo {
        MODULE
    }

    fn spec(&self) -> ToolSpec {
        let properties = json!({"name": {"type": "string"}, "input": {"type": "string", "description": "A JSON object, or free text"}});
        spec(self.name(), "Run a listed module, and get its validated result.", properties, &["name", "input"])
    }

    fn prepare(&self, input: Value, _: ToolContext) -> BoxFuture<'_, Result<Prepared, ToolError>> {
        #[derive(Deserialize)]
        struct Input {
            name: String,
            input: Value,
        }
        async {
            let (Input { name, input }, Self { service, turn_context, modules }) = (arguments(input)?, self.clone());
            let input = input
                .as_str()
                .and_then(|text| serde_json::from_str(text).ok())
                .filter(Value::is_object)
                .unwrap_or(input);
            Ok(Prepared::nested(None, |nest| async move {
                let mut runner =
                    Runner::new(&service, &modules, Caller::Agent { turn_context: &turn_context, nest: &nest });
                let mut envelope = match runner.start(&name, input).await {
                    Ok(envelope) => envelope,
                    Err(error) => return Some(Output::error(error.message)),
                };
                if let (Ok(module), true) = (modules.get(&name), envelope["error"]["code"] == "E1001") {
                    envelope["error"]["details"] = module.describe("".as_ref()).input;
                }
                let outcome = if envelope["ok"] == true { Outcome::Ok } else { Outcome::Error };
                let detail = runner.sessions.pop().map(|child| Detail::Delegated { child });
                (!runner.is_waiting).then(|| Output { outcome, ..Output::new(envelope.to_string(), detail) })
            }))
        }
        .boxed()
    }
}
