//! The one function that every side effect passes. It only judges: the loop logs, asks and acts.

mod call;
mod command;
mod forge;
mod git;
mod grants;
mod guard;
mod network;
mod pattern;
mod remotes;
mod rights;
mod syntax;
mod transfers;
mod unsaved;
mod wrappers;

use std::path::{Path, PathBuf};

pub use grants::{Grants, remote_of};
pub use network::Endpoint;
pub use pattern::check_pattern;
pub use remotes::address_of;
use tiller_protocol::{Action, Decider, Decision, Effect, Mode, Pattern, Rule, RuleEffect, RuleKind};
use tiller_sandbox::{Access, Policy, Zone};
pub use transfers::remotes_of;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sandbox {
    Ready,
    /// A container around Tiller is the boundary.
    External,
    Missing,
}

pub struct Gate<'a> {
    pub mode: Mode,
    /// Those that apply to this session.
    pub rules: &'a [Rule],
    pub policy: &'a Policy,
    pub sandbox: Sandbox,
    pub allow_registries: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Verdict {
    pub decision: Decision,
    pub by: Decider,
    pub reason: String,
    /// Whether a command runs in the sandbox, if it runs.
    pub confined: bool,
    pub effect: Effect,
    /// The rules that would let this pass from now on.
    pub always: Vec<Pattern>,
    /// Once the person has allowed this, the session is not asked the like again.
    pub once_per_session: bool,
}

impl Verdict {
    fn new(decision: Decision, by: Decider, reason: impl Into<String>) -> Self {
        Self {
            decision,
            by,
            reason: reason.into(),
            confined: false,
            effect: Effect::Outside,
            always: Vec::new(),
            once_per_session: false,
        }
    }

    pub fn allowed_by_person(self) -> Self {
        Self { decision: Decision::Allow, by: Decider::Person, reason: "The person allowed it.".into(), ..self }
    }

    fn allow(reason: &str) -> Self {
        Self::new(Decision::Allow, Decider::Mode, reason)
    }

    fn ask(reason: impl Into<String>, always: impl IntoIterator<Item = Pattern>) -> Self {
        Self { always: always.into_iter().collect(), ..Self::new(Decision::Ask, Decider::Mode, reason) }
    }

    fn refuse_in_plan(what: &str) -> Self {
        Self::new(Decision::Deny, Decider::Mode, format!("Plan mode {what}. Describe what you would do instead."))
    }

    fn guard(reason: impl Into<String>) -> Self {
        Self::new(Decision::Deny, Decider::Guard, reason)
    }

    fn by_rule(rule: &Rule) -> Self {
        let (decision, verb) = match rule.effect {
            RuleEffect::Allow => (Decision::Allow, "allows"),
            RuleEffect::Deny => (Decision::Deny, "denies"),
        };
        Self::new(decision, Decider::Rule, format!("The rule `{}` {verb} it.", rule.pattern.text))
    }
}

const FULL: &str = "Full mode runs everything.";

impl Gate<'_> {
    pub fn judge(&self, action: &Action) -> Verdict {
        match action {
            Action::Read { path } => Verdict { effect: Effect::None, ..self.read(&self.policy.access(path)) },
            Action::Write { path, .. } => self.change(&self.policy.access(path)),
            Action::Delete { path } => self.delete(&self.policy.access_entry(path)),
            Action::Command { line, unconfined, workdir, remotes } => {
                let folder = workdir.as_ref().map_or(self.policy.workspace(), Path::new);
                self.command(line, folder, unconfined.as_deref(), remotes)
            }
            Action::Remote { remote } => self.remote(remote),
            Action::Define { .. } => Verdict {
                effect: Effect::None,
                ..Verdict::ask("A person reads a script before it becomes a tool.", None)
            },
            Action::Record { .. } => {
                Verdict { effect: Effect::Records, ..Verdict::allow("It changes only Tiller's own records.") }
            }
            Action::Call { tool, only_reads, setting, .. } => self.call(tool, *only_reads, *setting),
            Action::Connect { host, port } => self.connect(host, *port, &Endpoint::Unknown),
            Action::Unsaved { path, why } => self.unsaved(Path::new(path), *why),
        }
    }

    fn read(&self, access: &Access) -> Verdict {
        match access.zone {
            Zone::Secret => secret(&access.path),
            _ => Verdict::allow("Reading changes nothing."),
        }
    }

    fn change(&self, Access { path, zone }: &Access) -> Verdict {
        let shown = path.display();
        let rule = || Pattern { kind: RuleKind::Write, text: shown.to_string() };
        let verdict = if *zone == Zone::Secret {
            secret(path)
        } else if let Some(rule) = self.write_rule(RuleEffect::Deny, path) {
            Verdict::by_rule(rule)
        } else if self.mode == Mode::Plan {
            Verdict::refuse_in_plan("changes no file")
        } else if self.mode == Mode::Full {
            Verdict::allow(FULL)
        } else if *zone == Zone::Protected {
            Verdict::ask(format!("What is written to {shown} would later run outside the sandbox."), None)
        } else if self.mode == Mode::Auto && *zone != Zone::Outside {
            Verdict::allow("Auto mode edits the workspace and its writable folders.")
        } else if let Some(rule) = self.write_rule(RuleEffect::Allow, path) {
            Verdict::by_rule(rule)
        } else if *zone == Zone::Outside {
            Verdict::ask(format!("{shown} is outside the workspace."), Some(rule()))
        } else {
            Verdict::ask("Ask mode asks before each edit.", Some(rule()))
        };
        Verdict { effect: if *zone == Zone::Workspace { Effect::Workspace } else { Effect::Outside }, ..verdict }
    }

    /// For a change that a command has made to its copy of a hook folder.
    pub fn hook_change(&self, path: &Path) -> Verdict {
        let zone = if self.policy.is_secret(path) { Zone::Secret } else { Zone::Protected };
        self.change(&Access { path: path.into(), zone })
    }

    fn delete(&self, access: &Access) -> Verdict {
        if guard::is_vital(&access.path) {
            return Verdict::guard(guard::WIPES_HOME);
        }
        let inside = |rule: &&Rule| self.policy.access(&rule.pattern.text).path.starts_with(&access.path);
        if let Some(rule) = self.rules(RuleEffect::Deny, RuleKind::Write).find(inside) {
            return Verdict::by_rule(rule);
        }
        let verdict = self.change(access);
        let holds_history = access.path == self.policy.workspace() || access.path.join(".git").exists();
        if holds_history && verdict.decision == Decision::Allow && self.mode != Mode::Full {
            return Verdict { effect: verdict.effect, ..Verdict::ask("This deletes a whole project.", None) };
        }
        verdict
    }

    fn rules(&self, effect: RuleEffect, kind: RuleKind) -> impl Iterator<Item = &Rule> {
        self.rules.iter().filter(move |rule| rule.effect == effect && rule.pattern.kind == kind)
    }

    fn write_rule(&self, effect: RuleEffect, path: &Path) -> Option<&Rule> {
        self.rules(effect, RuleKind::Write).find(|rule| path.starts_with(self.rule_path(rule)))
    }

    /// For a running command's change outside the workspace, in the checkout that this is a subfolder of.
    pub fn change_checkout(&self, path: &Path) -> Verdict {
        let verdict = self.change(&self.policy.access_entry(path));
        if verdict.decision != Decision::Ask {
            return verdict;
        }
        // As a relative path, the rule holds for the root of each worktree too.
        let inner = self.policy.workspace().strip_prefix(self.policy.checkout()).unwrap_or(Path::new(""));
        let text = inner.iter().map(|_| "..").collect::<Vec<_>>().join("/");
        let shown = path.display();
        let reason = format!(
            "{shown} is in this repository, but outside the workspace. Your answer covers the rest of the checkout, \
             for this command."
        );
        Verdict::ask(reason, Some(Pattern { kind: RuleKind::Write, text }))
    }

    /// The paths that rules of a kind cover, each with whether it is allowed. The first that holds a file decides.
    pub fn path_rules(&self, kind: RuleKind) -> Vec<(PathBuf, bool)> {
        self.ordered_path_rules(kind).map(|(path, rule)| (path, rule.effect == RuleEffect::Allow)).collect()
    }

    fn ordered_path_rules(&self, kind: RuleKind) -> impl Iterator<Item = (PathBuf, &Rule)> {
        let rules = [RuleEffect::Deny, RuleEffect::Allow].into_iter().flat_map(move |effect| self.rules(effect, kind));
        rules.map(|rule| (self.rule_path(rule), rule))
    }

    /// The file or folder that a rule names.
    fn rule_path(&self, rule: &Rule) -> PathBuf {
        match rule.effect {
            RuleEffect::Deny => self.policy.access(&rule.pattern.text).path,
            // Not through a link: an agent could put one in the allowed file's place.
            RuleEffect::Allow => self.policy.access_entry(&rule.pattern.text).path,
        }
    }
}

fn secret(path: &Path) -> Verdict {
    Verdict::guard(format!("{} is a secret path, which agents may not read or change.", path.display()))
}
