//! Sets up package managers and build tools for life in a sandbox: their caches, the proxy, and the person's mirrors.

mod folders;
mod logins;
#[cfg(unix)]
pub(crate) mod pnpm;
mod settings;

use std::path::Path;

pub(crate) use self::{folders::TOOL_FOLDERS, settings::ToolSettings};
use crate::{
    Environment, Policy,
    environment::Variables,
    git::config::redact_variables,
    layer::workspace_cache,
    policy::{Layout, Rule, resolve},
    proxy::Target,
};

const DEFAULTS: &[(&str, &str)] = &[
    // A connection is held while the person decides.
    ("CARGO_HTTP_TIMEOUT", "600"),
    ("PIP_DEFAULT_TIMEOUT", "600"),
    ("UV_HTTP_TIMEOUT", "600"),
    // These would ask for a host that nobody wanted.
    ("npm_config_update_notifier", "false"),
    ("PIP_DISABLE_PIP_VERSION_CHECK", "1"),
    // The workspace and the cache are different mounts, and uv warns of each hard link that fails.
    ("UV_LINK_MODE", "copy"),
    // Root cannot give files away in here.
    ("TAR_OPTIONS", "--no-same-owner"),
];

const PROXY_VARIABLES: &[&str] =
    &["http_proxy", "https_proxy", "all_proxy", "npm_config_proxy", "npm_config_https_proxy", "cargo_http_proxy"];

/// Variables that lead to the host's services, or past the proxy.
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
pub(crate) struct Endpoints<'a> {
    pub temp: &'a Path,
    pub proxy_port: u16,
    /// Whether loopback is the sandbox's own, and so needs no proxy.
    pub own_loopback: bool,
}

/// The variables of a confined command.
pub(crate) fn variables(
    environment: &Environment,
    settings: &ToolSettings,
    (policy, layout): (&Policy, &Layout),
    endpoints: &Endpoints,
) -> Variables {
    let mut variables = environment.for_commands();
    let is_dropped = |name: &str| DROPPED.iter().any(|dropped| dropped.eq_ignore_ascii_case(name));
    variables.retain(|name, _| !is_dropped(name) && (!is_credential(name) || policy.passed.contains(name)));
    redact_variables(&mut variables);
    for (name, value) in DEFAULTS {
        variables.entry((*name).into()).or_insert_with(|| (*value).into());
    }
    let is_layered = |path: &Path| layout.rule_at(path) == Some(Rule::Layered);
    let mut set = |name: &str, value: String| {
        // npm reads its variables in either case.
        variables.retain(|other, _| !(name.starts_with("npm_") && other.eq_ignore_ascii_case(name)));
        variables.insert(name.into(), value);
    };

    if !policy.user_home.as_deref().is_some_and(is_layered) {
        for (name, value) in TOOL_FOLDERS.moved_caches(environment, policy) {
            set(&name, value);
        }
        #[cfg(unix)]
        {
            let store =
                settings.pnpm_store.as_deref().filter(|store| resolve(store).is_some_and(|path| is_layered(&path)));
            for (name, value) in pnpm::without_overlays(store, policy) {
                set(&name, value);
            }
        }
    }
    for (name, value) in settings.variables.iter() {
        set(name, value.clone());
    }
    let target = policy.workspace.join(settings.cargo_target.as_deref().unwrap_or(Path::new("target")));
    if !resolve(&target).is_some_and(|target| layout.is_writable(&target) || is_layered(&target)) {
        set("CARGO_TARGET_DIR", workspace_cache(&policy.cache, &policy.workspace).join("target").display().to_string());
    }
    for name in ["TMPDIR", "TMP", "TEMP"] {
        set(name, endpoints.temp.display().to_string());
    }

    let port = endpoints.proxy_port;
    for name in PROXY_VARIABLES {
        set(&name.to_ascii_uppercase(), format!("http://127.0.0.1:{port}"));
        set(name, format!("http://127.0.0.1:{port}"));
    }
    if endpoints.own_loopback {
        for name in ["no_proxy", "NO_PROXY"] {
            set(name, "localhost,127.0.0.1,::1,0.0.0.0".into());
        }
    }
    let java = ["http", "https"].map(|scheme| format!("-D{scheme}.proxyHost=127.0.0.1 -D{scheme}.proxyPort={port}"));
    for name in ["GRADLE_OPTS", "MAVEN_OPTS"] {
        let options = variables.entry(name.into()).or_default();
        *options = format!("{options} {}", java.join(" ")).trim().into();
    }
    use_own_daemons(&mut variables, endpoints.temp);
    variables
}

/// Has Node use the proxy, for commands whose only way out it is. Node ignores a proxy unless it is told, and some
/// versions then warn.
pub(crate) fn insist_on_proxy(variables: &mut Variables) {
    variables.entry("NODE_USE_ENV_PROXY".into()).or_insert_with(|| "1".into());
}

/// Gives some tools daemons of their own. They would find the person's daemon, which builds outside the sandbox, and
/// ask for its port.
fn use_own_daemons(variables: &mut Variables, temp: &Path) {
    let temp = temp.display();
    *variables.entry("GRADLE_OPTS".into()).or_default() += &format!(" -Dorg.gradle.daemon.registry.base={temp}/gradle");
    variables.insert("MVND_DAEMON_STORAGE".into(), format!("{temp}/mvnd"));
    variables.insert("SCCACHE_SERVER_UDS".into(), format!("{temp}/sccache.sock"));
}

/// Whether the person's own settings for a package manager name this registry.
pub fn is_mirror(environment: &Environment, policy: &Policy, host: &str, port: u16) -> bool {
    let target = Target { host: host.into(), port };
    ToolSettings::read(environment, policy).mirrors.iter().any(|mirror| mirror.is_same(&target))
}

/// Whether a variable's name suggests one.
pub fn is_credential(name: &str) -> bool {
    let name = name.to_ascii_uppercase();
    let is_credential = name.split('_').any(|word| CREDENTIAL_WORDS.contains(&word)) || name == "PGPASSWORD";
    is_credential && !name.starts_with("GIT_CONFIG_KEY_")
}
