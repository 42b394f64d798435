//! Cognitive Modules: a prompt, with schemas for its input and output.

use serde_json::Value;
use specta_typescript::Unknown;

use crate::{ModelChoice, SessionId, Text, wire};

wire! {
    pub struct ModuleInfo {
        pub name: String,
        pub path: String,
        pub version: String,
        pub responsibility: String,
        /// `v0`, `v1` or `v2.2`.
        pub layout: String,
        pub user_invocable: bool,
        pub agent_invocable: bool,
        /// The JSON Schema of its input.
        #[specta(type = Unknown)]
        pub input: Value,
    }

    pub struct ModuleList {
        pub modules: Vec<ModuleInfo>,
        /// What was left out, and why.
        pub problems: Vec<Text>,
    }

    #[derive(Default)]
    #[serde(default)]
    pub struct ModuleQuery {
        pub workspace: String,
        pub trust: bool,
    }

    #[derive(Default)]
    #[serde(default)]
    pub struct RunModule {
        pub workspace: String,
        pub name: String,
        /// An object, or free text.
        #[specta(type = Unknown)]
        pub input: Value,
        pub model: Option<ModelChoice>,
        pub trust: bool,
    }

    pub struct ModuleRun {
        /// The v2.2 envelope, of a success or a failure.
        #[specta(type = Unknown)]
        pub envelope: Value,
        /// Absent if no model was called.
        pub session: Option<SessionId>,
    }
}
