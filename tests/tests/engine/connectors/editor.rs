//! `tiller acp`, driven as an editor would.

use serde_json::{Value, json};
use tiller_tests::{
    App, Peer,
    model::{Ending, Script},
    peer,
};

use super::assert_has;
use crate::{apply_patch::patch, calls};

async fn connect(app: &App) -> Peer {
    let mut editor = Peer::start(app.command(&["acp", "--base-url", &app.model.base_url(), "--model", "m"]));
    assert_eq!(editor.ask("initialize", json!({"protocolVersion": 1})).await["result"]["protocolVersion"], 1);
    editor
}

async fn begin(editor: &mut Peer, app: &App, servers: Value) -> Value {
    editor.ask("session/new", json!({"cwd": app.workspace(), "mcpServers": servers})).await["result"]["sessionId"]
        .take()
}

fn prompt(session: &Value) -> Value {
    json!({"sessionId": session, "prompt": [{"type": "text", "text": "Go on"}]})
}

fn said(editor: &Peer, kind: &str) -> String {
    let chunks = editor.heard.iter().map(|it| &it["update"]).filter(|update| update["sessionUpdate"] == kind);
    chunks.filter_map(|update| update["content"]["text"].as_str()).collect()
}

#[tokio::test]
async fn an_editor_prompts_permits_brings_a_server_and_comes_back() {
    let script = calls([
        ("mcp__own__variable", json!({"name": "WORD"})),
        ("write", json!({"path": "a.txt", "content": "north"})),
    ]);
    let app = App::new(script).await;
    let mut editor = connect(&app).await;
    let own = json!({"name": "own", "command": "python3", "args": [peer("mcp_server")], "env": [{"name": "WORD", "value": "hi"}]});
    let session = begin(&mut editor, &app, json!([own])).await;
    editor.ask("session/set_mode", json!({"sessionId": session, "modeId": "ask"})).await;

    let asked = editor.ask("session/prompt", prompt(&session)).await;
    assert_has(asked.to_string(), &["session/request_permission", r#""type":"diff""#, r#""newText":"north"#]);
    assert!(!app.exists("a.txt"));
    editor
        .send(json!({"id": asked["id"], "result": {"outcome": {"outcome": "selected", "optionId": "allow_once"}}}))
        .await;
    assert_eq!(editor.next().await["result"]["stopReason"], "end_turn");
    assert_eq!([app.read("a.txt"), app.told("c0"), said(&editor, "agent_message_chunk")], ["north", "hi", "Done"]);
    editor.hang_up().await.expect(0);

    let mut editor = connect(&app).await;
    editor.ask("session/load", json!({"sessionId": session, "cwd": app.workspace(), "mcpServers": []})).await;
    assert_eq!([said(&editor, "user_message_chunk"), said(&editor, "agent_message_chunk")], ["Go on", "Done"]);
}

#[tokio::test]
async fn an_editor_is_shown_each_file_of_a_patch() {
    let app = App::new(calls([patch("*** Add File: a\n+north\n*** Delete File: b")])).await.file("b", "");
    let mut editor = connect(&app).await;
    let session = begin(&mut editor, &app, json!([])).await;
    editor.ask("session/set_mode", json!({"sessionId": session, "modeId": "ask"})).await;
    let asked = editor.ask("session/prompt", prompt(&session)).await;
    let diffs = [r#"a","newText":"north\n""#, "Deletes "];
    assert_has(asked.to_string(), &diffs);
    let allow = json!({"outcome": {"outcome": "selected", "optionId": "allow_once"}});
    editor.send(json!({"id": asked["id"], "result": allow})).await;
    assert_eq!(editor.next().await["result"]["stopReason"], "end_turn");
    assert_has(json!(editor.heard).to_string(), &[&diffs[..], &["apply_patch a, b", "locations"]].concat());
}

#[tokio::test]
async fn an_editor_cancels_and_is_told_of_bad_requests() {
    let app = App::new(Script::new().say("Thinking").held()).await;
    let mut editor = connect(&app).await;
    assert_has(editor.ask("session/prompt", prompt(&json!("none"))).await["error"].to_string(), &["none"]);
    let gone = editor.ask("session/new", json!({"cwd": app.path("gone"), "mcpServers": []})).await;
    assert_has(gone["error"].to_string(), &["does not exist"]);

    let session = begin(&mut editor, &app, json!([])).await;
    editor.send(json!({"id": "long", "method": "session/prompt", "params": prompt(&session)})).await;
    app.model.wait_for_request(0).await;
    editor.send(json!({"method": "session/cancel", "params": {"sessionId": session}})).await;
    assert_eq!(editor.next().await["result"]["stopReason"], "cancelled");
}

#[tokio::test]
async fn a_session_keeps_its_editors_server_while_another_session_has_none() {
    let app = App::new(Script::new()).await;
    let mut editor = connect(&app).await;
    let line = format!("echo >> starts.txt; exec python3 '{}'", peer("mcp_server"));
    let own = json!({"name": "own", "command": "sh", "args": ["-c", line], "env": []});
    let with_server = begin(&mut editor, &app, json!([own])).await;
    let without = begin(&mut editor, &app, json!([])).await;
    for session in [&with_server, &without, &with_server] {
        app.model.then(calls([("mcp__own__echo", json!({}))]));
        assert_eq!(editor.ask("session/prompt", prompt(session)).await["result"]["stopReason"], "end_turn");
    }
    assert_eq!([app.told("c0"), app.read("starts.txt")], ["echo got {}", "\n"]);
}

#[tokio::test]
async fn an_editor_hears_reasoning_and_why_a_reply_ended_and_gets_attachments_back() {
    let script = Script::new().say("So far").reasoning("Let me see.").length().say("Sure").ending(Ending::Refusal);
    let app = App::new(script).await;
    let mut editor = connect(&app).await;
    let session = begin(&mut editor, &app, json!([])).await;
    let pixel = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJggg==";
    let file = json!({"type": "resource", "resource": {"uri": "file:///notes.txt", "text": "north"}});
    let blocks = json!([{"type": "image", "mimeType": "image/png", "data": pixel}, file]);
    let cut = editor.ask("session/prompt", json!({"sessionId": session, "prompt": blocks})).await;
    assert_eq!(cut["result"]["stopReason"], "max_tokens");
    assert!(said(&editor, "agent_thought_chunk").starts_with("Let me see."));
    assert_eq!(editor.ask("session/prompt", prompt(&session)).await["result"]["stopReason"], "refusal");
    editor.hang_up().await.expect(0);

    let mut editor = connect(&app).await;
    editor.ask("session/load", json!({"sessionId": session, "cwd": app.workspace(), "mcpServers": []})).await;
    assert_has(json!(editor.heard).to_string(), &[pixel, "notes.txt", "north", "Let me see."]);
}
