use serde_json::json;
use tiller_tests::{App, TOKEN, model::Script, text};

use crate::{calls, commands};

#[tokio::test]
#[cfg_attr(windows, ignore = "needs file modes")]
async fn a_run_prints_the_contracts_events_on_both_wires() {
    for protocol in ["chat", "anthropic"] {
        let app = App::new(calls([("read", json!({"path": "a"}))])).await.file("a", "north");
        let ran = app.run(&["--task", "What is in a?", "--protocol", protocol]).await.expect(0);
        let events = ran.events();
        assert!(events.windows(2).all(|pair| pair[0]["seq"].as_u64() < pair[1]["seq"].as_u64()));
        assert!(events.iter().all(|event| text(&event["time"]).ends_with('Z') && event["session"] == ran.session()));
        let started = &ran.all("tool_started")[0];
        assert_eq!((&started["tool"], &started["input"]), (&json!("read"), &json!({"path": "a"})));
        assert_eq!(ran.all("tool_finished")[0]["call"], started["call"]);
        let last = ran.last();
        assert_eq!([&last["type"], &last["status"], &last["text"]], ["turn_finished", "done", "Done"]);
        assert_eq!([&last["usage"]["input_tokens"], &last["usage"]["output_tokens"]], [200, 20]);
        assert!(app.told("c0").contains("north") && app.model.request(0).body.len() < 12_000);

        let listed = &app.json(&["session", "list"]).await[0];
        assert_eq!([&listed["title"], &listed["status"]], ["What is in a?", "done"]);
        assert!(app.json(&["session", "show", &ran.session()]).await.as_array().unwrap().ends_with(&events));
        assert_eq!(app.sh("ls -A; ls -ld ../tiller | cut -c1-10"), "a\ndrwx------\n");
    }
}

#[tokio::test]
#[cfg_attr(windows, ignore = "needs the sandbox")]
async fn as_text_only_the_answer_is_on_standard_output() {
    let app = App::new(commands(&["echo hi"])).await.file("task.md", "\u{feff}Say hi\r\nplease\r\n");
    let ran = app.tiller(&["run", "--task-file", "task.md", "--base-url", &app.model.base_url(), "--model", "m"]).await;
    assert_eq!(ran.expect(0).says(&["shell echo hi"]).stdout, "Done\n");
    assert_eq!(app.model.request(0).last_message(), "Say hi\nplease");
}

#[tokio::test]
async fn wrong_usage_exits_2_and_leaves_no_session() {
    let app = App::new(Script::new()).await;
    for (arguments, cause) in [
        (&[][..], "--task"),
        (&["--task", " \n"], "empty"),
        (&["--task", "a", "--stdin"], "cannot be used with"),
        (&["--task", "a", "--mode", "wild"], "plan"),
        (&["--task", "a", "--workspace", "gone"], "does not exist"),
        (&["--task-file", "gone.md"], "gone.md"),
        (&["--resume", "../ses_none"], "no session"),
        (&["--task", "a", "--model", "nobody/m"], "nobody"),
        (&["--task", "a", "--allow-host", "https://a.example/"], "not a host"),
    ] {
        assert_eq!(app.run(arguments).await.expect(2).says(&[cause]).stdout, "");
    }
    app.tiller(&["run", "--task", "a"]).await.expect(2).says(&["model"]);
    assert_eq!(app.json(&["session", "list"]).await, json!([]));
}

#[tokio::test]
async fn a_refused_key_fails_at_once_and_a_message_outlasts_a_failure() {
    let app =
        App::new(Script::new().fail(401, "Incorrect API key").say("Back")).await.env("TILLER_API_KEY", "sk-wrong-key");
    let failed = app.run(&["--task", "Keep me"]).await.expect(1).says(&["TILLER_API_KEY"]);
    assert_eq!((app.model.count(), text(&failed.last()["status"])), (1, "failed".into()));
    assert_eq!(app.run(&["--resume", &failed.session()]).await.expect(0).last()["text"], "Back");
    assert_eq!(app.model.last_request().last_message(), "Keep me");
}

#[tokio::test]
async fn a_server_that_is_down_is_named() {
    let app = App::new(Script::new().say("Back")).await.settings("[routing]\nretries = 0");
    let closed = tokio::net::TcpSocket::new_v4().unwrap();
    closed.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let address = closed.local_addr().unwrap().to_string();
    let failed = app.run(&["--task", "Keep me", "--model", "m", "--base-url", &format!("http://{address}/v1")]).await;
    app.run(&["--resume", &failed.expect(1).says(&[&address]).session()]).await.expect(0);
    assert_eq!(app.model.last_request().last_message(), "Keep me");
}

#[tokio::test]
async fn blank_replies_never_spoil_the_next_request() {
    for protocol in ["chat", "anthropic"] {
        let app = App::new(Script::new().say("").say("\n").say("").reasoning("Hmm").say("Fine")).await;
        let session = app.run(&["--task", "One", "--protocol", protocol]).await.expect(0).session();
        assert_eq!(app.model.count(), 4);
        app.model.then(Script::new().say("Again"));
        app.tiller(&["run", "--resume", &session, "--task", "Two"]).await.expect(0);
        assert!(app.model.requests().iter().all(|request| request.refusal.is_none()));
    }
}

#[tokio::test]
async fn broken_settings_are_named_and_never_overwritten() {
    let broken = "# mine\nmode = \"ask\",\n";
    let app = App::new(Script::new()).await.settings(broken);
    app.run(&["--task", "Go"]).await.expect(2).says(&["config.toml, line 2"]);
    app.tiller(&["api", "settings/set", r#"{"path": ["mode"], "value": "auto"}"#]).await.expect(2);
    assert!(app.tiller(&["doctor"]).await.expect(2).stdout.contains("line 2"));
    assert_eq!(app.read("../tiller/config.toml"), broken);
}

#[tokio::test]
async fn settings_saved_at_once_all_survive_with_their_comments() {
    let app = App::new(Script::new()).await.settings("\u{feff}# mine\r\nmode = \"ask\" # careful\r\n");
    let set = async |path: serde_json::Value, value: serde_json::Value| {
        app.api("settings/set", json!({"path": path, "value": value})).await
    };
    futures_util::future::join_all((0..8).map(|index| set(json!(["roles", format!("r{index}")]), json!(["a/b"]))))
        .await;
    let settings = set(json!(["mode"]), json!("plan")).await;
    assert_eq!(settings["roles"].as_object().unwrap().len(), 8);
    let file = app.read("../tiller/config.toml");
    assert!(file.contains("# mine") && file.contains("mode = \"plan\" # careful"), "{file}");
    app.tiller(&["api", "settings/set", r#"{"path": ["mode"], "value": 7}"#]).await.expect(2);
    assert_eq!(app.read("../tiller/config.toml"), file);
}

#[tokio::test]
async fn the_sessions_of_a_moved_workspace_still_open() {
    let app = App::new(Script::new().say("Done").forever()).await.file("sub/a", "");
    let session = app.run(&["--task", "Go", "--workspace", "sub"]).await.expect(0).session();
    app.sh("mv sub moved");
    assert_eq!(app.api("workspace/list", json!({})).await[0]["missing"], true);
    assert!(app.tiller(&["session", "show", &session]).await.expect(0).stdout.contains("Done"));
    app.run(&["--resume", &session, "--task", "Kept"]).await.expect(2).says(&["moved or deleted"]);
    app.run(&["--resume", &session, "--workspace", "moved"]).await.expect(0);
    assert!(app.model.last_request().last_text().contains("Kept"));
}

#[tokio::test]
async fn a_workspaces_instructions_load_only_once_it_is_trusted() {
    let app = App::new(Script::new().say("Done").forever()).await.file("AGENTS.md", "\u{feff}Always use tabs.\r\n");
    let loaded = || app.model.last_request().json.to_string().contains("Always use tabs.");
    let untrusted = app.task("auto").await;
    assert!(!loaded() && untrusted.each("notice", "text")[0].contains("not trusted"));
    app.run(&["--task", "Go", "--trust"]).await.expect(0);
    assert!(loaded());
    app.task("auto").await;
    assert!(!loaded());
    assert!(app.tiller(&["trust"]).await.expect(0).stdout.contains("AGENTS.md"));
    app.task("auto").await;
    assert!(loaded());
}

#[tokio::test]
async fn help_lists_the_operations_that_api_runs() {
    let app = App::new(Script::new()).await;
    let help = app.json(&["help"]).await;
    assert_eq!(help["operations"].as_array().unwrap().len(), tiller_protocol::OPERATIONS.len());
    assert!(help["commands"][0]["flags"].to_string().contains("--on-ask"));
    assert_eq!(app.tiller(&["api", "session/list"]).await.json(), json!([]));
    app.tiller(&["api", "no/such"]).await.expect(2).says(&["tiller help --json"]);
    app.tiller(&["api", "session/get", "{}"]).await.expect(2).says(&["`session`"]);
}

#[tokio::test]
async fn help_lists_every_command_under_a_heading_in_both_languages() {
    let mut app = App::new(Script::new()).await;
    let commands = app.json(&["help"]).await["commands"].as_array().unwrap().clone();
    for (locale, asked) in [("C", "--help"), ("C", "help"), ("zh_CN.UTF-8", "-h")] {
        app = app.env("LC_ALL", locale);
        let page = app.tiller(&[asked]).await.expect(0).stdout;
        let listed =
            |command: &serde_json::Value| page.contains(&format!("\n  {} ", command["name"].as_str().unwrap()));
        let headings: Vec<_> = page.lines().filter(|line| line.ends_with([':', '：'])).collect();
        assert!(commands.iter().all(listed) && headings.len() == 9, "{page}");
        assert!(headings.iter().all(|heading| heading.is_ascii() == (locale == "C")), "{page}");
    }
}

#[tokio::test]
async fn the_server_checks_token_origin_and_host() {
    let app = App::new(Script::new()).await;
    let server = app.serve().await;
    let get = |path: &str| server.client.get(format!("{}{path}", server.url));
    let post = |path: &str| server.client.post(format!("{}/api/{path}", server.url));
    let list = || post("session/list").bearer_auth(TOKEN);
    for (request, status) in [
        (get("/health"), 200),
        (get("/"), 200),
        (get("/signals"), 401),
        (get("/assets/..%2f..%2fCargo.toml"), 401),
        (post("session/list"), 401),
        (post("session/list").bearer_auth("token-for-test"), 401),
        (post("no/such"), 401),
        (post("no/such").bearer_auth(TOKEN), 404),
        (list(), 200),
        (list().header("origin", &server.url), 200),
        (list().header("origin", "http://other.example"), 403),
        (list().header("origin", "http://127.0.0.1:1"), 403),
        (list().header("origin", "null"), 403),
        (list().header("host", "other.example"), 403),
        (list().body("{"), 400),
    ] {
        let described = format!("{request:?}");
        assert_eq!(request.send().await.unwrap().status(), status, "{described}");
    }
    let page = get("/").send().await.unwrap();
    assert!(page.headers()["content-security-policy"].to_str().unwrap().contains("default-src 'self'"));
}

#[tokio::test]
async fn sessions_are_pinned_reordered_and_archived() {
    let app = App::new(Script::new()).await;
    let server = app.serve().await;
    let mut ids = Vec::new();
    for _ in 0..4 {
        ids.push(server.call("session/create", json!({})).await["id"].clone());
    }
    server.call("session/move", json!({"session": ids[3], "to": ids[1]})).await;
    server.call("session/update", json!({"session": ids[0], "changes": {"pinned": true}})).await;
    server.call("session/update", json!({"session": ids[2], "changes": {"archived": true}})).await;
    let listed = server.call("session/list", json!({"archived": false})).await;
    assert_eq!(listed.as_array().unwrap().iter().map(|it| &it["id"]).collect::<Vec<_>>(), [&ids[0], &ids[1], &ids[3]]);
}

#[tokio::test]
async fn behind_a_proxy_the_server_answers_to_the_names_that_it_was_given() {
    let app = App::new(Script::new()).await;
    let mut command = app.program("sh");
    command.args(["-c", "exec \"$0\" \"$@\" --hostname tiller.example"]).arg(tiller_tests::binary("tiller"));
    let server = app.serve_through(command).await;
    for (host, origin, token, status) in [
        ("tiller.example", "https://tiller.example", TOKEN, 200),
        ("tiller.example", "https://tiller.example", "wrong", 401),
        ("tiller.example", "https://other.example", TOKEN, 403),
        ("other.example", "https://other.example", TOKEN, 403),
    ] {
        let request = server.client.post(format!("{}/api/session/list", server.url)).bearer_auth(token);
        assert_eq!(request.header("host", host).header("origin", origin).send().await.unwrap().status(), status);
    }
    app.tiller(&["serve", "--hostname", "https://tiller.example"]).await.expect(2).says(&["no scheme"]);
}

#[tokio::test]
async fn a_folder_is_found_and_sent_along_as_its_names() {
    let app = App::new(Script::new().say("Seen").forever()).await.file("charts/harbour.txt", "deep");
    let server = app.serve().await;
    let found = server.call("file/search", json!({"workspace": app.workspace(), "query": "charts"})).await;
    assert_eq!(found, json!(["charts/", "charts/harbour.txt"]));
    let session = server.call("session/create", json!({})).await["id"].take();
    server.call("session/update", json!({"session": session, "changes": {"title": "Named"}})).await;
    server.call("message/send", json!({"session": session, "text": "See @charts/", "files": ["charts/"]})).await;
    server.until(session.as_str().unwrap(), "done").await;
    let sent = app.model.last_request().text();
    assert!(sent.contains("harbour.txt") && !sent.contains("deep"), "{sent}");
}

#[tokio::test]
async fn a_task_needs_no_flag_but_is_given_once() {
    let app = App::new(Script::new().say("Done")).await;
    app.run(&["Fix the parser"]).await.expect(0);
    assert!(app.model.last_request().text().contains("Fix the parser"));
    app.run(&["Fix it", "--task", "Break it"]).await.expect(2).says(&["cannot be used with"]);
}
