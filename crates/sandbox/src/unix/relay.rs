//! Tiller's end of a keeper: carries a command's output and exit to its `Process`, and a stop the other way.

use std::{io, os::fd::AsFd, sync::Arc};

use bytes::Bytes;
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    net::{UnixStream, unix::pipe},
};

use super::{Control, confined::Interception, is_silent, os, receive, socket_pair, wire};
use crate::{
    Exit, Monitor, Update,
    process::{FarEnds, Feed},
};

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
    pub async fn start(
        control: &Control,
        pipes: Option<FarEnds>,
        interception: Option<Arc<Interception>>,
    ) -> io::Result<Self> {
        let (socket, theirs) = socket_pair()?;
        let (output, writer) = output_pipe()?;
        let mut attached = vec![theirs.as_fd(), writer.as_fd()];
        attached.extend(pipes.iter().flat_map(|(input, output)| [input.as_fd(), output.as_fd()]));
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

    /// Returns when the command's whole tree is gone, with the keeper if it can take another.
    pub async fn relay(self, feed: &Feed) -> Option<Self> {
        let Self { mut socket, output, command, is_observed } = self;
        let (reports, mut requests) = socket.split();
        let mut was_stopped = false;
        // Apart from the rest, so that a stop gets through while nobody reads the output.
        let stop = async {
            feed.stop.cancelled().await;
            was_stopped = true;
            _ = requests.shutdown().await;
            std::future::pending().await
        };
        let is_free = tokio::select! {
            is_free = carry(reports, output, feed) => is_free,
            never = stop => never,
        };
        let (output, writer) = (is_free && !was_stopped).then(output_pipe)?.ok()?;
        wire::send(&socket, wire::RUN, &[writer.as_fd()]).ok()?;
        Some(Self { socket, output, command, is_observed })
    }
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
async fn carry(reports: tokio::net::unix::ReadHalf<'_>, mut output: pipe::Receiver, feed: &Feed) -> bool {
    let mut reports = BufReader::new(reports).lines();
    let mut open = true;
    let mut exited = false;
    let mut buffer = Vec::with_capacity(CHUNK);
    loop {
        tokio::select! {
            biased;
            report = reports.next_line() => {
                send_waiting(&output, feed).await;
                let exit: Option<Exit> = report.ok().flatten().and_then(|line| serde_json::from_str(&line).ok());
                if !std::mem::replace(&mut exited, true) {
                    _ = feed.updates.send(Update::Exited(exit.unwrap_or(Exit::LOST))).await;
                }
                if !exit.is_some_and(|exit| exit.survivors) {
                    return exit.is_some();
                }
            }
            read = output.read_buf(&mut buffer), if open => {
                open = read.is_ok_and(|count| count > 0);
                if open {
                    _ = feed.updates.send(Update::Output(Bytes::copy_from_slice(&buffer))).await;
                    buffer.clear();
                }
            }
        }
    }
}

/// What is in the pipe now, and no more: a survivor may go on writing for ever.
async fn send_waiting(output: &pipe::Receiver, feed: &Feed) {
    let mut waiting = vec![0; rustix::io::ioctl_fionread(output).unwrap_or(0) as usize];
    if let Ok(count @ 1..) = rustix::io::read(output, &mut waiting) {
        waiting.truncate(count);
        _ = feed.updates.send(Update::Output(waiting.into())).await;
    }
}
