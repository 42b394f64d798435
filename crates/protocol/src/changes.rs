//! Changes to files, and their diffs.

use crate::{SessionId, wire};

wire! {
    #[derive(Copy, Eq)]
    #[serde(rename_all = "snake_case")]
    pub enum ChangeKind {
        Added,
        Modified,
        Deleted,
        Renamed,
    }

    pub struct FileChange {
        pub path: String,
        /// Where a renamed file was before.
        pub old_path: Option<String>,
        pub kind: ChangeKind,
        pub binary: bool,
        pub added: u32,
        pub removed: u32,
    }

    pub struct Changes {
        /// False when the folder is in no git repository.
        pub repository: bool,
        pub branch: Option<String>,
        pub files: Vec<FileChange>,
    }

    #[derive(Default)]
    pub struct Diff {
        pub added: u32,
        pub removed: u32,
        pub hunks: Vec<Hunk>,
        /// Lines of the diff that `hunks` leaves out.
        pub omitted: u32,
    }

    pub struct Hunk {
        /// The first line's number on each side, from 1.
        pub old_start: u32,
        pub new_start: u32,
        pub lines: Vec<DiffLine>,
    }

    pub struct DiffLine {
        pub kind: LineKind,
        /// Without its line ending.
        pub text: String,
        /// The words that changed, as ranges of UTF-16 units.
        pub marks: Vec<(u32, u32)>,
    }

    #[derive(Copy, Eq)]
    #[serde(rename_all = "snake_case")]
    pub enum LineKind {
        Context,
        Added,
        Removed,
    }

    pub struct ChangesQuery {
        pub session: SessionId,
    }

    pub struct DiffQuery {
        pub session: SessionId,
        pub path: String,
        /// Lines of context around each change (default 3).
        #[serde(default)]
        pub context: Option<u32>,
    }
}
