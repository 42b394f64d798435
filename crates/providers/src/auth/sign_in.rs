//! Signing in through the browser: with PKCE, with a device code, or for a key.

use std::{collections::HashMap, time::Duration};

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use bytes::Bytes;
use parking_lot::Mutex;
use reqwest::Method;
use ring::digest::{SHA256, digest};
use serde_json::json;
use tiller_protocol::{AccountRef, Error, ErrorCode, OAuthSettings, Result, Settings, SignIn};
use tokio::time::{sleep, timeout};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::{
    Credential,
    oauth::{self, Tokens},
    redirect::Redirect,
};
use crate::{
    Providers,
    failure::{Failure, Fault},
    http,
    target::Target,
    wire::Fields,
};

const PATIENCE: Duration = Duration::from_secs(600);
/// The pause between polls for a device code, unless the server names one.
const POLL: Duration = Duration::from_secs(5);

/// The sign-ins under way, by account.
#[derive(Default)]
pub(crate) struct SignIns(Mutex<HashMap<String, Pending>>);

struct Pending {
    /// Taken by whoever waits for it.
    flow: Option<(Flow, CancellationToken)>,
    _cancels_when_dropped: DropGuard,
}

enum Flow {
    /// OpenRouter's: the code is traded for a key, and no client is registered.
    Key {
        redirect: Redirect,
        verifier: String,
    },
    Pkce {
        client: OAuthSettings,
        redirect: Redirect,
        verifier: String,
    },
    Device {
        client: OAuthSettings,
        code: String,
        interval: Duration,
    },
}

impl Providers {
    /// Starts a sign-in, in place of any that is under way for this account.
    pub async fn begin_sign_in(&self, settings: &Settings, id: AccountRef) -> Result<SignIn> {
        self.cancel_sign_in(&id);
        let target = self.target(settings, id)?;
        let started = match (&target.own.oauth, &target.entry.key_page) {
            (Some(client @ OAuthSettings { authorize_url: Some(url), .. }), _) => begin_pkce(client, url).await,
            (Some(client @ OAuthSettings { device_url: Some(url), .. }), _) => self.begin_device(client, url).await,
            (None, Some(page)) => begin_key(page).await,
            _ => {
                let (name, provider) = (target.name(), &target.id.provider);
                return Err(Error::bad_input(format!(
                    "{name} has no sign-in for other apps. Store a key, or give [providers.{provider}.oauth] your own client's id and an `authorize_url` or a `device_url`."
                )));
            }
        };
        let (flow, prompt) = started.map_err(|failure| self.sign_in_failed(&target, &failure))?;
        let cancelled = CancellationToken::new();
        let pending = Pending { flow: Some((flow, cancelled.clone())), _cancels_when_dropped: cancelled.drop_guard() };
        self.sign_ins.0.lock().insert(target.id.to_string(), pending);
        Ok(prompt)
    }

    /// Waits for the person, and puts what they granted into the keychain.
    pub async fn finish_sign_in(&self, settings: &Settings, id: AccountRef) -> Result<()> {
        let target = self.target(settings, id)?;
        let name = target.id.to_string();
        let flow = self.sign_ins.0.lock().get_mut(&name).and_then(|pending| pending.flow.take());
        let (flow, cancelled) =
            flow.ok_or_else(|| Error::conflict(format!("No sign-in to `{name}` is waiting. Start one.")))?;
        let secret = match cancelled.run_until_cancelled(timeout(PATIENCE, self.conclude(&target, flow))).await {
            Some(Ok(secret)) => secret,
            Some(Err(_)) => Err(Failure::new(Fault::NoKey, "it was not completed in ten minutes")),
            None => return Err(Error::conflict("The sign-in was cancelled.")),
        };
        self.save_secret(&name, &secret.map_err(|failure| self.sign_in_failed(&target, &failure))?).await?;
        self.forget(&target.id);
        Ok(())
    }

    pub fn cancel_sign_in(&self, id: &AccountRef) {
        self.sign_ins.0.lock().remove(&id.to_string());
    }

    async fn begin_device(&self, client: &OAuthSettings, url: &str) -> Result<(Flow, SignIn), Failure> {
        let form = [("client_id", &*client.client_id), ("scope", &client.scopes.join(" "))];
        let answer = oauth::post(&self.http, url, &form).await?;
        let code = answer["device_code"].as_str().ok_or_else(|| oauth::refusal(&answer))?.into();
        let pages = ["verification_uri_complete", "verification_uri", "verification_url"];
        let page = pages.iter().find_map(|name| answer[name].as_str().filter(|it| it.starts_with("http")));
        let url = page.ok_or(Failure::new(Fault::NoKey, "the server named no page to visit"))?.into();
        let interval = answer["interval"].as_u64().map_or(POLL, Duration::from_secs).min(PATIENCE);
        let prompt = SignIn { url, user_code: Some(answer["user_code"].text().into()) };
        Ok((Flow::Device { client: client.clone(), code, interval }, prompt))
    }

    /// What is to be stored.
    async fn conclude(&self, target: &Target<'_>, flow: Flow) -> Result<String, Failure> {
        match flow {
            Flow::Key { mut redirect, verifier } => {
                let code = redirect.code().await?;
                let body = json!({"code": code, "code_verifier": verifier, "code_challenge_method": "S256"});
                let request =
                    self.request(target, &Credential::None, Method::POST, "/auth/keys", Bytes::from(body.to_string()))?;
                let answer = http::json(request).await?;
                Ok(answer["key"].as_str().ok_or(Failure::new(Fault::NoKey, "no key came back"))?.into())
            }
            Flow::Pkce { client, mut redirect, verifier } => {
                let form = [
                    ("grant_type", "authorization_code"),
                    ("code", &redirect.code().await?),
                    ("redirect_uri", &callback(&redirect)),
                    ("client_id", &client.client_id),
                    ("code_verifier", &verifier),
                ];
                Ok(Tokens::request(&self.http, &client.token_url, &form).await?.to_secret())
            }
            Flow::Device { client, code, mut interval } => loop {
                sleep(interval.max(Duration::from_millis(100))).await;
                let form = [
                    ("grant_type", "urn:ietf:params:oauth:grant-type:device_code"),
                    ("device_code", &code),
                    ("client_id", &client.client_id),
                ];
                match oauth::post(&self.http, &client.token_url, &form).await {
                    Ok(answer) if answer["error"] == "authorization_pending" => {}
                    Ok(answer) if answer["error"] == "slow_down" => interval += POLL,
                    Err(failure) if failure.is_passing() => interval += POLL,
                    answer => return Ok(Tokens::read(&answer?)?.to_secret()),
                }
            },
        }
    }

    fn sign_in_failed(&self, target: &Target, failure: &Failure) -> Error {
        let message = format!("Signing in to {} failed: {}. Try again.", target.name(), failure.detail);
        Error::new(ErrorCode::BadKey, self.secrets.redact(&message))
    }
}

async fn begin_key(page: &str) -> Result<(Flow, SignIn), Failure> {
    // This flow has no `state`, so the path is what cannot be guessed.
    let (path, verifier) = (format!("/callback/{}", random()?), random()?);
    let redirect = listen(0, &path, None).await?;
    let callback = format!("http://localhost:{}{path}", redirect.port);
    let prompt = prompt(page, &verifier, &[("callback_url", &callback)])?;
    Ok((Flow::Key { redirect, verifier }, prompt))
}

async fn begin_pkce(client: &OAuthSettings, page: &str) -> Result<(Flow, SignIn), Failure> {
    let (state, verifier) = (random()?, random()?);
    let redirect = listen(client.redirect_port.unwrap_or(0), "/callback", Some(state.clone())).await?;
    let parameters = [
        ("response_type", "code"),
        ("client_id", &client.client_id),
        ("redirect_uri", &callback(&redirect)),
        ("scope", &client.scopes.join(" ")),
        ("state", &state),
    ];
    let prompt = prompt(page, &verifier, &parameters)?;
    Ok((Flow::Pkce { client: client.clone(), redirect, verifier }, prompt))
}

async fn listen(port: u16, path: &str, state: Option<String>) -> Result<Redirect, Failure> {
    // A sign-in that was just cancelled frees its port once its task has ended.
    tokio::task::yield_now().await;
    let taken = |cause| Failure::new(Fault::NoKey, format!("port {port} cannot be used ({cause})"));
    Redirect::listen(port, path, state).await.map_err(taken)
}

fn callback(redirect: &Redirect) -> String {
    format!("http://127.0.0.1:{}/callback", redirect.port)
}

fn prompt(page: &str, verifier: &str, parameters: &[(&str, &str)]) -> Result<SignIn, Failure> {
    let challenge = BASE64_URL_SAFE_NO_PAD.encode(digest(&SHA256, verifier.as_bytes()));
    let mut url = http::parse(page)?;
    url.query_pairs_mut()
        .extend_pairs(parameters.iter().filter(|(_, value)| !value.is_empty()))
        .extend_pairs([("code_challenge", &*challenge), ("code_challenge_method", "S256")]);
    Ok(SignIn { url: url.into(), user_code: None })
}

fn random() -> Result<String, Failure> {
    let bytes = ring::rand::generate::<[u8; 32]>(&ring::rand::SystemRandom::new());
    let bytes = bytes.map_err(|_| Failure::new(Fault::NoKey, "the system gave no random bytes"))?;
    Ok(BASE64_URL_SAFE_NO_PAD.encode(bytes.expose()))
}
