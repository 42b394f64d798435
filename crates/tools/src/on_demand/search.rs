//! `tool_search`: finds the tools that are not offered.

use std::sync::Arc;

use futures_util::future::join_all;
use schemars::JsonSchema;
use serde::Deserialize;
use tiller_protocol::{Effect, Outcome, ToolKind, ToolSpec};

use super::{ConnectedSystem, Listing, rank::list_matches, shorten};
use crate::{DynTool, Output, Prepared, Tool, ToolContext, ToolError, ToolInfo, Toolbox};

const LONGEST_SYSTEM_LIST: usize = 1500;

#[derive(Clone)]
pub struct SearchTool {
    /// Tiller's own.
    pub tools: Toolbox,
    pub systems: Vec<Arc<dyn ConnectedSystem>>,
}

#[derive(Deserialize, JsonSchema)]
pub struct Input {
    /// Keywords, or a tool's name
    query: String,
}

impl Tool for SearchTool {
    const INFO: ToolInfo = ToolInfo::new("tool_search", Effect::None, ToolKind::Search).checking_rights_itself();
    const DESCRIPTION: &str = "Find more tools, with their arguments.";
    type Input = Input;

    fn refine(&self, spec: &mut ToolSpec) {
        let introduce = |tool: &Arc<dyn DynTool>| Some(format!("{} ({})", tool.name(), tool.info().on_demand?));
        let own: Vec<_> = self.tools.iter().filter_map(introduce).collect();
        if !own.is_empty() {
            spec.description += &format!(" Among them: {}.", own.join(", "));
        }
        let systems: Vec<_> = self.systems.iter().map(|system| system.name()).collect();
        if !systems.is_empty() {
            let systems = shorten(&systems.join(", "), LONGEST_SYSTEM_LIST);
            spec.description +=
                &format!(" These connected systems have some: {systems}. Read there to find ids before you write.");
        }
    }

    async fn prepare(&self, Input { query }: Input, _: ToolContext) -> Result<Prepared, ToolError> {
        let tool = self.clone();
        Ok(Prepared::ungated(async move |permit| {
            Ok(match permit.stop.run_until_cancelled(tool.search(query.trim())).await {
                Some(list) => Output::new(list, None),
                None => Output { outcome: Outcome::Cancelled, ..Output::new("The search was stopped.", None) },
            })
        }))
    }
}

impl SearchTool {
    async fn search(&self, query: &str) -> String {
        let listing = |tool: &Arc<dyn DynTool>| {
            let ToolSpec { name, description, .. } = tool.spec();
            Listing { own_name: name, description, tool: tool.clone() }
        };
        let mut listings: Vec<_> = self.tools.iter().map(listing).collect();
        let mut failures = String::new();
        // A tool of Tiller's that is asked for by name need not wait for servers that are starting.
        if listings.iter().all(|listing| listing.own_name != query) {
            let lists = join_all(self.systems.iter().map(|system| system.list())).await;
            for (system, list) in self.systems.iter().zip(lists) {
                match list {
                    Ok(tools) => listings.extend(tools),
                    Err(why) => failures += &format!("\n[`{}` {why}.]", system.name()),
                }
            }
        }
        list_matches(&listings, query) + &failures
    }
}
