//! The mounts of the checkout around a workspace: read-only, but for while a command has approval to write there.
//!
//! A short-lived helper changes them from outside, as it does to [amend](super::amend) a sandbox. Each is a mount point
//! whose folders cannot be moved, so no command can put a link in its place.

use std::{io, os::fd::OwnedFd, path::PathBuf};

use tokio::sync::Mutex;

use super::mounting;
use crate::{Caller, system::helper};

pub const ARGUMENT: &str = "--remount-sandbox";

pub(in crate::system) struct GatedMounts {
    namespace: OwnedFd,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    writable: Vec<PathBuf>,
    /// The callers whose approved calls may not have reached the file system yet.
    callers: Vec<Caller>,
}

impl GatedMounts {
    pub(super) fn new(namespace: OwnedFd) -> Self {
        Self { namespace, state: Mutex::default() }
    }

    /// Makes them writable for an approved call.
    pub(super) async fn open(&self, mounts: &[PathBuf], caller: &Caller) -> io::Result<()> {
        let mut state = self.state.lock().await;
        state.callers.retain(|earlier| !earlier.has_returned_before(caller));
        state.callers.push(caller.clone());
        if state.writable != mounts {
            self.remount(mounts, true).await?;
            state.writable = mounts.into();
        }
        Ok(())
    }

    /// Makes them read-only again. The kernel refuses while a file there is open for writing.
    pub async fn close(&self) {
        let mut state = self.state.lock().await;
        if state.writable.is_empty() || !state.callers.iter().all(Caller::has_returned) {
            return;
        }
        match self.remount(&state.writable, false).await {
            Ok(()) => *state = State::default(),
            // Some are read-only by now.
            Err(_) => drop(self.remount(&state.writable, true).await),
        }
    }

    async fn remount(&self, mounts: &[PathBuf], is_writable: bool) -> io::Result<()> {
        let mut command = tokio::process::Command::new(helper::program()?);
        let request = serde_json::to_string(&(mounts, is_writable))?;
        helper::isolate(&mut command).arg(ARGUMENT).arg(request).stdin(self.namespace.try_clone()?);
        let done = command.output().await?;
        if done.status.success() { Ok(()) } else { Err(io::Error::other(String::from_utf8_lossy(&done.stderr).trim())) }
    }
}

/// The helper's side. Its input is the mount namespace.
pub fn run() -> io::Result<()> {
    let (mounts, is_writable): (Vec<PathBuf>, bool) =
        serde_json::from_str(&std::env::args().nth(2).unwrap_or_default())?;
    let namespace = io::stdin();
    mounting::enter_owner_of(&namespace)?;
    mounting::enter(&namespace)?;
    mounts.iter().filter(|path| path.exists()).try_for_each(|path| mounting::remount(path, is_writable))
}
