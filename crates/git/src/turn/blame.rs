//! Whose change it was.

use super::recorder::HEARTBEAT;
use super::trail::{Span, Trail};
use crate::file::{Stamp, parents};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Owner {
    Turn,
    Others,
    /// Both, or there is no telling.
    Shared,
}

/// A path that differs between a turn's two checkpoints.
pub(super) struct Suspect<'a> {
    pub path: &'a str,
    /// The file's or, if it is gone, its folder's.
    pub stamp: Stamp,
    pub gone: bool,
}

impl Suspect<'_> {
    /// `beside` are the other turns that ran in the same workspace meanwhile.
    pub fn owner(&self, trail: &Trail, beside: &[Trail]) -> Owner {
        let named = trail.calls.iter().any(|call| call.names(self.path));
        let (mut ours, mut theirs) = match self.watched(trail) {
            Some(seen) if self.gone || (!trail.blind && self.stamp.changed <= trail.last) => seen,
            None if self.gone && named => (true, false),
            seen => {
                let ((ours, theirs), timed) = (seen.unwrap_or_default(), self.timed(trail));
                (ours || timed.0, theirs || timed.1)
            }
        };
        ours |= named;

        let first = trail.calls.first().map_or(0, |call| call.start);
        for other in beside {
            for call in other.calls.iter().filter(|call| call.reaches(self.path)) {
                let last_change = call.spans(&self.stamp, other.last);
                if call.file.is_none() {
                    // Two commands that ran at once cannot be told apart.
                    theirs |= last_change && !named && (other.blind || other.ours.contains(self.path));
                } else if last_change && !named && !theirs {
                    // All that speaks for this turn is that a command of its own ran then.
                    return Owner::Others;
                } else {
                    theirs |= (first..=trail.last).contains(&call.start);
                }
            }
        }
        match (ours, theirs) {
            (true, false) => Owner::Turn,
            (true, true) => Owner::Shared,
            (false, _) => Owner::Others,
        }
    }

    /// Whether the watcher saw it change during the turn's calls, and between them.
    fn watched(&self, trail: &Trail) -> Option<(bool, bool)> {
        // A folder that is moved away takes its files along without a word.
        let folders = parents(self.path).rev().filter(|_| self.gone);
        let mut seen = std::iter::once(self.path)
            .chain(folders)
            .map(|path| (trail.ours.contains(path), trail.theirs.contains(path)));
        seen.find(|&(ours, theirs)| ours || theirs)
    }

    /// The same, as far as the time of its last change tells.
    fn timed(&self, trail: &Trail) -> (bool, bool) {
        let mut calls = trail.calls.iter().filter(|call| call.reaches(self.path));
        if calls.clone().any(|call| call.spans(&self.stamp, trail.last)) {
            return (true, false);
        }
        // A call that was cut off ran on for a moment after the last sign of life.
        let moment = trail.last..=trail.last + 2 * HEARTBEAT.as_nanos() as i64;
        let unsure = calls.any(|call| match call.end {
            None if moment.contains(&self.stamp.changed) => true,
            // A folder's time tells only of the last of its changes.
            _ => self.gone && trail.blind && call.start < self.stamp.changed,
        });
        (unsure, true)
    }
}

impl Span {
    fn names(&self, path: &str) -> bool {
        self.file.is_some() && self.reaches(path)
    }

    fn reaches(&self, path: &str) -> bool {
        reaches(self.file.as_deref(), path)
    }

    fn spans(&self, stamp: &Stamp, last: i64) -> bool {
        (self.start - stamp.tick()..=self.end.unwrap_or(last)).contains(&stamp.changed)
    }
}

/// A call that names a file changes only that, what it holds, and the folders that lead to it.
pub(super) fn reaches(file: Option<&str>, path: &str) -> bool {
    let inside = |inner: &str, outer: &str| inner.strip_prefix(outer).is_some_and(|rest| rest.starts_with('/'));
    file.is_none_or(|file| file == path || inside(path, file) || inside(file, path))
}
