//! What is built on tasks: boards, teams, shared plans, and queries over them all.

use std::{fs::File, path::PathBuf};

use clap::Subcommand;
use serde_json::json;
use tiller_protocol::{
    Board, BoardRef, Error, ImportPlans, Member, OverviewOperations, Query, Result, SendLetter, SharePlans, StartTeam,
    TaskId, TaskOperations, WorkspaceRef,
};
use tiller_service::parse_choice;

use super::task;
use crate::{
    Exit,
    context::{Flags, read_text},
    output::{self, table},
};

#[derive(Subcommand)]
pub enum Command {
    /// The columns that tasks go through
    #[command(subcommand)]
    Board(Boards),
    /// A lead and members that work through one list of tasks
    #[command(subcommand)]
    Team(Teams),
    /// Pack plans and missions for another machine
    #[command(subcommand)]
    Plan(Plans),
    /// Print a workspace's state as JSON
    Query {
        /// dashboard-state, runs, sessions, tasks, queues, decisions, waitpoints, inbox or activity
        projection: String,
        /// For `activity`: a day, or an RFC 3339 time
        #[arg(long, value_name = "WHEN")]
        since: Option<String>,
        #[arg(long, value_name = "WHEN")]
        until: Option<String>,
    },
}

#[derive(Subcommand)]
pub enum Boards {
    /// List the boards; with --json, in the form that `save` takes
    List,
    /// Add or replace a board, from a JSON file
    Save { file: PathBuf },
    /// Remove an empty board, or reset a built-in one
    Remove { board: String },
}

#[derive(Subcommand)]
pub enum Teams {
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

#[derive(Subcommand)]
pub enum Plans {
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
        match self {
            Self::Board(command) => command.execute(flags).await,
            Self::Team(command) => command.execute(flags).await,
            Self::Plan(command) => command.execute(flags).await,
            Self::Query { projection, since, until } => {
                let query = async {
                    flags.service()?.query_run(Query { workspace: flags.workspace()?, projection, since, until }).await
                };
                let answer = query.await;
                output::json(&answer.as_ref().map_or_else(|error| json!({"error": error}), |answer| json!(answer)));
                answer.map(|_| Exit::Done)
            }
        }
    }
}

impl Boards {
    async fn execute(self, flags: Flags) -> Result<Exit> {
        let (service, workspace) = (flags.service()?, flags.workspace()?);
        let row = |board: &Board| {
            [
                board.name.clone(),
                board.columns.iter().map(|column| column.name.as_str()).collect::<Vec<_>>().join(" > "),
            ]
        };
        match self {
            Self::List => {
                let all = service.board_list(WorkspaceRef { workspace }).await?;
                flags.show(all, |all| table(["name", "columns"], all.iter().map(row), ""))
            }
            Self::Save { file } => {
                let name = file.display().to_string();
                let board: Board = serde_json::from_str(&read_text(&name, File::open(&file))?).map_err(|cause| {
                    Error::bad_input(format!("{name} is no board: {cause}. `tiller board list --json` has examples."))
                })?;
                flags.show(service.board_save(Board { workspace, ..board }).await?, |board| row(board).join(": "))
            }
            Self::Remove { board } => {
                flags.show(service.board_remove(BoardRef { workspace, board }).await?, |()| String::new())
            }
        }
    }
}

impl Teams {
    async fn execute(self, flags: Flags) -> Result<Exit> {
        let (service, workspace) = (flags.service()?, flags.workspace()?);
        match self {
            Self::Start { name, objective, member, check } => {
                let board = service
                    .team_start(StartTeam { workspace, name, objective, members: member, checks: check })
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

impl Plans {
    async fn execute(self, flags: Flags) -> Result<Exit> {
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

fn member(text: &str) -> Result<Member, String> {
    let (who, role) = text.split_once('=').ok_or("write it as NAME=ROLE")?;
    let (name, model) = who.split_once('@').map_or((who, None), |(name, model)| (name, Some(model)));
    let model = parse_choice(model, None, None).map_err(|error| error.message)?;
    Ok(Member { name: name.trim().into(), role: role.trim().into(), agent: None, model })
}
