//! The person's own limits on model calls. They follow the settings as those change.

use std::{
    collections::{HashMap, VecDeque},
    time::Duration,
};

use parking_lot::Mutex;
use tokio::{sync::Notify, time::Instant};

const MINUTE: Duration = Duration::from_secs(60);

#[derive(Default)]
pub(crate) struct Limits {
    /// Requests under way, by provider.
    running: Mutex<HashMap<String, u32>>,
    freed: Notify,
    /// When the last minute's requests went out, by account.
    sent: Mutex<HashMap<String, VecDeque<Instant>>>,
}

/// Room for one request, given back when it is dropped.
pub(crate) struct Permit<'a> {
    limits: &'a Limits,
    provider: &'a str,
}

impl Limits {
    /// Waits for room under both limits. A limit of 0 is none.
    pub async fn slot<'a>(&'a self, provider: &'a str, own: u32, overall: u32) -> Permit<'a> {
        let fits = |count, limit| limit == 0 || count < limit;
        loop {
            let freed = self.freed.notified();
            {
                let mut running = self.running.lock();
                let total = running.values().sum();
                let count = running.entry(provider.into()).or_default();
                if fits(total, overall) && fits(*count, own) {
                    *count += 1;
                    return Permit { limits: self, provider };
                }
            }
            freed.await;
        }
    }

    /// Counts a request, or says how long it must wait. A limit of 0 is none.
    pub fn pace(&self, account: String, per_minute: u32) -> Result<(), Duration> {
        if per_minute == 0 {
            return Ok(());
        }
        let mut sent = self.sent.lock();
        let sent = sent.entry(account).or_default();
        sent.retain(|time| time.elapsed() < MINUTE);
        if let Some(excess) = sent.len().checked_sub(per_minute as usize) {
            return Err(MINUTE.saturating_sub(sent[excess].elapsed()));
        }
        sent.push_back(Instant::now());
        Ok(())
    }
}

impl Drop for Permit<'_> {
    fn drop(&mut self) {
        if let Some(count) = self.limits.running.lock().get_mut(self.provider) {
            *count -= 1;
        }
        self.limits.freed.notify_waiters();
    }
}
