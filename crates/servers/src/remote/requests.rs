//! Does what a remote client asks.

use parking_lot::Mutex;
use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};
use tiller_protocol::{Error, Event, Result, Signal, Topic, text};
use tiller_remote::wire::{Keys, Request, Run};
use tiller_service::{Finished, Service, workspace_path};
use tiller_sessions::Jobs;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio_util::sync::CancellationToken;

use super::{files, streams::Streams};

const MOST_EVENTS_AT_ONCE: usize = 200;

pub(super) struct Requests {
    pub service: Service,
    streams: Streams,
    /// An engine serves one run at most, which takes this end.
    logged: Mutex<Option<UnboundedSender<Event>>>,
    unread: tokio::sync::Mutex<UnboundedReceiver<Event>>,
    interruption: CancellationToken,
}

impl Requests {
    pub fn new(service: Service) -> Self {
        let (logged, unread) = unbounded_channel();
        Self {
            service,
            streams: Streams::default(),
            logged: Some(logged).into(),
            unread: unread.into(),
            interruption: CancellationToken::new(),
        }
    }

    pub async fn answer(&self, request: Request) -> Result<Box<RawValue>> {
        let Self { service, streams, .. } = self;
        match request {
            Request::Operation { name, input } => raw(service.call(name, input).await?),
            Request::FileOperation { name, input, file_name, content } => {
                raw(files::call(service, name, input, &file_name, content).await?)
            }
            Request::ResolveWorkspace(folder) => raw(workspace_path(folder)?),
            Request::Lend(keys) => done(self.lend(&keys)).await,

            Request::Run(run) => raw(self.run(*run).await?),
            Request::ReadEvents => raw(self.read_events().await),
            Request::Interrupt => done(async { self.interruption.cancel() }).await,
            Request::WaitUntilIdle => done(service.wait_until_idle()).await,
            Request::WorkUntilIdle => raw(service.work_until_idle().await?),
            Request::ShutDown => done(service.shut_down()).await,

            Request::Dial(server) => {
                raw(streams.add(Jobs { sessions: service.sessions().clone() }.dial(server).await?)?)
            }
            Request::Read(stream) => raw(streams.read(stream).await?),
            Request::Write(stream, bytes) => raw(streams.write(stream, bytes).await?),
            Request::Close(stream) => done(async { streams.close(stream) }).await,
        }
    }

    pub async fn lend(&self, keys: &Keys) {
        let sessions = self.service.sessions();
        sessions.engine().secrets().await.lend_only(keys);
        sessions.announce(Signal::Changed { topics: vec![Topic::Secrets] });
    }

    async fn run(&self, run: Run) -> Result<Finished> {
        let logged = self.logged.lock().take().ok_or_else(|| Error::conflict(text!("engine-has-run")))?;
        let show = move |event: &Event| drop(logged.send(event.clone()));
        let finished = self.service.run(run.into(), self.interruption.clone(), show).await;
        // Its commands and its lent keys end with it, also while the client is away.
        self.service.shut_down().await;
        self.lend(&Keys::new()).await;
        finished
    }

    async fn read_events(&self) -> Vec<Event> {
        let mut events = Vec::new();
        self.unread.lock().await.recv_many(&mut events, MOST_EVENTS_AT_ONCE).await;
        events
    }
}

fn raw(output: impl Serialize) -> Result<Box<RawValue>> {
    to_raw_value(&output).map_err(Error::internal)
}

async fn done(work: impl Future<Output = ()>) -> Result<Box<RawValue>> {
    work.await;
    raw(())
}
