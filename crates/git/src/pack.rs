//! A session's work on files as a value, to carry it to another checkout.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};
use tiller_protocol::{Applied, CommitInfo, Error, Resolution, Result, text};

use crate::changeset::{Change, Changeset};
use crate::checkout::{Changed, Checkout};
use crate::cli::{Oid, Repo};
use crate::error::{OrFail, Verb};
use crate::file::{self, Found, LINK, Version, git_mode};
use crate::merge::Style;
use crate::namesakes::Namesakes;
use crate::plan::{Label, Plan};
use crate::rewind::History;
use crate::store::{Checkpoints, State, Store};
use crate::worktree::Worktrees;

const MOST_BYTES: usize = 64 << 20;
const LARGEST_FILE: u64 = 32 << 20;

/// Changes in a form that can travel. Each file comes with what it was before, so a pack applies three-way, and with no
/// git at all.
#[derive(Default, Serialize, Deserialize)]
pub struct Pack {
    /// The commit that the changes were made on.
    pub base: Option<String>,
    pub files: Vec<PackedFile>,
    #[serde(default)]
    pub commits: Option<Commits>,
    /// The paths that changed and are not in the pack: withheld, ignored or huge files, and nested repositories.
    pub left_out: Vec<String>,
    /// The record of some turn could not be read, so more may be missing.
    #[serde(default)]
    pub is_unrecorded: bool,
}

/// The part of the changes that was committed. A checkout that has `head` needs only the rest.
#[derive(Serialize, Deserialize)]
pub struct Commits {
    pub head: String,
    /// The files as they are at `head`.
    pub files: BTreeMap<String, Option<Content>>,
}

#[derive(Serialize, Deserialize)]
pub struct PackedFile {
    pub path: String,
    pub before: Option<Content>,
    pub after: Option<Content>,
}

#[derive(PartialEq, Serialize, Deserialize)]
pub struct Content {
    pub base64: String,
    pub mode: u32,
}

impl Checkpoints {
    /// The uncommitted changes under `folder`. Ignored files never go in, nor does a file for which
    /// `withhold` says yes to any version. Outside a repository, the pack is empty.
    pub fn pack(&self, folder: &Path, withhold: impl Fn(&str, &[u8]) -> bool) -> Result<Pack> {
        let mut packer = Packer::new(withhold);
        if let Some(checkout) = Checkout::find(folder, &self.sandbox)? {
            let head = checkout.base;
            packer.add_checkout(checkout, head)?;
        }
        Ok(packer.finish())
    }

    /// As [`Self::pack`], but all the work under `folder`, committed or not. `records` are the turns that did it,
    /// oldest first: they tell which commits are theirs and, outside a repository, which files.
    pub fn pack_work(&self, folder: &Path, records: &[String], withhold: impl Fn(&str, &[u8]) -> bool) -> Result<Pack> {
        let store = self.open()?;
        let mut packer = Packer::new(withhold);
        let recorded = recorded(&store, records);
        packer.pack.is_unrecorded = recorded.is_err();
        let recorded = recorded.unwrap_or_default();
        if let Some(checkout) = Checkout::find(folder, &self.sandbox)? {
            let start = match Worktrees::new(self).locate(folder) {
                Some(place) => place.open()?.since_fork_from(&place.project_checkout()?, place.start())?.base,
                None => start_of(&checkout, &recorded.commits),
            };
            packer.add_ignored(&checkout, &recorded);
            packer.add_checkout(checkout, start)?;
        } else {
            packer.add_recorded(&store, recorded);
        }
        Ok(packer.finish())
    }

    /// Applies all of a pack inside `folder`, or refuses it and changes nothing.
    pub fn unpack(&self, folder: &Path, pack: &Pack) -> Result<Applied> {
        let root = tiller_io::canonicalize(folder).or_fail_at(Verb::Open, folder)?;
        let _alone = self.lock_root(&root)?;
        let store = self.open()?;
        let resolution = Resolution::default();
        let mut plan = Plan::new(&store, &root, pack.files.iter().map(|file| &file.path), &resolution, Style::Git);
        let mut seen = HashSet::new();
        let commits = pack.commits.as_ref().filter(|commits| commits.are_in(&root));
        for PackedFile { path, before, after } in &pack.files {
            let before = commits.and_then(|commits| commits.files.get(path)).unwrap_or(before);
            let damaged = || Error::bad_input(text!("packed-change-damaged", path));
            let version = |Content { base64, mode }: &Content| {
                let bytes = BASE64_STANDARD.decode(base64).map_err(|_| damaged())?;
                if !matches!(*mode, 0o644 | 0o755 | LINK) || bytes.len() > MOST_BYTES {
                    return Err(damaged());
                }
                Ok(Version { id: store.put(&bytes)?, mode: *mode })
            };
            file::check_path(path)?;
            if !seen.insert(path) {
                return Err(damaged());
            }
            plan.merge(path, before.as_ref().map(version).transpose()?, after.as_ref().map(version).transpose()?)?;
        }
        plan.drop_emptied_folders();
        let applied = plan.apply(Label::random("import"), || Ok(()))?;
        if applied.conflicts.is_empty() {
            return Ok(applied);
        }
        let paths: Vec<_> = applied.conflicts.iter().map(|conflict| &*conflict.path).collect();
        let advice = pack.base.as_ref().map_or_else(|| text!("use-empty-folder"), |base| text!("check-out-base", base));
        Err(Error::conflict(text!("changes-do-not-apply", paths = paths.join(", "), advice)))
    }
}

struct Packer<W> {
    pack: Pack,
    withhold: W,
    size: usize,
}

impl<W: Fn(&str, &[u8]) -> bool> Packer<W> {
    fn new(withhold: W) -> Self {
        Self { pack: Pack::default(), withhold, size: 0 }
    }

    fn finish(mut self) -> Pack {
        self.pack.left_out.sort();
        self.pack.left_out.dedup();
        self.pack
    }

    /// Adds all that differs from the commit `start`.
    fn add_checkout(&mut self, mut checkout: Checkout, start: Option<Oid>) -> Result<()> {
        let head = checkout.base;
        let mut changed = checkout.changed()?;
        if start != head {
            checkout.base = start;
            changed.extend(checkout.changed()?);
        }
        let (nested, changed): (Vec<_>, Vec<_>) = changed.into_iter().partition(|change| change.repository);
        self.pack.left_out.extend(nested.into_iter().map(|change| change.path));
        let paths: BTreeSet<_> = changed.into_iter().flat_map(Changed::into_paths).collect();
        // What a filter hides from the repository, as git-crypt does, must not leave it in a bundle.
        let filtered = checkout.filtered(paths.iter().map(|path| checkout.full(path)), None)?;
        let (filtered, paths): (Vec<_>, Vec<_>) =
            paths.into_iter().partition(|path| filtered.contains_key(&checkout.full(path)));
        self.pack.left_out.extend(filtered);

        let at_start = checkout.export(start, &paths)?;
        let at_head = checkout.export(head, &paths)?;
        let now = checkout.files(&paths)?;
        let namesakes = Namesakes::among(&paths);
        let mut committed = BTreeMap::new();
        for path in paths {
            let versions = [at_start.path(), at_head.path(), now.root_of(&path)];
            let versions = versions.map(|root| namesakes.find(root, &path, LARGEST_FILE));
            let Some([before, at_head, after]) = self.admit(&path, versions) else { continue };
            if at_head != before {
                committed.insert(path.clone(), at_head);
            }
            self.pack.files.push(PackedFile { path, before, after });
        }
        self.pack.base = start.map(|id| id.to_string());
        self.pack.commits = head.filter(|_| start != head).map(|id| Commits { head: id.to_string(), files: committed });
        Ok(())
    }

    /// Names the files that the turns changed and git does not show.
    fn add_ignored(&mut self, checkout: &Checkout, recorded: &Changeset) {
        let paths = recorded.files.iter().map(|change| &change.path).filter(|path| file::check_path(path).is_ok());
        let ignored = checkout.repo.ignored_among(&Vec::from_iter(paths.map(|path| checkout.full(path))));
        let index = checkout.index().unwrap_or_default();
        let prefix = checkout.full("");
        let untracked = ignored.iter().filter(|path| index.get(path).is_none());
        self.pack.left_out.extend(untracked.filter_map(|path| Some(path.strip_prefix(&prefix)?.to_owned())));
    }

    fn add_recorded(&mut self, store: &Store, recorded: Changeset) {
        let read = |version: Option<Version>| match version.map(|version| (store.get(version.id), version.mode)) {
            None => Found::Nothing,
            Some((Ok(bytes), mode)) if bytes.len() as u64 <= LARGEST_FILE => Found::File { bytes, mode },
            Some(_) => Found::Opaque,
        };
        for Change { path, before, after, .. } in recorded.files {
            if let Some([before, after]) = self.admit(&path, [before, after].map(read)) {
                self.pack.files.push(PackedFile { path, before, after });
            }
        }
        self.pack
            .left_out
            .extend(recorded.skipped.into_iter().filter(|skipped| skipped.changed).map(|skipped| skipped.path));
    }

    /// All versions of a file or, with its path noted as left out, none.
    fn admit<const N: usize>(&mut self, path: &str, versions: [Found; N]) -> Option<[Option<Content>; N]> {
        let mut contents = BTreeSet::new();
        let is_fit = versions.iter().all(|version| match version {
            Found::File { bytes, .. } => !contents.insert(bytes) || !(self.withhold)(path, bytes),
            other => !matches!(other, Found::Opaque),
        });
        let size = self.size + contents.iter().map(|bytes| bytes.len()).sum::<usize>();
        if !is_fit || size > MOST_BYTES || file::check_path(path).is_err() {
            self.pack.left_out.push(path.into());
            return None;
        }
        self.size = size;
        Some(versions.map(|version| {
            let Found::File { bytes, mode } = version else { return None };
            Some(Content { base64: BASE64_STANDARD.encode(bytes), mode: git_mode(mode) })
        }))
    }
}

/// The part that is left of the turns' changes, with their commits, newest first.
fn recorded(store: &Store, records: &[String]) -> Result<Changeset> {
    let mut all = History::load(store, records)?.remains(store)?;
    for id in records.iter().rev() {
        if let Some(State::Done(changes)) = store.settled(id)?.map(|record| record.state) {
            all.commits.extend(changes.commits);
            all.skipped.extend(changes.skipped);
        }
    }
    Ok(all)
}

/// Where the checkout stood before `commits`, which are newest first. `None` is before the very first commit.
fn start_of(checkout: &Checkout, commits: &[CommitInfo]) -> Option<Oid> {
    let repo = &checkout.repo;
    let head = checkout.base?;
    let Some(oldest) = commits.iter().rev().find_map(|packed| repo.commit(packed.id.parse().ok()?)) else {
        return Some(head);
    };
    repo.merge_base(oldest.first_parent?, head)
}

impl Commits {
    fn are_in(&self, folder: &Path) -> bool {
        let has_head = || {
            let repo = Repo::around(folder)?;
            Some(repo.contains(repo.opened_at?, self.head.parse().ok()?))
        };
        has_head().unwrap_or(false)
    }
}
