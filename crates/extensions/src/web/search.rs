//! `web_search`: asks the person's search engines in turn, until one finds something.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;
use tiller_agent::Engine;
use tiller_connectors::{
    Reply,
    web::{Gateway, Search},
};
use tiller_protocol::{Effect, SearchEngine, ToolKind};
use tiller_sandbox::Decide;
use tiller_tools::{Prepared, Tool, ToolContext, ToolError, ToolInfo};

use super::connecting_to;
use crate::keys;

#[derive(Clone)]
pub struct SearchTool {
    pub engine: Arc<Engine>,
    pub search_engines: Vec<SearchEngine>,
}

#[derive(Deserialize, JsonSchema)]
pub struct Input {
    query: String,
}

impl Tool for SearchTool {
    const INFO: ToolInfo =
        ToolInfo::new("web_search", Effect::Outside, ToolKind::Fetch).aliases(&["websearch"]).general();
    const DESCRIPTION: &str = "Search the web.";
    type Input = Input;

    async fn prepare(&self, Input { query }: Input, context: ToolContext) -> Result<Prepared, ToolError> {
        let first = self.search_engines.first().ok_or("No search engine is set up.")?;
        let tool = self.clone();
        Ok(connecting_to(&Search(first).url()?, context, |context, decide| tool.run(query, context, decide)))
    }
}

impl SearchTool {
    async fn run(self, query: String, context: ToolContext, decide: Decide) -> Result<Reply, ToolError> {
        let gateway = Gateway::open(&context.environment, decide).await?;
        let mut failures = String::from("No engine found anything.");
        for search_engine in &self.search_engines {
            let why = match self.ask(Search(search_engine), &gateway, &query).await {
                Ok(results) if results.is_empty() => "it has no results".into(),
                Ok(results) => return Ok(Reply::text(results)),
                Err(why) => why,
            };
            failures += &format!("\n{:?}: {why}", search_engine.kind);
        }
        Err(failures)
    }

    async fn ask(&self, search: Search<'_>, gateway: &Gateway, query: &str) -> Result<String, ToolError> {
        let key = match search.key_names() {
            Some((secret, variable)) => {
                let key = keys::find(&self.engine, secret, Some(variable)).await;
                key.ok_or_else(|| format!("it has no key. Set {variable}, or store the secret `{secret}`"))?
            }
            None => String::new(),
        };
        search.run(gateway, &key, query).await
    }
}
