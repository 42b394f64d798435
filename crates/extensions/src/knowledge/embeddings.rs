//! Asks the person's provider for vectors. No search waits for them.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use tiller_knowledge::Vectors;
use tiller_protocol::{Error, ErrorCode, ModelChoice, Result, Settings, text};
use tiller_providers::{EMBEDDING_ROLE, Unwatched};

use super::{Knowledge, Reader, reader::OpenLibrary};

const BATCH: usize = 64;

/// The route that vectors come from, which is also the name of their cache.
pub fn model(settings: &Settings) -> Option<String> {
    settings.roles.get(EMBEDDING_ROLE)?.first().cloned()
}

impl Knowledge {
    /// Sets `has_new_vector` once there are more. A headless command makes no model call of its own accord, so it only
    /// uses what is cached.
    pub(super) fn embed_in_background(&self, reader: &Reader, query: &str, has_new_vector: Arc<AtomicBool>) {
        if reader.embedding_model.is_none() || !self.sessions.host().attended {
            return;
        }
        let knowledge = self.clone();
        let reader = reader.clone();
        let query = query.to_owned();
        self.sessions.tasks().spawn_until_shutdown(async move {
            match knowledge.embed(&reader, &query).await {
                Ok(0) => {}
                Ok(_) => {
                    has_new_vector.store(true, Ordering::Relaxed);
                    knowledge.announce_change();
                }
                Err(error) => tracing::warn!("embedding: {error}"),
            }
        });
    }

    /// Embeds the notes that have no vector yet, and the query. Gives the number of texts that it embedded.
    pub async fn embed(&self, reader: &Reader, query: &str) -> Result<usize> {
        let _embedding = self.embedding.lock().await;
        let settings = self.sessions.settings()?;
        let Some(model) = model(&settings).filter(|model| Some(model) == reader.embedding_model.as_ref()) else {
            return Err(Error::new(ErrorCode::NoModel, text!("no-embedding-role")));
        };
        let query = Vectors::text(query);
        let missing = reader.with_open(move |open| texts_without_vector(open, query)).await?;
        let engine = self.sessions.engine();
        let masker = engine.masker().await;
        let role = ModelChoice::Role { role: EMBEDDING_ROLE.into() };
        for texts in missing.chunks(BATCH).map(<[_]>::to_vec) {
            let masked: Vec<_> = texts.iter().map(|text| masker.mask(text).into_owned()).collect();
            let embedded = engine.providers.embed(&settings, &role, &masked, &mut Unwatched).await?;
            if !model.ends_with(&embedded.origin.model) {
                return Err(Error::new(ErrorCode::NoModel, text!("embedding-model-unusable", model)));
            }
            let saving = reader.with_open(move |open| match &mut open.vectors {
                Some(vectors) => vectors.add(&texts, embedded.vectors),
                None => Ok(()),
            });
            saving.await?.map_err(|cause| Error::new(ErrorCode::Storage, text!("vectors-not-cached", cause)))?;
        }
        Ok(missing.len())
    }
}

fn texts_without_vector(open: &mut OpenLibrary, query: String) -> Vec<String> {
    open.library.refresh();
    let Some(vectors) = &mut open.vectors else { return Vec::new() };
    let needs_query = !query.is_empty() && !vectors.has(&query) && !open.library.paths().is_empty();
    let notes = vectors.survey(&open.library);
    needs_query.then_some(query).into_iter().chain(notes).collect()
}
