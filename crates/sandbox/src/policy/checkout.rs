//! Which git checkout a workspace is a part of.

use std::path::{Path, PathBuf};

use super::{Policy, git::Repository, longest_around};

impl Policy {
    /// The root of the git checkout that the workspace is a subfolder of, or else the workspace.
    ///
    /// Its files can be read and its git folder written. Its other files are written only with the person's approval.
    pub fn checkout(&self) -> &Path {
        &self.checkout
    }

    /// The root of the repository's main checkout, which all of its worktrees and subfolders have in common.
    pub fn main_checkout(&self) -> &Path {
        &self.main_checkout
    }

    /// Call it whenever the home folder or the secret paths change.
    pub(super) fn find_checkouts(mut self) -> Self {
        let root = self.workspace.ancestors().find(|folder| folder.join(".git").exists());
        let repository = root.and_then(Repository::at).filter(|repository| {
            let is_sound = repository.has_own_git_folder() || repository.points_back();
            is_sound && self.is_project(&repository.work_tree) && self.is_project(&repository.main_checkout())
        });
        let repository = repository.filter(|repository| self.may_show(repository));
        self.main_checkout = repository.as_ref().map_or_else(|| self.workspace.clone(), Repository::main_checkout);
        self.checkout = repository.map_or_else(|| self.workspace.clone(), |repository| repository.work_tree);
        self
    }

    /// The git folder that commands write to, unless nothing shows that it is the checkout's.
    pub(super) fn git_folder(&self) -> Option<PathBuf> {
        let repository = Repository::at(&self.checkout)?;
        if repository.has_own_git_folder() {
            return Some(repository.git_dir);
        }
        // A git folder that commands can write proves nothing by pointing back.
        (!self.commands_write(&repository.git_dir) && repository.points_back()).then_some(repository.common_dir)
    }

    /// A repository of dotfiles at the home folder is no project, and neither is a folder such as `/tmp`, where
    /// anyone can have left a `.git`.
    fn is_project(&self, root: &Path) -> bool {
        let holds_home = self.user_home.as_ref().is_some_and(|home| home.starts_with(root));
        root.parent().is_some() && !holds_home && !is_shared(root)
    }

    /// Whether a checkout may be shown. Of all that is hidden, only a linked worktree in Tiller's home is shown for the
    /// sake of its subfolder.
    fn may_show(&self, repository: &Repository) -> bool {
        let root = &repository.work_tree;
        let hidden_by = |folder: &Path| longest_around(self.secrets.iter().chain(&self.credentials), folder);
        let is_tillers_worktree =
            |hidden: &Path| hidden == self.tiller_home && hidden != root && repository.is_linked();
        // A command can have made such a git folder, to name any other as the main checkout.
        let is_forgeable = !repository.has_own_git_folder() && repository.git_dir.starts_with(root);
        hidden_by(root).is_none_or(is_tillers_worktree)
            && hidden_by(&repository.main_checkout()).is_none()
            && !is_forgeable
    }
}

/// Whether the folder has the sticky bit, as those do that all users share.
#[cfg(unix)]
fn is_shared(folder: &Path) -> bool {
    use std::os::unix::fs::MetadataExt;
    folder.metadata().is_ok_and(|found| found.mode() & 0o1000 != 0)
}

#[cfg(not(unix))]
fn is_shared(_folder: &Path) -> bool {
    false
}
