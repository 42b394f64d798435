//! The only path that launches a child session.

use tiller_agent::{Finished, TurnContext, TurnOptions};
use tiller_protocol::{
    Agent, CallId, Charge, Delegation, Error, Event, EventBody, EventQuery, ModelChoice, Purpose, Result, Seq, Session,
    SessionChanges, SessionId, SessionQuery, text,
};
use tiller_store::Store;
use tokio_util::sync::CancellationToken;

use crate::{
    Assignment, Sessions, Update,
    agents::{Terms, check_input},
    messages::message,
};

/// What a child is to do.
pub struct ChildTask {
    pub agent: Agent,
    pub task: String,
    pub model: ModelChoice,
    pub worktree: bool,
    pub charge: Option<Charge>,
}

/// The parent's call that a child belongs to.
pub struct ChildCall {
    pub call: CallId,
    /// The person's message that the parent is working on.
    pub task: Seq,
    pub stop: CancellationToken,
}

#[derive(Clone)]
pub struct Children {
    pub sessions: Sessions,
}

impl Children {
    /// Launches the child of this call, or goes on with the one that the call already has.
    pub async fn run(&self, turn: &TurnContext, call: ChildCall, task: ChildTask) -> Result<(Session, Finished)> {
        let sessions = &self.sessions;
        let parent = sessions.store().session(&turn.session.id).await?;
        let is_of_call = |child: &Session| matches!(&child.purpose, Purpose::Child(link) if link.call == call.call);
        let child = match self.of(&parent.id).await?.into_iter().find(is_of_call) {
            Some(child) => child,
            None => self.create(&parent, &call, task).await?,
        };
        let recorder = turn.child_options.recorder.clone().filter(|_| child.folder() == parent.folder());
        let options = TurnOptions { recorder, ..turn.child_options.clone() };
        // The child ends with its call, also if that is dropped.
        let stop = call.stop.child_token();
        let _stop_on_drop = stop.clone().drop_guard();
        let mut run = sessions.run(sessions.claim(&child.id).await?, options, stop).await?;
        if !sessions.host().attended {
            while let Some(update) = run.next().await? {
                if let Update::Event(event) = update {
                    self.point_to(&parent.id, *event).await?;
                }
            }
        }
        let finished = run.finished().await?;
        sessions.stop_commands(&child.id).await;
        Ok((child, finished))
    }

    /// Oldest first.
    pub async fn of(&self, parent: &SessionId) -> Result<Vec<Session>> {
        let mut children = self.sessions.store().sessions(SessionQuery::owned_by(parent)).await?;
        children.reverse();
        Ok(children)
    }

    /// How many sessions lie above this one.
    pub async fn depth(&self, session: &Session) -> Result<u32> {
        let mut purpose = session.purpose.clone();
        let mut depth = 0;
        while let Purpose::Child(Delegation { parent, .. }) = purpose {
            purpose = self.sessions.store().session(&parent).await?.purpose;
            depth += 1;
        }
        Ok(depth)
    }

    async fn create(&self, parent: &Session, call: &ChildCall, task: ChildTask) -> Result<Session> {
        let ChildTask { mut agent, task, model, worktree, charge } = task;
        if !agent.checks.is_empty() && !parent.rights.allows_tool("shell") {
            return Err(Error::bad_input(text!("subagent-needs-commands", name = agent.name)));
        }
        check_input(&agent, &task)?;
        let needs_worktree = worktree || agent.external.is_some();
        agent.rights = agent.rights.within(&parent.rights);
        agent.rights.mode = Some(agent.rights.highest_mode().min(parent.mode));
        let name = agent.name.clone();
        let delegation = Delegation {
            parent: parent.id.clone(),
            root: parent.root().clone(),
            call: call.call.clone(),
            task: call.task,
            charge,
        };
        // The parent's effort was chosen for the parent's model.
        let effort = parent.effort.filter(|_| model == parent.model);
        let terms = Terms { mode: parent.mode, model, trusted: parent.trusted };
        let assignment = Assignment { agent, purpose: Purpose::Child(delegation) };
        let mut bodies = assignment.opening(&parent.workspace, terms, None);
        if effort.is_some() {
            bodies.push(EventBody::SessionUpdated(SessionChanges { effort, ..SessionChanges::default() }));
        }
        if needs_worktree {
            bodies.extend(self.sessions.checkouts().fork(parent).await?);
        } else {
            bodies.push(EventBody::CheckedOut { checkout: parent.checkout.clone() });
        }
        let engine = self.sessions.engine();
        bodies.push(engine.redacted(&engine.masker_for(&parent.id).await?, message(task)));
        let child = engine.store.create_session(bodies).await?;
        let started = EventBody::ChildStarted { call: call.call.clone(), child: child.id.clone(), agent: name };
        engine.store.append(&parent.id, vec![started]).await?;
        Ok(child)
    }

    /// A headless run prints one log, so a child's calls and requests are pointed to from its parent's.
    async fn point_to(&self, parent: &SessionId, Event { body, session, seq, .. }: Event) -> Result<()> {
        let is_call = matches!(body, EventBody::ToolStarted { .. } | EventBody::ToolFinished(_));
        let pointer = match body {
            EventBody::ChildActed { .. } => body,
            _ if is_call || body.request().is_some() => EventBody::ChildActed { child: session, at: seq },
            _ => return Ok(()),
        };
        self.sessions.store().append(parent, vec![pointer]).await?;
        Ok(())
    }
}

/// If `event` points to a child's event, that one's body in the pointer's place. Any other event as it is.
pub(crate) async fn resolve_pointer(store: &Store, event: Event) -> Result<Event> {
    let EventBody::ChildActed { child, at } = &event.body else { return Ok(event) };
    let query = EventQuery { session: child.clone(), after: Some(at - 1), before: None, limit: Some(1) };
    let body = store.events(query).await?.events.pop().map(|own| own.body);
    Ok(Event { body: body.unwrap_or(event.body), ..event })
}
