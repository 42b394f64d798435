//! Runs Cognitive Modules. Each is a session with the module's agent: a person's own, or a child.

mod permissions;
mod run;
mod tool;

use std::sync::Arc;

use futures_util::{FutureExt, future::BoxFuture};
use tiller_agent::{State, ToolProvider, TurnContext, TurnSetup};
use tiller_io::blocking;
use tiller_knowledge::{
    Location,
    module::{self, Modules},
};
use tiller_protocol::{
    EventBody, ModuleList, ModuleOperations, ModuleQuery, ModuleRun, NoticeKind, Purpose, Result, RunModule, text,
};
use tiller_sessions::Sessions;
use tiller_tools::{Tool, ToolInfo};
use tiller_workspace::workspace_path;
use tokio_util::sync::CancellationToken;

use self::{
    run::{Caller, ModuleRunner},
    tool::ModuleTool,
};
use crate::knowledge::{turn_location, workspace_location};

pub(crate) const TOOLS: &[ToolInfo] = &[ModuleTool::INFO];

#[derive(Clone)]
pub struct CognitiveModules {
    sessions: Sessions,
}

impl CognitiveModules {
    pub(crate) fn new(sessions: Sessions) -> Self {
        Self { sessions }
    }

    /// Runs a module for a person. Cancelling `quit` stops it.
    pub async fn run(&self, request: RunModule, quit: CancellationToken) -> Result<ModuleRun> {
        let request = RunModule { workspace: workspace_path(&request.workspace)?, ..request };
        let modules = find_modules(self.location(&request.workspace, request.trust).await?).await?;
        let mut runner = ModuleRunner::new(&self.sessions, &modules, Caller::Person { request: &request, quit });
        let envelope = runner.run(&request.name, request.input.clone()).await?;
        Ok(ModuleRun { envelope, session: runner.last_session() })
    }

    async fn location(&self, workspace: &str, is_granted_trust: bool) -> Result<Location> {
        let is_trusted = self.sessions.workspaces().is_trusted(workspace, is_granted_trust).await?;
        workspace_location(self.sessions.engine(), workspace, is_trusted).await
    }

    async fn add_to_turn(&self, turn: &TurnContext, setup: &mut TurnSetup) -> Result<()> {
        if turn.agent.as_ref().is_some_and(|agent| agent.is_module) {
            return Ok(());
        }
        let modules = find_modules(turn_location(self.sessions.engine(), turn).await).await?;
        if turn.is_trusted {
            for (name, why) in &modules.broken {
                setup.notices.push(EventBody::notice(NoticeKind::Instructions, text!("module-left-out", name, why)));
            }
        }
        let has_choice = modules.found.iter().any(|module| module.is_invocable(module::BY_AGENT));
        let is_child = matches!(turn.session.purpose, Purpose::Child(_));
        if has_choice && !is_child && turn.session.rights.allows_tool(ModuleTool::INFO.name) {
            let tool =
                ModuleTool { sessions: self.sessions.clone(), turn: turn.clone().into(), modules: modules.into() };
            setup.instructions += &tool.module_list();
            setup.tools.push(Arc::new(tool));
        }
        Ok(())
    }
}

impl ToolProvider for CognitiveModules {
    fn provide<'a>(
        &'a self,
        turn: &'a TurnContext,
        _: &'a State,
        setup: &'a mut TurnSetup,
    ) -> BoxFuture<'a, Result<()>> {
        self.add_to_turn(turn, setup).boxed()
    }
}

impl ModuleOperations for CognitiveModules {
    async fn module_list(&self, ModuleQuery { workspace, trust }: ModuleQuery) -> Result<ModuleList> {
        let workspace = workspace_path(workspace)?;
        let location = self.location(&workspace, trust).await?;
        blocking(move || {
            let Modules { found, broken } = Modules::find(&location);
            let withheld = location.find(&module::PROJECT_FOLDERS).next().filter(|_| !location.is_trusted);
            let withheld = withheld.map(|path| text!("knowledge-withheld", path));
            Ok(ModuleList {
                modules: found.iter().map(|module| module.describe(workspace.as_ref())).collect(),
                problems: withheld.into_iter().chain(broken.into_iter().map(|(_, why)| why)).collect(),
            })
        })
        .await
    }

    async fn module_run(&self, request: RunModule) -> Result<ModuleRun> {
        self.run(request, CancellationToken::new()).await
    }
}

async fn find_modules(location: Location) -> Result<Modules> {
    blocking(move || Ok(Modules::find(&location))).await
}
