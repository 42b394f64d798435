//! Reads frontmatter as people write it: any letter case, `-` or `_`, a list or a line with commas.

use jiff::{Timestamp, civil::DateTime, tz::TimeZone};
use serde_json::{Map, Value};
use tiller_protocol::{Text, spelling};

#[derive(Clone, Copy)]
pub struct Fields<'a>(pub Option<&'a Map<String, Value>>);

impl<'a> Fields<'a> {
    pub fn of(value: &'a Value) -> Self {
        Self(value.as_object())
    }

    pub fn get(self, key: &str) -> Option<&'a Value> {
        fn letters(name: &str) -> impl Iterator<Item = u8> {
            name.bytes().filter(|byte| !b"-_ ".contains(byte)).map(|byte| byte.to_ascii_lowercase())
        }
        self.0?.iter().find(|(name, value)| !value.is_null() && letters(name).eq(letters(key))).map(|(_, value)| value)
    }

    /// A key that is a slip away from one of `known`, which is itself absent. Other tools' keys are let pass.
    pub fn misspelt(self, known: &[&str]) -> Option<Text> {
        let is_absent = |likely: &&str| self.get(likely).is_none();
        let mut given = self.0?.iter().filter(|(_, value)| !value.is_null());
        let (key, likely) =
            given.find_map(|(key, _)| Some((key, spelling::misspelt(key, known).filter(is_absent)?)))?;
        Some(spelling::unknown(key, &[likely]))
    }

    pub fn part(self, key: &str) -> Self {
        Self(self.get(key).and_then(Value::as_object))
    }

    pub fn text(self, key: &str) -> Option<String> {
        scalar(self.get(key)?)
    }

    pub fn word(self, key: &str) -> String {
        self.text(key).unwrap_or_default().to_lowercase()
    }

    pub fn flag(self, key: &str) -> Option<bool> {
        match self.word(key).as_str() {
            "true" | "yes" | "on" | "1" => Some(true),
            "false" | "no" | "off" | "0" => Some(false),
            _ => None,
        }
    }

    /// A lone value counts as a list of one.
    pub fn items(self, key: &str) -> &'a [Value] {
        match self.get(key) {
            Some(Value::Array(items)) => items,
            other => other.map_or(&[], std::slice::from_ref),
        }
    }

    pub fn list(self, key: &str) -> Vec<String> {
        let Some(Value::String(line)) = self.get(key) else {
            return self.items(key).iter().filter_map(scalar).collect();
        };
        let mut braces = 0;
        let parts = line.split(|letter| {
            braces += i32::from(letter == '{') - i32::from(letter == '}');
            matches!(letter, ',' | '，') && braces <= 0
        });
        parts.map(str::trim).filter(|part| !part.is_empty()).map(String::from).collect()
    }

    /// A time without an offset is in UTC, and a day starts at midnight.
    pub fn time(self, key: &str) -> Option<Timestamp> {
        let text = self.text(key)?;
        text.parse().ok().or_else(|| TimeZone::UTC.to_timestamp(text.parse::<DateTime>().ok()?).ok())
    }
}

fn scalar(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.trim().to_owned()).filter(|text| !text.is_empty()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}
