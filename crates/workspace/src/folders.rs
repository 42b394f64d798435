//! The list of open workspaces, and looking through folders to choose one or a file in one.

use std::{fs::DirEntry, path::Path};

use nucleo_matcher::{
    Config, Matcher,
    pattern::{AtomKind, CaseMatching, Normalization, Pattern},
};
use tiller_io::blocking;
use tiller_protocol::{
    Error, FileQuery, Folder, FolderEntry, FolderQuery, Mode, Nothing, Result, Workspace, WorkspaceOperations,
    WorkspaceRef, text,
};
use tiller_sandbox::Policy;

use crate::{Workspaces, workspace_path};

const MOST_SEARCHED: usize = 100_000;
const MOST_FOUND: usize = 50;

pub struct Folders {
    pub workspaces: Workspaces,
}

impl WorkspaceOperations for Folders {
    async fn workspace_list(&self, _: Nothing) -> Result<Vec<Workspace>> {
        self.workspaces.engine.store.workspaces().await
    }

    async fn workspace_open(&self, WorkspaceRef { workspace }: WorkspaceRef) -> Result<Workspace> {
        let store = &self.workspaces.engine.store;
        let path = self.workspaces.project(workspace.trim())?;
        store.open_workspace(&path).await?;
        store.workspace(&path).await
    }

    async fn workspace_close(&self, WorkspaceRef { workspace }: WorkspaceRef) -> Result<()> {
        // A folder that is gone can still be taken off the list.
        let path = workspace_path(&workspace).unwrap_or(workspace);
        self.workspaces.engine.store.close_workspace(&path).await
    }

    async fn folder_list(&self, FolderQuery { path }: FolderQuery) -> Result<Folder> {
        blocking(move || list_folder(workspace_path(path.as_deref().unwrap_or("~"))?)).await
    }

    async fn file_search(&self, FileQuery { workspace, query }: FileQuery) -> Result<Vec<String>> {
        let engine = &self.workspaces.engine;
        let root = workspace_path(workspace)?;
        let policy = engine.policy(&*engine.store.settings().get()?, root.as_ref(), Mode::Plan);
        blocking(move || Ok(search_names(root.as_ref(), &policy, &query))).await
    }
}

fn list_folder(path: String) -> Result<Folder> {
    let entries =
        std::fs::read_dir(&path).map_err(|cause| Error::bad_input(text!("folder-not-listed", path, cause)))?;
    let mut children: Vec<_> = entries.flatten().filter_map(|entry| visible_folder(&entry)).collect();
    children.sort_by_cached_key(|child| child.name.to_lowercase());
    let parent = Path::new(&path).parent().map(|parent| parent.display().to_string());
    Ok(Folder { parent, path, children })
}

fn visible_folder(entry: &DirEntry) -> Option<FolderEntry> {
    let name = entry.file_name().into_string().ok()?;
    let is_shown = !name.starts_with('.') && entry.path().is_dir();
    is_shown.then(|| FolderEntry { name, path: entry.path().display().to_string() })
}

/// The paths under `root` that match a fuzzy query. Of two that match as well, the shorter comes first.
fn search_names(root: &Path, policy: &Policy, query: &str) -> Vec<String> {
    let entries = tiller_git::list_files(root, root, MOST_SEARCHED, |entry| !policy.is_secret(&entry.path));
    let names = entries.iter().filter_map(|entry| {
        let name = tiller_io::with_slashes(entry.path.strip_prefix(root).ok()?.to_str()?.as_ref());
        Some(if entry.kind.is_dir() { format!("{name}/") } else { name })
    });
    let mut names: Vec<_> = names.collect();
    names.sort_by(|a, b| (a.len(), a).cmp(&(b.len(), b)));
    let pattern = Pattern::new(query, CaseMatching::Smart, Normalization::Smart, AtomKind::Fuzzy);
    let found = pattern.match_list(names, &mut Matcher::new(Config::DEFAULT.match_paths()));
    found.into_iter().take(MOST_FOUND).map(|(name, _)| name).collect()
}
