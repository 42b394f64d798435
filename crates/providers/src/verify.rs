//! Asks whose a stored key is. A key goes only to the service that its name, or the person, says it is for.
//!
//! Nothing that a server says in a refusal is shown, since many quote a part of the key there.

mod answer;
mod registries;

use bytes::Bytes;
use reqwest::{Method, RequestBuilder};
use tiller_protocol::{
    AccountRef, Error, KeyVerdict, Registry, Result, Settings, Text, VerifiedSecret, VerifySecret, text,
};
use url::Url;

use self::{answer::Answer, registries::Api};
use crate::{
    Providers,
    auth::Credential,
    catalog::OwnerQuery,
    failure::{Failure, FailureKind},
    http,
    models::has_list,
    target::{Target, parse_url},
};

/// What became of the question.
enum Finding {
    Asked {
        service: String,
        answer: Answer,
    },
    /// Says why there is nobody to ask.
    Unasked(Text),
}

impl Providers {
    /// Fails unless the keychain hands the secret over.
    pub async fn verify(&self, settings: &Settings, input: VerifySecret) -> Result<VerifiedSecret> {
        let VerifySecret { name, registry, url, offline } = input;
        let url = url.map(|url| own_server(&url, registry)).transpose()?;
        let secret = self.secrets.from_keychain(&name).await?;
        let secret = secret.ok_or_else(|| Error::not_found(text!("no-such-secret", name)))?;
        let key = secret.expose();

        let finding = match (registry, self.target(settings, AccountRef::parse(&name))) {
            _ if offline => Finding::Unasked(Text::default()),
            (Some(registry), _) => self.ask_registry(Api::of(registry), url, key).await,
            (None, Ok(target)) => self.ask_provider(&target).await,
            (None, Err(_)) => match Api::for_secret(&name, key) {
                Ok(api) => self.ask_registry(api, None, key).await,
                Err(why) => Finding::Unasked(why),
            },
        };
        Ok(finding.describe(name, key))
    }

    async fn ask_registry(&self, api: &Api, own_server: Option<Url>, key: &str) -> Finding {
        let service = own_server.as_ref().map_or(api.name, Url::authority).to_owned();
        let server = own_server.as_ref().map_or(api.url, Url::as_str).trim_end_matches('/');
        let request = self.bearer_request(&format!("{server}{}", api.path), key);
        let answer = match Answer::to(request, &[api.owner]).await {
            // Whatever lies at an address that the person gave may answer anyone, so only a name proves anything.
            Answer::Accepted { owner: None } => Answer::Unclear(text!("key-owner-not-named")),
            // Registries answer so to too many requests, and to a good token that lacks a scope.
            Answer::Refused { status: 403 } => Answer::Unclear(text!("key-question-forbidden")),
            answer => answer,
        };
        Finding::Asked { service, answer }
    }

    async fn ask_provider(&self, target: &Target<'_>) -> Finding {
        let service = target.name().to_owned();
        let answer = match self.stored_credential(target, None).await {
            Ok(stored) => self.ask_as(target, &stored.credential).await,
            Err(failure) => Some(Answer::Unclear(failure.detail)),
        };
        match answer {
            Some(answer) => Finding::Asked { service, answer },
            None => Finding::Unasked(text!("key-needs-a-model-call", service, account = target.id)),
        }
    }

    /// `None` if the provider has nothing that is free of charge and needs a key.
    async fn ask_as(&self, target: &Target<'_>, credential: &Credential) -> Option<Answer> {
        let get = |credential, path| self.request(target, credential, Method::GET, path, Bytes::new());
        // A gateway in the provider's place has keys of its own, and seldom the provider's way to ask about one.
        let is_elsewhere = target.account.base_url.is_some();
        if let Some(OwnerQuery { at, named_in }) = &target.entry.owner {
            let request = match credential {
                _ if at.starts_with('/') => Some(get(credential, at)),
                Credential::Key(key) | Credential::Token(key) if !is_elsewhere => Some(self.bearer_request(at, key)),
                _ => None,
            };
            if let Some(request) = request {
                match Answer::to(request, named_in).await {
                    // The list of models has the last word on a key that may not ask this, or where nothing answers it.
                    Answer::Refused { status: 403 } | Answer::NoSuchQuestion { .. } => {}
                    Answer::Accepted { owner: None } if is_elsewhere => {}
                    answer => return Some(answer),
                }
            }
        }
        if !has_list(target) {
            return None;
        }
        let list = async |request| Answer::to(request, &[] as &[&str]).await;
        match list(get(credential, "/models")).await {
            // Many providers list their models to anyone.
            accepted @ Answer::Accepted { .. } => match list(get(&Credential::None, "/models")).await {
                Answer::Accepted { .. } => None,
                unclear @ Answer::Unclear(_) => Some(unclear),
                Answer::Refused { .. } | Answer::NoSuchQuestion { .. } => Some(accepted),
            },
            answer => Some(answer),
        }
    }

    fn bearer_request(&self, url: &str, key: &str) -> Result<RequestBuilder, Failure> {
        if key.contains(char::is_control) {
            return Err(Failure::new(FailureKind::Key, text!("key-has-bad-character")));
        }
        Ok(self.http.request(Method::GET, http::parse(url)?)?.bearer_auth(key))
    }
}

impl Finding {
    fn describe(self, name: String, key: &str) -> VerifiedSecret {
        let (service, answer) = match self {
            Self::Asked { service, answer } => (service, answer),
            Self::Unasked(why) => {
                let message = Text::sentences([text!("key-is-stored", name), why]);
                return VerifiedSecret { name, verdict: KeyVerdict::Unchecked, owner: None, message };
            }
        };
        let unanswered = |why: Text| (KeyVerdict::Unanswered, None, text!("key-unanswered", name, service, why));
        let (verdict, owner, message) = match answer {
            Answer::Accepted { owner: Some(owner) } if !owner.contains(key) => {
                let message = text!("key-belongs-to", name, service, owner);
                (KeyVerdict::Accepted, Some(owner), message)
            }
            Answer::Accepted { .. } => (KeyVerdict::Accepted, None, text!("key-accepted", name, service)),
            Answer::Refused { status } => (KeyVerdict::Refused, None, text!("key-refused", name, service, status)),
            Answer::NoSuchQuestion { status } => unanswered(answer::status_text(status)),
            Answer::Unclear(why) => unanswered(why),
        };
        VerifiedSecret { name, verdict, owner, message }
    }
}

/// A token travels in the clear only within this machine.
fn own_server(url: &str, registry: Option<Registry>) -> Result<Url> {
    if registry.is_none() {
        return Err(Error::bad_input(text!("key-url-needs-registry")));
    }
    let is_safe = |url: &Url| url.query().is_none() && (url.scheme() == "https" || tiller_http::is_local(url));
    parse_url(url).ok().filter(is_safe).ok_or_else(|| Error::bad_input(text!("key-url-form")))
}
