//! A change to a file that the sandbox holds until it is decided: because no copy of the file can be saved, or because
//! the file lies outside the workspace, in the checkout that the workspace is a subfolder of.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use futures_util::FutureExt;
use parking_lot::Mutex;
use tiller_git::Unsaved;
use tiller_protocol::{Action, Decider, Decision, Result, RuleKind, UNSAVED};
use tiller_sandbox::{Beyond, CallVerdict, FileCall, FileObserver};
use tiller_tools::{
    Verdict,
    gate::{PathRules, write_to},
};

use super::{CHECKOUT, CallGate, CommandGate};

enum HeldChange {
    Unsaved(Unsaved),
    InCheckout(PathBuf),
}

/// What has been decided of one kind of change, for one call. A rule is logged for its first file alone, and a person's
/// answer goes for all files that no rule covers.
#[derive(Default)]
pub(super) struct PathVerdicts {
    rules: PathRules,
    /// Each verdict with the file or folder that it covers.
    decided: Vec<(PathBuf, Verdict)>,
}

impl PathVerdicts {
    /// `None` if a change to `path` has yet to be decided.
    fn find(&self, path: &Path) -> Option<Verdict> {
        let decided = || self.decided.iter().find(|(covered, _)| path.starts_with(covered));
        self.rules.find(path).map(Verdict::by_rule).or_else(|| Some(decided()?.1.clone()))
    }

    fn allows(&self, path: &Path) -> bool {
        self.find(path).is_some_and(|verdict| verdict.decision == Decision::Allow)
    }
}

impl HeldChange {
    fn path(&self) -> &Path {
        match self {
            Self::Unsaved(Unsaved { path, .. }) | Self::InCheckout(path) => path,
        }
    }

    fn verdicts<'a>(&self, call: &'a CallGate) -> &'a Mutex<PathVerdicts> {
        match self {
            Self::Unsaved(_) => &call.unsaved_files,
            Self::InCheckout(_) => &call.checkout_files,
        }
    }
}

impl CommandGate {
    pub fn observer_for(self: &Arc<Self>, call: Arc<CallGate>) -> FileObserver {
        let gate = self.clone();
        Arc::new(move |change| gate.observe(&call, change))
    }

    /// Has the files saved that are about to change. It blocks.
    fn observe(self: &Arc<Self>, call: &Arc<CallGate>, change: &FileCall) -> CallVerdict {
        let is_barred = |path: &PathBuf| !call.checkout_files.lock().allows(path);
        let held = match paths_in_checkout(change).into_iter().find(is_barred) {
            Some(path) => HeldChange::InCheckout(path),
            None => {
                let recorder = self.recorder.lock().clone();
                match recorder.observe(change, &|path| call.unsaved_files.lock().allows(path)) {
                    Ok(()) => return CallVerdict::Continue,
                    Err(unsaved) => HeldChange::Unsaved(unsaved),
                }
            }
        };
        let known = held.verdicts(call).lock().find(held.path());
        if let Some(denial) = known.filter(|verdict| verdict.decision == Decision::Deny) {
            return CallVerdict::Refuse(format!("{} {}", describe_refusal(&held, change), denial.reason));
        }
        let gate = self.clone();
        let call = call.clone();
        // A task of its own, so that the answer is logged even if the caller is killed meanwhile.
        let decide = async move { tokio::spawn(gate.decide_change(call, held)).await };
        CallVerdict::Hold(decide.map(drop).boxed())
    }

    /// Leaves the verdict with the call, where `observe` finds it when the sandbox asks again.
    async fn decide_change(self: Arc<Self>, call: Arc<CallGate>, held: HeldChange) {
        let _alone = call.deciding.lock().await;
        if held.verdicts(&call).lock().find(held.path()).is_some() {
            return;
        }
        if let Err(error) = self.judge_change(&call, &held).await {
            held.verdicts(&call).lock().decided.push((PathBuf::new(), Verdict::guard(error.message)));
        }
    }

    async fn judge_change(&self, call: &CallGate, held: &HeldChange) -> Result<()> {
        let gatekeeper = self.gatekeeper().await?;
        let (tool, rule_kind, action, verdict) = match held {
            HeldChange::Unsaved(Unsaved { path, reason }) => {
                let action = Action::Unsaved { path: path.to_string_lossy().into(), why: *reason };
                let verdict = gatekeeper.judge(&action);
                (UNSAVED, RuleKind::Unsaved, action, verdict)
            }
            HeldChange::InCheckout(path) => {
                let verdict = gatekeeper.judge_checkout_change(path);
                let named = if verdict.decision == Decision::Ask { gatekeeper.policy().checkout() } else { path };
                (CHECKOUT, RuleKind::Write, write_to(named), verdict)
            }
        };
        let covered = if verdict.decision == Decision::Ask { PathBuf::new() } else { held.path().into() };
        let verdict = self.settle(call, &gatekeeper, tool, action, verdict).await?;

        let mut verdicts = held.verdicts(call).lock();
        // No rule lifts a guard's refusal, such as of what an agent has no right to.
        if verdict.by != Decider::Guard {
            verdicts.rules = gatekeeper.path_rules(rule_kind);
        }
        verdicts.decided.push((covered, verdict));
        Ok(())
    }
}

/// The files outside the workspace that a call would change.
fn paths_in_checkout(change: &FileCall) -> Vec<PathBuf> {
    match &change.beyond {
        None => Vec::new(),
        Some(Beyond::Paths(paths)) => paths.clone(),
        // Git goes on past a file that it cannot write, so it is judged before it writes any.
        Some(Beyond::IndexLock { workspace }) => {
            tiller_git::rewritten_outside(workspace, change.operation.paths()[0], &change.caller.arguments())
        }
    }
}

fn describe_refusal(held: &HeldChange, change: &FileCall) -> String {
    let path = held.path().display();
    match (held, &change.beyond) {
        (HeldChange::Unsaved(Unsaved { reason, .. }), _) => {
            format!("Tiller did not let it change {path}, which no rewind could bring back ({}).", reason.describe())
        }
        (HeldChange::InCheckout(_), Some(Beyond::IndexLock { .. })) => format!(
            "Tiller stopped git before it changed any file, since it would change {path}, which is outside the workspace."
        ),
        (HeldChange::InCheckout(_), _) => {
            format!("Tiller did not let it change {path}, which is outside the workspace.")
        }
    }
}
