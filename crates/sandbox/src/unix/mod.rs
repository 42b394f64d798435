//! Tiller's side of a supervisor, on Linux and macOS.

mod confined;
mod helper;
#[cfg_attr(target_os = "linux", path = "linux/mod.rs")]
#[cfg_attr(target_os = "macos", path = "macos/mod.rs")]
mod os;
mod relay;
mod wire;

use std::{
    io,
    net::{Ipv4Addr, SocketAddr},
    os::fd::{BorrowedFd, OwnedFd},
    path::{Path, PathBuf},
    process::Stdio,
    sync::Arc,
    time::Duration,
};

use rustix::{
    event::{PollFd, PollFlags, Timespec},
    process::Pid,
};
use tiller_protocol::{Text, text};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt, Interest},
    net::{TcpStream, UnixStream, unix::pipe},
    process::Child,
    sync::{Mutex, watch},
    time::timeout,
};
use tokio_util::{sync::CancellationToken, task::AbortOnDropHandle};

pub(crate) use self::helper::program as helper_program;
use self::{
    confined::Confined,
    relay::Keeper,
    wire::{CommandRequest, Setup},
};
pub use self::{
    helper::{run_helper_if_asked, use_helper},
    os::local_server,
};
use crate::{
    Command, Environment, Error, Features, InputKind, Monitor, Pipes, Policy, Process, git::HookCopies,
    process::FarEnds, runner::Health,
};

const START_TIMEOUT: Duration = Duration::from_secs(20);
const CREDENTIAL_CHECK: Duration = Duration::from_millis(250);
const END_TIMEOUT: Duration = Duration::from_secs(5);

/// Dropping it closes the control socket, at which the supervisor ends all that it started.
pub(crate) struct Supervisor {
    control: Arc<Control>,
    child: Mutex<Child>,
    id: Option<Pid>,
    confined: Option<Confined>,
    /// The keeper that takes the next command.
    idle: parking_lot::Mutex<Option<Keeper>>,
    live: watch::Sender<usize>,
    released: CancellationToken,
    is_observed: bool,
}

impl Supervisor {
    pub async fn start(environment: &Environment, policy: Option<&Policy>) -> Result<Self, Error> {
        let shell = shell(environment, policy);
        let (started, confined) = match policy {
            Some(policy) => {
                let (started, confined) = Confined::start(environment, policy, shell).await?;
                (started, Some(confined))
            }
            None => {
                let setup = Setup { shell, variables: environment.for_commands(), ..Setup::default() };
                (Started::launch(std::process::Command::new(helper::program()?), &setup).await?, None)
            }
        };
        let Started { control, child, .. } = started;
        let interception = confined.as_ref().map(|confined| confined.interception.clone());
        let first = Keeper::start(&control, Vec::new(), interception).await?;
        Ok(Self {
            control,
            id: id_of(&child),
            child: Mutex::new(child),
            confined,
            is_observed: first.is_observed,
            idle: Some(first).into(),
            live: watch::Sender::new(0),
            released: CancellationToken::new(),
        })
    }

    pub fn is_observed(&self) -> bool {
        self.is_observed
    }

    pub fn stored_at(&self, path: &Path) -> Option<PathBuf> {
        self.confined.as_ref()?.stored_at(path)
    }

    pub fn features(&self) -> Option<Features> {
        self.confined.as_ref().map(Confined::features)
    }

    async fn another_keeper(&self, streams: Vec<OwnedFd>) -> io::Result<Keeper> {
        let interception = self.confined.as_ref().map(|confined| confined.interception.clone());
        let keeper = Keeper::start(&self.control, streams, interception).await?;
        // The caller counts on the observer, and has taken no checkpoint.
        if self.is_observed && !keeper.is_observed {
            return Err(io::Error::other(
                "its changes to files could not be watched, perhaps as too many files are open",
            ));
        }
        Ok(keeper)
    }

    pub async fn spawn(
        self: Arc<Self>,
        command: &Command,
        monitor: Arc<Monitor>,
        pipes: Option<FarEnds>,
    ) -> Result<Process, Error> {
        let fixtures = match &self.confined {
            Some(confined) => confined.before_command(&monitor).await,
            None => Vec::new(),
        };
        let has_terminal = command.input == InputKind::Terminal;
        let request = CommandRequest { line: command.line.clone(), cwd: command.cwd.clone(), fixtures, has_terminal };
        let request = wire::to_line(&request)?;
        let (input, streams) = streams(command.input, pipes)?;
        let idle = self.idle.lock().take_if(|_| streams.is_empty());
        let mut keeper = match idle.filter(Keeper::is_alive) {
            Some(keeper) => keeper,
            None => self.another_keeper(streams).await?,
        };
        keeper.order(&request, monitor.clone()).await;

        let (process, mut feed) = Process::new(monitor, command.input);
        self.live.send_modify(|count| *count += 1);
        tokio::spawn(async move {
            let watcher = AbortOnDropHandle::new(tokio::spawn(self.clone().keep_credentials_hidden()));
            let freed = keeper.relay(&mut feed, input, &self.released).await.filter(|_| !has_terminal);
            drop(watcher);
            if let Some(confined) = &self.confined {
                confined.network().update_forwards().await;
            }
            let mut idle = self.idle.lock();
            // A supervisor that is ending would wait for it.
            *idle = idle.take().or(freed).filter(|_| self.is_alive());
            self.live.send_modify(|count| *count -= 1);
        });
        Ok(process)
    }

    pub fn hook_copies(&self) -> Option<Arc<HookCopies>> {
        self.confined.as_ref()?.hook_copies.clone()
    }

    /// Runs beside a command. Git's credential store, for one, replaces its file at each push of the person's.
    async fn keep_credentials_hidden(self: Arc<Self>) {
        while let Some(confined) = &self.confined {
            tokio::time::sleep(CREDENTIAL_CHECK).await;
            if confined.has_new_credential().await {
                // A task of its own, so that the command's end does not cut it off half done.
                let this = self.clone();
                _ = tokio::spawn(async move { this.survey().await }).await;
            }
        }
    }

    pub fn is_alive(&self) -> bool {
        is_silent(&self.control.0)
    }

    pub async fn health(&self) -> Health {
        match &self.confined {
            _ if !self.is_alive() => Health::Dead,
            Some(confined) if !confined.check_protection().await => Health::Outdated,
            _ => Health::Sound,
        }
    }

    pub async fn survey(&self) {
        if let Some(confined) = &self.confined {
            confined.survey().await;
        }
    }

    pub fn activity(&self) -> watch::Receiver<usize> {
        self.live.subscribe()
    }

    pub async fn ports(&self) -> Vec<u16> {
        let mut ports = match &self.confined {
            Some(confined) => confined.network().ports().await,
            None => ports_below(self.id).await,
        };
        ports.sort_unstable();
        ports.dedup();
        ports
    }

    pub async fn forward(&self, port: u16) -> io::Result<SocketAddr> {
        if !self.ports().await.contains(&port) {
            return Err(io::Error::other(text!("port-has-no-server", port)));
        }
        match &self.confined {
            Some(confined) => confined.network().forward(port).await,
            None => Ok((Ipv4Addr::LOCALHOST, port).into()),
        }
    }

    pub async fn dial(&self, port: u16) -> io::Result<TcpStream> {
        match &self.confined {
            #[cfg(target_os = "linux")]
            Some(confined) => confined.network().dial(port).await,
            _ => TcpStream::connect(("localhost", port)).await,
        }
    }

    pub async fn release(&self) {
        _ = self.control.send(wire::RELEASE, &[]).await;
        self.released.cancel();
        _ = self.activity().wait_for(|count| *count == 0).await;
        self.end().await;
    }

    pub async fn end(&self) {
        _ = rustix::net::shutdown(&self.control.0, rustix::net::Shutdown::Both);
        self.idle.lock().take();
        let mut child = self.child.lock().await;
        if timeout(END_TIMEOUT, child.wait()).await.is_err() {
            _ = child.kill().await;
        }
        if let Some(confined) = &self.confined {
            confined.close().await;
        }
    }
}

fn id_of(child: &Child) -> Option<Pid> {
    Pid::from_raw(child.id()?.cast_signed())
}

/// The machine's ports on which a supervisor's commands listen.
async fn ports_below(supervisor: Option<Pid>) -> Vec<u16> {
    os::ports_of(helper::with_descendants(supervisor.into_iter().collect())).await
}

/// Tiller's end of a command's input, and the descriptors that the command gets in place of the usual ones.
fn streams(input: InputKind, pipes: Option<FarEnds>) -> io::Result<(Option<pipe::Sender>, Vec<OwnedFd>)> {
    if let Some((input, output)) = pipes {
        return Ok((None, vec![input.into(), output.into()]));
    }
    if input == InputKind::Empty {
        return Ok((None, Vec::new()));
    }
    let (reader, writer) = io::pipe()?;
    Ok((Some(pipe::Sender::from_owned_fd(writer.into())?), vec![reader.into()]))
}

pub(crate) fn near_ends(input: io::PipeWriter, output: io::PipeReader) -> io::Result<Pipes> {
    let input = pipe::Sender::from_owned_fd(input.into())?;
    let output = pipe::Receiver::from_owned_fd(output.into())?;
    Ok(Pipes { input: Box::new(input), output: Box::new(output) })
}

struct Control(UnixStream);

impl Control {
    async fn send(&self, kind: u8, attached: &[BorrowedFd<'_>]) -> io::Result<()> {
        self.0.async_io(Interest::WRITABLE, || wire::send(&self.0, kind, attached)).await
    }
}

/// A supervisor that has said it is ready, and what it handed over.
struct Started {
    control: Arc<Control>,
    child: Child,
    listeners: Vec<OwnedFd>,
    #[cfg_attr(target_os = "macos", expect(dead_code))]
    attached: Vec<OwnedFd>,
}

impl Started {
    /// `command` ends in the helper's path. If it fails, the error is what it printed.
    async fn launch(command: std::process::Command, setup: &Setup) -> io::Result<Self> {
        let (mut control, theirs) = socket_pair()?;
        let mut command = tokio::process::Command::from(command);
        helper::isolate(&mut command).arg(wire::SUPERVISE).stdin(theirs).stdout(Stdio::null()).stderr(Stdio::piped());
        let mut child = command.spawn()?;
        drop(command);

        let mut listeners = Vec::new();
        let greet = async {
            control.write_all(&wire::to_line(setup)?).await?;
            loop {
                match receive(&control).await? {
                    (wire::READY, attached) => return io::Result::Ok(attached),
                    (_, listener) => listeners.extend(listener),
                }
            }
        };
        let error = match timeout(START_TIMEOUT, greet).await.unwrap_or_else(|late| Err(late.into())) {
            Ok(attached) => {
                return Ok(Self { control: Arc::new(Control(control)), child, listeners, attached });
            }
            Err(error) => error,
        };
        drop(control);
        let mut said = Vec::new();
        if let Some(stderr) = child.stderr.take() {
            _ = timeout(END_TIMEOUT, stderr.take(2000).read_to_end(&mut said)).await;
        }
        _ = child.kill().await;
        Err(io::Error::other(match String::from_utf8_lossy(&said).trim() {
            "" => text!("supervisor-did-not-start", error),
            said => Text::verbatim(said),
        }))
    }
}

/// A helper says nothing while it waits, so all there can be to read is its end.
fn is_silent(socket: &UnixStream) -> bool {
    let mut socket = [PollFd::new(socket, PollFlags::IN)];
    rustix::io::retry_on_intr(|| rustix::event::poll(&mut socket, Some(&Timespec::default()))) == Ok(0)
}

/// Our end, and a blocking one for the other process.
fn socket_pair() -> io::Result<(UnixStream, OwnedFd)> {
    let (ours, theirs) = std::os::unix::net::UnixStream::pair()?;
    ours.set_nonblocking(true)?;
    Ok((UnixStream::from_std(ours)?, theirs.into()))
}

async fn receive(socket: &UnixStream) -> io::Result<(u8, Vec<OwnedFd>)> {
    socket.async_io(Interest::READABLE, || wire::receive(socket)).await
}

fn shell(environment: &Environment, policy: Option<&Policy>) -> PathBuf {
    let folders = environment.search_path().chain(["/bin".into()]);
    find_program("bash", folders, policy).unwrap_or_else(|| "/bin/sh".into())
}

/// Finds a program, but never one that a confined command could have put there.
fn find_program(name: &str, folders: impl Iterator<Item = PathBuf>, policy: Option<&Policy>) -> Option<PathBuf> {
    let planted =
        |path: &Path| policy.is_some_and(|policy| path.canonicalize().is_ok_and(|real| policy.commands_write(&real)));
    let usable = |path: &PathBuf| path.is_file() && !planted(path) && !path.parent().is_some_and(planted);
    folders.map(|folder| folder.join(name)).find(usable)
}
