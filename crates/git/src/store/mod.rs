//! The checkpoint store: one SQLite file of objects named by their hash, beside the records that
//! refer to them. Large objects are files beside it. It is shared by all workspaces, so a worktree's
//! files cost nothing twice.

mod damage;
mod large;
mod lock;
mod objects;
mod projects;
mod prune;
mod records;
mod space;

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use rusqlite::Connection;
use tiller_protocol::{Error, ErrorCode, Result, text};

pub use self::damage::StoreHealth;
use self::damage::is_damage;
pub(crate) use self::large::Sharing;
pub(crate) use self::lock::Lock;
pub(crate) use self::objects::Id;
use self::objects::Pending;
pub(crate) use self::records::{Record, State};
use crate::cli::{Sandbox, no_sandbox};
use crate::error::{Doing, OrFail, Verb};

const VERSION: u32 = 1;
const SCHEMA: &str = "
    PRAGMA page_size = 16384;
    PRAGMA auto_vacuum = INCREMENTAL;
    PRAGMA journal_mode = WAL;
    BEGIN;
    CREATE TABLE objects (id BLOB NOT NULL UNIQUE, data BLOB NOT NULL);
    CREATE TABLE latest (root TEXT PRIMARY KEY, tree BLOB NOT NULL, time INTEGER NOT NULL);
    CREATE TABLE records (
        id TEXT PRIMARY KEY,
        root TEXT NOT NULL,
        open INTEGER NOT NULL,
        time INTEGER NOT NULL,
        note TEXT NOT NULL,
        state TEXT NOT NULL
    );
    CREATE INDEX records_by_root ON records (root, open, time);
    PRAGMA user_version = 1;
    COMMIT;";

/// The checkpoints under one home. Any number of threads and processes may use them at once.
#[derive(Clone)]
pub struct Checkpoints {
    home: Arc<Path>,
    pub(crate) limits: Limits,
    pub(crate) fault_point: fn(),
    pub(crate) sandbox: Sandbox,
}

/// The most that one checkpoint may cost. The person is asked about what does not fit.
#[derive(Clone, Copy)]
pub struct Limits {
    pub time: Duration,
    /// How many files and folders it may hold.
    pub entries: u64,
    /// Bytes read from files that changed since the checkpoint before.
    pub bytes: u64,
    /// The largest file to read. It is also the largest that the database holds.
    pub file: u64,
    /// How many folders to watch during a turn. The person's editor draws on the system's limit too. Past this number,
    /// file times alone tell whose a change is.
    pub watches: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self { time: Duration::from_secs(4), entries: 250_000, bytes: 1 << 30, file: 32 << 20, watches: 20_000 }
    }
}

impl Checkpoints {
    pub fn new(home: &Path) -> Self {
        Self { home: home.into(), limits: Limits::default(), fault_point: || {}, sandbox: no_sandbox() }
    }

    pub fn with_limits(self, limits: Limits) -> Self {
        Self { limits, ..self }
    }

    /// `fault_point` is called before each file of a change is touched, where a test may crash.
    pub fn with_fault_point(self, fault_point: fn()) -> Self {
        Self { fault_point, ..self }
    }

    /// Sets the sandbox for git. Without one, whatever needs a filter, a hook or a fetch is refused.
    pub fn with_sandbox(self, sandbox: Sandbox) -> Self {
        Self { sandbox, ..self }
    }

    pub(crate) fn home(&self) -> &Path {
        &self.home
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.home.join("checkpoints").join(name)
    }

    /// Opens a file of the store, and makes it if need be.
    pub(crate) fn file(&self, name: &str) -> Result<File> {
        let path = self.path(name);
        let open = || File::options().read(true).append(true).create(true).open(&path);
        let with_folder = |_| path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| open());
        open().or_else(with_folder).or_fail_at(Verb::Open, &path)
    }

    /// Waits for the lock called `name`.
    pub(crate) fn lock(&self, name: &str) -> Result<Lock> {
        let file = self.file(&format!("locks/{name}"))?;
        file.lock().or_fail(|| text!("doing-lock-checkpoints"))?;
        Ok(Lock(file))
    }

    /// Waits until no other rewind, merge or revert is changing the files of `root`.
    pub(crate) fn lock_root(&self, root: &Path) -> Result<Lock> {
        self.lock(&Id::of(root.as_os_str().as_encoded_bytes()).to_string())
    }

    /// Opens the store. It starts out pinned, which holds pruning off.
    pub(crate) fn open(&self) -> Result<Store> {
        let pin = self.file("locks/prune")?;
        pin.lock_shared().or_fail(|| text!("doing-lock-checkpoints"))?;
        let pin = Lock(pin);
        let db = Mutex::new(self.connect()?);
        Ok(Store { db, pending: Mutex::default(), checkpoints: self.clone(), pin })
    }

    fn connect(&self) -> Result<Connection> {
        let doing = || text!("doing-open-checkpoints");
        let _alone = self.lock("schema")?;
        let mut db = Connection::open(self.path("objects.db")).or_fail(doing)?;
        db.busy_timeout(Duration::from_secs(30)).or_fail(doing)?;
        let version = match set_up(&db) {
            Err(cause) if is_damage(&cause) => {
                self.repair(&mut db)?;
                set_up(&db)
            }
            outcome => outcome,
        };
        if version.or_fail(doing)? != VERSION {
            let message = text!("checkpoints-too-new");
            return Err(Error::new(ErrorCode::Storage, message));
        }
        self.restore_salvage(&db)?;
        Ok(db)
    }
}

/// Gives a new database its tables, and tells the format's version.
fn set_up(db: &Connection) -> rusqlite::Result<u32> {
    let version = || db.pragma_query_value(None, "user_version", |row| row.get(0));
    if version()? == 0 {
        db.execute_batch(SCHEMA)?;
    }
    db.execute_batch("PRAGMA synchronous = NORMAL; PRAGMA journal_size_limit = 4194304")?;
    version()
}

pub(crate) struct Store {
    db: Mutex<Connection>,
    pending: Mutex<Pending>,
    pub checkpoints: Checkpoints,
    pin: Lock,
}

impl Store {
    /// Lets pruning go on. From here on, only what a record refers to is sure to stay.
    pub fn unpin(&self) {
        let _ = self.pin.0.unlock();
    }

    /// Trades the pin for the store alone, unless somebody else has it pinned.
    fn try_take_alone(&self) -> bool {
        self.unpin();
        self.pin.0.try_lock().is_ok()
    }

    /// Holds pruning off again.
    pub fn pin(&self) {
        let _ = self.pin.0.lock_shared();
    }

    /// Runs `work`. If it meets damage, the database is repaired and it runs once more.
    fn with_db<T>(&self, doing: Doing, mut work: impl FnMut(&mut Connection) -> rusqlite::Result<T>) -> Result<T> {
        let mut db = self.db.lock();
        let outcome = match work(&mut db) {
            Err(cause) if is_damage(&cause) => {
                let _alone = self.checkpoints.lock("schema")?;
                self.checkpoints.repair(&mut db)?;
                work(&mut db)
            }
            outcome => outcome,
        };
        outcome.or_fail(doing)
    }
}
