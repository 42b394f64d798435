//! What a team has written down, and what of it a model was given.

use specta_typescript::Number;

use crate::{SessionId, Text, wire};

wire! {
    #[serde(default, deny_unknown_fields)]
    pub struct KnowledgeSettings {
        /// The percentage of the model's window that retrieved knowledge may take in one turn.
        pub share: u32,
        /// Propose memories from sessions that have ended.
        pub distill: bool,
    }

    /// What is done with a file. Its `type` picks this, or else its place.
    #[derive(Copy, Default, Eq)]
    #[serde(rename_all = "snake_case")]
    pub enum Handling {
        /// `AGENTS.md` and its like: given for their folder.
        Instructions,
        /// Given always, or when its globs match.
        Rule,
        /// Listed, and loaded on demand.
        Skill,
        /// A slash template.
        Command,
        /// Given when it is relevant, and never run.
        #[default]
        Note,
        /// Only found by a search: indexes, logs, agent files and a skill's other files.
        Resource,
    }

    #[derive(Copy, Default, Eq)]
    #[serde(rename_all = "snake_case")]
    pub enum Standing {
        #[default]
        Stable,
        Draft,
        Stale,
        Deprecated,
    }

    #[derive(Copy, Default, Eq)]
    #[serde(rename_all = "snake_case")]
    pub enum Verification {
        #[default]
        Unverified,
        Machine,
        Human,
    }

    pub struct KnowledgeEntry {
        /// Relative to the workspace, or under `~/` for the person's own.
        pub path: String,
        pub title: String,
        pub r#type: String,
        pub handling: Handling,
        pub description: String,
        pub status: Standing,
        pub verification: Verification,
        pub tags: Vec<String>,
        pub globs: Vec<String>,
    }

    pub struct KnowledgeList {
        /// The first 2,000 by path.
        pub entries: Vec<KnowledgeEntry>,
        pub total: u32,
        /// Each from one place in `entries` to another.
        pub links: Vec<(u32, u32)>,
    }

    pub struct KnowledgeQuery {
        pub workspace: String,
        /// Plain text.
        pub query: String,
        /// Default 10.
        #[serde(default)]
        pub limit: Option<u32>,
    }

    pub struct KnowledgeHit {
        /// A file, or `memory:ID`.
        pub path: String,
        pub title: String,
        pub r#type: String,
        #[specta(type = Number)]
        pub score: f32,
        pub snippet: String,
        pub status: Standing,
    }

    pub struct KnowledgeRef {
        pub workspace: String,
        pub path: String,
    }

    pub struct KnowledgeFile {
        pub entry: KnowledgeEntry,
        /// The whole file, with `\n` line ends.
        pub text: String,
        pub version: String,
    }

    pub struct SaveKnowledge {
        pub workspace: String,
        pub path: String,
        pub text: String,
        /// The version that was edited. Without one, the file must be new.
        #[serde(default)]
        pub version: Option<String>,
    }

    #[derive(Copy, Eq, PartialOrd, Ord)]
    #[serde(rename_all = "snake_case")]
    pub enum Severity {
        Error,
        Warning,
    }

    pub struct LintFinding {
        pub path: String,
        pub rule: String,
        pub severity: Severity,
        pub message: Text,
        /// `knowledge/mend` would put it right.
        pub mendable: bool,
    }

    pub struct KnowledgeHealth {
        /// From 0 to 100.
        pub score: u32,
        pub files: u32,
        pub findings: Vec<LintFinding>,
    }

    /// A command or skill that a message can start with.
    pub struct SlashTemplate {
        pub name: String,
        pub description: String,
        pub hint: String,
    }

    /// One thing that the model was given.
    pub struct Given {
        pub path: String,
        pub title: String,
        pub extent: Extent,
        pub reason: GivenReason,
        pub status: Standing,
        pub tokens: u32,
        /// A hash of its text, so that a change is given again.
        pub version: String,
    }

    #[derive(Copy, Eq, PartialOrd, Ord)]
    #[serde(rename_all = "snake_case")]
    pub enum Extent {
        Line,
        Overview,
        Full,
    }

    #[serde(tag = "kind", rename_all = "snake_case")]
    pub enum GivenReason {
        /// It applies to a file that was touched.
        Touched { file: String },
        Relevant { words: Vec<String> },
        /// A relevant note links to it.
        Linked { from: String },
        /// The person named it with `#` or `/`.
        Named,
        /// It holds whatever the task is.
        Always,
    }

    pub struct SessionSearch {
        pub query: String,
    }

    pub struct SessionHit {
        pub session: SessionId,
        pub title: String,
        pub workspace: String,
        pub snippet: String,
    }

    #[derive(Copy, Default, Eq)]
    #[serde(rename_all = "snake_case")]
    pub enum TemplateLanguage {
        #[default]
        En,
        Zh,
    }

    #[derive(Default)]
    #[serde(default)]
    pub struct SetUpKnowledge {
        pub workspace: String,
        /// Defaults to the last set-up's.
        pub language: Option<TemplateLanguage>,
        /// More tools to share it with, or `all`.
        pub hosts: Vec<String>,
        /// Without it, only a preview.
        pub apply: bool,
    }

    pub struct RollBackKnowledge {
        pub workspace: String,
        #[serde(default)]
        pub apply: bool,
    }

    pub struct SetupStep {
        pub path: String,
        pub action: SetupAction,
    }

    #[derive(Copy, Eq)]
    #[serde(rename_all = "snake_case")]
    pub enum SetupAction {
        Create,
        Update,
        /// The anchor block is added to a file, whose other text stays.
        Anchor,
        Link,
        Restore,
        Remove,
        /// A person wrote or edited it, so it stays as it is.
        Keep,
    }
}

impl Default for KnowledgeSettings {
    fn default() -> Self {
        Self { share: 10, distill: false }
    }
}
