//! One run of git.

use std::fmt::Display;
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::OnceLock;

use tiller_protocol::{Result, Text, text};

use super::ScratchIndex;
use crate::error::{OrFail, cannot};

/// Of git's variables, these say who the person is and where git's own parts are. The others could redirect it.
const KEPT_VARIABLES: &[&str] = &["GIT_AUTHOR_", "GIT_COMMITTER_", "GIT_CONFIG_", "GIT_EXEC_PATH"];

const VARIABLES: &[(&str, &str)] = &[
    // With no transport allowed, a partial clone cannot start `ssh` or a credential helper to fetch an object.
    ("GIT_ALLOW_PROTOCOL", ""),
    ("GIT_NO_LAZY_FETCH", "1"),
    ("GIT_NO_REPLACE_OBJECTS", "1"),
    ("GIT_OPTIONAL_LOCKS", "0"),
    ("LC_ALL", "C"),
];

#[derive(Clone, Default)]
pub(crate) struct Call {
    pub(super) arguments: Vec<String>,
    pub(super) input: Vec<u8>,
    /// An index to use in place of the checkout's own.
    pub(super) index: Option<PathBuf>,
    /// The temporary folders that it writes to.
    pub(super) scratch: Vec<PathBuf>,
}

pub(crate) struct Failure {
    pub status: Option<i32>,
    pub output: Vec<u8>,
    /// What git said, or why it did not start.
    pub message: Text,
}

/// `words` are the arguments that hold no space.
pub(crate) fn git(words: &str) -> Call {
    Call::default().args(words.split(' '))
}

/// The parts of an output that `-z` was asked for.
pub(crate) fn fields(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split_inclusive(|byte| *byte == 0).map(|field| field.strip_suffix(b"\0").unwrap_or(field))
}

impl Call {
    pub fn arg(mut self, argument: impl Display) -> Self {
        self.arguments.push(argument.to_string());
        self
    }

    pub fn args(self, arguments: impl IntoIterator<Item = impl Display>) -> Self {
        arguments.into_iter().fold(self, Self::arg)
    }

    /// Overrides a key of git's config.
    pub fn setting(mut self, key: &str, value: impl Display) -> Self {
        self.arguments.splice(..0, ["-c".into(), format!("{key}={value}")]);
        self
    }

    pub fn input(self, input: impl Into<Vec<u8>>) -> Self {
        Self { input: input.into(), ..self }
    }

    /// The input of a command that takes `-z --stdin`.
    pub fn input_fields(self, fields: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Self {
        self.input(fields.into_iter().flat_map(|field| [field.as_ref(), b"\0"].concat()).collect::<Vec<_>>())
    }

    pub fn on(self, index: &ScratchIndex) -> Self {
        Self { index: Some(index.file()), ..self.writing_in(index.folder()) }
    }

    pub fn writing_in(mut self, folder: &Path) -> Self {
        self.scratch.push(folder.into());
        self
    }

    /// Runs it as `command`, which [`program`] made, and gives its output.
    pub(super) fn run(&self, mut command: Command) -> Result<Vec<u8>, Failure> {
        let unstarted =
            |cause: io::Error| Failure { status: None, output: Vec::new(), message: Text::verbatim(cause.to_string()) };
        let ran = command.args(&self.arguments).stdin(self.stdin().map_err(unstarted)?).output().map_err(unstarted)?;
        if ran.status.success() {
            return Ok(ran.stdout);
        }
        let said = String::from_utf8_lossy(&ran.stderr);
        let lines = said.lines().map(|line| line.trim_start_matches("fatal: ").trim_start_matches("error: ").trim());
        let message = lines.filter(|line| !line.is_empty()).collect::<Vec<_>>().join(" ");
        Err(Failure {
            status: ran.status.code(),
            output: ran.stdout,
            message: Text::verbatim(message.trim_end_matches('.')),
        })
    }

    /// A file and no pipe, so that git gets all of its input even if Tiller is killed.
    fn stdin(&self) -> io::Result<Stdio> {
        if self.input.is_empty() {
            return Ok(Stdio::null());
        }
        let mut file = tempfile::tempfile()?;
        file.write_all(&self.input)?;
        file.rewind()?;
        Ok(file.into())
    }
}

/// Git, to be run in `folder` with no transport.
pub(super) fn program(folder: &Path) -> Result<Command, Failure> {
    static PROGRAM: OnceLock<PathBuf> = OnceLock::new();
    let missing = || Failure { status: None, output: Vec::new(), message: text!("git-not-installed") };
    let path = PROGRAM.get().cloned().or_else(|| find_program(folder)).ok_or_else(missing)?;
    let mut command = Command::new(PROGRAM.get_or_init(|| path));
    command.env_clear().envs(tiller_io::outside_app_image(std::env::vars_os()));
    for name in std::env::vars_os().filter_map(|(name, _)| name.into_string().ok()) {
        if name.starts_with("GIT_") && !KEPT_VARIABLES.iter().any(|kept| name.starts_with(kept)) {
            command.env_remove(name);
        }
    }
    command.current_dir(folder).envs(VARIABLES.iter().copied());
    #[cfg(windows)]
    {
        const CREATE_NO_WINDOW: u32 = 0x0800_0000;
        std::os::windows::process::CommandExt::creation_flags(&mut command, CREATE_NO_WINDOW);
    }
    Ok(command)
}

/// The first git on `PATH` outside the project at hand, where a command could have left one.
fn find_program(folder: &Path) -> Option<PathBuf> {
    let here = std::env::current_dir().unwrap_or_default();
    let home = std::env::home_dir().unwrap_or_default();
    let projects =
        [folder, &here].map(|start| start.ancestors().find(|parent| parent.join(".git").exists()).unwrap_or(start));
    let is_in_project = |path: &Path| projects.iter().any(|root| path.starts_with(root) && !home.starts_with(root));
    let path = std::env::var_os("PATH")?;
    let folders = std::env::split_paths(&path).filter(|parent| parent.is_absolute() && !is_in_project(parent));
    folders
        .map(|parent| parent.join("git").with_extension(std::env::consts::EXE_EXTENSION))
        .find(|program| program.is_file())
}

impl<T> OrFail<T> for Result<T, Failure> {
    fn or_fail(self, doing: impl FnOnce() -> Text) -> Result<T> {
        self.map_err(|failure| cannot(doing(), failure.message))
    }
}
