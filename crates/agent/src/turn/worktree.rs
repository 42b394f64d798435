//! A session in a worktree that reaches for the main checkout has most likely mistaken the path.

use std::path::Path;

use serde_json::Value;
use tiller_protocol::{Text, ToolCall, text};
use tiller_tools::plain_calls;

use super::Turn;

impl Turn {
    /// `text`, and the name of the worktree's copy if a path that the call names lies in the main checkout.
    pub(super) fn with_worktree_hint(&self, call: &ToolCall, text: String) -> String {
        match self.worktree_hint(call) {
            Some(hint) => format!("{text}\n{hint}"),
            None => text,
        }
    }

    pub(super) fn worktree_hint(&self, call: &ToolCall) -> Option<Text> {
        let session = &self.journal.session;
        let folder = Path::new(&session.checkout.as_ref()?.folder);
        let input: Value = serde_json::from_str(&call.arguments).ok()?;
        let named = input["path"].as_str().or(input["workdir"].as_str()).map(String::from);
        named.into_iter().chain(plain_calls(&input).into_iter().map(|call| call.path)).find_map(|path| {
            let path = self.config.tool_context.policy.access_entry(path).path;
            let inner = path.strip_prefix(&session.workspace).ok().filter(|_| !path.starts_with(folder))?;
            Some(text!("path-in-main-checkout", copy = folder.join(inner).display()))
        })
    }
}
