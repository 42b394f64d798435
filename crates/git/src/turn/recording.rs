//! One record while it is open.

use std::path::PathBuf;
use std::thread;
use std::time::{Duration, Instant};

use tiller_protocol::{Result, SkipReason, Skipped, TurnRecord};

use super::baseline::Baseline;
use super::tracker::{Ledger, OpenFile, Tracker};
use super::trail::{Mark, TrailWriter};
use crate::history::head;
use crate::store::{Checkpoints, Record, State};

/// How often a turn that is changing files leaves a sign of life, which dates a kill.
pub(super) const HEARTBEAT: Duration = Duration::from_millis(100);
/// The heartbeat while only unobserved jobs run, which they may for days.
pub(super) const JOB_HEARTBEAT: Duration = Duration::from_secs(5);

/// The turn and the folder that a record is for.
#[derive(Clone)]
pub(super) struct Target {
    pub id: String,
    pub root: PathBuf,
    /// How many bytes it may save without asking.
    pub budget: u64,
}

/// How often a recording has to be looked at.
pub(super) enum Activity {
    /// Changes are under way.
    Busy,
    /// A watcher, a job or an open file may bring one at any time.
    Waiting,
    /// Nothing can change until the next call.
    Idle,
}

pub(super) struct Recording {
    checkpoints: Checkpoints,
    target: Target,
    pub tracker: Tracker,
    baseline: Option<Baseline>,
    /// How many unobserved calls have started, and how many of them run.
    calls: u32,
    running: u32,
    has_jobs: bool,
    last_beat: Instant,
}

impl Recording {
    pub fn open(checkpoints: &Checkpoints, target: Target) -> Self {
        let ledger =
            open_ledger(checkpoints, &target).inspect_err(|error| tracing::warn!(%error, "cannot record a turn"));
        Self {
            checkpoints: checkpoints.clone(),
            tracker: Tracker::new(target.root.clone(), ledger, target.budget),
            target,
            baseline: None,
            calls: 0,
            running: 0,
            has_jobs: false,
            last_beat: Instant::now(),
        }
    }

    /// Runs `work` while nothing is pruned.
    pub fn pinned<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        if let Ok(ledger) = &self.tracker.ledger {
            ledger.store.pin();
        }
        let outcome = work(self);
        if let Ok(ledger) = &self.tracker.ledger {
            ledger.store.unpin();
        }
        outcome
    }

    /// Writes out the files as the turn left them. If that fails, a rewind cannot merge them, but still brings them back.
    pub fn flush(&self) {
        if let Ok(Ledger { store, .. }) = &self.tracker.ledger {
            let _ = store.flush();
        }
    }

    /// Makes sure of a checkpoint that has the files as they are, and names what it lacks.
    pub fn checkpoint(&mut self, prepared: Option<Baseline>) -> Vec<Skipped> {
        self.drain_watcher();
        match self.renew_baseline(prepared) {
            Ok(()) => self.baseline.iter().flat_map(|baseline| baseline.uncovered.clone()).collect(),
            Err(error) => {
                tracing::warn!(%error, "cannot take a checkpoint");
                let reason = if self.checkpoints.room() == 0 { SkipReason::DiskFull } else { SkipReason::StoreFailed };
                vec![Skipped { path: Skipped::EVERYTHING.into(), reason, changed: false }]
            }
        }
    }

    fn renew_baseline(&mut self, prepared: Option<Baseline>) -> Result<()> {
        let store = &self.tracker.ledger.as_ref().map_err(Clone::clone)?.store;
        let baseline = match (&mut self.baseline, prepared) {
            (Some(baseline), _) if self.running > 0 || !baseline.is_outdated() => return Ok(()),
            (Some(baseline), _) => baseline.scan(store).map(|()| baseline)?,
            (none, Some(prepared)) => none.insert(prepared.catch_up(store)?),
            (none, None) => none.insert(Baseline::take(store, &self.target.root)?),
        };
        for mark in baseline.marks() {
            self.tracker.mark(&mark);
        }
        Ok(())
    }

    /// Notes that an unobserved call starts, and gives its number.
    pub fn start_call(&mut self) -> u32 {
        self.drain_watcher();
        self.tracker.mark(&Mark::Start(None));
        self.running += 1;
        self.calls += 1;
        self.calls - 1
    }

    pub fn end_call(&mut self, call: u32) {
        self.drain_watcher();
        self.tracker.mark(&Mark::End(call));
        self.running -= 1;
    }

    pub fn set_has_jobs(&mut self, has_jobs: bool) {
        if std::mem::replace(&mut self.has_jobs, has_jobs) != has_jobs {
            self.tracker.mark(&Mark::Jobs(has_jobs));
        }
    }

    /// Sorts what the watcher has seen by whether a call runs, so it comes before each change to that.
    pub fn drain_watcher(&mut self) {
        let Some(baseline) = &mut self.baseline else { return };
        for mark in baseline.drain(self.running > 0, |path| self.tracker.is_pending(path)) {
            self.tracker.mark(&mark);
        }
    }

    /// Leaves a sign of life if one is due. `is_writing` says that an open file has just changed.
    pub fn heartbeat(&mut self, is_writing: bool) {
        let elapsed = self.last_beat.elapsed();
        if ((is_writing || self.running > 0) && elapsed >= HEARTBEAT) || (self.has_jobs && elapsed >= JOB_HEARTBEAT) {
            self.tracker.mark(&Mark::Alive);
            self.last_beat = Instant::now();
        }
    }

    pub fn activity(&self) -> Activity {
        if self.running > 0 || !self.tracker.is_quiet() {
            Activity::Busy
        } else if self.baseline.is_some() || self.has_jobs || self.tracker.has_pending() {
            Activity::Waiting
        } else {
            Activity::Idle
        }
    }

    pub fn id(&self) -> &str {
        &self.target.id
    }

    /// The files that have changed so far.
    pub fn changed_paths(&mut self) -> Result<Vec<String>> {
        self.drain_watcher();
        let ledger = self.tracker.ledger.as_ref().map_err(Clone::clone)?;
        let paths = ledger.store.paths_so_far(&self.target.id);
        self.flush();
        paths
    }

    /// Completes the trail, and gives the files that jobs keep open.
    pub fn settle(&mut self) -> Vec<OpenFile> {
        self.drain_watcher();
        if let Some(baseline) = self.baseline.take() {
            // Closing a watcher takes the kernel tens of milliseconds, which the turn need not wait for.
            let _ = thread::Builder::new().spawn(move || drop(baseline));
        }
        self.set_has_jobs(false);
        let open = self.tracker.settle_all();
        self.flush();
        self.tracker.mark(&Mark::Alive);
        open
    }

    /// Makes the record from the complete trail.
    pub fn close(&mut self) -> TurnRecord {
        let Target { id, root, .. } = &self.target;
        let Ledger { store, trail } = match &self.tracker.ledger {
            Ok(ledger) => ledger,
            Err(error) => return TurnRecord::Failed { reason: error.message.clone() },
        };
        let trail = trail.read(&self.checkpoints, id);
        let seen = trail.segments.len() as u32;
        let head = match store.record(id) {
            Ok(Some(Record { state: State::Recording { head, .. }, .. })) => head,
            _ => None,
        };
        // If closing fails, the record stays open, and whoever next needs it tries again from the trail.
        let closed = store.close(id, root, head.as_deref(), trail);
        let closed = closed.inspect_err(|error| tracing::warn!(%error, "cannot finish the record of a turn"));
        closed
            .ok()
            .and_then(|record| record.summary())
            .unwrap_or_else(|| TurnRecord::Kept { id: id.clone(), files: seen })
    }
}

fn open_ledger(checkpoints: &Checkpoints, Target { id, root, .. }: &Target) -> Result<Ledger> {
    checkpoints.recover();
    let store = checkpoints.open()?;
    // A turn that was cut off must be settled before this one blurs the files' times.
    for earlier in store.overlapping(root, i64::MAX)? {
        let _ = store.settled(&earlier.id);
    }
    let mut trail = TrailWriter::create(checkpoints, id)?;
    let _ = trail.write(&Mark::Alive);
    let state = State::Recording { tree: None, head: head(root) };
    store.save(&Record { id: id.clone(), root: root.clone(), note: String::new(), state })?;
    store.unpin();
    Ok(Ledger { store, trail })
}
