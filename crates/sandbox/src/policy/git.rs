//! Which parts of a git repository make git run programs.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use super::resolve::resolve;
use crate::{
    disk::{entries, read_text},
    git::tracked_hook_folder,
};

/// Git's own limit on nested includes; it serves for nested submodules too.
const MOST_DEPTH: usize = 10;

pub(crate) struct Repository {
    pub work_tree: PathBuf,
    /// Holds `HEAD` and the index.
    pub git_dir: PathBuf,
    /// Holds objects, hooks and config. The same as `git_dir`, but for a linked worktree.
    pub common_dir: PathBuf,
}

impl Repository {
    /// The repository whose work tree is exactly this folder.
    pub fn at(work_tree: &Path) -> Option<Self> {
        let dot_git = resolve(&work_tree.join(".git"))?;
        let git_dir = if dot_git.is_dir() {
            dot_git
        } else {
            resolve(&work_tree.join(read_text(&dot_git)?.strip_prefix("gitdir:")?.trim()))?
        };
        let worktrees = git_dir.parent().filter(|parent| parent.ends_with("worktrees"));
        let linked = worktrees.filter(|folder| *folder != work_tree && git_dir.join("commondir").is_file());
        let common_dir = linked.and_then(Path::parent).filter(|folder| folder.join("config").is_file());
        let common_dir = common_dir.unwrap_or(&git_dir).to_owned();
        git_dir.join("HEAD").exists().then(|| Self { work_tree: work_tree.into(), git_dir, common_dir })
    }

    /// Whether `.git` is the git folder itself, and neither a link nor a file that names it.
    pub fn has_own_git_folder(&self) -> bool {
        self.git_dir == self.work_tree.join(".git")
    }

    /// Whether it was made by `git worktree add`.
    pub fn is_linked(&self) -> bool {
        self.git_dir != self.common_dir
    }

    /// The work tree that a linked one was added to. A bare repository stands for its own.
    pub fn main_checkout(&self) -> PathBuf {
        if !self.is_linked() {
            return self.work_tree.clone();
        }
        let around = self.common_dir.parent().filter(|_| self.common_dir.ends_with(".git")).map(Path::to_owned);
        let of_submodule = || {
            let named = values(&self.common_dir.join("config"), "core", "worktree").pop()?;
            resolve(&self.common_dir.join(named))
        };
        around.or_else(of_submodule).unwrap_or_else(|| self.common_dir.clone())
    }

    /// Whether the git folder names this work tree in turn. A command can write a `.git` file that
    /// points anywhere, so that alone must not make another repository writable.
    pub fn points_back(&self) -> bool {
        let leads_to = |link: &str, to: &Path| resolve(&self.git_dir.join(link.trim())).is_some_and(|end| end == to);
        let of_worktree = read_text(&self.git_dir.join("gitdir"));
        let mut of_submodule = values(&self.git_dir.join("config"), "core", "worktree").into_iter();
        of_worktree.is_some_and(|link| leads_to(&link, &self.work_tree.join(".git")))
            || of_submodule.any(|link| leads_to(&link, &self.work_tree))
    }

    /// The folders that hold hooks and config: this repository's, and its submodules'.
    pub fn stores(&self) -> Vec<PathBuf> {
        let mut stores = vec![self.common_dir.clone()];
        for git_dir in self.worktrees().iter().chain([&self.common_dir]) {
            submodule_stores(&git_dir.join("modules"), MOST_DEPTH, &mut stores);
        }
        stores
    }

    /// The git folders of the linked worktrees.
    pub fn worktrees(&self) -> Vec<PathBuf> {
        entries(&self.common_dir.join("worktrees")).map(|(folder, _)| folder).collect()
    }

    /// The worktrees that git would not prune. Nobody runs git in one that is gone, such as in an earlier sandbox's
    /// `/tmp`.
    pub fn live_worktrees(&self) -> Vec<PathBuf> {
        let is_gone = |folder: &PathBuf| {
            let is_missing = |link: String| !folder.join(link.trim()).exists();
            !folder.join("locked").exists() && read_text(&folder.join("gitdir")).is_some_and(is_missing)
        };
        self.worktrees().into_iter().filter(|folder| !is_gone(folder)).collect()
    }

    /// The config files of this repository, its submodules and its worktrees. Some may not exist.
    pub fn config_files(&self) -> Vec<PathBuf> {
        let stores = self.stores();
        let mut files: Vec<_> = stores.iter().map(|store| store.join("config")).collect();
        if self.has_worktree_config() {
            files.extend(stores.iter().chain(&self.worktrees()).map(|folder| folder.join("config.worktree")));
        }
        files
    }

    /// Whether git reads a `config.worktree` where it finds one.
    pub fn has_worktree_config(&self) -> bool {
        !values(&self.common_dir.join("config"), "extensions", "worktreeconfig").is_empty()
    }

    /// Whether its own config names a hook folder, and not only the person's.
    pub fn names_hook_folder(&self) -> bool {
        !values(&self.common_dir.join("config"), "core", "hookspath").is_empty()
    }

    /// What config and hooks bring in from elsewhere, often from the work tree.
    pub fn referenced(&self, user_home: Option<&Path>) -> Referenced {
        let mut configs = vec![self.common_dir.join("config"), self.git_dir.join("config.worktree")];
        configs.extend(personal_configs(user_home));
        let mut found =
            Referenced { files: included_by(&configs, user_home).into_iter().collect(), hook_folders: Vec::new() };
        for config in configs.iter().chain(&found.files) {
            let hooks = values(config, "core", "hookspath");
            let named = hooks.iter().filter_map(|path| locate(&self.work_tree, path, user_home));
            found.hook_folders.extend(named.map(|folder| tracked_hook_folder(&folder).to_owned()));
        }
        found.hook_folders.extend(resolve(&self.common_dir.join("hooks")));
        let hooks = found.hook_folders.iter().flat_map(|folder| entries(folder));
        let links = hooks.filter(|(_, kind)| kind.is_symlink());
        found.files.extend(links.filter_map(|(link, _)| resolve(&link)));
        // Hooks kept in the root itself cannot be told from the project.
        found.hook_folders.retain(|folder| !self.work_tree.starts_with(folder));
        found
    }
}

pub(crate) struct Referenced {
    pub hook_folders: Vec<PathBuf>,
    /// Included config files, and the scripts that hooks link to.
    pub files: Vec<PathBuf>,
}

/// The person's own config files. Some may not exist.
pub(super) fn personal_configs(user_home: Option<&Path>) -> impl Iterator<Item = PathBuf> {
    user_home.into_iter().flat_map(|home| [".gitconfig", ".config/git/config"].map(|name| home.join(name)))
}

/// The files that these configs include, under any condition and at any depth.
pub(super) fn included_by(configs: &[PathBuf], user_home: Option<&Path>) -> BTreeSet<PathBuf> {
    let mut included = BTreeSet::new();
    let mut unread = configs.to_vec();
    for _ in 0..MOST_DEPTH {
        for config in std::mem::take(&mut unread) {
            let folder = config.parent().unwrap_or(&config);
            for file in values(&config, "include", "path").iter().filter_map(|path| locate(folder, path, user_home)) {
                if included.insert(file.clone()) {
                    unread.push(file);
                }
            }
        }
    }
    included
}

/// Resolves a path in a config, which starts at `base` or at `~`.
fn locate(base: &Path, value: &str, user_home: Option<&Path>) -> Option<PathBuf> {
    match value.strip_prefix("~/") {
        Some(rest) => resolve(&user_home?.join(rest)),
        None => resolve(&base.join(value)),
    }
}

fn submodule_stores(folder: &Path, depth: usize, stores: &mut Vec<PathBuf>) {
    let folders = entries(folder).filter(|(_, kind)| kind.is_dir());
    for (path, _) in folders.take_while(|_| depth > 0) {
        if path.join("config").is_file() {
            stores.push(path.clone());
            submodule_stores(&path.join("modules"), depth - 1, stores);
        } else {
            submodule_stores(&path, depth - 1, stores);
        }
    }
}

/// Every value of a key, in the sections whose names begin with `section`.
fn values(config: &Path, section: &str, key: &str) -> Vec<String> {
    let text = read_text(config).unwrap_or_default();
    let mut inside = false;
    let value_on = |line: &str| {
        let mut line = line.trim();
        if let Some((header, rest)) = line.strip_prefix('[').and_then(|line| line.split_once(']')) {
            inside = header.to_ascii_lowercase().starts_with(section);
            line = rest;
        }
        let (name, value) = line.split_once('=')?;
        let value = match value.trim().strip_prefix('"') {
            Some(quoted) => quoted.split('"').next(),
            None => value.split(['#', ';']).next().map(str::trim),
        };
        value.filter(|_| inside && name.trim().eq_ignore_ascii_case(key)).map(str::to_owned)
    };
    text.lines().filter_map(value_on).collect()
}
