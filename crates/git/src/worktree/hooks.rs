//! The project's git hooks, in a worktree.
//!
//! Those in the git folder are shared. A relative `core.hooksPath` starts at each checkout's own root, where git
//! finds only what is tracked, and skips the rest without a word. Husky's `.husky/_` is such a folder.

use std::ffi::OsStr;
use std::io::{self, Write};
use std::path::{Component, Path};

use tiller_protocol::{Result, Text, text};
use tiller_sandbox::folder::{self, Folder};

use super::WorktreeDir;
use crate::checkout::Checkout;
use crate::cli::{ConfinedCommand, fields, git, quote};
use crate::error::{Doing, OrFail};
use crate::file::{self, Found, LINK, join};
use crate::journal::link;
use crate::store::Limits;

/// The `.gitignore` that keeps a copied folder of hooks out of the worktree's work.
pub(super) const IGNORE_ALL: &[u8] = b"# Copied from the main checkout.\n*\n";
const COPYING: Doing = || text!("doing-copy-hooks");

impl WorktreeDir {
    /// Gives the worktree the untracked files of the project's hooks folder as they are now. If the hooks cannot run
    /// here, this says why.
    pub fn copy_hooks(&self) -> Result<Option<Text>> {
        let project = self.project_checkout()?;
        let Some(setting) = project.repo.config()?.get("core.hookspath") else { return Ok(None) };
        if setting.is_empty() || setting.starts_with(['~', '/', '%']) || Path::new(setting).is_absolute() {
            return Ok(None);
        }
        let parts = Path::new(setting).components().filter(|part| *part != Component::CurDir);
        let folder = parts.map(|part| part.as_os_str().to_string_lossy()).collect::<Vec<_>>().join("/");
        if folder.is_empty() {
            return Ok(None);
        }
        if file::check_path(&folder).is_err() {
            let whole = self.project.join(setting);
            return Ok(whole
                .is_dir()
                .then(|| text!("hooks-path-relative", setting, whole = quote(&whole.to_string_lossy()))));
        }

        let list = |checkout: &Checkout, options: &str| -> Result<Vec<String>> {
            let listed =
                checkout.run(git(&format!("--literal-pathspecs ls-files -z {options} --")).arg(&folder), COPYING)?;
            Ok(fields(&listed).map(|path| String::from_utf8_lossy(path).into_owned()).collect())
        };
        let tracked = list(&self.open()?, "--cached")?;
        // Beside tracked hooks, one that is not ignored is an uncommitted change like any other.
        let untracked =
            list(&project, if tracked.is_empty() { "--others" } else { "--others --ignored --exclude-standard" })?;
        for path in untracked.iter().filter(|path| !tracked.contains(path)) {
            if let Found::File { bytes, mode } = file::find(&self.project, path, Limits::default().file) {
                self.put(path, &bytes, mode).or_fail(COPYING)?;
            }
        }
        let ignore = join(&folder, ".gitignore");
        if tracked.is_empty() && !untracked.is_empty() && !untracked.contains(&ignore) && !untracked.contains(&folder) {
            self.put(&ignore, IGNORE_ALL, 0o644).or_fail(COPYING)?;
        }
        Ok(None)
    }

    /// Runs the hook that `git worktree add` ends with, if there is one.
    pub(super) fn run_post_checkout(&self, own: &Checkout) -> Result<()> {
        let folder = match own.repo.config()?.get("core.hookspath") {
            Some(setting) => match setting.strip_prefix("~/").zip(std::env::home_dir()) {
                Some((rest, home)) => home.join(rest),
                None => self.path.join(setting),
            },
            None => own.repo.common_dir.join("hooks"),
        };
        let hook = folder.join("post-checkout");
        if !hook.is_file() {
            return Ok(());
        }
        let hook = quote(&hook.to_string_lossy());
        let line = format!("[ ! -x {hook} ] || {hook} {} {} 1", own.repo.format.null(), own.head()?);
        let command = ConfinedCommand::new(&self.path, text!("post-checkout-failed"));
        (own.sandbox)(ConfinedCommand { line, writes_files: true, ..command })
    }

    /// Writes a hook file. It follows no link, since a command may be at work in the worktree.
    fn put(&self, path: &str, bytes: &[u8], mode: u32) -> io::Result<()> {
        let found = file::find(&self.path, path, Limits::default().file);
        let is_same = |own: &[u8], own_mode| own == bytes && file::git_mode(own_mode) == file::git_mode(mode);
        if matches!(&found, Found::File { bytes, mode } if is_same(bytes, *mode)) {
            return Ok(());
        }
        let target = self.path.join(path);
        let (parent, name): (_, &OsStr) = folder::split(&target)?;
        let parent = Folder::create(parent)?;
        if !matches!(found, Found::Nothing) {
            parent.remove_file(name)?;
        }
        if mode == LINK {
            return link(bytes, &target);
        }
        let mut copy = parent.create_file(name)?;
        #[cfg(unix)]
        copy.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(mode))?;
        copy.write_all(bytes)
    }
}
