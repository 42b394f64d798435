use std::path::PathBuf;

use clap::Subcommand;
use tiller_protocol::{ImportPlans, Result, SharePlans, TaskId, TaskOperations};

use super::task;
use crate::{
    Exit,
    context::{Flags, whole_path},
};

#[derive(Subcommand)]
pub enum Command {
    /// Write these tasks, or all that have a plan, to a .tar.gz
    Export {
        tasks: Vec<TaskId>,
        #[arg(long, value_name = "FILE")]
        out: PathBuf,
        /// Replace the file if it exists
        #[arg(long)]
        force: bool,
    },
    /// Make tasks of such a file. Each waits for your approval
    Import { file: PathBuf },
    /// Check such a file, and change nothing
    Verify { file: PathBuf },
}

impl Command {
    pub async fn execute(self, flags: Flags) -> Result<Exit> {
        let service = flags.service()?;
        let workspace = flags.workspace()?;
        match &self {
            Self::Export { tasks, out, force } => {
                let share = SharePlans { workspace, tasks: tasks.clone(), path: whole_path(out)?, force: *force };
                flags.show(service.plan_share(share).await?, String::clone)
            }
            Self::Import { file } | Self::Verify { file } => {
                let import =
                    ImportPlans { workspace, path: whole_path(file)?, verify: matches!(self, Self::Verify { .. }) };
                flags.show(service.plan_import(import).await?, |all| task::list(all))
            }
        }
    }
}
