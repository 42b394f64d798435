use std::{
    ffi::OsStr,
    io::{BufRead, BufReader},
    path::{Path, PathBuf},
    process::Command,
    sync::mpsc,
    time::Duration,
};

use anyhow::{Context, Result, ensure};

/// Set by the `cargo run` that started this. A build that saw them would not match one that did not,
/// and would start over.
const FROM_CARGO_RUN: &[&str] = &["CARGO_PKG_", "CARGO_MANIFEST_", "CARGO_CRATE_", "CARGO_BIN_"];

/// Of Cargo, Vitest and Python's unittest.
const FAILURE_MARKS: &[&str] = &["... FAILED", " FAIL ", "Unhandled ", "FAIL: ", "ERROR: "];

pub fn root() -> PathBuf {
    let manifest = std::env::var_os("CARGO_MANIFEST_DIR").unwrap_or_else(|| env!("CARGO_MANIFEST_DIR").into());
    Path::new(&manifest).ancestors().nth(2).unwrap_or(Path::new(".")).into()
}

pub fn cargo(arguments: &[&str]) -> Command {
    cargo_at(std::env::var_os("CARGO").unwrap_or_else(|| "cargo".into()), arguments)
}

pub fn cargo_at(program: impl AsRef<OsStr>, arguments: &[&str]) -> Command {
    let mut command = Command::new(program);
    command.args(arguments).current_dir(root());
    for (name, _) in std::env::vars_os() {
        if FROM_CARGO_RUN.iter().any(|prefix| name.to_string_lossy().starts_with(prefix)) {
            command.env_remove(name);
        }
    }
    command
}

pub fn npm(arguments: &[&str]) -> Command {
    let mut command = Command::new(if cfg!(windows) { "npm.cmd" } else { "npm" });
    command.args(arguments).current_dir(root().join("ui"));
    command
}

pub fn run(command: &mut Command) -> Result<()> {
    let program = Path::new(command.get_program()).file_name().unwrap_or_default();
    let words: Vec<_> = std::iter::once(program).chain(command.get_args()).map(|word| word.to_string_lossy()).collect();
    let line = words.join(" ");
    eprintln!("\n$ {line}");
    let status = command.status().with_context(|| format!("`{line}` cannot be started. Is it installed?"))?;
    ensure!(status.success(), "`{line}` failed ({status}).");
    Ok(())
}

/// As [`run`]. The error is the lines of its output in which a test runner names a failure.
pub fn run_check(mut command: Command) -> Result<(), Vec<String>> {
    let (output, writer) = std::io::pipe().map_err(|error| vec![error.to_string()])?;
    command.stdout(writer.try_clone().map_err(|error| vec![error.to_string()])?).stderr(writer);
    let (sender, failures) = mpsc::channel();
    std::thread::spawn(move || {
        for line in BufReader::new(output).split(b'\n').map_while(Result::ok) {
            let line = String::from_utf8_lossy(&line);
            println!("{line}");
            if FAILURE_MARKS.iter().any(|mark| line.contains(mark)) {
                sender.send(line.into_owned()).ok();
            }
        }
    });
    let result = run(&mut command);
    drop(command);
    // A process that the check left running would hold the pipe open for ever.
    let failures = std::iter::from_fn(|| failures.recv_timeout(Duration::from_secs(2)).ok()).collect();
    result.map_err(|_| failures)
}

/// What it prints, or nothing if it cannot run.
pub fn read(program: &str, arguments: &[&str]) -> String {
    let output = Command::new(program).args(arguments).output();
    output.map(|output| String::from_utf8_lossy(&output.stdout).trim().into()).unwrap_or_default()
}
