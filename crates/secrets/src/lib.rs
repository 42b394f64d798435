//! Secrets, and how they are kept from models, logs and exports.
//!
//! There are two kinds. Tiller's own *keys* come from the environment or the system's keychain, and are
//! redacted from everything. The secrets in a person's files are found by a [`Masker`], which hides them
//! in such a way that a model can still edit those files.
//!
//! It reads none of those files, but is handed their text. It does not decide who may see what.

pub mod cut;
mod detect;
mod fingerprints;
mod keychain;
mod known;
mod mask;
mod pieces;
mod refresh;
mod salt;

use std::{
    borrow::Cow,
    cmp::Reverse,
    collections::{BTreeMap, HashMap},
    fmt,
    path::Path,
    sync::Arc,
};

pub use detect::is_secret_file;
pub use keychain::probe_keychain;
pub use mask::{MaskedFile, Masker, UnknownMask, masks};
use parking_lot::RwLock;
use serde_json::Value;
use tiller_protocol::{Error, Result, text};

use crate::{fingerprints::Fingerprints, known::KnownValues, salt::Salt};

const REDACTED: &str = "[redacted]";
/// Shorter values are placeholders such as `none`, and hiding them would garble ordinary text.
const SHORTEST_REDACTED: usize = 8;
const LONGEST_NAME: usize = 200;

#[derive(Clone, PartialEq, Eq)]
pub struct Secret(Arc<str>);

impl Secret {
    pub fn expose(&self) -> &str {
        &self.0
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(REDACTED)
    }
}

/// The way to every secret. It remembers each value that passed through, to redact it later.
#[derive(Default)]
pub struct Secrets {
    /// Longest first, so that a secret that contains another is hidden whole.
    keys: RwLock<Vec<Secret>>,
    lent: RwLock<HashMap<String, Secret>>,
    /// The secrets that were found in files and messages.
    found: RwLock<KnownValues>,
    /// The secrets that earlier processes have found.
    fingerprints: Fingerprints,
    salt: Salt,
    refreshes: tokio_util::task::TaskTracker,
}

impl Secrets {
    /// All processes on one `home` give a secret the same mask.
    pub fn new(home: &Path) -> Self {
        let fingerprints = Fingerprints::kept_in(home.join("mask-fingerprints"));
        Self { salt: Salt::kept_in(home.join("mask-salt")), fingerprints, ..Self::default() }
    }

    pub fn from_env(&self, variable: &str) -> Option<Secret> {
        self.admit(&std::env::var(variable).ok()?)
    }

    pub async fn from_keychain(&self, name: &str) -> Result<Option<Secret>> {
        Ok(keychain::get(name).await?.and_then(|value| self.admit(&value)))
    }

    pub async fn store(&self, name: &str, value: &str) -> Result<()> {
        if name.trim().is_empty() || name.len() > LONGEST_NAME || name.contains(char::is_control) {
            return Err(Error::bad_input(text!("invalid-secret-name", longest_name = LONGEST_NAME)));
        }
        let secret = self.admit(value).ok_or_else(|| Error::bad_input(text!("empty-secret", name)))?;
        keychain::set(name, secret).await
    }

    pub async fn remove(&self, name: &str) -> Result<()> {
        keychain::delete(name).await
    }

    /// Keeps a secret for as long as this process lives. It wins over the environment and the keychain.
    pub fn lend(&self, name: &str, value: &str) {
        self.lent.write().extend(self.admit(value).map(|secret| (name.into(), secret)));
    }

    /// Forgets all that was lent, and keeps these.
    pub fn lend_only(&self, secrets: &BTreeMap<String, String>) {
        let admitted = secrets.iter().filter_map(|(name, value)| Some((name.clone(), self.admit(value)?)));
        *self.lent.write() = admitted.collect();
    }

    pub fn lent(&self, name: &str) -> Option<Secret> {
        self.lent.read().get(name).cloned()
    }

    /// Redacts this value from now on.
    pub fn learn(&self, value: &str) {
        self.admit(value);
    }

    /// Hides Tiller's own keys and nothing else, so it is safe for text that will be run.
    pub fn redact<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let mut text = Cow::Borrowed(text);
        for secret in self.keys.read().iter() {
            if text.contains(secret.expose()) {
                text = text.replace(secret.expose(), REDACTED).into();
            }
        }
        text
    }

    /// Changes only strings, so that a secret that looks like a number breaks no JSON.
    pub fn redact_strings(&self, value: &mut Value) {
        match value {
            Value::String(text) => *text = self.redact(text).into_owned(),
            Value::Array(items) => items.iter_mut().for_each(|item| self.redact_strings(item)),
            Value::Object(fields) => fields.values_mut().for_each(|field| self.redact_strings(field)),
            Value::Null | Value::Bool(_) | Value::Number(_) => {}
        }
    }

    fn is_key(&self, value: &str) -> bool {
        self.keys.read().iter().any(|key| key.expose() == value)
    }

    fn admit(&self, value: &str) -> Option<Secret> {
        // A pasted key often brings a line break along, and one saved by Notepad a byte order mark.
        let value = value.trim_start_matches('\u{feff}').trim();
        let secret = Secret(value.into());
        if value.len() >= SHORTEST_REDACTED {
            // In JSON, a quote, a backslash or a line break is spelled differently.
            let quoted = Value::from(value).to_string();
            let mut keys = self.keys.write();
            for spelling in [secret.clone(), Secret(quoted[1..quoted.len() - 1].into())] {
                if !keys.contains(&spelling) {
                    keys.push(spelling);
                    keys.sort_by_key(|secret| Reverse(secret.0.len()));
                }
            }
        }
        (!value.is_empty()).then_some(secret)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_that_contains_another_is_hidden_whole() {
        let secrets = Secrets::default();
        secrets.learn("sk-12345678\n");
        secrets.learn("sk-12345678-and-more");
        secrets.learn("none");
        let text = "sk-12345678-and-more, sk-12345678, none";
        assert_eq!(secrets.redact(text), "[redacted], [redacted], none");
    }
}
