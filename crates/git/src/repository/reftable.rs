//! Bringing back refs that a repository keeps in a reftable: a stack of binary tables, named by `tables.list`.
//!
//! Git reads and writes copies of the stack, so a rewind can treat each ref as it would treat a file of its own.

use std::collections::BTreeMap;
use std::fs;

use tiller_protocol::{RepairKind, Result, SkipReason, text};

use super::mend::Repairer;
use super::refs::{STASH, When};
use crate::changeset::Evidence;
use crate::cli::{Call, Isolated, git};
use crate::error::{Doing, OrFail};
use crate::file::{self, Version, join};

pub(super) const LIST: &str = "reftable/tables.list";
/// The refs by which git knows that an operation is under way.
const OPERATIONS: [&str; 2] = ["CHERRY_PICK_HEAD", "REVERT_HEAD"];
const WRITING: Doing = || text!("doing-restore-refs");

/// The contents of a reftable stack.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Stack {
    /// The refs, each with the text that a file of its own would hold.
    pub refs: BTreeMap<String, String>,
    /// The commit and the message of each stash, oldest first.
    stashes: Vec<(String, String)>,
    /// How many entries its reflogs have.
    log_length: usize,
}

/// The paths of the tables in a list at `path`.
pub(crate) fn tables<'a>(path: &'a str, list: &'a [u8]) -> impl Iterator<Item = String> + 'a {
    let folder = path.strip_suffix(LIST).map(|git_folder| format!("{git_folder}reftable"));
    let names = list.split(|byte| *byte == b'\n').filter_map(|name| str::from_utf8(name).ok());
    let names = names.filter(|name| !name.contains('/') && file::check_path(name).is_ok());
    names.filter_map(move |name| Some(join(folder.as_ref()?, name)))
}

pub(crate) fn is_list(path: &str) -> bool {
    path.ends_with(LIST) && super::holds(path)
}

impl Repairer<'_, '_> {
    /// The stack of a git folder. It is empty if git cannot read it.
    pub fn stack(&mut self, folder: &str, when: When) -> Result<Stack> {
        if let Some(planned) = self.planned_stack.as_ref().filter(|_| when == When::Planned && folder == self.folder) {
            return Ok(planned.clone());
        }
        Ok(self.read_stack(folder, when)?.unwrap_or_default())
    }

    pub fn plan_stack(&mut self) -> Result<&mut Stack> {
        let planned = self.stack(self.folder, When::Planned)?;
        Ok(self.planned_stack.insert(planned))
    }

    /// Gives up a cherry-pick or a revert that the turns left unfinished, and tells whether there was one.
    pub fn abandon_in_stack(&mut self) -> Result<bool> {
        let original = self.stack(self.folder, When::Original)?;
        let left = self.stack(self.folder, When::Left)?;
        let mut is_unfinished = false;
        for name in OPERATIONS.into_iter().filter(|name| !original.refs.contains_key(*name)) {
            if !self.only_damage && self.stack(self.folder, When::Now)?.refs.get(name) == left.refs.get(name) {
                is_unfinished |= self.plan_stack()?.refs.remove(name).is_some();
            }
        }
        Ok(is_unfinished)
    }

    /// Does for a reftable stack what [`Self::mend_stash`] does for files.
    pub fn mend_stack_stashes(&mut self) -> Result<()> {
        let [original, left, now] = [When::Original, When::Left, When::Now].map(|when| self.stack(self.folder, when));
        let original = original?.stashes;
        let left = left?.stashes;
        let now = now?.stashes;
        let is_seen = self.history(&self.path(LIST)).iter().all(|change| change.evidence == Evidence::Seen);
        let drops_additions = is_seen && !self.only_damage;
        let earlier = original.iter().filter(|stash| now.contains(stash) || !left.contains(stash));
        let later = now.iter().filter(|stash| !(original.contains(stash) || (drops_additions && left.contains(stash))));
        let merged: Vec<_> = earlier.chain(later).cloned().collect();
        if merged != now {
            self.plan_stack()?.stashes = merged;
            self.report(RepairKind::Stash, None);
        }
        Ok(())
    }

    /// Plans the tables that hold the planned stack.
    pub fn write_stack(&mut self) -> Result<()> {
        let list = self.path(LIST);
        let Some(original) = self.read_stack(self.folder, When::Original)? else {
            self.plan.note_lost(&list, SkipReason::Missing);
            return Ok(());
        };
        let now = self.read_stack(self.folder, When::Now)?;
        let planned = self.stack(self.folder, When::Planned)?;
        // Only the old tables have the reflogs that the turns destroyed, and only the present ones have the person's.
        let is_untouched = self.plan.now(&list)? == self.left(&list)? && !self.only_damage;
        let (when, base) = match now {
            Some(now) if now == planned && (now.log_length >= original.log_length || !is_untouched) => return Ok(()),
            Some(now) if !is_untouched => (When::Now, now),
            _ => (When::Original, original),
        };
        let Some(copy) = self.copy_stack(self.folder, when)? else { return Ok(()) };
        for call in base.updates_to(&planned) {
            copy.run(&call).or_fail(WRITING)?;
        }

        let read = |path: &str| fs::read(copy.path().join(&path[self.folder.len() + 1..])).or_fail(WRITING);
        let names = read(&list)?;
        let files: Vec<_> = tables(&list, &names).map(|path| Ok((read(&path)?, path))).collect::<Result<_>>()?;
        for (bytes, path) in files {
            self.write(&path, &bytes)?;
        }
        self.write(&list, &names)?;
        if self.planned_stack.is_none() {
            self.report(RepairKind::Files, None);
        }
        Ok(())
    }

    fn read_stack(&mut self, folder: &str, when: When) -> Result<Option<Stack>> {
        let key = (folder.to_owned(), when);
        if let Some(known) = self.stacks.get(&key) {
            return Ok(known.clone());
        }
        let stack = self.copy_stack(folder, when)?.and_then(|copy| Stack::read(&copy));
        self.stacks.insert(key, stack.clone());
        Ok(stack)
    }

    /// A git folder with the stack as it was. `None` if a part of that is gone.
    fn copy_stack(&mut self, folder: &str, when: When) -> Result<Option<Isolated>> {
        let list = join(folder, LIST);
        let version = self.version(&list, when)?;
        let names = self.bytes(version)?;
        let copy = self.objects()?.git.with_empty_reftable()?;
        copy.write(LIST, &names)?;
        for path in tables(&list, &names) {
            let Some(bytes) = self.table(&path, when)? else { return Ok(None) };
            copy.write(&path[folder.len() + 1..], bytes)?;
        }
        Ok(version.map(|_| copy))
    }

    /// Git never changes a table, so one that differs from its first copy was damaged by the turns.
    fn table(&mut self, path: &str, when: When) -> Result<Option<Vec<u8>>> {
        let saved = self.history(path).iter().find_map(|change| change.before);
        let version: Option<Version> = match when {
            When::Now => self.plan.now(path)?,
            When::Planned => self.plan.get(path)?,
            When::Original | When::Left => saved.or(self.plan.now(path)?),
        };
        Ok(version.map(|version| self.store.find(version.id)).transpose()?.flatten())
    }
}

impl Stack {
    fn read(copy: &Isolated) -> Option<Self> {
        let text = |words: &str| copy.run(&git(words)).ok().map(|output| String::from_utf8_lossy(&output).into_owned());
        let entry = |line: &str| match line.split(' ').collect::<Vec<_>>()[..] {
            [name, id, ""] => Some((name.into(), id.into())),
            [name, _, target] => Some((name.into(), format!("ref: {target}"))),
            _ => None,
        };
        let listed = text("for-each-ref --include-root-refs --format=%(refname)%20%(objectname)%20%(symref)")?;
        let mut refs: BTreeMap<_, _> = listed.lines().filter_map(entry).collect();
        // The list lacks a `HEAD` whose branch is unborn, or lies in another stack.
        refs.extend(text("symbolic-ref -q HEAD").map(|target| ("HEAD".into(), format!("ref: {}", target.trim_end()))));
        refs.remove(STASH);

        let stashes = text("log --walk-reflogs --format=%H%x20%gs refs/stash --").unwrap_or_default();
        let stashes = stashes.lines().rev().filter_map(|line| line.split_once(' '));
        let stashes = stashes.map(|(id, message)| (id.into(), message.into())).collect();
        let log_length = text("rev-list --walk-reflogs --all").map_or(0, |entries| entries.lines().count());
        refs.contains_key("HEAD").then_some(Self { refs, stashes, log_length })
    }

    fn updates_to(&self, wanted: &Self) -> Vec<Call> {
        let delete = |name: &str| git("update-ref --no-deref -d").arg(name);
        let set = |(name, value): (&String, &String)| match value.strip_prefix("ref: ") {
            Some(target) => git("symbolic-ref").args([name, target]),
            None => git("update-ref --no-deref -m rewind").args([name, value]),
        };
        let gone = self.refs.keys().filter(|name| !wanted.refs.contains_key(*name));
        let changed = wanted.refs.iter().filter(|(name, value)| self.refs.get(*name) != Some(value));
        let mut calls: Vec<_> = gone.map(|name| delete(name)).chain(changed.map(set)).collect();
        if self.stashes != wanted.stashes {
            let push =
                |(id, message): &(String, String)| git("update-ref --create-reflog -m").args([message, STASH, id]);
            calls.push(delete(STASH));
            calls.extend(wanted.stashes.iter().map(push));
        }
        calls
    }
}
