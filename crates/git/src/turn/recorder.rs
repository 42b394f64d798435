//! A session's recorder: it knows which record is open, and keeps it up to date from a thread of its own.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock, Weak};
use std::thread::{self, Thread};
use std::time::Duration;

use parking_lot::Mutex;
use tiller_protocol::{Seq, SessionId, Skipped, TurnRecord};
use tiller_sandbox::FileCall;

use super::baseline::Baseline;
use super::recording::{Activity, Recording, Target};
use super::tracker::{OpenFile, Unsaved, Writer};
use super::{later_id, turn_id};
use crate::store::Checkpoints;

/// How soon after a command's last change the file is read. A save of the person's within that time counts as the turn's.
const TICK: Duration = Duration::from_millis(25);
/// How often files are looked at that stay open.
const SLOW_TICK: Duration = Duration::from_millis(250);
/// How many files are read at a time. A command's calls wait meanwhile.
const BATCH: usize = 16;

/// Records what a session's turns do to files. Its methods block, but for [`Recorder::begin`]. A turn that is never
/// finished leaves enough to make its record later.
#[derive(Clone)]
pub struct Recorder(Arc<Owner>);

/// Ends the open record when the last handle goes, whoever is still looking at it.
struct Owner(Arc<Shared>);

struct Shared {
    checkpoints: Checkpoints,
    turn: Mutex<Option<Arc<Turn>>>,
    state: Mutex<State>,
    follower: OnceLock<Option<Thread>>,
}

struct Turn {
    target: Target,
    /// The turn's record has been opened.
    has_written: AtomicBool,
    prepared: Mutex<Option<Baseline>>,
}

#[derive(Default)]
struct State {
    recording: Option<Recording>,
    /// Where the changes of background jobs go until a turn writes.
    later: Option<Target>,
    unobserved_jobs: usize,
}

/// A call or a job that may write. It ends when this is dropped, which blocks.
#[must_use]
pub struct Call {
    shared: Arc<Shared>,
    kind: Kind,
}

enum Kind {
    FileTool(PathBuf),
    Observed,
    Unobserved { record: String, number: u32 },
    UnobservedJob,
}

impl Checkpoints {
    pub fn recorder(&self) -> Recorder {
        let shared = Shared {
            checkpoints: self.clone(),
            turn: Mutex::default(),
            state: Mutex::default(),
            follower: OnceLock::new(),
        };
        Recorder(Arc::new(Owner(Arc::new(shared))))
    }
}

impl Recorder {
    /// Starts a turn, which may save `budget` bytes without asking. It has no record until it writes.
    pub fn begin(&self, workspace: &Path, session: &SessionId, turn: Seq, budget: u64) {
        let root = tiller_io::canonicalize(workspace).unwrap_or_else(|_| workspace.into());
        let target = Target { id: turn_id(session, turn), root, budget };
        *self.shared().turn.lock() =
            Some(Arc::new(Turn { target, has_written: false.into(), prepared: Mutex::default() }));
    }

    /// Takes most of the time of [`Recorder::checkpoint`] ahead of it, on a thread of its own.
    pub fn prepare_checkpoint(&self) {
        let Some(turn) = self.shared().turn.lock().clone() else { return };
        let checkpoints = self.shared().checkpoints.clone();
        let prepare = move || {
            let mut prepared = turn.prepared.lock();
            if prepared.is_none() && !turn.has_written.load(Relaxed) {
                *prepared = checkpoints.open().and_then(|store| Baseline::take(&store, &turn.target.root)).ok();
            }
        };
        // Without this thread, `checkpoint` does the whole scan itself.
        let _ = thread::Builder::new().name("checkpoint".into()).spawn(prepare);
    }

    /// Saves what a file tool is about to write or delete. With `may_lose`, it goes on past what cannot be saved.
    pub fn file_tool(&self, path: &Path, may_lose: &dyn Fn(&Path) -> bool) -> Result<Call, Unsaved> {
        let path = resolve_folders(path);
        let call = self.call(Kind::FileTool(path.clone()));
        let save = |recording: &mut Recording| {
            recording.drain_watcher();
            recording.tracker.before_tool(&path, Writer { caller: None, may_lose })
        };
        self.shared().in_turn(save).unwrap_or(Ok(())).map(|()| call)
    }

    /// Notes that a command starts whose changes come to [`Recorder::observe`].
    pub fn observed_call(&self) -> Call {
        self.shared().in_turn(|_| {});
        self.call(Kind::Observed)
    }

    /// Saves what a confined process is about to change.
    pub fn observe(
        &self,
        FileCall { operation, caller, .. }: &FileCall,
        may_lose: &dyn Fn(&Path) -> bool,
    ) -> Result<(), Unsaved> {
        let shared = self.shared();
        let mut state = shared.state.lock();
        if state.recording.is_none() {
            shared.open_later(&mut state, Vec::new());
        }
        let Some(recording) = &mut state.recording else { return Ok(()) };
        if recording.tracker.is_known_rebuildable(operation) {
            return Ok(());
        }
        shared.wake();
        recording
            .pinned(|recording| recording.tracker.before_call(operation, Writer { caller: Some(caller), may_lose }))
    }

    /// Makes sure of a checkpoint for an unobserved call, and names what that has no copy of.
    pub fn checkpoint(&self) -> Vec<Skipped> {
        let turn = self.shared().turn.lock().clone();
        let prepared = turn.and_then(|turn| turn.prepared.lock().take());
        self.shared().in_turn(|recording| recording.checkpoint(prepared)).unwrap_or_default()
    }

    /// Notes that a call starts which may change anything. [`Recorder::checkpoint`] comes first.
    pub fn unobserved_call(&self) -> Call {
        let start = |recording: &mut Recording| (recording.id().to_owned(), recording.start_call());
        let (record, number) = self.shared().in_turn(start).unwrap_or_default();
        self.call(Kind::Unobserved { record, number })
    }

    /// Notes that such a call has left a job running.
    pub fn unobserved_job(&self) -> Call {
        let mut state = self.shared().state.lock();
        state.unobserved_jobs += 1;
        state.note_jobs();
        self.call(Kind::UnobservedJob)
    }

    pub fn has_unobserved_jobs(&self) -> bool {
        self.shared().state.lock().unobserved_jobs > 0
    }

    /// The id of the running turn's record, once a call of it could write.
    pub fn record_id(&self) -> Option<String> {
        let turn = self.shared().turn.lock().clone()?;
        turn.has_written.load(Relaxed).then(|| turn.target.id.clone())
    }

    /// The files that the open record has changed so far, as [`Checkpoints::changed_paths`] names them.
    pub fn changed_paths(&self) -> tiller_protocol::Result<Vec<String>> {
        self.shared().with_recording(Recording::changed_paths).unwrap_or(Ok(Vec::new()))
    }

    /// Ends the turn. `None` if no call of it could write.
    pub fn finish(&self) -> Option<TurnRecord> {
        let shared = self.shared();
        let turn = shared.turn.lock().take().filter(|turn| turn.has_written.load(Relaxed))?;
        let mut state = shared.state.lock();
        let (record, open_files) = close(state.recording.take()?);
        state.later = Some(Target { id: later_id(&turn.target.id), ..turn.target.clone() });
        if !open_files.is_empty() || state.unobserved_jobs > 0 {
            shared.open_later(&mut state, open_files);
        }
        Some(record)
    }

    fn shared(&self) -> &Arc<Shared> {
        &self.0.0
    }

    fn call(&self, kind: Kind) -> Call {
        Call { shared: self.shared().clone(), kind }
    }
}

impl State {
    /// Tells the open record whether unobserved jobs run.
    fn note_jobs(&mut self) {
        if let Some(recording) = &mut self.recording {
            recording.set_has_jobs(self.unobserved_jobs > 0);
        }
    }
}

impl Shared {
    /// Works on the turn's record, which from now on takes the changes of earlier jobs too.
    fn in_turn<T>(self: &Arc<Self>, work: impl FnOnce(&mut Recording) -> T) -> Option<T> {
        let turn = self.turn.lock().clone();
        let mut state = self.state.lock();
        if let Some(turn) = turn.filter(|turn| !turn.has_written.load(Relaxed)) {
            turn.has_written.store(true, Relaxed);
            let open_files = state.recording.take().map(|earlier| close(earlier).1).unwrap_or_default();
            self.open(&mut state, turn.target.clone(), open_files);
        } else if state.recording.is_none() {
            self.open_later(&mut state, Vec::new());
        }
        self.wake();
        Some(state.recording.as_mut()?.pinned(work))
    }

    fn open_later(self: &Arc<Self>, state: &mut State, open_files: Vec<OpenFile>) {
        if let Some(later) = state.later.take() {
            self.open(state, later, open_files);
            self.wake();
        }
    }

    fn open(&self, state: &mut State, target: Target, open_files: Vec<OpenFile>) {
        let has_jobs = state.unobserved_jobs > 0;
        state.recording.insert(Recording::open(&self.checkpoints, target)).pinned(|recording| {
            recording.tracker.take_over(open_files);
            if has_jobs {
                recording.checkpoint(None);
                recording.set_has_jobs(true);
            }
        });
    }

    fn with_recording<T>(&self, work: impl FnOnce(&mut Recording) -> T) -> Option<T> {
        Some(self.state.lock().recording.as_mut()?.pinned(work))
    }

    /// Settles the changes that are over, of those at least `age` old.
    fn settle_due(&self, age: Duration) {
        let due = self.with_recording(|recording| {
            recording.drain_watcher();
            recording.heartbeat(false);
            recording.tracker.due(age)
        });
        for names in due.unwrap_or_default().chunks(BATCH) {
            self.with_recording(|recording| {
                let mut is_writing = false;
                for name in names {
                    is_writing |= recording.tracker.settle_if_done(name);
                }
                recording.heartbeat(is_writing);
            });
        }
        self.with_recording(|recording| recording.flush());
    }

    /// Wakes the thread that settles changes, and starts it if need be. Without that thread, changes are settled as
    /// their commands end.
    fn wake(self: &Arc<Self>) {
        let start = || {
            let shared = Arc::downgrade(self);
            let follower = thread::Builder::new().name("recorder".into()).spawn(move || follow(&shared));
            follower.ok().map(|follower| follower.thread().clone())
        };
        self.follower.get_or_init(start).iter().for_each(Thread::unpark);
    }
}

fn follow(recorder: &Weak<Shared>) {
    loop {
        thread::sleep(TICK);
        let Some(shared) = recorder.upgrade() else { return };
        shared.settle_due(TICK);
        let activity = shared.state.lock().recording.as_ref().map_or(Activity::Idle, Recording::activity);
        drop(shared);
        match activity {
            Activity::Busy => {}
            Activity::Waiting => thread::park_timeout(SLOW_TICK),
            Activity::Idle => thread::park(),
        }
    }
}

fn close(mut recording: Recording) -> (TurnRecord, Vec<OpenFile>) {
    recording.pinned(|recording| {
        let open_files = recording.settle();
        (recording.close(), open_files)
    })
}

/// `path` with the links resolved in those of its folders that exist.
fn resolve_folders(path: &Path) -> PathBuf {
    let mut folders = path.ancestors().skip(1);
    let resolved =
        folders.find_map(|folder| Some(tiller_io::canonicalize(folder).ok()?.join(path.strip_prefix(folder).ok()?)));
    resolved.unwrap_or_else(|| path.into())
}

impl Drop for Owner {
    fn drop(&mut self) {
        if let Some(mut recording) = self.0.state.lock().recording.take() {
            recording.pinned(Recording::settle);
        }
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        self.follower.get().into_iter().flatten().for_each(Thread::unpark);
    }
}

impl Drop for Call {
    fn drop(&mut self) {
        match &self.kind {
            Kind::Observed => self.shared.settle_due(Duration::ZERO),
            Kind::FileTool(path) => {
                self.shared.with_recording(|recording| {
                    recording.drain_watcher();
                    recording.tracker.settle_tool(path);
                    recording.flush();
                });
            }
            Kind::Unobserved { record, number } => {
                self.shared.with_recording(|recording| {
                    if recording.id() == record {
                        recording.end_call(*number);
                    }
                });
            }
            Kind::UnobservedJob => {
                let mut state = self.shared.state.lock();
                state.unobserved_jobs -= 1;
                state.note_jobs();
            }
        }
    }
}
