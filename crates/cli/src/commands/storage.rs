use clap::{Args, Subcommand, ValueEnum};
use tiller_protocol::{FreeStorage, Freed, Nothing, Result, StorageKind, StorageOperations, StorageUse};

use crate::{
    Exit,
    context::Flags,
    output::{name, table},
};

#[derive(Args)]
pub struct Storage {
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    /// Free what nothing needs any more, as Tiller does once a day
    Clean,
    /// Free one kind of what is kept for this project. That cannot be undone
    Free { kind: Freeable },
}

#[derive(Clone, Copy, ValueEnum)]
enum Freeable {
    DeletedSessions,
    Checkpoints,
    Layer,
    Index,
    Damaged,
}

impl Storage {
    pub async fn execute(self, flags: Flags) -> Result<Exit> {
        let service = flags.service()?;
        let freed = match self.command {
            None => return flags.show(service.storage_list(Nothing {}).await?, |uses| list(uses)),
            Some(Command::Clean) => service.storage_clean(Nothing {}).await?,
            Some(Command::Free { kind }) => {
                service.storage_free(FreeStorage { kind: kind.into(), workspace: Some(project(&flags)?) }).await?
            }
        };
        flags.show(freed, |Freed { bytes }| format!("Freed {}.", size(*bytes)))
    }
}

impl From<Freeable> for StorageKind {
    fn from(kind: Freeable) -> Self {
        match kind {
            Freeable::DeletedSessions => Self::DeletedSessions,
            Freeable::Checkpoints => Self::Checkpoints,
            Freeable::Layer => Self::Layer,
            Freeable::Index => Self::Index,
            Freeable::Damaged => Self::Damaged,
        }
    }
}

/// A project that is gone is named by the absolute path that the list shows.
fn project(flags: &Flags) -> Result<String> {
    match flags.workspace.as_ref().filter(|folder| folder.has_root() && flags.workspace().is_err()) {
        Some(gone) => Ok(gone.display().to_string()),
        None => flags.workspace(),
    }
}

fn list(uses: &[StorageUse]) -> String {
    let row = |StorageUse { kind, workspace, bytes }: &StorageUse| {
        let kind = name(kind).replace('_', "-");
        [size(*bytes), kind, workspace.clone().unwrap_or_default()]
    };
    table(["size", "kind", "project"], uses.iter().map(row), "")
}

fn size(bytes: u64) -> String {
    match bytes as f64 {
        bytes @ ..1e6 => format!("{:.1} kB", bytes / 1e3),
        bytes @ ..1e9 => format!("{:.1} MB", bytes / 1e6),
        bytes => format!("{:.1} GB", bytes / 1e9),
    }
}
