//! Changes that no rewind could take back. They ask in every mode, unless a rule covers them.

use std::path::{Path, PathBuf};

use tiller_protocol::{Pattern, RuleEffect, RuleKind, SkipReason, Skipped, text};

use super::{Gate, Verdict};

/// How many paths a question names.
const MAX_NAMED: usize = 5;

impl Gate<'_> {
    pub(super) fn unsaved(&self, path: &Path, why: SkipReason) -> Verdict {
        self.path_rules(RuleKind::Unsaved).find(path).map(Verdict::by_rule).unwrap_or_else(|| {
            let shown = tiller_io::with_slashes(path.strip_prefix(self.policy.workspace()).unwrap_or(path));
            let why = why.describe();
            let reason = text!("unsaved-file", shown, why);
            Verdict::ask(reason, Some(rule_for(path)))
        })
    }

    /// For a command that nobody observes, when its checkpoint has no copy of these.
    pub fn uncovered(&self, uncovered: &[Skipped]) -> Verdict {
        let workspace = self.policy.workspace();
        let rules = self.path_rules(RuleKind::Unsaved);
        let mut open = Vec::new();
        for skipped in uncovered {
            let path: PathBuf = workspace.join(&skipped.path).components().collect();
            match rules.find(&path) {
                Some(rule) if rule.effect == RuleEffect::Deny => return Verdict::by_rule(rule),
                Some(_) => {}
                None => open.push((skipped, path)),
            }
        }
        let Some((first, _)) = open.first() else {
            return Verdict::by_rules_for_every_part();
        };
        let mut names: Vec<_> = open.iter().take(MAX_NAMED).map(|(skipped, _)| skipped.path.clone()).collect();
        if open.len() > MAX_NAMED {
            names.push(format!("… ({})", open.len()));
        }
        let why = first.reason.describe();
        let reason = text!("unsaved-files-unwatched", names, why);
        let verdict = match open.len() {
            ..=MAX_NAMED => Verdict::ask(reason, open.iter().map(|(_, path)| rule_for(path))),
            _ => Verdict::ask(reason, Some(rule_for(workspace))),
        };
        Verdict { once_per_session: true, ..verdict }
    }
}

fn rule_for(path: &Path) -> Pattern {
    Pattern { kind: RuleKind::Unsaved, text: path.display().to_string() }
}
