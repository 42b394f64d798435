//! The registries and forges that say whose a token is, and which secrets are theirs.

use tiller_protocol::{Registry, Text, text};

pub(super) struct Api {
    /// The name of its public server.
    pub name: &'static str,
    pub url: &'static str,
    pub path: &'static str,
    /// A JSON pointer to the owner's name.
    pub owner: &'static str,
}

const GITHUB: Api = Api { name: "GitHub", url: "https://api.github.com", path: "/user", owner: "/login" };
const GITLAB: Api = Api { name: "GitLab", url: "https://gitlab.com", path: "/api/v4/user", owner: "/username" };
const FORGEJO: Api = Api { name: "Codeberg", url: "https://codeberg.org", path: "/api/v1/user", owner: "/login" };
const NPM: Api = Api { name: "npm", url: "https://registry.npmjs.org", path: "/-/whoami", owner: "/username" };

/// Only npm's public registry gives its tokens this prefix.
const NPM_PREFIX: &str = "npm_";

impl Api {
    pub fn of(registry: Registry) -> &'static Self {
        match registry {
            Registry::Github => &GITHUB,
            Registry::Gitlab => &GITLAB,
            Registry::Forgejo => &FORGEJO,
            Registry::Npm => &NPM,
        }
    }

    /// The public server that a secret called `NAME` or `NAME:LABEL` is surely for, or why there is none to ask.
    ///
    /// `gitlab` is not enough, since a company's own GitLab issues tokens that look the same.
    pub fn for_secret(name: &str, key: &str) -> Result<&'static Self, Text> {
        let name = name.split(':').next().unwrap_or(name).to_lowercase();
        match name.as_str() {
            "github.com" => Ok(&GITHUB),
            "gitlab.com" => Ok(&GITLAB),
            "codeberg" | "codeberg.org" => Ok(&FORGEJO),
            "npmjs" | "npmjs.com" | "npmjs.org" => Ok(&NPM),
            "npm" if key.starts_with(NPM_PREFIX) => Ok(&NPM),
            "github" | "gitlab" | "forgejo" | "npm" => Err(text!("key-server-unknown", registry = name)),
            "crates" | "crates-io" | "crates.io" => Err(text!("key-registry-cannot-say", service = "crates.io")),
            "pypi" | "pypi.org" => Err(text!("key-registry-cannot-say", service = "PyPI")),
            _ => Err(text!("key-service-unknown")),
        }
    }
}
