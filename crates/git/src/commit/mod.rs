//! Commits that hold exactly the given files, whatever else the person has changed or staged.
//!
//! Git makes the commit, from an index of its own. The checkout's index takes the same files just
//! before, so the branch, the index and the files agree at whichever instant Tiller is killed.

mod intent;
mod staging;

use std::collections::BTreeSet;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use git2::{Commit, DiffOptions, Index, Oid, RepositoryState};
use tempfile::TempDir;
use tiller_protocol::{CommitInfo, Error, Result};

pub(crate) use self::intent::Intent;
pub(crate) use self::staging::Entry;
use self::staging::{Restage, restage};
use crate::checkout::Checkout;
use crate::error::OrFail;
use crate::file::{LINK, Version};
use crate::history::describe;
use crate::store::Store;

const PREPARING: &str = "prepare the commit";

/// Runs `git commit` at the checkout's root, with the given file as `GIT_INDEX_FILE`. That is git's
/// own job, since hooks and signing are.
pub type Committer<'a> = &'a mut dyn FnMut(&Path) -> Result<()>;

/// What it takes to commit in a folder.
pub struct Committing {
    /// The root of its checkout.
    pub top: PathBuf,
    /// The person signs their commits.
    pub signed: bool,
}

impl Committing {
    pub fn at(folder: &Path) -> Result<Self> {
        let Checkout { repo, top, .. } = Checkout::open(folder)?;
        let signed = repo.config().and_then(|config| config.get_bool("commit.gpgSign"));
        Ok(Self { top, signed: signed.unwrap_or(false) })
    }
}

/// Commits `paths`, which are relative to `folder`, as they are on disk. One whose removal is staged
/// is committed as removed, and stays on disk.
///
/// `add` gets an index and a file of NUL-separated paths from the checkout's root, and has git read
/// those into that index: only git can run filters such as LFS.
pub fn commit_files(
    folder: &Path,
    paths: &[String],
    add: impl FnOnce(&Path, &Path) -> Result<()>,
    committer: Committer,
) -> Result<CommitInfo> {
    let checkout = Checkout::open(folder)?;
    let paths: Vec<_> = paths.iter().map(|path| checkout.full(path)).collect();
    let mut pending = PendingCommit::begin(checkout)?;
    let mut on_disk = String::new();
    for path in &paths {
        let staged = pending.staged(path);
        let is_untracked_now = staged.is_none() && pending.committed(path).is_some();
        // The staged entry carries the mode, for a checkout that ignores the one on disk.
        staging::put(&mut pending.index, path, staged.map(Entry::unflagged).as_ref()).or_fail(PREPARING)?;
        if !is_untracked_now {
            on_disk.extend([path, "\0"]);
        }
    }
    let (index, list) = (pending.index_file(), pending.scratch.path().join("paths"));
    fs::write(&list, on_disk).or_fail(PREPARING)?;
    pending.index.write().or_fail(PREPARING)?;
    add(&index, &list)?;
    pending.index.read(true).or_fail(PREPARING)?;

    for path in pending.changed_paths()? {
        let entry = Entry::at(&pending.index, &path);
        pending.stage(&path, entry);
    }
    pending.commit(committer)?.ok_or_else(|| Error::conflict("There is nothing to commit."))
}

/// Paths are relative to the checkout's root.
pub(crate) struct PendingCommit {
    checkout: Checkout,
    /// Inside the git folder, which a confined git can write to.
    scratch: TempDir,
    /// What the commit is to hold.
    index: Index,
    /// The checkout's own index, as it was at the start.
    staged: Index,
    restaged: Vec<Restage>,
}

impl PendingCommit {
    /// One that changes nothing so far.
    pub fn begin(checkout: Checkout) -> Result<Self> {
        use RepositoryState::{CherryPick, CherryPickSequence, Merge, Revert, RevertSequence};
        let staged = checkout.index()?;
        // Git would take the commit for the end of that operation.
        let concludes =
            matches!(checkout.repo.state(), Merge | Revert | RevertSequence | CherryPick | CherryPickSequence);
        if concludes || staged.has_conflicts() {
            return Err(unfinished_operation());
        }
        let scratch = TempDir::with_prefix_in(intent::SCRATCH_PREFIX, checkout.repo.path()).or_fail(PREPARING)?;
        let file = scratch.path().join("index");
        // The copy brings the files' times along, so that git need not read every file again.
        if let Some(own) = staged.path().filter(|own| own.exists()) {
            fs::copy(own, &file).or_fail(PREPARING)?;
        }
        let mut index = Index::open(&file).or_fail(PREPARING)?;
        match checkout.base {
            Some(head) => checkout.repo.find_commit(head).and_then(|head| index.read_tree(&head.tree()?)),
            None => index.clear(),
        }
        .or_fail(PREPARING)?;
        Ok(Self { checkout, scratch, index, staged, restaged: Vec::new() })
    }

    pub fn committed(&self, path: &str) -> Option<Entry> {
        Entry::in_commit(&self.checkout.repo, self.checkout.base?, path)
    }

    pub fn staged(&self, path: &str) -> Option<Entry> {
        Entry::at(&self.staged, path)
    }

    /// Puts a version of a file into the commit.
    pub fn set(&mut self, path: &str, entry: Option<&Entry>) -> Result<()> {
        staging::put(&mut self.index, path, entry).or_fail(PREPARING)
    }

    /// Says what the checkout's index is to hold once the commit is made.
    pub fn stage(&mut self, path: &str, entry: Option<Entry>) {
        self.restaged.push(Restage::new(path, self.staged(path), entry));
    }

    /// Gives git a file's content, with its line endings converted as `git add` would.
    pub fn add_file(&self, store: &Store, path: &str, version: Version) -> Result<Entry> {
        self.checkout.refuse_filtered(path, "commit")?;
        self.add_blob(store, version, (version.mode != LINK).then_some(Path::new(path)))
    }

    pub fn add_blob(&self, store: &Store, version: Version, filtered_as: Option<&Path>) -> Result<Entry> {
        let mut blob = self.checkout.repo.blob_writer(filtered_as).or_fail(PREPARING)?;
        blob.write_all(&store.get(version.id)?).or_fail(PREPARING)?;
        Ok(Entry::new(blob.commit().or_fail(PREPARING)?, version.mode))
    }

    /// Copies an entry's blob into the store, where it can be merged.
    pub fn load_blob(&self, store: &Store, entry: Option<&Entry>) -> Result<Option<Version>> {
        let Some(entry) = entry else { return Ok(None) };
        let blob = self.checkout.repo.find_blob(entry.id).or_fail(PREPARING)?;
        Ok(Some(Version { id: store.put(blob.content())?, mode: entry.file_mode() }))
    }

    pub fn intent(&mut self) -> Result<Intent> {
        let paths = self.changed_paths()?;
        Ok(Intent::new(&self.checkout, self.scratch.path(), paths, self.restaged.clone()))
    }

    /// `None` if there is nothing to commit. If it fails, the index is as it was.
    pub fn commit(mut self, committer: Committer) -> Result<Option<CommitInfo>> {
        let intent = self.intent()?;
        if intent.paths.is_empty() {
            return Ok(None);
        }
        let (tree, left_out) = (self.tree()?, self.left_out().or_fail("read the changes")?);
        self.index.write().or_fail(PREPARING)?;
        let repo = &self.checkout.repo;
        restage(repo, &self.restaged).or_fail("update git's index")?;

        match committer(&self.index_file()).and_then(|()| self.verify(&intent, tree, &left_out)) {
            Ok(made) => Ok(Some(made)),
            // Git also fails when it is stopped in a `post-commit` hook, so the branch has the last word.
            Err(_) if intent.has_landed(repo) => Ok(Some(describe(&self.head()?))),
            Err(error) => intent.unstage(repo).and(Err(error)),
        }
    }

    /// Takes the commit back unless it is the one that was prepared, give or take what a hook did to
    /// files that hold nothing which was left out. The checkout's index follows such a hook.
    ///
    /// The person may have worked on while a hook ran, so only a commit of git's index is ever taken back.
    fn verify(&self, intent: &Intent, prepared: Oid, left_out: &BTreeSet<String>) -> Result<CommitInfo> {
        let (repo, doing) = (&self.checkout.repo, "read the commit");
        let tree = Index::open(&self.index_file()).and_then(|mut index| index.write_tree_to(repo)).or_fail(doing)?;
        let head = self.head()?;
        let Some(made) = intent.find_commit(repo, tree) else {
            if head.tree_id() != tree {
                return Ok(describe(&head));
            }
            move_head(repo, head.parent_id(0).ok()).or_fail("take the commit back")?;
            return Err(Error::conflict("Nothing was committed, because the branch changed meanwhile. Try again."));
        };
        if made.id() != head.id() {
            return Ok(describe(&made));
        }

        let by_hooks = differences(repo, Some(prepared), Some(tree)).or_fail(doing)?;
        let taken: Vec<_> = by_hooks.intersection(left_out).map(String::as_str).collect();
        if !taken.is_empty() {
            move_head(repo, self.checkout.base).or_fail("take the commit back")?;
            return Err(Error::conflict(format!(
                "Nothing was committed, because a hook added your uncommitted changes to {}. Commit or stash those, and try again.",
                taken.join(", ")
            )));
        }
        let follow =
            |path: &String| Restage::new(path, Entry::at(&self.index, path), Entry::in_commit(repo, made.id(), path));
        restage(repo, &Vec::from_iter(by_hooks.iter().map(follow))).or_fail("update git's index")?;
        Ok(describe(&made))
    }

    fn head(&self) -> Result<Commit<'_>> {
        self.checkout.repo.find_commit(self.checkout.head()?).or_fail("read the commit")
    }

    fn index_file(&self) -> PathBuf {
        self.scratch.path().join("index")
    }

    fn tree(&mut self) -> Result<Oid> {
        self.index.write_tree_to(&self.checkout.repo).or_fail(PREPARING)
    }

    fn changed_paths(&mut self) -> Result<BTreeSet<String>> {
        let (tree, repo) = (self.tree()?, &self.checkout.repo);
        differences(repo, self.checkout.base, Some(tree)).or_fail(PREPARING)
    }

    /// The files that are not on disk as the commit is to hold them.
    fn left_out(&self) -> Result<BTreeSet<String>, git2::Error> {
        let mut options = DiffOptions::new();
        options.include_untracked(true).recurse_untracked_dirs(true);
        Ok(paths_of(&self.checkout.repo.diff_index_to_workdir(Some(&self.index), Some(&mut options))?))
    }
}

pub(crate) fn unfinished_operation() -> Error {
    Error::conflict("The project is in the middle of a merge or a rebase. Finish that first.")
}

/// The files that differ between two trees or commits.
fn differences(repo: &git2::Repository, old: Option<Oid>, new: Option<Oid>) -> Result<BTreeSet<String>, git2::Error> {
    let tree = |id: Option<Oid>| id.map(|id| repo.find_object(id, None)?.peel_to_tree()).transpose();
    Ok(paths_of(&repo.diff_tree_to_tree(tree(old)?.as_ref(), tree(new)?.as_ref(), None)?))
}

fn paths_of(diff: &git2::Diff) -> BTreeSet<String> {
    let paths = diff.deltas().filter_map(|delta| delta.new_file().path_bytes());
    paths.map(|path| String::from_utf8_lossy(path).trim_end_matches('/').to_owned()).collect()
}

/// Moves the current branch, and neither the index nor a file. With no commit, it is unborn again.
fn move_head(repo: &git2::Repository, commit: Option<Oid>) -> Result<(), git2::Error> {
    let mut branch = repo.head()?;
    match commit {
        Some(commit) => branch.set_target(commit, "commit: taken back").map(drop),
        None => branch.delete(),
    }
}
