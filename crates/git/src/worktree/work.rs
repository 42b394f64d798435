//! A worktree's work, committed or not, and how it goes into other files.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use serde::{Deserialize, Serialize};
use tiller_protocol::{ConflictReason, Error, Result};

use super::Place;
use crate::checkout::Checkout;
use crate::file::{self, Found, Version, git_mode};
use crate::merge::{MARKER, Merge, Style, three_way};
use crate::plan::Plan;
use crate::store::{Id, Record, State, Store};

/// What earlier merges have settled. Git knows nothing of a merge into files, so without this the
/// next one would meet the same lines again, as a conflict.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Settled {
    pub(super) files: BTreeMap<String, Agreed>,
    /// The record of the last merge.
    pub(super) merge: Option<String>,
}

/// A version that both sides have taken in.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Agreed {
    pub version: Option<Version>,
    pub how: How,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum How {
    /// It went into the project, which had this before.
    Replaced(Option<Id>),
    /// The project had it already, or the person chose their own.
    Kept,
    /// It is the project's, and went into the worktree as a conflict.
    HandedOver,
}

impl Settled {
    pub fn versions(&self) -> impl Iterator<Item = Version> {
        self.files.values().filter_map(|agreed| agreed.version)
    }
}

pub(super) struct Work {
    pub files: Vec<WorkFile>,
    /// Submodules, nested repositories and huge files.
    pub left_out: Vec<String>,
    pub settled: Settled,
}

pub(super) struct WorkFile {
    pub path: String,
    /// Its path in the project, which may have renamed it.
    pub home: String,
    /// At the merge base.
    pub base: Option<Version>,
    pub now: Option<Version>,
    /// The worktree renamed it from here.
    pub origin: Option<String>,
}

impl Place {
    pub(super) fn record_id(&self) -> String {
        format!("worktree-{}", Id::of(self.path.as_os_str().as_encoded_bytes()))
    }

    pub(super) fn settled(&self, store: &Store) -> Result<Settled> {
        Ok(match store.record(&self.record_id())? {
            Some(Record { state: State::Settled(settled), .. }) => settled,
            _ => Settled::default(),
        })
    }

    pub(super) fn settle(&self, store: &Store, settled: Settled) -> Result<()> {
        let state = State::Settled(settled);
        store.save(&Record { id: self.record_id(), root: self.path.clone(), note: String::new(), state })
    }

    pub(super) fn work(&self, store: &Store) -> Result<Work> {
        let mut project = Checkout::open(&self.project)?;
        let own = self.open()?.since_fork_from(&project)?;
        let mut work = Work { files: Vec::new(), left_out: Vec::new(), settled: self.settled(store)? };
        let mut origins: BTreeMap<_, _> = work.settled.files.keys().map(|path| (path.clone(), None)).collect();
        for changed in own.changed()? {
            if changed.repository {
                work.left_out.push(changed.path);
                continue;
            }
            if let Some(old_path) = &changed.old_path {
                origins.entry(old_path.clone()).or_default();
            }
            origins.insert(changed.path, changed.old_path);
        }

        let base = own.export(own.base, origins.keys())?;
        let find = |root: &Path, path: &str| file::find(root, path, store.checkpoints.limits.file);
        let keep = |found| Ok::<_, Error>(store.keep(&found)?.map(|it| Version { mode: git_mode(it.mode), ..it }));
        for (path, origin) in origins {
            match (find(base.path(), &path), find(&self.path, &path)) {
                (Found::Opaque, _) | (_, Found::Opaque) => work.left_out.push(path),
                (base, now) => {
                    work.files.push(WorkFile { home: path.clone(), path, base: keep(base)?, now: keep(now)?, origin })
                }
            }
        }

        let lost =
            |file: &WorkFile| file.base.is_some() && file.base != file.now && !self.project.join(&file.path).exists();
        if work.files.iter().any(lost) {
            project.base = own.base;
            let index = project.index()?;
            let renames = project.changed()?.into_iter().filter_map(|it| Some((it.old_path?, it.path)));
            let mut renames: HashMap<_, _> = renames.collect();
            for file in work.files.iter_mut().filter(|file| lost(file)) {
                if project.is_left_out(&index, &file.path) {
                    return Err(Error::conflict(format!(
                        "{} is outside the project's sparse checkout. Add its folder with `git sparse-checkout add`.",
                        file.path
                    )));
                }
                if let Some(renamed) = renames.remove(&file.path).filter(|_| file.now.is_some()) {
                    file.home = renamed;
                }
            }
        }
        Ok(work)
    }
}

impl Work {
    /// Plans the merge, and tells for each file the base and the other side that it met.
    pub fn merge_into(&self, store: &Store, plan: &mut Plan) -> Result<Vec<[Option<Version>; 2]>> {
        let mut bases: HashMap<&str, _> = self.files.iter().map(|file| (&*file.path, file.base)).collect();
        // What the worktree renamed moves first, and takes the other side's edits along.
        for file in self.files.iter().filter(|file| file.base.is_none()) {
            let Some(origin) = file.origin.as_deref() else { continue };
            if let (Some(moved), None, false) = (plan.get(origin)?, plan.get(&file.path)?, plan.keeps(&file.path)) {
                plan.set(origin, None)?;
                plan.set(&file.path, Some(moved))?;
                let base = bases.insert(origin, None).flatten();
                bases.insert(&file.path, base);
            }
        }
        let merge = |file: &WorkFile| {
            let (ours, mut base) = (plan.get(&file.home)?, bases[&*file.path]);
            if let Some(agreed) = self.settled.files.get(&file.path) {
                if agreed.holds(store, base, ours) {
                    base = agreed.version;
                }
                if agreed.how == How::HandedOver && has_markers(store, file.now)? {
                    plan.conflict(&file.home, ConflictReason::Markers);
                }
            }
            plan.merge(&file.home, base, file.now)?;
            Ok([base, ours])
        };
        let met = self.files.iter().map(merge).collect();
        plan.drop_emptied_folders();
        met
    }
}

impl Agreed {
    /// Whether `ours` still builds on it. The person may have undone or discarded the merge.
    fn holds(&self, store: &Store, base: Option<Version>, ours: Option<Version>) -> bool {
        let content = |side: Option<Version>| side.map(|it| it.id);
        self.how != How::Replaced(content(ours))
            && match three_way(store, [base, ours, self.version], Style::Git) {
                Ok(Merge::Clean(merged)) => content(merged) == content(ours),
                Ok(Merge::Conflict { .. }) => true,
                Err(_) => false,
            }
    }
}

fn has_markers(store: &Store, version: Option<Version>) -> Result<bool> {
    let bytes = version.map_or(Ok(Vec::new()), |version| store.get(version.id))?;
    Ok(bytes.split(|&byte| byte == b'\n').any(|line| line.starts_with(MARKER.as_bytes())))
}
