//! The lasting list of merges, overwrites and reverts, and taking each back.
//!
//! Undoing one is recorded as `ID-undo-1`, redoing it as `ID-undo-2`, and so on. Each reverses the
//! record before it, so what a forced undo overwrote comes back with the redo.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tiller_protocol::{
    Applied, Error, FileChange, FileDiff, Patch, Resolution, Result, Time, Undoable, UndoableKind, text,
};

use crate::changeset::{Change, Changeset};
use crate::cli::Repo;
use crate::commit::Intent;
use crate::error::{OrFail, Verb};
use crate::plan::Label;
use crate::review::{Pair, describe};
use crate::store::{Checkpoints, Record, State, Store};
use crate::worktree::Worktrees;

const MOST_NAMED_FILES: usize = 20;
const OVERWRITE: &str = "-overwrite";
const UNDO: &str = "-undo-";

/// The note of a merge's record.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct MergeNote {
    pub worktree: Option<String>,
    pub commit: Option<Intent>,
}

impl MergeNote {
    pub fn of(record: &Record) -> Self {
        serde_json::from_str(&record.note).unwrap_or_default()
    }

    pub fn label(&self) -> Result<Label> {
        Ok(Label { note: serde_json::to_string(self).map_err(Error::internal)?, ..Label::random("merge") })
    }
}

impl Checkpoints {
    /// The changes that can be undone in the project that `folder` lies in, and in its worktrees. Newest first.
    pub fn undoable(&self, folder: &Path) -> Result<Vec<Undoable>> {
        let worktrees = Worktrees::new(self);
        let project = match worktrees.locate(folder) {
            Some(place) => place.project,
            None => project_root(folder)?,
        };
        let store = self.open()?;
        let rows = store.lasting()?;
        let ids: HashSet<&str> = rows.iter().map(|(id, ..)| id.as_str()).collect();
        let mut list = Vec::new();
        for (id, root, time) in &rows {
            let place = worktrees.locate(root);
            let is_here = place.as_ref().map_or(root.starts_with(&project), |place| place.project == project);
            // An overwrite is stored ahead of its merge, which may then have failed.
            let is_orphan = id.strip_suffix(OVERWRITE).is_some_and(|merge| !ids.contains(merge));
            let Some(kind) = kind_of(id).filter(|_| is_here && !is_orphan && root.is_dir()) else { continue };
            let Some(record) = store.record(id)? else { continue };
            let MergeNote { worktree, commit } = MergeNote::of(&record);
            let State::Done(Changeset { files, .. }) = record.state else { continue };
            // Taking a committed merge out of the files would leave its reverse there, uncommitted.
            if files.is_empty() || commit.is_some() {
                continue;
            }
            let reversals = (1..).take_while(|&number| ids.contains(reversal_id(id, number).as_str())).count();
            list.push(Undoable {
                record: id.clone(),
                kind,
                time: Time(Timestamp::from_nanosecond((*time).into()).map_err(Error::internal)?),
                worktree: worktree.or(place.map(|place| place.name)),
                files: files.len() as u32,
                paths: files.into_iter().take(MOST_NAMED_FILES).map(|file| file.path).collect(),
                undone: reversals % 2 == 1,
            });
        }
        Ok(list)
    }

    /// What one undoable change did to files.
    pub fn undoable_files(&self, id: &str) -> Result<Vec<FileChange>> {
        let store = self.open()?;
        describe(&store, &store.changes_of(id)?)
    }

    pub fn undoable_diff(&self, id: &str, path: &str, context: u32) -> Result<FileDiff> {
        let store = self.open()?;
        Ok(Pair::among(&store, &store.changes_of(id)?, path)?.diff(context))
    }

    pub fn undoable_patch(&self, id: &str) -> Result<Patch> {
        let store = self.open()?;
        match store.record(id)? {
            Some(Record { root, state: State::Done(changes), .. }) => store.patch(&root, &changes.shown()),
            _ => Err(Error::not_found(text!("no-such-change", id))),
        }
    }

    /// Takes a record's changes back, three-way. If they are undone already, it does nothing.
    pub fn undo(&self, id: &str, resolution: &Resolution) -> Result<Applied> {
        self.set_undone(id, true, resolution)
    }

    pub fn redo(&self, id: &str, resolution: &Resolution) -> Result<Applied> {
        self.set_undone(id, false, resolution)
    }

    fn set_undone(&self, id: &str, undone: bool, resolution: &Resolution) -> Result<Applied> {
        self.recover();
        // Two at once would store their reversals under one id.
        let _alone = self.lock("undo")?;
        let store = self.open()?;
        store.changes_of(id)?;
        let reversals = store.reversals(id)?;
        if (reversals % 2 == 1) == undone {
            return Ok(Applied::default());
        }
        let last = if reversals == 0 { id.to_owned() } else { reversal_id(id, reversals) };
        self.rewind(&[last], resolution, Some(Label { id: reversal_id(id, reversals + 1), note: String::new() }))
    }
}

impl Store {
    pub fn is_undone(&self, id: &str) -> Result<bool> {
        Ok(self.reversals(id)? % 2 == 1)
    }

    /// Stores the lines that a merge replaces as a change of their own, which can be undone without
    /// the rest of the merge. Gives its id.
    pub fn save_overwrite(&self, merge: &str, root: &Path, worktree: &str, files: Vec<Change>) -> Result<String> {
        let id = format!("{merge}{OVERWRITE}");
        let note = MergeNote { worktree: Some(worktree.into()), commit: None }.label()?.note;
        let state = State::Done(Changeset { files, ..Changeset::default() });
        self.save(&Record { id: id.clone(), root: root.into(), note, state })?;
        Ok(id)
    }

    /// How often the record was undone or redone.
    fn reversals(&self, id: &str) -> Result<usize> {
        let mut count = 0;
        while self.record(&reversal_id(id, count + 1))?.is_some() {
            count += 1;
        }
        Ok(count)
    }

    fn changes_of(&self, id: &str) -> Result<Vec<Change>> {
        match self.record(id)? {
            Some(Record { state: State::Done(changes), .. }) => Ok(changes.files),
            _ => Err(Error::not_found(text!("no-such-change", id))),
        }
    }
}

fn reversal_id(id: &str, number: usize) -> String {
    format!("{id}{UNDO}{number}")
}

fn kind_of(id: &str) -> Option<UndoableKind> {
    match id.split_once('-')?.0 {
        _ if id.contains(UNDO) => None,
        "merge" if id.ends_with(OVERWRITE) => Some(UndoableKind::Overwrite),
        "merge" => Some(UndoableKind::Merge),
        "revert" => Some(UndoableKind::Revert),
        _ => None,
    }
}

/// The root of the checkout that `folder` lies in or, with no git, the folder itself.
fn project_root(folder: &Path) -> Result<PathBuf> {
    Repo::around(folder)
        .map_or_else(|| tiller_io::canonicalize(folder).or_fail_at(Verb::Open, folder), |repo| Ok(repo.top))
}
