//! What a turn did to files, and taking it back.

use crate::{FileChange, Seq, SessionId, wire};

wire! {
    /// What a turn, a rewind or a merge did to files. The versions are in the checkpoint store.
    #[serde(tag = "kind", rename_all = "snake_case")]
    pub enum TurnRecord {
        Kept { id: String, files: u32 },
        /// A checkpoint failed, so this cannot be rewound.
        Failed { reason: String },
    }

    /// A file or folder that checkpoints leave out. A rewind never touches it.
    pub struct Skipped {
        pub path: String,
        pub reason: SkipReason,
        /// The turn is known to have changed it.
        pub changed: bool,
    }

    #[derive(Copy, Eq)]
    #[serde(rename_all = "snake_case")]
    pub enum SkipReason {
        /// An ignored folder, or a large ignored file.
        Ignored,
        TooLarge,
        /// The checkpoint ran out of time or room before it got there.
        OverLimit,
        /// A `.git` that was made or removed.
        Repository,
        /// No permission, a name that is not UTF-8, or no regular file.
        Unreadable,
    }

    pub struct FileConflict {
        pub path: String,
        pub reason: ConflictReason,
    }

    #[derive(Copy, Eq)]
    #[serde(rename_all = "snake_case")]
    pub enum ConflictReason {
        /// Both sides changed the same lines, or the same binary file.
        Overlap,
        /// Someone else may have saved it too while the turn ran.
        Shared,
        /// It still holds the markers of a conflict that was handed to the worktree.
        Markers,
        /// A folder, a link or a huge file is in the way. It cannot be overwritten.
        Blocked,
    }

    /// What to do with files that conflict.
    #[derive(Default)]
    #[serde(default)]
    pub struct Resolution {
        /// Leave these as they are.
        pub keep: Vec<String>,
        pub overwrite: Vec<String>,
        /// Overwrite all that are not kept.
        pub force: bool,
    }

    /// The outcome of a rewind or a merge.
    #[derive(Default)]
    pub struct Applied {
        /// When there is any, no file was changed.
        pub conflicts: Vec<FileConflict>,
        pub files: Vec<FileChange>,
        /// Rewinding this undoes it. Absent after a conflict.
        pub record: Option<TurnRecord>,
    }

    pub struct CommitInfo {
        pub id: String,
        pub summary: String,
    }

    #[derive(Default)]
    pub struct RewindPreview {
        /// What the rewind would do, with the conflicts overwritten.
        pub files: Vec<FileChange>,
        pub conflicts: Vec<FileConflict>,
        /// Those that changed come first.
        pub skipped: Vec<Skipped>,
        /// Commits made during the turns. They stay.
        pub commits: Vec<CommitInfo>,
        /// The calls that could reach outside the workspace. Their effects there stay.
        pub outside: Vec<String>,
    }

    #[derive(Copy, Default, Eq)]
    #[serde(rename_all = "snake_case")]
    pub enum RewindTarget {
        #[default]
        Files,
        Conversation,
        Both,
    }

    /// The turn that holds the event `from`, and all later ones.
    pub struct RewindQuery {
        pub session: SessionId,
        pub from: Seq,
    }

    pub struct RewindDiffQuery {
        pub session: SessionId,
        pub from: Seq,
        pub path: String,
        #[serde(default)]
        pub context: Option<u32>,
    }

    pub struct Rewind {
        pub session: SessionId,
        pub from: Seq,
        #[serde(default)]
        pub target: RewindTarget,
        #[serde(default)]
        pub resolution: Resolution,
    }

    /// A rewind, as the log keeps it.
    pub struct Rewound {
        /// The `turn_started` event of the first turn that was taken back.
        pub from: Seq,
        pub target: RewindTarget,
        /// The `turn_started` events whose changes to files were reversed.
        pub turns: Vec<Seq>,
        /// What the rewind did to files.
        pub record: Option<TurnRecord>,
    }

    #[derive(Default)]
    pub struct RewindOutcome {
        pub applied: Applied,
        /// The message that began the first turn, when it left the conversation.
        pub prompt: Option<String>,
    }

    /// Takes back a revert or a merge.
    pub struct UndoChange {
        /// The id of its record.
        pub record: String,
        #[serde(default)]
        pub resolution: Resolution,
    }

    pub struct UndoRewind {
        pub session: SessionId,
        #[serde(default)]
        pub resolution: Resolution,
    }

    /// A turn, as a place to rewind to or to review.
    pub struct TurnSummary {
        /// Its `turn_started` event.
        pub seq: Seq,
        /// The start of the message that began it.
        pub prompt: String,
        /// How many files it changed.
        pub files: u32,
        /// Its changes to files have been rewound.
        pub rewound: bool,
        /// It is still in the conversation. One that is not is listed while its changes last.
        pub current: bool,
    }

    pub struct TurnList {
        /// Oldest first.
        pub turns: Vec<TurnSummary>,
        /// There is a rewind to undo.
        pub can_undo: bool,
    }

    #[serde(default, deny_unknown_fields)]
    pub struct CheckpointSettings {
        /// Past this size, the oldest checkpoints are pruned.
        pub max_megabytes: u32,
    }
}

impl Default for CheckpointSettings {
    fn default() -> Self {
        Self { max_megabytes: 2048 }
    }
}
