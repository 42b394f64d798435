//! A worktree's work, committed or not.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use tiller_protocol::{Error, Result, text};

use super::WorktreeDir;
use super::settled::{Agreements, Settled};
use crate::file::{Found, Version};
use crate::namesakes::Namesakes;
use crate::store::Store;

pub(super) struct Work {
    pub files: Vec<WorkFile>,
    /// Submodules, nested repositories and huge files.
    pub left_out: Vec<String>,
    pub settled: Settled,
    /// The part of `settled` that counts now.
    pub agreed: Agreements,
}

pub(super) struct WorkFile {
    pub path: String,
    /// The file's path in the project, which may have renamed it.
    pub home: String,
    /// The file's version at the merge base.
    pub base: Option<Version>,
    pub now: Option<Version>,
    /// The worktree renamed it from here.
    pub origin: Option<String>,
}

impl WorktreeDir {
    pub(super) fn work(&self, store: &Store) -> Result<Work> {
        let mut project = self.project_checkout()?;
        let own = self.open()?.since_fork_from(&project, self.start())?;
        let settled = self.settled(store)?;
        let mut work = Work { files: Vec::new(), left_out: Vec::new(), agreed: settled.agreements(store)?, settled };
        let mut origins: BTreeMap<_, _> = work.agreed.keys().map(|path| (path.clone(), None)).collect();
        for changed in own.changed()? {
            if changed.repository {
                work.left_out.push(changed.path);
                continue;
            }
            if let Some(old_path) = &changed.old_path {
                origins.entry(old_path.clone()).or_default();
            }
            origins.insert(changed.path, changed.old_path);
        }

        let base = own.export(own.base, origins.keys())?;
        let now = own.files(origins.keys())?;
        let namesakes = Namesakes::among(origins.keys());
        let find = |root: &Path, path: &str| namesakes.find(root, path, store.checkpoints.limits.file);
        let keep = |found| Ok::<_, Error>(store.keep(&found)?.map(Version::as_in_git));
        for (path, origin) in origins {
            match (find(base.path(), &path), find(now.root_of(&path), &path)) {
                (Found::Opaque, _) | (_, Found::Opaque) => work.left_out.push(path),
                (base, now) => {
                    work.files.push(WorkFile { home: path.clone(), path, base: keep(base)?, now: keep(now)?, origin })
                }
            }
        }

        let lost =
            |file: &WorkFile| file.base.is_some() && file.base != file.now && !self.project.join(&file.path).exists();
        if work.files.iter().any(lost) {
            project.base = own.base;
            let index = project.index()?;
            let renames = project.changed()?.into_iter().filter_map(|change| Some((change.old_path?, change.path)));
            let mut renames: HashMap<_, _> = renames.collect();
            for file in work.files.iter_mut().filter(|file| lost(file)) {
                if project.is_left_out(&index, &file.path) {
                    return Err(Error::conflict(text!("outside-sparse-checkout", path = file.path)));
                }
                if let Some(renamed) = renames.remove(&file.path).filter(|_| file.now.is_some()) {
                    file.home = renamed;
                }
            }
        }
        Ok(work)
    }
}

impl Work {
    /// Each path that the work's files may have in the project.
    pub fn paths(&self) -> impl Iterator<Item = &String> {
        self.files.iter().flat_map(|file| [&file.path, &file.home])
    }
}
