//! The one way out of a sandbox: an HTTP proxy that asks before it connects.

mod address;

use std::sync::Arc;

use futures_util::future::BoxFuture;

pub use self::address::may_connect;

/// The hosts that the public package registries serve from.
pub const REGISTRIES: &[&str] = &[
    "crates.io",
    "index.crates.io",
    "static.crates.io",
    "registry.npmjs.org",
    "registry.yarnpkg.com",
    "repo.yarnpkg.com",
    "jsr.io",
    "npm.jsr.io",
    "pypi.org",
    "files.pythonhosted.org",
    "conda.anaconda.org",
    "proxy.golang.org",
    "sum.golang.org",
    "repo.maven.apache.org",
    "repo1.maven.org",
    "plugins.gradle.org",
    "rubygems.org",
    "index.rubygems.org",
    "api.nuget.org",
    "repo.packagist.org",
    "repo.hex.pm",
    "pub.dev",
];

/// The answer to a command that wants to reach a host.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum HostVerdict {
    /// Connect, if the host has a public address.
    Allow,
    /// The person named this very host, so a private or loopback address will do too.
    AllowNamed,
    /// The command gets a 403 with this reason.
    Refuse(String),
}

pub(crate) type Decide = Arc<dyn Fn(String, u16) -> BoxFuture<'static, HostVerdict> + Send + Sync>;
