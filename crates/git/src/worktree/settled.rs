//! What earlier merges and hand-overs have settled. Git knows nothing of a merge into files, so
//! without this the next one would meet the same lines again, as a conflict.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use tiller_protocol::Result;

use super::WorktreeDir;
use crate::file::Version;
use crate::merge::{Merge, Style, content, three_way};
use crate::store::{Id, Record, State, Store};

pub(super) type Agreements = BTreeMap<String, Agreed>;

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Settled {
    /// The agreements that no undo takes back.
    files: Agreements,
    /// The merges, oldest first. Each counts while it is not undone.
    #[serde(default)]
    merges: Vec<SettledMerge>,
    /// Where `merges` was not stored yet: the last merge, whose agreements are among `files`.
    #[serde(default, skip_serializing)]
    merge: Option<String>,
}

#[derive(Clone, Serialize, Deserialize)]
struct SettledMerge {
    record: String,
    files: Agreements,
}

/// A version that both sides have taken in, and so the base of their next merge.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Agreed {
    pub version: Option<Version>,
    pub how: How,
    /// The base to use for the project's HEAD, until that holds `version` too.
    #[serde(default)]
    pub head: Option<Base>,
}

/// `version` is `None` if the file does not exist there.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Base {
    pub version: Option<Version>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum How {
    /// The version went into the project, which had this before.
    Replaced(Option<Id>),
    /// The project had it already, or the person chose their own.
    Kept,
    /// The version is committed in the project, and went into the worktree as a conflict.
    HandedOver,
    /// The version holds the person's uncommitted lines that clashed, and went into the worktree as a conflict.
    HandedOverUncommitted,
    /// The version was uncommitted in the project, and went along with a fork.
    Forked,
}

impl Settled {
    pub fn versions(&self) -> impl Iterator<Item = Version> {
        let all = self.merges.iter().flat_map(|merge| merge.files.values()).chain(self.files.values());
        all.flat_map(|agreed| [agreed.version, agreed.head.and_then(|base| base.version)]).flatten()
    }

    /// The agreements that count now.
    pub(super) fn agreements(&self, store: &Store) -> Result<Agreements> {
        let mut all = self.files.clone();
        for merge in &self.merges {
            if !store.is_undone(&merge.record)? {
                all.extend(merge.files.clone());
            }
        }
        Ok(all)
    }

    /// The record of the last merge that is not undone.
    pub(super) fn last_merge(&self, store: &Store) -> Result<Option<&str>> {
        for merge in self.merges.iter().rev() {
            if !store.is_undone(&merge.record)? {
                return Ok(Some(&merge.record));
            }
        }
        Ok(None)
    }

    pub(super) fn add_merge(&mut self, record: &str, files: Agreements) {
        if !files.is_empty() {
            self.merges.push(SettledMerge { record: record.into(), files });
        }
    }

    pub(super) fn agree(&mut self, path: &str, agreed: Agreed) {
        self.forget(path);
        self.files.insert(path.into(), agreed);
    }

    pub(super) fn forget(&mut self, path: &str) {
        self.files.remove(path);
        for merge in &mut self.merges {
            merge.files.remove(path);
        }
    }
}

impl WorktreeDir {
    pub(super) fn record_id(&self) -> String {
        format!("worktree-{}", Id::of(self.path.as_os_str().as_encoded_bytes()))
    }

    pub(super) fn settled(&self, store: &Store) -> Result<Settled> {
        let Some(Record { state: State::Settled(mut settled), .. }) = store.record(&self.record_id())? else {
            return Ok(Settled::default());
        };
        if let Some(record) = settled.merge.take()
            && store.record(&record)?.is_some()
        {
            let files = settled.files.extract_if(.., |_, agreed| agreed.how != How::HandedOver).collect();
            settled.add_merge(&record, files);
        }
        // A merge is settled ahead of its commit. If that failed, the merge has left no record.
        for merge in std::mem::take(&mut settled.merges) {
            if store.record(&merge.record)?.is_some() {
                settled.merges.push(merge);
            }
        }
        Ok(settled)
    }

    pub(super) fn settle(&self, store: &Store, settled: Settled) -> Result<()> {
        let state = State::Settled(settled);
        store.save(&Record { id: self.record_id(), root: self.path.clone(), note: String::new(), state })
    }
}

impl Agreed {
    /// The base for a merge into the project's file `ours`. `fork` is the base with no agreement.
    pub fn base_for_file(&self, store: &Store, fork: Option<Version>, ours: Option<Version>) -> Option<Version> {
        match self.head {
            _ if self.holds(store, fork, ours) => self.version,
            // The person has discarded their edits, which must not come back as the fork's work.
            Some(head) if self.how == How::Forked => head.version,
            _ => fork,
        }
    }

    /// The base for a merge with the project's HEAD.
    pub fn base_for_head(&self, store: &Store, fork: Option<Version>, ours: Option<Version>) -> Option<Version> {
        match self.head {
            Some(head) if self.is_in(store, fork, ours) != Some(true) => head.version,
            _ if self.holds(store, fork, ours) => self.version,
            _ => fork,
        }
    }

    /// Notes `base` as the one for the project's HEAD, unless that goes without saying.
    pub fn with_head_base(self, store: &Store, [fork, head, base]: [Option<Version>; 3]) -> Self {
        let is_implied = self.is_in(store, fork, head) == Some(true) || self.base_for_head(store, fork, head) == base;
        Self { head: (!is_implied).then_some(Base { version: base }), ..self }
    }

    /// Whether `ours` still builds on the agreed version. The person may have discarded the merge.
    fn holds(&self, store: &Store, fork: Option<Version>, ours: Option<Version>) -> bool {
        self.how != How::Replaced(ours.map(|version| version.id)) && self.is_in(store, fork, ours) != Some(false)
    }

    /// Whether `ours` has the agreed version's changes. `None` if it has other changes to the same lines.
    fn is_in(&self, store: &Store, fork: Option<Version>, ours: Option<Version>) -> Option<bool> {
        match three_way(store, [fork, ours, self.version], Style::Lines) {
            Ok(Merge::Clean(merged)) => Some(content(merged) == content(ours)),
            Ok(Merge::Conflict { .. }) => None,
            Err(_) => Some(false),
        }
    }
}
