//! Reads a call's arguments, and holds their names to the tool's JSON Schema so that none is dropped in silence.

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use tiller_protocol::spelling;

use crate::ToolError;

/// With any of these, a schema may take more than its own `properties` list.
const EXTENSIONS: &[&str] =
    &["$ref", "allOf", "anyOf", "dependentSchemas", "if", "oneOf", "patternProperties", "unevaluatedProperties"];

pub fn arguments<T: DeserializeOwned>(input: Value) -> Result<T, ToolError> {
    serde_json::from_value(input).map_err(|cause| format!("Bad arguments: {cause}. Nothing was run. Call it again."))
}

/// Fails on the first argument, at any depth, that `schema` does not list. Types are left to the tool.
pub fn check_arguments(schema: &Map<String, Value>, arguments: &Map<String, Value>) -> Result<(), ToolError> {
    let Some((name, known)) = unlisted(schema, arguments) else { return Ok(()) };
    let hint = spelling::likely(name, &known).map(|likely| format!(" Did you mean `{likely}`?")).unwrap_or_default();
    let known = if known.is_empty() { "none".into() } else { known.join(", ") };
    Err(format!("There is no argument `{name}`.{hint} The arguments are: {known}. Nothing was run. Call it again."))
}

/// A name that is not listed, and those that are listed in its place.
fn unlisted<'a>(schema: &'a Map<String, Value>, given: &'a Map<String, Value>) -> Option<(&'a str, Vec<&'a str>)> {
    let properties = schema.get("properties")?.as_object()?;
    let takes_more = schema.get("additionalProperties").is_some_and(|more| more != false)
        || EXTENSIONS.iter().any(|keyword| schema.contains_key(*keyword));
    given.iter().find_map(|(name, value)| match properties.get(name) {
        Some(schema) => unlisted_within(schema, value),
        None if takes_more => None,
        None => Some((name.as_str(), properties.keys().map(String::as_str).collect())),
    })
}

fn unlisted_within<'a>(schema: &'a Value, value: &'a Value) -> Option<(&'a str, Vec<&'a str>)> {
    match value {
        Value::Array(items) => items.iter().find_map(|item| unlisted_within(&schema["items"], item)),
        // Some servers describe a free-form object by an empty list of properties.
        Value::Object(_) if schema["properties"].as_object().is_some_and(Map::is_empty) => None,
        Value::Object(given) => unlisted(schema.as_object()?, given),
        _ => None,
    }
}
