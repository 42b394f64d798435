//! Secrets under other names. A bind mount, a hard link and macOS's `/.vol` each lead to a file by a path that resolves
//! to nothing like its own.

use std::path::Path;

use super::Policy;

impl Policy {
    /// Whether a resolved path outside the workspace is, or lies in, the same file or folder as a secret one.
    pub(super) fn is_secret_by_identity(&self, path: &Path) -> bool {
        if self.commands_write(path) || self.is_kept_output(path) {
            return false;
        }
        let hidden: Vec<_> = self.secrets.iter().chain(&self.credentials).filter_map(|path| identity(path)).collect();
        path.ancestors().filter_map(identity).any(|found| hidden.contains(&found))
    }
}

#[cfg(unix)]
fn identity(path: &Path) -> Option<(u64, u64)> {
    use std::os::unix::fs::MetadataExt;

    // People send a history to `/dev/null`, which is no secret for that.
    let found = path.metadata().ok().filter(|found| found.is_dir() || found.is_file())?;
    Some((found.dev(), found.ino()))
}

/// Windows resolves every other name of a local file, and a share is never reached.
#[cfg(windows)]
fn identity(_: &Path) -> Option<(u64, u64)> {
    None
}
