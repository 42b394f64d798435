//! Knows a project again after a move, in a worktree, or in another clone.

use std::path::Path;

use tiller_protocol::Result;

use crate::{Service, blocking};

impl Service {
    /// The folder itself is asked first, since finding a repository's first commit can be slow. A
    /// write `renews` the marks: the folder may have become a repository since.
    pub(super) async fn project_scope(&self, workspace: &str, renews: bool) -> Result<String> {
        let (store, folder, path) = (self.store(), folder_mark(workspace.as_ref()), format!("path:{workspace}"));
        let mut known = store.project_by_key(folder.clone().unwrap_or_else(|| path.clone())).await?;
        if let Some(project) = known.take_if(|_| !renews) {
            return Ok(project);
        }
        let root = workspace.to_owned();
        let history =
            blocking(move || Ok(tiller_git::origin(root.as_ref()).map(|origin| format!("git:{origin}")))).await?;
        // Another repository at an old one's path is another project.
        let by_history = store.project_by_key(history.clone().unwrap_or_else(|| path.clone())).await?;
        let fresh = || format!("project:{}", tiller_knowledge::version(format!("{history:?}{folder:?}{path}")));
        let project = known.or(by_history.clone()).unwrap_or_else(fresh);
        let marks = [folder, history.filter(|_| by_history.is_none()), Some(path)];
        store.set_project_keys(project.clone(), marks.into_iter().flatten().collect()).await?;
        Ok(project)
    }
}

/// What a folder keeps when it is renamed. Inodes are used again, so its time of birth goes with it.
fn folder_mark(folder: &Path) -> Option<String> {
    let facts = folder.metadata().ok()?;
    let born = facts.created().ok()?.duration_since(std::time::UNIX_EPOCH).ok()?.as_nanos();
    #[cfg(unix)]
    let inode = std::os::unix::fs::MetadataExt::ino(&facts);
    #[cfg(not(unix))]
    let inode = 0;
    Some(format!("folder:{inode}:{born}"))
}
