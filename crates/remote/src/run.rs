//! What a command does in the foreground, when its engine is on another machine.

use std::{collections::BTreeSet, convert::Infallible, time::Duration};

use tiller_agent::Finished;
use tiller_protocol::{Event, PortRef, Result, SessionId};
use tokio_util::sync::CancellationToken;

use crate::{
    Link, ports,
    wire::{Request, Run},
};

const PORT_INTERVAL: Duration = Duration::from_secs(2);
const MOST_PORTS: usize = 32;

impl Link {
    /// `show` is given each event once, in order, however often the link drops.
    pub async fn run(&self, run: Run, quit: CancellationToken, mut show: impl FnMut(&Event)) -> Result<Finished> {
        let link = &self.shared;
        let showing = async {
            loop {
                let events: Vec<Event> = link.request(Request::ReadEvents).await?;
                if events.is_empty() {
                    return Ok(());
                }
                events.iter().for_each(&mut show);
            }
        };
        let running = async { tokio::try_join!(link.request(Request::Run(run.into())), showing) };
        let interrupting = async {
            quit.cancelled().await;
            link.request_stop(Request::Interrupt).await
        };
        tokio::select! {
            biased;
            ran = running => ran.map(|(finished, ())| finished),
            Err(error) = interrupting => Err(error),
        }
    }

    /// Opens each server of a session here, and gives `show` its port and its URL. Nobody has chosen these ports, so
    /// the engine there does not get to: it could take the one of a local program.
    pub async fn open_served_ports(&self, session: SessionId, show: impl Fn(u16, String)) -> Infallible {
        let mut opened = BTreeSet::new();
        loop {
            tokio::time::sleep(PORT_INTERVAL).await;
            for port in ports::listening(&self.shared, &session).await.unwrap_or_default() {
                if opened.len() < MOST_PORTS
                    && opened.insert(port)
                    && let Ok(url) = self.forward(PortRef { session: session.clone(), port }, 0).await
                {
                    show(port, url);
                }
            }
        }
    }

    /// Waits for the turns that this client started.
    pub async fn wait_until_idle(&self) -> Result<()> {
        self.shared.request(Request::WaitUntilIdle).await
    }

    pub async fn work_until_idle(&self) -> Result<()> {
        self.shared.request(Request::WorkUntilIdle).await
    }

    /// Stops what this client started.
    pub async fn shut_down(&self) -> Result<()> {
        self.shared.request_stop(Request::ShutDown).await
    }
}
