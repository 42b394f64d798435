//! What Tiller adds to a model's work, beside other agents. `docs/performance.md` gives the method.
//!
//! | variable | names |
//! |---|---|
//! | `TILLER_BIN_DIR` | the folder of the `tiller` to measure; by default the one that Cargo built with this |
//! | `TILLER_BENCH_PEERS` | where the peers are installed; by default `~/.cache/tiller-race` |
//! | `TILLER_BENCH_STEPS`, `TILLER_BENCH_RUNS` | the steps of a run, and the timed runs of each contestant |

mod contestant;
mod report;
mod run;

use std::{
    env,
    path::PathBuf,
    process::{Command, ExitCode},
};

use anyhow::{Context, Result, ensure};

use crate::{
    contestant::{Contestant, Programs},
    report::Results,
};

const STEPS: usize = 200;
const RUNS: usize = 5;
const WARM_UP_STEPS: usize = 3;
/// Set for the second start of this program, which has no network but its own loopback.
const OFFLINE: &str = "TILLER_RACE_IS_OFFLINE";

#[tokio::main]
async fn main() -> Result<ExitCode> {
    if !cfg!(target_os = "linux") {
        println!("Not measured: the race needs Linux.");
        return Ok(ExitCode::SUCCESS);
    }
    let programs = programs()?;
    let is_met = if env::var_os(OFFLINE).is_some() {
        race(&programs).await?
    } else {
        programs.install_peers()?;
        start_again_offline()?
    };
    Ok(if is_met { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn programs() -> Result<Programs> {
    let tiller = match env::var_os("TILLER_BIN_DIR") {
        Some(folder) => std::path::absolute(PathBuf::from(folder).join("tiller"))?,
        None => tiller_tests::binary("tiller"),
    };
    ensure!(
        tiller.is_file(),
        "{} is missing. Name the folder that holds `tiller` in TILLER_BIN_DIR.",
        tiller.display()
    );
    let usual = || Some(env::home_dir()?.join(".cache/tiller-race"));
    let peers = env::var_os("TILLER_BENCH_PEERS").map(PathBuf::from).or_else(usual);
    let peers = peers.context("Name a folder for the peers in TILLER_BENCH_PEERS.")?;
    Ok(Programs { tiller, peers: std::path::absolute(peers)? })
}

/// Without a network, no contestant can wait for an update check or send anything anywhere.
fn start_again_offline() -> Result<bool> {
    let mut bubblewrap = Command::new("bwrap");
    bubblewrap.args(["--dev-bind", "/", "/", "--unshare-net", "--die-with-parent", "--"]);
    let status = bubblewrap.arg(env::current_exe()?).env(OFFLINE, "1").status();
    Ok(status.context("The race needs bubblewrap.")?.success())
}

/// Tells whether Tiller met every aim.
async fn race(programs: &Programs) -> Result<bool> {
    let steps = count("TILLER_BENCH_STEPS", STEPS)?;
    let runs = count("TILLER_BENCH_RUNS", RUNS)?;
    let mut field = Vec::new();
    for contestant in Contestant::ALL {
        run::timed(contestant, programs, WARM_UP_STEPS).await?;
        let memory_mib = run::peak_memory_mib(contestant, programs, steps).await?;
        field.push(Results { contestant, name: contestant.name(programs)?, timings: Vec::new(), memory_mib });
    }
    // In turns, so that whatever else the machine does weighs on all alike.
    for round in 1..=runs {
        for results in &mut field {
            let timing = run::timed(results.contestant, programs, steps).await?;
            eprintln!("Run {round} of {runs}, {}: {:.1} ms a step", results.name, timing.step_ms);
            results.timings.push(timing);
        }
    }
    report::print(&field)
}

fn count(variable: &str, usual: usize) -> Result<usize> {
    let Ok(text) = env::var(variable) else { return Ok(usual) };
    text.trim().parse().ok().filter(|count| *count > 0).with_context(|| format!("{variable} must be a number from 1."))
}
