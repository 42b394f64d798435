//! Finds the settings that load and still have no effect, because a name in them matches nothing.
//!
//! These are warnings, unlike an unknown key: removing a provider or a role leaves such names behind.

use std::{future::ready, sync::Arc};

use futures_util::{FutureExt, future::BoxFuture};
use tiller_agent::{Engine, State, ToolProvider, TurnContext, TurnSetup};
use tiller_connectors::lsp::LANGUAGES;
use tiller_protocol::{EventBody, Health, NoticeKind, ROLES, Result, Settings, Text, spelling, text};

use crate::definitions::{HookDefinitions, ServerDefinitions};

#[derive(Clone)]
pub struct SettingsWarnings {
    engine: Arc<Engine>,
}

impl SettingsWarnings {
    pub(crate) fn new(engine: Arc<Engine>) -> Self {
        Self { engine }
    }

    /// How sound the person's own `config.toml`, `mcp.json` and `hooks.json` are, and all that is wrong with them.
    pub async fn check_own_files(&self) -> Result<(Health, Vec<Text>)> {
        let settings = self.engine.store.settings().get()?;
        let servers = ServerDefinitions::read(&self.engine, Vec::new()).await?;
        let hooks = HookDefinitions::read(&self.engine, Vec::new()).await?;
        let problems = [hooks.problems(false), servers.problems, warnings(&settings)].concat();
        let health = if hooks.blocks(false).next().is_some() {
            Health::Failed
        } else if problems.is_empty() {
            Health::Ok
        } else {
            Health::Warning
        };
        Ok((health, problems))
    }
}

impl ToolProvider for SettingsWarnings {
    fn provide<'a>(
        &'a self,
        turn: &'a TurnContext,
        _: &'a State,
        setup: &'a mut TurnSetup,
    ) -> BoxFuture<'a, Result<()>> {
        let notice = |warning| EventBody::notice(NoticeKind::Settings, warning);
        setup.notices.extend(warnings(&turn.settings).into_iter().map(notice));
        ready(Ok(())).boxed()
    }
}

fn warnings(settings: &Settings) -> Vec<Text> {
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
pub(crate) fn unmatched<'a>(table: &str, names: impl Iterator<Item = &'a String>, known: &[&str]) -> Vec<Text> {
    let warn = |name: &String| {
        // All of a catalog's or a server's names would drown the message.
        let why = spelling::unknown(name, spelling::likely(name, known).as_slice());
        text!("setting-without-effect", table, why)
    };
    names.filter(|name| !known.contains(&name.as_str())).map(warn).collect()
}
