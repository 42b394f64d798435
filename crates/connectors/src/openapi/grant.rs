//! OAuth's client credentials: a client's id and secret are traded for tokens, which run out.

use std::time::{Duration, Instant};

use reqwest::Client;
use serde_json::Value;
use tokio::sync::Mutex;
use url::Url;

use super::style::{encode, text};
use crate::{Attempt, http};

/// A token is given up this long before its end, so that it does not run out on the way.
const MARGIN: Duration = Duration::from_secs(30);
const LONGEST_ANSWER: usize = 256 << 10;

pub struct Grant {
    pub(super) url: Url,
    client_id: String,
    secret: String,
    scope: Option<String>,
    held: Mutex<Option<Held>>,
}

struct Held {
    token: String,
    until: Option<Instant>,
}

impl Grant {
    pub(super) fn new(url: &str, client_id: String, secret: String, scope: Option<String>) -> Attempt<Self> {
        Ok(Self { url: http::parse_url(url)?, client_id, secret, scope, held: Mutex::default() })
    }

    /// Any but the one that was `refused`. Calls that need a new one at once share it.
    pub(super) async fn token(&self, client: &Client, refused: Option<&str>, patience: Duration) -> Attempt<String> {
        let mut held = self.held.lock().await;
        let is_good = |it: &&Held| Some(&*it.token) != refused && it.until.is_none_or(|until| Instant::now() < until);
        match held.as_ref().filter(is_good) {
            Some(held) => Ok(held.token.clone()),
            None => Ok(held.insert(self.obtain(client, patience).await?).token.clone()),
        }
    }

    /// All that the token endpoint is sent of the secret, and may echo.
    pub(super) fn secrets(&self) -> [String; 2] {
        [format!("{}:{}", encode(&self.client_id), encode(&self.secret)), self.secret.clone()]
    }

    async fn obtain(&self, client: &Client, patience: Duration) -> Attempt<Held> {
        let scope = self.scope.as_deref().map(|scope| ("scope", scope));
        let form = Vec::from_iter([("grant_type", "client_credentials")].into_iter().chain(scope));
        let request = client.post(self.url.clone()).basic_auth(encode(&self.client_id), Some(encode(&self.secret)));
        let response = request.header("Accept", "application/json").form(&form).timeout(patience).send().await;
        let response = response.map_err(http::explain)?;
        let (status, body) = (response.status(), http::Body::read(response, LONGEST_ANSWER).await?);
        if !status.is_success() {
            // Whole, since an echo of the secret that was cut could not be redacted.
            return Err(format!("it answered {status}: {}", body.text().trim()));
        }
        let answer: Value = serde_json::from_slice(&body.bytes).unwrap_or_default();
        let life = text(&answer["expires_in"]).parse().ok().map(Duration::from_secs);
        Ok(Held {
            token: answer["access_token"].as_str().ok_or("its answer has no `access_token`")?.into(),
            until: life.and_then(|life| Instant::now().checked_add(life.saturating_sub(MARGIN))),
        })
    }
}
