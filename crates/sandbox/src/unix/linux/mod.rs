//! Linux: bubblewrap's namespaces and mounts, and a seccomp filter.

pub(super) mod amend;
mod bubblewrap;
pub(super) mod gated;
pub(super) mod intercept;
mod landlock;
mod network;
mod processes;
mod seccomp;
mod servers;
mod sock_diag;

use std::{
    fs::File,
    io,
    os::fd::OwnedFd,
    path::{Path, PathBuf},
};

use rustix::process::DumpableBehavior;

use self::network::PROXY_PORT;
pub use self::servers::local_server;
pub(super) use self::{
    network::Network,
    processes::{Strays, children},
    servers::ports_of,
};
use super::{Started, confined::Plan};
use crate::{
    Error,
    policy::{Layout, Rule},
    tools::{self, Surroundings},
};

pub(super) struct Sandbox {
    mounts: OwnedFd,
}

impl Sandbox {
    pub async fn start(
        Plan { environment, policy, layout, settings, mut setup }: Plan<'_>,
    ) -> Result<(Self, Started), Error> {
        let around = Surroundings { temp: Path::new("/tmp"), proxy_port: PROXY_PORT, own_loopback: true };
        setup.variables = tools::variables(environment, settings, (policy, layout), &around);
        setup.proxy_port = Some(PROXY_PORT);

        let command = bubblewrap::command(environment, policy, layout)?;
        let mut started = Started::launch(command, &setup).await.map_err(|error| bubblewrap::diagnose(&error))?;
        let mounts = started.attached.pop().ok_or_else(|| io::Error::other("too many files are open"))?;
        Ok((Self { mounts }, started))
    }

    pub fn gated_mounts(&self) -> io::Result<gated::GatedMounts> {
        self.mounts.try_clone().map(gated::GatedMounts::new)
    }

    /// Protects further paths while commands go on running.
    pub async fn amend(&self, _: &Layout, changes: &[(PathBuf, Rule)]) -> io::Result<()> {
        if changes.is_empty() { Ok(()) } else { amend::request(&self.mounts, changes).await }
    }
}

/// The supervisor's last step before it takes commands. Gives what it attaches to `READY`.
pub(super) fn settle(confined: bool) -> io::Result<Vec<OwnedFd>> {
    // Under another name, it survives a `killall -9 tiller` and cleans up.
    rustix::thread::set_name(c"supervisor")?;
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
