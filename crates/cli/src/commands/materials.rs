use std::path::PathBuf;

use clap::{Args, Subcommand};
use tiller_knowledge::materials::{self, Impact, Planned};
use tiller_protocol::{AppOperations, Day, Nothing, Result};

use crate::{Exit, context::Flags};

#[derive(Subcommand)]
pub enum Command {
    /// Check a bundle, and list what each of its changes still lacks
    Plan(Bundle),
    /// List what depends on materials that have changed
    Impact {
        #[command(flatten)]
        bundle: Bundle,
        /// A material's id
        #[arg(long, required = true, value_name = "ID", value_delimiter = ',')]
        changed: Vec<String>,
    },
}

#[derive(Args)]
pub struct Bundle {
    /// bundle.json, or its folder
    bundle: PathBuf,
    /// The day to judge it on [default: today]
    #[arg(long, value_name = "DAY")]
    as_of: Option<Day>,
}

impl Command {
    pub async fn execute(self, flags: Flags) -> Result<Exit> {
        match self {
            Self::Plan(Bundle { bundle, as_of }) => {
                let service = flags.service()?;
                let day = as_of.unwrap_or_else(Day::today).0;
                let reader = service.local()?.reader(&flags.workspace()?, false).await?;
                let settings = PathBuf::from(service.app_info(Nothing {}).await?.settings_file);
                flags.show(
                    reader.with(move |library| materials::plan(&bundle, day, &settings, library)).await?,
                    |plan| {
                        let lines = |Planned { change_id, status, gaps, .. }: &Planned| {
                            format!(
                                "{change_id}: {status}{}",
                                gaps.iter().flat_map(|gap| ["\n  ", gap]).collect::<String>()
                            )
                        };
                        plan.changes.iter().map(lines).collect::<Vec<_>>().join("\n")
                    },
                )
            }
            Self::Impact { bundle: Bundle { bundle, as_of }, changed } => {
                let impact = materials::impact(&bundle, as_of.unwrap_or_else(Day::today).0, &changed)?;
                flags.show(impact, |Impact { affected_materials, affected_changes, .. }| {
                    let [materials, changes] =
                        [affected_materials, affected_changes].map(|ids| Vec::from_iter(ids.clone()).join(", "));
                    format!("Materials to review again: {materials}\nChanges to evaluate again: {changes}")
                })
            }
        }
    }
}
