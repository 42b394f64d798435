//! Making a turn's record from its first checkpoint and its trail.

use std::path::Path;

use tiller_protocol::{Error, Result, SkipReason, Skipped};

use super::blame::{Owner, Suspect};
use super::trail::Trail;
use crate::changeset::{Change, Changeset, FolderChange};
use crate::file::{self, Found, Stamp, Version};
use crate::history::commits_since;
use crate::snapshot::{Difference, Kind, Scan, compare};
use crate::store::{Id, Record, State, Store};

/// A record names this many of the things that were left out.
const MOST_SKIPPED: usize = 200;

impl Store {
    /// A record, closed first if its turn was cut off.
    pub fn settled(&self, id: &str) -> Result<Option<Record>> {
        let record = self.record(id)?;
        if !matches!(record, Some(Record { state: State::Recording { .. }, .. })) {
            return Ok(record);
        }
        if Trail::is_live(&self.checkpoints, id)? {
            return Ok(record);
        }
        let _alone = self.checkpoints.lock("settle")?;
        let Some(mut record) = self.record(id)? else { return Ok(None) };
        self.close(&mut record, None)?;
        Ok(Some(record))
    }

    pub(super) fn close(&self, record: &mut Record, failure: Option<Error>) -> Result<()> {
        let State::Recording { tree, head } = &record.state else { return Ok(()) };
        let changes = failure.map_or_else(|| self.changes(&record.id, &record.root, *tree, head.as_deref()), Err);
        record.state = changes.map_or_else(|error| State::Failed(error.message), State::Done);
        self.save(record)
    }

    fn changes(&self, id: &str, root: &Path, before: Id, head: Option<&str>) -> Result<Changeset> {
        let trail = Trail::read(&self.checkpoints, id);
        if trail.last == 0 {
            return Err(crate::error::gone());
        }
        let Some(first) = trail.calls.first() else { return Ok(Changeset::default()) };
        let (after, left_out) = Scan::closing(self, root, before)?;
        let mut differences = compare(self, before, after, Stamp::at(root).unwrap_or_default())?;
        differences.retain(|difference| !trail.kept.contains_key(&difference.path));
        for (path, &before) in &trail.kept {
            differences.extend(self.kept(root, path, before)?);
        }

        let others = self.open_since(root, first.start)?.into_iter().filter(|other| other != id);
        let beside: Vec<_> = others.map(|other| Trail::read(&self.checkpoints, &other)).collect();
        let commits = commits_since(root, head, trail.last);
        let mut changes = Changeset { commits, ..Changeset::default() };
        for Difference { path, kind, stamp } in differences {
            let gone = matches!(kind, Kind::File { after: None, .. } | Kind::Folder { made: false, .. });
            let owner = Suspect { path: &path, stamp, gone }.owner(&trail, &beside);
            match kind {
                _ if owner == Owner::Others => {}
                Kind::Skipped(reason) => changes.skipped.push(Skipped { path, reason, changed: true }),
                Kind::File { before, after } => {
                    changes.files.push(Change { path, before, after, shared: owner == Owner::Shared });
                }
                Kind::Folder { mode, made } => changes.folders.push(FolderChange { path, mode, made }),
            }
        }
        changes.skipped.truncate(MOST_SKIPPED);
        let unchanged = left_out.into_iter().filter(|(path, _)| !changes.skipped.iter().any(|it| it.path == *path));
        let unchanged = unchanged.map(|(path, reason)| Skipped { path, reason, changed: false });
        changes.skipped.extend(unchanged.take(MOST_SKIPPED).collect::<Vec<_>>());
        Ok(changes)
    }

    /// What became of a file that was kept beside the checkpoint.
    fn kept(&self, root: &Path, path: &str, before: Option<Version>) -> Result<Option<Difference>> {
        let kind = match file::find(root, path, self.checkpoints.limits.file) {
            Found::File { bytes, mode } => Kind::File { before, after: Some(Version { id: self.put(&bytes)?, mode }) },
            Found::Nothing | Found::Folder => Kind::File { before, after: None },
            Found::Opaque => Kind::Skipped(SkipReason::TooLarge),
        };
        let same = matches!(kind, Kind::File { before, after } if before == after);
        let stamp = Stamp::at(&root.join(path)).unwrap_or_default();
        Ok((!same).then(|| Difference { path: path.into(), kind, stamp }))
    }
}
