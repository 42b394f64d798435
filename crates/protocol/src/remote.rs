//! Other machines, each with an engine of its own that this one is a client of.

use specta_typescript::Unknown;

use crate::{Text, wire};

wire! {
    /// `[remotes.NAME]`. Exactly one of `ssh`, `wsl` and `command` says how it is reached.
    #[derive(Default)]
    #[serde(default, deny_unknown_fields)]
    pub struct RemoteSettings {
        /// What `ssh` takes: a name from its config, `USER@HOST` or `ssh://USER@HOST:PORT`.
        pub ssh: Option<String>,
        /// A distribution of WSL 2.
        pub wsl: Option<String>,
        /// A line that starts `tiller` there, such as `docker exec -i box tiller`.
        pub command: Option<String>,
        /// Lend it this machine's model keys, into its engine's memory alone.
        pub lend_keys: bool,
    }

    pub struct RemoteHost {
        pub name: String,
        pub settings: RemoteSettings,
        pub state: LinkState,
    }

    #[serde(tag = "kind", rename_all = "snake_case")]
    pub enum LinkState {
        /// This process has not asked it for anything yet.
        Unused,
        Connecting,
        Connected,
        /// Tiller keeps trying.
        Lost { why: Text },
        /// Trying again cannot help until the person has done something, which may be to install Tiller there.
        Failed { why: Text, needs_install: bool },
    }

    pub struct RemoteRef {
        pub remote: String,
    }

    pub struct SaveRemote {
        pub remote: String,
        pub settings: RemoteSettings,
        /// Change the one that has this name. Without it, the name must be new.
        #[serde(default)]
        pub replace: bool,
    }

    pub struct InstallRemote {
        pub remote: String,
        /// The address or the folder of a release's files. Without it, this release, or else this very program.
        #[serde(default)]
        pub release: Option<String>,
    }

    pub struct RemoteCall {
        pub remote: String,
        pub operation: String,
        #[serde(default)]
        #[specta(type = Unknown)]
        pub input: serde_json::Value,
    }

    /// The output of whichever operation was named.
    #[serde(transparent)]
    pub struct AnyOutput(#[specta(type = Unknown)] pub serde_json::Value);

    pub struct RemoteCandidates {
        /// The hosts that `~/.ssh/config` names.
        pub ssh: Vec<String>,
        /// The installed distributions of WSL. Absent where there is no WSL.
        pub wsl: Option<Vec<String>>,
    }
}
