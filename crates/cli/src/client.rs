//! The engine that a command works with: the one in this process, or one on another machine.

use serde_json::Value;
use tiller_protocol::{Error, Event, Result, Transport, text};
use tiller_remote::{Link, wire::Run};
use tiller_service::{Finished, Service, Signals};
use tokio_util::sync::CancellationToken;

use crate::output;

/// It has every operation, as a [`Transport`].
#[derive(Clone)]
pub enum Client {
    Local(Service),
    Remote(Link),
}

impl Transport for Client {
    async fn call(&self, operation: String, input: Value) -> Result<Value> {
        match self {
            Self::Local(service) => service.call(operation, input).await,
            Self::Remote(link) => link.call(operation, input).await,
        }
    }
}

impl Client {
    /// For what works on the engine's own files, streams or ports.
    pub fn local(&self) -> Result<&Service> {
        match self {
            Self::Local(service) => Ok(service),
            Self::Remote(link) => Err(not_remote(link.name())),
        }
    }

    pub fn signals(&self) -> Signals {
        match self {
            Self::Local(service) => service.signals(),
            Self::Remote(link) => link.signals(),
        }
    }

    /// Runs to the turn's end, and shuts down. `show` is given each event as it is logged.
    pub async fn run(&self, run: Run, quit: CancellationToken, show: impl FnMut(&Event)) -> Result<Finished> {
        match self {
            Self::Local(service) => {
                let finished = service.run(run.into(), quit, show).await;
                service.shut_down().await;
                finished
            }
            Self::Remote(link) => link.run(run, quit, show).await,
        }
    }

    /// Waits for the turns that this command started.
    pub async fn wait_until_idle(&self) -> Result<()> {
        match self {
            Self::Local(service) => service.wait_until_idle().await,
            Self::Remote(link) => link.wait_until_idle().await?,
        }
        Ok(())
    }

    /// Works on the boards until only a person can help.
    pub async fn work_until_idle(&self) -> Result<()> {
        match self {
            Self::Local(service) => service.work_until_idle().await,
            Self::Remote(link) => link.work_until_idle().await,
        }
    }

    /// Lets those turns end by themselves, and then shuts down.
    pub async fn finish(&self) -> Result<()> {
        self.wait_until_idle().await?;
        self.shut_down().await;
        Ok(())
    }

    /// Stops what this command started, and says so if that failed. Such an engine ends by itself, once its work has.
    pub async fn shut_down(&self) {
        match self {
            Self::Local(service) => service.shut_down().await,
            Self::Remote(link) => link.shut_down().await.unwrap_or_else(|error| output::note(error.message)),
        }
    }
}

pub fn not_remote(name: &str) -> Error {
    Error::bad_input(text!("not-for-remote", name))
}
