//! Which models a provider has, and which servers run on this machine.

use std::{collections::BTreeMap, time::Duration};

use bytes::Bytes;
use futures_util::future::join_all;
use reqwest::Method;
use serde_json::Value;
use tiller_protocol::{AccountRef, CatalogInfo, LocalServer, ModelFacts, ModelInfo, Protocol, Result, Settings, text};

use crate::{
    Providers,
    catalog::CATALOG,
    facts::overlay,
    failure::{Failure, FailureKind},
    http,
    target::{Target, shown},
    wire::LenientJson,
};

const PROBE_TIMEOUT: Duration = Duration::from_millis(1500);

impl Providers {
    /// Asks the provider where it has a list, and the catalog otherwise. `provider` may name an
    /// account.
    pub async fn models(&self, settings: &Settings, provider: &str) -> Result<Vec<ModelInfo>> {
        let target = self.keyed_target(settings, AccountRef::parse(provider)).await?;
        let listed = if has_list(&target) { self.live_models(&target).await? } else { self.known_models(&target) };
        let own = target.own.models.keys().map(|id| (id.clone(), ModelFacts::default()));
        let all: BTreeMap<_, _> = own.chain(listed.into_iter().map(|model| (model.id, model.facts))).collect();
        let describe =
            |(id, listed): (String, _)| ModelInfo { facts: overlay(self.model_facts(&target, &id), listed), id };
        Ok(all.into_iter().map(describe).collect())
    }

    pub async fn discover(&self, settings: &Settings) -> Vec<LocalServer> {
        let wanted = |id| settings.catalog.discover.as_ref().is_none_or(|ids| ids.contains(id));
        let local = CATALOG.iter().filter(|(id, entry)| entry.local && wanted(*id));
        let probes: Vec<_> = local.map(|(id, _)| self.probe(settings, id)).collect();
        join_all(probes).await.into_iter().flatten().collect()
    }

    async fn probe(&self, settings: &Settings, id: &str) -> Option<LocalServer> {
        let target = self.target(settings, AccountRef::parse(id)).ok()?;
        let models = tokio::time::timeout(PROBE_TIMEOUT, self.models(settings, id)).await.ok()?.ok()?;
        let base_url = shown(&target.base_url().ok()?).into();
        Some(LocalServer { provider: id.into(), name: target.name().into(), base_url, models })
    }

    pub fn catalog_info(&self) -> CatalogInfo {
        self.facts.info()
    }

    pub async fn refresh_catalog(&self, settings: &Settings) -> Result<CatalogInfo> {
        self.facts.refresh(&self.http, &settings.catalog.url).await?;
        Ok(self.facts.info())
    }

    pub(crate) fn known_models(&self, target: &Target) -> Vec<ModelInfo> {
        let mut models = target.facts_name().map(|name| self.facts.models(name)).unwrap_or_default();
        models.retain(|model| model.id.starts_with(&target.entry.only));
        models
    }

    pub(crate) async fn live_models(&self, target: &Target<'_>) -> Result<Vec<ModelInfo>> {
        target.base_url()?;
        let path = match target.protocol {
            Protocol::Anthropic => "/models?limit=1000",
            Protocol::Gemini => "/models?pageSize=1000",
            _ => "/models",
        };
        let ask = async {
            let credential = self.credential(target).await?;
            let answer = http::json(self.request(target, &credential, Method::GET, path, Bytes::new())?).await?;
            // An Ollama without models says `"data": null`.
            let list = [&answer["data"], &answer["models"], &answer].into_iter().find_map(Value::as_array);
            match list {
                Some(list) => Ok(list.iter().filter_map(read_model).collect()),
                None if answer["object"] == "list" => Ok(Vec::new()),
                None => Err(Failure::new(FailureKind::NotAnApi, text!("no-model-list"))),
            }
        };
        ask.await.map_err(|failure| self.explain(target, "", &failure))
    }
}

pub(crate) fn has_list(target: &Target) -> bool {
    !target.entry.unlisted && !matches!(target.protocol, Protocol::Vertex | Protocol::Bedrock)
}

fn read_model(model: &Value) -> Option<ModelInfo> {
    let id = model["id"].as_str().or_else(|| model["name"].as_str()?.strip_prefix("models/"))?;
    let name = ["display_name", "displayName", "name"].iter().find_map(|field| model[field].as_str());
    let sizes = ["context_length", "context_window", "max_model_len", "max_input_tokens", "inputTokenLimit"];
    let context_tokens = sizes.iter().find_map(|field| model[field].size());
    let facts = ModelFacts { name: name.map(Into::into), context_tokens, ..ModelFacts::default() };
    Some(ModelInfo { id: id.into(), facts })
}
