//! Which folders tools make again. Nothing in them is saved, and deleting them never asks.

use std::path::Path;

use crate::cli::Repo;
use crate::file::{parents, relative};
use crate::repository::Indexes;

/// Folders that only ever hold what a package manager or a build put there.
const NAMES: &[&str] = &[
    ".angular",
    ".dart_tool",
    ".gradle",
    ".mypy_cache",
    ".next",
    ".nox",
    ".nuxt",
    ".parcel-cache",
    ".pytest_cache",
    ".ruff_cache",
    ".svelte-kit",
    ".tox",
    ".turbo",
    ".venv",
    ".zig-cache",
    "__pycache__",
    "node_modules",
];

/// Folders with everyday names, each with the files that make it a build's when they lie beside it.
const BESIDE: &[(&str, &[&str])] = &[
    ("target", &["Cargo.toml", "pom.xml", "build.sbt", "project.clj"]),
    ("build", &["build.gradle", "build.gradle.kts"]),
    (".build", &["Package.swift"]),
    ("_build", &["mix.exs", "dune-project"]),
];

/// Files that a tool puts into its own folder, each with a word that the folder's name must hold as well: the last two
/// are also found beside sources.
const MARKERS: &[(&str, &str)] = &[("CACHEDIR.TAG", ""), ("pyvenv.cfg", "env"), ("CMakeCache.txt", "build")];

/// Whether tools can make the folder again. One that holds a tracked file is part of the project, whatever its name.
pub(crate) fn is_rebuildable(folder: &Path, indexes: &Indexes) -> bool {
    let is_output = has_signs_of_a_tool(folder) || (folder.ends_with("target") && is_ignored(folder));
    is_output && !folder.join(".git").exists() && !indexes.tracks_inside(folder)
}

/// Whether a folder that git ignores holds only what a package manager or a build put there.
pub fn is_made_by_tools(ignored: &Path) -> bool {
    ignored.ends_with("target") || has_signs_of_a_tool(ignored)
}

fn has_signs_of_a_tool(folder: &Path) -> bool {
    let Some(name) = folder.file_name().and_then(|name| name.to_str()) else { return false };
    let has_manifest = |(output, manifests): &(&str, &[&str])| {
        *output == name && manifests.iter().any(|manifest| folder.with_file_name(manifest).exists())
    };
    let has_marker = |(marker, word): &(&str, &str)| name.contains(word) && folder.join(marker).exists();
    NAMES.contains(&name) || BESIDE.iter().any(has_manifest) || MARKERS.iter().any(has_marker)
}

/// Whether making this file would mark the folder around it as a tool's own.
pub(crate) fn is_marker(file: &Path) -> bool {
    let folder = file.parent().and_then(Path::file_name).unwrap_or_default().to_string_lossy();
    MARKERS.iter().any(|(marker, word)| file.ends_with(marker) && folder.contains(word))
}

/// Whether git ignores the folder for its own sake, and not as a part of a folder of data.
fn is_ignored(folder: &Path) -> bool {
    let ask = || {
        let repo = Repo::around(folder.parent()?)?;
        let own = relative(&repo.top, folder)?;
        let asked: Vec<_> =
            parents(&own).next_back().into_iter().chain([&*own]).map(|prefix| format!("{prefix}/")).collect();
        Some(repo.ignored_among(&asked) == [format!("{own}/")])
    };
    ask().unwrap_or(false)
}
