//! Commands that Tiller runs for the person and that run the project's code: a worktree's set-up
//! script, and `git commit` with its hooks. An agent may have written that code, so it is confined.

use std::{path::Path, sync::Arc, time::Duration};

use tiller_protocol::{Action, Decision, Error, Mode, Result, RuleEffect, RuleKind, RuleScope};
use tiller_sandbox::{Collected, Command, Confinement, HostVerdict, Runner};
use tiller_tools::{Gate, Sandbox, gate::names_host};

use crate::Service;

const TIME_LIMIT: Duration = Duration::from_secs(15 * 60);
const SHOWN_LINES: usize = 40;

pub(crate) struct Chore<'a> {
    /// Whose rules say which hosts it may reach.
    pub workspace: &'a str,
    /// Where it runs, and may write.
    pub folder: &'a Path,
    pub line: String,
    pub variables: Vec<(&'static str, String)>,
    pub confined: bool,
}

impl Service {
    /// Whether commands of this mode run in Tiller's own sandbox, where there is one.
    pub(crate) fn confines(&self, mode: Mode) -> bool {
        mode != Mode::Full && !self.engine().setting.external_sandbox
    }

    /// If it fails, the error is `failure` and the end of its output.
    pub(crate) async fn run_chore(&self, chore: Chore<'_>, failure: &str) -> Result<()> {
        let inherited = self.engine().environment(&*self.settings()?).await;
        let environment = chore.variables.iter().fold(inherited, |all, (name, value)| all.with(name, value));
        let confinement = if chore.confined { Some(self.confinement(&chore).await?) } else { None };
        let runner = Runner::new(environment, confinement);
        let ran = runner.run(Command::new(chore.line, chore.folder), TIME_LIMIT).await;
        runner.shut_down().await;

        let Collected { output, exit, timed_out } =
            ran.map_err(|cause| Error::conflict(format!("{failure} {cause}")))?;
        if exit.success() {
            return Ok(());
        }
        let denial = tiller_sandbox::explain_denial(exit, &output).filter(|_| chore.confined);
        let lines: Vec<_> = output.trim().lines().collect();
        let mut told = vec![failure];
        told.extend(&lines[lines.len().saturating_sub(SHOWN_LINES)..]);
        told.extend(timed_out.then_some("It was stopped after 15 minutes."));
        told.extend(denial.map(|_| "It ran in the sandbox, which may have stood in its way."));
        Err(Error::conflict(self.engine().masker().mask(&told.join("\n"))))
    }

    /// Nobody is asked about a host: it is open if a rule or a setting says so.
    async fn confinement(&self, chore: &Chore<'_>) -> Result<Confinement> {
        let settings = self.settings()?;
        let policy = self.engine().policy(&settings, chore.folder, Mode::Auto);
        let mut rules = self.store().rules().await?;
        rules.retain(|rule| match &rule.scope {
            RuleScope::Everywhere => true,
            RuleScope::Workspace { workspace } => workspace == chore.workspace,
            RuleScope::Session { .. } => false,
        });
        let known = Arc::new((policy.clone(), rules));
        Ok(Confinement::new(policy, move |host: String, port| {
            let (policy, rules) = &*known;
            let is_named = rules.iter().any(|rule| {
                (rule.effect, rule.pattern.kind) == (RuleEffect::Allow, RuleKind::Host)
                    && names_host(&rule.pattern.text, &host, port)
            });
            let allow_registries = settings.sandbox.allow_registries;
            let gate = Gate { mode: Mode::Auto, rules, policy, sandbox: Sandbox::Ready, allow_registries };
            let verdict = gate.judge(&Action::Connect { host: host.clone(), port });
            std::future::ready(match verdict.decision {
                Decision::Allow if is_named => HostVerdict::AllowNamed,
                Decision::Allow => HostVerdict::Allow,
                Decision::Ask => {
                    HostVerdict::Refuse(format!("Allow {host} with a host rule, or set sandbox.allow_registries."))
                }
                Decision::Deny => HostVerdict::Refuse(verdict.reason),
            })
        }))
    }
}
