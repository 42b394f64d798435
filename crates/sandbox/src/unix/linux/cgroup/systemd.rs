//! Asks systemd for a scope, where it owns the cgroups.
//!
//! This is the call that `systemd-run --scope` makes. Made for a sandbox that runs already, it cannot keep one from
//! starting.

use std::{
    io,
    path::{Path, PathBuf},
    process::Stdio,
    time::Duration,
};

use rustix::process::{Pid, geteuid};
use tokio::time::{sleep, timeout};

use super::{Membership, no_cgroup};
use crate::{Caps, system::helper};

const BUSCTL: &[&str] = &["/usr/bin/busctl", "/run/current-system/sw/bin/busctl"];
const METHOD: &str = "call org.freedesktop.systemd1 /org/freedesktop/systemd1 org.freedesktop.systemd1.Manager \
                      StartTransientUnit ssa(sv)a(sa(sv))";
const START_TIMEOUT: Duration = Duration::from_secs(2);
const POLL: Duration = Duration::from_millis(2);

pub(super) fn is_running() -> bool {
    Path::new("/run/systemd/system").is_dir()
}

/// Gives the scope's folder once `process` is in it.
pub(super) async fn start_scope(process: Pid, caps: Caps) -> io::Result<PathBuf> {
    let process = process.as_raw_nonzero().to_string();
    let unit = format!("tiller-sandbox-{process}.scope");
    let start = async {
        request(&unit, &process, caps).await?;
        loop {
            match Membership::of(&process)?.folder(None) {
                Some(folder) if folder.ends_with(&unit) => return io::Result::Ok(folder),
                _ => sleep(POLL).await,
            }
        }
    };
    let folder = timeout(START_TIMEOUT, start).await??;
    // A user's manager may have been given no controllers.
    if ["memory.max", "pids.max"].iter().all(|file| folder.join(file).exists()) { Ok(folder) } else { Err(no_cgroup()) }
}

async fn request(unit: &str, process: &str, Caps { memory_bytes, processes }: Caps) -> io::Result<()> {
    let properties = [
        format!("PIDs au 1 {process}"),
        format!("MemoryMax t {memory_bytes}"),
        "MemorySwapMax t 0".into(),
        format!("TasksMax t {processes}"),
        // Otherwise systemd stops the whole scope when the kernel ends one of its processes.
        "Delegate b true".into(),
        "CollectMode s inactive-or-failed".into(),
    ];
    let call = format!("{METHOD} {unit} fail {} {} 0", properties.len(), properties.join(" "));

    let program = BUSCTL.iter().find(|path| Path::new(path).is_file()).ok_or_else(no_cgroup)?;
    let mut command = tokio::process::Command::new(program);
    helper::isolate(&mut command).env("XDG_RUNTIME_DIR", format!("/run/user/{}", geteuid().as_raw()));
    command.arg(if geteuid().is_root() { "--system" } else { "--user" }).args(call.split_whitespace());
    let done = command.stdin(Stdio::null()).kill_on_drop(true).output().await?;
    let refusal = || format!("systemd gives no scope: {}", String::from_utf8_lossy(&done.stderr).trim());
    if done.status.success() { Ok(()) } else { Err(io::Error::other(refusal())) }
}
