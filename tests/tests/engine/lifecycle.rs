//! A session has one owner, and nothing is stranded when that owner ends, fails or only tidies up.

use serde_json::json;
use tiller_protocol::{EventBody, SessionId, TurnStatus, Usage};
use tiller_store::Store;
use tiller_tests::{App, model::Script};

use crate::calls;

#[tokio::test]
#[cfg_attr(windows, ignore = "needs Unix's signals or `ps`")]
async fn a_server_with_a_hook_ends_while_a_turn_waits_and_the_request_stays() {
    let app = App::new(calls([("write", json!({"path": "a.txt", "content": "north"}))]))
        .await
        .file("../tiller/hooks.json", json!({"hooks": {"stop": "true"}}).to_string());
    let server = app.serve().await;
    let session = server.begin("ask", "Go").await;
    server.until(&session, "waiting").await;
    server.process.signal("TERM").await.expect(0);

    let server = app.serve().await;
    server.answer(&session, json!({"kind": "allow"})).await;
    server.until(&session, "done").await;
    assert_eq!(app.read("a.txt"), "north");
}

#[tokio::test]
async fn an_answer_that_comes_as_another_owner_ends_its_turn_is_used() {
    let app = App::new(calls([("write", json!({"path": "a.txt", "content": "north"}))])).await;
    let session = app.run(&["--task", "Go", "--mode", "ask"]).await.expect(3).session();
    // This test stands for an owner that has seen no answer, and is about to end its turn to wait for one.
    let store = Store::open(&app.home()).unwrap();
    let id = SessionId::from(session.clone());
    let ownership = store.own(&id).unwrap().unwrap();
    store.append(&id, vec![EventBody::TurnStarted { resumed: true }]).await.unwrap();

    let server = app.serve().await;
    server.answer(&session, json!({"kind": "allow"})).await;
    server.call("session/update", json!({"session": session, "changes": {"title": "Renamed meanwhile"}})).await;
    let status = TurnStatus::Waiting;
    let end = EventBody::TurnFinished { status, text: String::new(), usage: Usage::default(), error: None };
    store.append(&id, vec![end]).await.unwrap();
    drop(ownership);

    server.until(&session, "done").await;
    assert_eq!(app.read("a.txt"), "north");
}

#[tokio::test]
#[cfg_attr(windows, ignore = "needs Unix's signals or `ps`")]
async fn a_childs_request_outlasts_the_server_too() {
    let script = Script::new()
        .call("parent", "delegate", json!({"task": "Write it"}))
        .call("child", "write", json!({"path": "a.txt", "content": "north"}))
        .say("Written")
        .say("Done");
    let app = App::new(script).await;
    let server = app.serve().await;
    let session = server.begin("ask", "Go").await;
    tiller_tests::eventually("the child asks", async || server.call("inbox/list", json!({})).await[0].is_object())
        .await;
    server.process.signal("TERM").await.expect(0);

    let server = app.serve().await;
    let item = &server.call("inbox/list", json!({})).await[0]["id"];
    server.call("inbox/answer", json!({"item": item, "answer": {"kind": "allow"}})).await;
    server.until(&session, "done").await;
    assert_eq!(app.read("a.txt"), "north");
}

#[tokio::test]
#[cfg_attr(windows, ignore = "needs Unix's signals or `ps`")]
async fn a_turn_that_the_end_of_the_server_stops_can_be_resumed() {
    let app = App::new(Script::new().say("Thinking").stall().say("Done")).await;
    let server = app.serve().await;
    let session = server.begin("auto", "Go").await;
    app.model.wait_for_request(0).await;
    server.process.signal("TERM").await.expect(0);

    let stopped = app.api("session/get", json!({"session": session})).await;
    assert_eq!((&stopped["status"], &stopped["cut_off"]), (&json!("interrupted"), &json!(true)));
    app.run(&["--resume", &session]).await.expect(0);
}

#[tokio::test]
async fn a_turn_that_cannot_start_says_why_and_can_be_resumed() {
    let app = App::new(calls([("write", json!({"path": "a.txt", "content": "north"}))])).await;
    let stopped = app.run(&["--task", "Go", "--mode", "ask"]).await.expect(3);
    let session = stopped.session();
    let server = app.serve().await;
    app.write("../tiller/config.toml", "mode = [");
    server.answer(&session, json!({"kind": "allow"})).await;
    server.until(&session, "failed").await;
    let events = server.events(&session).await;
    assert_eq!(events.last().unwrap()["error"]["code"], "bad_settings");

    app.write("../tiller/config.toml", "");
    server.call("session/resume", json!({"session": session})).await;
    server.until(&session, "done").await;
    assert_eq!(app.read("a.txt"), "north");
}

#[tokio::test]
async fn a_message_is_answered_whatever_else_holds_the_session_as_it_arrives() {
    let app = App::new(Script::new().say("Done").forever()).await;
    let server = app.serve().await;
    let session = server.begin("auto", "Go").await;
    for round in 1..=12 {
        server.until(&session, "done").await;
        // Each of these takes the session, and then fails.
        let (operation, input) = match round % 2 {
            0 => ("session/branch", json!({"session": session, "to": 100_000})),
            _ => ("rewind/undo", json!({"session": session})),
        };
        let text = format!("Round {round}");
        tokio::join!(server.try_call(operation, input), server.send(&session, &text));
        assert!(app.model.wait_for_request(round).await.last_text().contains(&text));
    }
}

#[tokio::test]
async fn a_session_that_cannot_be_recovered_holds_up_no_other() {
    let app = App::new(Script::new().say("Thinking").stall().forever()).await;
    let mut sessions = Vec::new();
    for index in 0..2 {
        let mut run = app.start(&["--task", "Go"]);
        sessions.push(tiller_tests::text(&run.until("turn_started").await["session"]));
        app.model.wait_for_request(index).await;
        run.kill().await;
    }
    // A folder in the place of its lock file keeps the first session from being claimed.
    let lock = app.home().join("locks").join(sessions[0].replace('-', "_"));
    std::fs::remove_file(&lock).ok();
    std::fs::create_dir(&lock).unwrap();

    app.tiller(&["inbox"]).await.expect(0);
    let mut cut_off = Vec::new();
    for session in &sessions {
        cut_off.push(app.api("session/get", json!({"session": session})).await["cut_off"].clone());
    }
    assert_eq!(cut_off, [false, true]);
}

#[tokio::test]
async fn a_message_that_is_sent_during_a_rewind_is_answered_on_the_new_line() {
    let many_files = crate::command("for n in $(seq 300); do echo $n > file$n; done");
    let app = App::new(Script::new().call("c0", "shell", many_files).say("Done").forever()).await;
    let server = app.serve().await;
    let session = server.begin("auto", "Go").await;
    server.until(&session, "done").await;
    let turn = server.call("turn/list", json!({"session": session})).await["turns"][0]["seq"].clone();
    let rewinding = server.call("rewind/apply", json!({"session": session, "from": turn, "target": "both"}));
    let sending = async {
        tiller_tests::eventually("the rewind has begun", async || !app.exists("file1")).await;
        server.send(&session, "Something else").await
    };
    tokio::join!(rewinding, sending);
    let request = app.model.wait_for_request(2).await;
    assert!(request.last_text().contains("Something else") && request.tool_results().is_empty());
}

#[tokio::test]
#[cfg_attr(windows, ignore = "needs Unix's signals or `ps`")]
async fn a_queued_message_that_a_rewind_drops_is_handed_back() {
    let app = App::new(Script::new().say("Thinking").stall()).await;
    let server = app.serve().await;
    let session = server.begin("auto", "Go").await;
    app.model.wait_for_request(0).await;
    server.call("message/send", json!({"session": session, "text": "Then the docs", "delivery": "queue"})).await;
    server.process.signal("TERM").await.expect(0);

    app.tiller(&["rewind", &session, "--what", "both"]).await.expect(0);
    app.tiller(&["session", "show", &session]).await.expect(0).prints(&["was not sent", "applies: Then the docs"]);
}

#[tokio::test]
async fn a_steering_message_that_cannot_fit_leaves_the_turn_running() {
    let script = Script::new().call("c0", "glob", json!({"pattern": "*"})).held().say("Done");
    let settings = "providers.p.base_url = '$URL'\nproviders.p.models.m.context_tokens = 20000";
    let app = App::new(script).await.settings(settings);
    let server = app.serve().await;
    let model = json!({"kind": "named", "provider": "p", "model": "m"});
    let session = tiller_tests::text(&server.call("session/create", json!({"model": model})).await["id"]);
    server.send(&session, "Go").await;
    app.model.wait_for_request(0).await;
    server.send(&session, &"Many words. ".repeat(100_000)).await;
    app.model.release();
    server.until(&session, "done").await;
    assert!(!app.model.request(1).text().contains("Many words"));
    let events = server.events(&session).await;
    assert!(events.iter().any(|event| event["type"] == "notice" && event["text"].to_string().contains("does not fit")));
}
