//! The process that works for remote clients, and goes on without them.

use std::{
    io,
    os::fd::AsFd,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use tiller_protocol::{Error, Guarded, Nothing, Result, TriggerOperations};
use tiller_remote::wire::{self, CallNumber, HEARTBEAT, Hello, Line, Request, ToClient, ToEngine, Welcome};
use tiller_service::{Host, Service, Signals, workspace_path};
use tokio::{
    io::BufReader,
    net::{
        UnixListener, UnixStream,
        unix::{OwnedReadHalf, OwnedWriteHalf},
    },
    sync::{OnceCell, mpsc::UnboundedReceiver},
    time::{Instant, interval, sleep},
};
use tokio_util::sync::CancellationToken;

use super::{
    clients::{Attached, Clients},
    requests::Requests,
    socket_folder,
};

const SILENCE: Duration = Duration::from_secs(60);
/// How long an engine stays with nothing to do.
const IDLE_LIMIT: Duration = Duration::from_secs(60);
const IDLE_CHECK: Duration = Duration::from_secs(2);

struct Engine {
    home: PathBuf,
    /// Opened as the first client says.
    requests: OnceCell<Requests>,
    clients: Clients,
    ended: CancellationToken,
}

/// Serves the socket that is this process's standard input, until nobody needs the engine or `quit` is cancelled.
pub async fn run_engine(home: &Path, name: &str, quit: CancellationToken) -> Result<()> {
    let listener = inherited_listener().map_err(Error::internal)?;
    let socket = socket_folder(home).join(name);
    let engine =
        Arc::new(Engine { home: home.into(), requests: OnceCell::new(), clients: Clients::default(), ended: quit });
    let accepting = async {
        while let Ok((connection, _)) = listener.accept().await {
            tokio::spawn(engine.clone().serve(connection));
        }
    };
    tokio::select! {
        () = accepting => {}
        () = engine.until_unneeded(&socket) => {}
        () = engine.ended.cancelled() => {}
    }
    // While it still listens, no other engine can have taken the name.
    std::fs::remove_file(socket).ok();
    drop(listener);
    if let Some(requests) = engine.requests.get() {
        requests.service.shut_down().await;
    }
    Ok(())
}

fn inherited_listener() -> io::Result<UnixListener> {
    let listener = std::os::unix::net::UnixListener::from(io::stdin().as_fd().try_clone_to_owned()?);
    listener.local_addr()?;
    listener.set_nonblocking(true)?;
    UnixListener::from_std(listener)
}

impl Engine {
    /// Returns too once its socket is gone, as with a home that was deleted: no client could reach it again.
    async fn until_unneeded(&self, socket: &Path) {
        let mut last_needed = Instant::now();
        while last_needed.elapsed() < IDLE_LIMIT && !tiller_io::is_gone(socket) {
            sleep(IDLE_CHECK).await;
            if self.is_needed().await {
                last_needed = Instant::now();
            }
        }
    }

    async fn is_needed(&self) -> bool {
        let Some(Requests { service, .. }) = self.requests.get() else { return false };
        let is_attended = service.sessions().host().attended;
        if self.clients.has_any(is_attended) || service.is_working() {
            return true;
        }
        let triggers = async { Guarded(service.clone()).trigger_list(Nothing {}).await.unwrap_or_default() };
        is_attended && triggers.await.iter().any(|trigger| trigger.next.is_some())
    }

    async fn serve(self: Arc<Self>, connection: UnixStream) -> io::Result<()> {
        let (input, mut output) = connection.into_split();
        let mut input = BufReader::new(input);
        let ToEngine::Hello(hello) = wire::receive(&mut input, SILENCE).await? else {
            return Err(io::ErrorKind::InvalidData.into());
        };
        let Hello { client, waiting, host, keys } = *hello;
        let requests = match self.requests.get_or_try_init(async || self.open(host)).await {
            Ok(requests) => requests,
            Err(error) => {
                send_frame(&mut output, ToClient::Welcome(Err(error))).await?;
                self.ended.cancel();
                return Ok(());
            }
        };
        requests.lend(&keys).await;

        let signals = requests.service.signals();
        let Attached { was_known, missed, outbox } = self.clients.attach(&client, &waiting);
        let sending = async {
            send_frame(&mut output, ToClient::Welcome(Ok(Welcome { knows_client: was_known }))).await?;
            for answer in missed {
                wire::send(&mut output, &answer).await?;
            }
            send_frame(&mut output, ToClient::CaughtUp).await?;
            send_frames(&mut output, outbox, signals).await
        };
        tokio::select! {
            // After a failed write, the client's goodbye may still wait to be read.
            Ok(()) = sending => return Ok(()),
            received = self.receive_frames(&mut input, &client) => received?,
        }
        self.clients.remove(&client);
        // A command's engine ends with it, as a local one does.
        if !requests.service.sessions().host().attended {
            self.ended.cancel();
        }
        Ok(())
    }

    fn open(&self, host: Host) -> Result<Requests> {
        let workspace = host.workspace.as_ref().and_then(|typed| workspace_path(typed).ok());
        Service::open(&self.home, Host { workspace, is_remote: true, ..host }).map(Requests::new)
    }

    /// Returns at the client's goodbye.
    async fn receive_frames(self: &Arc<Self>, input: &mut BufReader<OwnedReadHalf>, client: &str) -> io::Result<()> {
        loop {
            match wire::receive(input, SILENCE).await? {
                ToEngine::Call { number, request } => {
                    if self.clients.start(client, number) {
                        tokio::spawn(self.clone().answer(client.into(), number, *request));
                    }
                }
                ToEngine::Received(numbers) => self.clients.forget_answers(client, &numbers),
                ToEngine::Heartbeat | ToEngine::Hello(_) => {}
                ToEngine::Goodbye => return Ok(()),
            }
        }
    }

    async fn answer(self: Arc<Self>, client: String, number: CallNumber, request: Request) {
        let Some(requests) = self.requests.get() else { return };
        let answer = wire::encode(&ToClient::Answer { number, outcome: requests.answer(request).await });
        if let Ok(answer) = answer.or_else(|error| wire::encode(&ToClient::Answer { number, outcome: Err(error) })) {
            self.clients.finish(&client, number, answer);
        }
    }
}

/// Returns when a newer connection of the client has taken this one's place.
async fn send_frames(
    output: &mut OwnedWriteHalf,
    mut outbox: UnboundedReceiver<Line>,
    mut signals: Signals,
) -> io::Result<()> {
    let mut heartbeats = interval(HEARTBEAT);
    loop {
        tokio::select! {
            answer = outbox.recv() => match answer {
                Some(answer) => wire::send(output, &answer).await?,
                None => return Ok(()),
            },
            Some(batch) = signals.next() => send_frame(output, ToClient::Signals(batch)).await?,
            _ = heartbeats.tick() => send_frame(output, ToClient::Heartbeat).await?,
        }
    }
}

async fn send_frame(output: &mut OwnedWriteHalf, frame: ToClient) -> io::Result<()> {
    wire::send(output, &wire::encode(&frame).map_err(io::Error::other)?).await
}
