//! Builds every feature, and names the one that implements each group of the table of operations.

use std::sync::Arc;

use tiller_agent::ToolProvider;
use tiller_automation::Automation;
use tiller_extensions::Extensions;
use tiller_protocol::*;
use tiller_remote::Remotes;
use tiller_sessions::{
    Agents, Attempts, Goals, History, Inbox, Jobs, ModelReviews, Plans, Proofs, Reviews, Rewinds, Sessions, Turns,
    WorktreeRemover,
};
use tiller_workspace::{Checks, Folders, Layers, Rules, Storage, UndoableChanges, WorktreeManager};

use crate::{Service, app::App, doctor::Doctor, models::Models, usage::UsageReports};

pub(crate) struct Features {
    pub sessions: Sessions,
    pub extensions: Extensions,
    pub automation: Automation,
    pub remotes: Remotes,

    app: App,
    models: Models,
    usage: UsageReports,

    changes: UndoableChanges,
    checks: Checks,
    folders: Folders,
    layers: Layers,
    rules: Rules,
    storage: Storage,
    worktrees: WorktreeManager,

    agents: Agents,
    attempts: Attempts,
    goals: Goals,
    history: History,
    inbox: Inbox,
    jobs: Jobs,
    model_reviews: ModelReviews,
    plans: Plans,
    proofs: Proofs,
    reviews: Reviews,
    rewinds: Rewinds,
    turns: Turns,
    worktree_remover: WorktreeRemover,
}

impl Features {
    pub fn build(sessions: &Sessions) -> Self {
        let engine = sessions.engine();
        let workspaces = sessions.workspaces();
        let extensions = Extensions::new(sessions);
        let automation = Automation::new(sessions, extensions.knowledge.clone());

        let mut tool_providers: Vec<Arc<dyn ToolProvider>> = vec![Arc::new(sessions.checkouts())];
        tool_providers.extend(extensions.tool_providers());
        tool_providers.extend(automation.tool_providers());
        sessions.install(tiller_sessions::Plugins {
            tool_providers,
            agent_providers: vec![automation.agent_provider(), extensions.agent_provider()],
            supervisor: Some(Arc::new(automation.supervisor.clone())),
            proposals: Some(automation.proposal_handler()),
        });

        let doctor =
            Doctor { engine: engine.clone(), workspaces: workspaces.clone(), settings: extensions.settings.clone() };
        Self {
            sessions: sessions.clone(),
            extensions,
            automation,
            remotes: Remotes::new(sessions),

            app: App::new(sessions.clone(), doctor),
            models: Models { engine: engine.clone() },
            usage: UsageReports { store: engine.store.clone() },

            changes: UndoableChanges { workspaces: workspaces.clone() },
            checks: Checks { workspaces: workspaces.clone() },
            folders: Folders { workspaces: workspaces.clone() },
            layers: Layers { home: engine.store.home().into() },
            rules: Rules { workspaces: workspaces.clone() },
            storage: Storage::new(engine.store.clone(), engine.checkpoints.clone()),
            worktrees: workspaces.worktrees(),

            agents: sessions.agents(),
            attempts: Attempts { sessions: sessions.clone() },
            goals: Goals::new(sessions.clone()),
            history: History { sessions: sessions.clone() },
            inbox: Inbox { sessions: sessions.clone() },
            jobs: Jobs { sessions: sessions.clone() },
            model_reviews: ModelReviews { sessions: sessions.clone() },
            plans: Plans { sessions: sessions.clone() },
            proofs: Proofs { sessions: sessions.clone() },
            reviews: Reviews { sessions: sessions.clone() },
            rewinds: Rewinds { sessions: sessions.clone() },
            turns: Turns { sessions: sessions.clone() },
            worktree_remover: WorktreeRemover { sessions: sessions.clone() },
        }
    }
}

impl Handlers for Service {
    fn app(&self) -> &impl AppOperations {
        &self.0.app
    }

    fn providers(&self) -> &impl ProviderOperations {
        &self.0.models
    }

    fn accounts(&self) -> &impl AccountOperations {
        &self.0.models
    }

    fn roles(&self) -> &impl RoleOperations {
        &self.0.models
    }

    fn usage(&self) -> &impl UsageOperations {
        &self.0.usage
    }

    fn secrets(&self) -> &impl SecretOperations {
        &self.0.models
    }

    fn workspaces(&self) -> &impl WorkspaceOperations {
        &self.0.folders
    }

    fn trust(&self) -> &impl TrustOperations {
        &self.0.extensions.trust
    }

    fn sessions(&self) -> &impl SessionOperations {
        &self.0.sessions
    }

    fn turns(&self) -> &impl TurnOperations {
        &self.0.turns
    }

    fn inbox(&self) -> &impl InboxOperations {
        &self.0.inbox
    }

    fn history(&self) -> &impl HistoryOperations {
        &self.0.history
    }

    fn jobs(&self) -> &impl JobOperations {
        &self.0.jobs
    }

    fn layers(&self) -> &impl LayerOperations {
        &self.0.layers
    }

    fn storage(&self) -> &impl StorageOperations {
        &self.0.storage
    }

    fn reviews(&self) -> &impl ReviewOperations {
        &self.0.reviews
    }

    fn changes(&self) -> &impl ChangeOperations {
        &self.0.changes
    }

    fn rewinds(&self) -> &impl RewindOperations {
        &self.0.rewinds
    }

    fn worktrees(&self) -> &impl WorktreeOperations {
        &self.0.worktrees
    }

    fn worktree_removal(&self) -> &impl WorktreeRemovalOperations {
        &self.0.worktree_remover
    }

    fn attempts(&self) -> &impl AttemptOperations {
        &self.0.attempts
    }

    fn checks(&self) -> &impl CheckOperations {
        &self.0.checks
    }

    fn proofs(&self) -> &impl ProofOperations {
        &self.0.proofs
    }

    fn plans(&self) -> &impl PlanOperations {
        &self.0.plans
    }

    fn model_reviews(&self) -> &impl ModelReviewOperations {
        &self.0.model_reviews
    }

    fn pull_requests(&self) -> &impl PullRequestOperations {
        &self.0.automation.pull_requests
    }

    fn terminals(&self) -> &impl TerminalOperations {
        self.0.sessions.terminals()
    }

    fn agents(&self) -> &impl AgentOperations {
        &self.0.agents
    }

    fn proposals(&self) -> &impl ProposalOperations {
        &self.0.extensions.scripts
    }

    fn bots(&self) -> &impl BotOperations {
        &self.0.automation.bots
    }

    fn groups(&self) -> &impl GroupOperations {
        &self.0.automation.groups
    }

    fn triggers(&self) -> &impl TriggerOperations {
        &self.0.automation.triggers
    }

    fn goals(&self) -> &impl GoalOperations {
        &self.0.goals
    }

    fn tasks(&self) -> &impl TaskOperations {
        &self.0.automation.boards
    }

    fn overview(&self) -> &impl OverviewOperations {
        &self.0.automation.overviews
    }

    fn knowledge(&self) -> &impl KnowledgeOperations {
        &self.0.extensions.knowledge
    }

    fn memory(&self) -> &impl MemoryOperations {
        &self.0.extensions.memory
    }

    fn modules(&self) -> &impl ModuleOperations {
        &self.0.extensions.modules
    }

    fn connectors(&self) -> &impl ConnectorOperations {
        &self.0.extensions.mcp
    }

    fn external_agents(&self) -> &impl ExternalAgentOperations {
        &self.0.extensions.external_agents
    }

    fn voice(&self) -> &impl VoiceOperations {
        &self.0.extensions.voice
    }

    fn notify(&self) -> &impl NotifyOperations {
        &self.0.automation.notifications
    }

    fn remotes(&self) -> &impl RemoteOperations {
        &self.0.remotes
    }

    fn rules(&self) -> &impl RuleOperations {
        &self.0.rules
    }
}
