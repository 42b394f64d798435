//! How much of a person's task may be handed to subagents, and which tier gets each piece.

use serde::Deserialize;
use tiller_protocol::{CallId, Charge, DelegationSettings, Tier};

/// The delegations of one task. A failed or stopped one counts like any other.
#[derive(Default)]
pub struct Ledger {
    pub entries: Vec<Entry>,
}

pub struct Entry {
    pub call: CallId,
    pub charge: Charge,
    pub ending: Option<Ending>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Ending {
    /// Its checks, if it had any, passed.
    Done,
    /// The work fell short.
    Failed,
    /// A stop, or a provider's failure: no reason to try a stronger model.
    Cut,
}

/// What the parent says makes a piece of work hard. The log cannot know these.
#[derive(Clone, Copy, Deserialize, PartialEq)]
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

impl Ledger {
    /// It never refuses.
    pub fn pick(&self, difficulties: &[Difficulty]) -> Charge {
        // A strong model's finished work is the checkpoint after which clear work goes down again.
        let is_checkpoint = |it: &Entry| it.charge.tier > Tier::Economy && it.ending == Some(Ending::Done);
        let since = self.entries.iter().rposition(is_checkpoint).map_or(0, |at| at + 1);
        let failed: Vec<_> = self.entries[since..].iter().filter(|it| it.ending == Some(Ending::Failed)).collect();
        if failed.iter().any(|it| it.charge.tier > Tier::Economy) {
            Charge { tier: Tier::Frontier, max_effort: difficulties.contains(&Difficulty::Exceptional) }
        } else if difficulties.is_empty() && failed.len() < 2 {
            Charge { tier: Tier::Economy, max_effort: failed.len() == 1 }
        } else {
            Charge { tier: Tier::Strong, max_effort: false }
        }
    }

    /// Nothing is launched unless this succeeds. The error is for the model.
    pub fn reserve(&mut self, call: &CallId, charge: Charge, most: &DelegationSettings) -> Result<(), String> {
        if self.entries.iter().any(|entry| entry.call == *call) {
            return Ok(());
        }
        let count = |counts: fn(&Entry) -> bool| self.entries.iter().filter(|entry| counts(entry)).count() as u32;
        let limits = [
            (true, count(|_| true), most.total, "delegations"),
            (charge.tier >= Tier::Strong, count(|it| it.charge.tier >= Tier::Strong), most.strong, "strong ones"),
            (charge.tier == Tier::Frontier, count(|it| it.charge.tier == Tier::Frontier), most.frontier, "frontier"),
            (charge.max_effort, count(|it| it.charge.max_effort), most.max_effort, "at maximum effort"),
            (true, count(|it| it.ending.is_none()), most.in_flight, "in flight at once"),
        ];
        if let Some((.., most, what)) = limits.iter().find(|(applies, used, most, _)| *applies && used >= most) {
            return Err(format!(
                "Refused: the delegation limit for this task is reached ({most} {what}). Do this part yourself. Only \
                 the person can raise the limit."
            ));
        }
        self.entries.push(Entry { call: call.clone(), charge, ending: None });
        Ok(())
    }

    pub fn settle(&mut self, call: &CallId, ending: Ending) {
        self.entries.iter_mut().filter(|entry| entry.call == *call).for_each(|entry| entry.ending = Some(ending));
    }
}
