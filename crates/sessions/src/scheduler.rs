//! Runs each [`ScheduledJob`] when something that it cares about changes, or when it is next due. Nothing else polls.

use std::{convert::Infallible, sync::Arc, time::Duration};

use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use tiller_protocol::{Error, Result, Time, text};
use tiller_store::{Change, Store};
use tokio::sync::broadcast::{Receiver, error::RecvError};

use crate::Tasks;

/// Timers stand still while the machine sleeps, so a wait for a time of day reads the clock this often.
const CLOCK_CHECK: Duration = Duration::from_secs(30);
/// Names a file that holds the present time, so that tests can move the clock.
const CLOCK_FILE: &str = "TILLER_CLOCK_FILE";
const CLOCK_FILE_CHECK: Duration = Duration::from_millis(100);
const RETRY_AFTER_FAILURE: Duration = Duration::from_secs(5);

/// Work that recurs. A job never overlaps itself, and a slow one holds up no other.
pub trait ScheduledJob: Send + Sync {
    /// For the log.
    fn name(&self) -> &'static str;

    /// Does all that is due. It is called at the start, too.
    fn run(&self) -> BoxFuture<'_, Result<NextRun>>;

    fn is_woken_by(&self, _change: &Change) -> bool {
        false
    }

    /// The least time from the end of one run to the next, in which a burst of changes is gathered.
    fn least_interval(&self) -> Duration {
        Duration::from_millis(50)
    }

    /// Whether it only frees what this process holds, so that any process which lasts may do it.
    fn frees_resources(&self) -> bool {
        false
    }

    /// Whether `tiller run` does it too, once. On some machines no other Tiller ever runs.
    fn is_housekeeping(&self) -> bool {
        false
    }
}

/// When a job runs again, unless a change wakes it first.
#[derive(Clone, Copy, Debug)]
pub enum NextRun {
    OnChange,
    /// By [`now`].
    At(Time),
    After(Duration),
}

pub struct Scheduler {
    store: Store,
    tasks: Tasks,
    /// The jobs that have not been started.
    jobs: Mutex<Vec<Arc<dyn ScheduledJob>>>,
}

impl Scheduler {
    pub(crate) fn new(store: Store, tasks: Tasks) -> Self {
        Self { store, tasks, jobs: Mutex::default() }
    }

    /// The job runs once the scheduler is started, which only a long-lived process does.
    pub fn add(&self, job: impl ScheduledJob + 'static) {
        self.jobs.lock().push(Arc::new(job));
    }

    /// Runs the jobs that were added, until shutdown.
    pub fn start(&self) {
        self.start_where(|_| true);
    }

    pub(crate) fn start_freeing_resources(&self) {
        self.start_where(|job| job.frees_resources());
    }

    fn start_where(&self, is_wanted: fn(&dyn ScheduledJob) -> bool) {
        for job in self.jobs.lock().extract_if(.., |job| is_wanted(&**job)) {
            let changes = self.store.changes();
            self.tasks.spawn_until_shutdown(async move { match repeat(&*job, changes).await {} });
        }
    }

    /// Runs one job in the foreground, for as long as the future is polled.
    pub async fn run_forever(&self, job: &dyn ScheduledJob) -> Infallible {
        repeat(job, self.store.changes()).await
    }

    pub(crate) async fn run_housekeeping(&self) {
        let jobs: Vec<_> = self.jobs.lock().iter().filter(|job| job.is_housekeeping()).cloned().collect();
        for job in jobs {
            run_once(&*job).await;
        }
    }
}

/// The wall clock that jobs are due by.
pub fn now() -> Result<Time> {
    let Some(file) = std::env::var_os(CLOCK_FILE) else { return Ok(Time::now()) };
    let time = std::fs::read_to_string(file).ok().and_then(|text| text.trim().parse().ok());
    time.map(Time).ok_or_else(|| Error::bad_input(text!("clock-file-unreadable")))
}

async fn repeat(job: &dyn ScheduledJob, mut changes: Receiver<Change>) -> Infallible {
    loop {
        // This run sees all that has changed so far.
        changes = changes.resubscribe();
        let next = run_once(job).await;
        let woken = async {
            tokio::select! {
                () = wait_until_due(next) => {}
                () = wait_for_change(job, &mut changes) => {}
            }
        };
        tokio::join!(woken, tokio::time::sleep(job.least_interval()));
    }
}

async fn run_once(job: &dyn ScheduledJob) -> NextRun {
    job.run().await.unwrap_or_else(|error| {
        tracing::warn!(job = job.name(), "{error}");
        NextRun::After(RETRY_AFTER_FAILURE)
    })
}

async fn wait_for_change(job: &dyn ScheduledJob, changes: &mut Receiver<Change>) {
    loop {
        match changes.recv().await {
            Ok(change) if job.is_woken_by(&change) => return,
            Ok(_) => {}
            Err(RecvError::Lagged(_)) => return,
            Err(RecvError::Closed) => std::future::pending().await,
        }
    }
}

async fn wait_until_due(next: NextRun) {
    match next {
        NextRun::OnChange => std::future::pending().await,
        NextRun::After(delay) => tokio::time::sleep(delay).await,
        NextRun::At(due) => {
            let longest = if std::env::var_os(CLOCK_FILE).is_some() { CLOCK_FILE_CHECK } else { CLOCK_CHECK };
            while let Some(now) = now().ok().filter(|now| *now < due) {
                tokio::time::sleep(due.0.duration_since(now.0).unsigned_abs().min(longest)).await;
            }
        }
    }
}
