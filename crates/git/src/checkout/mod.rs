//! A folder of a git repository, compared with a commit.

mod changes;
mod export;
mod filters;

use std::cell::OnceCell;
use std::path::{Path, PathBuf};

use tiller_protocol::{Error, Result, text};

pub(crate) use self::changes::Changed;
use crate::cli::{Call, ConfinedCommand, Index, Isolated, Oid, Repo, Sandbox, ScratchIndex, git};
use crate::error::{Doing, OrFail, Verb};
use crate::file::relative;

const MAIN_LINES: [&str; 5] = ["origin/HEAD", "origin/main", "origin/master", "main", "master"];

/// Paths are relative to `folder`, unless it says otherwise.
pub(crate) struct Checkout {
    pub repo: Repo,
    pub folder: PathBuf,
    /// The commit to compare with. There is none before the first.
    pub base: Option<Oid>,
    pub sandbox: Sandbox,
    /// The path from the root to `folder`, with a `/` at its end.
    prefix: String,
    isolated: OnceCell<Isolated>,
}

impl Checkout {
    pub fn open(folder: &Path, sandbox: &Sandbox) -> Result<Self> {
        folder.metadata().or_fail_at(Verb::Open, folder)?;
        Self::find(folder, sandbox)?.ok_or_else(|| {
            let folder = folder.display();
            Error::bad_input(text!("not-a-checkout", folder))
        })
    }

    /// The checkout around `folder`. `None` outside a repository, and for a folder that is gone.
    pub fn find(folder: &Path, sandbox: &Sandbox) -> Result<Option<Self>> {
        let Ok(folder) = tiller_io::canonicalize(folder) else { return Ok(None) };
        let Some(repo) = Repo::discover(&folder)? else { return Ok(None) };
        let Some(inner) = relative(&repo.top, &folder) else { return Ok(None) };
        let prefix = if inner.is_empty() { inner } else { inner + "/" };
        let base = repo.opened_at;
        let sandbox = sandbox.clone();
        Ok(Some(Self { repo, folder, base, sandbox, prefix, isolated: OnceCell::new() }))
    }

    /// All of the working tree that the folder lies in.
    pub fn whole(self) -> Self {
        Self { folder: self.repo.top.clone(), prefix: String::new(), ..self }
    }

    /// The commit that was checked out when this was opened.
    pub fn head(&self) -> Result<Oid> {
        let unborn = || Error::bad_input(text!("no-commit-yet", top = self.repo.top.display()));
        self.repo.opened_at.ok_or_else(unborn)
    }

    /// `start` is the commit that this branch began on. If the project lacks it, because it is on
    /// another branch or was reset, the commits up to there are still no part of this branch's work.
    pub fn since_fork_from(mut self, project: &Self, start: Option<Oid>) -> Result<Self> {
        let tip = self.head()?;
        let shared =
            self.repo.merge_base(tip, project.head()?).ok_or_else(|| Error::conflict(text!("no-common-commit")))?;
        let is_start = |&start: &Oid| self.repo.contains(start, shared) && self.repo.contains(tip, start);
        self.base = start.filter(is_start).or(Some(shared));
        Ok(self)
    }

    /// Compares with where the branch left a main line. Of the usual main lines, the one that it left last counts.
    pub fn since_main_line(mut self) -> Self {
        let own = crate::branch(&self.folder);
        let forks = MAIN_LINES
            .iter()
            .filter(|line| own.as_deref() != Some(line))
            .filter_map(|line| self.repo.merge_base(self.base?, self.repo.resolve(line)?));
        let later = |a, b| if self.repo.contains(b, a) { b } else { a };
        self.base = forks.reduce(later).or(self.base);
        self
    }

    /// Reads git's index, whose paths start at the root of the working tree.
    pub fn index(&self) -> Result<Index> {
        self.isolated()?.read_index(None).or_fail(|| text!("doing-read-index"))
    }

    /// An index that holds the files of `commit`.
    pub fn index_of(&self, commit: Oid) -> Result<ScratchIndex> {
        let index = ScratchIndex::new()?;
        self.run(git("read-tree").arg(commit).on(&index), || text!("doing-read-commit"))?;
        Ok(index)
    }

    /// Whether a sparse checkout leaves the file out.
    pub fn is_left_out(&self, index: &Index, path: &str) -> bool {
        index.get(&self.full(path)).is_some_and(|entry| entry.skips_worktree()) && !self.folder.join(path).exists()
    }

    /// `path`, from the root of the working tree.
    pub fn full(&self, path: &str) -> String {
        format!("{}{path}", self.prefix)
    }

    pub fn isolated(&self) -> Result<&Isolated> {
        if let Some(isolated) = self.isolated.get() {
            return Ok(isolated);
        }
        let isolated = Isolated::of(&self.repo)?;
        Ok(self.isolated.get_or_init(|| isolated))
    }

    /// Runs a call at the root, with no filter. `doing` completes "Cannot ...".
    pub fn run(&self, call: Call, doing: Doing) -> Result<Vec<u8>> {
        match self.isolated()?.run(&call) {
            Err(_) if self.is_partial_clone()? => self.fetching_command().run(&self.sandbox, call),
            ran => ran.or_fail(doing),
        }
    }

    fn is_partial_clone(&self) -> Result<bool> {
        Ok(self.repo.config()?.keys().any(|key| key == "extensions.partialclone" || key.ends_with(".promisor")))
    }

    /// A command for the sandbox, in which git fetches the objects that a partial clone lacks.
    fn fetching_command(&self) -> ConfinedCommand {
        let failure = text!("partial-clone-lacks-objects");
        ConfinedCommand::new(&self.repo.top, failure)
    }

    pub fn tree_or_empty(&self, commit: Option<Oid>) -> Oid {
        commit.unwrap_or(self.repo.format.empty_tree())
    }
}
