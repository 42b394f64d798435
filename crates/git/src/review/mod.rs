//! Reviewing changes, and reverting them by file or by hunk.

mod pair;
mod renames;

use std::path::Path;

use tiller_protocol::{Applied, Changes, Error, FileDiff, Hunk, Patch, Resolution, Result, text};

pub(crate) use self::pair::{Pair, Side, describe, unchanged};
pub(crate) use self::renames::{Link, link};
use crate::branch::branch;
use crate::checkout::Checkout;
use crate::error::{OrFail, Verb};
use crate::file::Version;
use crate::merge::Style;
use crate::plan::{Label, Plan};
use crate::rewind::History;
use crate::store::Checkpoints;
use crate::worktree::Worktrees;

#[derive(Clone)]
pub enum Scope {
    Uncommitted,
    /// Since the branch left the main line or, in one of Tiller's worktrees, its project.
    Branch,
    /// The changes of these records, oldest first, that are still in the files.
    Records(Vec<String>),
}

impl Checkpoints {
    pub fn review(&self, folder: &Path, scope: &Scope) -> Result<Changes> {
        let checkout = Checkout::find(folder, &self.sandbox);
        let repository = matches!(checkout, Ok(Some(_)));
        let files = match scope {
            Scope::Records(records) => {
                let store = self.open()?;
                describe(&store, &History::load(&store, records)?.remains(&store)?.files)?
            }
            _ => match checkout? {
                Some(checkout) => self.with_base(checkout, scope)?.changes()?,
                None => Vec::new(),
            },
        };
        Ok(Changes { repository, branch: branch(folder), files })
    }

    pub fn review_diff(&self, folder: &Path, scope: &Scope, path: &str, context: u32) -> Result<FileDiff> {
        Ok(self.pair(folder, scope, path)?.diff(context))
    }

    /// The changes of [`Scope::Branch`] in the whole checkout around `folder`.
    pub fn branch_patch(&self, folder: &Path) -> Result<Patch> {
        self.with_base(Checkout::open(folder, &self.sandbox)?.whole(), &Scope::Branch)?.patch()
    }

    /// Takes back the change to one file or, given with its context, one hunk of it.
    pub fn revert(&self, folder: &Path, scope: &Scope, path: &str, hunk: Option<(&Hunk, u32)>) -> Result<Applied> {
        let root = tiller_io::canonicalize(folder).or_fail_at(Verb::Open, folder)?;
        let _alone = self.lock_root(&root)?;
        let pair = self.pair(&root, scope, path)?;
        let store = self.open()?;
        let resolution = Resolution::default();
        let version = |side: &Side| {
            let too_large = || Error::bad_input(text!("too-large-to-revert", path));
            Ok::<_, Error>(Version { id: store.put(side.bytes.as_ref().ok_or_else(too_large)?)?, mode: side.mode })
        };
        let old = pair.old.as_ref().map(version).transpose()?;
        let new = pair.new.as_ref().map(version).transpose()?;
        let stale = || Error::conflict(text!("changed-since-shown", path));

        let mut plan =
            Plan::new(&store, &root, pair.old_path.as_deref().into_iter().chain([path]), &resolution, Style::Lines);
        if plan.get(path)?.map(|version| version.id) != new.map(|version| version.id) {
            return Err(stale());
        }
        let rest =
            hunk.map(|(hunk, context)| pair.lines().and_then(|lines| lines.without(hunk, context)).ok_or_else(stale));
        match (rest.transpose()?, old.and(new), &pair.old_path) {
            (Some(rest), Some(new), _) => plan.set(path, Some(Version { id: store.put(&rest)?, ..new }))?,
            (.., Some(old_path)) => {
                plan.set(path, None)?;
                plan.merge(old_path, None, old)?;
            }
            _ => plan.set(path, old)?,
        }
        plan.drop_emptied_folders();
        plan.apply(Label::random("revert"), || Ok(()))
    }

    fn pair(&self, folder: &Path, scope: &Scope, path: &str) -> Result<Pair> {
        let Scope::Records(records) = scope else {
            return self.with_base(Checkout::open(folder, &self.sandbox)?, scope)?.pair(path);
        };
        let store = self.open()?;
        Pair::among(&store, &History::load(&store, records)?.remains(&store)?.files, path)
    }

    pub(crate) fn with_base(&self, checkout: Checkout, scope: &Scope) -> Result<Checkout> {
        match (scope, Worktrees::new(self).locate(&checkout.folder)) {
            (Scope::Branch, Some(place)) => checkout.since_fork_from(&place.project_checkout()?, place.start()),
            (Scope::Branch, None) => Ok(checkout.since_main_line()),
            _ => Ok(checkout),
        }
    }
}
