//! A key that reaches a headless run in a file, so that it is in no environment and on no disk.

use std::{collections::BTreeMap, io::Read, path::Path};

use serde::Deserialize;
use tiller_protocol::{Error, ModelChoice, Result};

use crate::Service;

const LONGEST: u64 = 1 << 20;

/// An entry of kxen's auth file.
#[derive(Deserialize)]
struct Credential {
    key: String,
}

impl Service {
    /// The file holds the key of `model`, or `{"PROVIDER": {"key": "…"}}`.
    pub fn consume_key_file(&self, path: &Path, model: Option<&ModelChoice>) -> Result<()> {
        let refuse = |why: String| Error::bad_input(format!("The key file {} {why}.", path.display()));
        if path.is_symlink() {
            return Err(refuse("is a link, so deleting it would leave the key. Name the file itself".into()));
        }
        let text = std::fs::File::open(path).and_then(|file| std::io::read_to_string(file.take(LONGEST)));
        let text = text.map_err(|cause| refuse(format!("cannot be read: {cause}")))?;
        std::fs::remove_file(path)
            .map_err(|cause| refuse(format!("cannot be deleted, so nothing was run: {cause}")))?;

        let text = text.trim_start_matches('\u{feff}').trim();
        let keys: BTreeMap<String, Credential> = match model {
            _ if text.starts_with('{') => serde_json::from_str(text)
                .map_err(|cause| refuse(format!("needs a `key` for each provider (line {})", cause.line())))?,
            Some(ModelChoice::Named { provider, .. }) => [(provider.clone(), Credential { key: text.into() })].into(),
            Some(ModelChoice::Endpoint { .. }) => [("TILLER_API_KEY".into(), Credential { key: text.into() })].into(),
            _ => return Err(refuse("holds a key for no named provider. Give --model too".into())),
        };
        keys.iter().for_each(|(name, Credential { key })| self.engine().lend_key(name, key));
        Ok(())
    }
}
