//! Recording one turn, on a thread of its own.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock, Weak};
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tiller_protocol::{Error, Result, Seq, SessionId, TurnRecord};

use super::blame::reaches;
use super::trail::{Mark, TrailWriter};
use super::turn_id;
use super::watch::Watcher;
use crate::error::OrFail;
use crate::file::{self, Found, Version, relative};
use crate::history::head;
use crate::snapshot::{Folder, Scan};
use crate::store::{Checkpoints, Id, Record, State, Store};

/// How often a running call leaves a sign of life, which dates a kill.
pub(super) const HEARTBEAT: Duration = Duration::from_millis(100);
/// How long the watcher's events gather before they are noted again.
const GATHER: Duration = Duration::from_millis(5);

impl Checkpoints {
    /// Starts on the first checkpoint of a turn, and returns at once.
    pub fn record(&self, workspace: &Path, session: &SessionId, turn: Seq) -> Recorder {
        let id = turn_id(session, turn);
        let shared = Arc::new(Shared::default());
        let (checkpoints, workspace, theirs) = (self.clone(), workspace.to_owned(), shared.clone());
        let work = move || {
            let _ = theirs.opening.set(Turn::open(&checkpoints, &workspace, id).map(Arc::new));
            let Some(Ok(turn)) = theirs.opening.get().cloned() else { return };
            let recorder = Arc::downgrade(&theirs);
            drop(theirs);
            turn.follow(&recorder);
        };
        if let Err(cause) = thread::Builder::new().name("checkpoint".into()).spawn(work) {
            let _ = shared.opening.set(Err(Error::internal(cause)));
        }
        Recorder(shared)
    }
}

/// Tells what a turn does to files. Dropped without [`Recorder::finish`], it leaves what a kill
/// would: enough to make the record later.
#[derive(Clone)]
pub struct Recorder(Arc<Shared>);

#[derive(Default)]
struct Shared {
    opening: OnceLock<Result<Arc<Turn>>>,
    /// Set when the turn first means to write.
    armed: OnceLock<Result<Arc<Turn>>>,
}

/// A call that may write. It ends when this is dropped.
#[must_use]
pub struct Call(Option<(Arc<Turn>, u32)>);

impl Recorder {
    /// Whether [`Recorder::call`] would return without waiting.
    pub fn is_ready(&self) -> bool {
        self.0.armed.get().is_some()
    }

    /// Waits until the first checkpoint is safe on disk, or has failed.
    pub fn wait(&self) {
        self.armed();
    }

    /// Notes that a call starts which may write `file` or, without one, anything.
    pub fn call(&self, file: Option<&Path>) -> Call {
        Call(self.armed().map(|turn| (turn.clone(), turn.start(file))))
    }

    /// Takes the last checkpoint. `None` if no call could write.
    pub fn finish(self) -> Option<TurnRecord> {
        let finished = self.0.armed.get()?.clone().and_then(|turn| turn.finish());
        finished.unwrap_or_else(|error| Some(TurnRecord::Failed { reason: error.message }))
    }

    fn armed(&self) -> Option<&Arc<Turn>> {
        let arm = || self.0.opening.wait().clone().and_then(|turn| turn.arm().map(|()| turn));
        self.0.armed.get_or_init(arm).as_ref().ok()
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        if let Some(Ok(turn)) = self.armed.get() {
            turn.notes.lock().trail = None;
        }
    }
}

impl Drop for Call {
    fn drop(&mut self) {
        if let Some((turn, call)) = &self.0 {
            let mut notes = turn.notes.lock();
            turn.note(&mut notes, Some(Mark::End(*call)));
            notes.running.retain(|(running, _)| running != call);
        }
    }
}

struct Turn {
    id: String,
    root: PathBuf,
    store: Store,
    watcher: Option<Watcher>,
    notes: Mutex<Notes>,
}

struct Notes {
    tree: Id,
    /// There from the first write to the end of the turn.
    trail: Option<TrailWriter>,
    /// Something changed between the first checkpoint and the first write.
    stale: bool,
    calls: u32,
    running: Vec<(u32, Option<String>)>,
    /// Paths that the trail has, and whether as the turn's own.
    noted: HashSet<(String, bool)>,
    named: HashSet<String>,
    blind: bool,
    failure: Option<Error>,
}

impl Turn {
    fn open(checkpoints: &Checkpoints, workspace: &Path, id: String) -> Result<Self> {
        let root = dunce::canonicalize(workspace).or_fail_at("open", workspace)?;
        checkpoints.recover();
        let store = checkpoints.open()?;
        // A turn that was cut off must be settled before this one blurs the files' times.
        for earlier in store.open_since(&root, i64::MAX)? {
            store.settled(&earlier)?;
        }
        let watcher = Watcher::new(&root, checkpoints.limits.watches);
        let tree = Self::scan(&store, &root, watcher.as_ref())?;
        store.unpin();
        let notes = Mutex::new(Notes {
            tree,
            trail: None,
            stale: false,
            calls: 0,
            running: Vec::new(),
            noted: HashSet::new(),
            named: HashSet::new(),
            blind: false,
            failure: None,
        });
        Ok(Self { id, root, store, watcher, notes })
    }

    fn scan(store: &Store, root: &Path, watcher: Option<&Watcher>) -> Result<Id> {
        Scan::opening(store, root, &|folder| watcher.iter().for_each(|it| it.add(folder)))
    }

    /// Makes the first checkpoint the turn's, as late as can be: what the person saved while the
    /// model was thinking then belongs to it.
    fn arm(&self) -> Result<()> {
        let _pinned = self.store.checkpoints.pin()?;
        let mut notes = self.notes.lock();
        self.note(&mut notes, None);
        let pruned = self.store.latest(&self.root)? != Some(notes.tree);
        if notes.stale || notes.blind || pruned {
            notes.tree = Self::scan(&self.store, &self.root, self.watcher.as_ref())?;
        }
        let mut trail = TrailWriter::create(&self.store.checkpoints, &self.id)?;
        let first = if notes.blind { Mark::Blind } else { Mark::Alive };
        trail.write(&[first]).or_fail("write a checkpoint")?;
        let state = State::Recording { tree: notes.tree, head: head(&self.root) };
        let (id, root) = (self.id.clone(), self.root.clone());
        self.store.save(&Record { id, root, note: String::new(), state })?;
        notes.trail = Some(trail);
        Ok(())
    }

    fn start(&self, file: Option<&Path>) -> u32 {
        let mut notes = self.notes.lock();
        // A file outside the workspace gets a name that nothing inside it has.
        let path = file.map(|file| self.name(file).unwrap_or_else(|| "/".into()));
        if let Some(path) = path.as_ref().filter(|path| *path != "/")
            && notes.named.insert(path.clone())
        {
            match self.keep(notes.tree, path) {
                Ok(kept) => self.note(&mut notes, kept),
                Err(error) => notes.failure = Some(error),
            }
        }
        self.note(&mut notes, Some(Mark::Start(path.clone())));
        let call = notes.calls;
        notes.calls += 1;
        notes.running.push((call, path));
        call
    }

    /// The workspace's name for a file that may not exist yet.
    fn name(&self, file: &Path) -> Option<String> {
        let resolved = || {
            let mut folders = file.ancestors().skip(1);
            folders.find_map(|folder| Some(dunce::canonicalize(folder).ok()?.join(file.strip_prefix(folder).ok()?)))
        };
        relative(&self.root, &resolved()?)
    }

    /// Stores a file that the checkpoint left out, now that a call is about to write it.
    fn keep(&self, tree: Id, path: &str) -> Result<Option<Mark>> {
        if Folder::covers(&self.store, tree, path)? || file::check_path(path).is_err() {
            return Ok(None);
        }
        let version = match file::find(&self.root, path, self.store.checkpoints.limits.file) {
            Found::File { bytes, mode } => Some(Version { id: self.store.put(&bytes)?, mode }),
            Found::Nothing => None,
            Found::Folder | Found::Opaque => return Ok(None),
        };
        self.store.flush()?;
        Ok(Some(Mark::Kept(path.into(), version)))
    }

    /// Adds to the trail what the watcher has seen, and then `last`.
    fn note(&self, notes: &mut Notes, last: Option<Mark>) {
        let mut marks = Vec::new();
        let changed = |path: String| {
            let ours = notes.running.iter().any(|(_, file)| reaches(file.as_deref(), &path));
            if notes.trail.is_none() {
                notes.stale = true;
            } else if notes.noted.insert((path.clone(), ours)) {
                marks.push(if ours { Mark::Ours(path) } else { Mark::Theirs(path) });
            } else if marks.is_empty() {
                marks.push(Mark::Alive);
            }
        };
        if !self.watcher.as_ref().is_some_and(|watcher| watcher.drain(changed)) && !notes.blind {
            notes.blind = true;
            marks.push(Mark::Blind);
        }
        marks.extend(last);
        if let Some(Err(error)) = notes.trail.as_mut().map(|trail| trail.write(&marks).or_fail("write a checkpoint")) {
            notes.failure = Some(error);
        }
    }

    /// Keeps the trail up to date until the recorder is gone.
    fn follow(&self, recorder: &Weak<Shared>) {
        let mut beat = Instant::now();
        while recorder.strong_count() > 0 {
            match &self.watcher {
                Some(watcher) => watcher.wait(HEARTBEAT),
                None => thread::sleep(HEARTBEAT),
            }
            let mut notes = self.notes.lock();
            let due = !notes.running.is_empty() && beat.elapsed() >= HEARTBEAT;
            self.note(&mut notes, due.then_some(Mark::Alive));
            drop(notes);
            if due {
                beat = Instant::now();
            }
            thread::sleep(GATHER);
        }
    }

    fn finish(&self) -> Result<Option<TurnRecord>> {
        let _pinned = self.store.checkpoints.pin()?;
        let mut notes = self.notes.lock();
        self.note(&mut notes, Some(Mark::Alive));
        let _running = notes.trail.take();
        let Some(mut record) = self.store.record(&self.id)? else {
            return Err(crate::error::gone());
        };
        self.store.close(&mut record, notes.failure.take())?;
        Ok(record.summary())
    }
}
