//! When a trigger fires. It is told the time, and never reads a clock.

use croner::{
    Cron,
    parser::{CronParser, FixedTimeRule, Seconds, Year},
};
use jiff::{SignedDuration, civil::DateTime, tz::TimeZone};
use tiller_protocol::{Error, Missed, Result, Schedule, Time, text};

/// A time that is noticed later than this was missed.
const GRACE: SignedDuration = SignedDuration::from_mins(5);
/// So that a long absence does not hold the database for long.
const MOST_AT_ONCE: usize = 5000;

pub struct Recurrence {
    rule: Rule,
    zone: TimeZone,
}

enum Rule {
    Cron(Box<Cron>),
    Once(Time),
}

/// The times that have come, each accounted for.
pub struct Due {
    pub skipped: Vec<Time>,
    pub run: Option<Time>,
    pub is_late: bool,
    pub next: Option<Time>,
}

impl Recurrence {
    pub fn new(Schedule { rule, zone }: &Schedule) -> Result<Self> {
        let known = TimeZone::get(zone.trim()).ok().filter(|zone| !zone.is_unknown());
        let zone = known.ok_or_else(|| Error::bad_input(text!("unknown-time-zone", zone)))?;
        let rule = rule.trim();
        let once = rule.parse().or_else(|_| zone.to_timestamp(rule.parse::<DateTime>()?));
        let rule = match once {
            Ok(time) => Rule::Once(Time(time)),
            Err(_) => Rule::Cron(cron(rule)?.into()),
        };
        Ok(Self { rule, zone })
    }

    /// The rule in English. The window words it for itself in other languages.
    pub fn words(&self) -> String {
        match &self.rule {
            Rule::Cron(cron) => cron.describe().trim_end_matches('.').into(),
            Rule::Once(time) => {
                format!("Once, on {}", time.0.to_zoned_datetime(self.zone.clone()).strftime("%F at %R"))
            }
        }
    }

    pub fn after(&self, time: Time) -> Option<Time> {
        match &self.rule {
            Rule::Once(once) => Some(*once).filter(|once| *once > time),
            Rule::Cron(cron) => {
                let whole = jiff::Timestamp::from_second(time.0.as_second()).ok()?;
                let next = cron.find_next_occurrence(&whole.to_zoned_datetime(self.zone.clone()), false);
                next.ok().map(|next| Time(next.timestamp()))
            }
        }
    }

    pub fn times_from(&self, first: Option<Time>) -> impl Iterator<Item = Time> {
        std::iter::successors(first, |time| self.after(*time))
    }

    /// In RFC 3339, as the zone's clocks show it.
    pub fn local(&self, time: Time) -> String {
        time.0.display_with_offset(self.zone.to_offset(time.0)).to_string()
    }

    /// Of the times from `first` until `now`, only the last can run.
    pub fn due(&self, first: Time, now: Time, missed: Missed) -> Due {
        let come = self.times_from(Some(first)).take_while(|time| *time <= now);
        let mut skipped: Vec<_> = come.take(MOST_AT_ONCE).collect();
        let next = skipped.last().map_or(Some(first), |last| self.after(*last));
        let is_late = skipped.last().is_some_and(|last| now.0.duration_since(last.0) > GRACE);
        let is_caught_up = next.is_none_or(|next| next > now);
        let run = if is_caught_up && (!is_late || missed == Missed::CatchUp) { skipped.pop() } else { None };
        Due { skipped, run, is_late, next }
    }
}

fn cron(rule: &str) -> Result<Cron> {
    let parser = CronParser::builder().seconds(Seconds::Disallowed).year(Year::Disallowed).sloppy_ranges(true);
    let parser = parser.fixed_time_rule(FixedTimeRule::NoWildcard).build();
    parser.parse(rule).map_err(|_| {
        let fields: Vec<_> = rule.split_whitespace().collect();
        let fails_alone = |index: &usize| {
            let alone: [_; 5] = std::array::from_fn(|other| if other == *index { fields[other] } else { "*" });
            parser.parse(&alone.join(" ")).is_err()
        };
        let why = match fields.len() {
            5 => (0..5)
                .find(fails_alone)
                .map(|index| text!("cron-field-invalid", value = fields[index], field = index + 1)),
            count => Some(text!("cron-field-count", count)),
        };
        Error::bad_input(match why {
            Some(why) => text!("cron-rule-invalid-because", rule, why, example = text!("cron-example")),
            None => text!("cron-rule-invalid", rule, example = text!("cron-example")),
        })
    })
}
