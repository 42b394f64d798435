//! What a model was shown before its latest compaction, as numbered texts.

use std::collections::HashMap;

use serde_json::Value;
use tiller_protocol::{Answer, Event, EventBody, Part, ToolCall};
use tiller_secrets::Masker;

use super::Recall;
use crate::{Tool, on_demand::unwrapped};

/// An entry's number is its place in the list, which later compactions, forks and imports leave as it is.
pub(super) struct Entry {
    pub label: String,
    pub text: String,
}

/// The log may hold secrets that were found only later. They are masked before a search can match or cut them.
pub(super) fn compacted(mut line: Vec<Event>, masker: &Masker) -> Vec<Entry> {
    line.truncate(line.iter().rposition(|event| matches!(event.body, EventBody::Compacted { .. })).unwrap_or(0));
    let mut entries = Vec::new();
    let mut add = |label: &str, mut text: String| {
        if !text.trim().is_empty() {
            masker.mask_in_place(&mut text);
            entries.push(Entry { label: label.into(), text });
        }
    };
    // The tools of the model's own calls. It never saw the results of a script's.
    let mut tools = HashMap::new();
    for event in line {
        match event.body {
            EventBody::UserMessage { parts, .. } => {
                add("the person", parts.into_iter().map(retell).collect::<Vec<_>>().join("\n"));
            }
            EventBody::Answered { answer: Answer::Reply { text }, .. } => add("the person's answer", text),
            EventBody::ModelReplied { reply, .. } => {
                add("you", reply.text());
                for call in reply.calls().cloned().map(unwrapped).filter(|call| call.tool != Recall::INFO.name) {
                    add(&format!("your call to {}", call.tool), arguments(&call));
                    tools.insert(call.id, call.tool);
                }
            }
            EventBody::ToolFinished(result) => {
                if let Some(tool) = tools.remove(&result.call) {
                    add(&format!("the result of {tool}"), result.output);
                }
            }
            EventBody::Reminder { text, .. }
            | EventBody::SentBack { text, .. }
            | EventBody::JobEnded { text, .. }
            | EventBody::KnowledgeGiven { text, .. } => {
                add("Tiller", text);
            }
            EventBody::Compacted { summary, .. } => add("earlier notes", summary),
            _ => {}
        }
    }
    entries
}

fn retell(part: Part) -> String {
    match part {
        Part::Text { text } | Part::Paste { text } => text,
        Part::File { path, text } => format!("Attached {path}:\n{text}"),
        Part::Image { .. } => "Attached an image.".into(),
    }
}

/// Without JSON's escapes, so that a search finds a text as it stood in its file.
fn arguments(call: &ToolCall) -> String {
    fn write(lines: &mut String, name: &str, value: &Value) {
        match value {
            Value::Object(fields) => fields.iter().for_each(|(name, field)| write(lines, name, field)),
            Value::Array(items) => items.iter().for_each(|item| write(lines, name, item)),
            Value::String(text) => *lines += &format!("{name}: {text}\n"),
            other => *lines += &format!("{name}: {other}\n"),
        }
    }
    let Ok(input) = serde_json::from_str(&call.arguments) else { return call.arguments.clone() };
    let mut lines = String::new();
    write(&mut lines, "arguments", &input);
    lines
}
