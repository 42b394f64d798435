//! Under `tiller run` there is no button with which to open a background job's server, so each is opened unasked.

use std::{collections::BTreeSet, time::Duration};

use futures_util::{FutureExt, future::BoxFuture};
use tiller_protocol::{EventBody, JobOperations, NoticeKind, PortRef, Result, SessionId, SessionRef, Topic, text};
use tiller_store::Change;
use tokio::sync::Mutex;

use crate::{Jobs, NextRun, ScheduledJob, Sessions};

/// Nothing announces that a program listens. A port is opened when two looks in a row have found it, which leaves out
/// most of what tests listen on.
const INTERVAL: Duration = Duration::from_millis(250);
const MOST_PORTS: usize = 32;

pub(crate) struct OpenServedPorts {
    sessions: Sessions,
    session: SessionId,
    ports: Mutex<Ports>,
}

#[derive(Default)]
struct Ports {
    opened: BTreeSet<u16>,
    last_seen: Vec<u16>,
}

impl OpenServedPorts {
    pub fn new(sessions: Sessions, session: SessionId) -> Self {
        Self { sessions, session, ports: Mutex::default() }
    }

    async fn look(&self) -> Result<NextRun> {
        let jobs = Jobs { sessions: self.sessions.clone() };
        let session = SessionRef { session: self.session.clone() };
        let mut ports = self.ports.lock().await;
        if !jobs.job_list(session.clone()).await?.iter().any(|job| job.running) {
            ports.last_seen.clear();
            return Ok(NextRun::OnChange);
        }
        let listening = jobs.port_list(session).await?;
        for &port in &listening {
            let is_due = ports.last_seen.contains(&port) && !ports.opened.contains(&port);
            if is_due && ports.opened.len() < MOST_PORTS && self.open(&jobs, port).await.is_ok() {
                ports.opened.insert(port);
            }
        }
        ports.last_seen = listening;
        Ok(NextRun::After(INTERVAL))
    }

    async fn open(&self, jobs: &Jobs, port: u16) -> Result<()> {
        let url = jobs.port_open(PortRef { session: self.session.clone(), port }).await?;
        let notice = EventBody::notice(NoticeKind::Sandbox, text!("server-open-at", port, url));
        self.sessions.engine().log(&self.session, vec![notice]).await?;
        Ok(())
    }
}

impl ScheduledJob for OpenServedPorts {
    fn name(&self) -> &'static str {
        "served ports"
    }

    fn run(&self) -> BoxFuture<'_, Result<NextRun>> {
        self.look().boxed()
    }

    fn is_woken_by(&self, change: &Change) -> bool {
        *change == Change::Topic(Topic::Jobs)
    }

    fn least_interval(&self) -> Duration {
        INTERVAL
    }
}
