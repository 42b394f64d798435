//! Records how a trigger's work ended, and pauses a trigger that keeps failing.

use tiller_protocol::{Occurrence, OccurrenceState, Result, Text, Trigger, TriggerTarget, TurnStatus, text};
use tiller_store::Records;

use crate::watch::{Firing, RunResult, Watch};

const DEFAULT_PAUSE_AFTER: u32 = 3;

/// Updates the occurrence and its trigger, and reports to the inbox.
pub(crate) fn record_result(
    records: &Records<'_>,
    watch: &Watch,
    firing: &Firing,
    mut result: RunResult,
) -> Result<()> {
    let found = records.get::<Trigger>(&firing.trigger)?.zip(records.get::<Occurrence>(&firing.occurrence)?);
    let Some((mut trigger, mut occurrence)) = found else { return Ok(()) };
    occurrence.state = match result.status {
        TurnStatus::Done => OccurrenceState::Done,
        TurnStatus::Interrupted if watch.expired => OccurrenceState::Blocked,
        TurnStatus::Interrupted | TurnStatus::Waiting => OccurrenceState::Interrupted,
        TurnStatus::Failed | TurnStatus::Budget => OccurrenceState::Failed,
    };
    if occurrence.state == OccurrenceState::Blocked {
        result.text = text!("run-unanswered");
    }
    match occurrence.state {
        OccurrenceState::Done => {
            trigger.failures = 0;
            trigger.last_done = trigger.last_done.max(Some(firing.began));
            if watch.resumes > 0 {
                occurrence.note = text!("run-resumed");
            }
        }
        OccurrenceState::Interrupted => occurrence.note = result.text.clone(),
        _ => {
            occurrence.note = result.text.clone();
            result = count_failure(&mut trigger, result);
        }
    }
    if occurrence.state != OccurrenceState::Done || !trigger.plan.quiet {
        let title = match &trigger.plan.target {
            TriggerTarget::Bot { bot, .. } if *bot != trigger.plan.name => format!("{bot}: {}", trigger.plan.name),
            _ => trigger.plan.name.clone(),
        };
        records.log(&watch.session, vec![result.into_report(title)])?;
    }
    records.put(&occurrence)?;
    records.put(&trigger)
}

/// Pauses the trigger if this was one failure too many. The result that is handed back then says so.
pub(super) fn count_failure(trigger: &mut Trigger, mut result: RunResult) -> RunResult {
    trigger.failures += 1;
    if trigger.failures >= trigger.plan.pause_after.unwrap_or(DEFAULT_PAUSE_AFTER) && trigger.next.is_some() {
        let why = match trigger.failures {
            1 => text!("run-failed"),
            count => text!("runs-failed-in-a-row", count),
        };
        result.text = Text::paragraphs([result.text, Text::sentences([why.clone(), text!("trigger-stays-paused")])]);
        pause(trigger, why);
    }
    result
}

/// Pauses the triggers of a bot that is archived or trashed.
pub(crate) fn pause_routines(records: &Records<'_>, name: &str) -> Result<()> {
    for mut trigger in records.all::<Trigger>()? {
        if matches!(&trigger.plan.target, TriggerTarget::Bot { bot, .. } if bot == name) {
            pause(&mut trigger, text!("trigger-bot-put-away"));
            records.put(&trigger)?;
        }
    }
    Ok(())
}

/// A trigger that is paused already keeps its first reason.
pub(super) fn pause(trigger: &mut Trigger, why: Text) {
    trigger.next = None;
    trigger.paused.get_or_insert(why);
}
