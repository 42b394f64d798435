//! Which paths each kind of operation puts at risk.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use tiller_io::as_stored;
use tiller_protocol::SkipReason;
use tiller_sandbox::FileOperation;
use walkdir::WalkDir;

use super::{Found, Mark, Tracker, Unsaved, Writer};
use crate::file::{Stamp, parents};

type Saving = Result<(), Unsaved>;

impl Tracker {
    /// The quick answer for most of a build's or an install's calls: they need nothing.
    pub fn is_known_rebuildable(&self, operation: &FileOperation) -> bool {
        let is_inside = operation.paths().into_iter().all(|path| {
            let inside = path.strip_prefix(&self.root).unwrap_or(path).to_str().unwrap_or_default();
            parents(inside).any(|folder| self.folders.get(folder) == Some(&true))
        });
        is_inside && !matches!(operation, FileOperation::Write(file) if matches!(hard_links(file), Some((_, 2..))))
    }

    /// Gets ready for a command's system call.
    pub fn before_call(&mut self, operation: &FileOperation, writer: Writer) -> Saving {
        let operation = &with_stored_names(operation);
        if let Some(caller) = writer.caller {
            self.settle_last_call(operation, caller);
        }
        match operation {
            FileOperation::Rename { from, to } => self.before_rename(from, to, writer),
            FileOperation::Exchange(one, other) => {
                self.before_rename(one, other, writer)?;
                self.before_rename(other, one, writer)
            }
            FileOperation::HardLink { from, to } => self.before_link(from, to, writer),
            FileOperation::Write(file) => self.before_write(file, writer),
            FileOperation::Create(file) | FileOperation::Remove(file) | FileOperation::SetMode(file, _)
                if self.is_rebuildable(file) =>
            {
                Ok(())
            }
            // The call fails where something is, as `mkdir -p` counts on.
            FileOperation::Create(file) if Found::at(file) != Found::Nothing => Ok(()),
            FileOperation::Create(file) | FileOperation::Remove(file) => self.save(file, writer).map(drop),
            FileOperation::SetMode(file, mode) => self.before_mode(file, mode & 0o777, writer),
        }
    }

    /// Gets ready for a file tool, which may write, make or delete `path`, all that it holds, and the folders around it.
    pub fn before_tool(&mut self, path: &Path, writer: Writer) -> Saving {
        let path = &as_stored(path);
        for folder in path.ancestors().skip(1).take_while(|folder| Found::at(folder) == Found::Nothing) {
            self.save(folder, writer)?;
        }
        if matches!(Found::at(path), Found::Folder { .. }) {
            return self.entries(path, false, writer)?.iter().try_for_each(|entry| self.save(entry, writer).map(drop));
        }
        self.save(path, writer).map(drop)
    }

    /// A write in place changes the file under each of its names.
    fn before_write(&mut self, file: &Path, writer: Writer) -> Saving {
        let is_rebuildable = self.is_rebuildable(file);
        if !is_rebuildable {
            self.save(file, writer)?;
        }
        let Some((identity, count)) = hard_links(file).filter(|(_, count)| *count > 1) else { return Ok(()) };
        let mut names = self.hard_link_names().get(&identity).cloned().unwrap_or_default();
        names.retain(|name| hard_links(name).is_some_and(|(other, _)| other == identity));
        names.insert(file.into());
        for name in &names {
            if !self.is_rebuildable(name) {
                self.save(name, writer)?;
            }
        }
        let is_new = self.paths.get(&self.name(file)).is_some_and(|tracked| tracked.is_new);
        if (names.len() as u64) < count && !is_new && !is_rebuildable && !(writer.may_lose)(file) {
            return Err(Unsaved { path: file.into(), reason: SkipReason::HardLinked });
        }
        Ok(())
    }

    fn before_link(&mut self, from: &Path, to: &Path, writer: Writer) -> Saving {
        if let (Some(known), Some((identity, _))) = (&mut self.hard_links, hard_links(from)) {
            known.entry(identity).or_default().extend([from.into(), to.into()]);
        }
        if self.is_rebuildable(to) || Found::at(to) != Found::Nothing {
            return Ok(());
        }
        // A link changes the stamp by which the turn knows a large file for its own.
        if self.paths.contains_key(&self.name(from)) {
            self.save(from, writer)?;
        }
        self.save(to, writer).map(drop)
    }

    fn before_mode(&mut self, file: &Path, mode: u32, writer: Writer) -> Saving {
        let name = self.name(file);
        let (before, needed) = match Found::at(file) {
            Found::Nothing => return Ok(()),
            Found::Folder { mode } => (mode, 0o500),
            Found::File(stamp) => (stamp.mode, 0o400),
        };
        // A rewind could not read it, or what it holds.
        let is_new = self.paths.get(&name).is_some_and(|tracked| tracked.is_new);
        if before & needed & !mode != 0 && !is_new && !(writer.may_lose)(file) {
            return Err(Unsaved { path: file.into(), reason: SkipReason::Unreadable });
        }
        if self.paths.contains_key(&name) || (before != mode && file.is_dir()) {
            self.save(file, writer)?;
        } else if before != mode {
            self.mark(&Mark::Mode { path: name, before, after: mode });
        }
        Ok(())
    }

    fn before_rename(&mut self, from: &Path, to: &Path, writer: Writer) -> Saving {
        let is_from_rebuildable = self.is_rebuildable(from);
        if is_from_rebuildable && self.is_rebuildable(to) {
            return Ok(());
        }
        for source in self.entries(from, is_from_rebuildable, writer)? {
            let target: PathBuf = to.components().chain(source.components().skip(from.components().count())).collect();
            let unsaved = if is_from_rebuildable { None } else { self.save(&source, writer)? };
            if self.is_rebuildable(&target) {
                continue;
            }
            self.save(&target, writer)?;
            // The target will be the only copy, which a rewind must not remove.
            if let Some(reason) = unsaved {
                self.give_up(&target, reason, Writer { may_lose: &|_| true, ..writer })?;
            }
            if let (Some(known), Some((identity, 2..))) = (&mut self.hard_links, hard_links(&source)) {
                known.entry(identity).or_default().insert(target);
            }
        }
        Ok(())
    }

    /// `top` and all that it holds.
    fn entries(&mut self, top: &Path, with_rebuildable: bool, writer: Writer) -> Result<Vec<PathBuf>, Unsaved> {
        let mut entries = Vec::new();
        let mut walk = WalkDir::new(top).follow_root_links(false).into_iter();
        while let Some(entry) = walk.next() {
            match entry {
                Ok(entry) if entry.file_type().is_dir() && !with_rebuildable && self.is_rebuildable(entry.path()) => {
                    walk.skip_current_dir();
                }
                Ok(entry) => entries.push(entry.into_path()),
                Err(cause)
                    if cause.io_error().is_some_and(|error| error.kind() == std::io::ErrorKind::PermissionDenied) =>
                {
                    let folder = cause.path().unwrap_or(top);
                    self.save(folder, writer)?;
                    self.give_up(folder, SkipReason::Unreadable, writer)?;
                }
                // The entry is gone.
                Err(_) => {}
            }
        }
        Ok(entries)
    }

    fn hard_link_names(&mut self) -> &HashMap<u64, HashSet<PathBuf>> {
        self.hard_links.get_or_insert_with(|| {
            let mut names: HashMap<_, HashSet<_>> = HashMap::new();
            for entry in WalkDir::new(&self.root).into_iter().flatten().filter(|entry| entry.file_type().is_file()) {
                if let Some((identity, 2..)) = hard_links(entry.path()) {
                    names.entry(identity).or_default().insert(entry.into_path());
                }
            }
            names
        })
    }
}

/// A command may spell a name in any case where that is ignored. The record names each file as its folder does.
fn with_stored_names(operation: &FileOperation) -> FileOperation {
    match operation {
        FileOperation::Write(file) => FileOperation::Write(as_stored(file)),
        FileOperation::Create(file) => FileOperation::Create(as_stored(file)),
        FileOperation::Remove(file) => FileOperation::Remove(as_stored(file)),
        FileOperation::SetMode(file, mode) => FileOperation::SetMode(as_stored(file), *mode),
        FileOperation::Exchange(one, other) => FileOperation::Exchange(as_stored(one), as_stored(other)),
        FileOperation::HardLink { from, to } => FileOperation::HardLink { from: as_stored(from), to: as_stored(to) },
        FileOperation::Rename { from, to } => {
            let from = as_stored(from);
            let changes_case = as_stored(to) == from;
            let to = if changes_case { from.with_file_name(to.file_name().unwrap_or_default()) } else { as_stored(to) };
            FileOperation::Rename { from, to }
        }
    }
}

/// A regular file's identity, and how many names it has.
fn hard_links(file: &Path) -> Option<(u64, u64)> {
    let found = file.symlink_metadata().ok().filter(|found| found.is_file())?;
    #[cfg(unix)]
    let count = std::os::unix::fs::MetadataExt::nlink(&found);
    #[cfg(not(unix))]
    let count = 1;
    Some((Stamp::of(&found).identity, count))
}
