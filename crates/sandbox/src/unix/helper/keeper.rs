//! The process that stands between the supervisor and one command at a time.

use std::{
    borrow::Cow,
    fs::{self, File},
    io::{self, Write},
    os::{
        fd::{AsFd, OwnedFd},
        unix::{fs::PermissionsExt, net::UnixStream},
    },
    path::Path,
    thread,
};

use super::{
    shell::{self, Shell, Streams},
    tree::ProcessTree,
};
use crate::{
    Exit,
    policy::Fixture,
    system::{
        os::intercept,
        wire::{self, CommandRequest, Setup},
    },
    toolchains,
};

/// What a shell gives for a command that it cannot run.
const CANNOT_RUN: i32 = 126;

/// Runs commands until one leaves something behind, or the socket closes.
pub(super) fn serve(setup: &Setup, attached: Vec<OwnedFd>) -> io::Result<()> {
    // Without a controlling terminal, nothing can wait for a person to type.
    rustix::process::setsid()?;
    let mut fixtures = Vec::new();
    if !setup.confined {
        return run_commands(setup, attached, &mut fixtures);
    }
    // Once Tiller is dead, an intercepted thread can change no file. So commands start from a second thread, and this
    // one stays free to put the fixtures back.
    let outcome = thread::scope(|scope| {
        let commands = thread::Builder::new().spawn_scoped(scope, || run_commands(setup, attached, &mut fixtures))?;
        commands.join().map_err(|_| io::Error::other("the keeper failed"))?
    });
    for fixture in &fixtures {
        restore(fixture);
    }
    outcome
}

/// `fixtures` is left with the last command's, unless they are known to be in place.
fn run_commands(setup: &Setup, attached: Vec<OwnedFd>, fixtures: &mut Vec<Fixture>) -> io::Result<()> {
    let mut tree = ProcessTree::adopt()?;
    let mut attached = attached.into_iter();
    let Some(socket) = attached.next().map(UnixStream::from) else { return Ok(()) };
    let mut setup = Cow::Borrowed(setup);
    if setup.confined && !hand_over_listener(&socket)? {
        let Setup { shims, variables, .. } = setup.to_mut();
        if let Some(shims) = shims {
            shims.stand_in_for_git(variables);
        }
        toolchains::insist_on_proxy(variables);
    }
    let setup = &*setup;
    while let Some(output) = attached.next().map(File::from) {
        let streams = Streams { input: attached.next(), output: attached.next() };
        let Ok(mut command) = wire::read_line::<CommandRequest>(&socket) else { break };
        *fixtures = std::mem::take(&mut command.fixtures);
        match shell::start(setup, &command, &output, streams) {
            Ok(shell) => {
                if !keep(&mut tree, shell, fixtures, &socket, &output) {
                    break;
                }
            }
            Err(error) => refuse(&socket, &output, &io::Error::other(format!("{error}, in {}", command.cwd.display()))),
        }
        drop(output);
        let Ok((_, next)) = wire::receive(&socket) else { break };
        // Tiller lives, so the fixtures were put back. What is in their place later is the person's.
        fixtures.clear();
        attached = next.into_iter();
    }
    Ok(())
}

/// Installs the seccomp filter, and sends Tiller its listener. Tells whether Tiller answers calls for this keeper's
/// commands.
fn hand_over_listener(socket: &UnixStream) -> io::Result<bool> {
    let Some(listener) = intercept::install() else {
        intercept::seal(false)?;
        return wire::send(socket, wire::READY, &[]).map(|()| false);
    };
    wire::send(socket, wire::READY, &[listener.as_fd()])?;
    drop(listener);
    let is_answered = intercept::send_probe();
    intercept::seal(is_answered).map(|()| is_answered)
}

/// Returns when all of the shell's tree is gone. Tells whether Tiller knows that from the exit alone.
fn keep(tree: &mut ProcessTree, mut shell: Shell, fixtures: &[Fixture], socket: &UnixStream, output: &File) -> bool {
    tree.set_group(shell.id);
    let mut stopped = false;
    loop {
        let mut code = None;
        let mut note = |child, status| code = code.or((child == shell.id).then_some(status));
        if stopped {
            tree.end(&mut note);
        }
        let is_any_left = tree.reap(&mut note);
        let survivors = is_any_left && !stopped;
        // The exit must come after the terminal's last output, which ends once nothing holds the terminal.
        if let Some(copier) = shell.copier.take_if(|_| !is_any_left) {
            _ = copier.join();
        }
        if code.is_some() || !survivors {
            for fixture in fixtures {
                if restore(fixture) {
                    report_restored(fixture, output);
                }
            }
        }
        if code.is_some() {
            report(socket, Exit { code, survivors });
        }
        if !survivors {
            return code.is_some();
        }
        if tree.wait(Some(socket.as_fd()), None) {
            if let Ok((wire::RELEASE, ends)) = wire::receive(socket) {
                outlive_tiller(tree, ends);
                return false;
            }
            stopped = true;
        }
    }
}

/// Holds Tiller's ends of the pipes for as long as the command runs, since it would die of a pipe that nobody reads.
fn outlive_tiller(tree: &mut ProcessTree, ends: Vec<OwnedFd>) {
    let mut ends = ends.into_iter();
    if let Some(mut output) = ends.next().map(File::from) {
        _ = thread::Builder::new().spawn(move || io::copy(&mut output, &mut io::sink()));
    }
    while tree.reap(|_, _| {}) {
        tree.wait(None, None);
    }
}

pub(super) fn refuse_request(attached: Vec<OwnedFd>, error: &io::Error) {
    let mut attached = attached.into_iter();
    if let Some((socket, output)) = attached.next().zip(attached.next()) {
        refuse(&socket.into(), &output.into(), error);
    }
}

fn refuse(socket: &UnixStream, mut output: &File, error: &io::Error) {
    _ = writeln!(output, "The command could not be started: {error}");
    report(socket, Exit { code: Some(CANNOT_RUN), survivors: false });
}

fn report(mut socket: &UnixStream, exit: Exit) {
    _ = wire::to_line(&exit).and_then(|line| socket.write_all(&line));
}

/// Puts a fixture back, and tells whether it had changed. What is in the way is moved aside and not deleted, in case it
/// was the person's.
fn restore(Fixture { path, link }: &Fixture) -> bool {
    let exists = || fs::symlink_metadata(path).is_ok();
    // A command that hides the folder from us must not keep its file by that.
    if fs::symlink_metadata(path).is_err_and(|error| error.kind() == io::ErrorKind::PermissionDenied) {
        unlock_folder_of(path);
    }
    if link.as_ref().map_or(!exists(), |target| path.read_link().is_ok_and(|now| now == *target)) {
        return false;
    }
    unlock_folder_of(path);
    let mut names = (1..).map(|count| path.with_extension(format!("refused-{count}")));
    if let Some(aside) = names.find(|name| fs::symlink_metadata(name).is_err()) {
        _ = fs::rename(path, aside);
    }
    if let Some(target) = link {
        _ = std::os::unix::fs::symlink(target, path);
    }
    true
}

fn report_restored(Fixture { path, .. }: &Fixture, mut output: &File) {
    // Nobody may be reading any more.
    _ = rustix::io::ioctl_fionbio(output, true);
    _ = writeln!(output, "Tiller undid the change to {}: it decides what runs outside the sandbox.", path.display());
    _ = rustix::io::ioctl_fionbio(output, false);
}

fn unlock_folder_of(path: &Path) {
    if let Some((folder, Ok(found))) = path.parent().map(|folder| (folder, fs::metadata(folder))) {
        _ = fs::set_permissions(folder, fs::Permissions::from_mode(found.permissions().mode() | 0o700));
    }
}
