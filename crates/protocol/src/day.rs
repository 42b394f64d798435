use std::{collections::BTreeMap, fmt};

use serde::{Deserialize, Deserializer, Serialize, de::Error};

use crate::{Text, text};

/// A calendar day, such as `2026-03-31`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, specta::Type)]
#[serde(transparent)]
pub struct Day(#[specta(type = String)] pub jiff::civil::Date);

impl Day {
    pub fn today() -> Self {
        Self(jiff::ZonedDateTime::now().date())
    }
}

impl std::str::FromStr for Day {
    type Err = Text;

    fn from_str(text: &str) -> Result<Self, Text> {
        text.parse().map(Self).map_err(|_| text!("invalid-day", text))
    }
}

impl<'de> Deserialize<'de> for Day {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        /// TOML hands over a date without quotes as a table of one string.
        #[derive(Deserialize)]
        #[serde(untagged, expecting = "expected a day like 2026-03-31")]
        enum Written {
            Quoted(String),
            Bare(BTreeMap<String, String>),
        }
        let text = match Written::deserialize(deserializer)? {
            Written::Quoted(text) => text,
            Written::Bare(table) => table.into_values().collect(),
        };
        text.parse().map_err(D::Error::custom)
    }
}

impl fmt::Display for Day {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
