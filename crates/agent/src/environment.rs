//! The variables that commands inherit, and the keys among the person's own that they must not.

use std::{ffi::OsString, path::Path, sync::Arc};

use parking_lot::Mutex;
use tiller_protocol::{Error, ModelChoice, Result, Session, Settings, text};
use tiller_sandbox::{Environment, git::TOKEN_VARIABLES, is_credential};
use tiller_secrets::Secrets;
use tokio::sync::OnceCell;

use crate::Engine;

/// Marks an agent's commands with the home that they belong to.
const AGENT_OF: &str = "TILLER_AGENT_OF";
/// Tiller's own variables that hold a secret.
const OWN_KEYS: &[&str] = &["TILLER_API_KEY", "TILLER_TOKEN", "TILLER_CHAT_TOKEN"];

#[derive(Default)]
pub(crate) struct Variables {
    /// Read on first use, since a login shell is slow.
    all: OnceCell<Environment>,
    /// The settings whose keys the engine's secrets have learnt.
    learnt_for: Mutex<Option<Arc<Settings>>>,
}

/// The secrets in the environment.
struct Found<'a> {
    /// The variables that hold a provider's key or Tiller's own.
    key_names: Vec<String>,
    /// The credentials that the person passes to commands. They are redacted like keys, but they stay.
    passed: Vec<&'a str>,
    /// A forge's tokens. They stay too, under any name that keeps them out of the sandbox.
    forge_tokens: Vec<&'a str>,
}

impl Engine {
    /// The person's whole environment, keys included.
    pub async fn variables(&self) -> &Environment {
        let read = || async {
            if self.launch.from_desktop { Environment::from_login_shell().await } else { Environment::inherited() }
        };
        self.variables.all.get_or_init(read).await
    }

    /// The keychain, and what redacts Tiller's own keys. It knows each key that the settings find in the environment.
    pub async fn secrets(&self) -> &Arc<Secrets> {
        let settings = self.store.settings().get().unwrap_or_default();
        let is_learnt = self.variables.learnt_for.lock().as_ref().is_some_and(|learnt| Arc::ptr_eq(learnt, &settings));
        if !is_learnt {
            self.learn_environment(self.variables().await, &settings, None);
            *self.variables.learnt_for.lock() = Some(settings);
        }
        &self.secrets
    }

    /// Waits until the tokens that are being refreshed are in the keychain.
    pub async fn finish_refreshes(&self) {
        self.secrets.finish_refreshes().await;
    }

    /// Keeps a key for as long as this process lives. It wins over the environment and the keychain.
    pub fn lend_key(&self, name: &str, key: &str) {
        self.secrets.lend(name, key);
    }

    /// What a child process inherits: no variable that holds a key, under whatever name.
    pub async fn environment(&self, settings: &Settings) -> Environment {
        self.without_keys(settings, None).await
    }

    /// What an agent's commands inherit, which marks them as such.
    pub(crate) async fn agents_environment(&self, settings: &Settings, session: &Session) -> Environment {
        self.without_keys(settings, Some(&session.model)).await.with(AGENT_OF, self.store.home().to_string_lossy())
    }

    /// For another vendor's agent, which needs its own provider's key, and none of Tiller's.
    pub async fn external_environment(&self) -> Environment {
        let whole = self.variables().await.clone();
        whole.without(OWN_KEYS.iter().copied()).with(AGENT_OF, self.store.home().to_string_lossy())
    }

    pub fn check_person(&self) -> Result<()> {
        check_person(self.store.home())
    }

    /// The variables that the person has chosen to pass into the sandbox.
    pub(crate) fn passed_variables<'a>(&'a self, settings: &'a Settings) -> impl Iterator<Item = &'a String> {
        settings.sandbox.pass_env.iter().chain(&self.launch.pass_env)
    }

    /// `model` is in use too, though the settings need not name its provider.
    async fn without_keys(&self, settings: &Settings, model: Option<&ModelChoice>) -> Environment {
        let all = self.variables().await;
        let Found { key_names: mut withheld, passed, forge_tokens } = self.learn_environment(all, settings, model);
        let holds_secret = |text: &str| self.secrets.redact(text) != text;
        let without_staying = |name: &str, value: &str| {
            let staying = passed.iter().chain(forge_tokens.iter().filter(|_| is_credential(name)));
            staying.fold(value.to_owned(), |rest, staying| rest.replace(staying, ""))
        };
        let copies =
            all.iter().filter(|(name, value)| holds_secret(value) && holds_secret(&without_staying(name, value)));
        withheld.extend(copies.map(|(name, _)| name.to_owned()));
        all.clone().withholding(withheld)
    }

    /// Finds the secrets among these variables, and has them redacted from now on.
    fn learn_environment<'a>(
        &self,
        all: &'a Environment,
        settings: &Settings,
        model: Option<&ModelChoice>,
    ) -> Found<'a> {
        let mut key_names = withheld_keys(settings, model);
        key_names.extend(OWN_KEYS.iter().map(|name| name.to_string()));
        let value = |name: &str| all.get(name).map(str::trim);
        let keys: Vec<_> = key_names.iter().filter_map(|name| value(name)).collect();
        let is_other_secret = |value: &&str| {
            let is_key = keys.iter().any(|key| !key.is_empty() && (key.contains(*value) || value.contains(*key)));
            !is_key && !is_word(value)
        };
        let passed = self.passed_variables(settings).filter(|name| is_credential(name));
        let passed: Vec<_> = passed.filter_map(|name| value(name)).filter(is_other_secret).collect();
        let forge_tokens: Vec<_> =
            TOKEN_VARIABLES.iter().filter_map(|name| value(name)).filter(is_other_secret).collect();
        for secret in keys.iter().chain(&passed).chain(&forge_tokens) {
            self.secrets.learn(secret);
        }
        Found { key_names, passed, forge_tokens }
    }
}

/// Refuses a `tiller` that one of this home's agents started. The sandbox hides the home from a confined
/// command anyway; this turns away an unconfined one that does not go out of its way to deceive.
pub fn check_person(home: &Path) -> Result<()> {
    let is_this_home = |theirs: OsString| home == theirs || home.canonicalize().is_ok_and(|real| real == theirs);
    if std::env::var_os(AGENT_OF).is_some_and(is_this_home) {
        return Err(Error::conflict(text!("only-a-person-decides")));
    }
    Ok(())
}

/// The variables that hold a provider's key. A forge's token is one only if a provider in use takes it.
pub fn withheld_keys(settings: &Settings, model: Option<&ModelChoice>) -> Vec<String> {
    let in_use = tiller_providers::key_variables_in_use(settings, model);
    let mut names = tiller_providers::key_variables(settings);
    names.retain(|name| !TOKEN_VARIABLES.contains(&name.as_str()) || in_use.contains(name));
    names
}

/// A password such as `postgres` stands in code too, which its redaction would garble.
fn is_word(value: &str) -> bool {
    value.len() < 16 && value.bytes().all(|letter| letter.is_ascii_alphabetic())
}
