use clap::Subcommand;
use tiller_protocol::{BoardRef, Member, Result, SendLetter, StartTeam, TaskOperations, Text, text};
use tiller_service::parse_choice;

use super::task;
use crate::{Exit, context::Flags, output::table};

#[derive(Subcommand)]
pub enum Command {
    /// Found a team, and work until only a person can help
    Start {
        name: String,
        objective: String,
        /// NAME=ROLE, or NAME@PROVIDER/MODEL=ROLE
        #[arg(long, value_name = "MEMBER", required = true, value_parser = member)]
        member: Vec<Member>,
        /// A command that every task must pass
        #[arg(long, value_name = "COMMAND")]
        check: Vec<String>,
    },
    /// Write to a member, or to `lead`
    Send { team: String, to: String, text: String },
    /// Print a team's messages
    Messages { team: String },
}

impl Command {
    pub async fn execute(self, flags: Flags) -> Result<Exit> {
        let service = flags.service()?;
        let workspace = flags.workspace()?;
        match self {
            Self::Start { name, objective, member, check } => {
                let board = service
                    .team_start(StartTeam { workspace, name, objective, members: member, checks: check, mode: None })
                    .await?;
                task::work(&service, &flags, Some(board.name)).await
            }
            Self::Send { team, to, text } => {
                flags.show(service.team_send(SendLetter { workspace, board: team, to, text }).await?, |_| String::new())
            }
            Self::Messages { team } => {
                let all = service.team_letters(BoardRef { workspace, board: team }).await?;
                flags.show(all, |all| {
                    let rows = all.iter().map(|letter| [letter.from.clone(), letter.to.clone(), letter.text.clone()]);
                    table(["from", "to", "text"], rows, "No message yet.")
                })
            }
        }
    }
}

fn member(text: &str) -> Result<Member, Text> {
    let (who, role) = text.split_once('=').ok_or_else(|| text!("give-member"))?;
    let (name, model) = who.split_once('@').map_or((who, None), |(name, model)| (name, Some(model)));
    let model = parse_choice(model, None, None)?;
    Ok(Member { name: name.trim().into(), role: role.trim().into(), agent: None, model })
}
