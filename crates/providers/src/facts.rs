//! Context sizes, prices and abilities, from models.dev.
//!
//! An extract is its date on one line, then a line for each model: provider, id and facts as JSON,
//! with tabs between. A look-up parses one line, so nothing is loaded ahead.

use std::{
    borrow::Cow,
    collections::{BTreeMap, BTreeSet},
    fs,
    path::{Path, PathBuf},
    sync::{Arc, LazyLock},
};

use parking_lot::Mutex;
use reqwest::Method;
use serde::Deserialize;
use serde_json::{Value, json, value::RawValue};
use tiller_protocol::{CatalogInfo, Day, Error, ErrorCode, ModelFacts, ModelInfo, Price, Result, Text, Usage, text};

use crate::{
    catalog::{CATALOG, Entry},
    failure::{Failure, FailureKind},
    http::{self, Http},
    wire::LenientJson,
};

const BUNDLED: &str = include_str!("../data/models.tsv");

static FAMILIES: LazyLock<Families> =
    LazyLock::new(|| toml_edit::de::from_str(include_str!("../data/families.toml")).expect("the families are valid"));

#[derive(Deserialize)]
struct Families {
    families: Vec<ModelFamily>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ModelFamily {
    names: Vec<String>,
    facts: ModelFacts,
}

pub(crate) struct Facts {
    file: PathBuf,
    table: Mutex<Option<Arc<FactTable>>>,
    last_try: Mutex<Option<Day>>,
}

struct FactTable {
    updated: Day,
    text: Cow<'static, str>,
}

impl Facts {
    pub fn new(home: &Path) -> Self {
        Self { file: home.join("models.tsv"), table: Mutex::default(), last_try: Mutex::default() }
    }

    pub fn of(&self, provider: &str, model: &str) -> Option<ModelFacts> {
        let table = self.table();
        let (_, rest) = table.text.split_once(&format!("\n{provider}\t{model}\t"))?;
        serde_json::from_str(rest.lines().next()?).ok()
    }

    pub fn models(&self, provider: &str) -> Vec<ModelInfo> {
        let model = |line: &str| {
            let (id, facts) = line.strip_prefix(provider)?.strip_prefix('\t')?.split_once('\t')?;
            Some(ModelInfo { id: id.into(), facts: serde_json::from_str(facts).ok()? })
        };
        self.table().text.lines().filter_map(model).collect()
    }

    pub fn info(&self) -> CatalogInfo {
        let table = self.table();
        CatalogInfo { updated: table.updated, models: table.text.lines().count() as u32 - 1 }
    }

    /// True once a day at most, and only while the extract is from an earlier day.
    pub fn claim_refresh(&self) -> bool {
        let today = Day::today();
        self.last_try.lock().replace(today) != Some(today) && self.table().updated < today
    }

    pub async fn refresh(&self, http: &Http, url: &str) -> Result<()> {
        let fetch = async {
            let body = http::bytes(http.request(Method::GET, http::parse(url)?)?).await?;
            FactTable::of_api(&body)
                .ok_or_else(|| Failure::new(FailureKind::NotAnApi, text!("catalog-lists-no-models")))
        };
        let failed = |cause: Text| {
            let message = text!("prices-not-refreshed", url, cause);
            Error::new(ErrorCode::Provider, message)
        };
        let table = fetch.await.map_err(|failure: Failure| failed(failure.detail))?;
        let file = self.file.clone();
        let text = table.text.to_string();
        let saved = tiller_io::blocking(move || Ok(tiller_io::write_atomic(file, text))).await?;
        saved.map_err(|cause| failed(Text::verbatim(cause.to_string())))?;
        *self.table.lock() = Some(Arc::new(table));
        Ok(())
    }

    /// The newer of the bundled extract and the refreshed one.
    fn table(&self) -> Arc<FactTable> {
        let load = || {
            let bundled = FactTable::parse(BUNDLED.into()).expect("the bundled extract has a date");
            let saved = fs::read_to_string(&self.file).ok().and_then(|text| FactTable::parse(text.into()));
            Arc::new(saved.filter(|saved| saved.updated >= bundled.updated).unwrap_or(bundled))
        };
        self.table.lock().get_or_insert_with(load).clone()
    }
}

impl FactTable {
    fn parse(text: Cow<'static, str>) -> Option<Self> {
        Some(Self { updated: text.lines().next()?.parse().ok()?, text })
    }

    /// Keeps the built-in providers' models that write text.
    fn of_api(body: &[u8]) -> Option<Self> {
        let providers: BTreeMap<String, &RawValue> = serde_json::from_slice(body).ok()?;
        let wanted: BTreeSet<_> = CATALOG.values().flat_map(Entry::all_facts).collect();
        let mut lines = String::new();
        for (name, provider) in providers.iter().filter(|(name, _)| wanted.contains(name)) {
            let provider: Value = serde_json::from_str(provider.get()).ok()?;
            for (id, model) in provider["models"].as_object().into_iter().flatten() {
                if has_modality(model, "output", "text") && !id.contains(char::is_control) {
                    lines += &format!("{name}\t{id}\t{}\n", without_nulls(json!(read_model(model))));
                }
            }
        }
        let updated = Day::today();
        (!lines.is_empty()).then(|| Self { updated, text: format!("{updated}\n{lines}").into() })
    }
}

fn has_modality(model: &Value, direction: &str, modality: &str) -> bool {
    model["modalities"][direction].items().iter().any(|listed| listed == modality)
}

/// The catalog's costs have more fields than a price in the settings may.
fn read_price(cost: &Value) -> Option<Price> {
    let [input, output, cache_read, cache_write] =
        ["input", "output", "cache_read", "cache_write"].map(|field| cost[field].as_f64());
    Some(Price { input: input?, output: output?, cache_read, cache_write })
}

fn read_model(model: &Value) -> ModelFacts {
    let limit = &model["limit"];
    let cost = &model["cost"];
    // Of several tiers, the dearest counts from the first threshold: a budget errs on the safe side.
    let (long_price, long_after_tokens) = match (cost["tiers"].items(), &cost["context_over_200k"]) {
        ([], Value::Null) => (None, None),
        ([], price) => (read_price(price), Some(200_000)),
        (tiers @ [.., last], _) => (read_price(last), tiers[0]["tier"]["size"].size()),
    };
    ModelFacts {
        name: model["name"].as_str().map(Into::into),
        context_tokens: limit["input"].size().or(limit["context"].size()),
        output_tokens: limit["output"].size(),
        price: read_price(cost),
        long_price,
        long_after_tokens,
        images: Some(has_modality(model, "input", "image")),
        tools: model["tool_call"].as_bool(),
        reasoning: model["reasoning"].as_bool(),
        apply_patch: None,
        deprecated: (model["status"] == "deprecated").then_some(true),
    }
}

fn without_nulls(value: Value) -> Value {
    let Value::Object(fields) = value else { return value };
    let given = fields.into_iter().filter(|(_, value)| !value.is_null());
    given.map(|(name, value)| (name, without_nulls(value))).collect()
}

/// What holds for a model whoever serves it, and models.dev does not say.
pub(crate) fn of_family(model: &str) -> ModelFacts {
    let model = model.to_lowercase();
    let starts_a_part = |start: usize| start == 0 || model[..start].ends_with(['/', '.', ':']);
    let is_named = |name: &String| model.match_indices(name).any(|(start, _)| starts_a_part(start));
    let families = FAMILIES.families.iter().filter(|family| family.names.iter().any(is_named));
    families.map(|family| family.facts.clone()).fold(ModelFacts::default(), overlay)
}

/// `top`, with its gaps filled from `base`.
pub(crate) fn overlay(top: ModelFacts, base: ModelFacts) -> ModelFacts {
    let priced = if top.price.is_some() { &top } else { &base };
    ModelFacts {
        price: priced.price,
        long_price: priced.long_price,
        long_after_tokens: priced.long_after_tokens,
        name: top.name.or(base.name),
        context_tokens: top.context_tokens.or(base.context_tokens),
        output_tokens: top.output_tokens.or(base.output_tokens),
        images: top.images.or(base.images),
        tools: top.tools.or(base.tools),
        reasoning: top.reasoning.or(base.reasoning),
        apply_patch: top.apply_patch.or(base.apply_patch),
        deprecated: top.deprecated.or(base.deprecated),
    }
}

/// The cost of `usage` in US dollars, unless the price is unknown.
pub(crate) fn cost(facts: &ModelFacts, usage: Usage) -> Option<f64> {
    let long = facts.long_after_tokens.is_some_and(|tokens| usage.input_tokens > tokens.into());
    let price = facts.long_price.filter(|_| long).or(facts.price)?;
    let cached = usage.cache_read_tokens + usage.cache_write_tokens;
    let items = [
        (usage.input_tokens.saturating_sub(cached), price.input),
        (usage.cache_read_tokens, price.cache_read.unwrap_or(price.input)),
        (usage.cache_write_tokens, price.cache_write.unwrap_or(price.input)),
        (usage.output_tokens, price.output),
    ];
    Some(items.iter().map(|(tokens, price)| *tokens as f64 * price).sum::<f64>() / 1e6)
}
