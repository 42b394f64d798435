//! Checkouts of their own for agents, and merging their work back.

use crate::{Applied, CommitInfo, FileConflict, Resolution, SessionId, Text, wire};

wire! {
    pub struct Worktree {
        pub name: String,
        pub path: String,
        /// Empty while its HEAD is detached.
        pub branch: String,
        /// The checkout that it merges into.
        pub project: String,
        /// The branch that is checked out there now.
        pub project_branch: Option<String>,
        /// Commits that the project's HEAD lacks, and the other way round.
        pub ahead: u32,
        pub behind: u32,
        /// It has uncommitted changes, or its status cannot be read.
        pub dirty: bool,
        /// Its folder is gone.
        pub missing: bool,
        /// The sessions that work there, newest first.
        pub sessions: Vec<SessionId>,
        /// One of them is running.
        pub in_use: bool,
    }

    pub struct NewWorktree {
        pub worktree: Worktree,
        /// The worktree's copy of the workspace, which may be a folder inside the repository.
        pub folder: String,
        /// What the person should know, such as that submodules are not checked out.
        pub notes: Vec<Text>,
    }

    pub struct CreateWorktree {
        pub workspace: String,
        /// Without it, a free name is chosen.
        #[serde(default)]
        pub name: Option<String>,
        /// A branch or commit to start from, instead of HEAD.
        #[serde(default)]
        pub from: Option<String>,
        /// Trust the workspace for its set-up command.
        #[serde(default)]
        pub trust: bool,
    }

    pub struct WorktreeRef {
        pub workspace: String,
        pub name: String,
    }

    pub struct WorktreeDiffQuery {
        pub workspace: String,
        pub name: String,
        pub path: String,
        #[serde(default)]
        pub context: Option<u32>,
    }

    pub struct MergeWorktree {
        pub workspace: String,
        pub name: String,
        #[serde(default)]
        pub resolution: Resolution,
        /// With a message, the work is also committed, without the person's uncommitted changes.
        #[serde(default)]
        pub message: Option<String>,
        /// The branch that it is meant for. If the project is on another, nothing is merged.
        #[serde(default)]
        pub branch: Option<String>,
    }

    pub struct UndoMerge {
        pub workspace: String,
        pub name: String,
        #[serde(default)]
        pub resolution: Resolution,
    }

    pub struct Merged {
        pub applied: Applied,
        pub commit: Option<CommitInfo>,
        /// The record of the project's lines that it replaced. `changes/undo` brings back only those.
        pub overwrite: Option<String>,
        /// Submodules and nested repositories, which a merge of files cannot bring along.
        pub left_out: Vec<String>,
    }

    /// A merge's conflicts, put into the worktree.
    pub struct Handover {
        pub conflicts: Vec<FileConflict>,
        /// What to tell the agent there.
        pub message: String,
    }

    pub struct RemoveWorktree {
        pub workspace: String,
        pub name: String,
        /// Save unmerged work on its branch, and move ignored files to the trash.
        #[serde(default)]
        pub force: bool,
    }

    #[derive(Default)]
    pub struct Removal {
        /// False when it was kept for the sake of what follows.
        pub removed: bool,
        /// Files whose changes the project does not have.
        pub unmerged: Vec<String>,
        /// Commits that the project does not have, while their changes are not merged either.
        pub commits: u32,
        /// What git cannot save, such as ignored files. `force` moves it to the trash.
        pub unsaved: Vec<String>,
        /// The branch that still holds its work.
        pub branch: Option<String>,
    }
}
