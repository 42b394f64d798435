//! The providers and their accounts, as a person sees and tests them.

use std::collections::BTreeSet;

use tiller_protocol::{
    Account, AccountRef, AccountTest, Error, KeySource, ModelChoice, Part, Provider, Result, Settings, TestAccount,
    Text, text,
};
use tokio::time::Instant;

use crate::{
    ChatMessage, Conversation, Providers, Unwatched,
    catalog::CATALOG,
    models::has_list,
    reply::ReplyCall,
    route::{Routes, parse_route},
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
        let mut providers = Vec::new();
        for id in CATALOG.keys().chain(settings.providers.keys()).collect::<BTreeSet<_>>() {
            let target = self.target(settings, AccountRef { provider: id.clone(), account: None })?;
            let mut accounts = Vec::new();
            for name in target.own.accounts.keys() {
                let other = self.target(settings, AccountRef { provider: id.clone(), account: Some(name.clone()) })?;
                let key = self.key_source(&other).await?;
                accounts.push(Account { name: name.clone(), key, region: other.account.region });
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
                accounts,
                regions: target.entry.regions.iter().map(|region| region.id.clone()).collect(),
                needs_project: target.template().contains("{project}"),
                local: target.entry.local,
                sign_in: target.entry.key_page.is_some() || target.own.oauth.is_some(),
                problem: url.err().or(target.quirks("").err()).map(|error| error.message),
                region: target.account.region,
            });
        }
        Ok(providers)
    }

    /// Asks a model for one word, since many providers list their models to anyone. Only when no
    /// model is known does it ask for the list.
    pub async fn test(&self, settings: &Settings, test: TestAccount) -> Result<AccountTest> {
        let target = self.target(settings, test.account)?;
        self.forget(&target.id);
        let model = test.model.or_else(|| self.model_to_test(settings, &target));
        let start = Instant::now();
        match &model {
            Some(model) => {
                let mut once = settings.clone();
                once.routing.retries = 0;
                let routes = Routes { sound: vec![self.route(target, model, None)?], broken: Vec::new() };
                let conversation = &mut Conversation::default();
                conversation.push(ChatMessage::User(vec![Part::Text { text: "Say only: OK".into() }]));
                self.dispatch(&once, routes, None, &mut ReplyCall { providers: self, conversation }, &mut Unwatched)
                    .await?;
            }
            None if has_list(&target) => drop(self.live_models(&target).await?),
            None => {
                return Err(Error::bad_input(text!("name-model-to-test", name = target.name())));
            }
        }
        Ok(AccountTest { model, duration_ms: start.elapsed().as_millis() as u32 })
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

    /// Drops what is remembered of an account, as when its key has changed.
    pub fn forget(&self, id: &AccountRef) {
        self.credentials.forget(id);
        self.breaker.reset(id);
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

    /// The model to test an account with: one that a role uses, or else the cheapest.
    fn model_to_test(&self, settings: &Settings, target: &Target) -> Option<String> {
        let roles = settings.roles.iter().filter(|(role, _)| *role != "embedding");
        let bound = roles.flat_map(|(_, routes)| routes).find_map(|route| match parse_route(route) {
            Ok(ModelChoice::Named { provider, model }) => {
                (AccountRef::parse(&provider).provider == target.id.provider).then_some(model)
            }
            _ => None,
        });
        bound.or_else(|| {
            let models = self.known_models(target).into_iter();
            let current = models.filter(|model| model.facts.tools == Some(true) && model.facts.deprecated.is_none());
            let priced = current.map(|model| (model.facts.price.map_or(f64::MAX, |price| price.output), model.id));
            priced.min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, id)| id)
        })
    }
}
