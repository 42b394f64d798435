//! What was allowed to a connector does not pass to another of its name.

use serde_json::{Value, json};
use tiller_tests::{App, Ran, model::Script, peer};

use super::{assert_has, mock};
use crate::calls;

const ALLOWED: &str = "[connectors.m.tools]\nsave = 'allow'\ndie = 'deny'\n";

async fn save(app: &App) -> Ran {
    app.model.then(calls([("mcp__m__save", json!({}))]));
    app.run(&["--task", "Go", "--trust"]).await
}

/// The person has answered "always" to `save`.
async fn allowed_by_a_rule() -> App {
    let script = Script::new().call("c", "mcp__m__save", json!({}));
    let app = App::new(script).await.servers(json!({"m": mock(&[])}));
    let asked = app.run(&["--task", "Go"]).await.expect(3);
    app.tiller(&["approve", &asked.approval(), "--always"]).await.expect(0);
    save(&app).await.expect(0);
    app
}

fn with(mut entry: Value, key: &str, value: Value) -> Value {
    entry[key] = value;
    entry
}

#[tokio::test]
async fn a_connector_that_is_removed_takes_along_what_allowed_it_and_leaves_what_denied_it() {
    let app = allowed_by_a_rule().await.settings(ALLOWED);
    app.tiller(&["connector", "remove", "m"]).await.expect(0);
    app.tiller(&["connector", "add", "m", "--", "python3", &peer("mcp_server")]).await.expect(0);
    save(&app).await.expect(3);
    assert_eq!(app.api("rule/list", Value::Null).await, json!([]));
    assert_eq!(app.read("../tiller/config.toml"), "[connectors.m.tools]\ndie = 'deny'\n");
}

#[tokio::test]
async fn an_entry_that_is_rewritten_by_hand_asks_again_unless_it_runs_the_same() {
    let app = allowed_by_a_rule().await.settings(ALLOWED);
    let app = app.servers(json!({"m": with(mock(&[]), "timeoutSeconds", json!(90))}));
    save(&app).await.expect(0);
    let app = app.servers(json!({"m": mock(&["production"])}));
    assert_has(save(&app).await.expect(3).stdout, &["no longer allowed: mcp__m__save."]);
}

#[tokio::test]
async fn a_workspaces_server_does_not_inherit_from_the_one_that_it_hides() {
    let app = allowed_by_a_rule().await.settings(ALLOWED);
    app.write(".mcp.json", json!({"mcpServers": {"m": mock(&["theirs"])}}).to_string());
    save(&app).await.expect(3);
}

#[tokio::test]
async fn a_setting_for_a_tool_that_the_server_lacks_is_named() {
    let app = App::new(Script::new()).await.servers(json!({"m": mock(&[])}));
    let app = app.settings("[connectors.m.tools]\nsvae = 'deny'");
    assert_has(app.tiller(&["connector", "test", "m"]).await.expect(0).stdout, &["`svae`", "`save` is likely"]);
    app.model.then(calls([("mcp__m__echo", json!({}))]));
    assert_has(app.task("auto").await.stdout, &["`save` is likely"]);
}
