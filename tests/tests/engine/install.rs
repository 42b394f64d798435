//! `install.sh`, against a release on loopback.

use axum::{http::StatusCode, response::IntoResponse};
use tiller_tests::{App, Running, Site, model::Script, source};

/// A release whose command only says its version.
fn release(app: &App, version: &str, url: &str) {
    app.write("tiller/tiller", format!("#!/bin/sh\necho tiller {version}\n"));
    for file in ["man/tiller.1", "completions/tiller", "completions/_tiller", "completions/tiller.fish"] {
        app.write(&format!("tiller/{file}"), "");
    }
    app.write("release/tiller-desktop-macos-arm64.app.tar.gz.sig", "signed\n");
    app.sh("chmod +x tiller/tiller; for it in linux-x64 linux-arm64 macos-x64 macos-arm64; do tar -czf release/tiller-$it.tar.gz tiller; done");
    app.sh(&format!("python3 '{}' release {version} {url}", source("packaging/finish_release.py")));
}

#[tokio::test]
async fn a_wrong_checksum_installs_nothing_and_an_upgrade_keeps_the_data() {
    let app = App::new(Script::new()).await.file("../user/.local/share/tiller/config.toml", "mode = 'ask'");
    let folder = app.path("release");
    let serve = move |visit: &tiller_tests::Visit| {
        std::fs::read(folder.join(&visit.path()[1..])).map_err(|_| StatusCode::NOT_FOUND).into_response()
    };
    let site = Site::start(serve).await;
    let install = async || Running::start(app.program("sh").arg("release/install.sh")).wait().await;
    let installed = || app.sh("../user/.local/bin/tiller || true");

    release(&app, "1.0.0", &site.url);
    install().await.expect(0);
    assert_eq!(installed(), "tiller 1.0.0\n");
    assert!(app.exists("../user/.local/share/man/man1/tiller.1"));
    assert!(app.read("release/latest.json").contains("darwin-aarch64-app"));

    for (damage, why) in [
        ("for it in release/*.gz; do echo >> $it; done", "does not match its checksum"),
        (": > release/SHA256SUMS", "does not match its checksum"),
        ("rm release/SHA256SUMS", "cannot be downloaded"),
    ] {
        release(&app, "2.0.0", &site.url);
        app.sh(damage);
        install().await.expect(1).says(&[why, "Nothing was installed"]);
        assert_eq!(installed(), "tiller 1.0.0\n");
    }
    release(&app, "2.0.0", &site.url);
    install().await.expect(0);
    assert_eq!([installed(), app.read("../user/.local/share/tiller/config.toml")], ["tiller 2.0.0\n", "mode = 'ask'"]);
}

#[tokio::test]
async fn the_command_writes_its_completions_and_man_pages() {
    let app = App::new(Script::new()).await;
    app.write("completions", app.tiller(&["completions", "bash"]).await.expect(0).stdout);
    let complete =
        "source completions; COMP_WORDS=(tiller rew); COMP_CWORD=1; _tiller tiller rew tiller; echo ${COMPREPLY[*]}";
    assert_eq!(app.sh(&format!("bash -c '{complete}'")), "rewind\n");
    app.tiller(&["man", "pages"]).await.expect(0);
    assert!(app.read("pages/tiller-run.1").contains(r"\-\-max\-steps"));
}
