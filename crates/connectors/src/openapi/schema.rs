//! Rewrites the schemas of Swagger 2.0 and OpenAPI 3 as JSON Schema 2020-12.

use std::collections::{HashMap, HashSet};

use serde_json::{Map, Value, json};

use tiller_protocol::Text;

use super::document::Document;

const ONE_SCHEMA: &[&str] =
    &["items", "additionalProperties", "not", "if", "then", "else", "contains", "propertyNames"];
const SCHEMA_LISTS: &[&str] = &["allOf", "anyOf", "oneOf", "prefixItems"];
const NUMBERS: &[&str] = &[
    "minimum",
    "maximum",
    "exclusiveMinimum",
    "exclusiveMaximum",
    "multipleOf",
    "minLength",
    "maxLength",
    "minItems",
    "maxItems",
    "minProperties",
    "maxProperties",
];
const TEXTS: &[&str] = &["title", "description", "format", "pattern", "contentMediaType", "contentEncoding"];

/// Every schema that a reference names, converted once.
#[derive(Default)]
pub(super) struct Definitions {
    numbers: HashMap<String, usize>,
    all: Vec<Definition>,
    names: HashSet<String>,
    converted: usize,
}

struct Definition {
    reference: String,
    name: String,
    schema: Result<Value, Text>,
    uses: Vec<usize>,
}

impl Definitions {
    /// The schema with its own reference followed. `uses` gains the definitions that it names.
    pub fn convert(&mut self, document: &Document, schema: &Value, uses: &mut Vec<usize>) -> Result<Value, Text> {
        let own = schema["$ref"].as_str();
        let schema = Converter { document, definitions: self, uses, own }.schema(document.resolve(schema)?);
        // A queue in place of recursion, since a chain of references can be of any length.
        while let Some(reference) = self.all.get(self.converted).map(|definition| definition.reference.clone()) {
            let mut uses = Vec::new();
            let mut converter = Converter { document, definitions: self, uses: &mut uses, own: Some(&reference) };
            let target = document.target(&reference).and_then(|target| document.resolve(target));
            let schema = target.map(|target| converter.schema(target));
            let definition = &mut self.all[self.converted];
            definition.schema = schema;
            definition.uses = uses;
            self.converted += 1;
        }
        Ok(schema)
    }

    /// All that `uses` leads to, nearest first. Fails if any of it is missing.
    pub fn reach(&self, uses: Vec<usize>) -> Result<Vec<usize>, Text> {
        let mut seen = HashSet::new();
        let mut reached: Vec<_> = uses.into_iter().filter(|number| seen.insert(*number)).collect();
        let mut next = 0;
        while let Some(definition) = reached.get(next).map(|number| &self.all[*number]) {
            definition.schema.as_ref().map_err(Text::clone)?;
            reached.extend(definition.uses.iter().filter(|number| seen.insert(**number)));
            next += 1;
        }
        Ok(reached)
    }

    pub fn table(&self, reached: &[usize]) -> Map<String, Value> {
        let definitions = reached.iter().map(|number| &self.all[*number]);
        definitions.filter_map(|definition| Some((definition.name.clone(), definition.schema.clone().ok()?))).collect()
    }

    fn number(&mut self, document: &Document, reference: &str) -> usize {
        if let Some(number) = self.numbers.get(reference) {
            return *number;
        }
        let number = self.all.len();
        let mut name =
            document.label(reference).replace(|letter: char| !letter.is_ascii_alphanumeric() && letter != '.', "_");
        while !self.names.insert(name.clone()) {
            name += &format!("_{number}");
        }
        self.numbers.insert(reference.into(), number);
        self.all.push(Definition { reference: reference.into(), name, schema: Ok(Value::Null), uses: Vec::new() });
        number
    }
}

struct Converter<'a> {
    document: &'a Document,
    definitions: &'a mut Definitions,
    uses: &'a mut Vec<usize>,
    /// The reference that names the schema at hand.
    own: Option<&'a str>,
}

impl Converter<'_> {
    fn schema(&mut self, schema: &Value) -> Value {
        let Some(given) = schema.as_object() else {
            return if schema.is_boolean() { schema.clone() } else { json!({}) };
        };
        let mut out = Map::new();
        for (key, value) in given {
            if let Some((key, value)) = self.keyword(key, value, schema) {
                out.insert(key.into(), value);
            }
        }
        for (exclusive, bound) in [("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")] {
            if schema[exclusive] == true
                && let Some(bound) = out.shift_remove(bound)
            {
                out.insert(exclusive.into(), bound);
            }
        }
        if schema["type"] == "file" {
            out.extend([("type".into(), json!("string")), ("format".into(), json!("binary"))]);
        }
        if has_type(schema, "array") {
            out.entry("items").or_insert_with(|| json!({}));
        }
        if schema["nullable"] == true || schema["x-nullable"] == true { or_null(out) } else { out.into() }
    }

    fn keyword<'k>(&mut self, key: &'k str, value: &Value, schema: &Value) -> Option<(&'k str, Value)> {
        // The server sets these, so a request has none.
        let is_sent = |name: &str| schema["properties"][name]["readOnly"] != true;
        Some(match (key, value) {
            ("$ref", Value::String(reference)) => (key, self.reference(reference)),
            ("$recursiveRef" | "$dynamicRef", _) => ("$ref", self.reference(self.own?)),
            ("properties" | "patternProperties", Value::Object(fields)) => {
                let sent = fields.iter().filter(|(name, _)| is_sent(name));
                (key, sent.map(|(name, field)| (name.clone(), self.schema(field))).collect())
            }
            ("required", Value::Array(names)) => {
                let mut seen = HashSet::new();
                (
                    key,
                    names
                        .iter()
                        .filter_map(Value::as_str)
                        .filter(|required| is_sent(required) && seen.insert(*required))
                        .collect(),
                )
            }
            (_, Value::Array(items)) if key == "items" || SCHEMA_LISTS.contains(&key) => {
                let items = items.iter().map(|item| self.schema(item)).collect();
                (if key == "items" { "prefixItems" } else { key }, items)
            }
            _ if ONE_SCHEMA.contains(&key) => (key, self.schema(value)),
            (_, Value::Number(_)) if NUMBERS.contains(&key) => (key, value.clone()),
            (_, Value::String(text)) if NUMBERS.contains(&key) => (key, Value::Number(text.trim().parse().ok()?)),
            (_, Value::String(_)) if TEXTS.contains(&key) => (key, value.clone()),
            ("type", Value::String(_) | Value::Array(_))
            | ("enum", Value::Array(_))
            | ("uniqueItems" | "deprecated", Value::Bool(true))
            | ("const" | "default", _) => (key, value.clone()),
            ("example", Value::String(_) | Value::Number(_)) => ("examples", json!([value])),
            _ => return None,
        })
    }

    fn reference(&mut self, reference: &str) -> Value {
        let number = self.definitions.number(self.document, reference);
        self.uses.push(number);
        format!("#/$defs/{}", self.definitions.all[number].name).into()
    }
}

fn has_type(schema: &Value, name: &str) -> bool {
    schema["type"] == name || schema["type"].as_array().is_some_and(|types| types.iter().any(|kind| kind == name))
}

fn or_null(mut schema: Map<String, Value>) -> Value {
    let is_composed = ["$ref", "allOf", "anyOf", "oneOf", "const"].iter().any(|key| schema.contains_key(*key));
    if is_composed {
        return json!({"anyOf": [schema, {"type": "null"}]});
    }
    match schema.get_mut("type") {
        Some(Value::Array(types)) if !types.contains(&json!("null")) => types.push(json!("null")),
        Some(kind @ Value::String(_)) if kind != "null" => *kind = json!([kind, "null"]),
        _ => {}
    }
    if let Some(Value::Array(values)) = schema.get_mut("enum")
        && !values.contains(&Value::Null)
    {
        values.push(Value::Null);
    }
    schema.into()
}
