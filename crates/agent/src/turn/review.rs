//! Has a model judge the criteria that no command can test. It sees the goal, the diff and the evidence.

use std::fmt::Write;

use serde::Deserialize;
use serde_json::json;
use tiller_git::{Checkpoints, Scope};
use tiller_protocol::{Error, Finding, FindingKind, Goal, text};
use tiller_providers::role_or;
use tiller_sandbox::{Policy, Zone};
use tiller_secrets::Masker;

use super::{Flow, Halt, Turn};
use crate::{Consultation, consult::Consulted, unfenced};

const INSTRUCTIONS: &str = include_str!("../../prompts/review.md");
const MAX_DIFF_BYTES: usize = 120_000;

#[derive(Deserialize)]
struct Judgement {
    met: bool,
    #[serde(default)]
    reason: String,
}

impl Turn {
    pub(super) async fn review(&mut self, goal: &Goal, checks: &[Finding], files: Vec<String>) -> Flow<Vec<Finding>> {
        let checkpoints = self.engine.checkpoints.clone();
        let policy = self.config.tool_context.policy.clone();
        self.read_rules_and_secrets(&json!({})).await?;
        let masker = self.journal.masker.clone();
        let diff = tokio::task::spawn_blocking(move || patch(&checkpoints, &policy, &masker, &files));
        let prompt = json!({
            "objective": goal.objective,
            "constraints": goal.constraints,
            "criteria": goal.criteria,
            "checks": checks,
            "diff": diff.await.map_err(Error::internal)?,
        });
        let settings = self.config.settings.clone();
        let prompt = format!("{prompt:#}");
        let model = &role_or(&settings, "review", &self.model());
        let consultation = Consultation { purpose: "review", model, instructions: INSTRUCTIONS, prompt };
        let consulted = consultation.make(&self.engine, &settings, &mut self.budget, &self.stop).await?;
        let Consulted { text, event } = consulted.ok_or(Halt::Stopped)?;
        self.append(vec![event]).await?;

        let mut judgements = serde_json::from_str::<Vec<Judgement>>(unfenced(&text)).unwrap_or_default().into_iter();
        let finding = |criterion: &String| {
            let none = || Judgement { met: false, reason: text!("no-verdict").into() };
            let Judgement { met, reason } = judgements.next().unwrap_or_else(none);
            Finding { kind: FindingKind::Judgement, subject: criterion.clone(), passed: met, output: reason }
        };
        Ok(goal.criteria.iter().map(finding).collect())
    }
}

/// The changes to these files, masked, for the reviewer.
fn patch(checkpoints: &Checkpoints, policy: &Policy, masker: &Masker, files: &[String]) -> String {
    let mut text = String::new();
    for path in files.iter().filter(|path| policy.access(path).zone != Zone::Secret) {
        writeln!(text, "=== {path}").ok();
        if text.len() > MAX_DIFF_BYTES {
            continue;
        }
        let mask = |lines: &str| masker.mask_file(path.as_ref(), lines).text;
        // Outside a repository there is only the file as it is now.
        let Ok(file) = checkpoints.review_diff(policy.workspace(), &Scope::Branch, path, 3) else {
            let whole = tiller_tools::read_text(&policy.workspace().join(path)).ok().flatten();
            text += &tiller_tools::bound(mask(&whole.unwrap_or_default()));
            continue;
        };
        writeln!(text, "{}", mask(&file.diff.to_string())).ok();
    }
    text
}
