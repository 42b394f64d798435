//! Language servers: a tool to ask them, and their new diagnostics with each edit's result.
//!
//! They run a project's code, such as build scripts, so they are confined, read-only and offline.

use std::{
    future::ready,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use futures_util::{
    FutureExt,
    future::{BoxFuture, join_all},
};
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Deserialize;
use tiller_agent::{Engine, PendingCall, State, ToolProvider, TurnContext, TurnHook, TurnSetup};
use tiller_connectors::{
    installed,
    lsp::{self, LANGUAGES, Language, Question, Server, Spot},
};
use tiller_io::blocking;
use tiller_protocol::{
    Action, Detail, Effect, EventBody, LanguageServer, Mode, PatchedFile, Result, Settings, Text, ToolCall, ToolKind,
    ToolResult, ToolSpec,
};
use tiller_sandbox::{Access, Environment, Policy, Runner, Zone};
use tiller_sessions::{Sessions, Tasks};
use tiller_tools::{Output, Prepared, Tool, ToolContext, ToolError, ToolInfo};
use tokio::sync::oneshot;

use crate::{
    idle_cache::{IdleCache, Slot},
    output::cancelled,
};

pub(crate) const TOOLS: &[ToolInfo] = &[TurnServers::INFO];

/// How long an edit waits for its diagnostics. Later ones reach the model with a later step.
const EDIT_TIMEOUT: Duration = Duration::from_secs(5);
const MOST_DIAGNOSTICS: usize = 20;

/// A server, or why it did not start.
type Started = Result<Server, ToolError>;

#[derive(Clone)]
pub struct LanguageServers {
    engine: Arc<Engine>,
    tasks: Tasks,
    /// By workspace and language.
    running: IdleCache<(PathBuf, &'static str), Started>,
}

impl LanguageServers {
    pub(crate) fn new(sessions: &Sessions) -> Self {
        Self {
            engine: sessions.engine().clone(),
            tasks: sessions.tasks().clone(),
            running: IdleCache::new("idle language servers", sessions.scheduler()),
        }
    }

    pub(crate) fn shut_down(&self) {
        drop(self.running.drain());
    }
}

impl ToolProvider for LanguageServers {
    fn provide<'a>(
        &'a self,
        turn: &'a TurnContext,
        _: &'a State,
        setup: &'a mut TurnSetup,
    ) -> BoxFuture<'a, Result<()>> {
        let commands = commands(&turn.settings, &turn.tool_context.environment);
        if commands.iter().any(|server| server.command.is_some()) {
            let servers = Arc::new(TurnServers {
                servers: self.clone(),
                settings: turn.settings.clone(),
                policy: turn.tool_context.policy.clone(),
                is_confined: tiller_workspace::is_confined(&self.engine, turn.session.mode),
                commands: commands.into(),
                edited: Arc::default(),
            });
            setup.tools.push(servers.clone());
            setup.hooks.push(servers);
        }
        ready(Ok(())).boxed()
    }
}

/// Each language, with the command of its server if one is set or installed.
pub(crate) fn commands(settings: &Settings, environment: &Environment) -> Vec<LanguageServer> {
    let server = |language: &Language| {
        let set = settings.language_servers.get(language.name).map(String::as_str);
        let command = set.or_else(|| installed(language.servers, environment));
        let command = command.filter(|command| !matches!(command.trim(), "" | "off"));
        LanguageServer { language: language.name.into(), command: command.map(Into::into) }
    };
    LANGUAGES.iter().map(server).collect()
}

/// The servers as one turn uses them: it is both the `lsp` tool and the hook around edits. Clones share their state.
#[derive(Clone)]
struct TurnServers {
    servers: LanguageServers,
    settings: Arc<Settings>,
    policy: Arc<Policy>,
    is_confined: bool,
    commands: Arc<[LanguageServer]>,
    /// The servers whose files this turn has edited.
    edited: Arc<Mutex<Vec<Slot<Started>>>>,
}

enum EditStage {
    /// With the file's text, whose diagnostics are not the edit's.
    Before(String),
    After,
}

impl TurnServers {
    /// The slot of the server for this file, and its command.
    fn server_for(&self, path: &Path) -> Option<(Slot<Started>, String)> {
        let (language, _) = Language::of(path)?;
        let command = self.commands.iter().find(|server| server.language == language.name)?.command.clone()?;
        Some((self.servers.running.slot((self.policy.workspace().into(), language.name)), command))
    }

    /// Starts the server unless it runs, or its last start failed. `is_approved` lets it start with no sandbox.
    async fn running<'a>(
        &self,
        slot: &'a mut Option<Started>,
        command: String,
        is_approved: bool,
    ) -> Result<&'a mut Server, ToolError> {
        let started = match slot.take() {
            Some(Ok(server)) if server.is_alive() => Ok(server),
            Some(Err(why)) => Err(why),
            _ => self.start(command, is_approved).await,
        };
        slot.insert(started).as_mut().map_err(|why| why.clone())
    }

    async fn start(&self, command: String, is_approved: bool) -> Started {
        let engine = &self.servers.engine;
        let root = self.policy.workspace();
        let read_only = engine.policy(&self.settings, root, Mode::Plan);
        // Where the person has no sandbox and has not waived it, the start fails.
        let is_confined = (self.is_confined && !is_approved) || tiller_sandbox::probe().await.is_ok();
        let target = engine.cache(root).join("language-target").display().to_string();
        let environment = engine.environment(&self.settings).await.with("CARGO_TARGET_DIR", target);
        Server::start(&Runner::new(environment, is_confined.then_some(read_only)), command, root).await
    }

    /// Whether the server is yet to start, and would need a sandbox that this machine does not have.
    async fn lacks_sandbox_for(&self, slot: &Slot<Started>) -> bool {
        let is_running = matches!(&*slot.lock().await, Some(Ok(server)) if server.is_alive());
        self.is_confined && !is_running && tiller_sandbox::probe().await.is_err()
    }

    /// The file is read now, since a server that is still starting would come to it only after the edit.
    async fn report_before_edit(&self, path: PathBuf) {
        if self.server_for(&path).is_none() {
            return;
        }
        let file = path.clone();
        let text = blocking(move || Ok(file.is_file().then(|| lsp::read(&file)))).await;
        if let Ok(Some(Ok(text))) = text {
            self.report_edit(path, EditStage::Before(text)).await;
        }
    }

    /// Tells the server of an edit. The report goes on in the background if the edit cannot wait for it.
    async fn report_edit(&self, path: PathBuf, stage: EditStage) {
        if !path.starts_with(self.policy.workspace()) {
            return;
        }
        let Some((slot, command)) = self.server_for(&path) else { return };
        if !self.edited.lock().iter().any(|known| Arc::ptr_eq(known, &slot)) {
            self.edited.lock().push(slot.clone());
        }
        let turn = self.clone();
        let (reported, wait) = oneshot::channel();
        self.servers.tasks.spawn_until_shutdown(async move {
            let report = async {
                let mut slot = slot.lock().await;
                let server = turn.running(&mut slot, command, false).await?;
                match stage {
                    EditStage::Before(text) => server.watch(&path, text).await,
                    EditStage::After => server.changed(&path).await,
                }
            };
            // A failure costs only diagnostics. The `lsp` tool tells why, when it is asked.
            reported.send(report.await).ok();
        });
        tokio::time::timeout(EDIT_TIMEOUT, wait).await.ok();
    }

    fn take_new_diagnostics(&self) -> Option<String> {
        let mut lines = Vec::new();
        for slot in self.edited.lock().iter() {
            if let Ok(Some(Ok(server))) = slot.try_lock().as_deref_mut() {
                lines.extend(server.take_news());
            }
        }
        if lines.len() > MOST_DIAGNOSTICS {
            let left_out = lines.split_off(MOST_DIAGNOSTICS);
            lines.push(format!("[{} more]", left_out.len()));
        }
        (!lines.is_empty()).then(|| format!("New problems, from the language server:\n{}", lines.join("\n")))
    }
}

impl TurnHook for TurnServers {
    fn before_request<'a>(&'a self, _: &'a State) -> BoxFuture<'a, Vec<EventBody>> {
        ready(Vec::from_iter(self.take_new_diagnostics().map(EventBody::reminder))).boxed()
    }

    fn before_call<'a>(&'a self, call: PendingCall<'a>) -> BoxFuture<'a, Option<Text>> {
        async move {
            let paths = match call.action {
                Some(Action::Write { path, .. }) => vec![path.as_str()],
                Some(Action::Patch { files }) => files.iter().filter_map(PatchedFile::written).collect(),
                _ => return None,
            };
            join_all(paths.into_iter().map(|path| self.report_before_edit(path.into())).collect::<Vec<_>>()).await;
            None
        }
        .boxed()
    }

    fn after_call<'a>(&'a self, _: &'a ToolCall, result: &'a mut ToolResult) -> BoxFuture<'a, ()> {
        async {
            let paths = match &result.detail {
                Some(Detail::Wrote { path, .. }) => vec![path.as_str()],
                Some(Detail::Patched { files, .. }) => files.iter().filter_map(PatchedFile::written).collect(),
                _ => return,
            };
            let reports: Vec<_> =
                paths.into_iter().map(|path| self.report_edit(path.into(), EditStage::After)).collect();
            join_all(reports).await;
            if let Some(diagnostics) = self.take_new_diagnostics() {
                result.output += &format!("\n\n{diagnostics}");
            }
        }
        .boxed()
    }
}

#[derive(Deserialize, JsonSchema)]
struct Input {
    action: Question,
    path: String,
    symbol: Option<String>,
    line: Option<usize>,
}

impl Tool for TurnServers {
    const INFO: ToolInfo = ToolInfo::new("lsp", Effect::None, ToolKind::Search).general();
    const DESCRIPTION: &str = "Ask the language server about a symbol as `path` spells it. `symbols` lists the \
                               file's, or with `symbol` searches the project.";
    type Input = Input;

    fn refine(&self, spec: &mut ToolSpec) {
        let served = self.commands.iter().filter(|server| server.command.is_some());
        let languages: Vec<_> = served.map(|server| server.language.as_str()).collect();
        spec.description += &format!(" Only for: {}.", languages.join(", "));
    }

    async fn prepare(&self, input: Input, context: ToolContext) -> Result<Prepared, ToolError> {
        let Input { action, path, symbol, line } = input;
        let Access { path: file, zone } = context.policy.access(&path);
        let (slot, command) = self.server_for(&file).ok_or(format!("No language server is installed for {path}."))?;
        let turn = self.clone();
        // A server runs the project's build scripts, so with no sandbox to start it is to run a command.
        let needs_approval = zone != Zone::Secret && self.lacks_sandbox_for(&slot).await;
        let gated = match needs_approval {
            true => Action::Command {
                line: command.clone(),
                unconfined: None,
                workdir: None,
                remotes: Vec::new(),
                typed_into: None,
            },
            false => Action::Read { path: file.display().to_string() },
        };
        Ok(Prepared::action(gated, async move |permit| {
            let asking = async {
                let mut slot = slot.lock().await;
                // A question, unlike an edit, tries a failed start again.
                slot.take_if(|started| started.is_err());
                let spot = Spot { path: &file, symbol: symbol.as_deref(), line };
                let may_read = |path: &Path| context.policy.access(path).zone != Zone::Secret;
                turn.running(&mut slot, command, needs_approval).await?.ask(action, spot, may_read).await
            };
            match permit.stop.run_until_cancelled(asking).await {
                Some(Ok(answer)) => Ok(Output::new(answer, None)),
                Some(Err(why)) => Err(format!("The language server cannot say: {why}")),
                None => Ok(cancelled()),
            }
        }))
    }
}
