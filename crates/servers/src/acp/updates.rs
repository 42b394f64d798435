//! Tiller's events as the updates that an editor draws.

use serde_json::{Value, json};
use tiller_protocol::{ChecklistItem, Detail, EventBody, ItemStatus, Outcome};
use tiller_tools::Registry;

pub(super) fn update(body: &EventBody, tools: &Registry) -> Option<Value> {
    Some(match body {
        EventBody::ToolStarted { call, tool, input, .. } => {
            let subject =
                ["command", "path", "pattern", "url", "name", "query"].iter().find_map(|key| input[key].as_str());
            let title = format!("{tool} {}", subject.unwrap_or_default());
            json!({
                "sessionUpdate": "tool_call", "toolCallId": call, "title": title.trim(), "kind": tools.kind(tool),
                "status": "in_progress", "rawInput": input,
            })
        }
        EventBody::ToolFinished(result) => {
            let mut update = json!({
                "sessionUpdate": "tool_call_update",
                "toolCallId": result.call,
                "status": if result.outcome == Outcome::Ok { "completed" } else { "failed" },
                "content": [content(&fenced(&result.output))],
            });
            match &result.detail {
                Some(Detail::Wrote { path, diff, .. }) => {
                    update["locations"] = json!([{"path": path}]);
                    update["content"] = json!([content(&fenced(&diff.to_string()))]);
                }
                Some(Detail::Checklist { items }) => {
                    let line = |item: &ChecklistItem| {
                        format!("- [{}] {}\n", if item.status == ItemStatus::Done { 'x' } else { ' ' }, item.text)
                    };
                    update["content"] = json!([content(&items.iter().map(line).collect::<String>())]);
                }
                _ => {}
            }
            update
        }
        EventBody::Notice { text, .. } => chunk("agent_thought_chunk", &format!("{text}\n\n")),
        _ => return None,
    })
}

/// Editors draw Markdown, and outside text must stay text.
pub(super) fn fenced(text: &str) -> String {
    tiller_sessions::fenced("", text)
}

pub(super) fn content(text: &str) -> Value {
    json!({"type": "content", "content": {"type": "text", "text": text}})
}

pub(super) fn chunk(kind: &str, text: &str) -> Value {
    json!({"sessionUpdate": kind, "content": {"type": "text", "text": text}})
}
