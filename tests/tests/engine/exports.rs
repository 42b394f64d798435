//! Where an export goes, and which work a bundle holds.

use serde_json::json;
use tiller_tests::{App, Ran, model::Script, source};

use crate::commands;

const BUNDLE: &str = "../outside/work.tiller";
const COMMITS: &str = "echo two > a; echo new > b; git rm -q gone; git add -A; git commit -qm work; echo three > a";

async fn project(script: Script) -> App {
    App::new(script).await.file("a", "one\n").file("gone", "old\n").file(".gitignore", "data\n")
}

async fn export(app: &App, session: &str) -> Ran {
    app.tiller(&["session", "export", session, "--out", BUNDLE, "--force"]).await.expect(0)
}

/// Imports the bundle of `from`, and gives the new session.
async fn import(into: &App, from: &App) -> String {
    into.write(BUNDLE, from.read(BUNDLE));
    into.tiller(&["session", "import", BUNDLE]).await.expect(0).stdout.trim().into()
}

#[tokio::test]
async fn an_export_replaces_a_file_only_by_force() {
    let app = App::new(Script::new().say("Done")).await.file("README.md", "Mine");
    let session = app.task("auto").await.session();
    let export = ["session", "export", &session, "--out", "README.md"];
    app.tiller(&export).await.expect(1).says(&["README.md exists", "--force"]);
    assert_eq!(app.read("README.md"), "Mine");
    app.tiller(&[&export[..], &["--force"]].concat()).await.expect(0);
    assert!(app.read("README.md").contains("Do it"));

    app.tiller(&["session", "export", &session, "--out", "../outside", "--force"]).await.expect(2).says(&["folder"]);
    app.tiller(&["session", "export", &session, "--out", "~/a.md"]).await.expect(0);
    assert!(app.exists("../user/a.md") && !app.exists("~"));
}

#[tokio::test]
async fn the_service_takes_no_relative_name_and_a_download_writes_nothing() {
    let app = App::new(Script::new().say("Done")).await;
    let session = app.task("auto").await.session();
    let export = json!({"session": session, "path": "notes.md", "force": true});
    app.tiller(&["api", "session/export", &export.to_string()]).await.expect(2).says(&["relative path"]);
    let import = json!({"workspace": app.workspace(), "path": "work.tiller"});
    app.tiller(&["api", "session/import", &import.to_string()]).await.expect(2).says(&["relative path"]);

    let download = app.api("session/download", json!({"session": session})).await;
    assert_eq!(app.sh("ls -A"), "");
    app.write(BUNDLE, download["text"].as_str().unwrap());
    app.tiller(&["session", "import", BUNDLE]).await.expect(0);
}

#[tokio::test]
async fn a_bundle_holds_what_its_session_committed() {
    for place in [&["--worktree", "fix"][..], &[]] {
        let app = project(commands(&[COMMITS])).await.committed();
        let session = app.run(&[&["--task", "Go"], place].concat()).await.expect(0).session();
        assert_eq!(export(&app, &session).await.stderr, "");

        let other = project(Script::new()).await.committed();
        import(&other, &app).await;
        assert_eq!(other.sh("ls; cat a b"), "a\nb\nthree\nnew\n", "{place:?}");

        // A checkout that has the commit gets only the rest.
        let (clone, branch) = (App::new(Script::new()).await, if place.is_empty() { "main" } else { "tiller/fix" });
        clone.sh(&format!("git clone -q --branch {branch} '{}' .", app.workspace().display()));
        import(&clone, &app).await;
        assert_eq!(clone.sh("git status --short; cat a"), " M a\nthree\n");
    }
}

#[tokio::test]
async fn a_bundle_holds_the_work_of_a_folder_with_no_git_from_machine_to_machine() {
    let first = project(commands(&["echo two > a; rm gone; mkdir src; echo new > src/b"])).await;
    let session = first.task("auto").await.session();
    first.write("diary", "The person's own");
    assert_eq!(export(&first, &session).await.stderr, "");

    let second = project(commands(&["echo more > c"])).await;
    let session = import(&second, &first).await;
    second.run(&["--resume", &session, "--task", "Go on"]).await.expect(0);
    assert_eq!(export(&second, &session).await.stderr, "");

    let third = project(Script::new()).await;
    import(&third, &second).await;
    assert_eq!(third.sh("ls; cat a src/b c"), "a\nc\nsrc\ntwo\nnew\nmore\n");
}

#[tokio::test]
async fn what_a_bundle_leaves_out_is_named_on_both_sides() {
    let work = "cp ../outside/settings .env; cp .env notes.txt; echo 1 > data; echo new > b";
    for (has_git, commit, named) in [
        (true, "git add -A; git commit -qm work", "changes to .env, data, notes.txt."),
        (false, "true", "changes to .env, notes.txt."),
    ] {
        let app =
            project(commands(&[work, commit])).await.file("../outside/settings", "PAY_SECRET_KEY=made-up-4f9a2c71\n");
        let app = if has_git { app.committed() } else { app };
        let session = app.task("auto").await.session();
        export(&app, &session).await.says(&[named]);

        let other = project(Script::new()).await;
        let imported = import(&other, &app).await;
        assert_eq!([".env", "notes.txt", "b"].map(|name| other.exists(name)), [false, false, true]);
        assert!(other.tiller(&["session", "show", &imported]).await.stdout.contains(named));
    }
}

#[tokio::test]
async fn a_bundle_says_so_when_the_record_of_its_work_is_gone() {
    let app = project(commands(&["echo two > a"])).await;
    let session = app.task("auto").await.session();
    app.sh("rm -r ../tiller/checkpoints");
    export(&app, &session).await.says(&["has no checkpoint"]);
}

#[tokio::test]
async fn a_bundle_of_the_first_release_imports() {
    let app = project(Script::new()).await.committed();
    let bundle = source("tests/fixtures/bundles/0.1.0.tiller");
    let session = app.tiller(&["session", "import", &bundle]).await.expect(0).stdout;
    assert_eq!(app.sh("ls; cat a b"), "a\nb\ntwo\nnew\n");
    app.goes_on(session.trim()).await;
}
