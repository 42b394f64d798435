//! Says what is wrong with a call's arguments, each fault in a sentence that names the field by its path.

use serde_json::{Map, Value};
use tiller_protocol::spelling;

use super::{
    Strictness,
    shape::{Form, Shape},
    signature,
};

/// A longer value is called by its type.
const LONGEST_QUOTE: usize = 60;

pub(super) fn faults(shape: &Shape, arguments: &Map<String, Value>, strictness: Strictness) -> Vec<String> {
    let mut check = Check { strictness, faults: Vec::new() };
    if let Some(form) = shape.object_form().filter(|_| strictness != Strictness::Loose) {
        check.fields(form, arguments, "");
    }
    check.faults
}

struct Check {
    strictness: Strictness,
    faults: Vec<String>,
}

impl Check {
    /// `prefix` is what the path of each field starts with.
    fn fields(&mut self, form: &Form, fields: &Map<String, Value>, prefix: &str) {
        let names = form.names();
        // Some servers describe a free-form object by an empty list of properties.
        let is_closed = form.is_closed() && (prefix.is_empty() || !names.is_empty());
        for name in fields.keys().filter(|name| is_closed && !names.contains(&name.as_str())) {
            let hint = spelling::likely(name, &names).map(|likely| format!(" Did you mean `{likely}`?"));
            self.faults.push(format!("There is no argument `{prefix}{name}`.{}", hint.unwrap_or_default()));
        }
        for name in form.required().into_iter().filter(|name| !fields.contains_key(*name)) {
            self.faults.push(format!("`{prefix}{name}` is required."));
        }
        for (name, value) in fields {
            if let Some(shape) = form.property(name).filter(|_| self.strictness == Strictness::Full) {
                self.value(&shape, value, &format!("{prefix}{name}"));
            }
        }
    }

    fn value(&mut self, shape: &Shape, value: &Value, path: &str) {
        match (shape.form_of(value), value) {
            (Some(form), Value::Object(fields)) => self.fields(form, fields, &format!("{path}.")),
            (Some(form), Value::Array(items)) => {
                let shape = form.items();
                for (index, item) in items.iter().enumerate() {
                    self.value(&shape, item, &format!("{path}[{index}]"));
                }
            }
            _ if shape.allows(value) => {}
            // Some providers take no free-form object, so a tool may ask for JSON as text, and take it either way.
            (_, Value::Object(_)) if shape.allows(&Value::from("{}")) => {}
            _ => self.faults.push(format!("`{path}` must be {}, not {}.", signature::of_value(shape), quote(value))),
        }
    }
}

fn quote(value: &Value) -> String {
    match (value, value.to_string()) {
        (_, text) if text.len() <= LONGEST_QUOTE => text,
        (Value::Array(_), _) => "a list".into(),
        (Value::Object(_), _) => "an object".into(),
        _ => "this string".into(),
    }
}
