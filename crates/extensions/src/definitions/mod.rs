//! The files that define MCP servers and hooks: the person's own, and a workspace's, which need approval.

mod approvals;
mod hooks;
mod json_file;
mod servers;

use std::path::Path;

pub use approvals::{Approvals, left_out_notices};
pub use hooks::{Hook, HookDefinitions, Matcher, Moment, WORKSPACE_HOOKS};
pub use json_file::read_json;
use serde_json::Value;
pub use servers::{OWN_SERVERS, SERVERS_KEY, Server, ServerDefinitions, WORKSPACE_SERVERS, server_names};
use tiller_protocol::Unapproved;

/// Where a definition comes from.
#[derive(Clone, PartialEq)]
pub enum Source {
    /// The person's own file, or their editor's settings.
    Person,
    Workspace {
        /// How many folders above the workspace its file lies.
        level: usize,
        /// Stands for the definition and the files that it names. It is what the person approves.
        fingerprint: String,
    },
}

impl Source {
    /// For the entry `name` of a workspace's file. `files` is the content of what it names.
    fn workspace(level: usize, name: &str, value: &Value, files: &[&[u8]]) -> Self {
        let mut entry = serde_json::json!([path_from_workspace(level, name), value]);
        entry.sort_all_objects();
        let hash = blake3::Hasher::new().update(entry.to_string().as_bytes()).update(&files.concat()).finalize();
        Self::Workspace { level, fingerprint: hash.to_hex()[..32].into() }
    }

    pub fn is_workspace(&self) -> bool {
        matches!(self, Self::Workspace { .. })
    }

    /// The folder that the program runs in.
    pub fn folder<'a>(&self, workspace: &'a Path) -> &'a Path {
        match self {
            Self::Person => workspace,
            Self::Workspace { level, .. } => workspace.ancestors().nth(*level).unwrap_or(workspace),
        }
    }

    fn is_approved(&self, approved: &[String]) -> bool {
        match self {
            Self::Person => true,
            Self::Workspace { fingerprint, .. } => approved.contains(fingerprint),
        }
    }

    /// What the person is shown to approve. `None` for a definition of their own.
    fn approval_item(&self, file: &str, name: &str, target: String) -> Option<Unapproved> {
        let Self::Workspace { level, fingerprint } = self else { return None };
        let file = path_from_workspace(*level, file);
        Some(Unapproved { fingerprint: fingerprint.clone(), file, name: name.into(), target })
    }
}

fn path_from_workspace(level: usize, name: &str) -> String {
    format!("{}{name}", "../".repeat(level))
}
