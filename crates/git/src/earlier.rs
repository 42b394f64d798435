//! The files as they would be without a piece of work, told as what differs from the disk.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use tiller_protocol::{ConflictReason, Error, Result, Skipped, text};

use crate::checkout::Checkout;
use crate::cli::Repo;
use crate::error::{OrFail, Verb};
use crate::file::{self, Found, LINK, Version, relative};
use crate::namesakes::Namesakes;
use crate::repository;
use crate::review::Scope;
use crate::rewind::History;
use crate::store::{Checkpoints, Store};

/// Holds pruning off for as long as it lives.
pub struct Earlier {
    store: Store,
    pub files: Vec<EarlierFile>,
    /// The folders that the work made.
    pub new_folders: Vec<PathBuf>,
}

/// A file that differs. Its path is absolute, and lies in the checkout.
pub struct EarlierFile {
    pub path: PathBuf,
    /// `None` if the file did not exist.
    version: Option<Version>,
}

pub enum FileContent {
    File { bytes: Vec<u8>, mode: u32 },
    Link { target: Vec<u8> },
}

impl Checkpoints {
    /// The work is what `scope` holds, in which a record may still be open. It fails unless every file can be had.
    pub fn earlier(&self, folder: &Path, scope: &Scope) -> Result<Earlier> {
        let folder = tiller_io::canonicalize(folder).or_fail_at(Verb::Open, folder)?;
        let mut earlier = Earlier { store: self.open()?, files: Vec::new(), new_folders: Vec::new() };
        match scope {
            Scope::Records(records) => earlier.reverse(&self.checkout_of(&folder), records)?,
            _ => earlier.export(&self.with_base(Checkout::open(&folder, &self.sandbox)?.whole(), scope)?)?,
        }
        Ok(earlier)
    }
}

impl Earlier {
    /// What a file held. `None` if it did not exist.
    pub fn read(&self, file: &EarlierFile) -> Result<Option<FileContent>> {
        let Some(Version { id, mode }) = file.version else { return Ok(None) };
        let missing = || Error::not_found(text!("earlier-file-unavailable", path = file.path.display()));
        let bytes = self.store.find(id)?.ok_or_else(missing)?;
        Ok(Some(if mode == LINK { FileContent::Link { target: bytes } } else { FileContent::File { bytes, mode } }))
    }

    /// Whether any of the files is the project's own, and not one that git ignores.
    pub fn has_project_files(&self, folder: &Path) -> bool {
        let Some(repo) = Repo::around(folder) else { return !self.files.is_empty() };
        let paths: Vec<_> = self.files.iter().filter_map(|file| relative(&repo.top, &file.path)).collect();
        repo.ignored_among(&paths).len() < paths.len()
    }

    fn reverse(&mut self, checkout: &Path, records: &[String]) -> Result<()> {
        let history = History::load_so_far(&self.store, records)?;
        let resolution = Default::default();
        let mut plan = history.reverse_known_files(&self.store, &resolution)?;
        let is_inside = |path: &str| history.root.join(path).starts_with(checkout) && !repository::holds(path);
        let lost = history.skipped(std::mem::take(&mut plan.lost));
        if let Some(Skipped { path, reason, .. }) = lost.iter().find(|lost| lost.is_lost() && is_inside(&lost.path)) {
            return Err(Error::not_found(text!("earlier-file-unsaved", path, why = reason.describe())));
        }
        let (changes, conflicts) = plan.finish();
        let mut blocked = conflicts.iter().filter(|conflict| conflict.reason == ConflictReason::Blocked);
        if let Some(conflict) = blocked.find(|conflict| is_inside(&conflict.path)) {
            return Err(Error::conflict(text!("earlier-file-unavailable", path = conflict.path)));
        }
        let files = changes.files.into_iter().filter(|change| is_inside(&change.path));
        self.files
            .extend(files.map(|change| EarlierFile { path: history.root.join(change.path), version: change.after }));
        let removed =
            changes.folders.into_iter().filter(|folder| !folder.made && is_inside(&format!("{}/", folder.path)));
        self.new_folders.extend(removed.map(|folder| history.root.join(folder.path)));
        Ok(())
    }

    fn export(&mut self, checkout: &Checkout) -> Result<()> {
        let changed = checkout.changed()?.into_iter().filter(|changed| !changed.repository);
        let paths: BTreeSet<_> = changed.flat_map(|changed| changed.into_paths()).collect();
        let export = checkout.export(checkout.base, &paths)?;
        let namesakes = Namesakes::among(&paths);
        for path in paths {
            let found = namesakes.find(export.path(), &path, self.store.checkpoints.limits.file);
            if matches!(found, Found::Opaque) {
                return Err(Error::conflict(text!("earlier-file-unavailable", path)));
            }
            self.files.push(EarlierFile { path: checkout.folder.join(path), version: self.store.keep(&found)? });
        }
        Ok(())
    }
}

impl FileContent {
    /// Makes the file or the link at `path`, where nothing may be yet.
    pub fn write(&self, path: &Path) -> std::io::Result<()> {
        match self {
            Self::Link { target } => crate::journal::link(target, path),
            Self::File { bytes, mode } => {
                std::io::Write::write_all(&mut std::fs::File::create_new(path)?, bytes)?;
                file::set_mode(path, *mode)
            }
        }
    }
}
