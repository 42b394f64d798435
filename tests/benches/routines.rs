//! A simulated month of hourly routines under sleeps and kills, and what waiting routines cost.

use std::{collections::HashSet, time::Duration};

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
use tiller_tests::{App, Server, eventually, model::Script, text};

const BOTS: usize = 100;
const HOURS: i64 = 30 * 24;
const START: &str = "2027-01-01T00:00:30Z";

#[tokio::main]
async fn main() {
    month().await;
    idle().await;
}

async fn routines(app: &App, server: &Server, each: usize) -> Vec<Value> {
    let mut triggers = Vec::new();
    for number in 0..BOTS {
        let (bot, file) = (format!("bot{number}"), format!("---\nname: bot{number}\ntools: read\n---\nLook."));
        server.call("bot/publish_file", json!({"file": "bot.md", "text": file, "workspace": app.workspace()})).await;
        let (schedule, target) =
            (json!({"rule": "0 * * * *", "zone": "UTC"}), json!({"kind": "bot", "bot": bot, "task": "Look"}));
        for _ in 0..each {
            let plan = json!({"name": bot, "schedule": schedule, "target": target, "quiet": true});
            triggers.push(server.call("trigger/save", plan).await["id"].take());
        }
    }
    triggers
}

async fn month() {
    let app = App::new(Script::new().say("All quiet").forever()).await.clock(START);
    let mut servers = vec![app.serve().await, app.serve().await];
    let triggers = routines(&app, &servers[0], 1).await;
    let db = rusqlite::Connection::open(app.home().join("tiller.db")).expect("the database");
    let finds = |sql: &str| db.prepare(sql).and_then(|mut it| it.exists([])).expect("a query");
    let (start, mut random) = (START.parse::<Timestamp>().expect("a time"), fastrand::Rng::with_seed(1));
    let (mut hour, mut wakes, mut kills) = (0, 0, 0);
    while hour < HOURS {
        // Awake for a few hours at a time, then asleep for up to a day.
        hour = (hour + if random.u8(..3) == 0 { random.i64(2..24) } else { 1 }).min(HOURS);
        let now = start + SignedDuration::from_hours(hour);
        app.set_clock(now);
        wakes += 1;
        if random.u8(..3) == 0 {
            tokio::time::sleep(Duration::from_millis(random.u64(..1200))).await;
            servers.swap_remove(random.usize(..2)).process.kill().await;
            servers.push(app.serve().await);
            kills += 1;
        }
        let open = format!(
            "SELECT 1 FROM records WHERE kind = 'watch' OR (kind = 'trigger' AND due <= {})",
            now.as_microsecond()
        );
        eventually("the hour's runs end", async || !finds(&open)).await;
    }
    let (mut runs, mut skipped, mut sessions) = (0, 0, HashSet::new());
    for trigger in triggers {
        let history = servers[0].call("trigger/history", json!({"trigger": trigger, "limit": HOURS})).await;
        let mut hours = Vec::new();
        for occurrence in history.as_array().expect("a list") {
            let first = text(&occurrence["time"]).parse::<Timestamp>().expect("a time").as_second() / 3600;
            let count = occurrence["count"].as_i64().expect("a count");
            hours.extend(first..first + count);
            match text(&occurrence["state"]).as_str() {
                "done" => runs += i64::from(sessions.insert(text(&occurrence["session"]))),
                "skipped" => skipped += count,
                other => panic!("an occurrence is {other}"),
            }
        }
        hours.sort_unstable();
        assert!(
            hours.into_iter().eq((1..=HOURS).map(|hour| start.as_second() / 3600 + hour)),
            "a time is doubled or missing"
        );
    }
    assert!(!finds("SELECT 1 FROM events WHERE data ->> 'type' = 'user_message' GROUP BY session HAVING count(*) > 1"));
    assert_eq!(runs + skipped, HOURS * BOTS as i64);
    println!(
        "{} occurrences over {wakes} moves of the clock and {kills} kills: {runs} ran once, {skipped} recorded as skipped.",
        runs + skipped
    );
}

async fn idle() {
    let app = App::new(Script::new()).await.clock(START);
    let server = app.serve().await;
    routines(&app, &server, 10).await;
    let busy = || {
        let stat = std::fs::read_to_string(format!("/proc/{}/stat", server.process.pid())).expect("Linux");
        // Its user and system time, in hundredths of a second.
        stat.split(' ').skip(13).take(2).map(|ticks| ticks.parse::<f64>().expect("a number")).sum::<f64>()
    };
    tokio::time::sleep(Duration::from_secs(2)).await;
    let before = busy();
    tokio::time::sleep(Duration::from_secs(30)).await;
    println!("With 1,000 routines waiting, the engine uses {:.2}% of a core.", (busy() - before) / 30.0);
}
