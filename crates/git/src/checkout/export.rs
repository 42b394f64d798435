//! Files as git would check them out: with line endings, encodings and filters applied.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use tiller_protocol::{Result, text};

use super::Checkout;
use crate::cli::{Call, Entry, Index, Oid, ScratchIndex, fields, git};
use crate::error::{Doing, OrFail};

/// How many paths go into one command line. Windows takes 32,000 characters.
const PATHS_AT_ONCE: usize = 100;
const EXPORTING: Doing = || text!("doing-read-commit-files");

/// A temporary folder that stands for the checkout's.
pub(crate) struct Export {
    folder: PathBuf,
    _scratch: ScratchIndex,
}

/// Where to read what the checkout's files hold now.
pub(crate) struct Files {
    folder: PathBuf,
    /// The files that are not on disk as git checks them out, and so are read from `export`.
    exported: BTreeSet<String>,
    export: Export,
}

impl Checkout {
    /// A folder that holds `paths` as they are in `commit`.
    pub fn export(&self, commit: Option<Oid>, paths: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Export> {
        let paths: BTreeSet<_> = paths.into_iter().map(|path| self.full(path.as_ref())).collect();
        self.export_entries(self.entries_in(commit, &Vec::from_iter(paths))?)
    }

    /// A file that a sparse checkout leaves out is not deleted, and one that holds what git stores, such as a pointer
    /// of Git LFS, stands for its real content.
    pub fn files(&self, paths: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Files> {
        let paths: Vec<_> = paths.into_iter().map(|path| path.as_ref().to_owned()).collect();
        let is_file = |path: &String| fs::symlink_metadata(self.folder.join(path)).is_ok_and(|found| found.is_file());
        let (present, absent): (Vec<_>, Vec<_>) = paths.into_iter().partition(is_file);
        let filtered = Vec::from_iter(self.filtered(present.iter().map(|path| self.full(path)), None)?.into_keys());
        // A large index takes long to list.
        let index = if absent.is_empty() && filtered.is_empty() { Index::default() } else { self.index()? };
        let mut exported: BTreeSet<_> = absent.into_iter().filter(|path| self.is_left_out(&index, path)).collect();
        let hashes = self.run_on_paths(git("hash-object --no-filters"), &filtered, EXPORTING)?;
        for (path, id) in filtered.iter().zip(String::from_utf8_lossy(&hashes).lines()) {
            if index.get(path).is_some_and(|entry| entry.id.as_str() == id) {
                exported.insert(path[self.prefix.len()..].into());
            }
        }
        let entries = exported.iter().map(|path| self.full(path)).filter_map(|path| Some((index.get(&path)?, path)));
        let export = self.export_entries(entries.map(|(entry, path)| (path, entry.unflagged())).collect())?;
        Ok(Files { folder: self.folder.clone(), exported, export })
    }

    /// The files of `commit` at or under `paths`, which start at the root.
    pub fn entries_in(&self, commit: Option<Oid>, paths: &[String]) -> Result<BTreeMap<String, Entry>> {
        let Some(commit) = commit else { return Ok(BTreeMap::new()) };
        let listed = self
            .run_on_paths(git("--literal-pathspecs ls-tree -r -z").arg(commit), paths, || text!("doing-read-commit"))?;
        let entry = |line| {
            let (details, path) = str::from_utf8(line).ok()?.split_once('\t')?;
            let mut words = details.split(' ');
            Some((path.to_owned(), Entry::parse(words.next()?, words.nth(1)?)?))
        };
        Ok(fields(&listed).filter_map(entry).collect())
    }

    fn export_entries(&self, entries: BTreeMap<String, Entry>) -> Result<Export> {
        let index = ScratchIndex::new()?;
        let root = index.folder().join("files");
        fs::create_dir(&root).or_fail(EXPORTING)?;
        if !entries.is_empty() {
            let staged = entries.iter().map(|(path, entry)| (path, 0, Some(*entry)));
            self.isolated()?.update_index(Some(&index), staged).or_fail(EXPORTING)?;
            let call = git("checkout-index --all --force").arg(format_args!("--prefix={}/", root.display()));
            self.convert(call.on(&index), &self.filtered(entries.keys(), None)?, EXPORTING)?;
        }
        let export = Export { folder: root.join(&self.prefix), _scratch: index };
        export.check_inside(&root)?;
        Ok(export)
    }

    fn run_on_paths(&self, call: Call, paths: &[String], doing: Doing) -> Result<Vec<u8>> {
        let outputs = paths.chunks(PATHS_AT_ONCE).map(|paths| self.run(call.clone().arg("--").args(paths), doing));
        Ok(outputs.collect::<Result<Vec<_>>>()?.concat())
    }
}

impl Export {
    pub fn path(&self) -> &Path {
        &self.folder
    }

    /// A filter may have left a link in the folder's place, to have Tiller read what the sandbox hides.
    fn check_inside(&self, root: &Path) -> Result<()> {
        let mut folders = self.folder.ancestors().take_while(|folder| folder.starts_with(root));
        match folders.any(|folder| folder.components().as_path().is_symlink()) {
            true => Err(std::io::Error::other(text!("link-replaced-folder"))).or_fail(EXPORTING),
            false => Ok(()),
        }
    }
}

impl Files {
    /// The folder in which `path` is to be looked up.
    pub fn root_of(&self, path: &str) -> &Path {
        if self.exported.contains(path) { self.export.path() } else { &self.folder }
    }
}
