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
    println!("| round | seconds | steps that failed | peak, MiB | afterwards | of that, not the program's file |");
    println!("|---|--:|--:|--:|--:|--:|");
    server.until(&server.begin("auto", "Go").await, "done").await;
    println!("| one session | | | {} |", memory(&server).await);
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
        println!("| {round} | {seconds:.1} | {failed} | {} |", memory(&server).await);
        assert_eq!(failed, 0);
    }
    assert_eq!(app.sh("cat ../tiller/logs/* | grep -c -i -E 'locked|ERROR' || true").trim(), "0");
}

/// Three cells, once the server has come to rest.
async fn memory(server: &Server) -> String {
    tokio::time::sleep(Duration::from_secs(10)).await;
    let status = std::fs::read_to_string(format!("/proc/{}/status", server.process.pid())).expect("Linux");
    let size =
        |field| status.lines().find_map(|line| line.strip_prefix(field)?.split_whitespace().nth(1)?.parse().ok());
    let cell = |field| format!("{:.0}", size(field).map(|kibibytes: f64| kibibytes / 1024.0).expect("a size"));
    ["VmHWM", "VmRSS", "RssAnon"].map(cell).join(" | ")
}
