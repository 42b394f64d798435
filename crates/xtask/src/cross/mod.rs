//! All that Linux can show of Windows and macOS: that the code type-checks for them, and what Wine runs.

mod wine;

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Result, bail, ensure};

use crate::{
    setup,
    shell::{cargo_at, run},
};

/// Conda-forge has no standard library for macOS in the version that the project builds with.
const RUST: &str = "1.96.0";
/// The targets of a release that conda-forge has a standard library for.
const CHECKED: &[&str] = &["x86_64-pc-windows-msvc", "aarch64-apple-darwin"];
const DEBIAN_PACKAGES: &[&str] = &["gcc-mingw-w64-x86-64-win32", "wine", "wine64"];

/// A toolchain of its own, and what that builds, all in one folder.
struct Cross {
    folder: PathBuf,
}

/// `part` is `check` or `wine`. Without it, both run.
pub fn run_parts(folder: &Path, part: Option<&str>) -> Result<()> {
    ensure!(cfg!(target_os = "linux"), "The cross checks run on Linux.");
    let (checks, runs) = match part {
        None => (true, true),
        Some("check") => (true, false),
        Some("wine") => (false, true),
        Some(other) => bail!("`{other}` is no part of this task. Choose check or wine."),
    };
    let cross = Cross::install(folder)?;
    if checks {
        CHECKED.iter().try_for_each(|target| cross.check(target))?;
    }
    if runs {
        wine::build_and_test(&cross)?;
    }
    Ok(())
}

impl Cross {
    fn install(folder: &Path) -> Result<Self> {
        setup::debian_packages(DEBIAN_PACKAGES)?;
        let libraries = CHECKED.iter().map(|target| format!("rust-std-{target}={RUST}"));
        let packages: Vec<_> =
            [format!("rust={RUST}"), format!("rust-src={RUST}")].into_iter().chain(libraries).collect();
        setup::conda_packages(&packages, &folder.join("rust"))?;
        Ok(Self { folder: folder.into() })
    }

    fn rust_program(&self, name: &str) -> PathBuf {
        self.folder.join("rust/bin").join(name)
    }

    fn cargo(&self, arguments: &[&str]) -> Command {
        let mut command = cargo_at(self.rust_program("cargo"), arguments);
        command.env("RUSTC", self.rust_program("rustc"));
        command.env("CARGO_TARGET_DIR", self.folder.join("target"));
        command
    }

    /// Type-checks every crate, with its tests and benchmarks. That links nothing, so no C is compiled, and no SDK of
    /// Apple's or Microsoft's is needed.
    fn check(&self, target: &str) -> Result<()> {
        let no_compiler = self.write_program("no-compiler", include_str!("no-compiler.sh"))?;
        let mut check =
            self.cargo(&["check", "--workspace", "--all-targets", "--locked", "--keep-going", "--target", target]);
        for tool in ["CC", "CXX", "AR"] {
            check.env(format!("{tool}_{}", target.replace('-', "_")), &no_compiler);
        }
        // The window's build script insists on a real compiler for its icon and manifest.
        run(check.env("RC", "x86_64-w64-mingw32-windres"))
    }

    fn write_program(&self, name: &str, script: &str) -> Result<PathBuf> {
        let program = self.folder.join(name);
        fs::write(&program, script)?;
        run(Command::new("chmod").arg("+x").arg(&program))?;
        Ok(program)
    }
}
