//! Bringing back branches, tags and `HEAD`.

use std::collections::{BTreeMap, BTreeSet};

use tiller_protocol::{RepairKind, Result, SkipReason};

use super::mend::Repairer;
use crate::file::{Version, join};

pub(super) const STASH: &str = "refs/stash";
/// Where commits go that a rewind would otherwise leave on no branch.
const SIDE_BRANCHES: &str = "refs/heads/tiller-rewound";

/// The ids in a `packed-refs`, by name.
type Packed = BTreeMap<String, String>;

/// A moment of a file, from the view of the turns that are rewound.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum When {
    Original,
    Left,
    Now,
    Planned,
}

impl Repairer<'_, '_> {
    /// Restores `packed-refs`. Only a file that git could not use comes back whole. A single ref comes back as a file
    /// of its own.
    pub fn mend_packed_refs(&mut self) -> Result<()> {
        let path = self.path("packed-refs");
        let now = self.plan.now(&path)?;
        if self.history(&path).is_empty() || parse_packed(&self.bytes(now)?).is_some() {
            return Ok(());
        }
        let original = self.original(&path)?;
        self.plan.restore(&path, original)?;
        self.report_if_changed(&path, RepairKind::Files, None)
    }

    pub fn mend_refs(&mut self) -> Result<()> {
        let [original, left, now, planned] =
            [When::Original, When::Left, When::Now, When::Planned].map(|when| self.packed(when));
        let packed = [original?, left?, now?, planned?];
        let loose = self.names.iter().filter(|name| name.starts_with("refs/") && !self.has_reftable);
        let loose = loose.map(|name| name.to_string());
        let unpacked =
            packed[0].iter().filter(|(name, id)| packed[1].get(*name) != Some(id)).map(|(name, _)| name.clone());
        let names: BTreeSet<_> = loose.chain(unpacked.filter(|_| self.folder == self.common)).collect();
        for name in names.iter().filter(|name| *name != STASH) {
            self.mend_ref(name, &packed)?;
        }
        Ok(())
    }

    fn mend_ref(&mut self, name: &str, [original, left, now, planned]: &[Packed; 4]) -> Result<()> {
        let path = self.path(name);
        let old = self.value(&path, When::Original, original.get(name))?;
        let left = self.value(&path, When::Left, left.get(name))?;
        let now = self.value(&path, When::Now, now.get(name))?;
        let Some(old) = old else {
            // A ref that the turns made stays, unless git cannot read it.
            let is_sound = now.map(|now| self.objects().map(|objects| objects.has(&now))).transpose()? == Some(true);
            return if is_sound { Ok(()) } else { self.plan.set(&path, None) };
        };
        if left.as_ref() == Some(&old) || now.as_ref() == Some(&old) {
            return Ok(());
        }
        let is_untouched = now == left;
        let wanted = match now {
            Some(now) if self.objects()?.has(&now) => self.choose(name, old, now, is_untouched)?,
            _ if is_untouched => self.newest_after(&path, old)?,
            _ => return Ok(()),
        };
        if !self.objects()?.has(&wanted) {
            self.plan.note_lost(&path, SkipReason::Missing);
            return Ok(());
        }
        if self.value(&path, When::Planned, planned.get(name))?.as_ref() != Some(&wanted) {
            self.set_ref(self.folder, name, wanted)?;
            self.report(RepairKind::Ref, Some(short(name)));
        }
        Ok(())
    }

    /// Decides between where a ref was and where it is. The loser's commits keep a branch.
    fn choose(&mut self, name: &str, old: String, now: String, is_untouched: bool) -> Result<String> {
        let is_branch = name.starts_with("refs/heads/");
        let has_only_grown = is_branch && self.objects()?.contains(&now, &old).unwrap_or(true);
        if has_only_grown || name.starts_with("refs/remotes/") {
            return Ok(now);
        }
        let is_turns = !self.only_damage || self.trusted_branch == Some(name);
        let (winner, loser) = if is_untouched && is_turns { (old, now) } else { (now, old) };
        if is_branch && self.objects()?.contains(&winner, &loser) == Some(false) {
            let side = format!("{SIDE_BRANCHES}/{loser:.8}");
            let is_new = self.branch_commit(&side, When::Now)?.as_ref() != Some(&loser);
            self.set_ref(self.common, &side, loser)?;
            if is_new {
                self.report(RepairKind::SideBranch, Some(short(&side)));
            }
        }
        Ok(winner)
    }

    fn set_ref(&mut self, folder: &str, name: &str, value: String) -> Result<()> {
        if self.has_reftable {
            self.plan_stack()?.refs.insert(name.into(), value);
            return Ok(());
        }
        self.write(&join(folder, name), format!("{value}\n").as_bytes())
    }

    /// The last commit that the turns added to a branch before they destroyed it, or else `old`.
    fn newest_after(&self, path: &str, old: String) -> Result<String> {
        for change in self.last_run(path).iter().rev() {
            if let Some(seen) = parse_ref(&self.bytes(change.before)?)
                && self.objects()?.contains(&seen, &old) == Some(true)
            {
                return Ok(seen);
            }
        }
        Ok(old)
    }

    /// `HEAD` goes back with the files, unless it is on commits that the turns added. If it ends on another commit
    /// than it began on, this gives the first, which is empty in a repository that had none.
    pub fn mend_head(&mut self, abandons_operation: bool) -> Result<Option<String>> {
        let old_commit = self.head_commit(When::Original)?;
        if self.has_reftable {
            self.mend_head_in_stack(abandons_operation, old_commit.as_deref())?;
        } else {
            self.mend_head_file(abandons_operation, old_commit.as_deref())?;
        }
        Ok((self.head_commit(When::Planned)? != old_commit).then(|| old_commit.unwrap_or_default()))
    }

    fn mend_head_in_stack(&mut self, abandons_operation: bool, old_commit: Option<&str>) -> Result<()> {
        let path = self.path("HEAD");
        let [original, left, now] = [When::Original, When::Left, When::Now].map(|when| self.value(&path, when, None));
        let original = original?;
        let left = left?;
        let now = now?;
        let goes_back = now.is_none() || (now == left && self.head_goes_back(abandons_operation, old_commit)?);
        if let Some(original) = original.filter(|original| goes_back && now.as_ref() != Some(original)) {
            self.set_ref(self.folder, "HEAD", original)?;
            self.report(RepairKind::Head, None);
        }
        Ok(())
    }

    fn mend_head_file(&mut self, abandons_operation: bool, old_commit: Option<&str>) -> Result<()> {
        let path = self.path("HEAD");
        let original = self.original(&path)?;
        if self.value(&path, When::Now, None)?.is_none() {
            for change in self.last_run(&path) {
                if parse_ref(&self.bytes(change.before)?).is_some() {
                    self.plan.restore(&path, change.before)?;
                }
            }
        }
        let is_untouched = self.plan.now(&path)? == self.left(&path)?;
        if is_untouched && self.head_goes_back(abandons_operation, old_commit)? {
            self.plan.restore(&path, original)?;
        }
        self.report_if_changed(&path, RepairKind::Head, None)
    }

    /// Whether to move back a `HEAD` that is still as the turns left it.
    fn head_goes_back(&mut self, abandons_operation: bool, old_commit: Option<&str>) -> Result<bool> {
        Ok(!self.only_damage && (abandons_operation || !self.is_on_new_commits(old_commit)?))
    }

    /// The commit that `HEAD` is on after the plan so far.
    pub fn planned_commit(&mut self) -> Result<Option<String>> {
        self.head_commit(When::Planned)
    }

    fn is_on_new_commits(&mut self, old_commit: Option<&str>) -> Result<bool> {
        let head = self.value(&self.path("HEAD"), When::Planned, None)?.unwrap_or_default();
        let has_moved = match branch_of(&head) {
            Some(branch) => self.branch_commit(branch, When::Original)? != self.branch_commit(branch, When::Planned)?,
            None => true,
        };
        Ok(match (self.head_commit(When::Planned)?, old_commit) {
            (Some(commit), Some(old)) if has_moved && commit != old => {
                self.objects()?.contains(&commit, old).unwrap_or(true)
            }
            (commit, old) => commit.is_some() && old.is_none(),
        })
    }

    fn head_commit(&mut self, when: When) -> Result<Option<String>> {
        let Some(head) = self.value(&self.path("HEAD"), when, None)? else { return Ok(None) };
        branch_of(&head).map_or(Ok(Some(head.clone())), |branch| self.branch_commit(branch, when))
    }

    fn branch_commit(&mut self, branch: &str, when: When) -> Result<Option<String>> {
        let packed = self.packed(when)?;
        self.value(&join(self.common, branch), when, packed.get(branch))
    }

    /// Where the stash would point after the plan so far, and whether it is packed.
    pub fn planned_stash(&mut self) -> Result<(Option<String>, bool)> {
        let packed = self.packed(When::Planned)?;
        Ok((self.value(&self.path(STASH), When::Planned, packed.get(STASH))?, packed.contains_key(STASH)))
    }

    /// What a ref holds: its own file decides, if it has one. `None` if it is missing, or git could not read it.
    fn value(&mut self, path: &str, when: When, packed: Option<&String>) -> Result<Option<String>> {
        if self.has_reftable && path == self.path("HEAD") {
            return Ok(self.stack(self.folder, when)?.refs.remove("HEAD"));
        }
        Ok(match self.version(path, when)?.filter(|_| !self.has_reftable) {
            None => packed.cloned(),
            loose => parse_ref(&self.bytes(loose)?),
        })
    }

    /// The refs that have no file of their own, which in a reftable is all of them.
    fn packed(&mut self, when: When) -> Result<Packed> {
        if self.has_reftable {
            return Ok(self.stack(self.common, when)?.refs.into_iter().filter(|(name, _)| is_name(name)).collect());
        }
        let version = self.version(&join(self.common, "packed-refs"), when)?;
        Ok(parse_packed(&self.bytes(version)?).unwrap_or_default())
    }

    pub fn version(&mut self, path: &str, when: When) -> Result<Option<Version>> {
        match when {
            When::Original => self.original(path),
            When::Left => self.left(path),
            When::Now => self.plan.now(path),
            When::Planned => self.plan.get(path),
        }
    }
}

pub(super) fn is_id(text: &[u8]) -> bool {
    matches!(text.len(), 40 | 64) && text.iter().all(u8::is_ascii_hexdigit)
}

/// Names become paths, so one that git would refuse must not pass.
fn is_name(name: &str) -> bool {
    name.starts_with("refs/") && !name.contains('\0') && git2::Reference::is_valid_name(name)
}

fn branch_of(head: &str) -> Option<&str> {
    head.strip_prefix("ref: ").filter(|name| is_name(name))
}

fn short(name: &str) -> &str {
    name.splitn(3, '/').last().unwrap_or(name)
}

fn parse_ref(bytes: &[u8]) -> Option<String> {
    let text = str::from_utf8(bytes).ok()?.trim_end();
    (is_id(text.as_bytes()) || branch_of(text).is_some()).then(|| text.to_owned())
}

/// Reads `packed-refs`. `None` if git could not read it.
fn parse_packed(bytes: &[u8]) -> Option<Packed> {
    let text = String::from_utf8_lossy(bytes);
    let entry = |line: &str| {
        let (id, name) = line.split_once(' ')?;
        (is_id(id.as_bytes()) && is_name(name)).then(|| (name.to_owned(), id.to_owned()))
    };
    let mut lines = text.strip_suffix('\n')?.split('\n').peekable();
    lines.next_if(|first| first.starts_with("# pack-refs with:"));
    // Such a line gives the commit of the tag before it.
    let is_peeled = |line: &str| line.strip_prefix('^').is_some_and(|id| is_id(id.as_bytes()));
    lines.filter(|line| !is_peeled(line)).map(entry).collect()
}
