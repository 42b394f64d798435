//! Where a choice of model leads.

use std::time::Duration;

use reqwest::{Method, RequestBuilder};
use tiller_protocol::{
    Error, ErrorCode, KeySource, ModelChoice, Protocol, ProviderSettings, Result, Settings,
};
use tiller_secrets::Secret;
use url::Url;

use crate::{
    Providers,
    catalog::{CATALOG, Entry},
    failure::{Failure, Fault},
    shape::Quirks,
};

const ENDPOINT_KEY: &str = "TILLER_API_KEY";

pub(crate) struct Target {
    pub id: String,
    pub name: String,
    pub protocol: Protocol,
    pub base_url: Url,
    pub keys: Vec<String>,
    pub needs_key: bool,
    pub quirks: Quirks,
    pub idle: Duration,
}

pub fn parse_choice(
    model: Option<&str>,
    base_url: Option<&str>,
    protocol: Option<Protocol>,
) -> Result<Option<ModelChoice>> {
    match (model, base_url) {
        (Some(model), Some(url)) => Ok(Some(ModelChoice::Endpoint {
            base_url: parse_url(url)?.into(),
            model: model.into(),
            protocol: protocol.unwrap_or_default(),
        })),
        (None, Some(_)) => Err(Error::bad_input("--base-url needs --model NAME.")),
        (_, None) if protocol.is_some() => Err(Error::bad_input("--protocol needs --base-url.")),
        (None, None) => Ok(None),
        (Some(model), None) => match model.split_once('/') {
            Some((provider, model)) => {
                Ok(Some(ModelChoice::Named { provider: provider.into(), model: model.into() }))
            }
            None => Err(Error::bad_input(format!("Write `{model}` as PROVIDER/MODEL."))),
        },
    }
}

pub fn key_variables(settings: &Settings) -> Vec<String> {
    let built_in = CATALOG.values().flat_map(|entry| entry.keys.clone());
    let own = settings.providers.values().filter_map(|it| it.api_key_env.clone());
    built_in.chain(own).chain([ENDPOINT_KEY.into()]).collect()
}

fn parse_url(text: &str) -> Result<Url> {
    let base = text.trim().trim_end_matches('/').trim_end_matches("/chat/completions");
    Url::parse(base).ok().filter(|url| url.scheme().starts_with("http")).ok_or_else(|| {
        Error::bad_input(format!("`{text}` is not a URL like http://127.0.0.1:8080/v1."))
    })
}

impl Target {
    pub fn of(settings: &Settings, choice: &ModelChoice) -> Result<(Self, String)> {
        match choice {
            ModelChoice::Named { provider, model } => {
                Ok((Self::named(settings, provider)?, model.clone()))
            }
            ModelChoice::Role { role } => {
                let first = settings.roles.get(role).and_then(|routes| routes.first());
                let choice = parse_choice(first.map(String::as_str), None, None)?;
                let unset = "No model is chosen. Pass --model PROVIDER/MODEL, or set the default role.";
                Self::of(settings, &choice.ok_or(Error::new(ErrorCode::NoModel, unset))?)
            }
            ModelChoice::Endpoint { base_url, model, protocol } => {
                let base_url = parse_url(base_url)?;
                let id = base_url.authority().to_owned();
                let target = Self {
                    name: id.clone(),
                    id,
                    protocol: *protocol,
                    base_url,
                    keys: vec![ENDPOINT_KEY.into()],
                    needs_key: false,
                    quirks: Quirks::default(),
                    idle: Duration::from_secs(300),
                };
                Ok((target, model.clone()))
            }
        }
    }

    pub fn named(settings: &Settings, id: &str) -> Result<Self> {
        let (no_entry, no_settings) = (Entry::default(), ProviderSettings::default());
        let (entry, own) = (CATALOG.get(id), settings.providers.get(id));
        if entry.is_none() && own.is_none() {
            let message = format!("There is no provider `{id}`. See `tiller provider list`.");
            return Err(Error::new(ErrorCode::NoModel, message));
        }
        let name = entry.map_or(id, |entry| &entry.name);
        let (entry, own) = (entry.unwrap_or(&no_entry), own.unwrap_or(&no_settings));
        Ok(Self {
            id: id.into(),
            name: own.name.as_deref().unwrap_or(name).into(),
            protocol: own.protocol.unwrap_or(entry.protocol),
            base_url: parse_url(own.base_url.as_ref().unwrap_or(&entry.base_url))?,
            keys: own.api_key_env.clone().map_or_else(|| entry.keys.clone(), |name| vec![name]),
            needs_key: !entry.keys.is_empty(),
            quirks: entry.quirks.clone(),
            idle: Duration::from_millis(own.idle_timeout_ms.unwrap_or(300_000).into()),
        })
    }

    pub fn explain(&self, failure: &Failure) -> Error {
        let (Self { id, name, base_url, .. }, detail) = (self, &failure.detail);
        match failure.fault {
            Fault::Key => {
                let variables = self.keys.join(" or ");
                let message = format!(
                    "{name} refused the key ({detail}). Fix {variables}, or run `tiller secrets store {id} --stdin`."
                );
                Error::new(ErrorCode::BadKey, message)
            }
            Fault::TooLong => Error::new(ErrorCode::ContextFull, detail),
            _ => Error::new(ErrorCode::Provider, format!("{name} at {base_url} failed: {detail}.")),
        }
    }
}

impl Providers {
    pub(crate) async fn key_source(&self, target: &Target) -> Result<KeySource> {
        Ok(if target.keys.iter().any(|name| self.secrets.from_env(name).is_some()) {
            KeySource::Environment
        } else if self.store.secret_names().await?.contains(&target.id) {
            KeySource::Keychain
        } else if target.needs_key {
            KeySource::Missing
        } else {
            KeySource::NotNeeded
        })
    }

    pub(crate) async fn key(&self, target: &Target) -> Result<Option<Secret>> {
        match self.key_source(target).await? {
            KeySource::Environment => {
                Ok(target.keys.iter().find_map(|name| self.secrets.from_env(name)))
            }
            KeySource::Keychain => self.secrets.from_keychain(&target.id).await,
            KeySource::Missing => Err(target.explain(&Failure::new(Fault::Key, "there is none"))),
            KeySource::NotNeeded => Ok(None),
        }
    }

    pub(crate) fn request(
        &self,
        target: &Target,
        key: Option<&Secret>,
        method: Method,
        path: &str,
    ) -> Result<RequestBuilder, Failure> {
        let mut url = target.base_url.clone();
        url.set_path(&format!("{}{path}", target.base_url.path().trim_end_matches('/')));
        let request = self.http.request(method, url)?.header("content-type", "application/json");
        Ok(match (target.protocol, key) {
            (Protocol::Anthropic, key) => request
                .header("anthropic-version", "2023-06-01")
                .header("x-api-key", key.map_or("", |key| key.expose().trim())),
            (_, Some(key)) => request.bearer_auth(key.expose().trim()),
            (_, None) => request,
        })
    }
}
