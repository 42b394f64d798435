//! Holds JSON that a person or a model wrote to an agent's schema.

use serde_json::Value;
use tiller_protocol::Schema;

const MOST_FAULTS: usize = 10;

/// Why it is no schema.
pub fn check(Schema(schema): &Schema) -> Result<(), String> {
    jsonschema::validator_for(schema).map(drop).map_err(|fault| fault.to_string())
}

/// The value, or what is wrong with it. Models like to wrap JSON in a code fence, so one is let pass.
pub fn read(Schema(schema): &Schema, text: &str) -> Result<Value, String> {
    let text = text.trim();
    let fenced = text.strip_prefix("```").and_then(|rest| rest.strip_suffix("```"));
    let json = fenced.map_or(text, |inner| inner.trim_start_matches(char::is_alphabetic));
    let value = serde_json::from_str(json).map_err(|cause| format!("it is not JSON ({cause})"))?;
    let validator = jsonschema::validator_for(schema).map_err(|fault| format!("its schema is broken: {fault}"))?;
    let describe = |fault: jsonschema::ValidationError<'_>| match fault.instance_path().to_string() {
        place if place.is_empty() => fault.to_string(),
        place => format!("{place}: {fault}"),
    };
    let faults: Vec<_> = validator.iter_errors(&value).take(MOST_FAULTS).map(describe).collect();
    if faults.is_empty() { Ok(value) } else { Err(faults.join("; ")) }
}
