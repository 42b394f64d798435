//! Fires triggers. Recording a time, setting up its work and moving on to the next time are one
//! transaction, so each time fires once, however many processes run or die.

mod knowledge;
mod operations;

pub use operations::preview;
use serde::{Deserialize, Serialize};
use tiller_orchestration::timetable::{Due, Timetable};
use tiller_protocol::{
    BotState, Error, EventBody, Missed, Occurrence, OccurrenceState, Purpose, Result, Time, Trigger, TriggerId,
    TriggerTarget, TurnStatus,
};
use tiller_store::Records;

use crate::{
    Service, bots,
    children::check_input,
    unattended::{Cause, Ending, Watch},
};

const DEFAULT_PAUSE_AFTER: u32 = 3;
/// Of one routine's runs that wait for a person.
const MOST_BLOCKED: usize = 3;

/// What a watch knows of the occurrence that it is for.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Firing {
    trigger: TriggerId,
    occurrence: String,
    began: Time,
    pub is_routine: bool,
    pub wait_minutes: Option<u32>,
    /// The workspace whose knowledge is kept up.
    pub upkeep: Option<String>,
}

/// The wall clock or, to rehearse a schedule, the time in the file that `TILLER_CLOCK_FILE` names.
pub(crate) fn now() -> Result<Time> {
    let Some(file) = std::env::var_os("TILLER_CLOCK_FILE") else { return Ok(Time::now()) };
    let time = std::fs::read_to_string(file).ok().and_then(|text| text.trim().parse().ok());
    time.map(Time).ok_or_else(|| Error::bad_input("TILLER_CLOCK_FILE names no file with an RFC 3339 time. Unset it."))
}

pub(crate) fn pause_routines(records: &Records<'_>, name: &str) -> Result<()> {
    for mut trigger in records.all::<Trigger>()? {
        if matches!(&trigger.plan.target, TriggerTarget::Bot { bot, .. } if bot == name) {
            pause(&mut trigger, "Its bot was put away.".into());
            records.put(&trigger)?;
        }
    }
    Ok(())
}

fn pause(trigger: &mut Trigger, why: String) {
    trigger.next = None;
    trigger.paused.get_or_insert(why.into());
}

fn occurrence(trigger: &Trigger, time: Time, state: OccurrenceState, note: &str) -> Occurrence {
    let (id, trigger) = (format!("{}@{time}", trigger.id), trigger.id.clone());
    Occurrence { id, trigger, time, count: 1, state, note: note.into(), session: None }
}

impl Service {
    pub(crate) async fn fire_due(&self) -> Result<()> {
        let now = now()?;
        if self.store().view(move |records| records.due::<Trigger>(now)).await?.is_empty() {
            return Ok(());
        }
        // Broken settings hold every trigger back until they are mended, and fail none.
        self.settings()?;
        let service = self.clone();
        let fire_each = move |records: &Records<'_>| {
            for mut trigger in records.due::<Trigger>(now)? {
                match Timetable::new(&trigger.plan.schedule) {
                    Ok(timetable) => service.fire(records, &mut trigger, &timetable, now)?,
                    Err(error) => pause(&mut trigger, error.message.into()),
                }
                records.put(&trigger)?;
            }
            Ok(())
        };
        self.store().transact(fire_each).await
    }

    fn fire(&self, records: &Records<'_>, trigger: &mut Trigger, timetable: &Timetable, now: Time) -> Result<()> {
        let missed = trigger.plan.missed;
        let Due { skipped, run, is_late, next } = timetable.due(trigger.next.unwrap_or(now), now, missed);
        trigger.next = next;
        if let Some(first) = skipped.first() {
            let note = match missed {
                Missed::CatchUp => "Tiller was not running. A later time stands in.",
                Missed::Skip => "Tiller was not running.",
            };
            let skip = occurrence(trigger, *first, OccurrenceState::Skipped, note);
            records.put(&Occurrence { count: skipped.len() as u32, ..skip })?;
        }
        let note = if is_late { "Caught up late." } else { "" };
        run.map_or(Ok(()), |time| self.occur(records, trigger, time, now, note).map(drop))
    }

    /// Sets up the work of one time, or records why there is none.
    fn occur(
        &self,
        records: &Records<'_>,
        trigger: &mut Trigger,
        time: Time,
        now: Time,
        note: &str,
    ) -> Result<Occurrence> {
        let mut occurrence = occurrence(trigger, time, OccurrenceState::Queued, note);
        if let Some(why) = hindrance(records, trigger)? {
            (occurrence.state, occurrence.note) = (OccurrenceState::Skipped, why.into());
        } else {
            match self.set_up_work(records, trigger, &occurrence, now) {
                Ok(watch) => occurrence.session = Some(watch.session),
                Err(error) => {
                    let ending = count_failure(trigger, Ending::failed(error.clone()));
                    records.log(&self.notebook(records, trigger)?, vec![ending.report(trigger.plan.name.clone())])?;
                    (occurrence.state, occurrence.note) = (OccurrenceState::Failed, error.message);
                }
            }
        }
        records.put(&occurrence).map(|()| occurrence)
    }

    fn set_up_work(
        &self,
        records: &Records<'_>,
        trigger: &Trigger,
        occurrence: &Occurrence,
        began: Time,
    ) -> Result<Watch> {
        let (id, occurrence) = (trigger.id.clone(), occurrence.id.clone());
        let mut firing = Firing { trigger: id, occurrence, began, is_routine: false, wait_minutes: None, upkeep: None };
        let (session, task) = match &trigger.plan.target {
            TriggerTarget::Bot { bot, task, revision, wait_minutes } => {
                let bot = bots::bot(records, bot)?;
                let agent = bots::runnable(records, &bot, revision.as_deref())?.agent;
                check_input(&agent, task)?;
                let purpose = Purpose::Bot { bot: bot.name.clone(), test: false };
                let session = self.seat_bot(records, &bot, agent, purpose, Some(trigger.plan.name.clone()))?;
                let last = trigger.last_done.map_or("None has ended well yet".into(), |it| {
                    format!("The last good one began at {it:.0}", it = it.0)
                });
                let text = format!("This is a scheduled run, at {:.0}, and nobody is watching. {last}.", began.0);
                records.log(&session, vec![EventBody::reminder(text)])?;
                (firing.is_routine, firing.wait_minutes) = (true, *wait_minutes);
                (session, Some(task.clone()))
            }
            TriggerTarget::Message { session, text } => {
                operations::check_session(records, session)?;
                (session.clone(), Some(text.clone()))
            }
            TriggerTarget::Knowledge { workspace } => {
                firing.upkeep = Some(workspace.clone());
                (self.notebook(records, trigger)?, None)
            }
        };
        Watch::begin(records, &session, trigger.id.to_string(), Cause::Trigger(firing), task)
    }
}

/// Why this time is passed over.
fn hindrance(records: &Records<'_>, trigger: &Trigger) -> Result<Option<&'static str>> {
    let open = records.within::<Watch>(&trigger.id)?;
    Ok(match &trigger.plan.target {
        TriggerTarget::Bot { bot, .. } if bots::bot(records, bot).is_ok_and(|it| it.state == BotState::Paused) => {
            Some("Its bot was paused.")
        }
        _ if open.iter().any(|watch| watch.blocked.is_none()) => Some("The run before it had not ended."),
        _ if open.len() >= MOST_BLOCKED => Some("Earlier runs still wait for you in the inbox."),
        _ => None,
    })
}

/// Records how an occurrence's work ended, and reports it.
pub(crate) fn conclude(records: &Records<'_>, watch: &Watch, firing: &Firing, mut ending: Ending) -> Result<()> {
    let found = records.get::<Trigger>(&firing.trigger)?.zip(records.get::<Occurrence>(&firing.occurrence)?);
    let Some((mut trigger, mut occurrence)) = found else { return Ok(()) };
    occurrence.state = match ending.status {
        TurnStatus::Done => OccurrenceState::Done,
        TurnStatus::Interrupted if watch.expired => {
            ending.text = "It needed a person, and nobody answered in time.".into();
            OccurrenceState::Blocked
        }
        TurnStatus::Interrupted | TurnStatus::Waiting => OccurrenceState::Interrupted,
        TurnStatus::Failed | TurnStatus::Budget => OccurrenceState::Failed,
    };
    match occurrence.state {
        OccurrenceState::Done => {
            (trigger.failures, trigger.last_done) = (0, trigger.last_done.max(Some(firing.began)));
            if watch.resumes > 0 {
                occurrence.note = "Interrupted when Tiller ended, and resumed.".into();
            }
        }
        OccurrenceState::Interrupted => occurrence.note = ending.text.as_str().into(),
        _ => {
            occurrence.note = ending.text.as_str().into();
            ending = count_failure(&mut trigger, ending);
        }
    }
    if occurrence.state != OccurrenceState::Done || !trigger.plan.quiet {
        let title = match &trigger.plan.target {
            TriggerTarget::Bot { bot, .. } if *bot != trigger.plan.name => format!("{bot}: {}", trigger.plan.name),
            _ => trigger.plan.name.clone(),
        };
        records.log(&watch.session, vec![ending.report(title)])?;
    }
    records.put(&occurrence)?;
    records.put(&trigger)
}

/// The ending says so if it was one failure too many.
fn count_failure(trigger: &mut Trigger, mut ending: Ending) -> Ending {
    trigger.failures += 1;
    if trigger.failures >= trigger.plan.pause_after.unwrap_or(DEFAULT_PAUSE_AFTER) && trigger.next.is_some() {
        let why = match trigger.failures {
            1 => "It failed.".into(),
            count => format!("It failed {count} times in a row."),
        };
        ending.text += &format!("\n\n{why} It is paused until you resume it.");
        pause(trigger, why);
    }
    ending
}
