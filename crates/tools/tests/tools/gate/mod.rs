//! The gate's verdicts. Nothing here runs a command or opens a connection.

mod commands;
mod files;
mod hosts;
mod input;
mod remotes;
mod rules;
mod workdir;

use std::{fs, path::PathBuf};

use tempfile::TempDir;
use tiller_protocol::{Action, Decision, Mode, Pattern, Rule, RuleEffect, RuleId, RuleKind, RuleScope, Time};
use tiller_sandbox::Policy;
use tiller_tools::{Sandbox, Verdict, gate::Gate};

const MODES: [Mode; 4] = [Mode::Plan, Mode::Ask, Mode::Auto, Mode::Full];

/// A gate for a project that holds a `README.md`.
struct Desk {
    _folder: TempDir,
    root: PathBuf,
    policy: Policy,
    mode: Mode,
    rules: Vec<Rule>,
    sandbox: Sandbox,
    allow_registries: bool,
}

impl Desk {
    fn new(mode: Mode) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let root = tiller_io::canonicalize(folder.path()).unwrap();
        fs::create_dir(root.join("project")).unwrap();
        fs::write(root.join("project/README.md"), "").unwrap();
        let policy = Policy::new(root.join("project"), root.join("tiller"), root.join("cache"))
            .secrets([".env"])
            .writable(["../extra"]);
        let (rules, sandbox) = (Vec::new(), Sandbox::Ready);
        Self { _folder: folder, root, policy, mode, rules, sandbox, allow_registries: false }
    }

    fn with(mut self, effect: RuleEffect, patterns: impl IntoIterator<Item = Pattern>) -> Self {
        self.rules.extend(patterns.into_iter().map(|pattern| Rule {
            id: RuleId::random(),
            effect,
            pattern,
            scope: RuleScope::Everywhere,
            created: Time::now(),
        }));
        self
    }

    fn allow(self, kind: RuleKind, texts: &[&str]) -> Self {
        self.with(RuleEffect::Allow, patterns(kind, texts))
    }

    fn deny(self, kind: RuleKind, texts: &[&str]) -> Self {
        self.with(RuleEffect::Deny, patterns(kind, texts))
    }

    fn gate(&self) -> Gate<'_> {
        Gate {
            mode: self.mode,
            rules: &self.rules,
            policy: &self.policy,
            sandbox: self.sandbox,
            allow_registries: self.allow_registries,
        }
    }

    fn line(&self, line: &str) -> Verdict {
        self.gate().judge(&Action::Command {
            line: line.into(),
            unconfined: None,
            workdir: None,
            remotes: Vec::new(),
            typed_into: None,
        })
    }

    fn unconfined(&self, line: &str) -> Verdict {
        self.gate().judge(&Action::Command {
            line: line.into(),
            unconfined: Some("why".into()),
            workdir: None,
            remotes: Vec::new(),
            typed_into: None,
        })
    }

    #[track_caller]
    fn expect(&self, decision: Decision, lines: &[&str]) {
        let verdicts = lines.iter().map(|line| (line, self.line(line)));
        let wrong: Vec<_> = verdicts
            .filter(|(_, verdict)| verdict.decision != decision)
            .map(|(line, verdict)| format!("{line:?}: {}", verdict.reason))
            .collect();
        assert!(wrong.is_empty(), "not {decision:?} in {:?}:\n{}", self.mode, wrong.join("\n"));
    }
}

fn patterns(kind: RuleKind, texts: &[&str]) -> Vec<Pattern> {
    texts.iter().map(|text| Pattern { kind, text: text.to_string() }).collect()
}
