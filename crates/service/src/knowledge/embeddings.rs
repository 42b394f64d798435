//! Asks the person's provider for vectors, in the background. No search waits for them.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use tiller_knowledge::Vectors;
use tiller_protocol::{Error, ErrorCode, ModelChoice, Result, Settings, Topic};
use tiller_providers::{EMBEDDING_ROLE, Unwatched};

use super::Reader;
use crate::Service;

const BATCH: usize = 64;

/// The route that vectors come from, which is also the name of their cache.
pub fn model(settings: &Settings) -> Option<String> {
    settings.roles.get(EMBEDDING_ROLE)?.first().cloned()
}

impl Service {
    /// A headless command makes no model call of its own accord, so it only uses what is cached.
    pub(super) fn embed_soon(&self, reader: &Reader, query: &str, done: Arc<AtomicBool>) {
        if reader.embedder.is_some() && self.0.host.attended {
            let (service, reader, query) = (self.clone(), reader.clone(), query.to_owned());
            tokio::spawn(async move {
                match service.embed(&reader, &query).await {
                    Ok(0) => {}
                    Ok(_) => {
                        done.store(true, Ordering::Relaxed);
                        service.store().announce(tiller_store::Change::Topic(Topic::Knowledge));
                    }
                    Err(error) => tracing::warn!("embedding: {error}"),
                }
            });
        }
    }

    /// Embeds the notes that have no vector yet, and the query. It tells how many texts that was.
    pub async fn embed(&self, reader: &Reader, query: &str) -> Result<usize> {
        let (_alone, settings, query) = (self.0.shelves.embedding.lock().await, self.settings()?, Vectors::text(query));
        let Some(model) = reader.embedder.clone().filter(|known| Some(known) == model(&settings).as_ref()) else {
            let message = "No model makes embeddings. Give the `embedding` role one in the settings.";
            return Err(Error::new(ErrorCode::NoModel, message));
        };
        let missing = reader.visit(move |stock| {
            stock.library.refresh();
            let vectors = stock.vectors.as_mut()?;
            let query = Some(query)
                .filter(|query| !query.is_empty() && !vectors.has(query) && !stock.library.paths().is_empty());
            Some(query.into_iter().chain(vectors.survey(&stock.library)).collect::<Vec<_>>())
        });
        let (missing, engine) = (missing.await?.unwrap_or_default(), self.engine());
        let masker = engine.masker().await;
        for texts in missing.chunks(BATCH).map(<[_]>::to_vec) {
            let clean: Vec<_> = texts.iter().map(|text| masker.mask(text).into_owned()).collect();
            let role = ModelChoice::Role { role: EMBEDDING_ROLE.into() };
            let made = engine.providers.embed(&settings, &role, &clean, &mut Unwatched).await?;
            if !model.ends_with(&made.origin.model) {
                return Err(Error::new(
                    ErrorCode::NoModel,
                    format!("{model} cannot be used. Mend the `embedding` role's first route."),
                ));
            }
            let added =
                reader.visit(move |stock| stock.vectors.as_mut().map(|vectors| vectors.add(&texts, made.vectors)));
            added
                .await?
                .transpose()
                .map_err(|cause| Error::new(ErrorCode::Storage, format!("Vectors cannot be cached: {cause}")))?;
        }
        Ok(missing.len())
    }
}
