//! Reading a repository's commits before its lost objects are back, since a preview may change nothing.

use std::fs;
use std::path::Path;

use git2::{Odb, Oid, Repository, Tree};
use tempfile::TempDir;
use tiller_protocol::Result;

use crate::error::OrFail;
use crate::store::{Id, Store};

pub(super) struct Objects {
    repo: Repository,
    /// Holds the lost objects.
    _scratch: TempDir,
}

impl Objects {
    /// `folder` is the repository's `objects`, and `lost` has paths inside it.
    pub fn open<'a>(store: &Store, folder: &Path, lost: impl Iterator<Item = (&'a str, Id)>) -> Result<Self> {
        let (scratch, doing) = (store.scratch()?, "read the repository's history");
        let mut packs = Vec::new();
        for (name, id) in lost {
            let copy = scratch.path().join(name);
            copy.parent().map_or(Ok(()), fs::create_dir_all).or_fail(doing)?;
            if store.has(id)? {
                store.write_to(id, &copy)?;
            }
            packs.extend(name.starts_with("pack/").then_some(Path::new(name)));
        }
        // A pack is of no use without its index beside it, and only one of the two may have been lost.
        for name in packs.iter().flat_map(|pack| [pack.with_extension("pack"), pack.with_extension("idx")]) {
            let (original, copy) = (folder.join(&name), scratch.path().join(&name));
            if !copy.exists() {
                let _ = reflink_copy::reflink_or_copy(original, copy);
            }
        }

        let odb = Odb::new().or_fail(doing)?;
        for folder in [scratch.path(), folder].into_iter().filter(|folder| folder.is_dir()) {
            // A damaged folder may be refused, and the other may still have what is needed.
            let _ = odb.add_disk_alternate(&folder.to_string_lossy());
        }
        Ok(Self { repo: Repository::from_odb(odb).or_fail(doing)?, _scratch: scratch })
    }

    /// An id of a kind that libgit2 cannot read is taken on trust.
    pub fn has(&self, id: &str) -> bool {
        id.parse::<Oid>().ok().is_none_or(|id| self.repo.find_object(id, None).is_ok())
    }

    /// Whether `ancestor` is `commit`, or in its history. `None` if that cannot be read.
    pub fn contains(&self, commit: &str, ancestor: &str) -> Option<bool> {
        let (commit, ancestor) = (commit.parse().ok()?, ancestor.parse().ok()?);
        if commit == ancestor {
            return Some(true);
        }
        // A plain walk, since it can stop short of where a shallow clone's history ends.
        let mut walk = vec![self.repo.find_commit(commit).ok()?];
        let oldest = self.repo.find_commit(ancestor).ok()?.time().seconds() - CLOCK_SKEW;
        let mut seen = std::collections::HashSet::new();
        while let Some(commit) = walk.pop() {
            if commit.parent_ids().any(|parent| parent == ancestor) {
                return Some(true);
            }
            let parents =
                commit.parent_ids().filter(|id| seen.insert(*id)).filter_map(|id| self.repo.find_commit(id).ok());
            walk.extend(parents.filter(|parent| parent.time().seconds() >= oldest));
        }
        Some(false)
    }

    pub fn tree(&self, commit: &str) -> Option<Tree<'_>> {
        self.repo.find_commit(commit.parse().ok()?).ok()?.tree().ok()
    }
}

/// By how many seconds a commit may seem older than its parent.
const CLOCK_SKEW: i64 = 24 * 60 * 60;
