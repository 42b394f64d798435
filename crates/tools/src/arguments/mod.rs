//! From the arguments that a model sent to those that a tool's JSON Schema asks for.
//!
//! What was plainly meant is converted. Anything else is an error that names the field, so that no argument is dropped
//! or guessed at in silence.

mod check;
mod convert;
mod shape;
mod signature;

use serde::de::DeserializeOwned;
use serde_json::Value;

use self::shape::Shape;
use crate::ToolError;

const MOST_FAULTS: usize = 5;

/// How far a call must keep to its tool's schema. It is converted by the schema in any case.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Strictness {
    /// Names and types, at any depth.
    Full,
    /// The names of the arguments. Their values are for another system to judge.
    Names,
    /// The tool passes on whatever it is given.
    Loose,
}

/// The arguments as the tool, the gate and the hooks get them.
pub fn fit_arguments(schema: &Value, given: Value, strictness: Strictness) -> Result<Value, ToolError> {
    let shape = Shape::of(schema);
    let Some(arguments) = convert::arguments(&shape, given, strictness) else {
        return Err(wrong_call("The arguments must be one JSON object.", schema));
    };
    let mut faults = check::faults(&shape, &arguments, strictness);
    if faults.is_empty() {
        return Ok(arguments.into());
    }
    if faults.len() > MOST_FAULTS {
        let more = faults.split_off(MOST_FAULTS).len();
        faults.push(format!("There are {more} more faults."));
    }
    Err(wrong_call(&faults.join(" "), schema))
}

/// The error for a call whose arguments have this fault.
pub fn wrong_call(fault: &str, schema: &Value) -> ToolError {
    let arguments = signature::of_arguments(&Shape::of(schema));
    format!("{fault} The arguments are: {arguments}. Nothing was run. Call it again.")
}

/// Reads a tool's input. Its type may refuse what its schema allows, such as a negative count.
pub(crate) fn read<T: DeserializeOwned>(input: Value) -> Result<T, String> {
    serde_path_to_error::deserialize(&input).map_err(|error| match error.path().to_string() {
        _ if error.path().iter().len() == 0 => format!("The arguments are wrong: {}.", error.inner()),
        field if input[&field].as_i64().is_some_and(i64::is_negative) => format!("`{field}` must not be negative."),
        field => format!("`{field}` is wrong: {}.", error.inner()),
    })
}
