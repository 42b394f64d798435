//! A past turn runs again, and a fork starts, from the files as that turn found them.

use serde_json::{Value, json};
use tiller_tests::{
    App,
    model::{Script, Step},
};

const LOOK: &str = "cat value notes draft; ls";

fn shell(command: &str) -> Script {
    Script::new().call("a", "shell", json!({"command": command})).say("Done")
}

/// Two turns, with the person's work before, between and after them.
async fn history() -> (App, String) {
    let app = App::new(shell("echo first > value")).await.with_default_model();
    let app = app.file("value", "old\n").file("notes", "committed\n").file("dropped", "x").committed();
    let session = app.run(&["--task", "Begin"]).await.expect(0).session();
    app.sh("echo uncommitted > notes; echo untracked > draft; rm dropped");
    app.model.then(shell("echo second > value; touch made"));
    app.run(&["--resume", &session, "--task", "Make it second", "--check", "grep -q second value"]).await.expect(0);
    app.sh("echo later > notes; rm draft; touch added; git add -A; git commit -qm later");
    (app, session)
}

fn in_worktree(app: &App, attempt: &Value, line: &str) -> String {
    app.sh(&format!("cd {} && {line}", attempt["session"]["checkout"]["folder"]))
}

#[tokio::test]
#[cfg_attr(windows, ignore = "needs the sandbox")]
async fn a_replay_has_the_turns_context_and_files_whatever_the_person_has_done_since() {
    let (app, session) = history().await;
    let answer = |request: &tiller_tests::model::Request| match request.model.as_str() {
        _ if request.text().contains("replayed") => Step::say("Done again"),
        "good" => Step::call("r", "shell", json!({"command": "cat value; echo second > value; echo replayed"})),
        _ => Step::call("r", "shell", json!({"command": "echo second try > value; touch extra; echo replayed"})),
    };
    app.model.then((0..4).fold(Script::new(), |script, _| script.compute(answer)));
    let compared =
        app.json(&["replay", &session, "--with", "local/good", "local/other", "--instructions", "Be brief"]).await;

    assert_eq!(compared["task"], "Make it second");
    let attempts = [&compared["original"], &compared["attempts"][0], &compared["attempts"][1]];
    for (attempt, files) in attempts.into_iter().zip([2, 1, 2]) {
        assert_eq!(attempt["evidence"]["findings"][0]["proof"]["verdict"], "fixed");
        assert_eq!(attempt["files"].as_array().unwrap().len(), files);
    }
    assert_eq!(attempts[1]["model"], "local/good");
    assert_eq!(in_worktree(&app, attempts[1], LOOK), "second\nuncommitted\nuntracked\ndraft\nnotes\nvalue\n");
    let request = app.model.requests().into_iter().rfind(|request| request.model == "good").unwrap();
    assert!(request.tool_result("r").starts_with("first\n"));
    assert!(
        ["Begin", "Be brief"].iter().all(|words| request.text().contains(words))
            && !request.text().contains("touch made")
    );
    assert_eq!(app.sh("git status --short"), "");
}

#[tokio::test]
async fn any_turn_can_be_chosen_and_a_wrong_choice_makes_no_worktree() {
    let (app, session) = history().await;
    for wrong in [
        &["--turn", "3"][..],
        &["--with", "nowhere/model"],
        &["--with", "local/a", "local/b", "local/c", "local/d", "local/e"],
    ] {
        app.tiller(&[&["replay", &session], wrong].concat()).await.expect(2);
    }
    assert_eq!(app.json(&["worktree", "list"]).await, json!([]));

    app.model.then(Script::new().say("Nothing to do"));
    let compared = app.json(&["replay", &session, "--turn", "1"]).await;
    assert_eq!(
        in_worktree(&app, &compared["attempts"][0], "cat value notes; ls"),
        "old\ncommitted\ndropped\nnotes\nvalue\n"
    );
}

#[tokio::test]
async fn a_fork_starts_from_the_files_of_its_message() {
    let (app, session) = history().await;
    let events = app.json(&["session", "show", &session]).await;
    let message = events.as_array().unwrap().iter().rfind(|event| event["type"] == "user_message").unwrap();
    let at = message["parent"].to_string();
    let fork = app.json(&["session", "fork", &session, "--at", &at, "--earlier-files"]).await;
    assert_eq!(
        in_worktree(&app, &json!({"session": fork}), LOOK),
        "first\nuncommitted\nuntracked\ndraft\nnotes\nvalue\n"
    );
}
