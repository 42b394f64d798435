//! The broker's end of its connection to a shim.

use std::{io, process::ExitStatus, time::Duration};

use tokio::{
    io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWriteExt, BufReader, ReadHalf, WriteHalf},
    net::TcpStream,
    process::{Child, ChildStdin},
    sync::Mutex,
};

use crate::git::wire::{CHUNK, Frame, Reply};

/// How long the output of a program that has exited is waited for. An ssh master that it left keeps the pipe open.
const DRAIN_TIMEOUT: Duration = Duration::from_millis(200);

pub(super) struct Link {
    pub input: Input,
    pub output: Output,
}

pub(super) struct Input {
    stream: BufReader<ReadHalf<TcpStream>>,
    is_closed: bool,
}

pub(super) struct Output(Mutex<WriteHalf<TcpStream>>);

impl Link {
    pub fn new(stream: TcpStream) -> Self {
        let (input, output) = tokio::io::split(stream);
        Self { input: Input { stream: BufReader::new(input), is_closed: false }, output: Output(Mutex::new(output)) }
    }

    pub fn is_closed(&self) -> bool {
        self.input.is_closed
    }

    pub async fn receive(&mut self) -> io::Result<Frame> {
        self.input.receive().await
    }

    /// The shim's data, up to the frame that ends it.
    pub async fn receive_all(&mut self, most: usize) -> io::Result<Vec<u8>> {
        let mut all = Vec::new();
        while let Some(data) = self.input.next_data().await? {
            all.extend(data);
            if all.len() > most {
                return Err(io::Error::other(format!("It is larger than {} MB.", most >> 20)));
            }
        }
        Ok(all)
    }

    /// Gives up on `work` if the shim goes meanwhile.
    pub async fn while_open<T>(&mut self, work: impl Future<Output = T>) -> io::Result<T> {
        tokio::select! {
            done = work => Ok(done),
            error = self.input.hung_up() => Err(error),
        }
    }

    /// Connects a program's three streams to the shim, until it exits. It is killed if the shim goes.
    pub async fn relay(&mut self, mut child: Child) -> io::Result<i32> {
        self.output.reply(&Reply::Started).await?;
        let stdin = child.stdin.take();
        let feed = async {
            self.input.feed(stdin).await?;
            Err(self.input.hung_up().await)
        };
        tokio::select! {
            code = self.output.show(child) => code,
            error = feed => error,
        }
    }

    /// Closing with input unread would reset the connection, and the reply with it.
    pub async fn finish(mut self, reply: Reply) -> io::Result<()> {
        self.output.reply(&reply).await?;
        tokio::io::copy_buf(&mut self.input.stream, &mut tokio::io::sink()).await.map(drop)
    }
}

impl Input {
    pub async fn receive(&mut self) -> io::Result<Frame> {
        Frame::receive(&mut self.stream).await.inspect_err(|_| self.is_closed = true)
    }

    /// The shim's next piece of data. `None` at its end.
    pub async fn next_data(&mut self) -> io::Result<Option<Vec<u8>>> {
        match self.receive().await? {
            Frame::Data(data) => Ok(Some(data).filter(|data| !data.is_empty())),
            _ => Err(io::ErrorKind::InvalidData.into()),
        }
    }

    async fn feed(&mut self, mut stdin: Option<ChildStdin>) -> io::Result<()> {
        while let Some(data) = self.next_data().await? {
            if let Some(open) = &mut stdin
                && open.write_all(&data).await.is_err()
            {
                stdin = None;
            }
        }
        Ok(())
    }

    /// Behind a frame that is not read yet, a hang-up cannot be seen.
    pub async fn hung_up(&mut self) -> io::Error {
        if self.stream.fill_buf().await.is_ok_and(|waiting| !waiting.is_empty()) {
            std::future::pending::<()>().await;
        }
        self.is_closed = true;
        io::ErrorKind::ConnectionAborted.into()
    }
}

impl Output {
    pub async fn send(&self, frame: Frame) -> io::Result<()> {
        self.0.lock().await.write_all(&frame.encode()).await
    }

    pub async fn reply(&self, reply: &Reply) -> io::Result<()> {
        self.send(Frame::message(reply)?).await
    }

    /// Sends all that a program prints, and gives its exit status.
    pub async fn show(&self, mut child: Child) -> io::Result<i32> {
        let stdout = child.stdout.take();
        let stderr = child.stderr.take();
        let (has_exited, exit) = tokio::sync::watch::channel(false);
        let wait = async {
            let status = child.wait().await;
            has_exited.send_replace(true);
            status
        };
        let (status, (), ()) = tokio::try_join!(
            wait,
            self.forward(stdout, Frame::Data, exit.clone()),
            self.forward(stderr, Frame::Diagnostics, exit),
        )?;
        Ok(code_of(status))
    }

    async fn forward(
        &self,
        stream: Option<impl AsyncRead + Unpin>,
        frame: fn(Vec<u8>) -> Frame,
        mut exit: tokio::sync::watch::Receiver<bool>,
    ) -> io::Result<()> {
        let Some(mut stream) = stream else { return Ok(()) };
        loop {
            let mut chunk = Vec::with_capacity(CHUNK);
            let silence = async {
                _ = exit.wait_for(|has_exited| *has_exited).await;
                tokio::time::sleep(DRAIN_TIMEOUT).await;
            };
            tokio::select! {
                biased;
                count = stream.read_buf(&mut chunk) => count.map(drop)?,
                () = silence => {}
            }
            if chunk.is_empty() {
                return Ok(());
            }
            self.send(frame(chunk)).await?;
        }
    }
}

fn code_of(status: ExitStatus) -> i32 {
    use std::os::unix::process::ExitStatusExt;
    status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or(0))
}
