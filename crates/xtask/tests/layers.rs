//! The crates depend on each other one way only, and each keeps to its layer.

use std::{
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result};
use serde_json::Value;
use walkdir::WalkDir;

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
    "tiller-remote",
    "tiller-service",
    "tiller-servers",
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

/// The rules that Cargo cannot hold: each names a piece of source, and the only crates in which it may stand.
const ONLY_IN: &[(&str, &[&str], &str)] = &[
    (".own(", &["crates/sessions"], "Take a session with `Sessions::claim`."),
    ("Turn::open(", &["crates/sessions"], "Run a session with `Sessions::run`."),
    ("impl Service", &["crates/service"], "A feature is a struct of its own."),
];

/// What a binary could reach through the service, past the table of operations.
const NOT_IN_BINARIES: &[&str] = &[".store()", ".engine()", ".sessions()", "tiller_store", "tiller_sessions"];

#[test]
fn only_sessions_owns_and_runs_a_session() -> Result<()> {
    for (path, source) in sources()? {
        for (piece, folders, advice) in ONLY_IN {
            let is_allowed = folders.iter().any(|folder| path.starts_with(folder));
            assert!(is_allowed || !source.contains(piece), "{} has `{piece}`. {advice}", path.display());
        }
    }
    Ok(())
}

#[test]
fn the_binaries_use_operations_and_never_the_store() -> Result<()> {
    for (path, source) in sources()? {
        if path.starts_with("crates/cli") || path.starts_with("src-tauri") {
            let found = NOT_IN_BINARIES.iter().find(|piece| source.contains(*piece));
            assert!(found.is_none(), "{} has {found:?}. Call an operation, or add one.", path.display());
        }
    }
    Ok(())
}

#[test]
fn the_service_implements_no_operation_itself() -> Result<()> {
    for (path, source) in sources()? {
        let has_one = source.contains("Operations for Service");
        assert!(!has_one, "{}: give the group to a feature, and name that in `handlers.rs`.", path.display());
    }
    Ok(())
}

/// The product's source files, by their paths from the repository's root.
fn sources() -> Result<Vec<(PathBuf, String)>> {
    let root = Path::new(&std::env::var("CARGO_MANIFEST_DIR")?).join("../..").canonicalize()?;
    let mut sources = Vec::new();
    for entry in ["crates", "src-tauri/src"].iter().flat_map(|folder| WalkDir::new(root.join(folder))) {
        let file = entry?.into_path();
        let path = file.strip_prefix(&root)?;
        if path.extension().is_some_and(|ending| ending == "rs") && path.iter().any(|part| part == "src") {
            sources.push((path.to_owned(), std::fs::read_to_string(&file)?));
        }
    }
    assert!(!sources.is_empty());
    Ok(sources)
}
