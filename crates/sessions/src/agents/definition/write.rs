//! Writes an agent as the file that it would be read from.

use serde_json::{Map, Value, json};
use tiller_protocol::{Agent, ModelChoice};

pub fn write(agent: &Agent) -> String {
    let Agent { rights, limits, .. } = agent;
    let some = |list: &[String]| if list.is_empty() { Value::Null } else { json!(list) };
    let mut limits: Map<_, _> = json!(limits).as_object().cloned().unwrap_or_default();
    limits.retain(|_, limit| !limit.is_null());
    let model = match &agent.model {
        Some(ModelChoice::Role { role }) => ("role", json!(role)),
        Some(ModelChoice::Named { provider, model }) => ("model", json!(format!("{provider}/{model}"))),
        Some(ModelChoice::Endpoint { .. }) | None => ("model", Value::Null),
    };
    let fields = [
        ("name", json!(agent.name)),
        ("description", json!(agent.description)),
        model,
        ("mode", json!(rights.mode)),
        ("tools", json!(rights.tools)),
        ("denied_tools", some(&rights.denied_tools)),
        ("paths", json!(rights.paths)),
        ("hosts", json!(rights.hosts)),
        ("limits", json!((!limits.is_empty()).then_some(limits))),
        ("knowledge", some(&agent.knowledge)),
        ("memory", json!(agent.memory.then_some(true))),
        ("input", json!(agent.input)),
        ("output", json!(agent.output)),
        ("checks", some(&agent.checks)),
    ];
    // JSON is YAML too, and keeps each field on one line.
    let lines = fields.iter().filter(|(_, value)| !value.is_null()).map(|(key, value)| format!("{key}: {value}\n"));
    format!("---\n{}---\n{}\n", lines.collect::<String>(), agent.instructions.trim())
}
