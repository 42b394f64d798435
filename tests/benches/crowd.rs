//! Fifty sessions at once in one server, a hundred steps each, several times over.

use std::time::{Duration, Instant};

use futures_util::future::join_all;
use serde_json::json;
use tiller_tests::{
    App, Server,
    model::{Script, Step},
};

const SESSIONS: usize = 50;
const STEPS: usize = 100;
const ROUNDS: usize = 4;

#[tokio::main]
async fn main() {
    let script = Script::new().compute(|request| match request.tool_results().len() {
        STEPS => Step::say("Done"),
        step => Step::call(&format!("c{step}"), "shell", json!({"command": format!("echo {step}; seq 280")})),
    });
    let app = App::new(script.forever()).await.file("a.txt", "a").committed();
    let server = app.serve().await;
    println!("| round | seconds | steps that failed | MiB at the peak | MiB afterwards |\n|---|--:|--:|--:|--:|");
    println!("| idle | | | | {:.0} |", memory(&server, "VmRSS"));
    for round in 1..=ROUNDS {
        let start = Instant::now();
        let sessions = join_all((0..SESSIONS).map(|_| server.begin("auto", "Go"))).await;
        for session in &sessions {
            server.until(session, "done").await;
        }
        let seconds = start.elapsed().as_secs_f64();
        let mut failed = 0;
        for session in &sessions {
            failed += STEPS - server.events(session).await.iter().filter(|event| event["outcome"] == "ok").count();
        }
        tokio::time::sleep(Duration::from_secs(15)).await;
        let (peak, after) = (memory(&server, "VmHWM"), memory(&server, "VmRSS"));
        println!("| {round} | {seconds:.1} | {failed} | {peak:.0} | {after:.0} |");
        assert_eq!(failed, 0);
    }
    assert_eq!(app.sh("cat ../tiller/logs/* | grep -c -i -E 'locked|ERROR' || true").trim(), "0");
}

fn memory(server: &Server, field: &str) -> f64 {
    let status = std::fs::read_to_string(format!("/proc/{}/status", server.process.pid())).expect("Linux");
    let value =
        status.lines().find_map(|line| line.strip_prefix(field)?.split_whitespace().nth(1)?.parse::<f64>().ok());
    value.expect("a size") / 1024.0
}
