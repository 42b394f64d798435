//! What may be written and what may not be seen: one value for file tools and for every sandbox.

mod checkout;
mod git;
mod home;
mod identity;
mod layered;
mod layout;
mod resolve;
mod scratch;
mod survey;
mod wsl;

use std::path::{Component, Path, PathBuf};

use globset::{GlobBuilder, GlobMatcher};

use self::{git::Repository, resolve::resolve_from};
pub(crate) use self::{
    layout::{Fixture, Layout, Rule},
    resolve::{MOST_LINKS, resolve},
};
use crate::{
    Environment, Layer, Limits, is_credential,
    lease::{Lease, remove_tree},
    scratch::ScratchKind,
};

/// Stands in the place of a share or a device. No file can have this name on Windows, so to look at it touches nothing.
const UNREACHABLE: &str = "<a network share or a device>";

/// The boundaries of one session. Where they overlap, the one on the longer path holds, so a
/// workspace can lie inside Tiller's hidden home.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Policy {
    pub(crate) workspace: PathBuf,
    checkout: PathBuf,
    main_checkout: PathBuf,
    pub(crate) cache: PathBuf,
    pub(crate) tiller_home: PathBuf,
    pub(crate) layer: Option<Layer>,
    /// The folder of the session's kept outputs.
    pub(crate) outputs: Option<PathBuf>,
    /// The folder of another vendor's agent that works in this sandbox.
    pub(crate) agent_folder: Option<PathBuf>,
    scratch: Option<ScratchKind>,
    pub(crate) limits: Limits,
    pub(crate) user_home: Option<PathBuf>,
    /// Variables that commands get although their names suggest a credential.
    pub(crate) passed: Vec<String>,
    pub(crate) ports: Vec<u16>,
    read_only: bool,
    /// Of the checkout, only its git folder may be written.
    git_only: bool,
    /// If set, all of the workspace that may be written.
    only: Option<Vec<PathBuf>>,
    /// The session's agent may reach only certain hosts.
    has_host_limit: bool,
    writable: Vec<PathBuf>,
    /// Tiller's home, and the paths that the person listed.
    secrets: Vec<PathBuf>,
    patterns: Vec<Pattern>,
    credentials: Vec<PathBuf>,
    pub(crate) startup: Vec<PathBuf>,
}

/// Where a path really leads, and what kind of place that is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Access {
    /// Absolute and free of links. Act on this path and show it, not the one that was asked for.
    pub path: PathBuf,
    pub zone: Zone,
}

/// A place, whatever the mode: a read-only policy's workspace is still `Workspace`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Zone {
    Workspace,
    /// A further folder that the person made writable.
    Writable,
    /// Free to read, but what is written here would later run outside the sandbox.
    Protected,
    /// Neither read nor written.
    Secret,
    Outside,
}

impl Policy {
    /// `cache` is a folder for tools that commands may always write to. It is made when a sandbox first needs it.
    pub fn new(workspace: impl AsRef<Path>, tiller_home: impl AsRef<Path>, cache: impl AsRef<Path>) -> Self {
        let workspace = real(workspace);
        let tiller_home = real(tiller_home);
        let policy = Self {
            checkout: workspace.clone(),
            main_checkout: workspace.clone(),
            workspace,
            cache: real(cache),
            layer: None,
            outputs: None,
            agent_folder: None,
            scratch: None,
            limits: Limits::default(),
            user_home: None,
            passed: Vec::new(),
            ports: Vec::new(),
            read_only: false,
            git_only: false,
            only: None,
            has_host_limit: false,
            writable: Vec::new(),
            secrets: vec![tiller_home.clone()],
            tiller_home,
            patterns: Vec::new(),
            credentials: Vec::new(),
            startup: Vec::new(),
        };
        policy.user_home(std::env::home_dir().as_deref())
    }

    /// A policy with the layer of the workspace's project, and that layer's cache.
    pub fn of_project(workspace: &Path, tiller_home: &Path) -> Self {
        let policy = Self::new(workspace, tiller_home, PathBuf::new());
        let layer = Layer::of_project(&policy);
        Self { cache: layer.cache(), ..policy }.layer(layer)
    }

    /// The home folder that `~` stands for and whose credentials are secret, if not this process's.
    pub fn user_home(mut self, folder: Option<&Path>) -> Self {
        self.user_home = folder.map(real);
        let in_home = |names: &[&str]| -> Vec<PathBuf> {
            let real_in = |home: &PathBuf, name| resolve_from(home.clone(), Path::new(name)).unwrap_or(home.join(name));
            self.user_home.iter().flat_map(|home| names.iter().map(move |name| real_in(home, *name))).collect()
        };
        self.startup = in_home(home::STARTUP);
        self.credentials = in_home(home::CREDENTIALS);
        self.credentials.extend(home::SYSTEM_CREDENTIALS.iter().map(real));
        self.credentials.extend(wsl::credentials());
        self.find_checkouts()
    }

    /// Where the system has overlays, commands then see the person's caches and tools, and write to this layer.
    /// Otherwise the tools that Tiller knows are sent to the cache.
    pub fn layer(mut self, layer: Layer) -> Self {
        self.layer = Some(layer);
        self
    }

    /// Commands may then read this folder of Tiller's home, where the session's long outputs are kept. File tools may
    /// also read a file in a folder beside it, but not list one: whoever knows its name was told it, as a fork was.
    pub fn outputs(self, folder: &Path) -> Self {
        Self { outputs: Some(real(folder)), ..self }
    }

    /// Commands may then write to this folder of Tiller's home. Like the cache, it is no part of any rewind.
    pub fn agent_folder(self, folder: &Path) -> Self {
        Self { agent_folder: Some(real(folder)), ..self }
    }

    /// The folders that commands may write to in every mode.
    pub(crate) fn own_folders(&self) -> impl Iterator<Item = &PathBuf> {
        std::iter::once(&self.cache).chain(&self.agent_folder)
    }

    pub fn limits(mut self, limits: Limits) -> Self {
        self.limits = limits;
        self
    }

    /// Commands get these variables, whatever their names suggest.
    pub fn passing<'a>(mut self, names: impl IntoIterator<Item = &'a String>) -> Self {
        self.passed.extend(names.into_iter().cloned());
        self
    }

    /// Loopback ports that are open with no question. Only Seatbelt goes by them.
    pub fn ports(self, ports: Vec<u16>) -> Self {
        Self { ports, ..self }
    }

    /// Commands may then write only to temporary folders, the cache and the layer.
    pub fn read_only(mut self, read_only: bool) -> Self {
        self.read_only = read_only;
        self
    }

    /// Commands may then write to the git folder, and not to the workspace's files.
    pub fn git_only(mut self, git_only: bool) -> Self {
        self.git_only = git_only;
        self
    }

    /// Nothing is then writable but these paths of the workspace. One that passes a link counts for nothing.
    pub fn only(mut self, paths: Option<&[String]>) -> Self {
        let direct = |path: &String| {
            let spelled: PathBuf = self.workspace.join(path).components().collect();
            Some(real(&spelled)).filter(|path| *path == spelled && path.starts_with(&self.workspace))
        };
        self.only = paths.map(|paths| paths.iter().filter_map(direct).collect());
        self
    }

    /// Says that the agent may reach only certain hosts. Each command's [`crate::Decide`] enforces which.
    pub fn host_limit(mut self, has_host_limit: bool) -> Self {
        self.has_host_limit = has_host_limit;
        self
    }

    /// A plan, and an agent that is held to certain paths or hosts, run nothing outside the sandbox.
    pub(crate) fn may_be_left(&self) -> bool {
        !self.read_only && self.only.is_none() && !self.has_host_limit
    }

    /// Whether a resolved path lies outside what [`Self::only`] left writable.
    pub fn withholds(&self, path: &Path) -> bool {
        self.only.as_ref().is_some_and(|only| longest_around(only, path).is_none())
    }

    /// More writable folders: absolute, from `~`, or relative to the workspace.
    pub fn writable(mut self, folders: impl IntoIterator<Item = impl AsRef<Path>>) -> Self {
        for folder in folders {
            let spelled = self.locate(folder.as_ref());
            // A folder in the workspace is writable already, and a command could make it a link to anywhere.
            let below = |rest: &Path| rest.components().all(|part| part != Component::ParentDir);
            if !spelled.strip_prefix(&self.workspace).is_ok_and(below) {
                self.writable.push(real(spelled));
            }
        }
        self
    }

    /// More secret paths, spelled like writable folders. A relative one is also a pattern as in
    /// `.gitignore`: `.env` and `*.pem` match at any depth of the workspace and its checkouts.
    pub fn secrets(mut self, paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Self {
        for path in paths {
            let path = path.as_ref();
            if path.as_os_str().is_empty() {
                continue;
            }
            self.secrets.push(real(self.locate(path)));
            if path.is_relative() && !path.starts_with("~") {
                self.patterns.extend(Pattern::new(path));
            }
        }
        self.find_checkouts()
    }

    pub fn tiller_home(&self) -> &Path {
        &self.tiller_home
    }

    pub(crate) fn is_read_only(&self) -> bool {
        self.read_only
    }

    /// A new folder that no command can see.
    pub(crate) fn scratch_folder(&self) -> std::io::Result<Lease> {
        Lease::new(&crate::layer::temp_folders(&self.tiller_home)?, remove_tree)
    }

    pub fn workspace(&self) -> &Path {
        &self.workspace
    }

    /// Judges a path that is absolute, starts with `~`, or is relative to the workspace.
    pub fn access(&self, path: impl AsRef<Path>) -> Access {
        let spelled = self.locate(path.as_ref());
        if self.is_share_or_device(&spelled) {
            return Access { path: self.tiller_home.join(UNREACHABLE), zone: Zone::Secret };
        }
        match resolve(&spelled) {
            Some(path) if self.matches_pattern(&spelled) || self.is_secret_by_identity(&path) => {
                Access { path, zone: Zone::Secret }
            }
            Some(path) => Access { zone: self.zone(&path), path },
            None => Access { path: spelled, zone: Zone::Outside },
        }
    }

    /// Like [`Self::access`], but a link in the last place is judged itself, as deleting needs.
    pub fn access_entry(&self, path: impl AsRef<Path>) -> Access {
        let spelled = self.locate(path.as_ref());
        match spelled.parent().filter(|_| !self.is_share_or_device(&spelled)).and_then(resolve).zip(spelled.file_name())
        {
            Some((folder, name)) if spelled.is_symlink() => {
                let path = folder.join(name);
                Access { zone: self.zone(&path), path }
            }
            _ => self.access(spelled),
        }
    }

    /// Whether a path that is already resolved is secret. Touches no disk, so a search can ask it
    /// of every file.
    pub fn is_secret(&self, path: &Path) -> bool {
        // A search from the root walks into the data volume.
        if cfg!(target_os = "macos")
            && let Some(usual) = tiller_io::macos::without_data_volume(path)
        {
            return self.is_secret(&usual);
        }
        let hidden = longest_around(self.secrets.iter().chain(&self.credentials), path);
        let is_hidden = hidden.is_some() && hidden >= longest_around(self.roots().chain([&self.checkout]), path);
        // `/proc` holds the environments of Tiller and of every other process.
        (is_hidden && !self.is_kept_output(path)) || path.starts_with("/proc") || self.matches_pattern(path)
    }

    /// Whether on Windows a path leads to a device, or to another machine's share than one that the person works on.
    /// Nothing may touch it, not even to see whether it is there.
    fn is_share_or_device(&self, path: &Path) -> bool {
        let on_own_share =
            self.roots().chain([&self.tiller_home]).chain(&self.user_home).find_map(|own| path.strip_prefix(own).ok());
        cfg!(windows) && tiller_io::windows::is_share_or_device(&on_own_share.unwrap_or(path).to_string_lossy())
    }

    fn is_kept_output(&self, path: &Path) -> bool {
        let Some(own) = &self.outputs else { return false };
        path == own || path.ancestors().nth(2) == own.parent()
    }

    /// Where a path leads, if something is there that commands do not get to see.
    pub(crate) fn hidden_at(&self, path: &Path) -> Option<PathBuf> {
        let path = Some(self.locate(path)).filter(|path| path.exists()).and_then(|path| resolve(&path))?;
        // Commands have a `/proc` of their own, and the cache lies in Tiller's hidden home.
        (self.is_secret(&path) && !path.starts_with("/proc") && self.own_folders().all(|own| !path.starts_with(own)))
            .then_some(path)
    }

    /// The variables that are set, and that confined commands do not get as their names suggest a credential.
    pub fn withheld_variables<'a>(&self, environment: &'a Environment) -> Vec<&'a str> {
        let is_withheld = |name: &&str| is_credential(name) && !self.passed.iter().any(|passed| passed == name);
        environment.iter().map(|(name, _)| name).filter(is_withheld).collect()
    }

    fn zone(&self, path: &Path) -> Zone {
        if self.is_secret(path) {
            return Zone::Secret;
        }
        match longest_around(self.roots(), path) {
            None if path.starts_with(&self.checkout) && self.runs_later(&self.checkout, path) => Zone::Protected,
            None => Zone::Outside,
            Some(root) if self.runs_later(root, path) => Zone::Protected,
            Some(_) if path.starts_with(&self.workspace) => Zone::Workspace,
            Some(_) => Zone::Writable,
        }
    }

    fn runs_later(&self, root: &Path, path: &Path) -> bool {
        let within =
            || path.ancestors().take_while(|folder| folder.starts_with(root) || folder.starts_with(&self.checkout));
        let run_by = |repository: Repository| {
            let found = repository.referenced(self.user_home.as_deref());
            let own = [repository.git_dir, repository.common_dir];
            found.hook_folders.iter().chain(&found.files).chain(&own).any(|place| path.starts_with(place))
        };
        within().filter_map(Path::file_name).any(|name| tiller_io::is_git_folder_name(&name.to_string_lossy()))
            || longest_around(&self.startup, path) >= Some(root)
            || within().filter_map(Repository::at).any(run_by)
    }

    /// Whether confined commands of this workspace can have put something at a resolved path.
    pub(crate) fn commands_write(&self, path: &Path) -> bool {
        self.roots().chain([&self.checkout]).chain(self.own_folders()).any(|root| path.starts_with(root))
    }

    pub(crate) fn in_home(&self, name: &str) -> Option<PathBuf> {
        self.user_home.as_ref().map(|home| home.join(name))
    }

    /// Like [`Self::commands_write`], for any session of the project, which may work in its main checkout.
    pub(crate) fn agents_write(&self, path: &Path) -> bool {
        self.commands_write(path)
            || path.starts_with(&self.main_checkout)
            || self.git_folder().is_some_and(|folder| path.starts_with(folder))
    }

    fn roots(&self) -> impl Iterator<Item = &PathBuf> {
        std::iter::once(&self.workspace).chain(&self.writable)
    }

    fn matches_pattern(&self, path: &Path) -> bool {
        // The folders that lead to the workspace are never secret by their names.
        let parts = || path.ancestors().take_while(|part| !self.workspace.starts_with(part));
        let bases = [&self.workspace, &self.checkout, &self.main_checkout];
        let names = || parts().flat_map(|part| bases.iter().filter_map(move |base| part.strip_prefix(base).ok()));
        self.patterns.iter().any(|pattern| names().any(|name| pattern.0.is_match(name)))
    }

    pub(crate) fn locate(&self, path: &Path) -> PathBuf {
        match (path.strip_prefix("~"), &self.user_home) {
            (Ok(rest), Some(home)) => home.join(rest),
            _ => self.workspace.join(tiller_io::usual_spelling(path)),
        }
    }
}

pub(crate) fn real(path: impl AsRef<Path>) -> PathBuf {
    let path = path.as_ref();
    std::path::absolute(path).ok().and_then(|path| resolve(&path)).unwrap_or_else(|| path.into())
}

/// The innermost of the folders that hold `path`. Among those, the longer one compares greater.
fn longest_around<'a>(folders: impl IntoIterator<Item = &'a PathBuf>, path: &Path) -> Option<&'a Path> {
    folders.into_iter().map(PathBuf::as_path).filter(|folder| path.starts_with(folder)).max()
}

#[derive(Clone, Debug)]
struct Pattern(GlobMatcher);

impl Pattern {
    fn new(path: &Path) -> Option<Self> {
        let text = path.to_str()?.trim_end_matches('/');
        let glob = if text.contains('/') { text.trim_start_matches("./").into() } else { format!("**/{text}") };
        let glob = GlobBuilder::new(&glob).literal_separator(true).case_insensitive(true).build();
        Some(Self(glob.ok()?.compile_matcher()))
    }
}

impl PartialEq for Pattern {
    fn eq(&self, other: &Self) -> bool {
        self.0.glob() == other.0.glob()
    }
}

impl Eq for Pattern {}
