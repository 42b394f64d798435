//! Running git where it may start the repository's own programs.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tiller_protocol::{Error, Result, Text};

use super::Call;
use crate::error::{OrFail, Verb};
use crate::file::{self, Found};

/// Runs a command confined. If that fails, the error is the command's `failure` and the end of its output.
pub type Sandbox = Arc<dyn Fn(ConfinedCommand) -> Result<()> + Send + Sync>;

/// A line for the shell that may run a filter or a hook, or fetch objects.
pub struct ConfinedCommand {
    /// The root of the checkout in which it runs. It may write to the git folder.
    pub checkout: PathBuf,
    pub line: String,
    /// The temporary folders that it writes to.
    pub scratch: Vec<PathBuf>,
    /// Whether it writes the checkout's files too.
    pub writes_files: bool,
    /// The command runs the project's own code. One that runs only installed programs can do without a sandbox on a system
    /// that has none.
    pub runs_project_code: bool,
    pub failure: Text,
}

/// A sandbox that refuses every command, for a caller that has none to offer.
pub(crate) fn no_sandbox() -> Sandbox {
    Arc::new(|command| Err(Error::conflict(command.failure)))
}

impl ConfinedCommand {
    /// A command that changes none of the checkout's files.
    pub(crate) fn new(checkout: &Path, failure: Text) -> Self {
        Self {
            checkout: checkout.into(),
            line: String::new(),
            scratch: Default::default(),
            writes_files: false,
            runs_project_code: true,
            failure,
        }
    }

    /// Runs `call` as this command, with the repository's config and without its hooks. Gives its output.
    pub(crate) fn run(mut self, sandbox: &Sandbox, call: Call) -> Result<Vec<u8>> {
        let scratch = file::temp_folder()?;
        let folder = scratch.path();
        fs::write(folder.join("input"), &call.input).or_fail_at(Verb::WriteIn, folder)?;
        let call = call.setting("core.hooksPath", folder.join("hooks").display()).writing_in(folder);
        let spell = |path: &Path| quote(&path.to_string_lossy());
        let index = call.index.map(|index| format!("GIT_INDEX_FILE={} ", spell(&index))).unwrap_or_default();
        let arguments: Vec<_> = call.arguments.iter().map(|argument| quote(argument)).collect();
        let [input, output] = ["input", "output"].map(|name| spell(&folder.join(name)));
        self.line = format!("{index}git {} <{input} >{output}", arguments.join(" "));
        self.scratch = call.scratch;

        let failure = self.failure.clone();
        sandbox(self)?;
        match file::find(folder, "output", u64::from(u32::MAX)) {
            Found::File { bytes, .. } => Ok(bytes),
            _ => Err(Error::conflict(failure)),
        }
    }
}

/// A word as the shell takes it literally.
pub(crate) fn quote(word: &str) -> String {
    format!("'{}'", word.replace('\'', r"'\''"))
}
