//! The only path that launches a child session.

mod delegate;
mod tiers;

use std::sync::Arc;

pub(crate) use delegate::{AGENT, DELEGATE, Delegate};
use tiller_agent::{Finished, TurnContext, TurnOptions, TurnSetup};
use tiller_orchestration::tasks::graph::Terms;
use tiller_protocol::{
    Agent, Charge, Delegation, Detail, Error, Event, EventBody, EventQuery, ModelChoice, Outcome, Purpose, Result,
    Session, SessionId, SessionQuery, TurnStatus,
};
use tiller_tools::{NestedCall, Output};

use crate::{Assignment, Service, messages::message};

/// What a child is sent off to do.
pub(crate) struct Errand {
    pub agent: Agent,
    pub task: String,
    pub model: ModelChoice,
    pub worktree: bool,
    pub charge: Option<Charge>,
}

impl Service {
    /// Launches the child of this call, or goes on with the one that it has.
    pub(crate) async fn run_child(
        &self,
        turn_context: &TurnContext,
        nest: &NestedCall,
        errand: Errand,
    ) -> Result<(Session, Finished)> {
        let parent = self.store().session(&turn_context.session.id).await?;
        let is_its = |child: &Session| matches!(&child.purpose, Purpose::Child(it) if it.call == nest.call);
        let child = match self.children(&parent.id).await?.into_iter().find(is_its) {
            Some(child) => child,
            None => self.create_child(&parent, nest, errand).await?,
        };
        let recorder = turn_context.child_options.recorder.clone().filter(|_| child.folder() == parent.folder());
        let options = TurnOptions { recorder, ..turn_context.child_options.clone() };
        let mut follower = self.store().follow(&child.id, child.last_seq);
        let mut driving = Box::pin(self.drive(self.own_idle(&child.id).await?, options, nest.stop.clone()));
        let finished = loop {
            tokio::select! {
                finished = &mut driving => break finished?,
                events = follower.next() => self.relay(&parent.id, events?).await?,
            }
        };
        self.relay(&parent.id, follower.catch_up().await?).await?;
        self.stop_commands(&child.id).await;
        Ok((child, finished))
    }

    pub(crate) async fn children(&self, parent: &SessionId) -> Result<Vec<Session>> {
        let mut children = self.store().sessions(SessionQuery::owned_by(parent)).await?;
        children.reverse();
        Ok(children)
    }

    /// How many sessions lie above this one.
    pub(crate) async fn depth(&self, session: &Session) -> Result<u32> {
        let (mut purpose, mut depth) = (session.purpose.clone(), 0);
        while let Purpose::Child(Delegation { parent, .. }) = purpose {
            (purpose, depth) = (self.store().session(&parent).await?.purpose, depth + 1);
        }
        Ok(depth)
    }

    async fn create_child(&self, parent: &Session, nest: &NestedCall, errand: Errand) -> Result<Session> {
        let Errand { mut agent, task, model, worktree, charge } = errand;
        if !agent.checks.is_empty() && !parent.rights.allows_tool("shell") {
            return Err(Error::bad_input(format!("`{}` runs checks, and you may run no command.", agent.name)));
        }
        check_input(&agent, &task)?;
        let worktree = worktree || agent.external.is_some();
        agent.rights = agent.rights.within(&parent.rights);
        let (name, call) = (agent.name.clone(), nest.call.clone());
        let delegation = Delegation {
            parent: parent.id.clone(),
            root: parent.root().clone(),
            call: call.clone(),
            task: nest.task,
            charge,
        };
        agent.rights.mode = Some(agent.rights.highest_mode().min(parent.mode));

        let terms = Terms { mode: parent.mode, model, trusted: parent.trusted };
        let assignment = Assignment { agent, purpose: Purpose::Child(delegation) };
        let mut bodies = assignment.opening(&parent.workspace, terms, None);
        match worktree {
            true => bodies.extend(self.fork_worktree(parent).await?),
            false => bodies.push(EventBody::CheckedOut { checkout: parent.checkout.clone() }),
        }
        bodies.push(self.engine().redacted(&self.engine().masker_for(&parent.id).await?, message(task)));
        let child = self.store().create_session(bodies).await?;
        self.store()
            .append(&parent.id, vec![EventBody::ChildStarted { call, child: child.id.clone(), agent: name }])
            .await?;
        Ok(child)
    }

    /// A headless run prints one log, so a child's calls and requests are pointed to from its parent's.
    async fn relay(&self, parent: &SessionId, events: Vec<Event>) -> Result<()> {
        let pointer = |Event { body, session, seq, .. }| match body {
            EventBody::ChildActed { .. } => Some(body),
            EventBody::ToolStarted { .. } | EventBody::ToolFinished(_) => {
                Some(EventBody::ChildActed { child: session, at: seq })
            }
            _ => body.request().map(|_| EventBody::ChildActed { child: session, at: seq }),
        };
        let pointers: Vec<_> = events.into_iter().filter(|_| !self.0.host.attended).filter_map(pointer).collect();
        if !pointers.is_empty() {
            self.store().append(parent, pointers).await?;
        }
        Ok(())
    }

    /// What a pointer to a child's event stands for, in the pointer's place. Any other event as it is.
    pub(crate) async fn resolve(&self, event: Event) -> Result<Event> {
        let EventBody::ChildActed { child, at } = &event.body else { return Ok(event) };
        let query = EventQuery { session: child.clone(), after: Some(at - 1), before: None, limit: Some(1) };
        let body = self.store().events(query).await?.events.pop().map(|own| own.body);
        Ok(Event { body: body.unwrap_or(event.body), ..event })
    }

    /// Offers `delegate`, and gives scripts their `agent`, unless the session is as deep as they may go.
    pub(crate) async fn equip_with_children(&self, turn_context: &TurnContext, kit: &mut TurnSetup) -> Result<()> {
        if self.depth(&turn_context.session).await? < turn_context.settings.delegation.depth {
            let (delegate, agent) = Delegate::pair(self.clone(), turn_context.clone()).await?;
            kit.tools.push(Arc::new(delegate));
            kit.script_tools.push(Arc::new(agent));
        }
        Ok(())
    }
}

/// Fails before any model is called.
pub(crate) fn check_input(agent: &Agent, task: &str) -> Result<()> {
    let Some(schema) = &agent.input else { return Ok(()) };
    tiller_agent::schema::read(schema, task).map(drop).map_err(|why| {
        Error::bad_input(format!("The task for `{}` must be JSON that fits {}, but {why}.", agent.name, schema.0))
    })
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
