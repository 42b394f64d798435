//! The libraries that this process has open, and the operations on them.

mod aide;
mod brief;
mod embeddings;
mod operations;
mod sessions;
pub(crate) mod tool;

use std::{
    path::{Path, PathBuf},
    sync::Arc,
    time::SystemTime,
};

pub(crate) use brief::loadable;
use parking_lot::Mutex;
use tiller_knowledge::{
    Library, Location, Memories, Search, Vectors,
    graphify::{self, CodeGraph},
    index::Index,
};
use tiller_protocol::{KnowledgeHit, Memory, Mode, Result};
use tiller_sandbox::{Policy, Zone};
use tiller_secrets::Masker;

use crate::{Service, blocking, workspace_path};

const MOST_OPEN: usize = 8;

#[derive(Default)]
pub(crate) struct Shelves {
    /// By folder and trust, the last used last.
    open: Mutex<Vec<((PathBuf, bool), Shelf)>>,
    sessions: Arc<Mutex<Option<Index>>>,
    /// Held while texts are being embedded.
    embedding: tokio::sync::Mutex<()>,
}

/// One workspace's library, and what is kept beside it. Empty until its first use.
#[derive(Clone, Default)]
struct Shelf(Arc<Mutex<Option<Stock>>>);

struct Stock {
    library: Library,
    memories: Memories,
    vectors: Option<Vectors>,
    /// With the time of its file.
    graph: (Option<SystemTime>, Option<CodeGraph>),
}

/// The way to a library. Making one opens nothing.
#[derive(Clone)]
pub struct Reader {
    shelf: Shelf,
    place: Location,
    cache: PathBuf,
    follows: bool,
    /// Those that a model may see.
    memories: Arc<Vec<Memory>>,
    embedder: Option<String>,
}

impl Service {
    /// For a person, who needs no trust to read a workspace. One that `follows` watches a large library.
    pub async fn reader(&self, workspace: &str, follows: bool) -> Result<Reader> {
        let workspace = workspace_path(workspace)?;
        let memories = self.memories_to_give(&workspace, Path::new(&workspace), None).await?;
        let reader = self.reader_at(self.library_place(&workspace, true).await?, memories)?;
        Ok(Reader { follows: follows || reader.follows, ..reader })
    }

    pub(crate) async fn library_place(&self, workspace: &str, is_trusted: bool) -> Result<Location> {
        let policy = self.engine().policy(&*self.settings()?, workspace.as_ref(), Mode::Plan);
        Ok(place(Arc::new(policy), self.engine().masker().await, is_trusted))
    }

    fn reader_at(&self, place: Location, memories: Vec<Memory>) -> Result<Reader> {
        let (key, mut open) = ((place.workspace.clone(), place.is_trusted), self.0.shelves.open.lock());
        let known = open.extract_if(.., |(known, _)| *known == key).next();
        let shelf = known.map(|(_, shelf)| shelf).unwrap_or_default();
        if open.len() >= MOST_OPEN {
            open.remove(0);
        }
        open.push((key, shelf.clone()));
        let (embedder, follows) = (embeddings::model(&*self.settings()?), self.0.host.attended);
        Ok(Reader { shelf, place, cache: self.index_folder(), follows, memories: memories.into(), embedder })
    }

    fn index_folder(&self) -> PathBuf {
        self.store().home().join("index")
    }
}

pub(crate) fn place(policy: Arc<Policy>, masker: Masker, is_trusted: bool) -> Location {
    Location {
        workspace: policy.workspace().into(),
        checkout: policy.checkout().into(),
        home: std::env::home_dir(),
        is_secret: Arc::new(move |path| policy.access(path).zone == Zone::Secret),
        masker,
        is_trusted,
    }
}

impl Reader {
    /// Blocks. It takes in what changed first.
    pub fn search(&self, query: &str, limit: usize) -> Vec<KnowledgeHit> {
        self.lend(|stock| {
            stock.library.refresh_all();
            stock.search(query, |search| search.hits(query, limit, false))
        })
    }

    /// With the whole library, as it is now.
    pub async fn with<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Library) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.visit(|stock| {
            stock.library.refresh_all();
            work(&mut stock.library)
        })
        .await?
    }

    async fn visit<T: Send + 'static>(&self, work: impl FnOnce(&mut Stock) -> T + Send + 'static) -> Result<T> {
        let reader = self.clone();
        blocking(move || Ok(reader.lend(work))).await
    }

    fn lend<T>(&self, work: impl FnOnce(&mut Stock) -> T) -> T {
        let mut stock = self.shelf.0.lock();
        let stock = stock.get_or_insert_with(|| Stock {
            library: Library::open(self.place.clone(), &self.cache, self.follows),
            memories: Memories::default(),
            vectors: None,
            graph: (None, None),
        });
        stock.library.location.checkout.clone_from(&self.place.checkout);
        stock.library.location.is_secret = self.place.is_secret.clone();
        stock.memories.sync(&self.memories);
        if stock.vectors.as_ref().map(|vectors| &vectors.model) != self.embedder.as_ref() {
            stock.vectors = self.embedder.as_ref().map(|model| Vectors::open(&self.cache, model));
        }
        work(stock)
    }
}

impl Stock {
    /// By meaning too, if `text` has a vector already.
    fn search<T>(&mut self, text: &str, work: impl FnOnce(Search) -> T) -> T {
        let text = Vectors::text(text);
        let similar = self.vectors.as_mut().filter(|vectors| vectors.has(&text)).map(|vectors| {
            vectors.survey(&self.library);
            vectors.similar(&text)
        });
        work(Search { library: &self.library, memories: &self.memories, similar: &similar.unwrap_or_default() })
    }

    fn graph(&mut self) -> Option<&CodeGraph> {
        let place = &self.library.location;
        let file = place.locate(&graphify::path(place).filter(|_| place.is_trusted)?);
        let modified = file.metadata().and_then(|it| it.modified()).ok();
        if modified != self.graph.0 {
            self.graph = (modified, CodeGraph::read(place).ok().flatten());
        }
        self.graph.1.as_ref()
    }
}
