//! The one definition of a worker. The default coder, a subagent, a bot and a module all have it.

use specta_typescript::{Number, Unknown};

use crate::{CallId, Mode, ModelChoice, Seq, SessionId, TaskId, Text, wire};

wire! {
    #[derive(Default)]
    #[serde(default)]
    pub struct Agent {
        pub name: String,
        pub description: String,
        pub instructions: String,
        /// Without one, or where its role has no route, it uses the session's.
        pub model: Option<ModelChoice>,
        pub rights: Rights,
        /// For each turn.
        pub limits: Allowance,
        /// Paths of knowledge that it is always given.
        pub knowledge: Vec<String>,
        /// Whether it keeps a memory of its own.
        pub memory: bool,
        /// A task for it is JSON of this shape.
        pub input: Option<Schema>,
        /// Its final answer is JSON of this shape.
        pub output: Option<Schema>,
        /// Commands that must pass before a turn is done.
        pub checks: Vec<String>,
        /// Another vendor's agent that works in the model's place, by its name under `[external_agents]`.
        pub external: Option<String>,
        /// The agent runs a Cognitive Module, so it is given its instructions and its input, and nothing of the project's.
        // Left out when false, so that the hashes of other agents stay as they are stored.
        #[serde(skip_serializing_if = "std::ops::Not::not")]
        #[specta(skip)]
        pub is_module: bool,
        /// The hash of the policy that narrowed it.
        pub policy: Option<String>,
    }

    /// A JSON Schema.
    #[serde(transparent)]
    pub struct Schema(#[specta(type = Unknown)] pub serde_json::Value);

    /// The most that a session may do, in any mode. What is absent is not limited.
    #[derive(Default)]
    #[serde(default)]
    pub struct Rights {
        /// A name that ends in `*` stands for all that start with the rest.
        pub tools: Option<Vec<String>>,
        pub denied_tools: Vec<String>,
        /// The files and folders of the workspace that it may change.
        pub paths: Option<Vec<String>>,
        pub hosts: Option<Vec<String>>,
        pub mode: Option<Mode>,
    }

    #[derive(Copy, Default)]
    #[serde(default)]
    pub struct Allowance {
        pub steps: Option<u32>,
        #[specta(type = Option<Number>)]
        pub tokens: Option<u64>,
        pub usd: Option<f64>,
        pub seconds: Option<u32>,
    }

    /// Why a session exists.
    #[derive(Default)]
    #[serde(tag = "kind", rename_all = "snake_case")]
    pub enum Purpose {
        #[default]
        Person,
        Child(Delegation),
        /// A run of a bot. A `test` ran its draft.
        Bot { bot: String, test: bool },
        /// The conversation in which a bot's draft is written.
        Builder { bot: String },
        /// A bot's part in a conversation of bots.
        Member { group: String, bot: String },
        Task { task: TaskId },
    }

    pub struct Delegation {
        pub parent: SessionId,
        /// The person's session at the top of the tree.
        pub root: SessionId,
        pub call: CallId,
        /// The parent's event that holds the person's task.
        pub task: Seq,
        /// What the ledger counts it as. A script's agents are not on it.
        pub charge: Option<Charge>,
    }

    #[derive(Copy, Default)]
    pub struct Charge {
        pub tier: Tier,
        pub max_effort: bool,
    }

    /// How capable, and how dear, a route is.
    #[derive(Copy, Default, Eq, PartialOrd, Ord)]
    #[serde(rename_all = "snake_case")]
    pub enum Tier {
        #[default]
        Economy,
        Strong,
        Frontier,
    }

    /// The `[delegation]` table: what one task of a person may hand to subagents.
    #[serde(default, deny_unknown_fields)]
    pub struct DelegationSettings {
        pub total: u32,
        /// The frontier tier counts here too.
        pub strong: u32,
        pub frontier: u32,
        pub max_effort: u32,
        pub in_flight: u32,
        /// 1 keeps children from delegating.
        pub depth: u32,
        /// By route. A route that is not here is economy.
        pub tiers: std::collections::BTreeMap<String, Tier>,
    }

    /// The `[scripts]` table: the limits of one workflow.
    #[derive(Copy)]
    #[serde(default, deny_unknown_fields)]
    pub struct ScriptSettings {
        pub calls: u32,
        pub agents: u32,
        pub megabytes: u32,
        /// Of its own computing. Waiting for a call does not count.
        pub seconds: u32,
        /// The same in one stretch.
        pub spin_seconds: u32,
    }

    /// A script that a headless run wanted as a tool. Once accepted, its workspace's later sessions have it.
    pub struct ToolProposal {
        pub workspace: String,
        pub session: SessionId,
        pub tool: crate::ScriptTool,
        pub accepted: bool,
    }

    pub struct DecideProposal {
        pub workspace: String,
        pub name: String,
        /// `false` removes it.
        pub accept: bool,
    }

    /// An agent that `delegate` and `tiller run --agent` can name.
    pub struct AgentEntry {
        pub name: String,
        pub description: Text,
        pub source: AgentSource,
        pub path: Option<String>,
        /// Why its file cannot be used.
        pub error: Option<Text>,
        /// Names the keys of its file that are another product's, and have no effect here.
        pub warning: Option<Text>,
    }

    #[derive(Copy, Eq)]
    #[serde(rename_all = "snake_case")]
    pub enum AgentSource {
        Workspace,
        Person,
        Bot,
        BuiltIn,
        /// Another vendor's.
        External,
    }

    /// An agent file's text.
    pub struct AgentText {
        pub text: String,
    }

    pub struct DraftAgent {
        pub workspace: String,
        /// The job that it is for.
        pub task: String,
    }
}

impl Default for DelegationSettings {
    fn default() -> Self {
        Self { total: 4, strong: 2, frontier: 1, max_effort: 1, in_flight: 3, depth: 1, tiers: Default::default() }
    }
}

impl Default for ScriptSettings {
    fn default() -> Self {
        Self { calls: 1000, agents: 32, megabytes: 64, seconds: 600, spin_seconds: 15 }
    }
}

impl Purpose {
    /// What such sessions are listed under.
    pub fn owner(&self) -> Option<String> {
        match self {
            Self::Person => None,
            Self::Child(delegation) => Some(delegation.parent.to_string()),
            Self::Bot { bot, .. } => Some(format!("bot:{bot}")),
            Self::Builder { bot } => Some(format!("builder:{bot}")),
            Self::Member { group, .. } => Some(format!("group:{group}")),
            Self::Task { task } => Some(task.to_string()),
        }
    }
}

impl Rights {
    pub fn allows_tool(&self, name: &str) -> bool {
        self.allows_tool_as(name, name)
    }

    /// Whether a tool may do the work of the `other`: one of the two is listed, and neither is denied.
    pub fn allows_tool_as(&self, name: &str, other: &str) -> bool {
        let lists = |names: &[String]| names.iter().any(|it| covers_tool(it, name) || covers_tool(it, other));
        self.tools.as_deref().is_none_or(lists) && !lists(&self.denied_tools)
    }

    /// Limits on paths and hosts are the sandbox's to keep, so with either it stays on.
    pub fn highest_mode(&self) -> Mode {
        let needs_sandbox = self.paths.is_some() || self.hosts.is_some();
        self.mode.unwrap_or(Mode::Full).min(if needs_sandbox { Mode::Auto } else { Mode::Full })
    }

    /// What both allow.
    pub fn within(&self, outer: &Self) -> Self {
        let covers_path = |folder: &str, path: &str| folder == "." || std::path::Path::new(path).starts_with(folder);
        let covers_host = |listed: &str, host: &str| {
            listed == host || listed.strip_prefix('*').is_some_and(|ending| host.ends_with(ending))
        };
        Self {
            tools: common(&self.tools, &outer.tools, covers_tool),
            denied_tools: [&*self.denied_tools, &outer.denied_tools].concat(),
            paths: common(&self.paths, &outer.paths, covers_path),
            hosts: common(&self.hosts, &outer.hosts, covers_host),
            mode: self.mode.into_iter().chain(outer.mode).min(),
        }
    }
}

fn covers_tool(listed: &str, name: &str) -> bool {
    listed == name || listed.strip_suffix('*').is_some_and(|start| name.starts_with(start))
}

/// The entries of each list that the other one covers.
fn common(
    one: &Option<Vec<String>>,
    other: &Option<Vec<String>>,
    covers: impl Fn(&str, &str) -> bool,
) -> Option<Vec<String>> {
    let (Some(one), Some(other)) = (one, other) else { return one.clone().or_else(|| other.clone()) };
    let within = |entry: &str, list: &[String]| list.iter().any(|listed| covers(listed, entry));
    let of_other = other.iter().filter(|entry| within(entry, one) && !one.contains(entry));
    Some(one.iter().filter(|entry| within(entry, other)).chain(of_other).cloned().collect())
}

impl Allowance {
    /// The lower of each.
    pub fn within(self, outer: Self) -> Self {
        Self {
            steps: self.steps.into_iter().chain(outer.steps).min(),
            tokens: self.tokens.into_iter().chain(outer.tokens).min(),
            usd: self.usd.into_iter().chain(outer.usd).reduce(f64::min),
            seconds: self.seconds.into_iter().chain(outer.seconds).min(),
        }
    }
}
