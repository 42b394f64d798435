//! Makes any tool's definition one that every provider takes.

use serde_json::{Map, Value, json};
use tiller_protocol::ToolSpec;

use crate::wire::LenientJson;

/// Makes the tool's parameters a plain object: a choice between forms is refused at the top, so the forms' properties
/// are offered side by side.
pub(crate) fn portable(tool: &ToolSpec) -> ToolSpec {
    let mut schema = tool.parameters.as_object().cloned().unwrap_or_default();
    let properties_of = |schema: Option<&Value>| schema.and_then(Value::as_object).cloned();
    let mut properties: Map<_, _> = properties_of(schema.get("properties")).unwrap_or_default();
    for keyword in ["allOf", "anyOf", "oneOf"] {
        for form in schema.shift_remove(keyword).unwrap_or_default().items() {
            for (name, property) in properties_of(form.get("properties")).unwrap_or_default() {
                properties.entry(name).or_insert(property);
            }
        }
    }
    schema.insert("type".into(), json!("object"));
    schema.insert("properties".into(), properties.into());
    let description = if tool.description.trim().is_empty() { &tool.name } else { &tool.description };
    ToolSpec { name: tool.name.clone(), description: description.clone(), parameters: schema.into() }
}
