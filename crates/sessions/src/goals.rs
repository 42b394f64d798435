//! Sets a session's goal, and tells how far it has come.

use std::collections::VecDeque;

use parking_lot::Mutex;
use tiller_agent::{GoalState, Used};
use tiller_io::blocking;
use tiller_protocol::{
    Allowance, Answer, Effect, Error, Event, EventBody, Goal, GoalOperations, GoalProgress, GoalStatus, Result, Seq,
    Session, SessionId, SessionRef, SessionStatus, SetGoal, text,
};

use crate::{Sessions, messages::message};

const MOST_ENTRIES: usize = 100;
/// How many sessions' folds are kept. A client shows one goal at a time.
const KEPT_FOLDS: usize = 8;

pub struct Goals {
    sessions: Sessions,
    /// An open panel asks again as the log grows, so only the new events are read. The latest is last.
    folds: Mutex<VecDeque<GoalFold>>,
}

/// A session's goal as of one event.
struct GoalFold {
    session: SessionId,
    seq: Seq,
    state: GoalState,
    /// Whether a call that can write has started since the checks last ran.
    wrote_since_checks: bool,
}

impl GoalFold {
    fn apply(&mut self, event: &Event) {
        self.seq = event.seq;
        self.state.apply(event);
        if let EventBody::Checked { .. } = event.body {
            self.wrote_since_checks = false;
        } else if let EventBody::ToolStarted { effect, .. } = event.body {
            self.wrote_since_checks |= matches!(effect, Effect::Workspace | Effect::Outside);
        }
    }
}

impl GoalOperations for Goals {
    async fn goal_set(&self, SetGoal { session, goal }: SetGoal) -> Result<()> {
        let sessions = &self.sessions;
        let session = sessions.live(&session).await?;
        let Some(goal) = goal else {
            let reminder = EventBody::reminder("The person dropped the goal.");
            sessions.engine().log(&session.id, vec![EventBody::GoalSet { goal: None }, reminder]).await?;
            return Ok(());
        };
        if goal.objective.trim().is_empty() {
            return Err(Error::bad_input(text!("goal-needs-objective")));
        }
        let state = self.fold(&session).await?.state;
        let mut bodies = goal_events(goal.clone())?;
        if state.open().is_none_or(|open| open.objective != goal.objective) {
            bodies.push(message(goal.objective));
        }
        if let Some(item) = state.block {
            bodies.push(EventBody::Answered { item, answer: Answer::Expired });
        }
        sessions.log_and_start(&session.id, bodies).await?;
        Ok(())
    }

    async fn goal_get(&self, SessionRef { session }: SessionRef) -> Result<Option<GoalProgress>> {
        let session = self.sessions.store().session(&session).await?;
        if session.goal.is_none() {
            return Ok(None);
        }
        let fold = self.fold(&session).await?;
        let progress = progress(&session, &fold).await;
        let mut folds = self.folds.lock();
        folds.retain(|kept| kept.session != session.id);
        folds.push_back(fold);
        if folds.len() > KEPT_FOLDS {
            folds.pop_front();
        }
        progress
    }
}

impl Goals {
    pub fn new(sessions: Sessions) -> Self {
        Self { sessions, folds: Mutex::default() }
    }

    async fn fold(&self, session: &Session) -> Result<GoalFold> {
        if let Some(mut fold) = self.take_kept(&session.id) {
            let events = self.sessions.store().events_after(&session.id, fold.seq).await?;
            let has_branched = events.iter().any(|event| event.parent + 1 != event.seq);
            if !has_branched {
                events.iter().for_each(|event| fold.apply(event));
                return Ok(fold);
            }
        }
        let state = GoalState::default();
        let mut fold = GoalFold { session: session.id.clone(), seq: 0, state, wrote_since_checks: false };
        self.sessions.line(session).await?.iter().for_each(|event| fold.apply(event));
        Ok(fold)
    }

    fn take_kept(&self, session: &SessionId) -> Option<GoalFold> {
        let mut folds = self.folds.lock();
        let index = folds.iter().position(|fold| fold.session == *session)?;
        folds.remove(index)
    }
}

async fn progress(session: &Session, fold: &GoalFold) -> Result<Option<GoalProgress>> {
    let state = &fold.state;
    let Some(goal) = state.goal.clone() else { return Ok(None) };
    let status = match session.status {
        _ if state.is_met => GoalStatus::Complete,
        _ if state.block.is_some() => GoalStatus::Blocked,
        SessionStatus::Running | SessionStatus::Waiting => GoalStatus::Active,
        SessionStatus::Budget => GoalStatus::OutOfBudget,
        _ => GoalStatus::Paused,
    };
    let (evidence, checked) = state.evidence.clone().unzip();
    let stale = match &evidence {
        None => false,
        // While the agent works, the log tells as much as a walk over every file would.
        Some(_) if session.status == SessionStatus::Running => fold.wrote_since_checks,
        Some(evidence) => {
            let folder = session.folder().to_owned();
            blocking(move || Ok(tiller_git::fingerprint(&folder))).await? != evidence.checkpoint
        }
    };
    let Used { steps, tokens, usd, time } = state.used;
    let seconds = u32::try_from(time.as_secs()).ok();
    let used = Allowance { steps: Some(steps), tokens: Some(tokens), usd: Some(usd), seconds };
    Ok(Some(GoalProgress { goal, status, used, evidence, checked, stale }))
}

/// The events that set the goal, and tell the model what it is held to.
pub fn goal_events(goal: Goal) -> Result<Vec<EventBody>> {
    let lists = [
        ("When you stop, Tiller runs these checks, which you cannot change", &goal.checks),
        ("A reviewer then judges your changes by these criteria", &goal.criteria),
        ("Keep to these constraints", &goal.constraints),
    ];
    if goal.checks.is_empty() && goal.criteria.is_empty() {
        return Err(Error::bad_input(text!("goal-needs-check")));
    }
    if lists.iter().any(|(_, list)| list.len() > MOST_ENTRIES || list.iter().any(|entry| entry.trim().is_empty())) {
        return Err(Error::bad_input(text!("goal-too-many-checks", most_entries = MOST_ENTRIES)));
    }
    let filled = lists.iter().filter(|(_, list)| !list.is_empty());
    let sections: Vec<_> = filled.map(|(heading, list)| format!("{heading}:\n- {}", list.join("\n- "))).collect();
    let text = sections.join("\n");
    Ok(vec![EventBody::GoalSet { goal: Some(goal) }, EventBody::reminder(text)])
}
