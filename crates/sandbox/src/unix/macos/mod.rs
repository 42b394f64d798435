//! macOS: Seatbelt, through `sandbox-exec`.

mod denials;
mod network;
mod processes;
mod wrappers;

use std::{
    collections::{BTreeMap, BTreeSet},
    ffi::OsString,
    io,
    net::{Ipv4Addr, TcpListener},
    os::fd::OwnedFd,
    path::{Path, PathBuf},
};

use rustix::process::Pid;
use tiller_protocol::{Text, text};

pub use self::network::local_server;
pub(super) use self::{
    network::{Network, ports_of},
    processes::{Strays, children},
};
use super::{Started, confined::Plan, helper, id_of, ports_below};
use crate::{
    Caps, Environment, Error, Monitor, Policy, Seatbelt, Unavailable,
    git::shim::Shims,
    layer,
    lease::{Lease, remove_tree},
    policy::{Layout, Rule},
    toolchains::{self, Endpoints, ToolSettings},
};

const SANDBOX_EXEC: &str = "/usr/bin/sandbox-exec";
const FIRST_EPHEMERAL_PORT: u16 = 49_152;

pub(super) struct Sandbox {
    layout: Layout,
    /// The ports on which something listened outside when it started.
    servers: BTreeSet<u16>,
    supervisor: Option<Pid>,
    temp: parking_lot::Mutex<Option<Lease>>,
}

impl Sandbox {
    pub async fn start(
        Plan { environment, policy, layout, settings, mut setup, .. }: Plan<'_>,
    ) -> Result<(Self, Started), Error> {
        if !Path::new(SANDBOX_EXEC).is_file() {
            return Err(Unavailable::new(
                text!("sandbox-exec-missing", sandbox_exec = SANDBOX_EXEC),
                text!("repair-macos"),
            )
            .into());
        }
        // The system's own is on disk too, and its path is short enough for sockets.
        let temp = Lease::new(&std::env::temp_dir(), remove_tree)?;
        let home = policy.tiller_home.clone();
        std::thread::spawn(move || {
            Lease::sweep(&std::env::temp_dir(), remove_tree);
            layer::sweep(&home);
        });
        let temp_path = temp.path().canonicalize()?;
        let proxy =
            TcpListener::bind(&*Vec::from_iter(Seatbelt::PROXY_PORTS.map(|port| (Ipv4Addr::LOCALHOST, port).into())))?;
        let proxy_port = proxy.local_addr()?.port();
        let endpoints = Endpoints { temp: &temp_path, proxy_port, own_loopback: false };
        setup.variables = toolchains::variables(environment, settings, (policy, layout), &endpoints);
        wrappers::install(&temp_path, &mut setup.variables)?;
        setup.shims = Shims::plan(environment, policy, &temp_path.join(".tiller"), proxy_port).await;
        if let Some(shims) = &setup.shims {
            shims.configure(&mut setup.variables);
        }

        let servers = network::machines_ports().await?;
        let seatbelt = Seatbelt::from_layout(policy, layout, &temp_path, proxy_port, &servers);
        let mut command = std::process::Command::new(SANDBOX_EXEC);
        command.arg("-p").arg(&seatbelt.profile);
        for (index, path) in seatbelt.paths.iter().enumerate() {
            let mut parameter = OsString::from(format!("-DP{index}="));
            parameter.push(path);
            command.arg(parameter);
        }
        command.arg("--").arg(helper::program()?);
        let mut started = Started::launch(command, &setup).await.map_err(|error| {
            Unavailable::new(text!("seatbelt-did-not-start", error), text!("sandboxes-do-not-nest"))
        })?;
        started.listeners = vec![proxy.into()];
        let supervisor = id_of(&started.child);
        Ok((Self { layout: layout.clone(), servers, supervisor, temp: Some(temp).into() }, started))
    }

    /// Whether a server has started outside, whose port the profile leaves open. Ports that the system hands out do not
    /// count: browsers and other sessions' tests open them all the time, and each would restart the sandbox.
    pub async fn reaches_new_server(&self) -> bool {
        let Ok(now) = network::machines_ports().await else { return true };
        let is_chosen = |port: &&u16| **port < FIRST_EPHEMERAL_PORT && !Seatbelt::PROXY_PORTS.contains(port);
        let new: Vec<_> = now.difference(&self.servers).filter(is_chosen).collect();
        if new.is_empty() {
            return false;
        }
        let own = ports_below(self.supervisor).await;
        new.into_iter().any(|port| !own.contains(port))
    }

    /// A profile goes by names, so a replaced file is still covered; but it cannot be added to.
    pub async fn amend(&self, layout: &Layout, _: &[(PathBuf, Rule)], _: &super::confined::Redacted) -> io::Result<()> {
        let is_worktrees = |path: &Path| self.layout.worktree_folders.iter().any(|folder| path.starts_with(folder));
        let covered =
            layout.rules.iter().all(|(path, rule)| self.layout.rules.get(path) == Some(rule) || is_worktrees(path));
        if covered { Ok(()) } else { Err(io::Error::other("there are new paths to protect")) }
    }

    /// Every path means the same inside as outside.
    pub fn stored_at(&self, _: &Path) -> Option<PathBuf> {
        None
    }

    pub fn caps(&self) -> Result<Caps, Text> {
        Err(text!("macos-has-no-cgroups"))
    }

    pub fn watch_caps(&self, _: &Monitor) {}

    pub async fn close(&self) {
        let temp = self.temp.lock().take();
        if let Some(folder) = temp.as_ref().and_then(|temp| temp.path().canonicalize().ok()) {
            processes::kill_daemons(&folder).await;
        }
        tokio::task::spawn_blocking(|| drop(temp)).await.ok();
    }
}

/// macOS has none, so tools are sent to the project's cache.
pub(super) struct Overlays {
    pub rules: BTreeMap<PathBuf, Rule>,
    pub missing: Option<Text>,
}

impl Overlays {
    pub async fn mount(_: &Environment, policy: &Policy, settings: &ToolSettings, _shell: &Path) -> Self {
        Self::none(policy, settings, text!("macos-has-no-overlays"))
    }

    pub fn none(_: &Policy, _: &ToolSettings, why: Text) -> Self {
        Self { rules: BTreeMap::new(), missing: Some(why) }
    }

    pub fn stored_at(&self, _: &Path) -> Option<PathBuf> {
        None
    }

    pub fn refresh(&self) -> io::Result<()> {
        Ok(())
    }
}

/// The system keeps such variables from its own programs, `sandbox-exec` among them.
pub(super) fn library_path() -> Option<OsString> {
    None
}

/// `sandbox-exec` has done all before the supervisor starts.
pub(super) fn settle(_confined: bool) -> io::Result<Vec<OwnedFd>> {
    Ok(Vec::new())
}

/// macOS shows a process's calls only to a system extension that Apple has entitled.
pub(super) mod intercept {
    use std::{io, os::fd::OwnedFd, sync::Arc};

    use crate::system::{confined::Interception, relay::Current};

    pub fn install() -> Option<OwnedFd> {
        None
    }

    pub fn send_probe() -> bool {
        false
    }

    pub fn seal(_is_guarded: bool) -> io::Result<()> {
        Ok(())
    }

    pub(in crate::system) async fn serve(_: OwnedFd, _: Arc<Interception>, _: Current) -> io::Result<bool> {
        Ok(false)
    }
}
