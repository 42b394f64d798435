//! Sets up build tools for life in a sandbox: their caches, the proxy, and the person's mirrors.

mod settings;

use std::path::Path;

pub(crate) use self::settings::Settings;
use crate::{
    Environment, Policy,
    environment::{Variables, configure_git},
    policy::{Layout, resolve},
    proxy::Target,
};

/// Where each tool keeps what it downloads and builds, below the workspace's own cache.
const CACHES: &[(&str, &str)] = &[
    ("XDG_CACHE_HOME", "xdg"),
    ("XDG_STATE_HOME", "state"),
    ("CARGO_HOME", "cargo"),
    ("npm_config_cache", "npm"),
    ("npm_package_config_node_gyp_devdir", "node-gyp"),
    // nyc would write into the home folder.
    ("SPAWN_WRAP_SHIM_ROOT", "spawn-wrap"),
    ("YARN_CACHE_FOLDER", "yarn"),
    ("YARN_GLOBAL_FOLDER", "yarn-global"),
    ("PNPM_HOME", "pnpm"),
    ("COREPACK_HOME", "corepack"),
    ("BUN_INSTALL_CACHE_DIR", "bun"),
    ("DENO_DIR", "deno"),
    ("PIP_CACHE_DIR", "pip"),
    ("UV_CACHE_DIR", "uv"),
    ("POETRY_CACHE_DIR", "poetry"),
    ("GOCACHE", "go-build"),
    ("GOPATH", "go"),
    ("GOMODCACHE", "go/pkg/mod"),
    ("GRADLE_USER_HOME", "gradle"),
    ("CCACHE_DIR", "ccache"),
    ("SCCACHE_DIR", "sccache"),
    ("NUGET_PACKAGES", "nuget"),
];

const DEFAULTS: &[(&str, &str)] = &[
    // A connection is held while the person decides.
    ("CARGO_HTTP_TIMEOUT", "600"),
    ("PIP_DEFAULT_TIMEOUT", "600"),
    ("UV_HTTP_TIMEOUT", "600"),
    // These would ask for a host that nobody wanted.
    ("npm_config_update_notifier", "false"),
    ("PIP_DISABLE_PIP_VERSION_CHECK", "1"),
    ("NODE_USE_ENV_PROXY", "1"),
    // Root cannot give files away in here.
    ("TAR_OPTIONS", "--no-same-owner"),
];

const PROXY_VARIABLES: &[&str] =
    &["http_proxy", "https_proxy", "all_proxy", "npm_config_proxy", "npm_config_https_proxy", "cargo_http_proxy"];

/// They lead to the host's services, or past the proxy.
const DROPPED: &[&str] = &[
    "DBUS_SESSION_BUS_ADDRESS",
    "DISPLAY",
    "DOCKER_HOST",
    "GPG_AGENT_INFO",
    "NO_PROXY",
    "NPM_CONFIG_NOPROXY",
    "PIP_PROXY",
    "SSH_AGENT_PID",
    "SSH_AUTH_SOCK",
    "TMUX",
    "WAYLAND_DISPLAY",
    "XAUTHORITY",
    "XDG_RUNTIME_DIR",
];

const CREDENTIAL_WORDS: &[&str] = &[
    "APIKEY",
    "AUTH",
    "AUTHTOKEN",
    "CREDENTIALS",
    "KEY",
    "PASSPHRASE",
    "PASSWD",
    "PASSWORD",
    "PAT",
    "SECRET",
    "TOKEN",
];

/// How commands reach what lies around them.
pub(crate) struct Surroundings<'a> {
    pub temp: &'a Path,
    pub proxy_port: u16,
    /// Whether loopback is the sandbox's own, and so needs no proxy.
    pub own_loopback: bool,
}

/// The variables of a confined command.
pub(crate) fn variables(
    environment: &Environment,
    settings: &Settings,
    (policy, layout): (&Policy, &Layout),
    around: &Surroundings,
) -> Variables {
    let mut variables = environment.for_commands();
    let is_dropped = |name: &str| DROPPED.iter().any(|dropped| dropped.eq_ignore_ascii_case(name));
    variables.retain(|name, _| !is_dropped(name) && (!is_credential(name) || policy.passed.contains(name)));
    // Git cannot note a branch's upstream in a config that is read-only.
    configure_git(&mut variables, "branch.autoSetupMerge", "false");
    for (name, value) in DEFAULTS {
        variables.entry((*name).into()).or_insert_with(|| (*value).into());
    }
    let mut set = |name: &str, value: String| {
        // npm reads its variables in either case.
        variables.retain(|other, _| !(name.starts_with("npm_") && other.eq_ignore_ascii_case(name)));
        variables.insert(name.into(), value);
    };
    let cached = |folder: &str| policy.cache.join(folder).display().to_string();

    CACHES.iter().for_each(|(name, folder)| set(name, cached(folder)));
    settings.variables.iter().for_each(|(name, value)| set(name, value.clone()));
    let target = policy.workspace.join(settings.cargo_target.as_deref().unwrap_or(Path::new("target")));
    if !resolve(&target).is_some_and(|target| layout.is_writable(&target)) {
        set("CARGO_TARGET_DIR", cached("target"));
    }
    ["TMPDIR", "TMP", "TEMP"].iter().for_each(|name| set(name, around.temp.display().to_string()));

    let port = around.proxy_port;
    for name in PROXY_VARIABLES {
        set(&name.to_ascii_uppercase(), format!("http://127.0.0.1:{port}"));
        set(name, format!("http://127.0.0.1:{port}"));
    }
    if around.own_loopback {
        ["no_proxy", "NO_PROXY"].iter().for_each(|name| set(name, "localhost,127.0.0.1,::1,0.0.0.0".into()));
    }
    let java = ["http", "https"].map(|scheme| format!("-D{scheme}.proxyHost=127.0.0.1 -D{scheme}.proxyPort={port}"));
    for name in ["GRADLE_OPTS", "MAVEN_OPTS"] {
        set(name, format!("{} {}", environment.get(name).unwrap_or(""), java.join(" ")).trim().into());
    }
    variables
}

/// Whether the person's own settings for cargo, npm, pip or Go name this registry.
pub fn is_mirror(environment: &Environment, policy: &Policy, host: &str, port: u16) -> bool {
    let target = Target { host: host.into(), port };
    Settings::read(environment, policy).mirrors.iter().any(|mirror| mirror.is_same(&target))
}

/// Whether a variable's name suggests one.
pub fn is_credential(name: &str) -> bool {
    let name = name.to_ascii_uppercase();
    let is_credential = name.split('_').any(|word| CREDENTIAL_WORDS.contains(&word)) || name == "PGPASSWORD";
    is_credential && !name.starts_with("GIT_CONFIG_KEY_")
}
