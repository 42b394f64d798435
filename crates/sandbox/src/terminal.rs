//! Starts a command on a terminal of its own.

use std::{
    ffi::OsStr,
    io::{self, Read, Write},
    path::Path,
};

use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};

use crate::{
    environment::Variables,
    screen::{COLUMNS, ROWS},
};

pub(crate) struct Terminal {
    pub shell: Box<dyn Child + Send + Sync>,
    pub output: Box<dyn Read + Send>,
    /// Dropping it types a newline, which would run a half-typed command.
    pub input: Box<dyn Write + Send>,
    /// Windows keeps the terminal open, and its output unended, until this is dropped.
    #[cfg_attr(unix, expect(dead_code))]
    pub master: Box<dyn MasterPty + Send>,
}

impl Terminal {
    pub fn start(program: &OsStr, arguments: &[&str], folder: &Path, variables: &Variables) -> io::Result<Self> {
        // The library would start in the home folder instead.
        if !folder.is_dir() {
            return Err(io::ErrorKind::NotFound.into());
        }
        let mut command = CommandBuilder::new(program);
        command.args(arguments);
        command.cwd(folder);
        command.env_clear();
        for (name, value) in variables {
            command.env(name, value);
        }
        command.env("PWD", folder);
        command.env("TERM", "xterm-256color");

        let size = PtySize { rows: ROWS, cols: COLUMNS, ..PtySize::default() };
        let pty = native_pty_system().openpty(size).map_err(io::Error::other)?;
        Ok(Self {
            output: pty.master.try_clone_reader().map_err(io::Error::other)?,
            input: pty.master.take_writer().map_err(io::Error::other)?,
            shell: pty.slave.spawn_command(command).map_err(io::Error::other)?,
            master: pty.master,
        })
    }
}
