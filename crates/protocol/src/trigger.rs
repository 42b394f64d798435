//! Time rules that start work.

use crate::{SessionId, Text, Time, TriggerId, wire};

wire! {
    pub struct Schedule {
        /// Five cron fields or, for a one-off, a local date and time such as `2027-03-28T09:00`.
        pub rule: String,
        /// An IANA time zone.
        pub zone: String,
    }

    #[serde(tag = "kind", rename_all = "snake_case")]
    pub enum TriggerTarget {
        Bot {
            bot: String,
            task: String,
            /// Without one, whichever is current.
            #[serde(default)]
            revision: Option<String>,
            /// How long a run may wait for a person before it is given up.
            #[serde(default)]
            wait_minutes: Option<u32>,
        },
        Message { session: SessionId, text: String },
        /// Mends and lints a workspace's knowledge.
        Knowledge { workspace: String },
    }

    /// What to do about times that passed while Tiller was not running.
    #[derive(Copy, Default, Eq)]
    #[serde(rename_all = "snake_case")]
    pub enum Missed {
        /// Run the last of them.
        #[default]
        CatchUp,
        Skip,
    }

    pub struct TriggerPlan {
        pub name: String,
        pub schedule: Schedule,
        pub target: TriggerTarget,
        #[serde(default)]
        pub missed: Missed,
        /// It is paused after this many failures in a row. Default 3.
        #[serde(default)]
        pub pause_after: Option<u32>,
        /// Only failures are reported to the inbox.
        #[serde(default)]
        pub quiet: bool,
    }

    pub struct Trigger {
        pub id: TriggerId,
        #[serde(flatten)]
        pub plan: TriggerPlan,
        /// The schedule in words.
        pub words: String,
        /// Absent while it is paused, and once it has no time left.
        pub next: Option<Time>,
        /// Why it is paused.
        pub paused: Option<Text>,
        /// In a row.
        pub failures: u32,
        /// When the last run that ended well was started.
        pub last_done: Option<Time>,
    }

    pub struct SaveTrigger {
        /// The trigger to change. Without it, a new one is made.
        #[serde(default)]
        pub id: Option<TriggerId>,
        #[serde(flatten)]
        pub plan: TriggerPlan,
    }

    pub struct TriggerRef {
        pub trigger: TriggerId,
    }

    pub struct PauseTrigger {
        pub trigger: TriggerId,
        pub paused: bool,
    }

    pub struct OccurrenceQuery {
        pub trigger: TriggerId,
        /// Default 50.
        #[serde(default)]
        pub limit: Option<u32>,
    }

    /// What became of one of a trigger's times, or of a row of skipped ones.
    pub struct Occurrence {
        pub id: String,
        pub trigger: TriggerId,
        pub time: Time,
        /// How many times, from `time` on, it stands for.
        pub count: u32,
        pub state: OccurrenceState,
        pub note: Text,
        pub session: Option<SessionId>,
    }

    #[derive(Copy, Eq)]
    #[serde(rename_all = "snake_case")]
    pub enum OccurrenceState {
        Queued,
        Running,
        /// It waits for a person, or was given up while it did.
        Blocked,
        Done,
        Failed,
        Interrupted,
        Skipped,
    }

    pub struct ScheduleQuery {
        #[serde(flatten)]
        pub schedule: Schedule,
        /// Default: now.
        #[serde(default)]
        pub from: Option<Time>,
        pub count: u32,
    }

    pub struct SchedulePreview {
        pub words: String,
        /// In RFC 3339, each with the zone's offset.
        pub times: Vec<String>,
    }
}
