//! The list of tools is short, and those that it leaves out still work.

use serde_json::{Value, json};
use tiller_tests::{
    App,
    model::{Request, Script},
};

use crate::calls;

const RARE: [&str; 4] = ["workflow", "tool_define", "tool_undefine", "remember"];

fn carried(name: &str, arguments: Value) -> (&'static str, Value) {
    ("tool_call", json!({"name": name, "arguments": arguments}))
}

fn prefix(request: &Request) -> (String, String) {
    (request.instructions.clone(), request.json["tools"].to_string())
}

/// A repository with the usual top, two toolchains, and some work that is not committed.
async fn project(script: Script) -> App {
    let files = ["Cargo.toml", "package.json", "README.md", "LICENSE", "src/main.rs", "docs/use.md", "tests/all.rs"];
    let app = files.into_iter().fold(App::new(script).await, |app, name| app.file(name, "")).committed();
    app.file("src/main.rs", "fn main() {}").file("notes.txt", "To do")
}

#[tokio::test]
async fn the_first_request_is_small_and_tells_of_the_tools_that_it_leaves_out() {
    for (model, has_patches) in [("mine/qwen3-coder", false), ("mine/gpt-5.2-codex", true)] {
        let app = project(Script::new().say("Done")).await.settings("providers.mine.base_url = '$URL'");
        app.run(&["--task", "Go", "--model", model]).await.expect(0);
        let first = app.model.request(0);
        let offers = |tool: &str| first.tools.iter().any(|offered| offered == tool);
        assert_eq!(offers("apply_patch"), has_patches);
        assert!(first.body.len() <= 12_000, "{model}: {} bytes", first.body.len());
        for tool in RARE {
            assert!(!offers(tool) && first.json["tools"].to_string().contains(&format!(" {tool} (")), "{tool}");
        }
    }
}

#[tokio::test]
async fn a_tool_runs_with_or_without_a_search_and_the_prefix_never_changes() {
    let script = calls([
        ("workflow", json!({"script": "return 1"})),
        ("tool_search", json!({"query": "workflow"})),
        ("tool_search", json!({"query": "keep a lesson"})),
        carried("workflow", json!({"script": "return await tool('read', {path: 'notes.txt'})"})),
        carried("read", json!({"path": "notes.txt"}).to_string().into()),
    ]);
    let app = project(script).await;
    let ran = app.task("auto").await;
    assert_eq!(
        ran.each("tool_started", "tool"),
        ["workflow", "tool_search", "tool_search", "workflow", "read", "read"]
    );
    assert_eq!(app.told("c0"), "1");
    assert!(app.told("c1").starts_with("workflow\n") && app.told("c1").contains(r#""required":["script"]"#));
    assert!(app.told("c2").starts_with("remember\n"), "{}", app.told("c2"));
    assert!(app.told("c3").contains("To do") && app.told("c4").contains("To do"));

    app.goes_on(&ran.session()).await;
    app.model.then(Script::new().say("Another session"));
    app.task("auto").await;
    let requests = app.model.requests();
    assert!(requests.iter().all(|request| prefix(request) == prefix(&requests[0])));
}

#[tokio::test]
async fn an_agent_is_offered_the_tools_that_its_file_names_and_no_way_to_others() {
    let agent = "---\nname: runner\ndescription: Runs\ntools: read, workflow\n---\nRun scripts.";
    let script = calls([("remember", json!({"content": "A fact"})), carried("shell", json!({"command": "true"}))]);
    let app = App::new(script).await.file("../outside/runner.md", agent);
    let ran = app.run(&["--task", "Go", "--agent", "../outside/runner.md"]).await.expect(0);
    assert_eq!(app.model.request(0).tools, ["read", "workflow"]);
    assert_eq!(ran.outcomes(), ["error", "error"]);
    assert!(ran.all("tool_started").is_empty());
}

#[tokio::test]
async fn a_carried_call_is_held_to_the_same_limits() {
    let agent = "---\nname: careful\ndescription: Looks\ndisallowed_tools: tool_define\n---\nLook.";
    let inner = "return await tool('tool_call', {name: 'workflow', arguments: {script: 'return 1'}})";
    let script = calls([
        ("tool_search", json!({"query": "tool_define"})),
        carried("tool_define", json!({"name": "a", "description": "b", "script": "return 1"})),
        ("workflow", json!({"script": inner})),
        carried("check", json!({"command": "true"})),
    ]);
    let app = App::new(script).await.file("../outside/careful.md", agent);
    let ran = app.run(&["--task", "Go", "--agent", "../outside/careful.md"]).await.expect(0);
    assert_eq!(ran.outcomes(), ["ok", "error", "error", "error"]);
    assert!(!app.told("c0").lines().any(|line| line.starts_with("tool_define")));
    assert!(app.told("c1").starts_with("Unknown tool `tool_define`"));
    assert!(app.told("c2").contains("A script cannot run"));
}
