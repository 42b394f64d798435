//! The tests of the agent for Harbor, in a Python of their own.

use std::{fs, path::Path, process::Command};

use anyhow::Result;

use crate::shell::{root, run};

/// The version that the agent is tested with.
const HARBOR: &str = "harbor==0.26.0";

/// Installs Harbor into `folder` once. `None`, after saying why, where the tests cannot run.
pub fn tests(binaries: &Path, folder: &Path) -> Result<Option<Command>> {
    let (python, installed) = (folder.join("bin/python"), folder.join("installed"));
    if !fs::read_to_string(&installed).is_ok_and(|version| version == HARBOR) {
        if !cfg!(target_os = "linux") || which::which("micromamba").is_err() {
            eprintln!("Skipping the Harbor tests: they need Linux, and micromamba to install a newer Python.");
            return Ok(None);
        }
        eprintln!("Installing Python and {HARBOR} into {}.", folder.display());
        fs::remove_dir_all(folder).ok();
        let create = ["create", "--yes", "--quiet", "--channel", "conda-forge", "python=3.13", "pip", "--prefix"];
        run(Command::new("micromamba").args(create).arg(folder))?;
        run(Command::new(&python).args(["-m", "pip", "install", "--quiet", "--no-compile", HARBOR]))?;
        fs::write(&installed, HARBOR)?;
    }
    let mut tests = Command::new(python);
    tests.args(["-m", "unittest"]).current_dir(root().join("workers/harbor")).env("TILLER_BIN_DIR", binaries);
    Ok(Some(tests))
}
