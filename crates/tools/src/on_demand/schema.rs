//! Cuts a tool's schema down until it fits into a search result.

use serde_json::{Map, Value};

use super::shorten;

/// Descriptions go first, then the definitions that lie furthest from the arguments.
pub fn fit(mut schema: Value, room: usize) -> String {
    for longest in [usize::MAX, 200, 60, 0] {
        shorten_descriptions(&mut schema, longest);
        let text = schema.to_string();
        if text.len() <= room {
            return text;
        }
    }
    let definitions = schema.as_object_mut().and_then(|fields| fields.shift_remove("$defs")).unwrap_or_default();
    let mut room = room.saturating_sub(schema.to_string().len());
    let mut kept = Map::new();
    for (name, definition) in definitions.as_object().into_iter().flatten() {
        // Two quotes, a colon and a comma.
        let size = name.len() + definition.to_string().len() + 4;
        if size <= room {
            room -= size;
            kept.insert(name.clone(), definition.clone());
        }
    }
    schema["$defs"] = kept.into();
    format!("{schema}\n[Some definitions are left out for their size.]")
}

fn shorten_descriptions(schema: &mut Value, longest: usize) {
    match schema {
        Value::Array(items) => items.iter_mut().for_each(|item| shorten_descriptions(item, longest)),
        Value::Object(fields) => fields.retain(|key, field| match field {
            Value::String(text) if key == "description" || key == "title" => {
                *text = shorten(text, longest);
                longest > 0
            }
            _ => {
                shorten_descriptions(field, longest);
                true
            }
        }),
        _ => {}
    }
}
