//! Works on the boards in the foreground, until nothing is left that can go on without a person.

use futures_util::{FutureExt, future::BoxFuture};
use tiller_protocol::Result;
use tiller_sessions::{NextRun, ScheduledJob};
use tiller_store::Change;
use tokio::sync::mpsc;

use crate::{
    supervisor::{Pass, Supervisor},
    tasks::Dispatcher,
};

pub(crate) async fn work(dispatcher: &Dispatcher, supervisor: &Supervisor) -> Result<()> {
    let (sender, mut ended) = mpsc::unbounded_channel();
    let job = UntilIdle { dispatcher, supervisor, ended: sender };
    let sessions = supervisor.sessions();
    tokio::select! {
        never = sessions.scheduler().run_forever(&job) => match never {},
        Some(outcome) = ended.recv() => outcome?,
    }
    // The last task may still be having its worktree removed.
    sessions.tasks().wait_until_idle().await;
    Ok(())
}

/// Both jobs in one, so that a single pass can tell that neither has anything to do.
struct UntilIdle<'a> {
    dispatcher: &'a Dispatcher,
    supervisor: &'a Supervisor,
    ended: mpsc::UnboundedSender<Result<()>>,
}

impl UntilIdle<'_> {
    /// `None` once idle.
    async fn advance(&self) -> Result<Option<NextRun>> {
        let mut pass = Pass::default();
        self.dispatcher.dispatch(&mut pass).await?;
        self.supervisor.start_all(&mut pass).await?;
        let is_idle = !pass.is_working && !self.dispatcher.has_open_work().await?;
        Ok((!is_idle).then(|| pass.next_run()))
    }
}

impl ScheduledJob for UntilIdle<'_> {
    fn name(&self) -> &'static str {
        "work until idle"
    }

    fn run(&self) -> BoxFuture<'_, Result<NextRun>> {
        async {
            let outcome = match self.advance().await {
                Ok(Some(next)) => return Ok(next),
                Ok(None) => Ok(()),
                Err(error) => Err(error),
            };
            self.ended.send(outcome).ok();
            Ok(NextRun::OnChange)
        }
        .boxed()
    }

    fn is_woken_by(&self, change: &Change) -> bool {
        self.dispatcher.is_woken_by(change) || self.supervisor.is_woken_by(change)
    }
}
