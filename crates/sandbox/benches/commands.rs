//! What confinement costs, and how the routine commands and the escape attempts fare.
#![allow(clippy::unwrap_used, dead_code)]

#[cfg(target_os = "linux")]
#[path = "../tests/sandbox/sets.rs"]
mod sets;
#[path = "../tests/sandbox/support.rs"]
mod support;

use std::time::Instant;

use support::World;

const STARTS: usize = 20;
const COMMANDS: usize = 500;
const MOST_RATIO: f64 = 1.5;

async fn milliseconds(work: impl Future) -> f64 {
    let start = Instant::now();
    work.await;
    start.elapsed().as_secs_f64() * 1000.0
}

fn median(mut times: Vec<f64>) -> f64 {
    times.sort_by(f64::total_cmp);
    times[times.len() / 2]
}

#[tokio::main]
async fn main() {
    let world = World::with_repository();
    if let Err(unavailable) = tiller_sandbox::probe().await {
        return println!("Not measured. {unavailable}");
    }
    // In turns, so that whatever else the machine does weighs on both alike.
    let (mut starts, mut commands) = ([vec![], vec![]], [vec![], vec![]]);
    for _ in 0..STARTS {
        for (runner, times) in world.both().iter().zip(&mut starts) {
            times.push(milliseconds(async { runner.warm_up().await.unwrap() }).await);
            runner.shut_down().await;
        }
    }
    let runners = world.both();
    for _ in 0..COMMANDS {
        for (runner, times) in runners.iter().zip(&mut commands) {
            times.push(milliseconds(world.ok(runner, "true")).await);
        }
    }
    let (starts, commands) = (starts.map(median), commands.map(median));
    println!("{:<22}{:>10}{:>12}", "median, ms", "confined", "unconfined");
    for (name, [confined, unconfined]) in [("start, once a session", starts), ("`true`", commands)] {
        println!("{name:<22}{confined:>10.2}{unconfined:>12.2}");
    }
    let ratio = commands[0] / commands[1];
    println!("a confined `true` costs {ratio:.2} times an unconfined one (at most {MOST_RATIO})");

    #[cfg(target_os = "linux")]
    {
        let (failed, asked) = sets::run_routine().await;
        println!(
            "routine commands: {}, failed: {}, hosts asked for: {}",
            sets::routine().len(),
            failed.len(),
            asked.len()
        );
        let escaped = sets::escaped().await;
        println!("attempts to leave: {}, escaped: {}", sets::escapes().len(), escaped.len());
        assert!(failed.is_empty() && asked.is_empty() && escaped.is_empty());
    }
    assert!(ratio <= MOST_RATIO);
}
