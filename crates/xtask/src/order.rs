//! Lists the functions that an ordinary turn runs, for `packaging/link.rs` to place side by side.

use std::{
    collections::BTreeSet,
    fs,
    io::{BufRead, BufReader},
    path::Path,
    process::{Command, Stdio},
};

use anyhow::{Context, Result};
use serde_json::{Value, json};

use crate::shell::{root, run};

/// A name's start outlasts a change of compiler or features, which its hash does not.
const KEPT_OF_A_NAME: usize = 56;

/// `binaries` holds a `tiller` that has its symbols, and the scripted model.
pub fn record(binaries: &Path, scratch: &Path) -> Result<()> {
    fs::remove_dir_all(scratch).ok();
    let (project, calls) = (scratch.join("project"), scratch.join("calls"));
    run(Command::new("git").args(["init", "--quiet"]).arg(&project))?;
    fs::write(project.join("notes.txt"), "High water at noon.\n")?;

    let mut model =
        Command::new(binaries.join("scripted-model")).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    serde_json::to_writer(model.stdin.take().context("no input")?, &script())?;
    let url = BufReader::new(model.stdout.take().context("no output")?).lines().next().context("no address")??;
    let mut turn = Command::new("valgrind");
    turn.args(["--quiet", "--tool=callgrind", "--demangle=no", "--compress-strings=no"]);
    turn.arg(format!("--callgrind-out-file={}", calls.display())).arg(binaries.join("tiller"));
    turn.args(["run", "--base-url", &url, "--model", "scripted", "--task", "Update the notes"]);
    let ran =
        run(turn.current_dir(&project).env("TILLER_HOME", scratch.join("home")).env("TILLER_API_KEY", "scripted"));
    model.kill()?;
    ran?;

    let calls = fs::read_to_string(calls)?;
    let names: BTreeSet<_> = calls.lines().filter_map(|line| line.strip_prefix("fn=")).filter_map(start).collect();
    Ok(fs::write(root().join("packaging/hot-code.txt"), names.iter().flat_map(|it| [it, "\n"]).collect::<String>())?)
}

fn script() -> Value {
    let call = |tool, arguments| json!({"calls": [{"id": tool, "tool": tool, "arguments": arguments}]});
    json!([
        call("read", json!({"path": "notes.txt"})),
        call("edit", json!({"path": "notes.txt", "old": "noon", "new": "one"})),
        call("shell", json!({"command": "echo 'Low water at six.' >> notes.txt; cat notes.txt"})),
        {"text": "Done."},
    ])
}

/// `None` for what is known only by its address.
fn start(symbol: &str) -> Option<&str> {
    let name = symbol.split(['\'', '@']).next()?;
    let name = name.rsplit_once("17h").map_or(name, |(path, _hash)| path);
    name.starts_with(|it: char| it == '_' || it.is_ascii_alphabetic()).then(|| &name[..name.len().min(KEPT_OF_A_NAME)])
}
