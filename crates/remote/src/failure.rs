//! Why a connection could not be made, in words that name the next step.

use tiller_protocol::{Error, ErrorCode, Text, text};

use crate::{VERSION, route::Route};

const SHOWN_LINES: usize = 2;
const SHOWN_CHARACTERS: usize = 600;
/// What a shell exits with when it finds no such program.
const NOT_FOUND: i32 = 127;
const NOT_EXECUTABLE: i32 = 126;

#[derive(Clone, Debug)]
pub(crate) struct Failure {
    pub why: Text,
    pub remedy: Remedy,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Remedy {
    /// The network may come back.
    Retry,
    /// Trying again would only add refused logins to the server's log.
    Person,
    Install,
}

/// A remote, as messages name it.
#[derive(Clone)]
pub(crate) struct Target {
    pub name: String,
    pub route: Route,
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self { why: error.message, remedy: Remedy::Person }
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        Self::new(ErrorCode::Unreachable, failure.why)
    }
}

impl Target {
    /// Reads what the transport printed before it ended with `status`, or before Tiller stopped waiting for it.
    pub fn diagnose(&self, printed: &str, status: Option<i32>) -> Failure {
        if let Some(why) = self.refusal(printed) {
            return Failure { why, remedy: Remedy::Person };
        }
        let name = &self.name;
        if printed.contains("unrecognized subcommand 'remote'") {
            return self.needs_install(text!("remote-is-older", name, version = VERSION));
        }
        if status == Some(NOT_FOUND) && !matches!(self.route, Route::Command(_)) {
            return self.needs_install(text!("remote-lacks-tiller", name));
        }
        let said = last_lines(printed);
        if status == Some(NOT_EXECUTABLE) {
            return self.needs_install(text!("remote-tiller-does-not-run", name, said));
        }
        if status == Some(NOT_FOUND) {
            return Failure { why: text!("remote-command-not-found", name, said), remedy: Remedy::Person };
        }
        let why = match status {
            _ if !said.is_empty() => text!("remote-unreachable", name, said),
            Some(status) => text!("remote-ended-silently", name, status),
            None => text!("remote-is-silent", name),
        };
        Failure { why, remedy: Remedy::Retry }
    }

    /// What `ssh` says when it will not log in without the person.
    fn refusal(&self, printed: &str) -> Option<Text> {
        let name = &self.name;
        let destination = if let Route::Ssh(destination) = &self.route { destination } else { "HOST" };
        if printed.contains("REMOTE HOST IDENTIFICATION HAS CHANGED") {
            Some(text!("host-key-changed", name, destination))
        } else if printed.contains("Host key verification failed") {
            Some(text!("host-key-unknown", name, destination))
        } else if printed.contains("Permission denied (") || asks_for_password(printed) {
            Some(text!("login-needs-password", name, destination))
        } else {
            None
        }
    }

    pub fn other_version(&self, theirs: &str) -> Failure {
        let theirs = last_lines(theirs);
        self.needs_install(text!("remote-has-other-version", name = self.name, theirs, version = VERSION))
    }

    fn needs_install(&self, cause: Text) -> Failure {
        let (advice, remedy) = match self.route {
            Route::Command(_) => (text!("install-there-by-hand", version = VERSION), Remedy::Person),
            _ => (text!("install-there", name = self.name, version = VERSION), Remedy::Install),
        };
        Failure { why: Text::sentences([cause, advice]), remedy }
    }
}

/// Whether the output ends in a prompt such as `Password:`, on a line that is still open.
pub(crate) fn asks_for_password(printed: &str) -> bool {
    let open_line = printed.rsplit('\n').next().unwrap_or_default().trim_end().to_lowercase();
    open_line.ends_with(':') && ["password", "passphrase"].iter().any(|word| open_line.contains(word))
}

/// The end of what a program printed, which is where it says why it failed.
pub(crate) fn last_lines(printed: &str) -> String {
    let lines: Vec<_> = printed.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
    lines[lines.len().saturating_sub(SHOWN_LINES)..].join(" ").chars().take(SHOWN_CHARACTERS).collect()
}
