//! Starts the shell for one command, if it can be done before the command is known.

use std::{
    fs::File,
    io::{self, Write},
    os::{
        fd::OwnedFd,
        unix::{ffi::OsStrExt, process::CommandExt},
    },
    process::{Child, Stdio},
};

use rustix::process::{Pid, Signal, kill_process};

use crate::system::wire::{Job, Setup};

/// Reads a folder and a line, and runs the line as `bash -c` would. All on one line, so that errors count lines alike.
const AWAIT_LINE: &str = "IFS= builtin read -rd '' PWD && IFS= builtin read -rd '' BASH_EXECUTION_STRING || exit; \
                          exec </dev/null; builtin cd -- \"$PWD\" || exit 126; unset OLDPWD; export OLDPWD; \
                          SECONDS=0; eval -- \"$BASH_EXECUTION_STRING\"";
/// Bash reads a pipe a byte at a time, and any pipe takes this much without blocking.
const LONGEST_AWAITED: usize = 4096;

/// A bash that has started, which is most of what a short command costs, and waits for its line.
pub(super) struct Waiting(Child);

impl Waiting {
    /// `BASH_ENV` names a file to run first, which must see the command's own folder and time.
    pub fn start(setup: &Setup, output: &File) -> Option<Self> {
        if !setup.shell.ends_with("bash") || setup.variables.contains_key("BASH_ENV") {
            return None;
        }
        shell(setup, AWAIT_LINE, output).ok()?.stdin(Stdio::piped()).spawn().ok().map(Self)
    }

    /// `None` if the command needs a shell of its own.
    pub fn run(mut self, Job { line, cwd, .. }: &Job) -> Option<Pid> {
        let order = [cwd.as_os_str().as_bytes(), b"\0", line.as_bytes(), b"\0"].concat();
        let fits = order.len() <= LONGEST_AWAITED && !line.contains('\0') && cwd.is_dir();
        // It returns at once only if it takes the shell's place, which `eval` does not let it.
        let fits = fits && !line.contains("setsid");
        // Another command may have stopped or killed it meanwhile.
        let pid = Pid::from_child(&self.0);
        _ = kill_process(pid, Signal::CONT);
        if fits && self.0.stdin.as_mut().is_some_and(|input| input.write_all(&order).is_ok()) {
            return Some(pid);
        }
        self.dismiss();
        None
    }

    pub fn dismiss(mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

/// With `pipes`, they are its standard input and output.
pub(super) fn start(setup: &Setup, command: &Job, output: &File, pipes: Option<(OwnedFd, OwnedFd)>) -> io::Result<Pid> {
    let mut shell = shell(setup, &command.line, output)?;
    shell.current_dir(&command.cwd).env("PWD", &command.cwd);
    if let Some((input, output)) = pipes {
        shell.stdin(input).stdout(output);
    }
    Ok(Pid::from_child(&shell.spawn()?))
}

fn shell(setup: &Setup, script: &str, output: &File) -> io::Result<std::process::Command> {
    let mut shell = std::process::Command::new(&setup.shell);
    shell.args(["-c", "--", script]).process_group(0).env_clear().envs(&setup.variables);
    shell.stdin(Stdio::null()).stdout(output.try_clone()?).stderr(output.try_clone()?);
    Ok(shell)
}
