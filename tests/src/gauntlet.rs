//! Kills `tiller run` again and again, at seeded random instants, and checks what must survive.

use std::{
    collections::{BTreeMap, HashSet},
    sync::atomic::{AtomicU32, Ordering},
    time::Duration,
};

use serde_json::{Value, json};

use crate::{
    App, Ran, Running,
    model::{Request, Script, Step},
    text,
};

const KILLS_A_SESSION: u32 = 10;
/// About as many as a whole turn logs.
const MOST_EVENTS_BEFORE_A_KILL: u32 = 30;

/// How many kills came after each type of event.
pub type Kills = BTreeMap<String, u32>;

pub async fn kill_repeatedly(kills: u32, seed: u64) -> Kills {
    let (mut random, mut counts) = (fastrand::Rng::with_seed(seed), Kills::new());
    for _ in 0..kills.div_ceil(KILLS_A_SESSION) {
        let app = App::new(busy_model()).await.file("ledger", "").committed();
        let session = text(&app.api("session/create", json!({})).await["id"]);
        let (mut acknowledged, mut killed, mut is_done) = (Vec::new(), 0, true);
        while killed < KILLS_A_SESSION {
            let task = if is_done { &["--task", "Go"][..] } else { &[] };
            let mut run = resume(&app, &session, task);
            let last = attend(&app, &mut run, random.u32(..MOST_EVENTS_BEFORE_A_KILL)).await;
            std::thread::sleep(Duration::from_micros(random.u64(..3000)));
            let ran = run.kill().await;
            assert!(matches!(ran.status, None | Some(0)), "{ran:?}");
            if ran.status.is_none() {
                *counts.entry(last).or_default() += 1;
                killed += 1;
            }
            is_done = ran.each("turn_finished", "status").contains(&"done".into());
            acknowledged.extend(ran.events());
        }
        finish(&app, &session, &["--task", "Finish"]).await;
        assert_whole(&app, &session, &acknowledged).await;
    }
    counts
}

/// Streams, edits, runs commands inside and outside the sandbox, and says "too long", in turn. Each
/// effect adds a number to `ledger` that no other effect adds.
pub fn busy_model() -> Script {
    let requests = AtomicU32::new(0);
    let step = move |request: &Request| {
        if request.tools.is_empty() {
            return Step::say("A summary.");
        }
        let number = requests.fetch_add(1, Ordering::Relaxed);
        let (id, line) = (format!("c{number}"), format!("echo {number} >> ledger"));
        match number % 6 {
            0 => Step { text: "Let me see.".into(), delay_ms: 1, ..Step::call(&id, "shell", json!({"command": line})) },
            1 => Step::calls([
                (&*format!("w{number}"), "write", json!({"path": format!("file{number}"), "content": "x"})),
                (&id, "shell", json!({"command": line})),
            ]),
            2 => Step::call(&id, "shell", json!({"command": line, "unconfined": "To be asked."})),
            3 => Step::fail(400, "prompt is too long: 210000 tokens > 200000 maximum"),
            4 => Step::call(&id, "read", json!({"path": "ledger"})),
            _ => Step::say("Done"),
        }
    };
    Script::new().compute(step).forever()
}

/// Runs the session to its end, and says yes to all that it asks.
pub async fn finish(app: &App, session: &str, arguments: &[&str]) -> Ran {
    let mut run = resume(app, session, arguments);
    attend(app, &mut run, u32::MAX).await;
    run.wait().await.expect(0)
}

/// Nothing that was printed is lost, no effect is doubled or made up, and no request was malformed.
pub async fn assert_whole(app: &App, session: &str, acknowledged: &[Value]) {
    let log = app.json(&["session", "show", session]).await;
    let log = log.as_array().expect("events");
    for event in acknowledged {
        assert!(log.contains(event), "lost: {event}");
    }
    let ledger = app.read("ledger");
    let effects: HashSet<_> = ledger.lines().map(|number| format!("echo {number} >> ledger")).collect();
    assert_eq!(effects.len(), ledger.lines().count(), "an effect was doubled:\n{ledger}");

    let of_type = |kind: &'static str| log.iter().filter(move |event| event["type"] == kind);
    let mut started = HashSet::new();
    for start in of_type("tool_started") {
        let results: Vec<_> = of_type("tool_finished").filter(|end| end["call"] == start["call"]).collect();
        assert_eq!(results.len(), 1, "{start} has these results: {results:?}");
        if start["tool"] == "shell" {
            let line = text(&start["input"]["command"]);
            assert!(results[0]["outcome"] != "ok" || effects.contains(&line), "it had no effect: {start}");
            assert!(started.insert(line), "it started twice: {start}");
        }
    }
    assert!(effects.is_subset(&started), "an effect is not in the log:\n{ledger}");
    assert_eq!(of_type("message_queued").count(), of_type("user_message").count());
    assert_eq!(app.model.requests().into_iter().find_map(|request| request.refusal), None);
}

fn resume(app: &App, session: &str, arguments: &[&str]) -> Running {
    app.start(&[&["--resume", session, "--on-ask", "wait"], arguments].concat())
}

/// Reads up to this many events and answers each that asks, but for the last. Gives that one's type.
async fn attend(app: &App, run: &mut Running, events: u32) -> String {
    let mut last = json!({"type": "launch"});
    for _ in 0..events {
        // A request that is printed again may have been answered or overtaken since.
        match last["type"].as_str() {
            Some("approval_requested") => drop(app.tiller(&["approve", &text(&last["approval"])]).await),
            Some("outcome_asked") => drop(app.tiller(&["resolve", &text(&last["call"]), "--as", "done"]).await),
            _ => {}
        }
        let Some(line) = run.line().await else { break };
        last = serde_json::from_str(&line).expect("an event");
    }
    text(&last["type"])
}
