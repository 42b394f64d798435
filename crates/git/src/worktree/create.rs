//! Making a worktree.

use std::fs;
use std::path::Path;

use git2::{Branch, BranchType, WorktreeAddOptions};
use tiller_protocol::{Error, NewWorktree, Result};

use super::include::copy_included;
use super::{PROJECT_FILE, Place, Worktrees, check_name};
use crate::checkout::Checkout;
use crate::error::OrFail;
use crate::file::{self, Found};

/// In the project: a shell script that readies a new worktree.
pub const SETUP_SCRIPT: &str = ".agents/worktree-setup.sh";
/// One of a new worktree's notes.
pub const WITHOUT_UNCOMMITTED: &str = "The project's uncommitted changes are not in it.";

/// The project's set-up script. The caller runs it in the worktree, confined.
pub fn setup_command(project: &Path) -> Option<String> {
    let Found::File { bytes, .. } = file::find(project, SETUP_SCRIPT, 64 << 10) else {
        return None;
    };
    Some(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').replace("\r\n", "\n"))
}

impl Worktrees {
    /// Without a name, a free one is chosen. Without `from`, it starts at the project's HEAD.
    pub fn create(&self, workspace: &Path, name: Option<&str>, from: Option<&str>) -> Result<NewWorktree> {
        name.map(check_name).transpose()?;
        let project = self.project(workspace)?;
        let alone = self.lock(&project)?;
        let place = match name {
            Some(name) => self.place(&project, name),
            None => self.free_place(&project),
        };
        if place.is_taken(&project) {
            return Err(Error::conflict(format!("There is a worktree `{}` already. Choose another name.", place.name)));
        }
        let group = place.path.with_file_name("");
        fs::create_dir_all(&group).or_fail_at("make", &group)?;
        // Its other worktrees read this file at any time, and would find it empty while it is written.
        let (pointer, top) = (group.join(PROJECT_FILE), project.top.to_string_lossy());
        if fs::read_to_string(&pointer).ok().as_deref() != Some(&top) {
            fs::write(&pointer, &*top).or_fail_at("write in", &group)?;
        }
        self.checkpoints.open()?.forget(&place.record_id())?;

        let mut notes = Vec::new();
        let kept = project.repo.find_branch(&place.branch(), BranchType::Local).ok();
        let is_new = kept.is_none();
        let mut branch = match (kept, from) {
            (Some(_), Some(_)) => {
                return Err(Error::conflict(format!("The branch {} exists. Choose another name.", place.branch())));
            }
            (Some(kept), None) => {
                notes.push(format!("It goes on from the branch {}, which was there.", place.branch()));
                kept
            }
            (None, from) => new_branch(&project, &place, from)?,
        };
        let mut options = WorktreeAddOptions::new();
        options.reference(Some(branch.get()));
        if let Err(cause) = project.repo.worktree(&place.git_name(), &place.path, Some(&options)) {
            let _ = fs::remove_dir_all(&place.path);
            let _ = fs::remove_dir_all(place.git_folder(&project));
            if is_new {
                let _ = branch.delete();
            }
            return Err(cause).or_fail("make the worktree");
        }
        if is_new {
            place.set_start(branch.get().target().filter(|&start| Some(start) == project.base))?;
        }
        drop(alone);

        if let Err(error) = copy_included(&project, &place.path) {
            notes.push(error.message);
        }
        notes.extend(caveats(&project, &place));
        let workspace = dunce::canonicalize(workspace).unwrap_or_else(|_| workspace.into());
        let original = self.locate(&workspace).map_or(workspace.clone(), |it| it.original(&workspace));
        let folder = place.copy(&original).unwrap_or_else(|| place.path.clone());
        fs::create_dir_all(&folder).or_fail_at("make", &folder)?;
        Ok(NewWorktree { worktree: place.state(), folder: folder.display().to_string(), notes })
    }

    fn free_place(&self, project: &Checkout) -> Place {
        let mut number = 1;
        loop {
            let place = self.place(project, &format!("work-{number}"));
            if !place.is_taken(project) && project.repo.find_branch(&place.branch(), BranchType::Local).is_err() {
                return place;
            }
            number += 1;
        }
    }
}

impl Place {
    fn is_taken(&self, project: &Checkout) -> bool {
        self.path.exists() || self.git_folder(project).exists()
    }
}

fn new_branch<'a>(project: &'a Checkout, place: &Place, from: Option<&str>) -> Result<Branch<'a>> {
    let start = from.map_or_else(|| project.head().map(|head| head.to_string()), |from| Ok(from.into()))?;
    let commit = project.repo.revparse_single(&start).and_then(|it| it.peel_to_commit());
    let commit = commit.map_err(|_| Error::bad_input(format!("There is no branch or commit `{start}`.")))?;
    project.repo.branch(&place.branch(), &commit, false).or_fail(format_args!("make the branch {}", place.branch()))
}

/// How the worktree differs from what the person sees in the project.
fn caveats(project: &Checkout, place: &Place) -> impl Iterator<Item = String> {
    let attributes = fs::read_to_string(place.path.join(".gitattributes")).unwrap_or_default();
    let sparse = project.repo.config().and_then(|config| config.get_bool("core.sparseCheckout"));
    let dirty = project.changed().is_ok_and(|changed| !changed.is_empty());
    [
        (dirty, WITHOUT_UNCOMMITTED),
        (
            place.path.join(".gitmodules").exists(),
            "Its submodules are not checked out: `git submodule update --init` does that.",
        ),
        (attributes.contains("filter=lfs"), "Its Git LFS files are pointers: `git lfs checkout` fills them in."),
        (sparse.unwrap_or(false), "The project is a sparse checkout; the worktree has every file."),
    ]
    .into_iter()
    .filter(|(holds, _)| *holds)
    .map(|(_, note)| note.to_owned())
}
