//! The records that a rewind takes back, and the plan that does so.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use tiller_protocol::{ConflictReason, Error, Repair, Resolution, Result, SkipReason, Skipped, Text, Uncertain, text};

use super::failed_checkpoint;
use crate::changeset::{Change, Changeset, Evidence};
use crate::error::gone;
use crate::file::{self, Version};
use crate::kept;
use crate::merge::Style;
use crate::plan::Plan;
use crate::repository;
use crate::review::{Link, link};
use crate::sqlite;
use crate::store::{Record, State, Store};
use crate::turn::later_id;

pub(crate) struct History {
    pub root: PathBuf,
    /// The records' changes, oldest first.
    pub changes: Vec<Changeset>,
    /// Why one of the records is not among them.
    unknown: Option<Error>,
}

impl History {
    /// Fails if nothing is known of any of the records.
    pub fn load(store: &Store, records: &[String]) -> Result<Self> {
        Self::read(store, records, |_| Err(Error::conflict(text!("turn-still-running"))))
    }

    /// The same, with what a turn that still runs has done so far.
    pub fn load_so_far(store: &Store, records: &[String]) -> Result<Self> {
        Self::read(store, records, |running| store.changes_so_far(running))
    }

    fn read(store: &Store, records: &[String], read_open: impl Fn(&Record) -> Result<Changeset>) -> Result<Self> {
        let mut history = Self { root: PathBuf::new(), changes: Vec::new(), unknown: None };
        for id in records {
            match store.settled(id)? {
                Some(Record { root, state: State::Done(changes), .. }) => history.push(root, changes)?,
                Some(Record { state: State::Failed(reason), .. }) => {
                    history.unknown = Some(failed_checkpoint(&Text::verbatim(reason)))
                }
                Some(running) => history.push(running.root.clone(), read_open(&running)?)?,
                None => history.unknown = Some(gone()),
            }
            match store.settled(&later_id(id))? {
                Some(Record { root, state: State::Done(changes), .. }) => history.push(root, changes)?,
                Some(running) => history.push(running.root.clone(), store.changes_so_far(&running)?)?,
                None => {}
            }
        }
        let removed_root = history
            .changes
            .iter()
            .flat_map(|changeset| &changeset.folders)
            .any(|folder| folder.path.is_empty() && !folder.made);
        match &history.unknown {
            Some(error) if history.changes.is_empty() => Err(error.clone()),
            _ if history.changes.is_empty() || history.root.is_dir() || removed_root => Ok(history),
            _ => Err(Error::not_found(text!("turn-folder-gone", root = history.root.display()))),
        }
    }

    fn push(&mut self, root: PathBuf, changes: Changeset) -> Result<()> {
        if !self.changes.is_empty() && root != self.root {
            return Err(Error::bad_input(text!("turns-in-different-folders")));
        }
        self.root = root;
        self.changes.push(changes);
        Ok(())
    }

    /// A kept file that the turns renamed is kept under its new name too, or it would be left under neither.
    pub fn resolve_kept(&self, store: &Store, resolution: &Resolution) -> Result<Resolution> {
        let mut resolved = kept::resolve(resolution, &self.root, &Vec::from_iter(self.paths()))?;
        for changes in self.changes.iter().filter(|_| !resolution.keep.is_empty()) {
            for Link { from, to } in link(store, &changes.shown())? {
                if from.path != to.path && resolved.keep.iter().any(|kept| Path::new(&from.path).starts_with(kept)) {
                    resolved.keep.push(to.path.clone());
                }
            }
        }
        Ok(resolved)
    }

    /// The plan that takes everything back, and what it does to repositories.
    pub fn reversal<'a>(&self, store: &'a Store, resolution: &'a Resolution) -> Result<(Plan<'a>, Vec<Repair>)> {
        let mut plan = self.reverse_files(store, resolution)?;
        let (modes, contents): (Vec<_>, Vec<_>) = (self.files().filter(|change| repository::holds(&change.path)))
            .partition(|change| change.before.is_some_and(Version::is_mode_only));
        let repairs = repository::mend(store, &self.root, &contents, &self.new_repositories(), &mut plan)?;
        for Change { path, .. } in self.files().filter(|change| !repository::holds(&change.path)) {
            if sqlite::is_in_use(&self.root, path) && plan.get(path)? != plan.now(path)? {
                plan.conflict(path, ConflictReason::InUse);
            }
        }
        for change in modes.into_iter().rev() {
            take_back(store, &mut plan, change)?;
        }
        Ok((plan, repairs))
    }

    /// What is left of the changes in the workspace's files: from how they would be without, to how they are.
    pub fn remains(&self, store: &Store) -> Result<Changeset> {
        let resolution = Resolution::default();
        let (mut changes, _) = self.reverse_known_files(store, &resolution)?.finish();
        changes.files.retain(|change| file::check_path(&change.path).is_ok());
        for change in &mut changes.files {
            std::mem::swap(&mut change.before, &mut change.after);
        }
        Ok(changes)
    }

    /// The plan that takes back all but git's own files. It fails if one of the records is not known.
    pub fn reverse_known_files<'a>(&self, store: &'a Store, resolution: &'a Resolution) -> Result<Plan<'a>> {
        self.unknown.clone().map_or(Ok(()), Err)?;
        self.reverse_files(store, resolution)
    }

    /// What each file held before the first of the changes. Paths are absolute.
    pub fn first_versions(&self) -> BTreeMap<PathBuf, Option<Version>> {
        let changes = self.files().rev().filter(|change| !repository::holds(&change.path));
        let contents = changes.filter(|change| !change.before.is_some_and(Version::is_mode_only));
        contents.map(|change| (self.root.join(&change.path), change.before)).collect()
    }

    /// What each file would hold without its latest change, without its two latest, and so on. Paths are absolute.
    pub fn versions_without(&self, store: &Store) -> Result<BTreeMap<PathBuf, Vec<Option<Version>>>> {
        let resolution = Resolution::default();
        let mut plan = Plan::new(store, &self.root, self.paths(), &resolution, Style::Lines);
        plan.is_rewind = true;
        let mut versions = BTreeMap::<_, Vec<_>>::new();
        for change in self.files().rev().filter(|change| !repository::holds(&change.path)) {
            if change.evidence.is_rewound(change.after) {
                take_back(store, &mut plan, change)?;
                versions.entry(self.root.join(&change.path)).or_default().push(plan.get(&change.path)?);
            }
        }
        Ok(versions)
    }

    /// All that has no copy, each path once. `lost` is what the plan has found missing. What changed comes first.
    pub fn skipped(&self, lost: Vec<Skipped>) -> Vec<Skipped> {
        let whole_turn = Skipped { path: Skipped::EVERYTHING.into(), reason: SkipReason::Missing, changed: true };
        let recorded = self.changes.iter().flat_map(|changes| changes.skipped.clone());
        let mut skipped: Vec<_> = recorded.chain(lost).chain(self.unknown.as_ref().map(|_| whole_turn)).collect();
        skipped.sort_by(|a, b| (&a.path, b.is_lost()).cmp(&(&b.path, a.is_lost())));
        skipped.dedup_by(|a, b| a.path == b.path);
        skipped.sort_by_key(|skipped| (!skipped.is_lost(), !skipped.changed));
        skipped
    }

    /// The files, and the git folders among `repairs`, whose changes may be someone else's.
    pub fn uncertain(&self, repairs: &[Repair]) -> Vec<Uncertain> {
        let mut paths = BTreeMap::new();
        for folder in repairs.iter().map(|repair| &repair.repository).collect::<BTreeSet<_>>() {
            let is_guess = |change: &Change| {
                change.evidence == Evidence::DuringCommand && Path::new(&change.path).starts_with(folder)
            };
            paths.extend(self.files().any(is_guess).then_some((folder, true)));
        }
        for change in
            self.files().filter(|change| change.evidence != Evidence::Seen && !repository::holds(&change.path))
        {
            *paths.entry(&change.path).or_default() |= change.evidence.is_rewound(change.after);
        }
        paths.into_iter().map(|(path, rewound)| Uncertain { path: path.clone(), rewound }).collect()
    }

    /// The git folders of the nested repositories and the worktrees that the turns made.
    fn new_repositories(&self) -> Vec<&str> {
        let mut first_changes = BTreeMap::new();
        for folder in
            self.changes.iter().flat_map(|changes| &changes.folders).filter(|folder| repository::is_inner(&folder.path))
        {
            first_changes.entry(&*folder.path).or_insert(folder.made);
        }
        first_changes.into_iter().filter_map(|(path, made)| made.then_some(path)).collect()
    }

    fn files(&self) -> impl DoubleEndedIterator<Item = &Change> {
        self.changes.iter().flat_map(|changes| &changes.files)
    }

    fn paths(&self) -> impl Iterator<Item = &String> {
        let folders = self.changes.iter().flat_map(|changes| &changes.folders);
        self.files().map(|change| &change.path).chain(folders.map(|folder| &folder.path))
    }

    /// What a file held when someone last saved lines that conflict, if the turns changed it again after that.
    fn last_version_of_others(&self, store: &Store, path: &str) -> Result<Option<Option<Version>>> {
        let resolution = Resolution::default();
        let mut trial = Plan::new(store, &self.root, self.paths(), &resolution, Style::Lines);
        trial.is_rewind = true;
        for (place, change) in self.files().rev().filter(|change| change.path == path).enumerate() {
            let theirs = trial.get(path)?;
            take_back(store, &mut trial, change)?;
            if trial.has_conflicts() {
                return Ok((place > 0).then_some(theirs));
            }
        }
        Ok(None)
    }

    /// Plans all but the files of git's own folders.
    fn reverse_files<'a>(&self, store: &'a Store, resolution: &'a Resolution) -> Result<Plan<'a>> {
        let mut plan = Plan::new(store, &self.root, self.paths(), resolution, Style::Lines);
        plan.is_rewind = true;
        for path in &resolution.keep {
            if let Some(version) = self.last_version_of_others(store, path)? {
                plan.restore(path, version)?;
            }
        }
        for change in self.files().rev().filter(|change| !repository::holds(&change.path)) {
            if change.evidence.is_rewound(change.after) || resolution.overwrite.contains(&change.path) {
                take_back(store, &mut plan, change)?;
            }
        }
        for changes in self.changes.iter().rev() {
            // Git needs some of its folders even when they are empty.
            let folders = changes
                .folders
                .iter()
                .filter(|folder| !folder.made || !repository::holds(&format!("{}/", folder.path)));
            for folder in folders.rev() {
                plan.set_folder(&folder.path, (!folder.made).then_some(folder.mode));
            }
            for change in changes.folder_modes.iter().rev() {
                plan.change_folder_mode(&change.path, change.after, change.before);
            }
        }
        Ok(plan)
    }
}

/// Plans the reverse of one change, around whatever has happened to the file since.
fn take_back(store: &Store, plan: &mut Plan, Change { path, before, after, shared, .. }: &Change) -> Result<()> {
    if plan.keeps(path) {
        return Ok(());
    }
    let current = plan.get(path)?;
    if let (Some(before), Some(after)) = (before.filter(|before| before.is_mode_only()), after) {
        let restored = current
            .filter(|current| current.mode == after.mode)
            .map(|version| Version { mode: before.mode, ..version });
        return plan.set(path, restored.or(current));
    }
    if current == *before {
        return Ok(());
    }
    if sqlite::is_log_index(path) && (current != *after || (before.is_some() && after.is_some())) {
        return Ok(());
    }
    if *shared {
        plan.conflict(path, ConflictReason::Shared);
    }
    if current.is_some() && current.map(|version| version.id) == after.map(|version| version.id) {
        // A mode that someone has set since stays, unless the change had set it too.
        let mode = |before: Version| {
            current.filter(|_| after.is_some_and(|version| version.mode == before.mode)).unwrap_or(before).mode
        };
        return plan.restore(path, before.map(|before| Version { mode: mode(before), ..before })).map(drop);
    }
    for version in [*before, *after, current].into_iter().flatten() {
        // No merge is possible for a database that goes with its log, a large file, or one whose copy is gone.
        if before == after || store.find(version.id)?.is_none() {
            if plan.restore(path, *before)? && current != *after {
                plan.conflict(path, ConflictReason::Overlap);
            }
            return Ok(());
        }
    }
    plan.merge(path, *after, *before)
}
