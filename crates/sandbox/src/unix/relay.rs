//! Tiller's end of a keeper: carries a command's output and exit to its `Process`, and input and a stop the other way.

use std::{
    convert::Infallible,
    io,
    os::fd::{AsFd, OwnedFd},
    sync::Arc,
};

use bytes::Bytes;
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    net::{UnixStream, unix::pipe},
    sync::mpsc,
};
use tokio_util::sync::CancellationToken;

use super::{Control, confined::Interception, is_silent, os, receive, socket_pair, wire};
use crate::{Exit, Monitor, Update, process::Feed};

const CHUNK: usize = 64 << 10;

/// The monitor of the command that a keeper runs now, or ran last.
pub(super) type Current = Arc<parking_lot::Mutex<Arc<Monitor>>>;

/// A keeper that is ready for a command.
pub(super) struct Keeper {
    socket: UnixStream,
    output: pipe::Receiver,
    command: Current,
    /// The changes that the keeper's commands make to files reach the observer.
    pub is_observed: bool,
}

impl Keeper {
    /// `streams` are the command's own input and output, as [`wire::RUN`] takes them.
    pub async fn start(
        control: &Control,
        streams: Vec<OwnedFd>,
        interception: Option<Arc<Interception>>,
    ) -> io::Result<Self> {
        let (socket, theirs) = socket_pair()?;
        let (output, writer) = output_pipe()?;
        let mut attached = vec![theirs.as_fd(), writer.as_fd()];
        attached.extend(streams.iter().map(AsFd::as_fd));
        control.send(wire::RUN, &attached).await?;
        // With our copy of the keeper's end closed, a keeper that dies ends the wait below.
        drop(theirs);
        let command = Current::default();
        let is_observed = match interception {
            Some(interception) => intercept(&socket, interception, command.clone()).await?,
            None => false,
        };
        Ok(Self { socket, output, command, is_observed })
    }

    pub fn is_alive(&self) -> bool {
        is_silent(&self.socket)
    }

    /// A keeper that is gone shows in the exit.
    pub async fn order(&mut self, request: &[u8], monitor: Arc<Monitor>) {
        *self.command.lock() = monitor;
        _ = self.socket.write_all(request).await;
    }

    /// Returns when the command's whole tree is gone or has been `released`, with the keeper if it can take another.
    pub async fn relay(
        self,
        feed: &mut Feed,
        mut input: Option<pipe::Sender>,
        released: &CancellationToken,
    ) -> Option<Self> {
        let Self { mut socket, mut output, command, is_observed } = self;
        let (reports, mut requests) = socket.split();
        // Apart from the rest, so that a stop gets through while nobody reads the output.
        let stop = async {
            feed.stop.cancelled().await;
            _ = requests.shutdown().await;
            std::future::pending().await
        };
        let is_free = tokio::select! {
            is_free = carry(reports, &mut output, &feed.updates) => Some(is_free),
            () = released.cancelled() => None,
            never = pass_input(&mut feed.input, &mut input) => match never {},
            never = stop => never,
        };
        let Some(is_free) = is_free else {
            _ = hand_over(&socket, output, input);
            return None;
        };
        let (output, writer) = (is_free && !feed.stop.is_cancelled()).then(output_pipe)?.ok()?;
        wire::send(&socket, wire::RUN, &[writer.as_fd()]).ok()?;
        Some(Self { socket, output, command, is_observed })
    }
}

/// Closes the pipe when nothing more can come, or when the command has closed its end.
async fn pass_input(written: &mut mpsc::Receiver<Bytes>, pipe: &mut Option<pipe::Sender>) -> Infallible {
    while let Some(open) = pipe {
        let Some(bytes) = written.recv().await else { break };
        if open.write_all(&bytes).await.is_err() {
            break;
        }
    }
    written.close();
    *pipe = None;
    std::future::pending().await
}

fn hand_over(socket: &UnixStream, output: pipe::Receiver, input: Option<pipe::Sender>) -> io::Result<()> {
    let output = output.into_blocking_fd()?;
    let ends: Vec<_> = std::iter::once(output.as_fd()).chain(input.iter().map(AsFd::as_fd)).collect();
    wire::send(socket, wire::RELEASE, &ends)
}

/// Takes the listener that a new keeper sends. Tells whether its commands can be observed.
async fn intercept(socket: &UnixStream, interception: Arc<Interception>, command: Current) -> io::Result<bool> {
    let (wire::READY, mut attached) = receive(socket).await? else {
        return Err(io::Error::other("the system has no room for another process"));
    };
    match attached.pop() {
        Some(listener) => os::intercept::serve(listener, interception, command).await,
        None => Ok(false),
    }
}

fn output_pipe() -> io::Result<(pipe::Receiver, io::PipeWriter)> {
    let (reader, writer) = io::pipe()?;
    Ok((pipe::Receiver::from_owned_fd(reader.into())?, writer))
}

/// Passes on a command's output and its exit. Tells whether the keeper outlived the command's tree.
async fn carry(
    reports: tokio::net::unix::ReadHalf<'_>,
    output: &mut pipe::Receiver,
    updates: &mpsc::Sender<Update>,
) -> bool {
    let mut reports = BufReader::new(reports).lines();
    let mut open = true;
    let mut exited = false;
    let mut buffer = Vec::with_capacity(CHUNK);
    loop {
        tokio::select! {
            biased;
            report = reports.next_line() => {
                send_waiting(output, updates).await;
                let exit: Option<Exit> = report.ok().flatten().and_then(|line| serde_json::from_str(&line).ok());
                if !std::mem::replace(&mut exited, true) {
                    _ = updates.send(Update::Exited(exit.unwrap_or(Exit::LOST))).await;
                }
                if !exit.is_some_and(|exit| exit.survivors) {
                    return exit.is_some();
                }
            }
            read = output.read_buf(&mut buffer), if open => {
                open = read.is_ok_and(|count| count > 0);
                if open {
                    _ = updates.send(Update::Output(Bytes::copy_from_slice(&buffer))).await;
                    buffer.clear();
                }
            }
        }
    }
}

/// What is in the pipe now, and no more: a survivor may go on writing for ever.
async fn send_waiting(output: &pipe::Receiver, updates: &mpsc::Sender<Update>) {
    let mut waiting = vec![0; rustix::io::ioctl_fionread(output).unwrap_or(0) as usize];
    if let Ok(count @ 1..) = rustix::io::read(output, &mut waiting) {
        waiting.truncate(count);
        _ = updates.send(Update::Output(waiting.into())).await;
    }
}
