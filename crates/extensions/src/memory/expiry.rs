//! Erases the memories that expired long ago.

use std::time::Duration;

use futures_util::{FutureExt, future::BoxFuture};
use jiff::SignedDuration;
use tiller_protocol::{Result, Time};
use tiller_sessions::{NextRun, ScheduledJob};
use tiller_store::Store;

/// How long an expired memory is kept, so that it can still be renewed.
const GRACE_DAYS: u32 = 30;
const INTERVAL: Duration = Duration::from_secs(3600);

pub struct EraseExpired(pub Store);

impl ScheduledJob for EraseExpired {
    fn name(&self) -> &'static str {
        "memory expiry"
    }

    fn run(&self) -> BoxFuture<'_, Result<NextRun>> {
        async {
            let mut expired = self.0.memories(vec!["*".into()]).await?;
            expired.retain(|memory| days_after(memory.expires, GRACE_DAYS) < Time::now());
            if !expired.is_empty() {
                self.0.forget(expired.into_iter().map(|memory| memory.id).collect()).await?;
            }
            Ok(NextRun::After(INTERVAL))
        }
        .boxed()
    }

    fn is_housekeeping(&self) -> bool {
        true
    }
}

pub fn days_after(time: Time, days: u32) -> Time {
    Time(time.0.checked_add(SignedDuration::from_hours(24 * i64::from(days))).unwrap_or(time.0))
}
