//! Sets up, runs, tests, benchmarks and packs Tiller.

mod bundle;
mod catalog;
mod cross;
mod harbor;
mod setup;
mod shell;

use std::{
    ffi::OsStr,
    path::PathBuf,
    process::{Command, ExitCode},
};

use anyhow::{Context, Result, bail, ensure};

use crate::{
    setup::Purpose,
    shell::{cargo, npm, run, run_check},
};

const USAGE: &str = "\
cargo xtask run [FOLDER]      install what is missing, build, and open Tiller
cargo xtask test              the same set-up, then every check and test
cargo xtask bench [NAME...]   all benchmarks, or the named ones, on release builds
cargo xtask bundle [--from DIR] [OPTION...]
                              installers and an archive, of a release build or of the binaries in DIR;
                              the options are those of `tauri bundle`
cargo xtask static            the command as one file that runs on any Linux of this architecture
cargo xtask cross [check|wine]
                              on Linux: type-check for Windows and macOS; build tiller.exe and test it under Wine
cargo xtask catalog [URL DAY] renew the bundled facts about models, from models.dev or from its copy of that day
cargo xtask harbor [TEST...]  the tests of the agent for Harbor, on the debug build";

/// From conda-forge: the audits, and the forges' programs that tests of pull requests run.
const TEST_TOOLS: &[&str] = &["cargo-deny", "actionlint", "shellcheck", "gh", "glab"];

fn main() -> ExitCode {
    let Err(error) = task() else { return ExitCode::SUCCESS };
    eprintln!("{error:#}");
    ExitCode::FAILURE
}

fn task() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    match arguments.split_first().map(|(task, rest)| (task.as_str(), rest)) {
        Some(("run", folder)) => open(folder.first()),
        Some(("test", [])) => test(),
        Some(("bench", names)) => bench(names),
        Some(("bundle", [flag, folder, options @ ..])) if flag == "--from" => {
            bundle::pack(folder.as_ref(), &binaries("bundle")?, options)
        }
        Some(("bundle", options)) => {
            build(Purpose::Run, &["--release", "--bin", "tiller", "--bin", "tiller-desktop"])?;
            bundle::pack(&binaries("release")?, &binaries("bundle")?, options)
        }
        Some(("static", [])) => {
            ensure!(cfg!(target_os = "linux"), "The static build is made on Linux.");
            build_page(Purpose::Run)?;
            bundle::link_statically(&binaries("")?, &binaries("static")?)
        }
        Some(("cross", part @ ([] | [_]))) => {
            build_page(Purpose::Run)?;
            cross::run_parts(&binaries("cross")?, part.first().map(String::as_str))
        }
        Some(("catalog", source @ ([] | [_, _]))) => {
            build(Purpose::Run, &["--bin", "tiller"])?;
            catalog::renew(&binaries("debug")?, source)
        }
        Some(("harbor", names)) => {
            build(Purpose::Test, &[])?;
            let tests = harbor::tests(&binaries("debug")?, &binaries("harbor")?)?;
            run(tests.context("Harbor cannot be tested here.")?.args(names))
        }
        _ => bail!("Choose a task:\n{USAGE}"),
    }
}

fn open(folder: Option<&String>) -> Result<()> {
    build(Purpose::Run, &[])?;
    let has_display = !cfg!(target_os = "linux")
        || ["DISPLAY", "WAYLAND_DISPLAY"].iter().any(|name| std::env::var_os(name).is_some_and(|it| !it.is_empty()));
    if has_display {
        return run(Command::new(binaries("debug")?.join("tiller-desktop")).args(folder));
    }
    eprintln!("There is no display. Open this address in a browser:");
    let workspace = folder.into_iter().flat_map(|folder| ["--workspace", folder]);
    run(Command::new(binaries("debug")?.join("tiller")).arg("serve").args(workspace))
}

/// Goes on after a failure, so that one run shows them all.
fn test() -> Result<()> {
    build(Purpose::Test, &["--all-targets"])?;
    let mut end_to_end = npm(&["run", "e2e"]);
    end_to_end.env("TILLER_BIN_DIR", binaries("debug")?);
    let checks = [
        ("rustfmt", cargo(&["fmt", "--all", "--check"])),
        ("clippy", cargo(&["clippy", "--workspace", "--all-targets", "--locked", "--", "--deny", "warnings"])),
        ("TypeScript lint", npm(&["run", "lint"])),
        ("TypeScript types", npm(&["run", "typecheck"])),
        ("Rust tests", cargo(&["test", "--workspace", "--locked", "--no-fail-fast"])),
        ("interface tests", npm(&["test"])),
        ("end-to-end tests", end_to_end),
    ];
    let harbor = harbor::tests(&binaries("debug")?, &binaries("harbor")?)?.map(|tests| ("Harbor tests", tests));
    let path = setup::test_tools(TEST_TOOLS, &binaries("tools")?)?;
    let mut results = Vec::new();
    for (name, mut check) in checks.into_iter().chain(harbor).chain(audits(&path)) {
        check.env("PATH", &path);
        results.push((name, run_check(check)));
    }
    for (name, result) in &results {
        println!("{} {name}", if result.is_ok() { "passed" } else { "FAILED" });
        for failure in result.as_ref().err().into_iter().flatten().take(10) {
            println!("    {failure}");
        }
    }
    ensure!(results.iter().all(|(_, result)| result.is_ok()), "Some checks failed.");
    Ok(())
}

/// The checks whose programs are neither Cargo's nor npm's.
fn audits(path: &OsStr) -> Vec<(&'static str, Command)> {
    let audits: [(_, _, &[&str]); 3] = [
        ("licences", "cargo-deny", &["--locked", "check", "licenses", "sources"]),
        (
            "workflows",
            "actionlint",
            &[".github/workflows/test.yml", ".github/workflows/release.yml", "workers/issue-fix/workflow.yml"],
        ),
        (
            "shell scripts",
            "shellcheck",
            &[
                "crates/sandbox/src/unix/macos/mktemp.sh",
                "crates/sandbox/src/unix/macos/swift.sh",
                "crates/xtask/src/cross/no-compiler.sh",
                "packaging/install.sh",
                "packaging/check-deb.sh",
                "packaging/main-job.sh",
                "packaging/postinst",
                "packaging/prerm",
                "packaging/try-package.sh",
                "tests/benches/projects/sources.sh",
                "workers/action/run.sh",
                "workers/kubernetes/worker.sh",
            ],
        ),
    ];
    let command = |(name, program, arguments): (_, _, &[&str])| {
        let Ok(found) = which::which_in(program, Some(path), shell::root()) else {
            eprintln!("Skipping the check of {name}: install {program}, or micromamba to have it installed.");
            return None;
        };
        let mut command = Command::new(found);
        command.args(arguments).current_dir(shell::root());
        Some((name, command))
    };
    audits.into_iter().filter_map(command).collect()
}

fn bench(names: &[String]) -> Result<()> {
    build(Purpose::Test, &["--release"])?;
    let (page, crates): (Vec<_>, Vec<_>) = names.iter().partition(|name| *name == "page");
    if names.is_empty() || !crates.is_empty() {
        let chosen = if names.is_empty() { vec!["*"] } else { crates.iter().map(|name| name.as_str()).collect() };
        run(cargo(&["bench", "--workspace", "--no-fail-fast"]).args(chosen.iter().flat_map(|name| ["--bench", name])))?;
    }
    if names.is_empty() || !page.is_empty() {
        run(npm(&["run", "bench"]).env("TILLER_BIN_DIR", binaries("release")?))?;
    }
    Ok(())
}

fn build_page(purpose: Purpose) -> Result<()> {
    setup::install(purpose)?;
    run(&mut npm(&["run", "build"]))
}

/// The page first, since the binaries hold it.
fn build(purpose: Purpose, options: &[&str]) -> Result<()> {
    build_page(purpose)?;
    run(cargo(&["build", "--workspace", "--locked"]).args(options))
}

fn binaries(profile: &str) -> Result<PathBuf> {
    let metadata = cargo(&["metadata", "--no-deps", "--format-version", "1"]).output()?.stdout;
    let metadata: serde_json::Value = serde_json::from_slice(&metadata)?;
    let target = metadata["target_directory"].as_str().context("Cargo names no target folder.")?;
    Ok(PathBuf::from(target).join(profile))
}
