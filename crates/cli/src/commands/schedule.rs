use clap::{ArgGroup, Args, Subcommand};
use tiller_protocol::{
    Error, Missed, Nothing, Occurrence, OccurrenceQuery, OccurrenceState, PauseTrigger, Result, SaveTrigger, Schedule,
    ScheduleQuery, Text, Time, Trigger, TriggerOperations, TriggerPlan, TriggerRef, TriggerTarget, text,
};

use crate::{
    Exit,
    context::{Flags, named},
    output::{name, table},
};

#[derive(Subcommand)]
pub enum Command {
    /// Print the times at which a rule would fire
    Next {
        #[command(flatten)]
        rule: Rule,
        /// The times after this one [default: now]
        #[arg(long, value_name = "RFC3339", value_parser = time)]
        from: Option<Time>,
        #[arg(long, value_name = "N", default_value_t = 5)]
        count: u32,
    },
    /// Add a trigger, and print its id. It fires while the window or `tiller serve` runs
    Add(Add),
    /// List the triggers
    List,
    /// Show what became of a trigger's times, newest first
    History {
        trigger: String,
        #[arg(long, value_name = "N")]
        limit: Option<u32>,
    },
    /// Fire a trigger now, and wait for its work
    Run { trigger: String },
    /// Keep a trigger from firing
    Pause { trigger: String },
    /// Let it fire again, from now on
    Resume { trigger: String },
    /// Remove a trigger and its history
    Remove { trigger: String },
}

#[derive(Args)]
pub struct Rule {
    /// Five cron fields, or one local time such as 2027-03-28T09:00
    #[arg(value_name = "CRON")]
    rule: String,
    /// An IANA time zone [default: this machine's]
    #[arg(long, value_name = "ZONE")]
    tz: Option<String>,
}

#[derive(Args)]
#[command(group = ArgGroup::new("target").args(["bot", "session", "knowledge"]).required(true))]
pub struct Add {
    #[command(flatten)]
    rule: Rule,
    /// Run this bot
    #[arg(long, value_name = "NAME", requires = "task")]
    bot: Option<String>,
    /// Send a message to this session
    #[arg(long, value_name = "SESSION", requires = "task")]
    session: Option<String>,
    /// Mend and lint the workspace's knowledge
    #[arg(long, conflicts_with = "task")]
    knowledge: bool,
    /// The bot's task, or the message
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    task: Option<String>,
    /// What its reports are headed with
    #[arg(long)]
    name: Option<String>,
    /// Keep to this revision of the bot
    #[arg(long, value_name = "ID", conflicts_with_all = ["session", "knowledge"])]
    revision: Option<String>,
    /// Give a bot's run up once it has waited this long for a person
    #[arg(long, value_name = "N", conflicts_with_all = ["session", "knowledge"])]
    wait_minutes: Option<u32>,
    /// For times that pass while Tiller is not running: catch_up (the default) or skip
    #[arg(long, value_parser = named::<Missed>)]
    missed: Option<Missed>,
    /// Pause it after this many failures in a row [default: 3]
    #[arg(long, value_name = "N")]
    pause_after: Option<u32>,
    /// Report only failures to the inbox
    #[arg(long)]
    quiet: bool,
}

impl Command {
    pub async fn execute(self, flags: Flags) -> Result<Exit> {
        let pause = async |trigger: String, paused| {
            flags
                .show(flags.service()?.trigger_pause(PauseTrigger { trigger: trigger.into(), paused }).await?, standing)
        };
        match self {
            Self::Next { rule, from, count } => {
                let preview =
                    tiller_service::preview_schedule(ScheduleQuery { schedule: rule.schedule(), from, count })?;
                flags.show(preview.times, |times| times.join("\n"))
            }
            Self::Add(add) => {
                let save = SaveTrigger { id: None, plan: add.plan(&flags)? };
                flags.show(flags.service()?.trigger_save(save).await?, |trigger| trigger.id.to_string())
            }
            Self::List => flags.show(flags.service()?.trigger_list(Nothing {}).await?, |all| list(all)),
            Self::History { trigger, limit } => {
                let query = OccurrenceQuery { trigger: trigger.into(), limit };
                flags.show(flags.service()?.trigger_history(query).await?, |all| history(all))
            }
            Self::Run { trigger } => run(&flags, trigger).await,
            Self::Pause { trigger } => pause(trigger, true).await,
            Self::Resume { trigger } => pause(trigger, false).await,
            Self::Remove { trigger } => flags
                .show(flags.service()?.trigger_remove(TriggerRef { trigger: trigger.into() }).await?, |()| {
                    String::new()
                }),
        }
    }
}

impl Rule {
    fn schedule(self) -> Schedule {
        let here = || jiff::tz::TimeZone::system().iana_name().unwrap_or("UTC").into();
        Schedule { rule: self.rule, zone: self.tz.unwrap_or_else(here) }
    }
}

impl Add {
    fn plan(self, flags: &Flags) -> Result<TriggerPlan> {
        let Self { rule, revision, wait_minutes, pause_after, quiet, .. } = self;
        let task = self.task.unwrap_or_default();
        let (usual, target) = match (self.bot, self.session) {
            (Some(bot), _) => (bot.clone(), TriggerTarget::Bot { bot, task, revision, wait_minutes }),
            (_, Some(id)) => ("Scheduled message".into(), TriggerTarget::Message { session: id.into(), text: task }),
            _ => ("Knowledge upkeep".into(), TriggerTarget::Knowledge { workspace: flags.workspace()? }),
        };
        let name = self.name.unwrap_or(usual);
        let missed = self.missed.unwrap_or_default();
        Ok(TriggerPlan { name, schedule: rule.schedule(), target, missed, pause_after, quiet })
    }
}

async fn run(flags: &Flags, trigger: String) -> Result<Exit> {
    let service = flags.service()?;
    let fired = service.trigger_fire(TriggerRef { trigger: trigger.into() }).await?;
    service.finish().await?;
    let past = service.trigger_history(OccurrenceQuery { trigger: fired.trigger, limit: None }).await?;
    let removed = || Error::conflict(text!("trigger-removed"));
    let ended = past.into_iter().find(|occurrence| occurrence.id == fired.id).ok_or_else(removed)?;
    flags.show(&ended, |ended| history(std::slice::from_ref(ended)))?;
    Ok(match ended.state {
        OccurrenceState::Blocked => Exit::NeedsPerson,
        OccurrenceState::Failed | OccurrenceState::Interrupted => Exit::Failed,
        _ => Exit::Done,
    })
}

fn standing(trigger: &Trigger) -> String {
    match (&trigger.paused, trigger.next) {
        (Some(why), _) => format!("Paused. {why}"),
        (None, Some(next)) => next.to_string(),
        (None, None) => "No time is left.".into(),
    }
}

fn list(triggers: &[Trigger]) -> String {
    let when = |trigger: &Trigger| format!("{} ({})", trigger.words, trigger.plan.schedule.zone);
    let row = |trigger: &Trigger| [trigger.id.to_string(), trigger.plan.name.clone(), when(trigger), standing(trigger)];
    table(
        ["id", "name", "when", "next"],
        triggers.iter().map(row),
        "There is no trigger. `tiller schedule add` makes one.",
    )
}

fn history(past: &[Occurrence]) -> String {
    let row = |occurrence: &Occurrence| {
        let state = if occurrence.count > 1 {
            format!("{} ({} times)", name(&occurrence.state), occurrence.count)
        } else {
            name(&occurrence.state)
        };
        [
            format!("{:.0}", occurrence.time.0),
            state,
            occurrence.session.as_ref().map(ToString::to_string).unwrap_or_default(),
            occurrence.note.to_string(),
        ]
    };
    table(["time", "state", "session", "note"], past.iter().map(row), "It has not fired.")
}

fn time(text: &str) -> Result<Time, Text> {
    text.trim().parse().map(Time).map_err(|_| text!("give-time"))
}
