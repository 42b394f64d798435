//! The scope of a project's memories. A project is known again after a move, in a worktree, or in another clone.
//!
//! Three keys lead to a scope: the folder's identity on disk, the repository's first commit, and the path.

use std::path::Path;

use tiller_io::blocking;
use tiller_protocol::Result;
use tiller_store::Store;

/// Goes by the folder where it can, since finding a repository's first commit can be slow.
pub async fn find(store: &Store, workspace: &str) -> Result<String> {
    let key = folder_key(workspace.as_ref()).unwrap_or_else(|| path_key(workspace));
    match store.project_by_key(key).await? {
        Some(scope) => Ok(scope),
        None => renew(store, workspace).await,
    }
}

/// Also stores the project's keys afresh: the folder may have become a repository since they were stored.
pub async fn renew(store: &Store, workspace: &str) -> Result<String> {
    let path = path_key(workspace);
    let folder = folder_key(workspace.as_ref());
    let root = workspace.to_owned();
    let history = blocking(move || Ok(tiller_git::origin(root.as_ref()).map(|origin| format!("git:{origin}")))).await?;
    let by_folder = store.project_by_key(folder.clone().unwrap_or_else(|| path.clone())).await?;
    // Another repository at an old one's path is another project.
    let by_history = store.project_by_key(history.clone().unwrap_or_else(|| path.clone())).await?;
    let new_scope = || format!("project:{}", tiller_knowledge::version(format!("{history:?}{folder:?}{path}")));
    let scope = by_folder.or(by_history.clone()).unwrap_or_else(new_scope);
    let keys = [folder, history.filter(|_| by_history.is_none()), Some(path)];
    store.set_project_keys(scope.clone(), keys.into_iter().flatten().collect()).await?;
    Ok(scope)
}

fn path_key(workspace: &str) -> String {
    format!("path:{workspace}")
}

/// What a folder keeps when it is renamed. Inodes are used again, so its time of birth goes with it.
fn folder_key(folder: &Path) -> Option<String> {
    let metadata = folder.metadata().ok()?;
    let born = metadata.created().ok()?.duration_since(std::time::UNIX_EPOCH).ok()?.as_nanos();
    #[cfg(unix)]
    let inode = std::os::unix::fs::MetadataExt::ino(&metadata);
    #[cfg(not(unix))]
    let inode = 0;
    Some(format!("folder:{inode}:{born}"))
}
