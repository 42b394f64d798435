//! What Tiller keeps, and freeing it.

use std::{fs::File, path::Path, time::UNIX_EPOCH};

use serde_json::{Value, json};
use tiller_tests::{App, model::Script};

use crate::{calls, commands};

/// The bytes of one kind for a project, or for none.
async fn bytes(app: &App, kind: &str, workspace: Option<&Path>) -> u64 {
    let uses = app.json(&["storage"]).await;
    let is_it = |used: &&Value| used["kind"] == kind && used["workspace"] == json!(workspace);
    uses.as_array().unwrap().iter().find(is_it).map_or(0, |used| used["bytes"].as_u64().unwrap())
}

fn make_old(path: &Path) {
    File::open(path).unwrap().set_modified(UNIX_EPOCH).unwrap();
}

#[tokio::test]
async fn a_projects_checkpoints_and_deleted_sessions_are_freed_only_on_request() {
    let write = ("write", json!({"path": "noise", "content": "quiet"}));
    let noise: String = (0..200_000).map(|_| fastrand::alphanumeric()).collect();
    let app = App::new(calls([write.clone()])).await.file("noise", &noise).file("../outside/noise", &noise[1..]);
    let session = app.task("auto").await.session();
    app.model.then(calls([write]));
    let other = app.run(&["--workspace", "../outside", "--task", "Do it"]).await.expect(0).session();
    let project = app.workspace();
    let size = async |kind| bytes(&app, kind, Some(&project)).await;
    assert!(size("sessions").await > 0 && size("checkpoints").await > 100_000);

    app.tiller(&["storage", "clean"]).await.expect(0);
    app.tiller(&["rewind", &session, "--dry-run"]).await.expect(0);
    assert!(app.json(&["storage", "free", "checkpoints"]).await["bytes"].as_u64().unwrap() > 100_000);
    assert_eq!(size("checkpoints").await, 0);
    assert_ne!(app.tiller(&["rewind", &session]).await.status, Some(0));
    app.tiller(&["rewind", &other]).await.expect(0);
    assert_eq!(app.read("../outside/noise"), noise[1..]);

    app.tiller(&["session", "delete", &session]).await.expect(0);
    app.tiller(&["storage", "clean"]).await.expect(0);
    assert!(size("sessions").await == 0 && size("deleted_sessions").await > 0);
    app.tiller(&["storage", "free", "deleted-sessions"]).await.expect(0);
    app.tiller(&["session", "restore", &session]).await.expect(2);
    app.tiller(&["session", "show", &other]).await.expect(0);

    let sessions = json!({"kind": "sessions", "workspace": project}).to_string();
    app.tiller(&["api", "storage/free", &sessions]).await.expect(2).says(&["tiller session delete"]);
}

#[tokio::test]
async fn a_run_cleans_up_once_a_day() {
    let app = App::new(Script::new().say("Done").forever()).await;
    app.task("auto").await;
    let litter = ["../tiller/blobs/unused", "../tiller/locks/ses_ended", "../tiller/index/library-1/meta.json"];
    let drop_litter = || {
        for file in litter {
            app.write(file, "x");
            make_old(&app.path(file));
        }
    };
    drop_litter();
    std::fs::remove_file(app.home().join("cleaned")).ok();
    app.task("auto").await;
    assert_eq!(litter.map(|file| app.exists(file)), [false; 3]);

    drop_litter();
    app.task("auto").await;
    assert_eq!(litter.map(|file| app.exists(file)), [true; 3]);
    make_old(&app.home().join("cleaned"));
    app.task("auto").await;
    assert_eq!(litter.map(|file| app.exists(file)), [false; 3]);
}

#[tokio::test]
async fn the_index_of_a_project_that_is_gone_is_freed() {
    let app = App::new(Script::new()).await;
    for project in [".", "../outside"] {
        for number in 0..40 {
            app.write(&format!("{project}/.agents/notes/{number}.md"), "About apples");
        }
        app.api("workspace/open", json!({"workspace": app.path(project)})).await;
        app.tiller(&["knowledge", "search", "apples", "--workspace", project]).await.expect(0);
    }
    let (kept, gone) = (app.workspace(), app.outside());
    assert!(bytes(&app, "index", Some(&gone)).await > 0);
    std::fs::remove_dir_all(&gone).unwrap();
    app.tiller(&["storage", "clean"]).await.expect(0).prints(&["Freed"]);
    assert_eq!(bytes(&app, "index", Some(&gone)).await, 0);
    assert!(bytes(&app, "index", Some(&kept)).await > 0);

    app.tiller(&["storage", "free", "index"]).await.expect(0);
    assert_eq!(bytes(&app, "index", Some(&kept)).await, 0);
    app.tiller(&["knowledge", "search", "apples"]).await.expect(0).prints(&["apples"]);
}

/// Runs `tiller` as a user to whom permissions apply, which root otherwise is not.
async fn as_ordinary_user(app: &App, arguments: &[&str]) {
    let mut command = app.command(arguments);
    if app.sh("id -u") == "0\n" {
        command = app.program("setpriv");
        command.arg("--bounding-set=-dac_override,-dac_read_search,-fowner");
        command.arg(tiller_tests::binary("tiller")).args(arguments);
    }
    tiller_tests::Running::start(&mut command).wait().await.expect(0);
}

#[tokio::test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs a user namespace")]
async fn a_read_only_cache_is_removed_from_a_worktree_and_with_the_layer_of_a_project_that_is_gone() {
    let cache = |folder| format!("mkdir -p {folder}/m@v1 && echo x > {folder}/m@v1/go.mod && chmod -R a-w {folder}");
    let script = commands(&[&cache("~/go/pkg/mod"), &cache("node_modules")]);
    let app = App::new(script).await.file(".gitignore", "node_modules\n").committed();
    app.run(&["--worktree", "go", "--task", "Build"]).await.expect(0);
    let count = || app.sh("find ../tiller -name go.mod || true").lines().count();
    assert_eq!(count(), 2);
    assert!(bytes(&app, "worktrees", Some(&app.workspace())).await > 0);

    as_ordinary_user(&app, &["worktree", "remove", "go", "--force"]).await;
    as_ordinary_user(&app, &["storage", "clean"]).await;
    assert_eq!(count(), 1);

    let project = app.outside().join("project");
    std::fs::create_dir(&project).unwrap();
    app.model.then(commands(&[&cache("~/go/pkg/mod")]));
    app.run(&["--workspace", "../outside/project", "--task", "Build"]).await.expect(0);
    assert!(bytes(&app, "layer", Some(&project)).await > 0);
    std::fs::remove_dir(&project).unwrap();
    as_ordinary_user(&app, &["storage", "clean"]).await;
    assert_eq!(count(), 1);
    as_ordinary_user(&app, &["storage", "free", "layer"]).await;
    assert_eq!(count(), 0);
}

#[tokio::test]
async fn an_event_of_a_newer_version_is_kept_through_a_turn_a_fork_and_a_bundle() {
    let app = App::new(Script::new().say("First")).await;
    let session = app.task("auto").await.session();
    let db = || rusqlite::Connection::open(app.home().join("tiller.db")).unwrap();
    let newer = r#"{"type":"invented_later","detail":{"z":1,"a":[true]}}"#;
    let insert = "INSERT INTO events (session, seq, parent, time, data)
                  SELECT session, max(seq) + 1, max(seq), time, ? FROM events";
    db().execute(insert, [newer]).unwrap();

    app.goes_on(&session).await;
    app.tiller(&["session", "fork", &session]).await.expect(0);
    app.tiller(&["session", "export", &session, "--out", "../outside/bundle"]).await.expect(0);
    assert!(app.read("../outside/bundle").contains(r#"{"type":"invented_later","#));
    app.tiller(&["session", "import", "../outside/bundle"]).await.expect(0);
    let copies: u32 = db().query_row("SELECT count(*) FROM events WHERE data = ?", [newer], |row| row.get(0)).unwrap();
    assert_eq!(copies, 3);
    assert!(!app.home().join("damaged").exists());
}

#[tokio::test]
async fn old_checkpoints_outlast_a_cleaning_while_their_disk_is_unplugged() {
    let write = ("write", json!({"path": "a.txt", "content": "new"}));
    let app = App::new(calls([write])).await.file("../outside/project/a.txt", "old");
    let session = app.run(&["--workspace", "../outside/project", "--task", "Do it"]).await.expect(0).session();
    let checkpoints = rusqlite::Connection::open(app.home().join("checkpoints/objects.db")).unwrap();
    assert!(checkpoints.execute("UPDATE records SET time = 1", []).unwrap() > 0);
    drop(checkpoints);

    app.sh("mv ../outside/project ../outside/unplugged");
    app.tiller(&["storage", "clean"]).await.expect(0);
    app.sh("mv ../outside/unplugged ../outside/project");
    app.tiller(&["rewind", &session]).await.expect(0);
    assert_eq!(app.read("../outside/project/a.txt"), "old");
}
