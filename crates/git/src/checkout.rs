//! A folder of a git repository, compared with a commit.

use std::path::{Path, PathBuf};

use git2::build::CheckoutBuilder;
use git2::{
    AttrCheckFlags, Delta, DiffFile, DiffFindOptions, DiffOptions, FileMode, Index, IndexEntryExtendedFlag, Oid, Patch,
    Repository,
};
use tempfile::TempDir;
use tiller_protocol::{ChangeKind, Error, FileChange, Result};

use crate::error::OrFail;
use crate::file::{self, Found, Stamp, relative};
use crate::review::{Pair, Side, unchanged};
use crate::store::Limits;

const LARGEST_TEXT: i64 = 8 << 20;
const MAIN_LINES: [&str; 5] = ["origin/HEAD", "origin/main", "origin/master", "main", "master"];

/// Paths are relative to `folder`.
pub(crate) struct Checkout {
    pub repo: Repository,
    pub folder: PathBuf,
    /// The root of the working tree.
    pub top: PathBuf,
    /// The commit to compare with. There is none before the first.
    pub base: Option<Oid>,
    /// From `top` to `folder`, with a `/` at its end.
    prefix: String,
}

pub(crate) struct Changed {
    pub path: String,
    pub old_path: Option<String>,
    /// It is a submodule or a nested repository.
    pub repository: bool,
}

impl Checkout {
    pub fn open(folder: &Path) -> Result<Self> {
        let folder = dunce::canonicalize(folder).or_fail_at("open", folder)?;
        let outside = || {
            let folder = folder.display();
            Error::bad_input(format!("{folder} is not in a git checkout. Run `git init` there, and commit."))
        };
        let repo = match Repository::discover(&folder) {
            Err(cause) if cause.code() == git2::ErrorCode::NotFound => return Err(outside()),
            repo => repo.or_fail_at("open the repository of", &folder)?,
        };
        let top = repo.workdir().and_then(|top| dunce::canonicalize(top).ok()).ok_or_else(outside)?;
        let inner = relative(&top, &folder).ok_or_else(outside)?;
        let prefix = if inner.is_empty() { inner } else { inner + "/" };
        Ok(Self { base: repo.refname_to_id("HEAD").ok(), repo, folder, top, prefix })
    }

    pub fn head(&self) -> Result<Oid> {
        self.repo
            .refname_to_id("HEAD")
            .map_err(|_| Error::bad_input(format!("{} has no commit yet. Make the first one.", self.top.display())))
    }

    /// `start` is the commit that this branch began on. If the project lacks it, because it is on
    /// another branch or was reset, the commits up to there are still no part of this branch's work.
    pub fn since_fork_from(mut self, project: &Self, start: Option<Oid>) -> Result<Self> {
        let tip = self.head()?;
        let shared = self.repo.merge_base(tip, project.head()?).map_err(|_| {
            Error::conflict(
                "The worktree and the project have no commit in common. Check out the branch that it came from.",
            )
        })?;
        let holds = |commit, other| commit == other || self.repo.graph_descendant_of(commit, other).unwrap_or(false);
        self.base = start.filter(|&start| holds(start, shared) && holds(tip, start)).or(Some(shared));
        Ok(self)
    }

    /// Of the usual main lines, the one that the branch left last.
    pub fn since_main_line(mut self) -> Self {
        let own = crate::branch(&self.folder);
        let forks = MAIN_LINES
            .iter()
            .filter(|line| own.as_deref() != Some(line))
            .filter_map(|line| self.repo.merge_base(self.base?, self.repo.revparse_single(line).ok()?.id()).ok());
        let later = |a, b| if self.repo.graph_descendant_of(b, a).unwrap_or(false) { b } else { a };
        self.base = forks.reduce(later).or(self.base);
        self
    }

    pub fn changes(&self) -> Result<Vec<FileChange>> {
        self.each_change(|diff, place, status, Changed { path, old_path, .. }| {
            let patch = Patch::from_diff(diff, place).ok().flatten();
            let (_, added, removed) = patch.as_ref().and_then(|it| it.line_stats().ok()).unwrap_or_default();
            let kind = match status {
                Delta::Added | Delta::Untracked => ChangeKind::Added,
                Delta::Deleted => ChangeKind::Deleted,
                Delta::Renamed => ChangeKind::Renamed,
                _ => ChangeKind::Modified,
            };
            let binary = patch.is_none_or(|patch| patch.delta().flags().is_binary());
            FileChange { path, old_path, kind, binary, added: added as u32, removed: removed as u32 }
        })
    }

    pub fn changed(&self) -> Result<Vec<Changed>> {
        self.each_change(|_, _, _, changed| changed)
    }

    pub fn pair(&self, path: &str) -> Result<Pair> {
        let changed = self.changed()?.into_iter().find(|changed| changed.path == path);
        let Changed { path, old_path, repository } = changed.ok_or_else(|| unchanged(path))?;
        if repository {
            return Err(Error::bad_input(format!("{path} is a repository of its own. Open it as a workspace.")));
        }
        let was = old_path.as_ref().unwrap_or(&path);
        let old = side(self.export(self.base, [was])?.path(), was);
        Ok(Pair { old, new: side(&self.folder, &path), path, old_path })
    }

    /// A folder that holds `paths` as checking `commit` out would write them, line endings and all.
    pub fn export(&self, commit: Option<Oid>, paths: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Export> {
        let temp = tempfile::tempdir().or_fail("make a temporary folder")?;
        let mut options = CheckoutBuilder::new();
        options.force().update_index(false).disable_pathspec_match(true).target_dir(temp.path());
        let mut count = 0;
        for path in paths {
            options.path(self.full(path.as_ref()));
            count += 1;
        }
        if let Some(commit) = commit.filter(|_| count > 0) {
            let commit = self.repo.find_object(commit, None).or_fail("read a commit")?;
            self.repo.checkout_tree(&commit, Some(&mut options)).or_fail("read a commit's files")?;
        }
        Ok(Export { folder: temp.path().join(&self.prefix), _temp: temp })
    }

    /// What git stores of such a file is a pointer, which only the filter's program can follow.
    pub fn refuse_filtered(&self, path: &str, verb: &str) -> Result<()> {
        match self.repo.get_attr(Path::new(&self.full(path)), "filter", AttrCheckFlags::default()) {
            Ok(Some(filter)) => Err(Error::bad_input(format!(
                "Cannot {verb} {path}: git keeps it through the `{filter}` filter. Use git for that file."
            ))),
            _ => Ok(()),
        }
    }

    pub fn index(&self) -> Result<Index> {
        self.repo.index().map_err(|cause| {
            let sparse = "A sparse index is not supported: run `git sparse-checkout reapply --no-sparse-index`.";
            let advice = if cause.message().contains("sdir") { sparse } else { "Run `git status` to learn more." };
            Error::bad_input(format!("Cannot read git's index: {}. {advice}", cause.message()))
        })
    }

    /// Whether a sparse checkout leaves the file out.
    pub fn is_left_out(&self, index: &Index, path: &str) -> bool {
        let flags = index.get_path(Path::new(&self.full(path)), 0).map_or(0, |it| it.flags_extended);
        flags & IndexEntryExtendedFlag::SKIP_WORKTREE.bits() != 0 && !self.folder.join(path).exists()
    }

    /// `path`, from the root of the working tree.
    pub fn full(&self, path: &str) -> String {
        format!("{}{path}", self.prefix)
    }

    fn each_change<T>(&self, map: impl Fn(&git2::Diff, usize, Delta, Changed) -> T) -> Result<Vec<T>> {
        let index = self.index()?;
        let mut options = DiffOptions::new();
        options
            .show_untracked_content(true)
            .recurse_untracked_dirs(true)
            .include_typechange(true)
            .max_size(LARGEST_TEXT);
        if !self.prefix.is_empty() {
            options.disable_pathspec_match(true).pathspec(&self.prefix);
        }
        let tree = self.base.map(|base| self.repo.find_commit(base)?.tree()).transpose().or_fail("read a commit")?;
        let mut diff =
            self.repo.diff_tree_to_workdir_with_index(tree.as_ref(), Some(&mut options)).or_fail("read the changes")?;
        diff.find_similar(Some(DiffFindOptions::new().renames(true).for_untracked(true)))
            .or_fail("look for renames")?;

        let name = |file: DiffFile| {
            let path = String::from_utf8_lossy(file.path_bytes().unwrap_or_default());
            path.strip_prefix(&self.prefix).unwrap_or(&path).trim_end_matches('/').to_owned()
        };
        let changes = diff.deltas().enumerate().filter_map(|(place, delta)| {
            let (path, status) = (name(delta.new_file()), delta.status());
            let old_path = (status == Delta::Renamed).then(|| name(delta.old_file()));
            let modes = [delta.old_file().mode(), delta.new_file().mode()];
            let repository = modes.iter().any(|mode| matches!(mode, FileMode::Commit | FileMode::Tree));
            let absent = status == Delta::Deleted && self.is_left_out(&index, &path);
            (!absent).then(|| map(&diff, place, status, Changed { path, old_path, repository }))
        });
        Ok(changes.collect())
    }
}

pub(crate) struct Export {
    folder: PathBuf,
    _temp: TempDir,
}

impl Export {
    pub fn path(&self) -> &Path {
        &self.folder
    }
}

fn side(root: &Path, path: &str) -> Option<Side> {
    match file::find(root, path, Limits::default().file) {
        Found::File { bytes, mode } => Some(Side::new(bytes, mode)),
        Found::Opaque => Stamp::at(&root.join(path)).map(|it| Side { bytes: None, size: it.size, mode: it.mode }),
        Found::Nothing | Found::Folder => None,
    }
}
