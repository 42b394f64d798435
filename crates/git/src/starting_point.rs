//! The files of a repository as a turn found them: a commit, and what was uncommitted.
//!
//! A turn's record holds only the turn's own changes. With this beside it, the turn can be replayed whatever the
//! person has edited or committed since.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use tiller_protocol::{Error, Resolution, Result, text};

use crate::checkout::Checkout;
use crate::file::{Found, Version, relative};
use crate::merge::Style;
use crate::namesakes::Namesakes;
use crate::plan::{Label, Plan};
use crate::rewind::History;
use crate::store::{Checkpoints, Record, State, Store};

const MOST_FILES: usize = 5000;
const MOST_BYTES: usize = 64 << 20;

#[derive(Serialize, Deserialize)]
pub struct StartingPoint {
    pub commit: String,
    /// The root of the checkout, from which the paths of `files` start.
    top: PathBuf,
    /// `None` stands for a file that was deleted.
    files: BTreeMap<String, Option<Version>>,
}

/// One turn of a session, by the ids of records.
pub struct PastTurn {
    /// As [`crate::turn_id`] gives it, whether or not the turn has a record.
    pub id: String,
    pub own: Vec<String>,
    /// Those of the turns before it, and of those after it, that were not rewound.
    pub earlier: Vec<String>,
    pub later: Vec<String>,
}

impl Checkpoints {
    /// Notes the files of the turn `id`. It may run beside the turn: what that changes meanwhile is in its own record.
    /// Outside a repository, and before its first commit, it does nothing.
    pub fn note_starting_point(&self, folder: &Path, id: &str) -> Result<()> {
        let Some(checkout) = Checkout::find(folder, &self.sandbox)?.filter(|checkout| checkout.base.is_some()) else {
            return Ok(());
        };
        let root = checkout.folder.clone();
        let store = self.open()?;
        let state = State::Start(StartingPoint::take(&store, &checkout.whole())?);
        store.save_lazily(&Record { id: record_id(id), root, note: String::new(), state })
    }

    /// The files as the turn found them, if they were noted and are not pruned.
    pub fn starting_point(&self, turn: &PastTurn) -> Result<Option<StartingPoint>> {
        let store = self.open()?;
        let Some(Record { state: State::Start(mut start), .. }) = store.record(&record_id(&turn.id))? else {
            return Ok(None);
        };
        if let Ok(history) = History::load(&store, &turn.own) {
            let before = start.within_checkout(history.first_versions());
            start.files.extend(before);
        }
        Ok(Some(start))
    }

    /// Stands in for a starting point that is not known: the files as they are, without the turn and those after it.
    pub fn approximate_starting_point(&self, folder: &Path, turn: &PastTurn) -> Result<StartingPoint> {
        let store = self.open()?;
        let mut start = StartingPoint::take(&store, &Checkout::open(folder, &self.sandbox)?.whole())?;
        let history = History::load(&store, &[&turn.own[..], &turn.later].concat())?;
        let changes = history.remains(&store)?.files.into_iter();
        let before = start.within_checkout(changes.map(|change| (history.root.join(change.path), change.before)));
        start.files.extend(before);
        store.flush()?;
        Ok(start)
    }
}

impl StartingPoint {
    fn take(store: &Store, checkout: &Checkout) -> Result<Self> {
        let changed = checkout.changed()?.into_iter().filter(|changed| !changed.repository);
        let paths: Vec<_> = changed.flat_map(|changed| changed.into_paths()).collect();
        let too_much = || Error::conflict(text!("too-much-uncommitted"));
        if paths.len() > MOST_FILES {
            return Err(too_much());
        }
        let namesakes = Namesakes::among(&paths);
        let mut room = MOST_BYTES;
        let mut files = BTreeMap::new();
        for path in paths {
            let found = namesakes.find(&checkout.folder, &path, store.checkpoints.limits.file);
            match &found {
                Found::File { bytes, .. } => room = room.checked_sub(bytes.len()).ok_or_else(too_much)?,
                Found::Opaque => return Err(too_much()),
                Found::Nothing | Found::Folder => {}
            }
            files.insert(path, store.keep(&found)?);
        }
        Ok(Self { commit: checkout.head()?.to_string(), top: checkout.folder.clone(), files })
    }

    /// Those of the files that lie in its checkout, by their paths there.
    pub(crate) fn within_checkout(
        &self,
        files: impl IntoIterator<Item = (PathBuf, Option<Version>)>,
    ) -> BTreeMap<String, Option<Version>> {
        files.into_iter().filter_map(|(path, version)| Some((relative(&self.top, &path)?, version))).collect()
    }

    /// Brings what was uncommitted into a checkout of its commit.
    pub(crate) fn lay_over(&self, store: &Store, root: &Path) -> Result<()> {
        let resolution = Resolution::default();
        let mut plan = Plan::new(store, root, self.files.keys(), &resolution, Style::Lines);
        for (path, version) in &self.files {
            if !plan.restore(path, *version)? {
                return Err(Error::not_found(text!("earlier-file-unavailable", path)));
            }
        }
        plan.drop_emptied_folders();
        match plan.apply(Label::random("start"), || Ok(()))?.conflicts.first() {
            Some(conflict) => Err(Error::conflict(text!("earlier-file-unavailable", path = conflict.path))),
            None => Ok(()),
        }
    }

    pub(crate) fn versions(&self) -> impl Iterator<Item = Version> {
        self.files.values().flatten().copied()
    }
}

fn record_id(turn: &str) -> String {
    format!("{turn}-start")
}
