use std::collections::BTreeMap;

use specta_typescript::Unknown;

use crate::{Budgets, CatalogSettings, CheckpointSettings, Day, Effort, Mode, ProviderSettings, RoutingSettings, wire};

wire! {
    /// The contents of `config.toml`.
    #[derive(Default)]
    #[serde(default, deny_unknown_fields)]
    pub struct Settings {
        /// The mode of new sessions.
        pub mode: Mode,
        pub providers: BTreeMap<String, ProviderSettings>,
        /// Each role's models, as `PROVIDER/MODEL`.
        pub roles: BTreeMap<String, Vec<String>>,
        /// Each role's reasoning effort. Unless given, a model that reasons works at `high`.
        pub efforts: BTreeMap<String, Effort>,
        /// When a person last confirmed each route.
        pub reviewed: BTreeMap<String, Day>,
        pub routing: RoutingSettings,
        pub catalog: CatalogSettings,
        pub budgets: Budgets,
        pub delegation: crate::DelegationSettings,
        pub scripts: crate::ScriptSettings,
        pub sandbox: SandboxSettings,
        pub checkpoints: CheckpointSettings,
        pub proof: crate::ProofSettings,
        pub knowledge: crate::KnowledgeSettings,
        pub connectors: BTreeMap<String, crate::ConnectorSettings>,
        pub web: crate::WebSettings,
        /// By language, the shell line that starts its server, or `off`.
        pub language_servers: BTreeMap<String, String>,
        /// By name, the shell line that starts an agent that speaks the Agent Client Protocol.
        pub external_agents: BTreeMap<String, String>,
        /// By the name of such an agent, what the sandbox opens for it.
        pub agent_access: BTreeMap<String, crate::AgentAccess>,
        pub chat: crate::ChatSettings,
        pub notify: BTreeMap<String, crate::NotifyTarget>,
        /// By name, the other machines that agents work on.
        pub remotes: BTreeMap<String, crate::RemoteSettings>,
        pub voice: Option<crate::VoiceSettings>,
        /// The command that opens a file, such as `zed {file}:{line}`.
        pub editor: Option<String>,
        pub window: WindowSettings,
        /// Where the window looks for new versions. Without it, a release's own address is used, if it has one.
        pub updates: Option<UpdateSettings>,
    }

    #[derive(Default)]
    #[serde(default, deny_unknown_fields)]
    pub struct SandboxSettings {
        /// More paths that no agent may read: absolute, under `~`, or relative to each workspace.
        pub secret_paths: Vec<String>,
        /// More folders that agents may write to.
        pub writable: Vec<String>,
        /// Variables that confined commands get although their names suggest a credential. Never a provider's key.
        pub pass_env: Vec<String>,
        /// Reach the public package registries without asking.
        pub allow_registries: bool,
        /// The memory that one session's commands may use together, from 64. Unless given, 80% of the machine's.
        pub max_megabytes: Option<u32>,
        /// The processes and threads that they may have, from 32. Unless given, 256 for each core, and at least 8192.
        pub max_processes: Option<u32>,
    }

    #[serde(default, deny_unknown_fields)]
    pub struct WindowSettings {
        pub theme: Theme,
        /// `en` or `zh`; the system's unless given.
        pub language: Option<String>,
        /// Notify through the system while Tiller is out of sight.
        pub notifications: bool,
        /// Closing the window leaves Tiller, and so its sessions and routines, running in the tray.
        pub keep_running: bool,
        /// Start in the tray when the person logs in.
        pub start_at_login: bool,
        /// Serve the window's workbench to a browser on this machine too.
        pub browser_access: bool,
    }

    #[serde(deny_unknown_fields)]
    pub struct UpdateSettings {
        /// The HTTPS address of a release's `latest.json`.
        pub url: String,
        /// The key that every update must be signed with, as `tauri signer generate` prints it.
        pub public_key: String,
    }

    #[derive(Copy, Default, Eq)]
    #[serde(rename_all = "snake_case")]
    pub enum Theme {
        #[default]
        System,
        Light,
        Dark,
    }

    pub struct SetSetting {
        /// The keys that lead to the setting, such as `["roles", "default"]`.
        pub path: Vec<String>,
        /// `null` removes it.
        #[specta(type = Unknown)]
        pub value: serde_json::Value,
    }
}

impl Default for WindowSettings {
    fn default() -> Self {
        Self {
            theme: Theme::default(),
            language: None,
            notifications: true,
            keep_running: true,
            start_at_login: false,
            browser_access: false,
        }
    }
}
