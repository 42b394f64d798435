//! Language servers: a tool to ask them, and their new diagnostics with each edit's result.
//!
//! They run a project's code, such as build scripts, so they are confined, read-only and offline.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use futures_util::{FutureExt, future::BoxFuture};
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Value, json};
use tiller_agent::{PendingCall, State, TurnContext, TurnHook, TurnSetup};
use tiller_connectors::{
    installed,
    lsp::{LANGUAGES, Language, Question, Server, Spot, read},
};
use tiller_protocol::{
    Action, Detail, Effect, EventBody, LanguageServer, Mode, Settings, ToolCall, ToolKind, ToolResult, ToolSpec,
};
use tiller_sandbox::{Environment, Policy, Runner, Zone};
use tiller_tools::{DynTool, Output, Prepared, ToolContext, ToolError, ToolInfo, arguments, spec};
use tokio::time::timeout;

use super::{cancelled, kept::Held};
use crate::Service;

/// What comes later than this reaches the model with a later step.
const EDIT_PATIENCE: Duration = Duration::from_secs(5);
const MOST_SHOWN: usize = 20;

/// The server, or why it did not start.
pub(super) type Slot = Option<Result<Server, ToolError>>;

pub(super) fn find(settings: &Settings, environment: &Environment) -> Vec<LanguageServer> {
    let server = |language: &Language| {
        let line = settings.language_servers.get(language.name).map(String::as_str);
        let line =
            line.or_else(|| installed(language.servers, environment)).filter(|it| !matches!(it.trim(), "" | "off"));
        LanguageServer { language: language.name.into(), command: line.map(Into::into) }
    };
    LANGUAGES.iter().map(server).collect()
}

pub(super) fn equip(service: &Service, kit: &mut TurnSetup, turn_context: &TurnContext) {
    let commands = find(&turn_context.settings, &turn_context.tool_context.environment);
    if commands.iter().any(|server| server.command.is_some()) {
        let servers = Servers(Arc::new(Shared {
            service: service.clone(),
            settings: turn_context.settings.clone(),
            policy: turn_context.tool_context.policy.clone(),
            is_confined: tiller_workspace::is_confined(service.engine(), turn_context.session.mode),
            commands,
            edited: Mutex::default(),
        }));
        kit.tools.push(Arc::new(servers.clone()));
        kit.hooks.push(Arc::new(servers));
    }
}

#[derive(Clone)]
struct Servers(Arc<Shared>);

struct Shared {
    service: Service,
    settings: Arc<Settings>,
    policy: Arc<Policy>,
    is_confined: bool,
    commands: Vec<LanguageServer>,
    /// The servers whose files this turn has edited.
    edited: Mutex<Vec<Held<Slot>>>,
}

impl Shared {
    fn slot(&self, path: &Path) -> Option<(Held<Slot>, String)> {
        let (language, _) = Language::of(path)?;
        let line = self.commands.iter().find(|server| server.language == language.name)?.command.clone()?;
        Some((self.service.0.hub.languages.get((self.policy.workspace().into(), language.name)), line))
    }

    /// One that failed to start is tried again only when it is asked something.
    async fn start<'a>(&self, slot: &'a mut Slot, line: String, insists: bool) -> Result<&'a mut Server, ToolError> {
        slot.take_if(|started| started.as_ref().map_or(insists, |server| !server.is_alive()));
        let started = match slot.take() {
            Some(started) => started,
            None => {
                let (engine, root) = (self.service.engine(), self.policy.workspace());
                let policy = engine.policy(&self.settings, root, Mode::Plan);
                // Where the person has no sandbox and has not waived it, the start fails.
                let is_confined = self.is_confined || tiller_sandbox::probe().await.is_ok();
                let target = engine.cache(root).join("language-target").display().to_string();
                let environment = engine.environment(&self.settings).await.with("CARGO_TARGET_DIR", target);
                Server::start(&Runner::new(environment, is_confined.then_some(policy)), line, root).await
            }
        };
        slot.insert(started).as_mut().map_err(|why| why.clone())
    }

    /// It goes on in a task of its own if the edit cannot wait for it.
    async fn tell(self: &Arc<Self>, path: PathBuf, has_changed: bool) {
        let Some((held, line)) = self.slot(&path).filter(|_| path.starts_with(self.policy.workspace())) else { return };
        if !self.edited.lock().iter().any(|known| Arc::ptr_eq(known, &held)) {
            self.edited.lock().push(held.clone());
        }
        // Read now, since a server that is still starting would come to it only after the edit.
        let (shared, before) = (self.clone(), (!has_changed).then(|| read(&path)));
        let telling = tokio::spawn(async move {
            let mut slot = held.lock().await;
            let server = shared.start(&mut slot, line, false).await?;
            match before {
                Some(text) => server.watch(&path, text?).await,
                None => server.changed(&path).await,
            }
        });
        timeout(EDIT_PATIENCE, telling).await.ok();
    }

    fn news(&self) -> Option<String> {
        let take = |held: &Held<Slot>| Some(held.try_lock().ok()?.as_mut()?.as_mut().ok()?.take_news());
        let news: Vec<_> = self.edited.lock().iter().filter_map(take).flatten().collect();
        let more =
            news.get(MOST_SHOWN..).filter(|rest| !rest.is_empty()).map(|rest| format!("\n[{} more]", rest.len()));
        let shown = news[..news.len().min(MOST_SHOWN)].join("\n");
        (!news.is_empty())
            .then(|| format!("New problems, from the language server:\n{shown}{}", more.unwrap_or_default()))
    }
}

impl TurnHook for Servers {
    fn before_request<'a>(&'a self, _: &'a State) -> BoxFuture<'a, Vec<EventBody>> {
        std::future::ready(Vec::from_iter(self.0.news().map(EventBody::reminder))).boxed()
    }

    fn before_call<'a>(&'a self, call: PendingCall<'a>) -> BoxFuture<'a, Option<tiller_protocol::Text>> {
        async move {
            let Action::Write { path, .. } = call.action? else { return None };
            self.0.tell(Some(PathBuf::from(path)).filter(|path| path.is_file())?, false).await;
            None
        }
        .boxed()
    }

    fn after_call<'a>(&'a self, _: &'a ToolCall, result: &'a mut ToolResult) -> BoxFuture<'a, ()> {
        async {
            if let Some(Detail::Wrote { path, .. }) = &result.detail {
                self.0.tell(path.into(), true).await;
                result.output.extend(self.0.news().map(|news| format!("\n\n{news}")));
            }
        }
        .boxed()
    }
}

pub(crate) const LSP: ToolInfo = ToolInfo::new("lsp", Effect::None, ToolKind::Search).general();

impl DynTool for Servers {
    fn info(&self) -> ToolInfo {
        LSP
    }

    fn spec(&self) -> ToolSpec {
        let properties = json!({
            "action": {"type": "string", "enum": ["definition", "references", "hover", "symbols", "diagnostics"]},
            "path": {"type": "string"},
            "symbol": {"type": "string"},
            "line": {"type": "integer"},
        });
        let description = "Ask the language server about a symbol as `path` spells it. `symbols` lists the file's, or with \
                           `symbol` searches the project.";
        spec(self.name(), description, properties, &["action", "path"])
    }

    fn prepare(&self, input: Value, scope: ToolContext) -> BoxFuture<'_, Result<Prepared, ToolError>> {
        #[derive(Deserialize)]
        struct Input {
            action: Question,
            path: String,
            symbol: Option<String>,
            line: Option<usize>,
        }
        async move {
            let (Input { action, path, symbol, line }, shared) = (arguments(input)?, self.0.clone());
            let file = scope.policy.access(&path).path;
            let (held, command) = shared.slot(&file).ok_or(format!("No language server is installed for {path}."))?;
            Ok(Prepared::action(Action::Read { path: file.display().to_string() }, async move |leave| {
                let asking = async {
                    let (mut slot, spot) = (held.lock().await, Spot { path: &file, symbol: symbol.as_deref(), line });
                    let may_read = |path: &Path| scope.policy.access(path).zone != Zone::Secret;
                    shared.start(&mut slot, command, true).await?.ask(action, spot, may_read).await
                };
                match leave.stop.run_until_cancelled(asking).await {
                    Some(answer) => {
                        Ok(Output::new(answer.map_err(|why| format!("The language server cannot say: {why}"))?, None))
                    }
                    None => Ok(cancelled()),
                }
            }))
        }
        .boxed()
    }
}
