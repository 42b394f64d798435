//! Changes that no rewind could take back. They ask in every mode, unless a rule covers them.

use std::path::{Path, PathBuf};

use tiller_protocol::{Decider, Decision, Pattern, Rule, RuleEffect, RuleKind, SkipReason, Skipped};

use super::{Gate, Verdict};

/// How many paths a question names.
const MOST_NAMED: usize = 5;

impl Gate<'_> {
    pub(super) fn unsaved(&self, path: &Path, why: SkipReason) -> Verdict {
        self.unsaved_rule(path).map(Verdict::by_rule).unwrap_or_else(|| {
            let (shown, why) = (path.strip_prefix(self.policy.workspace()).unwrap_or(path).display(), why.describe());
            let reason = format!(
                "No rewind could bring {shown} back ({why}). Your answer also covers any other such file of this call."
            );
            Verdict::ask(reason, Some(rule_for(path)))
        })
    }

    /// For a command that nobody observes, when its checkpoint has no copy of these.
    pub fn uncovered(&self, uncovered: &[Skipped]) -> Verdict {
        let workspace = self.policy.workspace();
        let mut open = Vec::new();
        for skipped in uncovered {
            let path: PathBuf = workspace.join(&skipped.path).components().collect();
            match self.unsaved_rule(&path) {
                Some(rule) if rule.effect == RuleEffect::Deny => return Verdict::by_rule(rule),
                Some(_) => {}
                None => open.push((skipped, path)),
            }
        }
        let Some((first, _)) = open.first() else {
            return Verdict::new(Decision::Allow, Decider::Rule, "Rules allow every part of it.");
        };
        let mut names: Vec<_> = open.iter().take(MOST_NAMED).map(|(skipped, _)| skipped.path.clone()).collect();
        names.extend((open.len() > MOST_NAMED).then(|| format!("… ({})", open.len())));
        let (names, why) = (names.join(", "), first.reason.describe());
        let reason = format!(
            "Tiller cannot watch this command, and has no copy of {names} ({why}). No rewind could bring that back. You are asked once in a session."
        );
        let verdict = match open.len() {
            ..=MOST_NAMED => Verdict::ask(reason, open.iter().map(|(_, path)| rule_for(path))),
            _ => Verdict::ask(reason, Some(rule_for(workspace))),
        };
        Verdict { once_per_session: true, ..verdict }
    }

    fn unsaved_rule(&self, path: &Path) -> Option<&Rule> {
        self.ordered_path_rules(RuleKind::Unsaved).find(|(covered, _)| path.starts_with(covered)).map(|(_, rule)| rule)
    }
}

fn rule_for(path: &Path) -> Pattern {
    Pattern { kind: RuleKind::Unsaved, text: path.display().to_string() }
}
