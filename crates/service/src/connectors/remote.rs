//! The tools of MCP servers and OpenAPI services. A request offers only a way to find them and a way to
//! call them, so its prefix is the same however many there are and whenever they start.

use std::{cmp::Reverse, collections::HashSet, sync::Arc, time::Duration};

use futures_util::{
    FutureExt,
    future::{BoxFuture, join_all},
};
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use tiller_agent::{State, TurnContext, TurnHook, TurnSetup};
use tiller_connectors::{
    mcp::{Connector, ListedTool, prefix},
    shorten,
};
use tiller_protocol::{
    Action, ConnectorKind, Decision, Effect, EventBody, NoticeKind, Result, Rights, Settings, ToolKind, ToolSpec,
};
use tiller_tools::{DynTool, Output, Prepared, ToolContext, ToolError, ToolInfo, arguments, check_arguments, spec};

use super::{cancelled, output, schema};
use crate::{Service, chat::Loan, settings::unmatched};

/// A search waits this long for servers that are starting.
const SEARCH_PATIENCE: Duration = Duration::from_secs(10);
const IN_FULL: usize = 5;
const BY_NAME: usize = 40;
const ROOM_FOR_SCHEMAS: usize = 16_000;

pub(super) async fn equip(
    service: &Service,
    kit: &mut TurnSetup,
    turn_context: &TurnContext,
    mut connectors: Vec<Arc<Connector>>,
) -> Result<()> {
    let rights = turn_context.session.rights.clone();
    let is_api = |connector: &&Arc<Connector>| connector.entry.kind() == ConnectorKind::Openapi;
    let apis = connectors.iter().filter(is_api).count();
    let borrowers = connectors.iter().filter(is_api).filter(|it| it.entry.caller_token.unwrap_or(apis == 1));
    let borrowers: Vec<_> = borrowers.map(|connector| connector.name.clone()).collect();
    connectors.retain(|connector| {
        let start = prefix(&connector.name);
        rights.allows_tool(&start) || rights.tools.iter().flatten().any(|listed| listed.starts_with(&start))
    });
    if connectors.is_empty() {
        return Ok(());
    }
    connectors.iter().for_each(|connector| service.warm_up(connector));
    let loan = if apis == 0 { Loan::None } else { service.loan(turn_context.session.root()).await? };
    let remotes = Arc::new(Remotes { service: service.clone(), connectors, rights, loan, borrowers });
    kit.tools.extend([Arc::new(Search(remotes.clone())) as Arc<dyn DynTool>, Arc::new(Call(remotes.clone(), None))]);
    kit.hooks.push(Arc::new(Unlisted { remotes, reported: Mutex::default() }));
    Ok(())
}

struct Remotes {
    service: Service,
    connectors: Vec<Arc<Connector>>,
    rights: Rights,
    loan: Loan,
    /// The services that are given the caller's token.
    borrowers: Vec<String>,
}

impl Remotes {
    fn setting(&self, connector: &Connector, tool: &ListedTool) -> Option<Decision> {
        let Ok(settings) = self.service.settings() else { return Some(Decision::Deny) };
        let own = settings.connectors.get(&connector.name)?;
        // Switched off since the turn began.
        if own.enabled == Some(false) { Some(Decision::Deny) } else { own.tools.get(&tool.own.name).copied() }
    }

    async fn prepare(
        &self,
        name: &str,
        arguments: Map<String, Value>,
        scope: ToolContext,
    ) -> Result<Prepared, ToolError> {
        let owners = self.connectors.iter().filter(|connector| name.starts_with(&prefix(&connector.name)));
        let unknown = || format!("There is no tool `{name}`. Find the right one with `tool_search`.");
        let connector =
            owners.max_by_key(|it| it.name.len()).filter(|_| self.rights.allows_tool(name)).ok_or_else(unknown)?;
        let live = connector.connect().await.map_err(|why| format!("`{}` is unavailable: {why}.", connector.name))?;
        let tools = live.tools().await;
        let tool = tools.iter().find(|tool| tool.name == name).ok_or_else(unknown)?;
        // An API's request checks its own arguments, and its body is the service's to judge.
        if connector.entry.kind() != ConnectorKind::Openapi {
            check_arguments(&tool.own.schema, &arguments)?;
        }
        let token = match &self.loan {
            _ if !self.borrowers.contains(&connector.name) => None,
            Loan::None => None,
            Loan::Token(token) => Some(token.clone()),
            Loan::Lost => {
                return Err("The caller's token is not kept, and its call has ended. They must ask again.".into());
            }
        };
        let call = live.prepare(&tool.own, arguments, token)?;
        let action = Action::Call {
            tool: name.into(),
            request: self.service.engine().secrets().await.redact(&call.to_string()).into(),
            only_reads: tool.own.only_reads,
            setting: self.setting(connector, tool),
        };
        Ok(Prepared::action(action, async move |leave| {
            let reply = call.make(&leave.stop).await;
            Ok(if reply.is_error && leave.stop.is_cancelled() { cancelled() } else { output(reply, &scope.blobs) })
        }))
    }

    async fn search(&self, query: &str) -> String {
        let list = async |connector: &Arc<Connector>| {
            // One that has just failed is not waited for again.
            let started = match connector.state().flatten() {
                Some(Err(why)) => Err(why),
                _ => connector.connect().await,
            };
            Ok::<_, ToolError>(started.map_err(|why| format!("is unavailable: {why}"))?.tools().await)
        };
        let lists = join_all(self.connectors.iter().map(|it| tokio::time::timeout(SEARCH_PATIENCE, list(it)))).await;
        let lists: Vec<_> = lists.into_iter().map(|list| list.unwrap_or(Err("is still starting".into()))).collect();

        let (wanted, mut found, mut notes) = (words(query), Vec::new(), String::new());
        for (connector, list) in self.connectors.iter().zip(&lists) {
            let Ok(tools) = list.as_ref().inspect_err(|why| notes += &format!("\n[`{}` {why}.]", connector.name))
            else {
                continue;
            };
            let is_open = |tool: &&ListedTool| {
                self.rights.allows_tool(&tool.name) && self.setting(connector, tool) != Some(Decision::Deny)
            };
            found.extend(tools.iter().filter(is_open).map(|tool| (score(tool, query.trim(), &wanted), tool)));
        }
        found.sort_by_key(|(score, tool)| (Reverse(*score), tool.name.len()));
        let in_full = match found.first() {
            Some((u32::MAX, _)) => 1,
            _ => found.iter().take(IN_FULL).take_while(|(score, _)| *score > 0).count(),
        };
        let full = found[..in_full].iter().map(|(_, ListedTool { name, own })| {
            format!(
                "{name}\n{}\n{}\n\n",
                shorten(&own.description, 1200),
                schema::fit(&own.schema, ROOM_FOR_SCHEMAS / in_full)
            )
        });
        let others = found[in_full..].iter().take(BY_NAME).map(|(_, ListedTool { name, own })| {
            format!("\n{name}: {}", shorten(own.description.lines().next().unwrap_or_default(), 80))
        });
        let heading = format!("{} other tools. Search for a name to get its arguments.", found.len() - in_full);
        full.chain([heading]).chain(others).chain([notes]).collect()
    }
}

/// Lower case, split at humps too, and without a plural's ending.
fn words(text: &str) -> Vec<String> {
    let mut spaced = String::new();
    for (before, character) in std::iter::once(' ').chain(text.chars()).zip(text.chars()) {
        spaced.extend((before.is_lowercase() && character.is_uppercase()).then_some(' '));
        spaced.extend(character.to_lowercase());
    }
    let words = spaced.split(|it: char| !it.is_alphanumeric()).map(|word| word.strip_suffix('s').unwrap_or(word));
    words.filter(|word| word.len() > 1).map(String::from).collect()
}

fn score(tool: &ListedTool, query: &str, wanted: &[String]) -> u32 {
    if tool.name == query || tool.own.name == query {
        return u32::MAX;
    }
    let (name, about) = (words(&tool.name), words(&tool.own.description));
    let has =
        |words: &[String], word: &String| words.iter().any(|it| it == word || (word.len() > 3 && it.contains(word)));
    wanted.iter().map(|word| 3 * u32::from(has(&name, word)) + u32::from(has(&about, word))).sum()
}

struct Search(Arc<Remotes>);

pub(crate) const SEARCH: ToolInfo =
    ToolInfo::new("tool_search", Effect::None, ToolKind::Search).checking_rights_itself();

impl DynTool for Search {
    fn info(&self) -> ToolInfo {
        SEARCH
    }

    fn spec(&self) -> ToolSpec {
        let names: Vec<_> = self.0.connectors.iter().map(|connector| connector.name.as_str()).collect();
        let description = format!(
            "Find tools of the connected systems, with their arguments. Read to find ids before you write. The systems: {}.",
            shorten(&names.join(", "), 1500)
        );
        spec(
            self.name(),
            &description,
            json!({"query": {"type": "string", "description": "Keywords, or a tool's name"}}),
            &["query"],
        )
    }

    fn prepare(&self, input: Value, _: ToolContext) -> BoxFuture<'_, Result<Prepared, ToolError>> {
        #[derive(Deserialize)]
        struct Input {
            query: String,
        }
        let remotes = self.0.clone();
        async {
            let Input { query } = arguments(input)?;
            Ok(Prepared::new(async move |leave| {
                let found = leave.stop.run_until_cancelled(remotes.search(&query)).await;
                Ok(found.map_or_else(cancelled, |text| Output::new(text, None)))
            }))
        }
        .boxed()
    }
}

/// `tool_call` or, with a name, that tool itself. Many providers let a model call only what was offered.
struct Call(Arc<Remotes>, Option<String>);

pub(super) const CALL: &str = "tool_call";

pub(crate) const TOOL_CALL: ToolInfo = ToolInfo::new(CALL, Effect::Outside, ToolKind::Other).checking_rights_itself();
pub(crate) const MCP: ToolInfo = ToolInfo::new("mcp__*", Effect::Outside, ToolKind::Other).general();

impl DynTool for Call {
    fn info(&self) -> ToolInfo {
        if self.1.is_some() { MCP } else { TOOL_CALL }
    }

    fn name(&self) -> &str {
        self.1.as_deref().unwrap_or(CALL)
    }

    fn spec(&self) -> ToolSpec {
        let properties =
            json!({"name": {"type": "string"}, "arguments": {"type": "object", "additionalProperties": true}});
        spec(CALL, "Call a tool that `tool_search` found.", properties, &["name"])
    }

    /// They are checked against the tool's own schema, which is known only once its server has started.
    fn takes_any_argument(&self) -> bool {
        self.1.is_some()
    }

    fn prepare(&self, input: Value, scope: ToolContext) -> BoxFuture<'_, Result<Prepared, ToolError>> {
        async move {
            let (name, given) = match &self.1 {
                Some(name) => (name.as_str(), input.clone()),
                None => (input["name"].as_str().ok_or("`name` is missing.")?, input["arguments"].clone()),
            };
            let given = match given {
                Value::Null => json!({}),
                // Models often write a free-form object as a string.
                Value::String(text) => serde_json::from_str(&text).map_err(|_| "`arguments` must be an object.")?,
                other => other,
            };
            self.0.prepare(name, arguments(given)?, scope).await
        }
        .boxed()
    }
}

struct Unlisted {
    remotes: Arc<Remotes>,
    /// The connectors whose start this turn has looked at.
    reported: Mutex<HashSet<String>>,
}

impl TurnHook for Unlisted {
    fn find_tool<'a>(&'a self, name: &'a str, _: &'a State) -> BoxFuture<'a, Option<Arc<dyn DynTool>>> {
        let tool = || Arc::new(Call(self.remotes.clone(), Some(name.into()))) as Arc<dyn DynTool>;
        std::future::ready(name.starts_with("mcp__").then(tool)).boxed()
    }

    fn before_request<'a>(&'a self, state: &'a State) -> BoxFuture<'a, Vec<EventBody>> {
        async move {
            let mut texts = Vec::new();
            for connector in &self.remotes.connectors {
                let name = &connector.name;
                let Some(started) = connector.state().flatten() else { continue };
                if !self.reported.lock().insert(name.clone()) {
                    continue;
                }
                match started {
                    Ok(live) => {
                        texts.extend(live.skipped().iter().take(10).map(|line| format!("`{name}`: {line}")));
                        let settings = self.remotes.service.settings().unwrap_or_default();
                        texts.extend(unmatched_tools(&settings, name, &live.tools().await));
                    }
                    Err(why) => texts.push(format!("`{name}` is unavailable: {why}.")),
                }
            }
            let news = texts.into_iter().filter(|text| !state.notices.contains(text));
            news.map(|text| EventBody::notice(NoticeKind::Connector, text)).collect()
        }
        .boxed()
    }
}

/// A warning for each key under `[connectors.NAME.tools]` that names none of the connector's tools.
pub(super) fn unmatched_tools(settings: &Settings, connector: &str, tools: &[ListedTool]) -> Vec<String> {
    let known: Vec<_> = tools.iter().map(|tool| tool.own.name.as_str()).collect();
    let set = settings.connectors.get(connector).into_iter().flat_map(|own| own.tools.keys());
    unmatched(&format!("connectors.{connector}.tools"), set, &known)
}
