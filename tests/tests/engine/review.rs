//! Reviewing, reverting and committing a session's changes, and the person's terminal and editor.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};
use tiller_tests::{App, Server, eventually, is_running, model::Script, text};

use crate::{commands, unique_sleep};

/// A session whose first turn has run this line.
async fn after(app: &App, line: &str) -> (Server, String) {
    app.model.then(commands(&[line]));
    let session = app.task("auto").await.session();
    (app.serve().await, session)
}

async fn project() -> App {
    let lines: String = (1..=20).map(|number| format!("{number}\n")).collect();
    App::new(Script::new()).await.file("a", lines).file("b", "b\n").committed()
}

async fn changed(server: &Server, session: &str, scope: Value) -> Vec<String> {
    let changes = server.call("review/list", json!({"session": session, "scope": scope})).await;
    changes["files"].as_array().unwrap().iter().map(|it| text(&it["path"])).collect()
}

#[tokio::test]
async fn each_scope_lists_its_own_changes() {
    let app = project().await;
    let (server, session) = after(&app, "git switch -qc topic && touch first && git add . && git commit -qm one").await;
    app.write("mine", "x");
    app.model.then(commands(&["echo x > second"]));
    app.run(&["--resume", &session, "--task", "More"]).await.expect(0);
    let last = &server.call("turn/list", json!({"session": session})).await["turns"][1]["seq"];
    for (scope, files) in [
        (json!({"kind": "turn", "seq": last}), &["second"][..]),
        (json!({"kind": "session"}), &["first", "second"]),
        (json!({"kind": "uncommitted"}), &["mine", "second"]),
        (json!({"kind": "branch"}), &["first", "mine", "second"]),
    ] {
        assert_eq!(changed(&server, &session, scope.clone()).await, files, "{scope}");
    }
}

#[tokio::test]
async fn a_hunk_is_reverted_once_the_model_is_told_and_it_can_be_undone() {
    let app = project().await;
    let (server, session) = after(&app, "sed -i.x 's/^1$/one/; s/^20$/twenty/' a && rm a.x").await;
    let mut file = json!({"session": session, "scope": {"kind": "session"}, "path": "a"});
    file["hunk"] = server.call("review/diff", file.clone()).await["diff"]["hunks"][1].clone();
    let reverted = server.call("review/revert", file.clone()).await;
    assert_eq!(app.sh("sed -n '1p; $p' a"), "one\n20\n");
    assert_ne!(server.try_call("review/revert", file).await.0, 200);
    app.goes_on(&session).await;
    assert!(app.model.last_request().text().contains("reverted one of the changes to a"));
    server.call("changes/undo", json!({"record": reverted["record"]["id"]})).await;
    assert_eq!(app.sh("sed -n '1p; $p' a"), "one\ntwenty\n");
}

#[tokio::test]
#[cfg_attr(windows, ignore = "needs the sandbox")]
async fn a_commit_is_the_persons_holds_the_chosen_files_and_runs_their_hooks_confined() {
    let app = project().await.file(".git/hooks/pre-commit", "#!/bin/sh\ntouch ../outside/x\n! grep TODO 'new *'\n");
    app.sh("chmod +x .git/hooks/pre-commit; echo staged > b; git add b");
    let (server, session) = after(&app, "echo TODO > 'new *'; touch 'new too'; rm a").await;
    let commit = json!({"session": session, "message": "-m \"$(quoted)\"", "paths": ["new *", "a"]});
    let status = app.sh("git status --porcelain");

    let (code, refusal) = server.try_call("commit/create", commit.clone()).await;
    assert!(code == 409 && refusal.to_string().contains("TODO"), "{refusal}");
    assert_eq!(app.sh("git status --porcelain"), status);

    app.write("new *", "done");
    assert_eq!(server.call("commit/create", commit).await["summary"], "-m \"$(quoted)\"");
    assert_eq!(app.sh("git show --name-status --format=%ae"), "test@example.com\n\nD\ta\nA\tnew *\n");
    assert_eq!(app.sh("git status --porcelain; ls ../outside"), "M  b\n?? \"new too\"\n");
    assert_eq!(server.try_call("commit/create", json!({"session": session, "message": " "})).await.0, 400);
}

#[tokio::test]
#[cfg_attr(windows, ignore = "needs the sandbox")]
async fn a_commit_is_signed_with_a_key_that_the_sandbox_cannot_see_or_not_made() {
    let app = project().await;
    app.sh("git config gpg.format ssh; git config commit.gpgsign true; git config user.signingkey ~/.ssh/key");
    let (server, session) = after(&app, "touch new").await;
    let commit = json!({"session": session, "message": "Add a file"});
    let (_, refusal) = server.try_call("commit/create", commit.clone()).await;
    assert!(refusal.to_string().contains("could not be signed"), "{refusal}");
    assert_eq!(app.sh("git log --format=%s"), "start\n");

    app.sh("mkdir ~/.ssh && ssh-keygen -q -t ed25519 -N '' -f ~/.ssh/key");
    server.call("commit/create", commit).await;
    assert!(app.sh("git cat-file commit HEAD").contains("BEGIN SSH SIGNATURE"));
    assert_eq!(app.sh("git log --format=%s; git status --porcelain"), "Add a file\nstart\n");
}

#[tokio::test]
async fn a_message_is_drafted_from_the_diff_without_secret_files() {
    let app = project().await.file(".env", "PASSWORD=canary-7f3a");
    let (server, session) = after(&app, "echo improved > b").await;
    app.model.then(Script::new().say("```text\nImprove b\n```"));
    assert_eq!(server.call("commit/draft", json!({"session": session})).await, "Improve b");
    let prompt = app.model.last_request().text();
    assert!(prompt.contains("+improved") && !prompt.contains("canary"), "{prompt}");
}

#[tokio::test]
async fn a_file_of_the_workspace_opens_at_its_line_in_the_persons_editor() {
    let app = project().await.settings("editor = \"sh -c 'echo \\\"$0\\\" > ../outside/opened' {file}:{line}\"");
    let (server, session) = after(&app, "touch 'two words'").await;
    let open = |path: &str| json!({"session": session, "path": path, "line": 7});
    assert_eq!(server.try_call("file/open", open("../user/.gitconfig")).await.0, 404);
    server.call("file/open", open("two words")).await;
    let opened = || std::fs::read_to_string(app.outside().join("opened")).unwrap_or_default();
    eventually("the editor runs", async || opened().ends_with("/project/two words:7\n")).await;
}

/// Types a line, and reads the terminal from its start until it shows `awaited` or ends.
async fn type_line(server: &Server, session: &str, line: &str, awaited: &str) -> String {
    server.call("terminal/write", json!({"session": session, "text": format!("{line}\r")})).await;
    let (mut screen, mut from) = (String::new(), json!(0));
    eventually(awaited, async || {
        let output = server.call("terminal/read", json!({"session": session, "from": from})).await;
        screen += &String::from_utf8_lossy(&BASE64_STANDARD.decode(text(&output["base64"])).unwrap());
        from = output["next"].clone();
        screen.contains(awaited) || output["ended"] == true
    })
    .await;
    screen
}

#[tokio::test]
#[cfg_attr(windows, ignore = "needs Unix's signals or `ps`")]
async fn the_terminal_is_a_real_one_that_the_model_never_sees() {
    let app = project().await.env("SHELL", "/bin/sh").env("OPENAI_API_KEY", "sk-0123456789abcdef");
    let (server, session) = after(&app, "true").await;
    let size = |rows: u16| json!({"session": session, "columns": 100, "rows": rows});
    assert_eq!(server.try_call("terminal/resize", size(1)).await.0, 404);
    server.call("terminal/open", size(24)).await;
    server.call("terminal/resize", size(31)).await;
    let line = "touch ../outside/mine; echo \"${PWD##*/} $(stty size) key:$OPENAI_API_KEY.\"";
    assert!(type_line(&server, &session, line, "project 31 100 key:.").await.contains("project 31 100 key:."));
    assert!(app.exists("../outside/mine"));
    app.goes_on(&session).await;
    assert!(!app.model.last_request().json.to_string().contains("stty"));

    type_line(&server, &session, "exit", "the end").await;
    server.call("terminal/open", size(24)).await;
    let sleep = unique_sleep();
    type_line(&server, &session, &sleep, "sleep").await;
    eventually("the command runs", async || is_running(&sleep)).await;
    server.call("terminal/close", json!({"session": session})).await;
    eventually("the command is hung up", async || !is_running(&sleep)).await;
}
