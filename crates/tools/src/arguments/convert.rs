//! Converts a value that its schema does not allow, where it can mean only one thing. What is allowed stays as it is.

use serde_json::{Map, Number, Value};

use super::{
    Strictness,
    shape::{Form, Shape},
};

/// What models write for an optional argument that they do not mean to give.
const BLANKS: [&str; 3] = ["", "null", "None"];
/// From here on, a float cannot tell whole numbers apart.
const LARGEST_EXACT: f64 = (1_u64 << f64::MANTISSA_DIGITS) as f64;

/// `None` if what was given is no object.
pub(super) fn arguments(shape: &Shape, given: Value, strictness: Strictness) -> Option<Map<String, Value>> {
    let mut fields = object(given)?;
    let Some(form) = shape.object_form() else { return Some(fields) };
    let is_envelope = strictness != Strictness::Loose && form.is_closed() && form.property("arguments").is_none();
    if is_envelope
        && fields.len() == 1
        && let Some(inner) = fields.get("arguments").cloned().and_then(object)
    {
        fields = inner;
    }
    drop_blanks(form, &mut fields);
    convert_fields(form, &mut fields, strictness);
    Some(fields)
}

fn object(given: Value) -> Option<Map<String, Value>> {
    match given {
        Value::Object(fields) => Some(fields),
        Value::String(text) if !is_blank(&text) => object(serde_json::from_str(&text).ok()?),
        Value::String(_) | Value::Null => Some(Map::new()),
        _ => None,
    }
}

fn is_blank(text: &str) -> bool {
    BLANKS.contains(&text.trim())
}

fn drop_blanks(form: &Form, fields: &mut Map<String, Value>) {
    let required = form.required();
    fields.retain(|name, value| {
        let is_empty = value.is_null() || value.as_str().is_some_and(is_blank);
        let is_meant =
            |shape: Shape| shape.allows(value) || value.as_str().is_some_and(|text| choice(&shape, text).is_some());
        !is_empty || required.contains(&name.as_str()) || form.property(name).is_none_or(is_meant)
    });
}

fn convert_fields(form: &Form, fields: &mut Map<String, Value>, strictness: Strictness) {
    for (name, value) in fields {
        if let Some(shape) = form.property(name) {
            convert(&shape, value, strictness);
        }
    }
}

fn convert(shape: &Shape, value: &mut Value, strictness: Strictness) {
    if let Some(meant) = as_allowed(shape, value).or_else(|| as_list(shape, value)) {
        *value = meant;
    }
    let Some(form) = shape.form_of(value) else { return };
    match value {
        Value::Array(items) => {
            let shape = form.items();
            items.iter_mut().for_each(|item| convert(&shape, item, strictness));
        }
        Value::Object(fields) => {
            // In the body of an API's request, `null` clears a field, also where the API's spec forgets to say so.
            if strictness == Strictness::Full {
                drop_blanks(form, fields);
            }
            convert_fields(form, fields, strictness);
        }
        _ => {}
    }
}

/// Another way to write the value, if the shape allows only that one.
fn as_allowed(shape: &Shape, value: &Value) -> Option<Value> {
    if shape.allows(value) {
        return None;
    }
    let readings = match value {
        Value::String(text) => {
            let decoded = decoded(text);
            let whole = decoded.as_ref().and_then(Value::as_number).and_then(whole);
            vec![choice(shape, text), whole, decoded]
        }
        // A fraction has no one text: `1.10` and `1.1` arrive the same.
        Value::Number(number) => vec![whole(number), (!number.is_f64()).then(|| number.to_string().into())],
        _ => Vec::new(),
    };
    readings.into_iter().flatten().find(|reading| shape.allows(reading))
}

/// A single value where a list of such values is wanted.
fn as_list(shape: &Shape, value: &Value) -> Option<Value> {
    let list = Value::Array(Vec::new());
    let items = shape.form_of(&list).filter(|_| !shape.allows(value))?.items();
    // A list that is written badly, or cut, is not an item.
    let is_no_item = |text: &str| is_blank(text) || text.trim_start().starts_with('[');
    if value.is_null() || value.as_str().is_some_and(is_no_item) {
        return None;
    }
    let item = as_allowed(&items, value).unwrap_or_else(|| value.clone());
    items.allows(&item).then(|| vec![item].into())
}

/// The value whose JSON this is, however often it was encoded. Python's `True` and `False` count.
fn decoded(text: &str) -> Option<Value> {
    if let Some(truth) = [true, false].into_iter().find(|truth| text.trim().eq_ignore_ascii_case(&truth.to_string())) {
        return Some(truth.into());
    }
    match serde_json::from_str(text).ok()? {
        Value::String(inner) => decoded(&inner),
        Value::Number(number) if number.is_f64() && number.as_f64()?.abs() >= LARGEST_EXACT => None,
        value => Some(value),
    }
}

fn whole(number: &Number) -> Option<Value> {
    let float = number.as_f64()?;
    (float.fract() == 0.0 && float.abs() < LARGEST_EXACT).then(|| (float as i64).into())
}

/// The one listed name that differs from `text` only in letter case, or by white space around it.
fn choice(shape: &Shape, text: &str) -> Option<Value> {
    let names = shape.forms.iter().filter_map(Form::choices).flatten();
    let mut alike = names.filter(|name| name.as_str().is_some_and(|name| name.eq_ignore_ascii_case(text.trim())));
    alike.next().filter(|_| alike.next().is_none()).cloned()
}
