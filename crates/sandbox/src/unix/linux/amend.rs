//! Adds mounts to a sandbox that is running, so that a new repository or a rewritten secret file
//! does not cost the session its servers. A short-lived helper does it from outside: nothing
//! inside ever has the right to mount.

use std::{
    io,
    os::fd::OwnedFd,
    path::{Path, PathBuf},
};

use libc::{MS_BIND, MS_NODEV, MS_NOSUID, MS_RDONLY, MS_REC};
use rustix::fs::{CWD, Mode, OFlags, ResolveFlags};
use serde::{Deserialize, Serialize};

use super::mounting;
use crate::{
    policy::{Layout, Rule},
    system::{confined::Redacted, helper},
};

pub const ARGUMENT: &str = "--amend-sandbox";

#[derive(Serialize, Deserialize)]
struct Change {
    path: PathBuf,
    rule: Rule,
    /// The mount point lies in a layer, where commands can have left anything on the way to it.
    is_in_layer: bool,
}

pub(super) async fn request(
    mounts: &OwnedFd,
    layout: &Layout,
    changes: &[(PathBuf, Rule)],
    redacted: &Redacted,
) -> io::Result<()> {
    let holds_mounts =
        |folder: &Path| layout.rules.keys().any(|path| path.starts_with(folder) && path != folder && path.exists());
    // A new bind of the person's folder would cover the masks in it.
    if changes.iter().any(|(path, rule)| *rule == Rule::Readable && holds_mounts(path)) {
        return Err(replaced());
    }
    let change = |(path, rule): &(PathBuf, Rule)| Change {
        path: path.clone(),
        rule: *rule,
        is_in_layer: layout.is_in_layer(path),
    };
    let changes: Vec<_> = changes.iter().filter(|(path, _)| !redacted.contains_key(path)).map(change).collect();
    let request = serde_json::to_string(&(changes, redacted))?;

    let mut command = tokio::process::Command::new(helper::program()?);
    helper::isolate(&mut command).arg(ARGUMENT).arg(request).stdin(mounts.try_clone()?);
    let done = command.output().await?;
    if done.status.success() { Ok(()) } else { Err(io::Error::other(String::from_utf8_lossy(&done.stderr).trim())) }
}

/// The helper's side. Its input is the mount namespace.
pub fn run() -> io::Result<()> {
    let (changes, redacted): (Vec<Change>, Redacted) =
        serde_json::from_str(&std::env::args().nth(2).unwrap_or_default())?;
    let mounts = io::stdin();
    mounting::enter_owner_of(&mounts)?;
    // The person's own files are in sight only until the sandbox is entered.
    let (replacements, others): (Vec<_>, Vec<_>) =
        changes.iter().partition(|change| change.is_in_layer && change.rule == Rule::Readable);
    if !replacements.is_empty() || !redacted.is_empty() {
        mounting::unshare()?;
    }
    let copies =
        replacements.iter().map(|change| mounting::read_only_copy(&change.path)).collect::<io::Result<Vec<_>>>()?;

    let covers = redacted.values().map(|copy| mounting::read_only_copy(copy)).collect::<io::Result<Vec<_>>>()?;
    mounting::enter(&mounts)?;
    for (change, copy) in replacements.iter().zip(&copies) {
        replace(&change.path, copy)?;
    }
    others.into_iter().try_for_each(apply)?;
    redacted.keys().zip(&covers).try_for_each(|(path, copy)| cover(path, copy))
}

/// Shows a git config's copy in its place.
fn cover(path: &Path, copy: &OwnedFd) -> io::Result<()> {
    let (folder, name) = crate::folder::split(path)?;
    rustix::process::fchdir(open_without_links(folder)?)?;
    // A file in a layer still has its old mount, and one that was replaced elsewhere has lost it.
    mounting::detach(name.as_ref()).ok();
    mounting::attach(copy, name.as_ref())
}

/// Shows the person's new file where their old one was bound.
fn replace(path: &Path, copy: &OwnedFd) -> io::Result<()> {
    let (folder, name) = crate::folder::split(path)?;
    rustix::process::fchdir(open_without_links(folder)?)?;
    // The kernel mounts nothing on a file that was deleted.
    mounting::detach(name.as_ref())?;
    mounting::attach(copy, name.as_ref())
}

/// Every mount here only takes rights away, so a link swapped in meanwhile gains nothing.
fn apply(Change { path, rule, is_in_layer }: &Change) -> io::Result<()> {
    // A secret that the layer hides now could show later. Only a new sandbox makes sure of its mask.
    if *is_in_layer {
        open_without_links(path)?;
    }
    let mount = |source: &Path, flags| mounting::mount(source, path, c"tmpfs", flags, "");
    let null = Path::new("/dev/null");
    match rule {
        Rule::Writable | Rule::Readable | Rule::Layered => return Err(replaced()),
        // The path lies in a folder that the sandbox does not see.
        Rule::Hidden | Rule::Blank if !path.exists() => return Ok(()),
        Rule::Hidden | Rule::Blank if path.is_dir() => {
            return mount("tmpfs".as_ref(), MS_RDONLY | MS_NOSUID | MS_NODEV);
        }
        Rule::Blank => return mount(null, MS_BIND),
        Rule::Pinned => return mount(path, MS_BIND | MS_REC),
        Rule::Hidden => mount(null, MS_BIND)?,
        Rule::Frozen => mount(path, MS_BIND | MS_REC)?,
    }
    mounting::remount(path, false)
}

fn open_without_links(path: &Path) -> io::Result<OwnedFd> {
    Ok(rustix::fs::openat2(CWD, path, OFlags::PATH | OFlags::CLOEXEC, Mode::empty(), ResolveFlags::NO_SYMLINKS)?)
}

fn replaced() -> io::Error {
    io::Error::other("a folder that the sandbox mounts was replaced")
}
