//! `tiller mcp serve`: what other tools may read of a workspace.

use serde_json::{Map, Value, json};
use tiller_automation::PROJECTIONS;
use tiller_connectors::{
    Reply, ToolInfo,
    mcp::{self, ToolSource},
};
use tiller_protocol::{Error, Result};
use tiller_service::Service;
use tiller_tools::{Strictness, fit_arguments};

const SEARCH: &str = "knowledge_search";
const QUERY: &str = "query";

struct Reader {
    service: Service,
    workspace: String,
}

/// Serves on standard input and output until the client hangs up.
pub async fn serve(service: Service, workspace: String) -> Result<()> {
    mcp::serve(Reader { service, workspace }).await.map_err(Error::bad_input)
}

impl ToolSource for Reader {
    fn tools(&self) -> Vec<ToolInfo> {
        let tool = |name: &str, description: &str, required: &str, properties: Value| ToolInfo {
            name: name.into(),
            description: description.into(),
            schema: Map::from_iter([
                ("type".into(), json!("object")),
                ("properties".into(), properties),
                ("required".into(), json!([required])),
            ]),
            only_reads: true,
        };
        let search = json!({"query": {"type": "string"}, "limit": {"type": "integer", "minimum": 1}});
        let time = json!({"type": "string", "description": "For `activity`: an RFC 3339 time, or a day"});
        let query = json!({"projection": {"type": "string", "description": PROJECTIONS}, "since": time, "until": time});
        vec![
            tool(
                SEARCH,
                "Search the project's knowledge: its rules, notes and documents. Best first.",
                "query",
                search,
            ),
            tool(QUERY, "Read the state of the project's sessions, tasks and inbox.", "projection", query),
        ]
    }

    async fn call(&self, name: &str, given: Map<String, Value>) -> Reply {
        let schema = self.tools().into_iter().find(|tool| tool.name == name).map(|tool| tool.schema);
        let mut arguments = match fit_arguments(&schema.unwrap_or_default().into(), given.into(), Strictness::Names) {
            Ok(arguments) => arguments,
            Err(why) => return Reply::error(why),
        };
        let operation = if name == SEARCH { "knowledge/search" } else { "query/run" };
        arguments["workspace"] = self.workspace.as_str().into();
        match self.service.call(operation.into(), arguments).await {
            Ok(found) => {
                let mut found = tiller_protocol::english_json(&found);
                self.service.sessions().engine().masker().await.mask_json(&mut found);
                Reply::text(found.to_string())
            }
            Err(error) => Reply::error(error.message),
        }
    }
}
