//! What an OpenAPI service is sent, and what comes back.

use axum::{
    http::StatusCode,
    response::{IntoResponse, Redirect},
};
use serde_json::{Value, json};
use tiller_tests::{App, Peer, Site, model::Script};

use super::{assert_has, each, shop};
use crate::calls;

const KEY: &str = "shop-key-0123456789";

async fn serve(spec: Value, site: &Site) -> (App, Peer) {
    let app = App::new(Script::new()).await.file("spec.json", spec.to_string()).env("KEY", KEY);
    let base = format!("{}/v2", site.url);
    let peer =
        Peer::mcp(app.command(&["openapi", "serve", "spec.json", "--base-url", &base, "--token-env", "KEY"])).await;
    (app, peer)
}

#[tokio::test]
async fn a_read_runs_and_a_write_shows_its_request_and_the_key_stays_unseen() {
    let site = Site::start(|visit| match visit.path() {
        "/orders/9" => (StatusCode::FORBIDDEN, format!("{} may not see it", visit.header("x-key"))),
        _ => (StatusCode::OK, "fine".into()),
    });
    let site = site.await;
    let script = calls([
        ("mcp__shop__status", json!({})),
        ("mcp__shop__getOrder", json!({"id": 9})),
        ("mcp__shop__putOrder", json!({"id": 7, "body": {"note": "late"}})),
    ]);
    let app = App::new(script).await.file("shop.json", shop().to_string()).env("KEY", KEY);
    let add = ["connector", "add", "shop", "--spec", "shop.json", "--base-url", &site.url, "--token-env", "KEY"];
    app.tiller(&add).await.expect(0);
    let stopped = app.run(&["--task", "Go"]).await.expect(3);
    assert_eq!(stopped.each("tool_finished", "output"), ["fine", "HTTP 403 Forbidden\n[redacted] may not see it"]);
    assert_eq!(stopped.outcomes(), ["ok", "error"]);
    let shown = format!(
        "PUT {}/orders/7\ncontent-type: application/json\nX-Key: [the credential]\n\n{{\"note\":\"late\"}}",
        site.url
    );
    assert_eq!(stopped.all("approval_requested")[0]["action"]["request"], shown);
    assert_eq!(site.visits().len(), 2);

    app.tiller(&["approve", &stopped.approval()]).await.expect(0);
    app.run(&["--resume", &stopped.session()]).await.expect(0);
    let visits = site.visits();
    assert_eq!(visits.iter().map(|it| it.header("x-key")).collect::<Vec<_>>(), ["", KEY, KEY]);
    assert_eq!(visits[2].json(), json!({"note": "late"}));
    assert!(visits.iter().all(|it| it.header("authorization").is_empty()));
    assert!(app.model.requests().iter().all(|request| !request.text().contains(KEY)));
    assert_eq!(app.sh(&format!("grep -rl {KEY} .. || true")), "");
}

#[tokio::test]
async fn arguments_stay_data() {
    let site = Site::start(|_| StatusCode::NO_CONTENT).await;
    let (_app, mut peer) = serve(shop(), &site).await;
    let tools = peer.ask("tools/list", json!({})).await["result"]["tools"].take();
    assert_eq!(each(&tools, "name"), ["getOrder", "putOrder", "status"]);
    assert_eq!([0, 1].map(|it| tools[it]["annotations"]["readOnlyHint"].clone()), [true, false]);

    let sent = peer.call("getOrder", json!({"id": "../a/b?c#{q}", "q": "x&admin=1 é"})).await;
    assert_eq!(sent, (false, "HTTP 204 No Content".into()));
    for (arguments, why) in [
        (json!({"id": ".."}), "cannot be `.` or `..`"),
        (json!({"id": ""}), "is empty"),
        (json!({}), "`id` is required"),
        (json!({"id": 1, "X-Key": "mine"}), "no argument `X-Key`"),
        (json!({"id": 1, "X-Note": "a\r\nHost: other"}), "line break"),
    ] {
        let (is_error, text) = peer.call("getOrder", arguments).await;
        assert!(is_error && text.contains(why), "{text}");
    }
    assert_eq!(site.lines(), ["GET /v2/orders/..%2Fa%2Fb%3Fc%23%7Bq%7D?q=x%26admin%3D1%20%C3%A9"]);
    assert_has(peer.ask("tools/call", json!({"name": "nope"})).await["error"].to_string(), &["Unknown tool"]);
    peer.hang_up().await.expect(0);
}

#[tokio::test]
async fn the_key_follows_no_redirect_to_another_origin_and_a_reply_is_bounded() {
    let other = Site::start(|_| "elsewhere").await;
    let away = other.url.clone();
    let site = Site::start(move |visit| match visit.path() {
        "/v2/orders/away" => Redirect::temporary(&away).into_response(),
        "/v2/orders/near" => Redirect::temporary("/v2/orders/big").into_response(),
        _ => "x".repeat(2 << 20).into_response(),
    });
    let site = site.await;
    let (_app, mut peer) = serve(shop(), &site).await;
    assert_has(peer.call("getOrder", json!({"id": "away"})).await.1, &["HTTP 307", &other.url]);
    assert!(other.visits().is_empty());
    let (_, big) = peer.call("getOrder", json!({"id": "near"})).await;
    assert!(big.len() < 300_000 && big.ends_with("cut off at 256 KB. Ask for less.]"));
}

#[tokio::test]
async fn swagger_sends_bodies_forms_files_and_each_kind_of_credential() {
    let post = |id: &str, scheme: &str, parameters: Value| json!({"post": {"operationId": id, "security": [{scheme: []}], "parameters": parameters}});
    let field = |name: &str, kind: &str| json!({"name": name, "in": "formData", "type": kind});
    let owned = json!({"type": "object", "properties": {"owner": {"type": "string"}}});
    let spec = json!({
        "swagger": "2.0",
        "basePath": "/replaced",
        "securityDefinitions": {
            "query": {"type": "apiKey", "in": "query", "name": "key"}, "oauth": {"type": "oauth2"}, "basic": {"type": "basic"},
        },
        "paths": {
            "/json/{owner}?beta=true": post("json", "query", json!([
                {"name": "payload", "in": "body", "schema": owned}, {"name": "ids", "in": "query", "type": "array"},
            ])),
            "/form": post("form", "oauth", json!([field("name", "string")])),
            "/file": post("file", "basic", json!([field("photo", "file")])),
        },
    });
    let site = Site::start(|_| "ok").await;
    let (_app, mut peer) = serve(spec, &site).await;
    peer.call("json", json!({"owner": "a", "ids": [1, 2], "body": {"owner": "b"}})).await;
    peer.call("form", json!({"body": {"name": "a&b"}})).await;
    peer.call("file", json!({"body": {"photo": "data:text/plain;name=a.txt;base64,aGVsbG8="}})).await;
    let [json, form, file] = &site.visits()[..] else { panic!("{:?}", site.lines()) };
    assert_eq!(
        (json.uri.to_string(), json.json()),
        (format!("/v2/json/a?beta=true&ids=1,2&key={KEY}"), json!({"owner": "b"}))
    );
    assert_eq!([&form.text(), form.header("authorization")], ["name=a%26b", &format!("Bearer {KEY}")]);
    assert_has(file.text(), &["name=\"photo\"; filename=\"a.txt\"", "\r\n\r\nhello\r\n"]);
    assert!(file.header("authorization").starts_with("Basic "));
}
