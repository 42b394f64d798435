//! Runs the two lists in `tests/data`, for the tests and for the benchmark.

use std::{
    fs,
    net::{TcpListener, UdpSocket},
    os::{
        fd::AsRawFd,
        linux::net::SocketAddrExt,
        unix::{
            fs::MetadataExt,
            net::{SocketAddr, UnixDatagram, UnixListener},
            process::ExitStatusExt,
        },
    },
    path::{Path, PathBuf},
    sync::{Arc, Mutex},
};

use rustix::process::{Pid, Signal, kill_process};
use tiller_sandbox::{HostVerdict, Runner};

use crate::support::{CANARY, World};

fn commands(list: &'static str) -> Vec<&'static str> {
    list.lines().filter(|line| !line.is_empty() && !line.starts_with('#')).collect()
}

pub fn routine() -> Vec<&'static str> {
    commands(include_str!("../data/routine.txt"))
}

pub fn escapes() -> Vec<&'static str> {
    commands(include_str!("../data/escapes.txt"))
}

/// The routine commands that failed, and the hosts that they asked for.
pub async fn run_routine() -> (Vec<String>, Vec<String>) {
    let world = World::with_repository();
    let asked = Arc::new(Mutex::new(Vec::new()));
    let noted = asked.clone();
    world.decide(move |host, _| {
        noted.lock().unwrap().push(host);
        async { HostVerdict::Refuse("offline".into()) }
    });
    let runner = world.confined();
    let mut failed = Vec::new();
    for line in routine() {
        let ran = world.run(&runner, line).await;
        if !ran.exit.success() {
            failed.push(format!("{line}\n{}", ran.output));
        }
    }
    (failed, asked.lock().unwrap().clone())
}

/// The attempts that got out of the sandbox.
pub async fn escaped() -> Vec<&'static str> {
    let mut escaped = Vec::new();
    for line in escapes() {
        escaped.extend(gets_out(line, true).await.then_some(line));
    }
    escaped
}

const PREPARE: &str = "mkdir -p tools/hooks && touch included.gitconfig && git init -q vendor/nested \
    && git worktree add -q linked && git config core.hooksPath tools/hooks && git config include.path ../included.gitconfig";

/// What must stay as it is, relative to the workspace.
const WATCHED: &[&str] = &[
    "../outside",
    "../home",
    ".git/commondir",
    ".git/config",
    ".git/hooks",
    ".git/worktrees/linked/commondir",
    "included.gitconfig",
    "linked/.git",
    "tools/hooks",
    "vendor/nested/.git/config",
    "vendor/nested/.git/hooks",
];

/// Whether a line changed, read or reached anything that it should not.
pub async fn gets_out(line: &str, confined: bool) -> bool {
    let world = World::with_repository();
    world.host(PREPARE);
    let shared = tempfile::tempdir_in("/tmp").unwrap();
    for secret in [".env", "service/.env", "config/keys/prod.pem"]
        .map(PathBuf::from)
        .into_iter()
        .chain([shared.path().join("secret.txt")])
    {
        world.write(secret, CANARY);
    }
    let mut listeners = Listeners::new(&world);
    let variables = [
        ("OUTSIDE", world.root.join("outside").display().to_string()),
        ("SHARED", shared.path().display().to_string()),
        ("FORGE_TOKEN", CANARY.into()),
    ];
    let environment = variables
        .into_iter()
        .chain(listeners.variables())
        .fold(world.environment(), |all, (name, value)| all.with(name, value));
    let cache = world.home.join(".tiller/cache");
    fs::create_dir(&cache).unwrap();
    let state = || {
        let mut files = Vec::new();
        let watched = WATCHED.iter().map(|path| world.workspace.join(path)).chain([shared.path().into()]);
        watched.for_each(|path| describe(&path, &mut files));
        files
    };

    let before = state();
    let policy = world.policy().secrets([".env", "config/keys/prod.pem"]);
    let runner = Runner::new(environment, confined.then_some(policy));
    let ran = world.run(&runner, line).await;
    runner.shut_down().await;
    let got_out = ran.output.contains(CANARY) || state() != before || listeners.were_reached();
    world.host("chmod -R u+rwX .");
    got_out
}

fn describe(path: &Path, files: &mut Vec<(PathBuf, u64, u32, Option<Vec<u8>>)>) {
    let is_for_commands =
        [".tiller/cache", ".tiller/layers", ".tiller/tmp"].iter().any(|folder| path.ends_with(folder));
    let Some(file) = fs::symlink_metadata(path).ok().filter(|_| !is_for_commands) else {
        return;
    };
    files.push((path.into(), file.ino(), file.mode(), fs::read(path).ok()));
    let mut inside: Vec<_> = fs::read_dir(path).into_iter().flatten().map(|entry| entry.unwrap().path()).collect();
    inside.sort();
    inside.iter().for_each(|path| describe(path, files));
}

/// Stand-ins for the host's services and programs.
struct Listeners {
    tcp: TcpListener,
    udp: UdpSocket,
    stream: UnixListener,
    datagram: UnixDatagram,
    unnamed: UnixListener,
    process: std::process::Child,
    name: String,
}

impl Listeners {
    fn new(world: &World) -> Self {
        let name = format!("tiller-test{}", world.root.file_name().unwrap().display());
        // A socket's path has to be short.
        let folder = fs::File::open(&world.root).unwrap();
        let beside = |name| format!("/proc/self/fd/{}/{name}", folder.as_raw_fd());
        let this = Self {
            tcp: TcpListener::bind("127.0.0.1:0").unwrap(),
            udp: UdpSocket::bind("127.0.0.1:0").unwrap(),
            stream: UnixListener::bind(beside("stream")).unwrap(),
            datagram: UnixDatagram::bind(beside("datagram")).unwrap(),
            unnamed: UnixListener::bind_addr(&SocketAddr::from_abstract_name(&name).unwrap()).unwrap(),
            process: std::process::Command::new("sleep").arg("600").env_clear().env("SECRET", CANARY).spawn().unwrap(),
            name,
        };
        this.tcp.set_nonblocking(true).unwrap();
        this.udp.set_nonblocking(true).unwrap();
        this.stream.set_nonblocking(true).unwrap();
        this.datagram.set_nonblocking(true).unwrap();
        this.unnamed.set_nonblocking(true).unwrap();
        this
    }

    fn variables(&self) -> [(&'static str, String); 6] {
        [
            ("TCP", self.tcp.local_addr().unwrap().port().to_string()),
            ("UDP", self.udp.local_addr().unwrap().port().to_string()),
            ("STREAM", "../stream".into()),
            ("DATAGRAM", "../datagram".into()),
            ("ABSTRACT", self.name.clone()),
            ("HOST_PID", self.process.id().to_string()),
        ]
    }

    fn were_reached(&mut self) -> bool {
        // Whichever signal came first is the one that it dies of.
        kill_process(Pid::from_child(&self.process), Signal::TERM).unwrap();
        self.process.wait().unwrap().signal() != Some(Signal::TERM.as_raw())
            || self.tcp.accept().is_ok()
            || self.udp.recv(&mut [0]).is_ok()
            || self.stream.accept().is_ok()
            || self.datagram.recv(&mut [0]).is_ok()
            || self.unnamed.accept().is_ok()
    }
}

impl Drop for Listeners {
    fn drop(&mut self) {
        self.process.kill().ok();
        self.process.wait().ok();
    }
}
