//! Finding damage in the store, and healing it.

use std::fs;
use std::path::Path;
use std::time::{Duration, Instant};

use rusqlite::config::DbConfig::SQLITE_DBCONFIG_RESET_DATABASE;
use rusqlite::types::Value;
use rusqlite::{Connection, ErrorCode};
use tiller_protocol::{Result, Text, text};

use super::large::LARGE;
use super::prune::age;
use super::{Checkpoints, Id, SCHEMA, Store, set_up};
use crate::error::OrFail;

/// Holds the readable rows of a damaged database, until they are back in it.
const SALVAGE: &str = "salvage.db";
/// The file that says what damage was last found.
const NOTE: &str = "damage.txt";
const NOTE_LIFE: Duration = Duration::from_secs(7 * 24 * 60 * 60);
/// How long a check reads objects, newest first.
const CHECK_TIME: Duration = Duration::from_secs(2);
/// How many rows are tried past a damaged page before the rest of the table is given up.
const LONGEST_GAP: u32 = 100_000;

pub struct StoreHealth {
    pub bytes: u64,
    /// The disk has no room for another copy.
    pub is_full: bool,
    /// The damage that was found and repaired in the last week.
    pub damage: Option<Text>,
}

pub(super) fn is_damage(cause: &rusqlite::Error) -> bool {
    matches!(cause.sqlite_error_code(), Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase))
}

impl Checkpoints {
    /// Looks for damage, and heals what it finds.
    pub fn check(&self) -> Result<StoreHealth> {
        self.open()?.check()?;
        let note = self.path(NOTE);
        let damage = fs::read_to_string(&note).ok().filter(|_| age(&note).is_some_and(|age| age < NOTE_LIFE));
        // An older release wrote the note as plain words.
        let damage = damage.map(|note| serde_json::from_str(&note).unwrap_or_else(|_| Text::verbatim(note)));
        Ok(StoreHealth { bytes: self.size(), is_full: self.room() == 0, damage })
    }

    pub(super) fn note_damage(&self, what: Text) {
        tracing::warn!("damage in the checkpoints: {what}");
        let _ = fs::write(self.path(NOTE), serde_json::json!(what).to_string());
    }

    /// Rebuilds the database from the rows that can be read. It does so in place, since other processes may have the
    /// file open. The caller holds the schema's lock.
    pub(super) fn repair(&self, db: &mut Connection) -> Result<()> {
        let doing = || text!("doing-repair-checkpoints");
        if is_sound(db) {
            return Ok(());
        }
        self.note_damage(text!("checkpoint-database-rebuilt"));
        let partial = self.path("salvage.partial");
        let _ = fs::remove_file(&partial);
        salvage(db, &partial).or_fail(doing)?;
        fs::rename(&partial, self.path(SALVAGE)).or_fail(doing)?;

        db.set_db_config(SQLITE_DBCONFIG_RESET_DATABASE, true).or_fail(doing)?;
        let emptied = db.execute_batch("VACUUM");
        db.set_db_config(SQLITE_DBCONFIG_RESET_DATABASE, false).or_fail(doing)?;
        emptied.and_then(|()| set_up(db)).or_fail(doing)?;
        self.restore_salvage(db)
    }

    /// The last step of a repair, which the next process takes if this one is killed.
    pub(super) fn restore_salvage(&self, db: &Connection) -> Result<()> {
        let doing = || text!("doing-repair-checkpoints");
        let salvage = self.path(SALVAGE);
        if !salvage.exists() {
            return Ok(());
        }
        db.execute("ATTACH ? AS salvage", [salvage.to_string_lossy()]).or_fail(doing)?;
        let copied = db.execute_batch(
            "INSERT OR IGNORE INTO main.objects SELECT * FROM salvage.objects;
             INSERT OR IGNORE INTO main.records SELECT * FROM salvage.records;",
        );
        copied.and(db.execute_batch("DETACH salvage")).or_fail(doing)?;
        fs::remove_file(salvage).or_fail(doing)
    }
}

impl Store {
    /// Also forgets the latest checkpoints, which would take the object for stored, so that its file is read again.
    pub(super) fn drop_damaged(&self, id: Id) {
        self.checkpoints.note_damage(text!("file-copy-damaged"));
        let _ = fs::remove_file(self.object_path(LARGE, id));
        let _ = self.write("DELETE FROM objects WHERE id = ?", [id.0]);
        let _ = self.write("DELETE FROM latest", ());
    }

    fn check(&self) -> Result<()> {
        {
            let mut db = self.db.lock();
            let _alone = self.checkpoints.lock("schema")?;
            self.checkpoints.repair(&mut db)?;
        }
        let newest = |db: &mut Connection| {
            let mut select = db.prepare("SELECT id FROM objects WHERE length(id) = 32 ORDER BY rowid DESC")?;
            select.query_map((), |row| row.get(0).map(Id))?.collect()
        };
        let ids: Vec<Id> = self.with_db(|| text!("doing-check-checkpoints"), newest)?;
        let started = Instant::now();
        for id in ids.into_iter().take_while(|_| started.elapsed() < CHECK_TIME) {
            self.find(id)?;
        }
        Ok(())
    }
}

fn is_sound(db: &Connection) -> bool {
    match db.pragma_query_value(None, "integrity_check", |row| row.get::<_, String>(0)) {
        Ok(verdict) => verdict == "ok",
        Err(cause) => !is_damage(&cause),
    }
}

/// Copies what can be read of the records and objects into a new database.
fn salvage(damaged: &Connection, path: &Path) -> rusqlite::Result<()> {
    let mut sound = Connection::open(path)?;
    sound.execute_batch(SCHEMA)?;
    // With this, SQLite puts up with a file that is shorter than its header says.
    let _ = damaged.execute_batch("PRAGMA writable_schema = ON");
    let batch = sound.transaction()?;
    for table in ["records", "objects"] {
        copy_readable_rows(damaged, &batch, table)?;
    }
    let _ = damaged.execute_batch("PRAGMA writable_schema = OFF");
    batch.commit()
}

fn copy_readable_rows(from: &Connection, to: &Connection, table: &str) -> rusqlite::Result<()> {
    let Ok(mut select) = from.prepare(&format!("SELECT rowid, * FROM {table} WHERE rowid > ? ORDER BY rowid")) else {
        return Ok(());
    };
    let columns = 1..select.column_count();
    let mut insert =
        to.prepare(&format!("INSERT OR IGNORE INTO {table} VALUES ({})", vec!["?"; columns.len()].join(",")))?;
    let mut last = 0_i64;
    let mut gap = 0;
    while gap < LONGEST_GAP {
        let mut rows = select.query([last])?;
        loop {
            let row = match rows.next() {
                Ok(Some(row)) => row,
                Ok(None) => return Ok(()),
                Err(_) => break,
            };
            last = row.get(0).unwrap_or(last).max(last);
            gap = 0;
            if let Ok(values) = columns.clone().map(|column| row.get(column)).collect::<Result<Vec<Value>, _>>() {
                insert.execute(rusqlite::params_from_iter(values))?;
            }
        }
        last += 1;
        gap += 1;
    }
    Ok(())
}
