//! What checkpoints cost where commands are not observed, beside git on the same trees.

use std::error::Error;
use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use tiller_git::{Checkpoints, Limits};
use tiller_protocol::{SessionId, TurnRecord};

type Result<T = ()> = std::result::Result<T, Box<dyn Error>>;

const FILES_PER_FOLDER: usize = 25;
const RUNS: u32 = 9;
const STEPS: usize = 500;

fn main() -> Result {
    println!(
        "| files | first checkpoint | `git add -A` | ten files changed | `git status` | a step | a turn that only reads |"
    );
    println!("|--:|--:|--:|--:|--:|--:|--:|");
    for files in [5_000, 50_000] {
        let figures = measure(files)?.map(|time| format!("{:.3} ms", time.as_secs_f64() * 1000.0));
        println!("| {files} | {} |", figures.join(" | "));
    }
    Ok(())
}

fn measure(files: usize) -> Result<[Duration; 6]> {
    let scratch = tempfile::tempdir()?;
    let (root, session) = (scratch.path().join("project"), SessionId::random());
    let path = |n: usize| root.join(format!("p{}/m{}/f{n}.rs", n / 1000, n / FILES_PER_FOLDER));
    let mut random = fastrand::Rng::with_seed(1);
    for n in 0..files {
        let lines = (0..random.usize(10..150))
            .map(|_| format!("    let value_{} = step({});\n", random.u16(..), random.u8(..)));
        fs::create_dir_all(path(n).with_file_name(""))?;
        fs::write(path(n), lines.collect::<String>())?;
    }
    fs::write(root.join(".gitignore"), "target/\n*.log\n")?;
    git(&root, &["init"])?;
    // With no time limit, the figure is always that of the whole tree.
    let limits = Limits { time: Duration::from_secs(3600), ..Limits::default() };
    let checkpoints = Checkpoints::new(&scratch.path().join("home")).with_limits(limits);

    let add = timed(|| git(&root, &["add", "-A"]))?;
    git(
        &root,
        &[
            "-c",
            "user.name=bench",
            "-c",
            "user.email=bench@example.invalid",
            "-c",
            "gc.auto=0",
            "commit",
            "-m",
            "Start",
        ],
    )?;
    let started = Instant::now();
    let recorder = checkpoints.recorder();
    recorder.begin(&root, &session, 1, u64::MAX);
    recorder.checkpoint();
    let first = started.elapsed();

    let mut steps = Vec::new();
    for step in 0..STEPS {
        let started = Instant::now();
        recorder.checkpoint();
        let call = recorder.unobserved_call();
        let opening = started.elapsed();
        fs::write(path(step), "// changed\n")?;
        let started = Instant::now();
        drop(call);
        steps.push(opening + started.elapsed());
    }
    recorder.finish();
    git(&root, &["checkout", "."])?;

    let (mut later, mut status, mut reading) = (Vec::new(), Vec::new(), Vec::new());
    for run in 0..RUNS {
        recorder.begin(&root, &session, 2 + run, u64::MAX);
        recorder.checkpoint();
        let call = recorder.unobserved_call();
        (0..10).try_for_each(|n| fs::write(path(n * files / 10), format!("// run {run}\n")))?;
        drop(call);
        later.push(timed(|| match recorder.finish() {
            Some(TurnRecord::Kept { files: 10, .. }) => Ok(()),
            other => Err(format!("the checkpoint missed the changes: {other:?}").into()),
        })?);
        std::thread::sleep(Duration::from_millis(300));
        status.push(timed(|| git(&root, &["status"]))?);
    }
    for run in 0..RUNS {
        let started = Instant::now();
        recorder.begin(&root, &session, 100 + run, u64::MAX);
        recorder.prepare_checkpoint();
        recorder.finish();
        reading.push(started.elapsed());
        std::thread::sleep(Duration::from_millis(300));
    }
    Ok([first, add, median(later), median(status), median(steps), median(reading)])
}

fn git(folder: &Path, arguments: &[&str]) -> Result {
    let mut git = Command::new("git");
    git.current_dir(folder).args(arguments).stdout(Stdio::null()).stderr(Stdio::null());
    if git.status()?.success() { Ok(()) } else { Err(format!("git {arguments:?} failed").into()) }
}

fn timed(work: impl FnOnce() -> Result) -> Result<Duration> {
    let started = Instant::now();
    work().map(|()| started.elapsed())
}

fn median(mut times: Vec<Duration>) -> Duration {
    times.sort();
    times[times.len() / 2]
}
