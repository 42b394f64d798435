//! OpenAPI services that want more than a ready token: OAuth's client credentials, and mutual TLS.

use std::sync::{
    Arc,
    atomic::{AtomicU32, Ordering::SeqCst},
};

use axum::http::StatusCode;
use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};
use tiller_tests::{App, Peer, Running, Site, model::Script, peer};

use super::{assert_has, shop};
use crate::calls;

const SECRET: &str = "the+client's secret";

/// It would take a key too, which must not get the client's secret.
fn shop_with_oauth() -> Value {
    let mut spec = shop();
    spec["security"] = json!([{"key": []}, {"oauth": []}]);
    spec["components"]["securitySchemes"]["oauth"] = json!({"type": "oauth2"});
    spec
}

/// Its tokens are numbered from 1.
async fn issuer(seconds: u32) -> Site {
    let issued = AtomicU32::new(1);
    let token = move || format!("token-number-{}", issued.fetch_add(1, SeqCst));
    Site::start(move |_| json!({"access_token": token(), "expires_in": seconds}).to_string()).await
}

async fn serve(api: &Site, issuer: &Site) -> (App, Peer) {
    let app = App::new(Script::new()).await.file("shop.json", shop_with_oauth().to_string()).env("SECRET", SECRET);
    let start = ["openapi", "serve", "shop.json", "--base-url", &api.url, "--token-env", "SECRET"];
    let oauth = ["--token-url", &issuer.url, "--client-id", "till", "--scope", "orders stock"];
    let peer = Peer::mcp(app.command(&[&start[..], &oauth].concat())).await;
    (app, peer)
}

fn bearers(site: &Site) -> Vec<String> {
    site.visits().iter().map(|it| it.header("authorization").replace("Bearer token-number-", "")).collect()
}

#[tokio::test]
async fn a_token_is_obtained_when_first_needed_and_kept_and_neither_it_nor_the_secret_is_seen() {
    let (api, issuer) =
        (Site::start(|visit| format!("For {}", visit.header("authorization"))).await, issuer(3600).await);
    let order = || ("mcp__shop__getOrder", json!({"id": 1}));
    let app = App::new(calls([("mcp__shop__status", json!({})), order(), order()])).await;
    let app = app.file("shop.json", shop_with_oauth().to_string()).env("SECRET", SECRET);
    let add = ["connector", "add", "shop", "--spec", "shop.json", "--base-url", &api.url, "--token-env", "SECRET"];
    app.tiller(&[&add[..], &["--token-url", &issuer.url]].concat()).await.expect(2).says(&["--client-id"]);
    app.tiller(&[&add[..], &["--token-url", &issuer.url, "--client-id", "till"]].concat()).await.expect(0);
    assert_has(app.tiller(&["connector", "list"]).await.stdout, &[&issuer.url, "client: till"]);

    let ran = app.task("auto").await;
    assert_eq!(ran.each("tool_finished", "output"), ["For", "For Bearer [redacted]", "For Bearer [redacted]"]);
    assert_eq!(bearers(&api), ["", "1", "1"]);
    assert!(api.visits().iter().all(|visit| visit.header("x-key").is_empty()));
    let [asked] = &issuer.visits()[..] else { panic!("{:?}", issuer.lines()) };
    let pair = BASE64_STANDARD.encode("till:the%2Bclient%27s+secret");
    assert_eq!(
        [&asked.text(), asked.header("authorization")],
        ["grant_type=client_credentials", &format!("Basic {pair}")]
    );
    assert_eq!(app.sh("grep -rl -e token-number -e 's secret' .. || true"), "");
}

#[tokio::test]
async fn a_token_that_runs_out_is_replaced_before_it_is_used() {
    let (api, issuer) = (Site::start(|_| "ok").await, issuer(1).await);
    let (_app, mut peer) = serve(&api, &issuer).await;
    for id in [1, 2] {
        peer.call("getOrder", json!({"id": id})).await;
    }
    assert_eq!(bearers(&api), ["1", "2"]);
    assert_eq!(issuer.visits()[0].text(), "grant_type=client_credentials&scope=orders+stock");
}

#[tokio::test]
async fn a_token_that_is_refused_is_replaced_once() {
    let refusals = Arc::new(AtomicU32::new(1));
    let left = refusals.clone();
    let api = Site::start(move |_| match left.fetch_update(SeqCst, SeqCst, |left| left.checked_sub(1)) {
        Ok(_) => StatusCode::UNAUTHORIZED,
        Err(_) => StatusCode::NO_CONTENT,
    });
    let (api, issuer) = (api.await, issuer(3600).await);
    let (_app, mut peer) = serve(&api, &issuer).await;
    assert_eq!(peer.call("putOrder", json!({"id": 1})).await, (false, "HTTP 204 No Content".into()));
    refusals.store(9, SeqCst);
    assert_eq!(peer.call("putOrder", json!({"id": 1})).await, (true, "HTTP 401 Unauthorized".into()));
    assert_eq!(bearers(&api), ["1", "2", "2", "3"]);
}

#[tokio::test]
async fn a_client_that_is_refused_is_told_why_without_its_secret() {
    let api = Site::start(|_| "ok").await;
    let echo = |visit: &tiller_tests::Visit| {
        format!("{} invalid_client: {SECRET} in {}", "x".repeat(222), visit.header("authorization"))
    };
    let issuer = Site::start(move |visit| (StatusCode::UNAUTHORIZED, echo(visit))).await;
    let (_app, mut peer) = serve(&api, &issuer).await;
    let (is_error, text) = peer.call("getOrder", json!({"id": 1})).await;
    assert_has(text, &[&issuer.url, "invalid_client: [redacted] in Basic [redacted]"]);
    assert!(is_error && api.visits().is_empty());
}

#[tokio::test]
async fn half_an_oauth_client_is_refused_so_that_its_secret_is_never_sent_as_a_token() {
    let api = Site::start(|_| "ok").await;
    let app = App::new(Script::new()).await.file("shop.json", shop_with_oauth().to_string()).env("SECRET", SECRET);
    let client = ["--token-env", "SECRET", "--client-id", "till"];
    let for_mcp = ["connector", "add", "shop", "--url", &api.url, "--token-url", &api.url];
    app.tiller(&[&for_mcp[..], &client].concat()).await.expect(2).says(&["--token-url"]);
    let serve = ["openapi", "serve", "shop.json", "--base-url", &api.url];
    app.tiller(&[&serve[..], &client].concat()).await.expect(2).says(&["needs a token URL"]);

    let spec = app.path("shop.json");
    let app = app.servers(json!({
        "unset": {"spec": spec, "baseUrl": api.url, "token": "${SECRET}", "clientId": "till", "tokenUrl": "${NONE:-}"},
        "mcp": {"url": api.url, "tokenUrl": api.url},
    }));
    app.tiller(&["connector", "test", "unset"]).await.expect(1).says(&["needs a token URL"]);
    assert_has(app.json(&["connector", "list"]).await["problems"].to_string(), &["only for an OpenAPI service"]);
    assert!(api.visits().is_empty());
}

#[tokio::test]
async fn a_service_that_wants_a_certificate_gets_it_beside_its_key() {
    let mut spec = shop();
    spec["security"] = json!([{"key": [], "certificate": []}]);
    spec["components"]["securitySchemes"]["certificate"] = json!({"type": "mutualTLS"});
    let app = App::new(Script::new()).await.file("shop.json", spec.to_string()).env("KEY", "shop-key-0123456789");
    app.sh("new='openssl req -x509 -nodes -days 1 -newkey ec -pkeyopt ec_paramgen_curve:P-256'
        $new -subj /CN=authority -keyout authority.key -out authority.crt
        for name in server client; do
            $new -subj /CN=$name -CA authority.crt -CAkey authority.key -keyout key -out crt \\
                -addext basicConstraints=CA:FALSE -addext subjectAltName=IP:127.0.0.1
            cat crt key > $name.pem
        done");
    let authority = app.path("authority.crt").display().to_string();
    let app = app.env("SSL_CERT_FILE", &authority);
    let mut server = Running::start(app.program("python3").arg(peer("mutual_tls")));
    let url = format!("https://127.0.0.1:{}", server.line().await.unwrap());

    let start = ["openapi", "serve", "shop.json", "--base-url", &url, "--token-env", "KEY"];
    let showing = |file| [&start[..], &["--certificate", file]].concat();
    let order =
        async |arguments: &[&str]| Peer::mcp(app.command(arguments)).await.call("getOrder", json!({"id": 1})).await;
    assert!(order(&start).await.0);
    assert_eq!(order(&showing("client.pem")).await, (false, "client with [redacted]".into()));
    app.tiller(&showing("authority.crt")).await.expect(2).says(&["authority.crt", "its private key"]);

    let entry = json!({"spec": app.path("shop.json"), "baseUrl": url, "token": "${KEY}", "certificate": app.path("client.pem")});
    let app = app.servers(json!({"shop": entry}));
    app.model.then(calls([("mcp__shop__getOrder", json!({"id": 1}))]));
    assert_eq!(app.task("auto").await.each("tool_finished", "output"), ["client with [redacted]"]);
}
