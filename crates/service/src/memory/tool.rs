//! Lets the model propose a memory. It has no way to accept one.

use futures_util::{FutureExt, future::BoxFuture};
use serde_json::{Value, json};
use tiller_protocol::{Effect, MemoryDraft, MemorySource, MemoryStatus, Session, ToolKind, ToolSpec};
use tiller_tools::{DynTool, Output, Prepared, ToolContext, ToolError, ToolInfo, arguments, spec};

use super::Origin;
use crate::Service;

#[derive(Clone)]
pub(crate) struct Remember {
    pub service: Service,
    pub session: Session,
    pub scope: Option<String>,
}

pub(crate) const REMEMBER: ToolInfo = ToolInfo::new("remember", Effect::Records, ToolKind::Other);

impl DynTool for Remember {
    fn info(&self) -> ToolInfo {
        REMEMBER
    }

    fn spec(&self) -> ToolSpec {
        let kinds = ["project", "user", "failure", "procedural", "skill_library", "evaluation", "episodic", "task"];
        let list = json!({"type": "array", "items": {"type": "string"}});
        spec(
            self.name(),
            "Keep a fact, lesson or task checkpoint for later sessions. Only what the code does not show. It rests on `files` and on `parents` (memories).",
            json!({"content": {"type": "string"}, "kind": {"type": "string", "enum": kinds}, "files": list, "parents": list}),
            &["content"],
        )
    }

    fn prepare(&self, input: Value, _: ToolContext) -> BoxFuture<'_, Result<Prepared, ToolError>> {
        async {
            let (draft, Self { service, session, scope }): (MemoryDraft, _) = (arguments(input)?, self.clone());
            Ok(Prepared::new(|_| async move {
                let source = MemorySource::AgentInferred { session: session.id.clone() };
                let origin = Origin { workspace: &session.workspace, folder: session.folder(), source, scope };
                let memory = service.remember(origin, draft, None).await.map_err(|error| error.message)?;
                let outcome = if memory.status == MemoryStatus::Active {
                    "is kept"
                } else {
                    "is a candidate until the person accepts it"
                };
                Ok(Output::new(format!("{} {outcome}.", memory.path()), None))
            }))
        }
        .boxed()
    }
}
