//! Removing a worktree without losing work.

use std::fs;
use std::path::Path;

use git2::{BranchType, IndexAddOption, Oid, Repository, Signature};
use tiller_protocol::{Error, Removal, Resolution, Result};

use super::include::ignored;
use super::trial::Trial;
use super::work::Work;
use super::{Place, Worktrees};
use crate::checkout::Checkout;
use crate::error::OrFail;
use crate::file::{self, Found};
use crate::rebuildable::is_rebuildable;
use crate::repository::Indexes;
use crate::store::{Limits, Store};

/// In a worktree, which began without them, these ignored folders are a build's too.
const BUILD_OUTPUT: &[&str] = &["build", "coverage", "dist", "target", "venv"];

impl Worktrees {
    /// While the worktree holds work that the project lacks, it stays, and the result says what.
    /// With `force`, that work is committed to its branch first, and the rest goes to `trash`.
    pub fn remove(&self, place: &Place, force: bool, trash: impl Fn(&Path) -> Result<()>) -> Result<Removal> {
        let project = Checkout::open(&place.project)?;
        let _alone = self.lock(&project)?;
        let git_folder = place.git_folder(&project);
        if git_folder.join("locked").exists() {
            return Err(Error::conflict(format!("`{}` is locked. Run `git worktree unlock` on it first.", place.name)));
        }
        let store = self.checkpoints.open()?;
        let Survey { mut removal, save } = match place.path.exists().then(|| place.survey(&store, &project)) {
            Some(Ok(survey)) => survey,
            // What cannot be looked into may hold anything.
            Some(Err(_)) => {
                let removal = Removal { unsaved: vec![".".into()], ..Removal::default() };
                Survey { removal, save: false }
            }
            None => Survey::default(),
        };
        let holds_work = !removal.unmerged.is_empty() || !removal.unsaved.is_empty();
        if holds_work && !force {
            return Ok(removal);
        }

        for path in &removal.unsaved {
            trash(&place.path.join(path).components().collect::<std::path::PathBuf>())?;
        }
        // Its submodules keep their commits there.
        if git_folder.join("modules").exists() {
            trash(&git_folder.join("modules"))?;
        }
        removal.branch = place.keep_work(&project.repo, &git_folder, save).or_fail("save the worktree's work")?;
        if place.path.exists() {
            fs::remove_dir_all(&place.path).or_fail_at("remove", &place.path)?;
        }
        fs::remove_dir_all(&git_folder).or_fail_at("remove", &git_folder)?;
        store.forget(&place.record_id())?;

        if let Ok(mut own) = project.repo.find_branch(&place.branch(), BranchType::Local) {
            let spare = own.get().target().is_some_and(|tip| holder(&project.repo, tip, &place.branch()).is_some());
            if !spare || own.delete().is_err() {
                removal.branch.get_or_insert(place.branch());
            }
        }
        if removal.branch.is_none() {
            place.set_start(None)?;
        }
        Ok(Removal { removed: true, ..removal })
    }
}

#[derive(Default)]
struct Survey {
    removal: Removal,
    /// Some of its files exist nowhere else, if only because the person chose their own.
    save: bool,
}

impl Place {
    fn survey(&self, store: &Store, project: &Checkout) -> Result<Survey> {
        let (own, mut work) = (self.open()?, self.work(store)?);
        let unmerged = self.unmerged(store, &work)?;
        work.agreed.clear();
        let save = !unmerged.is_empty() || !self.unmerged(store, &work)?.is_empty();
        let distance = own.repo.graph_ahead_behind(own.head()?, project.head()?).or_fail("compare the branches")?;
        let commits = if unmerged.is_empty() { 0 } else { distance.0 as u32 };

        let mut unsaved = work.left_out;
        let submodules = own.index()?.iter().filter(|entry| entry.mode == 0o160_000).collect::<Vec<_>>();
        let submodules = submodules.iter().map(|entry| String::from_utf8_lossy(&entry.path).into_owned());
        unsaved.extend(ignored(&own)?.into_iter().chain(submodules).filter(|path| self.is_precious(path)));
        unsaved.retain(|path| self.path.join(path).exists());
        unsaved.sort();
        unsaved.dedup();
        Ok(Survey { removal: Removal { unmerged, commits, unsaved, ..Removal::default() }, save })
    }

    fn unmerged(&self, store: &Store, work: &Work) -> Result<Vec<String>> {
        let resolution = Resolution::default();
        let (changes, conflicts) = Trial::new(store, self, work, &resolution)?.plan.finish();
        let paths = changes.files.into_iter().map(|it| it.path).chain(conflicts.into_iter().map(|it| it.path));
        Ok(paths.collect::<std::collections::BTreeSet<_>>().into_iter().collect())
    }

    /// A link loses nothing, nor does build output or a copy of what the project has.
    fn is_precious(&self, path: &str) -> bool {
        let [own, original] = [&self.path, &self.project].map(|root| file::find(root, path, Limits::default().file));
        match (own, original) {
            (Found::Nothing | Found::File { mode: file::LINK, .. }, _) => false,
            (Found::File { bytes, .. }, Found::File { bytes: original, .. }) => bytes != original,
            (Found::Folder, _) if BUILD_OUTPUT.iter().any(|name| Path::new(path).ends_with(name)) => false,
            (Found::Folder, _) if is_rebuildable(&self.path.join(path), &Indexes::default()) => false,
            (Found::Folder, _) => fs::read_dir(self.path.join(path)).map_or(true, |entries| {
                entries.flatten().any(|it| self.is_precious(&file::join(path, &it.file_name().to_string_lossy())))
            }),
            _ => true,
        }
    }

    /// Leaves its commits, and with `save` its files, on a branch. Names that branch, unless there
    /// was nothing to do.
    fn keep_work(&self, project: &Repository, git_folder: &Path, save: bool) -> Result<Option<String>, git2::Error> {
        let head = fs::read_to_string(git_folder.join("HEAD")).unwrap_or_default();
        let head = match head.trim().strip_prefix("ref: ") {
            Some(branch) => project.refname_to_id(branch),
            None => head.trim().parse(),
        };
        let Ok(mut tip) = head else { return Ok(None) };
        if save {
            tip = self.commit_files(tip)?;
        }
        if holder(project, tip, "").is_some() {
            return Ok(None);
        }
        let mut name = self.branch();
        for number in 2.. {
            let Ok(taken) = project.refname_to_id(&format!("refs/heads/{name}")) else { break };
            // Another checkout may be on the branch, if this one has left it.
            let ours = crate::branch(&self.path).is_some_and(|branch| branch == name);
            if ours && project.graph_descendant_of(tip, taken)? {
                break;
            }
            name = format!("{}-{number}", self.branch());
        }
        project.reference(&format!("refs/heads/{name}"), tip, true, "saved before its worktree was removed")?;
        Ok(Some(name))
    }

    /// It needs no identity and runs no hook, so that nothing can stand in its way.
    fn commit_files(&self, parent: Oid) -> Result<Oid, git2::Error> {
        let repo = Repository::open(&self.path)?;
        let mut index = repo.index()?;
        index.add_all(["*"], IndexAddOption::DEFAULT, None)?;
        let (tree, parent) = (repo.find_tree(index.write_tree()?)?, repo.find_commit(parent)?);
        if tree.id() == parent.tree_id() {
            return Ok(parent.id());
        }
        let author = repo.signature().or_else(|_| Signature::now("Tiller", "tiller@localhost"))?;
        let message = format!("Save the work left in the worktree {}\n", self.name);
        repo.commit(None, &author, &author, &message, &tree, &[&parent])
    }
}

/// A local branch, other than `except`, that holds `commit`.
fn holder(repo: &Repository, commit: Oid, except: &str) -> Option<Oid> {
    let branches = repo.branches(Some(BranchType::Local)).ok()?.flatten().map(|(branch, _)| branch);
    let mut tips =
        branches.filter(|it| it.name_bytes().ok() != Some(except.as_bytes())).filter_map(|it| it.get().target());
    tips.find(|&tip| tip == commit || repo.graph_descendant_of(tip, commit).unwrap_or(false))
}
