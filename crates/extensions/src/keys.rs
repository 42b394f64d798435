//! The keys of search and speech engines.

use tiller_agent::Engine;
use tiller_connectors::web::Search;
use tiller_protocol::Settings;

/// The key in the environment's `variable`, or else the one that the keychain holds as `secret`.
pub async fn find(engine: &Engine, secret: &str, variable: Option<&str>) -> Option<String> {
    let secrets = engine.secrets().await;
    let variables = engine.variables().await;
    if let Some(key) = variable.and_then(|name| variables.get(name)).map(str::trim).filter(|key| !key.is_empty()) {
        secrets.learn(key);
        return Some(key.into());
    }
    let stored = secrets.from_keychain(secret).await.ok()??;
    Some(stored.expose().into())
}

/// Marks the keys that are in the environment as secrets, so that no command inherits them.
pub async fn learn(engine: &Engine, settings: &Settings) {
    let secrets = engine.secrets().await;
    let variables = engine.variables().await;
    let searches: Vec<_> = settings.web.search.iter().map(Search).collect();
    let of_search = searches.iter().filter_map(Search::key_names).map(|(_, variable)| variable);
    let of_voice = settings.voice.as_ref().and_then(|voice| voice.api_key_env.as_deref());
    for key in of_search.chain(of_voice).filter_map(|name| variables.get(name)) {
        secrets.learn(key);
    }
}
