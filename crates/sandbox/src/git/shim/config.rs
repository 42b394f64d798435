//! Stands in for `git` itself where its system calls cannot be intercepted, so that it can still change its config.
//!
//! For a subcommand that may do so, git gets a stand-in for its common folder: links to all that the real one holds,
//! and a copy of the config. What it changes in the copy then goes to the broker. Refs are not affected, since git
//! finds those without `GIT_COMMON_DIR`.

use std::{
    env, fs, io,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
    process::Stdio,
};

use super::{
    FAILED,
    connection::{Connection, exit_status},
    next_on_path, run_confined,
};
use crate::git::wire::Service;

const CHANGE_CONFIG: &[&str] = &["branch", "checkout", "config", "push", "remote", "switch"];
/// Git makes these when it first needs them.
const MADE_LATER: &[&str] = &["lfs", "logs", "rr-cache"];

pub(super) fn run(arguments: &[String]) -> io::Result<i32> {
    let (options, subcommand) = split(arguments);
    let changes_config = matches!(subcommand, [name, ..] if CHANGE_CONFIG.contains(&name.as_str()))
        || matches!(subcommand, [name, verb, ..] if name == "submodule" && verb == "init");
    let is_nested = env::var_os("GIT_COMMON_DIR").is_some();
    let Some(common) = (changes_config && !is_nested).then(|| protected_folder(options)).flatten() else {
        return run_confined("git");
    };

    let config = common.join("config");
    let stand_in = tempfile::tempdir()?;
    let old = fs::read(&config)?;
    fs::write(stand_in.path().join("config"), &old)?;
    let names = fs::read_dir(&common)?.flatten().map(|entry| entry.file_name());
    for name in names.chain(MADE_LATER.iter().map(Into::into)) {
        // The name may be taken already, as that of the config is.
        _ = symlink(common.join(&name), stand_in.path().join(&name));
    }
    let status = next_on_path("git")?.args(arguments).env("GIT_COMMON_DIR", stand_in.path()).status()?;

    let new = fs::read(stand_in.path().join("config"))?;
    if new != old {
        let mut broker = Connection::open(Service::Config { path: config })?;
        broker.send(&new[..])?;
        exit_status(broker.reply()?)?;
    }
    Ok(status.code().unwrap_or(FAILED))
}

/// Git's own options, and the subcommand with its arguments.
fn split(arguments: &[String]) -> (&[String], &[String]) {
    let mut at = 0;
    while let Some(option) = arguments.get(at).filter(|word| word.starts_with('-')) {
        at += if ["-C", "-c", "--git-dir", "--work-tree"].contains(&option.as_str()) { 2 } else { 1 };
    }
    arguments.split_at(at.min(arguments.len()))
}

/// The repository's common folder, if that can be written but for its config.
fn protected_folder(options: &[String]) -> Option<PathBuf> {
    let mut git = next_on_path("git").ok()?;
    git.args(options).args(["rev-parse", "--path-format=absolute", "--git-common-dir"]).stderr(Stdio::null());
    let printed = String::from_utf8(git.output().ok().filter(|ran| ran.status.success())?.stdout).ok()?;
    let folder = Path::new(printed.trim_end());
    let is_writable = |name| fs::File::options().append(true).open(folder.join(name)).is_ok();
    (is_writable("HEAD") && !is_writable("config")).then(|| folder.into())
}
