//! `POST /v1/chat`, and `tiller chat`.

use std::process::Stdio;

use futures_util::future::join_all;
use reqwest::RequestBuilder;
use serde_json::{Value, json};
use tiller_tests::{
    App, Running, Server, Site,
    model::{Script, Step},
    text,
};

use super::{assert_has, each, shop};
use crate::calls;

const CHAT_TOKEN: &str = "token-for-chat";
const LENT: &str = "callers-own-0123456789";

async fn app(script: Script) -> App {
    App::new(script).await.env("TILLER_CHAT_TOKEN", CHAT_TOKEN)
}

async fn with_shop(script: Script, site: &Site) -> App {
    let entry = json!({"spec": "shop.json", "baseUrl": site.url, "token": "${KEY}"});
    app(script)
        .await
        .env("KEY", "tillers-own-key")
        .file("../tiller/shop.json", shop().to_string())
        .servers(json!({"shop": entry}))
}

fn post(server: &Server) -> RequestBuilder {
    server.client.post(format!("{}/v1/chat", server.url)).bearer_auth(CHAT_TOKEN)
}

fn say(server: &Server, name: &str, message: &str) -> RequestBuilder {
    post(server).json(&json!({"message": message, "session_id": name, "stream": false}))
}

async fn whole(request: RequestBuilder) -> (u16, Value) {
    let response = request.send().await.unwrap();
    (response.status().as_u16(), response.json().await.unwrap())
}

async fn stream(request: RequestBuilder) -> Vec<(String, Value)> {
    let body = request.send().await.unwrap().text().await.unwrap();
    let event = |frame: &str| {
        let (name, data) = frame.strip_prefix("event: ")?.split_once("\ndata: ")?;
        Some((name.into(), serde_json::from_str(data).unwrap()))
    };
    body.split("\n\n").filter_map(event).collect()
}

/// Says back every word of the conversation that starts with `#=`.
fn parrot() -> Script {
    let repeat = |request: &tiller_tests::model::Request| {
        let said = request.text();
        Step::say(said.split_whitespace().filter_map(|word| word.strip_prefix("#=")).collect::<Vec<_>>().join(" "))
    };
    Script::new().compute(repeat).forever()
}

#[tokio::test]
#[cfg_attr(windows, ignore = "needs Unix's signals or `ps`")]
async fn conversations_last_and_never_see_each_other() {
    let app = app(parrot()).await;
    let server = app.serve().await;
    let names = ["a", "A", "../a", "顾客 17", "'; DROP TABLE sessions; --"];
    join_all(names.iter().enumerate().map(|(it, name)| whole(say(&server, name, &format!("#={it}"))))).await;
    server.process.signal("TERM").await;

    let server = app.serve().await;
    for (index, name) in names.iter().enumerate() {
        let expected = json!({"session_id": name, "message": format!("{index} again"), "status": "done"});
        assert_eq!(whole(say(&server, name, "#=again")).await, (200, expected));
    }
    let by_header = post(&server).header("X-Session-Id", "a").json(&json!({"message": "#=more", "stream": false}));
    assert_eq!(whole(by_header).await.1["message"], "0 again more");
    let (one, other) = tokio::join!(whole(say(&server, "b", "#=x")), whole(say(&server, "b", "#=x")));
    assert_eq!(text(&one.1["message"]).len() + text(&other.1["message"]).len(), "x".len() + "x x".len());
    assert_eq!(app.model.count(), 13);

    let mut command = app.command(&["chat", "--session", "a", "--base-url", &app.model.base_url(), "--model", "m"]);
    let mut terminal = Running::start(command.stdin(Stdio::piped()));
    terminal.write("#=typed\n").await;
    assert_eq!(terminal.wait().await.expect(0).stdout, "0 again more typed\n");
}

#[tokio::test]
async fn it_streams_and_the_callers_token_serves_that_call_alone() {
    let site = Site::start(|visit| format!("for {}", visit.header("x-key"))).await;
    let read = || calls([("mcp__shop__getOrder", json!({"id": 1}))]);
    let app = with_shop(read(), &site).await;
    let server = app.serve().await;
    let request = post(&server).header("X-Downstream-Authorization", format!("Bearer {LENT}"));
    let events = stream(request.json(&json!({"message": "Look", "session_id": "a"}))).await;
    let mut names: Vec<_> = events.iter().map(|(name, _)| name.as_str()).collect();
    names.dedup();
    assert_eq!(names, ["tool_call", "tool_result", "text_delta", "turn_complete"]);
    assert_eq!(events[1].1["output"], "for [redacted]");
    assert_eq!(events.iter().filter_map(|(_, data)| data["text"].as_str()).collect::<String>(), "Done");

    app.model.then(read());
    whole(say(&server, "a", "Again")).await;
    assert_eq!(site.visits().iter().map(|it| it.header("x-key")).collect::<Vec<_>>(), [LENT, "tillers-own-key"]);
    assert_eq!(app.sh(&format!("grep -rl {LENT} .. || true")), "");
}

#[tokio::test]
async fn a_write_waits_in_the_inbox_where_the_chat_token_cannot_answer() {
    let site = Site::start(|_| "saved").await;
    let write = || calls([("mcp__shop__putOrder", json!({"id": 1, "body": {}}))]);
    let app = with_shop(write(), &site).await;
    let server = app.serve().await;
    let (_, told) = whole(say(&server, "a", "Save").header("X-Downstream-Authorization", LENT)).await;
    assert_eq!(told["status"], "waiting");
    assert_has(text(&told["message"]), &["Inbox"]);
    assert_eq!(whole(say(&server, "a", "Well?")).await.0, 409);
    let answer = json!({"item": told["waiting_for"]["item"], "answer": {"kind": "allow"}});
    let own = server.client.post(format!("{}/api/inbox/answer", server.url)).bearer_auth(CHAT_TOKEN).json(&answer);
    assert_eq!((whole(own).await.0, site.visits().len()), (401, 0));

    let session = each(&server.call("inbox/list", json!({})).await, "session").remove(0);
    server.call("inbox/answer", answer).await;
    server.until(&session, "done").await;
    assert_eq!(site.visits()[0].header("x-key"), LENT);

    // A restart loses the caller's token, and Tiller's own must not take its place.
    app.model.then(write());
    whole(say(&server, "a", "Save").header("X-Downstream-Authorization", LENT)).await;
    server.process.kill().await;
    let item = each(&app.api("inbox/list", json!({})).await, "id").remove(0);
    app.tiller(&["approve", &item]).await.expect(0);
    app.run(&["--resume", &session]).await.expect(0);
    assert_eq!(site.visits().len(), 1);
    assert_has(app.model.last_request().last_text(), &["token is not kept"]);
}

#[tokio::test]
async fn phases_plan_execute_and_review_and_only_the_second_may_write() {
    let site = Site::start(|_| "saved").await;
    let write = |script: Script, id: &str| script.call(id, "mcp__shop__putOrder", json!({"id": id})).say(id);
    let script = ["plan", "execute", "review"].into_iter().fold(Script::new(), write);
    let app = with_shop(script, &site).await.settings("connectors.shop.tools.putOrder = 'allow'");
    let server = app.serve().await;
    let events = stream(post(&server).json(&json!({"message": "Save", "phases": true}))).await;
    let phases: Vec<_> = events.iter().filter_map(|(_, data)| data["phase"].as_str()).collect();
    assert_eq!(phases, ["plan", "execute", "review"]);
    assert_eq!(events.last().unwrap().1["message"], "review");
    assert_eq!(site.lines(), ["PUT /orders/execute"]);
}

#[tokio::test]
async fn bad_requests_are_refused_with_the_cause() {
    let app = app(Script::new().fail(400, "No such model").forever()).await.settings("chat.requests_per_minute = 7");
    let server = app.serve().await;
    for (request, status, why) in [
        (server.client.post(format!("{}/v1/chat", server.url)).bearer_auth("wrong"), 401, "token"),
        (post(&server).body("hello"), 400, "must be JSON"),
        (post(&server).json(&json!({"text": "hi"})), 400, "`message`"),
        (say(&server, "a", " "), 400, "empty"),
        (say(&server, "a", "hi").header("X-Session-Id", "b"), 400, "differ"),
        (say(&server, "a", &"x".repeat(1 << 20)), 413, "1 MB"),
        (say(&server, "a", "hi"), 502, "No such model"),
    ] {
        let (got, error) = whole(request).await;
        assert!(got == status && text(&error["message"]).contains(why), "{got} {error}");
    }
    assert_eq!(stream(post(&server).json(&json!({"message": "hi"}))).await.pop().unwrap().0, "error");
    let limited = say(&server, "a", "hi").send().await.unwrap();
    assert!(limited.status() == 429 && limited.headers().contains_key("retry-after"));

    assert_has(
        server.client.get(format!("{}/docs", server.url)).send().await.unwrap().text().await.unwrap(),
        &["/v1/chat"],
    );
    let own = app.json(&["openapi", "tools", &format!("{}/docs/openapi.json", server.url)]).await;
    assert_has(own.to_string(), &["POST /v1/chat", "session_id"]);
}
