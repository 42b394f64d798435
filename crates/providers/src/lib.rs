//! Model providers: the catalog, the wire protocols, and the one door for every model call.

mod catalog;
mod conversation;
mod draft;
mod exchange;
mod failure;
mod http;
mod images;
mod shape;
mod stream;
mod target;
mod wire;

use std::{collections::BTreeSet, sync::Arc, time::Duration};

pub use conversation::{Conversation, Message};
pub use images::admit_image;
use reqwest::Method;
pub use target::{key_variables, parse_choice};
use tiller_protocol::{
    LocalServer, ModelChoice, ModelInfo, Opaque, Origin, Provider, Reply, Result, Settings,
    StopReason,
};
use tiller_secrets::Secrets;
use tiller_store::Store;
use tokio::time::Instant;

use crate::{
    catalog::CATALOG, draft::Draft, failure::Fault, shape::Shape, target::Target, wire::Fields,
};

/// What a call is doing. The reasons are sentences for the transcript.
#[derive(Debug)]
pub enum Progress<'a> {
    /// A request goes out: forget the text so far.
    Attempt(&'a Origin),
    Text(&'a str),
    Reasoning(&'a str),
    Retry { reason: String },
    Switch { reason: String },
}

pub trait Watcher: Send {
    fn progress(&mut self, progress: Progress<'_>);

    /// Asked before every request, retries too. An error ends the call unchanged.
    fn admit(&mut self, origin: &Origin) -> impl Future<Output = Result<()>> + Send;
}

pub struct Providers {
    store: Store,
    secrets: Arc<Secrets>,
    http: http::Http,
}

impl Providers {
    pub fn new(store: Store, secrets: Arc<Secrets>) -> Self {
        Self { store, secrets, http: http::Http::default() }
    }

    pub fn check(&self, settings: &Settings, choice: &ModelChoice) -> Result<()> {
        Target::of(settings, choice).map(drop)
    }

    pub async fn reply(
        &self,
        settings: &Settings,
        choice: &ModelChoice,
        conversation: &mut Conversation,
        watcher: &mut impl Watcher,
    ) -> Result<Reply> {
        let (target, model) = Target::of(settings, choice)?;
        let key = self.key(&target).await?;
        let origin =
            Origin { provider: target.id.clone(), account: None, model, protocol: target.protocol };
        let wire = wire::of(target.protocol);
        let mut retries = 0;
        loop {
            watcher.admit(&origin).await?;
            watcher.progress(Progress::Attempt(&origin));
            let mut omit = conversation.refused_by(&origin);
            let shape = Shape { quirks: target.quirks.clone(), omit, ..Shape::default() };
            let body = conversation.body(&origin, &shape, self.store.blobs());
            let request = self
                .request(&target, key.as_ref(), Method::POST, &wire.path(&origin.model))
                .map_err(|failure| target.explain(&failure))?;
            let mut report = |progress: Progress<'_>| watcher.progress(progress);
            let mut draft = Draft::new(&mut report);
            let start = Instant::now();
            let read = stream::read(request.body(body.bytes), wire, target.idle, &mut draft).await;
            let failure = match read {
                Ok(first) => {
                    return Ok(Reply {
                        origin,
                        stop: draft.stop.unwrap_or(StopReason::Finished),
                        usage: draft.usage,
                        cost_usd: draft.cost_usd,
                        parts: draft.into_parts(),
                        request: Some(body.hash),
                        first_token_ms: first.map(|time| (time - start).as_millis() as u32),
                        duration_ms: start.elapsed().as_millis() as u32,
                        shape: serde_json::to_value(shape).ok().map(Opaque),
                    });
                }
                Err(failure) => failure,
            };
            let mut error = target.explain(&failure);
            error.message = self.secrets.redact(&error.message).to_string();
            match failure.fault {
                Fault::Image => omit.images = conversation.images(),
                Fault::Reasoning => omit.reasoning = conversation.messages().len(),
                _ => {}
            }
            let wait = if omit != shape.omit {
                conversation.note_refused(&origin, omit);
                Duration::ZERO
            } else if failure.is_passing() && retries < 3 {
                retries += 1;
                failure.retry_after.unwrap_or(Duration::from_millis(125 << retries))
            } else {
                return Err(error);
            };
            watcher.progress(Progress::Retry { reason: format!("{error} Trying again.") });
            tokio::time::sleep(wait).await;
        }
    }

    pub async fn list(&self, settings: &Settings) -> Result<Vec<Provider>> {
        let mut providers = Vec::new();
        for id in CATALOG.keys().chain(settings.providers.keys()).collect::<BTreeSet<_>>() {
            let target = Target::named(settings, id)?;
            providers.push(Provider {
                key: self.key_source(&target).await?,
                built_in: CATALOG.contains_key(id),
                id: target.id,
                name: target.name,
                protocol: target.protocol,
                base_url: target.base_url.into(),
                key_variables: target.keys,
            });
        }
        Ok(providers)
    }

    pub async fn models(&self, settings: &Settings, provider: &str) -> Result<Vec<ModelInfo>> {
        let target = Target::named(settings, provider)?;
        let key = self.key(&target).await?;
        let list =
            async { http::json(self.request(&target, key.as_ref(), Method::GET, "/models")?).await };
        let list = list.await.map_err(|failure| target.explain(&failure))?;
        let ids = list["data"].items().iter().map(|model| model["id"].text().into());
        Ok(ids.map(|id| ModelInfo { id, name: None, context_tokens: None }).collect())
    }

    pub async fn discover(&self, settings: &Settings) -> Vec<LocalServer> {
        let mut servers = Vec::new();
        for target in CATALOG.keys().filter_map(|id| Target::named(settings, id).ok()) {
            if http::is_local(&target.base_url)
                && let Ok(models) = self.models(settings, &target.id).await
            {
                let Target { id, name, base_url, .. } = target;
                servers.push(LocalServer { provider: id, name, base_url: base_url.into(), models });
            }
        }
        servers
    }
}
