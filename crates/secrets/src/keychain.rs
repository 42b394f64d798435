//! The system's keychain, which may be missing, locked, or slow to answer.

use std::time::Duration;

use keyring::Entry;
use tiller_protocol::{Error, ErrorCode, Result, Text, text};

use crate::{
    Secret,
    pieces::{self, Entries},
};

const SERVICE: &str = "tiller";
/// Long enough for a person to type their password into the system's unlock prompt.
const PATIENCE: Duration = Duration::from_secs(30);

/// Fails, saying why, unless the keychain answers.
pub async fn probe_keychain() -> Result<()> {
    get("tiller-probe").await.map(drop)
}

pub async fn get(name: &str) -> Result<Option<String>> {
    with_entry(name, |name| pieces::get(&System, name)).await
}

pub async fn set(name: &str, secret: Secret) -> Result<()> {
    with_entry(name, move |name| pieces::set(&System, name, secret.expose())).await.map(drop)
}

pub async fn delete(name: &str) -> Result<()> {
    with_entry(name, |name| pieces::delete(&System, name)).await.map(drop)
}

struct System;

impl Entries for System {
    /// Windows holds 2,560 bytes of UTF-16, which is less than many OAuth tokens.
    const LONGEST: usize = if cfg!(windows) { 2560 / 4 } else { usize::MAX };

    fn get(&self, name: &str) -> keyring::Result<String> {
        Entry::new(SERVICE, name)?.get_password()
    }

    fn set(&self, name: &str, value: &str) -> keyring::Result<()> {
        Entry::new(SERVICE, name)?.set_password(value)
    }

    fn delete(&self, name: &str) -> keyring::Result<()> {
        Entry::new(SERVICE, name)?.delete_credential()
    }
}

/// Runs an operation on a keychain entry. `None` when there is no such entry.
async fn with_entry<T: Send + 'static>(
    name: &str,
    act: impl FnOnce(&str) -> keyring::Result<T> + Send + 'static,
) -> Result<Option<T>> {
    let name = name.to_owned();
    let (sender, answer) = tokio::sync::oneshot::channel();
    // Not one of the runtime's threads: it would wait for a stuck call as it shuts down.
    std::thread::spawn(move || sender.send(act(&name)).ok());
    match tokio::time::timeout(PATIENCE, answer).await {
        Ok(Ok(Ok(value))) => Ok(Some(value)),
        Ok(Ok(Err(keyring::Error::NoEntry))) => Ok(None),
        Ok(Ok(Err(keyring::Error::NoDefaultStore))) => Err(unavailable(text!("keychain-not-running"))),
        Ok(Ok(Err(cause))) => Err(unavailable(Text::verbatim(cause.to_string()))),
        Ok(Err(_)) | Err(_) => Err(unavailable(text!("keychain-silent"))),
    }
}

fn unavailable(why: Text) -> Error {
    Error::new(ErrorCode::NoKeychain, text!("keychain-unusable", why))
}
