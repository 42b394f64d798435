//! A connection that the sandbox or a web tool holds.

use std::sync::Arc;

use futures_util::FutureExt;
use tiller_protocol::{Action, Decider, Decision, NETWORK, Pattern, Result};
use tiller_sandbox::{Decide, HostVerdict, is_loopback, is_mirror, local_server};
use tiller_tools::{Verdict, gate::Endpoint};

use super::{CallGate, CommandGate, Context};

impl CommandGate {
    /// For the web tools. Their browser outlives a call, so each connection counts as the latest call's.
    pub fn decide_for_web(self: &Arc<Self>) -> Decide {
        let gate = self.clone();
        Arc::new(move |host, port| {
            let call = gate.latest.lock().call.clone();
            gate.clone().connect(call, false, host, port).boxed()
        })
    }

    pub fn decide_for_command(self: &Arc<Self>, call: Arc<CallGate>) -> Decide {
        let gate = self.clone();
        Arc::new(move |host, port| gate.clone().connect(call.clone(), true, host, port).boxed())
    }

    async fn connect(self: Arc<Self>, call: Arc<CallGate>, is_command: bool, host: String, port: u16) -> HostVerdict {
        let key = (call.id.clone(), host.clone(), port);
        let verdict = self.latest.lock().verdicts.entry(key).or_default().clone();
        // A task of its own, so that a client that gives up and tries again finds the same question.
        let decided = tokio::spawn(async move {
            let judge = || async {
                let verdict = self.judge_connection(&call, is_command, &host, port).await;
                verdict.unwrap_or_else(|error| HostVerdict::Refuse(error.message.into()))
            };
            verdict.get_or_init(judge).await.clone()
        });
        decided.await.unwrap_or_else(|cause| HostVerdict::Refuse(cause.to_string()))
    }

    async fn judge_connection(&self, call: &CallGate, is_command: bool, host: &str, port: u16) -> Result<HostVerdict> {
        let context = self.context().await?;
        let endpoint = self.endpoint(&context, is_command, host, port).await;
        let (gate, action) = (context.gate(), Action::Connect { host: host.into(), port });
        let verdict =
            gate.beyond(&context.session.rights, &action).unwrap_or_else(|| gate.connect(host, port, &endpoint));
        let verdict = match verdict.decision {
            Decision::Ask => self.ask_once(call, &context, action, verdict).await?,
            _ => self.settle(call, &context, NETWORK, action, verdict).await?,
        };

        if verdict.decision != Decision::Allow {
            return Ok(HostVerdict::Refuse(verdict.reason));
        }
        if let Some(address) = self.open_confined_server(&endpoint, port).await {
            return Ok(HostVerdict::Redirect(address));
        }
        let is_named = verdict.by == Decider::Person || gate.is_named(host, port);
        Ok(if is_named { HostVerdict::AllowNamed } else { HostVerdict::Allow })
    }

    /// An answer holds, for the rest of the call, for all that the offered rule would cover.
    async fn ask_once(&self, call: &CallGate, context: &Context, action: Action, asking: Verdict) -> Result<Verdict> {
        let answer = call.answers.lock().entry(asking.always.clone()).or_default().clone();
        let mut was_asked = false;
        let ask = async {
            if self.was_granted(call, context, &asking.always).await {
                return Ok(asking.clone().allowed_by_person());
            }
            was_asked = true;
            self.settle(call, context, NETWORK, action.clone(), asking.clone()).await
        };
        let answer = answer.get_or_try_init(|| ask).await?.clone();
        if was_asked {
            return Ok(answer);
        }
        // The audit names each host that was reached, not only the one that was asked about.
        self.settle(call, context, NETWORK, action, answer).await
    }

    async fn was_granted(&self, call: &CallGate, context: &Context, offered: &[Pattern]) -> bool {
        for granted in &call.granted {
            let Action::Connect { host, port } = granted else { continue };
            let endpoint = self.endpoint(context, true, host, *port).await;
            if context.gate().connect(host, *port, &endpoint).always == offered {
                return true;
            }
        }
        false
    }

    /// Only a command gets to ask about a port. A web page must not have the person asked about their own services.
    async fn endpoint(&self, context: &Context, is_command: bool, host: &str, port: u16) -> Endpoint {
        if let Some(shell) = self.shell.upgrade().filter(|_| is_loopback(host))
            && shell.ports().await.contains(&port)
        {
            return Endpoint::Own;
        }
        if is_mirror(&self.engine.environment(&context.settings).await, &context.policy, host, port) {
            Endpoint::Mirror
        } else if is_command && is_loopback(host) {
            local_server(port).await.map_or(Endpoint::Closed, Endpoint::Local)
        } else {
            Endpoint::Unknown
        }
    }

    async fn open_confined_server(&self, endpoint: &Endpoint, port: u16) -> Option<std::net::SocketAddr> {
        let sandbox = self.shell.upgrade()?.sandbox().filter(|_| *endpoint == Endpoint::Own)?;
        sandbox.forward(port).await.ok()
    }
}
