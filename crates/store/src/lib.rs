//! Everything Tiller keeps: the log, its projections, blobs and settings.
//!
//! Any number of processes may share one home. Any of them may append to any session, but only the
//! one that holds a session's [`Ownership`] runs its turn.

mod audit;
mod backup;
mod blobs;
mod bots;
mod critical;
mod database;
mod failure;
mod fault;
mod follow;
mod inbox;
mod log;
mod memory;
mod owner;
mod project;
mod records;
mod rules;
mod salvage;
mod sessions;
mod settings;
mod tasks;
mod usage;
mod usage_report;
mod workspaces;

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

pub use blobs::Blobs;
pub use critical::Place;
pub use fault::fault_point;
pub use follow::{Change, Follower};
pub use owner::Ownership;
pub use project::{advance, title};
pub use records::{Record, Records};
use rusqlite::{Connection, TransactionBehavior};
pub use settings::SettingsFile;
pub use tasks::board_key;
use tiller_protocol::{Error, Result};
pub use usage::{Spent, SpentOn};

use crate::{database::Database, failure::Attempt, follow::Watchers};

#[derive(Clone)]
pub struct Store(Arc<Shared>);

struct Shared {
    home: PathBuf,
    database: Database,
    blobs: Blobs,
    settings: SettingsFile,
    watchers: Watchers,
}

/// What a write must survive.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Durability {
    Crash,
    PowerLoss,
}

/// `TILLER_HOME`, or Tiller's folder among the platform's application data.
pub fn default_home() -> Result<PathBuf> {
    let chosen = std::env::var_os("TILLER_HOME").filter(|home| !home.is_empty()).map(PathBuf::from);
    // On Windows, `tiller` there is the folder that the installer puts the programs in.
    let name = if cfg!(windows) { "tiller-home" } else { "tiller" };
    chosen
        .or_else(|| Some(dirs::data_local_dir()?.join(name)))
        .ok_or_else(|| Error::bad_input("There is no home folder to keep data in. Set TILLER_HOME."))
}

impl Store {
    /// Makes, migrates or repairs the home as needed.
    pub fn open(home: &Path) -> Result<Self> {
        let opened = make_private_folder(home).and_then(|home| Ok((Database::open(&home)?, home)));
        let (database, home) = opened.map_err(|failure| failure.explain(home))?;
        Ok(Self(Arc::new(Shared {
            database,
            blobs: Blobs::new(&home),
            settings: SettingsFile::new(&home),
            watchers: Watchers::default(),
            home,
        })))
    }

    pub fn home(&self) -> &Path {
        &self.0.home
    }

    pub fn blobs(&self) -> &Blobs {
        &self.0.blobs
    }

    pub fn settings(&self) -> &SettingsFile {
        &self.0.settings
    }

    /// What was done about a damaged database as this store opened.
    pub fn repaired(&self) -> Option<&str> {
        self.0.database.repaired.as_deref()
    }

    /// For a process at rest.
    pub fn shrink(&self) {
        self.0.database.shrink();
    }

    async fn blocking<T: Send + 'static>(&self, work: impl FnOnce(&Store) -> Attempt<T> + Send + 'static) -> Result<T> {
        let store = self.clone();
        let work = move || work(&store).map_err(|failure| failure.explain(store.home()));
        tokio::task::spawn_blocking(work).await.map_err(Error::internal)?
    }

    async fn read<T: Send + 'static>(
        &self,
        query: impl FnOnce(&Connection) -> Attempt<T> + Send + 'static,
    ) -> Result<T> {
        self.blocking(|store| store.0.database.read(query)).await
    }

    /// A write that is no event.
    async fn change<T: Send + 'static>(
        &self,
        change: impl FnOnce(&Connection) -> Attempt<T> + Send + 'static,
    ) -> Result<T> {
        self.blocking(|store| {
            let value = store.write(Durability::PowerLoss, |db| {
                db.execute("UPDATE revision SET number = number + 1", [])?;
                change(db)
            })?;
            store.announce(Change::Other);
            Ok(value)
        })
        .await
    }

    fn write<T>(&self, durability: Durability, write: impl FnOnce(&Connection) -> Attempt<T>) -> Attempt<T> {
        let mut db = self.0.database.writer.lock();
        let level = if durability == Durability::PowerLoss { "FULL" } else { "NORMAL" };
        db.pragma_update(None, "synchronous", level)?;
        let transaction = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let value = write(&transaction)?;
        fault_point();
        transaction.commit()?;
        fault_point();
        Ok(value)
    }
}

fn make_private_folder(path: &Path) -> Attempt<PathBuf> {
    std::fs::create_dir_all(path)?;
    #[cfg(unix)]
    std::fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(0o700))?;
    Ok(dunce::canonicalize(path)?)
}
