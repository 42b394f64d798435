//! Windows: each command runs in a job object. Nothing is confined, and no supervisor process is needed.

mod job;
mod shell;

use std::{
    io::{self, PipeReader},
    net::{Ipv4Addr, SocketAddr},
    os::windows::{io::OwnedHandle, process::CommandExt},
    path::PathBuf,
    process::Stdio,
    sync::Arc,
    thread,
};

use tiller_protocol::text;
use tokio::{net::TcpStream, sync::watch};
use tokio_util::sync::CancellationToken;
use windows_sys::Win32::System::Threading::CREATE_NO_WINDOW;

use self::{job::Job, shell::Shell};
use crate::{
    Command, Environment, Error, LocalServer, Monitor, Pipes, Policy, Process, Unavailable,
    environment::Variables,
    git_bash,
    process::{FarEnds, Feed},
    runner::Health,
};

/// The argument that makes Tiller's binary read its input to the end, and do nothing else.
const DISCARD: &str = "--discard-input";

/// Never returns, if this process was started as a helper. Call it first in `main`.
pub fn run_helper_if_asked() {
    if std::env::args_os().nth(1).is_some_and(|argument| argument == DISCARD) {
        _ = io::copy(&mut io::stdin(), &mut io::sink());
        std::process::exit(0);
    }
}

/// Does nothing on Windows.
pub fn use_helper(_program: impl Into<PathBuf>) {}

/// Only a confined command is asked about a port, and Windows has none.
pub async fn local_server(_port: u16) -> Option<LocalServer> {
    None
}

pub(crate) struct Supervisor {
    bash: PathBuf,
    variables: Variables,
    ending: CancellationToken,
    released: CancellationToken,
    live: watch::Sender<usize>,
}

impl Supervisor {
    pub async fn start(environment: &Environment, policy: Option<&Policy>) -> Result<Self, Error> {
        if policy.is_some() {
            let mend = text!("use-wsl");
            return Err(Unavailable::new(text!("no-windows-sandbox"), mend).into());
        }
        Ok(Self {
            bash: git_bash::find(environment)?,
            // Python writes to a pipe in the system's code page otherwise, whatever the console's is.
            variables: environment.clone().with("PYTHONIOENCODING", "utf-8").for_commands(),
            ending: CancellationToken::new(),
            released: CancellationToken::new(),
            live: watch::Sender::new(0),
        })
    }

    pub async fn spawn(
        self: Arc<Self>,
        command: &Command,
        monitor: Arc<Monitor>,
        pipes: Option<FarEnds>,
    ) -> Result<Process, Error> {
        let job = Arc::new(Job::new()?);
        let mut shell = Shell::start(&self.bash, &self.variables, command, pipes, &job)?;
        let spare_output = shell.spare_output.take();

        let (process, Feed { updates, stop, input: written }) = Process::new(monitor, command.input);
        self.live.send_modify(|count| *count += 1);
        if let Some(input) = shell.input.take() {
            thread::spawn(move || shell::pass_input(written, input));
        }
        let watched = job.clone();
        let over = stop.clone().drop_guard();
        thread::spawn(move || {
            shell.relay(&watched, &updates);
            drop(over);
        });
        tokio::spawn(async move {
            tokio::select! {
                _ = self.ending.run_until_cancelled(stop.cancelled()) => job.kill(),
                () = self.released.cancelled() => {
                    _ = job.release().and_then(|()| spare_output.map_or(Ok(()), discard_after_exit));
                }
            }
            self.live.send_modify(|count| *count -= 1);
        });
        Ok(process)
    }

    pub fn hook_copies(&self) -> Option<Arc<crate::git::HookCopies>> {
        None
    }

    pub fn is_alive(&self) -> bool {
        !self.ending.is_cancelled()
    }

    pub async fn health(&self) -> Health {
        if self.is_alive() { Health::Sound } else { Health::Dead }
    }

    pub async fn survey(&self) {}

    pub fn stored_at(&self, _: &std::path::Path) -> Option<PathBuf> {
        None
    }

    pub fn features(&self) -> Option<crate::Features> {
        None
    }

    pub fn is_observed(&self) -> bool {
        false
    }

    pub fn activity(&self) -> watch::Receiver<usize> {
        self.live.subscribe()
    }

    pub async fn ports(&self) -> Vec<u16> {
        Vec::new()
    }

    pub async fn forward(&self, port: u16) -> io::Result<SocketAddr> {
        Ok((Ipv4Addr::LOCALHOST, port).into())
    }

    pub async fn dial(&self, port: u16) -> io::Result<TcpStream> {
        TcpStream::connect(("localhost", port)).await
    }

    pub async fn release(&self) {
        self.released.cancel();
        _ = self.activity().wait_for(|count| *count == 0).await;
    }

    pub async fn end(&self) {
        self.ending.cancel();
        _ = self.activity().wait_for(|count| *count == 0).await;
    }
}

pub(crate) fn near_ends(input: io::PipeWriter, output: PipeReader) -> io::Result<Pipes> {
    let file = |handle: OwnedHandle| Box::new(tokio::fs::File::from_std(handle.into()));
    Ok(Pipes { input: file(input.into()), output: file(output.into()) })
}

/// Has another process read a released command's output, since its writes would fail once nobody does.
fn discard_after_exit(output: PipeReader) -> io::Result<()> {
    let mut helper = std::process::Command::new(std::env::current_exe()?);
    helper.arg(DISCARD).stdin(output).stdout(Stdio::null()).stderr(Stdio::null()).creation_flags(CREATE_NO_WINDOW);
    helper.spawn().map(drop)
}
