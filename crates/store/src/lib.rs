//! Everything that Tiller keeps in its database and beside it: each session's log, the tables that
//! are derived from the log, records, blobs, long outputs and settings.
//!
//! It does not know what an event means to a model, and it runs nothing. Checkpoints, worktrees and
//! search indexes lie in the same home, but belong to other crates.
//!
//! Any number of processes may share one home. Any of them may append to any session, but only the
//! one that holds a session's [`Ownership`] runs its turn. Each hears of the others' writes as a
//! [`Change`]. SQLite runs only on blocking threads.

mod alerts;
mod audit;
mod backup;
mod blobs;
mod bots;
mod changes;
mod checks;
mod database;
mod error;
mod fault;
mod garbage;
mod inbox;
mod listener;
mod locks;
mod log;
mod mailbox;
mod memory;
mod outputs;
mod projection;
mod records;
mod rules;
mod salvage;
mod sessions;
mod settings;
mod sizes;
mod tasks;
mod transaction;
mod usage;
mod usage_report;
mod workspaces;

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

pub use alerts::LogPosition;
pub use blobs::Blobs;
pub use changes::{Change, Follower};
pub use fault::fault_point;
pub use locks::{Lock, Ownership};
pub use outputs::Outputs;
pub use projection::{advance, title};
pub use records::{Record, RecordView, Records};
use rusqlite::Connection;
pub use settings::SettingsFile;
pub use sizes::LogSize;
pub use tasks::board_key;
use tiller_protocol::{Error, Result, Text, text};
pub use usage::{Spent, SpentOn};

use crate::{changes::Subscribers, database::Database, error::StoreResult, usage::RunningTotals};

#[derive(Clone)]
pub struct Store(Arc<Shared>);

struct Shared {
    home: PathBuf,
    database: Database,
    blobs: Blobs,
    settings: SettingsFile,
    subscribers: Subscribers,
    spending: RunningTotals,
}

/// `TILLER_HOME`, or Tiller's folder among the platform's application data.
pub fn default_home() -> Result<PathBuf> {
    let chosen = std::env::var_os("TILLER_HOME").filter(|home| !home.is_empty()).map(PathBuf::from);
    // On Windows, `tiller` there is the folder that the installer puts the programs in.
    let name = if cfg!(windows) { "tiller-home" } else { "tiller" };
    chosen.or_else(|| Some(dirs::data_local_dir()?.join(name))).ok_or_else(|| Error::bad_input(text!("no-home-folder")))
}

impl Store {
    /// Makes, migrates or repairs the home as needed.
    pub fn open(home: &Path) -> Result<Self> {
        let home = make_private_folder(home).map_err(|error| error.explain(home))?;
        let database = Database::open(&home).map_err(|error| error.explain(&home))?;
        Ok(Self(Arc::new(Shared {
            database,
            blobs: Blobs::new(&home),
            settings: SettingsFile::new(&home),
            subscribers: Subscribers::default(),
            spending: RunningTotals::default(),
            home,
        })))
    }

    pub fn home(&self) -> &Path {
        &self.0.home
    }

    pub fn blobs(&self) -> &Blobs {
        &self.0.blobs
    }

    pub fn outputs(&self) -> Outputs {
        Outputs::new(self.home())
    }

    pub fn settings(&self) -> &SettingsFile {
        &self.0.settings
    }

    /// What was done about a damaged database as this store opened.
    pub fn repaired(&self) -> Option<&Text> {
        self.0.database.repaired.as_ref()
    }

    /// Gives SQLite's caches back to the system. Meant for a process at rest.
    pub fn shrink(&self) {
        self.0.database.shrink();
    }

    async fn blocking<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Store) -> StoreResult<T> + Send + 'static,
    ) -> Result<T> {
        let store = self.clone();
        tiller_io::blocking(move || work(&store).map_err(|error| error.explain(store.home()))).await
    }

    /// Runs queries that all see one state of the database.
    async fn read<T: Send + 'static>(
        &self,
        query: impl FnOnce(&Connection) -> StoreResult<T> + Send + 'static,
    ) -> Result<T> {
        self.blocking(|store| store.0.database.read(query)).await
    }
}

fn make_private_folder(path: &Path) -> StoreResult<PathBuf> {
    std::fs::create_dir_all(path)?;
    #[cfg(unix)]
    std::fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(0o700))?;
    Ok(tiller_io::canonicalize(path)?)
}
