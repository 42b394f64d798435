//! The shape of `projects.toml`. Every command in it is a line for `sh`.

use std::{collections::BTreeMap, path::Path};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct List {
    /// The variables of this machine that commands get, beside `PATH`.
    #[serde(default)]
    pub inherit: Vec<String>,
    #[serde(default)]
    pub tools: BTreeMap<String, Tool>,
    #[serde(default)]
    pub services: BTreeMap<String, Service>,
    pub projects: Vec<Project>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Tool {
    /// Succeeds if an ordinary user with a fresh home can use the tool.
    pub check: String,
    /// Installs it into the current folder, which is `$TOOLS/NAME`. Its `bin` goes on the `PATH`.
    pub get: Option<String>,
}

/// A server of the person's on loopback, which is started anew for each run.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Service {
    /// The variable that tells its port, to the server and to the project.
    pub port_variable: String,
    pub run: String,
    /// Whether what it sends counts as downloaded.
    #[serde(default)]
    pub is_registry: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Project {
    pub name: String,
    /// What the table says of it.
    pub uses: String,
    #[serde(default)]
    pub tools: Vec<String>,
    #[serde(default)]
    pub services: Vec<String>,
    /// Puts its files into the current folder, with a lock file where its tools have one.
    pub get: Option<String>,
    /// The subfolder of the repository in which the work is done.
    #[serde(default)]
    pub workspace: String,
    #[serde(default)]
    pub variables: BTreeMap<String, String>,
    /// What the person does beforehand, unconfined.
    pub set_up: Option<String>,
    pub install: Line,
    pub build: Line,
    pub test: Line,
    /// Runs in the background, and listens on `$PORT`.
    pub serve: Option<String>,
    pub page: Option<Page>,
    /// Opens the page in a browser.
    pub browse: Option<Line>,
    /// Stops a daemon that an unconfined run leaves behind.
    pub clean_up: Option<String>,
}

/// A command that must succeed.
#[derive(Deserialize)]
#[serde(untagged, deny_unknown_fields)]
pub enum Line {
    Plain(String),
    /// For a command that also succeeds when it does nothing, as a test run does that skips every test.
    Checked {
        run: String,
        prints: String,
    },
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Page {
    pub path: String,
    pub prints: String,
}

impl List {
    pub fn read(path: &Path) -> Result<Self> {
        let text = std::fs::read_to_string(path).with_context(|| format!("Cannot read {}.", path.display()))?;
        let list: Self = toml_edit::de::from_str(&text).with_context(|| format!("Mend {}.", path.display()))?;
        for Project { name, tools, services, .. } in &list.projects {
            let is_plain = !name.is_empty() && name.chars().all(|it| it.is_alphanumeric() || "-_".contains(it));
            ensure!(is_plain, "`{name}` cannot name a project's folder. Use letters, digits, `-` and `_`.");
            for tool in tools {
                ensure!(list.tools.contains_key(tool), "{name} needs `{tool}`. Add that under [tools].");
            }
            for service in services {
                ensure!(list.services.contains_key(service), "{name} needs `{service}`. Add that under [services].");
            }
        }
        Ok(list)
    }

    /// The projects with these names, which commas separate.
    pub fn choose(&self, names: &str) -> Result<Vec<&Project>> {
        let known = || self.projects.iter().map(|project| project.name.as_str()).collect::<Vec<_>>().join(", ");
        let find = |name: &str| {
            let project = self.projects.iter().find(|project| project.name == name.trim());
            project.with_context(|| format!("No project is named `{name}`. Choose among {}.", known()))
        };
        names.split(',').map(find).collect()
    }
}
