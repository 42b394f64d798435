//! A turn's trail: a file of JSON lines, locked for as long as the turn runs.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::io::{self, Write};

use serde::{Deserialize, Serialize};
use tiller_protocol::Result;

use crate::error::OrFail;
use crate::file::{Version, now};
use crate::store::{Checkpoints, Lock};

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Mark {
    /// A call started. With a path, it writes that file alone.
    Start(Option<String>),
    /// A call ended. They are counted from 0, as they started.
    End(u32),
    /// The watcher saw this path change during a call that could have changed it.
    Ours(String),
    Theirs(String),
    /// The watcher missed something.
    Blind,
    /// What a file that the checkpoint leaves out held before a call wrote it.
    Kept(String, Option<Version>),
    Alive,
}

pub(super) struct TrailWriter {
    file: fs::File,
    /// On a file of its own, since on Windows nobody else can read a file that is locked.
    _live: Lock,
    lock_path: std::path::PathBuf,
}

impl Drop for TrailWriter {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.lock_path);
    }
}

impl TrailWriter {
    pub fn create(checkpoints: &Checkpoints, id: &str) -> Result<Self> {
        let live = checkpoints.file(&lock_name(id))?;
        live.lock().or_fail("lock a checkpoint")?;
        Ok(Self { _live: Lock(live), file: checkpoints.file(&name(id))?, lock_path: checkpoints.path(&lock_name(id)) })
    }

    pub fn write(&mut self, marks: &[Mark]) -> io::Result<()> {
        let (time, mut lines) = (now(), Vec::new());
        for mark in marks {
            serde_json::to_writer(&mut lines, &(time, mark))?;
            lines.push(b'\n');
        }
        self.file.write_all(&lines)
    }
}

#[derive(Default)]
pub(crate) struct Trail {
    pub(super) calls: Vec<Span>,
    pub(super) ours: HashSet<String>,
    pub(super) theirs: HashSet<String>,
    pub(super) blind: bool,
    pub kept: BTreeMap<String, Option<Version>>,
    /// The last moment at which the turn is known to have run.
    pub(super) last: i64,
}

pub(super) struct Span {
    pub start: i64,
    /// Absent if the turn was cut off during the call.
    pub end: Option<i64>,
    pub file: Option<String>,
}

impl Trail {
    /// A line that a crash cut short is passed over.
    pub fn read(checkpoints: &Checkpoints, id: &str) -> Self {
        let bytes = fs::read(checkpoints.path(&name(id))).unwrap_or_default();
        let mut trail = Self::default();
        for line in bytes.split(|&byte| byte == b'\n') {
            let Ok((time, mark)) = serde_json::from_slice(line) else { continue };
            trail.last = time;
            match mark {
                Mark::Start(file) => trail.calls.push(Span { start: time, end: None, file }),
                Mark::End(call) => {
                    if let Some(span) = trail.calls.get_mut(call as usize) {
                        span.end = Some(time);
                    }
                }
                Mark::Ours(path) => drop(trail.ours.insert(path)),
                Mark::Theirs(path) => drop(trail.theirs.insert(path)),
                Mark::Blind => trail.blind = true,
                Mark::Kept(path, version) => drop(trail.kept.entry(path).or_insert(version)),
                Mark::Alive => {}
            }
        }
        trail
    }

    pub(super) fn is_live(checkpoints: &Checkpoints, id: &str) -> Result<bool> {
        let path = checkpoints.path(&lock_name(id));
        match fs::File::open(&path) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(false),
            opened => Ok(opened.or_fail_at("open", &path)?.try_lock_shared().is_err()),
        }
    }
}

fn name(id: &str) -> String {
    format!("trails/{id}")
}

/// One that a crash left behind is pruned with the trails.
fn lock_name(id: &str) -> String {
    format!("trails/{id}-live")
}
