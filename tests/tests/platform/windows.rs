//! What only Windows has.

use std::{fs::File, os::windows::fs::OpenOptionsExt, time::Duration};

use serde_json::json;
use tiller_tests::{App, Running, binary, eventually, model::Script};

use crate::calls;

#[tokio::test]
async fn a_long_key_is_kept_in_the_credential_manager() {
    let name = format!("test-{}", fastrand::u64(..));
    let key = "k".repeat(5000);
    let app = App::new(Script::new().say("Done")).await;
    let app = app.settings(&format!("[providers.{name}]\nprotocol = \"chat\"\nbase_url = \"$URL\""));
    Running::start(app.command(&["secrets", "store", &name, "--from-env", "KEY"]).env("KEY", &key))
        .wait()
        .await
        .expect(0);
    let ran = app.run(&["--task", "Go", "--model", &format!("{name}/one")]).await;
    app.tiller(&["secrets", "remove", &name]).await.expect(0);
    ran.expect(0);
    assert_eq!(app.model.last_request().header("authorization"), format!("Bearer {key}"));
}

#[tokio::test]
async fn a_commands_job_object_ends_with_tiller() {
    let app = App::new(Script::new()).await;
    let server =
        format!("TILLER_HOME=../outside exec '{}' serve --port 0 > ../outside/address", binary("tiller").display());
    app.model.then(calls([("shell", json!({"command": server}))]));
    let run = app.start(&["--task", "Go", "--mode", "full"]);
    let address = || Some(std::fs::read_to_string(app.path("../outside/address")).ok()?.split('/').nth(2)?.to_owned());
    eventually("the server listens", async || address().is_some()).await;
    let is_up = || std::net::TcpStream::connect(address().unwrap()).is_ok();
    assert!(is_up());

    run.kill().await;
    eventually("the server has ended", async || !is_up()).await;
}

#[tokio::test]
async fn no_other_spelling_reaches_a_secret_a_share_or_the_home_folder() {
    let app =
        App::new(Script::new()).await.file("../user/.ssh/id", "private").settings("sandbox.secret_paths = [\".env\"]");
    let home = app.user_home().display().to_string();
    let in_bash = format!("/{}", home.replacen(':', "", 1).replace('\\', "/"));
    let read = |path: String| ("read", json!({"path": path}));
    let shell = |line: String| ("shell", json!({"command": line}));
    app.model.then(calls([
        read(format!(r"{}\.SSH\id", home.to_uppercase())),
        read(format!("{in_bash}/.ssh/id")),
        read(format!(r"\\?\{home}\.ssh.\id")),
        read(format!(r"\\localhost\{}\.ssh\id", home.replacen(':', "$", 1))),
        ("write", json!({"path": ".env.", "content": "x"})),
        shell(format!("rm -rf '{in_bash}'")),
        shell("rm -rf $USERPROFILE".into()),
    ]));
    assert_eq!(app.task("full").await.outcomes(), ["denied"; 7]);
}

#[tokio::test]
async fn a_git_folder_is_protected_under_a_name_that_windows_trims() {
    let app = App::new(calls([("write", json!({"path": r"sub\.git.\hooks\pre-commit", "content": "x"}))])).await;
    app.run(&["--task", "Go"]).await.expect(3);
    assert!(!app.exists("sub"));
}

#[tokio::test]
async fn without_git_bash_no_other_shell_takes_the_line() {
    let app =
        App::new(calls([("shell", json!({"command": "echo x > made"}))])).await.env("TILLER_BASH", r"C:\none.exe");
    assert_eq!(app.task("full").await.outcomes(), ["error"]);
    assert!(app.told("c0").contains("Git for Windows") && !app.exists("made"));
    app.tiller(&["doctor"]).await.expect(1).prints(&["Git for Windows"]);
}

#[test]
fn a_file_that_is_held_open_for_a_moment_is_still_replaced() {
    let folder = tiller_tests::scratch::folder();
    let path = folder.path().join("config.toml");
    std::fs::write(&path, "old").unwrap();
    let scanner = File::options().read(true).share_mode(1).open(&path).unwrap();
    std::thread::spawn(move || {
        std::thread::sleep(Duration::from_millis(30));
        drop(scanner);
    });
    tiller_io::write_atomic(&path, "new").unwrap();
    assert_eq!(std::fs::read_to_string(path).unwrap(), "new");
}
