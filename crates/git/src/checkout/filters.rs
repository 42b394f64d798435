//! Git's clean and smudge filters, such as Git LFS. They are programs, so git runs them only in the sandbox.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use tiller_protocol::{Result, text};

use super::Checkout;
use crate::cli::{Call, Config, ConfinedCommand, ScratchIndex, fields, git};
use crate::error::{Doing, OrFail};

const STEPS: [&str; 3] = ["clean", "smudge", "process"];
/// Filters that load no code from the project.
const INSTALLED: &[&str] = &["git-crypt", "git-lfs"];

/// The filter of each file that has one, by its path from the root.
pub(crate) type Filtered = BTreeMap<String, String>;

/// Paths start at the root of the working tree.
impl Checkout {
    /// An attribute that names no configured filter counts for nothing, as for git. With `index`, the attributes
    /// are those that it holds.
    pub fn filtered(
        &self,
        paths: impl IntoIterator<Item = impl AsRef<[u8]>>,
        index: Option<&ScratchIndex>,
    ) -> Result<Filtered> {
        let config = self.repo.config()?;
        let paths = Vec::from_iter(paths);
        if paths.is_empty() || !has_filters(config) {
            return Ok(Filtered::new());
        }
        let call = match index {
            Some(index) => git("check-attr -z --stdin --cached filter").on(index),
            None => git("check-attr -z --stdin filter"),
        };
        let output = self.run(call.input_fields(paths), || text!("doing-read-attributes"))?;
        let words: Vec<_> = fields(&output).map(|word| String::from_utf8_lossy(word).into_owned()).collect();
        let configured = words.as_chunks().0.iter().filter(|[_, _, name]| commands(config, name).next().is_some());
        Ok(configured.map(|[path, _, name]| (path.clone(), name.clone())).collect())
    }

    /// Runs a call that converts the `filtered` files, and changes none of the checkout's.
    pub fn convert(&self, call: Call, filtered: &Filtered, doing: Doing) -> Result<Vec<u8>> {
        if filtered.is_empty() {
            return self.run(call, doing);
        }
        let (command, call) = self.filtering(call, filtered)?;
        command.run(&self.sandbox, call)
    }

    /// Writes the files of `HEAD` into a worktree that has none yet.
    pub fn populate(&self) -> Result<()> {
        let head = self.head()?;
        let doing = || text!("doing-make-worktree");
        let call = git("read-tree -u --reset --no-recurse-submodules").arg(head);
        let mut filtered = Filtered::new();
        if has_filters(self.repo.config()?) {
            let index = self.index_of(head)?;
            filtered = self.filtered(fields(&self.run(git("ls-files -z").on(&index), doing)?), Some(&index))?;
        }
        let (command, call) = if filtered.is_empty() {
            match self.isolated()?.run(&call) {
                Err(_) if self.is_partial_clone()? => (self.fetching_command(), call),
                ran => return ran.map(drop).or_fail(doing),
            }
        } else {
            self.filtering(call, &filtered)?
        };
        ConfinedCommand { writes_files: true, ..command }.run(&self.sandbox, call).map(drop)
    }

    fn filtering(&self, mut call: Call, filtered: &Filtered) -> Result<(ConfinedCommand, Call)> {
        let config = self.repo.config()?;
        let names = BTreeSet::from_iter(filtered.values().map(String::as_str));
        for name in &names {
            // Without `required`, git takes a file as it is when its filter fails. With it, git insists on both
            // directions too.
            call = call.setting(&format!("filter.{name}.required"), true);
            for key in ["clean", "smudge"].map(|step| format!("filter.{name}.{step}")) {
                if config.get(&key).is_none_or(str::is_empty) {
                    call = call.setting(&key, "cat");
                }
            }
        }
        let runs_project_code = !names.iter().flat_map(|name| commands(config, name)).all(is_installed);
        let names = Vec::from_iter(names).join("`, `");
        let failure = text!("git-filter-failed", names);
        Ok((ConfinedCommand { runs_project_code, ..ConfinedCommand::new(&self.repo.top, failure) }, call))
    }
}

fn has_filters(config: &Config) -> bool {
    config.keys().any(|key| key.starts_with("filter."))
}

fn commands<'a>(config: &'a Config, filter: &'a str) -> impl Iterator<Item = &'a str> {
    STEPS
        .iter()
        .filter_map(move |step| config.get(&format!("filter.{filter}.{step}")))
        .filter(|command| !command.is_empty())
}

fn is_installed(command: &str) -> bool {
    let program = command.split(' ').next().unwrap_or_default().trim_matches('"');
    let is_plain = !command.contains(['|', '&', ';', '$', '`', '<', '>', '\n']);
    is_plain && INSTALLED.iter().any(|name| Path::new(program).with_extension("") == Path::new(name))
}
