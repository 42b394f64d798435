//! Connectors' tools in a turn. A request offers only a way to find them and a way to call them, so its prefix is the
//! same however many there are and whenever they start.

use std::{collections::HashSet, future::ready, sync::Arc, time::Duration};

use futures_util::{
    FutureExt,
    future::{BoxFuture, join_all},
};
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use tiller_agent::{Engine, State, TurnHook, TurnSetup};
use tiller_connectors::{
    mcp::{Connector, ListedTool, prefix},
    shorten,
};
use tiller_protocol::{
    Action, ConnectorKind, Decision, Effect, EventBody, NoticeKind, Result, Rights, Session, Text, ToolCall, ToolKind,
    ToolSpec, text,
};
use tiller_tools::{DynTool, Output, Prepared, Tool, ToolContext, ToolError, ToolInfo, arguments, check_arguments};

use super::{CallerTokens, caller_tokens::Credentials, search::list_matches, unmatched_tools};
use crate::output::{self, cancelled};

pub const TOOLS: &[ToolInfo] = &[SearchTool::INFO, CallTool::INFO, ConnectorTool::INFO];

/// How long a search waits for servers that are starting.
const SEARCH_TIMEOUT: Duration = Duration::from_secs(10);
const MOST_SKIPPED_REPORTED: usize = 10;

/// The tool that a call is for and its arguments, also where `tool_call` carries them.
pub fn called_tool<'a>(call: &'a ToolCall, input: &'a Value) -> (&'a str, &'a Value) {
    if call.tool == CallTool::INFO.name {
        (input["name"].as_str().unwrap_or(&call.tool), &input["arguments"])
    } else {
        (&call.tool, input)
    }
}

/// The connectors that one turn may use.
pub struct TurnConnectors {
    pub connectors: Vec<Arc<Connector>>,
    engine: Arc<Engine>,
    rights: Rights,
    credentials: Credentials,
    /// The names of the APIs that are given a caller's token.
    token_takers: Vec<String>,
}

impl TurnConnectors {
    pub async fn new(
        engine: Arc<Engine>,
        session: &Session,
        mut connectors: Vec<Arc<Connector>>,
        tokens: &CallerTokens,
    ) -> Result<Self> {
        let token_takers = token_takers(&connectors);
        let credentials =
            if token_takers.is_empty() { Credentials::Own } else { tokens.credentials(session.root()).await? };
        let rights = session.rights.clone();
        connectors.retain(|connector| {
            let start = prefix(&connector.name);
            rights.allows_tool(&start) || rights.tools.iter().flatten().any(|listed| listed.starts_with(&start))
        });
        Ok(Self { connectors, engine, rights, credentials, token_takers })
    }

    pub fn add_tools(self, setup: &mut TurnSetup) {
        if self.connectors.is_empty() {
            return;
        }
        let connectors = Arc::new(self);
        setup.tools.push(Arc::new(SearchTool(connectors.clone())));
        setup.tools.push(Arc::new(CallTool(connectors.clone())));
        setup.hooks.push(Arc::new(ConnectorHook { connectors, reported: Mutex::default() }));
    }

    /// What the person has set for a tool, as it is now.
    fn setting(&self, connector: &Connector, tool: &ListedTool) -> Option<Decision> {
        let Ok(settings) = self.engine.store.settings().get() else { return Some(Decision::Deny) };
        let own = settings.connectors.get(&connector.name)?;
        // The connector may have been switched off since the turn began.
        if own.enabled == Some(false) { Some(Decision::Deny) } else { own.tools.get(&tool.own.name).copied() }
    }

    fn caller_token(&self, connector: &Connector) -> Result<Option<String>, ToolError> {
        match &self.credentials {
            _ if !self.token_takers.contains(&connector.name) => Ok(None),
            Credentials::Own => Ok(None),
            Credentials::Caller(token) => Ok(Some(token.clone())),
            Credentials::Lost => {
                Err("The caller's token is not kept, and its call has ended. They must ask again.".into())
            }
        }
    }

    async fn prepare_call(&self, name: &str, given: Value, context: ToolContext) -> Result<Prepared, ToolError> {
        let given = object_of(given)?;
        let unknown = || format!("There is no tool `{name}`. Find the right one with `tool_search`.");
        let owners = self.connectors.iter().filter(|connector| name.starts_with(&prefix(&connector.name)));
        let owner = owners.max_by_key(|connector| connector.name.len());
        let connector = owner.filter(|_| self.rights.allows_tool(name)).ok_or_else(unknown)?;
        let connection = connector.connect().await;
        let connection = connection.map_err(|why| format!("`{}` is unavailable: {why}.", connector.name))?;
        let tools = connection.tools().await;
        let tool = tools.iter().find(|tool| tool.name == name).ok_or_else(unknown)?;
        // An API's request checks its own arguments, and its body is the service's to judge.
        if connector.entry.kind() != ConnectorKind::Openapi {
            check_arguments(&tool.own.schema, &given)?;
        }
        let call = connection.prepare(&tool.own, given, self.caller_token(connector)?)?;
        let action = Action::Call {
            tool: name.into(),
            request: self.engine.secrets().await.redact(&call.to_string()).into(),
            only_reads: tool.own.only_reads,
            setting: self.setting(connector, tool),
        };
        Ok(Prepared::action(action, async move |permit| {
            let reply = call.make(&permit.stop).await;
            if reply.is_error && permit.stop.is_cancelled() {
                return Ok(cancelled());
            }
            output::from_reply(reply, &context.blobs).await
        }))
    }

    async fn search(&self, query: &str) -> String {
        let lists = join_all(self.connectors.iter().map(|connector| list_tools(connector))).await;
        let mut usable = Vec::new();
        let mut failures = String::new();
        for (connector, list) in self.connectors.iter().zip(&lists) {
            match list {
                Ok(tools) => usable.extend(tools.iter().filter(|tool| {
                    self.rights.allows_tool(&tool.name) && self.setting(connector, tool) != Some(Decision::Deny)
                })),
                Err(why) => failures += &format!("\n[`{}` {why}.]", connector.name),
            }
        }
        list_matches(usable, query) + &failures
    }
}

/// An API that says so in its entry, or else the only one.
fn token_takers(connectors: &[Arc<Connector>]) -> Vec<String> {
    let apis: Vec<_> = connectors.iter().filter(|connector| connector.entry.kind() == ConnectorKind::Openapi).collect();
    let takers = apis.iter().filter(|api| api.entry.caller_token.unwrap_or(apis.len() == 1));
    takers.map(|api| api.name.clone()).collect()
}

/// A failure is the end of a sentence whose subject is the connector.
async fn list_tools(connector: &Connector) -> Result<Arc<Vec<ListedTool>>, String> {
    let listing = async {
        let started = match connector.state().flatten() {
            // One that has just failed is not waited for again.
            Some(Err(why)) => Err(why),
            _ => connector.connect().await,
        };
        let connection = started.map_err(|why| format!("is unavailable: {why}"))?;
        Ok(connection.tools().await)
    };
    tokio::time::timeout(SEARCH_TIMEOUT, listing).await.unwrap_or_else(|_| Err("is still starting".into()))
}

fn object_of(given: Value) -> Result<Map<String, Value>, ToolError> {
    arguments(match given {
        Value::Null => json!({}),
        // Models often write a free-form object as a string.
        Value::String(text) => serde_json::from_str(&text).map_err(|_| "`arguments` must be an object.")?,
        other => other,
    })
}

struct SearchTool(Arc<TurnConnectors>);

#[derive(Deserialize, JsonSchema)]
struct SearchInput {
    /// Keywords, or a tool's name
    query: String,
}

impl Tool for SearchTool {
    const INFO: ToolInfo = ToolInfo::new("tool_search", Effect::None, ToolKind::Search).checking_rights_itself();
    const DESCRIPTION: &str =
        "Find tools of the connected systems, with their arguments. Read to find ids before you write.";
    type Input = SearchInput;

    fn refine(&self, spec: &mut ToolSpec) {
        let names: Vec<_> = self.0.connectors.iter().map(|connector| connector.name.as_str()).collect();
        spec.description += &format!(" The systems: {}.", shorten(&names.join(", "), 1500));
    }

    async fn prepare(&self, SearchInput { query }: SearchInput, _: ToolContext) -> Result<Prepared, ToolError> {
        let connectors = self.0.clone();
        Ok(Prepared::ungated(async move |permit| {
            let found = permit.stop.run_until_cancelled(connectors.search(&query)).await;
            Ok(found.map_or_else(cancelled, |list| Output::new(list, None)))
        }))
    }
}

/// Many providers let a model call only what was offered, so this one tool carries calls to all the others.
struct CallTool(Arc<TurnConnectors>);

#[derive(Deserialize, JsonSchema)]
struct CallInput {
    name: String,
    #[serde(default)]
    #[schemars(with = "Map<String, Value>")]
    arguments: Value,
}

impl Tool for CallTool {
    const INFO: ToolInfo = ToolInfo::new("tool_call", Effect::Outside, ToolKind::Other).checking_rights_itself();
    const DESCRIPTION: &str = "Call a tool that `tool_search` found.";
    type Input = CallInput;

    async fn prepare(&self, input: CallInput, context: ToolContext) -> Result<Prepared, ToolError> {
        self.0.prepare_call(&input.name, input.arguments, context).await
    }
}

/// A connector's tool, called by its own name.
struct ConnectorTool {
    connectors: Arc<TurnConnectors>,
    name: String,
}

impl ConnectorTool {
    const INFO: ToolInfo = ToolInfo::new("mcp__*", Effect::Outside, ToolKind::Other).general();
}

impl DynTool for ConnectorTool {
    fn info(&self) -> ToolInfo {
        Self::INFO
    }

    fn name(&self) -> &str {
        &self.name
    }

    /// No request offers it. Its real schema is known, and checked, only once its server has started.
    fn spec(&self) -> ToolSpec {
        ToolSpec { name: self.name.clone(), description: String::new(), parameters: json!({"type": "object"}) }
    }

    fn takes_any_argument(&self) -> bool {
        true
    }

    fn prepare(&self, input: Value, context: ToolContext) -> BoxFuture<'_, Result<Prepared, ToolError>> {
        self.connectors.prepare_call(&self.name, input, context).boxed()
    }
}

/// Finds connectors' tools by name, and tells the person how each connector's start went.
struct ConnectorHook {
    connectors: Arc<TurnConnectors>,
    /// The connectors whose start this turn has looked at.
    reported: Mutex<HashSet<String>>,
}

impl ConnectorHook {
    /// Empty while the connector is starting, and after the first report.
    async fn report(&self, connector: &Connector) -> Vec<Text> {
        let name = &connector.name;
        let Some(started) = connector.state().flatten() else { return Vec::new() };
        let is_first_report = self.reported.lock().insert(name.clone());
        match started {
            _ if !is_first_report => Vec::new(),
            Err(failure) => vec![text!("connector-unavailable", name, why = failure.text())],
            Ok(connection) => {
                let settings = self.connectors.engine.store.settings().get().unwrap_or_default();
                let unmatched = unmatched_tools(&settings, name, &connection.tools().await);
                let skipped = connection.skipped().iter().take(MOST_SKIPPED_REPORTED);
                skipped.map(|what| text!("connector-skipped", name, what)).chain(unmatched).collect()
            }
        }
    }
}

impl TurnHook for ConnectorHook {
    fn find_tool<'a>(&'a self, name: &'a str, _: &'a State) -> BoxFuture<'a, Option<Arc<dyn DynTool>>> {
        let tool = || Arc::new(ConnectorTool { connectors: self.connectors.clone(), name: name.into() }) as _;
        ready(ConnectorTool::INFO.covers(name).then(tool)).boxed()
    }

    fn before_request<'a>(&'a self, state: &'a State) -> BoxFuture<'a, Vec<EventBody>> {
        async move {
            let mut reports = Vec::new();
            for connector in &self.connectors.connectors {
                reports.extend(self.report(connector).await);
            }
            reports.retain(|report| !state.notices.contains(report.english()));
            reports.into_iter().map(|report| EventBody::notice(NoticeKind::Connector, report)).collect()
        }
        .boxed()
    }
}
