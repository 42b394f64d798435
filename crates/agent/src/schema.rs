//! Holds JSON that a person or a model wrote to an agent's schema.

use serde_json::Value;
use tiller_protocol::{Schema, Text, text};

use crate::unfenced;

const MAX_FAULTS: usize = 10;

/// Fails, with the reason, on what is no schema.
pub fn check(Schema(schema): &Schema) -> Result<(), String> {
    jsonschema::validator_for(schema).map(drop).map_err(|fault| fault.to_string())
}

/// The value in `text`, or what is wrong with it. A code fence around it is let pass.
pub fn read(Schema(schema): &Schema, text: &str) -> Result<Value, Text> {
    let value = serde_json::from_str(unfenced(text)).map_err(|cause| text!("answer-is-no-json", cause))?;
    let validator = jsonschema::validator_for(schema).map_err(|fault| text!("schema-broken", fault))?;
    let describe = |fault: jsonschema::ValidationError<'_>| match fault.instance_path().to_string() {
        place if place.is_empty() => fault.to_string(),
        place => format!("{place}: {fault}"),
    };
    let faults: Vec<_> = validator.iter_errors(&value).take(MAX_FAULTS).map(describe).collect();
    if faults.is_empty() { Ok(value) } else { Err(Text::verbatim(faults.join("; "))) }
}
