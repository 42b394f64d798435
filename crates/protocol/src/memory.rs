//! What is remembered from one session to the next.

use crate::{MemoryId, SessionId, Text, Time, wire};

wire! {
    #[derive(Copy, Default, Eq, schemars::JsonSchema)]
    #[serde(rename_all = "snake_case")]
    pub enum MemoryKind {
        /// About the person, in every project.
        User,
        #[default]
        Project,
        Episodic,
        Failure,
        Procedural,
        SkillLibrary,
        Evaluation,
        /// A checkpoint of work that is under way.
        Task,
    }

    #[derive(Copy, Eq)]
    #[serde(rename_all = "snake_case")]
    pub enum MemoryStatus {
        /// No model sees it until a person accepts it.
        Candidate,
        Active,
        Deprecated,
    }

    /// Tiller sets this by how a record arrived; nobody claims it.
    #[serde(tag = "kind", rename_all = "snake_case")]
    pub enum MemorySource {
        UserStated,
        AgentInferred { session: SessionId },
        Distilled { session: SessionId },
    }

    pub struct Memory {
        pub id: MemoryId,
        pub revision: u32,
        /// `user`, `project:ID` or `bot:NAME`.
        pub scope: String,
        pub kind: MemoryKind,
        pub status: MemoryStatus,
        pub title: String,
        pub content: String,
        pub tags: Vec<String>,
        pub source: MemorySource,
        pub files: Vec<MemoryFile>,
        pub parents: Vec<MemoryParent>,
        pub created: Time,
        pub updated: Time,
        pub expires: Time,
        /// Why it may no longer hold. It is worked out as the record is read.
        #[serde(default)]
        pub stale: Option<Text>,
    }

    pub struct MemoryFile {
        pub path: String,
        pub hash: String,
    }

    pub struct MemoryParent {
        pub id: MemoryId,
        /// A hash of what it said.
        pub hash: String,
    }

    #[derive(Default)]
    #[serde(default)]
    pub struct MemoryDraft {
        pub kind: MemoryKind,
        /// Defaults to the start of the content.
        pub title: String,
        pub content: String,
        pub tags: Vec<String>,
        /// Files of the workspace that it rests on.
        pub files: Vec<String>,
        /// The records that it derives from.
        pub parents: Vec<MemoryId>,
        /// From 1 to 365. Each kind has its default.
        pub days: Option<u32>,
    }

    pub struct SaveMemory {
        pub workspace: String,
        /// The record to change, at the revision that was edited.
        #[serde(default)]
        pub replaces: Option<MemoryRevision>,
        pub draft: MemoryDraft,
    }

    pub struct MemoryRevision {
        pub id: MemoryId,
        pub revision: u32,
    }

    pub struct MemoryRef {
        pub id: MemoryId,
    }

    pub struct ReviewMemory {
        pub workspace: String,
        pub id: MemoryId,
        /// `active` accepts or renews it: its expiry starts again, and it is no longer stale.
        pub status: MemoryStatus,
    }

    pub struct Forgotten {
        /// The record and all that derived from it.
        pub erased: Vec<MemoryId>,
        /// Their logs still hold its text.
        pub sessions: Vec<SessionId>,
    }
}

impl MemoryKind {
    pub fn default_days(self) -> u32 {
        match self {
            Self::User | Self::Evaluation => 180,
            Self::Project | Self::Failure | Self::Procedural | Self::SkillLibrary => 90,
            Self::Episodic | Self::Task => 14,
        }
    }
}

impl Memory {
    /// Its name among the files of the library.
    pub fn path(&self) -> String {
        format!("memory:{}", self.id)
    }
}
