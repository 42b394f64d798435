//! A session's jobs as far as its log knows them. The processes themselves are its shell's.

use std::collections::BTreeMap;

#[derive(Default)]
pub struct JobState {
    running: BTreeMap<u32, String>,
    last_number: u32,
}

impl JobState {
    /// The command of each job whose end is not in the log, by its number.
    pub fn running(&self) -> &BTreeMap<u32, String> {
        &self.running
    }

    pub(crate) fn last_number(&self) -> u32 {
        self.last_number
    }

    pub(crate) fn start(&mut self, job: u32, command: String) {
        self.running.insert(job, command);
        self.last_number = self.last_number.max(job);
    }

    pub(crate) fn end(&mut self, job: u32) {
        self.running.remove(&job);
    }
}
