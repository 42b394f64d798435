//! A spec's file, JSON or YAML, as a tree.

use std::fmt;

use serde::de::{Deserialize, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};
use tiller_protocol::{Text, text};

pub(super) fn parse(bytes: &[u8]) -> Result<Value, Text> {
    let text = tiller_io::decode_text(bytes).map_err(|cause| Text::verbatim(cause.to_string()))?;
    if text.trim_start().starts_with('{') {
        return serde_json::from_str(&text).map_err(|cause| text!("invalid-json", cause));
    }
    // The size is bounded already; the limits on aliases and depth stay.
    let options = serde_saphyr::options! {
        budget: serde_saphyr::budget! { max_nodes: text.len() + 1000, max_events: 2 * text.len() + 1000, max_depth: 128 },
        duplicate_keys: serde_saphyr::options::DuplicateKeyPolicy::LastWins,
        strict_booleans: true,
        with_snippet: false,
    };
    let parsed = serde_saphyr::from_str_with_options(&text, options);
    parsed.map(|Yaml(value)| value).map_err(|cause| text!("invalid-yaml", cause))
}

/// Like [`Value`], but it takes integers beyond 64 bits, which real specs have as bounds.
struct Yaml(Value);

impl<'de> Deserialize<'de> for Yaml {
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        source.deserialize_any(Builder).map(Self)
    }
}

struct Builder;

macro_rules! scalars {
    ($($visit:ident($value:ident: $kind:ty) => $json:expr,)*) => {
        $(fn $visit<E: Error>(self, $value: $kind) -> Result<Value, E> {
            Ok($json.into())
        })*
    };
}

impl<'de> Visitor<'de> for Builder {
    type Value = Value;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("a value that JSON can hold")
    }

    scalars! {
        visit_bool(value: bool) => value,
        visit_i64(value: i64) => value,
        visit_u64(value: u64) => value,
        visit_f64(value: f64) => value,
        visit_i128(value: i128) => value as f64,
        visit_u128(value: u128) => value as f64,
        visit_str(value: &str) => value,
        visit_string(value: String) => value,
    }

    fn visit_unit<E: Error>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_none<E: Error>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Value, A::Error> {
        std::iter::from_fn(|| items.next_element().transpose()).map(|item| item.map(|Yaml(value)| value)).collect()
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Value, A::Error> {
        let mut fields = Map::new();
        while let Some((Yaml(key), Yaml(value))) = entries.next_entry()? {
            fields.insert(if let Value::String(key) = key { key } else { key.to_string() }, value);
        }
        Ok(fields.into())
    }
}
