use serde_json::json;
use tiller_tests::{App, model::Script, text};

const CHECK: &str = "test -f made || { echo it is missing; false; }";

fn write(path: &str) -> serde_json::Value {
    json!({"path": path, "content": "x"})
}

#[tokio::test]
async fn a_claim_of_success_is_sent_back_until_the_checks_pass() {
    let script = Script::new().say("Done!").calls([("a", "write", write("made")), ("b", "write", write("tests/a.py"))]);
    let app = App::new(script.say("Now it is").say("Hello")).await;
    let ran = app.run(&["--task", "Make it", "--check", CHECK, "--check", "true"]).await.expect(0);
    assert!(app.model.request(1).last_text().contains("it is missing\n"));
    assert_eq!(ran.last()["text"], "Now it is");

    let goal = app.json(&["goal", "show", &ran.session()]).await;
    assert_eq!((&goal["status"], &goal["stale"]), (&json!("complete"), &json!(false)));
    assert_eq!(goal["evidence"]["changed_tests"], json!(["tests/a.py"]));
    app.write("made", "changed");
    assert_eq!(app.json(&["goal", "show", &ran.session()]).await["stale"], true);
    assert!(app.run(&["--resume", &ran.session(), "--task", "Hi"]).await.expect(0).all("checked").is_empty());
}

#[tokio::test]
async fn the_same_obstacle_three_times_blocks_until_a_person_answers() {
    let app = App::new(Script::new().say("Done!").say("Really").say("Trust me")).await;
    let ran = app.run(&["--task", "Make it", "--check", CHECK]).await.expect(3);
    assert_eq!(app.json(&["goal", "show", &ran.session()]).await["status"], "blocked");

    app.tiller(&["answer", &ran.each("question_asked", "question")[0], "Use write"]).await.expect(0);
    app.model.then(Script::new().call("a", "write", write("made")).say("Done"));
    app.run(&["--resume", &ran.session()]).await.expect(0);
    assert!(app.model.last_request().text().contains("Use write"));
}

#[tokio::test]
async fn a_limit_ends_the_turn_and_the_checks_hold_when_it_is_resumed() {
    let app = App::new(Script::new().say("Done!").forever()).await;
    let session = app.run(&["--task", "Make it", "--check", CHECK, "--max-steps", "1"]).await.expect(4).session();
    app.run(&["--resume", &session, "--max-steps", "1"]).await.expect(4);
    app.write("made", "");
    app.run(&["--resume", &session]).await.expect(0);
}

#[tokio::test]
#[cfg_attr(windows, ignore = "needs the sandbox")]
async fn checks_are_confined_and_do_not_ask() {
    let app = App::new(Script::new().say("Done!").forever()).await;
    let ran = app.run(&["--task", "Go", "--mode", "ask", "--check", "touch ../outside/x", "--max-steps", "1"]).await;
    assert!(ran.expect(4).all("approval_requested").is_empty() && !app.outside().join("x").exists());
}

#[tokio::test]
async fn a_reviewer_sees_the_goal_and_the_diff_but_not_the_authors_words() {
    let script = Script::new().call("a", "write", json!({"path": "poem", "content": "roses"})).say("It is splendid");
    let script = script.say(r#"[{"met": false, "reason": "No rhyme"}]"#).say("Mended").say(r#"[{"met": true}]"#);
    let app = App::new(script).await.committed();
    let ran = app.run(&["--task", "Write a poem", "--criterion", "It rhymes"]).await.expect(0);
    let review = app.model.request(2).text();
    assert!(review.contains("+roses") && review.contains("It rhymes") && !review.contains("splendid"));
    assert!(app.model.request(3).last_text().contains("No rhyme"));
    assert_eq!(ran.all("checked")[1]["evidence"]["findings"][0]["kind"], "judgement");
}

#[tokio::test]
async fn a_check_that_hangs_fails_and_only_adjusting_lifts_a_goals_budget() {
    let app = App::new(Script::new().say("Done!").forever()).await;
    let server = app.serve().await;
    let session = text(&server.call("session/create", json!({})).await["id"]);
    let goal = |check: &str, steps: u32| json!({"session": session, "goal": {"objective": "Go", "checks": [check], "check_seconds": 1, "budget": {"steps": steps}}});
    server.call("goal/set", goal("sleep 600", 1)).await;
    server.until(&session, "budget").await;
    let progress = server.call("goal/get", json!({"session": session})).await;
    assert!(text(&progress["evidence"]["findings"][0]["output"]).contains("Timed out"));
    app.run(&["--resume", &session]).await.expect(4).says(&["Adjust"]);
    assert_eq!(app.model.count(), 1);

    server.call("goal/set", goal("true", 2)).await;
    server.until(&session, "done").await;
}
