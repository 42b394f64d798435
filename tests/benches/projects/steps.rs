//! The work on a project, which is the same in both ways of running it, and what came of it.

use std::time::Duration;

use anyhow::{Result, ensure};

use crate::list::{Line, Project};

/// Only a hang takes this long, also on a busy machine.
pub const STEP_LIMIT: Duration = Duration::from_secs(600);

const COMMIT: &str = "git switch -c topic && echo changed > CHANGE.txt && git add -A && git commit -qm 'Make a change'";
const PUSH: &str = "git push -u origin topic";
/// What the person runs afterwards: the remote has the commit, and the branch tracks it.
pub const IS_PUSHED: &str =
    r#"git -C ~/remote.git cat-file -e "topic:$(git rev-parse --show-prefix)CHANGE.txt" && git rev-parse @{upstream}"#;

#[derive(Clone)]
pub struct Step {
    pub name: &'static str,
    pub line: String,
    pub is_background: bool,
    prints: String,
}

#[derive(Default)]
pub struct Outcome {
    /// From the first install to the push.
    pub seconds: f64,
    pub first_bytes: u64,
    /// What the install in the second worktree downloaded.
    pub second_bytes: u64,
    pub questions: Vec<Question>,
    pub failure: Option<String>,
}

pub struct Question {
    pub text: String,
    /// The rules that it offers to save.
    pub rules: Vec<serde_json::Value>,
}

impl Step {
    fn new(name: &'static str, line: &str) -> Self {
        Self { name, line: line.into(), is_background: false, prints: String::new() }
    }

    fn listed(name: &'static str, line: &Line) -> Self {
        match line {
            Line::Plain(line) => Self::new(name, line),
            Line::Checked { run, prints } => Self { prints: prints.clone(), ..Self::new(name, run) },
        }
    }

    pub fn is_install(&self) -> bool {
        self.name.ends_with("install")
    }

    pub fn judge(&self, succeeded: bool, output: &str) -> Result<()> {
        ensure!(succeeded, "{} failed", self.name);
        ensure!(output.contains(&self.prints), "{} did not print `{}`", self.name, self.prints);
        Ok(())
    }
}

pub fn in_first_worktree(project: &Project) -> Vec<Step> {
    let listed = [("install", &project.install), ("build", &project.build), ("test", &project.test)];
    let mut steps: Vec<_> = listed.into_iter().map(|(name, line)| Step::listed(name, line)).collect();
    steps.extend(project.serve.iter().map(|line| Step { is_background: true, ..Step::new("serve", line) }));
    steps.extend(project.page.iter().map(|page| {
        let patiently = "--retry 90 --retry-delay 1 --retry-all-errors --retry-max-time 90";
        let line = format!("curl -fsS {patiently} \"http://localhost:$PORT{}\"", page.path);
        Step { prints: page.prints.clone(), ..Step::new("page", &line) }
    }));
    steps.extend(project.browse.iter().map(|line| Step::listed("browse", line)));
    steps.extend([Step::new("commit", COMMIT), Step::new("push", PUSH)]);
    steps
}

pub fn in_second_worktree(project: &Project) -> Vec<Step> {
    vec![Step::listed("second-install", &project.install)]
}
