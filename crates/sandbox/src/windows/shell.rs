//! A running shell, on pipes or on a terminal, and the threads that carry its input and output.

use std::{
    io::{self, PipeReader, Read, Write},
    os::windows::{io::AsRawHandle, process::CommandExt},
    path::Path,
    process::Stdio,
    thread,
};

use bytes::Bytes;
use portable_pty::{Child, MasterPty};
use tokio::sync::mpsc;
use windows_sys::Win32::System::Threading::{CREATE_NO_WINDOW, CREATE_SUSPENDED};

use super::job::Job;
use crate::{
    Command, Exit, InputKind, Update, environment::Variables, git_bash::CarriedLine, process::FarEnds,
    terminal::Terminal,
};

/// The hidden console's host ends a moment after the shell, and is no survivor.
const SETTLING_MS: u32 = 100;

/// Native programs write in their console's code page, such as GBK, and Tiller reads UTF-8.
const USE_UTF8: &str = "type -P chcp.com >/dev/null && chcp.com 65001 </dev/null >/dev/null 2>&1; ";
const UTF8_CODE_PAGE: u32 = 65001;

pub(super) struct Shell {
    process: Box<dyn Child + Send + Sync>,
    output: Box<dyn Read + Send>,
    terminal: Option<Box<dyn MasterPty + Send>>,
    pub input: Option<Box<dyn Write + Send>>,
    /// A second handle of the output's pipe, for whoever reads it after Tiller.
    pub spare_output: Option<PipeReader>,
}

impl Shell {
    pub fn start(
        bash: &Path,
        variables: &Variables,
        command: &Command,
        pipes: Option<FarEnds>,
        job: &Job,
    ) -> io::Result<Self> {
        let Command { line, cwd, input, .. } = command;
        let CarriedLine { script, variables: pieces } = CarriedLine::new(line);
        let script = format!("{}{script}", if has_utf8_console() { "" } else { USE_UTF8 });
        let arguments = &["-c", "--", &script];
        let variables = &variables.clone().into_iter().chain(pieces).collect::<Variables>();
        if *input == InputKind::Terminal {
            return Self::on_terminal(Terminal::start(bash.as_os_str(), arguments, cwd, variables)?, job);
        }

        let (output, writer) = io::pipe()?;
        let mut shell = std::process::Command::new(bash);
        shell.args(arguments).current_dir(cwd).env_clear().envs(variables);
        shell.creation_flags(CREATE_SUSPENDED | CREATE_NO_WINDOW).stderr(writer.try_clone()?);
        match pipes {
            Some((input, output)) => shell.stdin(input).stdout(output),
            None if *input == InputKind::Pipe => shell.stdin(Stdio::piped()).stdout(writer),
            None => shell.stdin(Stdio::null()).stdout(writer),
        };
        let spare_output = Some(output.try_clone()?);
        let mut process = shell.spawn()?;
        job.adopt(AsRawHandle::as_raw_handle(&process)).inspect_err(|_| _ = process.kill())?;
        let input = process.stdin.take().map(|input| Box::new(input) as Box<dyn Write + Send>);
        Ok(Self { process: Box::new(process), output: Box::new(output), terminal: None, input, spare_output })
    }

    /// It cannot start suspended, but it starts nothing before the terminal has answered its first question.
    fn on_terminal(Terminal { mut shell, output, input, master }: Terminal, job: &Job) -> io::Result<Self> {
        let handle = shell.as_raw_handle().ok_or_else(|| io::Error::other("the shell has no handle"))?;
        job.adopt(handle).inspect_err(|_| _ = shell.kill())?;
        Ok(Self { process: shell, output, terminal: Some(master), input: Some(input), spare_output: None })
    }

    /// Passes on the output and the exit, and returns when the whole job has ended.
    pub fn relay(self, job: &Job, updates: &mpsc::Sender<Update>) {
        let Self { mut process, mut output, mut terminal, .. } = self;
        thread::scope(|scope| {
            let reader = scope.spawn(move || {
                let mut buffer = vec![0; 64 << 10];
                while let Ok(count @ 1..) = output.read(&mut buffer) {
                    _ = updates.blocking_send(Update::Output(Bytes::copy_from_slice(&buffer[..count])));
                }
            });
            let code = process.wait().ok().map(|status| status.exit_code().cast_signed());
            let survivors = !job.empties_within(SETTLING_MS);
            // A survivor keeps the pipe open; the shell's own output has had that moment to arrive.
            if !survivors {
                drop(terminal.take());
                _ = reader.join();
            }
            _ = updates.blocking_send(Update::Exited(Exit { code, survivors }));
            job.wait();
            drop(terminal);
        });
    }
}

pub(super) fn pass_input(mut written: mpsc::Receiver<Bytes>, mut input: Box<dyn Write + Send>) {
    while let Some(bytes) = written.blocking_recv() {
        if input.write_all(&bytes).is_err() {
            return;
        }
    }
}

#[allow(unsafe_code)]
fn has_utf8_console() -> bool {
    // SAFETY: it takes nothing, and gives a number.
    unsafe { windows_sys::Win32::Globalization::GetOEMCP() == UTF8_CODE_PAGE }
}
