//! Git's rules for what is ignored, judged in this process. No program runs for it.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use git2::{Config, ConfigLevel, Repository};
use ignore::gitignore::{Gitignore, GitignoreBuilder};

use crate::file;
use crate::repository::{Tracked, git_folder_of, read_tracked};

const MAX_RULE_FILE_BYTES: u64 = 4 << 20;
/// Git's patterns know these classes of characters, and `ignore`'s do not.
const CLASSES: &[(&str, &str)] = &[
    ("[:alnum:]", "0-9A-Za-z"),
    ("[:alpha:]", "A-Za-z"),
    ("[:blank:]", " \t"),
    ("[:digit:]", "0-9"),
    ("[:lower:]", "a-z"),
    ("[:space:]", " \t"),
    ("[:upper:]", "A-Z"),
    ("[:xdigit:]", "0-9A-Fa-f"),
];

/// The rules that hold for the entries of one folder.
#[derive(Clone, Default)]
pub(crate) struct Rules {
    work_tree: Option<Arc<WorkTree>>,
    /// The nearest file of patterns comes last, and wins.
    patterns: Vec<Arc<Gitignore>>,
    scope: Scope,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Scope {
    #[default]
    ByPatterns,
    /// The folder is ignored, and was entered for its tracked files.
    TrackedOnly,
    /// The folder is ignored, and was asked for by name.
    Everything,
}

struct WorkTree {
    top: PathBuf,
    ignores_case: bool,
    /// Read when a pattern first matches.
    tracked: OnceLock<Tracked>,
}

impl Rules {
    /// The rules within `start`. Nothing above a repository counts, nor above a `project` that is part of none.
    pub fn within(project: &Path, start: &Path) -> Self {
        let project = if start.starts_with(project) { project } else { start };
        let is_top = |folder: &&Path| folder.join(".git").exists();
        let top = project.ancestors().find(is_top).unwrap_or(project);
        let mut rules = Self::default().enter(top, is_top(&top));
        for folder in steps(top, project) {
            rules = rules.enter(folder, false);
        }
        // A project that a repository ignores whole, as one of dotfiles does, is no part of that repository.
        if rules.scope == Scope::TrackedOnly && !rules.tracks(project, true) {
            rules = Self::default().enter(project, false);
        }
        for folder in steps(project, start) {
            rules = rules.enter(folder, is_top(&folder));
            if rules.scope == Scope::TrackedOnly {
                rules.scope = Scope::Everything;
            }
        }
        rules
    }

    /// The rules within `folder`, which is one of the entries that these rules hold for. `is_top` says that it has a `.git`.
    pub fn enter(&self, folder: &Path, is_top: bool) -> Self {
        let mut rules = if is_top { Self::of_repository(folder) } else { self.clone() };
        if !is_top && self.matches(folder, true) {
            rules.scope = Scope::TrackedOnly;
        }
        if rules.scope == Scope::ByPatterns {
            rules.add(folder, &folder.join(".gitignore"));
        }
        rules
    }

    pub fn ignore(&self, path: &Path, is_folder: bool) -> bool {
        self.matches(path, is_folder) && !self.tracks(path, is_folder)
    }

    fn of_repository(top: &Path) -> Self {
        let git_folder = git_folder_of(top);
        let shared = read(&git_folder.join("commondir")).map(|name| git_folder.join(name.trim_end()));
        let shared = shared.unwrap_or(git_folder);
        let config = config_of(top, &shared).ok();
        let ignores_case = config.as_ref().is_some_and(|config| config.get_bool("core.ignorecase").unwrap_or(false));
        let global = config.and_then(|config| config.get_path("core.excludesfile").ok()).or_else(default_excludes);

        let work_tree = WorkTree { top: top.into(), ignores_case, tracked: OnceLock::new() };
        let mut rules = Self { work_tree: Some(work_tree.into()), ..Self::default() };
        let files = global.map(|global| top.join(global)).into_iter().chain([shared.join("info/exclude")]);
        // Git follows a link to one of these, though not to a `.gitignore`.
        for file in files.filter_map(|file| tiller_io::canonicalize(file).ok()) {
            rules.add(top, &file);
        }
        rules
    }

    fn add(&mut self, folder: &Path, file: &Path) {
        let Some(text) = read(file) else { return };
        let mut builder = GitignoreBuilder::new(folder);
        builder.case_insensitive(self.work_tree.as_ref().is_some_and(|tree| tree.ignores_case)).ok();
        builder.allow_unclosed_class(false);
        for line in text.trim_start_matches('\u{feff}').lines() {
            // For git too, a pattern that is malformed matches nothing.
            builder.add_line(None, &as_glob(line)).ok();
        }
        self.patterns.extend(builder.build().ok().map(Arc::new));
    }

    fn matches(&self, path: &Path, is_folder: bool) -> bool {
        match self.scope {
            Scope::ByPatterns => {
                let mut verdicts = self.patterns.iter().rev().map(|patterns| patterns.matched(path, is_folder));
                verdicts.find(|verdict| !verdict.is_none()).is_some_and(|verdict| verdict.is_ignore())
            }
            Scope::TrackedOnly => true,
            Scope::Everything => false,
        }
    }

    /// A folder counts as tracked if it holds a tracked file, or is a submodule.
    fn tracks(&self, path: &Path, is_folder: bool) -> bool {
        let Some(tree) = &self.work_tree else { return false };
        let Ok(inside) = path.strip_prefix(&tree.top) else { return false };
        let tracked = tree.tracked.get_or_init(|| read_tracked(&tree.top));
        let mut name = inside.iter().map(|part| part.as_encoded_bytes()).collect::<Vec<_>>().join(&b'/');
        if tracked.contains_key(&name) {
            return true;
        }
        name.push(b'/');
        is_folder && tracked.range(name.clone()..).next().is_some_and(|(first, _)| first.starts_with(&name))
    }
}

/// The folders that lead from `outer` down to `inner`, which is the last of them.
fn steps<'a>(outer: &Path, inner: &'a Path) -> impl Iterator<Item = &'a Path> + use<'a> {
    inner.ancestors().take_while(|folder| *folder != outer).collect::<Vec<_>>().into_iter().rev()
}

fn read(path: &Path) -> Option<String> {
    let mut bytes = Vec::new();
    file::open(path).ok()?.take(MAX_RULE_FILE_BYTES).read_to_end(&mut bytes).ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

/// Only an open repository knows its conditional includes, but libgit2 cannot open every format.
fn config_of(top: &Path, git_folder: &Path) -> Result<Config, git2::Error> {
    let mut config = Repository::open(top).and_then(|repository| repository.config()).or_else(|_| {
        let mut config = Config::open_default()?;
        config.add_file(&git_folder.join("config"), ConfigLevel::Local, true).map(|()| config)
    })?;
    if let Some(global) = std::env::var_os("GIT_CONFIG_GLOBAL") {
        config.add_file(global.as_ref(), ConfigLevel::Global, true).ok();
    }
    Ok(config)
}

fn default_excludes() -> Option<PathBuf> {
    let chosen = std::env::var_os("XDG_CONFIG_HOME").filter(|folder| !folder.is_empty()).map(PathBuf::from);
    Some(chosen.or_else(|| Some(std::env::home_dir()?.join(".config")))?.join("git/ignore"))
}

/// A pattern of git's in the syntax of `ignore`, to which braces are no ordinary characters.
fn as_glob(line: &str) -> String {
    let mut glob = String::new();
    let mut is_escaped = false;
    for letter in line.chars() {
        if matches!(letter, '{' | '}') && !is_escaped {
            glob.push('\\');
        }
        is_escaped = letter == '\\' && !is_escaped;
        glob.push(letter);
    }
    if !glob.contains("[:") {
        return glob;
    }
    CLASSES.iter().fold(glob, |glob, (class, range)| glob.replace(class, range))
}
