//! Calls of `gh` and `glab`, which the broker runs outside the sandbox.

use tiller_protocol::{Pattern, RuleKind, Text, text};

use super::{
    Gate, Verdict, pattern,
    syntax::{ShellLine, SimpleCommand, Word},
};

/// With one of these verbs, a rule for any arguments is still a rule for reading.
const READING: &[&str] = &["checks", "diff", "list", "status", "view", "watch"];
const PUBLIC_FORGES: &[&str] = &["api.github.com", "github.com", "gitlab.com"];

impl Gate<'_> {
    /// `line` is one command, with the arguments that it really has.
    pub(super) fn forge_call(&self, line: &str) -> Verdict {
        let command = SimpleCommand(shlex::split(line).unwrap_or_default().into_iter().map(Word::literal).collect());
        let folder = self.policy.workspace();
        let suggested = suggest(&command);
        let run = ShellLine { commands: vec![command], ..ShellLine::default() };
        let by_rule = || self.allowing(RuleKind::Command, &run.commands[0], folder).map(Verdict::by_rule);
        self.refusal(&run, folder).or_else(by_rule).unwrap_or_else(|| Verdict::ask(uses_login(), [suggested]))
    }
}

pub(super) fn uses_login() -> Text {
    text!("forge-runs-outside")
}

/// Called by a path, it is the real program and stays confined.
pub(super) fn needs_login(command: &SimpleCommand) -> bool {
    command.texts().next().is_some_and(|program| tiller_sandbox::git::needs_login(program, &command.arguments()))
}

pub(super) fn suggest(command: &SimpleCommand) -> Pattern {
    match command.texts().collect::<Vec<_>>()[..] {
        [program, noun, verb, ..] if READING.contains(&verb) && noun != "api" && !names_server(command) => {
            Pattern { kind: RuleKind::Command, text: format!("{program} {noun} {verb} *") }
        }
        _ => pattern::exact(RuleKind::Command, command),
    }
}

/// Whether it could talk to a server of the caller's choice, to which an enterprise token would go along.
pub(super) fn names_server(command: &SimpleCommand) -> bool {
    let is_option = |word: &str| word.starts_with("--hostname");
    command.texts().skip(1).any(|word| is_option(word) || is_address(word))
}

/// `https://HOST/…` or `HOST/OWNER/NAME`, also as an option's value.
fn is_address(word: &str) -> bool {
    let start = word.split_whitespace().next().unwrap_or_default();
    let value = start.strip_prefix("--repo=").unwrap_or(start);
    let host = match value.split_once("://") {
        Some((_, rest)) => rest.split('/').next(),
        None => {
            value.split_once('/').filter(|(host, rest)| rest.contains('/') || host.contains(':')).map(|(host, _)| host)
        }
    };
    let is_api_path = |host: &str| !host.contains(['.', ':']) && !value.contains("://");
    host.is_some_and(|host| !is_api_path(host) && !PUBLIC_FORGES.contains(&host))
}

/// Whether a call is the one that a line spelled. What the shell computes may be any text but an option or a server.
pub(super) fn is_spelled_by(command: &SimpleCommand, call: &[String]) -> bool {
    let is_option =
        |word: &str| word.split_whitespace().next().is_some_and(|first| first.starts_with('-') && first != "-");
    let fits = |(at, (word, actual)): (usize, (&Word, &String))| {
        let option_name = |word: &str| word.split_once('=').map(|(name, _)| name.to_owned());
        let is_same_option = option_name(actual).is_some_and(|name| Some(name) == option_name(&word.text));
        let names_server =
            actual.starts_with("--hostname") || call[at.max(1) - 1] == "--hostname" || is_address(actual);
        // The subcommand and its verb are never left open.
        word.text == *actual || (!word.is_literal && at > 2 && !names_server && (is_same_option || !is_option(actual)))
    };
    command.0.len() == call.len() && command.0.iter().zip(call).enumerate().all(fits)
}
