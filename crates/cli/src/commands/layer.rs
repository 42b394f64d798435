use clap::Subcommand;
use tiller_protocol::{LayerOperations, Nothing, ProjectLayer, Result, WorkspaceRef};

use crate::{Exit, context::Flags, output::table};

#[derive(Subcommand)]
pub enum Command {
    /// List the projects' layers, with their sizes
    List,
    /// Empty this project's layer, so that commands see your own caches and tools again
    Reset,
}

impl Command {
    pub async fn execute(self, flags: Flags) -> Result<Exit> {
        let service = flags.service()?;
        match self {
            Self::List => flags.show(service.layer_list(Nothing {}).await?, |layers| list(layers)),
            Self::Reset => {
                service.layer_reset(WorkspaceRef { workspace: flags.workspace()? }).await?;
                flags.show((), |()| "The layer is empty.".into())
            }
        }
    }
}

fn list(layers: &[ProjectLayer]) -> String {
    let row = |ProjectLayer { project, megabytes, last_used }: &ProjectLayer| {
        let last_used = last_used.map(|time| format!("{:.0}", time.0)).unwrap_or_default();
        [format!("{megabytes} MB"), last_used, project.clone()]
    };
    table(["size", "last used", "project"], layers.iter().map(row), "No project has a layer yet.")
}
