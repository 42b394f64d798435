use std::path::PathBuf;

use clap::Subcommand;
use tiller_protocol::{Board, BoardRef, Error, Result, TaskOperations, WorkspaceRef, spelling, text};

use crate::{
    Exit,
    context::{Flags, read_file},
    output::table,
};

#[derive(Subcommand)]
pub enum Command {
    /// List the boards; with --json, in the form that `save` takes
    List,
    /// Add or replace a board, from a JSON file
    Save { file: PathBuf },
    /// Remove an empty board, or reset a built-in one
    Remove { board: String },
}

impl Command {
    pub async fn execute(self, flags: Flags) -> Result<Exit> {
        let service = flags.service()?;
        let workspace = flags.workspace()?;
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
                let board: Board = serde_json::from_str(&read_file(&file)?)
                    .map_err(spelling::explain)
                    .map_err(|cause| Error::bad_input(text!("invalid-board-file", name, cause)))?;
                flags.show(service.board_save(Board { workspace, ..board }).await?, |board| row(board).join(": "))
            }
            Self::Remove { board } => {
                flags.show(service.board_remove(BoardRef { workspace, board }).await?, |()| String::new())
            }
        }
    }
}
