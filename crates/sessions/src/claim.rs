//! Takes and gives up a session's ownership.
//!
//! Whoever queues a message and finds the session owned leaves the message to the owner. That is only sound if the
//! owner runs turns, and so looks at the queue. Everyone therefore takes the session's *entry lock* first, and an owner
//! keeps that until its turn starts. So a rewind, a recovery or a set-up is waited for, and never left a message.

use std::time::Duration;

use futures_util::{FutureExt, future::BoxFuture};
use tiller_protocol::{Error, Result, SessionId, SessionQuery, SessionStatus, text};
use tiller_store::{Change, Lock, Ownership, Store};

use crate::Sessions;

/// An owner logs the end of its turn a moment before it lets go, so a client can be faster than that.
const RELEASE_WAIT: Duration = Duration::from_millis(500);

/// A session in which no turn runs, until this is dropped or given to [`Sessions::run`].
pub struct Claim {
    // Dropped in this order, so that whoever gets the entry lock finds the session free.
    ownership: Ownership,
    _entry: Lock,
}

impl Claim {
    pub fn session(&self) -> &SessionId {
        self.ownership.session()
    }

    /// Lets others in. The caller must look at the queue after it has dropped the ownership.
    pub(crate) fn into_running(self) -> Ownership {
        self.ownership
    }
}

impl Sessions {
    /// `None` while a turn runs, in this process or another.
    pub async fn try_claim(&self, session: &SessionId) -> Result<Option<Claim>> {
        let entry = self.store().lock(&format!("entry {session}")).await?;
        Ok(self.store().own(session)?.map(|ownership| Claim { ownership, _entry: entry }))
    }

    /// Whether this process is running a turn of the session.
    pub fn runs_here(&self, session: &SessionId) -> bool {
        self.0.open.get(session).is_some_and(|open| open.stop.lock().is_some())
    }

    /// For work that must not overlap with a turn. A turn that is just ending is waited for.
    pub async fn claim(&self, session: &SessionId) -> Result<Claim> {
        self.store().session(session).await?;
        self.claim_once_released(session).await?.ok_or_else(|| Error::conflict(text!("session-is-running", session)))
    }

    pub(crate) async fn claim_once_released(&self, session: &SessionId) -> Result<Option<Claim>> {
        if let Some(claim) = self.try_claim(session).await? {
            return Ok(Some(claim));
        }
        tokio::time::timeout(RELEASE_WAIT, wait_for_release(self.store(), session)).await.ok();
        self.try_claim(session).await
    }

    /// Writes down where each dead owner's turn got to, so that the person can go on with it.
    pub async fn recover_orphans(&self) -> Result<()> {
        let mut running = self.store().running_sessions().await?;
        running.retain(|session| !self.runs_here(session));
        // Only a claim tells a turn from a recovery that is under way, and it waits for the end of that.
        for session in running {
            let recovery = async {
                match self.try_claim(&session).await? {
                    Some(claim) => self.recover(&claim).await,
                    None => Ok(()),
                }
            };
            // One damaged session must not keep the others from being recovered.
            recovery.await.unwrap_or_else(|error| tracing::error!(%session, "recovery failed: {error}"));
        }
        Ok(())
    }

    /// Closes the turn of an owner that died, if there is such a turn.
    pub(crate) async fn recover(&self, claim: &Claim) -> Result<()> {
        let status = self.store().session(claim.session()).await?.status;
        if matches!(status, SessionStatus::Running | SessionStatus::Waiting) {
            self.engine().recover(&claim.ownership).await?;
        }
        Ok(())
    }

    /// Ends a turn that waits with nobody running it, and its children's turns.
    pub(crate) fn abandon<'a>(&'a self, claim: &'a Claim) -> BoxFuture<'a, Result<()>> {
        async move {
            for child in self.store().sessions(SessionQuery::owned_by(claim.session())).await? {
                if let Some(child) = self.try_claim(&child.id).await? {
                    self.abandon(&child).await?;
                }
            }
            self.engine().abandon(&claim.ownership).await
        }
        .boxed()
    }
}

pub(crate) async fn wait_for_release(store: &Store, session: &SessionId) {
    let mut changes = store.changes();
    while store.is_owned(session) {
        while changes.recv().await.is_ok_and(|change| change != Change::Session(session.clone())) {}
    }
}
