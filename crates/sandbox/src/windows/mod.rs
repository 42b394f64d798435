//! Windows: each command runs in a job object. Nothing is confined, and no helper is needed.

mod job;

use std::{
    io::{self, PipeReader, Read},
    net::{Ipv4Addr, SocketAddr},
    os::windows::{io::OwnedHandle, process::CommandExt},
    path::PathBuf,
    process::{Child, Stdio},
    sync::Arc,
    thread,
};

use bytes::Bytes;
use tiller_protocol::text;
use tokio::sync::{mpsc, watch};
use tokio_util::sync::CancellationToken;
use windows_sys::Win32::System::Threading::{CREATE_NO_WINDOW, CREATE_SUSPENDED};

use self::job::Job;
use crate::{
    Command, Environment, Error, Exit, LocalServer, Monitor, Pipes, Policy, Process, Unavailable, Update,
    environment::Variables,
    process::{FarEnds, Feed},
    runner::Health,
};

/// The hidden console's host ends a moment after the shell, and is no survivor.
const SETTLING_MS: u32 = 100;

/// Does nothing on Windows.
pub fn run_helper_if_asked() {}

/// Does nothing on Windows.
pub fn use_helper(_program: impl Into<PathBuf>) {}

/// Only a confined command is asked about a port, and Windows has none.
pub async fn local_server(_port: u16) -> Option<LocalServer> {
    None
}

pub(crate) struct Supervisor {
    bash: Option<PathBuf>,
    variables: Variables,
    ending: CancellationToken,
    live: watch::Sender<usize>,
}

impl Supervisor {
    pub async fn start(environment: &Environment, policy: Option<&Policy>) -> Result<Self, Error> {
        if policy.is_some() {
            let mend = text!("use-wsl");
            return Err(Unavailable::new(text!("no-windows-sandbox"), mend).into());
        }
        // Git's bash; the one in System32 starts WSL.
        let beside_git = |folder: PathBuf| Some(folder.parent()?.join(r"bin\bash.exe")).filter(|bash| bash.is_file());
        let bash = environment.search_path().filter(|folder| folder.join("git.exe").is_file()).find_map(beside_git);
        Ok(Self {
            bash,
            variables: environment.for_commands(),
            ending: CancellationToken::new(),
            live: watch::Sender::new(0),
        })
    }

    pub async fn spawn(
        self: Arc<Self>,
        command: &Command,
        monitor: Arc<Monitor>,
        pipes: Option<FarEnds>,
    ) -> Result<Process, Error> {
        let (output, writer) = io::pipe()?;
        let job = Arc::new(Job::new()?);
        let mut shell = match pipes {
            Some((input, output)) => self.shell(command).stdin(input).stdout(output).stderr(writer).spawn()?,
            None => self.shell(command).stdout(writer.try_clone()?).stderr(writer).spawn()?,
        };
        job.adopt(&shell).inspect_err(|_| _ = shell.kill())?;

        let (process, Feed { updates, stop }) = Process::new(monitor);
        self.live.send_modify(|count| *count += 1);
        let watched = job.clone();
        let over = stop.clone().drop_guard();
        thread::spawn(move || {
            relay(shell, &watched, output, &updates);
            drop(over);
        });
        tokio::spawn(async move {
            self.ending.run_until_cancelled(stop.cancelled()).await;
            job.kill();
            self.live.send_modify(|count| *count -= 1);
        });
        Ok(process)
    }

    fn shell(&self, Command { line, cwd, .. }: &Command) -> std::process::Command {
        let mut shell = std::process::Command::new(self.bash.clone().unwrap_or_else(|| "powershell.exe".into()));
        match self.bash {
            Some(_) => shell.args(["-c", "--", line]),
            None => shell.args(["-NoProfile", "-NonInteractive", "-Command", line]),
        };
        shell.current_dir(cwd).env_clear().envs(&self.variables).stdin(Stdio::null());
        shell.creation_flags(CREATE_SUSPENDED | CREATE_NO_WINDOW);
        shell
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

    pub async fn end(&self) {
        self.ending.cancel();
        _ = self.activity().wait_for(|count| *count == 0).await;
    }
}

pub(crate) fn near_ends(input: io::PipeWriter, output: PipeReader) -> io::Result<Pipes> {
    let file = |handle: OwnedHandle| Box::new(tokio::fs::File::from_std(handle.into()));
    Ok(Pipes { input: file(input.into()), output: file(output.into()) })
}

fn relay(mut shell: Child, job: &Job, mut output: PipeReader, updates: &mpsc::Sender<Update>) {
    thread::scope(|scope| {
        let reader = scope.spawn(move || {
            let mut buffer = vec![0; 64 << 10];
            while let Ok(count @ 1..) = output.read(&mut buffer) {
                _ = updates.blocking_send(Update::Output(Bytes::copy_from_slice(&buffer[..count])));
            }
        });
        let code = shell.wait().ok().and_then(|status| status.code());
        let survivors = !job.empties_within(SETTLING_MS);
        // A survivor keeps the pipe open; the shell's own output has had that moment to arrive.
        if !survivors {
            _ = reader.join();
        }
        _ = updates.blocking_send(Update::Exited(Exit { code, survivors }));
        job.wait();
    });
}
