//! Prepares a mount point in an overlay, where commands can have left anything.
//!
//! Bubblewrap follows links, so one on the way would put a mount in another place, or stop the sandbox from
//! starting. Only the layer changes here, and no link is followed.

use std::{
    ffi::{OsStr, OsString},
    io,
    os::fd::OwnedFd,
    path::Path,
};

use rustix::{
    fs::{self, AtFlags, FileType, Mode, OFlags},
    io::Errno,
};

use crate::system::os::mounting;

/// `path` is relative to `root`, the top of the overlay.
pub(super) fn prepare(root: &OwnedFd, path: &Path, is_folder: bool) -> io::Result<()> {
    let (way, name) = crate::folder::split(path)?;
    let mut folder = root.try_clone()?;
    unlock(&folder)?;
    for step in way {
        ensure(&folder, step, FileType::Directory)?;
        let flags = OFlags::PATH | OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        folder = fs::openat(&folder, step, flags, Mode::empty())?;
        unlock(&folder)?;
    }
    ensure(&folder, name, if is_folder { FileType::Directory } else { FileType::RegularFile })
}

/// Makes `name` a file or a folder, unless it is one.
fn ensure(folder: &OwnedFd, name: &OsStr, wanted: FileType) -> io::Result<()> {
    match fs::statat(folder, name, AtFlags::SYMLINK_NOFOLLOW).map(|found| FileType::from_raw_mode(found.st_mode)) {
        Ok(found) if found == wanted => return Ok(()),
        Ok(FileType::Directory) => move_aside(folder, name)?,
        Ok(_) => fs::unlinkat(folder, name, AtFlags::empty())?,
        Err(Errno::NOENT) => {}
        Err(error) => return Err(error.into()),
    }
    let made = match wanted {
        FileType::Directory => fs::mkdirat(folder, name, Mode::from_raw_mode(0o755)),
        _ => fs::mknodat(folder, name, wanted, Mode::from_raw_mode(0o644), 0),
    };
    // Another sandbox of the project may be starting too.
    Ok(made.or_else(|error| if error == Errno::EXIST { Ok(()) } else { Err(error) })?)
}

fn move_aside(folder: &OwnedFd, name: &OsStr) -> io::Result<()> {
    let mut aside = OsString::from(name);
    aside.push(format!(".moved-{}", fs::statat(folder, name, AtFlags::SYMLINK_NOFOLLOW)?.st_ino));
    Ok(fs::renameat(folder, name, folder, aside)?)
}

/// Gives the owner back the rights that a command took from one of their folders.
fn unlock(folder: &OwnedFd) -> io::Result<()> {
    let found = fs::fstat(folder)?;
    let mode = Mode::from_raw_mode(found.st_mode);
    if !mode.contains(Mode::RWXU) && found.st_uid == rustix::process::geteuid().as_raw() {
        fs::chmod(mounting::path_of(folder), mode | Mode::RWXU)?;
    }
    Ok(())
}
