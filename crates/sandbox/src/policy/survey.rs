//! Looks through a workspace and its checkouts for what needs protecting.

use std::{
    collections::VecDeque,
    path::{Path, PathBuf},
};

use super::Policy;
use crate::disk::entries;

/// Repositories are looked for this deep, and in so many folders. Secrets are looked for everywhere.
const REPOSITORY_DEPTH: usize = 4;
const REPOSITORY_FOLDERS: usize = 2_000;
/// Huge, and filled by tools.
const SKIPPED: &[&str] = &[".git", ".venv", "node_modules", "target"];

#[derive(Default)]
pub(super) struct Survey {
    /// Folders that hold a `.git`.
    pub work_trees: Vec<PathBuf>,
    /// Paths that match a secret pattern.
    pub secrets: Vec<PathBuf>,
}

impl Survey {
    pub fn of(policy: &Policy) -> Self {
        let mut found = Self { work_trees: policy.roots().cloned().collect(), ..Self::default() };
        found.search(policy, &policy.workspace);
        if policy.checkout != policy.workspace {
            found.work_trees.push(policy.checkout.clone());
            found.search(policy, &policy.checkout);
        }
        if policy.main_checkout != policy.checkout && !policy.patterns.is_empty() {
            // Commands cannot write there, so only its secrets matter.
            let mut main = Self::default();
            main.search(policy, &policy.main_checkout);
            found.secrets.extend(main.secrets);
        }
        found
    }

    fn search(&mut self, policy: &Policy, top: &Path) {
        let mut queue = VecDeque::from([(top.to_owned(), 0)]);
        let mut seen = 0;
        while let Some((folder, depth)) = queue.pop_front() {
            seen += 1;
            if policy.patterns.is_empty() && (depth > REPOSITORY_DEPTH || seen > REPOSITORY_FOLDERS) {
                break;
            }
            for (path, kind) in entries(&folder) {
                let name = path.file_name().unwrap_or_default();
                if name == ".git" && depth > 0 {
                    self.work_trees.push(folder.clone());
                } else if !policy.patterns.is_empty() && policy.matches_pattern(&path) {
                    self.secrets.push(path);
                } else if kind.is_dir() && !SKIPPED.iter().any(|skip| name == *skip) && path != policy.workspace {
                    queue.push_back((path, depth + 1));
                }
            }
        }
    }
}
