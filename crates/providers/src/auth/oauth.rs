//! OAuth's token endpoint.

use jiff::{SignedDuration, Timestamp};
use reqwest::Method;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tiller_protocol::OAuthSettings;

use super::{Credential, Lease};
use crate::{
    failure::{Failure, Fault, shorten},
    http::{self, Http},
    wire::Fields,
};

/// As they are kept in the keychain.
#[derive(Serialize, Deserialize)]
pub(super) struct Tokens {
    access_token: String,
    pub refresh_token: Option<String>,
    expires: Option<Timestamp>,
}

impl Tokens {
    pub async fn request(http: &Http, url: &str, form: &[(&str, &str)]) -> Result<Self, Failure> {
        Self::read(&post(http, url, form).await?)
    }

    pub fn read(answer: &Value) -> Result<Self, Failure> {
        let life = answer["expires_in"].as_i64().or_else(|| answer["expires_in"].text().parse().ok());
        Ok(Self {
            access_token: answer["access_token"].as_str().ok_or_else(|| refusal(answer))?.into(),
            refresh_token: answer["refresh_token"].as_str().map(Into::into),
            expires: life.and_then(|life| Timestamp::now().checked_add(SignedDuration::from_secs(life)).ok()),
        })
    }

    pub async fn refresh(self, client: &OAuthSettings, http: &Http) -> Result<Self, Failure> {
        let old = self.refresh_token.ok_or(Failure::new(Fault::NoKey, "the sign-in has run out"))?;
        let form = [("grant_type", "refresh_token"), ("refresh_token", &old), ("client_id", &client.client_id)];
        let new = Self::request(http, &client.token_url, &form).await?;
        Ok(Self { refresh_token: new.refresh_token.or(Some(old)), ..new })
    }

    pub fn lease(&self) -> Lease {
        Lease::new(Credential::Token(self.access_token.clone()), self.expires)
    }

    pub fn to_secret(&self) -> String {
        json!(self).to_string()
    }
}

/// Posts a form. OAuth's own errors come back as answers, since some only mean "not yet".
pub(super) async fn post(http: &Http, url: &str, form: &[(&str, &str)]) -> Result<Value, Failure> {
    let request = http.request(Method::POST, http::parse(url)?)?.header("accept", "application/json");
    let response = request.form(form).timeout(http::JSON_TIMEOUT).send().await?;
    if !matches!(response.status().as_u16(), 200..300 | 400 | 401 | 403 | 428) {
        return Err(http::refusal(response).await);
    }
    let not_json = |_| Failure::new(Fault::NoKey, format!("{url} does not answer as OAuth does"));
    response.json().await.map_err(not_json)
}

pub(super) fn refusal(answer: &Value) -> Failure {
    let code = answer["error"].as_str().unwrap_or("no token");
    let detail = format!("the sign-in was refused with {code}: {}", answer["error_description"].text());
    Failure::new(Fault::NoKey, shorten(&detail))
}
