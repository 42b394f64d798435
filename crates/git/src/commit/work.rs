//! Commits a session's work where it lies, without the person's uncommitted edits, even in the same files.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use tiller_protocol::{CommitInfo, Error, Result, text};

use super::{Committer, PendingCommit, unfinished_operation};
use crate::changeset::Change;
use crate::checkout::Checkout;
use crate::file::{Found, Version, relative};
use crate::merge::{Merge, Style, content, three_way};
use crate::namesakes::Namesakes;
use crate::rewind::History;
use crate::store::{Checkpoints, Store};
use crate::worktree::Worktrees;

/// Paths start at the checkout's root.
pub struct UncommittedWork {
    store: Store,
    checkout: Checkout,
    changes: Vec<Change>,
    /// The files that hold edits of the person's beside the work.
    mixed: BTreeSet<String>,
    /// The files with changes that stay uncommitted, since they are no work or were withheld.
    pub left_out: Vec<String>,
}

/// By path, what a file would hold without the work: without its latest step first, and without all of it last.
type Bases = HashMap<String, Vec<Option<Version>>>;

impl Checkpoints {
    /// In one of Tiller's worktrees, all is work but the edits of the person's that a fork took along. Elsewhere the
    /// work is what `records` hold. `withhold` is asked of each path.
    pub fn uncommitted_work(
        &self,
        folder: &Path,
        records: &[String],
        withhold: impl Fn(&str) -> bool,
    ) -> Result<UncommittedWork> {
        let store = self.open()?;
        let checkout = Checkout::open(folder, &self.sandbox)?.whole();
        let worktree = Worktrees::new(self).locate(folder);
        let bases: Bases = match &worktree {
            Some(worktree) => {
                worktree.persons_versions(&store)?.into_iter().map(|(path, version)| (path, vec![version])).collect()
            }
            None => {
                // If the checkpoints are gone, nothing is known to be the session's.
                let known = History::load(&store, records).and_then(|history| history.versions_without(&store));
                let known = known.unwrap_or_default().into_iter();
                known.filter_map(|(path, versions)| Some((relative(&checkout.folder, &path)?, versions))).collect()
            }
        };
        let (repositories, files): (Vec<_>, Vec<_>) = checkout.changed()?.into_iter().partition(|it| it.repository);
        let is_work = |path: &String| (worktree.is_some() || bases.contains_key(path)) && !withhold(path);
        let (paths, mut left_out): (Vec<_>, Vec<_>) =
            files.into_iter().flat_map(|it| it.into_paths()).partition(is_work);
        left_out.extend(repositories.into_iter().map(|repository| repository.path));

        let mut work = UncommittedWork { store, checkout, changes: Vec::new(), mixed: BTreeSet::new(), left_out };
        let committed = work.checkout.export(work.checkout.base, &paths)?;
        let namesakes = Namesakes::among(&paths);
        for path in paths {
            let head = work.version(&namesakes, committed.path(), &path)?;
            let now = work.version(&namesakes, &work.checkout.folder, &path)?;
            let target = work.separate(&path, bases.get(&path).map_or(&[head], Vec::as_slice), head, now)?;
            if target == head {
                work.left_out.push(path);
                continue;
            }
            if target != now {
                work.mixed.insert(path.clone());
                work.left_out.push(path.clone());
            }
            work.changes.push(Change::new(path, head, target));
        }
        work.left_out.sort();
        Ok(work)
    }
}

impl UncommittedWork {
    pub fn paths(&self) -> Vec<String> {
        self.changes.iter().map(|change| change.path.clone()).collect()
    }

    /// `None` if there is nothing to commit. The files stay as they are.
    pub fn commit(self, committer: Committer) -> Result<Option<CommitInfo>> {
        let Self { store, checkout, changes, mixed, .. } = self;
        if changes.is_empty() {
            return Ok(None);
        }
        if checkout.repo.is_rebasing_or_bisecting() {
            return Err(unfinished_operation());
        }
        let mut pending = PendingCommit::begin(Checkout::open(&checkout.folder, &checkout.sandbox)?)?;
        for (path, new) in pending.add_changes(&store, &changes, &checkout)? {
            let sides = [pending.committed(path), pending.staged(path), new];
            let staged = if mixed.contains(path) { pending.merge_staged(&store, &checkout, path, sides)? } else { new };
            pending.stage(path, staged);
        }
        pending.commit(committer)
    }

    fn version(&self, namesakes: &Namesakes, root: &Path, path: &str) -> Result<Option<Version>> {
        match namesakes.find(root, path, self.store.checkpoints.limits.file) {
            Found::Opaque => Err(Error::conflict(text!("work-file-too-large", path))),
            found => Ok(self.store.keep(&found)?.map(Version::as_in_git)),
        }
    }

    /// The committed version with the work in it. Some of the work's steps may be committed already.
    fn separate(
        &self,
        path: &str,
        bases: &[Option<Version>],
        head: Option<Version>,
        now: Option<Version>,
    ) -> Result<Option<Version>> {
        if bases.iter().any(|base| content(*base) == content(head)) {
            return Ok(now);
        }
        for base in bases.iter().rev() {
            let sides = [base.map(Version::as_in_git), head, now];
            if let Merge::Clean(version) = three_way(&self.store, sides, Style::Lines)? {
                return Ok(version);
            }
        }
        Err(Error::conflict(text!("work-overlaps-own-edits", path)))
    }
}
