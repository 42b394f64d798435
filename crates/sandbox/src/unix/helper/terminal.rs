//! A command's terminal. The keeper opens it, so that it is one of the sandbox's own and has a name there, and joins it
//! to the same pipes that any other command has.

use std::{fs::File, io, mem::ManuallyDrop, os::fd::OwnedFd, thread};

use rustix::process::Pid;

use super::shell::Shell;
use crate::{
    system::wire::{CommandRequest, Setup},
    terminal::Terminal,
};

pub(super) fn start(setup: &Setup, request: &CommandRequest, input: OwnedFd, output: &File) -> io::Result<Shell> {
    let arguments = ["-c", "--", &request.line];
    let terminal = Terminal::start(setup.shell.as_os_str(), &arguments, &request.cwd, &setup.variables)?;
    let id = terminal.shell.process_id().and_then(|id| Pid::from_raw(id.cast_signed()));
    let id = id.ok_or_else(|| io::Error::other("the shell has no process id"))?;

    let mut typed = File::from(input);
    // It closes with the keeper, which takes no other command after this one.
    let mut keyboard = ManuallyDrop::new(terminal.input);
    thread::Builder::new().spawn(move || _ = io::copy(&mut typed, &mut *keyboard))?;

    let mut display = terminal.output;
    let mut output = output.try_clone()?;
    let copier = thread::Builder::new().spawn(move || _ = io::copy(&mut display, &mut output))?;
    Ok(Shell { id, copier: Some(copier) })
}
