//! What the gate is asked, what it answers, and the rules that it follows.

use crate::{CallId, Diff, PatchedFile, RuleId, SessionId, SkipReason, Text, Time, wire};

/// Stands in for a tool's name where a running command, not a call, wants to reach a host.
pub const NETWORK: &str = "network";
/// The same, where it is about to make a change that no rewind could take back.
pub const UNSAVED: &str = "unsaved";
/// The same, where it has changed a hook that the person's git would run.
pub const HOOKS: &str = "hooks";
/// The host rule that stands for every public package registry, and for the person's own mirrors.
pub const ALL_REGISTRIES: &str = "@registries";

wire! {
    /// In the order of what they allow.
    #[derive(Copy, Default, Eq, PartialOrd, Ord)]
    #[serde(rename_all = "snake_case")]
    pub enum Mode {
        /// Look, and change nothing.
        Plan,
        /// Ask before every change.
        Ask,
        /// Work freely inside the workspace, and ask for anything else.
        #[default]
        Auto,
        /// Run everything, unconfined.
        Full,
    }

    /// What a call would do. Paths are absolute, with every link resolved.
    #[serde(tag = "kind", rename_all = "snake_case")]
    pub enum Action {
        Read { path: String },
        Write { path: String, diff: Diff },
        Delete { path: String },
        /// Changes several files, all or none.
        Patch { files: Vec<PatchedFile> },
        /// `unconfined` is the model's reason for wanting to leave the sandbox.
        Command {
            line: String,
            unconfined: Option<String>,
            /// The folder that it starts in, unless that is the session's own.
            #[serde(default)]
            workdir: Option<String>,
            /// Where its git commands fetch from and push to, as far as that can be told beforehand.
            #[serde(default)]
            remotes: Vec<Remote>,
            /// Set when `line` starts no shell, but is typed into a program that runs.
            #[serde(default)]
            typed_into: Option<RunningJob>,
        },
        /// What a running command wants done outside the sandbox, with the person's credentials.
        Remote { remote: Remote },
        Connect { host: String, port: u16 },
        /// Changes or deletes a file of which no copy can be kept.
        Unsaved { path: String, why: SkipReason },
        /// A tool of another system. `request` is exactly what is sent, and `setting` the person's for it.
        Call { tool: String, request: String, only_reads: bool, setting: Option<Decision> },
        /// Keeps a script as a tool of the session or, without `source`, drops it.
        Define { name: String, source: Option<String> },
        /// Changes what Tiller itself keeps, such as a memory or a task. `summary` is the start of the call's input.
        Record { summary: String },
    }

    pub struct RunningJob {
        pub job: u32,
        pub command: String,
        pub confined: bool,
    }

    #[derive(Eq)]
    pub struct Remote {
        pub kind: RemoteKind,
        /// A repository's URL, with no password, or the line of a forge's command.
        pub target: String,
    }

    #[derive(Copy, Eq)]
    #[serde(rename_all = "snake_case")]
    pub enum RemoteKind {
        Fetch,
        Push,
        /// A call of `gh` or `glab`.
        Forge,
    }

    #[derive(Copy, Eq)]
    #[serde(rename_all = "snake_case")]
    pub enum Decision {
        Allow,
        Ask,
        Deny,
    }

    /// Who or what made a decision.
    #[derive(Copy, Eq)]
    #[serde(rename_all = "snake_case")]
    pub enum Decider {
        Mode,
        Rule,
        /// A limit that no mode or rule lifts.
        Guard,
        Person,
        /// `--on-ask deny`.
        Unattended,
    }

    #[derive(Copy, Eq, Hash)]
    #[serde(rename_all = "snake_case")]
    pub enum RuleKind {
        /// One command, in the sandbox: its words, with `*` last to stand for any further ones.
        Command,
        /// The same, outside the sandbox.
        Unconfined,
        /// `example.com`, `*.example.com`, `example.com:8080`, or `@registries` for the package registries.
        Host,
        /// A TCP port on this machine's loopback.
        Port,
        /// `fetch` or `push`, and a git repository's URL, with `*` last to stand for any ending.
        Remote,
        /// A file, or a folder and all that is in it.
        Write,
        /// The same, to be changed even where no copy can be kept for a rewind.
        Unsaved,
        /// A file whose secrets the model may see, unmasked.
        Reveal,
        /// A connector's tool, with `*` last to stand for any ending.
        Tool,
    }

    #[derive(Eq, Hash)]
    pub struct Pattern {
        pub kind: RuleKind,
        pub text: String,
    }

    #[derive(Eq)]
    #[serde(tag = "kind", rename_all = "snake_case")]
    pub enum RuleScope {
        Everywhere,
        Workspace { workspace: String },
        Session { session: SessionId },
    }

    #[derive(Copy, Eq)]
    #[serde(rename_all = "snake_case")]
    pub enum RuleEffect {
        Allow,
        Deny,
    }

    pub struct Rule {
        pub id: RuleId,
        pub effect: RuleEffect,
        pub pattern: Pattern,
        pub scope: RuleScope,
        pub created: Time,
    }

    pub struct SaveRule {
        /// The rule to replace. Without it, a new one is made.
        #[serde(default)]
        pub id: Option<RuleId>,
        pub effect: RuleEffect,
        pub pattern: Pattern,
        pub scope: RuleScope,
    }

    pub struct RuleRef {
        pub rule: RuleId,
    }

    /// One decision of the gate, logged before its effect.
    pub struct Ruling {
        pub call: CallId,
        pub tool: String,
        /// The command, path or host.
        pub subject: String,
        pub decision: Decision,
        pub by: Decider,
        pub reason: Text,
    }

    pub struct AuditEntry {
        /// Pass it as `before` to get older entries.
        pub cursor: u32,
        pub time: Time,
        /// None for a command that Tiller runs for the person, such as a set-up script.
        pub session: Option<SessionId>,
        pub session_title: String,
        pub workspace: String,
        #[serde(flatten)]
        pub ruling: Ruling,
    }

    #[derive(Default)]
    #[serde(default)]
    pub struct AuditQuery {
        pub workspace: Option<String>,
        pub session: Option<SessionId>,
        pub decision: Option<Decision>,
        /// Text to find in the tool, subject or reason.
        pub text: Option<String>,
        pub before: Option<u32>,
        pub limit: Option<u32>,
    }
}

impl Action {
    /// The action in one line.
    pub fn subject(&self) -> String {
        match self {
            Self::Read { path } | Self::Write { path, .. } | Self::Delete { path } | Self::Unsaved { path, .. } => {
                path.clone()
            }
            Self::Patch { files } => files.iter().flat_map(PatchedFile::paths).collect::<Vec<_>>().join(", "),
            Self::Command { line, typed_into: Some(RunningJob { job, .. }), .. } => {
                format!("{} (typed into job {job})", line.trim_end())
            }
            Self::Command { line, workdir: None, .. } => line.clone(),
            Self::Command { line, workdir: Some(workdir), .. } => format!("{line} (in {workdir})"),
            Self::Remote { remote } => remote.to_string(),
            Self::Define { name, .. } => name.clone(),
            Self::Record { summary } => summary.clone(),
            Self::Call { tool, .. } => tool.clone(),
            Self::Connect { host, port } => format!("{host}:{port}"),
        }
    }
}

impl std::fmt::Display for Remote {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self.kind {
            RemoteKind::Fetch => write!(out, "fetch {}", self.target),
            RemoteKind::Push => write!(out, "push {}", self.target),
            RemoteKind::Forge => out.write_str(&self.target),
        }
    }
}
