//! The systems that Tiller reaches, and those that reach it.

use std::collections::BTreeMap;

use specta_typescript::Unknown;

use crate::{Decision, Mode, SessionId, Text, Time, wire};

wire! {
    /// An MCP server or an OpenAPI service.
    pub struct Connector {
        pub name: String,
        /// Whether the workspace defines it, rather than the person.
        pub of_workspace: bool,
        pub kind: ConnectorKind,
        /// The command, URL or spec.
        pub target: String,
        pub state: ConnectorState,
        pub error: Option<Text>,
        /// Known once it has started.
        pub tools: Vec<ConnectorTool>,
        /// The operations that could not be converted, and the settings that match no tool, each with the cause.
        pub skipped: Vec<Text>,
    }

    #[derive(Copy, Eq)]
    #[serde(rename_all = "snake_case")]
    pub enum ConnectorKind {
        Stdio,
        Http,
        Openapi,
    }

    #[derive(Copy, Eq)]
    #[serde(rename_all = "snake_case")]
    pub enum ConnectorState {
        Off,
        /// It starts with the next turn.
        Idle,
        Starting,
        Ready,
        NeedsSignIn,
        Failed,
    }

    pub struct ConnectorTool {
        /// As its server calls it.
        pub name: String,
        /// As a model calls it.
        pub full_name: String,
        pub description: String,
        pub read_only: bool,
        pub setting: Option<Decision>,
    }

    pub struct Connectors {
        pub connectors: Vec<Connector>,
        /// Those that are in force.
        pub hooks: Vec<HookInfo>,
        pub language_servers: Vec<LanguageServer>,
        pub unapproved: Vec<Unapproved>,
        /// Files and entries that cannot be used, each with the cause.
        pub problems: Vec<Text>,
    }

    pub struct HookInfo {
        pub moment: String,
        pub command: String,
        pub file: String,
    }

    pub struct LanguageServer {
        pub language: String,
        /// Without one, none is installed, or it is switched off.
        pub command: Option<String>,
    }

    /// A workspace's server or hook that is new, or has changed, since the person trusted it.
    pub struct Unapproved {
        pub fingerprint: String,
        pub file: String,
        pub name: String,
        pub target: String,
    }

    #[derive(Default)]
    #[serde(default)]
    pub struct ConnectorQuery {
        /// Without one, only the person's own.
        pub workspace: Option<String>,
    }

    pub struct ConnectorRef {
        pub name: String,
        #[serde(default)]
        pub workspace: Option<String>,
    }

    pub struct AddConnector {
        pub name: String,
        /// An entry of `mcpServers`.
        #[specta(type = Unknown)]
        pub entry: serde_json::Value,
    }

    pub struct ApproveConnector {
        pub workspace: String,
        /// Of what the person was shown.
        pub fingerprint: String,
    }

    /// A `[connectors.NAME]` table.
    #[derive(Default)]
    #[serde(default, deny_unknown_fields)]
    pub struct ConnectorSettings {
        pub enabled: Option<bool>,
        /// By the name that the server gives each.
        pub tools: BTreeMap<String, Decision>,
    }

    #[derive(Default)]
    #[serde(default, deny_unknown_fields)]
    pub struct WebSettings {
        /// Tried in order.
        pub search: Vec<SearchEngine>,
        pub browser: bool,
        /// A shell line that starts Chrome or Chromium, where it is not on the PATH.
        pub browser_command: Option<String>,
    }

    #[serde(deny_unknown_fields)]
    pub struct SearchEngine {
        pub kind: SearchKind,
        #[serde(default)]
        pub base_url: Option<String>,
        #[serde(default)]
        pub api_key_env: Option<String>,
        /// For a provider's own search.
        #[serde(default)]
        pub model: Option<String>,
    }

    #[derive(Copy, Eq)]
    #[serde(rename_all = "snake_case")]
    pub enum SearchKind {
        Searxng,
        Brave,
        Tavily,
        Exa,
        Openai,
        Anthropic,
    }

    /// The `[chat]` table: how `POST /v1/chat` and `tiller chat` answer.
    #[serde(default, deny_unknown_fields)]
    pub struct ChatSettings {
        pub agent: Option<String>,
        pub mode: Mode,
        /// Plan, execute and review each message.
        pub phases: bool,
        pub requests_per_minute: u32,
    }

    /// A `[notify.NAME]` table: where critical events go.
    #[serde(rename_all = "snake_case")]
    pub enum NotifyTarget {
        Command(String),
        Webhook(String),
        Session(SessionId),
    }

    pub struct NotifyStatus {
        /// Whether `tiller notify --watch` runs.
        pub watching: bool,
        pub targets: Vec<NotifyProgress>,
    }

    pub struct NotifyProgress {
        pub name: String,
        pub delivered: u32,
        /// Counted up to 1000.
        pub pending: u32,
        /// Failed attempts at the first of those.
        pub attempts: u32,
        pub error: Option<Text>,
        pub retry: Option<Time>,
    }

    /// The `[voice]` table: the one engine that audio goes to.
    #[serde(deny_unknown_fields)]
    pub struct VoiceSettings {
        pub base_url: String,
        pub model: String,
        /// Without it, the key is the secret `voice`, if there is one.
        #[serde(default)]
        pub api_key_env: Option<String>,
        #[serde(default)]
        pub language: Option<String>,
    }

    pub struct Speech {
        /// A WAV file.
        pub base64: String,
    }
}

impl Default for ChatSettings {
    fn default() -> Self {
        Self { agent: None, mode: Mode::Ask, phases: false, requests_per_minute: 600 }
    }
}
