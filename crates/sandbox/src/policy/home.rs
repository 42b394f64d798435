//! The well-known places of a person's machine that need a rule.

/// Credentials, and histories that tend to hold some. Relative to the home folder.
pub(super) const CREDENTIALS: &[&str] = &[
    // Keys and keychains.
    ".ssh",
    ".gnupg",
    ".pki",
    ".password-store",
    ".Xauthority",
    ".config/op",
    ".config/sops",
    ".local/share/keyrings",
    ".local/share/kwalletd",
    "Library/Keychains",
    "AppData/Roaming/Microsoft/Credentials",
    // Clouds and clusters.
    ".aws",
    ".azure",
    ".boto",
    ".kube",
    ".oci",
    ".s3cfg",
    ".vault-token",
    ".config/doctl",
    ".config/gcloud",
    ".config/rclone",
    ".docker/config.json",
    ".terraform.d/credentials.tfrc.json",
    // Forges, registries and databases.
    ".git-credentials",
    ".netrc",
    ".npmrc",
    ".pgpass",
    ".my.cnf",
    ".pypirc",
    ".yarnrc.yml",
    ".cache/huggingface/token",
    ".cargo/credentials",
    ".cargo/credentials.toml",
    ".config/gh",
    ".config/git/credentials",
    ".config/glab-cli",
    ".config/hub",
    ".config/pip/pip.conf",
    ".config/pnpm/auth.ini",
    ".gem/credentials",
    ".gradle/gradle.properties",
    ".m2/settings-security.xml",
    ".pip/pip.conf",
    // Other agents.
    ".claude.json",
    ".claude/.credentials.json",
    ".codex/auth.json",
    ".config/github-copilot",
    ".gemini/oauth_creds.json",
    // Browsers and mail.
    ".mozilla",
    ".thunderbird",
    ".config/BraveSoftware",
    ".config/chromium",
    ".config/google-chrome",
    ".config/microsoft-edge",
    "snap/firefox",
    "Library/Application Support/Firefox",
    "Library/Application Support/Google/Chrome",
    "Library/Cookies",
    // Histories.
    ".bash_history",
    ".zsh_history",
    ".local/share/fish/fish_history",
];

/// What only root may read, for when Tiller runs as root.
pub(super) const SYSTEM_CREDENTIALS: &[&str] =
    &["/etc/gshadow", "/etc/shadow", "/etc/shadow-", "/etc/ssh", "/etc/ssl/private"];

/// What runs at the next login or in the next terminal. It matters when the home folder is writable.
pub(super) const STARTUP: &[&str] = &[
    ".bash_login",
    ".bash_logout",
    ".bash_profile",
    ".bashrc",
    ".gitconfig",
    ".profile",
    ".zprofile",
    ".zshenv",
    ".zshrc",
    ".cargo/bin",
    ".cargo/config.toml",
    ".config/autostart",
    ".config/fish",
    ".config/git",
    ".config/systemd",
    ".local/bin",
    "Library/LaunchAgents",
];
