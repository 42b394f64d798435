//! Shared by the build scripts of both binaries, which hold the page inside them.

use std::{fs::File, path::Path, process::Command};

/// Builds the page if it has never been built, so that a plain `cargo install` works.
/// `cargo xtask` rebuilds it every time.
pub fn ensure_built(ui: &Path) {
    println!("cargo::rerun-if-changed={}", ui.join("dist").display());
    // The two build scripts take turns. On Windows a lock keeps readers out, so it is on a file that no build reads.
    let turn = File::open(ui.join("README.md")).expect("the ui folder is part of the source");
    turn.lock().ok();
    if ui.join("dist/index.html").exists() {
        return;
    }
    let npm = if cfg!(windows) { "npm.cmd" } else { "npm" };
    let install = (!ui.join("node_modules").exists()).then_some(&["ci", "--include=dev"][..]);
    for arguments in install.into_iter().chain([&["run", "build"][..]]) {
        let status = Command::new(npm).args(arguments).current_dir(ui).status();
        assert!(
            status.is_ok_and(|status| status.success()),
            "`npm {}` failed in {}. Tiller's page needs Node 20 or later to build.",
            arguments.join(" "),
            ui.display()
        );
    }
}
