//! Tells the model what a command was refused, and what it can do about that.

use std::sync::Arc;

use tiller_sandbox::{Monitor, Refusal};

use super::Shell;

const WAY_OUT: &str = "If the task needs that, call `shell` again with `unconfined` set to your reason, and the person \
                       will be asked. The command may be half done.";

impl Shell {
    /// The notes for a command that has ended, and those of earlier ones that the model has not had: a job may be the
    /// cause of this command's failure, as its server or its daemon.
    pub(super) fn refusal_notes(&self, ended: Arc<Monitor>) -> Vec<String> {
        let mut all = notes(&ended);
        for job in &self.jobs.lock().kept {
            all.extend(notes(&job.monitor).iter().map(|note| format!("Job {}: {note}", job.number)));
        }
        if let Some(previous) = self.previous.lock().replace(ended) {
            all.extend(notes(&previous).iter().map(|note| format!("The command before: {note}")));
        }
        all
    }
}

/// One note for each refusal since the last call.
pub(super) fn notes(monitor: &Monitor) -> Vec<String> {
    let (refusals, left_out) = monitor.take_refusals();
    let mut notes: Vec<_> = refusals.iter().map(Refusal::to_string).collect();
    if left_out > 0 {
        notes.push(format!("There were {left_out} more refusals of these kinds."));
    }
    if monitor.may_leave && refusals.iter().any(Refusal::is_lifted_outside) {
        notes.push(WAY_OUT.into());
    }
    notes
}

/// Adds each note on a line of its own, in brackets.
pub(super) fn append(text: &mut String, notes: impl IntoIterator<Item = String>) {
    for note in notes {
        let gap = if text.is_empty() || text.ends_with('\n') { "" } else { "\n" };
        *text += &format!("{gap}[{note}]");
    }
}
