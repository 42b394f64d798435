//! What a supervisor in a sandbox has besides: a proxy, and a layout to keep up with the disk.

use std::{
    collections::BTreeMap,
    fs, io,
    net::SocketAddr,
    os::unix::fs::{DirBuilderExt, MetadataExt},
    path::{Path, PathBuf},
    sync::Arc,
    time::SystemTime,
};

use tokio::{net::TcpListener, sync::Mutex, task::JoinSet};

use super::{Started, os::Sandbox, wire::Setup};
use crate::{
    Confinement, Environment, Error, FileObserver, Policy,
    policy::{Fixture, Layout, Rule},
    proxy::{Proxy, Upstream, accept_each},
    tools::Settings,
};

const MOST_RETRIES: u32 = 5;

pub(super) struct Confined {
    policy: Policy,
    sandbox: Sandbox,
    pub observation: Option<Arc<Observation>>,
    /// `None` once the sandbox has fallen behind the disk for good.
    enforced: Mutex<Option<Snapshot>>,
    forwarded: Mutex<BTreeMap<u16, SocketAddr>>,
    servers: parking_lot::Mutex<JoinSet<()>>,
}

/// Who is to see the sandbox's changes to files, and which.
pub(super) struct Observation {
    pub observer: FileObserver,
    layout: Layout,
    cache: PathBuf,
}

impl Observation {
    /// Whether a change to `path` can succeed, and would be to a file of the person's.
    pub fn covers(&self, path: &Path) -> bool {
        !path.starts_with(&self.cache) && self.layout.is_writable(path)
    }
}

/// All that a system needs to start a sandbox.
pub(super) struct Plan<'a> {
    pub environment: &'a Environment,
    pub policy: &'a Policy,
    pub layout: &'a Layout,
    pub settings: &'a Settings,
    pub setup: Setup,
}

impl Confined {
    pub async fn start(
        environment: &Environment,
        Confinement { policy, decide, observer }: &Confinement,
        shell: PathBuf,
    ) -> Result<(Started, Self), Error> {
        if !policy.workspace.is_dir() {
            return Err(Error::NoFolder(policy.workspace.clone()));
        }
        fs::DirBuilder::new().recursive(true).mode(0o700).create(&policy.cache)?;
        let settings = Settings::read(environment, policy);
        let mut retries = 0..MOST_RETRIES;
        let (snapshot, (sandbox, mut started)) = loop {
            let snapshot = Snapshot::take(policy).await?;
            let files = settings.files.clone();
            let setup = Setup {
                shell: shell.clone(),
                confined: true,
                intercept: observer.is_some(),
                files,
                ..Setup::default()
            };
            let plan = Plan { environment, policy, layout: &snapshot.layout, settings: &settings, setup };
            match Sandbox::start(plan).await {
                // A path went before it was mounted, such as the worktree of a task that has just ended.
                Err(_) if snapshot.is_stale() && retries.next().is_some() => {}
                started => break (snapshot, started?),
            }
        };

        let upstream = Upstream::new(environment, settings.proxy.as_deref());
        let proxy = Arc::new(Proxy { decide: decide.clone(), upstream, mirrors: settings.mirrors });
        let mut servers = JoinSet::new();
        // The first listener is the proxy's; the others stand in for mirrors on this machine.
        for (index, listener) in started.listeners.drain(..).map(std::net::TcpListener::from).enumerate() {
            listener.set_nonblocking(true)?;
            let (port, listener, proxy) =
                (listener.local_addr()?.port(), TcpListener::from_std(listener)?, proxy.clone());
            match proxy.mirrors.iter().find(|mirror| index > 0 && mirror.is_loopback() && mirror.port == port).cloned()
            {
                Some(mirror) => {
                    servers.spawn(accept_each(listener, move |client| proxy.clone().stand_in(client, mirror.clone())))
                }
                None => servers.spawn(accept_each(listener, move |client| proxy.clone().serve(client))),
            };
        }
        let observation = observer.clone().map(|observer| {
            Arc::new(Observation { observer, layout: snapshot.layout.clone(), cache: policy.cache.clone() })
        });
        let (enforced, servers) = (Mutex::new(Some(snapshot)), servers.into());
        Ok((
            started,
            Self { policy: policy.clone(), sandbox, observation, enforced, forwarded: Mutex::default(), servers },
        ))
    }

    /// Whether all is protected that should be. A file that is replaced from outside, as git does
    /// with its config, loses its mount; so this runs before each command, and must be quick.
    pub async fn keep_up(&self) -> bool {
        if self.enforced.lock().await.as_ref().is_some_and(Snapshot::is_stale) {
            self.survey().await;
        }
        self.enforced.lock().await.is_some()
    }

    pub async fn survey(&self) {
        let mut enforced = self.enforced.lock().await;
        let Some(old) = enforced.as_ref() else { return };
        let amend = async {
            let new = Snapshot::take(&self.policy).await?;
            self.sandbox.amend(&new.layout, &new.changes_since(old)).await?;
            io::Result::Ok(new)
        };
        *enforced = amend.await.inspect_err(|error| tracing::info!(%error, "the sandbox must restart")).ok();
    }

    pub async fn fixtures(&self) -> Vec<Fixture> {
        self.enforced.lock().await.iter().flat_map(|snapshot| snapshot.layout.fixtures.clone()).collect()
    }

    pub async fn ports(&self) -> Vec<u16> {
        let mut ports = self.sandbox.ports().await;
        ports.sort_unstable();
        ports.dedup();
        ports
    }

    pub async fn forward(&self, port: u16) -> io::Result<SocketAddr> {
        if !self.sandbox.ports().await.contains(&port) {
            return Err(io::Error::other(format!("Nothing listens on port {port}. Start the server again.")));
        }
        let mut forwarded = self.forwarded.lock().await;
        if let Some(address) = forwarded.get(&port) {
            return Ok(*address);
        }
        let (address, server) = self.sandbox.forward(port).await?;
        self.servers.lock().spawn(server);
        Ok(*forwarded.entry(port).or_insert(address))
    }

    pub fn close(&self) {
        self.servers.lock().abort_all();
    }
}

/// A layout, and which file each of its paths meant.
struct Snapshot {
    layout: Layout,
    files: BTreeMap<PathBuf, Option<Identity>>,
}

impl Snapshot {
    async fn take(policy: &Policy) -> io::Result<Self> {
        let policy = policy.clone();
        let take = move || {
            let layout = Layout::of(&policy);
            // Only what exists can be mounted. To git, an empty one is the same as none.
            for (path, is_folder) in &layout.vacancies {
                _ = if *is_folder { fs::create_dir(path) } else { fs::File::create_new(path).map(drop) };
            }
            let links = layout.fixtures.iter().filter(|fixture| fixture.link.is_some()).map(|fixture| &fixture.path);
            let paths = layout.rules.keys().chain(links).cloned().chain([policy.workspace.join(".git")]);
            let files = paths.map(|path| (path.clone(), Identity::of(&path))).collect();
            Self { layout, files }
        };
        Ok(tokio::task::spawn_blocking(take).await?)
    }

    fn is_stale(&self) -> bool {
        self.files.iter().any(|(path, file)| Identity::of(path) != *file)
    }

    fn changes_since(&self, old: &Self) -> Vec<(PathBuf, Rule)> {
        let changed = |(path, rule): &(&PathBuf, &Rule)| {
            let file = self.files.get(*path);
            file.is_some_and(Option::is_some)
                && (file != old.files.get(*path) || old.layout.rules.get(*path) != Some(rule))
        };
        self.layout.rules.iter().filter(changed).map(|(path, rule)| (path.clone(), *rule)).collect()
    }
}

#[derive(PartialEq, Eq)]
struct Identity {
    device: u64,
    inode: u64,
    /// Inode numbers are used again at once.
    born: Option<SystemTime>,
}

impl Identity {
    fn of(path: &Path) -> Option<Self> {
        let file = fs::symlink_metadata(path).ok()?;
        let born = file.created().ok().or_else(|| file.modified().ok().filter(|_| !file.is_dir()));
        Some(Self { device: file.dev(), inode: file.ino(), born })
    }
}
