//! The variables that commands start with.

use std::{collections::BTreeMap, fmt, path::PathBuf, sync::Arc};

pub(crate) type Variables = BTreeMap<String, String>;

/// Nobody is there to page, edit or type a password, whatever the person's own settings say.
const UNATTENDED: &[(&str, &str)] = &[
    ("PAGER", "cat"),
    ("GIT_PAGER", "cat"),
    ("GH_PAGER", "cat"),
    ("MANPAGER", "cat"),
    ("EDITOR", "true"),
    ("VISUAL", "true"),
    ("GIT_EDITOR", "true"),
    ("GIT_SEQUENCE_EDITOR", "true"),
    ("GIT_TERMINAL_PROMPT", "0"),
    ("GIT_ASKPASS", ""),
    ("SSH_ASKPASS_REQUIRE", "never"),
    ("GCM_INTERACTIVE", "never"),
    ("GH_PROMPT_DISABLED", "1"),
    ("DEBIAN_FRONTEND", "noninteractive"),
    ("TERM", "dumb"),
];

/// A set of environment variables. Cheap to clone; `Debug` shows names only.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Environment {
    variables: Arc<Variables>,
    /// The names of those that were set, and that no command gets.
    withheld: Vec<String>,
}

impl Environment {
    /// This process's own variables, less what an AppImage added for Tiller's sake.
    pub fn inherited() -> Self {
        let variables = tiller_io::outside_app_image(std::env::vars_os()).into_iter();
        variables.filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?))).collect()
    }

    /// What the person has in a terminal, also when Tiller was started from a desktop icon.
    /// Takes five seconds at most, then falls back to [`Self::inherited`].
    pub async fn from_login_shell() -> Self {
        Self::inherited().after_login(std::time::Duration::from_secs(5)).await
    }

    /// These variables as the profile of their `SHELL` leaves them, or unchanged if it fails.
    pub async fn after_login(self, limit: std::time::Duration) -> Self {
        match tokio::time::timeout(limit, crate::login::variables(&self)).await {
            Ok(Some(variables)) => variables.into_iter().collect::<Self>().with_programs_of(&self),
            Ok(None) | Err(_) => {
                tracing::info!("no environment from a login shell; using the inherited one");
                self
            }
        }
    }

    /// Debian's profile sets `PATH` anew, which would lose what the terminal that started Tiller had added.
    fn with_programs_of(self, other: &Self) -> Self {
        let mut folders: Vec<_> = self.get("PATH").into_iter().flat_map(std::env::split_paths).collect();
        for folder in other.get("PATH").into_iter().flat_map(std::env::split_paths) {
            if !folders.contains(&folder) {
                folders.push(folder);
            }
        }
        match std::env::join_paths(folders) {
            Ok(path) => self.with("PATH", path.to_string_lossy()),
            Err(_) => self,
        }
    }

    pub fn with(mut self, name: &str, value: impl Into<String>) -> Self {
        Arc::make_mut(&mut self.variables).insert(key(name), value.into());
        self.withheld.retain(|withheld| withheld != name);
        self
    }

    pub fn without(mut self, names: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let variables = Arc::make_mut(&mut self.variables);
        for name in names {
            variables.remove(&key(name.as_ref()));
        }
        self
    }

    /// Removes variables that hold keys. A command that names one is reported to have been refused it.
    pub fn withholding(mut self, names: Vec<String>) -> Self {
        let present: Vec<_> = names.iter().filter(|name| self.get(name).is_some()).cloned().collect();
        self.withheld.extend(present);
        self.without(names)
    }

    pub(crate) fn withheld(&self) -> impl Iterator<Item = &str> {
        self.withheld.iter().map(String::as_str)
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.variables.get(&key(name)).map(String::as_str)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.variables.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }

    /// The absolute folders on `PATH`.
    pub(crate) fn search_path(&self) -> impl Iterator<Item = PathBuf> {
        std::env::split_paths(self.get("PATH").unwrap_or("")).filter(|path| path.is_absolute())
    }

    pub(crate) fn for_commands(&self) -> Variables {
        let overrides = UNATTENDED.iter().copied();
        let mut variables = self.iter().chain(overrides).map(|(name, value)| (name.into(), value.into())).collect();
        // Git's housekeeping would linger after every commit, and be stopped half done.
        configure_git(&mut variables, "gc.autoDetach", "false");
        configure_git(&mut variables, "maintenance.autoDetach", "false");
        variables
    }
}

/// Removes the settings that git takes from the environment, and gives them in the order in which git applies them.
pub(crate) fn take_git_settings(variables: &mut Variables) -> Vec<(String, String)> {
    let count: u16 = variables.remove("GIT_CONFIG_COUNT").and_then(|count| count.parse().ok()).unwrap_or(0);
    let numbered = |number| {
        let key = variables.get(&format!("GIT_CONFIG_KEY_{number}"))?;
        let value = variables.get(&format!("GIT_CONFIG_VALUE_{number}"))?;
        Some((key.clone(), value.clone()))
    };
    let mut settings: Vec<_> = (0..count).filter_map(numbered).collect();
    variables.retain(|name, _| !name.starts_with("GIT_CONFIG_KEY_") && !name.starts_with("GIT_CONFIG_VALUE_"));

    // `git -c` hands its settings on in this one, each as a quoted word.
    let words = variables.remove("GIT_CONFIG_PARAMETERS").and_then(|line| shlex::split(&line)).unwrap_or_default();
    for word in words {
        let (key, value) = word.split_once('=').unwrap_or((&word, "true"));
        settings.push((key.into(), value.into()));
    }
    settings
}

/// Adds a setting to those that git takes from the environment.
pub(crate) fn configure_git(variables: &mut Variables, key: &str, value: &str) {
    let count: u16 = variables.get("GIT_CONFIG_COUNT").and_then(|count| count.parse().ok()).unwrap_or(0);
    variables.insert(format!("GIT_CONFIG_KEY_{count}"), key.into());
    variables.insert(format!("GIT_CONFIG_VALUE_{count}"), value.into());
    variables.insert("GIT_CONFIG_COUNT".into(), count.saturating_add(1).to_string());
}

fn key(name: &str) -> String {
    if cfg!(windows) { name.to_ascii_uppercase() } else { name.to_owned() }
}

impl<N: AsRef<str>, V: Into<String>> FromIterator<(N, V)> for Environment {
    fn from_iter<I: IntoIterator<Item = (N, V)>>(pairs: I) -> Self {
        let pairs = pairs.into_iter().map(|(name, value)| (key(name.as_ref()), value.into()));
        Self { variables: Arc::new(pairs.collect()), withheld: Vec::new() }
    }
}

impl fmt::Debug for Environment {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_set().entries(self.variables.keys()).finish()
    }
}
