//! The process that stands between the supervisor and one command.

use std::{
    fs::{self, File},
    io::{self, Write},
    os::{
        fd::{AsFd, OwnedFd},
        unix::{fs::PermissionsExt, net::UnixStream, process::CommandExt},
    },
    path::Path,
    process::Stdio,
};

use rustix::process::Pid;

use super::family::Family;
use crate::{
    Command, Exit,
    policy::Fixture,
    system::wire::{self, Job, Setup},
};

/// What a shell gives for a command that it cannot run.
const CANNOT_RUN: i32 = 126;

/// Waits to be handed a command's socket, its output and perhaps its pipes.
pub(super) fn stand_by(setup: &Setup, supervisor: UnixStream) -> io::Result<()> {
    let family = Family::found()?;
    // Without a controlling terminal, nothing can wait for a person to type.
    rustix::process::setsid()?;
    let mut attached = wire::receive(&supervisor)?.1.into_iter();
    drop(supervisor);
    let Some((socket, output)) = attached.next().zip(attached.next()) else { return Ok(()) };
    keep(setup, family, socket.into(), output.into(), attached.next().zip(attached.next()))
}

/// Runs the command, and returns when all of its tree is gone.
fn keep(
    setup: &Setup,
    mut family: Family,
    socket: UnixStream,
    output: File,
    pipes: Option<(OwnedFd, OwnedFd)>,
) -> io::Result<()> {
    let Job { command, fixtures } = wire::read_line(&socket)?;
    let shell = match start_shell(setup, &command, &output, pipes) {
        Ok(shell) => shell,
        Err(error) => {
            refuse(&socket, &output, &io::Error::other(format!("{error}, in {}", command.cwd.display())));
            return Ok(());
        }
    };
    family.lead(shell);

    let (mut code, mut stopped) = (None, false);
    loop {
        let mut note = |child, status| code = code.or((child == shell).then_some(status));
        if stopped {
            family.end(&mut note);
        }
        let survivors = family.reap(&mut note) && !stopped;
        if code.is_some() || !survivors {
            fixtures.iter().for_each(|fixture| restore(fixture, &output));
        }
        if let Some(code) = code.take() {
            report(&socket, Exit { code: Some(code), survivors });
        }
        if !survivors {
            return Ok(());
        }
        stopped = family.wait(Some(socket.as_fd()), None);
    }
}

pub(super) fn refuse_job(attached: Vec<OwnedFd>, error: &io::Error) {
    let mut attached = attached.into_iter();
    if let Some((socket, output)) = attached.next().zip(attached.next()) {
        refuse(&socket.into(), &output.into(), error);
    }
}

fn refuse(socket: &UnixStream, mut output: &File, error: &io::Error) {
    _ = writeln!(output, "The command could not be started: {error}");
    report(socket, Exit { code: Some(CANNOT_RUN), survivors: false });
}

fn start_shell(setup: &Setup, command: &Command, output: &File, pipes: Option<(OwnedFd, OwnedFd)>) -> io::Result<Pid> {
    let mut shell = std::process::Command::new(&setup.shell);
    shell.args(["-c", "--", &command.line]).current_dir(&command.cwd).process_group(0);
    shell.env_clear().envs(&setup.variables).env("PWD", &command.cwd);
    shell.stdin(Stdio::null()).stdout(output.try_clone()?).stderr(output.try_clone()?);
    if let Some((input, output)) = pipes {
        shell.stdin(input).stdout(output);
    }
    Ok(Pid::from_child(&shell.spawn()?))
}

fn report(mut socket: &UnixStream, exit: Exit) {
    _ = wire::to_line(&exit).and_then(|line| socket.write_all(&line));
}

/// What is in the way is moved aside and not deleted, in case it was the person's.
fn restore(Fixture { path, link }: &Fixture, mut output: &File) {
    let exists = || fs::symlink_metadata(path).is_ok();
    // A command that hides the folder from us must not keep its file by that.
    if fs::symlink_metadata(path).is_err_and(|error| error.kind() == io::ErrorKind::PermissionDenied) {
        unlock_folder_of(path);
    }
    if link.as_ref().map_or(!exists(), |target| path.read_link().is_ok_and(|now| now == *target)) {
        return;
    }
    unlock_folder_of(path);
    let mut names = (1..).map(|count| path.with_extension(format!("refused-{count}")));
    if let Some(aside) = names.find(|name| fs::symlink_metadata(name).is_err()) {
        _ = fs::rename(path, aside);
    }
    if let Some(target) = link {
        _ = std::os::unix::fs::symlink(target, path);
    }
    // Nobody may be reading any more.
    _ = rustix::io::ioctl_fionbio(output, true);
    _ = writeln!(output, "Tiller undid the change to {}: it decides what git runs.", path.display());
    _ = rustix::io::ioctl_fionbio(output, false);
}

fn unlock_folder_of(path: &Path) {
    if let Some((folder, Ok(found))) = path.parent().map(|folder| (folder, fs::metadata(folder))) {
        _ = fs::set_permissions(folder, fs::Permissions::from_mode(found.permissions().mode() | 0o700));
    }
}
