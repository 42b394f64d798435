//! No argument of a tool is dropped in silence.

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
    let tools: Vec<_> = request["tools"].as_array().unwrap().iter().map(|it| text(&it["function"]["name"])).collect();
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
        "`cwd`. The arguments are: command, workdir,",
        "Did you mean `all`?",
        "no argument `priority`",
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
