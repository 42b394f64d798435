//! What a sandbox takes of the machine, and gives back when it ends: a folder on disk, and a cgroup.

use std::{
    fs, io,
    os::{fd::OwnedFd, unix::fs::PermissionsExt},
    path::{Path, PathBuf},
};

use parking_lot::Mutex;
use rustix::{
    event::{PollFd, PollFlags, Timespec},
    process::{Pid, PidfdFlags, pidfd_open},
};

use super::cgroup::Cgroup;
use crate::{
    Policy, layer,
    lease::{Lease, remove_tree},
};

/// The supervisor gives its commands a few seconds to end.
const END_TIMEOUT: Timespec = Timespec { tv_sec: 10, tv_nsec: 0 };

/// A folder in Tiller's home that is one sandbox's alone. Commands see only the parts that are bound for them.
pub(super) struct TempFolder(Lease);

impl TempFolder {
    /// Also clears away what earlier sandboxes left, without making this one wait.
    pub fn new(policy: &Policy) -> io::Result<Self> {
        let lease = Lease::new(&layer::temp_folders(&policy.tiller_home)?, remove_tree)?;
        let home = policy.tiller_home.clone();
        std::thread::Builder::new().name("sweeper".into()).spawn(move || layer::sweep(&home))?;
        Ok(Self(lease))
    }

    /// A new folder to bind in the place of a shared one, such as `/tmp`.
    pub fn folder_for(&self, place: &Path) -> io::Result<PathBuf> {
        let folder = self.path_for(place);
        fs::create_dir(&folder)?;
        fs::set_permissions(&folder, fs::Permissions::from_mode(0o1777))?;
        Ok(folder)
    }

    /// A new file to bind in the place of one of the person's.
    pub fn file_for(&self, place: &Path, text: &str) -> io::Result<PathBuf> {
        let file = self.path_for(place);
        fs::write(&file, text)?;
        Ok(file)
    }

    fn path_for(&self, place: &Path) -> PathBuf {
        self.0.path().join(layer::short_hash(place))
    }
}

/// Removes both once the sandbox's last process has ended, whether [`Self::release`] is called or this is dropped.
pub(super) struct Resources(Mutex<Option<HeldResources>>);

struct HeldResources {
    supervisor: Option<OwnedFd>,
    _cgroup: Option<Cgroup>,
    temp: TempFolder,
}

impl Resources {
    pub fn new(supervisor: Pid, temp: TempFolder, cgroup: Option<Cgroup>) -> Self {
        let supervisor = pidfd_open(supervisor, PidfdFlags::empty()).ok();
        Self(Some(HeldResources { supervisor, _cgroup: cgroup, temp }).into())
    }

    /// Where a path in the sandbox's own `/tmp` or `/var/tmp` lies on disk.
    pub fn stored_at(&self, path: &Path) -> Option<PathBuf> {
        let held = self.0.lock();
        let temp = &held.as_ref()?.temp;
        let place = path.ancestors().find(|place| temp.path_for(place).is_dir())?;
        Some(temp.path_for(place).join(path.strip_prefix(place).ok()?))
    }

    pub async fn release(&self) {
        let Some(held) = self.0.lock().take() else { return };
        tokio::task::spawn_blocking(|| held.release()).await.ok();
    }
}

impl Drop for Resources {
    fn drop(&mut self) {
        if let Some(held) = self.0.get_mut().take() {
            std::thread::Builder::new().name("sweeper".into()).spawn(|| held.release()).ok();
        }
    }
}

impl HeldResources {
    fn release(self) {
        // The supervisor is the first process of its namespace, and so the last to end.
        if let Some(supervisor) = &self.supervisor {
            let mut ended = [PollFd::new(supervisor, PollFlags::IN)];
            rustix::io::retry_on_intr(|| rustix::event::poll(&mut ended, Some(&END_TIMEOUT))).ok();
        }
    }
}
