//! Ten times the history: the database's size, and the time to list sessions and open one.
//!
//! The history is a real turn's events, repeated.

use std::time::Instant;

use serde_json::{Value, json};
use tiller_protocol::{EventBody, SessionId};
use tiller_store::Store;
use tiller_tests::{App, Server, model::Script};

#[tokio::main]
async fn main() {
    println!("| sessions | steps in each | database, MB | list, ms | open, ms |\n|--:|--:|--:|--:|--:|");
    for (sessions, steps) in [(1, 1000), (1, 10_000), (1000, 5), (10_000, 5)] {
        let app = App::new(Script::new().call("c", "shell", json!({"command": "seq 280"})).say("Done")).await;
        let session = fill(&app, sessions, steps).await;
        let server = app.serve().await;
        let list = median(&server, &["session/list"], json!({"limit": 50})).await;
        let open =
            median(&server, &["session/get", "session/events", "session/meter"], json!({"session": session})).await;
        let size = app.home().join("tiller.db").metadata().expect("a database").len() as f64 / 1e6;
        println!("| {sessions} | {steps} | {size:.1} | {list:.2} | {open:.2} |");
    }
}

/// Gives the last session.
async fn fill(app: &App, sessions: usize, steps: usize) -> SessionId {
    let mut session = SessionId::from(app.task("auto").await.session());
    let store = Store::open(&app.home()).expect("a store");
    let turn: Vec<_> = store.events_after(&session, 0).await.expect("events").into_iter().map(|it| it.body).collect();
    let is_reply = |body: &EventBody| matches!(body, EventBody::ModelReplied { .. });
    let (first, last) = turn.iter().position(is_reply).zip(turn.iter().rposition(is_reply)).expect("two replies");
    for _ in 0..sessions {
        let queued =
            turn[..first].iter().position(|body| matches!(body, EventBody::TurnStarted { .. })).expect("a turn");
        session = store.create_session(turn[..queued].to_vec()).await.expect("a session").id;
        let repeated = std::iter::repeat_n(&turn[first..last], steps).flatten();
        let events = turn[queued..first].iter().chain(repeated).chain(&turn[last..]);
        store.append(&session, events.cloned().collect()).await.expect("a history");
    }
    store.back_up_daily().await.expect("a backup");
    session
}

async fn median(server: &Server, operations: &[&str], input: Value) -> f64 {
    let mut times = Vec::new();
    for _ in 0..101 {
        let start = Instant::now();
        for operation in operations {
            server.call(operation, input.clone()).await;
        }
        times.push(start.elapsed());
    }
    times.sort();
    times[times.len() / 2].as_secs_f64() * 1e3
}
