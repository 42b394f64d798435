//! Fires triggers. Recording a time, setting up its work and moving on to the next time are one transaction, so each
//! time fires once, however many processes run or die.

use tiller_protocol::{
    BotState, Error, EventBody, Missed, Mode, Occurrence, OccurrenceState, Purpose, Result, SessionChanges, SessionId,
    Text, Time, Trigger, TriggerTarget, text,
};
use tiller_sessions::{Sessions, agents::check_input};
use tiller_store::Records;

use super::{
    recurrence::{Due, Recurrence},
    results::{count_failure, pause},
};
use crate::{
    bots,
    watch::{Cause, Firing, RunResult, Watch},
};

/// How many of one routine's runs may wait for a person.
const MOST_BLOCKED: usize = 3;

pub(super) fn occurrence_id(trigger: &Trigger, time: Time) -> String {
    format!("{}@{time}", trigger.id)
}

fn occurrence(trigger: &Trigger, time: Time, state: OccurrenceState, note: Text) -> Occurrence {
    let id = occurrence_id(trigger, time);
    Occurrence { id, trigger: trigger.id.clone(), time, count: 1, state, note, session: None }
}

pub(super) fn fire_due(sessions: &Sessions, records: &Records<'_>, now: Time) -> Result<()> {
    for mut trigger in records.due::<Trigger>(now)? {
        match Recurrence::new(&trigger.plan.schedule) {
            Ok(recurrence) => catch_up(sessions, records, &mut trigger, &recurrence, now)?,
            Err(error) => pause(&mut trigger, error.message),
        }
        records.put(&trigger)?;
    }
    Ok(())
}

/// Accounts for each of a trigger's times that has come.
fn catch_up(
    sessions: &Sessions,
    records: &Records<'_>,
    trigger: &mut Trigger,
    recurrence: &Recurrence,
    now: Time,
) -> Result<()> {
    let missed = trigger.plan.missed;
    let Due { skipped, run, is_late, next } = recurrence.due(trigger.next.unwrap_or(now), now, missed);
    trigger.next = next;
    if let Some(first) = skipped.first() {
        let note = match missed {
            Missed::CatchUp => text!("time-missed-and-replaced"),
            Missed::Skip => text!("time-missed"),
        };
        let skip = occurrence(trigger, *first, OccurrenceState::Skipped, note);
        records.put(&Occurrence { count: skipped.len() as u32, ..skip })?;
    }
    if let Some(time) = run {
        let note = if is_late { text!("caught-up-late") } else { Text::default() };
        fire(sessions, records, trigger, time, now, note)?;
    }
    Ok(())
}

/// Sets up the work of one time, or records why there is none.
pub(super) fn fire(
    sessions: &Sessions,
    records: &Records<'_>,
    trigger: &mut Trigger,
    time: Time,
    now: Time,
    note: Text,
) -> Result<Occurrence> {
    let mut occurrence = occurrence(trigger, time, OccurrenceState::Queued, note);
    if let Some(why) = reason_to_skip(records, trigger)? {
        occurrence.state = OccurrenceState::Skipped;
        occurrence.note = why;
    } else {
        match set_up_work(sessions, records, trigger, &occurrence, now) {
            Ok(watch) => occurrence.session = Some(watch.session),
            Err(error) => {
                occurrence.state = OccurrenceState::Failed;
                occurrence.note = error.message.clone();
                let result = count_failure(trigger, RunResult::failed(error));
                let session = report_session(sessions, records, trigger)?;
                records.log(&session, vec![result.into_report(trigger.plan.name.clone())])?;
            }
        }
    }
    records.put(&occurrence)?;
    Ok(occurrence)
}

fn set_up_work(
    sessions: &Sessions,
    records: &Records<'_>,
    trigger: &Trigger,
    occurrence: &Occurrence,
    began: Time,
) -> Result<Watch> {
    let mut firing = Firing {
        trigger: trigger.id.clone(),
        occurrence: occurrence.id.clone(),
        began,
        is_routine: false,
        wait_minutes: None,
        upkeep: None,
    };
    let (session, prompt) = match &trigger.plan.target {
        TriggerTarget::Bot { bot, task, revision, wait_minutes } => {
            let bot = bots::get(records, bot)?;
            let agent = bots::runnable_revision(records, &bot, revision.as_deref())?.agent;
            check_input(&agent, task)?;
            let purpose = Purpose::Bot { bot: bot.name.clone(), test: false };
            let session =
                bots::create_session(sessions, records, &bot, agent, purpose, Some(trigger.plan.name.clone()))?;
            let last = match trigger.last_done {
                Some(time) => format!("The last good one began at {:.0}", time.0),
                None => "None has ended well yet".into(),
            };
            let reminder = format!("This is a scheduled run, at {:.0}, and nobody is watching. {last}.", began.0);
            records.log(&session, vec![EventBody::reminder(reminder)])?;
            firing.is_routine = true;
            firing.wait_minutes = *wait_minutes;
            (session, Some(task.clone()))
        }
        TriggerTarget::Message { session, text } => {
            check_not_deleted(records, session)?;
            (session.clone(), Some(text.clone()))
        }
        TriggerTarget::Knowledge { workspace } => {
            firing.upkeep = Some(workspace.clone());
            (report_session(sessions, records, trigger)?, None)
        }
    };
    Watch::begin(records, &session, trigger.id.to_string(), Cause::Trigger(firing), prompt)
}

fn reason_to_skip(records: &Records<'_>, trigger: &Trigger) -> Result<Option<Text>> {
    let is_paused = |name: &str| bots::get(records, name).is_ok_and(|bot| bot.state == BotState::Paused);
    let unfinished = records.within::<Watch>(&trigger.id)?;
    Ok(match &trigger.plan.target {
        TriggerTarget::Bot { bot, .. } if is_paused(bot) => Some(text!("trigger-bot-paused")),
        _ if unfinished.iter().any(|watch| watch.blocked_since.is_none()) => Some(text!("earlier-run-unfinished")),
        _ if unfinished.len() >= MOST_BLOCKED => Some(text!("earlier-runs-wait")),
        _ => None,
    })
}

pub(super) fn check_not_deleted(records: &Records<'_>, id: &SessionId) -> Result<()> {
    match records.session(id)?.deleted {
        None => Ok(()),
        Some(_) => Err(Error::conflict(text!("trigger-session-deleted", id))),
    }
}

/// Every report is in some log. This archived session holds a trigger's reports on the times that ran no turn.
fn report_session(sessions: &Sessions, records: &Records<'_>, trigger: &Trigger) -> Result<SessionId> {
    let id = SessionId::from(format!("ses_{}", trigger.id));
    let mut events = Vec::new();
    if records.session(&id).is_err() {
        let workspace = super::workspace_of(records, trigger).unwrap_or_default();
        let model = sessions.default_model();
        events.push(EventBody::SessionCreated { workspace, mode: Mode::Plan, model, trusted: false });
    }
    let title = Some(trigger.plan.name.clone());
    let archived = SessionChanges { title, archived: Some(true), deleted: Some(false), ..SessionChanges::default() };
    events.push(EventBody::SessionUpdated(archived));
    records.log(&id, events)?;
    Ok(id)
}
