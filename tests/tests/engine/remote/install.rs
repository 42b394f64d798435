use ring::digest::{SHA256, digest};
use serde_json::json;
use tiller_tests::{App, binary, model::Script};

use super::{VERSION, with_transport};

/// Runs its last argument, as the login shell of an SSH server does.
const SSH: &str = r#"for last; do :; done; exec sh -c "$last""#;
const INSTALLED: &str = "../outside/.local/bin/tiller";

/// A release whose `tiller` is a script that starts the real one, or else tells of another version.
fn release(app: &App, script: &str, checksum_of: Option<&str>) {
    let program = format!("#!/bin/sh\n{script}\n");
    let checksum: String = digest(&SHA256, checksum_of.unwrap_or(&program).as_bytes())
        .as_ref()
        .iter()
        .map(|byte| format!("{byte:02X}"))
        .collect();
    let name = format!("tiller-linux-{}-static", if cfg!(target_arch = "x86_64") { "x64" } else { "arm64" });
    app.write(&format!("release/{name}"), program);
    app.write("release/SHA256SUMS", format!("\u{feff}{}  other\r\n{checksum} *{name}\r\n", "0".repeat(64)));
}

#[tokio::test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs Linux's release")]
async fn a_release_is_installed_only_if_its_checksum_holds_at_both_ends() {
    let app = with_transport(App::new(Script::new()).await, "ssh", SSH);
    let real = format!("exec '{}' \"$@\"", binary("tiller").display());
    let install = ["remote", "install", "box", "--release", "release"];
    app.tiller(&["remote", "add", "box", "--ssh", "box.test"]).await.expect(0);
    app.tiller(&["session", "list", "--remote", "box"])
        .await
        .expect(1)
        .says(&["not installed", "tiller remote install box"]);

    release(&app, &real, Some("another file"));
    app.tiller(&install).await.expect(1).says(&["does not match its checksum"]);
    release(&app, "echo tiller 0.0.1", None);
    app.tiller(&install).await.expect(1).says(&["tiller 0.0.1", VERSION]);
    app.tiller(&["remote", "install", "box", "--release", "http://releases.test"])
        .await
        .expect(2)
        .says(&["plain HTTP"]);
    release(&app, &real, None);
    let app = with_transport(app, "ssh", r#"for last; do :; done; head -c 20 | sh -c "$last""#);
    app.tiller(&install).await.expect(1).says(&["arrived on box does not match"]);
    assert_eq!(app.sh("ls -A ../outside/.local/bin"), "");

    let app = with_transport(app, "ssh", SSH);
    app.tiller(&install).await.expect(0);
    assert_eq!(app.json(&["session", "list", "--remote", "box"]).await, json!([]));
}

#[tokio::test]
async fn a_distribution_of_wsl_is_found_and_gets_this_very_program() {
    let wsl = r#"if [ "$1" = --list ]; then printf 'Ubuntu\r\ndocker-desktop\r\n'; else shift 5; exec "$@"; fi"#;
    let app = with_transport(App::new(Script::new()).await, "wsl.exe", wsl);
    app.write("../user/.ssh/config", "\u{feff}HOST=one two # three\r\n  HostName x\r\nHost *.test !no\r\n");
    assert_eq!(app.api("remote/discover", json!({})).await, json!({"ssh": ["one", "two"], "wsl": ["Ubuntu"]}));

    app.tiller(&["remote", "add", "linux", "--wsl", "Ubuntu"]).await.expect(0);
    super::write_program(&app, INSTALLED, "echo tiller-remote-engine 0.0.1");
    app.tiller(&["session", "list", "--remote", "linux"])
        .await
        .expect(1)
        .says(&["0.0.1", "tiller remote install linux"]);
    app.tiller(&["remote", "install", "linux"]).await.expect(0);
    assert_eq!(app.json(&["session", "list", "--remote", "linux"]).await, json!([]));
    assert!(app.read("../outside/arguments").starts_with("--distribution\nUbuntu\n--cd\n~\n--exec\nsh\n"));
}
