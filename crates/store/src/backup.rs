//! Copies of the database: one a day, and one before each migration.

use std::path::{Path, PathBuf};

use rusqlite::Connection;
use tiller_protocol::{Result, Text, text};

use crate::{Store, error::StoreResult, locks};

const KEPT_DAYS: usize = 3;
/// Held while backups are made or changed.
pub(crate) const LOCK: &str = "backup";
const DAILY: &str = "daily-";

impl Store {
    /// Does nothing if there is a backup from today.
    pub async fn back_up_daily(&self) -> Result<()> {
        self.blocking(|store| {
            let home = store.home();
            let name = format!("{DAILY}{}", jiff::ZonedDateTime::now().date());
            let Some(_taking) = locks::try_lock(home, LOCK)? else { return Ok(()) };
            if path(home, &name).exists() {
                return Ok(());
            }
            store.0.database.with_reader(|db| take(db, home, &name))?;
            let is_daily =
                |file: &PathBuf| file.file_name().is_some_and(|name| name.to_string_lossy().starts_with(DAILY));
            for old in newest_first(home).into_iter().filter(is_daily).skip(KEPT_DAYS) {
                std::fs::remove_file(old)?;
            }
            Ok(())
        })
        .await
    }

    /// Whether this process made the database, which then holds nothing to back up.
    pub fn is_new(&self) -> bool {
        self.0.database.is_new
    }

    /// Reads the whole database, and describes it if it is sound.
    pub async fn check(&self) -> Result<Text> {
        let home = self.home().to_owned();
        self.read(move |db| {
            let verdict: String = db.query_row("PRAGMA quick_check(1)", [], |row| row.get(0))?;
            if verdict != "ok" {
                let corrupt = rusqlite::ffi::Error::new(rusqlite::ffi::SQLITE_CORRUPT);
                return Err(rusqlite::Error::SqliteFailure(corrupt, Some(verdict)).into());
            }
            let sessions: u32 = db.query_row("SELECT count(*) FROM sessions", [], |row| row.get(0))?;
            let backup = latest(&home).and_then(|path| Some(Text::verbatim(path.file_name()?.display().to_string())));
            let backup = backup.unwrap_or_else(|| text!("no-backup-yet"));
            Ok(text!("database-sound", sessions, backup))
        })
        .await
    }
}

pub(crate) fn take(db: &Connection, home: &Path, name: &str) -> StoreResult<()> {
    let path = path(home, name);
    let draft = path.with_file_name("unfinished");
    std::fs::create_dir_all(home.join("backups"))?;
    std::fs::File::create(&draft)?;
    if let Err(cause) = db.execute("VACUUM INTO ?", [draft.to_string_lossy()]) {
        std::fs::remove_file(draft)?;
        return Err(cause.into());
    }
    std::fs::File::options().write(true).open(&draft)?.sync_all()?;
    Ok(std::fs::rename(draft, path)?)
}

pub(crate) fn latest(home: &Path) -> Option<PathBuf> {
    newest_first(home).into_iter().next()
}

pub(crate) fn newest_first(home: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(home.join("backups")).into_iter().flatten().flatten();
    let mut files: Vec<_> = entries.map(|entry| entry.path()).collect();
    files.retain(|file| file.extension().is_some_and(|extension| extension == "db"));
    files.sort_by_cached_key(|file| std::cmp::Reverse(file.metadata().and_then(|metadata| metadata.modified()).ok()));
    files
}

fn path(home: &Path, name: &str) -> PathBuf {
    home.join("backups").join(format!("{name}.db"))
}
