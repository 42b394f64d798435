use std::path::PathBuf;

use clap::Subcommand;
use serde_json::json;
use tiller_protocol::{
    Bot, BotOperations, BotRef, BotRevision, BotRun, BotRunQuery, BotState, BotVersion, CompareRevisions, Nothing,
    PublishFile, Result, SetBotState,
};

use crate::{
    Exit,
    context::{Flags, read_file},
    output::{name, table},
};

#[derive(Subcommand)]
pub enum Command {
    /// List the bots
    List,
    /// Publish an agent file as a bot, with the rights that it lists, and print the revision's id
    Publish { file: PathBuf },
    /// Print a bot's current revision, or its draft if it has none
    Show { name: String },
    /// List a bot's revisions, oldest first
    Revisions { name: String },
    /// Show what changed between two revisions
    Diff { name: String, from: String, to: String },
    /// Make an earlier revision the current one
    Rollback { name: String, revision: String },
    /// List a bot's runs, newest first. `tiller run --agent NAME` starts one
    Runs {
        name: String,
        #[arg(long, value_name = "N")]
        limit: Option<u32>,
    },
    /// Keep a bot from starting any run
    Pause { name: String },
    /// Let a paused bot run again
    Resume { name: String },
    /// Put a bot away, and pause its routines
    Archive { name: String },
    /// Move a bot to the trash, and pause its routines
    Trash { name: String },
    /// Bring a bot back from the archive or the trash, paused
    Restore { name: String },
}

impl Command {
    pub async fn execute(self, flags: Flags) -> Result<Exit> {
        let service = flags.service()?;
        let set = async |bot, state| {
            let bot = service.bot_set_state(SetBotState { bot, state }).await?;
            flags.show(bot, |bot| format!("{}: {}", bot.name, name(&bot.state)))
        };
        match self {
            Self::List => flags.show(service.bot_list(Nothing {}).await?, |bots| list(bots)),
            Self::Publish { file } => {
                let name = file.display().to_string();
                let workspace = flags.named_workspace()?;
                let text = read_file(&file)?;
                let bot = service.bot_publish_file(PublishFile { file: name, text, workspace }).await?;
                flags.show(json!({"id": bot.draft_id, "name": bot.name}), |_| bot.draft_id.clone())
            }
            Self::Show { name } => {
                let bot = service.bot_get(BotRef { bot: name.clone() }).await?;
                let revisions = service.bot_revisions(BotRef { bot: name }).await?;
                let current = revisions.iter().find(|revision| Some(&revision.id) == bot.current.as_ref());
                flags.show(bot, |bot| current.map_or(&bot.text, |revision| &revision.text).trim_end().into())
            }
            Self::Revisions { name } => {
                let current = service.bot_get(BotRef { bot: name.clone() }).await?.current;
                flags.show(service.bot_revisions(BotRef { bot: name }).await?, |all| revisions(all, current))
            }
            Self::Diff { name, from, to } => {
                let heading = format!("--- a/{name}.md\n+++ b/{name}.md");
                let diff = service.bot_diff(CompareRevisions { bot: name, from: Some(from), to }).await?;
                flags
                    .show(diff, |diff| if diff.hunks.is_empty() { String::new() } else { format!("{heading}\n{diff}") })
            }
            Self::Rollback { name, revision } => {
                let bot = service.bot_roll_back(BotVersion { bot: name, revision }).await?;
                flags.show(bot, |bot| bot.current.clone().unwrap_or_default())
            }
            Self::Runs { name, limit } => {
                flags.show(service.bot_runs(BotRunQuery { bot: name, limit }).await?, |all| runs(all))
            }
            Self::Pause { name } | Self::Restore { name } => set(name, BotState::Paused).await,
            Self::Resume { name } => set(name, BotState::Active).await,
            Self::Archive { name } => set(name, BotState::Archived).await,
            Self::Trash { name } => set(name, BotState::Trashed).await,
        }
    }
}

fn list(bots: &[Bot]) -> String {
    let row = |bot: &Bot| {
        [bot.name.clone(), name(&bot.state), bot.current.clone().unwrap_or_default(), bot.draft.description.clone()]
    };
    let none = "There is no bot. `tiller bot publish FILE` makes one.";
    table(["name", "state", "revision", "description"], bots.iter().map(row), none)
}

fn revisions(revisions: &[BotRevision], current: Option<String>) -> String {
    let mark = |revision: &BotRevision| if current.as_ref() == Some(&revision.id) { "current" } else { "" };
    let row = |revision: &BotRevision| [revision.id.clone(), format!("{:.0}", revision.time.0), mark(revision).into()];
    table(["id", "time", ""], revisions.iter().map(row), "It has not been published.")
}

fn runs(runs: &[BotRun]) -> String {
    let row = |BotRun { session, revision, tokens, usd, .. }: &BotRun| {
        let id = session.id.to_string();
        let time = format!("{:.0}", session.created.0);
        [
            id,
            time,
            name(&session.status),
            revision.clone(),
            tokens.to_string(),
            format!("{usd:.4}"),
            session.title.clone(),
        ]
    };
    table(["session", "time", "status", "revision", "tokens", "usd", "title"], runs.iter().map(row), "It has not run.")
}
