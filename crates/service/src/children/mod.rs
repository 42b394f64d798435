//! The only path that launches a child session.

mod delegate;
mod tiers;

use std::sync::Arc;

pub(crate) use delegate::{AGENT, DELEGATE, Delegate};
use tiller_agent::{Finished, TurnContext, TurnSetup};
use tiller_protocol::{Detail, Outcome, Result, Session, TurnStatus};
pub(crate) use tiller_sessions::ChildTask as Errand;
use tiller_sessions::{ChildCall, Children};
use tiller_tools::{NestedCall, Output};

use crate::Service;

impl Service {
    pub(crate) async fn run_child(
        &self,
        turn: &TurnContext,
        nest: &NestedCall,
        task: Errand,
    ) -> Result<(Session, Finished)> {
        let call = ChildCall { call: nest.call.clone(), task: nest.task, stop: nest.stop.clone() };
        self.children().run(turn, call, task).await
    }

    fn children(&self) -> Children {
        Children { sessions: self.sessions().clone() }
    }

    /// Offers `delegate`, and gives scripts their `agent`, unless the session is as deep as they may go.
    pub(crate) async fn equip_with_children(&self, turn_context: &TurnContext, kit: &mut TurnSetup) -> Result<()> {
        if self.children().depth(&turn_context.session).await? < turn_context.settings.delegation.depth {
            let (delegate, agent) = Delegate::pair(self.clone(), turn_context.clone()).await?;
            kit.tools.push(Arc::new(delegate));
            kit.script_tools.push(Arc::new(agent));
        }
        Ok(())
    }
}

/// What a parent is told. `None` while the child waits for a person.
pub(crate) fn receipt(ran: Result<(Session, Finished)>) -> Option<Output> {
    let (child, Finished { status, mut text, error }) = match ran {
        Ok(ran) => ran,
        Err(error) => return Some(Output::error(error.message)),
    };
    let outcome = match status {
        TurnStatus::Waiting => return None,
        TurnStatus::Done => Outcome::Ok,
        TurnStatus::Interrupted => Outcome::Cancelled,
        TurnStatus::Failed | TurnStatus::Budget => Outcome::Error,
    };
    if outcome != Outcome::Ok {
        let why = error.map_or("It was stopped.".into(), |error| error.message);
        text = format!("The subagent did not finish. {why}\n{text}");
    }
    Some(Output { outcome, ..Output::new(text, Detail::Delegated { child: child.id }) })
}
