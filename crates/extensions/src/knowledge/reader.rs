//! The libraries that this process has open, and the way into one.

use std::{path::PathBuf, sync::Arc, time::SystemTime};

use parking_lot::Mutex;
use tiller_io::blocking;
use tiller_knowledge::{
    Library, Location, Memories, Page, Search, Vectors,
    graphify::{self, CodeGraph},
};
use tiller_protocol::{KnowledgeHit, Memory, Result};

const MOST_OPEN: usize = 8;

/// Empty until its first use.
type LibrarySlot = Arc<Mutex<Option<OpenLibrary>>>;

/// The most recently used comes last.
#[derive(Default)]
pub(super) struct OpenLibraries(Mutex<Vec<(LibraryKey, LibrarySlot)>>);

#[derive(PartialEq)]
struct LibraryKey {
    workspace: PathBuf,
    is_trusted: bool,
}

impl OpenLibraries {
    pub fn slot(&self, location: &Location) -> LibrarySlot {
        let key = LibraryKey { workspace: location.workspace.clone(), is_trusted: location.is_trusted };
        let mut open = self.0.lock();
        let slot = match open.iter().position(|(known, _)| *known == key) {
            Some(position) => open.remove(position).1,
            None => LibrarySlot::default(),
        };
        if open.len() >= MOST_OPEN {
            open.remove(0);
        }
        open.push((key, slot.clone()));
        slot
    }
}

/// The way into a workspace's library. Making one opens nothing.
#[derive(Clone)]
pub struct Reader {
    pub(super) library: LibrarySlot,
    pub(super) location: Location,
    pub(super) cache: PathBuf,
    pub(super) watches: bool,
    /// The memories that a model may see.
    pub(super) memories: Arc<Vec<Memory>>,
    pub(super) embedding_model: Option<String>,
}

impl Reader {
    /// Blocks. It takes in what changed first.
    pub fn search(&self, query: &str, limit: usize) -> Vec<KnowledgeHit> {
        self.with_open_blocking(|open| {
            open.library.refresh_all();
            open.search(query, |search| search.hits(query, limit, false))
        })
    }

    /// Works with the whole library, as it is now.
    pub async fn with<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Library) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.with_open(|open| {
            open.library.refresh_all();
            work(&mut open.library)
        })
        .await?
    }

    pub(super) async fn with_open<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut OpenLibrary) -> T + Send + 'static,
    ) -> Result<T> {
        let reader = self.clone();
        blocking(move || Ok(reader.with_open_blocking(work))).await
    }

    /// Readers share an open library, so it is first brought in line with this one.
    pub(super) fn with_open_blocking<T>(&self, work: impl FnOnce(&mut OpenLibrary) -> T) -> T {
        let mut slot = self.library.lock();
        let open = slot.get_or_insert_with(|| OpenLibrary {
            library: Library::open(self.location.clone(), &self.cache, self.watches),
            vectors: None,
            memories: Memories::default(),
            graph: None,
            graph_modified: None,
        });
        open.library.location.checkout.clone_from(&self.location.checkout);
        open.library.location.is_secret = self.location.is_secret.clone();
        open.memories.sync(&self.memories);
        if open.vectors.as_ref().map(|vectors| &vectors.model) != self.embedding_model.as_ref() {
            open.vectors = self.embedding_model.as_ref().map(|model| Vectors::open(&self.cache, model));
        }
        work(open)
    }

    pub(super) fn memory_page(&self, path: &str) -> Option<Page> {
        self.memories.iter().find(|memory| memory.path() == path).map(Page::of_memory)
    }
}

/// One workspace's library, and the indexes that are kept beside it.
pub(super) struct OpenLibrary {
    pub library: Library,
    pub vectors: Option<Vectors>,
    memories: Memories,
    graph: Option<CodeGraph>,
    graph_modified: Option<SystemTime>,
}

impl OpenLibrary {
    /// Searches by meaning too, if `text` has a vector already.
    pub fn search<T>(&mut self, text: &str, work: impl FnOnce(Search) -> T) -> T {
        let text = Vectors::text(text);
        let mut similar = Vec::new();
        if let Some(vectors) = self.vectors.as_mut().filter(|vectors| vectors.has(&text)) {
            vectors.survey(&self.library);
            similar = vectors.similar(&text);
        }
        work(Search { library: &self.library, memories: &self.memories, similar: &similar })
    }

    pub fn graph(&mut self) -> Option<&CodeGraph> {
        let location = &self.library.location;
        let file = location.locate(&graphify::path(location).filter(|_| location.is_trusted)?);
        let modified = file.metadata().and_then(|metadata| metadata.modified()).ok();
        if modified != self.graph_modified {
            self.graph = CodeGraph::read(location).ok().flatten();
            self.graph_modified = modified;
        }
        self.graph.as_ref()
    }
}
