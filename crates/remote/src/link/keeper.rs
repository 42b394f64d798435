//! Keeps a link connected: it starts the transport, carries frames, and starts it again when it ends.

use std::{convert::Infallible, io, sync::Arc, time::Duration};

use tiller_protocol::{Error, ErrorCode, Signal, text};
use tokio::{
    io::BufReader,
    process::{ChildStdin, ChildStdout},
    time::{Instant, sleep},
};

use super::{Shared, Status};
use crate::{
    VERSION,
    connection::Connection,
    failure::{Failure, Remedy},
    wire::{self, HEARTBEAT, Hello, ToClient, ToEngine},
};

/// How long calls wait for a lost link, which is enough for a laptop to wake and find its network.
const PATIENCE: Duration = Duration::from_secs(30);
const SILENCE: Duration = HEARTBEAT.saturating_mul(3);
const FIRST_PAUSE: Duration = Duration::from_millis(100);
/// While calls wait, and after that.
const LONGEST_PAUSES: [Duration; 2] = [Duration::from_secs(3), Duration::from_secs(30)];

struct Keeper {
    link: Arc<Shared>,
    client: String,
    has_connected: bool,
    /// Whether the last connection earns the link more patience: it was the first, or it delivered all that the engine
    /// had kept. One that always drops in the same answer must not be waited for without end.
    has_progressed: bool,
}

pub(super) async fn keep_connected(link: Arc<Shared>) {
    let client = format!("{:032x}", fastrand::u128(..));
    let mut keeper = Keeper { link: link.clone(), client, has_connected: false, has_progressed: false };
    // A link that has never worked is not waited for.
    let mut deadline = Instant::now();
    let mut pause = FIRST_PAUSE;
    while let Err(failure) = keeper.connect_and_carry().await {
        if std::mem::take(&mut keeper.has_progressed) {
            deadline = Instant::now() + PATIENCE;
            pause = FIRST_PAUSE;
        }
        let retries = failure.remedy == Remedy::Retry;
        if !retries {
            deadline = Instant::now();
        }
        link.status.send_replace(Status::Down { failure, deadline });
        tokio::select! {
            () = sleep(pause), if retries => {}
            () = link.retry.notified() => {}
            () = link.closed.cancelled() => break,
        }
        pause = (pause * 2).min(LONGEST_PAUSES[usize::from(deadline <= Instant::now())]);
    }
    link.status.send_replace(Status::Closed);
}

impl Keeper {
    /// Ends well only when the link is closed.
    async fn connect_and_carry(&mut self) -> Result<(), Failure> {
        let link = self.link.clone();
        let Some(connected) = link.closed.run_until_cancelled(self.connect()).await else { return Ok(()) };
        let Connection { mut input, mut output, mut transport } = connected?;
        self.has_progressed = !self.has_connected;
        self.has_connected = true;
        link.status.send_replace(Status::Connected);
        link.signals.send(Signal::everything_changed()).ok();

        let carried = tokio::select! {
            Err(cause) = self.receive_frames(&mut output) => Err(cause),
            sent = send_frames(&link, &mut input) => sent,
        };
        drop(input);
        let Err(cause) = carried else {
            // The goodbye may still be in the transport.
            transport.ending().await;
            return Ok(());
        };
        let name = &link.target.name;
        let why = match cause.kind() {
            io::ErrorKind::InvalidData | io::ErrorKind::FileTooLarge => text!("link-garbled", name),
            _ => text!("link-dropped", name),
        };
        Err(Failure { why, remedy: Remedy::Retry })
    }

    async fn connect(&self) -> Result<Connection, Failure> {
        let Shared { target, local, host, calls, .. } = &*self.link;
        let keys = self.link.lent_keys().await?;
        let environment = local.environment(&*local.store.settings().get()?).await;
        // All windows share one engine, so that one which starts anew finds its work. A command has its own, as here.
        let engine = if host.attended { format!("window-{VERSION}") } else { self.client.clone() };
        let mut connection = Connection::open(target, &engine, &environment).await?;

        let hello = Hello { client: self.client.clone(), waiting: calls.waiting(), host: host.clone(), keys };
        let hello = wire::encode(&ToEngine::Hello(hello.into()))?;
        let exchange = async {
            wire::send(&mut connection.input, &hello).await?;
            wire::receive(&mut connection.output, PATIENCE).await
        };
        let name = &target.name;
        let welcome = match exchange.await {
            Ok(ToClient::Welcome(welcome)) => welcome,
            Err(cause) if cause.kind() == io::ErrorKind::InvalidData => {
                return Err(Failure { why: text!("link-garbled", name), remedy: Remedy::Person });
            }
            _ => {
                let (said, status) = connection.transport.ending().await;
                return Err(target.diagnose(&said, status));
            }
        };
        let welcome = welcome.map_err(|cause| Error::conflict(text!("remote-engine-refused", name, cause)))?;
        if !welcome.knows_client {
            calls.fail_sent(&Error::new(ErrorCode::Unreachable, text!("remote-engine-restarted", name)));
        }
        Ok(connection)
    }

    async fn receive_frames(&mut self, output: &mut BufReader<ChildStdout>) -> io::Result<Infallible> {
        loop {
            match wire::receive(output, SILENCE).await? {
                ToClient::Answer { number, outcome } => self.link.calls.answer(number, outcome),
                ToClient::CaughtUp => self.has_progressed = true,
                ToClient::Signals(signals) => {
                    // An engine speaks for itself alone.
                    for signal in signals.into_iter().filter(|signal| !matches!(signal, Signal::Remote { .. })) {
                        self.link.signals.send(signal).ok();
                    }
                }
                ToClient::Heartbeat | ToClient::Welcome(_) => {}
            }
        }
    }
}

/// Returns once the link is closed.
async fn send_frames(link: &Shared, input: &mut ChildStdin) -> io::Result<()> {
    let mut sent = 0;
    loop {
        while let Some((number, line)) = link.calls.next_after(sent) {
            wire::send(input, &line).await?;
            sent = number;
        }
        let received = link.calls.take_received();
        if !received.is_empty() {
            send_frame(input, ToEngine::Received(received)).await?;
        }
        tokio::select! {
            () = link.calls.added.notified() => {}
            () = sleep(HEARTBEAT) => send_frame(input, ToEngine::Heartbeat).await?,
            () = link.closed.cancelled() => return send_frame(input, ToEngine::Goodbye).await,
        }
    }
}

async fn send_frame(input: &mut ChildStdin, frame: ToEngine) -> io::Result<()> {
    wire::send(input, &wire::encode(&frame).map_err(io::Error::other)?).await
}
