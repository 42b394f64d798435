//! The places where commands see other files than the person does: the sandbox's `/tmp`, and what they wrote to the layer.

use std::path::{Path, PathBuf};

use tiller_sandbox::folder::open_file;

use super::path_text;
use crate::{Prepared, ToolContext, ToolError};

/// What confined commands see at a path.
pub enum SandboxView {
    /// What the person sees.
    Shared,
    /// A file that one of them wrote, which lies at `stored`.
    File { stored: PathBuf },
    /// A folder of their own, or nothing.
    Separate,
}

impl SandboxView {
    /// `path` has every link resolved.
    pub async fn at(context: &ToolContext, path: &Path) -> Self {
        let sandbox = context.shell.sandbox().filter(|_| !path.starts_with(context.policy.workspace()));
        let Some(sandbox) = sandbox else { return Self::Shared };
        let Some(stored) = sandbox.stored_at(path).await else { return Self::Shared };
        // An empty file may be a mere mount point.
        let has_content = open_file(&stored).and_then(|file| file.metadata()).is_ok_and(|file| file.len() > 0);
        if has_content { Self::File { stored } } else { Self::Separate }
    }

    pub fn stored_file(&self) -> Option<&Path> {
        match self {
            Self::File { stored } => Some(stored),
            Self::Shared | Self::Separate => None,
        }
    }

    /// For a tool that reads [`Self::stored_file`] where there is one.
    pub fn note_on_reading(&self, path: &Path) -> Option<String> {
        matches!(self, Self::Separate).then(|| note(path))
    }
}

/// For a tool that changes `path`, which is always the person's.
pub async fn note_on_changing(context: &ToolContext, path: &Path) -> Option<String> {
    let is_shared = matches!(SandboxView::at(context, path).await, SandboxView::Shared);
    (!is_shared).then(|| note(path))
}

fn note(path: &Path) -> String {
    format!("[This is about the person's {}. The sandbox has its own, which only `shell` reaches.]", path_text(path))
}

/// Ends a call's result with `note`, whether the call fails at once, fails later or works.
pub fn with_note(prepared: Result<Prepared, ToolError>, note: Option<String>) -> Result<Prepared, ToolError> {
    match (prepared, note) {
        (Err(why), Some(note)) => Err(format!("{why}\n{note}")),
        (Ok(Prepared::Run { intent, work }), Some(note)) => Ok(Prepared::with_intent(intent, async move |permit| {
            let mut output = work(permit).await.map_err(|why| format!("{why}\n{note}"))?;
            output.text = format!("{}\n{note}", output.text.trim_end_matches('\n'));
            Ok(output)
        })),
        (prepared, _) => prepared,
    }
}
