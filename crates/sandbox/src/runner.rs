//! Keeps one supervisor alive for as long as a session needs it.

use std::{
    net::SocketAddr,
    path::{Path, PathBuf},
    sync::{Arc, Weak},
    time::Duration,
};

use tiller_protocol::{Text, text};
use tokio::{net::TcpStream, sync::Mutex};

use crate::{
    Caps, Collected, Command, Environment, Error, Monitor, Pipes, Policy, Process, Unavailable,
    monitor::Clock,
    process::FarEnds,
    system::{Supervisor, near_ends},
};

const IDLE: Duration = Duration::from_secs(15 * 60);
/// Linux takes 128 KiB in one argument.
const LONGEST_LINE: usize = 128 * 1024 - 1;

const DIED: &str = "The sandbox died and was started again. Background commands have ended, and /tmp is empty.";
const OUTDATED: &str = "The sandbox was started again, because something that it protects has changed. \
                        Background commands have ended, and /tmp is empty.";

/// Whether a supervisor can take another command.
pub(crate) enum Health {
    Sound,
    /// The sandbox no longer protects all that it should.
    Outdated,
    Dead,
}

/// What the system gives a sandbox. Each error says why it does not.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Features {
    pub overlays: Result<(), Text>,
    pub caps: Result<Caps, Text>,
}

/// Runs commands, all in one sandbox or all unconfined. Clones share it. It ends with the last
/// clone and the last [`Process`].
#[derive(Clone)]
pub struct Runner(Arc<Shared>);

struct Shared {
    environment: Environment,
    policy: Option<Policy>,
    clock: Clock,
    idle: Duration,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    supervisor: Option<Arc<Supervisor>>,
    notice: Option<&'static str>,
    was_used: bool,
}

impl Runner {
    /// A runner that starts nothing yet. Without a policy, its commands are not confined.
    pub fn new(environment: Environment, policy: Option<Policy>) -> Self {
        Self::with_idle_limit(environment, policy, IDLE)
    }

    /// The sandbox stops when nothing has run in it for `idle`, instead of a quarter of an hour.
    pub fn with_idle_limit(environment: Environment, policy: Option<Policy>, idle: Duration) -> Self {
        Self(Arc::new(Shared { environment, policy, clock: Clock::default(), idle, state: Mutex::default() }))
    }

    /// The sandbox's policy. `None` when commands run unconfined.
    pub fn policy(&self) -> Option<&Policy> {
        self.0.policy.as_ref()
    }

    /// Starts the sandbox ahead of its first command, which shows too whether it can start. One
    /// that runs already looks for new nested repositories and secrets: call this as a turn begins.
    pub async fn warm_up(&self) -> Result<(), Unavailable> {
        let mut state = self.0.state.lock().await;
        if let Some(supervisor) = &state.supervisor {
            supervisor.survey().await;
        }
        self.ready(&mut state).await?;
        Ok(())
    }

    /// Whether a command's observer sees its changes to files. It starts the sandbox to find out.
    pub async fn is_observed(&self) -> bool {
        let mut state = self.0.state.lock().await;
        match &state.supervisor {
            Some(supervisor) => supervisor.is_observed(),
            None => self.ready(&mut state).await.is_ok_and(|supervisor| supervisor.is_observed()),
        }
    }

    /// What this system gives a sandbox. It starts one to find out. `None` if that fails, or if commands run
    /// unconfined.
    pub async fn features(&self) -> Option<Features> {
        self.ready(&mut *self.0.state.lock().await).await.ok()?.features()
    }

    /// Runs a line in bash (`sh` where there is none).
    pub async fn spawn(&self, command: Command) -> Result<Process, Error> {
        self.start(command, None).await
    }

    /// Like [`Self::spawn`], for a program that is talked to. The process's own output is its standard error alone.
    pub async fn attach(&self, command: Command) -> Result<(Process, Pipes), Error> {
        let (reads, input) = std::io::pipe()?;
        let (output, writes) = std::io::pipe()?;
        Ok((self.start(command, Some((reads, writes))).await?, near_ends(input, output)?))
    }

    async fn start(&self, command: Command, pipes: Option<FarEnds>) -> Result<Process, Error> {
        if command.line.len() > LONGEST_LINE {
            return Err(Error::TooLong(command.line.len()));
        }
        if !command.cwd.is_dir() {
            return Err(Error::NoFolder(command.cwd));
        }
        let monitor = Arc::new(Monitor::new(&command, &self.0.environment, self.policy(), self.0.clock.clone()));
        let mut state = self.0.state.lock().await;
        let mut process = self.ready(&mut state).await?.spawn(&command, monitor, pipes).await?;
        process.notice = state.notice.take();
        state.was_used = true;
        Ok(process)
    }

    /// [`Self::spawn`], then [`Process::collect`].
    pub async fn run(&self, command: Command, limit: Duration) -> Result<Collected, Error> {
        Ok(self.spawn(command).await?.collect(limit).await)
    }

    /// The TCP ports on which its commands listen, in rising order.
    pub async fn ports(&self) -> Vec<u16> {
        match self.running().await {
            Some(supervisor) => supervisor.ports().await,
            None => Vec::new(),
        }
    }

    /// Makes a port inside the sandbox reachable on this machine's loopback, under the same number
    /// if that is free, whenever a server listens on it.
    pub async fn forward(&self, port: u16) -> std::io::Result<SocketAddr> {
        match self.running().await {
            Some(supervisor) => supervisor.forward(port).await,
            None => Err(std::io::Error::other(text!("nothing-is-running"))),
        }
    }

    /// Connects to a server that one of its commands runs.
    pub async fn dial(&self, port: u16) -> std::io::Result<TcpStream> {
        match self.running().await {
            Some(supervisor) => supervisor.dial(port).await,
            None => Err(std::io::Error::other(text!("nothing-is-running"))),
        }
    }

    /// Where the sandbox keeps its own version of the resolved `path`: all of its `/tmp`, and what commands wrote to the
    /// layer. Open it with [`crate::folder`], since a command can put a link on its way.
    pub async fn stored_at(&self, path: &Path) -> Option<PathBuf> {
        self.running().await?.stored_at(path)
    }

    /// What its commands see in the place of tracked hook folders, if there are any.
    pub async fn hook_copies(&self) -> Option<Arc<crate::git::HookCopies>> {
        self.running().await?.hook_copies()
    }

    /// Whether a supervisor is up now.
    pub async fn is_running(&self) -> bool {
        self.running().await.is_some()
    }

    /// Whether it has run a command, which may have left something in its temp folder.
    pub async fn was_used(&self) -> bool {
        self.0.state.lock().await.was_used
    }

    /// Kills every command and waits until they are gone. The next one starts afresh.
    pub async fn shut_down(&self) {
        if let Some(supervisor) = self.0.state.lock().await.supervisor.take() {
            supervisor.end().await;
        }
    }

    /// Lets the commands that still run outlive this process. Their output is thrown away from now on. A sandbox cannot
    /// work without Tiller, so it is shut down.
    pub async fn release(&self) {
        if self.policy().is_some() {
            return self.shut_down().await;
        }
        if let Some(supervisor) = self.0.state.lock().await.supervisor.take() {
            supervisor.release().await;
        }
    }

    async fn running(&self) -> Option<Arc<Supervisor>> {
        self.0.state.lock().await.supervisor.clone().filter(|supervisor| supervisor.is_alive())
    }

    async fn ready(&self, state: &mut State) -> Result<Arc<Supervisor>, Error> {
        if let Some(supervisor) = state.supervisor.clone() {
            let notice = match supervisor.health().await {
                Health::Sound => return Ok(supervisor),
                Health::Outdated => OUTDATED,
                Health::Dead => DIED,
            };
            state.notice = self.policy().map(|_| notice);
            supervisor.end().await;
            state.supervisor = None;
        }
        let supervisor = Arc::new(Supervisor::start(&self.0.environment, self.policy()).await?);
        tokio::spawn(stop_when_idle(Arc::downgrade(&self.0), supervisor.activity(), self.0.idle));
        Ok(state.supervisor.insert(supervisor).clone())
    }
}

/// `live` counts one supervisor's running commands, and closes with it.
async fn stop_when_idle(runner: Weak<Shared>, mut live: tokio::sync::watch::Receiver<usize>, idle: Duration) {
    while live.wait_for(|count| *count == 0).await.is_ok() {
        if tokio::time::timeout(idle, live.changed()).await.is_ok() {
            if live.has_changed().is_err() {
                return;
            }
            continue;
        }
        let Some(runner) = runner.upgrade() else { return };
        let mut state = runner.state.lock().await;
        let unused = |supervisor: &mut Arc<Supervisor>| {
            supervisor.activity().same_channel(&live) && live.has_changed().is_ok_and(|changed| !changed)
        };
        if let Some(supervisor) = state.supervisor.take_if(unused) {
            return supervisor.end().await;
        }
    }
}

/// Whether commands can be confined here, found out by running a confined `true`.
pub async fn probe() -> Result<(), Unavailable> {
    let folder = tempfile::tempdir().map_err(Error::from)?;
    let policy = Policy::new(folder.path(), folder.path().join("home"), folder.path().join("cache"));
    let command = Command::new("true", policy.workspace());
    let runner = Runner::new(Environment::inherited(), Some(policy));
    let ran = runner.run(command, Duration::from_secs(10)).await;
    runner.shut_down().await;
    match ran? {
        ran if ran.exit.success() => Ok(()),
        ran => Err(Unavailable::new(
            text!("sandbox-has-no-shell", output = ran.output.trim()),
            text!("check-shell-installed"),
        )),
    }
}
