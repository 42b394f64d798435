use std::path::PathBuf;

use clap::Subcommand;
use tiller_protocol::{Error, ImportPlans, Result, SharePlans, TaskId, TaskOperations};

use super::task;
use crate::{Exit, context::Flags};

#[derive(Subcommand)]
pub enum Command {
    /// Write these tasks, or all that have a plan, to a .tar.gz
    Export {
        tasks: Vec<TaskId>,
        #[arg(long, value_name = "FILE")]
        out: PathBuf,
    },
    /// Make tasks of such a file. Each waits for your approval
    Import { file: PathBuf },
    /// Check such a file, and change nothing
    Verify { file: PathBuf },
}

impl Command {
    pub async fn execute(self, flags: Flags) -> Result<Exit> {
        let (service, workspace) = (flags.service()?, flags.workspace()?);
        let whole =
            |path: &PathBuf| std::path::absolute(path).map(|it| it.display().to_string()).map_err(Error::internal);
        match &self {
            Self::Export { tasks, out } => {
                let share = SharePlans { workspace, tasks: tasks.clone(), path: whole(out)? };
                flags.show(service.plan_share(share).await?, String::clone)
            }
            Self::Import { file } | Self::Verify { file } => {
                let import = ImportPlans { workspace, path: whole(file)?, verify: matches!(self, Self::Verify { .. }) };
                flags.show(service.plan_import(import).await?, |all| task::list(all))
            }
        }
    }
}
