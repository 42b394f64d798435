//! Turns through the real loop, while the first of two routes fails at random.
//!
//! `TILLER_BENCH_TURNS` sets another number of turns.

use std::{process::ExitCode, sync::Arc, time::Instant};

use parking_lot::Mutex;
use serde_json::json;
use tiller_tests::{
    App,
    model::{Ending, Request, Script, Step},
};

const TURNS: usize = 200;
const TURNS_A_SESSION: usize = 10;
const FAILURE_RATE: f64 = 0.3;
const FAILURES: [&str; 4] = ["429", "500", "reset", "stall"];

/// Has a command write the turn's number into a file, so that a call that ran twice shows.
fn sound(request: &Request) -> Step {
    match request.last_text().lines().find_map(|line| line.strip_prefix("Turn ")) {
        Some(turn) => Step::call("c", "shell", json!({"command": format!("echo {turn} >> calls")})),
        None => Step::say("Done"),
    }
}

/// Resets and stalls come after a whole call has streamed, when running it is most tempting.
fn failed(kind: &str, sound: Step) -> Step {
    match kind {
        "429" => Step::fail(429, "Slow down"),
        "500" => Step::fail(500, "Down"),
        "reset" => Step { ending: Ending::Reset, delay_ms: 1, ..sound },
        _ => Step { ending: Ending::Stall, ..sound },
    }
}

#[tokio::main]
async fn main() -> ExitCode {
    let turns = std::env::var("TILLER_BENCH_TURNS").ok().and_then(|it| it.parse().ok());
    let turns = turns.unwrap_or(TURNS);
    let state = Arc::new(Mutex::new((fastrand::Rng::with_seed(5), [0; FAILURES.len()])));
    let shared = state.clone();
    let flaky = move |request: &Request| {
        let (dice, counts) = &mut *shared.lock();
        if dice.f64() >= FAILURE_RATE {
            return sound(request);
        }
        let kind = dice.usize(..FAILURES.len());
        counts[kind] += 1;
        failed(FAILURES[kind], sound(request))
    };
    let second = Script::new().compute(sound).forever().serve().await;
    // With the usual patience, the stalls alone would take ten minutes.
    let app = App::new(Script::new().compute(flaky).forever()).await.settings(&format!(
        "roles.default = ['flaky/m', 'sound/m']
        providers.flaky = {{ protocol = 'anthropic', base_url = '$URL', idle_timeout_ms = 1000 }}
        providers.sound.base_url = '{}'",
        second.base_url()
    ));

    let (mut finished, mut switches, mut session) = (0, 0, String::new());
    let mut seconds = Vec::new();
    for turn in 0..turns {
        let task = format!("Turn {turn}");
        let mut arguments = vec!["--role", "default", "--mode", "full", "--task", &task];
        if turn % TURNS_A_SESSION > 0 {
            arguments.extend(["--resume", &session]);
        }
        let start = Instant::now();
        let ran = app.run(&arguments).await;
        seconds.push(start.elapsed().as_secs_f64());
        finished += usize::from(ran.status == Some(0) && ran.last()["text"] == "Done");
        switches += ran.each("notice", "text").concat().matches("Switching to").count();
        session = ran.session();
    }

    let calls = app.read("calls");
    let runs = |turn: usize| calls.lines().filter(|line| *line == turn.to_string()).count();
    let twice = (0..turns).filter(|turn| runs(*turn) > 1).count();
    let never = (0..turns).filter(|turn| runs(*turn) == 0).count();
    let counts = state.lock().1;
    let failures: Vec<_> = FAILURES.iter().zip(counts).map(|(kind, count)| format!("{kind}: {count}")).collect();
    seconds.sort_by(f64::total_cmp);

    println!("| failover | |\n|---|---|");
    println!("| turns finished | {finished} of {turns} |");
    println!("| calls that ran twice, or never | {twice}, {never} |");
    println!("| requests to the first route | {} |", app.model.count());
    println!("| of which failed | {} ({}) |", counts.iter().sum::<u32>(), failures.join(", "));
    println!("| switches to the second route | {switches} |");
    println!("| median and longest turn | {:.2} s, {:.2} s |", seconds[turns / 2], seconds[turns - 1]);
    let is_met = finished == turns && twice + never == 0;
    println!("\nEvery turn finishes, and no call runs twice: {}", if is_met { "met" } else { "NOT met" });
    if is_met { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
