//! Linux: bubblewrap's namespaces and mounts, and a seccomp filter.

pub(super) mod amend;
mod bubblewrap;
pub(super) mod intercept;
mod network;
mod processes;
mod seccomp;

use std::{
    fs::File,
    io,
    net::SocketAddr,
    os::fd::OwnedFd,
    path::{Path, PathBuf},
    sync::Arc,
};

use rustix::process::DumpableBehavior;

pub(super) use self::processes::{Strays, children};
use super::{Control, Started, confined::Plan};
use crate::{
    Error,
    policy::{Layout, Rule},
    tools::{self, Surroundings},
};

/// Above the ports that the kernel hands out, in a network where nothing else listens yet.
const PROXY_PORT: u16 = 61_080;

pub(super) struct Sandbox {
    control: Arc<Control>,
    /// The supervisor's folder of `/proc`.
    process: OwnedFd,
    mounts: OwnedFd,
    /// The ports inside on which Tiller itself answers.
    own_ports: Vec<u16>,
}

impl Sandbox {
    pub async fn start(
        Plan { environment, policy, layout, settings, mut setup }: Plan<'_>,
    ) -> Result<(Self, Started), Error> {
        let around = Surroundings { temp: Path::new("/tmp"), proxy_port: PROXY_PORT, own_loopback: true };
        setup.variables = tools::variables(environment, settings, (policy, layout), &around);
        let local_mirrors = settings.mirrors.iter().filter(|mirror| mirror.is_loopback());
        setup.listen = std::iter::once(PROXY_PORT).chain(local_mirrors.map(|mirror| mirror.port)).collect();

        let command = bubblewrap::command(environment, policy, layout)?;
        let mut started = Started::launch(command, &setup).await.map_err(|error| bubblewrap::diagnose(&error))?;
        let [process, mounts] = <[OwnedFd; 2]>::try_from(std::mem::take(&mut started.attached))
            .map_err(|_| io::Error::other("too many files are open"))?;
        Ok((Self { control: started.control.clone(), process, mounts, own_ports: setup.listen }, started))
    }

    /// Protects further paths while commands go on running.
    pub async fn amend(&self, _: &Layout, changes: &[(PathBuf, Rule)]) -> io::Result<()> {
        if changes.is_empty() { Ok(()) } else { amend::request(&self.mounts, changes).await }
    }

    pub async fn ports(&self) -> Vec<u16> {
        network::listening(&self.process).filter(|port| !self.own_ports.contains(port)).collect()
    }

    /// Where the port can be reached, for as long as the future runs.
    pub async fn forward(&self, port: u16) -> io::Result<(SocketAddr, impl Future<Output = ()> + use<>)> {
        network::forward(Arc::downgrade(&self.control), port).await
    }
}

/// The supervisor's last step before it takes commands. Gives what it attaches to `READY`.
pub(super) fn settle(confined: bool) -> io::Result<Vec<OwnedFd>> {
    // Under another name, it survives a `killall -9 tiller` and cleans up.
    rustix::thread::set_name(c"supervisor")?;
    if !confined {
        return Ok(Vec::new());
    }
    let attached = vec![File::open("/proc/self")?.into(), File::open("/proc/self/ns/mnt")?.into()];
    // Commands then cannot trace it or its keepers, nor take their descriptors.
    rustix::process::set_dumpable_behavior(DumpableBehavior::NotDumpable)?;
    seccomp::install().map_err(|error| io::Error::other(format!("seccomp: {error}")))?;
    Ok(attached)
}
