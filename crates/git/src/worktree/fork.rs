//! Telling a fork's work from the person's uncommitted edits that went along with it.

use std::collections::HashMap;
use std::path::Path;

use tiller_protocol::Result;

use super::settled::{Agreed, Base, How};
use super::{WorktreeDir, Worktrees};
use crate::checkout::Checkout;
use crate::file::{Version, git_mode};
use crate::rewind::History;
use crate::store::Store;

impl Worktrees {
    /// Call it once `worktree` has the uncommitted changes of `source`. `turns` are the records of
    /// the forked session: what they changed is work, and the rest is the person's.
    pub fn forked(&self, worktree: &WorktreeDir, source: &Path, turns: &[String]) -> Result<()> {
        let store = self.checkpoints.open()?;
        if let Some(other) = self.locate(source) {
            worktree.set_start(other.start())?;
            let mut settled = worktree.settled(&store)?;
            for (path, agreed) in other.settled(&store)?.agreements(&store)? {
                settled.agree(&path, agreed);
            }
            return worktree.settle(&store, settled);
        }
        // If the checkpoints are gone, nothing is known to be the session's.
        let without_turns = without_turns(&store, source, turns).unwrap_or_default();
        let mut work = worktree.work(&store)?;
        for file in &work.files {
            let head = Some(Base { version: without_turns.get(&file.path).copied().unwrap_or(file.now) });
            work.settled.agree(&file.path, Agreed { version: file.now, how: How::Forked, head });
        }
        worktree.settle(&store, work.settled)
    }
}

/// The files that the turns changed, as they would be without them. Paths start at the checkout's root.
fn without_turns(store: &Store, source: &Path, turns: &[String]) -> Result<HashMap<String, Option<Version>>> {
    let checkout = Checkout::open(source, &store.checkpoints.sandbox)?;
    let changes = History::load(store, turns)?.remains(store)?.files;
    let as_in_git = |version: Version| Version { mode: git_mode(version.mode), ..version };
    Ok(changes.into_iter().map(|change| (checkout.full(&change.path), change.before.map(as_in_git))).collect())
}
