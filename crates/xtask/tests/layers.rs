//! The crates depend on each other one way only.

use std::process::Command;

use anyhow::{Context, Result};
use serde_json::Value;

/// Each may use those before it.
const ORDER: &[&str] = &[
    "tiller-macros",
    "tiller-protocol",
    "tiller-io",
    "tiller-http",
    "tiller-store",
    "tiller-secrets",
    "tiller-providers",
    "tiller-sandbox",
    "tiller-git",
    "tiller-knowledge",
    "tiller-connectors",
    "tiller-tools",
    "tiller-agent",
    "tiller-workspace",
    "tiller-sessions",
    "tiller-extensions",
    "tiller-automation",
    "tiller-service",
    "tiller",
    "tiller-desktop",
    "tiller-tests",
    "xtask",
];

#[test]
fn no_crate_uses_one_that_comes_after_it() -> Result<()> {
    let metadata = Command::new(env!("CARGO")).args(["metadata", "--no-deps", "--format-version", "1"]).output()?;
    let metadata: Value = serde_json::from_slice(&metadata.stdout)?;
    let place =
        |name: &Value| ORDER.iter().position(|known| name == known).with_context(|| format!("Give {name} its place."));
    let packages = metadata["packages"].as_array().context("no packages")?;
    assert_eq!(packages.len(), ORDER.len(), "ORDER must name every crate.");
    for package in packages {
        let used = package["dependencies"].as_array().into_iter().flatten();
        for other in used.filter(|it| it["path"].is_string() && it["kind"] != "dev") {
            let (user, other) = (&package["name"], &other["name"]);
            assert!(place(other)? < place(user)?, "{user} may not use {other}, which comes after it.");
        }
    }
    Ok(())
}
