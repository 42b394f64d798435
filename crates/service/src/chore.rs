//! Commands that Tiller runs for the person and that run the project's code: a worktree's set-up
//! script, and `git commit` with its hooks. An agent may have written that code, so it is confined.

use std::{path::Path, sync::Arc, time::Duration};

use futures_util::FutureExt;
use tiller_git::HookWatch;
use tiller_protocol::{Decision, Error, Mode, Result, RuleScope};
use tiller_sandbox::{Collected, Command, Decide, Environment, HostVerdict, Policy, Runner, is_mirror};
use tiller_tools::{Gate, Sandbox, gate::Endpoint};

use crate::{Service, blocking};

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
        mode != Mode::Full && !self.engine().launch.external_sandbox
    }

    /// If it fails, the error is `failure` and the end of its output.
    pub(crate) async fn run_chore(&self, chore: Chore<'_>, failure: &str) -> Result<()> {
        self.run_chore_within(chore, |policy| policy, failure).await
    }

    /// The same, with the policy of its folder changed by `bound`.
    pub(crate) async fn run_chore_within(
        &self,
        chore: Chore<'_>,
        bound: impl FnOnce(Policy) -> Policy,
        failure: &str,
    ) -> Result<()> {
        let inherited = self.engine().environment(&*self.settings()?).await;
        let environment = chore.variables.iter().fold(inherited, |all, (name, value)| all.with(name, value));
        let policy = bound(self.engine().policy(&*self.settings()?, chore.folder, Mode::Auto));
        let decide = self.decide_by_rules(chore.workspace, environment.clone(), policy.clone()).await?;
        let (home, folder) = (self.store().home().to_owned(), chore.folder.to_owned());
        // Whatever hooks it commits are not the person's.
        let hooks = blocking(move || Ok(HookWatch::start(&home, &folder))).await?;
        let runner = Runner::new(environment, chore.confined.then_some(policy));
        let ran = runner.run(Command::new(chore.line, chore.folder).deciding(decide), TIME_LIMIT).await;
        runner.shut_down().await;
        blocking(move || {
            drop(hooks);
            Ok(())
        })
        .await?;

        let Collected { output, exit, timed_out, refusals } =
            ran.map_err(|cause| Error::conflict(format!("{failure} {cause}")))?;
        if exit.success() {
            return Ok(());
        }
        let refusals: Vec<_> = refusals.iter().map(ToString::to_string).collect();
        let lines: Vec<_> = output.trim().lines().collect();
        let mut told = vec![failure];
        told.extend(&lines[lines.len().saturating_sub(SHOWN_LINES)..]);
        told.extend(timed_out.then_some("It was stopped after 15 minutes."));
        told.extend(refusals.iter().map(String::as_str));
        Err(Error::conflict(self.engine().masker().await.mask(&told.join("\n"))))
    }

    /// Nobody is asked about a host or a port: it is open if a rule or a setting says so.
    async fn decide_by_rules(&self, project: &str, environment: Environment, policy: Policy) -> Result<Decide> {
        let allow_registries = self.settings()?.sandbox.allow_registries;
        let mut rules = self.store().rules().await?;
        rules.retain(|rule| match &rule.scope {
            RuleScope::Everywhere => true,
            RuleScope::Workspace { workspace } => workspace == project,
            RuleScope::Session { .. } => false,
        });
        let judge = move |host: &str, port| {
            let gate =
                Gate { mode: Mode::Auto, rules: &rules, policy: &policy, sandbox: Sandbox::Ready, allow_registries };
            let is_mirror = is_mirror(&environment, &policy, host, port);
            let verdict = gate.connect(host, port, if is_mirror { &Endpoint::Mirror } else { &Endpoint::Unknown });
            match verdict.decision {
                Decision::Allow if gate.is_named(host, port) => HostVerdict::AllowNamed,
                Decision::Allow => HostVerdict::Allow,
                Decision::Ask => {
                    HostVerdict::Refuse(format!("Allow {host} with a host rule, or set sandbox.allow_registries."))
                }
                Decision::Deny => HostVerdict::Refuse(verdict.reason),
            }
        };
        Ok(Arc::new(move |host, port| std::future::ready(judge(&host, port)).boxed()))
    }
}
