//! Who gets `apply_patch`. It is offered to the models that know it, and taken from any.

use std::sync::Arc;

use serde_json::Value;
use tiller_tools::{ApplyPatch, DynTool, PatchCommand};

use super::Turn;

impl Turn {
    /// The model that is tried first decides, so a fallback to another does not change the requests' prefix.
    pub(super) fn add_patch_tool(&mut self) {
        let rights = &self.journal.session.rights;
        if !ApplyPatch::is_within(rights) {
            return;
        }
        let is_trained = self.engine.providers.facts(&self.config.settings, &self.model()).apply_patch == Some(true);
        let is_offered = is_trained || ApplyPatch::is_only_editor(rights);
        let tools = if is_offered { &mut self.setup.tools } else { &mut self.unoffered };
        tools.push(Arc::new(ApplyPatch));
    }
}

/// The tool that takes a call: `tool`, unless the call is a command that only applies a patch.
pub(super) fn or_patch_command(tool: Arc<dyn DynTool>, input: &Value) -> Arc<dyn DynTool> {
    if PatchCommand::takes(tool.name(), input) { Arc::new(PatchCommand) } else { tool }
}
