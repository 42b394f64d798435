//! How a parameter's value is written into a path, a query, a header or a cookie.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Simple,
    Label,
    Matrix,
    Form,
    DeepObject,
    /// The value's JSON, as one string.
    Json,
}

#[derive(Clone, Copy)]
pub(super) struct Style {
    kind: Kind,
    explode: bool,
    /// Between the items of a list that is not exploded.
    delimiter: char,
}

impl Style {
    /// Reads the style of a parameter or an `encoding` entry. `is_form` is for a query, a cookie or a form.
    pub fn of(declared: &Value, is_form: bool, is_swagger: bool) -> Self {
        let usual = if is_form { Kind::Form } else { Kind::Simple };
        let name = declared[if is_swagger { "collectionFormat" } else { "style" }].as_str().unwrap_or_default();
        let (kind, delimiter) = match name {
            _ if declared["content"].get("application/json").is_some() => (Kind::Json, ','),
            "label" => (Kind::Label, ','),
            "matrix" => (Kind::Matrix, ','),
            "deepObject" => (Kind::DeepObject, ','),
            "spaceDelimited" | "ssv" => (usual, ' '),
            "pipeDelimited" | "pipes" => (usual, '|'),
            "tsv" => (usual, '\t'),
            _ => (usual, ','),
        };
        let by_default = if is_swagger { name == "multi" } else { kind == Kind::Form && delimiter == ',' };
        Self { kind, explode: declared["explode"].as_bool().unwrap_or(by_default), delimiter }
    }

    pub fn in_path(self, name: &str, value: &Value) -> String {
        match self.kind {
            Kind::Label => format!(".{}", self.joined(value, if self.explode { '.' } else { ',' }, encode)),
            Kind::Matrix => {
                self.pairs(name, value).iter().map(|pair| format!(";{}", pair.trim_end_matches('='))).collect()
            }
            _ => self.joined(value, self.delimiter, encode),
        }
    }

    pub fn in_header(self, value: &Value) -> String {
        self.joined(value, self.delimiter, str::to_owned)
    }

    /// The value as `name=value` pairs, percent-encoded.
    pub fn pairs(self, name: &str, value: &Value) -> Vec<String> {
        let pair = |name: &str, value: &Value| format!("{}={}", encode(name), encode(&text(value)));
        match value {
            Value::Object(fields) if self.kind == Kind::DeepObject => {
                fields.iter().flat_map(|(key, field)| self.pairs(&format!("{name}[{key}]"), field)).collect()
            }
            _ if self.kind == Kind::Json => vec![pair(name, &value.to_string().into())],
            Value::Array(items) if self.explode => items.iter().map(|item| pair(name, item)).collect(),
            Value::Object(fields) if self.explode => fields.iter().map(|(key, field)| pair(key, field)).collect(),
            _ => vec![format!("{}={}", encode(name), self.joined(value, self.delimiter, encode))],
        }
    }

    fn joined(self, value: &Value, delimiter: char, escape: fn(&str) -> String) -> String {
        let between = if delimiter == ',' { ",".into() } else { escape(&delimiter.to_string()) };
        let parts: Vec<_> = match value {
            _ if self.kind == Kind::Json => vec![escape(&value.to_string())],
            Value::Array(items) => items.iter().map(|item| escape(&text(item))).collect(),
            Value::Object(fields) => {
                let link = if self.explode { "=" } else { &between };
                fields.iter().map(|(key, field)| format!("{}{link}{}", escape(key), escape(&text(field)))).collect()
            }
            _ => vec![escape(&text(value))],
        };
        parts.join(&between)
    }
}

pub(super) fn encode(text: &str) -> String {
    utf8_percent_encode(text, RESERVED).to_string()
}

pub(super) fn text(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Null => String::new(),
        other => other.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_style_writes_what_the_specification_shows() {
        let list = json!(["a", "b c"]);
        let object = json!({"R": 1, "G": 2});
        let path = [
            ("simple", false, "a,b%20c", "R,1,G,2"),
            ("simple", true, "a,b%20c", "R=1,G=2"),
            ("label", false, ".a,b%20c", ".R,1,G,2"),
            ("label", true, ".a.b%20c", ".R=1.G=2"),
            ("matrix", false, ";k=a,b%20c", ";k=R,1,G,2"),
            ("matrix", true, ";k=a;k=b%20c", ";R=1;G=2"),
        ];
        for (name, explode, of_list, of_object) in path {
            let style = Style::of(&json!({"style": name, "explode": explode}), false, false);
            assert_eq!([style.in_path("k", &list), style.in_path("k", &object)], [of_list, of_object]);
        }
        let query = [
            (json!({}), false, &list, "k=a&k=b%20c"),
            (json!({}), false, &object, "R=1&G=2"),
            (json!({"explode": false}), false, &list, "k=a,b%20c"),
            (json!({"style": "spaceDelimited"}), false, &list, "k=a%20b%20c"),
            (json!({"style": "pipeDelimited"}), false, &list, "k=a%7Cb%20c"),
            (json!({"style": "deepObject"}), false, &object, "k%5BR%5D=1&k%5BG%5D=2"),
            (json!({}), true, &list, "k=a,b%20c"),
            (json!({"collectionFormat": "tsv"}), true, &list, "k=a%09b%20c"),
            (json!({"collectionFormat": "multi"}), true, &list, "k=a&k=b%20c"),
        ];
        for (declared, is_swagger, value, expected) in query {
            assert_eq!(Style::of(&declared, true, is_swagger).pairs("k", value).join("&"), expected);
        }
    }
}
