//! One run of one contestant, in a new home and a new repository.

use std::{
    fs::{self, File},
    sync::{
        Arc, OnceLock,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use tiller_tests::{
    App,
    model::{Request, Script, Step},
};

use crate::{
    contestant::{Contestant, Programs},
    report::median,
};

/// Growth compares this many steps at each end of a run.
pub const END_STEPS: usize = 20;
const TIMEOUT: Duration = Duration::from_secs(600);

pub struct Timing {
    pub launch_ms: f64,
    pub step_ms: f64,
    pub first_steps_ms: f64,
    pub last_steps_ms: f64,
    pub first_request_bytes: usize,
    /// Each request began with the whole of the one before, so a provider's cache would serve it.
    pub has_stable_prefix: bool,
}

pub async fn timed(contestant: Contestant, programs: &Programs, steps: usize) -> Result<Timing> {
    let (started, requests) = run(contestant, programs, steps, |_| {}).await?;
    let milliseconds = |from: Instant, to: Instant| (to - from).as_secs_f64() * 1000.0;
    let times: Vec<_> = requests.windows(2).map(|pair| milliseconds(pair[0].answered, pair[1].received)).collect();
    let mut has_stable_prefix = true;
    let mut previous = Vec::new();
    for request in &requests {
        let prompt = prompt(request)?;
        has_stable_prefix &= prompt.starts_with(&previous);
        previous = prompt;
    }
    Ok(Timing {
        launch_ms: milliseconds(started, requests[0].received),
        step_ms: median(times.iter().copied()),
        first_steps_ms: median(times.iter().copied().take(END_STEPS)),
        last_steps_ms: median(times.iter().copied().rev().take(END_STEPS)),
        first_request_bytes: requests[0].body.len(),
        has_stable_prefix,
    })
}

/// The most that its processes held at any request. Looking takes time, so this is a run of its own.
pub async fn peak_memory_mib(contestant: Contestant, programs: &Programs, steps: usize) -> Result<f64> {
    let peak = Arc::new(AtomicU64::new(0));
    let sampled = peak.clone();
    let sample = move |process| {
        sampled.fetch_max(tree_pss_kib(process), Relaxed);
    };
    run(contestant, programs, steps, sample).await?;
    Ok(peak.load(Relaxed) as f64 / 1024.0)
}

/// Gives when the contestant was started, and its requests. At each of those, `at_request` gets its process's id.
async fn run(
    contestant: Contestant,
    programs: &Programs,
    steps: usize,
    at_request: impl Fn(u32) + Clone + Send + Sync + 'static,
) -> Result<(Instant, Vec<Request>)> {
    let process = Arc::new(OnceLock::new());
    let calls = (1..=steps).map(|step| contestant.shell_call(&format!("call{step}"), &command(step)));
    let mut script = Script::new().unchecked();
    for reply in calls.chain([Step::say("Done.")]) {
        let (process, at_request) = (process.clone(), at_request.clone());
        script = script.compute(move |_| {
            at_request(*process.wait());
            reply.clone()
        });
    }
    let app = App::new(script).await.file("README.md", "# A project\n").committed();
    let log = app.outside().join("output");
    let output = File::create(&log)?;
    let mut command = contestant.prepare(programs, &app, steps)?;
    command.stdout(output.try_clone()?).stderr(output);
    // No contestant's first sync should pay for the files of the run before.
    app.sh("sync");

    let started = Instant::now();
    let mut child = command.spawn().with_context(|| format!("{contestant:?} cannot be started."))?;
    process.get_or_init(|| child.id().unwrap_or_default());
    let status = tokio::time::timeout(TIMEOUT, child.wait()).await;

    let requests = app.model.requests();
    let verify = || {
        ensure!(status.context("It did not end")??.success(), "It failed");
        verify(&app, &requests, steps)
    };
    let printed = fs::read_to_string(log)?;
    let end = &printed[printed.floor_char_boundary(printed.len().saturating_sub(2000))..];
    verify().with_context(|| format!("The run of {contestant:?} does not count. Its output ends:\n{end}"))?;
    Ok((started, requests))
}

/// Prints 1 KB with the shell's builtins alone. Each step's differs, so that no agent takes it for a loop.
fn command(step: usize) -> String {
    format!("echo {step} >> done.txt; printf 'step {step}, row %058d\\n' 1 2 3 4 5 6 7 8 9 10 11 12 13 14")
}

/// Checks that each command ran once, in order, and that the end of its output went back to the model.
fn verify(app: &App, requests: &[Request], steps: usize) -> Result<()> {
    ensure!(requests.len() == steps + 1, "It made {} requests, and not {}", requests.len(), steps + 1);
    let expected: String = (1..=steps).map(|step| format!("{step}\n")).collect();
    ensure!(fs::read_to_string(app.path("done.txt"))? == expected, "Its commands did not each run once, in order");
    for (step, request) in requests.iter().enumerate().skip(1) {
        ensure!(!request.body.is_empty(), "The model keeps only 64 MB of requests. Ask for fewer steps");
        let last_row = format!("step {step}, row {:058}", 14);
        ensure!(str::from_utf8(&request.body)?.contains(&last_row), "It did not send back the output of step {step}");
    }
    Ok(())
}

/// What a provider's cache sees of a request: its tools, its instructions, and then each message.
fn prompt(request: &Request) -> Result<Vec<Value>> {
    let mut body: Value = serde_json::from_slice(&request.body)?;
    let history = if body["messages"].is_array() { "messages" } else { "input" };
    let messages: Vec<Value> = serde_json::from_value(body[history].take())?;
    Ok([body["tools"].take(), body["instructions"].take()].into_iter().chain(messages).collect())
}

/// The proportional set size of a process and all below it, in which a shared page counts once.
fn tree_pss_kib(process: u32) -> u64 {
    let read = |path| fs::read_to_string(path).unwrap_or_default();
    let sizes = read(format!("/proc/{process}/smaps_rollup"));
    let own = sizes.lines().find_map(|line| line.strip_prefix("Pss:")?.split_whitespace().next()?.parse().ok());
    let threads = fs::read_dir(format!("/proc/{process}/task")).into_iter().flatten().flatten();
    let children: String = threads.map(|thread| read(format!("{}/children", thread.path().display()))).collect();
    own.unwrap_or(0) + children.split_whitespace().filter_map(|child| child.parse().ok()).map(tree_pss_kib).sum::<u64>()
}
