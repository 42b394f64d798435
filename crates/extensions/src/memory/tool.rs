//! `remember`: lets the model propose a memory. It has no way to accept one.

use schemars::JsonSchema;
use serde::Deserialize;
use tiller_protocol::{Effect, MemoryDraft, MemoryId, MemoryKind, MemorySource, MemoryStatus, Session, ToolKind};
use tiller_tools::{Output, Prepared, Tool, ToolContext, ToolError, ToolInfo};

use super::{Memories, save::Origin};

#[derive(Clone)]
pub struct RememberTool {
    pub memories: Memories,
    pub session: Session,
    /// The agent's own, in place of the project's.
    pub scope: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
pub struct Input {
    content: String,
    kind: Option<MemoryKind>,
    files: Option<Vec<String>>,
    #[schemars(with = "Option<Vec<String>>")]
    parents: Option<Vec<MemoryId>>,
}

impl Tool for RememberTool {
    const INFO: ToolInfo =
        ToolInfo::new("remember", Effect::Records, ToolKind::Other).on_demand("keep a fact for later sessions");
    const DESCRIPTION: &str = "Keep a fact, lesson or task checkpoint for later sessions. Only what the code does not \
                               show. It rests on `files` and on `parents` (memories).";
    type Input = Input;

    async fn prepare(&self, input: Input, _: ToolContext) -> Result<Prepared, ToolError> {
        let draft = MemoryDraft {
            content: input.content,
            kind: input.kind.unwrap_or_default(),
            files: input.files.unwrap_or_default(),
            parents: input.parents.unwrap_or_default(),
            ..MemoryDraft::default()
        };
        let Self { memories, session, scope } = self.clone();
        Ok(Prepared::new(async move |_| {
            let source = MemorySource::AgentInferred { session: session.id.clone() };
            let origin = Origin { workspace: &session.workspace, folder: session.folder(), source, scope };
            let memory = memories.save(origin, draft, None).await.map_err(|error| error.message)?;
            let outcome = match memory.status {
                MemoryStatus::Active => "is kept",
                _ => "is a candidate until the person accepts it",
            };
            Ok(Output::new(format!("{} {outcome}.", memory.path()), None))
        }))
    }
}
