//! The shared libraries that Tiller's helpers load. No command may get to replace one.

use std::{
    collections::BTreeSet,
    ffi::OsString,
    fs,
    path::{Path, PathBuf},
    sync::LazyLock,
};

/// The entries of `LD_LIBRARY_PATH` that Tiller itself takes a library from, resolved. Any other may be a folder that
/// commands write to, such as a project's build folder.
static NEEDED_ENTRIES: LazyLock<Vec<PathBuf>> = LazyLock::new(|| {
    let Some(entries) = std::env::var_os("LD_LIBRARY_PATH") else { return Vec::new() };
    let loaded = loaded();
    let is_needed = |folder: &PathBuf| {
        let inside = fs::read_dir(folder).into_iter().flatten().flatten();
        let mut links = inside.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_symlink()));
        loaded.iter().any(|library| library.parent() == Some(folder))
            || links.any(|link| link.path().canonicalize().is_ok_and(|target| loaded.contains(&target)))
    };
    std::env::split_paths(&entries).filter_map(|entry| entry.canonicalize().ok()).filter(is_needed).collect()
});

/// `LD_LIBRARY_PATH` for a helper, and for bubblewrap.
pub(in crate::system) fn library_path() -> Option<OsString> {
    std::env::join_paths(&*NEEDED_ENTRIES).ok().filter(|path| !path.is_empty())
}

/// The folders in which a helper finds its libraries.
pub(super) fn folders() -> BTreeSet<PathBuf> {
    let loaded = loaded();
    loaded.iter().filter_map(|library| library.parent()).map(PathBuf::from).chain(NEEDED_ENTRIES.clone()).collect()
}

/// The libraries of this process, which include those of its helpers.
fn loaded() -> BTreeSet<PathBuf> {
    let maps = fs::read("/proc/self/maps").unwrap_or_default();
    let library_on = |line: &str| {
        let path = Path::new(line[line.find('/')?..].trim_end_matches(" (deleted)"));
        path.file_name()?.to_str()?.split('.').skip(1).any(|part| part == "so").then(|| path.into())
    };
    String::from_utf8_lossy(&maps).lines().filter_map(library_on).collect()
}
