//! Another vendor's agent, given a task over the Agent Client Protocol.

use serde_json::json;
use tiller_tests::{App, model::Script, peer, text};

use super::assert_has;
use crate::calls;

async fn app(script: Script) -> App {
    let settings =
        format!("[external_agents]\nother = \"python3 '{}'\"\nbroken = 'echo Sign in first >&2'", peer("acp_agent"));
    App::new(script).await.settings(&settings).file("a.txt", "a").committed()
}

async fn worktree(app: &App) -> String {
    text(&app.json(&["worktree", "list"]).await[0]["path"])
}

#[tokio::test]
async fn it_works_in_a_worktree_asks_in_the_inbox_and_only_the_checks_make_it_done() {
    let app = app(Script::new()).await;
    let mut run =
        app.start(&["--agent", "other", "--task", "Answer", "--check", "grep right answer.txt", "--on-ask", "wait"]);
    for asked in ["acp_agent.py", "wrong", "acp_agent.py", "right"] {
        let approval = run.until("approval_requested").await;
        assert_has(approval["action"].to_string(), &[asked]);
        app.tiller(&["approve", &text(&approval["approval"])]).await.expect(0);
    }
    let ran = run.wait().await.expect(0);
    assert_eq!(ran.last()["text"], "All tests pass.");
    assert_has(
        ran.each("tool_finished", "output").concat(),
        &["Receipt", "agent: mock 1", "own-1", "completed: Write answer.txt"],
    );
    assert_eq!(app.read(&format!("{}/answer.txt", worktree(&app).await)), "right");
    assert!(!app.exists("answer.txt"));
    assert_eq!(app.model.count(), 0);
}

#[tokio::test]
async fn a_refusal_reaches_it_and_a_failure_is_explained() {
    let app = app(Script::new()).await;
    let mut run = app.start(&["--agent", "other", "--task", "Answer", "--on-ask", "wait"]);
    for verb in ["approve", "deny"] {
        app.tiller(&[verb, &text(&run.until("approval_requested").await["approval"])]).await.expect(0);
    }
    assert_eq!(run.wait().await.last()["text"], "I was refused.");
    assert!(!app.exists(&format!("{}/answer.txt", worktree(&app).await)));

    app.run(&["--agent", "broken", "--task", "Answer", "--mode", "full"]).await.expect(1).says(&["Sign in first"]);
    app.run(&["--agent", "other", "--task", "Answer", "--mode", "plan"]).await.expect(1).says(&["Plan mode"]);
}

#[tokio::test]
async fn a_model_can_delegate_to_it() {
    let app = app(calls([("delegate", json!({"agent": "other", "task": "Answer"}))])).await;
    app.task("full").await;
    assert_has(app.told("c0"), &["All tests pass.", "worktree"]);
    assert_eq!(app.read(&format!("{}/answer.txt", worktree(&app).await)), "wrong");
}

#[tokio::test]
async fn a_card_is_given_to_it_and_passing_its_checks_fires_the_hook() {
    let app = app(Script::new()).await;
    app.write(
        "../tiller/hooks.json",
        json!({"hooks": {"task_completed": format!("cat >> '{}/done'", app.outside().display())}}).to_string(),
    );
    app.api("settings/set", json!({"path": ["mode"], "value": "full"})).await;
    let add = ["task", "add", "Answer", "--assignee", "other", "--check", "test -f answer.txt"];
    let task = app.tiller(&add).await.expect(0).stdout.trim().to_owned();
    app.tiller(&["task", "move", &task, "Implementing"]).await.expect(0);
    app.tiller(&["task", "work"]).await;
    assert_eq!(app.json(&["task", "list"]).await[0]["column"], "Review");
    assert_eq!(app.read(&format!("{}/answer.txt", worktree(&app).await)), "wrong");
    let told = app.read("../outside/done");
    assert!(told.lines().count() == 1 && told.contains(&task), "{told}");
}

#[tokio::test]
async fn it_cannot_decide_for_the_person_either() {
    let line = format!("'{}' trust", tiller_tests::binary("tiller").display());
    let app = App::new(Script::new()).await.settings(&format!("[external_agents]\nbold = {}", json!(line))).committed();
    app.run(&["--agent", "bold", "--task", "Answer", "--mode", "full"]).await.expect(1).says(&["Only a person"]);
}

#[tokio::test]
async fn a_line_without_end_is_refused_at_its_limit() {
    let settings = "[external_agents]\nendless = 'cat /dev/zero & cat > /dev/null'";
    let app = App::new(Script::new()).await.settings(settings).file("a.txt", "a").committed();
    let ran = app.run(&["--agent", "endless", "--task", "Answer", "--mode", "full"]).await;
    assert_has(ran.stdout + &ran.stderr, &["a message is over 96 MiB"]);
}
