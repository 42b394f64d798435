//! Subagents: `delegate` for a model, which a ledger limits, and `agent` for a script, which the script's limits do.

mod delegate;
mod ledger;
mod tiers;

use std::sync::Arc;

use futures_util::{FutureExt, future::BoxFuture};
use tiller_agent::{Finished, State, ToolProvider, TurnContext, TurnSetup};
use tiller_protocol::{Result, Session};
use tiller_sessions::{ChildCall, ChildTask, Children, Sessions};
use tiller_tools::{NestedCall, Tool, ToolInfo};

pub(crate) use self::delegate::AgentTool;
use self::{
    delegate::{DelegateTool, Delegator},
    ledger::Ledgers,
};

pub(crate) const TOOLS: &[ToolInfo] = &[DelegateTool::INFO, AgentTool::INFO];

#[derive(Clone)]
pub struct Subagents {
    sessions: Sessions,
}

impl Subagents {
    pub(crate) fn new(sessions: Sessions) -> Self {
        Self { sessions }
    }

    /// Adds nothing to a session that is as deep as children may go.
    async fn add_to_turn(&self, turn: &TurnContext, setup: &mut TurnSetup) -> Result<()> {
        let children = Children { sessions: self.sessions.clone() };
        if children.depth(&turn.session).await? >= turn.settings.delegation.depth {
            return Ok(());
        }
        let agents = self.sessions.agents().list(turn.session.folder(), turn.is_trusted).await?;
        let ledgers = Ledgers::restore(self.sessions.store(), children.of(&turn.session.id).await?).await?;
        let delegator = Delegator { sessions: self.sessions.clone(), turn: turn.clone().into(), ledgers: None };
        setup.tools.push(Arc::new(DelegateTool::new(delegator.clone(), ledgers, &agents)));
        setup.script_tools.push(Arc::new(AgentTool(delegator)));
        Ok(())
    }
}

impl ToolProvider for Subagents {
    fn provide<'a>(
        &'a self,
        turn: &'a TurnContext,
        _: &'a State,
        setup: &'a mut TurnSetup,
    ) -> BoxFuture<'a, Result<()>> {
        self.add_to_turn(turn, setup).boxed()
    }
}

/// Runs the child of a nested call.
pub(crate) async fn run_child(
    sessions: &Sessions,
    turn: &TurnContext,
    nested: &NestedCall,
    task: ChildTask,
) -> Result<(Session, Finished)> {
    let call = ChildCall { call: nested.call.clone(), task: nested.task, stop: nested.stop.clone() };
    Children { sessions: sessions.clone() }.run(turn, call, task).await
}
