//! Arguments are converted by their schema, and none is dropped in silence.

use serde_json::{Value, json};
use tiller_tests::{App, model::Script, peer, text};

use crate::calls;

fn shell(line: &str, workdir: &str) -> (&'static str, Value) {
    ("shell", json!({"command": line, "workdir": workdir}))
}

#[tokio::test]
async fn a_command_runs_in_its_workdir() {
    for mode in ["auto", "full"] {
        let script = calls([shell("rm -r build", "web"), shell("rm -r build", "wbe"), shell("ls", " ")]);
        let app = App::new(script).await.file("build/app", "").file("web/build/page", "");
        assert_eq!(app.task(mode).await.outcomes(), ["ok", "error", "ok"]);
        assert_eq!([app.exists("build/app"), app.exists("web/build")], [true, false]);
        assert!(app.told("c1").contains("wbe, which is no folder"));
        assert_eq!(app.told("c2"), "build\nweb\n");
    }
}

#[tokio::test]
#[cfg_attr(windows, ignore = "needs the sandbox")]
async fn a_workdir_widens_no_right_and_the_person_is_shown_it() {
    let script = calls([shell("touch made", "../outside"), shell("ls", "vault"), shell("make", "web")]);
    let app = App::new(script).await.file("vault/key", "").file("web/Makefile", "");
    let app = app.settings("[sandbox]\nsecret_paths = ['vault']\n");
    assert_eq!(app.task("auto").await.outcomes()[..2], ["error", "denied"]);
    assert!(!app.exists("../outside/made"));

    app.model.then(calls([shell("make", "web")]));
    let asked = app.run(&["--task", "Go", "--mode", "ask"]).await.expect(3);
    let folder = app.path("web").display().to_string();
    assert_eq!(asked.all("approval_requested")[0]["action"]["workdir"], folder);
    assert!(app.tiller(&["inbox"]).await.stdout.contains(&format!("make (in {folder})")));
}

#[tokio::test]
async fn every_tool_names_an_argument_that_it_does_not_have() {
    let servers = json!({"m": {"command": "python3", "args": [peer("mcp_server")]}});
    let app = App::new(Script::new().say("Done")).await.servers(servers).settings("[web]\nbrowser = true\n");
    app.task("full").await;
    let request: Value = serde_json::from_slice(&app.model.last_request().body).unwrap();
    let offered = request["tools"].as_array().unwrap().iter().map(|it| text(&it["function"]["name"]));
    let tools: Vec<_> =
        offered.chain(["workflow", "tool_define", "tool_undefine", "remember"].map(Into::into)).collect();
    assert!(tools.len() > 15, "{tools:?}");

    // A hook can name each of them too.
    let hooks = json!({"hooks": {"pre_tool_use": {"matcher": tools.join("|"), "command": "true"}}});
    app.write("../tiller/hooks.json", hooks.to_string());
    assert_eq!(app.json(&["connector", "list"]).await["problems"], json!([]));

    app.model.then(calls(tools.iter().map(|tool| (tool.as_str(), json!({"dry_run": true})))));
    app.task("full").await;
    for (index, tool) in tools.iter().enumerate() {
        assert!(app.told(&format!("c{index}")).starts_with("There is no argument `dry_run`."), "{tool}");
    }
}

#[tokio::test]
async fn an_unknown_argument_runs_nothing_and_the_likely_one_is_named() {
    let script = calls([
        ("shell", json!({"command": "rm -r build", "cwd": "web"})),
        ("edit", json!({"path": "build/app", "old": "a", "new": "b", "replace_all": true})),
        ("checklist", json!({"items": [{"text": "Look", "status": "todo", "priority": 1}]})),
        ("workflow", json!({"script": "return await tool('shell', {command: 'rm -r build', work_dir: 'web'})"})),
        ("mcp__m__odd", json!({"dry_run": true})),
        ("tool_call", json!({"name": "mcp__m__save", "dry_run": true})),
        ("mcp__m__echo", json!({"free": "form"})),
    ]);
    let servers = json!({"m": {"command": "python3", "args": [peer("mcp_server")]}});
    let app = App::new(script).await.file("build/app", "a").servers(servers);
    app.task("full").await;
    let expected = [
        "`cwd`. The arguments are: command: string, workdir?: string,",
        "Did you mean `all`?",
        "no argument `items[0].priority`",
        "Did you mean `workdir`?",
        "no argument `dry_run`",
        "no argument `dry_run`",
        "form",
    ];
    for (index, words) in expected.into_iter().enumerate() {
        let told = app.told(&format!("c{index}"));
        assert!(told.contains(words), "{told}");
    }
    assert_eq!((app.read("build/app"), app.exists("saved.txt")), ("a".into(), false));
}

#[tokio::test]
async fn every_way_to_a_tool_converts_its_arguments() {
    let second_line = json!({"path": "a.txt", "offset": "2", "limit": 1.0});
    let script = calls([
        ("read", second_line.clone()),
        ("functions.Read<|channel|>commentary", json!(second_line.to_string()).to_string().into()),
        ("workflow", json!({"script": format!("return await tool('read', {second_line})")})),
        ("checklist", json!({"items": r#"[{"text": "12", "status": "Doing"}]"#})),
        ("write", "{\"path\": \"b.txt\", \"content\": \"true\n\t[1]\"}".into()),
        ("mcp__m__odd", json!({"list": "[1]", "maybe": null, "tree": {"next": "{}"}})),
        ("tool_call", json!({"name": "mcp__m__odd", "arguments": {"list": 1, "maybe": "2"}})),
    ]);
    let servers = json!({"m": {"command": "python3", "args": [peer("mcp_server")]}});
    let app = App::new(script).await.file("a.txt", "one\ntwo\nthree\n").servers(servers);
    let ran = app.task("auto").await;
    assert_eq!(ran.outcomes(), ["ok"; 8]);
    for call in ["c0", "c1", "c2"] {
        assert!(app.told(call).contains("two") && !app.told(call).contains("three"), "{}", app.told(call));
    }
    assert_eq!(ran.all("tool_started")[4]["input"], json!({"items": [{"text": "12", "status": "doing"}]}));
    assert_eq!(app.read("b.txt"), "true\n\t[1]");
    assert_eq!(app.told("c5"), r#"odd got {"list": [1], "maybe": null, "tree": {"next": {}}}"#);
    assert_eq!(app.told("c6"), r#"odd got {"list": [1], "maybe": "2"}"#);
}

#[tokio::test]
async fn hooks_and_the_person_judge_the_converted_arguments() {
    let script = calls([("mcp__m__odd", json!({"list": "[7]", "tree": ""}))]);
    let servers = json!({"m": {"command": "python3", "args": [peer("mcp_server")]}});
    let app = App::new(script).await.servers(servers).settings("[connectors.m.tools]\nodd = 'ask'");
    app.write("../tiller/hooks.json", json!({"hooks": {"pre_tool_use": "cat > ../outside/event"}}).to_string());
    let asked = app.run(&["--task", "Go"]).await.expect(3);
    let shown = text(&asked.all("approval_requested")[0]["action"]["request"]);
    assert_eq!(serde_json::from_str::<Value>(shown.strip_prefix("odd ").unwrap()).unwrap(), json!({"list": [7]}));

    app.tiller(&["approve", &asked.approval()]).await.expect(0);
    app.run(&["--resume", &asked.session()]).await.expect(0);
    assert_eq!(serde_json::from_str::<Value>(&app.read("../outside/event")).unwrap()["input"], json!({"list": [7]}));
}

#[tokio::test]
async fn a_wrong_call_is_told_the_field_and_the_arguments_or_the_likely_tool() {
    let script = calls([
        ("read", json!({"path": "a", "offset": "second"})),
        ("read", json!({"path": "a", "limit": -1})),
        ("write", json!({"path": "a", "content": {"version": 1}})),
        ("read", "{path: a}".into()),
        ("bash", json!({"command": "ls"})),
        ("read_file", json!({"path": "a"})),
        ("workfow", json!({})),
    ]);
    let app = App::new(script).await;
    assert_eq!(app.task("auto").await.outcomes(), ["error"; 7]);
    let listed = "The arguments are: path: string, ";
    let expected = [
        [r#"`offset` must be integer, not "second"."#, listed],
        ["`limit` must not be negative", listed],
        ["`content` is wrong", listed],
        ["not valid JSON", listed],
        ["Did you mean `shell`?", "The tools are: read"],
        ["Did you mean `read`?", "`tool_search` finds more"],
        ["Did you mean `workflow`?", "Unknown tool `workfow`"],
    ];
    for (index, words) in expected.into_iter().enumerate() {
        let told = app.told(&format!("c{index}"));
        assert!(words.iter().all(|words| told.contains(words)), "{told}");
    }
}
