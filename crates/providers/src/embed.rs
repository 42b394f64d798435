//! Turns texts into vectors.

use reqwest::Method;
use serde::Deserialize;
use serde_json::{Value, json};
use tiller_protocol::{Error, ErrorCode, ModelChoice, Origin, Protocol, Result, Settings, Usage, text};

use crate::{
    Providers, Watcher,
    auth::Credential,
    dispatch::{Call, Timeouts},
    facts::cost,
    failure::{Failure, FailureKind},
    http,
    route::Route,
    wire::{LenientJson, segment},
};

const BATCH: usize = 64;

#[derive(Debug)]
pub struct Embeddings {
    /// Vectors of different models must never be compared.
    pub origin: Origin,
    /// One for each text, in order.
    pub vectors: Vec<Vec<f32>>,
    pub usage: Option<Usage>,
    pub cost_usd: Option<f64>,
}

impl Providers {
    /// Turns texts into vectors. Only routes to the same model as the first stand in for it.
    pub async fn embed(
        &self,
        settings: &Settings,
        choice: &ModelChoice,
        texts: &[String],
        watcher: &mut impl Watcher,
    ) -> Result<Embeddings> {
        let origin = self.routes(settings, choice)?.sound.remove(0).origin;
        if origin.protocol == Protocol::Anthropic {
            let message = text!("makes-no-embeddings", origin);
            return Err(Error::new(ErrorCode::NoModel, message));
        }
        let mut all = Embeddings { origin, vectors: Vec::new(), usage: Some(Usage::default()), cost_usd: Some(0.0) };
        let size = batch_size(all.origin.protocol);
        for texts in texts.chunks(size) {
            let mut routes = self.keyed_routes(settings, choice).await?;
            routes
                .sound
                .retain(|Route { origin, .. }| origin.model == all.origin.model && batch_size(origin.protocol) >= size);
            let previous = Some(all.origin.clone());
            let mut call = Embed { providers: self, texts };
            let batch = self.dispatch(settings, routes, previous, &mut call, watcher).await?;
            all.origin = batch.origin;
            all.vectors.extend(batch.vectors);
            all.cost_usd = all.cost_usd.zip(batch.cost_usd).map(|(sum, more)| sum + more);
            all.usage = all.usage.zip(batch.usage).map(|(mut sum, more)| {
                sum += more;
                sum
            });
        }
        Ok(all)
    }
}

fn batch_size(protocol: Protocol) -> usize {
    match protocol {
        Protocol::Chat | Protocol::Responses | Protocol::Gemini => BATCH,
        Protocol::Vertex | Protocol::Bedrock => 1,
        Protocol::Anthropic => 0,
    }
}

struct Embed<'a> {
    providers: &'a Providers,
    texts: &'a [String],
}

impl Call for Embed<'_> {
    type Output = Embeddings;

    async fn send(
        &mut self,
        route: &Route<'_>,
        credential: &Credential,
        timeouts: Timeouts,
        _: &mut impl Watcher,
    ) -> Result<Embeddings, Failure> {
        let (path, body) = write(&route.origin, self.texts);
        let body = body.to_string().into();
        let request = self.providers.request(&route.target, credential, Method::POST, &path, body)?;
        let answer = http::json(request.timeout(timeouts.idle)).await?;
        let (vectors, tokens) = read(route.origin.protocol, &answer);
        let vectors: Option<Vec<Vec<f32>>> = vectors.into_iter().map(|vector| Vec::deserialize(vector).ok()).collect();
        let vectors = vectors.filter(|vectors| vectors.len() == self.texts.len());
        let usage = tokens.as_u64().map(|input_tokens| Usage { input_tokens, ..Usage::default() });
        Ok(Embeddings {
            origin: route.origin.clone(),
            vectors: vectors.ok_or_else(|| Failure::new(FailureKind::NotAnApi, text!("vectors-missing")))?,
            usage,
            cost_usd: usage.and_then(|usage| cost(&route.facts, usage)),
        })
    }
}

/// The request's path and body.
fn write(Origin { model, protocol, .. }: &Origin, texts: &[String]) -> (String, Value) {
    let name = segment(model);
    match protocol {
        Protocol::Gemini => {
            let request = |text| json!({"model": format!("models/{model}"), "content": {"parts": [{"text": text}]}});
            let requests: Value = texts.iter().map(request).collect();
            (format!("/models/{name}:batchEmbedContents"), json!({"requests": requests}))
        }
        Protocol::Vertex => (format!("/models/{name}:predict"), json!({"instances": [{"content": texts[0]}]})),
        // The form that Titan's models take.
        Protocol::Bedrock => (format!("/model/{name}/invoke"), json!({"inputText": texts[0]})),
        _ => ("/embeddings".into(), json!({"model": model, "input": texts})),
    }
}

/// The vectors, and the count of tokens.
fn read(protocol: Protocol, answer: &Value) -> (Vec<&Value>, &Value) {
    match protocol {
        Protocol::Gemini => {
            let vectors = answer["embeddings"].items().iter().map(|embedding| &embedding["values"]);
            (vectors.collect(), &answer["usageMetadata"]["promptTokenCount"])
        }
        Protocol::Vertex => {
            let only = &answer["predictions"][0]["embeddings"];
            (vec![&only["values"]], &only["statistics"]["token_count"])
        }
        Protocol::Bedrock => (vec![&answer["embedding"]], &answer["inputTextTokenCount"]),
        _ => {
            let mut items: Vec<_> = answer["data"].items().iter().collect();
            items.sort_by_key(|item| item["index"].count());
            (items.iter().map(|item| &item["embedding"]).collect(), &answer["usage"]["prompt_tokens"])
        }
    }
}
