//! Critical events, delivered at least once.

use std::sync::atomic::{AtomicU32, Ordering};

use axum::http::StatusCode;
use serde_json::json;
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
