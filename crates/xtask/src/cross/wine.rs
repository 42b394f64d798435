//! Builds `tiller.exe` with MinGW, and runs under Wine the tests that need neither git nor a shell that forks.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::Result;

use super::Cross;
use crate::{
    setup,
    shell::{root, run},
};

/// Only this one of Windows' targets can be linked without Microsoft's libraries.
const TARGET: &str = "x86_64-pc-windows-gnu";
const WINE: &str = "/usr/lib/wine/wine64";
const WINE_SERVER: &str = "/usr/lib/wine/wineserver64";
/// The bash that Git for Windows is built on. The solver cannot place these on Linux, so they are named by address.
const BASH: &[&str] = &[
    "https://conda.anaconda.org/conda-forge/noarch/m2-bash-5.2.037.2-hc364b38_6.conda",
    "https://conda.anaconda.org/conda-forge/noarch/m2-msys2-runtime-3.6.1.4-hc364b38_6.conda",
];
const PACKAGES: &[&str] = &["--package", "tiller", "--package", "tiller-store", "--package", "tiller-tests"];
const SUITES: &[&str] = &["--test", "store", "--test", "platform"];

pub fn build_and_test(cross: &Cross) -> Result<()> {
    let startup = build_startup_objects(cross)?;
    let cargo = |task: &str| {
        // Nobody ships this target's standard library for the toolchain, so it is built from its source.
        let mut command = cross.cargo(&[task, "-Zbuild-std", "--locked", "--target", TARGET]);
        command.args(PACKAGES).env("RUSTC_BOOTSTRAP", "1");
        command.env("CARGO_PROFILE_DEV_DEBUG", "false");
        command.env("CARGO_TARGET_X86_64_PC_WINDOWS_GNU_RUSTFLAGS", format!("-L{}", startup.display()));
        command.env("CARGO_TARGET_X86_64_PC_WINDOWS_GNU_RUNNER", WINE);
        command
    };
    run(cargo("build").args(["--bin", "tiller"]).args(SUITES))?;
    println!("{}", cross.folder.join("target").join(TARGET).join("debug/tiller.exe").display());

    let prefix = make_prefix(cross)?;
    let bash = cross.folder.join("msys2");
    setup::conda_packages(BASH, &bash)?;
    let mut tests = cargo("test");
    tests.args(SUITES).arg("--no-fail-fast");
    tests.env("TILLER_BASH", format!("Z:{}", bash.join("Library/usr/bin/bash.exe").display()));
    let tested = run(in_prefix(&mut tests, &prefix));
    run(in_prefix(Command::new(WINE_SERVER).arg("--kill"), &prefix)).ok();
    tested
}

/// The two objects that start and end every program of this target. Gives their folder.
fn build_startup_objects(cross: &Cross) -> Result<PathBuf> {
    let folder = cross.folder.join("startup");
    let sources = cross.folder.join("rust/lib/rustlib/src/rust/library/rtstartup");
    fs::create_dir_all(&folder)?;
    for name in ["rsbegin", "rsend"] {
        let mut rustc = Command::new(cross.rust_program("rustc"));
        rustc
            .args(["--target", TARGET, "--emit=obj", "-Copt-level=2", "-o"])
            .arg(folder.join(name).with_extension("o"));
        run(rustc.arg(sources.join(name).with_extension("rs")).env("RUSTC_BOOTSTRAP", "1"))?;
    }
    Ok(folder)
}

/// A Windows of Wine's that is apart from the person's own.
fn make_prefix(cross: &Cross) -> Result<PathBuf> {
    let prefix = cross.folder.join("wine");
    let library = prefix.join("drive_c/windows/system32/bcryptprimitives.dll");
    if !prefix.exists() {
        run(in_prefix(Command::new(WINE).args(["wineboot", "--init"]), &prefix))?;
    }
    if !library.exists() {
        let source = root().join("crates/xtask/src/cross/process_prng.c");
        run(Command::new("x86_64-w64-mingw32-gcc").args(["-shared", "-o"]).arg(library).arg(source).arg("-ladvapi32"))?;
    }
    // Where it finds this program, bash starts it before each line. Under Wine, bash hangs when it forks.
    fs::remove_file(prefix.join("drive_c/windows/system32/chcp.com")).ok();
    Ok(prefix)
}

fn in_prefix<'a>(command: &'a mut Command, prefix: &Path) -> &'a mut Command {
    // Without the overrides, Wine offers to download .NET and a browser engine.
    command.env("WINEPREFIX", prefix).env("WINEDEBUG", "-all").env("WINEDLLOVERRIDES", "mscoree,mshtml=")
}
