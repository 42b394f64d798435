//! Starts and stops turns, and makes sure that no queued message is left behind.

use std::{
    sync::{Arc, atomic::Ordering},
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use tiller_agent::{Finished, OnAsk, SessionRuntime, Turn, TurnOptions};
use tiller_protocol::{Draft, Error, InboxItem, Request, Result, SessionId, TurnStatus};
use tiller_store::Ownership;
use tokio_util::{sync::CancellationToken, task::AbortOnDropHandle};

use crate::Service;

/// Long enough for a command to be sent TERM and then KILL.
const STOP_PATIENCE: Duration = Duration::from_secs(5);

/// A session that has run in this process.
pub(crate) struct Open {
    pub runtime: Arc<SessionRuntime>,
    /// Stops its turn, while there is one.
    pub stop: Mutex<Option<CancellationToken>>,
    /// As clients last heard of it.
    pub draft: Mutex<Option<Draft>>,
    /// When its last turn ended.
    pub used: Mutex<Instant>,
}

/// Whether this session, or a child of it, waits for the item.
pub(crate) fn holds_up(item: &InboxItem, session: &SessionId) -> bool {
    (item.session == *session || item.root == *session) && !matches!(item.request, Request::Report(_))
}

impl Service {
    pub(crate) fn opened(&self, session: &SessionId) -> Option<Arc<Open>> {
        self.0.open.lock().get(session).cloned()
    }

    pub(crate) fn open_session(&self, session: &SessionId) -> Arc<Open> {
        let runtime = || Arc::new(SessionRuntime::new(self.engine(), session.clone()));
        let open = || {
            Arc::new(Open {
                runtime: runtime(),
                stop: Mutex::default(),
                draft: Mutex::default(),
                used: Instant::now().into(),
            })
        };
        self.0.open.lock().entry(session.clone()).or_insert_with(open).clone()
    }

    /// Ends the session's sandbox, and all that runs in it.
    pub(crate) async fn stop_commands(&self, session: &SessionId) {
        if let Some(open) = self.opened(session) {
            open.runtime.shell.shut_down().await;
        }
    }

    /// For work that must not overlap with a turn. One that is just ending, or being recovered, is waited for.
    pub(crate) async fn own_idle(&self, session: &SessionId) -> Result<Ownership> {
        self.store().session(session).await?;
        for _ in 0..10 {
            if let Some(ownership) = self.store().own(session)? {
                return Ok(ownership);
            }
            drop(self.store().lock("recovery").await?);
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
        Err(Error::conflict(format!(
            "This session is running. Wait for its turn to end, or stop it: `tiller session stop {session}`."
        )))
    }

    /// Gives up a session, and runs what was sent to it meanwhile.
    pub(crate) async fn release(&self, ownership: Ownership) -> Result<()> {
        let session = ownership.session().clone();
        drop(ownership);
        if self.store().queue(&session).await?.is_empty() { Ok(()) } else { self.start(&session) }
    }

    /// Runs the session in the background. If it has an owner already, that one sees what is new.
    pub(crate) fn start(&self, session: &SessionId) -> Result<()> {
        if let Some(ownership) = self.store().own(session)? {
            let on_ask = if self.0.host.attended { OnAsk::Wait } else { OnAsk::Stop };
            let (service, options) = (self.clone(), TurnOptions { on_ask, ..TurnOptions::default() });
            self.0.turns.spawn(async move { service.drive(ownership, options, CancellationToken::new()).await.ok() });
        }
        Ok(())
    }

    /// Runs turns until none is due, and tells how the last one ended.
    pub(crate) async fn drive(
        &self,
        mut ownership: Ownership,
        options: TurnOptions,
        quit: CancellationToken,
    ) -> Result<Finished> {
        let (session, store) = (ownership.session().clone(), self.store());
        self.set_external_apart(&session).await?;
        loop {
            let queued_before = store.queue(&session).await?;
            let turn = self.with_turn(&ownership, options.clone(), quit.child_token(), Turn::run).await;
            drop(ownership);
            let finished = turn.inspect_err(|error| tracing::error!(%session, "a turn broke off: {error}"))?;
            tracing::info!(%session, status = ?finished.status, error = finished.error.as_ref().map(tiller_protocol::Error::with_causes), "turn");
            self.prune_checkpoints().await.unwrap_or_else(|error| tracing::warn!("pruning: {error}"));

            // Whoever sent a message just now saw an owner, and left it to that one.
            let queue = store.queue(&session).await?;
            let is_due = match finished.status {
                _ if quit.is_cancelled() => false,
                TurnStatus::Done => !queue.is_empty(),
                TurnStatus::Waiting => false,
                _ => queue.iter().any(|message| !queued_before.contains(message)),
            };
            match is_due.then(|| store.own(&session)).transpose()?.flatten() {
                Some(again) => ownership = again,
                None => return Ok(finished),
            }
        }
    }

    pub(crate) async fn with_turn<T, F: Future<Output = Result<T>>>(
        &self,
        ownership: &Ownership,
        options: TurnOptions,
        stop: CancellationToken,
        work: impl FnOnce(Turn) -> F,
    ) -> Result<T> {
        let (session, open) = (ownership.session(), self.open_session(ownership.session()));
        *open.stop.lock() = Some(stop.clone());
        let drafts = || AbortOnDropHandle::new(tokio::spawn(self.clone().signal_drafts(session.clone(), open.clone())));
        let drafts = self.0.host.attended.then(drafts);
        let (engine, providers) = (self.engine().clone(), vec![Arc::new(self.clone()) as _]);
        let outcome = match Turn::open(engine, ownership, open.runtime.clone(), providers, options, stop).await {
            Ok(turn) => work(turn).await,
            Err(error) => Err(error),
        };
        drop(drafts);
        (*open.stop.lock(), *open.draft.lock(), *open.used.lock()) = (None, None, Instant::now());
        outcome
    }

    /// Waits for the turns that this process started.
    pub async fn settle(&self) {
        self.0.turns.close();
        self.0.turns.wait().await;
    }

    /// Lets those turns end by themselves, and then shuts down.
    pub async fn finish(&self) {
        self.settle().await;
        self.shut_down().await;
    }

    pub(crate) fn is_closing(&self) -> bool {
        self.0.closing.load(Ordering::Relaxed)
    }

    /// Stops what runs, before the process ends. What waits for a person stays in the inbox.
    pub async fn shut_down(&self) {
        self.0.closing.store(true, Ordering::Relaxed);
        self.close_terminals();
        let open: Vec<_> = self.0.open.lock().drain().collect();
        let stopping = open.iter().map(|(id, open)| async {
            let stop = open.stop.lock().clone();
            if let Some(stop) = stop
                && self.store().inbox().await.is_ok_and(|items| !items.iter().any(|item| holds_up(item, id)))
            {
                self.leave_for_later(id).await.ok();
                stop.cancel();
                while open.stop.lock().is_some() {
                    tokio::time::sleep(Duration::from_millis(10)).await;
                }
            }
            open.runtime.shell.shut_down().await;
        });
        tokio::time::timeout(STOP_PATIENCE, futures_util::future::join_all(stopping)).await.ok();
        self.close_connectors().await;
    }
}
