//! Makes a sound database out of a damaged one and the latest backup.

use std::{collections::BTreeMap, path::Path};

use rusqlite::{Connection, OpenFlags, config::DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, types::Value};
use tiller_protocol::{Event, EventBody, Seq, SessionId, Text, text};

use crate::{
    backup,
    database::{self, FILE, rows},
    error::StoreResult,
    log,
    projection::{self, Source},
    transaction::Transaction,
};

const REQUEST: &str = "repair-on-next-start";
/// Rows to try one by one past a damaged page before giving up on the table's end.
const LONGEST_GAP: u32 = 100_000;

/// The log, and the tables that come from it.
const REBUILT: &[&str] = &["events", "sessions", "inbox", "queue", "audit", "usage"];

type Logs = BTreeMap<SessionId, BTreeMap<Seq, Event>>;

pub fn request(home: &Path) {
    std::fs::write(home.join(REQUEST), "").ok();
}

pub fn is_requested(home: &Path) -> bool {
    home.join(REQUEST).exists()
}

/// Rebuilds the database, and says what was done. The damaged files stay in place until their successor is whole.
pub fn repair(home: &Path) -> StoreResult<Text> {
    request(home);
    let aside = home.join("damaged").join(jiff::ZonedDateTime::now().strftime("%F-%H%M%S%.3f").to_string());
    std::fs::create_dir_all(&aside)?;
    let files = [FILE.to_owned(), format!("{FILE}-wal"), format!("{FILE}-shm")];
    for name in files.iter().filter(|name| home.join(name).exists()) {
        std::fs::copy(home.join(name), aside.join(name))?;
    }
    let damaged = open_to_read(&aside.join(FILE));
    let backup = backup::latest(home).and_then(|path| open_to_read(&path));

    let mut logs = Logs::new();
    let salvaged = damaged.as_ref().map_or(0, |db| gather(db, &mut logs));
    let restored = backup.as_ref().map_or(0, |db| gather(db, &mut logs));

    let successor = aside.join("successor.db");
    database::create(&successor)?;
    let mut db = database::connect(&successor)?;
    let transaction = db.transaction()?;
    let mut logs: Vec<_> = logs.into_values().map(bridge_gaps).collect();
    logs.sort_by_key(|events| events.first().map(|event| event.time));
    for events in &logs {
        let ends_copy = |event: &Event| matches!(event.body, EventBody::Forked { .. } | EventBody::Imported);
        let (copied, own) = events.split_at(events.iter().rposition(ends_copy).unwrap_or(0));
        let writing = Transaction::new(&transaction);
        log::insert(&writing, copied, Source::Copied)?;
        log::insert(&writing, own, Source::Live)?;
    }
    let tables =
        "SELECT name FROM pragma_table_list WHERE schema = 'main' AND type = 'table' AND name NOT LIKE 'sqlite%'";
    let tables: Vec<String> = rows(&transaction, tables, [], |row| Ok(row.get(0)?))?;
    for table in tables.iter().filter(|table| !REBUILT.contains(&table.as_str())) {
        // Never a mix of the two: that would bring back a rule that was revoked.
        let whole = damaged.iter().chain(&backup).find_map(|db| whole_table(db, table).ok());
        for row in whole.unwrap_or_default() {
            let sql = format!("INSERT OR IGNORE INTO {table} VALUES ({})", vec!["?"; row.len()].join(", "));
            transaction.execute(&sql, rusqlite::params_from_iter(row))?;
        }
    }
    // These decisions are in no log.
    let sessionless = "audit WHERE session = ''";
    for row in damaged.iter().chain(&backup).find_map(|db| whole_table(db, sessionless).ok()).unwrap_or_default() {
        let sql = "INSERT INTO audit (session, time, decision, ruling, workspace) VALUES (?, ?, ?, ?, ?)";
        transaction.execute(sql, rusqlite::params_from_iter(&row[1..]))?;
    }
    transaction.commit()?;
    drop(db);

    for name in &files[1..] {
        std::fs::remove_file(home.join(name)).ok();
    }
    std::fs::rename(successor, home.join(FILE))?;
    std::fs::remove_file(home.join(REQUEST))?;
    Ok(text!("database-salvaged", aside = aside.display(), count = logs.len(), salvaged, restored))
}

fn open_to_read(path: &Path) -> Option<Connection> {
    let db = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY).ok()?;
    db.set_db_config(SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true).ok()?;
    // Makes SQLite put up with a file that is shorter than its header says.
    db.execute_batch("PRAGMA writable_schema = ON").ok()?;
    Some(db)
}

/// Adds the events that can be read and are not known yet, and counts them.
fn gather(db: &Connection, logs: &mut Logs) -> usize {
    let sql = "SELECT session, seq, parent, time, data, id FROM events WHERE id > ? ORDER BY id";
    let Ok(mut statement) = db.prepare(sql) else { return 0 };
    let mut added = 0;
    let mut last_row = 0_i64;
    let mut gap = 0;
    while gap < LONGEST_GAP {
        let Ok(mut rows) = statement.query([last_row]) else { break };
        let end = loop {
            let row = match rows.next() {
                Ok(Some(row)) => row,
                other => break other.map(drop),
            };
            last_row = row.get(5).unwrap_or(last_row).max(last_row);
            gap = 0;
            if let Ok(event) = log::event(row) {
                let events = logs.entry(event.session.clone()).or_default();
                added += usize::from(!events.contains_key(&event.seq));
                events.entry(event.seq).or_insert(event);
            }
        };
        if end.is_ok() {
            break;
        }
        last_row += 1;
        gap += 1;
    }
    added
}

/// Bridges the gaps in a log, and gives it a beginning if that was lost.
fn bridge_gaps(log: BTreeMap<Seq, Event>) -> Vec<Event> {
    let nearest = |seq: Seq| log.range(..=seq).next_back().map_or(1, |(seq, _)| *seq);
    let link = |event: &Event| match event.parent {
        0 => event.clone(),
        parent => Event { parent: nearest(parent), ..event.clone() },
    };
    let mut events: Vec<_> = log.values().map(link).collect();
    if let Some(first) = events.first().filter(|first| first.seq > 1) {
        let body = projection::placeholder_start();
        events.insert(0, Event { body, seq: 1, parent: 0, ..first.clone() });
    }
    events
}

fn whole_table(db: &Connection, table: &str) -> StoreResult<Vec<Vec<Value>>> {
    rows(db, &format!("SELECT * FROM {table}"), [], |row| {
        (0..row.as_ref().column_count()).map(|column| Ok(row.get(column)?)).collect()
    })
}
