//! What a commit is about to do. It is stored first, so that whoever comes after a kill can tell
//! whether the commit was made, and put the index back if it was not.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use git2::{Commit, Oid, Repository};
use serde::{Deserialize, Serialize};
use tiller_protocol::Result;

use super::differences;
use super::staging::{Restage, restage};
use crate::checkout::Checkout;
use crate::error::OrFail;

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
        Self { reference: current_reference(&checkout.repo), parent, scratch, paths, restaged }
    }

    /// Whether it would change no file.
    pub fn is_empty(&self) -> bool {
        self.paths.is_empty()
    }

    /// Cleans up after a commit that was cut short, and tells whether it had been made.
    pub fn recover(&self, root: &Path) -> Result<bool> {
        let Ok(repo) = Repository::open(root) else { return Ok(false) };
        let _ = fs::remove_dir_all(repo.path().join(&self.scratch));
        let landed = self.has_landed(&repo);
        if !landed {
            self.unstage(&repo)?;
        }
        Ok(landed)
    }

    /// Whether the branch has the changes. The person may have committed them after a kill, since
    /// they were staged.
    pub(super) fn has_landed(&self, repo: &Repository) -> bool {
        let Ok(tip) = repo.refname_to_id(&self.reference) else { return false };
        differences(repo, self.parent(), Some(tip)).is_ok_and(|changed| !changed.is_disjoint(&self.paths))
    }

    /// The commit of `tree`, if it was made where it was meant to go.
    pub(super) fn find_commit<'r>(&self, repo: &'r Repository, tree: Oid) -> Option<Commit<'r>> {
        let tip = repo.find_commit(repo.refname_to_id(&self.reference).ok()?).ok();
        let mut line = std::iter::successors(tip, |commit| commit.parent(0).ok());
        line.find(|commit| commit.parent_id(0).ok() == self.parent()).filter(|commit| commit.tree_id() == tree)
    }

    pub(super) fn unstage(&self, repo: &Repository) -> Result<()> {
        restage(repo, &Vec::from_iter(self.restaged.iter().map(Restage::reversed))).or_fail("update git's index")
    }

    fn parent(&self) -> Option<Oid> {
        self.parent.as_ref()?.parse().ok()
    }
}

fn current_reference(repo: &Repository) -> String {
    let branch = || Some(repo.find_reference("HEAD").ok()?.symbolic_target().ok()??.to_owned());
    branch().unwrap_or_else(|| "HEAD".into())
}
