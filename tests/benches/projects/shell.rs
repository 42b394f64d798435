//! Commands as one user, with a set environment.

use std::{
    collections::BTreeMap,
    ffi::{OsStr, OsString},
    fs::{self, File},
    path::{Path, PathBuf},
    process::Stdio,
};

use anyhow::{Context, Result, ensure};
use tokio::{
    process::{Child, Command},
    time::timeout,
};

use crate::steps::STEP_LIMIT;

#[derive(Clone)]
pub struct User {
    pub name: String,
    pub uid: u32,
    pub gid: u32,
}

impl User {
    /// Without a name, whoever runs the benchmark.
    pub fn find(name: Option<&str>) -> Result<Self> {
        let id = |option: &str| {
            let output = std::process::Command::new("id").arg(option).args(name).output()?;
            ensure!(output.status.success(), "There is no user {name:?}. Name one in TILLER_BENCH_USER.");
            Ok(String::from_utf8(output.stdout)?.trim().to_owned())
        };
        Ok(Self { name: id("-un")?, uid: id("-u")?.parse()?, gid: id("-g")?.parse()? })
    }

    /// Makes an empty folder of this user's, in place of any that is there.
    pub fn make_folder(&self, path: &Path) -> Result<()> {
        remove(path)?;
        fs::create_dir_all(path).with_context(|| format!("Cannot make {}.", path.display()))?;
        self.take_over(path)
    }

    pub fn take_over(&self, path: &Path) -> Result<()> {
        Ok(std::os::unix::fs::chown(path, Some(self.uid), Some(self.gid))?)
    }
}

/// Removes a folder, also if tools have left read-only folders in it.
pub fn remove(folder: &Path) -> Result<()> {
    if folder.exists() && fs::remove_dir_all(folder).is_err() {
        std::process::Command::new("chmod").args(["-R", "u+rwX"]).arg(folder).status()?;
        fs::remove_dir_all(folder).with_context(|| format!("Cannot remove {}.", folder.display()))?;
    }
    Ok(())
}

#[derive(Clone)]
pub struct Shell {
    pub user: User,
    pub variables: BTreeMap<OsString, OsString>,
    pub folder: PathBuf,
    /// The folder that gets each command's output, as `NAME.log`.
    pub logs: PathBuf,
}

impl Shell {
    pub fn set(&mut self, name: &str, value: impl AsRef<OsStr>) {
        self.variables.insert(name.into(), value.as_ref().into());
    }

    pub fn in_folder(&self, folder: impl Into<PathBuf>) -> Self {
        Self { folder: folder.into(), ..self.clone() }
    }

    pub fn log(&self, name: &str) -> PathBuf {
        self.logs.join(format!("{name}.log"))
    }

    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.uid(self.user.uid).gid(self.user.gid);
        command.env_clear().envs(&self.variables).current_dir(&self.folder);
        command.stdin(Stdio::null()).kill_on_drop(true);
        command
    }

    pub fn start(&self, name: &str, line: &str) -> Result<ProcessGroup> {
        let log = File::create(self.log(name))?;
        let mut command = self.command("/bin/sh");
        command.args(["-c", line]).stdout(log.try_clone()?).stderr(log).process_group(0);
        let leader = command.spawn().with_context(|| {
            let (user, folder) = (&self.user.name, self.folder.display());
            format!("{user} cannot run a command in {folder}. Name a folder that all can reach in TILLER_BENCH_FOLDER.")
        })?;
        Ok(ProcessGroup { id: leader.id().context("no process id")?, leader })
    }

    /// Whether the line succeeded, and what it printed.
    pub async fn try_run(&self, name: &str, line: &str) -> Result<(bool, String)> {
        let mut group = self.start(name, line)?;
        let status = timeout(STEP_LIMIT, group.leader.wait()).await.with_context(|| format!("{name} hangs"))??;
        Ok((status.success(), String::from_utf8_lossy(&fs::read(self.log(name))?).into()))
    }

    pub async fn run(&self, name: &str, line: &str) -> Result<()> {
        let (succeeded, _) = self.try_run(name, line).await?;
        ensure!(succeeded, "{name} failed: see {}", self.log(name).display());
        Ok(())
    }
}

/// A command and its children, which are killed if it still runs when this is dropped.
pub struct ProcessGroup {
    id: u32,
    leader: Child,
}

impl ProcessGroup {
    pub fn has_ended(&mut self) -> bool {
        !matches!(self.leader.try_wait(), Ok(None))
    }

    /// Lets it end its children, which may have groups of their own.
    pub async fn stop(mut self) {
        self.signal("INT");
        _ = timeout(std::time::Duration::from_secs(10), self.leader.wait()).await;
    }

    /// Once the leader is gone, its id may be another's.
    fn signal(&mut self, name: &str) {
        if !self.has_ended() {
            _ = std::process::Command::new("sh").args(["-c", &format!("kill -{name} -{}", self.id)]).output();
        }
    }
}

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        self.signal("KILL");
    }
}
