//! Keeps `git worktree remove` and `prune` from deleting half of a worktree.
//!
//! Git deletes file by file until it meets one that is protected. And it takes each worktree that the sandbox does not
//! see, such as another session's, for one that is gone.

use std::path::Path;

use crate::{
    Caller, FileOperation,
    policy::{Layout, Rule},
};

/// The protected worktree, or its git folder, from which git is about to delete something. The workspace is no such
/// worktree, since commands make and remove their own in it.
pub(super) fn being_removed<'a>(
    operation: &'a FileOperation,
    caller: &Caller,
    layout: &Layout,
    workspace: &Path,
) -> Option<&'a Path> {
    let FileOperation::Remove(path) = operation else { return None };
    let is_protected = |folder: &&Path| {
        let is_frozen = |name| layout.rules.get(&folder.join(name)) == Some(&Rule::Frozen);
        is_frozen(".git") || is_frozen("gitdir")
    };
    let folder = path.ancestors().take_while(|folder| !workspace.starts_with(folder)).find(is_protected)?;
    let removes = |pair: &[String]| pair[0] == "worktree" && matches!(pair[1].as_str(), "remove" | "prune");
    caller.arguments().windows(2).any(removes).then_some(folder)
}
