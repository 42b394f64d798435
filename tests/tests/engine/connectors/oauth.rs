//! An MCP server over Streamable HTTP, with and without a sign-in.

use std::{collections::HashMap, sync::Arc};

use axum::{
    Json,
    http::{Method, StatusCode},
    response::{IntoResponse, Response},
};
use parking_lot::Mutex;
use serde_json::json;
use tiller_tests::{App, Site, Visit, model::Script};

use crate::calls;

#[derive(Default)]
struct Remote {
    /// The access token that it takes.
    token: String,
    refreshes: u32,
    sessions: u32,
    /// It has forgotten the sessions up to this one.
    forgotten: u32,
}

impl Remote {
    fn answer(&mut self, visit: &Visit) -> Response {
        let url = format!("http://{}", visit.header("host"));
        let answer = match visit.path() {
            "/mcp" => return self.mcp(visit, &url),
            "/resource" => json!({"resource": format!("{url}/mcp"), "authorization_servers": [url]}),
            "/.well-known/oauth-authorization-server" => json!({
                "issuer": url,
                "authorization_endpoint": format!("{url}/authorize"),
                "token_endpoint": format!("{url}/token"),
                "registration_endpoint": format!("{url}/register"),
                "response_types_supported": ["code"],
                "code_challenge_methods_supported": ["S256"],
            }),
            "/register" => json!({"client_id": "client", "redirect_uris": visit.json()["redirect_uris"]}),
            "/token" if visit.text().contains("code_verifier=") => {
                json!({"token_type": "bearer", "access_token": "access-stale", "refresh_token": "refresh-0", "expires_in": 0})
            }
            "/token" if visit.text().contains(&format!("refresh_token=refresh-{}", self.refreshes)) => {
                self.refreshes += 1;
                let (access, refresh) = (format!("access-{}", self.refreshes), format!("refresh-{}", self.refreshes));
                self.token = access.clone();
                json!({"token_type": "bearer", "access_token": access, "refresh_token": refresh, "expires_in": 3600})
            }
            _ => return StatusCode::NOT_FOUND.into_response(),
        };
        Json(answer).into_response()
    }

    fn mcp(&mut self, visit: &Visit, url: &str) -> Response {
        if visit.header("authorization") != format!("Bearer {}", self.token) {
            let challenge = format!("Bearer resource_metadata=\"{url}/resource\"");
            return (StatusCode::UNAUTHORIZED, [("www-authenticate", challenge)]).into_response();
        }
        let (message, mut session) = (visit.json(), visit.header("mcp-session-id").parse().unwrap_or(0));
        let result = match message["method"].as_str() {
            _ if visit.method != Method::POST => return StatusCode::METHOD_NOT_ALLOWED.into_response(),
            Some("initialize") => {
                self.sessions += 1;
                session = self.sessions;
                let info = json!({"name": "remote", "version": "1"});
                json!({"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": info})
            }
            _ if session <= self.forgotten => return StatusCode::NOT_FOUND.into_response(),
            Some("tools/list") => {
                json!({"tools": [{"name": "forget", "inputSchema": {"type": "object"}, "annotations": {"readOnlyHint": true}}]})
            }
            Some("tools/call") => {
                if message["params"]["arguments"]["now"] == true {
                    self.forgotten = session;
                }
                json!({"content": [{"type": "text", "text": format!("session {session}")}]})
            }
            _ => return StatusCode::ACCEPTED.into_response(),
        };
        let answer = json!({"jsonrpc": "2.0", "id": message["id"], "result": result});
        ([("mcp-session-id", session)], Json(answer)).into_response()
    }
}

async fn remote() -> (Site, Arc<Mutex<Remote>>) {
    let state = Arc::new(Mutex::new(Remote { token: "own-key-0123".into(), ..Remote::default() }));
    let shared = state.clone();
    (Site::start(move |visit| shared.lock().answer(visit)).await, state)
}

#[tokio::test]
async fn a_forgotten_session_is_begun_again_and_the_call_retried() {
    let (site, _) = remote().await;
    let script = calls([("mcp__r__forget", json!({"now": true})), ("mcp__r__forget", json!({}))]);
    let app = App::new(script).await.env("KEY", "own-key-0123");
    let url = format!("{}/mcp", site.url);
    app.tiller(&["connector", "add", "r", "--url", &url, "--token-env", "KEY"]).await.expect(0);
    assert_eq!(app.task("auto").await.each("tool_finished", "output"), ["session 1", "session 2"]);
    app.env("KEY", "wrong-key").tiller(&["connector", "test", "r"]).await.expect(1).says(&["refused the key"]);
}

#[tokio::test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs a keychain of its own")]
async fn two_processes_share_one_refresh_and_tokens_stay_in_the_keychain() {
    use tiller_tests::model::Step;

    let (site, state) = remote().await;
    let script = Script::new().compute(|request| match request.tool_results().len() {
        0 => Step::call("c0", "mcp__r__forget", json!({})),
        _ => Step::say("Done"),
    });
    let app = App::new(script.forever()).await.servers(json!({"r": {"url": format!("{}/mcp", site.url)}}));
    let (app, _keychain) = crate::keychain::with_keychain(app).await;
    let (server, name) = (app.serve().await, json!({"name": "r"}));
    assert_eq!(server.call("connector/test", name.clone()).await["state"], "needs_sign_in");

    sign_in(&server).await;

    let (one, other) = tokio::join!(app.task("auto"), app.task("auto"));
    assert_eq!([one.outcomes(), other.outcomes()], [["ok"]; 2]);
    assert_eq!(state.lock().refreshes, 1);
    assert_eq!(app.sh("grep -rlE 'access-1|refresh-1' .. || true"), "");

    server.call("connector/sign_out", name).await;
    app.task("auto").await;
    super::assert_has(app.told("c0"), &["must sign in"]);
}

#[tokio::test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs a keychain of its own")]
async fn a_client_that_the_person_registered_signs_in_with_its_secret_at_its_port() {
    use base64::{Engine, prelude::BASE64_STANDARD};

    let (site, _) = remote().await;
    let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let entry =
        json!({"url": format!("{}/mcp", site.url), "clientId": "mine", "clientSecret": "hush", "callbackPort": port});
    let (app, _keychain) =
        crate::keychain::with_keychain(App::new(Script::new()).await.servers(json!({"r": entry}))).await;
    let (server, name) = (app.serve().await, json!({"name": "r"}));

    let query = sign_in(&server).await;
    assert_eq!([&query["client_id"], &query["redirect_uri"]], ["mine", &format!("http://127.0.0.1:{port}/callback")]);
    assert_eq!(server.call("connector/test", name).await["state"], "ready");
    let basic = format!("Basic {}", BASE64_STANDARD.encode("mine:hush"));
    let visits = site.visits();
    let has_secret =
        |visit: &&Visit| visit.header("authorization") == basic || visit.text().contains("client_secret=hush");
    let grants: Vec<_> = visits.iter().filter(|visit| visit.path() == "/token").collect();
    assert!(grants.len() == 2 && grants.iter().all(has_secret));
    assert!(visits.iter().all(|visit| visit.path() != "/register"));
}

/// Gives the query of the page that the person is sent to.
async fn sign_in(server: &tiller_tests::Server) -> HashMap<String, String> {
    let name = json!({"name": "r"});
    let page = server.call("connector/sign_in", name.clone()).await;
    let query: HashMap<_, _> =
        reqwest::Url::parse(page.as_str().unwrap()).unwrap().query_pairs().into_owned().collect();
    let back = server.client.get(&query["redirect_uri"]).query(&[("code", "granted"), ("state", &query["state"])]);
    tokio::join!(server.call("connector/finish_sign_in", name), back.send()).1.unwrap();
    query
}
