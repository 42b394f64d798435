//! What it costs to run real commands in the sandbox with each change saved first, beside the same unconfined.
//! It downloads their packages from the registries that this machine uses.

use std::error::Error;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tiller_git::Checkpoints;
use tiller_protocol::SessionId;
use tiller_sandbox::{CallVerdict, Command, Environment, HostVerdict, Policy, Runner};

type Result<T = ()> = std::result::Result<T, Box<dyn Error>>;

const RUNS: u32 = 5;
const PATIENCE: Duration = Duration::from_secs(1200);

struct Job {
    name: &'static str,
    set_up: &'static str,
    /// Runs before each measurement.
    reset: &'static str,
    measured: &'static str,
}

const JOBS: &[Job] = &[
    Job {
        name: "`npm ci` of Tiller's interface",
        set_up: "cp \"$TILLER_SOURCE\"/ui/package*.json .",
        reset: "rm -rf node_modules",
        measured: "npm ci --include=dev --prefer-offline --no-audit --no-fund",
    },
    Job {
        name: "`cargo build` with regex and serde",
        set_up: "cargo init --name bench --vcs none && cargo add regex serde_json serde -F serde/derive",
        reset: "rm -rf target",
        measured: "cargo build --target-dir target",
    },
    Job {
        name: "`pytest` on click 8.1.7",
        set_up: "python3 -m venv .venv && .venv/bin/pip install pytest==7.4.4 \
            && .venv/bin/pip download --no-deps --no-binary click click==8.1.7 && tar xf click-*.tar.gz --strip-components 1",
        reset: "find src tests -name __pycache__ -prune -exec rm -r {} +",
        measured: "PYTHONPATH=src .venv/bin/pytest -q",
    },
    Job {
        name: "`rm -r` of 5,000 source files",
        set_up: "mkdir kept && cd kept && seq 2500000 | split -l 500 -a 4",
        reset: "cp -r kept src",
        measured: "rm -r src",
    },
];

fn main() -> Result {
    tiller_sandbox::run_helper_if_asked();
    tokio::runtime::Runtime::new()?.block_on(async {
        println!("| command | unconfined, s | confined and saved, s | times |\n|---|--:|--:|--:|");
        for job in JOBS {
            let [plain, saved] = measure(job).await?;
            println!("| {} | {plain:.2} | {saved:.2} | {:.2} |", job.name, saved / plain);
        }
        Ok(())
    })
}

/// The median seconds unconfined, and as a whole turn in the sandbox.
async fn measure(job: &Job) -> Result<[f64; 2]> {
    // The sandbox has a `/tmp` of its own.
    let scratch = tempfile::tempdir_in("/var/tmp")?;
    let [project, home] = ["project", "home"].map(|name| scratch.path().join(name));
    std::fs::create_dir(&project)?;
    std::fs::create_dir(&home)?;
    let source = std::env::var("CARGO_MANIFEST_DIR")? + "/../..";
    let environment = Environment::inherited().with("TILLER_SOURCE", source);
    let unconfined = Runner::new(environment.clone(), None);
    run(&unconfined, &project, &format!("git init -q && ({}) && git add -A", job.set_up)).await?;

    let recorder = Checkpoints::new(&home).recorder();
    let observer = recorder.clone();
    let watched = Command::new(job.measured, &project)
        .deciding(Arc::new(|_, _| Box::pin(async { HostVerdict::AllowNamed })))
        .observed_by(Arc::new(move |call| match observer.observe(call, &|_| false) {
            Ok(()) => CallVerdict::Continue,
            Err(unsaved) => CallVerdict::Refuse(unsaved.reason.describe().to_string()),
        }));
    let confined = Runner::new(environment, Some(Policy::new(&project, &home, home.join("cache"))));
    if !confined.is_observed().await {
        return Err("Confined commands cannot be observed here.".into());
    }

    let (session, mut times) = (SessionId::random(), [Vec::new(), Vec::new()]);
    // In turns, so that whatever else the machine does weighs on both alike. The first of each fills its caches.
    for turn in 0..=RUNS {
        run(&unconfined, &project, job.reset).await?;
        let started = Instant::now();
        run(&unconfined, &project, job.measured).await?;
        times[0].push(started.elapsed().as_secs_f64());

        run(&unconfined, &project, job.reset).await?;
        let started = Instant::now();
        recorder.begin(&project, &session, turn, u64::MAX);
        let call = recorder.observed_call();
        succeed(&confined, watched.clone()).await?;
        drop(call);
        recorder.finish();
        times[1].push(started.elapsed().as_secs_f64());
    }
    confined.shut_down().await;
    Ok(times.map(|mut times| {
        times.remove(0);
        times.sort_by(f64::total_cmp);
        times[times.len() / 2]
    }))
}

async fn run(runner: &Runner, folder: &Path, line: &str) -> Result {
    succeed(runner, Command::new(line, folder)).await
}

async fn succeed(runner: &Runner, command: Command) -> Result {
    let line = command.line.clone();
    let ran = runner.run(command, PATIENCE).await?;
    if ran.exit.success() { Ok(()) } else { Err(format!("`{line}` failed:\n{}", ran.output).into()) }
}
