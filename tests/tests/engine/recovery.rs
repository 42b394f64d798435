use serde_json::json;
use tiller_tests::{App, Running, eventually, gauntlet, is_running, model::Script, text};

use crate::{command, unique_sleep};

/// Kills Tiller during the second of three calls, whose ids an earlier turn has used too.
async fn killed_in_a_command(mode: &str) -> (App, String) {
    let sleep = unique_sleep();
    let three = [
        ("a", "shell", command("echo one")),
        ("b", "shell", command(&format!("echo ran >> b; (perl -MPOSIX -e 'setsid; exec @ARGV' {sleep} &); {sleep}"))),
        ("c", "shell", command("touch c")),
    ];
    let app = App::new(Script::new().call("b", "shell", command("echo earlier")).say("First").calls(three)).await;
    let session = app.task(mode).await.session();
    let run = app.start(&["--resume", &session, "--task", "Again"]);
    eventually("the command runs", async || app.exists("b") && is_running(&sleep)).await;
    run.kill().await;
    eventually("no command outlives Tiller", async || !is_running(&sleep)).await;
    (app, session)
}

#[tokio::test]
async fn a_confined_call_that_was_cut_off_is_told_to_the_model_and_not_run_again() {
    let (app, session) = killed_in_a_command("auto").await;
    assert_eq!(app.json(&["session", "list"]).await[0]["status"], "interrupted");

    app.model.then(Script::new().say("I looked"));
    let ran = app.run(&["--resume", &session]).await.expect(0);
    assert_eq!(ran.outcomes(), ["unknown", "cancelled"]);
    let request = app.model.last_request();
    let results: Vec<_> = request.tool_results().into_iter().map(|(_, text)| text).collect();
    assert!(results[1].starts_with("one"));
    assert!(results[2].contains("may have had effects") && results[3].contains("Not run"), "{results:?}");
    assert_eq!((app.read("b").as_str(), app.exists("c")), ("ran\n", false));
    app.goes_on(&session).await;
}

#[tokio::test]
async fn a_call_that_could_reach_outside_waits_until_a_person_says_what_happened() {
    let (app, session) = killed_in_a_command("full").await;
    let requests = app.model.count();
    let call = app.run(&["--resume", &session]).await.expect(3).each("outcome_asked", "call").remove(0);
    app.run(&["--resume", &session, "--on-ask", "deny"]).await.expect(3);
    assert_eq!(app.model.count(), requests);

    app.tiller(&["resolve", &call, "--as", "done"]).await.expect(0);
    app.tiller(&["resolve", &call, "--as", "not-done"]).await.expect(2).says(&["tiller inbox"]);
    app.model.then(Script::new().say("Good"));
    app.run(&["--resume", &session]).await.expect(0);
    assert!(app.model.last_request().last_text().contains("it took effect"));
    assert_eq!(app.read("b"), "ran\n");
}

#[tokio::test]
async fn a_crash_at_any_boundary_between_the_log_and_an_effect_loses_and_doubles_nothing() {
    for point in 1.. {
        let app = App::new(gauntlet::busy_model()).await.file("ledger", "");
        let mut run = app.run_command(&["--task", "Go", "--mode", "full"]);
        let ran = Running::start(run.env("TILLER_CRASH_AT", point.to_string())).wait().await;
        if ran.status.is_some() {
            ran.expect(0);
            return assert!(point > 30, "there are only {point} fault points");
        }
        if let Some(session) = app.json(&["session", "list"]).await.get(0).map(|it| text(&it["id"])) {
            gauntlet::finish(&app, &session, &[]).await;
            gauntlet::assert_whole(&app, &session, &ran.events()).await;
        }
    }
}

#[tokio::test]
async fn no_crash_makes_a_memory_that_was_stored_a_call_with_no_effect() {
    let mut cut_off = 0;
    for point in 1.. {
        let script = Script::new().call("c1", "remember", json!({"content": "Deploys need the VPN"}));
        let app = App::new(script.say("Done").forever()).await;
        let mut run = app.run_command(&["--task", "Go", "--mode", "full"]);
        let ran = Running::start(run.env("TILLER_CRASH_AT", point.to_string())).wait().await;
        if ran.status.is_some() {
            let audit = app.json(&["audit"]).await;
            assert_eq!([&audit[0]["tool"], &audit[0]["decision"]], ["remember", "allow"]);
            return assert!(cut_off > 0, "no crash fell between the memory and its result");
        }
        if app.json(&["memory", "list"]).await != json!([]) {
            let session = text(&app.json(&["session", "list"]).await[0]["id"]);
            app.run(&["--resume", &session, "--task", "Go on"]).await.expect(0);
            let told = app.told("c1");
            assert!(told.contains("may have had effects") || told.contains("candidate"), "{point}: {told}");
            cut_off += usize::from(told.contains("may have had effects"));
        }
    }
}

#[tokio::test]
async fn fifty_random_kills_lose_and_double_nothing() {
    assert_eq!(gauntlet::kill_repeatedly(50, 6).await.values().sum::<u32>(), 50);
}

#[tokio::test]
async fn after_a_restart_approvals_are_back_and_a_queued_message_is_delivered_once() {
    let app = App::new(Script::new().call("c", "shell", command("echo x >> x")).say("First").say("Second")).await;
    let server = app.serve().await;
    let session = server.begin("ask", "Go").await;
    server.until(&session, "waiting").await;
    server.call("message/send", json!({"session": session, "text": "Afterwards", "delivery": "queue"})).await;
    server.process.kill().await;

    let server = app.serve().await;
    server.answer(&session, json!({"kind": "allow"})).await;
    server.until(&session, "done").await;
    assert_eq!(app.model.wait_for_request(2).await.text().matches("Afterwards").count(), 1);
    assert_eq!(app.read("x"), "x\n");
}

#[tokio::test]
async fn a_server_answers_a_commands_session_and_takes_it_over_when_the_command_dies() {
    let app = App::new(Script::new().call("c", "shell", command("echo x >> x")).say("Cut").held().say("Done")).await;
    let server = app.serve().await;
    let mut run = app.start(&["--task", "Go", "--mode", "ask", "--on-ask", "wait"]);
    let session = text(&run.until("approval_requested").await["session"]);
    server.answer(&session, json!({"kind": "allow"})).await;
    app.model.wait_for_request(1).await;
    server.until(&session, "running").await;

    run.kill().await;
    server.until(&session, "interrupted").await;
    eventually("the server has the session", async || {
        server.call("session/resume", json!({"session": session})).await;
        app.model.count() == 3
    })
    .await;
    server.until(&session, "done").await;
    assert_eq!(app.read("x"), "x\n");
}

#[tokio::test]
async fn many_commands_start_at_once_on_a_new_home() {
    let app = App::new(Script::new().say("Done").forever()).await;
    let runs: Vec<_> = (0..12).map(|_| app.start(&["--task", "Go"])).collect();
    for run in runs {
        run.wait().await.expect(0);
    }
    assert_eq!(app.json(&["session", "list"]).await.as_array().unwrap().len(), 12);
}
