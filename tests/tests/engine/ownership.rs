//! A rewind takes back only what the turn's own processes wrote.

use serde_json::json;
use tiller_tests::{App, eventually, model::Script, wreck::is_settled};

use crate::{calls, commands};

const LINES: &str = "1\n2\n3\n4\n5\n6\n7\n8\n9\n";

async fn project() -> App {
    App::new(Script::new()).await.file("a", LINES).file("b", "old\n").file("sub/c", "old\n").committed()
}

/// A turn of one long command that changes `a` before and after `meanwhile`. Gives its session.
async fn during_a_command(app: &App, mode: &str, meanwhile: impl AsyncFnOnce()) -> String {
    let line = "sed -i.x s/1/agent/ a && rm a.x; touch started; until [ -e ../outside/go ]; do sleep 0.01; done; sed -i.x s/9/agent/ a && rm a.x";
    app.model.then(Script::new().call("long", "shell", crate::command(line)));
    let run = app.start(&["--task", "Go", "--mode", mode]);
    eventually("the command runs", async || app.exists("started") && is_settled(&app.home())).await;
    meanwhile().await;
    app.model.then(Script::new().say("Done"));
    app.write("../outside/go", "");
    run.wait().await.expect(0).session()
}

#[tokio::test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs a watched command")]
async fn the_persons_saves_stay_also_in_a_file_that_the_command_changes() {
    let app = project().await;
    let session = during_a_command(&app, "auto", async || {
        drop(app.sh("sed -i.x s/5/mine/ a && rm a.x; echo mine > b; rm sub/c"))
    })
    .await;
    assert_eq!(app.tiller(&["rewind", &session, "--dry-run"]).await.expect(0).stdout, "M a\nD started\n");
    app.tiller(&["rewind", &session]).await.expect(0);
    assert_eq!(
        (app.read("a"), app.read("b"), app.exists("sub/c")),
        (LINES.replace('5', "mine"), "mine\n".into(), false)
    );
}

#[tokio::test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs a watched command")]
async fn a_file_that_changes_long_after_a_command_opened_it_is_listed_apart() {
    let app = project().await;
    app.model.then(commands(&["{ sleep 0.5; touch started; until [ -e ../outside/go ]; do sleep 0.01; done; } >> b"]));
    let run = app.start(&["--task", "Go"]);
    eventually("the file is open", async || app.exists("started")).await;
    app.sh("echo mine >> b; touch ../outside/go");
    let session = run.wait().await.expect(0).session();
    app.tiller(&["rewind", &session, "--dry-run"]).await.expect(0).prints(&["add --keep PATH:\nM b\n"]);
}

#[tokio::test]
async fn where_tiller_cannot_tell_the_preview_lists_the_files_apart() {
    let app = project().await;
    let session = during_a_command(&app, "full", async || app.write("b", "mine\n")).await;
    app.tiller(&["rewind", &session, "--dry-run"]).await.expect(0).prints(&["add --keep PATH:\nM a\nM b\n"]);
    app.tiller(&["rewind", &session, "--keep", "b"]).await.expect(0);
    assert_eq!((app.read("a"), app.read("b")), (LINES.into(), "mine\n".into()));
}

#[tokio::test]
async fn a_merge_stays() {
    for mode in ["auto", "full"] {
        let app = project().await;
        app.model
            .then(commands(&["echo merged > b; mkdir new; echo merged > new/d; sed -i.x s/5/merged/ a && rm a.x"]));
        app.run(&["--task", "Fix", "--worktree", "fix"]).await.expect(0);
        let merge = async || {
            app.tiller(&["worktree", "merge", "fix"]).await.expect(0);
            app.tiller(&["worktree", "remove", "fix"]).await.expect(0);
        };
        app.tiller(&["rewind", &during_a_command(&app, mode, merge).await]).await.expect(0);
        assert_eq!(app.sh("cat a b new/d"), LINES.replace('5', "merged") + "merged\nmerged\n", "{mode}");
    }
}

#[tokio::test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs the watcher")]
async fn what_a_session_on_a_subfolder_writes_stays() {
    for mode in ["auto", "full"] {
        let app = project().await;
        let other = async || {
            app.model.then(calls([
                ("write", json!({"path": "by-tool", "content": "x"})),
                ("shell", crate::command("echo new > c")),
            ]));
            app.run(&["--task", "Write", "--workspace", "sub"]).await.expect(0);
        };
        app.tiller(&["rewind", &during_a_command(&app, mode, other).await]).await.expect(0);
        assert_eq!(app.sh("cat a sub/c sub/by-tool"), format!("{LINES}new\nx"), "{mode}");
    }
}

#[tokio::test]
async fn another_sessions_rewind_stays() {
    for mode in ["auto", "full"] {
        let app = project().await;
        app.model.then(commands(&["echo other > b; touch theirs"]));
        let other = app.task("auto").await.session();
        let rewind = async || drop(app.tiller(&["rewind", &other]).await.expect(0));
        app.tiller(&["rewind", &during_a_command(&app, mode, rewind).await]).await.expect(0);
        assert_eq!(app.sh("git status --short"), "", "{mode}");
    }
}
