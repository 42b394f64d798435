//! The one mount namespace in which a layer's overlays are mounted.
//!
//! An upper folder must not be mounted twice, so all sandboxes of a project start from one namespace, whichever
//! Tiller they belong to. Each holds a descriptor of it, and a lease that tells the next one where to find that.
//! The namespace ends with the last of them.

use std::{
    fs::{self, File},
    io,
    os::{
        fd::{AsRawFd, OwnedFd},
        unix::fs::MetadataExt,
    },
    path::{Path, PathBuf},
    process::Stdio,
};

use serde::{Deserialize, Serialize};
use tokio::io::{AsyncBufReadExt, BufReader};

use crate::{
    lease::{Lease, remove_tree},
    system::helper,
};

const RECORD: &str = "namespace.json";

pub(super) struct Namespace {
    /// Dropped first, so that no record names a descriptor that is closed.
    _lease: Lease,
    mounts: File,
}

#[derive(Serialize, Deserialize)]
struct Record {
    /// The holder's descriptor, in `/proc`.
    path: PathBuf,
    inode: u64,
    /// The inode of the mount namespace of which it is a copy.
    origin: u64,
}

impl Namespace {
    /// Joins the namespace of the layer's `users`, or makes it. The caller holds the layer's lock.
    pub async fn open(users: &Path, bubblewrap: &Path) -> io::Result<Self> {
        let origin = fs::metadata("/proc/self/ns/mnt")?.ino();
        Lease::sweep(users, remove_tree);
        let mounts = match find(users, origin)? {
            Some(mounts) => mounts,
            None => create(bubblewrap).await?,
        };
        let path = format!("/proc/{}/fd/{}", std::process::id(), mounts.as_raw_fd()).into();
        let record = Record { path, inode: mounts.metadata()?.ino(), origin };
        let lease = Lease::new(users, remove_tree)?;
        fs::write(lease.path().join(RECORD), serde_json::to_vec(&record)?)?;
        Ok(Self { _lease: lease, mounts })
    }

    pub fn descriptor(&self) -> io::Result<OwnedFd> {
        Ok(self.mounts.try_clone()?.into())
    }
}

fn find(users: &Path, origin: u64) -> io::Result<Option<File>> {
    let mut is_out_of_reach = false;
    for lease in Lease::held(users) {
        match join(&lease, origin) {
            Some(mounts) => return Ok(Some(mounts)),
            // Otherwise its sandbox has just ended.
            None => is_out_of_reach |= lease.join(RECORD).exists() && Lease::is_held(&lease),
        }
    }
    if is_out_of_reach { Err(io::Error::other("a Tiller in another container is using the layer")) } else { Ok(None) }
}

fn join(lease: &Path, origin: u64) -> Option<File> {
    let record: Record = serde_json::from_slice(&fs::read(lease.join(RECORD)).ok()?).ok()?;
    // In another container, the path can mean any file, such as a pipe on which `open` would wait.
    let is_same =
        record.origin == origin && record.path.read_link().ok()? == Path::new(&format!("mnt:[{}]", record.inode));
    let mounts = File::open(is_same.then_some(&record.path)?).ok()?;
    (mounts.metadata().ok()?.ino() == record.inode).then_some(mounts)
}

/// Bubblewrap makes it, because Ubuntu's AppArmor lets no other program make a user namespace that can mount.
async fn create(bubblewrap: &Path) -> io::Result<File> {
    let mut command = tokio::process::Command::new(bubblewrap);
    helper::isolate(&mut command).args(["--unshare-user", "--dev-bind", "/", "/", "/bin/sh", "-c", "echo $$; read _"]);
    let mut holder = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
    let mut said = String::new();
    if let Some(output) = holder.stdout.take() {
        BufReader::new(output).read_line(&mut said).await?;
    }
    let process: u32 = said.trim().parse().map_err(|_| io::Error::other("bubblewrap made no user namespace"))?;
    // The holder ends as its input is dropped.
    File::open(format!("/proc/{process}/ns/mnt"))
}
