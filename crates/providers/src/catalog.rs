//! The built-in providers.

use std::{collections::BTreeMap, sync::LazyLock};

use serde::Deserialize;
use tiller_protocol::Protocol;

use crate::shape::Quirks;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Entry {
    pub name: String,
    pub protocol: Protocol,
    pub base_url: String,
    pub keys: Vec<String>,
    pub quirks: Quirks,
}

pub(crate) static CATALOG: LazyLock<BTreeMap<String, Entry>> = LazyLock::new(|| {
    toml_edit::de::from_str(include_str!("../data/providers.toml")).expect("the catalog is valid")
});
