use std::{path::Path, sync::Arc};

use nucleo_matcher::{
    Config, Matcher,
    pattern::{AtomKind, CaseMatching, Normalization, Pattern},
};
use tiller_protocol::{
    Error, FileQuery, Folder, FolderEntry, FolderQuery, Loadable, LoadableKind, Mode, Nothing, Result, TrustWorkspace,
    Workspace, WorkspaceOperations, WorkspaceRef,
};

use crate::{Service, agents, blocking, workspace_path};

const MOST_SEARCHED: usize = 100_000;
const MOST_FOUND: usize = 50;

/// Beside its knowledge, all by which a folder could steer an agent or start a program.
const LOADABLE: &[(LoadableKind, &[&str])] = &[
    (LoadableKind::Skills, &[".agents/skills"]),
    (LoadableKind::Agents, agents::FOLDERS),
    (LoadableKind::Servers, &[".mcp.json"]),
    (LoadableKind::Hooks, &[".agents/hooks.json", tiller_git::SETUP_SCRIPT]),
];

impl WorkspaceOperations for Service {
    async fn workspace_list(&self, _: Nothing) -> Result<Vec<Workspace>> {
        self.store().workspaces().await
    }

    async fn workspace_open(&self, WorkspaceRef { workspace }: WorkspaceRef) -> Result<Workspace> {
        let path = self.project(workspace.trim())?;
        self.store().open_workspace(&path).await?;
        self.store().workspace(&path).await
    }

    async fn workspace_close(&self, WorkspaceRef { workspace }: WorkspaceRef) -> Result<()> {
        self.store().close_workspace(&workspace_path(&workspace).unwrap_or(workspace)).await
    }

    async fn workspace_inspect(&self, WorkspaceRef { workspace }: WorkspaceRef) -> Result<Vec<Loadable>> {
        let folder = self.project(workspace)?;
        let place = self.library_place(&folder, true).await?;
        let found =
            LOADABLE.iter().flat_map(|&(kind, paths)| place.find(paths).map(move |path| Loadable { kind, path }));
        let others: Vec<_> = found.collect();
        let mut present = blocking(move || {
            let nested = tiller_knowledge::instructions::nested(&place).into_iter();
            let nested = nested.map(|path| Loadable { kind: LoadableKind::Instructions, path });
            Ok(crate::knowledge::loadable(&place).into_iter().chain(nested).collect::<Vec<_>>())
        })
        .await?;
        present.extend(others);
        present.extend(self.loadable_connectors(&folder));
        Ok(present)
    }

    async fn workspace_trust(&self, TrustWorkspace { workspace, trusted }: TrustWorkspace) -> Result<Workspace> {
        let path = self.project(workspace)?;
        self.pin_connectors(&path, trusted).await?;
        self.store().trust_workspace(&path, trusted).await?;
        self.store().workspace(&path).await
    }

    async fn folder_list(&self, FolderQuery { path }: FolderQuery) -> Result<Folder> {
        blocking(move || {
            let path = workspace_path(path.as_deref().unwrap_or("~"))?;
            let entries = std::fs::read_dir(&path)
                .map_err(|cause| Error::bad_input(format!("{path} cannot be listed: {cause}")))?;
            let folder = |entry: std::fs::DirEntry| {
                let name = entry
                    .file_name()
                    .into_string()
                    .ok()
                    .filter(|name| !name.starts_with('.') && entry.path().is_dir())?;
                Some(FolderEntry { name, path: entry.path().display().to_string() })
            };
            let mut children: Vec<_> = entries.flatten().filter_map(folder).collect();
            children.sort_by_cached_key(|child| child.name.to_lowercase());
            Ok(Folder { parent: Path::new(&path).parent().map(|parent| parent.display().to_string()), path, children })
        })
        .await
    }

    async fn file_search(&self, FileQuery { workspace, query }: FileQuery) -> Result<Vec<String>> {
        let root = workspace_path(workspace)?;
        let policy = Arc::new(self.engine().policy(&*self.settings()?, root.as_ref(), Mode::Plan));
        blocking(move || {
            let entries = tiller_tools::walk(root.as_ref(), policy).build().flatten().take(MOST_SEARCHED);
            let name = |path: &std::path::Path| Some(path.strip_prefix(&root).ok()?.to_str()?.to_owned());
            let named = entries
                .filter(|entry| entry.depth() > 0)
                .filter_map(|entry| Some(name(entry.path())? + if entry.file_type()?.is_dir() { "/" } else { "" }));
            let mut names: Vec<_> = named.collect();
            names.sort_by(|a, b| (a.len(), a).cmp(&(b.len(), b)));
            let pattern = Pattern::new(&query, CaseMatching::Smart, Normalization::Smart, AtomKind::Fuzzy);
            let found = pattern.match_list(names, &mut Matcher::new(Config::DEFAULT.match_paths()));
            Ok(found.into_iter().take(MOST_FOUND).map(|(name, _)| name).collect())
        })
        .await
    }
}
