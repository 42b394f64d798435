//! What a rule's text means, and which rule to offer for a command.

use tiller_protocol::{ALL_REGISTRIES, Pattern, RuleEffect, RuleKind, Text, text};
use tiller_sandbox::REGISTRIES;

use super::{
    forge, git, remotes,
    syntax::{ShellLine, SimpleCommand, Word},
};

/// Whatever their arguments, these only look.
const VIEWERS: &[&str] = &["cat", "cut", "diff", "echo", "grep", "head", "ls", "pwd", "stat", "tail", "wc", "which"];
/// With one of these subcommands, a rule for any arguments is still a rule for one kind of work.
const ROUTINES: &[(&str, &[&str])] = &[
    ("cargo", &["build", "check", "clippy", "doc", "fmt", "test"]),
    ("git", &["add", "blame", "commit", "diff", "log", "show", "status"]),
    ("go", &["build", "fmt", "test", "vet"]),
    ("npm", &["test"]),
    ("pnpm", &["test"]),
    ("yarn", &["test"]),
];

/// A command rule: its words, and whether any others may follow.
pub(super) struct CommandPattern {
    words: Vec<String>,
    is_open: bool,
}

impl CommandPattern {
    pub fn of(text: &str) -> Self {
        let text = text.trim();
        let head = text.strip_suffix('*').filter(|head| head.is_empty() || head.ends_with(' '));
        let fixed = head.unwrap_or(text);
        Self { words: shlex::split(fixed).unwrap_or_else(|| vec![fixed.into()]), is_open: head.is_some() }
    }

    /// For allowing: the very words, in order, from the first.
    pub fn cover(&self, command: &SimpleCommand) -> bool {
        self.are_all_of(command) || (self.is_open && command.texts().take(self.words.len()).eq(&self.words))
    }

    pub fn are_all_of(&self, command: &SimpleCommand) -> bool {
        command.texts().eq(&self.words)
    }

    /// For denying: the same program by any path, with these words among its arguments, in order.
    pub fn might_be(&self, command: &SimpleCommand) -> bool {
        let rule = self.as_command();
        let wanted = rule.arguments();
        let all = command.arguments();
        // `git log --grep push` is no `git push`.
        if command.program() == "git"
            && git::subcommand(&wanted).first().is_some_and(|name| Some(name) != git::subcommand(&all).first())
        {
            return false;
        }
        let mut arguments = all.iter();
        self.words.is_empty()
            || (rule.program() == command.program()
                && wanted.iter().all(|word| arguments.any(|argument| argument == word)))
    }

    pub fn as_command(&self) -> SimpleCommand {
        SimpleCommand(self.words.iter().map(Word::literal).collect())
    }
}

pub(super) fn exact(kind: RuleKind, command: &SimpleCommand) -> Pattern {
    Pattern { kind, text: quoted(command) }
}

pub(super) fn quoted(command: &SimpleCommand) -> String {
    let quote =
        |word: &str| match word.chars().all(|letter| letter.is_alphanumeric() || "-_./=:,@%+~^".contains(letter)) {
            true if !word.is_empty() => word.to_owned(),
            _ => format!("'{}'", word.replace('\'', r"'\''")),
        };
    command.texts().map(quote).collect::<Vec<_>>().join(" ")
}

/// The command itself, unless other arguments would not make it another kind of thing.
pub(super) fn suggest(kind: RuleKind, command: &SimpleCommand) -> Pattern {
    let is_routine =
        |name: &str, verb: &str| ROUTINES.iter().any(|(program, verbs)| *program == name && verbs.contains(&verb));
    let text = match command.texts().collect::<Vec<_>>()[..] {
        _ if kind != RuleKind::Command => return exact(kind, command),
        _ if forge::needs_login(command) => return forge::suggest(command),
        [name, ..] if VIEWERS.contains(&name) => format!("{name} *"),
        [name, verb, ..] if is_routine(name, verb) => format!("{name} {verb} *"),
        _ => return exact(kind, command),
    };
    Pattern { kind, text }
}

pub(super) fn host_and_port(host: &str, port: u16) -> String {
    if host.contains(':') { format!("[{host}]:{port}") } else { format!("{host}:{port}") }
}

/// Whether a host rule is for this very host, rather than for a whole domain.
pub(super) fn names_host(rule: &str, host: &str, port: u16) -> bool {
    // A program looks `localhost` up itself, so Tiller sees an address whichever of these the person wrote.
    const THIS_MACHINE: [&str; 3] = ["localhost", "127.0.0.1", "::1"];
    let names = |host: &str| {
        rule.trim_matches(['[', ']']).eq_ignore_ascii_case(host)
            || rule.eq_ignore_ascii_case(&host_and_port(host, port))
    };
    names(host) || (THIS_MACHINE.contains(&host) && THIS_MACHINE.into_iter().any(names))
}

pub(super) fn is_registry(host: &str, port: u16) -> bool {
    REGISTRIES.contains(&host) && matches!(port, 80 | 443)
}

pub(super) fn covers_host(rule: &str, host: &str, port: u16) -> bool {
    let host = host.trim_end_matches('.');
    match rule.strip_prefix("*.") {
        Some(domain) => host.match_indices('.').any(|(dot, _)| names_host(domain, &host[dot + 1..], port)),
        None if rule == ALL_REGISTRIES => is_registry(host, port),
        None => rule == "*" || names_host(rule, host, port),
    }
}

/// Says what is wrong with a pattern that a person wrote.
pub fn check_pattern(effect: RuleEffect, Pattern { kind, text }: &Pattern) -> Result<(), Text> {
    let is_sound = match kind {
        RuleKind::Command | RuleKind::Unconfined => {
            let line = ShellLine::parse(text);
            line.understood && line.commands.len() == 1 && line.writes.is_empty()
        }
        RuleKind::Host => {
            let name = text.strip_prefix("*.").unwrap_or(text);
            let is_name = !name.is_empty()
                && name.chars().all(|letter| letter.is_ascii_alphanumeric() || "-_.:[]".contains(letter));
            is_name || text == ALL_REGISTRIES || (text == "*" && effect == RuleEffect::Deny)
        }
        RuleKind::Port => text.parse::<std::num::NonZeroU16>().is_ok(),
        RuleKind::Remote => remotes::is_rule(text),
        RuleKind::Tool => text.starts_with("mcp__") && !text.trim_end_matches('*').contains(['*', ' ']),
        RuleKind::Reveal => !text.trim().is_empty() && !text.contains('*') && !text.ends_with(['/', '\\']),
        RuleKind::Write | RuleKind::Unsaved => !text.trim().is_empty() && !text.contains('*'),
    };
    if is_sound {
        return Ok(());
    }
    Err(match kind {
        RuleKind::Command | RuleKind::Unconfined => text!("rule-is-no-command", pattern = text),
        RuleKind::Host => text!("rule-is-no-host", pattern = text),
        RuleKind::Port => text!("rule-is-no-port", pattern = text),
        RuleKind::Remote => text!("rule-is-no-remote", pattern = text),
        RuleKind::Tool => text!("rule-is-no-tool", pattern = text),
        RuleKind::Reveal => text!("rule-is-no-file", pattern = text),
        RuleKind::Write | RuleKind::Unsaved => text!("rule-is-no-path", pattern = text),
    })
}
