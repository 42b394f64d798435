//! Starts the shell for one command.

use std::{
    fs::File,
    io,
    os::{fd::OwnedFd, unix::process::CommandExt},
    process::{Command, Stdio},
    thread::JoinHandle,
};

use rustix::process::Pid;

use super::terminal;
use crate::system::wire::{CommandRequest, Setup};

pub(super) struct Shell {
    /// Also the id of its process group.
    pub id: Pid,
    /// The thread that copies its terminal's output, if it has a terminal.
    pub copier: Option<JoinHandle<()>>,
}

/// The shell's standard input and output, where they are not the usual: nothing, and the command's output.
pub(super) struct Streams {
    pub input: Option<OwnedFd>,
    pub output: Option<OwnedFd>,
}

pub(super) fn start(setup: &Setup, request: &CommandRequest, output: &File, streams: Streams) -> io::Result<Shell> {
    let input = match streams.input {
        Some(input) if request.has_terminal => return terminal::start(setup, request, input, output),
        Some(input) => Stdio::from(input),
        None => Stdio::null(),
    };
    let mut shell = Command::new(&setup.shell);
    shell.args(["-c", "--", &request.line]).process_group(0).current_dir(&request.cwd);
    shell.env_clear().envs(&setup.variables).env("PWD", &request.cwd);
    shell.stdin(input).stderr(output.try_clone()?);
    match streams.output {
        Some(own) => shell.stdout(own),
        None => shell.stdout(output.try_clone()?),
    };
    Ok(Shell { id: Pid::from_child(&shell.spawn()?), copier: None })
}
