//! Reading a repository's commits before its lost objects are back, since a preview may change nothing.

use std::cell::RefCell;
use std::collections::HashMap;
use std::fs;
use std::path::Path;

use tempfile::TempDir;
use tiller_protocol::{Result, text};

use crate::cli::{Index, Isolated, ObjectFormat, Oid, ScratchIndex, git};
use crate::error::OrFail;
use crate::store::{Id, Store};

pub(super) struct Objects {
    pub git: Isolated,
    /// The answers of [`Self::has`] so far. A reflog names each commit many times.
    known: RefCell<HashMap<String, bool>>,
    /// Holds the lost objects.
    _scratch: TempDir,
}

impl Objects {
    /// `folder` is the repository's `objects`, and `lost` has paths inside it.
    pub fn open<'a>(
        store: &Store,
        format: ObjectFormat,
        folder: &Path,
        lost: impl Iterator<Item = (&'a str, Id)>,
    ) -> Result<Self> {
        let scratch = store.scratch()?;
        let doing = || text!("doing-read-history");
        let mut packs = Vec::new();
        for (name, id) in lost {
            let copy = scratch.path().join(name);
            copy.parent().map_or(Ok(()), fs::create_dir_all).or_fail(doing)?;
            if store.has(id)? {
                store.write_to(id, &copy)?;
            }
            packs.extend(name.starts_with("pack/").then_some(Path::new(name)));
        }
        // A pack is of no use without its index beside it, and only one of the two may have been lost.
        for name in packs.iter().flat_map(|pack| [pack.with_extension("pack"), pack.with_extension("idx")]) {
            let original = folder.join(&name);
            let copy = scratch.path().join(&name);
            if !copy.exists() {
                let _ = reflink_copy::reflink_or_copy(original, copy);
            }
        }

        let info = scratch.path().join("info");
        fs::create_dir_all(&info).or_fail(doing)?;
        fs::write(info.join("alternates"), folder.as_os_str().as_encoded_bytes()).or_fail(doing)?;
        let objects = std::path::absolute(scratch.path()).or_fail(doing)?;
        Ok(Self { git: Isolated::over_objects(format, &objects)?, known: RefCell::default(), _scratch: scratch })
    }

    /// Whether the object exists. A text that is no id, such as the target of a symbolic ref, counts as present.
    pub fn has(&self, id: &str) -> bool {
        let is_sound = || self.git.run(&git("rev-parse -q --verify").arg(format_args!("{id}^{{object}}"))).is_ok();
        id.parse::<Oid>().is_err() || *self.known.borrow_mut().entry(id.into()).or_insert_with(is_sound)
    }

    /// Whether `ancestor` is `commit`, or in its history. `None` if that cannot be read.
    pub fn contains(&self, commit: &str, ancestor: &str) -> Option<bool> {
        let (commit, ancestor): (Oid, Oid) = (commit.parse().ok()?, ancestor.parse().ok()?);
        if commit == ancestor {
            return Some(true);
        }
        match self.git.run(&git("merge-base --is-ancestor").args([ancestor, commit])) {
            Ok(_) => Some(true),
            Err(failure) => (failure.status == Some(1)).then_some(false),
        }
    }

    /// An index that holds the files of `commit`.
    pub fn index_of(&self, commit: &str) -> Option<ScratchIndex> {
        let index = ScratchIndex::new().ok()?;
        self.git.run(&git("read-tree").arg(commit.parse::<Oid>().ok()?).on(&index)).ok().map(|_| index)
    }

    pub fn files_of(&self, commit: &str) -> Option<Index> {
        self.git.read_index(Some(&self.index_of(commit)?)).ok()
    }
}
