//! Paths as this system spells and stores them.

use std::{
    ffi::{OsStr, OsString},
    fs, io,
    path::{MAIN_SEPARATOR, Path, PathBuf},
};

use crate::{macos, windows};

/// [`fs::canonicalize`], in the spelling that a person would type, however long the path is.
pub fn canonicalize(path: impl AsRef<Path>) -> io::Result<PathBuf> {
    Ok(usual_spelling(&fs::canonicalize(path)?))
}

/// The one spelling of a path that this system has several for. It touches no disk.
pub fn usual_spelling(path: &Path) -> PathBuf {
    let respelled = match path.to_str() {
        Some(text) if cfg!(windows) => {
            let temp = std::env::temp_dir().display().to_string();
            Some(windows::from_git_bash(text, &temp).unwrap_or_else(|| windows::without_verbatim_prefix(text)).into())
        }
        _ if cfg!(target_os = "macos") => macos::without_data_volume(path),
        _ => None,
    };
    respelled.unwrap_or_else(|| path.into())
}

/// A path as git, bash and models write it on every system.
pub fn with_slashes(path: &Path) -> String {
    path.to_string_lossy().replace(MAIN_SEPARATOR, "/")
}

/// Whether any system would take this name for `.git`.
pub fn is_git_folder_name(name: &str) -> bool {
    let name = macos::effective_name(name);
    [".git", "git~1"].iter().any(|git| windows::effective_name(&name).eq_ignore_ascii_case(git))
}

/// `path` with each name in the letter case that its folder lists it in. Where case counts, that is `path` itself.
pub fn as_stored(path: &Path) -> PathBuf {
    let nearest = path.ancestors().find_map(|entry| Some((entry, other_case(entry)?)).filter(|_| exists(entry)));
    if !nearest.is_some_and(|(_, other)| exists(&other)) {
        return path.into();
    }
    let mut stored = PathBuf::new();
    for part in path.components() {
        stored.push(part);
        if let Some(name) = name_in_other_case(&stored) {
            stored.set_file_name(name);
        }
    }
    stored
}

/// The name that the entry at `path` is listed under, if that is not the one in `path` but differs from it in case.
pub fn name_in_other_case(path: &Path) -> Option<OsString> {
    let name = path.file_name()?.to_str()?;
    let is_variant =
        |listed: &OsStr| listed.to_str().is_some_and(|listed| listed.to_lowercase() == name.to_lowercase());
    if !exists(&other_case(path)?) {
        return None;
    }
    // These systems tell the name without a listing, but would follow a link.
    if !cfg!(target_os = "linux") && !path.is_symlink() {
        return fs::canonicalize(path)
            .ok()?
            .file_name()
            .filter(|listed| *listed != name && is_variant(listed))
            .map(Into::into);
    }
    let listing = fs::read_dir(path.parent()?).ok()?.flatten().map(|entry| entry.file_name());
    let mut variants: Vec<_> = listing.filter(|listed| is_variant(listed)).collect();
    variants.pop().filter(|listed| variants.is_empty() && listed != name && exists(path))
}

/// Whether letter case does not count where `path` is, or would be made.
pub fn ignores_case(path: &Path) -> bool {
    let nearest = path.ancestors().find_map(|entry| Some([entry.into(), other_case(entry)?]).filter(|_| exists(entry)));
    nearest.is_some_and(|spellings| spellings.iter().any(|spelling| name_in_other_case(spelling).is_some()))
}

/// `None` if the last name has no letter.
fn other_case(path: &Path) -> Option<PathBuf> {
    let name = path.file_name()?.to_str()?;
    let other = [name.to_lowercase(), name.to_ascii_uppercase(), name.to_uppercase()]
        .into_iter()
        .find(|other| other != name)?;
    Some(path.with_file_name(other))
}

fn exists(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

/// The words of a command line that a person wrote for this system. `None` if it has none, or an open quote.
pub fn split_command(line: &str) -> Option<Vec<String>> {
    let words = if cfg!(windows) { windows::split_command(line) } else { shlex::split(line) };
    words.filter(|words| !words.is_empty())
}
