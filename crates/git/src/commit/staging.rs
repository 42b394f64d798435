//! Changing some entries of git's index in a way that can be reversed.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use tiller_protocol::{Result, text};

use crate::checkout::Checkout;
use crate::cli::Entry;
use crate::error::OrFail;

/// Editors run `git status` all the time, and it holds the index's lock for a moment.
const LOCK_TRIES: u32 = 40;
const LOCK_PAUSE: Duration = Duration::from_millis(50);

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Restage {
    path: String,
    before: Option<Entry>,
    after: Option<Entry>,
}

impl Restage {
    pub fn new(path: &str, before: Option<Entry>, after: Option<Entry>) -> Self {
        let after = after.map(|after| before.map_or(after, |before| after.hidden_like(before)));
        Self { path: path.into(), before, after }
    }

    pub fn reversed(&self) -> Self {
        Self { path: self.path.clone(), before: self.after, after: self.before }
    }
}

/// Changes the checkout's index. An entry that the person has changed meanwhile stays.
pub(super) fn restage(checkout: &Checkout, changes: &[Restage]) -> Result<()> {
    if changes.is_empty() {
        return Ok(());
    }
    let isolated = checkout.isolated()?;
    let mut retries = 1..LOCK_TRIES;
    loop {
        let index = checkout.index()?;
        let due = changes.iter().filter(|change| index.get(&change.path) == change.before);
        match isolated.update_index(None, due.map(|change| (&change.path, 0, change.after))) {
            Err(failure) if failure.message.contains("index.lock") && retries.next().is_some() => {
                std::thread::sleep(LOCK_PAUSE);
            }
            outcome => return outcome.or_fail(|| text!("doing-update-index")),
        }
    }
}
