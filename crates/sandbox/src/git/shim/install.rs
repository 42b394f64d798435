//! Puts the shims where git finds them.

use std::{
    fs, io,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

use super::{SSH, signer_name};
use crate::{
    Environment, Policy,
    environment::{Variables, configure_git},
    git::{forge::FORGES, outside::Outside, wire::Format},
    system::helper_program,
};

/// A file that holds the proxy's address.
pub(super) const PROXY: &str = "tiller-proxy";
/// A link to the folder of git's own programs.
pub(super) const ORIGINALS: &str = "git-core";
/// Takes the place of that folder.
const EXEC_PATH: &str = "libexec";
/// Goes first on `PATH`, if `gh` or `glab` is installed.
const FORGE_PATH: &str = "bin";
/// Goes first on `PATH` where calls are not intercepted.
const GIT_PATH: &str = "git";
const TRANSPORTS: &[&str] = &["git-receive-pack", "git-remote-http", "git-remote-https", "git-upload-pack"];

/// The shims of one sandbox.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Shims {
    /// Where the shims go, in the sandbox's own temporary space.
    folder: PathBuf,
    helper: PathBuf,
    originals: PathBuf,
    forges: Vec<String>,
    proxy_port: u16,
}

impl Shims {
    /// Finds out which shims are needed. `None` where git is not installed.
    pub async fn plan(environment: &Environment, policy: &Policy, folder: &Path, proxy_port: u16) -> Option<Self> {
        let outside = Outside::new(environment, policy).ok()?;
        let originals = outside.ask_git(outside.scratch(), &["--exec-path"]).await.ok()?.trim_end().into();
        let forges = FORGES.iter().map(|(name, _)| name.to_string()).filter(|name| outside.command(name).is_ok());
        Some(Self {
            folder: folder.into(),
            helper: helper_program().ok()?,
            originals,
            forges: forges.collect(),
            proxy_port,
        })
    }

    /// Sends git to the shims.
    pub fn configure(&self, variables: &mut Variables) {
        let shim = |name: &str| self.folder.join(name).display().to_string();
        variables.insert("GIT_EXEC_PATH".into(), shim(EXEC_PATH));
        variables.insert("GIT_SSH_COMMAND".into(), format!("'{}'", shim(SSH)));
        variables.insert("GIT_SSH_VARIANT".into(), "ssh".into());
        for format in Format::ALL {
            configure_git(variables, &format!("gpg.{}.program", format.name()), &shim(&signer_name(format)));
        }
        if !self.forges.is_empty() {
            self.put_on_path(variables, FORGE_PATH);
        }
    }

    /// Puts the `git` shim on `PATH`, for commands whose calls are not intercepted.
    pub fn stand_in_for_git(&self, variables: &mut Variables) {
        self.put_on_path(variables, GIT_PATH);
    }

    fn put_on_path(&self, variables: &mut Variables, name: &str) {
        let search_path = variables.entry("PATH".into()).or_default();
        *search_path = format!("{}:{search_path}", self.folder.join(name).display());
    }

    /// Makes the links. The supervisor does this, from inside.
    pub fn install(&self) -> io::Result<()> {
        let [exec_path, forge_path, git_path] = [EXEC_PATH, FORGE_PATH, GIT_PATH].map(|name| self.folder.join(name));
        [&exec_path, &forge_path, &git_path].into_iter().try_for_each(fs::create_dir_all)?;
        fs::write(self.folder.join(PROXY), format!("127.0.0.1:{}", self.proxy_port))?;
        symlink(&self.originals, self.folder.join(ORIGINALS))?;
        let programs = fs::read_dir(&self.originals).into_iter().flatten().flatten();
        for program in programs.filter(|program| !TRANSPORTS.iter().any(|name| program.file_name() == *name)) {
            symlink(program.path(), exec_path.join(program.file_name()))?;
        }

        let mut shims = vec![self.folder.join(SSH), git_path.join("git")];
        shims.extend(Format::ALL.map(|format| self.folder.join(signer_name(format))));
        shims.extend(TRANSPORTS.iter().map(|name| exec_path.join(name)));
        shims.extend(self.forges.iter().map(|name| forge_path.join(name)));
        shims.iter().try_for_each(|shim| symlink(&self.helper, shim))
    }
}
