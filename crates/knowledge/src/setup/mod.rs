//! Sets up a project's knowledge and shares it with other tools. A receipt in Tiller's home says what
//! was written, so a file that a person has edited since is told apart, and stays.

mod plan;

use std::path::{Path, PathBuf};

pub use plan::{anchor, host_names, without_anchor};
use serde::{Deserialize, Serialize};
use tiller_protocol::{Error, Result, SetupAction, SetupStep, TemplateLanguage, text};

use crate::location::{self, version};

pub struct Setup {
    workspace: PathBuf,
    receipt: PathBuf,
    runs: Vec<Run>,
}

#[derive(Serialize, Deserialize)]
struct Run {
    language: TemplateLanguage,
    hosts: Vec<String>,
    changes: Vec<Change>,
}

#[derive(Serialize, Deserialize)]
struct Change {
    path: String,
    before: Content,
    after: Content,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
enum Content {
    Missing,
    Text(String),
    Link(String),
    /// A folder, or a file that is no text or lies behind a link.
    Other,
}

impl Setup {
    pub fn open(workspace: &Path, home: &Path) -> Result<Self> {
        let receipt = home.join("receipts").join(version(workspace.as_os_str().as_encoded_bytes()) + ".json");
        let damaged = |cause: serde_json::Error| {
            Error::bad_input(text!("setup-record-damaged", receipt = receipt.display(), cause))
        };
        let runs =
            std::fs::read(&receipt).map_or(Ok(Vec::new()), |bytes| serde_json::from_slice(&bytes).map_err(damaged))?;
        Ok(Self { workspace: workspace.into(), receipt, runs })
    }

    /// Brings the files to today's templates, for the last run's hosts and these.
    pub fn install(
        &mut self,
        language: Option<TemplateLanguage>,
        hosts: &[String],
        apply: bool,
    ) -> Result<Vec<SetupStep>> {
        let last = self.runs.last();
        let language = language.or(last.map(|run| run.language)).unwrap_or_default();
        let hosts = plan::hosts(hosts.iter().chain(last.into_iter().flat_map(|run| &run.hosts)))?;
        let mut steps = Vec::new();
        let mut changes = Vec::new();
        for (path, wanted) in plan::wanted(language, &hosts) {
            let before = self.content(&path);
            let written = self
                .runs
                .iter()
                .flat_map(|run| &run.changes)
                .rfind(|change| change.path == path)
                .map(|change| &change.after);
            let Some((action, after)) = wanted.step(&before, written) else { continue };
            steps.push(SetupStep { path: path.clone(), action });
            changes.extend((action != SetupAction::Keep).then_some(Change { path, before, after }));
        }
        if apply && !changes.is_empty() {
            // The receipt first, so that a run which is cut off can be rolled back.
            self.runs.push(Run { language, hosts, changes });
            self.save()?;
            let changes = self.runs.last().into_iter().flat_map(|run| &run.changes);
            if let Some(error) = changes.clone().find_map(|change| self.put(&change.path, &change.after).err()) {
                self.roll_back(true)?;
                return Err(error);
            }
        }
        Ok(steps)
    }

    /// Takes back the last run, but for the files that have changed since.
    pub fn roll_back(&mut self, apply: bool) -> Result<Vec<SetupStep>> {
        let nothing = || Error::not_found(text!("nothing-to-roll-back"));
        let mut steps = Vec::new();
        for Change { path, before, after } in &self.runs.last().ok_or_else(nothing)?.changes {
            let action = match self.content(path) {
                now if now == *before => continue,
                now if now != *after => SetupAction::Keep,
                _ if *before == Content::Missing => SetupAction::Remove,
                _ => SetupAction::Restore,
            };
            if apply && action != SetupAction::Keep {
                self.put(path, before)?;
            }
            steps.push(SetupStep { path: path.clone(), action });
        }
        if apply {
            self.runs.pop();
            self.save()?;
        }
        Ok(steps)
    }

    fn content(&self, path: &str) -> Content {
        let file = self.workspace.join(path);
        let mut folders = file.ancestors().skip(1).take_while(|folder| *folder != self.workspace);
        if folders.any(|folder| folder.is_symlink() || folder.is_file()) {
            return Content::Other;
        }
        match file.read_link() {
            Ok(target) => Content::Link(target.to_string_lossy().replace('\\', "/")),
            Err(_) if !file.exists() => Content::Missing,
            Err(_) => location::read_bytes(&file)
                .ok()
                .and_then(|bytes| String::from_utf8(bytes).ok())
                .map_or(Content::Other, Content::Text),
        }
    }

    fn put(&self, path: &str, content: &Content) -> Result<()> {
        let file = self.workspace.join(path);
        let done = match content {
            Content::Text(text) => return location::write(&file, text.as_bytes()),
            Content::Link(target) => std::fs::create_dir_all(file.parent().unwrap_or(&file))
                .and_then(|()| tiller_io::link(target.as_ref(), &file)),
            Content::Missing | Content::Other => {
                std::fs::remove_file(&file).or_else(|_| std::fs::remove_dir(&file)).map(|()| {
                    // Only folders that this has left empty can go.
                    let folders = file.ancestors().skip(1).take_while(|folder| *folder != self.workspace);
                    folders.map(std::fs::remove_dir).take_while(Result::is_ok).count();
                })
            }
        };
        done.map_err(|cause| Error::conflict(text!("setup-file-unwritable", path, cause)))
    }

    fn save(&self) -> Result<()> {
        location::write(&self.receipt, &serde_json::to_vec_pretty(&self.runs).map_err(Error::internal)?)
    }
}
