//! Which of the person's folders get a layer, and what stays read-only within them.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

use rustix::fs::Access;

use crate::{
    Environment, Policy,
    disk::entries,
    policy::Rule,
    system::os::mount_table::MountTable,
    toolchains::{TOOL_FOLDERS, ToolSettings},
};

/// Each entry of a folder that is treated one by one costs a mount, and so time at every start.
const MOST_ENTRIES: usize = 300;
/// Folders that are never layered as a whole: they hold the system's libraries and settings, or are private already.
const SYSTEM_FOLDERS: &[&str] =
    &["/", "/etc", "/lib", "/lib64", "/run", "/tmp", "/usr", "/usr/lib", "/usr/lib64", "/var", "/var/tmp"];
/// Nothing in these is layered, unless it lies in the home folder.
const VOLATILE_FOLDERS: &[&str] = &["/dev", "/proc", "/run", "/sys", "/tmp", "/var/tmp"];
/// What `npm install --global` and `corepack enable` write where Node's prefix is `/usr`.
const SYSTEM_TOOL_FOLDERS: &[&str] = &["/usr/bin", "/usr/lib/node_modules", "/usr/share/man"];
/// WSL puts dozens of folders of Windows on `PATH`.
const FOREIGN_FILE_SYSTEMS: &[&str] = &["9p", "drvfs"];

#[derive(Default)]
pub(super) struct Folders {
    /// `Layered` or `Readable`. The paths are resolved, and exist.
    pub rules: BTreeMap<PathBuf, Rule>,
    /// The layered folders that have mounts beneath them. The kernel lets no user namespace look under a mount, so
    /// their overlays lie on empty stand-ins of their entries, and each entry has a rule of its own.
    pub skeletons: BTreeSet<PathBuf>,
}

impl Folders {
    /// `own_code` is what the supervisor runs or loads. It installs the seccomp filter, so no command may change that.
    pub fn find(environment: &Environment, policy: &Policy, settings: &ToolSettings, own_code: Vec<PathBuf>) -> Self {
        let mut folders = Self::default();
        let Some(home) = policy.user_home.as_deref() else { return folders };
        let finder = Finder { policy, home, project: policy.main_checkout(), mounts: MountTable::read() };
        if !finder.may_layer(home) {
            return folders;
        }
        folders.rules.insert(home.into(), Rule::Layered);
        folders.rules.extend(finder.own_folders().map(|folder| (folder, Rule::Readable)));
        for folder in finder.tool_folders(environment, settings) {
            folders.layer(folder);
        }
        let kept = policy.startup.iter().filter(|path| !path.ends_with("bin")).cloned();
        let kept: BTreeSet<_> = kept.chain(own_code).collect();
        for path in kept.into_iter().filter(|path| path.exists()) {
            folders.keep_read_only(path);
        }
        folders.split_at_mounts(&finder);
        folders
    }

    pub fn layered(&self) -> impl Iterator<Item = &PathBuf> {
        self.rules.iter().filter(|(_, rule)| **rule == Rule::Layered).map(|(path, _)| path)
    }

    /// Makes a folder read-only that cannot have an overlay after all.
    pub fn give_up(&mut self, folder: &Path) {
        self.rules.remove(folder);
        self.keep_read_only(folder.into());
    }

    fn is_layered(&self, path: &Path) -> bool {
        path.ancestors().find_map(|folder| self.rules.get(folder)) == Some(&Rule::Layered)
    }

    fn layer(&mut self, folder: PathBuf) {
        self.rules.remove(&folder);
        if !self.is_layered(&folder) {
            self.rules.insert(folder, Rule::Layered);
        }
    }

    fn keep_read_only(&mut self, path: PathBuf) {
        if self.is_layered(&path) {
            self.rules.insert(path, Rule::Readable);
        }
    }

    fn split_at_mounts(&mut self, finder: &Finder) {
        let mut unchecked: Vec<_> = self.layered().cloned().collect();
        while let Some(folder) = unchecked.pop() {
            if !finder.mounts.has_mounts_beneath(&folder) {
                continue;
            }
            let inside: Vec<_> = entries(&folder).collect();
            if inside.len() > MOST_ENTRIES {
                self.give_up(&folder);
                continue;
            }
            for (path, kind) in inside {
                if self.rules.contains_key(&path) || !(kind.is_dir() || kind.is_file()) {
                    continue;
                }
                let rule = if finder.may_layer(&path) { Rule::Layered } else { Rule::Readable };
                unchecked.extend((rule == Rule::Layered).then(|| path.clone()));
                self.rules.insert(path, rule);
            }
            self.skeletons.insert(folder);
        }
    }
}

struct Finder<'a> {
    policy: &'a Policy,
    home: &'a Path,
    project: &'a Path,
    mounts: MountTable,
}

impl Finder<'_> {
    fn may_layer(&self, folder: &Path) -> bool {
        let is_volatile = VOLATILE_FOLDERS.iter().any(|volatile| folder.starts_with(volatile));
        let is_foreign = self.mounts.around(folder).is_some_and(|mount| FOREIGN_FILE_SYSTEMS.contains(&&*mount.kind));
        !is_system_folder(folder)
            && (folder.starts_with(self.home) || !(is_volatile || is_foreign))
            && !folder.starts_with(self.project)
            && !self.policy.commands_write(folder)
            && !self.policy.is_secret(folder)
            && folder.is_dir()
            && rustix::fs::access(folder, Access::WRITE_OK).is_ok()
    }

    /// Documents and other projects. A write to them must fail, and not seem to succeed.
    fn own_folders(&self) -> impl Iterator<Item = PathBuf> {
        let folders = entries(self.home).filter(|(path, kind)| kind.is_dir() && !is_dotted(path));
        folders.map(|(path, _)| path).take(MOST_ENTRIES)
    }

    /// Sorted, so that a folder comes before those in it.
    fn tool_folders(&self, environment: &Environment, settings: &ToolSettings) -> BTreeSet<PathBuf> {
        let links = entries(self.home).filter(|(path, kind)| kind.is_symlink() && is_dotted(path));
        let named = (links.map(|(path, _)| path))
            .chain(TOOL_FOLDERS.home_folders.iter().map(|name| self.home.join(name)))
            .chain(TOOL_FOLDERS.named_by(environment))
            .chain(settings.folders.iter().cloned())
            .chain(environment.search_path().flat_map(|folder| self.installed_beside(folder)));
        let resolved = named.filter_map(|folder| folder.canonicalize().ok());
        resolved.filter(|folder| !self.home.starts_with(folder) && self.may_layer(folder)).collect()
    }

    /// Where a tool installs things, given a folder on `PATH`.
    fn installed_beside(&self, folder: PathBuf) -> Vec<PathBuf> {
        let Ok(folder) = folder.canonicalize() else { return Vec::new() };
        let has_prefix = ["bin", "sbin", "shims"].iter().any(|name| folder.ends_with(name));
        match folder.parent().filter(|_| has_prefix) {
            Some(prefix) if is_system_folder(prefix) => SYSTEM_TOOL_FOLDERS.iter().map(PathBuf::from).collect(),
            Some(prefix) if !self.home.starts_with(prefix) && !self.project.starts_with(prefix) => vec![prefix.into()],
            _ => vec![folder],
        }
    }
}

fn is_system_folder(folder: &Path) -> bool {
    SYSTEM_FOLDERS.iter().any(|system| folder == Path::new(system))
}

fn is_dotted(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}
