//! Reads `mcp.json` and `hooks.json`, which a person writes by hand.

use std::{collections::HashSet, fmt, io::ErrorKind, path::Path};

use serde::de::{self, Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};
use tiller_protocol::{Text, spelling, text};

const LARGEST_FILE: u64 = 1 << 20;
/// Keys beside the table that only describe the file.
const ANNOTATIONS: &[&str] = &["$comment", "$schema", "description", "version"];

pub struct Table {
    pub entries: Map<String, Value>,
    /// A phrase for each key beside the table.
    pub unknown_keys: Vec<Text>,
}

/// A file that is not there defines nothing, unless the person plainly meant it to be there.
fn check_absent(file: &Path) -> Result<(), Text> {
    if file.is_symlink() {
        return Err(text!("link-to-missing-file"));
    }
    let Some((folder, name)) = file.parent().zip(file.file_name()) else { return Ok(()) };
    let mut names = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.file_name());
    match names.find(|found| found.eq_ignore_ascii_case(name)) {
        Some(found) => Err(text!("file-name-in-other-case", found = found.display(), name = name.display())),
        None => Ok(()),
    }
}

/// The object under `key`, which is all that the file should hold.
pub fn read_table(file: &Path, key: &str) -> Result<Table, Text> {
    let mut fields = read_json(file)?;
    let entries = match fields.remove(key) {
        Some(Value::Object(entries)) => entries,
        Some(_) => return Err(text!("key-not-an-object", key)),
        None => Map::new(),
    };
    let others = fields.keys().filter(|name| !ANNOTATIONS.contains(&name.as_str()));
    Ok(Table { entries, unknown_keys: others.map(|name| spelling::unknown(name, &[key])).collect() })
}

/// A missing or empty file is an empty object.
pub fn read_json(file: &Path) -> Result<Map<String, Value>, Text> {
    let json = match file.metadata() {
        Err(cause) if matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            return check_absent(file).map(|()| Map::new());
        }
        Ok(found) if !found.is_file() || found.len() > LARGEST_FILE => return Err(text!("not-a-small-file")),
        _ => tiller_io::read_text(file).map_err(|cause| Text::of_error(&cause))?,
    };
    if json.trim().is_empty() {
        return Ok(Map::new());
    }
    let fields = serde_json::from_str(&json).map_err(|cause| text!("not-a-json-object", cause))?;
    serde_json::from_str::<UniqueKeys>(&json).map_err(|cause| Text::of_error(&cause))?;
    Ok(fields)
}

/// Any JSON in which no object repeats a key. Parsing into a [`Value`] would keep the last and drop the others.
struct UniqueKeys;

impl<'de> Deserialize<'de> for UniqueKeys {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self)
    }
}

macro_rules! accept {
    ($($method:ident($($scalar:ty)?)),*) => {
        $(fn $method<E>(self $(, _: $scalar)?) -> Result<Self, E> {
            Ok(self)
        })*
    };
}

impl<'de> Visitor<'de> for UniqueKeys {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("JSON")
    }

    accept!(visit_unit(), visit_bool(bool), visit_i64(i64), visit_u64(u64), visit_f64(f64), visit_str(&str));

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self, A::Error> {
        while items.next_element::<Self>()?.is_some() {}
        Ok(self)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<Self, A::Error> {
        let mut seen = HashSet::new();
        while let Some((key, Self)) = fields.next_entry::<String, Self>()? {
            if let Some(key) = seen.replace(key) {
                return Err(de::Error::custom(format!("`{key}` is given twice")));
            }
        }
        Ok(self)
    }
}
