//! What differs between systems. None of it needs git or a shell that forks, so `cargo xtask cross` runs it under Wine.

#![allow(clippy::unwrap_used)]

mod main_job;
mod rules;
mod shell;
#[cfg(windows)]
mod windows;

use serde_json::Value;
use tiller_tests::model::Script;

/// Makes each call in a step of its own, as `c0`, `c1` and so on.
fn calls<const N: usize>(calls: [(&str, Value); N]) -> Script {
    let add =
        |script: Script, (index, (tool, input)): (usize, (&str, Value))| script.call(&format!("c{index}"), tool, input);
    calls.into_iter().enumerate().fold(Script::new(), add).say("Done")
}
