//! What a turn is told where its workspace is a worktree, or a subfolder of a checkout.

use futures_util::{FutureExt, future::BoxFuture};
use tiller_agent::{State, ToolProvider, TurnContext, TurnSetup};
use tiller_protocol::{EventBody, NoticeKind, Result};

use super::Checkouts;

impl ToolProvider for Checkouts {
    fn provide<'a>(
        &'a self,
        turn: &'a TurnContext,
        _: &'a State,
        setup: &'a mut TurnSetup,
    ) -> BoxFuture<'a, Result<()>> {
        async move {
            let policy = &turn.tool_context.policy;
            if policy.checkout() != policy.workspace() {
                setup.instructions += &format!(
                    "The workspace is a subfolder of the git checkout at {}. You can read all of that, and git works \
                     as usual. Changing its files outside the workspace may need the person's approval.\n\n",
                    policy.checkout().display()
                );
            }
            if let Some(problem) = self.worktrees.copy_hooks(turn.session.folder()).await {
                setup.notices.push(EventBody::notice(NoticeKind::Checkpoint, problem));
            }
            Ok(())
        }
        .boxed()
    }
}
