//! The window that a server really gives a model, where it would drop what does not fit without a word.

use std::{collections::HashMap, time::Duration};

use bytes::Bytes;
use parking_lot::Mutex;
use reqwest::Method;
use tiller_protocol::{AccountRef, text};

use crate::{
    Providers,
    auth::Credential,
    failure::{Failure, FailureKind},
    http,
    route::Route,
    wire::LenientJson,
};

/// Ollama's list of the models in its memory, beside its `/v1`.
const LOADED_MODELS: &str = "/../api/ps";
const TIMEOUT: Duration = Duration::from_secs(2);

/// The context windows that servers have reported, by account and model.
#[derive(Default)]
pub(crate) struct ServedWindows(Mutex<HashMap<(String, String), u32>>);

impl ServedWindows {
    pub fn of(&self, account: &AccountRef, model: &str) -> Option<u32> {
        self.0.lock().get(&(account.to_string(), model.into())).copied()
    }
}

impl Providers {
    /// Fails if the reply just given cannot have seen all `tokens`. Only a model that has answered is listed.
    pub(crate) async fn check_all_was_read(
        &self,
        route: &Route<'_>,
        credential: &Credential,
        tokens: u64,
    ) -> Result<(), Failure> {
        let Some(window) = self.served_window(route, credential).await else { return Ok(()) };
        self.windows.0.lock().insert((route.target.id.to_string(), route.origin.model.clone()), window);
        if tokens <= window.into() {
            return Ok(());
        }
        let why = text!("server-truncates-input", window);
        Err(Failure::new(FailureKind::TooLong, why))
    }

    async fn served_window(&self, route: &Route<'_>, credential: &Credential) -> Option<u32> {
        let request = self.request(&route.target, credential, Method::GET, LOADED_MODELS, Bytes::new()).ok()?;
        let loaded = http::json(request.timeout(TIMEOUT)).await.ok()?;
        let untagged = |name: &str| name.trim_end_matches(":latest").to_lowercase();
        let wanted = untagged(&route.origin.model);
        loaded["models"].items().iter().find(|model| untagged(model["name"].text()) == wanted)?["context_length"].size()
    }
}
