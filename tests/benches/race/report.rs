//! The race's figures, and whether Tiller met its aims.

use anyhow::{Context, Result};

use crate::{
    contestant::Contestant,
    run::{END_STEPS, Timing},
};

const MOST_GROWTH: f64 = 1.5;
const LARGEST_FIRST_REQUEST: usize = 12_000;

/// All the runs of one contestant.
pub struct Results {
    pub contestant: Contestant,
    pub name: String,
    pub timings: Vec<Timing>,
    pub memory_mib: f64,
}

impl Results {
    fn median(&self, figure: fn(&Timing) -> f64) -> f64 {
        median(self.timings.iter().map(figure))
    }

    fn launch_ms(&self) -> f64 {
        self.median(|timing| timing.launch_ms)
    }

    fn step_ms(&self) -> f64 {
        self.median(|timing| timing.step_ms)
    }

    fn first_request_bytes(&self) -> usize {
        self.timings.iter().map(|timing| timing.first_request_bytes).max().unwrap_or_default()
    }

    fn has_stable_prefix(&self) -> bool {
        self.timings.iter().all(|timing| timing.has_stable_prefix)
    }
}

pub fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<_> = values.collect();
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// Tells whether Tiller met every aim.
pub fn print(field: &[Results]) -> Result<bool> {
    println!(
        "| | launch, ms | step, ms | first {END_STEPS} | last {END_STEPS} | memory, MiB | first request, bytes | stable prefix |"
    );
    println!("|---|--:|--:|--:|--:|--:|--:|---|");
    for results in field {
        println!(
            "| {} | {:.0} | {:.1} | {:.1} | {:.1} | {:.0} | {} | {} |",
            results.name,
            results.launch_ms(),
            results.step_ms(),
            results.median(|timing| timing.first_steps_ms),
            results.median(|timing| timing.last_steps_ms),
            results.memory_mib,
            results.first_request_bytes(),
            if results.has_stable_prefix() { "yes" } else { "no" },
        );
    }

    let aims = aims(field)?;
    println!("\n| aim | result | |\n|---|--:|---|");
    for Aim { wording, result, is_met } in &aims {
        println!("| {wording} | {result} | {} |", if *is_met { "met" } else { "MISSED" });
    }
    Ok(aims.iter().all(|aim| aim.is_met))
}

struct Aim {
    wording: String,
    result: String,
    is_met: bool,
}

fn aims(field: &[Results]) -> Result<Vec<Aim>> {
    let of = |wanted| field.iter().find(|results| results.contestant == wanted).context("A contestant did not run.");
    let tiller = of(Contestant::Tiller)?;
    let codex = of(Contestant::Codex)?;
    let fraction = |what: &str, divisor: f64, whose: &str, ours: f64, theirs: f64| Aim {
        wording: format!("{what} at most 1/{divisor} of {whose}"),
        result: format!("1/{:.1}", theirs / ours),
        is_met: ours * divisor <= theirs,
    };
    let growth = tiller.median(|timing| timing.last_steps_ms / timing.first_steps_ms);
    Ok(vec![
        fraction("a step", 3.0, "pi's", tiller.step_ms(), of(Contestant::Pi)?.step_ms()),
        fraction("a step", 15.0, "sandboxed Codex's", tiller.step_ms(), of(Contestant::SandboxedCodex)?.step_ms()),
        fraction("launch", 8.0, "Codex's", tiller.launch_ms(), codex.launch_ms()),
        fraction("memory", 4.0, "Codex's", tiller.memory_mib, codex.memory_mib),
        Aim {
            wording: format!("the last {END_STEPS} steps at most {MOST_GROWTH} times the first {END_STEPS}"),
            result: format!("{growth:.2}"),
            is_met: growth <= MOST_GROWTH,
        },
        Aim {
            wording: format!("a first request of at most {} KB, and a stable prefix", LARGEST_FIRST_REQUEST / 1000),
            result: format!("{:.1} KB", tiller.first_request_bytes() as f64 / 1000.0),
            is_met: tiller.first_request_bytes() <= LARGEST_FIRST_REQUEST && tiller.has_stable_prefix(),
        },
    ])
}
