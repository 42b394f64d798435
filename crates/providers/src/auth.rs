//! Finds an account's credentials, and puts them on its requests.

mod aws;
mod chatgpt;
mod google;
mod oauth;
mod openid;
mod redirect;
mod sign_in;
mod stored;

use std::{collections::HashMap, path::Path, process::Stdio, time::Duration};

pub(crate) use aws::AWS_KEY_VARIABLES;
use bytes::Bytes;
pub(crate) use chatgpt::Registration;
use jiff::{SignedDuration, Timestamp};
use parking_lot::Mutex;
pub use redirect::Redirect;
use reqwest::{Method, RequestBuilder, header::HeaderValue};
pub(crate) use sign_in::SignIns;
use tiller_protocol::{AccountRef, AccountSettings, KeySource, Protocol, Result, Text, text};

use crate::{
    Providers,
    environment::Environment,
    failure::{Failure, FailureKind, shorten},
    target::Target,
};

/// The variable that holds the key of an endpoint with no set-up.
pub(crate) const ENDPOINT_KEY: &str = "TILLER_API_KEY";
/// The keychain is slow to ask, but another process may change it.
const KEY_LIFE: SignedDuration = SignedDuration::from_secs(60);
/// A token this close to its end is renewed.
const MARGIN: SignedDuration = SignedDuration::from_secs(30);
const COMMAND_TIMEOUT: Duration = Duration::from_secs(60);

#[derive(Clone, PartialEq)]
pub(crate) enum Credential {
    None,
    /// An API key, which travels in the wire's own header.
    Key(String),
    /// An OAuth access token.
    Token(String),
    Aws(aws::Keys),
}

/// A credential, and until when it may be used without looking again.
pub(crate) struct TimedCredential {
    pub credential: Credential,
    until: Timestamp,
}

impl TimedCredential {
    fn new(credential: Credential, expires: Option<Timestamp>) -> Self {
        Self {
            credential,
            until: expires.map_or(Timestamp::now() + KEY_LIFE, |end| end.saturating_sub(MARGIN).unwrap_or(end)),
        }
    }
}

/// The credential that each account used last.
#[derive(Default)]
pub(crate) struct Cache {
    held: Mutex<HashMap<String, CachedCredential>>,
}

struct CachedCredential {
    lease: TimedCredential,
    source: KeySource,
    account: AccountSettings,
}

impl Cache {
    pub fn source(&self, target: &Target) -> Option<KeySource> {
        self.held.lock().get(&target.id.to_string()).map(|held| held.source)
    }

    pub fn forget(&self, id: &AccountRef) {
        self.held.lock().remove(&id.to_string());
    }

    fn get(&self, target: &Target, source: KeySource) -> Option<Credential> {
        let held = self.held.lock();
        let CachedCredential { lease, source: from, account } = held.get(&target.id.to_string())?;
        let good = *from == source && *account == target.account && lease.until > Timestamp::now();
        good.then(|| lease.credential.clone())
    }
}

/// Fills in the region or the project from the cloud's own files.
pub(crate) fn complete(protocol: Protocol, account: &mut AccountSettings, environment: &Environment) {
    match protocol {
        Protocol::Bedrock if account.region.is_none() => account.region = aws::region(account, environment),
        Protocol::Vertex if account.project.is_none() => account.project = google::project(account, environment),
        _ => {}
    }
}

impl Providers {
    /// Where an account's key would come from. Finding out asks neither the keychain nor a server.
    pub(crate) async fn key_source(&self, target: &Target<'_>) -> Result<KeySource> {
        let Target { account, entry, .. } = target;
        // Cloud credentials go only to a provider that the person has named or set up.
        let cloud = || match target.protocol {
            _ if target.is_endpoint() => false,
            Protocol::Bedrock => aws::is_set_up(account, &self.environment),
            Protocol::Vertex => google::is_set_up(account, &self.environment),
            _ => false,
        };
        let needed = !entry.name.is_empty() && !entry.local || target.can_sign_in();
        Ok(if self.given_key(target).is_some() {
            KeySource::Environment
        } else if !target.is_endpoint() && self.store.secret_names().await?.contains(&target.id.to_string()) {
            KeySource::Keychain
        } else if cloud() {
            KeySource::Cloud
        } else if needed {
            KeySource::Missing
        } else {
            KeySource::NotNeeded
        })
    }

    /// The account's key from a key file, or from the environment.
    fn given_key(&self, target: &Target<'_>) -> Option<String> {
        let name = if target.is_endpoint() { ENDPOINT_KEY.into() } else { target.id.to_string() };
        self.secrets
            .lent(&name)
            .map(|key| key.expose().into())
            .or_else(|| self.environment.first(target.key_variables()))
    }

    pub(crate) async fn credential(&self, target: &Target<'_>) -> Result<Credential, Failure> {
        let source = self.key_source(target).await?;
        match self.credentials.get(target, source) {
            Some(credential) => Ok(credential),
            None => self.fetch_credential(target, source, None).await,
        }
    }

    /// After a refusal: whether there is now another credential to try.
    pub(crate) async fn renew_credential(&self, target: &Target<'_>) -> bool {
        let held = self
            .credentials
            .held
            .lock()
            .get(&target.id.to_string())
            .map(|cached| (cached.source, cached.lease.credential.clone()));
        let Some((source, refused)) = held else { return false };
        self.fetch_credential(target, source, Some(&refused)).await.is_ok_and(|new| new != refused)
    }

    async fn fetch_credential(
        &self,
        target: &Target<'_>,
        source: KeySource,
        refused: Option<&Credential>,
    ) -> Result<Credential, Failure> {
        let lease = match source {
            KeySource::Missing if target.issuer().is_some() => {
                return Err(Failure::new(FailureKind::NoKey, text!("sign-in-not-stored")));
            }
            KeySource::Missing => return Err(Failure::new(FailureKind::NoKey, text!("key-not-set"))),
            KeySource::NotNeeded => TimedCredential::new(Credential::None, None),
            KeySource::Environment => {
                TimedCredential::new(self.given_key(target).map_or(Credential::None, Credential::Key), None)
            }
            KeySource::Keychain => self.stored_credential(target, refused).await?,
            KeySource::Cloud if target.protocol == Protocol::Bedrock => {
                aws::lease(&target.account, &self.environment).await?
            }
            KeySource::Cloud => google::lease(&target.account, &self.environment, &self.http).await?,
        };
        let credential = lease.credential.clone();
        match &credential {
            Credential::None => {}
            Credential::Key(secret) | Credential::Token(secret) => self.secrets.learn(secret),
            Credential::Aws(keys) => keys.secrets().for_each(|secret| self.secrets.learn(secret)),
        }
        let held = CachedCredential { lease, source, account: target.account.clone() };
        self.credentials.held.lock().insert(target.id.to_string(), held);
        Ok(credential)
    }

    /// `path` follows the base URL, and may have a query.
    pub(crate) fn request(
        &self,
        target: &Target,
        credential: &Credential,
        method: Method,
        path: &str,
        body: Bytes,
    ) -> Result<RequestBuilder, Failure> {
        let mut url = target.base_url()?;
        let (path, query) = path.split_once('?').unwrap_or((path, ""));
        url.set_path(&format!("{}{path}", url.path().trim_end_matches('/')));
        for (name, value) in url::form_urlencoded::parse(query.as_bytes()) {
            url.query_pairs_mut().append_pair(&name, &value);
        }
        let extras = target.own.headers.iter().chain(&target.own.query);
        for (_, value) in extras.filter(|(name, _)| names_a_secret(name)) {
            self.secrets.learn(value.trim_start_matches("Bearer "));
        }
        for (name, value) in &target.own.query {
            url.query_pairs_mut().append_pair(name, value);
        }

        let key_header = target.own.key_header.as_deref().or(target.entry.key_header.as_deref());
        let key_header = key_header.or(match target.protocol {
            Protocol::Anthropic => Some("x-api-key"),
            Protocol::Gemini | Protocol::Vertex => Some("x-goog-api-key"),
            _ => None,
        });
        let proof = match (credential, key_header.filter(|name| !name.eq_ignore_ascii_case("authorization"))) {
            (Credential::None, _) => Vec::new(),
            (Credential::Key(key), Some(header)) => vec![(header.into(), key.clone())],
            (Credential::Key(token) | Credential::Token(token), _) => {
                vec![("authorization".into(), format!("Bearer {token}"))]
            }
            (Credential::Aws(keys), _) => keys.sign(&method, &url, &body, target.account.region.as_deref())?,
        };

        let mut request = self.http.request(method, url)?;
        if target.protocol == Protocol::Anthropic {
            request = request.header("anthropic-version", "2023-06-01");
        }
        for (name, value) in &target.own.headers {
            request = request.header(name, value);
        }
        for (name, value) in proof {
            let broken = |_| Failure::new(FailureKind::Key, text!("key-has-bad-character"));
            let mut value = HeaderValue::from_str(&value).map_err(broken)?;
            value.set_sensitive(true);
            request = request.header(name, value);
        }
        Ok(if body.is_empty() { request } else { request.header("content-type", "application/json").body(body) })
    }
}

/// A gateway's key may be set as a header or a query parameter, and come back in an error.
fn names_a_secret(name: &str) -> bool {
    let name = name.to_lowercase();
    ["key", "auth", "token", "secret"].iter().any(|word| name.contains(word))
}

/// Runs a cloud's own tool for credentials, and gives what it prints.
async fn run(command: &[impl AsRef<str>], variables: &[(&str, &Path)]) -> Result<String, Failure> {
    let mut words = command.iter().map(AsRef::as_ref);
    let program = words.next().unwrap_or_default();
    let failed = |why: Text| Failure::new(FailureKind::NoKey, text!("credential-program-failed", program, why));
    let mut command =
        tokio::process::Command::new(which::which(program).map_err(|_| failed(text!("program-not-installed")))?);
    // CREATE_NO_WINDOW
    #[cfg(windows)]
    command.creation_flags(0x0800_0000);
    command.env_clear().envs(tiller_io::outside_app_image(std::env::vars_os()));
    let output = command.args(words).envs(variables.iter().copied()).stdin(Stdio::null()).kill_on_drop(true).output();
    let output =
        tokio::time::timeout(COMMAND_TIMEOUT, output).await.map_err(|_| failed(text!("program-did-not-end")))?;
    let output = output.map_err(|cause| failed(shorten(&cause.to_string())))?;
    if !output.status.success() {
        return Err(failed(shorten(&String::from_utf8_lossy(&output.stderr))));
    }
    Ok(String::from_utf8_lossy(&output.stdout).trim().into())
}
