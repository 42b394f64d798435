use clap::{Args, Subcommand};
use tiller_knowledge::setup::{anchor, host_names};
use tiller_protocol::{
    KnowledgeOperations, Result, RollBackKnowledge, SetUpKnowledge, SetupAction, SetupStep, TemplateLanguage,
};

use crate::{
    Exit,
    context::{Flags, named},
    output::name,
};

#[derive(Subcommand)]
pub enum Command {
    /// Set up a project's knowledge, and share it with other tools; a preview unless --apply
    Init(Install),
    /// Bring what `init` wrote to today's templates, but for files that were edited
    Update(Install),
    /// Take back the last `init` or `update`, but for files that were edited
    Rollback {
        /// Change the files, rather than only say how
        #[arg(long)]
        apply: bool,
    },
    /// Print the block that points any tool to the project's knowledge
    ExportAnchor {
        /// en or zh
        #[arg(long, default_value = "en", value_parser = named::<TemplateLanguage>)]
        lang: TemplateLanguage,
    },
}

#[derive(Args)]
pub struct Install {
    /// en or zh [default: as last time, or en]
    #[arg(long, value_parser = named::<TemplateLanguage>)]
    lang: Option<TemplateLanguage>,
    #[arg(long = "host", value_name = "HOST", value_delimiter = ',', help = format!("Share it with: all, {}", host_names().join(", ")))]
    hosts: Vec<String>,
    /// Write the files, rather than only say which
    #[arg(long)]
    apply: bool,
}

impl Command {
    pub async fn execute(self, flags: Flags) -> Result<Exit> {
        let (steps, applied) = match self {
            Self::ExportAnchor { lang } => return flags.show(anchor(lang), String::clone),
            Self::Init(Install { lang, hosts, apply }) | Self::Update(Install { lang, hosts, apply }) => {
                let asked = SetUpKnowledge { workspace: flags.workspace()?, language: lang, hosts, apply };
                (flags.service()?.knowledge_set_up(asked).await?, apply)
            }
            Self::Rollback { apply } => (
                flags
                    .service()?
                    .knowledge_roll_back(RollBackKnowledge { workspace: flags.workspace()?, apply })
                    .await?,
                apply,
            ),
        };
        flags.show(steps, |steps| {
            let line = |SetupStep { path, action }: &SetupStep| {
                format!(
                    "{:8}{path}{}\n",
                    name(action),
                    if *action == SetupAction::Keep { " (yours, so it stays as it is)" } else { "" }
                )
            };
            let end = match steps.iter().all(|step| step.action == SetupAction::Keep) {
                true => "There is nothing to change.",
                false if applied => "Done.",
                false => "This is a preview. Add --apply to do it.",
            };
            steps.iter().map(line).collect::<String>() + end
        })
    }
}
