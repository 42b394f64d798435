//! What Tiller keeps in its home, and how much room that takes.

use specta_typescript::Number;

use crate::wire;

wire! {
    pub struct StorageUse {
        pub kind: StorageKind,
        /// None for what belongs to no one project.
        pub workspace: Option<String>,
        #[specta(type = Number)]
        pub bytes: u64,
    }

    #[derive(Copy, Eq, PartialOrd, Ord)]
    #[serde(rename_all = "snake_case")]
    pub enum StorageKind {
        /// The logs of sessions.
        Sessions,
        /// The logs of deleted sessions that can still be restored.
        DeletedSessions,
        /// The earlier versions of files, which a rewind needs.
        Checkpoints,
        Worktrees,
        /// What confined commands wrote to caches and tools' folders.
        Layer,
        /// Search indexes and embeddings.
        Index,
        /// Images.
        Blobs,
        /// The whole of each output that was too long for a model.
        Outputs,
        /// The database without the logs of sessions: bots, tasks, memory, usage and so on.
        Database,
        Backups,
        /// The damaged databases that were set aside in a repair.
        Damaged,
        /// The temporary folders of sandboxes.
        Temporary,
        /// Tiller's own log, settings and whatever else is in its home.
        Other,
    }

    pub struct FreeStorage {
        pub kind: StorageKind,
        /// The project. Only `damaged` needs none.
        #[serde(default)]
        pub workspace: Option<String>,
    }

    pub struct Freed {
        #[specta(type = Number)]
        pub bytes: u64,
    }
}
