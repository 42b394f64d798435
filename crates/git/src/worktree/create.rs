//! Making a worktree.

use std::fs;
use std::path::Path;

use tiller_protocol::{Error, NewWorktree, Result, Text, text};

use super::include::copy_included;
use super::{PROJECT_FILE, WorktreeDir, Worktrees, check_name};
use crate::checkout::Checkout;
use crate::cli::{Oid, git};
use crate::error::{OrFail, Verb};
use crate::file::{self, Found};
use crate::journal::link;

/// The path, in the project, of a shell script that readies a new worktree.
pub const SETUP_SCRIPT: &str = ".agents/worktree-setup.sh";

/// The note of a new worktree that lacks the project's uncommitted changes.
pub fn without_uncommitted() -> Text {
    text!("worktree-without-uncommitted")
}

/// The project's set-up script. The caller runs it in the worktree, confined.
pub fn setup_command(project: &Path) -> Option<String> {
    let Found::File { bytes, .. } = file::find(project, SETUP_SCRIPT, 64 << 10) else {
        return None;
    };
    Some(tiller_io::decode_text_lossy(&bytes).replace("\r\n", "\n"))
}

impl Worktrees {
    /// Makes a worktree. Without a name, a free one is chosen. Without `from`, it starts at the project's HEAD.
    pub fn create(&self, workspace: &Path, name: Option<&str>, from: Option<&str>) -> Result<NewWorktree> {
        self.make(workspace, name, from, false)
    }

    /// The same for a stranger's commit. The worktree [is foreign](WorktreeDir::is_foreign), so it gets none of the
    /// project's ignored files, and no hook runs.
    pub fn create_foreign(&self, workspace: &Path, name: Option<&str>, from: Option<&str>) -> Result<NewWorktree> {
        self.make(workspace, name, from, true)
    }

    fn make(&self, workspace: &Path, name: Option<&str>, from: Option<&str>, is_foreign: bool) -> Result<NewWorktree> {
        name.map(check_name).transpose()?;
        let project = self.project(workspace)?;
        let alone = self.lock(&project)?;
        let worktree = match name {
            Some(name) => self.worktree(&project, name),
            None => self.free_worktree(&project),
        };
        if worktree.is_taken(&project) {
            return Err(Error::conflict(text!("worktree-exists", name = worktree.name)));
        }
        let group = worktree.path.with_file_name("");
        fs::create_dir_all(&group).or_fail_at(Verb::Make, &group)?;
        // The project's other worktrees read this file at any time, and would find it empty while it is written.
        let pointer = group.join(PROJECT_FILE);
        let top = project.folder.to_string_lossy();
        if fs::read_to_string(&pointer).ok().as_deref() != Some(&top) {
            fs::write(&pointer, &*top).or_fail_at(Verb::WriteIn, &group)?;
        }
        self.checkpoints.open()?.forget(&worktree.record_id())?;

        let mut notes = Vec::new();
        let start = match (project.repo.branch_tip(&worktree.branch()), from) {
            (Some(_), Some(_)) => {
                return Err(Error::conflict(text!("branch-exists", branch = worktree.branch())));
            }
            (Some(_), None) => {
                notes.push(text!("worktree-reuses-branch", branch = worktree.branch()));
                None
            }
            (None, Some(start)) => {
                let unknown = || Error::bad_input(text!("no-such-revision", start));
                Some(project.repo.resolve(start).ok_or_else(unknown)?)
            }
            (None, None) => Some(project.head()?),
        };
        // A branch that is used again has the code that it had.
        if start.is_some() {
            worktree.set_foreign(is_foreign)?;
        }
        let made = worktree.register(&project, start).and_then(|()| worktree.populate(&project));
        let own = made.inspect_err(|_| worktree.discard(&project, start.is_some()))?;
        if start.is_some() {
            worktree.set_start(start.filter(|&start| Some(start) == project.base))?;
        }
        drop(alone);

        if worktree.is_foreign() {
            notes.push(text!("worktree-is-foreign"));
        } else {
            notes.extend(copy_included(&project, &worktree.path).err().map(|error| error.message));
            notes.extend(worktree.copy_hooks().unwrap_or_else(|error| Some(error.message)));
            notes.extend(worktree.run_post_checkout(&own).err().map(|error| error.message));
        }
        notes.extend(caveats(&project, &worktree));
        let workspace = tiller_io::canonicalize(workspace).unwrap_or_else(|_| workspace.into());
        let original = self.locate(&workspace).map_or(workspace.clone(), |worktree| worktree.original(&workspace));
        let folder = worktree.copy(&original).unwrap_or_else(|| worktree.path.clone());
        fs::create_dir_all(&folder).or_fail_at(Verb::Make, &folder)?;
        Ok(NewWorktree { worktree: worktree.state(), folder: folder.display().to_string(), notes })
    }

    fn free_worktree(&self, project: &Checkout) -> WorktreeDir {
        let mut number = 1;
        loop {
            let worktree = self.worktree(project, &format!("work-{number}"));
            if !worktree.is_taken(project) && project.repo.branch_tip(&worktree.branch()).is_none() {
                return worktree;
            }
            number += 1;
        }
    }
}

impl WorktreeDir {
    fn is_taken(&self, project: &Checkout) -> bool {
        self.path.exists() || self.git_folder(project).is_some()
    }

    /// Registers the worktree with git, and leaves it empty. With `start`, its branch is made there.
    fn register(&self, project: &Checkout, start: Option<Oid>) -> Result<()> {
        let add = git("worktree add --quiet --no-checkout");
        let path = self.path.display();
        let call = match start {
            Some(start) => add.args(["--no-track", "-b", &self.branch()]).arg(path).arg(start),
            None => add.arg(path).arg(self.branch()),
        };
        project.repo.run(&call).map(drop).or_fail(|| text!("doing-make-worktree"))
    }

    fn populate(&self, project: &Checkout) -> Result<Checkout> {
        let own = self.open()?;
        // Git-crypt looks for its keys in each worktree's own git folder.
        let keys = project.repo.git_dir.join("git-crypt");
        if keys.is_dir() {
            let _ = link(keys.as_os_str().as_encoded_bytes(), &own.repo.git_dir.join("git-crypt"));
        }
        own.populate().map(|()| own)
    }

    /// Removes what a failed attempt has left.
    fn discard(&self, project: &Checkout, has_new_branch: bool) {
        let _ = self.git_folder(project).map(tiller_io::remove_tree);
        let _ = tiller_io::remove_tree(&self.path);
        if has_new_branch {
            let _ = project.repo.set_ref(&format!("refs/heads/{}", self.branch()), None, "its worktree failed");
        }
    }
}

/// How the worktree differs from what the person sees in the project.
fn caveats(project: &Checkout, worktree: &WorktreeDir) -> impl Iterator<Item = Text> {
    let is_dirty = project.changed().is_ok_and(|changed| !changed.is_empty());
    let has_submodules = worktree.path.join(".gitmodules").exists();
    is_dirty.then(without_uncommitted).into_iter().chain(has_submodules.then(|| text!("submodules-not-checked-out")))
}
