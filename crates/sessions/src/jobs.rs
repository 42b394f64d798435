//! A session's background commands, the ports that they listen on, and the long outputs of its calls.

use std::sync::Arc;

use tiller_io::blocking;
use tiller_protocol::{
    Error, Job, JobOperations, JobRef, OutputPage, OutputQuery, PortRef, Result, SessionId, SessionRef, text,
};
use tiller_tools::Shell;
use tokio::net::TcpStream;

use crate::{Sessions, outputs};

pub struct Jobs {
    pub sessions: Sessions,
}

impl JobOperations for Jobs {
    async fn job_list(&self, SessionRef { session }: SessionRef) -> Result<Vec<Job>> {
        let masker = self.sessions.engine().masker().await;
        let mask = |job: Job| Job { tail: masker.mask(&job.tail).into_owned(), ..job };
        Ok(self.shell(&session).iter().flat_map(|shell| shell.jobs()).map(mask).collect())
    }

    async fn job_stop(&self, JobRef { session, job }: JobRef) -> Result<()> {
        self.shell(&session).ok_or_else(nothing_runs)?.stop_job(job).await.map_err(Error::not_found)
    }

    async fn output_read(&self, query: OutputQuery) -> Result<OutputPage> {
        let masker = self.sessions.engine().masker().await;
        let outputs = self.sessions.store().outputs();
        blocking(move || outputs::page(&outputs, &masker, &query)).await
    }

    async fn port_list(&self, SessionRef { session }: SessionRef) -> Result<Vec<u16>> {
        match self.shell(&session) {
            Some(shell) => Ok(shell.ports().await),
            None => Ok(Vec::new()),
        }
    }

    async fn port_open(&self, PortRef { session, port }: PortRef) -> Result<String> {
        let address = self.shell(&session).ok_or_else(nothing_runs)?.open_port(port).await;
        let address = address.map_err(|cause| Error::conflict(text!("port-not-opened", port, cause)))?;
        Ok(format!("http://{address}/"))
    }
}

impl Jobs {
    /// Connects to a session's server, and listens on nothing.
    pub async fn dial(&self, PortRef { session, port }: PortRef) -> Result<TcpStream> {
        let server = self.shell(&session).ok_or_else(nothing_runs)?.dial(port).await;
        server.map_err(|cause| Error::conflict(text!("port-not-opened", port, cause)))
    }

    fn shell(&self, session: &SessionId) -> Option<Arc<Shell>> {
        Some(self.sessions.0.open.get(session)?.runtime.shell.clone())
    }
}

fn nothing_runs() -> Error {
    Error::not_found(text!("no-command-for-session"))
}
