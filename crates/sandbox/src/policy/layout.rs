//! A policy applied to the disk as it is now: the list of paths that a sandbox enforces.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

use super::{
    Policy,
    git::{Repository, included_by, personal_configs},
    resolve,
    survey::Survey,
};
use crate::{git::HookCopies, scratch::ScratchKind};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Rule {
    Writable,
    /// Visible, though a folder around it may not be.
    Readable,
    /// A write succeeds, but only in the project's layer: the person's own file stays as it is.
    Layered,
    /// Writable within, but it cannot be moved or removed.
    Pinned,
    /// Read-only within a writable folder.
    Frozen,
    Hidden,
    /// Hidden, but as an empty file where that can be done: tools give up on settings that they
    /// may not open.
    Blank,
}

/// An entry that no mount can hold, because it is a link or must stay missing. It is put back
/// after each command.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Fixture {
    pub path: PathBuf,
    pub link: Option<PathBuf>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Layout {
    /// A folder sorts before what it holds, and the later rule wins. A path may not exist.
    pub rules: BTreeMap<PathBuf, Rule>,
    pub fixtures: Vec<Fixture>,
    /// What git would read from its own folder, were it there; `true` for a folder.
    pub vacancies: Vec<(PathBuf, bool)>,
    /// The frozen hook folders of work trees. Where the system can mount one, a writable copy takes the place of each.
    pub copied: Vec<PathBuf>,
    /// The read-only mounts that the person's approval makes writable: the checkout around the workspace.
    pub gated: Vec<PathBuf>,
    /// The config files that git reads here, which may hold credentials. A path may not exist.
    pub git_configs: BTreeSet<PathBuf>,
    /// Where each repository keeps the git folders of its worktrees. A path may not exist.
    pub worktree_folders: BTreeSet<PathBuf>,
}

impl Layout {
    /// Reads the disk, and changes nothing on it.
    pub fn of(policy: &Policy) -> Self {
        let mut layout = Self::default();
        let survey = Survey::of(policy);
        let repositories: Vec<_> = survey.work_trees.iter().filter_map(|folder| Repository::at(folder)).collect();

        layout.rules.extend(policy.credentials.iter().map(|path| (path.clone(), Rule::Blank)));
        let matched = survey.secrets.iter().filter_map(|path| resolve(path));
        layout.rules.extend(policy.secrets.iter().cloned().chain(matched).map(|path| (path, Rule::Hidden)));

        let own = if policy.scratch_overlay().is_some() { Rule::Layered } else { Rule::Writable };
        let open = if policy.read_only && own == Rule::Writable { Rule::Readable } else { own };
        for root in policy.roots() {
            let is_withheld = policy.withholds(root) || (policy.git_only && *root == policy.workspace);
            layout.rules.entry(root.clone()).or_insert(if is_withheld { Rule::Readable } else { open });
        }
        let is_gated = layout.add_checkouts(policy, open);
        for path in policy.only.iter().flatten().filter(|path| path.exists() && !policy.is_secret(path)) {
            layout.rules.entry(path.clone()).or_insert(open);
        }
        layout.rules.extend(policy.own_folders().map(|folder| (folder.clone(), own)));
        if let Some(ScratchKind::CopyOf(original)) = &policy.scratch {
            layout.rules.insert(original.clone(), Rule::Readable);
        }
        layout.rules.extend(policy.outputs.clone().map(|folder| (folder, Rule::Readable)));
        layout.drop_needless_masks();

        let hidden = layout.rules.iter().filter(|(_, rule)| matches!(rule, Rule::Hidden | Rule::Blank));
        for path in hidden.map(|(path, _)| path.clone()).filter(|path| path.exists()).collect::<Vec<_>>() {
            layout.pin_folders_around(&path, Path::new(""));
        }
        for path in &policy.startup {
            if !layout.rules.contains_key(path) {
                layout.freeze_or_keep_missing(path, Path::new(""));
            }
        }
        for repository in &repositories {
            layout.protect(repository, policy.user_home.as_deref());
        }
        if is_gated {
            layout.gate(&policy.checkout);
        }
        layout.add_git_configs(policy, &repositories);
        layout
    }

    fn add_git_configs(&mut self, policy: &Policy, repositories: &[Repository]) {
        let user_home = policy.user_home.as_deref();
        let own: Vec<_> = repositories.iter().flat_map(Repository::config_files).collect();
        let shared: Vec<_> = personal_configs(user_home).chain(["/etc/gitconfig".into()]).collect();
        let included = included_by(&[&own[..], &shared].concat(), user_home);
        let others = shared.iter().filter_map(|path| resolve(path)).chain(included);
        // A copy in the place of one of the project's files would look like an edit, and could be committed.
        let is_project_file = |path: &PathBuf| {
            path.starts_with(&policy.checkout)
                && !repositories.iter().any(|repository| path.starts_with(&repository.common_dir))
        };
        let all = own.iter().filter_map(|path| resolve(path)).chain(others.filter(|path| !is_project_file(path)));
        self.git_configs = all.filter(|path| !policy.is_secret(path)).collect();
    }

    /// The rule that holds at a path.
    pub fn rule_at(&self, path: &Path) -> Option<Rule> {
        path.ancestors().find_map(|folder| self.rules.get(folder)).copied()
    }

    pub fn is_copied(&self, path: &Path) -> bool {
        self.copied.iter().any(|folder| path.starts_with(folder))
    }

    pub fn is_writable(&self, path: &Path) -> bool {
        matches!(self.rule_at(path), Some(Rule::Writable | Rule::Pinned))
    }

    pub fn is_gated(&self, path: &Path) -> bool {
        let mount = path.ancestors().find(|folder| self.rules.contains_key(*folder));
        mount.is_some_and(|mount| self.gated.iter().any(|gated| gated == mount))
    }

    /// Adds what git needs beyond the workspace. Tells whether the checkout was added as writable only so that it
    /// is protected like a workspace, and must be [gated](Self::gate) after that.
    fn add_checkouts(&mut self, policy: &Policy, open: Rule) -> bool {
        let rule = if policy.only.is_some() { Rule::Readable } else { open };
        let is_added = !self.rules.contains_key(&policy.checkout) && !self.is_writable(&policy.checkout);
        if is_added {
            self.rules.insert(policy.checkout.clone(), rule);
            self.pin_folders_around(&policy.workspace, &policy.checkout);
        }
        if let Some(folder) = policy.git_folder().filter(|folder| is_added || !self.is_writable(folder)) {
            self.rules.entry(folder).or_insert(rule);
        }
        // Hooks and links lead there, and it may lie in a folder that the sandbox replaces, such as `/tmp`.
        if self.rule_at(&policy.main_checkout).is_none() {
            self.rules.insert(policy.main_checkout.clone(), Rule::Readable);
        }
        is_added && rule == Rule::Writable
    }

    /// Makes a writable folder read-only until the person approves, with the folders that are pinned in it.
    fn gate(&mut self, root: &Path) {
        let is_part = |path: &&PathBuf| {
            let mut rules = path.ancestors().filter_map(|folder| self.rules.get_key_value(folder));
            rules.find(|(_, rule)| **rule != Rule::Pinned).is_some_and(|(folder, _)| folder == root)
        };
        self.gated = self.rules.keys().filter(is_part).cloned().collect();
        for path in &self.gated {
            self.rules.insert(path.clone(), if path == root { Rule::Readable } else { Rule::Frozen });
        }
    }

    fn drop_needless_masks(&mut self) {
        let masks = |rule| matches!(rule, Some(Rule::Hidden | Rule::Blank));
        let all = self.clone();
        self.rules.retain(|path, rule| !(masks(Some(*rule)) && masks(path.parent().and_then(|up| all.rule_at(up)))));
    }

    fn protect(&mut self, repository: &Repository, user_home: Option<&Path>) {
        let top = &repository.work_tree;
        let dot_git = top.join(".git");
        if dot_git.is_dir() {
            self.keep_link(&dot_git);
        } else {
            self.freeze(&dot_git, top);
        }
        let referenced = repository.referenced(user_home);
        for folder in &referenced.hook_folders {
            self.copy_hooks(folder, repository);
        }
        let stores = repository.stores();
        let worktrees = repository.live_worktrees();
        for store in &stores {
            self.freeze_or_fill(store.join("config"), false, top);
            self.freeze_or_fill(store.join("hooks"), true, top);
            // This file would send git to another folder for its config and hooks.
            let path = store.join("commondir");
            if self.is_writable(&path) {
                self.fixtures.push(Fixture { path, link: None });
            }
        }
        self.worktree_folders.insert(repository.common_dir.join("worktrees"));
        for worktree in &worktrees {
            self.freeze(&worktree.join("commondir"), top);
            self.freeze(&worktree.join("gitdir"), top);
        }
        if repository.has_worktree_config() {
            for folder in stores.iter().chain(&worktrees) {
                self.freeze_or_fill(folder.join("config.worktree"), false, top);
            }
        }
        for path in referenced.hook_folders.iter().chain(&referenced.files) {
            self.freeze_or_keep_missing(path, top);
        }
    }

    /// A switch of branch has to change a tracked hook folder, or to fill one that this branch lacks.
    fn copy_hooks(&mut self, folder: &Path, repository: &Repository) {
        let Ok(inside) = folder.strip_prefix(&repository.work_tree) else { return };
        let has_place =
            folder.is_dir() || (repository.names_hook_folder() && folder.parent().is_some_and(Path::is_dir));
        // A copy would hold a secret file before its mask is there.
        let holds_secret = self.rules.keys().any(|path| path.starts_with(folder) && self.rules[path] == Rule::Hidden);
        let is_tracked =
            !holds_secret && inside.iter().all(|part| part != ".git") && !folder.starts_with(&repository.common_dir);
        if cfg!(target_os = "linux")
            && is_tracked
            && has_place
            && self.is_writable(folder)
            && HookCopies::can_copy(folder)
        {
            self.freeze_or_fill(folder.into(), true, &repository.work_tree);
            self.copied.push(folder.into());
        }
    }

    fn freeze_or_fill(&mut self, path: PathBuf, is_folder: bool, top: &Path) {
        if self.is_writable(&path) && fs::symlink_metadata(&path).is_err() {
            self.vacancies.push((path.clone(), is_folder));
        }
        self.freeze(&path, top);
    }

    /// Freezes a path outside git's own folder, where a placeholder would show. One that is missing stays so.
    fn freeze_or_keep_missing(&mut self, path: &Path, top: &Path) {
        if self.is_writable(path) && fs::symlink_metadata(path).is_err() {
            self.fixtures.push(Fixture { path: path.into(), link: None });
        }
        self.freeze(path, top);
    }

    fn freeze(&mut self, path: &Path, top: &Path) {
        self.keep_link(path);
        if let Some(path) = resolve(path).filter(|path| self.is_writable(path) && !top.starts_with(path)) {
            self.pin_folders_around(&path, top);
            self.rules.insert(path, Rule::Frozen);
        }
    }

    fn keep_link(&mut self, path: &Path) {
        if let Some(target) = path.read_link().ok().filter(|_| self.is_writable(path)) {
            self.fixtures.push(Fixture { path: path.into(), link: Some(target) });
        }
    }

    /// Pins the folders around `path`, so that no command can move one aside and make another. `top` itself stays free
    /// to move.
    fn pin_folders_around(&mut self, path: &Path, top: &Path) {
        for folder in path.ancestors().skip(1).take_while(|folder| *folder != top) {
            if self.is_writable(folder) && folder.is_dir() {
                self.rules.entry(folder.into()).or_insert(Rule::Pinned);
            }
        }
    }
}
