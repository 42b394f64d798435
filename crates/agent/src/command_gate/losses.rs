//! A change to a file that the sandbox holds, until the file is saved or the gate lets it be lost.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use futures_util::FutureExt;
use tiller_git::Unsaved;
use tiller_protocol::{Action, Decision, Result, RuleKind, UNSAVED};
use tiller_sandbox::{CallVerdict, FileCall, FileObserver};
use tiller_tools::Verdict;

use super::{CallGate, CommandGate};

const BY_RULE: &str = "A rule denies it.";

/// Whether a change at or under each path is allowed, or else why not. The first that matches decides.
pub(super) type Outcomes = Vec<(PathBuf, std::result::Result<(), String>)>;

impl CommandGate {
    pub fn observer_for(self: &Arc<Self>, call: Arc<CallGate>) -> FileObserver {
        let gate = self.clone();
        Arc::new(move |change| gate.change(&call, change))
    }

    /// Has the files saved that are about to change. It blocks.
    fn change(self: &Arc<Self>, call: &Arc<CallGate>, change: &FileCall) -> CallVerdict {
        if let Some(verdict) = self.hold_beyond(call, change) {
            return verdict;
        }
        let recorder = self.recorder.lock().clone();
        let Err(unsaved) = recorder.observe(change, &|path| call.loss(path) == Some(Ok(()))) else {
            return CallVerdict::Continue;
        };
        if let Some(Err(why)) = call.loss(&unsaved.path) {
            let (path, reason) = (unsaved.path.display(), unsaved.reason.describe());
            return CallVerdict::Refuse(format!(
                "Tiller did not let it change {path}, which no rewind could bring back ({reason}). {why}"
            ));
        }
        let (gate, call) = (self.clone(), call.clone());
        // A task of its own, so that the answer is logged even if the caller is killed meanwhile.
        let decide = async move { tokio::spawn(gate.decide_loss(call, unsaved)).await };
        CallVerdict::Hold(decide.map(drop).boxed())
    }

    /// Leaves the decision in `call.losses`.
    async fn decide_loss(self: Arc<Self>, call: Arc<CallGate>, unsaved: Unsaved) {
        let _alone = call.deciding.lock().await;
        if call.loss(&unsaved.path).is_none() {
            let decided = self.judge_loss(&call, unsaved).await;
            call.losses
                .lock()
                .extend(decided.unwrap_or_else(|error| vec![(PathBuf::new(), Err(error.message.into()))]));
        }
    }

    async fn judge_loss(&self, call: &CallGate, Unsaved { path, reason }: Unsaved) -> Result<Outcomes> {
        let context = self.context().await?;
        let action = Action::Unsaved { path: path.to_string_lossy().into(), why: reason };
        let verdict = context.gate().judge(&action);
        // A rule is logged for its first file alone, and a person's answer goes for all that no rule covers.
        let covered = if verdict.decision == Decision::Ask { PathBuf::new() } else { path };
        let verdict = self.settle(call, &context, UNSAVED, action, verdict).await?;
        Ok(with_rules(context.gate().path_rules(RuleKind::Unsaved), covered, &verdict))
    }
}

impl CallGate {
    fn loss(&self, path: &Path) -> Option<std::result::Result<(), String>> {
        outcome_at(&self.losses.lock(), path)
    }
}

/// `None` if it has not been decided.
pub(super) fn outcome_at(outcomes: &Outcomes, path: &Path) -> Option<std::result::Result<(), String>> {
    outcomes.iter().find(|(covered, _)| path.starts_with(covered)).map(|(_, outcome)| outcome.clone())
}

/// What the rules say, and then the verdict for what it has `covered`.
pub(super) fn with_rules(rules: Vec<(PathBuf, bool)>, covered: PathBuf, verdict: &Verdict) -> Outcomes {
    let outcome = |is_allowed: bool, why: &str| if is_allowed { Ok(()) } else { Err(why.to_owned()) };
    let ruled = rules.into_iter().map(|(path, is_allowed)| (path, outcome(is_allowed, BY_RULE)));
    ruled.chain([(covered, outcome(verdict.decision == Decision::Allow, &verdict.reason))]).collect()
}
