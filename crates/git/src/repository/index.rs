//! Bringing back what was staged.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use git2::{Index, IndexEntry};
use tiller_protocol::{RepairKind, Result};

use super::mend::Mender;
use crate::error::OrFail;
use crate::file::Version;

/// By path and stage.
type Entries = BTreeMap<(Vec<u8>, u16), IndexEntry>;

impl Mender<'_, '_> {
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
        let Some(tree) = self.objects()?.tree(&commit) else { return Ok(()) };
        let bytes = self.build_index(|index| index.read_tree(&tree))?;
        drop(tree);
        self.write(path, &bytes)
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
            let tree = self.objects()?.tree(commit);
            let committed = |name: &[u8]| tree.as_ref()?.get_path(Path::new(str::from_utf8(name).ok()?)).ok();
            keys.retain(|key| key.1 == 0 && committed(&key.0).map(|it| it.id()) != wanted.get(key).map(|it| it.id));
        }
        if keys.is_empty() {
            return Ok(());
        }
        for key in keys {
            match wanted.remove(&key) {
                Some(entry) => merged.insert(key, entry),
                None => merged.remove(&key),
            };
        }

        let bytes = self.build_index(|index| merged.values().try_for_each(|entry| index.add(entry)))?;
        self.write(path, &bytes)
    }

    fn build_index(&self, fill: impl FnOnce(&mut Index) -> Result<(), git2::Error>) -> Result<Vec<u8>> {
        let (scratch, doing) = (self.store.scratch()?, "write git's index");
        let file = scratch.path().join("index");
        let mut index = Index::open(&file).or_fail(doing)?;
        fill(&mut index).and_then(|()| index.write()).or_fail(doing)?;
        fs::read(file).or_fail(doing)
    }

    /// `None` if there is no index, or libgit2 cannot read it.
    fn entries(&self, version: Option<Version>) -> Result<Option<Entries>> {
        let bytes = self.bytes(version)?;
        if bytes.is_empty() {
            return Ok(None);
        }
        let scratch = self.store.scratch()?;
        let file = scratch.path().join("index");
        fs::write(&file, bytes).or_fail("read git's index")?;
        let keyed = |entry: IndexEntry| ((entry.path.clone(), entry.flags >> 12 & 3), entry);
        Ok(Index::open(&file).ok().map(|index| index.iter().map(keyed).collect()))
    }
}

fn is_same(one: Option<&IndexEntry>, other: Option<&IndexEntry>) -> bool {
    let content = |entry: &IndexEntry| (entry.id, entry.mode, entry.flags_extended);
    one.map(content) == other.map(content)
}
