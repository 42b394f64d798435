//! Making a turn's record from its trail.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use tiller_protocol::{Result, SkipReason, Skipped};

use super::blame::{IntervalReview, Others, SLACK};
use super::tracker::Found;
use super::trail::{Segment, Trail};
use crate::changeset::{Change, Changeset, FolderChange, ModeChange};
use crate::error::gone;
use crate::file::{self, LINK, Version, now};
use crate::history::commits_since;
use crate::repository::{self, reftable};
use crate::snapshot::{Scan, compare};
use crate::sqlite;
use crate::store::{Id, Record, State, Store};

/// A record names this many of the things that were left out and not lost.
const MOST_SKIPPED: usize = 200;

type PathHistory = BTreeMap<String, Vec<Segment>>;

impl Store {
    /// A record, closed first if its turn was cut off.
    pub fn settled(&self, id: &str) -> Result<Option<Record>> {
        let record = self.record(id)?;
        if !matches!(record, Some(Record { state: State::Recording { .. }, .. }))
            || Trail::is_live(&self.checkpoints, id)?
        {
            return Ok(record);
        }
        let _alone = self.checkpoints.lock("settle")?;
        let record = self.record(id)?;
        let Some(Record { root, state: State::Recording { tree, head }, .. }) = &record else { return Ok(record) };
        let trail = Trail::read(&self.checkpoints, id, *tree);
        if trail.last == 0 {
            return self.forget(id).map(|()| None);
        }
        self.close(id, root, head.as_deref(), trail).map(Some)
    }

    /// What an open record would say if it were closed now.
    pub fn changes_so_far(&self, Record { id, root, state, .. }: &Record) -> Result<Changeset> {
        let State::Recording { tree, head } = state else { return Err(gone()) };
        let trail = Trail { last: now(), ..Trail::read(&self.checkpoints, id, *tree) };
        self.changes(id, root, head.as_deref(), trail)
    }

    pub(super) fn close(&self, id: &str, root: &Path, head: Option<&str>, trail: Trail) -> Result<Record> {
        let state = State::Done(self.changes(id, root, head, trail)?);
        let record = Record { id: id.into(), root: root.into(), note: String::new(), state };
        self.save(&record).map(|()| record)
    }

    fn changes(&self, id: &str, root: &Path, head: Option<&str>, mut trail: Trail) -> Result<Changeset> {
        let mut changes = Changeset::default();
        self.settle_segments(root, &mut trail);
        let (unobserved, uncovered) = self.unobserved_changes(id, root, &trail)?;
        let first_checkpoint = trail.intervals.first().map_or(i64::MAX, |interval| interval.start);
        if trail.calls.first().is_some_and(|call| call.start < first_checkpoint) {
            changes.skipped.push(Skipped {
                path: Skipped::EVERYTHING.into(),
                reason: SkipReason::StoreFailed,
                changed: true,
            });
        }

        let mut history = trail.segments;
        for (path, segments) in unobserved {
            let all = history.entry(path).or_default();
            all.extend(segments);
            all.sort_by_key(|segment| segment.span.start);
        }
        let mut rebuildable = BTreeSet::from_iter(trail.rebuildable);
        let mut room = self.result_room();
        let first_states: BTreeMap<_, _> = (history.keys().filter_map(|path| sqlite::database_of_log(path)))
            .map(|database| (database.to_owned(), history.get(database).and_then(|all| all.first()).cloned()))
            .collect();
        for (path, mut segments) in history {
            self.read_result(root, &path, &mut segments, &mut room);
            for segment in coalesce(&path, segments) {
                if segment.unsaved == Some(SkipReason::Rebuildable) {
                    rebuildable.insert(path.clone());
                } else {
                    changes.add(&path, segment);
                }
            }
        }
        for (database, first) in first_states {
            self.add_database(root, database, first, &mut changes);
        }

        self.add_reftables(root, &mut changes);

        let rebuildable =
            rebuildable.into_iter().map(|path| Skipped { path, reason: SkipReason::Rebuildable, changed: true });
        changes.skipped.extend(rebuildable.take(MOST_SKIPPED));
        changes.skipped.extend(uncovered.into_iter().take(MOST_SKIPPED));
        // Unless the turn has moved a branch or `HEAD`, new commits are the person's.
        let is_ref = |path: &str| {
            reftable::is_list(path)
                || (repository::holds(path) && (path.contains("/refs/heads/") || path.ends_with("/HEAD")))
        };
        if changes.files.iter().any(|change| is_ref(&change.path)) {
            changes.commits = commits_since(root, head, trail.first..=trail.last);
        }
        Ok(changes)
    }

    /// Records a database as it is, if only its write-ahead log has changed: the log can go back only together with its
    /// database.
    fn add_database(&self, root: &Path, path: String, first: Option<Segment>, changes: &mut Changeset) {
        let log = changes.files.iter().find(|change| sqlite::database_of_log(&change.path) == Some(&path));
        let Some(&Change { evidence, .. }) = log.filter(|_| changes.files.iter().all(|change| change.path != path))
        else {
            return;
        };
        let version = match first {
            Some(first) => first.before,
            None => self.keep(&file::find(root, &path, self.checkpoints.limits.file)).ok().flatten(),
        };
        if version.is_some() {
            changes.files.push(Change { path, before: version, after: version, shared: false, evidence });
        }
    }

    /// Records as they are the tables of a reftable that the turn changed. Git's next write may merge them away.
    fn add_reftables(&self, root: &Path, changes: &mut Changeset) {
        let mut tables = BTreeMap::new();
        for change in changes.files.iter().filter(|change| reftable::is_list(&change.path)) {
            for list in
                change.before.iter().chain(&change.after).filter_map(|version| self.find(version.id).ok().flatten())
            {
                tables.extend(reftable::tables(&change.path, &list).map(|path| (path, change.evidence)));
            }
        }
        changes.files.retain(|change| change.before.is_some() || !tables.contains_key(&change.path));
        for (path, evidence) in tables {
            let version = self.keep(&file::find(root, &path, self.checkpoints.limits.file)).ok().flatten();
            if version.is_some() {
                changes.files.push(Change { path, before: version, after: version, shared: false, evidence });
            }
        }
    }

    /// Gives each path that a tracker was still following its present state, and reads the files that it put off.
    pub(super) fn settle_segments(&self, root: &Path, trail: &mut Trail) {
        let mut room = self.result_room();
        for (path, segments) in &mut trail.segments {
            if let Some(last) = segments.last_mut().filter(|last| last.span.end.is_none()) {
                let found = Found::within(root, path, &root.join(path));
                last.after = found.unread();
                // Tiller was killed, and the file changed well after that.
                last.shared = matches!(found, Found::File(stamp) if stamp.changed > trail.last + SLACK);
            }
            self.read_result(root, path, segments, &mut room);
        }
    }

    /// Names the last version of a path by its content, if it was known only by its stamp and still has that.
    fn read_result(&self, root: &Path, path: &str, segments: &mut [Segment], room: &mut u64) {
        let Some(last) = segments.last_mut().filter(|last| last.after.is_some() && last.unsaved.is_none()) else {
            return;
        };
        let file = root.join(path);
        let Found::File(stamp) = Found::at(&file) else { return };
        if last.after != Some(Version::unread(&stamp)) || repository::is_object(path) {
            return;
        }
        let largest = self.checkpoints.limits.file.min(*room);
        let stored = || {
            let bytes =
                (stamp.size <= largest || stamp.mode == LINK).then(|| file::read(&file, &stamp, largest).ok())??;
            Some(Version { id: self.put(&bytes).ok()?, mode: stamp.mode })
        };
        let stored = stored();
        if stored.is_some() {
            *room = room.saturating_sub(stamp.size);
        }
        last.after = stored.or_else(|| file::hash(&file).ok()).or(last.after);
    }

    /// How many bytes of files as the turn left them may be stored as it closes.
    fn result_room(&self) -> u64 {
        self.checkpoints.limits.bytes.min(self.checkpoints.room() / 2)
    }

    /// The turn's share of how its checkpoints differ, and what the last of them has no copy of.
    fn unobserved_changes(&self, id: &str, root: &Path, trail: &Trail) -> Result<(PathHistory, Vec<Skipped>)> {
        let mut history = PathHistory::new();
        let mut uncovered = Vec::new();
        let (Some(first), Some(last)) = (trail.intervals.first(), trail.intervals.last()) else {
            return Ok((history, uncovered));
        };
        let mut final_trees: Vec<(String, Id)> = Vec::new();
        for (name, tree) in last.trees.iter().filter(|(name, _)| root.join(name).is_dir()) {
            let folder: std::path::PathBuf = root.join(name).components().collect();
            let checkpoint = Scan::take(self, root, &folder, Some(*tree), &|_| {})?;
            final_trees.push((name.clone(), checkpoint.tree));
            uncovered.extend(checkpoint.uncovered);
        }
        let others = Others::since(self, id, root, &self.checkpoints.checkout_of(root), first.start)?;

        let ends = trail.intervals.iter().skip(1).map(|next| (next.start, &next.trees)).chain([(now(), &final_trees)]);
        for (interval, (end, later_trees)) in trail.intervals.iter().zip(ends) {
            let inquiry = IntervalReview { root, trail, interval, end, others: &others };
            for (name, before) in &interval.trees {
                let after = later_trees.iter().find(|(other, _)| other == name).map(|(_, tree)| *tree);
                // No checkpoint has the time of its own top.
                let changed = file::last_change(&root.join(name)).min(end);
                for difference in compare(self, root, name, *before, after, changed) {
                    let parts = inquiry.own_parts(&difference);
                    history.entry(difference.path).or_default().extend(parts);
                }
            }
        }
        Ok((history, uncovered))
    }
}

/// Joins the segments that nobody came between, and drops those that changed nothing. Git's files keep each state.
fn coalesce(path: &str, segments: Vec<Segment>) -> Vec<Segment> {
    let mut joined: Vec<Segment> = Vec::new();
    for next in segments {
        let follows = |last: &&mut Segment| {
            last.after == next.before && !last.shared && !next.shared && last.evidence.is_as_sure_as(next.evidence)
        };
        let is_state_of_git =
            repository::holds(path) && next.before.is_some_and(|version| version.folder_mode().is_none());
        match joined.last_mut().filter(follows).filter(|_| !is_state_of_git) {
            Some(last) => {
                // Once the first state is saved, nothing that comes after it can be lost, unless it came from elsewhere.
                last.unsaved = last.unsaved.or(next.unsaved.filter(|_| next.before.is_none()));
                last.after = next.after;
                last.evidence = last.evidence.max(next.evidence);
            }
            None => joined.push(next),
        }
    }
    joined.retain(|segment| segment.before != segment.after);
    joined
}

impl Changeset {
    fn add(&mut self, path: &str, Segment { before, after, shared, unsaved, evidence, .. }: Segment) {
        let path = path.to_owned();
        if let Some(reason) = unsaved {
            let path = if path.is_empty() { Skipped::EVERYTHING.into() } else { path };
            return self.skipped.push(Skipped { path, reason, changed: evidence.is_rewound(after) });
        }
        let folder = |path: &String, mode, made| FolderChange { path: path.clone(), mode, made };
        match [before, after].map(|side| side.and_then(Version::folder_mode)) {
            _ if !evidence.is_rewound(after) => {}
            [Some(before), Some(after)] => self.folder_modes.push(ModeChange { path: path.clone(), before, after }),
            [Some(mode), None] => self.folders.push(folder(&path, mode, false)),
            [None, Some(mode)] => self.folders.push(folder(&path, mode, true)),
            [None, None] => {}
        }
        let [before, after] = [before, after].map(|side| side.filter(|version| version.folder_mode().is_none()));
        if before != after {
            self.files.push(Change { path, before, after, shared, evidence });
        }
    }
}
