//! Whose change it was, where only checkpoints show it.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use tiller_protocol::Result;

use super::recording::{HEARTBEAT, JOB_HEARTBEAT};
use super::trail::{Interval, Segment, Span, Trail};
use crate::changeset::Evidence;
use crate::file::{Version, clock_lag, parents, record_name};
use crate::snapshot::Difference;
use crate::store::{Record, State, Store};

/// The other changes that Tiller made to the same files while a turn ran.
#[derive(Default)]
pub(super) struct Others {
    /// The changes of merges, rewinds and other turns' trackers, by the turn's names for their paths.
    segments: HashMap<String, Vec<Segment>>,
    /// The other turns, with their roots.
    turns: Vec<(PathBuf, Trail)>,
}

impl Others {
    /// The records other than `id` that overlap the checkout around `root`, and were open at `time` or since.
    pub fn since(store: &Store, id: &str, root: &Path, checkout: &Path, time: i64) -> Result<Self> {
        let mut others = Self::default();
        for other in store.overlapping(checkout, time)?.into_iter().filter(|other| other.id != id) {
            let mut trail = Trail::read(&store.checkpoints, &other.id, None);
            let mut segments = Vec::new();
            if trail.last > 0 {
                store.settle_segments(&other.root, &mut trail);
                let seen = std::mem::take(&mut trail.segments).into_iter();
                segments
                    .extend(seen.flat_map(|(path, all)| all.into_iter().map(move |segment| (path.clone(), segment))));
                others.turns.push((other.root.clone(), trail));
            } else if let Some(Record { state: State::Done(changes) | State::Applying(changes), .. }) =
                store.record(&other.id)?
            {
                let span = Span { start: other.time, end: Some(other.time) };
                let segment = |before, after| Segment { before, after, span, since: other.time, ..Segment::default() };
                segments.extend(changes.files.into_iter().map(|file| (file.path, segment(file.before, file.after))));
                for folder in changes.folders {
                    let version = Some(Version::folder(folder.mode));
                    segments
                        .push((folder.path, if folder.made { segment(None, version) } else { segment(version, None) }));
                }
            }
            for (path, segment) in segments {
                if let Some(name) = record_name(root, &other.root.join(path)) {
                    others.segments.entry(name).or_default().push(segment);
                }
            }
        }
        Ok(others)
    }
}

/// One interval of a turn, with all that is known of it.
pub(super) struct IntervalReview<'a> {
    pub root: &'a Path,
    pub trail: &'a Trail,
    pub interval: &'a Interval,
    pub end: i64,
    pub others: &'a Others,
}

impl IntervalReview<'_> {
    /// The parts of a difference that are the turn's. What a tracker saw or Tiller did is not among them.
    pub fn own_parts(&self, Difference { path, before, after, changed, unsaved }: &Difference) -> Vec<Segment> {
        let all = [self.trail.segments.get(path), self.others.segments.get(path)].into_iter().flatten().flatten();
        let mut known: Vec<_> = all.filter(|segment| self.overlaps(segment) && !segment.is_mode_only()).collect();
        known.sort_by_key(|segment| segment.span.start);

        // A tracker may have saved what the checkpoint could not.
        let mut held = known.first().filter(|_| unsaved.is_some()).map_or(*before, |first| first.before);
        let mut parts = Vec::new();
        for segment in &known {
            let span = Span { start: segment.span.start - 1, end: Some(segment.span.start) };
            parts.extend(self.part(path, held, segment.before, segment.since, span));
            held = segment.after;
        }
        let last = self.part(path, held, *after, *changed, Span { start: self.end - 1, end: Some(self.end) });
        parts.extend(last.map(|last| Segment { unsaved: unsaved.filter(|_| known.is_empty()), ..last }));
        parts
    }

    fn overlaps(&self, Segment { span, .. }: &Segment) -> bool {
        span.start <= self.end && span.end.is_none_or(|end| end >= self.interval.start)
    }

    /// The change from `before` to `after`, which was complete at the time `changed`, if it is the turn's.
    fn part(
        &self,
        path: &str,
        before: Option<Version>,
        after: Option<Version>,
        changed: i64,
        span: Span,
    ) -> Option<Segment> {
        // A plan does not know the mode that a new folder gets.
        let is_folder = |version: Option<Version>| version.and_then(Version::folder_mode);
        if before == after || (is_folder(before) == Some(0o777) && is_folder(after).is_some()) {
            return None;
        }
        let (ours, theirs) = self.hands(path, changed, after.is_none());
        let slack = 2 * JOB_HEARTBEAT.as_nanos() as i64;
        let evidence = match ours {
            true => Evidence::DuringCommand,
            false if self.trail.jobs.iter().any(|jobs| jobs.holds(changed, self.trail.last + slack)) => {
                Evidence::DuringJob
            }
            false => return None,
        };
        Some(Segment { before, after, span, since: changed, shared: ours && theirs, unsaved: None, evidence })
    }

    /// Whether the turn's commands may have had a hand in a change, and whether anyone else may.
    fn hands(&self, path: &str, changed: i64, is_gone: bool) -> (bool, bool) {
        let trail = self.trail;
        let is_blind = trail.blind || Path::new(path).is_absolute();
        let (ours, theirs) = match self.watched(path, is_gone) {
            Some(seen) if is_gone || (!is_blind && changed <= trail.last) => seen,
            seen => {
                let (ours, theirs) = seen.unwrap_or_default();
                let timed = self.timed(changed, is_gone, is_blind);
                (ours || timed.0, theirs || timed.1)
            }
        };
        // Two commands that ran at once cannot be told apart.
        let ran_too = |(root, other): &(PathBuf, Trail)| {
            let name = record_name(root, &self.root.join(path)).filter(|name| Path::new(name).is_relative());
            let saw =
                |name: String| other.blind || other.intervals.iter().any(|interval| interval.ours.contains(&name));
            name.is_some_and(saw) && other.calls.iter().any(|call| call.holds(changed, other.last + SLACK))
        };
        (ours, theirs || self.others.turns.iter().any(ran_too))
    }

    /// Whether the watcher saw it change during the turn's calls, and between them.
    fn watched(&self, path: &str, is_gone: bool) -> Option<(bool, bool)> {
        let Interval { ours, theirs, .. } = self.interval;
        if ours.contains(path) || theirs.contains(path) {
            return Some((ours.contains(path), theirs.contains(path)));
        }
        // A folder that is moved away takes its files along without a word, whoever makes a new one in its place.
        let folder =
            parents(path).rev().find(|folder| is_gone && (ours.contains(*folder) || theirs.contains(*folder)))?;
        Some((ours.contains(folder), !ours.contains(folder)))
    }

    /// Whose a change was, as far as the time of the path's last change tells.
    fn timed(&self, changed: i64, is_gone: bool, is_blind: bool) -> (bool, bool) {
        let Trail { calls, last, .. } = self.trail;
        let mut calls =
            calls.iter().filter(|call| call.start < self.end && call.end.is_none_or(|end| end > self.interval.start));
        // A folder's time tells only of the last of its changes, and to bring a file back costs nobody anything.
        let may_have_deleted = |call: &Span| is_gone && is_blind && call.start < changed;
        if calls.clone().any(|call| call.holds(changed, *last) || may_have_deleted(call)) {
            return (true, false);
        }
        (calls.any(|call| call.holds(changed, last + SLACK)), true)
    }
}

/// How long a call that was cut off may have run on after the last sign of life.
pub(super) const SLACK: i64 = 2 * HEARTBEAT.as_nanos() as i64;

impl Span {
    /// Whether a file's time `changed` lies within it. Without an end, it lasts until `last`.
    fn holds(&self, changed: i64, last: i64) -> bool {
        (self.start - clock_lag(changed)..=self.end.unwrap_or(last)).contains(&changed)
    }
}

impl Segment {
    pub(super) fn is_mode_only(&self) -> bool {
        self.before.is_some_and(Version::is_mode_only)
    }
}
