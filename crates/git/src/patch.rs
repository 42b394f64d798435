//! Changes as a patch for `git apply`. Git writes it, so it is exact whatever the files hold.

use std::collections::HashSet;
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use tiller_protocol::{Error, Patch, Result, text};

use crate::changeset::Change;
use crate::checkout::{Changed, Checkout};
use crate::cli::{Call, Entry, Isolated, ObjectFormat, Oid, ScratchIndex, git};
use crate::error::{Doing, OrFail, Verb};
use crate::file::{self, Stamp, Version};
use crate::store::Store;

/// Of the files in one patch, together. `git apply` takes no patch of 1 GiB.
const MOST_BYTES: u64 = 512 << 20;
const WRITING: Doing = || text!("doing-write-patch");

impl Checkout {
    /// How the files differ from the base, untracked ones too. A filtered file is there as git stores it, since that is
    /// what `git apply` works on.
    pub fn patch(&self) -> Result<Patch> {
        let (repositories, files): (Vec<_>, Vec<_>) = self.changed()?.into_iter().partition(|change| change.repository);
        let paths: HashSet<_> = files.into_iter().flat_map(Changed::into_paths).map(|path| self.full(&path)).collect();
        check_size(paths.iter().filter_map(|path| Stamp::at(&self.repo.top.join(path))).map(|stamp| stamp.size))?;

        let base = self.tree_or_empty(self.base);
        let index = self.index_copy()?;
        self.add_untracked(&index, base, "")?;
        // Git is kept from reading the other files. One with a filter may look changed to it, and is not.
        let before = self.isolated()?.read_index(Some(&self.index_of(base)?)).or_fail(WRITING)?;
        let others = before.files().filter(|(path, _)| !paths.contains(*path));
        let others = others.map(|(path, entry)| (path, 0, Some(entry.assumed_unchanged())));
        self.isolated()?.update_index(Some(&index), others).or_fail(WRITING)?;

        let bytes =
            self.convert(diff("diff-index").arg(base).arg("--").on(&index), &self.filtered(&paths, None)?, WRITING)?;
        let left_out = repositories.into_iter().map(|change| change.path).collect();
        Ok(Patch { base64: BASE64_STANDARD.encode(bytes), left_out })
    }
}

impl Store {
    /// A record's changes, byte for byte. If `root` lies in a repository, the patch's paths start at the top of that.
    pub fn patch(&self, root: &Path, changes: &[Change]) -> Result<Patch> {
        let versions = changes.iter().flat_map(|change| [change.before, change.after]).flatten();
        check_size(versions.filter_map(|version| self.large_size(version.id)))?;
        let checkout = Checkout::find(root, &self.checkpoints.sandbox)?;
        let format = checkout.as_ref().map_or(ObjectFormat::Sha1, |checkout| checkout.repo.format);
        let objects = file::temp_folder()?;
        let isolated = Isolated::over_objects(format, objects.path())?;

        let tree = |side: fn(&Change) -> Option<Version>| {
            let files = Vec::from_iter(changes.iter().filter_map(|change| Some((&change.path, side(change)?))));
            let blobs = self.write_blobs(&isolated, files.iter().map(|(_, version)| *version))?;
            let entries = files.iter().zip(blobs).map(|((path, version), id)| {
                let path = checkout.as_ref().map_or_else(|| path.to_string(), |checkout| checkout.full(path));
                (path, 0, Some(Entry::new(id, version.mode)))
            });
            let index = ScratchIndex::new()?;
            isolated.update_index(Some(&index), entries).or_fail(WRITING)?;
            isolated.write_tree(&index).or_fail(WRITING)
        };
        let trees = [tree(|change| change.before)?, tree(|change| change.after)?];
        let bytes = isolated.run(&diff("diff-tree").args(trees)).or_fail(WRITING)?;
        Ok(Patch { base64: BASE64_STANDARD.encode(bytes), left_out: Vec::new() })
    }

    /// Copies contents from the store to git, and gives their ids there.
    fn write_blobs(&self, isolated: &Isolated, versions: impl Iterator<Item = Version>) -> Result<Vec<Oid>> {
        let folder = self.scratch()?;
        let mut names = String::new();
        for (number, version) in versions.enumerate() {
            self.write_to(version.id, &folder.path().join(number.to_string()))?;
            names += &format!("{number}\n");
        }
        let call = git("hash-object -w --no-filters --stdin-paths").input(names);
        let printed = isolated.run_in(folder.path(), &call).or_fail_at(Verb::Read, folder.path())?;
        String::from_utf8_lossy(&printed).lines().map(|id| Oid::printed(id.into()).or_fail(WRITING)).collect()
    }
}

/// `command` is one of git's plumbing, whose output no setting of the person's changes.
fn diff(command: &str) -> Call {
    let options = "--patch --binary -M --no-rename-empty --no-ext-diff --no-textconv --ignore-submodules=all";
    git(command).args(options.split(' ')).setting("core.quotePath", false)
}

fn check_size(sizes: impl Iterator<Item = u64>) -> Result<()> {
    if sizes.sum::<u64>() > MOST_BYTES {
        return Err(Error::bad_input(text!("patch-too-large", megabytes = MOST_BYTES >> 20)));
    }
    Ok(())
}
