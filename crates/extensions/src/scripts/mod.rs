//! Scripts in JavaScript that make many calls in one step: the `workflow` tool, and those that are kept as tools.

mod defined;
mod interpreter;
mod proposals;
mod workflow;

use std::sync::Arc;

use futures_util::{FutureExt, future::BoxFuture};
use tiller_agent::{OnAsk, State, ToolProvider, TurnContext, TurnSetup};
use tiller_protocol::Result;
use tiller_sessions::Sessions;
use tiller_store::Store;
use tiller_tools::{Tool, ToolInfo};
use tiller_workspace::Workspaces;

use self::{
    defined::{DefineTool, DefinedTool, SessionScripts, UndefineTool},
    workflow::WorkflowTool,
};

pub(crate) const TOOLS: &[ToolInfo] = &[WorkflowTool::INFO, DefineTool::INFO, UndefineTool::INFO, DefinedTool::INFO];

const LONGEST_SOURCE: usize = 100_000;

#[derive(Clone)]
pub struct Scripts {
    store: Store,
    workspaces: Workspaces,
}

impl Scripts {
    pub(crate) fn new(sessions: &Sessions) -> Self {
        Self { store: sessions.store().clone(), workspaces: sessions.workspaces().clone() }
    }

    async fn add_to_turn(&self, turn: &TurnContext, setup: &mut TurnSetup) -> Result<()> {
        let limits = turn.settings.scripts;
        let can_ask = turn.child_options.on_ask == OnAsk::Wait;
        setup.tools.push(Arc::new(WorkflowTool { limits }));
        setup.tools.push(Arc::new(DefineTool { scripts: self.clone(), session: turn.session.clone(), can_ask }));
        setup.tools.push(Arc::new(UndefineTool));
        for proposal in self.proposals(turn.session.workspace.clone()).await? {
            if proposal.accepted {
                setup.tools.push(Arc::new(DefinedTool { tool: proposal.tool, limits }));
            }
        }
        setup.hooks.push(Arc::new(SessionScripts { limits }));
        Ok(())
    }
}

impl ToolProvider for Scripts {
    fn provide<'a>(
        &'a self,
        turn: &'a TurnContext,
        _: &'a State,
        setup: &'a mut TurnSetup,
    ) -> BoxFuture<'a, Result<()>> {
        self.add_to_turn(turn, setup).boxed()
    }
}

/// The tools that no script may call.
fn runs_or_defines_scripts(tool: &str) -> bool {
    [WorkflowTool::INFO, DefineTool::INFO, UndefineTool::INFO].iter().any(|info| info.covers(tool))
}
