//! What Tiller keeps in its home: how much for each project, and freeing it.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
    time::Duration,
};

use tiller_git::{Checkpoints, Worktrees};
use tiller_io::{blocking, is_gone};
use tiller_knowledge::{Library, index};
use tiller_protocol::{
    Error, ErrorCode, FreeStorage, Freed, LayerOperations, Nothing, Result, StorageKind, StorageOperations, StorageUse,
    Time, Topic, WorkspaceRef, text,
};
use tiller_sandbox::Layer;
use tiller_store::{Change, Store};

use crate::Layers;

const DAY: Duration = Duration::from_secs(24 * 3600);
/// How long an index that belongs to no known project is kept after it was last written.
const RETENTION: Duration = Duration::from_secs(30 * 24 * 3600);
/// A file whose time is that of the last cleaning.
const LAST_CLEANED: &str = "cleaned";
const INDEXES: &str = "index";
const DAMAGED: &str = "damaged";

/// Bytes by project and kind.
type Sizes = BTreeMap<(Option<String>, StorageKind), u64>;

#[derive(Clone)]
pub struct Storage {
    store: Store,
    checkpoints: Checkpoints,
}

impl StorageOperations for Storage {
    async fn storage_list(&self, _: Nothing) -> Result<Vec<StorageUse>> {
        let mut sizes = self.measure().await?;
        sizes.extend(self.on_disk(|storage| Ok(storage.measure_worktrees())).await?);
        let describe = |((workspace, kind), bytes)| StorageUse { kind, workspace, bytes };
        let mut uses: Vec<_> = sizes.into_iter().map(describe).filter(|used| used.bytes > 0).collect();
        uses.sort_by_key(|used| used.workspace.is_none());
        Ok(uses)
    }

    async fn storage_clean(&self, _: Nothing) -> Result<Freed> {
        self.count_freed(self.clean()).await
    }

    async fn storage_free(&self, FreeStorage { kind, workspace }: FreeStorage) -> Result<Freed> {
        self.count_freed(self.free(kind, workspace)).await
    }
}

impl Storage {
    pub fn new(store: Store, checkpoints: Checkpoints) -> Self {
        Self { store, checkpoints }
    }

    /// Frees what nothing needs any more, unless some process has done so within a day.
    pub async fn clean_daily(&self) -> Result<()> {
        let note = self.store.home().join(LAST_CLEANED);
        // Noted first, so that a cleaning which fails is not tried again by every command.
        let start_if_due = move || {
            let is_due = age(&note).is_none_or(|age| age > DAY);
            if is_due {
                fs::write(&note, Time::now().to_string()).map_err(Error::internal)?;
            }
            Ok(is_due)
        };
        if blocking(start_if_due).await? { self.clean().await } else { Ok(()) }
    }

    /// A part that fails keeps no other from being cleaned. Checkpoints stay even if their folder is gone, since its
    /// disk may only be unplugged; their own size limit bounds them.
    async fn clean(&self) -> Result<()> {
        let database = self.store.collect_garbage(Time::now()).await;
        let projects = self.projects().await?;
        let files = self.on_disk(move |storage| {
            tiller_sandbox::remove_unused_layers(storage.store.home());
            storage.remove_unused_indexes(&projects)
        });
        let files = files.await;
        database.and(files)
    }

    async fn free(&self, kind: StorageKind, workspace: Option<String>) -> Result<()> {
        let project = workspace.ok_or_else(|| Error::bad_input(text!("storage-needs-project")));
        let project = project.map(|folder| self.project_of(folder.as_ref()));
        match kind {
            StorageKind::DeletedSessions => self.store.erase_deleted_sessions(&project?).await,
            StorageKind::Layer => {
                let layers = Layers { home: self.store.home().to_owned() };
                layers.layer_reset(WorkspaceRef { workspace: project? }).await
            }
            StorageKind::Checkpoints => self.on_disk(move |storage| storage.remove_checkpoints(&project?)).await,
            StorageKind::Index => self.on_disk(move |storage| storage.remove_index(&project?)).await,
            StorageKind::Damaged => self.on_disk(|storage| remove(&storage.store.home().join(DAMAGED))).await,
            StorageKind::Sessions
            | StorageKind::Worktrees
            | StorageKind::Blobs
            | StorageKind::Outputs
            | StorageKind::Database
            | StorageKind::Backups
            | StorageKind::Temporary
            | StorageKind::Other => Err(Error::bad_input(text!("storage-kind-not-freeable"))),
        }
    }

    async fn count_freed(&self, freeing: impl Future<Output = Result<()>>) -> Result<Freed> {
        let before = self.measure().await?;
        let outcome = freeing.await;
        let compacted = self.store.compact().await;
        self.store.announce(Change::Topic(Topic::Storage));
        outcome.and(compacted)?;
        let after = self.measure().await?;
        let shrinkage = |(key, bytes): (_, &u64)| bytes.saturating_sub(after.get(key).copied().unwrap_or(0));
        Ok(Freed { bytes: before.iter().map(shrinkage).sum() })
    }

    /// All but the worktrees, which can take long to measure and are never freed here.
    async fn measure(&self) -> Result<Sizes> {
        let mut sizes = Sizes::new();
        for log in self.store.log_sizes().await? {
            sizes.insert((Some(log.workspace.clone()), StorageKind::Sessions), log.live);
            sizes.insert((Some(log.workspace), StorageKind::DeletedSessions), log.deleted);
        }
        let projects = self.projects().await?;
        self.on_disk(move |storage| storage.measure_files(sizes, &projects)).await
    }

    /// Adds to the sizes of the sessions' logs.
    fn measure_files(&self, mut sizes: Sizes, projects: &[String]) -> Result<Sizes> {
        let home = self.store.home();
        let logs: u64 = sizes.values().sum();
        let mut add = |project, kind, bytes| *sizes.entry((project, kind)).or_default() += bytes;

        let mut unattributed = self.checkpoints.size();
        for (root, bytes) in self.checkpoints.bytes_by_root()? {
            add(Some(self.project_of(&root)), StorageKind::Checkpoints, bytes);
            unattributed = unattributed.saturating_sub(bytes);
        }
        add(None, StorageKind::Checkpoints, unattributed);
        for layer in Layer::all(home) {
            add(Some(layer.project().display().to_string()), StorageKind::Layer, layer.bytes());
        }
        for (name, path) in entries(&home.join(INDEXES)) {
            add(index_owner(&name, projects).cloned(), StorageKind::Index, bytes_in(&path));
        }
        for (name, path) in entries(home) {
            let kind = match name.as_str() {
                "checkpoints" | "layers" | "worktrees" | INDEXES => continue,
                "tiller.db" | "tiller.db-wal" | "tiller.db-shm" => StorageKind::Database,
                "blobs" => StorageKind::Blobs,
                "outputs" => StorageKind::Outputs,
                "backups" => StorageKind::Backups,
                DAMAGED => StorageKind::Damaged,
                "tmp" => StorageKind::Temporary,
                _ => StorageKind::Other,
            };
            add(None, kind, bytes_in(&path));
        }
        sizes.entry((None, StorageKind::Database)).and_modify(|bytes| *bytes = bytes.saturating_sub(logs));
        Ok(sizes)
    }

    fn measure_worktrees(&self) -> Sizes {
        let mut sizes = Sizes::new();
        let groups = entries(&self.store.home().join("worktrees"));
        for (_, worktree) in groups.flat_map(|(_, group)| entries(&group)).filter(|(_, path)| path.is_dir()) {
            *sizes.entry((Some(self.project_of(&worktree)), StorageKind::Worktrees)).or_default() +=
                bytes_in(&worktree);
        }
        sizes
    }

    fn remove_checkpoints(&self, project: &str) -> Result<()> {
        if self.checkpoints.discard(|root| self.project_of(root) == project)? {
            return Ok(());
        }
        Err(Error::conflict(text!("checkpoints-in-use")))
    }

    fn remove_index(&self, project: &str) -> Result<()> {
        let projects = [project.to_owned()];
        for (name, path) in entries(&self.store.home().join(INDEXES)) {
            if index_owner(&name, &projects).is_some() {
                remove(&path)?;
            }
        }
        Ok(())
    }

    /// An index is a cache, so a process that has one open builds it again.
    fn remove_unused_indexes(&self, projects: &[String]) -> Result<()> {
        let (mut embeddings, indexes): (Vec<_>, Vec<_>) =
            entries(&self.store.home().join(INDEXES)).partition(|(_, path)| path.is_file());
        let is_old = |path: &Path| age(path).is_some_and(|age| age > RETENTION);
        for (name, path) in indexes {
            let is_unused = match index_owner(&name, projects) {
                Some(project) => is_gone(project),
                None => index::name_of_folder(&name).is_none() || is_old(&path),
            };
            if is_unused {
                remove(&path)?;
            }
        }
        // Each model has a file of embeddings. They were paid for, so the latest model's stay at any age.
        embeddings.sort_by_cached_key(|(_, path)| age(path));
        for (_, path) in embeddings.iter().skip(1).filter(|(_, path)| is_old(path)) {
            fs::remove_file(path).ok();
        }
        Ok(())
    }

    /// Every workspace that is open or has a session.
    async fn projects(&self) -> Result<Vec<String>> {
        let mut projects = self.store.session_workspaces().await?;
        projects.extend(self.store.workspaces().await?.into_iter().map(|workspace| workspace.path));
        Ok(projects)
    }

    /// A worktree's folder stands for the project's own.
    fn project_of(&self, folder: &Path) -> String {
        let worktree = Worktrees::new(&self.checkpoints).locate(folder);
        worktree.map_or_else(|| folder.to_owned(), |worktree| worktree.original(folder)).display().to_string()
    }

    async fn on_disk<T: Send + 'static>(&self, work: impl FnOnce(&Self) -> Result<T> + Send + 'static) -> Result<T> {
        let storage = self.clone();
        blocking(move || work(&storage)).await
    }
}

/// The project whose library is indexed in the folder of this name.
fn index_owner<'a>(folder: &str, projects: &'a [String]) -> Option<&'a String> {
    let name = index::name_of_folder(folder)?;
    projects.iter().find(|project| Library::index_name(project.as_ref()) == name)
}

/// The names and paths in a folder. One that is missing is empty.
fn entries(folder: &Path) -> impl Iterator<Item = (String, PathBuf)> + use<> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.map(|entry| (entry.file_name().to_string_lossy().into_owned(), entry.path()))
}

/// The size of a file, or of all the files in a folder. Links are not followed.
fn bytes_in(path: &Path) -> u64 {
    let files = walkdir::WalkDir::new(path).into_iter().flatten().filter(|entry| entry.file_type().is_file());
    files.filter_map(|file| file.metadata().ok()).map(|file| file.len()).sum()
}

fn age(path: &Path) -> Option<Duration> {
    Some(path.metadata().and_then(|file| file.modified()).ok()?.elapsed().unwrap_or_default())
}

fn remove(folder: &Path) -> Result<()> {
    tiller_io::remove_tree(folder)
        .map_err(|cause| Error::new(ErrorCode::Storage, text!("storage-not-removed", path = folder.display(), cause)))
}
