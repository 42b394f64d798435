//! What a commit is about to do. It is stored first, so that whoever comes after a kill can tell
//! whether the commit was made, and put the index back if it was not.

use std::collections::BTreeSet;
use std::path::Path;

use serde::{Deserialize, Serialize};
use tiller_protocol::Result;

use super::differences;
use super::staging::{Restage, restage};
use crate::checkout::Checkout;
use crate::cli::{Commit, Oid, Repo, current_branch, no_sandbox};

pub(super) const SCRATCH_PREFIX: &str = "tiller-commit-";

#[derive(Serialize, Deserialize)]
pub(crate) struct Intent {
    /// The branch's full name, or `HEAD` if that is detached.
    reference: String,
    parent: Option<String>,
    /// The name of the commit's folder inside the git folder.
    scratch: String,
    pub(super) paths: BTreeSet<String>,
    restaged: Vec<Restage>,
}

impl Intent {
    pub(super) fn new(checkout: &Checkout, scratch: &Path, paths: BTreeSet<String>, restaged: Vec<Restage>) -> Self {
        let scratch = scratch.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let parent = checkout.base.map(|head| head.to_string());
        let reference = current_branch(&checkout.folder).unwrap_or_else(|| "HEAD".into());
        Self { reference, parent, scratch, paths, restaged }
    }

    /// Whether the commit would change no file.
    pub fn is_empty(&self) -> bool {
        self.paths.is_empty()
    }

    /// Cleans up after a commit that was cut short, and tells whether it had been made.
    pub fn recover(&self, root: &Path) -> Result<bool> {
        let Ok(checkout) = Checkout::open(root, &no_sandbox()) else { return Ok(false) };
        let _ = tiller_io::remove_tree(checkout.repo.git_dir.join(&self.scratch));
        let landed = self.has_landed(&checkout);
        if !landed {
            self.unstage(&checkout)?;
        }
        Ok(landed)
    }

    /// Whether the branch has the changes. The person may have committed them after a kill, since
    /// they were staged.
    pub(super) fn has_landed(&self, checkout: &Checkout) -> bool {
        let Some(tip) = checkout.repo.resolve(&self.reference) else { return false };
        differences(checkout, self.parent(), Some(tip)).is_ok_and(|changed| !changed.is_disjoint(&self.paths))
    }

    /// The commit of `tree`, if it was made where it was meant to go.
    pub(super) fn find_commit(&self, repo: &Repo, tree: Oid) -> Option<Commit> {
        let since = self.parent().map(|parent| format!("^{parent}"));
        let line = repo.commits(["--first-parent".into(), self.reference.clone()].into_iter().chain(since)).ok()?;
        line.into_iter().find(|commit| commit.first_parent == self.parent()).filter(|commit| commit.tree == tree)
    }

    pub(super) fn unstage(&self, checkout: &Checkout) -> Result<()> {
        restage(checkout, &Vec::from_iter(self.restaged.iter().map(Restage::reversed)))
    }

    fn parent(&self) -> Option<Oid> {
        self.parent.as_ref()?.parse().ok()
    }
}
