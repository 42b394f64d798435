//! What a job found in one pass over its work, and so when it must look again.

use std::time::Duration;

use tiller_protocol::{Error, Time};
use tiller_sessions::NextRun;

use super::Busy;

/// A process that dies announces nothing, so work that another process holds is looked at this often.
const LOOK_AGAIN: Duration = Duration::from_secs(2);

#[derive(Default)]
pub(crate) struct Pass {
    /// Some of the work is under way in this process.
    pub is_working: bool,
    must_look_again: bool,
    deadline: Option<Time>,
}

impl Pass {
    pub fn note_start(&mut self, start: Result<(), Busy>) {
        match start {
            Ok(()) | Err(Busy::Here) => self.is_working = true,
            Err(Busy::Elsewhere) => self.must_look_again = true,
        }
    }

    pub fn note_deadline(&mut self, deadline: Option<Time>) {
        self.deadline = self.deadline.into_iter().chain(deadline).min();
    }

    /// One piece of work that fails holds up no other, and is tried again.
    pub fn note_failure(&mut self, error: &Error) {
        tracing::warn!("unattended work: {}", error.with_causes());
        self.must_look_again = true;
    }

    pub fn next_run(&self) -> NextRun {
        match self.deadline {
            _ if self.must_look_again => NextRun::After(LOOK_AGAIN),
            Some(deadline) => NextRun::At(deadline),
            None => NextRun::OnChange,
        }
    }
}
