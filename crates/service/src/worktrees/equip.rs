//! What a turn needs where its workspace is a worktree, or a subfolder of a checkout.

use tiller_agent::{TurnContext, TurnSetup};
use tiller_protocol::{EventBody, NoticeKind};

use crate::{Service, blocking};

impl Service {
    pub(crate) async fn equip_checkout(&self, turn_context: &TurnContext, kit: &mut TurnSetup) {
        let policy = &turn_context.tool_context.policy;
        if policy.checkout() != policy.workspace() {
            kit.instructions += &format!(
                "The workspace is a subfolder of the git checkout at {}. You can read all of that, and git works as \
                 usual. Changing its files outside the workspace may need the person's approval.\n\n",
                policy.checkout().display()
            );
        }
        let problem = self.copy_hooks(turn_context.session.folder()).await;
        kit.notices.extend(problem.map(|text| EventBody::notice(NoticeKind::Checkpoint, text)));
    }

    /// The project may have got its hooks after the worktree was made. If they cannot run there, this says why.
    pub(crate) async fn copy_hooks(&self, folder: &std::path::Path) -> Option<String> {
        let place = self.worktrees().locate(folder)?;
        let name = place.name.clone();
        let note = blocking(move || place.copy_hooks()).await.unwrap_or_else(|error| Some(error.to_string()))?;
        Some(format!("Worktree `{name}`: {note}"))
    }
}
