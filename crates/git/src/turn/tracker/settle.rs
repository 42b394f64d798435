//! Notes how the turn left each file, as soon as it is done with it. What changes after that is someone else's.

use std::path::{Path, PathBuf};
use std::time::Duration;

use tiller_sandbox::{Caller, FileOperation};

use super::{Found, Mark, Pending, Tracker, Writer};
use crate::file::{self, LINK, Version};
use crate::repository;

/// A larger file is not read until the turn ends, so that a command which writes it again and again is not slowed.
const LARGEST_READ_AT_ONCE: u64 = 1 << 20;

/// A file that is changed more often than this is read only as time passes, since each read makes its command wait.
const MOST_EAGER_SETTLES: u32 = 8;

/// How long after its call a write to an open file is taken for the caller's. No call shows who made a later one.
const SURE_FOR: Duration = Duration::from_millis(250);

/// A file that a background job keeps open.
pub(in crate::turn) struct OpenFile {
    file: PathBuf,
    caller: Caller,
}

impl Tracker {
    pub fn is_pending(&self, name: &str) -> bool {
        self.pending.contains_key(name)
    }

    pub fn has_pending(&self) -> bool {
        !self.pending.is_empty()
    }

    /// Whether all that is pending is files that some process keeps open.
    pub fn is_quiet(&self) -> bool {
        self.pending.values().all(|pending| pending.open.is_some())
    }

    /// The paths whose last call by a command is at least `age` old.
    pub fn due(&self, age: Duration) -> Vec<String> {
        let due =
            self.pending.iter().filter(|(_, pending)| pending.caller.is_some() && pending.called.elapsed() >= age);
        due.map(|(name, _)| name.clone()).collect()
    }

    /// Settles a path if its call has had its effect, and no confined process has it open. Otherwise it tells whether
    /// the file has been written since the last look.
    pub fn settle_if_done(&mut self, name: &str) -> bool {
        let has_happened = |pending: &Pending| {
            let is_changed = || Found::at(&pending.file) != pending.found;
            pending
                .caller
                .as_ref()
                .is_some_and(|caller| pending.open.is_some() || is_changed() || caller.has_returned())
        };
        self.pending.get(name).is_some_and(has_happened) && self.settle_unless_open(name)
    }

    /// Settles what the last call changed, now that `next` is about to change other paths. Whoever sees that happen can
    /// then save those files at once.
    pub(super) fn settle_last_call(&mut self, operation: &FileOperation, next: &Caller) {
        let paths = operation.paths();
        for file in std::mem::replace(&mut self.last_call, paths.map(PathBuf::from)) {
            let name = self.name(&file);
            let is_over = |pending: &Pending| {
                pending.open.is_none() && pending.caller.as_ref().is_some_and(|caller| caller.has_returned_before(next))
            };
            let is_busy = self.paths.get(&name).is_some_and(|tracked| tracked.changes > MOST_EAGER_SETTLES);
            if !paths.contains(&&*file) && !is_busy && self.pending.get(&name).is_some_and(is_over) {
                self.settle_unless_open(&name);
            }
        }
    }

    fn settle_unless_open(&mut self, name: &str) -> bool {
        let Some(pending) = self.pending.get_mut(name) else { return false };
        let Some(caller) = &pending.caller else { return false };
        let now = Found::at(&pending.file);
        pending.is_doubtful |= pending.open.is_some() && now != pending.found && pending.called.elapsed() > SURE_FOR;
        let open = match now {
            Found::File(stamp) if stamp.mode != LINK && !pending.is_replaced(now) => {
                caller.writer_of(&pending.file).map(|writer| (writer, stamp.identity))
            }
            _ => None,
        };
        let Some((writer, identity)) = open else {
            self.settle(name);
            return false;
        };
        pending.caller = Some(writer);
        pending.open = Some(identity);
        std::mem::replace(&mut pending.found, now) != now
    }

    /// Settles what a file tool has changed at `path`.
    pub fn settle_tool(&mut self, path: &Path) {
        let is_its = |pending: &Pending| pending.file.starts_with(path) || path.starts_with(&pending.file);
        let own = self.pending.iter().filter(|(_, pending)| pending.caller.is_none() && is_its(pending));
        for name in own.map(|(name, _)| name.clone()).collect::<Vec<_>>() {
            self.settle(&name);
        }
    }

    /// Settles everything, and gives the files that may still be written.
    pub fn settle_all(&mut self) -> Vec<OpenFile> {
        let mut open = Vec::new();
        for name in self.pending.keys().cloned().collect::<Vec<_>>() {
            self.settle_if_done(&name);
            let still = self
                .pending
                .get(&name)
                .and_then(|pending| Some(OpenFile { file: pending.file.clone(), caller: pending.caller.clone()? }));
            open.extend(still);
            self.settle(&name);
        }
        open
    }

    /// Goes on with the files that an earlier record left open. A write to them cannot be held, so nobody is asked.
    pub fn take_over(&mut self, open: Vec<OpenFile>) {
        for OpenFile { file, caller } in open {
            let _ = self.save(&file, Writer { caller: Some(&caller), may_lose: &|_| true });
        }
    }

    pub(super) fn settle(&mut self, name: &str) {
        let Some(pending) = self.pending.remove(name) else { return };
        let found = Found::within(&self.root, name, &pending.file);
        let is_saved = self.paths.get(name).is_some_and(|tracked| tracked.unsaved.is_none());
        let version = is_saved.then(|| self.read_result(name, &pending.file, found)).flatten().or(found.unread());
        let shared = pending.is_replaced(found);
        if pending.is_doubtful {
            self.mark(&Mark::Doubtful(name.into()));
        }
        self.mark(&Mark::Settled { path: name.into(), version, shared });
        if shared {
            self.paths.remove(name);
        } else if let Some(tracked) = self.paths.get_mut(name) {
            tracked.left = version;
        }
    }

    /// Stores a file as the turn left it, if that is worth the time and the room.
    fn read_result(&mut self, name: &str, file: &Path, found: Found) -> Option<Version> {
        let (Found::File(stamp), Ok(ledger)) = (found, &self.ledger) else { return None };
        let largest = match repository::holds(name) {
            true if repository::is_object(name) => return None,
            true => ledger.store.checkpoints.limits.file,
            false => LARGEST_READ_AT_ONCE,
        };
        if stamp.size > largest.min(self.result_budget).min(ledger.store.checkpoints.room()) {
            return None;
        }
        let id = ledger.store.put(&file::read(file, &stamp, largest).ok()?).ok()?;
        self.result_budget -= stamp.size;
        Some(Version { id, mode: stamp.mode })
    }
}
