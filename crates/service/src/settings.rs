//! Finds the settings that load and still have no effect, because a name in them matches nothing.
//!
//! These are warnings, unlike an unknown key: removing a provider or a role leaves such names behind.

use tiller_connectors::lsp::LANGUAGES;
use tiller_protocol::{Check, Health, ROLES, Settings, spelling};

use crate::Service;

impl Service {
    /// The doctor's view of `config.toml`, `mcp.json` and `hooks.json`.
    pub(crate) fn settings_check(&self) -> Check {
        let check =
            |health, detail: String| Check { name: "settings".into(), health, detail: detail.into(), mend: None };
        let settings = match self.settings() {
            Ok(settings) => settings,
            Err(error) => return check(Health::Failed, error.to_string()),
        };
        let (blocks_calls, problems) = self.own_connector_problems();
        let problems = [problems, warnings(&settings)].concat();
        match (blocks_calls, problems.is_empty()) {
            (true, _) => check(Health::Failed, problems.join("\n")),
            (false, false) => check(Health::Warning, problems.join("\n")),
            (false, true) => check(Health::Ok, self.store().settings().path().display().to_string()),
        }
    }
}

pub(crate) fn warnings(settings: &Settings) -> Vec<String> {
    let languages: Vec<_> = LANGUAGES.iter().map(|language| language.name).collect();
    let roles: Vec<_> = ROLES.into_iter().chain(settings.roles.keys().map(String::as_str)).collect();
    let mut warnings = unmatched("language_servers", settings.language_servers.keys(), &languages);
    warnings.extend(unmatched("efforts", settings.efforts.keys(), &roles));
    // The catalog is loaded only for someone who needs it.
    if !settings.budgets.providers.is_empty() {
        let providers = tiller_providers::provider_ids(settings);
        warnings.extend(unmatched("budgets.providers", settings.budgets.providers.keys(), &providers));
    }
    warnings
}

/// A warning for each of `names`, the keys of `table`, that is not known.
pub(crate) fn unmatched<'a>(table: &str, names: impl Iterator<Item = &'a String>, known: &[&str]) -> Vec<String> {
    let warn = |name: &String| {
        // All of a catalog's or a server's names would drown the message.
        let why = spelling::unknown(name, spelling::likely(name, known).as_slice());
        format!("A key under [{table}] in config.toml has no effect: {why}.")
    };
    names.filter(|name| !known.contains(&name.as_str())).map(warn).collect()
}
