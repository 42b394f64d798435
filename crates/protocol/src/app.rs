use crate::{Error, ModelChoice, Text, Time, wire};

wire! {
    /// The input of an operation that takes none.
    #[derive(Default)]
    pub struct Nothing {}

    pub struct AppInfo {
        pub version: String,
        pub settings_file: String,
        /// Why the settings cannot be read, if they cannot.
        pub settings_error: Option<Error>,
        /// What was done about a damaged database as Tiller started.
        pub repaired: Option<Text>,
        /// The folder and the model that Tiller was started with.
        pub workspace: Option<String>,
        pub model: Option<ModelChoice>,
        pub sandbox: SandboxStatus,
        /// The hosts that `sandbox.allow_registries` opens.
        pub registries: Vec<String>,
    }

    #[serde(tag = "kind", rename_all = "snake_case")]
    pub enum SandboxStatus {
        Ready,
        /// A container around Tiller was declared to be the boundary.
        External,
        Unavailable { why: Text, mend: Text },
    }

    /// What a project's confined commands have written to caches and tools' folders.
    pub struct ProjectLayer {
        /// The main checkout. Its worktrees share the layer.
        pub project: String,
        pub megabytes: u32,
        pub last_used: Option<Time>,
    }

    pub struct Check {
        pub name: Text,
        pub health: Health,
        pub detail: Text,
        /// What to do about it.
        pub mend: Option<Text>,
    }

    #[derive(Copy, Eq)]
    #[serde(rename_all = "snake_case")]
    pub enum Health {
        Ok,
        Warning,
        Failed,
    }
}
