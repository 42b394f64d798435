//! Changes to files, and their diffs.

use crate::{Seq, SessionId, Time, wire};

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

    /// What a patch does to one file. Paths are absolute.
    pub struct PatchedFile {
        pub path: String,
        /// Where a renamed file was before. The diff starts from its text there.
        pub old_path: Option<String>,
        pub kind: ChangeKind,
        /// Empty for a deleted file.
        pub diff: Diff,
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

    /// Which changes to review.
    #[derive(Copy, Default, Eq)]
    #[serde(tag = "kind", rename_all = "snake_case")]
    pub enum ReviewScope {
        #[default]
        Uncommitted,
        /// Since the branch left the main line, committed or not.
        Branch,
        /// What is left in the files of all the session's turns.
        Session,
        /// The same, of the turn that holds this event.
        Turn { seq: Seq },
    }

    pub struct ReviewQuery {
        pub session: SessionId,
        #[serde(default)]
        pub scope: ReviewScope,
    }

    pub struct ReviewDiffQuery {
        pub session: SessionId,
        #[serde(default)]
        pub scope: ReviewScope,
        pub path: String,
        /// Lines of context around each change (default 3).
        #[serde(default)]
        pub context: Option<u32>,
    }

    pub struct FileDiff {
        pub change: FileChange,
        /// Empty for a binary file.
        pub diff: Diff,
        pub old: Option<FileSide>,
        pub new: Option<FileSide>,
    }

    /// Changes in the form that `git apply` takes.
    pub struct Patch {
        /// Its bytes, which are no more UTF-8 than its files are.
        pub base64: String,
        /// Submodules and nested repositories, whose work no patch holds.
        pub left_out: Vec<String>,
    }

    /// One version of a changed file.
    pub struct FileSide {
        pub bytes: u32,
        pub executable: bool,
        pub link: bool,
        /// A `data:` URL, if it is a picture.
        pub image: Option<String>,
    }

    pub struct Revert {
        pub session: SessionId,
        #[serde(default)]
        pub scope: ReviewScope,
        pub path: String,
        /// The hunk as it was shown. Without it, the whole file.
        #[serde(default)]
        pub hunk: Option<Hunk>,
        /// The context that it was shown with (default 3).
        #[serde(default)]
        pub context: Option<u32>,
    }

    /// A change that the person had made to their files, and can take back at any later time.
    pub struct Undoable {
        pub record: String,
        pub kind: UndoableKind,
        pub time: Time,
        /// The worktree that was merged, or in which the revert was made.
        pub worktree: Option<String>,
        /// How many files it changed.
        pub files: u32,
        /// The first few of them.
        pub paths: Vec<String>,
        pub undone: bool,
    }

    #[derive(Copy, Eq)]
    #[serde(rename_all = "snake_case")]
    pub enum UndoableKind {
        /// A merge into the files, with no commit.
        Merge,
        /// The project's lines that a merge replaced.
        Overwrite,
        Revert,
    }

    pub struct UndoableRef {
        pub record: String,
    }

    pub struct UndoableDiffQuery {
        pub record: String,
        pub path: String,
        #[serde(default)]
        pub context: Option<u32>,
    }

    pub struct CommitFiles {
        pub session: SessionId,
        pub message: String,
        /// Only these files. Without them, every uncommitted change.
        #[serde(default)]
        pub paths: Option<Vec<String>>,
        /// The branch that it is meant for. If another is checked out, nothing is committed.
        #[serde(default)]
        pub branch: Option<String>,
    }

    pub struct CommitDraftQuery {
        pub session: SessionId,
        #[serde(default)]
        pub paths: Option<Vec<String>>,
    }

    pub struct OpenFile {
        pub session: SessionId,
        pub path: String,
        #[serde(default)]
        pub line: Option<u32>,
    }
}

impl PatchedFile {
    /// The path that gets new text.
    pub fn written(&self) -> Option<&str> {
        (self.kind != ChangeKind::Deleted).then_some(&self.path)
    }

    /// The path that is gone afterwards.
    pub fn removed(&self) -> Option<&str> {
        if self.kind == ChangeKind::Deleted { Some(&self.path) } else { self.old_path.as_deref() }
    }

    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.removed().into_iter().chain(self.written())
    }
}

/// Its hunks, as in a patch.
impl std::fmt::Display for Diff {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        let mut lines = Vec::new();
        for hunk in &self.hunks {
            let range = |start: u32, other_side| match hunk.lines.iter().filter(|line| line.kind != other_side).count()
            {
                // An empty range is named by the line before it.
                0 => format!("{},0", start.saturating_sub(1)),
                count => format!("{start},{count}"),
            };
            let old = range(hunk.old_start, LineKind::Added);
            let new = range(hunk.new_start, LineKind::Removed);
            lines.push(format!("@@ -{old} +{new} @@"));
            lines.extend(hunk.lines.iter().map(|line| match line.kind {
                LineKind::Context => format!(" {}", line.text),
                LineKind::Added => format!("+{}", line.text),
                LineKind::Removed => format!("-{}", line.text),
            }));
        }
        lines.extend((self.omitted > 0).then(|| format!("[{} more lines]", self.omitted)));
        out.write_str(&lines.join("\n"))
    }
}
