//! Judges what is typed into a running job.
//!
//! Any program may be a shell underneath, so what would be refused or asked about as a command is so here too. No rule
//! for commands allows input, since the program may take the same words to mean something else.

use std::path::Path;

use tiller_protocol::{Effect, Mode, RunningJob, text};

use super::{Gate, Sandbox, Verdict, syntax::ShellLine, wrappers};

impl Gate<'_> {
    /// `folder` is where the job started.
    pub(super) fn input(&self, text: &str, folder: &Path, job: &RunningJob) -> Verdict {
        let run = wrappers::unwrap(&ShellLine::parse(text));
        let is_opaque = !run.understood && wrappers::runs_a_shell(&job.command);
        let may_hide_denied = is_opaque && self.denials().next().is_some();
        let is_contained = job.confined || self.sandbox == Sandbox::External;
        let verdict = self.refusal(&run, folder).unwrap_or_else(|| match self.mode {
            Mode::Plan if !job.confined => Verdict::refuse_in_plan(text!("gate-plan-nothing-unconfined")),
            Mode::Plan if !may_hide_denied => Verdict::by_mode(text!("runs-read-only")),
            Mode::Full if !may_hide_denied => Verdict::by_full_mode(),
            _ if is_opaque => Verdict::ask(text!("command-opaque"), None),
            _ if !is_contained => Verdict::ask(text!("input-unconfined"), None),
            Mode::Auto => self.in_auto(&run, folder),
            _ => Verdict::ask(text!("ask-mode-input"), None),
        });
        let effect = if job.confined { Effect::Workspace } else { Effect::Outside };
        Verdict { confined: job.confined, effect, ..verdict }
    }
}
