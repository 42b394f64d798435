//! Under `tiller run` there is no button with which to open a background job's server, so each is opened unasked.

use std::{collections::BTreeSet, convert::Infallible, time::Duration};

use tiller_protocol::{EventBody, JobOperations, NoticeKind, PortRef, Result, SessionId, SessionRef};

use crate::Service;

/// A port is opened when two looks in a row have found it, which leaves out most of what tests listen on.
const POLL: Duration = Duration::from_millis(250);
const MOST_PORTS: usize = 32;

impl Service {
    /// Runs until it is dropped.
    pub(crate) async fn open_served_ports(&self, session: &SessionId) -> Infallible {
        let (mut opened, mut seen) = (BTreeSet::new(), Vec::new());
        loop {
            tokio::time::sleep(POLL).await;
            let listening = self.served_ports(session).await.unwrap_or_default();
            for port in listening.iter().filter(|port| seen.contains(*port)) {
                if opened.len() < MOST_PORTS && !opened.contains(port) && self.announce(session, *port).await.is_ok() {
                    opened.insert(*port);
                }
            }
            seen = listening;
        }
    }

    async fn served_ports(&self, session: &SessionId) -> Result<Vec<u16>> {
        let session = SessionRef { session: session.clone() };
        let has_job = self.job_list(session.clone()).await?.iter().any(|job| job.running);
        if has_job { self.port_list(session).await } else { Ok(Vec::new()) }
    }

    async fn announce(&self, session: &SessionId, port: u16) -> Result<()> {
        let url = self.port_open(PortRef { session: session.clone(), port }).await?;
        let text = format!("The server on port {port} is open at {url}");
        self.engine().log(session, vec![EventBody::notice(NoticeKind::Sandbox, text)]).await.map(drop)
    }
}
