//! Giving git a file's content, and reading it back.

use std::collections::BTreeMap;
use std::fs;

use tiller_protocol::{Error, Result, text};

use super::{PREPARING, PendingCommit};
use crate::checkout::Checkout;
use crate::cli::{Entry, Oid, ScratchIndex, git};
use crate::error::OrFail;
use crate::file::{LINK, Version};
use crate::store::Store;

impl PendingCommit {
    /// Converts files as `git add` would, by the attributes that the commit will hold. A filter that only the
    /// attributes of `worktree` name so far is run there.
    pub fn add_files(
        &self,
        store: &Store,
        files: &[(&str, Version)],
        worktree: &Checkout,
    ) -> Result<BTreeMap<String, Entry>> {
        let mut added = BTreeMap::new();
        let (links, files): (Vec<_>, Vec<_>) = files.iter().copied().partition(|(_, version)| version.mode == LINK);
        for (path, version) in links {
            added.insert(path.into(), self.add_blob(store, version)?);
        }
        if files.is_empty() {
            return Ok(added);
        }

        // Git also keeps the line endings of a file that its index has with CRLF.
        let index = ScratchIndex::new()?;
        let isolated = self.checkout.isolated()?;
        let attributes = self.held.files().filter(|(path, _)| is_attributes(path));
        let known = attributes.chain(files.iter().filter_map(|(path, _)| Some((*path, self.held.get(path)?))));
        let known = known.map(|(path, entry)| (path, 0, Some(entry.unflagged())));
        isolated.update_index(Some(&index), known).or_fail(PREPARING)?;

        let filtered = self.checkout.filtered(files.iter().map(|(path, _)| path), Some(&index))?;
        let (files, plain): (Vec<_>, Vec<_>) = files.into_iter().partition(|(path, _)| filtered.contains_key(*path));
        for (path, version) in files {
            let id = self.clean(path, &filtered[path], store.get(version.id)?, worktree)?;
            added.insert(path.into(), Entry::new(id, self.mode_for(path, version)?));
        }

        let work_tree = index.folder().join("files");
        fs::create_dir(&work_tree).or_fail(PREPARING)?;
        for (path, version) in &plain {
            let file = work_tree.join(path);
            fs::create_dir_all(file.with_file_name("")).or_fail(PREPARING)?;
            fs::write(file, store.get(version.id)?).or_fail(PREPARING)?;
        }
        let add = git("update-index --add --replace -z --stdin").input_fields(plain.iter().map(|(path, _)| path));
        isolated.run_in(&work_tree, &add.on(&index)).or_fail(PREPARING)?;
        let converted = isolated.read_index(Some(&index)).or_fail(PREPARING)?;
        for (path, version) in plain {
            let refused = || Error::bad_input(text!("git-refuses-file-name", path));
            added.insert(
                path.into(),
                Entry::new(converted.get(path).ok_or_else(refused)?.id, self.mode_for(path, version)?),
            );
        }
        Ok(added)
    }

    /// Stores a version's content in git as it is, with no filter.
    pub fn add_blob(&self, store: &Store, version: Version) -> Result<Entry> {
        let call = git("hash-object -w --stdin --no-filters").input(store.get(version.id)?);
        Ok(Entry::new(Oid::printed(self.checkout.run(call, PREPARING)?).or_fail(PREPARING)?, version.mode))
    }

    /// Copies an entry's blob into the store, where it can be merged.
    pub fn load_blob(&self, store: &Store, entry: Option<&Entry>) -> Result<Option<Version>> {
        let Some(entry) = entry else { return Ok(None) };
        let content = self.checkout.run(git("cat-file blob").arg(entry.id), PREPARING)?;
        Ok(Some(Version { id: store.put(&content)?, mode: entry.file_mode() }))
    }

    /// Whether git stores the file through a filter, so that its blobs cannot be merged by their lines.
    pub fn is_filtered(&self, path: &str) -> Result<bool> {
        Ok(!self.checkout.filtered([path], None)?.is_empty())
    }

    /// Where files have no executable bit, as on Windows, a file keeps the mode that git has for it.
    fn mode_for(&self, path: &str, version: Version) -> Result<u32> {
        let is_off = |value: &str| ["false", "no", "off", "0"].iter().any(|off| value.eq_ignore_ascii_case(off));
        let has_no_modes = cfg!(windows) || self.checkout.repo.config()?.get("core.filemode").is_some_and(is_off);
        let known = self.held.get(path).map(|entry| entry.file_mode()).filter(|mode| *mode != LINK);
        Ok(if has_no_modes { known.unwrap_or(0o644) } else { version.mode })
    }

    fn clean(&self, path: &str, filter: &str, content: Vec<u8>, worktree: &Checkout) -> Result<Oid> {
        for checkout in [&self.checkout, worktree] {
            let filtered = checkout.filtered([path], None)?;
            if filtered.get(path).is_some_and(|own| own == filter) {
                let call = git("hash-object -w --stdin").arg(format_args!("--path={path}")).input(content);
                return Oid::printed(checkout.convert(call, &filtered, PREPARING)?).or_fail(PREPARING);
            }
        }
        Err(Error::conflict(text!("attributes-uncommitted", path)))
    }
}

pub(crate) fn is_attributes(path: &str) -> bool {
    path.rsplit('/').next() == Some(".gitattributes")
}
