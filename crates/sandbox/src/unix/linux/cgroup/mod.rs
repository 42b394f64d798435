//! Caps a sandbox's memory and processes, where the system gives Tiller a cgroup.

mod systemd;

use std::{
    fs, io,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use parking_lot::Mutex;
use rustix::process::Pid;
use tiller_protocol::text;

use super::mount_table::MountTable;
use crate::{Caps, Limits, Refusal, lease::Lease};

/// The default leaves the rest of the memory to the person's other programs.
const MEMORY_PERCENT: u64 = 80;
/// Threads count as processes, and test runners start a browser or a JVM for each core.
const PROCESSES_PER_CORE: u64 = 256;
const LEAST_DEFAULT_PROCESSES: u64 = 8192;
/// A cgroup can count as used for a moment after its last process has ended.
const REMOVAL_TRIES: u32 = 20;
const REMOVAL_PAUSE: Duration = Duration::from_millis(2);

pub(super) struct Cgroup {
    pub counters: Counters,
    /// The folders that Tiller made. A scope of systemd's goes by itself.
    leases: Vec<Lease>,
}

/// Where the kernel counts how often each cap was met.
#[derive(Clone)]
pub(super) struct Counters {
    pub caps: Caps,
    memory: PathBuf,
    processes: PathBuf,
    /// The counts of which some command has been told. They do not say whose process it was.
    reported: Arc<Mutex<[u64; 2]>>,
}

impl Cgroup {
    /// Moves `process`, which has no children yet, into a new cgroup. That lies within Tiller's own, so that the
    /// limits on Tiller still hold, unless systemd makes it.
    pub async fn around(process: Pid, limits: Limits) -> io::Result<Self> {
        let caps = caps_of(limits);
        let in_own = tokio::task::spawn_blocking(move || Self::within_own(process, caps));
        match in_own.await? {
            Ok(cgroup) => Ok(cgroup),
            Err(_) if systemd::is_running() => {
                let counters = Counters::unified(&systemd::start_scope(process, caps).await?, caps);
                Ok(Self { counters, leases: Vec::new() })
            }
            Err(error) => {
                tracing::debug!(%error, "no cgroup of Tiller's own");
                Err(no_cgroup())
            }
        }
    }

    fn within_own(process: Pid, caps: Caps) -> io::Result<Self> {
        let own = Membership::of("self")?;
        let bytes = caps.memory_bytes.to_string();
        let processes = caps.processes.to_string();
        let cgroup = if let Some((memory, pids)) = own.folder(Some("memory")).zip(own.folder(Some("pids"))) {
            let memory = new_child(&memory)?;
            let pids = new_child(&pids)?;
            fs::write(memory.path().join("memory.limit_in_bytes"), &bytes)?;
            // Only a kernel that accounts for swap has this file, and the one below.
            fs::write(memory.path().join("memory.memsw.limit_in_bytes"), &bytes).ok();
            fs::write(pids.path().join("pids.max"), processes)?;
            let counters = Counters {
                caps,
                memory: memory.path().join("memory.oom_control"),
                processes: pids.path().join("pids.events"),
                reported: Arc::default(),
            };
            Self { counters, leases: vec![memory, pids] }
        } else {
            let child = new_child(&own.folder(None).as_deref().and_then(delegated).ok_or_else(no_cgroup)?)?;
            fs::write(child.path().join("memory.max"), bytes)?;
            fs::write(child.path().join("memory.swap.max"), "0").ok();
            fs::write(child.path().join("pids.max"), processes)?;
            Self { counters: Counters::unified(child.path(), caps), leases: vec![child] }
        };
        for lease in &cgroup.leases {
            fs::write(lease.path().join("cgroup.procs"), process.as_raw_nonzero().to_string())?;
        }
        Ok(cgroup)
    }
}

impl Counters {
    fn unified(folder: &Path, caps: Caps) -> Self {
        Self {
            caps,
            memory: folder.join("memory.events"),
            processes: folder.join("pids.events"),
            reported: Arc::default(),
        }
    }

    /// Each call of the result tells which caps were met since any command was last told.
    pub fn watch(&self) -> impl FnMut() -> Vec<Refusal> + Send + use<> {
        let counters = self.clone();
        move || {
            let Caps { memory_bytes, processes } = counters.caps;
            let refusals = [Refusal::Memory { megabytes: memory_bytes >> 20 }, Refusal::Processes { most: processes }];
            let now = counters.read();
            let before = std::mem::replace(&mut *counters.reported.lock(), now);
            let has_risen = before.into_iter().zip(now).map(|(then, now)| now > then);
            refusals
                .into_iter()
                .zip(has_risen)
                .filter_map(|(refusal, has_risen)| has_risen.then_some(refusal))
                .collect()
        }
    }

    /// The processes that were ended for memory, and the forks that were refused.
    fn read(&self) -> [u64; 2] {
        let count = |file: &Path, key: &str| {
            let text = fs::read_to_string(file).ok()?;
            text.lines().find_map(|line| line.strip_prefix(key)?.parse().ok())
        };
        [count(&self.memory, "oom_kill "), count(&self.processes, "max ")].map(|count| count.unwrap_or(0))
    }
}

fn caps_of(limits: Limits) -> Caps {
    let usual_memory = || {
        let table = fs::read_to_string("/proc/meminfo").ok()?;
        let total = table.lines().find_map(|line| line.strip_prefix("MemTotal:"))?;
        let kilobytes: u64 = total.split_whitespace().next()?.parse().ok()?;
        Some(kilobytes * 1024 / 100 * MEMORY_PERCENT)
    };
    let cores = || std::thread::available_parallelism().map_or(1, |cores| cores.get() as u64);
    Caps {
        memory_bytes: limits.memory_bytes.or_else(usual_memory).unwrap_or(i64::MAX.cast_unsigned()),
        processes: limits.processes.unwrap_or_else(|| (cores() * PROCESSES_PER_CORE).max(LEAST_DEFAULT_PROCESSES)),
    }
}

fn new_child(parent: &Path) -> io::Result<Lease> {
    Lease::sweep(parent, |folder| fs::remove_dir(folder));
    Lease::new(parent, remove)
}

/// The kernel refuses to remove a cgroup that has a process.
fn remove(folder: &Path) -> io::Result<()> {
    for _ in 1..REMOVAL_TRIES {
        match fs::remove_dir(folder) {
            Err(error) if error.kind() == io::ErrorKind::ResourceBusy => std::thread::sleep(REMOVAL_PAUSE),
            removed => return removed,
        }
    }
    fs::remove_dir(folder)
}

/// The cgroup of version 2 in which Tiller may make others. One that has a process can hand no controller to its
/// children, unless it is the root. So a service manager that delegates a cgroup starts Tiller in a child of it.
fn delegated(own: &Path) -> Option<PathBuf> {
    let is_delegated = |folder: &&Path| rustix::fs::getxattr(*folder, "user.delegate", &mut [0u8; 8]).is_ok();
    let folder = own.parent().filter(is_delegated).unwrap_or(own);
    let control = folder.join("cgroup.subtree_control");
    if folder != own {
        fs::write(&control, "+memory +pids").ok()?;
    }
    let enabled = fs::read_to_string(control).ok()?;
    ["memory", "pids"]
        .iter()
        .all(|name| enabled.split_whitespace().any(|controller| controller == *name))
        .then(|| folder.into())
}

fn no_cgroup() -> io::Error {
    io::Error::other(text!("no-cgroup"))
}

/// The cgroups that a process is in.
struct Membership {
    lines: String,
    mounts: MountTable,
}

impl Membership {
    /// `process` is a name in `/proc`.
    fn of(process: &str) -> io::Result<Self> {
        Ok(Self { lines: fs::read_to_string(format!("/proc/{process}/cgroup"))?, mounts: MountTable::read() })
    }

    /// The cgroup's folder for a controller of version 1, or in the one hierarchy of version 2.
    fn folder(&self, controller: Option<&str>) -> Option<PathBuf> {
        let lists = |names: &str| names.split(',').any(|name| name == controller.unwrap_or(""));
        let mut entries = self.lines.lines().filter_map(|line| line.split_once(':')?.1.split_once(':'));
        let (_, path) = entries.find(|(controllers, _)| lists(controllers))?;
        let mut mounts = self.mounts.iter().filter(|mount| match controller {
            Some(_) => mount.kind == "cgroup" && lists(&mount.options),
            None => mount.kind == "cgroup2",
        });
        mounts.find_map(|mount| Some(mount.point.join(Path::new(path).strip_prefix(&mount.root).ok()?)))
    }
}
