//! Under WSL, Windows' drives are mounted in the distribution, and with them each person's Windows profile.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::LazyLock,
};

use super::home::CREDENTIALS;

/// Where Windows programs keep their tokens, cookies and histories, and Tiller its home.
const APPLICATION_DATA: &str = "AppData";

static DRIVES: LazyLock<Vec<PathBuf>> =
    LazyLock::new(|| windows_drives(&fs::read_to_string("/proc/self/mounts").unwrap_or_default()));

/// The credentials of every Windows profile in reach.
pub(super) fn credentials() -> Vec<PathBuf> {
    let profiles = DRIVES.iter().filter_map(|drive| fs::read_dir(drive.join("Users")).ok()).flatten().flatten();
    profiles
        .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()))
        .flat_map(|entry| in_profile(&entry.path()))
        .collect()
}

/// Only those whose folder is there: each is looked at before every command, and a look at such a drive is slow.
fn in_profile(profile: &Path) -> Vec<PathBuf> {
    let present: Vec<_> =
        fs::read_dir(profile).into_iter().flatten().flatten().map(|entry| entry.file_name()).collect();
    let credentials = CREDENTIALS.iter().copied().filter(|name| !name.starts_with(APPLICATION_DATA));
    let is_present = |name: &&str| {
        present.iter().any(|entry| Path::new(name).iter().next().is_some_and(|first| first.eq_ignore_ascii_case(entry)))
    };
    credentials.chain([APPLICATION_DATA]).filter(is_present).map(|name| super::real(profile.join(name))).collect()
}

/// The mount points of Windows' drives, from the text of `/proc/self/mounts`.
fn windows_drives(mounts: &str) -> Vec<PathBuf> {
    let drive = |line: &str| {
        let [_, point, kind, options] = line.split(' ').take(4).collect::<Vec<_>>().try_into().ok()?;
        // With virtiofs, only the usual place tells what a mount is.
        let has_drives_name = point.strip_prefix("/mnt/").is_some_and(|name| name.len() == 1);
        (kind == "drvfs" || options.contains("aname=drvfs") || has_drives_name)
            .then(|| point.replace(r"\040", " ").into())
    };
    mounts.lines().filter_map(drive).collect()
}
