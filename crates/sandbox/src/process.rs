//! A running command, as its caller sees it on every system.

use std::{path::PathBuf, sync::Arc, time::Duration};

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    sync::mpsc,
};
use tokio_util::sync::CancellationToken;

use crate::{Decide, Ends, FileObserver, Monitor, Refusal, Screen, git::Authority, proxy::offline};

/// How many writes can wait for a command that does not read them.
const WAITING_WRITES: usize = 16;

/// A line for the shell, the folder to run it in and, if it is confined, who decides what it may do as it runs.
#[derive(Clone)]
pub struct Command {
    pub line: String,
    pub cwd: PathBuf,
    pub(crate) input: InputKind,
    pub(crate) decide: Decide,
    pub(crate) observer: Option<FileObserver>,
    pub(crate) authority: Option<Arc<dyn Authority>>,
}

/// What a command reads from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum InputKind {
    /// Its input is empty, so that nothing waits for it.
    #[default]
    Empty,
    Pipe,
    /// A terminal of its own, which its output goes to as well.
    Terminal,
}

impl Command {
    /// Confined, it has no network.
    pub fn new(line: impl Into<String>, cwd: impl Into<PathBuf>) -> Self {
        Self {
            line: line.into(),
            cwd: cwd.into(),
            input: InputKind::Empty,
            decide: offline(),
            observer: None,
            authority: None,
        }
    }

    /// Unless it is empty, the input is written through [`Process::take_input`].
    pub fn reading(self, input: InputKind) -> Self {
        Self { input, ..self }
    }

    /// `decide` judges each connection that would leave the sandbox.
    pub fn deciding(self, decide: Decide) -> Self {
        Self { decide, ..self }
    }

    /// `authority` decides what is done with the person's credentials. Without one, only commits and tags are signed.
    pub fn authorized_by(self, authority: Arc<dyn Authority>) -> Self {
        Self { authority: Some(authority), ..self }
    }

    /// Where the system allows it, `observer` sees each change to a file first: see [`crate::Runner::is_observed`].
    pub fn observed_by(self, observer: FileObserver) -> Self {
        Self { observer: Some(observer), ..self }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Update {
    /// Standard output and error, in the order written. A chunk may end inside a character.
    Output(Bytes),
    /// The shell has ended. Comes exactly once, after all that the shell wrote.
    Exited(Exit),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Exit {
    /// The shell's status, or 128 plus the signal that ended it. `None` when the command's
    /// supervisor died first, so that nobody knows how far it got.
    pub code: Option<i32>,
    /// Something that the command started is still running.
    pub survivors: bool,
}

impl Exit {
    pub(crate) const LOST: Self = Self { code: None, survivors: false };

    pub fn success(&self) -> bool {
        self.code == Some(0)
    }
}

/// A command and all that it starts. Dropping it stops them.
#[derive(Debug)]
pub struct Process {
    updates: mpsc::Receiver<Update>,
    stopper: Stopper,
    monitor: Arc<Monitor>,
    input: Option<Input>,
    pub(crate) notice: Option<&'static str>,
}

/// Takes what a command is to read. It is full while the command reads nothing, and dropping it ends a pipe's input.
pub type Input = mpsc::Sender<Bytes>;

/// The standard input and output of a program that is talked to.
pub struct Pipes {
    pub input: Box<dyn AsyncWrite + Send + Unpin>,
    pub output: Box<dyn AsyncRead + Send + Unpin>,
}

/// The program's own ends of its [`Pipes`].
pub(crate) type FarEnds = (std::io::PipeReader, std::io::PipeWriter);

/// The other end of a [`Process`], for the task that watches the real one.
pub(crate) struct Feed {
    pub updates: mpsc::Sender<Update>,
    pub stop: CancellationToken,
    pub input: mpsc::Receiver<Bytes>,
}

/// Stops a [`Process`] from another task.
#[derive(Clone, Debug)]
pub struct Stopper(CancellationToken);

impl Stopper {
    pub fn stop(&self) {
        self.0.cancel();
    }
}

/// What [`Process::collect`] gathered.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Collected {
    /// The output as [`Screen`] gives it. Of a long one, the first and last 64 KB, and a count of what is left out between them.
    pub output: String,
    pub exit: Exit,
    pub timed_out: bool,
    pub refusals: Vec<Refusal>,
}

impl Process {
    pub(crate) fn new(monitor: Arc<Monitor>, input_kind: InputKind) -> (Self, Feed) {
        // A command that writes faster than its reader reads is made to wait.
        let (sender, updates) = mpsc::channel(4);
        let stop = CancellationToken::new();
        let (input, written) = mpsc::channel(WAITING_WRITES);
        let input = (input_kind != InputKind::Empty).then_some(input);
        let process = Self { updates, stopper: Stopper(stop.clone()), monitor, input, notice: None };
        (process, Feed { updates: sender, stop, input: written })
    }

    pub fn take_input(&mut self) -> Option<Input> {
        self.input.take()
    }

    /// The next output, or the shell's exit; `None` once the whole tree is gone. Cancel safe.
    pub async fn next(&mut self) -> Option<Update> {
        self.updates.recv().await
    }

    /// Sends TERM to the whole tree, and KILL a second later. Read on until [`Self::next`] gives
    /// `None` to get the last output and to know that it is over.
    pub fn stop(&self) {
        self.stopper.stop();
    }

    pub fn stopper(&self) -> Stopper {
        self.stopper.clone()
    }

    pub fn monitor(&self) -> Arc<Monitor> {
        self.monitor.clone()
    }

    /// Words for the model, if the sandbox had to be restarted before this command.
    pub fn notice(&self) -> Option<&'static str> {
        self.notice
    }

    /// Runs the command to its end or to the time limit, and stops what it leaves behind.
    pub async fn collect(mut self, limit: Duration) -> Collected {
        let mut deadline = std::pin::pin!(self.monitor.timeout(limit));
        let mut output = Ends::<{ 64 << 10 }>::default();
        let mut screen = Screen::default();
        let mut exit = Exit::LOST;
        let mut timed_out = false;
        loop {
            tokio::select! {
                update = self.next() => match update {
                    Some(Update::Output(chunk)) => output.push(&screen.push(&chunk).scrolled),
                    Some(Update::Exited(status)) => {
                        exit = status;
                        self.stop();
                    }
                    None => {
                        output.push(&screen.visible());
                        let (refusals, _) = self.monitor.take_refusals();
                        return Collected { output: output.text(), exit, timed_out, refusals };
                    }
                },
                () = &mut deadline, if !self.stopper.0.is_cancelled() => {
                    timed_out = true;
                    self.stop();
                }
            }
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.stop();
    }
}
