//! Linux: bubblewrap's namespaces and mounts, and a seccomp filter.

pub(super) mod amend;
mod bubblewrap;
mod cgroup;
pub(super) mod gated;
pub(super) mod intercept;
mod landlock;
pub(super) mod layer;
mod libraries;
mod mount_table;
mod mounting;
mod network;
mod processes;
mod resources;
mod seccomp;
mod servers;
mod sock_diag;

use std::{
    fs::{self, File},
    io,
    os::fd::OwnedFd,
    path::{Path, PathBuf},
};

use rustix::process::DumpableBehavior;
use tiller_protocol::{Text, text};

pub use self::servers::local_server;
use self::{
    cgroup::{Cgroup, Counters},
    network::PROXY_PORT,
    resources::{Resources, TempFolder},
};
pub(super) use self::{
    layer::Overlays,
    libraries::library_path,
    network::Network,
    processes::{Strays, children},
    servers::ports_of,
};
use super::{
    Started,
    confined::{Plan, Redacted},
    id_of,
};
use crate::{
    Caps, Error, Monitor,
    git::shim::Shims,
    policy::{Layout, Rule},
    toolchains::{self, Endpoints},
};

/// Where git's shims go, in the sandbox's own `/run`.
const SHIMS: &str = "/run/tiller";

pub(super) struct Sandbox {
    mounts: OwnedFd,
    /// The cgroup's counters, or why nothing is capped.
    counters: Result<Counters, Text>,
    resources: Resources,
}

impl Sandbox {
    pub async fn start(plan: Plan<'_>) -> Result<(Self, Started), Error> {
        let temp = TempFolder::new(plan.policy)?;
        let command = bubblewrap::command(&plan, &temp)?;
        let Plan { environment, policy, layout, settings, mut setup, .. } = plan;
        let endpoints = Endpoints { temp: Path::new("/tmp"), proxy_port: PROXY_PORT, own_loopback: true };
        setup.variables = toolchains::variables(environment, settings, (policy, layout), &endpoints);
        setup.proxy_port = Some(PROXY_PORT);
        setup.shims = Shims::plan(environment, policy, Path::new(SHIMS), PROXY_PORT).await;
        if let Some(shims) = &setup.shims {
            shims.configure(&mut setup.variables);
        }

        let mut started = Started::launch(command, &setup).await.map_err(|error| bubblewrap::diagnose(&error))?;
        let mounts = started.attached.pop().ok_or_else(|| io::Error::other(text!("too-many-open-files")))?;
        let supervisor = id_of(&started.child).and_then(|bubblewrap| children(bubblewrap).pop());
        let supervisor = supervisor.ok_or_else(|| io::Error::other("the supervisor ended as it started"))?;

        let cgroup = Cgroup::around(supervisor, policy.limits).await;
        let cgroup = cgroup.map_err(|cause| Text::of_error(&cause));
        let counters = cgroup.as_ref().map(|cgroup| cgroup.counters.clone()).map_err(Text::clone);
        Ok((Self { mounts, counters, resources: Resources::new(supervisor, temp, cgroup.ok()) }, started))
    }

    pub fn gated_mounts(&self) -> io::Result<gated::GatedMounts> {
        self.mounts.try_clone().map(gated::GatedMounts::new)
    }

    /// Protects further paths while commands go on running.
    pub async fn amend(&self, layout: &Layout, changes: &[(PathBuf, Rule)], redacted: &Redacted) -> io::Result<()> {
        if changes.is_empty() && redacted.is_empty() {
            return Ok(());
        }
        amend::request(&self.mounts, layout, changes, redacted).await
    }

    /// Where a path in its temporary folders lies on disk.
    pub fn stored_at(&self, path: &Path) -> Option<PathBuf> {
        self.resources.stored_at(path)
    }

    pub fn caps(&self) -> Result<Caps, Text> {
        self.counters.as_ref().map(|counters| counters.caps).map_err(Text::clone)
    }

    /// Has a command's monitor report the caps that are met.
    pub fn watch_caps(&self, monitor: &Monitor) {
        if let Ok(counters) = &self.counters {
            monitor.poll(counters.watch());
        }
    }

    /// Removes its temporary folders and its cgroup, once it has ended.
    pub async fn close(&self) {
        self.resources.release().await;
    }
}

/// The supervisor's last step before it takes commands. Gives what it attaches to `READY`.
pub(super) fn settle(confined: bool) -> io::Result<Vec<OwnedFd>> {
    // Under another name, it survives a `killall -9 tiller` and cleans up.
    rustix::thread::set_name(c"supervisor")?;
    // Commands inherit this, so the kernel ends them first when the machine runs out of memory.
    fs::write("/proc/self/oom_score_adj", "1000").ok();
    if !confined {
        return Ok(Vec::new());
    }
    let mut attached = Vec::from(network::sockets()?);
    attached.push(File::open("/proc/self/ns/mnt")?.into());
    // Commands then cannot trace it or its keepers, nor take their descriptors.
    rustix::process::set_dumpable_behavior(DumpableBehavior::NotDumpable)?;
    let has_landlock = landlock::confines_sockets();
    seccomp::install_in_supervisor(has_landlock).map_err(|error| io::Error::other(format!("seccomp: {error}")))?;
    Ok(attached)
}
