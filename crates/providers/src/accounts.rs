//! The providers and their accounts, as a person sees them.

use std::collections::{BTreeMap, BTreeSet};

use tiller_protocol::{Account, AccountRef, Error, KeySource, Provider, Result, Settings, Text, text};

use crate::{
    Providers,
    auth::{Credential, ENDPOINT_KEY, Registration},
    catalog::CATALOG,
    models::has_list,
    target::{Target, is_name, shown},
};

/// `what` starts the sentence, as in "A role".
pub fn check_name(what: Text, name: &str) -> Result<()> {
    let message = || text!("invalid-provider-name", what, name);
    if is_name(name) { Ok(()) } else { Err(Error::bad_input(message())) }
}

impl Providers {
    /// Fails unless there can be such an account, in this region.
    pub fn check_account(&self, settings: &Settings, id: &AccountRef, region: Option<&str>) -> Result<()> {
        id.account.iter().try_for_each(|name| check_name(text!("an-account"), name))?;
        let mut target = self.target(settings, AccountRef { account: None, ..id.clone() })?;
        if let Some(region) = region {
            check_name(text!("a-region"), region)?;
            target.account.region = Some(region.into());
            if target.template().is_empty() {
                target.base_url()?;
            }
        }
        Ok(())
    }

    /// The whole catalog, and the person's own providers.
    pub async fn list(&self, settings: &Settings) -> Result<Vec<Provider>> {
        let registrations: Vec<Registration> = self.store.view(|records| records.all()).await?;
        let email = |id: &AccountRef| registrations.iter().find(|it| it.account == id.to_string())?.email.clone();
        let mut providers = Vec::new();
        for id in CATALOG.keys().chain(settings.providers.keys()).collect::<BTreeSet<_>>() {
            let target = self.target(settings, AccountRef { provider: id.clone(), account: None })?;
            let mut accounts = Vec::new();
            for name in target.own.accounts.keys() {
                let other = self.target(settings, AccountRef { provider: id.clone(), account: Some(name.clone()) })?;
                let key = self.key_source(&other).await?;
                accounts.push(Account {
                    name: name.clone(),
                    key,
                    email: email(&other.id),
                    region: other.account.region,
                });
            }
            let url = target.base_url();
            providers.push(Provider {
                id: id.clone(),
                name: target.name().into(),
                protocol: target.protocol,
                base_url: url.as_ref().map_or(&*target.entry.base_url, shown).into(),
                built_in: CATALOG.contains_key(id),
                key_variables: target.key_variables().into(),
                key: self.key_source(&target).await?,
                email: email(&target.id),
                accounts,
                regions: target.entry.regions.iter().map(|region| region.id.clone()).collect(),
                needs_project: target.template().contains("{project}"),
                local: target.entry.local,
                sign_in: target.entry.key_page.is_some() || target.can_sign_in(),
                takes_key: target.issuer().is_none(),
                plan: target.entry.plan,
                usage_page: target.entry.usage_page.clone(),
                problem: url.err().or(target.quirks("").err()).map(|error| error.message),
                region: target.account.region,
            });
        }
        Ok(providers)
    }

    /// Checks an account free of charge: that it has credentials, and that its list of models
    /// comes. It gives their number where there is a list.
    pub async fn reach(&self, settings: &Settings, id: AccountRef) -> Result<Option<usize>> {
        let target = self.target(settings, id)?;
        if has_list(&target) {
            return Ok(Some(self.live_models(&target).await?.len()));
        }
        target.base_url()?;
        self.credential(&target).await.map_err(|failure| self.explain(&target, "", &failure))?;
        Ok(None)
    }

    /// Each account's API key, under the name that it is lent by. A sign-in and a cloud's credentials are not among them,
    /// since they renew themselves on this machine.
    pub async fn api_keys(&self, settings: &Settings) -> Result<BTreeMap<String, String>> {
        let mut keys = BTreeMap::from_iter(self.environment.get(ENDPOINT_KEY).map(|key| (ENDPOINT_KEY.into(), key)));
        for provider in self.list(settings).await? {
            let others = provider.accounts.into_iter().map(|account| (Some(account.name), account.key));
            for (account, source) in others.chain([(None, provider.key)]) {
                let target = self.target(settings, AccountRef { provider: provider.id.clone(), account })?;
                if !matches!(source, KeySource::Environment | KeySource::Keychain) || target.issuer().is_some() {
                    continue;
                }
                let credential =
                    self.credential(&target).await.map_err(|failure| self.explain(&target, "", &failure))?;
                if let Credential::Key(key) = credential {
                    keys.insert(target.id.to_string(), key);
                }
            }
        }
        Ok(keys)
    }

    /// Drops what is remembered of an account, as when its key has changed.
    pub fn forget(&self, id: &AccountRef) {
        self.credentials.forget(id);
        self.breaker.reset(id);
        self.listed.forget(id);
    }

    /// An account that need not be in the settings yet. It is added to them once its sign-in has succeeded.
    pub(crate) fn target_to_be<'s>(&self, settings: &'s Settings, id: AccountRef) -> Result<Target<'s>> {
        self.target(settings, id.clone()).or_else(|_| {
            let main = self.target(settings, AccountRef { account: None, ..id.clone() })?;
            Ok(Target { id, ..main })
        })
    }

    /// The account that `id` names; or, when that is a main one without a key, the first other.
    pub(crate) async fn keyed_target<'s>(&self, settings: &'s Settings, id: AccountRef) -> Result<Target<'s>> {
        let target = self.target(settings, id.clone())?;
        match target.own.accounts.keys().next() {
            Some(other) if id.account.is_none() && self.key_source(&target).await? == KeySource::Missing => {
                self.target(settings, AccountRef { account: Some(other.clone()), ..id })
            }
            _ => Ok(target),
        }
    }
}
