//! The names of git's objects, in either hash.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Oid {
    digits: [u8; 64],
    length: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum ObjectFormat {
    Sha1,
    Sha256,
}

impl Oid {
    pub fn as_str(&self) -> &str {
        str::from_utf8(&self.digits[..self.length]).unwrap_or_default()
    }

    fn from_digits(text: &str) -> Self {
        let mut digits = [0; 64];
        digits[..text.len()].copy_from_slice(text.as_bytes());
        Self { digits, length: text.len() }
    }
}

impl FromStr for Oid {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let is_id = matches!(text.len(), 40 | 64) && text.bytes().all(|digit| digit.is_ascii_hexdigit());
        if is_id { Ok(Self::from_digits(text)) } else { Err("not an object id") }
    }
}

impl fmt::Display for Oid {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(self.as_str())
    }
}

impl Serialize for Oid {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Oid {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(D::Error::custom)
    }
}

impl ObjectFormat {
    /// Reads the format from the text of a repository's `config`, for where git cannot be asked.
    pub fn of_config(text: &[u8]) -> Self {
        let text = String::from_utf8_lossy(text).to_ascii_lowercase();
        let says_sha256 = |line: &str| line.trim_start().starts_with("objectformat") && line.contains("sha256");
        if text.lines().any(says_sha256) { Self::Sha256 } else { Self::Sha1 }
    }

    /// Every repository knows this object, stored or not.
    pub fn empty_tree(self) -> Oid {
        Oid::from_digits(match self {
            Self::Sha1 => "4b825dc642cb6eb9a060e54bf8d69288fbee4904",
            Self::Sha256 => "6ef19b41225c5369f1c104d45d8d85efa9b057b53b14b4b9b939dd74decc5321",
        })
    }

    /// The id that stands for no object.
    pub fn null(self) -> Oid {
        Oid::from_digits(&"0".repeat(self.empty_tree().length))
    }
}
