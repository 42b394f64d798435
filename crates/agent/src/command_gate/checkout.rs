//! A change that the sandbox holds because it lies outside the workspace, in the checkout that this is a subfolder of.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use futures_util::FutureExt;
use tiller_protocol::{Action, Decision, Diff, Result, RuleKind};
use tiller_sandbox::{Beyond, CallVerdict, FileCall};

use super::{
    CallGate, CommandGate,
    losses::{Outcomes, outcome_at, with_rules},
};

/// Stands in for a tool's name.
pub(crate) const CHECKOUT: &str = "checkout";

impl CommandGate {
    /// `None` if the call stays in the workspace, or may leave it. It blocks.
    pub(super) fn hold_beyond(self: &Arc<Self>, call: &Arc<CallGate>, change: &FileCall) -> Option<CallVerdict> {
        let paths = match change.beyond.as_ref()? {
            Beyond::Paths(paths) => paths.clone(),
            // Git goes on past a file that it cannot write, so it is judged before it writes any.
            Beyond::IndexLock { workspace } => {
                tiller_git::rewritten_outside(workspace, change.operation.paths()[0], &change.caller.arguments())
            }
        };
        let outcome = |path: &Path| outcome_at(&call.beyond.lock(), path);
        let path = paths.into_iter().find(|path| outcome(path) != Some(Ok(())))?;
        let Some(Err(why)) = outcome(&path) else {
            let (gate, call) = (self.clone(), call.clone());
            // A task of its own, so that the answer is logged even if the caller is killed meanwhile.
            let decide = async move { tokio::spawn(gate.decide_beyond(call, path)).await };
            return Some(CallVerdict::Hold(decide.map(drop).boxed()));
        };
        let path = path.display();
        Some(CallVerdict::Refuse(match change.beyond {
            Some(Beyond::IndexLock { .. }) => format!(
                "Tiller stopped git before it changed any file, since it would change {path}, which is outside the \
                 workspace. {why}"
            ),
            _ => format!("Tiller did not let it change {path}, which is outside the workspace. {why}"),
        }))
    }

    /// Leaves the decision in `call.beyond`.
    async fn decide_beyond(self: Arc<Self>, call: Arc<CallGate>, path: PathBuf) {
        let _alone = call.deciding.lock().await;
        if outcome_at(&call.beyond.lock(), &path).is_none() {
            let decided = self.judge_beyond(&call, path).await;
            call.beyond
                .lock()
                .extend(decided.unwrap_or_else(|error| vec![(PathBuf::new(), Err(error.message.into()))]));
        }
    }

    async fn judge_beyond(&self, call: &CallGate, path: PathBuf) -> Result<Outcomes> {
        let context = self.context().await?;
        let (gate, checkout) = (context.gate(), context.policy.checkout());
        let writing = |path: &Path| Action::Write { path: path.to_string_lossy().into(), diff: Diff::default() };
        let mut verdict = gate.change_checkout(&path);
        // A rule is logged for its first file alone, and a person's answer goes for all that no rule covers.
        let covered = if verdict.decision == Decision::Ask { checkout.to_owned() } else { path };
        if verdict.decision == Decision::Ask && call.granted.contains(&writing(checkout)) {
            verdict = verdict.allowed_by_person();
        }
        let verdict = self.settle(call, &context, CHECKOUT, writing(&covered), verdict).await?;
        Ok(with_rules(gate.path_rules(RuleKind::Write), covered, &verdict))
    }
}
