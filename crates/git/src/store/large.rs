//! Objects that are files of their own: those too large for the database, and those that share the original's blocks.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tiller_protocol::Result;

use super::{Id, Store};
use crate::error::{OrFail, Verb, gone};
use crate::file::{self, Stamp, Version};

/// Holds files named by the hash of their content.
pub(super) const LARGE: &str = "large";
/// Holds links and clones, named by the stamp of their original so that nothing has to be read.
pub(super) const SHARED: &str = "shared";
pub(super) const SCRATCH: &str = "scratch";

/// How a copy may share its blocks with the original.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Sharing {
    /// Keep the file only if the file system can clone it.
    Clone,
    /// A hard link will do too, since the original is not going to be changed in place.
    Link,
}

impl Store {
    /// Stores a regular file of any size.
    pub fn put_large(&self, path: &Path, sharing: Sharing) -> Result<Id> {
        let scratch = self.scratch()?;
        let copy = scratch.path().join("copy");
        let store = || {
            if share(path, &copy, sharing).is_err() {
                let mut written = File::create_new(&copy)?;
                io::copy(&mut file::open(path)?, &mut written)?;
                written.sync_data()?;
            }
            let id = file::hash(&copy)?.id;
            fs::create_dir_all(self.checkpoints.path(LARGE))?;
            fs::rename(&copy, self.object_path(LARGE, id))?;
            Ok::<_, io::Error>(id)
        };
        store().or_fail_at(Verb::Copy, path)
    }

    /// Keeps a file without reading it or taking room, if the file system allows. Gives its new stamp, which a link
    /// changes. [`Store::adopt`] makes an object of it.
    pub fn share(&self, path: &Path, sharing: Sharing) -> Option<(Id, Stamp)> {
        let id = Version::unread(&Stamp::at(path)?).id;
        let copy = self.object_path(SHARED, id);
        fs::create_dir_all(self.checkpoints.path(SHARED)).ok()?;
        if !copy.exists() {
            share(path, &copy, sharing).ok()?;
        }
        Some((id, Stamp::at(path)?))
    }

    /// The object for a file that was shared when it had `stamp`. `None` if it was changed through a link since.
    pub fn adopt(&self, shared: Id, stamp: &Stamp) -> Option<Id> {
        let copy = self.object_path(SHARED, shared);
        let now = Stamp::at(&copy)?;
        let is_link = now.identity == stamp.identity;
        let is_intact = now.size == stamp.size && (!is_link || now.modified == stamp.modified);
        is_intact.then(|| self.put_large(&copy, Sharing::Link).ok())?
    }

    /// The size of a large object.
    pub fn large_size(&self, id: Id) -> Option<u64> {
        fs::metadata(self.object_path(LARGE, id)).ok().map(|file| file.len())
    }

    /// Writes an object of any size to a new file, which only its owner can read.
    pub fn write_to(&self, id: Id, path: &Path) -> Result<File> {
        let mut options = File::options();
        options.write(true);
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        let written = match self.find(id)? {
            Some(bytes) => {
                options.create_new(true).open(path).and_then(|mut file| file.write_all(&bytes).map(|()| file))
            }
            None if self.large_size(id).is_none() => return Err(gone()),
            None => reflink_copy::reflink_or_copy(self.object_path(LARGE, id), path)
                .and_then(|_| file::set_mode(path, 0o600))
                .and_then(|()| options.open(path)),
        };
        written.or_fail_at(Verb::Write, path)
    }

    /// A folder on the store's disk, which goes when it is dropped.
    pub fn scratch(&self) -> Result<tempfile::TempDir> {
        let folder = self.checkpoints.path(SCRATCH);
        fs::create_dir_all(&folder).and_then(|()| tempfile::tempdir_in(&folder)).or_fail_at(Verb::Write, &folder)
    }

    pub(super) fn has_large(&self, id: Id) -> bool {
        let Ok(found) = file::hash(&self.object_path(LARGE, id)) else { return false };
        if found.id != id {
            self.drop_damaged(id);
        }
        found.id == id
    }

    pub(super) fn object_path(&self, folder: &str, id: Id) -> PathBuf {
        self.checkpoints.path(folder).join(id.to_string())
    }
}

fn share(original: &Path, copy: &Path, sharing: Sharing) -> io::Result<()> {
    reflink_copy::reflink(original, copy).or_else(|cause| match sharing {
        Sharing::Link => fs::hard_link(original, copy),
        Sharing::Clone => Err(cause),
    })
}
