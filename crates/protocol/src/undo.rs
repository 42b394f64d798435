//! What a turn did to files, and taking it back.

use crate::{FileChange, Seq, SessionId, Text, text, wire};

wire! {
    /// What a turn, a rewind or a merge did to files. The versions are in the checkpoint store.
    #[serde(tag = "kind", rename_all = "snake_case")]
    pub enum TurnRecord {
        Kept { id: String, files: u32 },
        /// A checkpoint failed, so this cannot be rewound.
        Failed { reason: Text },
    }

    /// A file or folder of which there is no copy. A rewind never touches it. `.` stands for a whole turn's files.
    pub struct Skipped {
        pub path: String,
        pub reason: SkipReason,
        /// The turn is known to have changed it.
        pub changed: bool,
    }

    #[derive(Copy, Eq)]
    #[serde(rename_all = "snake_case")]
    pub enum SkipReason {
        /// Tools make it again, as they do `node_modules`.
        Rebuildable,
        TooLarge,
        /// The turn's checkpoint ran out of time or room before it got there.
        OverLimit,
        DiskFull,
        /// No permission, or a name that is not UTF-8.
        Unreadable,
        /// It has another name outside the workspace.
        HardLinked,
        /// The checkpoints could not be written.
        StoreFailed,
        /// Its copy was pruned or damaged.
        Missing,
        /// Only in records of version 0.1.0, which left out ignored folders and large ignored files.
        Ignored,
        /// Only in records of version 0.1.0, which left out every `.git`.
        Repository,
    }

    /// A file or a git folder whose change may be someone else's.
    pub struct Uncertain {
        pub path: String,
        /// The rewind takes it back unless told to keep it. Otherwise it does so only if told to overwrite it.
        pub rewound: bool,
    }

    /// Something that a rewind does to a git repository.
    pub struct Repair {
        /// Its git folder.
        pub repository: String,
        pub kind: RepairKind,
        /// The branch or tag, for the kinds that have one.
        pub name: Option<String>,
    }

    #[derive(Copy, Eq)]
    #[serde(rename_all = "snake_case")]
    pub enum RepairKind {
        /// Commits and file contents come back.
        Objects,
        /// A branch or a tag comes back, or goes back to where it was.
        Ref,
        /// A new branch keeps commits that would be left without one.
        SideBranch,
        Stash,
        /// What was checked out is so again.
        Head,
        /// What was staged is so again.
        Index,
        /// A merge or a rebase that the turn left unfinished is given up.
        Abandoned,
        /// Its settings, hooks, reflogs or other files come back.
        Files,
        /// The turn made the repository or the worktree, and it goes.
        Removed,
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
        /// It is a database that a program has open.
        InUse,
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
        pub repairs: Vec<Repair>,
        /// What a rewind could not bring back.
        pub lost: Vec<Skipped>,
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
        pub repairs: Vec<Repair>,
        pub uncertain: Vec<Uncertain>,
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
        /// What it could not bring back.
        #[serde(default)]
        pub lost: Vec<Skipped>,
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
        /// Past this size, the oldest checkpoints are pruned. A turn that would destroy more than this asks first.
        pub max_megabytes: u32,
    }
}

impl Skipped {
    /// The path that stands for all of a turn's files.
    pub const EVERYTHING: &str = ".";

    /// Whether the turn changed something here that neither a rewind nor a tool brings back.
    pub fn is_lost(&self) -> bool {
        self.changed && self.reason != SkipReason::Rebuildable
    }
}

impl SkipReason {
    /// A few words, to stand in brackets after a path.
    pub fn describe(self) -> Text {
        match self {
            Self::Rebuildable => text!("skipped-rebuildable"),
            Self::TooLarge => text!("skipped-too-large"),
            Self::OverLimit => text!("skipped-over-limit"),
            Self::DiskFull => text!("skipped-disk-full"),
            Self::Unreadable => text!("skipped-unreadable"),
            Self::HardLinked => text!("skipped-hard-linked"),
            Self::StoreFailed => text!("skipped-store-failed"),
            Self::Missing => text!("skipped-missing"),
            Self::Ignored => text!("skipped-ignored"),
            Self::Repository => text!("skipped-repository"),
        }
    }
}

impl Default for CheckpointSettings {
    fn default() -> Self {
        Self { max_megabytes: 2048 }
    }
}
