//! The background work of a process, under one cancellation.

use std::time::Duration;

use tokio::{runtime::Handle, task::JoinHandle};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

/// How long shutdown waits for work to end: enough for a command to be sent TERM and then KILL.
pub(crate) const SHUTDOWN_LIMIT: Duration = Duration::from_secs(5);

/// Clones share their tasks. Any thread may spawn one, also the window's, which is outside the runtime.
#[derive(Clone)]
pub struct Tasks {
    runtime: Handle,
    shutdown: CancellationToken,
    work: TaskTracker,
}

impl Tasks {
    pub(crate) fn new(runtime: Handle) -> Self {
        Self { runtime, shutdown: CancellationToken::new(), work: TaskTracker::new() }
    }

    /// For work that has an end. The process counts as busy meanwhile, and shutdown waits for it, so it must end soon
    /// once [`Self::shutdown_token`] is cancelled.
    pub fn spawn<T: Send + 'static>(&self, work: impl Future<Output = T> + Send + 'static) -> JoinHandle<T> {
        self.work.spawn_on(work, &self.runtime)
    }

    /// For a loop, or work that nobody needs finished. Shutdown drops it wherever it is.
    pub fn spawn_until_shutdown(&self, work: impl Future<Output = ()> + Send + 'static) {
        self.runtime.spawn(self.shutdown.clone().run_until_cancelled_owned(work));
    }

    /// A token that shutdown cancels. Cancelling it ends nothing else.
    pub fn shutdown_token(&self) -> CancellationToken {
        self.shutdown.child_token()
    }

    pub fn is_shutting_down(&self) -> bool {
        self.shutdown.is_cancelled()
    }

    pub fn is_busy(&self) -> bool {
        !self.work.is_empty()
    }

    /// Waits until all work has ended by itself.
    pub async fn wait_until_idle(&self) {
        self.work.close();
        self.work.wait().await;
    }

    pub(crate) async fn shut_down(&self) {
        self.shutdown.cancel();
        if tokio::time::timeout(SHUTDOWN_LIMIT, self.wait_until_idle()).await.is_err() {
            tracing::warn!(tasks = self.work.len(), "work was still under way at shutdown");
        }
    }
}
