//! Carries one command's output and exit to its `Process`, and a stop the other way.

use bytes::Bytes;
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    net::{UnixStream, unix::pipe},
};

use crate::{Exit, Update, process::Feed};

const CHUNK: usize = 64 << 10;

/// Returns when the keeper is gone, and so the whole tree.
pub(super) async fn relay(mut keeper: UnixStream, mut output: pipe::Receiver, feed: &Feed) {
    let (reports, mut leash) = keeper.split();
    // Apart from the rest, so that a stop gets through while nobody reads the output.
    let stop = async {
        feed.stop.cancelled().await;
        _ = leash.shutdown().await;
        std::future::pending().await
    };
    let carry = async {
        let mut reports = BufReader::new(reports).lines();
        let (mut open, mut exited) = (true, false);
        let mut buffer = Vec::with_capacity(CHUNK);
        loop {
            tokio::select! {
                biased;
                report = reports.next_line() => {
                    send_waiting(&output, feed).await;
                    let exit = report.ok().flatten().and_then(|line| serde_json::from_str(&line).ok());
                    if !std::mem::replace(&mut exited, true) {
                        _ = feed.updates.send(Update::Exited(exit.unwrap_or(Exit::LOST))).await;
                    }
                    if exit.is_none() {
                        return;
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
    };
    tokio::select! {
        () = stop => {}
        () = carry => {}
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
