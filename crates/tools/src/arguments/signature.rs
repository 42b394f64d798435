//! Writes a schema in one line, as in `path: string, lines?: [integer]`.

use super::shape::{Form, Shape};

/// How many levels of lists and objects are spelt out.
const DEPTH: usize = 2;
const MOST_CHOICES: usize = 20;
const MOST_FIELDS: usize = 40;

pub(super) fn of_arguments(shape: &Shape) -> String {
    match shape.object_form() {
        Some(form) if !form.names().is_empty() => fields(form, DEPTH),
        Some(form) if form.is_closed() => "none".into(),
        _ => "not listed".into(),
    }
}

pub(super) fn of_value(shape: &Shape) -> String {
    union(shape, DEPTH)
}

fn fields(form: &Form, depth: usize) -> String {
    let required = form.required();
    let field = |name: &str| {
        let mark = if required.contains(&name) { "" } else { "?" };
        Some(format!("{name}{mark}: {}", union(&form.property(name)?, depth)))
    };
    some_of(form.names().into_iter().filter_map(field), MOST_FIELDS).join(", ")
}

fn union(shape: &Shape, depth: usize) -> String {
    some_of(shape.forms.iter().flat_map(|form| alternatives(form, depth)), MOST_CHOICES).join(" | ")
}

fn alternatives(form: &Form, depth: usize) -> Vec<String> {
    let spell = |name: &str| match name {
        "array" if depth > 0 => format!("[{}]", union(&form.items(), depth - 1)),
        "object" if depth > 0 && !form.names().is_empty() => format!("{{{}}}", fields(form, depth - 1)),
        name => name.into(),
    };
    match (form.choices(), form.types()) {
        (Some(choices), _) => choices.iter().map(ToString::to_string).collect(),
        (None, types) if types.is_empty() => vec!["any".into()],
        (None, types) => types.into_iter().map(spell).collect(),
    }
}

fn some_of(mut all: impl Iterator<Item = String>, most: usize) -> Vec<String> {
    let mut some: Vec<_> = all.by_ref().take(most).collect();
    some.extend(all.next().map(|_| "…".into()));
    some
}
