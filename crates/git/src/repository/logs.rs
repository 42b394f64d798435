//! Bringing back the entries of reflogs, of which the list of stashes is one.

use std::collections::HashSet;

use tiller_protocol::{RepairKind, Result};

use super::mend::Repairer;
use super::refs::{STASH, is_id};
use crate::changeset::Evidence;

impl Repairer<'_, '_> {
    /// Lines that the turns removed come back. Those that they added stay, as their commits do.
    pub fn restore_lines(&mut self, path: &str) -> Result<()> {
        self.merge_lines(path, false)?;
        self.report_if_changed(path, RepairKind::Files, None)
    }

    /// The stashes that the turns dropped come back. Those that they made go, since the files that they took come back.
    pub fn mend_stash(&mut self) -> Result<()> {
        let log = self.path("logs/refs/stash");
        let stash = self.path(STASH);
        if self.folder != self.common || !self.names.iter().any(|name| name.ends_with(STASH) || *name == "packed-refs")
        {
            return Ok(());
        }
        let (current, is_packed) = self.planned_stash()?;
        // A stash that may be the person's can be the only copy of their work.
        let is_seen = self.history(&log).iter().all(|change| change.evidence == Evidence::Seen);
        let lines = self.merge_lines(&log, is_seen && !self.only_damage && !is_packed)?;
        let newest = lines.last().and_then(|line| line.split(|byte| *byte == b' ').nth(1));
        match newest {
            Some(id) if current.as_ref().map(String::as_bytes) == Some(id) => {}
            Some(id) => self.write(&stash, &[id, b"\n"].concat())?,
            None if self.history(&stash).is_empty() => {}
            None => {
                let original = self.original(&stash)?;
                self.plan.restore(&stash, original)?;
            }
        }
        self.report_if_changed(&log, RepairKind::Stash, None)?;
        self.report_if_changed(&stash, RepairKind::Stash, None)
    }

    /// Plans the file's new content, and gives its lines.
    fn merge_lines(&mut self, path: &str, drops_additions: bool) -> Result<Vec<Vec<u8>>> {
        let now = self.plan.now(path)?;
        let text = self.bytes(now)?;
        let mut merged = lines(&text);
        for change in self.history(path).iter().rev() {
            let before = lines(&self.bytes(change.before)?);
            let after = lines(&self.bytes(change.after)?);
            let [was, became, is] =
                [&before, &after, &merged].map(|lines| lines.iter().map(|line| key(line)).collect::<HashSet<_>>());
            let earlier = before.iter().filter(|line| is.contains(key(line)) || !became.contains(key(line)));
            let is_dropped = |line: &[u8]| drops_additions && became.contains(key(line));
            let later = merged.iter().filter(|line| !was.contains(key(line)) && !is_dropped(line));
            merged = earlier.chain(later).cloned().collect();
        }
        // Git logs even the id in a damaged ref, and a commit made and destroyed between two checkpoints is in neither.
        if let Some(first) = self.history(path).first() {
            let original = lines(&self.bytes(first.before)?);
            let objects = self.objects()?;
            let original: HashSet<_> = original.iter().map(|line| key(line)).collect();
            merged.retain(|line| original.contains(key(line)) || ids(line).all(|id| objects.has(id)));
        }
        if path.ends_with(STASH) {
            link(&mut merged);
        }
        if merged.concat() == text || self.history(path).is_empty() {
            return Ok(merged);
        }
        if merged.is_empty() && self.original(path)?.is_none() {
            self.plan.set(path, None)?;
        } else {
            self.write(path, &merged.concat())?;
        }
        Ok(merged)
    }
}

/// The lines that git could read.
fn lines(text: &[u8]) -> Vec<Vec<u8>> {
    let is_whole =
        |line: &&[u8]| line.ends_with(b"\n") && line.split(u8::is_ascii_whitespace).next().is_some_and(is_id);
    text.split_inclusive(|byte| *byte == b'\n').filter(is_whole).map(Vec::from).collect()
}

/// The objects that a line names.
fn ids(line: &[u8]) -> impl Iterator<Item = &str> {
    let words = line.split(u8::is_ascii_whitespace).take(2);
    words.filter(|word| is_id(word) && word.iter().any(|digit| *digit != b'0')).filter_map(|id| str::from_utf8(id).ok())
}

/// Makes each line begin with the id that the one before it led to. Git finds `stash@{1}` by that.
fn link(lines: &mut [Vec<u8>]) {
    let mut previous: Option<Vec<u8>> = None;
    for line in lines {
        let id = key(line).split(|byte| *byte == b' ').next().unwrap_or_default().to_vec();
        *line = [&previous.unwrap_or_else(|| vec![b'0'; id.len()]), &b" "[..], key(line)].concat();
        previous = Some(id);
    }
}

/// A reflog's line without its first id, which git rewrites when the line before it is dropped.
fn key(line: &[u8]) -> &[u8] {
    line.splitn(2, |byte| *byte == b' ').last().unwrap_or(line)
}
