//! Tells the model what a command was refused, and what it can do about that.

use tiller_sandbox::{Monitor, Refusal};

const WAY_OUT: &str = "If the task needs that, call `shell` again with `unconfined` set to your reason, and the person \
                       will be asked. The command may be half done.";

/// One note for each refusal since the last call.
pub(super) fn notes(monitor: &Monitor) -> Vec<String> {
    let (refusals, left_out) = monitor.take_refusals();
    let mut notes: Vec<_> = refusals.iter().map(Refusal::to_string).collect();
    notes.extend((left_out > 0).then(|| format!("There were {left_out} more refusals of these kinds.")));
    notes.extend(refusals.iter().any(Refusal::is_lifted_outside).then(|| WAY_OUT.into()));
    notes
}

/// Each on a line of its own, in brackets.
pub(super) fn append(text: &mut String, notes: impl IntoIterator<Item = String>) {
    for note in notes {
        let gap = if text.is_empty() || text.ends_with('\n') { "" } else { "\n" };
        *text += &format!("{gap}[{note}]");
    }
}
