//! How a remote is reached: the local program to start, and its arguments.

use std::process::Stdio;

use tiller_protocol::{Error, RemoteSettings, Result, text};
use tiller_sandbox::Environment;
use tokio::process::{Child, Command};

const LONGEST_NAME: usize = 64;
/// These win over the person's config. Nobody is there to answer a prompt, a terminal would alter the bytes, and a
/// port that their own logins forward is often taken.
const SSH_OPTIONS: &[&str] =
    &["BatchMode=yes", "RequestTTY=no", "RemoteCommand=none", "ClearAllForwardings=yes", "ConnectTimeout=15"];
/// A command that `ssh` runs gets no profile, and so lacks the folders that Tiller is installed in.
const SEARCH_PATH: &str = r#"PATH="$HOME/.local/bin:$PATH:/usr/local/bin:/opt/homebrew/bin""#;

#[derive(Clone, PartialEq)]
pub(crate) enum Route {
    Ssh(String),
    Wsl(String),
    Command(String),
}

pub(crate) fn check_name(name: &str) -> Result<()> {
    let is_allowed = |letter: char| letter.is_alphanumeric() || "-_.".contains(letter);
    if name.starts_with(char::is_alphanumeric) && name.chars().all(is_allowed) && name.chars().count() <= LONGEST_NAME {
        return Ok(());
    }
    Err(Error::bad_input(text!("invalid-remote-name", name, longest = LONGEST_NAME)))
}

impl Route {
    pub fn of(name: &str, settings: &RemoteSettings) -> Result<Self> {
        let [ssh, wsl, command] =
            [&settings.ssh, &settings.wsl, &settings.command].map(|given| given.as_deref().map(str::trim));
        match (ssh, wsl, command) {
            (Some(destination), None, None) if is_destination(destination) => Ok(Self::Ssh(destination.into())),
            (Some(destination), None, None) => Err(Error::bad_input(text!("invalid-destination", destination))),
            (None, Some(distribution), None) if is_word(distribution, "-_.") => Ok(Self::Wsl(distribution.into())),
            (None, Some(distribution), None) => Err(Error::bad_input(text!("invalid-distribution", distribution))),
            (None, None, Some(line)) if tiller_io::split_command(line).is_some() => Ok(Self::Command(line.into())),
            (None, None, Some(_)) => Err(Error::bad_input(text!("invalid-remote-command"))),
            _ => Err(Error::bad_input(text!("remote-needs-one-route", name))),
        }
    }

    /// Starts `tiller` over there. No argument may need quoting.
    pub fn start_tiller(&self, arguments: &[&str], environment: &Environment) -> Result<Child> {
        let words = match self {
            Self::Command(line) if cfg!(windows) => {
                let words = tiller_io::split_command(line).unwrap_or_default();
                words.into_iter().chain(arguments.iter().map(ToString::to_string)).collect()
            }
            Self::Command(line) => vec!["/bin/sh".into(), "-c".into(), format!("{line} {}", arguments.join(" "))],
            _ => self.script_words(&format!("{SEARCH_PATH}; exec tiller {}", arguments.join(" ")))?,
        };
        start(&words, environment)
    }

    /// Runs a script in `sh` over there. Any login shell must pass it on in single quotes, so it is one line, with no
    /// single quote, backslash or exclamation mark.
    pub fn start_script(&self, script: &str, environment: &Environment) -> Result<Child> {
        start(&self.script_words(script)?, environment)
    }

    fn script_words(&self, script: &str) -> Result<Vec<String>> {
        let quoted = format!("sh -c '{script}'");
        let words = match self {
            Self::Ssh(destination) => {
                let options = SSH_OPTIONS.iter().flat_map(|option| ["-o", option]);
                ["ssh"].into_iter().chain(options).chain(["--", destination, &quoted]).collect()
            }
            Self::Wsl(name) => vec!["wsl.exe", "--distribution", name, "--cd", "~", "--exec", "sh", "-c", script],
            Self::Command(_) => return Err(Error::bad_input(text!("command-remote-installs-nothing"))),
        };
        Ok(words.into_iter().map(String::from).collect())
    }
}

/// `ssh` hands a host's and a user's name to the shell of a `ProxyCommand`, and takes a leading dash for an option.
pub(crate) fn is_destination(destination: &str) -> bool {
    let bare = destination.strip_prefix("ssh://").unwrap_or(destination);
    bare.split('@').all(|part| is_word(part, "-_.:[]%+"))
}

fn is_word(word: &str, marks: &str) -> bool {
    !word.is_empty()
        && !word.starts_with('-')
        && word.chars().all(|letter| letter.is_alphanumeric() || marks.contains(letter))
}

/// Starts a program on pipes. It has no terminal to ask on, and a Ctrl-C that is meant for Tiller does not reach it.
pub(crate) fn start(words: &[String], environment: &Environment) -> Result<Child> {
    let (program, arguments) = words.split_first().ok_or_else(|| Error::bad_input(text!("invalid-remote-command")))?;
    let folder = std::env::home_dir().unwrap_or_default();
    let found = which::which_in(program, environment.get("PATH"), folder);
    let mut command = Command::new(found.map_err(|_| Error::not_found(text!("link-program-missing", program)))?);
    command.args(arguments).env_clear().envs(environment.iter());
    // Without it, `wsl.exe` prints its own messages in UTF-16.
    command.env("WSL_UTF8", "1");
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
    tiller_sandbox::detach(command.as_std_mut());
    command.spawn().map_err(|cause| Error::conflict(text!("link-program-failed", program, cause)))
}
