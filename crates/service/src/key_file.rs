//! A key that reaches a headless run in a file, so that it is in no environment and on no disk.

use std::{
    collections::BTreeMap,
    fs::{self, File},
    path::Path,
};

use serde::Deserialize;
use tiller_agent::Engine;
use tiller_protocol::{Error, ModelChoice, Result, text};

const LONGEST: u64 = 1 << 20;

/// An entry of kxen's auth file.
#[derive(Deserialize)]
struct Credential {
    key: String,
}

/// Reads the file and deletes it. It holds the key of `model`, or `{"PROVIDER": {"key": "…"}}`.
pub(crate) fn consume(engine: &Engine, path: &Path, model: Option<&ModelChoice>) -> Result<()> {
    let file = path.display();
    if path.is_symlink() {
        return Err(Error::bad_input(text!("key-file-is-link", file)));
    }
    let content = File::open(path).and_then(|file| tiller_io::read_text_limited(file, LONGEST));
    let content = content.map_err(|cause| Error::bad_input(text!("key-file-unreadable", file, cause)))?;
    fs::remove_file(path).map_err(|cause| Error::bad_input(text!("key-file-not-deleted", file, cause)))?;

    let content = content.trim();
    if content.starts_with('{') {
        let keys: BTreeMap<String, Credential> = serde_json::from_str(content)
            .map_err(|cause| Error::bad_input(text!("key-file-lacks-key", file, line = cause.line())))?;
        for (provider, Credential { key }) in &keys {
            engine.lend_key(provider, key);
        }
        return Ok(());
    }
    match model {
        Some(ModelChoice::Named { provider, .. }) => engine.lend_key(provider, content),
        Some(ModelChoice::Endpoint { .. }) => engine.lend_key("TILLER_API_KEY", content),
        Some(ModelChoice::Role { .. }) | None => return Err(Error::bad_input(text!("key-file-lacks-provider", file))),
    }
    Ok(())
}
