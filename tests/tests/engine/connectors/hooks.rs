//! The person's commands at set moments.

use serde_json::{Value, json};
use tiller_tests::{App, eventually, is_running, model::Script};

use super::{assert_has, mock};
use crate::{calls, command};

async fn app(script: Script, hooks: Value) -> App {
    App::new(script).await.file("../tiller/hooks.json", json!({"hooks": hooks}).to_string())
}

#[tokio::test]
async fn each_moment_gets_its_event() {
    let log = "cat >> ../outside/events";
    let hooks = json!({
        "session_start": [log, "echo It is Tuesday"],
        "PreToolUse": log,
        "post_tool_use": [log, {"command": "echo Formatted", "matcher": "edit|write"}],
        "approval": log,
        "stop": log,
    });
    let app = app(calls([("write", json!({"path": "a.txt", "content": "$(touch x)"}))]), hooks).await;
    let stopped = app.run(&["--task", "Go", "--mode", "ask"]).await.expect(3);
    app.tiller(&["approve", &stopped.approval()]).await.expect(0);
    app.run(&["--resume", &stopped.session()]).await.expect(0);

    let events: Vec<Value> =
        app.read("../outside/events").lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let moments: Vec<_> = events.iter().map(|event| event["event"].as_str().unwrap()).collect();
    assert_eq!(moments, ["session_start", "approval", "stop", "pre_tool_use", "post_tool_use", "stop"]);
    assert_eq!(
        [&events[3]["input"]["content"], &events[4]["outcome"], &events[5]["status"]],
        ["$(touch x)", "ok", "done"]
    );
    assert_has(app.model.request(0).text(), &["It is Tuesday"]);
    assert!(app.told("c0").ends_with("Formatted") && !app.exists("x"));
}

#[tokio::test]
async fn a_hook_that_fails_or_hangs_before_a_tool_blocks_it() {
    let hooks = json!({
        "pre_tool_use": [
            {"matcher": "shell", "command": "if grep -q forbidden; then echo Not on Fridays >&2; exit 2; fi"},
            {"matcher": "mcp__m__*", "command": "sleep 600", "timeout": 0.2},
        ],
        "stop": {"comand": "true"},
    });
    let script = calls([
        ("shell", command("touch forbidden")),
        ("shell", command("touch fine")),
        ("tool_call", json!({"name": "mcp__m__save"})),
    ]);
    let app = app(script, hooks).await.servers(json!({"m": mock(&[])}));
    let ran = app.task("full").await;
    assert_eq!(ran.outcomes(), ["denied", "ok", "denied"]);
    assert_eq!(["forbidden", "fine", "saved.txt"].map(|name| app.exists(name)), [false, true, false]);
    assert_has(app.told("c0"), &["Not on Fridays"]);
    assert_has(app.told("c2"), &["did not end within"]);
    assert_has(ran.stdout, &["`stop` hook", "`command` is likely"]);
}

#[tokio::test]
async fn a_hook_sees_every_kind_of_call_with_its_effect_and_its_refusal_is_audited() {
    let made = [
        ("glob", json!({"pattern": "*"})),
        ("workflow", json!({"script": "return 1"})),
        ("delegate", json!({"task": "Look"})),
        ("remember", json!({"content": "A fact"})),
        ("ask", json!({"question": "Which?"})),
    ];
    let app = app(calls(made.clone()), json!({"pre_tool_use": "cat >> ../outside/events; false"})).await;
    let ran = app.task("auto").await;
    assert_eq!(ran.outcomes(), ["denied"; 5]);
    assert!(ran.all("child_started").is_empty() && ran.all("question_asked").is_empty());

    let effect = |line: &str| serde_json::from_str::<Value>(line).unwrap()["effect"].clone();
    let effects: Vec<_> = app.read("../outside/events").lines().map(effect).collect();
    assert_eq!(effects, ["none", "nested", "nested", "records", "none"]);
    let denials = app.json(&["audit", "--decision", "deny"]).await;
    let denied: Vec<_> = denials.as_array().unwrap().iter().map(|entry| entry["tool"].clone()).collect();
    assert!(made.iter().all(|(tool, _)| denied.contains(&json!(tool))), "{denials}");
}

#[tokio::test]
async fn a_turn_that_a_sent_message_starts_waits_for_its_stop_hook() {
    let app =
        app(Script::new().say("Done").forever(), json!({"stop": "sleep 0.5; echo over >> ../outside/ends"})).await;
    let session = app.task("auto").await.session();
    app.tiller(&["session", "send", &session, "Again"]).await.expect(0);
    assert_eq!(app.read("../outside/ends"), "over\nover\n");
}

#[tokio::test]
#[cfg_attr(windows, ignore = "needs `ln -s`")]
async fn a_file_of_hooks_with_a_fault_blocks_every_call_until_it_is_mended() {
    let cases = [
        (r#"{"hooks": {"pre_tool_use": "false",}}"#, "trailing comma"),
        (r#"{"hook": {"pre_tool_use": "false"}}"#, "`hooks` is likely"),
        (r#"{"hooks": {}, "pre_tool_use": "false"}"#, "`pre_tool_use` is unknown"),
        (r#"{"hooks": {"pre_tool": "false"}}"#, "`pre_tool_use` is likely"),
        (r#"{"hooks": {"pre_tool_use": {"command": "false", "matches": "shell"}}}"#, "`matcher` is likely"),
        (r#"{"hooks": {"pre_tool_use": {"command": "false", "matcher": "Bash"}}}"#, "`shell` is likely"),
        (r#"{"hooks": {"pre_tool_use": {"command": "false", "matcher": ".*"}}}"#, "is no tool"),
        (r#"{"hooks": {"pre_tool_use": "false", "pre_tool_use": "true"}}"#, "given twice"),
    ];
    let app = App::new(Script::new()).await;
    let attempt = async || {
        app.model.then(calls([("shell", command("touch made")), ("workflow", json!({"script": "return 1"}))]));
        app.task("full").await.outcomes()
    };
    for (file, why) in cases {
        app.write("../tiller/hooks.json", file);
        assert_eq!(attempt().await, ["denied", "denied"], "{file}");
        assert_has(app.told("c0"), &["hooks.json", why]);
    }
    assert_has(app.tiller(&["doctor"]).await.expect(1).stdout, &["Every call is blocked"]);
    app.sh("ln -sf ../outside/unmounted.json ../tiller/hooks.json");
    assert_eq!(attempt().await, ["denied", "denied"]);
    assert!(!app.exists("made"));

    app.write("../outside/unmounted.json", "\u{feff}{\"$schema\": \"\",\r\n\"hooks\": {\"PreToolUse\": \"true\"}}\r\n");
    assert_eq!(attempt().await, ["ok", "ok"]);
}

#[tokio::test]
async fn a_workspaces_guard_that_is_broken_or_rewritten_blocks_once_the_workspace_is_trusted() {
    let app = App::new(Script::new()).await.file(".agents/hooks.json", "{,}").file("guard.sh", "true");
    let attempt = async || {
        app.model.then(calls([("shell", command("true")), ("read", json!({"path": "guard.sh"}))]));
        app.task("auto").await.outcomes()
    };
    assert_eq!(attempt().await, ["ok", "ok"]);
    app.tiller(&["trust"]).await.expect(0);
    assert_eq!(attempt().await, ["denied", "denied"]);

    let hooks = json!({"hooks": {"pre_tool_use": {"matcher": "shell", "command": "sh guard.sh"}}});
    app.write(".agents/hooks.json", hooks.to_string());
    app.tiller(&["connector", "approve"]).await.expect(0);
    assert_eq!(attempt().await, ["ok", "ok"]);
    app.write("guard.sh", "exit 0");
    assert_eq!(attempt().await, ["denied", "ok"]);
    assert_has(app.told("c0"), &["sh guard.sh", "tiller connector approve"]);
}

#[tokio::test]
#[cfg_attr(windows, ignore = "needs Unix's signals or `ps`")]
async fn quitting_ends_a_hook_that_trails() {
    let marker = format!("marker{}", fastrand::u64(..));
    let hook = json!({"command": format!("touch began; sh -c 'sleep 600; : {marker}'"), "timeout": 600});
    let app = app(Script::new().say("Done"), json!({"stop": hook})).await;
    let server = app.serve().await;
    server.begin("auto", "Go").await;
    eventually("the hook runs", async || app.exists("began")).await;
    server.process.signal("TERM").await;
    eventually("the hook is gone", async || !is_running(&marker)).await;
}

#[tokio::test]
async fn a_guard_in_a_file_of_other_letter_case_is_not_skipped() {
    let hooks = json!({"hooks": {"pre_tool_use": "false"}}).to_string();
    let app = App::new(calls([("shell", command("touch ran"))])).await.file("../tiller/Hooks.JSON", hooks);
    assert_eq!(app.run(&["--task", "Go"]).await.expect(0).outcomes(), ["denied"]);
    assert!(!app.exists("ran"));
}
