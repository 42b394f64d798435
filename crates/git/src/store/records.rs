//! What refers to objects: each workspace's latest checkpoint, and the records of changes.

use std::path::{Path, PathBuf};

use rusqlite::{OptionalExtension, Params};
use serde::{Deserialize, Serialize};
use tiller_protocol::{Error, Result, TurnRecord};

use super::{Id, Store};
use crate::changeset::Changeset;
use crate::error::{OrFail, gone};
use crate::file::now;
use crate::worktree::Settled;

pub(crate) struct Record {
    pub id: String,
    pub root: PathBuf,
    /// The caller's own words.
    pub note: String,
    pub state: State,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum State {
    /// A turn runs, or was cut off. `head` is the commit that it started on.
    Recording {
        tree: Id,
        head: Option<String>,
    },
    /// Files are being changed, or some were when Tiller was killed.
    Applying(Changeset),
    Done(Changeset),
    Failed(String),
    /// What the merges of a worktree have settled so far.
    Settled(Settled),
}

impl Record {
    pub fn summary(&self) -> Option<TurnRecord> {
        match &self.state {
            State::Done(changes) => Some(TurnRecord::Kept { id: self.id.clone(), files: changes.files.len() as u32 }),
            State::Failed(reason) => Some(TurnRecord::Failed { reason: reason.clone() }),
            State::Recording { .. } | State::Applying(_) | State::Settled(_) => None,
        }
    }
}

impl Store {
    pub fn latest(&self, root: &Path) -> Result<Option<Id>> {
        let select = "SELECT tree FROM latest WHERE root = ?";
        let tree = self.db.lock().query_row(select, [root.to_string_lossy()], |row| row.get(0));
        Ok(tree.optional().or_fail("read a checkpoint")?.map(Id))
    }

    pub fn set_latest(&self, root: &Path, tree: Id) -> Result<()> {
        self.flush()?;
        self.write("REPLACE INTO latest VALUES (?, ?, ?)", (root.to_string_lossy(), tree.0, now()))
    }

    /// Returns once the record, and all that it refers to, would outlast a power cut.
    pub fn save(&self, record: &Record) -> Result<()> {
        self.flush()?;
        let open = matches!(record.state, State::Recording { .. } | State::Applying(_));
        let state = serde_json::to_string(&record.state).map_err(Error::internal)?;
        let row = (&record.id, record.root.to_string_lossy(), open, now(), &record.note, state);
        self.write("PRAGMA synchronous = FULL", ())?;
        self.write("REPLACE INTO records VALUES (?, ?, ?, ?, ?, ?)", row)?;
        self.write("PRAGMA synchronous = NORMAL", ())
    }

    pub fn forget(&self, id: &str) -> Result<()> {
        self.write("DELETE FROM records WHERE id = ?", [id])
    }

    pub fn record(&self, id: &str) -> Result<Option<Record>> {
        let select = "SELECT root, note, state FROM records WHERE id = ?";
        let row: Option<(String, String, String)> =
            (self.db.lock()).query_row(select, [id], |row| row.try_into()).optional().or_fail("read a checkpoint")?;
        let Some((root, note, state)) = row else { return Ok(None) };
        let state = serde_json::from_str(&state).map_err(|_| gone())?;
        Ok(Some(Record { id: id.to_owned(), root: root.into(), note, state }))
    }

    /// The ids of the records of `root` that are open, or were still open at `time`.
    pub fn open_since(&self, root: &Path, time: i64) -> Result<Vec<String>> {
        let select = "SELECT id FROM records WHERE root = ?1 AND open = 1
            UNION ALL SELECT id FROM records WHERE root = ?1 AND open = 0 AND time >= ?2";
        (self.db.lock().prepare(select))
            .and_then(|mut ids| ids.query_map((root.to_string_lossy(), time), |row| row.get(0))?.collect())
            .or_fail("read the checkpoints")
    }

    /// The id, root and time of each finished record of a merge or a revert, newest first.
    pub fn lasting(&self) -> Result<Vec<(String, PathBuf, i64)>> {
        let select = "SELECT id, root, time FROM records
            WHERE open = 0 AND (id GLOB 'merge-*' OR id GLOB 'revert-*') ORDER BY time DESC";
        let read = |row: &rusqlite::Row| Ok((row.get(0)?, row.get::<_, String>(1)?.into(), row.get(2)?));
        (self.db.lock().prepare(select))
            .and_then(|mut rows| rows.query_map((), read)?.collect())
            .or_fail("read the checkpoints")
    }

    pub(super) fn write(&self, statement: &str, values: impl Params) -> Result<()> {
        self.db.lock().execute(statement, values).map(drop).or_fail("write a checkpoint")
    }
}
