//! How much of a person's task may be handed to subagents, and which tier gets each piece.

use std::collections::HashMap;

use schemars::JsonSchema;
use serde::Deserialize;
use tiller_protocol::{
    CallId, Charge, DelegationSettings, Error, ErrorCode, Event, EventBody, EventQuery, Purpose, Result, Seq, Session,
    SessionId, Tier, TurnStatus,
};
use tiller_store::Store;
use tiller_tools::ToolError;

/// How many of a child's last events are searched for the end of its turn. Only a few notices can follow that.
const LAST_EVENTS: u32 = 16;

/// One session's ledgers, by the event that holds each task of the person's.
#[derive(Default)]
pub struct Ledgers(HashMap<Seq, Ledger>);

/// The delegations of one task. A failed or stopped one counts like any other.
#[derive(Default)]
pub struct Ledger {
    entries: Vec<Entry>,
}

struct Entry {
    call: CallId,
    charge: Charge,
    /// `None` while the child runs.
    outcome: Option<ChildOutcome>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum ChildOutcome {
    /// The child's checks, if it had any, passed.
    Done,
    FellShort,
    /// A stop, or a provider's failure: no reason to try a stronger model.
    Interrupted,
}

// What the parent says makes a piece of work hard. A doc comment would become part of the schema.
#[derive(Clone, Copy, Deserialize, JsonSchema, PartialEq)]
#[serde(rename_all = "snake_case")]
pub enum Difficulty {
    Ambiguous,
    CrossCutting,
    Conflicting,
    Novel,
    Untestable,
    Irreversible,
    Risky,
    Decision,
    Exceptional,
}

impl Ledgers {
    /// Rebuilds them from a session's children, oldest first.
    pub async fn restore(store: &Store, children: Vec<Session>) -> Result<Self> {
        let mut ledgers = Self::default();
        for child in children {
            if let Purpose::Child(delegation) = child.purpose
                && let Some(charge) = delegation.charge
            {
                let outcome = Some(ChildOutcome::read(store, child.id).await?);
                let ledger = ledgers.0.entry(delegation.task).or_default();
                ledger.entries.push(Entry { call: delegation.call, charge, outcome });
            }
        }
        Ok(ledgers)
    }

    /// The ledger of `task`. After a restart the call is on one already, perhaps that of an earlier task.
    pub fn for_call(&mut self, call: &CallId, task: Seq) -> &mut Ledger {
        let known = self.0.iter().find(|(_, ledger)| ledger.has(call)).map(|(task, _)| *task);
        self.0.entry(known.unwrap_or(task)).or_default()
    }

    pub fn settle(&mut self, call: &CallId, outcome: ChildOutcome) {
        for entry in self.0.values_mut().flat_map(|ledger| &mut ledger.entries).filter(|entry| entry.call == *call) {
            entry.outcome = Some(outcome);
        }
    }
}

impl Ledger {
    /// The tier for the next piece of work. Limits play no part: [`Self::reserve`] applies them.
    ///
    /// Clear work starts at economy, is tried there once more at maximum effort, and then goes to a strong model, where
    /// hard work starts. Only a strong model's failure leads to the frontier, and its success starts all this afresh.
    pub fn pick(&self, difficulties: &[Difficulty]) -> Charge {
        let is_strong = |entry: &Entry| entry.charge.tier > Tier::Economy;
        let is_strong_success = |entry: &Entry| is_strong(entry) && entry.outcome == Some(ChildOutcome::Done);
        let recent = self.entries.iter().rev().take_while(|entry| !is_strong_success(entry));
        let failed: Vec<_> = recent.filter(|entry| entry.outcome == Some(ChildOutcome::FellShort)).collect();
        if failed.iter().copied().any(is_strong) {
            Charge { tier: Tier::Frontier, max_effort: difficulties.contains(&Difficulty::Exceptional) }
        } else if difficulties.is_empty() && failed.len() < 2 {
            Charge { tier: Tier::Economy, max_effort: failed.len() == 1 }
        } else {
            Charge { tier: Tier::Strong, max_effort: false }
        }
    }

    /// No child is launched unless this succeeds.
    pub fn reserve(&mut self, call: &CallId, charge: Charge, most: &DelegationSettings) -> Result<(), ToolError> {
        if self.has(call) {
            return Ok(());
        }
        let new = Entry { call: call.clone(), charge, outcome: None };
        let check = |most: u32, what: &str, counts: fn(&Entry) -> bool| {
            let used = self.entries.iter().filter(|entry| counts(entry)).count();
            if counts(&new) && used >= most as usize {
                return Err(format!(
                    "Refused: the delegation limit for this task is reached ({most} {what}). Do this part yourself. \
                     Only the person can raise the limit."
                ));
            }
            Ok(())
        };
        check(most.total, "delegations", |_| true)?;
        check(most.strong, "strong ones", |entry| entry.charge.tier >= Tier::Strong)?;
        check(most.frontier, "frontier", |entry| entry.charge.tier == Tier::Frontier)?;
        check(most.max_effort, "at maximum effort", |entry| entry.charge.max_effort)?;
        check(most.in_flight, "in flight at once", |entry| entry.outcome.is_none())?;
        self.entries.push(new);
        Ok(())
    }

    fn has(&self, call: &CallId) -> bool {
        self.entries.iter().any(|entry| entry.call == *call)
    }
}

impl ChildOutcome {
    pub fn of(status: TurnStatus, error: Option<&Error>) -> Self {
        match (status, error.map(|error| error.code)) {
            (TurnStatus::Done, _) => Self::Done,
            (_, Some(ErrorCode::OverBudget | ErrorCode::FellShort)) => Self::FellShort,
            _ => Self::Interrupted,
        }
    }

    async fn read(store: &Store, child: SessionId) -> Result<Self> {
        let query = EventQuery { session: child, after: None, before: None, limit: Some(LAST_EVENTS) };
        let of_event = |event: &Event| match &event.body {
            EventBody::TurnFinished { status, error, .. } => Some(Self::of(*status, error.as_ref())),
            _ => None,
        };
        Ok(store.events(query).await?.events.iter().rev().find_map(of_event).unwrap_or(Self::Interrupted))
    }
}
