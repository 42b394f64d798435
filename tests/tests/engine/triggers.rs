use serde_json::{Value, json};
use tiller_tests::{App, Server, eventually, is_running, model::Script, text};

use crate::{bots::publish, command, unique_sleep};

async fn hourly(script: Script, options: &[&str]) -> (App, String) {
    let app = App::new(script).await.clock("2027-01-04T00:30:00Z");
    publish(&app, "watch", "").await;
    let add = ["schedule", "add", "0 * * * *", "--tz", "UTC", "--bot", "watch", "--task", "Look"];
    let trigger = text(&app.json(&[&add[..], options].concat()).await["id"]);
    (app, trigger)
}

/// Sets the clock to this time of the day, and waits for the history, oldest first, to read so.
async fn at(app: &App, server: &Server, trigger: &str, time: &str, expected: &[&str]) {
    app.set_clock(format!("2027-01-04T{time}:00Z").parse().unwrap());
    let line = |it: &Value| format!("{} {} x{}", &text(&it["time"])[11..16], text(&it["state"]), it["count"]);
    eventually(&format!("{expected:?}"), async || {
        let history = server.call("trigger/history", json!({"trigger": trigger})).await;
        history.as_array().unwrap().iter().rev().map(line).eq(expected.iter().copied())
    })
    .await;
}

/// The history follows a run's session, and so changes a moment before the watch that later times are judged by.
fn has_watch(app: &App, condition: &str) -> bool {
    let db = rusqlite::Connection::open(app.home().join("tiller.db")).unwrap();
    db.prepare(&format!("SELECT 1 FROM records WHERE kind = 'watch' AND {condition}")).unwrap().exists([]).unwrap()
}

#[tokio::test]
async fn after_a_sleep_one_run_catches_up_however_many_processes_run() {
    let (app, trigger) = hourly(Script::new().say("All quiet").forever(), &[]).await;
    let (server, _second) = (app.serve().await, app.serve().await);
    at(&app, &server, &trigger, "01:00", &["01:00 done x1"]).await;
    at(&app, &server, &trigger, "07:40", &["01:00 done x1", "02:00 skipped x5", "07:00 done x1"]).await;
    assert_eq!(app.model.count(), 2);
    assert_eq!(app.json(&["inbox"]).await[1]["request"]["text"], "All quiet");
}

#[tokio::test]
async fn or_the_missed_times_are_recorded_as_skipped() {
    let (app, trigger) = hourly(Script::new(), &["--missed", "skip"]).await;
    at(&app, &app.serve().await, &trigger, "07:40", &["01:00 skipped x7"]).await;
    assert_eq!(app.model.count(), 0);
}

#[tokio::test]
async fn a_change_of_the_clocks_gives_one_run_that_day() {
    let app = App::new(Script::new()).await;
    let next = async |from| {
        let arguments = ["schedule", "next", "30 2 * * *", "--tz", "Europe/Berlin", "--from", from, "--count", "2"];
        app.tiller(&arguments).await.expect(0).stdout
    };
    assert_eq!(next("2027-03-27T12:00:00Z").await, "2027-03-28T03:00:00+02:00\n2027-03-29T02:30:00+02:00\n");
    assert_eq!(next("2027-10-30T12:00:00Z").await, "2027-10-31T02:30:00+02:00\n2027-11-01T02:30:00+01:00\n");
    app.tiller(&["schedule", "next", "0 25 * * *"]).await.expect(2).says(&["`25` is no hour"]);
    app.tiller(&["schedule", "next", "0 1 * * *", "--tz", "Mars/Base"]).await.expect(2).says(&["time zone"]);
}

#[tokio::test]
async fn a_run_that_needs_a_person_waits_until_its_deadline_and_later_runs_start() {
    let script = Script::new().call("c", "write", json!({"path": "../outside/x", "content": ""})).say("Fine").forever();
    let (app, trigger) = hourly(script, &["--wait-minutes", "90"]).await;
    let server = app.serve().await;
    at(&app, &server, &trigger, "01:00", &["01:00 blocked x1"]).await;
    eventually("its wait has begun", async || has_watch(&app, "data ->> 'blocked' IS NOT NULL")).await;
    at(&app, &server, &trigger, "02:00", &["01:00 blocked x1", "02:00 done x1"]).await;
    at(&app, &server, &trigger, "02:45", &["01:00 blocked x1", "02:00 done x1"]).await;
    eventually("it is given up", async || app.tiller(&["inbox"]).await.stdout.contains("nobody answered in time"))
        .await;
    assert!(!app.outside().join("x").exists());
}

#[tokio::test]
#[cfg_attr(windows, ignore = "needs Unix's signals or `ps`")]
async fn runs_never_overlap_and_one_that_is_stopped_is_no_success() {
    let sleep = unique_sleep();
    let (app, trigger) = hourly(Script::new().call("c", "shell", command(&sleep)).say("Fine"), &[]).await;
    let server = app.serve().await;
    at(&app, &server, &trigger, "01:00", &["01:00 running x1"]).await;
    eventually("its command runs", async || is_running(&sleep)).await;
    at(&app, &server, &trigger, "02:00", &["01:00 running x1", "02:00 skipped x1"]).await;

    let session = server.call("trigger/history", json!({"trigger": trigger})).await[1]["session"].take();
    server.call("session/stop", json!({"session": session})).await;
    at(&app, &server, &trigger, "02:30", &["01:00 interrupted x1", "02:00 skipped x1"]).await;
    eventually("its end is recorded", async || !has_watch(&app, "true")).await;
    at(&app, &server, &trigger, "03:00", &["01:00 interrupted x1", "02:00 skipped x1", "03:00 done x1"]).await;
}

#[tokio::test]
#[cfg_attr(windows, ignore = "needs the sandbox")]
async fn a_run_that_a_kill_cut_off_is_done_only_once_it_has_gone_on_and_repeats_no_command() {
    let sleep = unique_sleep();
    let script = Script::new().call("c", "shell", command(&format!("echo ran >> ledger; {sleep}"))).say("Fine").held();
    let (app, trigger) = hourly(script, &[]).await;
    let server = app.serve().await;
    at(&app, &server, &trigger, "01:00", &["01:00 running x1"]).await;
    eventually("its command runs", async || app.exists("ledger") && is_running(&sleep)).await;
    server.process.kill().await;

    let server = app.serve().await;
    assert!(app.model.wait_for_request(1).await.tool_result("c").contains("may have had effects"));
    at(&app, &server, &trigger, "01:30", &["01:00 running x1"]).await;
    app.model.release();
    at(&app, &server, &trigger, "01:40", &["01:00 done x1"]).await;
    assert_eq!(app.read("ledger"), "ran\n");
}

#[tokio::test]
async fn repeated_failures_pause_a_routine() {
    let (app, trigger) = hourly(Script::new().fail(400, "No").forever(), &["--pause-after", "2"]).await;
    let server = app.serve().await;
    at(&app, &server, &trigger, "01:00", &["01:00 failed x1"]).await;
    at(&app, &server, &trigger, "02:00", &["01:00 failed x1", "02:00 failed x1"]).await;
    let listed = app.json(&["schedule", "list"]).await[0].take();
    assert_eq!((&listed["paused"], &listed["next"]), (&json!("It failed 2 times in a row."), &Value::Null));
}

#[tokio::test]
async fn a_one_off_sends_a_message_and_another_keeps_up_knowledge() {
    let app = App::new(Script::new().say("Hello").say("Checked")).await.clock("2027-01-04T00:30:00Z");
    let session = app.task("auto").await.session();
    let add = async |target: &[&str]| {
        text(
            &app.json(&[&["schedule", "add", "2027-01-04T03:00", "--tz", "Europe/Berlin"], target].concat()).await["id"],
        )
    };
    let (message, upkeep) =
        (add(&["--session", &session, "--task", "Check the build"]).await, add(&["--knowledge"]).await);
    let server = app.serve().await;
    at(&app, &server, &message, "02:00", &["02:00 done x1"]).await;
    at(&app, &server, &upkeep, "09:00", &["02:00 done x1"]).await;
    assert!(app.model.last_request().last_text().contains("Check the build"));
    assert_eq!(app.model.count(), 2);
}

/// A session that waits on a question with nobody running it, and a trigger that sends it a message at 01:00.
async fn waiting_with_a_timed_message() -> (App, String, String) {
    let script = Script::new().call("c", "ask", json!({"question": "Tabs?", "options": ["Yes", "No"]}));
    let app = App::new(script.say("Edited").forever()).await.clock("2027-01-04T00:30:00Z");
    let session = app.run(&["--task", "Go"]).await.expect(3).session();
    let add =
        ["schedule", "add", "2027-01-04T01:00", "--tz", "UTC", "--session", &session, "--task", "Check the build"];
    let trigger = text(&app.json(&add).await["id"]);
    (app, session, trigger)
}

async fn turns_started(app: &App, session: &str) -> usize {
    let events = app.json(&["session", "show", session]).await;
    events.as_array().unwrap().iter().filter(|event| event["type"] == "turn_started").count()
}

#[tokio::test]
async fn editing_an_earlier_message_ends_a_timed_message_that_was_still_queued() {
    let (app, session, trigger) = waiting_with_a_timed_message().await;
    let server = app.serve().await;
    at(&app, &server, &trigger, "01:00", &["01:00 blocked x1"]).await;

    server.call("session/branch", json!({"session": session, "to": 1})).await;
    server.send(&session, "Go another way").await;
    server.until(&session, "done").await;
    at(&app, &server, &trigger, "01:10", &["01:00 interrupted x1"]).await;
    assert_eq!((turns_started(&app, &session).await, app.model.count()), (2, 2));
}

#[tokio::test]
async fn a_server_that_starts_after_such_an_edit_runs_no_empty_turn() {
    let (app, session, trigger) = waiting_with_a_timed_message().await;
    let server = app.serve().await;
    at(&app, &server, &trigger, "01:00", &["01:00 blocked x1"]).await;
    server.process.kill().await;

    app.api("session/branch", json!({"session": session, "to": 1})).await;
    app.run(&["--resume", &session, "--task", "Go another way"]).await.expect(0);
    at(&app, &app.serve().await, &trigger, "01:10", &["01:00 interrupted x1"]).await;
    assert_eq!((turns_started(&app, &session).await, app.model.count()), (2, 2));
}

#[tokio::test]
async fn a_run_is_taken_over_from_a_process_that_dies() {
    let (app, trigger) = hourly(Script::new().say("Lost").held().say("Fine"), &[]).await;
    let first = app.serve().await;
    at(&app, &first, &trigger, "01:00", &["01:00 running x1"]).await;
    app.model.wait_for_request(0).await;
    let second = app.serve().await;
    first.process.kill().await;
    at(&app, &second, &trigger, "01:10", &["01:00 done x1"]).await;
}
