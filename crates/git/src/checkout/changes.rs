//! Which files differ: from a commit, or between two.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use tiller_protocol::{ChangeKind, Error, FileChange, Result, text};

use super::Checkout;
use crate::cli::{Call, Entry, Oid, ScratchIndex, fields, git};
use crate::error::{Doing, OrFail};
use crate::file::{self, Found, Stamp};
use crate::review::{Pair, Side, unchanged};
use crate::store::Limits;

const LARGEST_TEXT: u64 = 8 << 20;
/// Submodules are left out: to look into one, git would run there with that submodule's config.
const DIFF: &str = "--literal-pathspecs diff -z --no-ext-diff --no-textconv --ignore-submodules=dirty";
const READING: Doing = || text!("doing-read-changes");

pub(crate) struct Changed {
    pub path: String,
    pub old_path: Option<String>,
    pub kind: ChangeKind,
    /// The path is a submodule or a nested repository.
    pub repository: bool,
    /// The lines added and removed, if they were counted and it is text.
    lines: Option<(u32, u32)>,
}

impl Checkout {
    pub fn changes(&self) -> Result<Vec<FileChange>> {
        let changed = self.compare(self.index_copy()?, self.base, &self.prefix, true)?;
        let converted = self.count_filtered_lines(&changed).unwrap_or_default();
        let describe = |Changed { path, old_path, kind, lines, .. }| {
            let lines = converted.get(&path).copied().unwrap_or(lines);
            let (added, removed) = lines.unwrap_or_default();
            FileChange { path, old_path, kind, binary: lines.is_none(), added, removed }
        };
        Ok(changed.into_iter().map(describe).collect())
    }

    pub fn changed(&self) -> Result<Vec<Changed>> {
        self.compare(self.index_copy()?, self.base, &self.prefix, false)
    }

    /// The files that are not on disk as `index` has them. `tree` is what that holds.
    pub fn changed_from(&self, index: &ScratchIndex, tree: Oid) -> Result<Vec<Changed>> {
        self.compare(ScratchIndex::new()?.copy_of(&index.file())?, Some(tree), &self.prefix, false)
    }

    /// The files that differ between two trees or commits. Paths start at the root.
    pub fn differences(&self, old: Option<Oid>, new: Option<Oid>) -> Result<Vec<Changed>> {
        let call = git("diff-tree -r -z --raw").args([old, new].map(|commit| self.tree_or_empty(commit)));
        Ok(parse(&self.run(call, READING)?))
    }

    pub fn pair(&self, path: &str) -> Result<Pair> {
        let find = |all: Vec<Changed>| all.into_iter().find(|changed| changed.path == path);
        file::check_path(path).map_err(|_| unchanged(path))?;
        let changed = match find(self.compare(self.index_copy()?, self.base, &self.full(path), true)?) {
            // Only the other files tell whether it was renamed.
            Some(Changed { kind: ChangeKind::Added | ChangeKind::Deleted, .. }) => {
                find(self.compare(self.index_copy()?, self.base, &self.prefix, true)?)
            }
            changed => changed,
        };
        let changed = changed.ok_or_else(|| unchanged(path))?;
        if changed.repository {
            return Err(Error::bad_input(text!("nested-repository", path)));
        }
        let old = self.export(self.base, [changed.origin()])?;
        let new = self.files([path])?;
        let mut pair = changed.pair(old.path(), new.root_of(path));
        if let Some(counts) = changed.lines {
            pair.hide_converted_endings(counts);
        }
        Ok(pair)
    }

    /// Ignored files, and ignored folders as a whole. Paths start at the root.
    pub fn ignored(&self) -> Result<Vec<String>> {
        let call = git("status --porcelain -z --ignored=matching --untracked-files=all --ignore-submodules=all");
        let listed = self.isolated()?.run(&call.arg("--no-renames")).or_fail(|| text!("doing-list-ignored"))?;
        let paths = fields(&listed).filter_map(|line| line.strip_prefix(b"!! "));
        Ok(paths.map(|path| String::from_utf8_lossy(path).trim_end_matches('/').into()).collect())
    }

    pub fn index_copy(&self) -> Result<ScratchIndex> {
        ScratchIndex::new()?.copy_of(&self.repo.index_file())
    }

    /// How the files at or under `scope`, a path from the root, differ from `base`. Untracked ones count too.
    fn compare(&self, index: ScratchIndex, base: Option<Oid>, scope: &str, counts_lines: bool) -> Result<Vec<Changed>> {
        let base = self.tree_or_empty(base);
        let nested = self.add_untracked(&index, base, scope)?;
        let call = git(DIFF).args(["--raw", "-M", "--no-rename-empty"]).args(counts_lines.then_some("--numstat"));
        let call = within(call.arg(base), scope).on(&index).setting("core.bigFileThreshold", LARGEST_TEXT);
        let mut changed = parse(&self.run(call, READING)?);
        self.drop_unchanged_filtered(&mut changed, &index, base, scope)?;

        changed.extend(nested.into_iter().map(|path| Changed::repository(path, ChangeKind::Added)));
        changed.extend(
            self.dirty_submodules(scope)?.into_iter().map(|path| Changed::repository(path, ChangeKind::Modified)),
        );
        for path in changed.iter_mut().flat_map(|change| change.old_path.iter_mut().chain([&mut change.path])) {
            *path = path.strip_prefix(&self.prefix).unwrap_or(path).into();
        }
        changed.sort_by(|a, b| a.path.cmp(&b.path));
        changed.dedup_by(|a, b| a.path == b.path && a.repository && b.repository);
        Ok(changed)
    }

    /// Adds untracked files to `index`, so that git compares them with the disk. Returns the nested repositories.
    pub fn add_untracked(&self, index: &ScratchIndex, base: Oid, scope: &str) -> Result<Vec<String>> {
        let list = |call: Call| self.run(within(call, scope).on(index), READING);
        let untracked = list(git("--literal-pathspecs ls-files -z --others --exclude-standard"))?;
        let (nested, mut files): (Vec<_>, Vec<_>) = fields(&untracked).partition(|path| path.ends_with(b"/"));
        if !files.is_empty() {
            // A file whose removal is staged counts as removed, though it is still on disk.
            let removed =
                list(git("--literal-pathspecs diff-index -z --cached --name-only --diff-filter=D").arg(base))?;
            let removed: HashSet<_> = fields(&removed).collect();
            files.retain(|path| !removed.contains(path));
        }
        let placeholder = Some(Entry::new(self.repo.format.empty_tree(), 0o644));
        let entries = files.into_iter().map(|path| (path, 0, placeholder));
        self.isolated()?.update_index(Some(index), entries).or_fail(READING)?;
        Ok(nested.into_iter().map(|path| String::from_utf8_lossy(path).trim_end_matches('/').into()).collect())
    }

    /// Drops the filtered files that were merely touched, which look changed without their filter. If the filter fails,
    /// they stay.
    fn drop_unchanged_filtered(
        &self,
        changed: &mut Vec<Changed>,
        index: &ScratchIndex,
        base: Oid,
        scope: &str,
    ) -> Result<()> {
        let suspects = changed.iter().filter(|change| change.kind == ChangeKind::Modified && !change.repository);
        let filtered = self.filtered(suspects.map(|change| &change.path), None)?;
        if filtered.is_empty() {
            return Ok(());
        }
        let call = within(git(DIFF).args(["--name-only", "--no-renames", "--diff-filter=MT"]).arg(base), scope);
        match self.convert(call.on(index).setting("diff.autoRefreshIndex", true), &filtered, READING) {
            Ok(listed) => {
                let differing: HashSet<_> = fields(&listed).collect();
                changed.retain(|change| {
                    !filtered.contains_key(&change.path) || differing.contains(change.path.as_bytes())
                });
            }
            Err(error) => tracing::info!(%error, "cannot compare filtered files"),
        }
        Ok(())
    }

    /// Git has counted the lines of these files against what it stores, such as a pointer.
    fn count_filtered_lines(&self, changed: &[Changed]) -> Result<HashMap<String, Option<(u32, u32)>>> {
        let filtered = self.filtered(changed.iter().map(|change| self.full(&change.path)), None)?;
        let changed = changed.iter().filter(|change| filtered.contains_key(&self.full(&change.path)));
        let is_small = |change: &&Changed| {
            Stamp::at(&self.folder.join(&change.path)).is_some_and(|stamp| stamp.size <= LARGEST_TEXT)
        };
        let (small, others): (Vec<_>, Vec<_>) = changed.partition(is_small);
        let old = self.export(self.base, small.iter().map(|change| change.origin()))?;
        let count = |change: &&Changed| change.pair(old.path(), &self.folder).lines().map(|lines| lines.counts());
        let counted = small.iter().map(|change| (change.path.clone(), count(change)));
        Ok(counted.chain(others.iter().map(|change| (change.path.clone(), None))).collect())
    }

    /// The submodules that hold uncommitted changes, or cannot be read. Paths start at the root.
    fn dirty_submodules(&self, scope: &str) -> Result<Vec<String>> {
        if !self.repo.top.join(".gitmodules").exists() {
            return Ok(Vec::new());
        }
        let is_dirty = |path: &str| {
            let folder = self.repo.top.join(path);
            let changed = || Self::open(&folder, &self.sandbox).and_then(|inner| inner.changed());
            let is_checked_out =
                folder.join(".git").exists() && file::obstacle(&self.repo.top, &format!("{path}/")).is_none();
            is_checked_out && !changed().is_ok_and(|changed| changed.is_empty())
        };
        let index = self.index()?;
        let submodules =
            index.files().filter(|(path, entry)| entry.is_submodule() && Path::new(path).starts_with(scope));
        Ok(submodules.map(|(path, _)| path).filter(|path| is_dirty(path)).map(String::from).collect())
    }
}

impl Changed {
    /// The file's path, and the one that it was renamed from.
    pub fn into_paths(self) -> impl Iterator<Item = String> {
        self.old_path.into_iter().chain([self.path])
    }

    fn repository(path: String, kind: ChangeKind) -> Self {
        Self { path, old_path: None, kind, repository: true, lines: None }
    }

    fn origin(&self) -> &str {
        self.old_path.as_ref().unwrap_or(&self.path)
    }

    fn pair(&self, old_root: &Path, new_root: &Path) -> Pair {
        let old = side(old_root, self.origin());
        let new = side(new_root, &self.path);
        Pair { path: self.path.clone(), old_path: self.old_path.clone(), old, new }
    }
}

fn within(call: Call, scope: &str) -> Call {
    call.arg("--").args(Some(scope).filter(|scope| !scope.is_empty()))
}

/// Reads the records of `--raw -z`, and those of `--numstat` that may follow them.
fn parse(output: &[u8]) -> Vec<Changed> {
    let mut fields = fields(output).map(|field| String::from_utf8_lossy(field).into_owned());
    let mut changed = Vec::new();
    let mut counts = HashMap::new();
    while let Some(record) = fields.next() {
        if let Some(raw) = record.strip_prefix(':') {
            let kind = match raw.rsplit(' ').next().and_then(|status| status.chars().next()) {
                Some('A') => ChangeKind::Added,
                Some('D') => ChangeKind::Deleted,
                Some('R') => ChangeKind::Renamed,
                _ => ChangeKind::Modified,
            };
            let old_path = if kind == ChangeKind::Renamed { fields.next() } else { None };
            let repository = raw.split(' ').take(2).any(|mode| mode == "160000");
            changed.push(Changed { path: fields.next().unwrap_or_default(), old_path, kind, repository, lines: None });
        } else if let [added, removed, path] = record.splitn(3, '\t').collect::<Vec<_>>()[..] {
            let path = if path.is_empty() { fields.nth(1).unwrap_or_default() } else { path.into() };
            counts.insert(path, added.parse().ok().zip(removed.parse().ok()));
        }
    }
    for change in &mut changed {
        change.lines = counts.remove(&change.path).flatten();
    }
    changed
}

fn side(root: &Path, path: &str) -> Option<Side> {
    match file::find(root, path, Limits::default().file) {
        Found::File { bytes, mode } => Some(Side::new(bytes, mode)),
        Found::Opaque => {
            Stamp::at(&root.join(path)).map(|stamp| Side { bytes: None, size: stamp.size, mode: stamp.mode })
        }
        Found::Nothing | Found::Folder => None,
    }
}
