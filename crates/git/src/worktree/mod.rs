//! Git worktrees under Tiller's home, at `worktrees/PROJECT-HASH/NAME`, each on its own branch.

mod catch_up;
mod commit;
mod create;
mod fork;
mod hand_over;
mod hooks;
mod include;
mod merge;
mod remove;
mod settled;
mod trial;
mod work;

use std::fs;
use std::path::{Path, PathBuf};

use tiller_protocol::{Error, Result, Worktree, text};

pub use self::create::{SETUP_SCRIPT, setup_command, without_uncommitted};
pub use self::hand_over::UncommittedClash;
pub(crate) use self::settled::Settled;
use crate::branch::branch;
use crate::checkout::Checkout;
use crate::cli::{Oid, Repo, Sandbox};
use crate::error::{OrFail, Verb};
use crate::file::{self, Found};
use crate::store::{Checkpoints, Id, Lock};

/// The file, beside a project's worktrees, that holds the path of the project.
const PROJECT_FILE: &str = ".project";
const LONGEST_NAME: usize = 60;

/// All worktrees under one home. Wherever a `workspace` is asked for, any folder of the project or of its worktrees
/// will do.
#[derive(Clone)]
pub struct Worktrees {
    checkpoints: Checkpoints,
}

/// Where one worktree is.
pub struct WorktreeDir {
    pub name: String,
    pub path: PathBuf,
    /// The root of the checkout that it was made from, and merges into.
    pub project: PathBuf,
    sandbox: Sandbox,
}

impl Worktrees {
    pub fn new(checkpoints: &Checkpoints) -> Self {
        Self { checkpoints: checkpoints.clone() }
    }

    /// The worktree that `folder` lies in, if it is one of Tiller's. It does not open git.
    pub fn locate(&self, folder: &Path) -> Option<WorktreeDir> {
        let all = self.folder();
        let folder = tiller_io::canonicalize(folder).unwrap_or_else(|_| folder.into());
        let mut parts = folder.strip_prefix(&all).ok()?.iter();
        let group = all.join(parts.next()?);
        let name = parts.next()?.to_str()?;
        let project = fs::read_to_string(group.join(PROJECT_FILE)).ok()?.into();
        Some(WorktreeDir {
            name: name.into(),
            path: group.join(name),
            project,
            sandbox: self.checkpoints.sandbox.clone(),
        })
    }

    pub fn find(&self, workspace: &Path, name: &str) -> Result<WorktreeDir> {
        check_name(name)?;
        let project = self.project(workspace)?;
        let worktree = self.worktree(&project, name);
        if worktree.git_folder(&project).is_none() {
            return Err(Error::not_found(text!("no-such-worktree", name)));
        }
        Ok(worktree)
    }

    /// The project's worktrees, by name. Outside a repository there are none.
    pub fn list(&self, workspace: &Path) -> Result<Vec<WorktreeDir>> {
        if self.locate(workspace).is_none() && Repo::discover(workspace)?.is_none() {
            return Ok(Vec::new());
        }
        let project = self.project(workspace)?;
        let worktrees = linked_worktrees(&project).filter_map(|(_, folder)| self.locate(&folder));
        let mut worktrees: Vec<_> = worktrees.filter(|worktree| worktree.project == project.folder).collect();
        worktrees.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(worktrees)
    }

    fn folder(&self) -> PathBuf {
        let home = self.checkpoints.home();
        tiller_io::canonicalize(home).unwrap_or_else(|_| home.into()).join("worktrees")
    }

    fn project(&self, workspace: &Path) -> Result<Checkout> {
        match self.locate(workspace) {
            Some(worktree) => worktree.project_checkout(),
            None => Checkout::open(workspace, &self.checkpoints.sandbox).map(Checkout::whole),
        }
    }

    fn worktree(&self, project: &Checkout, name: &str) -> WorktreeDir {
        let hash = Id::of(project.folder.as_os_str().as_encoded_bytes()).to_string();
        let group = format!("{}-{}", project.folder.file_name().unwrap_or_default().display(), &hash[..8]);
        let path = self.folder().join(group).join(name);
        let sandbox = project.sandbox.clone();
        WorktreeDir { name: name.into(), path, project: project.folder.clone(), sandbox }
    }

    /// One worktree of a repository is made or removed at a time.
    fn lock(&self, project: &Checkout) -> Result<Lock> {
        self.checkpoints.lock_root(&project.repo.common_dir)
    }
}

impl WorktreeDir {
    /// Asks git for the worktree's state. `sessions` and `in_use` are left for the caller.
    pub fn state(&self) -> Worktree {
        let checkout = self.open().ok();
        let distance = || {
            let own = checkout.as_ref()?;
            let project = Repo::around(&self.project)?;
            own.repo.distance(own.base?, project.opened_at?).ok()
        };
        let (ahead, behind) = distance().unwrap_or_default();
        let missing = !self.path.exists();
        let clean = checkout.as_ref().is_some_and(|open| open.changed().is_ok_and(|all| all.is_empty()));
        Worktree {
            name: self.name.clone(),
            path: self.path.display().to_string(),
            branch: if checkout.is_some() { branch(&self.path).unwrap_or_default() } else { self.branch() },
            project: self.project.display().to_string(),
            project_branch: branch(&self.project),
            ahead,
            behind,
            dirty: !clean && !missing,
            missing,
            sessions: Vec::new(),
            in_use: false,
        }
    }

    /// The project's own copy of a path in the worktree.
    pub fn original(&self, path: &Path) -> PathBuf {
        let inner = path.strip_prefix(&self.path).unwrap_or(Path::new(""));
        self.project.iter().chain(inner).collect()
    }

    /// The worktree's copy of a path in the project.
    pub fn copy(&self, path: &Path) -> Option<PathBuf> {
        Some(self.path.iter().chain(path.strip_prefix(&self.project).ok()?).collect())
    }

    /// The commit of the project that it began on, or last caught up with. It is not known for one
    /// that was made from another revision.
    pub(crate) fn start(&self) -> Option<Oid> {
        fs::read_to_string(self.start_file()).ok()?.trim().parse().ok()
    }

    fn set_start(&self, commit: Option<Oid>) -> Result<()> {
        write_or_remove(&self.start_file(), commit.map(|commit| commit.to_string()))
    }

    /// Whether it was made from a stranger's commit, and so has none of its project's trust.
    pub fn is_foreign(&self) -> bool {
        self.foreign_marker().try_exists().unwrap_or(true)
    }

    fn set_foreign(&self, is_foreign: bool) -> Result<()> {
        write_or_remove(&self.foreign_marker(), is_foreign.then(String::new))
    }

    fn foreign_marker(&self) -> PathBuf {
        self.start_file().with_extension("foreign")
    }

    /// The file that notes where the worktree started. It lies beside the worktree, where commands cannot write.
    fn start_file(&self) -> PathBuf {
        self.path.with_file_name(format!(".{}.start", self.name))
    }

    fn branch(&self) -> String {
        format!("tiller/{}", self.name)
    }

    pub(crate) fn project_checkout(&self) -> Result<Checkout> {
        Checkout::open(&self.project, &self.sandbox)
    }

    /// Git chooses its name, since the person may have worktrees of their own.
    fn git_folder(&self, project: &Checkout) -> Option<PathBuf> {
        linked_worktrees(project).find(|(_, folder)| *folder == self.path).map(|(git_folder, _)| git_folder)
    }

    /// A command may have pointed its `.git` elsewhere, or removed it.
    pub(crate) fn open(&self) -> Result<Checkout> {
        let own = Checkout::open(&self.path, &self.sandbox)?;
        if own.repo.top != self.path || Some(&own.repo.git_dir) != self.git_folder(&self.project_checkout()?).as_ref() {
            let path = self.path.display();
            return Err(Error::conflict(text!("worktree-unlinked", path)));
        }
        Ok(own)
    }
}

fn write_or_remove(file: &Path, content: Option<String>) -> Result<()> {
    match content {
        Some(content) => fs::write(file, content).or_fail_at(Verb::Write, file),
        None if file.exists() => fs::remove_file(file).or_fail_at(Verb::Remove, file),
        None => Ok(()),
    }
}

/// The git folder and the root of each of the repository's linked worktrees.
fn linked_worktrees(project: &Checkout) -> impl Iterator<Item = (PathBuf, PathBuf)> + use<> {
    let entries = fs::read_dir(project.repo.common_dir.join("worktrees")).into_iter().flatten().flatten();
    entries.filter_map(|entry| {
        let Found::File { bytes, .. } = file::find(&entry.path(), "gitdir", 64 << 10) else { return None };
        // With `worktree.useRelativePaths`, it starts at the git folder. The worktree itself may be gone.
        let root = entry.path().join(str::from_utf8(&bytes).ok()?.trim_end()).parent()?.to_owned();
        Some((
            entry.path(),
            tiller_io::canonicalize(root.parent()?).unwrap_or(root.parent()?.into()).join(root.file_name()?),
        ))
    })
}

fn check_name(name: &str) -> Result<()> {
    let plain = name.chars().all(|c| c.is_alphanumeric() || matches!(c, '-' | '_' | '.'));
    let fit = name.starts_with(char::is_alphanumeric) && name.len() <= LONGEST_NAME;
    if plain && fit && git2::Reference::is_valid_name(&format!("refs/heads/tiller/{name}")) {
        return Ok(());
    }
    Err(Error::bad_input(text!("bad-worktree-name", name, longest_name = LONGEST_NAME)))
}
