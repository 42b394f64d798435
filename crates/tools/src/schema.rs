//! Makes the JSON Schema of a tool's input. Every request carries it, and Gemini refuses much of what schemars writes,
//! so it keeps only the few keywords that all providers take.

use schemars::{JsonSchema, generate::SchemaSettings};
use serde_json::{Map, Value, json};

pub(crate) fn input_schema<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::draft07().with(|settings| settings.inline_subschemas = true);
    let generated = settings.into_generator().into_root_schema_for::<T>();
    let mut schema = plain(generated.as_value());
    // The type's own doc comment is for programmers.
    schema.shift_remove("description");
    schema.entry("properties").or_insert_with(|| json!({}));
    schema.entry("required").or_insert_with(|| json!([]));
    schema.into()
}

fn plain(schema: &Value) -> Map<String, Value> {
    let alternatives = ["anyOf", "oneOf", "allOf"].iter().find_map(|keyword| schema[*keyword].as_array());
    let mut kept = alternatives.map(|all| merged(all)).unwrap_or_default();
    for keyword in ["type", "enum", "const", "items", "properties", "required", "additionalProperties", "description"] {
        let (keyword, value) = match (keyword, &schema[keyword]) {
            (_, Value::Null) | ("additionalProperties", Value::Bool(false)) => continue,
            ("type", Value::Array(types)) => ("type", json!(types.iter().find(|name| *name != "null"))),
            ("enum", Value::Array(names)) => ("enum", names.iter().filter(|name| !name.is_null()).cloned().collect()),
            ("const", name) => ("enum", json!([name])),
            ("items", items) => ("items", plain(items).into()),
            ("properties", Value::Object(fields)) => {
                ("properties", fields.iter().map(|(name, field)| (name.clone(), Value::from(plain(field)))).collect())
            }
            ("description", Value::String(text)) => ("description", text.replace('\n', " ").into()),
            (keyword, value) => (keyword, value.clone()),
        };
        kept.insert(keyword.into(), value);
    }
    kept
}

/// Schemars writes a union for an `Option`, and for an enum whose variants have doc comments. Neither needs one.
fn merged(alternatives: &[Value]) -> Map<String, Value> {
    let is_null = |schema: &Value| schema["type"] == "null" || schema.get("const").is_some_and(Value::is_null);
    let mut alternatives: Vec<_> = alternatives.iter().filter(|schema| !is_null(schema)).map(plain).collect();
    if alternatives.len() == 1 {
        return alternatives.remove(0);
    }
    let names: Option<Vec<_>> = alternatives.iter().map(|schema| schema.get("enum")?.as_array().cloned()).collect();
    match names {
        Some(names) => Map::from_iter([("type".into(), "string".into()), ("enum".into(), names.concat().into())]),
        None => Map::from_iter([("anyOf".into(), alternatives.into())]),
    }
}
