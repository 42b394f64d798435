//! Where tests keep their homes and workspaces. `tests/e2e/support/scratch.ts` makes the same choice.

use std::{
    env, fs,
    path::{Path, PathBuf},
    sync::LazyLock,
};

use tempfile::TempDir;

/// Names the folder, for a machine on which the usual ones do not suit.
pub const VARIABLE: &str = "TILLER_TEST_DIR";

/// The sandbox replaces these with empty folders, so a write that escaped to one would go unseen.
const HIDDEN: &[&str] = &["/dev", "/run", "/tmp", "/var/tmp", "/private/tmp", "/private/var/tmp"];
/// Git and Cargo search upwards for these, and would take a test's project for a part of the one that they find.
const PROJECT_MARKERS: &[&str] = &[".git", "Cargo.toml"];

static BASE: LazyLock<PathBuf> = LazyLock::new(|| {
    let candidates = candidates();
    candidates.iter().find_map(|folder| prepare(folder)).unwrap_or_else(|| {
        panic!(
            "Tests need a writable folder outside /tmp, every repository and every Cargo workspace, and none of \
             {candidates:?} is one. Name one in {VARIABLE}."
        )
    })
});

/// A new, empty folder, which is removed when it is dropped.
pub fn folder() -> TempDir {
    tempfile::Builder::new().prefix("t").tempdir_in(&*BASE).expect("a folder for the test")
}

fn candidates() -> Vec<PathBuf> {
    if let Some(chosen) = env::var_os(VARIABLE) {
        return vec![chosen.into()];
    }
    let caches = [
        env::var_os("XDG_CACHE_HOME").map(PathBuf::from),
        env::home_dir().map(|home| home.join(".cache")),
        Some("/var/cache".into()),
    ];
    caches.into_iter().flatten().map(|cache| cache.join("tiller-tests")).collect()
}

/// Creates the folder if it suits, and gives its real path.
pub fn prepare(folder: &Path) -> Option<PathBuf> {
    let folder = std::path::absolute(folder).ok()?;
    let existing = folder.ancestors().find_map(|it| tiller_io::canonicalize(it).ok())?;
    let is_hidden = HIDDEN.iter().any(|hidden| existing.starts_with(hidden));
    let is_in_project = existing.ancestors().any(|it| PROJECT_MARKERS.iter().any(|marker| it.join(marker).exists()));
    if is_hidden || is_in_project {
        return None;
    }
    fs::create_dir_all(&folder).ok()?;
    tiller_io::canonicalize(folder).ok()
}
