//! Has a model judge the criteria that no command can test. It sees the goal, the diff and the evidence.

use std::fmt::Write;

use serde::Deserialize;
use serde_json::json;
use tiller_git::{Checkpoints, Scope};
use tiller_protocol::{Error, Finding, FindingKind, Goal, LineKind, Schema};
use tiller_providers::role_or;
use tiller_sandbox::{Policy, Zone};
use tiller_secrets::Masker;

use super::{Flow, Halt, Turn};
use crate::{Consultation, schema};

const INSTRUCTIONS: &str = include_str!("../../prompts/review.md");
const LONGEST_DIFF: usize = 120_000;

#[derive(Deserialize)]
struct Judgement {
    met: bool,
    #[serde(default)]
    reason: String,
}

impl Turn {
    pub(super) async fn review(&mut self, goal: &Goal, checks: &[Finding], files: Vec<String>) -> Flow<Vec<Finding>> {
        let (checkpoints, policy) = (self.engine.checkpoints.clone(), self.around.tool_context.policy.clone());
        let masker = self.masker_near(json!({})).await?;
        let diff = tokio::task::spawn_blocking(move || patch(&checkpoints, &policy, &masker, &files));
        let prompt = json!({
            "objective": goal.objective,
            "constraints": goal.constraints,
            "criteria": goal.criteria,
            "checks": checks,
            "diff": diff.await.map_err(Error::internal)?,
        });
        let (settings, prompt) = (self.around.settings.clone(), format!("{prompt:#}"));
        let model = &role_or(&settings, "review", &self.model());
        let consultation = Consultation { purpose: "review", model, instructions: INSTRUCTIONS, prompt };
        let made = self.stop.run_until_cancelled(consultation.make(&self.engine, &settings, &mut self.budget));
        let (text, event) = made.await.ok_or(Halt::Stopped)??;
        self.append(vec![event]).await?;

        let read = schema::read(&Schema(json!({})), &text).ok().and_then(|all| serde_json::from_value(all).ok());
        let mut judgements = <Vec<Judgement>>::into_iter(read.unwrap_or_default());
        let finding = |criterion: &String| {
            let none = || Judgement { met: false, reason: "The reviewer gave no verdict.".into() };
            let Judgement { met, reason } = judgements.next().unwrap_or_else(none);
            Finding { kind: FindingKind::Judgement, subject: criterion.clone(), passed: met, output: reason }
        };
        Ok(goal.criteria.iter().map(finding).collect())
    }
}

fn patch(checkpoints: &Checkpoints, policy: &Policy, masker: &Masker, files: &[String]) -> String {
    let mut text = String::new();
    for path in files.iter().filter(|path| policy.access(path).zone != Zone::Secret) {
        writeln!(text, "=== {path}").ok();
        if text.len() > LONGEST_DIFF {
            continue;
        }
        let mask = |lines: &str| masker.mask_file(path.as_ref(), lines).text;
        // Outside a repository there is only the file as it is now.
        let Ok(file) = checkpoints.review_diff(policy.workspace(), &Scope::Branch, path, 3) else {
            let whole = tiller_tools::read_text(&policy.workspace().join(path)).ok().flatten();
            text += &tiller_tools::bound(mask(&whole.unwrap_or_default()));
            continue;
        };
        let mut lines = String::new();
        for line in file.diff.hunks.iter().flat_map(|hunk| &hunk.lines) {
            let sign = match line.kind {
                LineKind::Added => '+',
                LineKind::Removed => '-',
                LineKind::Context => ' ',
            };
            writeln!(lines, "{sign}{}", line.text).ok();
        }
        text += &mask(&lines);
    }
    text
}
