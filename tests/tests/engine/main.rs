//! The real `tiller` binary against a scripted model. The modules for Unix alone are about its sandbox, signals or scripts.

#![allow(clippy::unwrap_used)]

mod agents;
mod apply_patch;
mod approvals;
mod arguments;
mod bearings;
mod board;
mod bots;
mod budgets;
mod chatgpt;
mod chinese;
mod command_line;
mod compaction;
#[cfg(target_os = "linux")]
mod conditions;
mod connectors;
mod damage;
mod destruction;
mod editing;
mod exports;
mod flows;
#[cfg(unix)]
mod git;
mod goals;
mod headless;
mod history;
#[cfg(unix)]
mod install;
mod jobs;
mod key_owners;
mod keychain;
mod knowledge;
#[cfg(target_os = "linux")]
mod layers;
mod library;
mod lifecycle;
mod manual;
mod memory;
mod misses;
mod missteps;
mod modules;
#[cfg(unix)]
mod network;
mod notebooks;
mod old_home;
mod on_demand;
mod outputs;
mod ownership;
mod patches;
mod plans;
#[cfg(unix)]
mod ports;
mod proof;
mod providers;
mod pull_requests;
mod reading;
mod recall;
#[cfg(unix)]
mod recovery;
mod references;
#[cfg(unix)]
mod refusals;
#[cfg(unix)]
mod remote;
mod replay;
mod repositories;
mod review;
mod rules;
#[cfg(unix)]
mod sandbox;
mod searching;
mod secrets;
mod settings;
mod shell;
mod stopping;
mod storage;
mod subagents;
#[cfg(unix)]
mod subfolders;
mod templates;
mod trajectories;
mod triggers;
mod uncommitted_edits;
mod undo;
mod unsaved;
#[cfg(unix)]
mod workers;
mod workflows;
mod worktrees;

use serde_json::{Value, json};
use tiller_tests::model::Script;

fn command(line: &str) -> Value {
    json!({"command": line})
}

/// Runs each line in a step of its own, as calls `c0`, `c1` and so on, and then says that it is done.
fn commands(lines: &[&str]) -> Script {
    let add = |script: Script, (index, line): (usize, &&str)| script.call(&format!("c{index}"), "shell", command(line));
    lines.iter().enumerate().fold(Script::new(), add).say("Done")
}

/// The same for any tools.
fn calls<'a>(calls: impl IntoIterator<Item = (&'a str, Value)>) -> Script {
    let add =
        |script: Script, (index, (tool, input)): (usize, (&str, Value))| script.call(&format!("c{index}"), tool, input);
    calls.into_iter().enumerate().fold(Script::new(), add).say("Done")
}

/// A long sleep that no other test's can be mistaken for.
fn unique_sleep() -> String {
    format!("sleep 600.{}", fastrand::u64(1_000_000_000..))
}
