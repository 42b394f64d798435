//! The commit of a merge, and what becomes of the person's staged changes beside it.

use tiller_protocol::{Error, Result, text};

use super::WorktreeDir;
use super::work::Work;
use crate::changeset::Change;
use crate::cli::Entry;
use crate::commit::{PendingCommit, is_attributes, unfinished_operation};
use crate::file;
use crate::merge::{Merge, Style, content, overlap, three_way};
use crate::store::Store;

/// `changes` are what the merge does to the project's HEAD. No file has been changed yet.
pub(super) fn prepare_commit(
    store: &Store,
    worktree: &WorktreeDir,
    work: &Work,
    changes: Vec<Change>,
) -> Result<PendingCommit> {
    let project = worktree.project_checkout()?;
    let own = worktree.open()?;
    if project.repo.is_rebasing_or_bisecting() {
        return Err(unfinished_operation());
    }
    let mut pending = PendingCommit::begin(project)?;
    // Attributes go first, since they say how the other files are stored.
    let (attributes, others): (Vec<_>, Vec<_>) = changes.iter().partition(|change| is_attributes(&change.path));
    for changes in [attributes, others] {
        let files: Vec<_> = changes.iter().filter_map(|change| Some((&*change.path, change.after?))).collect();
        let added = pending.add_files(store, &files, &own)?;
        let entries: Vec<_> = changes.iter().map(|change| (&*change.path, added.get(&change.path).copied())).collect();
        pending.set(entries.clone())?;
        for (path, new) in entries {
            // Where the person has staged a rename, the work goes to the new name.
            let renamed = work.files.iter().find(|file| file.path == path && file.home != path).map(|file| &*file.home);
            let staged_as = renamed.filter(|home| pending.staged(home).is_some()).unwrap_or(path);
            let sides = [pending.committed(path), pending.staged(staged_as), new];
            let entry = merge_staged(store, worktree, &pending, staged_as, sides)?;
            pending.stage(staged_as, entry);
        }
    }
    Ok(pending)
}

/// The index's entry after the commit: what the person has staged stays staged, on top of the work.
fn merge_staged(
    store: &Store,
    worktree: &WorktreeDir,
    pending: &PendingCommit,
    path: &str,
    [committed, staged, new]: [Option<Entry>; 3],
) -> Result<Option<Entry>> {
    if staged == committed || staged == new {
        return Ok(new);
    }
    if staged.is_none() {
        return Ok(None);
    }
    if pending.is_filtered(path)? {
        return Err(Error::conflict(text!("staged-through-filter", path)));
    }
    let load = |entry: Option<Entry>| pending.load_blob(store, entry.as_ref());
    let sides = [load(committed)?, load(staged)?, load(new)?];
    let merged = three_way(store, sides, Style::Lines)?;
    if let Merge::Conflict { .. } = merged {
        // Staged lines may give way only if the file has them too, from which they can be brought back.
        let clashing = overlap(store, sides)?.or(sides[1]);
        let on_disk = store.keep(&file::find(&worktree.project, path, store.checkpoints.limits.file))?;
        let on_disk = Vec::from_iter(on_disk.map(|version| (path, version)));
        let on_disk = load(pending.add_files(store, &on_disk, &worktree.open()?)?.remove(path))?;
        let with_them = three_way(store, [sides[0], on_disk, clashing], Style::Lines)?;
        if !matches!(with_them, Merge::Clean(version) if content(version) == content(on_disk)) {
            return Err(Error::conflict(text!("staged-lines-clash", path)));
        }
    }
    merged.forced().map(|version| pending.add_blob(store, version)).transpose()
}
