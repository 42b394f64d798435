//! MCP servers on standard I/O.

use std::collections::HashSet;

use serde_json::json;
use tiller_tests::{App, eventually, is_running, model::Script, peer, text};

use super::{assert_has, each, mock};
use crate::{calls, command};

#[tokio::test]
async fn tools_are_found_and_called_and_the_prefix_stays_the_same() {
    let script = calls([
        ("tool_search", json!({"query": "odd"})),
        ("tool_call", json!({"name": "mcp__m__odd", "arguments": {"list": [1]}})),
        ("mcp__m__fail", json!({})),
        ("mcp__m__picture", json!({})),
        ("mcp__m__mcp_resources", json!({})),
        ("mcp__m__mcp_resources", json!({"uri": "memo://menu"})),
        ("mcp__m__mcp_prompts", json!({"name": "greet", "arguments": {"who": "Ada"}})),
        ("mcp__m__grow", json!({})),
        ("mcp__m__sprout", json!({})),
        ("mcp__m__missing", json!({})),
    ]);
    let app = App::new(script).await.servers(json!({"m": mock(&["many"])}));
    let ran = app.task("auto").await;
    assert_eq!(ran.outcomes(), ["ok", "ok", "error", "ok", "ok", "ok", "ok", "ok", "ok", "error"]);
    assert_has(app.told("c0"), &["mcp__m__odd", "#/$defs/node", r#"["string","null"]"#]);
    assert_eq!([app.told("c1"), app.told("c2")], [r#"odd got {"list": [1]}"#, "No such order"]);
    assert_eq!(app.model.last_request().images(), 1);
    assert_eq!([app.told("c4").trim(), &app.told("c5")], ["memo://menu", "The menu"]);
    assert_has(app.told("c6"), &["Ada"]);
    assert_has(app.told("c9"), &["no tool", "tool_search"]);

    let (first, last) = (app.model.request(0), app.model.last_request());
    assert_eq!((&first.json["tools"], &first.instructions), (&last.json["tools"], &last.instructions));
    assert!(!first.tools.iter().any(|tool| tool.starts_with("mcp__")));
}

#[tokio::test]
async fn awkward_names_become_valid_and_each_reaches_its_own_tool() {
    let app = App::new(Script::new()).await.servers(json!({"my server": mock(&["paged"])}));
    let tools = app.json(&["connector", "test", "my_server"]).await["tools"].take();
    let (own, full) = (each(&tools, "name"), each(&tools, "full_name"));
    assert_eq!((full.len(), full.iter().collect::<HashSet<_>>().len()), (19, 19));
    assert!(full.iter().all(|it| it.len() <= 64 && it.chars().all(|it| it.is_ascii_alphanumeric() || it == '_')));

    let awkward: Vec<_> = own.iter().zip(&full).filter(|(own, _)| own.starts_with("doc") || own.len() == 90).collect();
    app.model.then(calls(awkward.iter().map(|(_, full)| (full.as_str(), json!({})))));
    let outputs = app.task("auto").await.each("tool_finished", "output");
    assert_eq!(outputs, awkward.iter().map(|(own, _)| format!("{own} got {{}}")).collect::<Vec<_>>());
    assert_eq!(outputs.len(), 3);
}

#[tokio::test]
async fn a_write_asks_and_each_tool_has_its_setting() {
    let app = App::new(calls([("mcp__m__save", json!({"text": "hi"}))])).await.servers(json!({"m": mock(&[])}));
    let stopped = app.run(&["--task", "Go"]).await.expect(3);
    assert_has(stopped.all("approval_requested")[0].to_string(), &["mcp__m__save", "hi"]);
    assert!(!app.exists("saved.txt"));
    app.tiller(&["approve", &stopped.approval()]).await.expect(0);
    app.run(&["--resume", &stopped.session()]).await.expect(0);
    assert_eq!(app.read("saved.txt"), "x");

    let app = app.settings("[connectors.m.tools]\nsave = 'allow'\necho = 'deny'\nfail = 'ask'");
    for (mode, outcomes) in
        [("auto", ["ok", "denied", "denied"]), ("plan", ["denied"; 3]), ("full", ["ok", "denied", "error"])]
    {
        app.model.then(calls(["mcp__m__save", "mcp__m__echo", "mcp__m__fail"].map(|tool| (tool, json!({})))));
        assert_eq!(app.run(&["--task", "Go", "--mode", mode, "--on-ask", "deny"]).await.outcomes(), outcomes, "{mode}");
    }
    app.tiller(&["connector", "off", "m"]).await.expect(0);
    app.model.then(calls([("mcp__m__save", json!({}))]));
    assert_eq!(app.task("full").await.outcomes(), ["error"]);
}

#[tokio::test]
async fn a_noisy_silent_or_dead_server_holds_nothing_else_up() {
    let (mut silent, mut slow) = (mock(&["silent"]), mock(&[]));
    (silent["timeoutSeconds"], slow["timeoutSeconds"]) = (json!(0.5), json!(8));
    let mut stuck = mock(&["silent"]);
    stuck["timeoutSeconds"] = json!(86_400);
    let servers = json!({
        "noisy": mock(&["noisy"]), "silent": silent, "slow": slow, "stuck": stuck, "gone": {"command": "no-such-server"},
    });
    let tools = ["silent__echo", "gone__echo", "slow__hang", "slow__echo", "noisy__die", "noisy__echo"];
    let tools = tools.map(|tool| format!("mcp__{tool}"));
    let app = App::new(calls(tools.iter().map(|tool| (tool.as_str(), json!({}))))).await.servers(servers);
    assert_eq!(app.task("auto").await.outcomes(), ["error", "error", "error", "ok", "error", "ok"]);
    assert_has(app.told("c0"), &["did not start within", "timeoutSeconds"]);
    assert_has(app.told("c1"), &["no-such-server", "not found"]);
    assert_has(app.told("c2"), &["did not answer within"]);
    assert_has(app.told("c4"), &["exited with status 1", "out of luck"]);

    let server = app.serve().await;
    assert_eq!(server.call("connector/test", json!({"name": "noisy"})).await["state"], "ready");
    let log = async || text(&server.call("connector/log", json!({"name": "noisy"})).await);
    eventually("the log has its end", async || log().await.ends_with("last words\n")).await;
    assert!(log().await.len() < 40_000);
    app.tiller(&["connector", "test", "gone"]).await.expect(1).says(&["no-such-server"]);
}

#[tokio::test]
#[cfg_attr(windows, ignore = "needs Unix's signals or `ps`")]
async fn sessions_share_one_server_and_it_never_outlives_tiller() {
    for signal in ["TERM", "KILL"] {
        let marker = format!("marker{}", fastrand::u64(..));
        let line = format!("echo >> starts.txt; python3 '{}' {marker}; sleep 600 # {marker}", peer("mcp_server"));
        let app = App::new(Script::new()).await.servers(json!({"m": {"command": "sh", "args": ["-c", line]}}));
        let server = app.serve().await;
        for _ in 0..if signal == "TERM" { 20 } else { 1 } {
            app.model.then(calls([("mcp__m__echo", json!({}))]));
            let session = server.call("session/create", json!({})).await["id"].take();
            server.call("session/update", json!({"session": session, "changes": {"title": "Named"}})).await;
            server.send(&text(&session), "Go").await;
            server.until(&text(&session), "done").await;
            assert_eq!(app.told("c0"), "echo got {}");
        }
        assert_eq!(app.read("starts.txt"), "\n");
        assert!(is_running(&marker));
        server.process.signal(signal).await;
        eventually("the server is gone", async || !is_running(&marker)).await;
    }
}

#[tokio::test]
async fn a_servers_key_reaches_it_and_no_model_or_command() {
    let mut entry = mock(&[]);
    entry["env"] = json!({"SHOP_TOKEN": "${FOR_SHOP}", "REGION": "${UNSET:-north}"});
    let variable = |name: &str| ("mcp__m__variable", json!({"name": name}));
    let script = calls([
        variable("SHOP_TOKEN"),
        variable("REGION"),
        variable("TILLER_API_KEY"),
        ("shell", command("echo ${FOR_SHOP:-none}")),
    ]);
    let app = App::new(script).await.servers(json!({"m": entry})).env("FOR_SHOP", "s3cret-0123456789");
    let app = app.env("TILLER_API_KEY", "model-key-0123456789");
    app.task("auto").await;
    assert_has(app.told("c0"), &["redacted"]);
    assert_eq!([app.told("c1"), app.told("c2")], ["north", "unset"]);
    assert_has(app.told("c3"), &["none"]);
    assert_eq!(app.sh("grep -rl s3cret .. || true"), "");
}

#[tokio::test]
async fn a_broken_entry_is_named_and_the_others_work() {
    let servers = json!({"good": mock(&[]), "old": {"type": "ws", "url": "x"}, "empty": {}, "odd": {"command": 5}});
    let file = format!("\u{feff}{:#}", json!({"mcpServers": servers})).replace('\n', "\r\n");
    let app = App::new(Script::new()).await.file("../tiller/mcp.json", file);
    let listed = app.json(&["connector", "list"]).await;
    assert_eq!(each(&listed["connectors"], "name"), ["good"]);
    assert_has(listed["problems"].to_string(), &["`old`", "its type is `ws`", "`empty`", "no `command`", "`odd`"]);

    app.tiller(&["connector", "add", "new", "--", "python3", &peer("mcp_server")]).await.expect(0);
    app.tiller(&["connector", "add", "new", "--", "true"]).await.expect(1).says(&["already"]);
    app.tiller(&["connector", "remove", "good"]).await.expect(0);
    assert_eq!(each(&app.json(&["connector", "list"]).await["connectors"], "name"), ["new"]);

    let app = app.file("../tiller/mcp.json", "{\"mcpServers\": {");
    app.model.then(Script::new().say("Done"));
    assert_has(app.task("auto").await.stdout, &["mcp.json has a fault", "line 1"]);
    app.tiller(&["connector", "add", "other", "--", "true"]).await.expect(2).says(&["Mend it"]);
}

#[tokio::test]
async fn a_huge_result_reaches_the_model_cut_between_characters() {
    let app = App::new(calls([("mcp__m__flood", json!({}))])).await.servers(json!({"m": mock(&[])}));
    assert_eq!(app.task("auto").await.outcomes(), ["ok"]);
    let told = app.told("c0");
    assert!(told.starts_with("headé🙂") && told.ends_with("é🙂tail") && !told.contains('\u{fffd}'));
    assert!(told.len() <= 30 << 10, "{}", told.len());
}

#[tokio::test]
#[cfg_attr(windows, ignore = "needs Unix's signals or `ps`")]
async fn a_server_ends_with_its_definition_and_not_because_another_caller_does_not_see_it() {
    let marker = format!("marker{}", fastrand::u64(..));
    let line = format!("echo >> starts.txt; exec python3 '{}' {marker}", peer("mcp_server"));
    let servers = json!({"mcpServers": {"m": {"command": "sh", "args": ["-c", line]}}});
    let app = App::new(Script::new()).await.file(".mcp.json", servers.to_string());
    let server = app.serve().await;
    let workspace = json!({"workspace": app.workspace()});
    let turn = async |session: &str| {
        app.model.then(calls([("mcp__m__echo", json!({}))]));
        server.call("session/update", json!({"session": session, "changes": {"title": "Named"}})).await;
        server.send(session, "Go").await;
        server.until(session, "done").await;
        app.told("c0")
    };
    for _ in 0..2 {
        let trusted = text(&server.call("session/create", json!({"trust": true})).await["id"]);
        assert_eq!(turn(&trusted).await, "echo got {}");
        // Neither the Connectors page nor a session without trust has this server.
        assert_eq!(server.call("connector/list", workspace.clone()).await["connectors"], json!([]));
        let untrusted = text(&server.call("session/create", json!({})).await["id"]);
        assert_ne!(turn(&untrusted).await, "echo got {}");
    }
    assert_eq!(app.read("starts.txt"), "\n");

    app.write(".mcp.json", "{}");
    server.call("connector/list", workspace).await;
    eventually("the server is gone", async || !is_running(&marker)).await;
}

#[tokio::test]
#[cfg_attr(windows, ignore = "needs Unix's signals or `ps`")]
async fn a_workspaces_server_ends_with_its_trust() {
    let marker = format!("marker{}", fastrand::u64(..));
    let servers = json!({"mcpServers": {"m": mock(&[&marker])}});
    let app = App::new(Script::new()).await.file(".mcp.json", servers.to_string());
    let server = app.serve().await;
    server.call("workspace/trust", json!({"workspace": app.workspace(), "trusted": true})).await;
    let tested = server.call("connector/test", json!({"name": "m", "workspace": app.workspace()})).await;
    assert_eq!(tested["state"], "ready");

    server.call("workspace/trust", json!({"workspace": app.workspace(), "trusted": false})).await;
    server.call("connector/list", json!({"workspace": app.workspace()})).await;
    eventually("the server is gone", async || !is_running(&marker)).await;
}

#[tokio::test]
async fn a_server_of_any_revision_is_used_and_heard_when_its_tools_change() {
    for quirk in ["modern", "touchy", "plain"] {
        let script = calls([("mcp__m__grow", json!({})), ("mcp__m__echo", json!({})), ("mcp__m__sprout", json!({}))]);
        let app = App::new(script).await.servers(json!({"m": mock(&[quirk])}));
        assert_eq!(app.task("auto").await.outcomes(), ["ok", "ok", "ok"], "{quirk}");
    }
}

#[tokio::test]
async fn structured_content_reaches_the_model_once() {
    let found = |text: &str, structured| ("mcp__m__found", json!({"text": text, "structured": structured}));
    let script = calls([
        found("Found 3", json!({"ids": [1, 2, 3]})),
        found(r#"{"ids": [1]}"#, json!({"ids": [1]})),
        found("Four", json!({"result": "Four"})),
    ]);
    let app = App::new(script).await.servers(json!({"m": mock(&[])}));
    app.task("auto").await.expect(0);
    assert_eq!(["c0", "c1", "c2"].map(|id| app.told(id)), ["Found 3\n{\"ids\":[1,2,3]}", r#"{"ids": [1]}"#, "Four"]);
}

#[tokio::test]
async fn a_servers_instructions_reach_the_model_once_and_not_in_the_prefix() {
    for quirks in [&["instructs"][..], &["instructs", "modern"]] {
        let script = calls([("tool_search", json!({"query": "echo"})), ("mcp__m__echo", json!({}))]);
        let app = App::new(script).await.servers(json!({"m": mock(quirks)}));
        app.task("auto").await.expect(0);
        assert_has(app.model.request(1).last_text(), &["`m` says", "Search before you save."]);
        let last = app.model.last_request();
        assert_eq!(last.text().matches("Search before you save.").count(), 1);
        assert_eq!(last.instructions, app.model.request(0).instructions);
    }
}

#[tokio::test]
async fn progress_keeps_a_call_alive_past_its_timeout() {
    let mut server = mock(&[]);
    server["timeoutSeconds"] = 3.into();
    let app = App::new(calls([("mcp__m__crawl", json!({}))])).await.servers(json!({"m": server}));
    app.task("auto").await.expect(0);
    assert_eq!(app.told("c0"), "Crawled");
}
