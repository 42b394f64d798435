//! Sets a session's goal, and tells how far it has come.

use tiller_agent::State;
use tiller_protocol::{
    Allowance, Error, EventBody, Goal, GoalOperations, GoalProgress, GoalStatus, Result, SessionRef, SessionStatus,
    SetGoal,
};

use crate::{Service, blocking, messages::message};

const MOST_ENTRIES: usize = 100;

impl GoalOperations for Service {
    async fn goal_set(&self, SetGoal { session, goal }: SetGoal) -> Result<()> {
        let session = self.live_session(&session).await?;
        let Some(goal) = goal else {
            let told = EventBody::reminder("The person dropped the goal.");
            return self.engine().log(&session.id, vec![EventBody::GoalSet { goal: None }, told]).await.map(drop);
        };
        if goal.objective.trim().is_empty() {
            return Err(Error::bad_input("A goal needs an objective. Say what is to be achieved."));
        }
        self.finish_recovery().await;
        let state = State::of(self.line(&session).await?);
        let mut bodies = goal_events(goal.clone())?;
        if state.goal_state.open().is_none_or(|open| open.objective != goal.objective) {
            bodies.push(message(goal.objective));
        }
        let unblocked = |item| EventBody::Answered { item, answer: tiller_protocol::Answer::Expired };
        bodies.extend(state.goal_state.block.map(unblocked));
        self.engine().log(&session.id, bodies).await?;
        self.start(&session.id)
    }

    async fn goal_get(&self, SessionRef { session }: SessionRef) -> Result<Option<GoalProgress>> {
        let session = self.store().session(&session).await?;
        if session.goal.is_none() {
            return Ok(None);
        }
        let goal_state = State::of(self.line(&session).await?).goal_state;
        let Some(goal) = goal_state.goal else { return Ok(None) };
        let status = match session.status {
            _ if goal_state.is_met => GoalStatus::Complete,
            _ if goal_state.block.is_some() => GoalStatus::Blocked,
            SessionStatus::Running | SessionStatus::Waiting => GoalStatus::Active,
            SessionStatus::Budget => GoalStatus::OutOfBudget,
            _ => GoalStatus::Paused,
        };
        let (evidence, checked) = goal_state.evidence.unzip();
        let (folder, ran_on) = (session.folder().to_owned(), evidence.as_ref().map(|it| it.checkpoint.clone()));
        let stale =
            blocking(move || Ok(ran_on.is_some_and(|then| !tiller_git::Fingerprint::of(&folder).is(&then)))).await?;
        let tiller_agent::Used { steps, tokens, usd, time } = goal_state.used;
        let used = Allowance {
            steps: Some(steps),
            tokens: Some(tokens),
            usd: Some(usd),
            seconds: Some(time.as_secs() as u32),
        };
        Ok(Some(GoalProgress { goal, status, used, evidence, checked, stale }))
    }
}

/// Sets the goal, and tells the model what it is held to.
pub(crate) fn goal_events(goal: Goal) -> Result<Vec<EventBody>> {
    let lists = [
        ("When you stop, Tiller runs these checks, which you cannot change", &goal.checks),
        ("A reviewer then judges your changes by these criteria", &goal.criteria),
        ("Keep to these constraints", &goal.constraints),
    ];
    if goal.checks.is_empty() && goal.criteria.is_empty() {
        return Err(Error::bad_input("A goal ends when it is checked. Give it a check or a criterion."));
    }
    if lists.iter().any(|(_, list)| list.len() > MOST_ENTRIES || list.iter().any(|entry| entry.trim().is_empty())) {
        return Err(Error::bad_input(format!("A goal has up to {MOST_ENTRIES} checks, and none of them is empty.")));
    }
    let told = lists.iter().filter(|(_, list)| !list.is_empty());
    let text =
        told.map(|(heading, list)| format!("{heading}:\n- {}", list.join("\n- "))).collect::<Vec<_>>().join("\n");
    Ok(vec![EventBody::GoalSet { goal: Some(goal) }, EventBody::reminder(text)])
}
