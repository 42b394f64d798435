//! Bringing back what was staged.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use tiller_protocol::{RepairKind, Result, text};

use super::mend::Repairer;
use crate::cli::{Entry, ScratchIndex};
use crate::error::{Doing, OrFail};
use crate::file::Version;

/// An index's entries, by path and stage.
type Entries = BTreeMap<(Vec<u8>, u8), Entry>;

const WRITING: Doing = || text!("doing-write-index");

impl Repairer<'_, '_> {
    /// `old_head` is the commit that `HEAD` began on, if it has moved on since.
    pub fn mend_index(&mut self, old_head: Option<&str>, abandons_operation: bool) -> Result<()> {
        let path = self.path("index");
        let (Some(first), Some(last)) = (self.history(&path).first(), self.history(&path).last()) else {
            return Ok(());
        };
        let now = self.plan.now(&path)?;
        let readable_now = self.entries(now)?;
        if old_head.is_none() && !self.only_damage {
            self.take_back_staging(&path)?;
        } else if abandons_operation {
            self.reset_to_head(&path)?;
        } else if readable_now.is_none() {
            self.restore_last_readable(&path)?;
        }
        if let Some(old_head) = old_head.filter(|_| !self.only_damage) {
            let left = if readable_now.is_some() && !abandons_operation { last.after } else { self.plan.get(&path)? };
            self.merge_entries(&path, left, first.before, Some(old_head))?;
        }

        // Git rewrites the index just to note files' times, which is nothing to take back.
        let planned = self.plan.get(&path)?;
        if let (Some(readable_now), Some(planned)) = (readable_now, self.entries(planned)?)
            && readable_now.len() == planned.len()
            && readable_now.iter().all(|(key, entry)| is_same(Some(entry), planned.get(key)))
        {
            self.plan.set(&path, now)?;
        }
        self.report_if_changed(&path, RepairKind::Index, None)
    }

    fn take_back_staging(&mut self, path: &str) -> Result<()> {
        for change in self.history(path).iter().rev() {
            let current = self.plan.get(path)?;
            if current == change.after || (self.entries(current)?.is_none() && self.entries(change.before)?.is_some()) {
                self.plan.restore(path, change.before)?;
            } else {
                self.merge_entries(path, change.after, change.before, None)?;
            }
        }
        Ok(())
    }

    fn reset_to_head(&mut self, path: &str) -> Result<()> {
        let commit = self.planned_commit()?.unwrap_or_default();
        let Some(index) = self.objects()?.index_of(&commit) else { return Ok(()) };
        self.write(path, &fs::read(index.file()).or_fail(WRITING)?)
    }

    fn restore_last_readable(&mut self, path: &str) -> Result<()> {
        let is_missing = self.plan.now(path)?.is_none();
        for change in self.history(path).iter().rev() {
            if (is_missing && change.before.is_some()) || self.entries(change.before)?.is_some() {
                return self.plan.restore(path, change.before).map(drop);
            }
        }
        Ok(())
    }

    /// Brings the change from `base` to `wanted` into the planned index, for the entries that nobody has changed
    /// since. With `staged_over`, only for those in which `wanted` differs from that commit.
    fn merge_entries(
        &mut self,
        path: &str,
        base: Option<Version>,
        wanted: Option<Version>,
        staged_over: Option<&str>,
    ) -> Result<()> {
        let planned = self.plan.get(path)?;
        let (Some(mut merged), Some(mut wanted)) = (self.entries(planned)?, self.entries(wanted)?) else {
            return Ok(());
        };
        let base = self.entries(base)?.unwrap_or_default();
        let mut keys: Vec<_> = base.keys().chain(wanted.keys()).cloned().collect();
        keys.sort();
        keys.dedup();
        keys.retain(|key| is_same(merged.get(key), base.get(key)) && !is_same(merged.get(key), wanted.get(key)));
        if let Some(commit) = staged_over.filter(|_| !keys.is_empty()) {
            let committed = self.objects()?.files_of(commit).unwrap_or_default().entries;
            keys.retain(|key| {
                key.1 == 0 && committed.get(key).map(|version| version.id) != wanted.get(key).map(|version| version.id)
            });
        }
        if keys.is_empty() {
            return Ok(());
        }
        let paths: BTreeSet<_> = keys.iter().map(|(path, _)| path.clone()).collect();
        for key in keys {
            match wanted.remove(&key) {
                Some(entry) => merged.insert(key, entry),
                None => merged.remove(&key),
            };
        }

        let index = self.scratch_index(planned)?;
        let kept = merged.iter().filter(|((path, _), _)| paths.contains(path));
        let kept = kept.map(|((path, stage), entry)| (path, *stage, Some(*entry)));
        let changes = paths.iter().map(|path| (path, 0, None)).chain(kept);
        self.objects()?.git.update_index(Some(&index), changes).or_fail(WRITING)?;
        self.write(path, &fs::read(index.file()).or_fail(WRITING)?)
    }

    /// The entries of one version of the index. `None` if there is no index, or git cannot read it.
    fn entries(&self, version: Option<Version>) -> Result<Option<Entries>> {
        if version.is_none() {
            return Ok(None);
        }
        Ok(self.objects()?.git.read_index(Some(&self.scratch_index(version)?)).ok().map(|index| index.entries))
    }

    fn scratch_index(&self, version: Option<Version>) -> Result<ScratchIndex> {
        let index = ScratchIndex::new()?;
        fs::write(index.file(), self.bytes(version)?).or_fail(|| text!("doing-read-index"))?;
        Ok(index)
    }
}

fn is_same(one: Option<&Entry>, other: Option<&Entry>) -> bool {
    one.map(Entry::state) == other.map(Entry::state)
}
