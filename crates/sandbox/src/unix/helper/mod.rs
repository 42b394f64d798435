//! The supervisor process. It has one thread and no runtime, so that it is small and may fork.

mod keeper;
mod shell;
mod terminal;
mod tree;

use std::{
    collections::HashSet,
    fs,
    io::{self, Write},
    net::{Ipv4Addr, TcpListener},
    os::{
        fd::{AsFd, OwnedFd, RawFd},
        unix::net::UnixStream,
    },
    path::{Path, PathBuf},
    sync::OnceLock,
};

use rustix::{
    net::{AddressFamily, SocketType},
    process::Pid,
};

use self::tree::ProcessTree;
pub(super) use self::tree::with_descendants;
use super::{
    os,
    wire::{self, Setup},
};

static HELPER: OnceLock<PathBuf> = OnceLock::new();

/// Becomes the supervisor or a shim and never returns, if this process was started as one. Call it first in
/// `main`, before any thread starts.
pub fn run_helper_if_asked() {
    if let Some(status) = crate::git::shim::run_if_named() {
        std::process::exit(status);
    }
    let outcome = match std::env::args_os().nth(1).as_ref().and_then(|argument| argument.to_str()) {
        Some(wire::SUPERVISE) => supervise(),
        #[cfg(target_os = "linux")]
        Some(os::amend::ARGUMENT) => os::amend::run(),
        #[cfg(target_os = "linux")]
        Some(os::gated::ARGUMENT) => os::gated::run(),
        #[cfg(target_os = "linux")]
        Some(os::layer::mounter::ARGUMENT) => os::layer::mounter::run(),
        _ => return,
    };
    if let Err(error) = &outcome {
        eprintln!("{error}");
    }
    std::process::exit(outcome.is_err().into());
}

/// Names another program that calls [`run_helper_if_asked`], for a process that is too heavy to
/// start twice or has no `main` of its own. The first call counts.
pub fn use_helper(program: impl Into<PathBuf>) {
    HELPER.get_or_init(|| program.into());
}

pub(crate) fn program() -> io::Result<PathBuf> {
    let program = HELPER.get().cloned().map_or_else(std::env::current_exe, Ok)?;
    // After an upgrade, Linux marks the old file's name so.
    let upgraded = program.to_str().and_then(|name| name.strip_suffix(" (deleted)"));
    let program = upgraded.map_or(program.clone(), PathBuf::from);
    program.canonicalize().map_err(|error| io::Error::other(format!("{}: {error}", program.display())))
}

/// A helper gets none of Tiller's keys, and none of the signals meant for Tiller's group.
pub(super) fn isolate(command: &mut tokio::process::Command) -> &mut tokio::process::Command {
    let libraries = os::library_path().map(|path| ("LD_LIBRARY_PATH", path));
    command.env_clear().envs(libraries).current_dir("/").process_group(0)
}

fn supervise() -> io::Result<()> {
    close_inherited();
    let control = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    let setup: Setup = wire::read_line(&control)?;
    for (path, text) in &setup.files {
        // A command may have left anything in their place; that harms only its own builds.
        _ = replace_file(path, text);
    }
    if let Some(shims) = &setup.shims {
        shims.install()?;
    }
    if let Some(port) = setup.proxy_port {
        wire::send(&control, wire::LISTENER, &[TcpListener::bind((Ipv4Addr::LOCALHOST, port))?.as_fd()])?;
    }
    let mut tree = ProcessTree::adopt()?;
    let attached = os::settle(setup.confined)?;
    wire::send(&control, wire::READY, &attached.iter().map(AsFd::as_fd).collect::<Vec<_>>())?;
    drop(attached);
    let nothing = fs::File::options().read(true).write(true).open("/dev/null")?;
    rustix::stdio::dup2_stdin(&nothing)?;
    rustix::stdio::dup2_stderr(&nothing)?;

    let mut keepers = HashSet::new();
    loop {
        let asked = tree.wait(Some(control.as_fd()), None);
        let mut orphans = false;
        tree.reap(|child, code| orphans |= !keepers.remove(&child) || code != 0);
        if orphans {
            tree.kill_all_but(&keepers);
        }
        if !asked {
            continue;
        }
        let Ok((kind, attached)) = wire::receive(&control) else { break };
        match (kind, attached.as_slice()) {
            (wire::RUN, _) => match fork() {
                Ok(Some(keeper)) => {
                    keepers.insert(keeper);
                }
                Ok(None) => {
                    drop((control, tree));
                    leave(keeper::serve(&setup, attached));
                }
                Err(error) => keeper::refuse_request(attached, &error),
            },
            (wire::DIAL, [socket]) => _ = send_sockets(socket),
            (wire::RELEASE, _) => return Ok(()),
            _ => {}
        }
    }
    tree.end(|_, _| {});
    Ok(())
}

fn send_sockets(to: &OwnedFd) -> io::Result<()> {
    let families = [AddressFamily::INET, AddressFamily::INET6].into_iter();
    let sockets: Vec<_> =
        families.map_while(|family| rustix::net::socket(family, SocketType::STREAM, None).ok()).collect();
    wire::send(to, wire::DIAL, &sockets.iter().map(AsFd::as_fd).collect::<Vec<_>>())
}

/// At one stroke, since the commands of the project's other sandboxes may be reading the file. Unlike
/// `tiller_io::write_atomic`, this replaces a link that a command left there, and does not follow it.
fn replace_file(path: &Path, text: &str) -> io::Result<()> {
    let (folder, _) = crate::folder::split(path)?;
    fs::create_dir_all(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(text.as_bytes())?;
    file.persist(path)?;
    Ok(())
}

/// The child's id in the parent, `None` in the child.
#[allow(unsafe_code)]
fn fork() -> io::Result<Option<Pid>> {
    // SAFETY: this process has one thread, so the child finds no lock held.
    match unsafe { libc::fork() } {
        -1 => Err(io::Error::last_os_error()),
        child => Ok(Pid::from_raw(child)),
    }
}

/// Ends a forked child without running its parent's exit handlers.
#[allow(unsafe_code)]
fn leave(outcome: io::Result<()>) -> ! {
    // SAFETY: `_exit` has no preconditions.
    unsafe { libc::_exit(outcome.is_err().into()) }
}

/// Whatever Tiller was handed by its own parent would be a way out of the sandbox.
#[allow(unsafe_code)]
fn close_inherited() {
    let entries = fs::read_dir("/dev/fd").into_iter().flatten().flatten();
    let open: Vec<RawFd> = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect();
    for descriptor in open.into_iter().filter(|descriptor| *descriptor > 2) {
        // SAFETY: `main` has only begun, so nothing in this process owns a descriptor yet.
        unsafe { libc::close(descriptor) };
    }
}
