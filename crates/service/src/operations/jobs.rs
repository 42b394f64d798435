use std::sync::Arc;

use tiller_protocol::{Error, Job, JobOperations, JobRef, PortRef, Result, SessionId, SessionRef};
use tiller_tools::Shell;

use crate::Service;

impl JobOperations for Service {
    async fn job_list(&self, SessionRef { session }: SessionRef) -> Result<Vec<Job>> {
        let masker = self.engine().masker().await;
        let redact = |job: Job| Job { tail: masker.mask(&job.tail).into_owned(), ..job };
        Ok(self.shell(&session).iter().flat_map(|shell| shell.jobs()).map(redact).collect())
    }

    async fn job_stop(&self, JobRef { session, job }: JobRef) -> Result<()> {
        self.shell(&session).ok_or_else(nothing_runs)?.stop_job(job).await.map_err(Error::not_found)
    }

    async fn port_list(&self, SessionRef { session }: SessionRef) -> Result<Vec<u16>> {
        match self.shell(&session) {
            Some(shell) => Ok(shell.ports().await),
            None => Ok(Vec::new()),
        }
    }

    async fn port_open(&self, PortRef { session, port }: PortRef) -> Result<String> {
        let address = self.shell(&session).ok_or_else(nothing_runs)?.open_port(port).await;
        let address = address.map_err(|cause| Error::conflict(format!("Port {port} cannot be opened: {cause}")))?;
        Ok(format!("http://{address}/"))
    }
}

impl Service {
    fn shell(&self, session: &SessionId) -> Option<Arc<Shell>> {
        Some(self.opened(session)?.runtime.shell.clone())
    }
}

fn nothing_runs() -> Error {
    Error::not_found("This Tiller runs no command for that session. Use the window or server that started it.")
}
