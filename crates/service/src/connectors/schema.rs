//! Cuts a tool's schema down until it fits into a search result.

use serde_json::{Map, Value};

/// Prose goes first, then the definitions that lie furthest from the arguments.
pub(super) fn fit(schema: &Map<String, Value>, room: usize) -> String {
    let mut schema = Value::from(schema.clone());
    let fitting = |schema: &Value| Some(schema.to_string()).filter(|text| text.len() <= room);
    for longest in [usize::MAX, 200, 60, 0] {
        shorten_prose(&mut schema, longest);
        if let Some(text) = fitting(&schema) {
            return text;
        }
    }
    let definitions = schema.as_object_mut().and_then(|fields| fields.shift_remove("$defs")).unwrap_or_default();
    let mut room = room.saturating_sub(schema.to_string().len());
    let has_room = |(name, definition): &(&String, &Value)| {
        room.checked_sub(name.len() + definition.to_string().len() + 4).map(|left| room = left).is_some()
    };
    let kept = definitions.as_object().into_iter().flatten().filter(has_room);
    schema["$defs"] = kept.map(|(name, definition)| (name.clone(), definition.clone())).collect();
    format!("{schema}\n[Some definitions are left out for their size.]")
}

fn shorten_prose(schema: &mut Value, longest: usize) {
    match schema {
        Value::Array(items) => items.iter_mut().for_each(|item| shorten_prose(item, longest)),
        Value::Object(fields) => fields.retain(|key, field| match field {
            Value::String(text) if key == "description" || key == "title" => {
                *text = tiller_connectors::shorten(text, longest);
                longest > 0
            }
            _ => {
                shorten_prose(field, longest);
                true
            }
        }),
        _ => {}
    }
}
