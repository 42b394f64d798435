//! The ignored files that a project wants in each worktree: those that its `.worktreeinclude`
//! names, in the syntax of `.gitignore`.

use std::fs;
use std::io;
use std::path::Path;

use ignore::gitignore::Gitignore;
use tiller_protocol::{Result, text};

use crate::checkout::Checkout;
use crate::error::OrFail;
use crate::file::{join, obstacle};
use crate::journal::link;

const LIST: &str = ".worktreeinclude";

pub(super) fn copy_included(project: &Checkout, to: &Path) -> Result<()> {
    let list = project.folder.join(LIST);
    let Ok(text) = fs::read_to_string(&list) else { return Ok(()) };
    let copier = Copier { from: &project.folder, to, wanted: Gitignore::new(&list).0, text: &text };
    project.ignored()?.iter().try_for_each(|path| copier.copy(path).or_fail(|| text!("doing-copy-into-worktree", path)))
}

struct Copier<'a> {
    from: &'a Path,
    to: &'a Path,
    wanted: Gitignore,
    text: &'a str,
}

impl Copier<'_> {
    fn copy(&self, path: &str) -> io::Result<()> {
        let from = self.from.join(path);
        let to = self.to.join(path);
        let kind = fs::symlink_metadata(&from)?.file_type();
        let wanted = self.wanted.matched_path_or_any_parents(path, kind.is_dir()).is_ignore();
        // `.env` must not send it through `node_modules`; a line that names the folder does.
        if kind.is_dir() && (wanted || self.text.contains(&format!("{path}/"))) {
            for entry in fs::read_dir(&from)? {
                self.copy(&join(path, &entry?.file_name().to_string_lossy()))?;
            }
        } else if wanted && obstacle(self.to, path).is_none() && fs::symlink_metadata(&to).is_err() {
            fs::create_dir_all(to.with_file_name(""))?;
            if kind.is_symlink() {
                link(fs::read_link(&from)?.as_os_str().as_encoded_bytes(), &to)?;
            } else if kind.is_file() {
                fs::copy(&from, &to)?;
            }
        }
        Ok(())
    }
}
