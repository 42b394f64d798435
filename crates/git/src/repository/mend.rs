//! Plans what a rewind does to each git folder that the turns changed.

use std::cell::OnceCell;
use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use tiller_protocol::{Repair, RepairKind, Result};
use walkdir::WalkDir;

use super::objects::Objects;
use super::refs::{When, is_id};
use super::reftable::{LIST, Stack};
use super::{is_object, outermost};
use crate::changeset::{Change, Evidence};
use crate::cli::{ObjectFormat, Repo, current_branch};
use crate::file::{self, Found, LINK, Version, join, parents, record_name};
use crate::plan::Plan;
use crate::store::Store;

/// The files by which git knows that an operation is under way.
const OPERATIONS: [&str; 6] =
    ["MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "BISECT_START", "rebase-merge/head-name", "rebase-apply/last"];

/// Each path's changes, oldest first.
type Changes<'a> = BTreeMap<&'a str, Vec<&'a Change>>;

/// Adds the repairs to `plan`, and names them. `changes` are those inside git folders, oldest first, and `new`
/// names the git folders that the turns made.
pub(crate) fn mend(
    store: &Store,
    root: &Path,
    changes: &[&Change],
    new: &[&str],
    plan: &mut Plan,
) -> Result<Vec<Repair>> {
    let mut by_path = Changes::new();
    for change in changes {
        by_path.entry(&change.path).or_default().push(change);
    }
    let mut folders: BTreeMap<&str, Vec<&str>> = new.iter().map(|folder| (*folder, Vec::new())).collect();
    for path in by_path.keys() {
        let Some(folder) = git_folder(root, path, &by_path) else { continue };
        folders.entry(folder).or_default().push(&path[folder.len() + 1..]);
    }

    // Other checkouts use the same git folder, and Tiller itself makes and removes worktrees there.
    let own = if folders.is_empty() { None } else { Repo::around(root) };
    let own_folder = own.as_ref().and_then(|repo| record_name(root, &repo.git_dir));
    let own_branch = own.and_then(|repo| current_branch(&repo.top));

    let mut repairs = Vec::new();
    for (folder, names) in folders {
        let common = folder.rsplit_once("/worktrees/").map_or(folder, |(common, _)| common);
        let evidence = names.iter().flat_map(|name| &by_path[&*join(folder, name)]).map(|change| change.evidence).max();
        let is_shared = (Path::new(folder).is_absolute() || folder != common) && own_folder.as_deref() != Some(folder);
        let is_doubtful =
            evidence == Some(Evidence::DuringJob) || (evidence == Some(Evidence::DuringCommand) && is_shared);
        let only_damage = is_doubtful || plan.keeps(folder);
        let trusted_branch =
            own_branch.as_deref().filter(|_| evidence != Some(Evidence::DuringJob) && !plan.keeps(folder));
        let mut repairer = Repairer {
            store,
            root,
            plan,
            changes: &by_path,
            folder,
            common,
            names,
            only_damage,
            trusted_branch,
            objects: OnceCell::new(),
            has_reftable: by_path.contains_key(&*join(common, LIST)) || root.join(common).join(LIST).exists(),
            stacks: HashMap::new(),
            planned_stack: None,
            repairs: &mut repairs,
        };
        if new.contains(&folder) { repairer.remove_new_repository()? } else { repairer.run()? }
    }
    Ok(repairs)
}

/// The innermost git folder around `path`: a repository's, a submodule's or a linked worktree's.
fn git_folder<'a>(root: &Path, path: &'a str, changes: &Changes) -> Option<&'a str> {
    let outer = outermost(path)?;
    let has = |folder, name| {
        let path = join(folder, name);
        changes.contains_key(&*path) || root.join(path).is_file()
    };
    let mut inner = parents(path).rev().take_while(|folder| folder.len() > outer.len());
    let is_nested =
        |folder: &str| ["/modules/", "/worktrees/"].iter().any(|inner| folder[outer.len()..].starts_with(inner));
    let is_git_folder = |folder| has(folder, "HEAD") && (has(folder, "config") || has(folder, "commondir"));
    Some(inner.find(|folder| is_nested(folder) && is_git_folder(folder)).unwrap_or(outer))
}

pub(super) struct Repairer<'a, 'store> {
    pub store: &'a Store,
    root: &'a Path,
    pub plan: &'a mut Plan<'store>,
    changes: &'a Changes<'a>,
    /// Holds `HEAD` and the index.
    pub folder: &'a str,
    /// Holds objects and refs. It is `folder`, but for a linked worktree.
    pub common: &'a str,
    /// The files of `folder` that changed.
    pub names: Vec<&'a str>,
    /// The changes may well be someone else's, so only what is missing or unreadable comes back.
    pub only_damage: bool,
    /// The workspace's own branch, whose moves are the turn's even so.
    pub trusted_branch: Option<&'a str>,
    objects: OnceCell<Objects>,
    pub has_reftable: bool,
    /// The stacks that have been read, by git folder, and what this folder's is to become.
    pub stacks: HashMap<(String, When), Option<Stack>>,
    pub planned_stack: Option<Stack>,
    repairs: &'a mut Vec<Repair>,
}

impl<'a> Repairer<'a, '_> {
    fn run(&mut self) -> Result<()> {
        // The workspace's own repository stays if the turns made it, and so does a submodule's.
        if self.history(&self.path("HEAD")).first().is_some_and(|change| change.before.is_none()) {
            return Ok(());
        }
        self.restore_objects()?;
        self.mend_packed_refs()?;
        self.mend_refs()?;
        let mut abandons_operation = self.has_unfinished_operation()?;
        if self.has_reftable {
            self.mend_stack_stashes()?;
            abandons_operation |= self.abandon_in_stack()?;
        } else {
            self.mend_stash()?;
        }
        let old_head = self.mend_head(abandons_operation)?;
        self.mend_index(old_head.as_deref(), abandons_operation)?;
        if self.has_reftable {
            self.write_stack()?;
        }
        // After a commit, the merge or rebase that led to it is over.
        let keeps_state = self.only_damage || (old_head.is_some() && !abandons_operation);
        for name in self.names.clone() {
            let path = self.path(name);
            match name {
                _ if name.starts_with("reftable/") => {}
                // With a reftable, these only tell older versions of git to keep out.
                "HEAD" | "refs/heads" if self.has_reftable => self.restore_file(&path)?,
                "HEAD" | "index" | "packed-refs" | "logs/refs/stash" => {}
                _ if name.starts_with("refs/") || is_object(&path) => {}
                _ if name.starts_with("logs/") || name == "shallow" => self.restore_lines(&path)?,
                _ if is_operation_state(name) => self.restore_state(name, keeps_state)?,
                _ => {
                    self.restore_file(&path)?;
                    self.report_if_changed(&path, RepairKind::Files, None)?;
                }
            }
        }
        if abandons_operation {
            self.report(RepairKind::Abandoned, None);
        }
        Ok(())
    }

    /// Whether the turns began a merge, a rebase or the like, and it still stands as they left it.
    fn has_unfinished_operation(&mut self) -> Result<bool> {
        let mut is_unfinished = false;
        for path in OPERATIONS.map(|name| self.path(name)) {
            if self.original(&path)?.is_some() {
                return Ok(false);
            }
            let now = self.plan.now(&path)?;
            is_unfinished |= now.is_some() && now == self.left(&path)?;
        }
        Ok(is_unfinished && !self.only_damage)
    }

    fn restore_state(&mut self, name: &str, keeps_state: bool) -> Result<()> {
        let path = self.path(name);
        if !keeps_state {
            self.restore_file(&path)?;
        }
        // To git, even an empty folder means that the operation is under way.
        if let Some((folder, _)) = name.split_once('/')
            && self.plan.get(&path)?.is_none()
        {
            self.plan.set_folder(&self.path(folder), None);
        }
        Ok(())
    }

    /// A nested repository or a worktree that the turns made goes with their other files, unless someone has worked in it since.
    fn remove_new_repository(&mut self) -> Result<()> {
        let top = self.root.join(self.folder);
        let entries = WalkDir::new(&top).into_iter().flatten();
        let entries: Vec<_> = entries
            .filter_map(|entry| Some((record_name(self.root, entry.path())?, entry.file_type().is_dir())))
            .collect();
        if entries.is_empty() || self.plan.keeps(self.folder) || !self.loses_its_files()? {
            return Ok(());
        }
        let refs = self.path("refs/");
        let list = self.path(LIST);
        for (path, _) in
            entries.iter().filter(|(path, is_folder)| !is_folder && (path.starts_with(&refs) || *path == list))
        {
            if self.history(path).is_empty() || self.plan.now(path)? != self.left(path)? {
                return Ok(());
            }
        }
        for (path, is_folder) in entries {
            if is_folder { self.plan.set_folder(&path, None) } else { self.plan.set(&path, None)? }
        }
        self.report(RepairKind::Removed, None);
        Ok(())
    }

    /// Whether the files that this git folder belongs to go, or have gone.
    fn loses_its_files(&mut self) -> Result<bool> {
        if self.folder == self.common {
            return Ok(!self.only_damage);
        }
        let link = self.plan.now(&self.path("gitdir"))?;
        let link = self.root.join(self.folder).join(String::from_utf8_lossy(&self.bytes(link)?).trim_end());
        let is_gone = !link.exists();
        record_name(self.root, &link).map_or(Ok(false), |link| Ok(is_gone || self.plan.get(&link)?.is_none()))
    }

    /// Objects come back, and none is ever removed: the person's later commits may need them.
    fn restore_objects(&mut self) -> Result<()> {
        for (path, version) in self.lost_objects(self.folder) {
            if self.plan.now(path)?.map(|now| now.id) != Some(version.id) && self.plan.restore(path, Some(version))? {
                self.report(RepairKind::Objects, None);
            }
        }
        Ok(())
    }

    fn lost_objects(&self, folder: &str) -> Vec<(&'a str, Version)> {
        let original = |changes: &[&Change]| changes.iter().find_map(|change| change.before);
        let is_lost = |path: &str| is_object(path) && path.starts_with(folder) && !path.ends_with(".ref");
        let inside = self.changes.iter().filter(|(path, _)| is_lost(path));
        inside.filter_map(|(path, changes)| Some((*path, original(changes)?))).collect()
    }

    /// Takes back each change that nobody has built on.
    fn restore_file(&mut self, path: &str) -> Result<()> {
        for change in self.history(path).iter().rev() {
            let current = self.plan.get(path)?;
            if current.is_none() || (current == change.after && !self.only_damage) {
                self.plan.restore(path, change.before)?;
            }
        }
        Ok(())
    }

    pub fn path(&self, name: &str) -> String {
        join(self.folder, name)
    }

    /// The turns' changes to a file, oldest first.
    pub fn history(&self, path: &str) -> &'a [&'a Change] {
        self.changes.get(path).map_or(&[], Vec::as_slice)
    }

    /// The changes to `path` that came after someone else's last change to it.
    pub fn last_run(&self, path: &str) -> &'a [&'a Change] {
        let history = self.history(path);
        let start = history.windows(2).rposition(|pair| pair[0].after != pair[1].before);
        &history[start.map_or(0, |place| place + 1)..]
    }

    /// What the file held when the turns took it over.
    pub fn original(&mut self, path: &str) -> Result<Option<Version>> {
        self.last_run(path).first().map_or_else(|| self.plan.now(path), |change| Ok(change.before))
    }

    /// What the file held when the turns were done with it.
    pub fn left(&mut self, path: &str) -> Result<Option<Version>> {
        self.history(path).last().map_or_else(|| self.plan.now(path), |change| Ok(change.after))
    }

    /// A version's content. It is empty where there is no file, or no copy of it.
    pub fn bytes(&self, version: Option<Version>) -> Result<Vec<u8>> {
        Ok(version.map(|version| self.store.find(version.id)).transpose()?.flatten().unwrap_or_default())
    }

    pub fn write(&mut self, path: &str, bytes: &[u8]) -> Result<()> {
        let known =
            [self.original(path)?, self.plan.now(path)?].into_iter().flatten().find(|version| version.mode != LINK);
        let version = Version { id: self.store.put(bytes)?, mode: known.map_or(0o644, |known| known.mode) };
        self.plan.set(path, Some(version))
    }

    /// The repository's objects as they will be after the rewind.
    pub fn objects(&self) -> Result<&Objects> {
        if let Some(objects) = self.objects.get() {
            return Ok(objects);
        }
        let folder = join(self.common, "objects/");
        let lost = self.lost_objects(&folder).into_iter().map(|(path, version)| (&path[folder.len()..], version.id));
        let format = ObjectFormat::of_config(&self.before_and_now("config")?);
        let objects = Objects::open(self.store, format, &self.root.join(&folder), lost)?;
        // Git stops at the commits of a shallow clone whose parents it never had.
        let shallow = self.before_and_now("shallow")?;
        let ends: Vec<_> = shallow.split(|byte| *byte == b'\n').filter(|line| is_id(line)).collect();
        if !ends.is_empty() {
            objects.git.write("shallow", ends.join(&b'\n'))?;
        }
        objects.git.copy_shared_indexes(&self.root.join(self.folder))?;
        let shared_indexes = self.path("sharedindex.");
        for (path, version) in self.lost_objects(&shared_indexes) {
            objects.git.write(&path[self.folder.len() + 1..], self.bytes(Some(version))?)?;
        }
        Ok(self.objects.get_or_init(|| objects))
    }

    /// The lines that a file of the common folder had before the turns, and those that it has now.
    fn before_and_now(&self, name: &str) -> Result<Vec<u8>> {
        let path = join(self.common, name);
        let before = self.bytes(self.history(&path).first().and_then(|change| change.before))?;
        Ok(match file::find(self.root, &path, self.store.checkpoints.limits.file) {
            Found::File { bytes, .. } => [before, bytes].join(&b'\n'),
            _ => before,
        })
    }

    pub fn report(&mut self, kind: RepairKind, name: Option<&str>) {
        let repair = Repair { repository: self.folder.into(), kind, name: name.map(String::from) };
        if name.is_some() || !self.repairs.contains(&repair) {
            self.repairs.push(repair);
        }
    }

    pub fn report_if_changed(&mut self, path: &str, kind: RepairKind, name: Option<&str>) -> Result<()> {
        if self.plan.get(path)? != self.plan.now(path)? {
            self.report(kind, name);
        }
        Ok(())
    }
}

/// Whether it tells of the last operation or of one under way, as `MERGE_HEAD` and `rebase-merge` do.
fn is_operation_state(name: &str) -> bool {
    let first = name.split('/').next().unwrap_or(name);
    matches!(first, "rebase-merge" | "rebase-apply" | "sequencer")
        || first.bytes().all(|letter| letter.is_ascii_uppercase() || letter == b'_')
}
