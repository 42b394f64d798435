//! Which feature implements each group of the table of operations.

use tiller_protocol::*;

use crate::Service;

impl Handlers for Service {
    fn app(&self) -> &impl AppOperations {
        self
    }

    fn providers(&self) -> &impl ProviderOperations {
        self
    }

    fn accounts(&self) -> &impl AccountOperations {
        self
    }

    fn roles(&self) -> &impl RoleOperations {
        self
    }

    fn usage(&self) -> &impl UsageOperations {
        self
    }

    fn secrets(&self) -> &impl SecretOperations {
        self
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

    fn storage(&self) -> &impl StorageOperations {
        &self.0.storage
    }

    fn layers(&self) -> &impl LayerOperations {
        &self.0.layers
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

    fn voice(&self) -> &impl VoiceOperations {
        &self.0.extensions.voice
    }

    fn notify(&self) -> &impl NotifyOperations {
        &self.0.automation.notifications
    }

    fn rules(&self) -> &impl RuleOperations {
        &self.0.rules
    }
}
