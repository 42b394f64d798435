//! Which files a search is about: those under a root, whose names fit a glob.

use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobMatcher};
use tiller_sandbox::Policy;

use crate::{ToolError, files::path_text};

pub struct Scope {
    /// What the gate judges, and where the walk starts.
    pub root: PathBuf,
    /// Whether the root came from the folders that the glob starts with.
    pub is_narrowed: bool,
    filter: Option<Filter>,
}

struct Filter {
    glob: GlobMatcher,
    is_negated: bool,
    /// How many names a path that fits can have, unless that is any number.
    depth: Option<usize>,
}

impl Scope {
    /// A glob with no slash fits at any depth, and one that starts with `!` leaves out what it fits.
    pub fn new(policy: &Policy, path: Option<&str>, glob: Option<&str>) -> Result<Self, ToolError> {
        let given = policy.access(path.unwrap_or_default()).path;
        let Some(glob) = glob.map(str::trim).filter(|glob| !glob.is_empty() && !given.is_file()) else {
            return Ok(Self { root: given, is_narrowed: false, filter: None });
        };
        let (is_negated, glob) = glob.strip_prefix('!').map_or((false, glob), |rest| (true, rest));
        let glob = match Path::new(glob).strip_prefix(&given) {
            Ok(inside) => format!("./{}", path_text(inside)),
            Err(_) if glob.ends_with('/') => format!("{glob}**"),
            Err(_) if glob.contains('/') => glob.into(),
            Err(_) => format!("**/{glob}"),
        };
        let (folders, rest) = if is_negated { ("", glob.trim_start_matches("./")) } else { split_folders(&glob) };
        let root = narrowed(policy, &given, folders);

        let matcher = GlobBuilder::new(rest).literal_separator(true).build();
        let matcher = matcher.map_err(|cause| format!("Bad pattern: {cause}"))?.compile_matcher();
        let depth = (!is_negated && !rest.contains("**")).then(|| rest.split('/').count());
        Ok(Self { is_narrowed: root != given, root, filter: Some(Filter { glob: matcher, is_negated, depth }) })
    }

    pub fn has_filter(&self) -> bool {
        self.filter.is_some()
    }

    pub fn includes(&self, file: &Path) -> bool {
        let Ok(inside) = file.strip_prefix(&self.root) else { return false };
        self.filter.as_ref().is_none_or(|filter| filter.glob.is_match(inside) != filter.is_negated)
    }

    /// Whether a file within `folder` could be included.
    pub fn reaches_into(&self, folder: &Path) -> bool {
        let Some(filter) = &self.filter else { return true };
        let inside = folder.strip_prefix(&self.root).unwrap_or(folder);
        let is_left_out = filter.is_negated && filter.glob.is_match(inside);
        !is_left_out && filter.depth.is_none_or(|depth| inside.iter().count() < depth)
    }

    /// Whether the glob fits `folder` itself, which may be what was meant.
    pub fn names_folder(&self, folder: &Path) -> bool {
        self.filter.as_ref().is_some_and(|filter| !filter.is_negated) && self.includes(folder)
    }
}

/// The folders that a glob starts with, and the rest of it.
fn split_folders(glob: &str) -> (&str, &str) {
    let plain = &glob[..glob.find(['*', '?', '[', '{', '\\']).unwrap_or(glob.len())];
    glob.split_at(plain.rfind('/').map_or(0, |slash| slash + 1))
}

/// Models spell a glob's folders from `path`, or from the workspace although they give a `path`.
fn narrowed(policy: &Policy, given: &Path, folders: &str) -> PathBuf {
    if folders.is_empty() {
        return given.into();
    }
    let from_path = policy.access(given.join(folders)).path;
    let from_workspace = policy.access(folders).path;
    if !from_path.exists() && from_workspace.starts_with(given) { from_workspace } else { from_path }
}
