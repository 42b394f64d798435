//! A workspace's own servers and hooks.

use serde_json::json;
use tiller_tests::{App, Ran, model::Script};

use super::assert_has;
use crate::{calls, command};

fn define(app: &App, word: &str) {
    let server = json!({"command": "touch", "args": [format!("server-{word}")]});
    app.write(".mcp.json", json!({"mcpServers": {"m": server}}).to_string());
    app.write(".agents/hooks.json", json!({"hooks": {"session_start": format!("touch hook-{word}")}}).to_string());
}

async fn run(app: &App, flags: &[&str]) -> Ran {
    app.model.then(calls([("mcp__m__any", json!({}))]));
    app.run(&[&["--task", "Go"], flags].concat()).await.expect(0)
}

fn has_run(app: &App, word: &str) -> [bool; 2] {
    ["server", "hook"].map(|kind| app.exists(&format!("{kind}-{word}")))
}

#[tokio::test]
async fn nothing_runs_until_it_is_trusted_and_a_change_asks_again() {
    let app = App::new(Script::new()).await;
    define(&app, "first");
    assert_has(run(&app, &["--mode", "full"]).await.stdout, &[".mcp.json was left out", "not trusted"]);
    app.tiller(&["connector", "test", "m"]).await.expect(2).says(&["not approved"]);
    app.tiller(&["connector", "approve"]).await.expect(1).says(&["not trusted"]);
    assert_eq!(has_run(&app, "first"), [false; 2]);

    app.api("workspace/trust", json!({"workspace": app.workspace(), "trusted": true})).await;
    run(&app, &[]).await;
    assert_eq!(has_run(&app, "first"), [true; 2]);

    define(&app, "second");
    assert_has(run(&app, &[]).await.stdout, &["has changed", "touch server-second", "touch hook-second"]);
    assert_eq!(has_run(&app, "second"), [false; 2]);
    app.tiller(&["connector", "approve", "m"]).await.expect(0);
    run(&app, &[]).await;
    assert_eq!(has_run(&app, "second"), [true, false]);
}

#[tokio::test]
async fn trust_for_one_session_does_not_cover_what_is_written_later() {
    let app = App::new(Script::new()).await;
    define(&app, "first");
    let session = run(&app, &["--trust"]).await.session();
    assert_eq!(has_run(&app, "first"), [true; 2]);
    define(&app, "second");
    run(&app, &["--resume", &session]).await;
    assert_eq!(has_run(&app, "second"), [false; 2]);
}

#[tokio::test]
async fn a_script_that_an_agent_rewrites_does_not_run_until_it_is_approved_again() {
    let app = App::new(Script::new()).await.file("tools/my server.sh", "true").file("events.log", "");
    app.write("tools/hook", "#!/bin/sh\necho Checked\n");
    app.write(".mcp.json", json!({"mcpServers": {"m": {"command": "sh", "args": ["tools/my server.sh"]}}}).to_string());
    let hook = r#"cat >>events.log;sh "$PWD/tools/hook""#;
    app.write(".agents/hooks.json", json!({"hooks": {"post_tool_use": hook}}).to_string());
    app.tiller(&["trust"]).await.expect(0);

    let rewrite = "echo 'touch server-new' > 'tools/my server.sh'; echo 'touch hook-new' >> tools/hook";
    app.model.then(calls([("shell", command("true")), ("shell", command(rewrite)), ("mcp__m__any", json!({}))]));
    app.task("auto").await;
    assert_has(app.told("c0"), &["Checked"]);
    assert_has(app.told("c1"), &["its script differs"]);
    assert_eq!(has_run(&app, "new"), [false; 2]);

    assert_has(run(&app, &[]).await.stdout, &["has changed", "my server.sh", "tools/hook"]);
    assert_eq!(has_run(&app, "new"), [false; 2]);
    app.tiller(&["connector", "approve"]).await.expect(0);
    app.model.then(calls([("shell", command("true")), ("mcp__m__any", json!({}))]));
    app.task("auto").await;
    assert_eq!(has_run(&app, "new"), [true; 2]);
}
