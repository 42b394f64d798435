//! Which tools a module's permissions stand for. They go by what a tool declares, so that none escapes a denial.

use tiller_knowledge::module::ToolGroups;
use tiller_protocol::{Effect, ToolKind};
use tiller_tools::{Jobs, Registry, Tool};

pub(super) fn tool_groups(tools: &Registry) -> ToolGroups {
    ToolGroups {
        reading: tools
            .names_where(|tool| matches!(tool.kind, ToolKind::Read | ToolKind::Search) && !tool.checks_rights_itself),
        writing: tools.names_where(|tool| tool.effect == Effect::Workspace && tool.kind != ToolKind::Execute),
        running: tools.names_where(|tool| tool.kind == ToolKind::Execute || tool.name == Jobs::INFO.name),
        network: tools.names_where(|tool| tool.effect == Effect::Outside || tool.checks_rights_itself),
        fetching: tools.names_where(|tool| tool.kind == ToolKind::Fetch && tool.is_general),
    }
}
