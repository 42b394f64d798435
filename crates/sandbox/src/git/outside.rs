//! Running the person's own programs outside the sandbox, clear of all that a confined command could have written.

use std::{
    ffi::OsStr,
    io,
    path::{Path, PathBuf},
    process::Stdio,
    time::Duration,
};

use tokio::{io::AsyncWriteExt, process::Command};
use url::Url;

use crate::{
    Environment, Policy,
    environment::{Variables, configure_git},
    lease::Lease,
    policy::resolve,
};

/// Reading config takes no time, unless a command has included a pipe in it.
const READ_TIMEOUT: Duration = Duration::from_secs(10);

/// These variables would send git to another repository than the one that is meant.
const REPOSITORY_VARIABLES: &[&str] = &["GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_INDEX_FILE"];

/// Starts programs in an empty folder in Tiller's home, with no folder on `PATH` that commands can write.
pub(super) struct Outside {
    pub policy: Policy,
    pub variables: Variables,
    scratch: Lease,
}

/// A line of git's config. The key's section and name are in lower case.
#[derive(Clone, Debug)]
pub(super) struct ConfigEntry {
    pub key: String,
    pub value: String,
    /// The entry is the repository's own, and so an agent may have written it as it made the repository.
    pub is_local: bool,
}

/// Git's config as it holds in one folder, in the order in which it is read.
#[derive(Clone, Debug, Default)]
pub(super) struct GitConfig(pub Vec<ConfigEntry>);

impl Outside {
    pub fn new(environment: &Environment, policy: &Policy) -> io::Result<Self> {
        let scratch = policy.scratch_folder()?;
        let search_path = environment.search_path().filter(|folder| !passes_workspace(policy, folder));
        let search_path = std::env::join_paths(search_path).map_err(io::Error::other)?;

        let mut variables = environment.for_commands();
        variables.retain(|name, _| !REPOSITORY_VARIABLES.contains(&name.as_str()));
        variables.insert("PATH".into(), search_path.to_string_lossy().into());
        variables.insert("GIT_CEILING_DIRECTORIES".into(), policy.tiller_home().to_string_lossy().into());
        variables.insert("GIT_NO_LAZY_FETCH".into(), "1".into());
        Ok(Self { policy: policy.clone(), variables, scratch })
    }

    pub fn scratch(&self) -> &Path {
        self.scratch.path()
    }

    pub fn variable(&self, name: &str) -> Option<&str> {
        self.variables.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }

    /// `program` is a name on `PATH`, or a path.
    pub fn command(&self, program: impl AsRef<Path>) -> io::Result<Command> {
        let program = self.expand(program.as_ref());
        let folders = std::env::split_paths(self.variable("PATH").unwrap_or_default());
        let mut candidates = folders.map(|folder| folder.join(&program));
        let file = |path: PathBuf| if cfg!(windows) { path.with_extension("exe") } else { path };
        let is_usable = |path: &PathBuf| path.is_file() && !passes_workspace(&self.policy, path);
        let found = candidates.find_map(|path| Some(file(path)).filter(is_usable)).ok_or_else(|| {
            let why = format!("{} is not installed outside the folders that commands can write", program.display());
            io::Error::new(io::ErrorKind::NotFound, why)
        })?;

        let mut command = Command::new(found);
        command.env_clear().envs(&self.variables).current_dir(self.scratch()).kill_on_drop(true);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        crate::detach(command.as_std_mut());
        Ok(command)
    }

    /// Git outside any repository, with those of `settings` that can be trusted and no others.
    pub fn git_with(&self, settings: &GitConfig) -> io::Result<Command> {
        let mut variables = Variables::new();
        let is_include = |key: &str| key.starts_with("include.") || key.starts_with("includeif.");
        for setting in settings.trusted().filter(|setting| !is_include(&setting.key)) {
            configure_git(&mut variables, &setting.key, &setting.value);
        }
        let mut git = self.command("git")?;
        git.env("GIT_CONFIG_NOSYSTEM", "1").env("GIT_CONFIG_GLOBAL", self.scratch().join("no-config"));
        git.env("GIT_CONFIG_COUNT", "0").envs(variables);
        Ok(git)
    }

    /// What git prints in `folder`. Only for subcommands that run nothing which the repository names.
    pub async fn ask_git(&self, folder: &Path, arguments: &[impl AsRef<OsStr>]) -> io::Result<String> {
        let mut git = self.command("git")?;
        git.arg("-C").arg(folder).args(arguments);
        tokio::time::timeout(READ_TIMEOUT, output(git, b"")).await?
    }

    /// The config that holds in `folder`. One that only the sandbox has, such as its `/tmp`, gets the person's alone.
    pub async fn settings(&self, folder: &Path) -> io::Result<GitConfig> {
        let real = resolve(folder).filter(|real| real.is_absolute() && real.is_dir() && !self.policy.is_secret(real));
        let folder = real.as_deref().unwrap_or(self.scratch());
        // Git's complaint could quote a secret file that the repository includes.
        let unreadable = |_| io::Error::other(format!("git cannot read its config in {}", folder.display()));
        let listed = self.ask_git(folder, &["config", "--list", "--show-scope", "-z"]).await.map_err(unreadable)?;
        let fields: Vec<_> = listed.split('\0').collect();
        let setting = |pair: &[&str]| {
            let (key, value) = pair[1].split_once('\n').unwrap_or((pair[1], "true"));
            ConfigEntry { key: key.into(), value: value.into(), is_local: matches!(pair[0], "local" | "worktree") }
        };
        Ok(GitConfig(fields.chunks_exact(2).map(setting).collect()))
    }

    /// A path from git's config, in which `~` is the home folder.
    pub fn expand(&self, path: &Path) -> PathBuf {
        match (path.strip_prefix("~"), self.variable("HOME")) {
            (Ok(rest), Some(home)) => Path::new(home).join(rest),
            _ => path.into(),
        }
    }

    /// The git folder that a local URL leads to, unless confined commands can write it or may not see it.
    pub async fn repository(&self, path: &Path) -> Option<PathBuf> {
        let policy = self.policy.clone();
        let path = Some(self.expand(path)).filter(|path| path.is_absolute())?;
        let find = move || {
            // In the order in which git tries them.
            let candidates = ["/.git", "", ".git/.git", ".git"].map(|suffix| format!("{}{suffix}", path.display()));
            let is_git_folder = |folder: &PathBuf| folder.join("HEAD").is_file() && folder.join("objects").is_dir();
            let folder = candidates.iter().filter_map(|path| resolve(Path::new(path))).find(is_git_folder)?;
            (!policy.agents_write(&folder) && !policy.is_secret(&folder)).then_some(folder)
        };
        tokio::task::spawn_blocking(find).await.ok()?
    }
}

impl GitConfig {
    pub fn all<'a>(&'a self, key: &str) -> impl Iterator<Item = &'a str> + use<'a> {
        let key = key.to_owned();
        self.0.iter().filter(move |setting| setting.key == key).map(|setting| setting.value.as_str())
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.all(key).last()
    }

    /// The entries that a program outside the sandbox may follow.
    pub fn trusted(&self) -> impl Iterator<Item = &ConfigEntry> {
        self.0.iter().filter(|setting| setting.is_trusted())
    }

    pub fn get_trusted(&self, key: &str) -> Option<&str> {
        self.trusted().filter(|setting| setting.key == key).map(|setting| setting.value.as_str()).last()
    }

    /// `url` with the login that the config gives that very place. Git inside sees the config's URLs without theirs.
    pub fn with_login(&self, url: &Url) -> Url {
        let has_login = |url: &Url| !url.username().is_empty() || url.password().is_some();
        let configured = self.0.iter().filter_map(|setting| match setting.key.rsplit_once('.')? {
            (section, "insteadof" | "pushinsteadof") => Url::parse(section.strip_prefix("url.")?).ok(),
            (_, "url" | "pushurl" | "remote" | "pushremote") => Url::parse(&setting.value).ok(),
            _ => None,
        });
        let covers = |base: &Url| {
            let rest = url.path().strip_prefix(base.path().trim_end_matches('/'));
            base.origin() == url.origin() && rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
        };
        let nearest = configured.filter(has_login).filter(covers).max_by_key(|base| base.path().len());
        let Some(mut completed) = nearest.filter(|_| !has_login(url)) else { return url.clone() };
        completed.set_path(url.path());
        completed
    }

    /// Says which of the repository's own keys that begin with one of `prefixes` were left out, if any were.
    pub fn left_out(&self, prefixes: &[&str]) -> Option<String> {
        let is_meant = |setting: &&ConfigEntry| prefixes.iter().any(|prefix| setting.key.starts_with(prefix));
        let key = &self.0.iter().filter(is_meant).find(|setting| !setting.is_trusted())?.key;
        Some(format!(
            "`{key}` in this repository's own config was not used outside the sandbox, since an agent could have \
             written it. The person can move it to ~/.gitconfig, or to a file which that includes."
        ))
    }
}

impl ConfigEntry {
    fn is_trusted(&self) -> bool {
        let section = self.key.split('.').next().unwrap_or_default();
        let name = self.key.rsplit('.').next().unwrap_or_default();
        !self.is_local
            || match (section, name) {
                ("user", _) | ("gpg", "format") | ("commit" | "tag", "gpgsign") => true,
                ("credential", "username" | "usehttppath") | ("http", "postbuffer" | "version") => true,
                // Any other header, such as `Host`, could steer the person's login elsewhere.
                ("http", "extraheader") => self.value.to_ascii_lowercase().starts_with("authorization:"),
                ("credential", "helper") => is_plain_helper(&self.value),
                ("core", "sshcommand") => only_picks_key(&self.value),
                _ => false,
            }
    }
}

/// An installed helper, with no arguments.
fn is_plain_helper(value: &str) -> bool {
    matches!(value, "!gh auth git-credential" | "!glab auth git-credential")
        || value.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '-')
}

/// The usual way to give one repository another account: `ssh -i ~/.ssh/work -o IdentitiesOnly=yes`.
fn only_picks_key(value: &str) -> bool {
    let is_path = |path: &str| path.chars().all(|letter| letter.is_ascii_alphanumeric() || "~/._-@".contains(letter));
    let words: Vec<_> = value.split(' ').collect();
    let is_harmless = |option: &[&str]| match option {
        ["-i", path] => is_path(path),
        ["-o", "IdentitiesOnly=yes"] | ["-F", "/dev/null"] => true,
        _ => false,
    };
    words[0] == "ssh" && words[1..].chunks(2).all(is_harmless)
}

/// Whether a confined command can change what an absolute path leads to.
pub(super) fn passes_workspace(policy: &Policy, path: &Path) -> bool {
    path.ancestors().any(|part| resolve(part).is_none_or(|real| policy.agents_write(&real)))
}

/// What a program prints, given `input`. If it fails, the error is its complaint.
pub(super) async fn output(mut command: Command, input: &[u8]) -> io::Result<String> {
    let mut child = command.spawn()?;
    if let Some(mut stdin) = child.stdin.take() {
        // A program that does not read its input says why itself.
        _ = stdin.write_all(input).await;
    }
    let done = child.wait_with_output().await?;
    if !done.status.success() {
        return Err(io::Error::other(String::from_utf8_lossy(&done.stderr).trim()));
    }
    Ok(String::from_utf8_lossy(&done.stdout).into())
}
