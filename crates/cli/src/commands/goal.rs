use clap::Subcommand;
use tiller_protocol::{Allowance, Goal, GoalOperations, GoalProgress, Result, SessionId, SessionRef, SetGoal};

use crate::{Exit, context::Flags, output::name, transcript};

#[derive(Subcommand)]
pub enum Command {
    /// Give a session a goal, or adjust its goal, and work on it
    Set {
        session: SessionId,
        objective: String,
        /// A command that must exit 0
        #[arg(long, value_name = "COMMAND")]
        check: Vec<String>,
        /// What no command can test. A reviewing model judges it
        #[arg(long, value_name = "TEXT")]
        criterion: Vec<String>,
        #[arg(long, value_name = "TEXT")]
        constraint: Vec<String>,
        #[arg(long, value_name = "N")]
        max_steps: Option<u32>,
        #[arg(long, value_name = "N")]
        max_tokens: Option<u64>,
        #[arg(long, value_name = "N")]
        max_seconds: Option<u32>,
        /// How long each check may take [default: 600]
        #[arg(long, value_name = "N")]
        check_seconds: Option<u32>,
    },
    /// Show a session's goal and its evidence
    Show { session: SessionId },
    /// Take a session's goal away
    Drop { session: SessionId },
}

impl Command {
    pub async fn execute(self, flags: Flags) -> Result<Exit> {
        let service = flags.service()?;
        let session = match self {
            Self::Set {
                session,
                objective,
                check,
                criterion,
                constraint,
                max_steps,
                max_tokens,
                max_seconds,
                check_seconds,
            } => {
                let budget = Allowance { steps: max_steps, tokens: max_tokens, usd: None, seconds: max_seconds };
                let goal = Goal {
                    objective,
                    checks: check,
                    criteria: criterion,
                    constraints: constraint,
                    budget,
                    check_seconds,
                    once: false,
                };
                service.goal_set(SetGoal { session: session.clone(), goal: Some(goal) }).await?;
                service.finish().await?;
                session
            }
            Self::Show { session } => session,
            Self::Drop { session } => {
                service.goal_set(SetGoal { session: session.clone(), goal: None }).await?;
                session
            }
        };
        let progress = service.goal_get(SessionRef { session }).await?;
        flags.show(progress, |progress| progress.as_ref().map_or("This session has no goal.".into(), describe))
    }
}

fn describe(GoalProgress { goal, status, evidence, stale, .. }: &GoalProgress) -> String {
    let mut lines = vec![format!("{} ({})", goal.objective, name(status).replace('_', " "))];
    lines.extend(evidence.iter().map(transcript::evidence_lines));
    lines.extend(stale.then(|| "The files have changed since these checks ran.".into()));
    lines.join("\n")
}
