//! OAuth's client credentials: a client's id and secret are traded for tokens, which run out.

use std::time::{Duration, Instant};

use oauth2::{ClientId, ClientSecret, Scope, TokenResponse, TokenUrl, basic::BasicClient};
use tiller_http::oauth::{Error, Transport};
use tiller_protocol::{Text, text};
use tokio::sync::Mutex;
use url::{Url, form_urlencoded::byte_serialize};

use crate::http;

/// A token is given up this long before its end, so that it does not run out on the way.
const MARGIN: Duration = Duration::from_secs(30);

pub struct Grant {
    pub(super) url: Url,
    client_id: String,
    secret: String,
    scope: Option<String>,
    cached: Mutex<Option<CachedToken>>,
}

struct CachedToken {
    token: String,
    until: Option<Instant>,
}

impl Grant {
    pub(super) fn new(url: &str, client_id: String, secret: String, scope: Option<String>) -> Result<Self, Text> {
        Ok(Self { url: http::parse_url(url)?, client_id, secret, scope, cached: Mutex::default() })
    }

    /// A valid token other than the one that was `refused`. Calls that need a new one at once share it.
    pub(super) async fn token(&self, transport: &Transport, refused: Option<&str>) -> Result<String, Text> {
        let mut cached = self.cached.lock().await;
        if let Some(CachedToken { token, until }) = &*cached
            && Some(token.as_str()) != refused
            && until.is_none_or(|until| Instant::now() < until)
        {
            return Ok(token.clone());
        }
        let new = self.request(transport).await?;
        Ok(cached.insert(new).token.clone())
    }

    /// The forms in which the token endpoint is sent the secret, and may echo it.
    pub(super) fn secrets(&self) -> [String; 2] {
        let pair = [&self.client_id, &self.secret].map(|part| byte_serialize(part.as_bytes()).collect::<String>());
        [pair.join(":"), self.secret.clone()]
    }

    async fn request(&self, transport: &Transport) -> Result<CachedToken, Text> {
        let client = BasicClient::new(ClientId::new(self.client_id.clone()))
            .set_client_secret(ClientSecret::new(self.secret.clone()))
            .set_token_uri(TokenUrl::from_url(self.url.clone()));
        let request = client.exchange_client_credentials().add_scopes(self.scope.clone().map(Scope::new));
        let response = request.request_async(transport).await.map_err(|error| match Error::from(error) {
            Error::Http(error) => http::explain(error),
            Error::Refused(why) => text!("token-endpoint-refused", why),
        })?;
        let lifetime = response.expires_in().map(|lifetime| lifetime.saturating_sub(MARGIN));
        Ok(CachedToken {
            token: response.access_token().secret().clone(),
            until: lifetime.and_then(|lifetime| Instant::now().checked_add(lifetime)),
        })
    }
}
