//! What an agent is told of a task, and the shape of what it gives back.

use serde::Deserialize;
use serde_json::json;
use tiller_protocol::{Board, Plan, Schema, Task, Work, Yield};

use super::moves::Outcome;

/// A reviewer's has the plan, the evidence and the names of the files, and nothing that the worker said.
pub fn brief(board: &Board, task: &Task, instructions: &str, yields: Yield, changed: &[String]) -> String {
    let list = |entries: &[String]| entries.iter().map(|entry| format!("- {entry}\n")).collect::<String>();
    let comments: Vec<_> = task.comments.iter().map(|comment| comment.text.clone()).collect();
    let plan = task.draft.plan.as_ref().map(|plan| plan.text.clone()).unwrap_or_default();
    let has_passed = task.evidence.as_ref().is_some_and(|evidence| evidence.passed());
    let (plan_is, checks_are) = match yields {
        Yield::Plan => ("The plan so far", "These must pass in the end"),
        Yield::Changes => ("The plan", "When you stop, Tiller runs these checks, which you cannot change"),
        Yield::Verdict if has_passed => ("The plan", "These checks have passed"),
        Yield::Verdict => ("The plan", "These checks have not passed"),
    };
    let parts = [
        (plan_is, plan),
        (checks_are, list(&task.checks(board))),
        ("It must meet these criteria", list(&task.draft.criteria)),
        ("The person's comments", list(&comments)),
        ("These files have changed so far", list(changed)),
        ("It came back for this reason", if yields == Yield::Verdict { String::new() } else { task.note.to_string() }),
        ("Your part", instructions.replace("{id}", task.id.as_str())),
    ];
    let parts = parts.iter().filter(|(_, text)| !text.trim().is_empty());
    let parts: String = parts.map(|(heading, text)| format!("\n\n## {heading}\n{}", text.trim())).collect();
    format!("{}\n\n{}", task.draft.title, task.draft.description).trim().to_owned() + &parts
}

pub fn schema(board: &Board, yields: Yield) -> Option<Schema> {
    let text = json!({"type": "string", "minLength": 1});
    let commands = |least| json!({"type": "array", "items": text, "minItems": least, "description": "Shell commands that exit 0 only if the work is right"});
    let object =
        |properties, required: &[&str]| json!({"type": "object", "properties": properties, "required": required});
    let milestone = object(
        json!({"title": text, "description": text, "checks": commands(1), "criteria": {"type": "array", "items": text}}),
        &["title", "description", "checks"],
    );
    Some(Schema(match yields {
        Yield::Changes => return None,
        Yield::Verdict => {
            object(json!({"must_fix": {"type": "array", "items": text}, "summary": text}), &["must_fix", "summary"])
        }
        Yield::Plan if board.columns.iter().any(|column| column.work == Work::Milestones) => object(
            json!({"text": text, "checks": commands(0), "milestones": {"type": "array", "items": milestone, "minItems": 1}}),
            &["text", "milestones"],
        ),
        Yield::Plan => object(json!({"text": text, "checks": commands(0)}), &["text", "checks"]),
    }))
}

/// Reads an answer that fits [`schema`]. A plan goes into the task.
pub fn hear(board: &Board, task: &mut Task, yields: Yield, answer: String) -> Outcome {
    #[derive(Deserialize)]
    struct Verdict {
        must_fix: Vec<String>,
        summary: String,
    }
    let heard = match yields {
        Yield::Changes => Ok(Outcome::Success(answer)),
        Yield::Plan => serde_json::from_str::<Plan>(&answer).map(|plan| {
            let draft = tiller_protocol::TaskDraft { plan: Some(plan), ..task.draft.clone() };
            let checked = super::graph::check(board, &draft).map(|()| task.draft = draft);
            checked.map_or_else(|error| Outcome::Blocked(error.message.into()), |()| Outcome::Success(String::new()))
        }),
        Yield::Verdict => {
            serde_json::from_str(&answer).map(|Verdict { must_fix, summary }| match must_fix.is_empty() {
                true => Outcome::Success(summary),
                false => {
                    Outcome::Failure(format!("A reviewer finds that this must be mended:\n- {}", must_fix.join("\n- ")))
                }
            })
        }
    };
    heard.unwrap_or_else(|cause| Outcome::Blocked(format!("The agent's answer cannot be read: {cause}.")))
}

/// As a Markdown code span that nothing in it can close.
fn code(text: impl AsRef<str>) -> String {
    let text = text.as_ref().replace('\n', " ⏎ ");
    match text.matches('`').count() {
        0 => format!("`{text}`"),
        ticks => format!("{fence} {text} {fence}", fence = "`".repeat(ticks + 1)),
    }
}

/// What a person decides on at a gate, as Markdown. `handed_over` are the files in which its agent
/// was given the person's uncommitted lines to resolve.
pub fn case(board: &Board, task: &Task, changed: &[String], handed_over: &[String]) -> String {
    let mut parts = vec![task.draft.description.clone()];
    match (&task.evidence, &task.draft.plan) {
        (Some(evidence), _) => {
            let line = |finding: &tiller_protocol::Finding| {
                let verdict = if finding.passed { "Passed" } else { "Failed" };
                match finding.kind {
                    tiller_protocol::FindingKind::Check => format!("- {verdict}: {}\n", code(&finding.subject)),
                    tiller_protocol::FindingKind::Judgement => {
                        format!("- {verdict}, in a model's judgement: {}\n", finding.subject)
                    }
                }
            };
            parts.push(evidence.findings.iter().map(line).collect());
            let tests: Vec<_> = evidence.changed_tests.iter().map(code).collect();
            parts.extend((!tests.is_empty()).then(|| format!("It changed tests: {}", tests.join(", "))));
        }
        (None, Some(plan)) => {
            let checks = |all: &[String]| all.iter().map(|check| format!("- {}\n", code(check))).collect::<String>();
            parts.push(plan.text.clone());
            for milestone in &plan.milestones {
                parts.push(format!(
                    "**{}**: {}\n{}",
                    milestone.title,
                    milestone.description,
                    checks(&milestone.checks)
                ));
            }
            parts.extend(
                Some(task.checks(board)).filter(|all| !all.is_empty()).map(|all| format!("Checks:\n{}", checks(&all))),
            );
        }
        (None, None) => {}
    }
    parts.extend(task.waivers.iter().map(|waiver| format!("Waived in {}: {}", waiver.column, waiver.reason)));
    let list = |paths: &[String]| (!paths.is_empty()).then(|| paths.iter().map(code).collect::<Vec<_>>().join(", "));
    parts.extend(task.branch.iter().map(|branch| format!("It merges into the branch {}.", code(branch))));
    parts.extend(list(changed).map(|files| format!("Files: {files}")));
    parts.extend(list(handed_over).map(|files| {
        format!("It clashed with your uncommitted lines in {files}. Its resolution is committed in their place, and Undo history can bring them back.")
    }));
    parts.iter().map(|part| part.trim()).filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n")
}
