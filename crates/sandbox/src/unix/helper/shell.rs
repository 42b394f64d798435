//! Starts the shell for one command.

use std::{
    fs::File,
    io,
    os::{fd::OwnedFd, unix::process::CommandExt},
    process::{Command, Stdio},
};

use rustix::process::Pid;

use crate::system::wire::{CommandRequest, Setup};

/// The shell writes to `output`. With `pipes`, those are its standard input and output instead.
pub(super) fn start(
    setup: &Setup,
    request: &CommandRequest,
    output: &File,
    pipes: Option<(OwnedFd, OwnedFd)>,
) -> io::Result<Pid> {
    let mut shell = Command::new(&setup.shell);
    shell.args(["-c", "--", &request.line]).process_group(0).current_dir(&request.cwd);
    shell.env_clear().envs(&setup.variables).env("PWD", &request.cwd);
    match pipes {
        Some((stdin, stdout)) => shell.stdin(stdin).stdout(stdout),
        None => shell.stdin(Stdio::null()).stdout(output.try_clone()?),
    };
    Ok(Pid::from_child(&shell.stderr(output.try_clone()?).spawn()?))
}
