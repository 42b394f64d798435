//! Equips each turn with what the loop itself does not know of.

use futures_util::{FutureExt, future::BoxFuture};
use tiller_agent::{State, ToolProvider, TurnContext, TurnSetup};
use tiller_protocol::{AgentSource, Error, EventBody, KnowledgeHealth, NoticeKind, Result, WorkspaceRef};
use tiller_sessions::{
    Job, NextRun,
    agents::{AgentProvider, ListedAgent},
};
use tiller_tools::Registry;

use crate::{Service, children, connectors, knowledge, memory, modules, scripts, settings};

/// Every tool of Tiller's.
pub fn tool_registry() -> Registry {
    let mut registry = Registry::built_in();
    connectors::TOOLS.into_iter().for_each(|info| registry.declare(info));
    registry.declare(knowledge::tool::KNOWLEDGE);
    registry.declare(memory::REMEMBER);
    registry.declare(modules::MODULE);
    registry.declare(children::DELEGATE);
    registry.declare(children::AGENT);
    registry.declare(scripts::WORKFLOW);
    registry.declare(scripts::DEFINE);
    registry.declare(scripts::UNDEFINE);
    registry.declare(scripts::DEFINED);
    tiller_automation::register_tools(&mut registry);
    registry
}

impl ToolProvider for Service {
    fn provide<'a>(
        &'a self,
        turn_context: &'a TurnContext,
        state: &'a State,
        kit: &'a mut TurnSetup,
    ) -> BoxFuture<'a, Result<()>> {
        async move {
            let warnings = settings::warnings(&turn_context.settings);
            kit.notices.extend(warnings.into_iter().map(|text| EventBody::notice(NoticeKind::Settings, text)));
            self.equip_with_knowledge(turn_context, kit).await?;
            self.equip_with_children(turn_context, kit).await?;
            self.equip_with_scripts(turn_context, kit).await?;
            self.equip_connectors(kit, turn_context, state).await
        }
        .boxed()
    }
}

pub(crate) struct Upkeep(pub std::sync::Weak<crate::Shared>);

impl tiller_automation::KnowledgeUpkeep for Upkeep {
    fn mend_and_lint(&self, workspace: WorkspaceRef) -> BoxFuture<'_, Result<(Vec<String>, KnowledgeHealth)>> {
        async move {
            let service = self.0.upgrade().map(Service).ok_or_else(|| Error::internal("the service has ended"))?;
            service.mend_and_lint(workspace).await
        }
        .boxed()
    }
}

pub(crate) struct ExternalAgents(pub Service);

impl AgentProvider for ExternalAgents {
    fn source(&self) -> AgentSource {
        AgentSource::External
    }

    fn agents(&self) -> BoxFuture<'_, Result<Vec<ListedAgent>>> {
        let listed = |agent| ListedAgent::new(agent, AgentSource::External);
        async move { Ok(self.0.external_agents().await?.into_iter().map(listed).collect()) }.boxed()
    }
}

pub(crate) struct MemoryUpkeep(pub Service);

impl Job for MemoryUpkeep {
    fn name(&self) -> &'static str {
        "memory"
    }

    fn run(&self) -> BoxFuture<'_, Result<NextRun>> {
        async {
            self.0.erase_expired_memories().await?;
            if self.0.0.host.attended {
                tokio::spawn(self.0.clone().distill_finished());
            }
            Ok(NextRun::After(std::time::Duration::from_secs(3600)))
        }
        .boxed()
    }

    fn is_housekeeping(&self) -> bool {
        true
    }
}
