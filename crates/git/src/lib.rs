//! Diffs, checkpoints, rewind, worktrees and merges, and the walk that ignores what git does. All of it blocks.
//!
//! A [`Recorder`] turns a turn into a record of what it did to files. Whatever changes files here
//! (a rewind, a merge, a revert, an import) first makes a plan, applies it as a whole through one
//! journal, and leaves a record of the same kind, so each can be rewound in its turn.
//!
//! It asks nobody: it says what it cannot save. It runs none of a repository's code, such as a hook or a filter,
//! but is handed a [`Sandbox`] and a [`Committer`] for that. Checkpoints are no git objects: they have a store of their
//! own in Tiller's home, so they work without a repository too.

mod branch;
mod changeset;
mod checkout;
mod cli;
mod commit;
mod diff;
mod earlier;
mod error;
mod file;
mod fingerprint;
mod history;
mod hook_history;
mod identity;
mod ignored;
mod journal;
mod kept;
mod line_endings;
mod merge;
mod namesakes;
mod pack;
mod patch;
mod plan;
mod rebuildable;
mod repository;
mod review;
mod rewind;
mod rewrites;
mod snapshot;
mod sqlite;
mod standing;
mod starting_point;
mod store;
mod turn;
mod undoable;
mod walk;
mod worktree;

pub use branch::{Branches, Unpushed, branch, is_branch_name, require_branch};
pub use cli::{ConfinedCommand, Sandbox};
pub use commit::{Committer, Committing, UncommittedWork};
pub use diff::diff_text;
pub use earlier::{Earlier, EarlierFile, FileContent};
pub use fingerprint::fingerprint;
pub use history::recent_commits;
pub use hook_history::HookWatch;
pub use identity::{changed_since, origin};
pub use pack::{Commits, Content, Pack, PackedFile};
pub use plan::Label;
pub use rebuildable::is_made_by_tools;
pub use review::Scope;
pub use rewind::failed_checkpoint;
pub use rewrites::rewritten_outside;
pub use standing::{Standing, Uncommitted, standing};
pub use starting_point::{PastTurn, StartingPoint};
pub use store::{Checkpoints, Limits, StoreHealth};
pub use turn::{Call, Recorder, Unsaved, turn_id};
pub use walk::{Listing, WalkEntry, list_files, walk};
pub use worktree::{SETUP_SCRIPT, UncommittedClash, WorktreeDir, Worktrees, setup_command, without_uncommitted};
