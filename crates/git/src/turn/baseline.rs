//! The checkpoint against which the changes of unobserved calls are found.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use tiller_protocol::{Result, Skipped};
use tiller_sandbox::Policy;

use super::trail::Mark;
use super::watch::Watcher;
use crate::file::record_name;
use crate::repository::{self, surroundings};
use crate::snapshot::{Checkpoint, Scan};
use crate::store::{Checkpoints, Id, Store};

/// With no watcher, only a scan finds what the person saved. The next scan is due after this many times as long as the
/// last took, so that a burst of commands is not slowed.
const SCAN_SPACING: u32 = 10;
/// However large the project, a save that is older than this is in the checkpoint.
const LONGEST_SCAN_SPACING: Duration = Duration::from_secs(1);

pub(super) struct Baseline {
    root: PathBuf,
    /// The workspace, the rest of its checkout, and its git folder if that lies elsewhere.
    trees: Vec<(PathBuf, Option<Id>)>,
    pub uncovered: Vec<Skipped>,
    scanned: Instant,
    scan_time: Duration,
    watcher: Option<Watcher>,
    /// The watcher has seen something that the next command could destroy, and of which there is no copy.
    is_stale: bool,
    is_blind: bool,
    /// The paths that the trail has, and whether as the turn's own.
    noted: HashSet<(String, bool)>,
}

impl Checkpoints {
    /// The root of the project's checkout if `workspace` is a subfolder of one, or else the workspace.
    pub(crate) fn checkout_of(&self, workspace: &Path) -> PathBuf {
        Policy::new(workspace, self.home(), self.home()).checkout().into()
    }
}

impl Baseline {
    /// Takes the turn's first checkpoint. The store must be pinned.
    pub fn take(store: &Store, root: &Path) -> Result<Self> {
        let folders = std::iter::once(root.to_owned()).chain(surroundings(root, &store.checkpoints.checkout_of(root)));
        let mut baseline = Self {
            root: root.into(),
            trees: folders.map(|folder| (folder, None)).collect(),
            uncovered: Vec::new(),
            scanned: Instant::now(),
            scan_time: Duration::ZERO,
            watcher: Watcher::new(root, store.checkpoints.limits.watches),
            is_stale: false,
            is_blind: false,
            noted: HashSet::new(),
        };
        baseline.scan(store)?;
        Ok(baseline)
    }

    /// Brings one up to date that was taken while the model thought.
    pub fn catch_up(mut self, store: &Store) -> Result<Self> {
        for (folder, tree) in &self.trees {
            if store.latest(folder)? != *tree {
                // Nothing has kept its objects from being pruned.
                return Self::take(store, &self.root);
            }
        }
        self.drain(false, |_| false);
        if self.is_stale || self.is_blind || self.trees.len() > 1 {
            self.scan(store)?;
        }
        Ok(self)
    }

    /// Whether someone may have saved a file that the next command could destroy for good.
    pub fn is_outdated(&self) -> bool {
        let is_watched = !self.is_blind && self.trees.len() == 1;
        let spacing = (self.scan_time * SCAN_SPACING).min(LONGEST_SCAN_SPACING);
        self.is_stale || (!is_watched && self.scanned.elapsed() > spacing)
    }

    pub fn scan(&mut self, store: &Store) -> Result<()> {
        let started = Instant::now();
        let mut uncovered = Vec::new();
        for (folder, tree) in &mut self.trees {
            let watcher = self.watcher.as_ref().filter(|_| *folder == self.root);
            let watch = |folder: &Path| watcher.iter().for_each(|watcher| watcher.add(folder));
            let Checkpoint { tree: taken, uncovered: left_out } = Scan::take(store, &self.root, folder, *tree, &watch)?;
            *tree = Some(taken);
            uncovered.extend(left_out);
        }
        // Nobody is asked about the rest of the checkout. A rewind still names what was lost there.
        uncovered.retain(|skipped| {
            Path::new(&skipped.path).is_relative() || repository::holds(&format!("{}/", skipped.path))
        });
        self.uncovered = uncovered;
        self.scan_time = started.elapsed();
        self.scanned = Instant::now();
        self.is_stale = false;
        self.noted.clear();
        Ok(())
    }

    /// What the trail needs to know of the last scan.
    pub fn marks(&self) -> impl Iterator<Item = Mark> + use<> {
        let trees = self.trees.iter().filter_map(|(folder, tree)| record_name(&self.root, folder).zip(*tree));
        std::iter::once(Mark::Checkpoint(trees.collect())).chain(self.is_blind.then_some(Mark::Blind))
    }

    /// Takes the marks for what the watcher has seen since the last call. The tracker knows of the paths that are
    /// `tracked`.
    pub fn drain(&mut self, is_call_running: bool, tracked: impl Fn(&str) -> bool) -> Vec<Mark> {
        let mut marks = Vec::new();
        let changed = |path: String| {
            if !is_call_running && tracked(&path) {
                return;
            }
            // The commits that a command makes are to outlast what the next one does.
            self.is_stale |= !is_call_running || path.contains(".git/refs/heads/");
            if self.noted.insert((path.clone(), is_call_running)) {
                marks.push(if is_call_running { Mark::Ours(path) } else { Mark::Theirs(path) });
            }
        };
        let has_seen_all = self.watcher.as_ref().is_some_and(|watcher| watcher.drain(changed));
        if !has_seen_all && !self.is_blind {
            self.is_blind = true;
            marks.push(Mark::Blind);
        }
        marks
    }
}
