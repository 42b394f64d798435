//! The tokens of a sign-in, and their refresh.

use jiff::Timestamp;
use oauth2::{
    ClientId, EndpointNotSet, EndpointSet, RefreshToken, TokenResponse, TokenUrl,
    basic::{BasicClient, BasicTokenResponse},
};
use serde::{Deserialize, Serialize};
use serde_json::json;
use tiller_http::oauth::{Error, Transport};
use tiller_protocol::{OAuthSettings, text};

use super::{Credential, TimedCredential};
use crate::{
    failure::{Failure, FailureKind, shorten},
    http::{self, Http},
};

/// An OAuth client that knows its token endpoint, and no other.
pub(super) type Client = BasicClient<EndpointNotSet, EndpointNotSet, EndpointNotSet, EndpointNotSet, EndpointSet>;

pub(super) fn client(id: &str, token_url: &str) -> Result<Client, Failure> {
    Ok(BasicClient::new(ClientId::new(id.into())).set_token_uri(TokenUrl::from_url(http::parse(token_url)?)))
}

/// Carries the requests to the endpoint at `url`.
pub(super) fn transport(http: &Http, url: &str) -> Result<Transport, Failure> {
    Ok(Transport { client: http.client(&http::parse(url)?)?.clone(), timeout: http::JSON_TIMEOUT })
}

pub(super) fn failure(error: impl Into<Error>) -> Failure {
    match error.into() {
        Error::Http(error) => error.into(),
        Error::Refused(why) => Failure::new(FailureKind::NoKey, text!("sign-in-refused", why = shorten(&why))),
    }
}

/// What the keychain holds of a sign-in, as JSON.
#[derive(Serialize, Deserialize)]
pub(super) struct Tokens {
    access_token: String,
    pub refresh_token: Option<String>,
    expires: Option<Timestamp>,
}

impl From<BasicTokenResponse> for Tokens {
    fn from(response: BasicTokenResponse) -> Self {
        Self {
            access_token: response.access_token().secret().clone(),
            refresh_token: response.refresh_token().map(|token| token.secret().clone()),
            expires: response.expires_in().and_then(|lifetime| Timestamp::now().checked_add(lifetime).ok()),
        }
    }
}

impl Tokens {
    /// The old refresh token stays, unless the server gives a new one.
    pub async fn refresh(self, settings: &OAuthSettings, http: &Http) -> Result<Self, Failure> {
        let old = self.refresh_token.ok_or_else(|| Failure::new(FailureKind::NoKey, text!("sign-in-expired")))?;
        let new = Self::from_refresh_token(&client(&settings.client_id, &settings.token_url)?, &old, http).await?;
        Ok(Self { refresh_token: new.refresh_token.or(Some(old)), ..new })
    }

    pub async fn from_refresh_token(client: &Client, token: &str, http: &Http) -> Result<Self, Failure> {
        let transport = transport(http, client.token_uri())?;
        let token = RefreshToken::new(token.into());
        client.exchange_refresh_token(&token).request_async(&transport).await.map(Self::from).map_err(failure)
    }

    pub fn lease(&self) -> TimedCredential {
        TimedCredential::new(Credential::Token(self.access_token.clone()), self.expires)
    }

    pub fn to_secret(&self) -> String {
        json!(self).to_string()
    }
}
