//! What a command asks of the broker: a fetch, a push or a call of `gh`, with the person's credentials.

use std::sync::Arc;

use futures_util::{FutureExt, future::BoxFuture};
use tiller_protocol::{Action, Decider, Decision, NETWORK, RemoteKind, Result, text};
use tiller_sandbox::git::{Authority, Need};
use tiller_tools::{Verdict, gate::remote_of};

use super::{CallGate, CommandGate};

struct CallAuthority {
    gate: Arc<CommandGate>,
    call: Arc<CallGate>,
}

impl CommandGate {
    pub fn authority_for(self: &Arc<Self>, call: Arc<CallGate>) -> Arc<dyn Authority> {
        Arc::new(CallAuthority { gate: self.clone(), call })
    }

    async fn judge_need(self: Arc<Self>, call: Arc<CallGate>, need: Need) -> Result<Verdict> {
        // Git may open several connections at once, and one answer holds for them all.
        let mut denied = call.denied_remotes.lock().await;
        let gatekeeper = self.gatekeeper().await?;
        let remote = remote_of(&need);
        let action = Action::Remote { remote: remote.clone() };
        let mut verdict = gatekeeper.judge(&action);
        if verdict.decision == Decision::Ask {
            if let Some((_, denial)) = denied.iter().find(|(other, _)| *other == remote) {
                return Ok(denial.clone());
            }
            if call.remote_grants.lock().take(&need) {
                verdict = Verdict { decision: Decision::Allow, reason: text!("allowed-with-command"), ..verdict };
            }
        }
        let verdict = self.settle(&call, &gatekeeper, NETWORK, action, verdict).await?;
        match (verdict.decision, verdict.by) {
            (Decision::Allow, Decider::Person) if remote.kind == RemoteKind::Fetch => {
                call.remote_grants.lock().add(remote)
            }
            (Decision::Deny, _) => denied.push((remote, verdict.clone())),
            _ => {}
        }
        Ok(verdict)
    }
}

impl Authority for CallAuthority {
    fn allows<'a>(&'a self, need: &'a Need) -> BoxFuture<'a, bool> {
        async move {
            let Ok(gatekeeper) = self.gate.gatekeeper().await else { return false };
            match gatekeeper.judge(&Action::Remote { remote: remote_of(need) }).decision {
                Decision::Ask => self.call.remote_grants.lock().covers(need),
                decision => decision == Decision::Allow,
            }
        }
        .boxed()
    }

    fn authorize<'a>(&'a self, need: &'a Need) -> BoxFuture<'a, std::result::Result<(), String>> {
        // A task of its own, so that the answer is logged even if the command ends meanwhile.
        let judged = tokio::spawn(self.gate.clone().judge_need(self.call.clone(), need.clone()));
        async move {
            let verdict = judged.await.map_err(|panic| panic.to_string())?.map_err(|error| error.to_string())?;
            match verdict.decision {
                Decision::Allow => Ok(()),
                _ => Err(format!("`{}` was not allowed. {}", remote_of(need), verdict.reason)),
            }
        }
        .boxed()
    }
}
