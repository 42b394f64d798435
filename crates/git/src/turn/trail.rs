//! A turn's trail: a file of JSON lines, locked for as long as the turn runs.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::io::{self, Write};

use serde::{Deserialize, Serialize};
use tiller_protocol::{Result, SkipReason, text};

use crate::changeset::Evidence;
use crate::error::{OrFail, Verb};
use crate::file::{Version, now};
use crate::store::{Checkpoints, Id, Lock};

const LOCK_SUFFIX: &str = "-live";

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Mark {
    /// What a path held as the turn was about to change it, and since when.
    Saved {
        path: String,
        version: Option<Version>,
        changed: i64,
    },
    /// The change to this path that is under way cannot be taken back.
    Unsaved(String, SkipReason),
    /// What the path held after the turn's change. `shared` if someone else came in between.
    Settled {
        path: String,
        version: Option<Version>,
        shared: bool,
    },
    /// The path's last change came while the file had long been open, so it may be someone else's.
    Doubtful(String),
    /// Only the permissions of a file changed.
    Mode {
        path: String,
        before: u32,
        after: u32,
    },
    /// The turn wrote in this folder, which tools rebuild.
    Rebuildable(String),

    /// The trees of the workspace, whose name is empty, and of its git folder if that lies outside.
    Checkpoint(Vec<(String, Id)>),
    /// An unobserved call started. Only version 0.1.0 named a file.
    Start(Option<String>),
    /// An unobserved call ended. Calls are counted from 0, in the order in which they started.
    End(u32),
    /// Whether unobserved jobs run from here on.
    Jobs(bool),
    /// The watcher saw this path change during an unobserved call.
    Ours(String),
    Theirs(String),
    /// The watcher missed something.
    Blind,
    Alive,
    /// Version 0.1.0's form of `Saved`.
    Kept(String, Option<Version>),
}

pub(super) struct TrailWriter {
    file: fs::File,
    /// The lines that a full disk has not taken yet.
    unwritten: Vec<u8>,
    /// The lock that shows the turn to be running. It is on a file of its own, since on Windows nobody else can read a
    /// file that is locked.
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
        live.lock().or_fail(|| text!("doing-lock-checkpoint"))?;
        let file = checkpoints.file(&name(id))?;
        let lock_path = checkpoints.path(&lock_name(id));
        Ok(Self { file, unwritten: Vec::new(), _live: Lock(live), lock_path })
    }

    /// A mark that fails to be written goes out with the next.
    pub fn write(&mut self, mark: &Mark) -> io::Result<()> {
        serde_json::to_writer(&mut self.unwritten, &(now(), mark))?;
        self.unwritten.push(b'\n');
        while !self.unwritten.is_empty() {
            let written = self.file.write(&self.unwritten)?;
            if written == 0 {
                return Err(io::ErrorKind::WriteZero.into());
            }
            self.unwritten.drain(..written);
        }
        Ok(())
    }

    /// All that was given to it, written or not.
    pub fn read(&self, checkpoints: &Checkpoints, id: &str) -> Trail {
        let mut bytes = fs::read(checkpoints.path(&name(id))).unwrap_or_default();
        bytes.extend(&self.unwritten);
        Trail::default().parse(&bytes)
    }
}

#[derive(Default)]
pub(crate) struct Trail {
    /// The changes that the tracker saw, oldest first.
    pub(super) segments: BTreeMap<String, Vec<Segment>>,
    pub(super) rebuildable: Vec<String>,
    pub(super) intervals: Vec<Interval>,
    /// The unobserved calls.
    pub(super) calls: Vec<Span>,
    pub(super) jobs: Vec<Span>,
    pub(super) blind: bool,
    /// When the trail was begun.
    pub(super) first: i64,
    /// The last moment at which the turn is known to have run.
    pub(super) last: i64,
}

/// One change to a path, with nobody else's in it.
#[derive(Clone, Default)]
pub(super) struct Segment {
    pub before: Option<Version>,
    /// What the change left. It is not known while the span has no end.
    pub after: Option<Version>,
    pub span: Span,
    /// When the path came to hold `before`.
    pub since: i64,
    pub shared: bool,
    pub unsaved: Option<SkipReason>,
    pub evidence: Evidence,
}

/// The time from one checkpoint to the next.
#[derive(Default)]
pub(super) struct Interval {
    pub start: i64,
    pub trees: Vec<(String, Id)>,
    pub ours: HashSet<String>,
    pub theirs: HashSet<String>,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Span {
    pub start: i64,
    /// Absent if it still runs, or the turn was cut off meanwhile.
    pub end: Option<i64>,
}

impl Trail {
    /// `tree` is the checkpoint that the turn's record names, if it names one.
    pub fn read(checkpoints: &Checkpoints, id: &str, tree: Option<Id>) -> Self {
        let first = tree.map(|tree| Interval { trees: vec![(String::new(), tree)], ..Interval::default() });
        let trail = Self { intervals: Vec::from_iter(first), ..Self::default() };
        trail.parse(&fs::read(checkpoints.path(&name(id))).unwrap_or_default())
    }

    /// A line that a crash cut short is passed over.
    fn parse(mut self, bytes: &[u8]) -> Self {
        for line in bytes.split(|&byte| byte == b'\n') {
            if let Ok((time, mark)) = serde_json::from_slice(line) {
                self.apply(time, mark);
            }
        }
        self
    }

    fn apply(&mut self, time: i64, mark: Mark) {
        if self.first == 0 {
            self.first = time;
        }
        self.last = time;
        let span = Span { start: time, end: None };
        match mark {
            Mark::Saved { path, version, changed } => {
                let segments = self.segments.entry(path).or_default();
                // One that never settled was refused, since its mark could not be written in time.
                segments.pop_if(|last| last.span.end.is_none());
                segments.push(Segment { before: version, span, since: changed, ..Segment::default() });
            }
            Mark::Kept(path, version) => self.apply(time, Mark::Saved { path, version, changed: 0 }),
            Mark::Unsaved(path, reason) => {
                if let Some(segment) = self.unsettled(&path) {
                    segment.unsaved = Some(reason);
                }
            }
            Mark::Doubtful(path) => {
                if let Some(segment) = self.unsettled(&path).filter(|segment| segment.before.is_some()) {
                    segment.evidence = Evidence::DuringCommand;
                }
            }
            Mark::Settled { path, version, shared } => {
                if let Some(segment) = self.unsettled(&path) {
                    segment.after = version;
                    segment.shared = shared;
                    segment.span.end = Some(time);
                }
            }
            Mark::Mode { path, before, after } => {
                let [before, after] = [before, after].map(|mode| Some(Version::mode_only(mode)));
                let span = Span { end: Some(time), ..span };
                self.segments.entry(path).or_default().push(Segment { before, after, span, ..Segment::default() });
            }
            Mark::Rebuildable(folder) => self.forget_new_files_in(folder),
            Mark::Checkpoint(trees) => self.intervals.push(Interval { start: time, trees, ..Interval::default() }),
            Mark::Start(_) => self.calls.push(span),
            Mark::End(call) => end(self.calls.get_mut(call as usize), time),
            Mark::Jobs(true) => self.jobs.push(span),
            Mark::Jobs(false) => end(self.jobs.last_mut(), time),
            Mark::Ours(path) => {
                if let Some(interval) = self.intervals.last_mut() {
                    interval.ours.insert(path);
                }
            }
            Mark::Theirs(path) => {
                if let Some(interval) = self.intervals.last_mut() {
                    interval.theirs.insert(path);
                }
            }
            Mark::Blind => self.blind = true,
            Mark::Alive => {}
        }
    }

    fn unsettled(&mut self, path: &str) -> Option<&mut Segment> {
        self.segments.get_mut(path)?.last_mut().filter(|segment| segment.span.end.is_none())
    }

    /// A tool may begin to fill its folder before it marks it as its own. To remove only those files would break it.
    fn forget_new_files_in(&mut self, folder: String) {
        let is_new =
            |_: &String, segments: &mut Vec<Segment>| segments.first().is_some_and(|first| first.before.is_none());
        // `0` is the character after `/`.
        self.segments.extract_if(format!("{folder}/")..format!("{folder}0"), is_new).for_each(drop);
        self.segments.extract_if(folder.clone()..=folder.clone(), is_new).for_each(drop);
        self.rebuildable.push(folder);
    }

    pub fn trees(&self) -> impl Iterator<Item = Id> {
        self.intervals.iter().flat_map(|interval| &interval.trees).map(|(_, tree)| *tree)
    }

    pub fn versions(&self) -> impl Iterator<Item = Version> {
        self.segments.values().flatten().flat_map(|segment| [segment.before, segment.after]).flatten()
    }

    /// The id of the record that a file among the trails belongs to.
    pub fn record_of(file_name: &str) -> &str {
        file_name.strip_suffix(LOCK_SUFFIX).unwrap_or(file_name)
    }

    pub(super) fn is_live(checkpoints: &Checkpoints, id: &str) -> Result<bool> {
        let path = checkpoints.path(&lock_name(id));
        match fs::File::open(&path) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(false),
            opened => Ok(opened.or_fail_at(Verb::Open, &path)?.try_lock_shared().is_err()),
        }
    }
}

fn end(span: Option<&mut Span>, time: i64) {
    if let Some(span) = span {
        span.end = Some(time);
    }
}

fn name(id: &str) -> String {
    format!("trails/{id}")
}

/// The name of a trail's lock. A lock that a crash left behind is pruned with the trails.
fn lock_name(id: &str) -> String {
    format!("trails/{id}{LOCK_SUFFIX}")
}
