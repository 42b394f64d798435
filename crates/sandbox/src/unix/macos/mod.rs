//! macOS: Seatbelt, through `sandbox-exec`.

mod network;
mod processes;

use std::{
    ffi::OsString,
    io,
    net::{Ipv4Addr, TcpListener},
    os::fd::OwnedFd,
    path::{Path, PathBuf},
};

use tempfile::TempDir;

pub use self::network::local_server;
pub(super) use self::{
    network::{Network, ports_of},
    processes::{Strays, children},
};
use super::{Started, confined::Plan, helper};
use crate::{
    Error, Seatbelt, Unavailable,
    policy::{Layout, Rule},
    tools::{self, Surroundings},
};

const SANDBOX_EXEC: &str = "/usr/bin/sandbox-exec";

pub(super) struct Sandbox {
    layout: Layout,
    _temp: TempDir,
}

impl Sandbox {
    pub async fn start(
        Plan { environment, policy, layout, settings, mut setup }: Plan<'_>,
    ) -> Result<(Self, Started), Error> {
        if !Path::new(SANDBOX_EXEC).is_file() {
            return Err(Unavailable::new(
                format!("{SANDBOX_EXEC} is missing."),
                "It is part of macOS; repair the system.",
            )
            .into());
        }
        let temp = tempfile::Builder::new().prefix("tiller-").tempdir()?;
        let temp_path = temp.path().canonicalize()?;
        let proxy = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let proxy_port = proxy.local_addr()?.port();
        let around = Surroundings { temp: &temp_path, proxy_port, own_loopback: false };
        setup.variables = tools::variables(environment, settings, (policy, layout), &around);

        let seatbelt = Seatbelt::from_layout(layout, &temp_path, proxy_port);
        let mut command = std::process::Command::new(SANDBOX_EXEC);
        command.arg("-p").arg(&seatbelt.profile);
        for (index, path) in seatbelt.paths.iter().enumerate() {
            let mut parameter = OsString::from(format!("-DP{index}="));
            parameter.push(path);
            command.arg(parameter);
        }
        command.arg("--").arg(helper::program()?);
        let mut started = Started::launch(command, &setup).await.map_err(|error| {
            Unavailable::new(
                format!("Seatbelt did not start ({error})."),
                "Sandboxes do not nest: start Tiller outside any other, or pass `--sandbox external`.",
            )
        })?;
        started.listeners = vec![proxy.into()];
        Ok((Self { layout: layout.clone(), _temp: temp }, started))
    }

    /// A profile goes by names, so a replaced file is still covered; but it cannot be added to.
    pub async fn amend(&self, layout: &Layout, _: &[(PathBuf, Rule)]) -> io::Result<()> {
        let covered = layout.rules.iter().all(|(path, rule)| self.layout.rules.get(path) == Some(rule));
        if covered { Ok(()) } else { Err(io::Error::other("there are new paths to protect")) }
    }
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
