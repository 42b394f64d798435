//! Committing a merge without the person's own uncommitted changes, staged or not.

use std::io::Write;
use std::path::{Path, PathBuf};

use git2::{Index, IndexEntry, IndexTime, Oid, RepositoryState};
use tempfile::TempDir;
use tiller_protocol::{CommitInfo, Error, FileConflict, Resolution, Result};

use super::Place;
use super::work::Work;
use crate::checkout::Checkout;
use crate::error::OrFail;
use crate::file::{LINK, git_mode};
use crate::history::describe;
use crate::merge::Style;
use crate::plan::Plan;
use crate::store::Store;

/// Runs `git commit` in the project, with the given file as `GIT_INDEX_FILE`. That is git's own
/// job, since hooks and signing are.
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

pub(super) struct PendingCommit<'a> {
    project: Checkout,
    committer: Committer<'a>,
    /// Inside the git folder, which a confined git can write to.
    scratch: TempDir,
    paths: Vec<String>,
    pub conflicts: Vec<FileConflict>,
}

impl<'a> PendingCommit<'a> {
    /// Merges the work into HEAD, in an index of its own.
    pub fn prepare(
        store: &Store,
        place: &Place,
        work: &Work,
        resolution: &Resolution,
        committer: Committer<'a>,
    ) -> Result<Self> {
        let project = Checkout::open(&place.project)?;
        if project.repo.state() != RepositoryState::Clean {
            return Err(Error::conflict("The project is in the middle of a merge or a rebase. Finish that first."));
        }
        let head = project.export(project.base, work.files.iter().map(|file| &file.home))?;
        let mut plan = Plan::new(store, head.path(), resolution, Style::Git);
        work.merge_into(store, &mut plan)?;
        let (mut changes, conflicts) = plan.finish();
        changes.files.sort_by_key(|change| change.after.is_some());

        let doing = "prepare the commit";
        let scratch = TempDir::with_prefix_in("tiller-", project.repo.path()).or_fail(doing)?;
        let mut index = Index::open(&scratch.path().join("index")).or_fail(doing)?;
        let tree = project.repo.find_commit(project.head()?).and_then(|head| head.tree());
        tree.and_then(|tree| index.read_tree(&tree)).or_fail(doing)?;
        for change in &changes.files {
            let path = Path::new(&change.path);
            let Some(after) = change.after else {
                index.remove_path(path).or_fail(doing)?;
                continue;
            };
            project.refuse_filtered(&change.path, "commit")?;
            let filtered_as = (after.mode != LINK).then_some(path);
            let mut blob = project.repo.blob_writer(filtered_as).or_fail(doing)?;
            blob.write_all(&store.get(after.id)?).or_fail(doing)?;
            let mode = if after.mode == LINK { LINK } else { 0o100_000 | git_mode(after.mode) };
            blob.commit().and_then(|id| index.add(&entry(&change.path, id, mode))).or_fail(doing)?;
        }
        index.write().or_fail(doing)?;
        drop(index);
        let paths = changes.files.into_iter().map(|change| change.path).collect();
        Ok(Self { project, committer, scratch, paths, conflicts })
    }

    /// `None` if HEAD has all of the work already.
    pub fn commit(self) -> Result<Option<CommitInfo>> {
        if self.paths.is_empty() {
            return Ok(None);
        }
        (self.committer)(&self.scratch.path().join("index"))?;
        let head = self.project.repo.find_commit(self.project.head()?).or_fail("read the commit")?;
        // Otherwise the project's index would hold the commit's reverse, staged.
        let catch_up = || {
            let (mut index, tree) = (self.project.repo.index()?, head.tree()?);
            index.read(true)?;
            for path in &self.paths {
                match tree.get_path(Path::new(path)) {
                    Ok(file) if file.kind() == Some(git2::ObjectType::Blob) => {
                        index.add(&entry(path, file.id(), file.filemode() as u32))?
                    }
                    _ => index.remove_path(Path::new(path))?,
                }
            }
            index.write()
        };
        if let Err(error) = catch_up() {
            tracing::warn!(%error, "cannot update the index after a merge's commit");
        }
        Ok(Some(describe(&head)))
    }
}

fn entry(path: &str, id: Oid, mode: u32) -> IndexEntry {
    let never = IndexTime::new(0, 0);
    let (dev, ino, uid, gid, file_size, flags, flags_extended) = Default::default();
    IndexEntry {
        ctime: never,
        mtime: never,
        dev,
        ino,
        mode,
        uid,
        gid,
        file_size,
        id,
        flags,
        flags_extended,
        path: path.into(),
    }
}
