//! Judges a shell line: every command, substitution and redirection in it.

use std::path::{Path, PathBuf};

use tiller_protocol::{Effect, Mode, Pattern, Remote, Rule, RuleEffect, RuleKind, Text, text};

use super::{
    Gate, Sandbox, Verdict,
    files::refuse_secret,
    forge, git, guard,
    pattern::{self, CommandPattern},
    syntax::{self, ShellLine, SimpleCommand, Word},
    wrappers,
};

impl Gate<'_> {
    /// `folder` is where the line starts.
    pub(super) fn command(&self, text: &str, folder: &Path, unconfined: Option<&str>, remotes: &[Remote]) -> Verdict {
        let confined = self.mode != Mode::Full && unconfined.is_none() && self.sandbox == Sandbox::Ready;
        let effect = if confined { Effect::Workspace } else { Effect::Outside };
        let line = ShellLine::parse(text);
        // What really runs: `sudo git push` and `sh -c 'git push'` are both `git push`.
        let run = wrappers::unwrap(&line);
        let verdict = self.line(&line, &run, folder, unconfined);
        Verdict { confined, effect, ..self.with_remotes(verdict, &run, remotes, confined) }
    }

    fn line(&self, line: &ShellLine, run: &ShellLine, folder: &Path, unconfined: Option<&str>) -> Verdict {
        if let Some(refusal) = self.refusal(run, folder) {
            return refusal;
        }
        let may_hide_denied = !run.understood && self.denials().next().is_some();
        match (self.mode, unconfined, self.sandbox) {
            (Mode::Plan, Some(_), _) => Verdict::refuse_in_plan(text!("gate-plan-nothing-unconfined")),
            (Mode::Plan, _, Sandbox::External | Sandbox::Missing) => {
                Verdict::refuse_in_plan(text!("gate-plan-needs-sandbox"))
            }
            (Mode::Full, ..) if !may_hide_denied => Verdict::by_full_mode(),
            (Mode::Plan, ..) if !may_hide_denied => Verdict::by_mode(text!("runs-read-only")),
            (_, Some(why), _) => self.by_rules(line, folder, RuleKind::Unconfined, text!("runs-outside-sandbox", why)),
            (Mode::Ask | Mode::Auto, _, Sandbox::Missing) => {
                self.by_rules(line, folder, RuleKind::Unconfined, text!("runs-unconfined"))
            }
            _ if !run.understood => Verdict::ask(text!("command-opaque"), None),
            (Mode::Ask, ..) => self.by_rules(line, folder, RuleKind::Command, text!("ask-mode-command")),
            _ => self.in_auto(run, folder),
        }
    }

    pub(super) fn refusal(&self, run: &ShellLine, folder: &Path) -> Option<Verdict> {
        if run.is_too_complex {
            let depth = syntax::MAX_DEPTH;
            let shells = wrappers::MAX_SHELLS;
            let megabytes = syntax::MAX_BYTES >> 20;
            return Some(Verdict::guard(text!("gate-too-complex", depth, shells, megabytes)));
        }
        if folder != self.policy.workspace() && self.policy.is_secret(folder) {
            return Some(refuse_secret(folder));
        }
        if let Some(why) = guard::forbids(run, folder, self.policy) {
            return Some(Verdict::guard(why));
        }
        let denies = |rule: &&Rule| {
            let words = CommandPattern::of(&rule.pattern.text);
            run.commands.iter().any(|command| words.might_be(command))
        };
        // Finding where a redirection leads reads the disk, which is needless without such a rule.
        let writes = || {
            self.rules(RuleEffect::Deny, RuleKind::Write).next()?;
            self.targets(run, folder).find_map(|path| self.write_rule(RuleEffect::Deny, &path?))
        };
        self.denials().find(denies).or_else(writes).map(Verdict::by_rule)
    }

    /// The sandbox is the judge of paths, so only what destroys or publishes history asks.
    pub(super) fn in_auto(&self, run: &ShellLine, folder: &Path) -> Verdict {
        let risky: Vec<_> = run
            .commands
            .iter()
            .filter_map(|command| Some((command, self.risk(RuleKind::Command, command, folder)?)))
            .collect();
        let open: Vec<_> =
            risky.iter().filter(|(command, _)| self.allowing(RuleKind::Command, command, folder).is_none()).collect();
        match (open.first(), risky.first().and_then(|(command, _)| self.allowing(RuleKind::Command, command, folder))) {
            (Some((_, why)), _) => {
                Verdict::ask(why.clone(), open.iter().map(|(command, _)| pattern::suggest(RuleKind::Command, command)))
            }
            (None, Some(rule)) => Verdict::by_rule(rule),
            (None, None) if self.sandbox == Sandbox::External => Verdict::by_mode(text!("confined-by-container")),
            (None, None) => Verdict::by_mode(text!("confined-by-sandbox")),
        }
    }

    /// Passes only if a rule covers each of its parts.
    fn by_rules(&self, line: &ShellLine, folder: &Path, kind: RuleKind, reason: Text) -> Verdict {
        if !line.understood || line.computes {
            return Verdict::ask(reason, None);
        }
        // Outside the sandbox, the folder decides what `make` runs.
        let is_free = |command: &SimpleCommand| kind == RuleKind::Command && command.texts().next() == Some("cd");
        let entering = (folder != self.policy.workspace())
            .then(|| SimpleCommand(vec![Word::literal("cd"), Word::literal(folder.to_string_lossy())]));
        let commands = entering.iter().chain(&line.commands);
        let open = commands.filter(|command| !is_free(command) && self.allowing(kind, command, folder).is_none());
        let mut lacking: Vec<_> = open.map(|command| pattern::suggest(kind, command)).collect();
        for target in self.targets(line, folder) {
            let Some(path) = target else { return Verdict::ask(reason, None) };
            if self.write_rule(RuleEffect::Allow, &path).is_none() {
                lacking.push(Pattern { kind: RuleKind::Write, text: path.display().to_string() });
            }
        }
        if lacking.is_empty() {
            return Verdict::by_rules_for_every_part();
        }
        let mut seen = std::collections::HashSet::new();
        lacking.retain(|pattern| seen.insert(pattern.clone()));
        Verdict::ask(reason, lacking)
    }

    /// Why a command asks in `auto`, if it does.
    fn risk(&self, kind: RuleKind, command: &SimpleCommand, folder: &Path) -> Option<Text> {
        let is_brokered = kind == RuleKind::Command && self.sandbox == Sandbox::Ready && forge::needs_login(command);
        git::risk(command, folder, self.policy.workspace())
            .map(git::Risk::describe)
            .or_else(|| is_brokered.then(forge::uses_login))
    }

    pub(super) fn allowing(&self, kind: RuleKind, command: &SimpleCommand, folder: &Path) -> Option<&Rule> {
        let is_risky = |command: &SimpleCommand| self.risk(kind, command, folder).is_some();
        let names_server = forge::needs_login(command) && forge::names_server(command);
        self.rules(RuleEffect::Allow, kind).find(|rule| {
            let words = CommandPattern::of(&rule.pattern.text);
            // `git checkout *` was saved for a harmless checkout, and says nothing of a forced one.
            let is_meant = || words.are_all_of(command) || (is_risky(&words.as_command()) && !names_server);
            words.cover(command) && (!is_risky(command) || is_meant())
        })
    }

    pub(super) fn denials(&self) -> impl Iterator<Item = &Rule> {
        self.rules(RuleEffect::Deny, RuleKind::Command).chain(self.rules(RuleEffect::Deny, RuleKind::Unconfined))
    }

    /// The files that its redirections write. `None` for one that is known only as it runs.
    fn targets(&self, line: &ShellLine, folder: &Path) -> impl Iterator<Item = Option<PathBuf>> {
        let moves = line.commands.iter().any(|command| matches!(command.program().as_str(), "cd" | "pushd"));
        line.writes.iter().map(move |word| {
            let is_known = word.is_literal && (!moves || word.text.starts_with('/'));
            is_known.then(|| self.policy.access(guard::relative_to(folder, &word.text)).path)
        })
    }
}
