use crate::wire;

wire! {
    #[derive(Copy, Default, Eq, Hash)]
    #[serde(rename_all = "snake_case")]
    pub enum Protocol {
        #[default]
        Chat,
        Anthropic,
    }

    /// A `[providers.ID]` table: a provider of one's own, or changes to a built-in one.
    #[derive(Default)]
    #[serde(default)]
    pub struct ProviderSettings {
        pub name: Option<String>,
        pub protocol: Option<Protocol>,
        pub base_url: Option<String>,
        /// The variable that holds the key. Otherwise the key is in the keychain.
        pub api_key_env: Option<String>,
        /// How long a reply may bring nothing new before it counts as failed.
        pub idle_timeout_ms: Option<u32>,
    }

    pub struct Provider {
        pub id: String,
        pub name: String,
        pub protocol: Protocol,
        pub base_url: String,
        pub built_in: bool,
        /// The variables in which its key is looked for.
        pub key_variables: Vec<String>,
        pub key: KeySource,
    }

    #[derive(Copy, Eq)]
    #[serde(rename_all = "snake_case")]
    pub enum KeySource {
        Environment,
        Keychain,
        NotNeeded,
        Missing,
    }

    pub struct ProviderRef {
        pub provider: String,
    }

    pub struct ModelInfo {
        pub id: String,
        pub name: Option<String>,
        pub context_tokens: Option<u32>,
    }

    /// A model server that answers on this machine.
    pub struct LocalServer {
        pub provider: String,
        pub name: String,
        pub base_url: String,
        pub models: Vec<ModelInfo>,
    }

    pub struct SecretRef {
        /// A provider's id, or any other name.
        pub name: String,
    }
}

#[derive(serde::Serialize, serde::Deserialize, specta::Type)]
pub struct StoreSecret {
    pub name: String,
    pub value: String,
}
