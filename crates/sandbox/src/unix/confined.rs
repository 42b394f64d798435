//! What a supervisor in a sandbox has besides: a proxy, and a layout to keep up with the disk.

use std::{
    collections::{BTreeMap, HashMap},
    fs, io,
    os::unix::fs::{DirBuilderExt, MetadataExt},
    path::{Path, PathBuf},
    sync::Arc,
    time::SystemTime,
};

use tiller_protocol::text;
use tokio::{
    net::{TcpListener, TcpStream},
    sync::Mutex,
};
use tokio_util::task::AbortOnDropHandle;

use super::{
    Started,
    os::{Network, Overlays, Sandbox},
    wire::Setup,
};
use crate::{
    Environment, Error, Features, Monitor, Policy, folder,
    git::{self, HookCopies, broker::Broker},
    policy::{Fixture, Layout, Rule},
    proxy::{Proxy, Upstream, accept_each},
    toolchains::ToolSettings,
};

const MOST_RETRIES: u32 = 5;

pub(super) struct Confined {
    sandbox: Sandbox,
    overlays: Overlays,
    pub interception: Arc<Interception>,
    pub hook_copies: Option<Arc<HookCopies>>,
    /// What the sandbox enforces now. `None` once it has fallen behind the disk for good.
    enforced: Mutex<Option<DiskSnapshot>>,
    clients: Arc<Clients>,
    proxy: AbortOnDropHandle<()>,
}

/// What the interceptors of a sandbox's keepers go by.
pub(super) struct Interception {
    pub network: Arc<Network>,
    layout: parking_lot::Mutex<Arc<Layout>>,
    pub policy: Policy,
    #[cfg(target_os = "linux")]
    pub gated: super::os::gated::GatedMounts,
}

impl Interception {
    pub fn layout(&self) -> Arc<Layout> {
        self.layout.lock().clone()
    }

    /// Whether a change to `path` can succeed, and would be to a file of the person's.
    pub fn covers(&self, path: &Path) -> bool {
        self.policy.own_folders().all(|own| !path.starts_with(own)) && self.layout().is_writable(path)
    }
}

/// Which command each client of the proxy belongs to.
#[derive(Default)]
pub(super) struct Clients {
    /// The monitors of the clients that the interceptor has seen, by the client's port.
    expected: parking_lot::Mutex<HashMap<u16, Arc<Monitor>>>,
    /// Where no interceptor tells, the latest command is the best guess.
    latest: parking_lot::Mutex<Arc<Monitor>>,
}

impl Clients {
    pub fn expect(&self, port: u16, monitor: Arc<Monitor>) {
        self.expected.lock().insert(port, monitor);
    }

    pub fn latest(&self) -> Arc<Monitor> {
        self.latest.lock().clone()
    }

    fn monitor_of(&self, client: &TcpStream) -> Arc<Monitor> {
        let expected = client.peer_addr().ok().and_then(|peer| self.expected.lock().remove(&peer.port()));
        expected.unwrap_or_else(|| self.latest())
    }
}

/// The git configs that hold credentials, each with the copy that commands see in its place.
pub(super) type Redacted = BTreeMap<PathBuf, PathBuf>;

/// All that a system needs to start a sandbox.
pub(super) struct Plan<'a> {
    pub environment: &'a Environment,
    pub policy: &'a Policy,
    pub layout: &'a Layout,
    pub settings: &'a ToolSettings,
    #[cfg_attr(target_os = "macos", expect(dead_code))]
    pub redacted: &'a Redacted,
    #[cfg_attr(target_os = "macos", expect(dead_code))]
    pub overlays: &'a Overlays,
    #[cfg_attr(target_os = "macos", expect(dead_code))]
    pub hook_copies: Option<&'a HookCopies>,
    pub setup: Setup,
}

impl Confined {
    pub async fn start(environment: &Environment, policy: &Policy, shell: PathBuf) -> Result<(Started, Self), Error> {
        if !policy.workspace.is_dir() {
            return Err(Error::NoFolder(policy.workspace.clone()));
        }
        for folder in policy.outputs.iter().chain(policy.own_folders()) {
            fs::DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
        }
        let settings = ToolSettings::read(environment, policy);
        if let Some(layer) = &policy.layer {
            layer.create()?;
        }
        let mut overlays = Overlays::mount(environment, policy, &settings, &shell).await;
        #[cfg(target_os = "linux")]
        if let Some(folder) = policy.scratch_overlay() {
            overlays.cover_with_scratch(policy, folder).await?;
        }
        git::config::recover(policy);
        let mut retries = 0..MOST_RETRIES;
        let (snapshot, hook_copies, (sandbox, mut started)) = loop {
            let snapshot = DiskSnapshot::take(policy, &overlays).await?;
            let hook_copies = HookCopies::new(policy, &snapshot.layout.copied)?;
            let files = settings.files.clone();
            let setup = Setup { shell: shell.clone(), confined: true, files, ..Setup::default() };
            let plan = Plan {
                environment,
                policy,
                layout: &snapshot.layout,
                settings: &settings,
                redacted: &snapshot.redacted,
                overlays: &overlays,
                hook_copies: hook_copies.as_ref(),
                setup,
            };
            match Sandbox::start(plan).await {
                // A path went before it was mounted, such as the worktree of a task that has just ended.
                Err(_) if snapshot.is_stale() && retries.next().is_some() => {}
                // Whatever a layer holds, commands must still run. But a scratch checkout is made of overlays.
                Err(error) if overlays.missing.is_none() && policy.scratch_overlay().is_none() => {
                    overlays = Overlays::none(policy, &settings, error.text());
                }
                started => break (snapshot, hook_copies.map(Arc::new), started?),
            }
        };

        let upstream = Upstream::new(environment, settings.proxy.as_deref());
        let broker = Some(Broker::new(environment, policy));
        let proxy = Proxy { upstream, mirrors: settings.mirrors, dial_inside: None, broker };
        let clients = Arc::new(Clients::default());
        let network = Arc::new(Network::new(&mut started, proxy, policy, clients.clone())?);
        let proxy = serve_proxy(&mut started, network.proxy(), clients.clone())?;
        let layout = Arc::new(snapshot.layout.clone()).into();
        let interception = Arc::new(Interception {
            network,
            layout,
            policy: policy.clone(),
            #[cfg(target_os = "linux")]
            gated: sandbox.gated_mounts()?,
        });
        let enforced = Mutex::new(Some(snapshot));
        Ok((started, Self { sandbox, overlays, interception, hook_copies, enforced, clients, proxy }))
    }

    /// Whether all is protected that should be. A file that is replaced from outside, as git does
    /// with its config, loses its mount; so this runs before each command, and must be quick.
    pub async fn check_protection(&self) -> bool {
        #[cfg(target_os = "macos")]
        if self.sandbox.reaches_new_server().await {
            return false;
        }
        if self.enforced.lock().await.as_ref().is_some_and(DiskSnapshot::is_stale) {
            self.survey().await;
        } else if let Err(error) = self.overlays.refresh() {
            tracing::info!(%error, "commands may not see what the person has just installed");
        }
        self.enforced.lock().await.is_some()
    }

    /// Whether one of the person's credential files has been made or replaced, and so has no mask.
    pub async fn has_new_credential(&self) -> bool {
        let Some(snapshot) = &*self.enforced.lock().await else { return false };
        let credentials = snapshot.layout.rules.iter().filter(|(_, rule)| **rule == Rule::Blank);
        let mut paths = credentials.map(|(path, _)| path).chain(snapshot.redacted.keys());
        paths.any(|path| snapshot.files.get(path) != Some(&Identity::of(path)))
    }

    pub async fn survey(&self) {
        let mut enforced = self.enforced.lock().await;
        let Some(old) = enforced.as_ref() else { return };
        let amend = async {
            let policy = &self.interception.policy;
            if !policy.cache.is_dir() {
                return Err(io::Error::other("its layer was reset"));
            }
            let new = DiskSnapshot::take(policy, &self.overlays).await?;
            let changes = new.changes_since(old);
            let loses_copy = |folder: &PathBuf| folder.exists() && !new.layout.copied.contains(folder);
            if old.layout.copied.iter().any(loses_copy)
                || changes.iter().any(|(path, _)| new.layout.copied.contains(path))
            {
                return Err(io::Error::other("a hook folder needs a new copy, or may have none"));
            }
            if old.redacted.keys().any(|path| !new.redacted.contains_key(path) && path.exists()) {
                return Err(io::Error::other("a git config no longer needs the copy that covers it"));
            }
            let mut uncovered = new.redacted.clone();
            uncovered.retain(|path, _| !(old.redacted.contains_key(path) && new.is_same_file(old, path)));
            // Only a secret that is in sight can be masked.
            self.overlays.refresh()?;
            self.sandbox.amend(&new.layout, &changes, &uncovered).await?;
            *self.interception.layout.lock() = Arc::new(new.layout.clone());
            io::Result::Ok(new)
        };
        *enforced = amend.await.inspect_err(|error| tracing::info!(%error, "the sandbox must restart")).ok();
    }

    /// Readies the sandbox for a command. Gives the fixtures that its keeper is to put back.
    pub async fn before_command(&self, monitor: &Arc<Monitor>) -> Vec<Fixture> {
        *self.clients.latest.lock() = monitor.clone();
        self.sandbox.watch_caps(monitor);
        self.network().before_command().await;
        #[cfg(target_os = "linux")]
        self.interception.gated.close().await;
        if let Some(copies) = self.hook_copies.clone() {
            _ = tokio::task::spawn_blocking(move || copies.refresh()).await;
        }
        self.enforced.lock().await.iter().flat_map(|snapshot| snapshot.layout.fixtures.clone()).collect()
    }

    pub fn network(&self) -> &Arc<Network> {
        &self.interception.network
    }

    pub fn stored_at(&self, path: &Path) -> Option<PathBuf> {
        match self.interception.layout().rule_at(path) {
            Some(Rule::Layered) => self.overlays.stored_at(path).filter(|stored| folder::kind_of(stored).is_ok()),
            None => self.sandbox.stored_at(path),
            Some(_) => None,
        }
    }

    pub fn features(&self) -> Features {
        Features { overlays: self.overlays.missing.clone().map_or(Ok(()), Err), caps: self.sandbox.caps() }
    }

    pub async fn close(&self) {
        self.proxy.abort();
        self.network().close().await;
        self.sandbox.close().await;
    }
}

fn serve_proxy(started: &mut Started, proxy: Arc<Proxy>, clients: Arc<Clients>) -> io::Result<AbortOnDropHandle<()>> {
    let listener = started.listeners.pop().ok_or_else(|| io::Error::other(text!("too-many-open-files")))?;
    let listener = std::net::TcpListener::from(listener);
    listener.set_nonblocking(true)?;
    let serve = move |client| {
        let monitor = clients.monitor_of(&client);
        proxy.clone().serve(client, monitor)
    };
    Ok(AbortOnDropHandle::new(tokio::spawn(accept_each(TcpListener::from_std(listener)?, serve))))
}

/// A layout, and which file each of its paths meant.
struct DiskSnapshot {
    layout: Layout,
    files: BTreeMap<PathBuf, Option<Identity>>,
    /// When each git config was last written, since an edit in place can add a credential.
    config_times: BTreeMap<PathBuf, Option<SystemTime>>,
    redacted: Redacted,
}

impl DiskSnapshot {
    async fn take(policy: &Policy, overlays: &Overlays) -> io::Result<Self> {
        let policy = policy.clone();
        let layered = overlays.rules.clone();
        let take = move || {
            let layout = Layout::of(&policy).with_layer(&layered);
            // Only what exists can be mounted. To git, an empty one is the same as none.
            for (path, is_folder) in &layout.vacancies {
                _ = if *is_folder { fs::create_dir(path) } else { fs::File::create_new(path).map(drop) };
            }
            let links = layout.fixtures.iter().filter(|fixture| fixture.link.is_some()).map(|fixture| &fixture.path);
            let paths = layout.rules.keys().chain(links).cloned().chain([policy.workspace.join(".git")]);
            let paths = paths.chain(layout.git_configs.iter().cloned());
            let files = paths.map(|path| (path.clone(), Identity::of(&path))).collect();
            let mut config_times = BTreeMap::new();
            let mut redacted = Redacted::new();
            // Seatbelt cannot show one file in the place of another.
            for path in layout.git_configs.iter().filter(|_| cfg!(target_os = "linux")) {
                config_times.insert(path.clone(), modified(path));
                if let Some(copy) = git::config::redacted_copy(&policy, path)? {
                    redacted.insert(path.clone(), copy);
                }
            }
            Ok(Self { layout, files, config_times, redacted })
        };
        tokio::task::spawn_blocking(take).await?
    }

    fn is_stale(&self) -> bool {
        self.files.iter().any(|(path, file)| Identity::of(path) != *file)
            || self.config_times.iter().any(|(path, time)| modified(path) != *time)
    }

    fn is_same_file(&self, other: &Self, path: &Path) -> bool {
        self.files.get(path) == other.files.get(path)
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

fn modified(path: &Path) -> Option<SystemTime> {
    path.metadata().and_then(|file| file.modified()).ok()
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
