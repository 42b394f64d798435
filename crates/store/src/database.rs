//! Opens the one SQLite file, and brings it to this version's format.

use std::{
    fs::{File, TryLockError},
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use rusqlite::{Connection, Row, config::DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE};
use serde::de::DeserializeOwned;
use tiller_protocol::{Error, ErrorCode, Text, Time, text};

use crate::{
    backup,
    error::{StoreError, StoreResult},
    locks, salvage,
};

pub const FILE: &str = "tiller.db";
/// The format's version is the number of these that have run. One that is released never changes.
const MIGRATIONS: &[&str] = &[
    include_str!("../migrations/0001_log.sql"),
    include_str!("../migrations/0002_records.sql"),
    include_str!("../migrations/0003_memory.sql"),
    include_str!("../migrations/0004_inbox_indexes.sql"),
];
const BUSY_TIMEOUT: Duration = Duration::from_secs(60);
const CLOSE_TIMEOUT: Duration = Duration::from_secs(10);
const IDLE_READERS: usize = 2;

pub struct Database {
    path: PathBuf,
    pub writer: Mutex<Connection>,
    readers: Mutex<Vec<Connection>>,
    pub repaired: Option<Text>,
    /// Whether this process made the file.
    pub is_new: bool,
    /// Shared by all who have the file open. A migration or a repair needs it alone.
    _in_use: File,
}

impl Database {
    pub fn open(home: &Path) -> StoreResult<Self> {
        let _opening = locks::lock(home, locks::OPENING)?;
        let in_use = locks::open(home, locks::DATABASE)?;
        let path = home.join(FILE);
        // SQLite takes a file that was cut to nothing for a new one.
        let is_blank = path.metadata().map_or(true, |file| file.len() == 0);
        let made = locks::path(home, locks::MADE);
        let is_new = is_blank && !(made.exists() && path.exists()) && backup::latest(home).is_none();

        let is_damaged = match is_blank {
            true => !is_new,
            false => match version(&path) {
                Err(error) if error.is_damage() => true,
                other => other.map(|_| salvage::is_requested(home))?,
            },
        };
        let mut repaired = None;
        if is_damaged {
            wait_until_alone(&in_use, text!("repair-needs-database-alone"))?;
            repaired = Some(salvage::repair(home)?);
        } else if is_new {
            create(&path)?;
            File::create(made)?;
        }

        let writer = connect(&path)?;
        let found = user_version(&writer)?;
        if found < MIGRATIONS.len() {
            wait_until_alone(&in_use, text!("upgrade-needs-database-alone"))?;
            backup::take(&writer, home, &format!("format-{found}"))?;
            migrate(&writer)?;
        }
        // Windows calls it an error if the file was not locked.
        in_use.unlock().ok();
        in_use.lock_shared()?;
        Ok(Self { path, writer: Mutex::new(writer), readers: Mutex::default(), repaired, is_new, _in_use: in_use })
    }

    /// Empties the page caches of the connections that nobody is using.
    pub fn shrink(&self) {
        let writer = self.writer.try_lock();
        let readers = self.readers.lock();
        for db in writer.as_deref().into_iter().chain(&*readers) {
            db.release_memory().ok();
        }
    }

    /// Runs `query` in a read transaction. It never waits for a write, nor for another read.
    pub fn read<T>(&self, query: impl FnOnce(&Connection) -> StoreResult<T>) -> StoreResult<T> {
        self.with_reader(|db| {
            let transaction = db.unchecked_transaction()?;
            query(&transaction)
        })
    }

    /// Lends a connection that is in no transaction.
    pub fn with_reader<T>(&self, query: impl FnOnce(&Connection) -> StoreResult<T>) -> StoreResult<T> {
        let idle = self.readers.lock().pop();
        let db = idle.map_or_else(|| connect(&self.path), Ok)?;
        let value = query(&db);
        let mut readers = self.readers.lock();
        if readers.len() < IDLE_READERS {
            readers.push(db);
        }
        value
    }
}

pub fn connect(path: &Path) -> StoreResult<Connection> {
    let db = Connection::open(path)?;
    db.busy_timeout(BUSY_TIMEOUT)?;
    db.set_prepared_statement_cache_capacity(48);
    db.execute_batch("PRAGMA fullfsync = ON; PRAGMA journal_size_limit = 8388608")?;
    Ok(db)
}

/// Builds the file under another name, so that a crash leaves no half-made database.
pub fn create(path: &Path) -> StoreResult<()> {
    let draft = path.with_extension("new");
    File::create(&draft)?;
    let db = Connection::open(&draft)?;
    db.execute_batch("PRAGMA synchronous = OFF; PRAGMA journal_mode = OFF")?;
    migrate(&db)?;
    db.execute_batch("PRAGMA journal_mode = WAL")?;
    drop(db);
    File::options().write(true).open(&draft)?.sync_all()?;
    Ok(std::fs::rename(draft, path)?)
}

fn migrate(db: &Connection) -> StoreResult<()> {
    let steps = MIGRATIONS[user_version(db)?..].concat();
    let version = MIGRATIONS.len();
    Ok(db.execute_batch(&format!("BEGIN; {steps} PRAGMA user_version = {version}; COMMIT"))?)
}

/// Reads the format's version without changing a byte, and refuses a newer one.
fn version(path: &Path) -> StoreResult<usize> {
    let db = Connection::open(path)?;
    db.busy_timeout(BUSY_TIMEOUT)?;
    db.set_db_config(SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
    let found = user_version(&db)?;
    let known = MIGRATIONS.len();
    if found > known {
        let message = text!("database-too-new", path = path.display(), found, known);
        return Err(Error::new(ErrorCode::Storage, message).into());
    }
    db.query_row("SELECT count(*) FROM sqlite_schema", [], |_| Ok(()))?;
    Ok(found)
}

fn user_version(db: &Connection) -> StoreResult<usize> {
    Ok(db.pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0))? as usize)
}

/// Waits for every other process to close the database.
fn wait_until_alone(in_use: &File, refusal: Text) -> StoreResult<()> {
    let deadline = Instant::now() + CLOSE_TIMEOUT;
    in_use.unlock().ok();
    loop {
        match in_use.try_lock() {
            Ok(()) => return Ok(()),
            Err(TryLockError::Error(cause)) => return Err(cause.into()),
            Err(TryLockError::WouldBlock) if Instant::now() > deadline => {
                return Err(Error::new(ErrorCode::Storage, refusal).into());
            }
            Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(50)),
        }
    }
}

/// Every row of a query, each through `read`.
pub fn rows<T>(
    db: &Connection,
    sql: &str,
    parameters: impl rusqlite::Params,
    read: impl FnMut(&Row<'_>) -> StoreResult<T>,
) -> StoreResult<Vec<T>> {
    db.prepare_cached(sql)?.query_and_then(parameters, read)?.collect()
}

/// Like [`rows`], but leaves out a row whose JSON this version cannot read.
pub fn readable_rows<T>(
    db: &Connection,
    sql: &str,
    parameters: impl rusqlite::Params,
    mut read: impl FnMut(&Row<'_>) -> StoreResult<T>,
) -> StoreResult<Vec<T>> {
    let found = rows(db, sql, parameters, |row| match read(row) {
        Err(StoreError::Json(cause)) => {
            tracing::warn!(kind = std::any::type_name::<T>(), "a stored row cannot be read, and is left out: {cause}");
            Ok(None)
        }
        outcome => outcome.map(Some),
    })?;
    Ok(found.into_iter().flatten().collect())
}

pub fn execute(db: &Connection, sql: &str, parameters: impl rusqlite::Params) -> StoreResult<usize> {
    Ok(db.prepare_cached(sql)?.execute(parameters)?)
}

pub fn json<T: DeserializeOwned>(row: &Row<'_>, column: usize) -> StoreResult<T> {
    Ok(serde_json::from_str(row.get_ref(column)?.as_str().unwrap_or_default())?)
}

pub fn time(row: &Row<'_>, column: usize) -> StoreResult<Time> {
    Ok(Time(jiff::Timestamp::from_microsecond(row.get(column)?).unwrap_or_default()))
}

pub fn micros(time: Time) -> i64 {
    time.0.as_microsecond()
}

/// SQLite's way to say "no limit".
pub fn limit(most: Option<u32>) -> i64 {
    most.map_or(-1, i64::from)
}
