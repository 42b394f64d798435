//! A module's JSON Schemas (draft 7).

use serde_json::{Map, Value, json};
use tiller_protocol::{Text, text};

const DRAFT: &str = "http://json-schema.org/draft-07/schema#";
const MOST_FAULTS: usize = 5;

/// One part of `whole` as a schema by itself, with what its `$ref`s point to. A missing part allows any object.
pub fn part(whole: &Value, keys: &[&str], file: &str) -> Result<Value, Text> {
    let key = keys.iter().find(|key| whole.get(key).is_some()).unwrap_or(&keys[0]);
    let (Some(all), Value::Object(mut part)) = (whole.as_object(), whole.get(key).cloned().unwrap_or(json!({}))) else {
        return Err(text!("module-schema-not-object", file, key));
    };
    copy_referenced(all, &mut part);
    part.shift_remove("$id");
    part.insert("$schema".into(), DRAFT.into());
    Ok(part.into())
}

fn copy_referenced(from: &Map<String, Value>, to: &mut Map<String, Value>) {
    loop {
        let text = serde_json::to_string(to).unwrap_or_default();
        let is_named = |key: &str| text.contains(&format!("\"#/{key}/")) || text.contains(&format!("\"#/{key}\""));
        let Some((key, value)) = from.iter().find(|(key, _)| !to.contains_key(*key) && is_named(key)) else { return };
        to.insert(key.clone(), value.clone());
    }
}

/// The schema that the loop holds a reply to. It takes all that a local repair can make an envelope of.
pub fn reply(data: &Value) -> Value {
    let mut data = data.as_object().cloned().unwrap_or_default();
    let mut shared = Map::from_iter(
        ["$schema", "$defs", "definitions"].iter().filter_map(|keyword| data.shift_remove_entry(*keyword)),
    );
    shared.insert("data".into(), data.clone().into());
    copy_referenced(&data, &mut shared);
    let mut schema = json!({
        "type": "object",
        "if": {"anyOf": [{"required": ["ok"]}, {"required": ["meta", "data"]}]},
        "then": {"properties": {"data": {"$ref": "#/data"}}},
        "else": {"$ref": "#/data"},
    });
    for (key, value) in shared {
        schema[key] = value;
    }
    schema
}

/// Lets `{custom, reason}` stand for the value of any enum that does not offer its own choices.
pub fn open_enums(schema: &mut Value) {
    if schema["enum"].is_array() {
        let custom = json!({"type": "object", "required": ["custom", "reason"]});
        *schema = json!({"anyOf": [schema.take(), custom]});
        return;
    }
    for (key, value) in schema.as_object_mut().into_iter().flatten() {
        match key.as_str() {
            "items" => open_enums(value),
            "properties" | "$defs" | "definitions" => {
                // Risks are compared, so they keep their scale.
                let members = value.as_object_mut().into_iter().flatten().filter(|(name, _)| *name != "risk");
                for (_, member) in members {
                    open_enums(member);
                }
            }
            _ => {}
        }
    }
}

/// Why a schema cannot be used. Building it is slow, so this waits until its module is to run.
pub fn flaw(schema: &Value) -> Option<String> {
    jsonschema::validator_for(schema).err().map(|fault| fault.to_string())
}

/// Describes where `value` does not fit `schema`, with each place under `name`.
pub fn faults(schema: &Value, value: &Value, name: &str) -> Option<Text> {
    let validator = match jsonschema::validator_for(schema) {
        Ok(validator) => validator,
        Err(fault) => return Some(text!("schema-broken", fault)),
    };
    let describe = |fault: jsonschema::ValidationError<'_>| {
        format!("{name}{}: {}", fault.instance_path(), crate::one_line(&fault.to_string(), 200))
    };
    let faults: Vec<_> = validator.iter_errors(value).take(MOST_FAULTS).map(describe).collect();
    (!faults.is_empty()).then(|| Text::verbatim(faults.join("; ")))
}
