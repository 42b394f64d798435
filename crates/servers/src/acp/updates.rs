//! Tiller's events as the updates that an editor draws.

use serde_json::{Value, json};
use tiller_protocol::{ChangeKind, ChecklistItem, Detail, EventBody, ItemStatus, Outcome, PatchedFile};
use tiller_tools::{Registry, plain_calls};

pub(super) fn update(body: &EventBody, tools: &Registry) -> Option<Value> {
    Some(match body {
        EventBody::ToolStarted { call, tool, input, .. } => {
            let subject =
                ["command", "path", "pattern", "url", "name", "query"].iter().find_map(|key| input[key].as_str());
            let mut patched: Vec<_> = plain_calls(input).into_iter().map(|call| call.path).collect();
            patched.dedup();
            let title = format!("{tool} {}", subject.unwrap_or(&patched.join(", ")));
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
                Some(Detail::Patched { files, .. }) => {
                    let written = files.iter().filter_map(PatchedFile::written);
                    update["locations"] = written.map(|path| json!({"path": path})).collect();
                    update["content"] = json!([content(&fenced(&patch_text(files)))]);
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

/// Each file's diff, under the header that a unified diff gives it.
pub(super) fn patch_text(files: &[PatchedFile]) -> String {
    let text = |file: &PatchedFile| {
        let old = (file.kind != ChangeKind::Added).then(|| file.removed().unwrap_or(&file.path));
        let [old, new] = [old, file.written()].map(|path| path.unwrap_or("/dev/null"));
        format!("--- {old}\n+++ {new}\n{}", file.diff).trim_end_matches('\n').to_owned()
    };
    files.iter().map(text).collect::<Vec<_>>().join("\n")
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
