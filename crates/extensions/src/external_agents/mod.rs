//! Another vendor's agent in the model's place.
//!
//! To the loop it is a model that answers each message with one call, which runs the agent. So its requests
//! for permission pass the gate, its receipt is that call's result, and the checks run when it stops.

mod permission;
mod run;

use std::{collections::BTreeMap, sync::Arc};

use futures_util::{FutureExt, future::BoxFuture};
use tiller_agent::{Engine, State, ToolProvider, TurnContext, TurnSetup};
use tiller_connectors::{acp::AGENTS, installed};
use tiller_protocol::{Agent, AgentSource, Error, EventBody, NoticeKind, Result, text};
use tiller_sessions::agents::{AgentProvider, ListedAgent};
use tiller_tools::{Tool, ToolInfo};

use self::{permission::PermissionTool, run::ExternalAgent};
use crate::grants::Grantee;

pub(crate) const TOOLS: &[ToolInfo] = &[ExternalAgent::INFO, PermissionTool::INFO];

#[derive(Clone)]
pub struct ExternalAgents {
    engine: Arc<Engine>,
}

impl ExternalAgents {
    pub(crate) fn new(engine: Arc<Engine>) -> Self {
        Self { engine }
    }

    /// The command of each agent that is set up or installed, by its name.
    async fn commands(&self) -> Result<BTreeMap<String, String>> {
        let mut commands = self.engine.store.settings().get()?.external_agents.clone();
        let variables = self.engine.variables().await;
        for (name, candidates) in AGENTS {
            if let Some(command) = installed(candidates, variables) {
                commands.entry((*name).into()).or_insert_with(|| command.into());
            }
        }
        Ok(commands)
    }

    async fn add_to_turn(&self, turn: &TurnContext, setup: &mut TurnSetup) -> Result<()> {
        let Some(name) = turn.agent.as_ref().and_then(|agent| agent.external.clone()) else { return Ok(()) };
        if turn.session.checkout.is_none() {
            return Err(Error::bad_input(text!("external-agent-needs-git", name)));
        }
        let command = self.commands().await?.remove(&name);
        let command = command.ok_or_else(|| Error::not_found(text!("external-agent-uninstalled", name)))?;
        let grantee = Grantee::ExternalAgent(&name);
        let revoked = grantee.revoke_if_replaced(&self.engine.store, &turn.session.workspace, &command).await?;
        setup.notices.extend(revoked.map(|notice| EventBody::notice(NoticeKind::Connector, notice)));

        let permission = PermissionTool::new(self.engine.clone(), name.clone(), command.clone());
        let agent = Arc::new(ExternalAgent {
            engine: self.engine.clone(),
            name,
            command,
            permission: permission.clone(),
            answer: Arc::default(),
        });
        setup.tools.push(agent.clone());
        setup.script_tools.push(Arc::new(permission));
        setup.hooks.push(agent);
        Ok(())
    }
}

impl ToolProvider for ExternalAgents {
    fn provide<'a>(
        &'a self,
        turn: &'a TurnContext,
        _: &'a State,
        setup: &'a mut TurnSetup,
    ) -> BoxFuture<'a, Result<()>> {
        self.add_to_turn(turn, setup).boxed()
    }
}

impl AgentProvider for ExternalAgents {
    fn source(&self) -> AgentSource {
        AgentSource::External
    }

    fn agents(&self) -> BoxFuture<'_, Result<Vec<ListedAgent>>> {
        async { Ok(self.commands().await?.into_iter().map(|(name, command)| listed(name, &command)).collect()) }.boxed()
    }
}

fn listed(name: String, command: &str) -> ListedAgent {
    let description = text!("external-agent-description", line = command);
    let agent = Agent { description: description.to_string(), external: Some(name.clone()), name, ..Agent::default() };
    let mut listed = ListedAgent::new(agent, AgentSource::External);
    listed.entry.description = description;
    listed
}
