//! A project on disk: where it is, whether it is trusted, and its checkpoints, worktrees and commits.
//!
//! [`Workspaces`] answers the questions that every feature has about a folder. The other types here each do one job
//! with its help. Nothing here runs a turn or owns a session: that is `tiller-sessions`.

mod changes;
mod checkpoints;
mod checks;
mod command;
mod commit;
mod editor;
mod folders;
mod layers;
mod rules;
mod storage;
mod transfers;
pub mod user_file;
mod worktrees;

use std::{
    io::ErrorKind,
    path::{Path, PathBuf},
    sync::Arc,
};

pub use changes::{DEFAULT_DIFF_CONTEXT, UndoableChanges};
pub use checks::Checks;
pub use command::is_confined;
pub use commit::{Commit, Commits, looks_secret};
pub use editor::open_in_editor;
pub use folders::Folders;
pub use layers::Layers;
pub use rules::Rules;
pub use storage::Storage;
use tiller_agent::Engine;
use tiller_protocol::{Checkout, Error, Mode, Result, text};
pub use transfers::Transfer;
pub use user_file::expand_home;
pub use worktrees::WorktreeManager;

/// Finds the project that a folder belongs to, and says whether it is trusted. Clones are cheap.
#[derive(Clone)]
pub struct Workspaces {
    engine: Arc<Engine>,
    /// The folder that this process was started in with `--trust`.
    trusted_at_launch: Option<Arc<str>>,
}

impl Workspaces {
    pub fn new(engine: Arc<Engine>, trusted_at_launch: Option<&str>) -> Self {
        Self { engine, trusted_at_launch: trusted_at_launch.map(Arc::from) }
    }

    pub fn worktrees(&self) -> WorktreeManager {
        WorktreeManager { workspaces: self.clone() }
    }

    /// The workspace that `folder` is, or that it is a worktree's copy of, and then that worktree.
    pub fn locate(&self, folder: String) -> (String, Option<Checkout>) {
        let Some(worktree) = tiller_git::Worktrees::new(&self.engine.checkpoints).locate(folder.as_ref()) else {
            return (folder, None);
        };
        let workspace = worktree.original(folder.as_ref()).display().to_string();
        (workspace, Some(Checkout { worktree: worktree.name, folder }))
    }

    /// The id of the workspace at `folder`. A worktree's folder stands for its project.
    pub fn project(&self, folder: impl AsRef<Path>) -> Result<String> {
        Ok(self.locate(workspace_path(folder)?).0)
    }

    /// A workspace, and each folder above it up to the root of its checkout. All of them can define things for it.
    pub fn enclosing(&self, workspace: impl AsRef<Path>) -> Vec<PathBuf> {
        let settings = self.engine.store.settings().get().unwrap_or_default();
        let policy = self.engine.policy(&settings, workspace.as_ref(), Mode::Plan);
        let folders = policy.workspace().ancestors().take_while(|folder| folder.starts_with(policy.checkout()));
        folders.map(PathBuf::from).collect()
    }

    /// The one test of trust. `granted` is trust that a session or a single call was given for itself.
    pub async fn is_trusted(&self, folder: impl AsRef<Path>, granted: bool) -> Result<bool> {
        if self.is_foreign(folder.as_ref()) {
            return Ok(false);
        }
        if granted {
            return Ok(true);
        }
        // A folder that is gone keeps the trust that is stored under its name.
        let workspace = self.project(&folder).unwrap_or_else(|_| folder.as_ref().display().to_string());
        if self.is_trusted_at_launch(&workspace) {
            return Ok(true);
        }
        Ok(self.engine.store.workspace(&workspace).await?.trusted == Some(true))
    }

    /// Whether `folder` lies in a worktree that was made from a stranger's commit.
    pub fn is_foreign(&self, folder: &Path) -> bool {
        let worktree = tiller_git::Worktrees::new(&self.engine.checkpoints).locate(folder);
        worktree.is_some_and(|worktree| worktree.is_foreign())
    }

    /// Whether this process was started with `--trust` in this workspace, or in a worktree of it.
    pub fn is_trusted_at_launch(&self, workspace: &str) -> bool {
        self.trusted_at_launch.as_deref().is_some_and(|folder| self.locate(folder.into()).0 == workspace)
    }
}

/// A folder's canonical path, which is its id as a workspace.
pub fn workspace_path(folder: impl AsRef<Path>) -> Result<String> {
    let folder = folder.as_ref();
    let shown = folder.display();
    let path = tiller_io::canonicalize(expand_home(folder)).map_err(|cause| match cause.kind() {
        ErrorKind::NotFound => Error::bad_input(text!("workspace-missing", folder = shown)),
        _ => Error::bad_input(text!("workspace-unreadable", folder = shown, cause)),
    })?;
    if !path.is_dir() {
        return Err(Error::bad_input(text!("workspace-not-folder", folder = shown)));
    }
    path.into_os_string().into_string().map_err(|_| Error::bad_input(text!("workspace-not-utf8", folder = shown)))
}
