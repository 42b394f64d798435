//! Signed updates, from a release on loopback.

use axum::{Json, response::IntoResponse};
use base64::{Engine, prelude::BASE64_STANDARD};
use ring::signature::{Ed25519KeyPair, KeyPair};
use serde_json::json;
use tiller_tests::{App, Running, Site, model::Script};

/// Minisign's name for its algorithm, and a key's id.
const HEAD: &[u8] = b"Edkey-id-1";

fn encode(bytes: impl AsRef<[u8]>) -> String {
    BASE64_STANDARD.encode(bytes)
}

fn sign(key: &Ed25519KeyPair, file: &[u8], version: &str) -> String {
    let (signature, comment) = (key.sign(file), format!("timestamp:0\tfile:tiller\tversion:{version}"));
    let whole = key.sign(&[signature.as_ref(), comment.as_bytes()].concat());
    let signature = encode([HEAD, signature.as_ref()].concat());
    encode(format!("untrusted comment: test\n{signature}\ntrusted comment: {comment}\n{}\n", encode(whole)))
}

#[tokio::test]
async fn only_an_update_with_the_right_signature_is_installed() {
    let [key, other] = [1, 2].map(|seed| Ed25519KeyPair::from_seed_unchecked(&[seed; 32]).unwrap());
    let public_key =
        encode(format!("untrusted comment: test\n{}\n", encode([HEAD, key.public_key().as_ref()].concat())));
    let new = format!("\x7fELF{:100}", "new");
    let app = App::new(Script::new()).await.file("Tiller.AppImage", "old");
    let image = app.path("Tiller.AppImage").display().to_string();
    let (mut app, _display) = app.env("APPIMAGE", &image).with_display().await;
    Running::start(&mut app.desktop(&["--update"])).wait().await.expect(1).says(&["Updates are off"]);

    for (signature, is_right) in [
        (sign(&other, new.as_bytes(), "99.0.0"), false),
        (sign(&key, b"another file", "99.0.0"), false),
        (sign(&key, new.as_bytes(), "0.0.1"), false),
        (sign(&key, new.as_bytes(), "99.0.0"), true),
    ] {
        let file = new.clone();
        let site = Site::start(move |visit| {
            let url = format!("http://{}/file", visit.header("host"));
            let latest = json!({"version": "99.0.0", "url": url, "signature": signature});
            if visit.path() == "/file" { file.clone().into_response() } else { Json(latest).into_response() }
        });
        let site = site.await;
        app = app.settings(&format!("updates = {{ url = '{}/latest.json', public_key = '{public_key}' }}", site.url));
        let ran = Running::start(&mut app.desktop(&["--update"])).wait().await;
        assert_eq!(site.lines(), ["GET /latest.json", "GET /file"]);
        if is_right {
            ran.expect(0);
        } else {
            ran.expect(1).says(&["was not installed", "sign"]);
        }
        assert_eq!(app.read("Tiller.AppImage"), if is_right { &new } else { "old" });
    }
}
