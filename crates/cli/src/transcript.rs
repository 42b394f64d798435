//! Events and requests as lines for a person.

use tiller_protocol::{
    Action, Detail, Event, EventBody, Evidence, Finding, FindingKind, Outcome, Part, Request, ToolResult,
};

use crate::{language::say, output::name};

const LONGEST_SUBJECT: usize = 160;
const TAIL_LINES: usize = 5;

/// `None` for an event that only Tiller cares about.
pub fn describe(event: &Event) -> Option<String> {
    Some(match &event.body {
        EventBody::UserMessage { parts, .. } => parts.iter().map(quote).collect::<Vec<_>>().join("\n"),
        EventBody::ModelReplied { reply, .. } => {
            Some(reply.text().trim().to_owned()).filter(|text| !text.is_empty())?
        }
        EventBody::ToolStarted { tool, input, .. } => {
            let subject = ["command", "pattern", "path", "action", "task"].iter().find_map(|key| input[key].as_str());
            let folder = input["workdir"].as_str().filter(|folder| !folder.is_empty());
            let folder = folder.map(|folder| format!("{folder} › ")).unwrap_or_default();
            format!("• {tool} {folder}{}", shorten(subject.unwrap_or_default()))
        }
        EventBody::ToolFinished(result) => result_lines(result)?,
        EventBody::Notice { text, .. } => say(&format!("Note: {text}")),
        EventBody::CheckedOut { checkout: Some(checkout) } => {
            say(&format!("Note: it works in the worktree `{}`, at {}.", checkout.worktree, checkout.folder))
        }
        EventBody::FilesChanged { record: tiller_protocol::TurnRecord::Failed { reason } } => {
            say(&format!("Note: this turn cannot be rewound, because a checkpoint failed. {reason}"))
        }
        EventBody::Checked { evidence } => evidence_lines(evidence),
        EventBody::Compacted { .. } => say("Note: the conversation was compacted."),
        EventBody::Branched { to } => say(&format!("Note: the conversation went back to event {to}.")),
        _ => return None,
    })
}

pub fn request(request: &Request) -> String {
    match request {
        Request::Approval(approval) => {
            let what = match &approval.action {
                command @ Action::Command { .. } if approval.confined => {
                    format!("{} {}", say("Run in the sandbox:"), command.subject())
                }
                command @ Action::Command { .. } => {
                    format!("{} {}", say("Run outside the sandbox:"), command.subject())
                }
                Action::Write { path, diff } => format!("{} {path}\n{diff}", say("Write")),
                Action::Define { name, source: Some(source) } => {
                    format!("{} {name}:\n{source}", say("Keep this script as"))
                }
                Action::Call { tool, request, .. } => format!("{} {tool}\n{request}", say("Call")),
                Action::Connect { .. } => format!("{} {}", say("Connect to"), approval.action.subject()),
                Action::Remote { remote } => format!("{} {remote}", say("With your credentials:")),
                Action::Unsaved { path, .. } => format!("{} {path}", say("Change or delete for good:")),
                other => format!("{} {}", approval.tool, other.subject()),
            };
            format!("{what}\n{}", say(&approval.reason))
        }
        Request::Question(question) => {
            let options =
                question.options.iter().enumerate().map(|(index, option)| format!("\n  {}. {option}", index + 1));
            question.text.to_string() + &options.collect::<String>()
        }
        Request::Gate(gate) => format!("{} ({}):\n{}", say("The task waits for your approval"), gate.action, gate.text),
        Request::Report(report) => format!("{} ({})\n{}", report.title, name(&report.status), report.text),
        Request::Outcome(doubt) => {
            format!("{} {}", say("Tiller ended while this ran, and it may have had effects:"), doubt.subject)
        }
    }
}

/// A request, and the commands that answer it.
pub fn waiting(asked: &Request) -> String {
    let id = asked.id();
    let ways = match asked {
        Request::Report(_) => format!("tiller dismiss {id}"),
        Request::Approval(approval) if !approval.always.is_empty() => {
            format!("tiller approve {id} [--session | --always]   or   tiller deny {id}")
        }
        Request::Approval(_) | Request::Gate(_) => format!("tiller approve {id}   or   tiller deny {id}"),
        Request::Question(_) => format!("tiller answer {id} TEXT"),
        Request::Outcome(doubt) => format!("tiller resolve {} --as done|not-done", doubt.call),
    };
    format!("{}\n  {ways}", request(asked))
}

pub fn evidence_lines(evidence: &Evidence) -> String {
    let line = |finding: &Finding| {
        let by = if finding.kind == FindingKind::Judgement { " (a model's judgement)" } else { "" };
        format!("{} {}{}", say(if finding.passed { "Passed:" } else { "Failed:" }), finding.subject, say(by))
    };
    let tests = &evidence.changed_tests;
    let tests = (!tests.is_empty()).then(|| say(&format!("Note: test files were changed: {}", tests.join(", "))));
    evidence.findings.iter().map(line).chain(tests).collect::<Vec<_>>().join("\n")
}

fn result_lines(result: &ToolResult) -> Option<String> {
    let lines: Vec<_> = result.output.lines().map(|line| format!("    {}", shorten(line))).collect();
    let tail = lines[lines.len().saturating_sub(TAIL_LINES)..].join("\n");
    match (&result.detail, result.outcome) {
        (Some(Detail::Wrote { diff, .. }), _) => Some(format!("    +{} -{}", diff.added, diff.removed)),
        (Some(Detail::Ran { .. }), _) => Some(tail).filter(|tail| !tail.is_empty()),
        (Some(Detail::Checklist { items }), _) => Some(
            items
                .iter()
                .map(|item| format!("    [{}] {}", name(&item.status), item.text))
                .collect::<Vec<_>>()
                .join("\n"),
        ),
        (_, Outcome::Ok) => None,
        (_, outcome) => Some(format!("  {}: {}", name(&outcome), tail.trim_start())),
    }
}

fn quote(part: &Part) -> String {
    match part {
        Part::Text { text } => format!("> {}", text.trim().replace('\n', "\n> ")),
        Part::Paste { text } => format!("> [pasted: {} lines]", text.lines().count()),
        Part::File { path, .. } => format!("> @{path}"),
        Part::Image { .. } => "> [image]".into(),
    }
}

fn shorten(text: &str) -> String {
    let line = text.lines().next().unwrap_or_default();
    let kept = &line[..line.floor_char_boundary(LONGEST_SUBJECT)];
    if kept.len() < text.trim_end().len() { format!("{kept} …") } else { kept.into() }
}
