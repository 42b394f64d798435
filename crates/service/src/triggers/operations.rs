use tiller_orchestration::timetable::Timetable;
use tiller_protocol::{
    BotState, Error, Nothing, Occurrence, OccurrenceQuery, OccurrenceState, PauseTrigger, Result, SaveTrigger,
    SchedulePreview, ScheduleQuery, SessionId, SessionStatus, Time, Trigger, TriggerId, TriggerOperations, TriggerRef,
    TriggerTarget,
};
use tiller_store::{Record, RecordView, Records};

use super::now;
use crate::{
    Service, bots,
    children::check_input,
    messages::{check_name, check_text},
    unattended::{Cause, Watch},
    workspace_path,
};

const DEFAULT_LIMIT: u32 = 50;
const MOST_TIMES: u32 = 10_000;

impl TriggerOperations for Service {
    async fn trigger_list(&self, _: Nothing) -> Result<Vec<Trigger>> {
        self.store().view(|records| records.all()).await
    }

    async fn trigger_save(&self, SaveTrigger { id, mut plan }: SaveTrigger) -> Result<Trigger> {
        let (timetable, now) = (Timetable::new(&plan.schedule)?, now()?);
        plan.name = check_name(&plan.name)?;
        if plan.pause_after == Some(0) || matches!(plan.target, TriggerTarget::Bot { wait_minutes: Some(0), .. }) {
            return Err(Error::bad_input("`pause_after` and `wait_minutes` take a number above 0."));
        }
        match &mut plan.target {
            TriggerTarget::Bot { task: text, .. } | TriggerTarget::Message { text, .. } => {
                *text = self.without_secrets(check_text(text)?).await?;
            }
            TriggerTarget::Knowledge { workspace } => *workspace = workspace_path(&*workspace)?,
        }
        let save = move |records: &Records<'_>| {
            check_target(records, &mut plan.target)?;
            let (old, words) = (id.map(|id| get(records, &id)).transpose()?, timetable.words());
            let is_retimed = old.as_ref().is_none_or(|old| old.plan.schedule != plan.schedule);
            let mut trigger = match old {
                Some(old) => Trigger { plan, words, ..old },
                None => Trigger {
                    id: TriggerId::random(),
                    plan,
                    words,
                    next: None,
                    paused: None,
                    failures: 0,
                    last_done: None,
                },
            };
            if is_retimed {
                let next = first_time(records, &trigger, &timetable, now)?;
                trigger.next = trigger.paused.is_none().then_some(next);
            }
            records.put(&trigger).map(|()| trigger)
        };
        self.store().transact(save).await
    }

    async fn trigger_pause(&self, PauseTrigger { trigger, paused }: PauseTrigger) -> Result<Trigger> {
        let now = now()?;
        let change = move |records: &Records<'_>| {
            let mut trigger = get(records, &trigger)?;
            if paused {
                super::pause(&mut trigger, "You paused it.".into());
            } else if trigger.paused.take().is_some() {
                check_target(records, &mut trigger.plan.target)?;
                let next = first_time(records, &trigger, &Timetable::new(&trigger.plan.schedule)?, now)?;
                (trigger.next, trigger.failures) = (Some(next), 0);
            }
            records.put(&trigger).map(|()| trigger)
        };
        self.store().transact(change).await
    }

    async fn trigger_remove(&self, TriggerRef { trigger }: TriggerRef) -> Result<()> {
        let remove = move |records: &Records<'_>| {
            let past = records.within::<Occurrence>(get(records, &trigger)?.id)?;
            past.iter().try_for_each(|occurrence| records.remove::<Occurrence>(occurrence.id()))?;
            records.remove::<Trigger>(&trigger)
        };
        self.store().transact(remove).await
    }

    async fn trigger_fire(&self, TriggerRef { trigger }: TriggerRef) -> Result<Occurrence> {
        let (service, now) = (self.clone(), now()?);
        let fire = move |records: &Records<'_>| {
            let mut trigger = get(records, &trigger)?;
            // The real time, whose fraction of a second keeps it apart from the schedule's.
            let occurrence = service.occur(records, &mut trigger, Time::now(), now, "Started by hand.")?;
            if matches!(occurrence.state, OccurrenceState::Skipped | OccurrenceState::Failed) {
                return Err(Error::conflict(format!("It was not started. {}", occurrence.note)));
            }
            records.put(&trigger).map(|()| occurrence)
        };
        let occurrence = self.store().transact(fire).await?;
        self.take_up_lane(occurrence.trigger.to_string()).await?;
        Ok(occurrence)
    }

    async fn trigger_history(&self, OccurrenceQuery { trigger, limit }: OccurrenceQuery) -> Result<Vec<Occurrence>> {
        let read = move |records: &RecordView<'_>| {
            let mut past = records.latest::<Occurrence>(get(records, &trigger)?.id, limit.unwrap_or(DEFAULT_LIMIT))?;
            for watch in records.within::<Watch>(&trigger)? {
                let Cause::Trigger(firing) = &watch.cause else { continue };
                let Some(open) = past.iter_mut().find(|it| it.id == firing.occurrence) else { continue };
                open.state = match records.session(&watch.session)?.status {
                    SessionStatus::Running => OccurrenceState::Running,
                    SessionStatus::Waiting => OccurrenceState::Blocked,
                    SessionStatus::Interrupted if watch.blocked.is_some() => OccurrenceState::Blocked,
                    SessionStatus::Interrupted => OccurrenceState::Interrupted,
                    _ => OccurrenceState::Queued,
                };
            }
            Ok(past)
        };
        self.store().view(read).await
    }

    async fn schedule_next(&self, query: ScheduleQuery) -> Result<SchedulePreview> {
        preview(query)
    }
}

/// Needs no home, so that a rule can be checked anywhere.
pub fn preview(ScheduleQuery { schedule, from, count }: ScheduleQuery) -> Result<SchedulePreview> {
    if count > MOST_TIMES {
        return Err(Error::bad_input(format!("`count` goes up to {MOST_TIMES}.")));
    }
    let timetable = Timetable::new(&schedule)?;
    let first = timetable.after(from.map_or_else(now, Ok)?).ok_or_else(|| no_time_left(&schedule.rule))?;
    let times = timetable.times_from(Some(first)).take(count as usize).map(|time| timetable.local(time));
    Ok(SchedulePreview { words: timetable.words(), times: times.collect() })
}

fn get(records: &RecordView<'_>, id: &TriggerId) -> Result<Trigger> {
    let missing = || Error::not_found(format!("There is no trigger `{id}`. `tiller schedule list` shows them."));
    records.get(id)?.ok_or_else(missing)
}

/// The first that has not fired, also where the clock has been set back.
fn first_time(records: &Records<'_>, trigger: &Trigger, timetable: &Timetable, now: Time) -> Result<Time> {
    for time in timetable.times_from(timetable.after(now)) {
        if records.get::<Occurrence>(super::occurrence(trigger, time, OccurrenceState::Queued, "").id)?.is_none() {
            return Ok(time);
        }
    }
    Err(no_time_left(&trigger.plan.schedule.rule))
}

fn no_time_left(rule: &str) -> Error {
    Error::bad_input(format!("`{rule}` names no time that is still to come. Change the rule."))
}

fn check_target(records: &Records<'_>, target: &mut TriggerTarget) -> Result<()> {
    match target {
        TriggerTarget::Bot { bot: name, task, revision, .. } => {
            let mut bot = bots::bot(records, name)?;
            name.clone_from(&bot.name);
            if bot.state == BotState::Paused {
                bot.state = BotState::Active;
            }
            check_input(&bots::runnable(records, &bot, revision.as_deref())?.agent, task)
        }
        TriggerTarget::Message { session, .. } => check_session(records, session),
        TriggerTarget::Knowledge { .. } => Ok(()),
    }
}

pub(super) fn check_session(records: &Records<'_>, id: &SessionId) -> Result<()> {
    match records.session(id)?.deleted {
        None => Ok(()),
        Some(_) => Err(Error::conflict(format!("Its session was deleted. Restore it: `tiller session restore {id}`."))),
    }
}
