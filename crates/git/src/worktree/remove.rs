//! Removing a worktree without losing work.

use std::fs;
use std::path::Path;

use tiller_protocol::{Error, Removal, Resolution, Result, text};

use super::hooks::IGNORE_ALL;
use super::trial::Trial;
use super::work::Work;
use super::{WorktreeDir, Worktrees};
use crate::checkout::{Changed, Checkout};
use crate::cli::{Oid, git};
use crate::error::{Doing, OrFail, Verb};
use crate::file::{self, Found};
use crate::rebuildable::is_rebuildable;
use crate::repository::Indexes;
use crate::store::{Limits, Store};

/// In a worktree, which began without them, these ignored folders are a build's too.
const BUILD_OUTPUT: &[&str] = &["build", "coverage", "dist", "target", "venv"];
const SAVING: Doing = || text!("doing-save-worktree");

impl Worktrees {
    /// While the worktree holds work that the project lacks, it stays, and the result says what.
    /// With `force`, that work is committed to its branch first, and the rest goes to `trash`.
    pub fn remove(&self, worktree: &WorktreeDir, force: bool, trash: impl Fn(&Path) -> Result<()>) -> Result<Removal> {
        let project = worktree.project_checkout()?;
        let _alone = self.lock(&project)?;
        let name = &worktree.name;
        let unknown = || Error::not_found(text!("no-such-worktree", name));
        let git_folder = worktree.git_folder(&project).ok_or_else(unknown)?;
        if git_folder.join("locked").exists() {
            return Err(Error::conflict(text!("worktree-locked", name = worktree.name)));
        }
        let store = self.checkpoints.open()?;
        let Survey { mut removal, save } = match worktree.path.exists().then(|| worktree.survey(&store, &project)) {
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
            trash(&worktree.path.join(path).components().collect::<std::path::PathBuf>())?;
        }
        // The worktree's submodules keep their commits there.
        if git_folder.join("modules").exists() {
            trash(&git_folder.join("modules"))?;
        }
        removal.branch = worktree.keep_work(&project, &git_folder, save)?;
        tiller_io::remove_tree(&worktree.path).or_fail_at(Verb::Remove, &worktree.path)?;
        tiller_io::remove_tree(&git_folder).or_fail_at(Verb::Remove, &git_folder)?;
        store.forget(&worktree.record_id())?;

        if let Some(tip) = project.repo.branch_tip(&worktree.branch()) {
            let spare = project.repo.is_on_a_branch(tip, Some(&worktree.branch()));
            if !spare || project.repo.run(&git("branch --quiet -D").arg(worktree.branch())).is_err() {
                removal.branch.get_or_insert(worktree.branch());
            }
        }
        if removal.branch.is_none() {
            worktree.set_start(None)?;
        }
        Ok(Removal { removed: true, ..removal })
    }
}

#[derive(Default)]
struct Survey {
    removal: Removal,
    /// Some of the worktree's files exist nowhere else, if only because the person chose their own.
    save: bool,
}

impl WorktreeDir {
    fn survey(&self, store: &Store, project: &Checkout) -> Result<Survey> {
        let own = self.open()?;
        let mut work = self.work(store)?;
        let unmerged = self.unmerged(store, &work)?;
        work.agreed.clear();
        let save = !unmerged.is_empty() || !self.unmerged(store, &work)?.is_empty();
        let commits = if unmerged.is_empty() { 0 } else { own.repo.distance(own.head()?, project.head()?)?.0 };

        let mut unsaved = work.left_out;
        let index = own.index()?;
        let submodules = index.files().filter(|(_, entry)| entry.is_submodule()).map(|(path, _)| path.to_owned());
        unsaved.extend(own.ignored()?.into_iter().chain(submodules).filter(|path| self.is_precious(path)));
        unsaved.retain(|path| self.path.join(path).exists());
        unsaved.sort();
        unsaved.dedup();
        Ok(Survey { removal: Removal { unmerged, commits, unsaved, ..Removal::default() }, save })
    }

    fn unmerged(&self, store: &Store, work: &Work) -> Result<Vec<String>> {
        let resolution = Resolution::default();
        let (changes, conflicts) = Trial::new(store, self, work, &resolution)?.plan.finish();
        let paths =
            changes.files.into_iter().map(|change| change.path).chain(conflicts.into_iter().map(|other| other.path));
        Ok(paths.collect::<std::collections::BTreeSet<_>>().into_iter().collect())
    }

    /// A link loses nothing, nor does build output or a copy of what the project has.
    fn is_precious(&self, path: &str) -> bool {
        let [own, original] = [&self.path, &self.project].map(|root| file::find(root, path, Limits::default().file));
        match (own, original) {
            (Found::Nothing | Found::File { mode: file::LINK, .. }, _) => false,
            (Found::File { bytes, .. }, _) if bytes == IGNORE_ALL => false,
            (Found::File { bytes, .. }, Found::File { bytes: original, .. }) => bytes != original,
            (Found::Folder, _) if BUILD_OUTPUT.iter().any(|name| Path::new(path).ends_with(name)) => false,
            (Found::Folder, _) if is_rebuildable(&self.path.join(path), &Indexes::default()) => false,
            (Found::Folder, _) => fs::read_dir(self.path.join(path)).map_or(true, |entries| {
                entries.flatten().any(|entry| self.is_precious(&file::join(path, &entry.file_name().to_string_lossy())))
            }),
            _ => true,
        }
    }

    /// Leaves its commits, and with `save` its files, on a branch. Names that branch, unless there
    /// was nothing to do.
    fn keep_work(&self, project: &Checkout, git_folder: &Path, save: bool) -> Result<Option<String>> {
        let repo = &project.repo;
        let git_name = git_folder.file_name().unwrap_or_default().display();
        let Some(mut tip) = repo.resolve(&format!("worktrees/{git_name}/HEAD")) else { return Ok(None) };
        if save {
            tip = self.commit_files(tip)?;
        }
        if repo.is_on_a_branch(tip, None) {
            return Ok(None);
        }
        let mut name = self.branch();
        for number in 2.. {
            let Some(taken) = repo.branch_tip(&name) else { break };
            // Another checkout may be on the branch, if this one has left it.
            let ours = crate::branch(&self.path).is_some_and(|branch| branch == name);
            if ours && repo.contains(tip, taken) {
                break;
            }
            name = format!("{}-{number}", self.branch());
        }
        repo.set_ref(&format!("refs/heads/{name}"), Some(tip), "saved before its worktree was removed")
            .or_fail(SAVING)?;
        Ok(Some(name))
    }

    /// Commits the worktree's files as they are. No hook runs, so that none can stand in the way.
    fn commit_files(&self, parent: Oid) -> Result<Oid> {
        let own = self.open()?;
        let changed = own.changed()?.into_iter().filter(|changed| !changed.repository);
        let paths: Vec<_> = changed.flat_map(Changed::into_paths).collect();
        let index = own.index_of(parent)?;
        let add = git("update-index --add --remove --replace -z --stdin").input_fields(&paths).on(&index);
        own.convert(add, &own.filtered(&paths, None)?, SAVING)?;
        let tree = own.isolated()?.write_tree(&index).or_fail(SAVING)?;
        if own.repo.commit(parent).is_some_and(|parent| parent.tree == tree) {
            return Ok(parent);
        }
        let message = format!("Save the work left in the worktree {}", self.name);
        own.repo.commit_tree(tree, &[parent], &message).or_fail(SAVING)
    }
}
