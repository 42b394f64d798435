use clap::Subcommand;
use tiller_protocol::{Attempt, AttemptOperations, Comparison, Mode, Result, StartAttempts, WorkspaceRef, text};
use tiller_service::parse_choice;

use crate::{
    Exit,
    context::{self, Client, Flags, named},
    language::say,
    output::{self, table},
};

#[derive(Subcommand)]
pub enum Command {
    /// Give one task to up to four agents, each in a worktree, and compare what they did
    Start {
        /// What the agents should do
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        task: String,
        /// One attempt with this model. Repeat it for each
        #[arg(long, value_name = "PROVIDER/MODEL", conflicts_with = "count")]
        with: Vec<String>,
        /// This many attempts with the same model
        #[arg(long, value_name = "N", default_value_t = 2)]
        count: u8,
        /// plan, ask, auto (the default) or full
        #[arg(long, value_parser = named::<Mode>)]
        mode: Option<Mode>,
    },
    /// Compare the attempts whose worktrees are still there
    List,
}

impl Command {
    pub async fn execute(self, flags: Flags) -> Result<Exit> {
        let service = flags.service()?;
        let workspace = flags.workspace()?;
        let Self::Start { task, with, count, mode } = self else {
            let all = service.attempt_list(WorkspaceRef { workspace }).await?;
            return flags.show(all, |all| match &all[..] {
                [] => "No attempts. Start some: tiller attempt start --task TEXT".into(),
                all => all.iter().map(compare).collect::<Vec<_>>().join("\n\n"),
            });
        };
        let models = if with.is_empty() {
            vec![flags.model()?.unwrap_or_default(); count.into()]
        } else {
            let parse = |name: &String| Ok(parse_choice(Some(name), None, None)?.unwrap_or_default());
            with.iter().map(parse).collect::<Result<_>>()?
        };
        let interruption = context::interruption()?;
        let start = StartAttempts { workspace, text: task, models, mode, trust: flags.trust, agent: None };
        let started = service.attempt_start(start).await?;
        finish(&service, &flags, started, interruption).await
    }
}

/// Lets the attempts run to their ends, and prints how they compare.
pub async fn finish(
    service: &Client,
    flags: &Flags,
    started: Comparison,
    interruption: impl Future<Output = ()>,
) -> Result<Exit> {
    let exit = context::finish_unless(service, interruption).await?;
    let workspace = started.attempts[0].session.workspace.clone();
    let all = service.attempt_list(WorkspaceRef { workspace }).await?;
    let ended = all.into_iter().find(|comparison| comparison.id == started.id).unwrap_or(started);
    let waits = ended.attempts.iter().any(|attempt| attempt.session.waiting > 0);
    flags.show(ended, compare)?;
    output::note(text!("attempts-next-step"));
    Ok(if waits && exit == Exit::Done { Exit::NeedsPerson } else { exit })
}

fn compare(Comparison { task, original, attempts, .. }: &Comparison) -> String {
    let row = |Attempt { session, worktree, model, files, evidence, usage, cost_usd, duration_ms, .. }: &Attempt| {
        let (added, removed) = files.iter().fold((0, 0), |sum, file| (sum.0 + file.added, sum.1 + file.removed));
        let proofs = evidence.iter().flat_map(|evidence| evidence.proofs());
        let verdicts: Vec<_> = proofs.map(|check| say(check.proof.verdict.describe())).collect();
        [
            if worktree.is_empty() { say(text!("original-turn")) } else { worktree.clone() },
            model.clone().unwrap_or_default(),
            output::name(&session.status),
            verdicts.join(", "),
            files.len().to_string(),
            format!("+{added} -{removed}"),
            (usage.input_tokens + usage.output_tokens).to_string(),
            cost_usd.map(|cost| format!("${cost:.4}")).unwrap_or_default(),
            format!("{:.1} s", f64::from(*duration_ms) / 1000.0),
            session.id.to_string(),
        ]
    };
    let heads = ["worktree", "model", "status", "checks", "files", "lines", "tokens", "cost", "time", "session"];
    let rows = original.iter().chain(attempts).map(row);
    format!("{}\n{}", task.lines().next().unwrap_or_default(), table(heads, rows, ""))
}
