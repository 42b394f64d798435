use serde_json::json;
use tiller_tests::{App, eventually, is_running, model::Script, text};

use crate::{command, unique_sleep};

#[tokio::test]
#[cfg_attr(windows, ignore = "needs Unix's signals or `ps`")]
async fn ctrl_c_ends_the_command_and_runs_no_further_call() {
    let sleep = unique_sleep();
    let three = [
        ("a", "shell", command("echo one")),
        ("b", "shell", command(&format!("echo hi; touch b; {sleep}"))),
        ("c", "shell", command("touch c")),
    ];
    let app = App::new(Script::new().call("b", "shell", command("echo earlier")).say("First").calls(three)).await;
    let session = app.task("auto").await.session();
    let run = app.start(&["--resume", &session, "--task", "Again"]);
    eventually("the command runs", async || app.exists("b")).await;

    let ran = run.signal("INT").await.expect(130);
    assert_eq!(ran.outcomes(), ["ok", "cancelled", "cancelled"]);
    assert_eq!(ran.last()["status"], "interrupted");
    assert!(!is_running(&sleep));
    app.goes_on(&session).await;
    let request = app.model.last_request();
    let results: Vec<_> = request.tool_results().into_iter().map(|(_, text)| text).collect();
    assert!(
        results[2].starts_with("hi") && results[2].contains("may have had effects") && results[3].contains("Not run")
    );
    assert!(!app.exists("c"));
}

#[tokio::test]
async fn a_stop_in_the_stream_keeps_the_text_so_far() {
    let app = App::new(Script::new().say("Half a thought").held()).await;
    let server = app.serve().await;
    let session = server.begin("auto", "Think").await;
    let input = json!({"session": session});
    eventually("text streams", async || server.call("session/draft", input.clone()).await["text"] == "Half a thought")
        .await;
    server.call("session/stop", input).await;

    app.model.then(Script::new().say("Next"));
    server.send(&session, "Go on").await;
    server.until(&session, "done").await;
    assert!(app.model.last_request().text().contains("Half a thought"));
}

#[tokio::test]
async fn a_message_steers_the_next_step_or_waits_for_the_turn() {
    let script = Script::new().call("c", "shell", command("true")).held().say("First done").say("Second done");
    let app = App::new(script).await;
    let server = app.serve().await;
    let session = server.begin("auto", "First").await;
    app.model.wait_for_request(0).await;
    let send = async |text, delivery| {
        server.call("message/send", json!({"session": session, "text": text, "delivery": delivery})).await
    };
    send("Later", "queue").await;
    send("Now", "steer").await;
    let regretted = send("Regretted", "steer").await;
    server.call("message/withdraw", json!({"session": session, "message": regretted})).await;
    app.model.release();
    server.until(&session, "done").await;

    let (second, third) = (app.model.request(1).text(), app.model.request(2).text());
    assert!(
        second.contains("Now") && !second.contains("Later") && third.contains("Later") && !third.contains("Regretted")
    );
    assert_eq!(server.events(&session).await.iter().filter(|event| event["type"] == "turn_finished").count(), 2);
}

#[tokio::test]
async fn another_process_steers_and_stops_a_run_but_cannot_own_it() {
    let app = App::new(Script::new().call("c", "shell", command("true")).held().say("Never").stall()).await;
    let mut run = app.start(&["--task", "Go"]);
    let session = text(&run.until("turn_started").await["session"]);
    app.model.wait_for_request(0).await;
    assert_eq!(app.json(&["session", "list"]).await[0]["status"], "running");
    app.run(&["--resume", &session]).await.expect(1).says(&["is running"]);

    app.tiller(&["session", "send", &session, "Use tabs"]).await.expect(0);
    app.model.release();
    assert!(app.model.wait_for_request(1).await.last_text().contains("Use tabs"));
    app.tiller(&["session", "stop", &session]).await.expect(0);
    assert_eq!(run.wait().await.expect(130).last()["status"], "interrupted");
}

#[tokio::test]
async fn a_stop_expires_what_waits_and_hands_back_the_queue() {
    let app = App::new(Script::new().call("c", "shell", command("touch x")).say("Next")).await;
    let server = app.serve().await;
    let session = server.begin("ask", "Go").await;
    server.until(&session, "waiting").await;
    let item = server.call("inbox/list", json!({})).await[0]["id"].clone();
    server.send(&session, "Unsent").await;

    let queued = server.call("session/stop", json!({"session": session})).await;
    assert_eq!(queued[0]["parts"][0]["text"], "Unsent");
    server.until(&session, "interrupted").await;
    assert_eq!(server.try_call("inbox/answer", json!({"item": item, "answer": {"kind": "allow"}})).await.0, 404);
    server.send(&session, "Go on").await;
    server.until(&session, "done").await;
    assert!(app.told("c").contains("Not run") && !app.exists("x"));
}
