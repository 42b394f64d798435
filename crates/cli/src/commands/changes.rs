use clap::Subcommand;
use tiller_protocol::{ChangeOperations, Result, UndoChange, Undoable, UndoableDiffQuery, UndoableRef, WorkspaceRef};

use super::rewind::{Conflicts, conclude, outcome};
use crate::{
    Exit,
    context::Flags,
    output::{self, table},
    patch,
};

#[derive(Subcommand)]
pub enum Command {
    /// List the project's merges, overwrites and reverts, newest first
    List,
    /// Print what one of them did to files, as a patch
    Show { id: String },
    /// Take one back, and keep what has changed since
    Undo {
        id: String,
        #[command(flatten)]
        conflicts: Conflicts,
    },
    /// Make one that was undone again
    Redo {
        id: String,
        #[command(flatten)]
        conflicts: Conflicts,
    },
}

impl Command {
    pub async fn execute(self, flags: Flags) -> Result<Exit> {
        let service = flags.service()?;
        let (applied, done) = match self {
            Self::List => {
                let all = service.changes_list(WorkspaceRef { workspace: flags.workspace()? }).await?;
                return flags.show(all, |all| list(all));
            }
            Self::Show { id } if !flags.json => {
                return patch::print(service.changes_patch(UndoableRef { record: id }).await?);
            }
            Self::Show { id } => {
                let mut diffs = Vec::new();
                for file in service.changes_files(UndoableRef { record: id.clone() }).await? {
                    let query = UndoableDiffQuery { record: id.clone(), path: file.path, context: None };
                    diffs.push(service.changes_diff(query).await?);
                }
                return flags.show(diffs, |_| String::new());
            }
            Self::Undo { id, conflicts } => {
                let done = format!("Undone. To take that back: tiller changes redo {id}");
                (service.changes_undo(UndoChange { record: id, resolution: conflicts.into() }).await?, done)
            }
            Self::Redo { id, conflicts } => {
                let done = format!("Redone. To take that back: tiller changes undo {id}");
                (service.changes_redo(UndoChange { record: id, resolution: conflicts.into() }).await?, done)
            }
        };
        flags.show(&applied, |applied| outcome(applied, &done))?;
        Ok(conclude(&applied))
    }
}

fn list(all: &[Undoable]) -> String {
    let row = |change: &Undoable| {
        let kind = output::name(&change.kind) + if change.undone { " (undone)" } else { "" };
        let more = if change.files as usize > change.paths.len() { ", ..." } else { "" };
        let worktree = change.worktree.clone().unwrap_or_default();
        [change.record.clone(), format!("{:.0}", change.time.0), kind, worktree, change.paths.join(", ") + more]
    };
    table(["id", "time", "kind", "worktree", "files"], all.iter().map(row), "Nothing was merged or reverted here.")
}
