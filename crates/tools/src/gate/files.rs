//! Judges reading, changing and deleting a file.

use std::path::{Path, PathBuf};

use tiller_protocol::{Decision, Effect, Mode, PatchedFile, Pattern, Rule, RuleEffect, RuleKind, Text, text};
use tiller_sandbox::{Access, Zone};

use super::{Gate, Verdict, guard};

/// The rules of one kind, each with the file or folder that it covers.
#[derive(Clone, Default)]
pub struct PathRules(Vec<(PathBuf, Rule)>);

impl PathRules {
    /// The rule that decides for `path`. One that denies wins.
    pub fn find(&self, path: &Path) -> Option<&Rule> {
        self.0.iter().find(|(covered, _)| path.starts_with(covered)).map(|(_, rule)| rule)
    }
}

impl Gate<'_> {
    pub(super) fn read(&self, access: &Access) -> Verdict {
        match access.zone {
            Zone::Secret => refuse_secret(&access.path),
            _ => Verdict::by_mode(text!("reading-is-safe")),
        }
    }

    pub(super) fn change(&self, Access { path, zone }: &Access) -> Verdict {
        let shown = path.display();
        let rule = || Pattern { kind: RuleKind::Write, text: shown.to_string() };
        let verdict = if *zone == Zone::Secret {
            refuse_secret(path)
        } else if let Some(rule) = self.write_rule(RuleEffect::Deny, path) {
            Verdict::by_rule(rule)
        } else if self.mode == Mode::Plan {
            Verdict::refuse_in_plan(text!("gate-plan-no-edits"))
        } else if self.mode == Mode::Full {
            Verdict::by_full_mode()
        } else if *zone == Zone::Protected {
            Verdict::ask(text!("write-runs-later", shown), None)
        } else if self.mode == Mode::Auto && *zone != Zone::Outside {
            Verdict::by_mode(text!("auto-mode-edits"))
        } else if let Some(rule) = self.write_rule(RuleEffect::Allow, path) {
            Verdict::by_rule(rule)
        } else if *zone == Zone::Outside {
            Verdict::ask(text!("outside-workspace", shown), Some(rule()))
        } else {
            Verdict::ask(text!("ask-mode-edit"), Some(rule()))
        };
        Verdict { effect: if *zone == Zone::Workspace { Effect::Workspace } else { Effect::Outside }, ..verdict }
    }

    /// For a change that a command has made to its copy of a hook folder.
    pub fn hook_change(&self, path: &Path) -> Verdict {
        let zone = if self.policy.is_secret(path) { Zone::Secret } else { Zone::Protected };
        self.change(&Access { path: path.into(), zone })
    }

    pub(super) fn delete(&self, access: &Access) -> Verdict {
        if guard::is_vital(&access.path) {
            return Verdict::guard(guard::wipes_home());
        }
        let inside = |rule: &&Rule| self.policy.access(&rule.pattern.text).path.starts_with(&access.path);
        if let Some(rule) = self.rules(RuleEffect::Deny, RuleKind::Write).find(inside) {
            return Verdict::by_rule(rule);
        }
        let verdict = self.change(access);
        let holds_history = access.path == self.policy.workspace() || access.path.join(".git").exists();
        if holds_history && verdict.decision == Decision::Allow && self.mode != Mode::Full {
            return Verdict { effect: verdict.effect, ..Verdict::ask(text!("deletes-project"), None) };
        }
        verdict
    }

    /// The strictest of the verdicts on its files. One question gives all of their reasons.
    pub(super) fn patch(&self, files: &[PatchedFile]) -> Verdict {
        let removed =
            files.iter().filter_map(PatchedFile::removed).map(|path| self.delete(&self.policy.access_entry(path)));
        let written = files.iter().filter_map(PatchedFile::written).map(|path| self.change(&self.policy.access(path)));
        let verdicts: Vec<_> = written.chain(removed).collect();
        let stays_inside = verdicts.iter().all(|verdict| verdict.effect == Effect::Workspace);
        let effect = if stays_inside { Effect::Workspace } else { Effect::Outside };
        let with = |decision| verdicts.iter().filter(move |verdict| verdict.decision == decision);
        if let Some(denial) = with(Decision::Deny).next() {
            return denial.clone();
        }
        let mut reasons = Vec::new();
        for verdict in with(Decision::Ask) {
            if !reasons.contains(&verdict.reason) {
                reasons.push(verdict.reason.clone());
            }
        }
        if reasons.is_empty() {
            let allowed = verdicts.first().cloned().unwrap_or_else(Verdict::by_rules_for_every_part);
            return Verdict { effect, ..allowed };
        }
        // Rules are offered only if they would let all of it pass.
        let has_rules = with(Decision::Ask).all(|verdict| !verdict.always.is_empty());
        let rules = with(Decision::Ask).filter(|_| has_rules).flat_map(|verdict| verdict.always.clone());
        Verdict { effect, ..Verdict::ask(Text::lines(reasons), rules) }
    }

    /// For a running command's change outside the workspace, in the checkout that the workspace is a subfolder of.
    pub fn checkout_change(&self, path: &Path) -> Verdict {
        let verdict = self.change(&self.policy.access_entry(path));
        if verdict.decision != Decision::Ask {
            return verdict;
        }
        // As a relative path, the rule holds for the root of each worktree too.
        let inner = self.policy.workspace().strip_prefix(self.policy.checkout()).unwrap_or(Path::new(""));
        let text = inner.iter().map(|_| "..").collect::<Vec<_>>().join("/");
        let shown = path.display();
        let reason = text!("outside-workspace-in-repository", shown);
        Verdict::ask(reason, Some(Pattern { kind: RuleKind::Write, text }))
    }

    pub(super) fn path_rules(&self, kind: RuleKind) -> PathRules {
        let rules = self.rules(RuleEffect::Deny, kind).chain(self.rules(RuleEffect::Allow, kind));
        PathRules(rules.map(|rule| (self.rule_path(rule), rule.clone())).collect())
    }

    pub(super) fn write_rule(&self, effect: RuleEffect, path: &Path) -> Option<&Rule> {
        self.rules(effect, RuleKind::Write).find(|rule| path.starts_with(self.rule_path(rule)))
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

pub(super) fn refuse_secret(path: &Path) -> Verdict {
    Verdict::guard(text!("secret-path-refused", path = path.display()))
}
