//! What the sandbox or the person kept from a command, as Tiller saw it. Output is never read: anyone can print anything.

use std::{fmt, path::PathBuf};

use crate::{Command, Environment, Policy, disk::read_text, literal_path, words_of};

/// Of a command's line, only so many words are looked up as files.
const MOST_WORDS: usize = 200;
const INTERPRETERS: &[&str] = &["bash", "bun", "node", "perl", "php", "python", "python3", "ruby", "sh", "tsx", "zsh"];

/// One thing that a command was refused. Its `Display` is a sentence for the model.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Refusal {
    /// A change to a path that is read-only inside.
    Write(PathBuf),
    /// A change to what decides which programs run outside.
    Protected(PathBuf),
    /// The removal of a worktree that is in use, or of its git folder.
    Worktree(PathBuf),
    Secret(PathBuf),
    /// A change that succeeded, but that the person does not get.
    Layered(PathBuf),
    /// The kernel ended a process of the sandbox, which may use this much.
    Memory {
        megabytes: u64,
    },
    /// The kernel refused the sandbox another process or thread.
    Processes {
        most: u64,
    },
    /// A Unix socket of the host's.
    Socket(PathBuf),
    Connection {
        target: String,
        why: String,
    },
    /// A connection that the person was asked about, and that has had no answer.
    Unanswered(String),
    /// Why a repository's new config was not kept, or what the broker would not do for git.
    Git(String),
    /// The observer's own words.
    Change(String),
    /// A variable whose name suggests a credential.
    Variable(String),
    /// A variable that holds a key of Tiller's or of a provider's.
    Key(String),
}

impl Refusal {
    /// Whether the command would have had it outside the sandbox, and nobody has said no.
    pub fn is_lifted_outside(&self) -> bool {
        matches!(self, Self::Write(_) | Self::Protected(_) | Self::Worktree(_) | Self::Socket(_) | Self::Variable(_))
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Write(path) => {
                write!(out, "The sandbox refused a write to {}: it is read-only here.", path.display())
            }
            Self::Protected(path) => write!(
                out,
                "The sandbox refused a change to {}: it is protected, as git's hooks and config are.",
                path.display()
            ),
            Self::Worktree(path) => write!(
                out,
                "Nothing in {} was deleted: that worktree exists, though the sandbox may not see it, and is protected.",
                path.display()
            ),
            Self::Secret(path) => write!(out, "The sandbox hides {}: it is a secret path.", path.display()),
            Self::Layered(path) => {
                write!(
                    out,
                    "The change to {} stays in the sandbox: the person does not see it. To change their file, set `unconfined`.",
                    path.display()
                )
            }
            Self::Memory { megabytes } => write!(
                out,
                "A process was killed because memory ran out. All commands together may use {megabytes} MB: look for \
                 a leak, or run fewer jobs at once. The person can raise sandbox.max_megabytes."
            ),
            Self::Processes { most } => write!(
                out,
                "The sandbox refused a new process or thread. All commands together may have {most}: stop those that \
                 are left over, or run fewer jobs at once. The person can raise sandbox.max_processes."
            ),
            Self::Socket(path) => write!(
                out,
                "The sandbox refused a connection to {}, a socket of the person's machine. The service is not down: \
                 if it has a TCP port, use that on localhost.",
                path.display()
            ),
            Self::Connection { target, why } => write!(out, "Tiller refused the connection to {target}. {why}"),
            Self::Unanswered(target) => write!(out, "The connection to {target} had to wait for the person's answer."),
            Self::Change(why) | Self::Git(why) => out.write_str(why),
            Self::Variable(name) => write!(
                out,
                "The sandbox withheld the variable {name}, which is set outside. The person can pass it with \
                 sandbox.pass_env."
            ),
            Self::Key(name) => write!(out, "Tiller withheld the variable {name}: no command gets a provider's key."),
        }
    }
}

/// The withheld variables and hidden paths that a command names. Reading either takes no call that Tiller sees.
pub(crate) fn named_by(command: &Command, environment: &Environment, policy: Option<&Policy>) -> Vec<Refusal> {
    let keys = environment.withheld().map(|name| (name, Refusal::Key(name.into())));
    let credentials = policy.into_iter().flat_map(|policy| policy.withheld_variables(environment));
    let variables: Vec<_> = keys.chain(credentials.map(|name| (name, Refusal::Variable(name.into())))).collect();

    let mut refusals = Vec::new();
    if !variables.is_empty() {
        let script = script_of(command).unwrap_or_default();
        let is_named = |name| reads_variable(&command.line, name) || reads_variable(&script, name);
        refusals.extend(variables.into_iter().filter(|(name, _)| is_named(name)).map(|(_, refusal)| refusal));
    }
    if let Some(policy) = policy {
        let paths = words_of(&command.line).take(MOST_WORDS).map(literal_path);
        let paths = paths.map(|path| if path.starts_with("~") { path } else { command.cwd.join(path) });
        let hidden = paths.filter_map(|path| policy.hidden_at(&path));
        refusals.extend(hidden.map(Refusal::Secret));
    }
    refusals
}

/// The paths that a command's line spells out from the root or from the home folder.
pub(crate) fn paths_in(command: &Command, policy: &Policy) -> Vec<PathBuf> {
    let paths = words_of(&command.line).take(MOST_WORDS).map(literal_path);
    paths.filter(|path| path.has_root() || path.starts_with("~")).map(|path| policy.locate(&path)).collect()
}

/// The text of `deploy.sh` in `./deploy.sh` or `sh deploy.sh`.
fn script_of(command: &Command) -> Option<String> {
    let mut words = words_of(&command.line);
    let program = words.next()?;
    let script = if INTERPRETERS.contains(&program) { words.next()? } else { program.strip_prefix("./")? };
    read_text(&command.cwd.join(script))
}

/// Whether `name` stands alone in `text`, other than to be given a value.
fn reads_variable(text: &str, name: &str) -> bool {
    let is_part = |letter: char| letter.is_ascii_alphanumeric() || letter == '_';
    text.match_indices(name).any(|(at, _)| {
        let before = &text[..at];
        let after = &text[at + name.len()..];
        !before.ends_with(is_part) && !after.starts_with(is_part) && !after.starts_with('=')
    })
}
