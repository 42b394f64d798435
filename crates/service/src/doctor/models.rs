//! The doctor's checks of models and routes.

use std::{collections::BTreeSet, time::Duration};

use futures_util::future::join_all;
use tiller_protocol::{AccountRef, Check, ErrorCode, Health, KeySource, Role, RoutingChoice, Settings};

use super::sound;
use crate::Service;

const PATIENCE: Duration = Duration::from_secs(10);

impl Service {
    /// None of them costs money.
    pub(super) async fn model_checks(&self) -> Vec<Check> {
        let Ok(settings) = self.settings() else { return Vec::new() };
        let roles = self.engine().providers.roles(&settings);
        let catalog = self.engine().providers.catalog_info();
        let mut checks = self.provider_checks(&settings).await;
        checks.extend(roles.iter().filter_map(role_check));
        checks.push(sound(
            "catalog",
            format!("Sizes and prices of {} models, from {}.", catalog.models, catalog.updated),
        ));
        if let Some(latest) = self.store().routing_choices().await.unwrap_or_default().first() {
            checks.push(sound("routing", format!("Latest: {}", describe(latest))));
        }
        checks
    }

    /// A provider is asked only if the settings name it. A key that merely lies about is not sent.
    async fn provider_checks(&self, settings: &Settings) -> Vec<Check> {
        let routes = settings.roles.values().flatten();
        let bound = routes.filter_map(|route| route.trim().split(['/', ':']).next());
        let named: BTreeSet<_> = bound.chain(settings.providers.keys().map(String::as_str)).collect();
        let (mut asked, mut idle) = (Vec::new(), Vec::new());
        for provider in self.engine().providers.list(settings).await.unwrap_or_default() {
            let has_key = !matches!(provider.key, KeySource::Missing | KeySource::NotNeeded);
            let id = |account| AccountRef { provider: provider.id.clone(), account };
            if named.contains(&*provider.id) {
                asked.extend((has_key || provider.accounts.is_empty()).then(|| id(None)));
                asked.extend(provider.accounts.iter().map(|account| id(Some(account.name.clone()))));
            } else if has_key {
                let detail = format!("It has a key, but no role. `tiller provider test {}` tries it.", provider.id);
                idle.push(sound(&format!("provider {}", provider.id), detail));
            }
        }
        let asked: Vec<_> = asked.into_iter().map(|id| self.account_check(settings, id)).collect();
        [join_all(asked).await, idle].concat()
    }

    async fn account_check(&self, settings: &Settings, id: AccountRef) -> Check {
        let reached = tokio::time::timeout(PATIENCE, self.engine().providers.reach(settings, id.clone()));
        let (health, detail) = match reached.await {
            Ok(Ok(Some(models))) => (Health::Ok, format!("It answers. Models listed: {models}.")),
            Ok(Ok(None)) => (Health::Ok, format!("It has credentials. `tiller provider test {id}` tries them.")),
            // An outage passes, and is not a fault of the set-up.
            Ok(Err(error)) if error.code == ErrorCode::Provider => (Health::Warning, error.to_string()),
            Ok(Err(error)) => (Health::Failed, error.to_string()),
            Err(_) => (Health::Warning, format!("It did not answer in {PATIENCE:?}. Check the network.")),
        };
        Check { health, ..sound(&format!("provider {id}"), detail) }
    }
}

fn role_check(Role { name, routes, .. }: &Role) -> Option<Check> {
    let check = |health, detail: String| Check { health, ..sound(&format!("role {name}"), detail) };
    let warnings: Vec<_> = routes.iter().filter_map(|it| it.warning.as_deref()).collect();
    let routes: Vec<_> = routes.iter().map(|it| it.route.as_str()).collect();
    match (&routes[..], &warnings[..]) {
        ([], _) if name == "default" => Some(Check {
            mend: Some("Choose one in Settings, or run `tiller provider bind default PROVIDER/MODEL`.".into()),
            ..check(Health::Warning, "No model is chosen.".into())
        }),
        ([], _) => None,
        (_, []) => Some(check(Health::Ok, routes.join(", then "))),
        _ => Some(check(Health::Warning, warnings.join(" "))),
    }
}

pub(super) fn describe(RoutingChoice { time, session, origin, reason }: &RoutingChoice) -> String {
    let answered = origin.as_ref().map(|origin| format!("{origin} answered."));
    format!("{:.0} {session} {}", time.0, answered.as_deref().or(reason.as_deref()).unwrap_or_default())
}
