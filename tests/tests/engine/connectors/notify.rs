//! Critical events, delivered at least once.

use std::sync::atomic::{AtomicU32, Ordering};

use axum::http::StatusCode;
use serde_json::json;
use tiller_protocol::Topic;
use tiller_store::{Change, Store};
use tiller_tests::{App, Running, Site, eventually, model::Script};

use super::assert_has;

/// A turn that ends waiting for a person. Gives the approval.
async fn get_stuck(app: &App) -> String {
    app.model.then(Script::new().call("c", "write", json!({"path": "a.txt", "content": ""})));
    app.run(&["--task", "Go", "--mode", "ask"]).await.expect(3).approval()
}

async fn failing_once() -> Site {
    let visits = AtomicU32::new(0);
    Site::start(
        move |_| if visits.fetch_add(1, Ordering::SeqCst) == 0 { StatusCode::BAD_GATEWAY } else { StatusCode::OK },
    )
    .await
}

fn approvals(site: &Site) -> Vec<String> {
    site.visits().iter().map(|visit| tiller_tests::text(&visit.json()["event"]["approval"])).collect()
}

#[tokio::test]
async fn each_target_has_its_own_cursor_and_a_failure_is_tried_again() {
    let site = failing_once().await;
    let app = App::new(Script::new().say("Ready")).await;
    app.tiller(&["notify", "--once"]).await.expect(2).says(&["[notify.NAME]"]);
    let agent = app.task("auto").await.session();
    let (first, second) = (get_stuck(&app).await, get_stuck(&app).await);
    let settings = format!("[notify]\nhook.webhook = '{}'\nfile.command = 'cat >> ../outside/events'\n", site.url);
    let app = app.settings(&settings);

    assert_has(app.tiller(&["notify", "--once"]).await.expect(1).stdout, &["502"]);
    let status = app.json(&["notify", "--status"]).await;
    assert_eq!([0, 1].map(|it| status["targets"][it]["pending"].clone()), [0, 2]);
    for _ in 0..2 {
        app.tiller(&["notify", "--once"]).await.expect(0);
    }
    assert_eq!(approvals(&site), [first.clone(), first.clone(), second]);
    assert_eq!(app.read("../outside/events").lines().count(), 2);

    let app = app.settings(&format!("notify.agent.session = '{agent}'"));
    app.model.then(Script::new().say("Noted").forever());
    app.tiller(&["notify", "--once"]).await.expect(0);
    assert_has(app.model.last_request().text(), &["Ready", "approves nothing", &first]);
}

#[tokio::test]
async fn one_watcher_retries_by_itself_until_it_is_stopped() {
    let site = failing_once().await;
    let app = App::new(Script::new()).await.settings(&format!("notify.hook.webhook = '{}'", site.url));
    let watcher = Running::start(&mut app.command(&["notify", "--watch"]));
    let approval = get_stuck(&app).await;
    eventually("it is delivered", async || app.json(&["notify", "--status"]).await["targets"][0]["delivered"] == 1)
        .await;
    assert_eq!(approvals(&site), [approval.clone(), approval]);
    app.tiller(&["notify", "--watch"]).await.expect(1).says(&["--stop"]);
    assert_eq!(app.json(&["notify", "--stop"]).await["watching"], false);
    watcher.wait().await.expect(0);
}

#[tokio::test]
async fn a_watcher_that_only_moves_its_cursor_makes_no_page_reload() {
    let app = App::new(Script::new().say("Done").forever())
        .await
        .settings("notify.file.command = 'cat >> ../outside/events'");
    let store = Store::open(&app.home()).unwrap();
    let watcher = Running::start(&mut app.command(&["notify", "--watch"]));
    let db = rusqlite::Connection::open(app.home().join("tiller.db")).unwrap();
    let run_and_catch_up = async || {
        app.task("auto").await.expect(0);
        let sql = "SELECT 1 FROM records WHERE kind = 'notify_cursor' AND data ->> '$.place.row' >=
                   (SELECT max(id) FROM events WHERE data ->> 'type' = 'turn_finished')";
        eventually("the cursor has moved", async || db.prepare(sql).unwrap().exists([]).unwrap()).await;
    };
    run_and_catch_up().await;

    let mut changes = store.changes();
    for _ in 0..3 {
        run_and_catch_up().await;
    }
    // Changes come in order, so all that the watcher announced comes before this rule.
    app.tiller(&["rule", "allow", "command", "true"]).await.expect(0);
    let of_a_turn = [Topic::Turns, Topic::Usage, Topic::Workspaces, Topic::Sessions];
    loop {
        match changes.recv().await.unwrap() {
            Change::Topic(Topic::Rules) => break,
            Change::Topic(topic) => assert!(of_a_turn.contains(&topic), "{topic:?} was announced"),
            Change::Session(_) => {}
        }
    }
    app.tiller(&["notify", "--stop"]).await.expect(0);
    watcher.wait().await.expect(0);
}
