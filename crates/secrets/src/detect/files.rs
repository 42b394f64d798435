//! Tells by its name whether a file is meant to hold secrets.

use std::path::Path;

const NAMES: &[&str] = &[
    ".dev.vars",
    ".flaskenv",
    ".git-credentials",
    ".my.cnf",
    ".npmrc",
    ".pypirc",
    ".s3cfg",
    ".secrets",
    "auth.json",
    "key.properties",
    "keystore.properties",
    "local.properties",
    "local.settings.json",
];
const STARTS: &[&str] = &[".env.", ".env-", ".env_", ".envrc", ".dev.vars."];
const ENDS: &[&str] = &[".env", ".env~", ".key", ".secret", ".secrets", ".tfvars", ".tfvars.json"];
/// The names of files that hold secrets when they end in one of the [`FORMATS`], as in `secrets.prod.yaml`.
const STEMS: &[&str] = &["credentials", "secret", "secrets", "client_secret", "service-account", "service_account"];
const FORMATS: &[&str] = &["cfg", "conf", "ini", "json", "properties", "toml", "txt", "yaml", "yml"];
const PRIVATE_KEYS: &[&str] = &[".pem", ".p12", ".pfx", "id_dsa", "id_ecdsa", "id_ed25519", "id_rsa"];
/// A part of a name that says that the file is a sample or source code, as in `.env.example` or `.env.d.ts`.
const NOT_SECRET: &[&str] = &["dist", "example", "sample", "schema", "template", "tpl", "js", "md", "mjs", "py", "ts"];

#[derive(Clone, Copy)]
pub enum FileKind {
    /// Names and values, as in `.env`, INI, JSON, TOML or YAML.
    Settings,
    PrivateKey,
    Netrc,
    Pgpass,
}

impl FileKind {
    pub fn of(path: &Path) -> Option<Self> {
        let name = path.file_name()?.to_string_lossy().to_ascii_lowercase();
        let stem = name.trim_start_matches('.').split('.').next()?;
        let has_format = name.rsplit_once('.').is_some_and(|(_, format)| FORMATS.contains(&format));
        let kind = match &*name {
            ".netrc" | "_netrc" => Self::Netrc,
            ".pgpass" => Self::Pgpass,
            "credentials" => Self::Settings,
            _ if PRIVATE_KEYS.iter().any(|end| name.ends_with(end)) => Self::PrivateKey,
            _ if NAMES.contains(&&*name) || (has_format && STEMS.contains(&stem)) => Self::Settings,
            _ if STARTS.iter().any(|start| name.starts_with(start)) => Self::Settings,
            _ if ENDS.iter().any(|end| name.ends_with(end)) => Self::Settings,
            _ => return None,
        };
        name.split(['.', '-', '_']).all(|part| !NOT_SECRET.contains(&part)).then_some(kind)
    }
}

/// Whether a file is `.env` or its like, or holds a private key.
pub fn is_secret_file(path: &Path) -> bool {
    FileKind::of(path).is_some()
}
