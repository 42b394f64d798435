//! Cognitive Modules, run by a person and by the agent.

use serde_json::{Value, json};
use tiller_tests::{App, model::Script, text};

use crate::{knowledge::sent, library::each};

fn schema() -> Value {
    json!({
        "input": {"type": "object", "properties": {"count": {"type": "integer"}}},
        "data": {"type": "object", "required": ["verdict"], "properties": {"verdict": {"$ref": "#/$defs/verdict"}}},
        "$defs": {"verdict": {"enum": ["yes", "no"]}},
    })
}

fn module(app: &App, name: &str, manifest: &str, prompt: &str) {
    app.write(
        &format!("cognitive/modules/{name}/module.yaml"),
        format!("name: {name}\nresponsibility: Judges\n{manifest}"),
    );
    app.write(&format!("cognitive/modules/{name}/prompt.md"), prompt);
    app.write(&format!("cognitive/modules/{name}/schema.json"), schema().to_string());
}

fn good(rationale: &str) -> String {
    json!({"ok": true, "meta": {"confidence": 0.9, "risk": "low", "explain": "Fine"}, "data": {"verdict": "yes", "rationale": rationale}}).to_string()
}

async fn run(app: &App, arguments: &[&str], status: i32) -> Value {
    let model = ["module", "run", "--trust", "--model", "scripted", "--base-url", &app.model.base_url()];
    serde_json::from_str(&app.tiller(&[&model, arguments].concat()).await.expect(status).stdout).unwrap()
}

#[tokio::test]
async fn three_layouts_are_found_on_the_search_paths_and_the_first_wins() {
    let bare = json!({"verdict": "no", "confidence": 0.7, "rationale": {"why": "Because"}}).to_string();
    let search_path = std::env::join_paths(["../nowhere", "../outside"]).unwrap().into_string().unwrap();
    let app = App::new(Script::new().say(&bare).say(&bare)).await.env("COGNITIVE_MODULES_PATH", &search_path);
    module(&app, "new", "", "Judge");
    module(&app, "broken", "excludes: [", "Judge");
    for (name, content) in
        [("one/MODULE.md", "---\nname: one\n---\nV1 $0"), ("new/MODULE.md", "Hidden"), ("new/schema.json", "{}")]
    {
        app.write(&format!("../user/.cognitive/modules/{name}"), content);
    }
    app.write("../user/.cognitive/modules/one/schema.json", json!({"output": {"required": ["verdict"]}}).to_string());
    let output = json!({"$id": "zero/output", "properties": {"verdict": {"$ref": "#/$defs/v"}}, "$defs": {"v": {"type": "string"}}}).to_string();
    for (name, content) in [
        ("module.md", "---\nname: zero\n---\n"),
        ("prompt.txt", "V0"),
        ("input.schema.json", "{}"),
        ("output.schema.json", &output),
    ] {
        app.write(&format!("../outside/zero/{name}"), content);
    }
    let listing = app.tiller(&["module", "list", "--trust", "--json"]).await.says(&["broken", "module.yaml"]).json();
    assert_eq!(
        (each(&listing, "name"), each(&listing, "layout")),
        (["new", "one", "zero"].map(String::from).into(), ["v2.2", "v1", "v0"].map(String::from).into())
    );
    for name in ["one", "zero"] {
        assert_eq!(
            run(&app, &[name, "--args", "first second"], 0).await["meta"],
            json!({"confidence": 0.7, "risk": "medium", "explain": "Because"})
        );
    }
    assert!(sent(&app, 0).contains("V1 first\\n"));
}

#[tokio::test]
async fn what_is_wrong_beforehand_calls_no_model() {
    let app = App::new(Script::new()).await;
    module(&app, "judge", "", "Judge");
    module(&app, "hidden", "invocation: {user_invocable: false}", "Judge");
    module(&app, "ping", "", "@call:pong");
    module(&app, "pong", "", "@call:judge @call:ping");
    (0..7).for_each(|n| {
        module(&app, &format!("m{n}"), "", &if n < 6 { format!("@call:m{}", n + 1) } else { "End".into() })
    });
    let cases =
        [("judge", 2, "E1001"), ("none", 2, "E4006"), ("hidden", 2, "E4007"), ("ping", 1, "E4004"), ("m0", 1, "E4005")];
    for (name, status, code) in cases {
        assert_eq!(run(&app, &[name, "--input", r#"{"count": "three"}"#], status).await["error"]["code"], code);
    }
    assert_eq!(app.model.count(), 0);
}

#[tokio::test]
async fn a_reply_is_repaired_here_mended_by_the_model_or_refused() {
    let app = App::new(Script::new()).await;
    module(&app, "judge", "enums: {strategy: extensible}\noverflow: {max_items: 0}", "Judge");
    let data = json!({"verdict": {"custom": "maybe", "reason": "Unclear"}, "rationale": "R", "changes": [{"risk": "low"}, {"risk": "high"}]});
    let sloppy =
        json!({"ok": true, "version": "2.2", "partial_data": null, "meta": {"explain": "é".repeat(300)}, "data": data});
    app.model.then(Script::new().say(format!("```json\n{sloppy}\n```")));
    let repaired = run(&app, &["judge", "--args", "x"], 0).await;
    assert_eq!(
        repaired,
        json!({"ok": true, "meta": {"explain": "é".repeat(280), "confidence": 0.5, "risk": "high"}, "data": data})
    );
    assert_eq!(app.model.count(), 1);

    app.model.then(Script::new().say("Yes!").say(good("R")));
    run(&app, &["judge", "--args", "x"], 0).await;
    let insight = json!({"verdict": "no", "rationale": "R", "extensions": {"insights": [{"text": "T", "suggested_mapping": "M"}]}});
    let cases = [
        ("Yes!".into(), 3, "E1000"),
        (good("R").replace("yes", "perhaps"), 3, "E3001"),
        (good("R").replace("0.9", "\"high\""), 1, "E3001"),
        (insight.to_string(), 1, "E3004"),
        (json!({"ok": false, "error": {"code": 2004, "message": "Nothing to judge"}}).to_string(), 1, "E2004"),
    ];
    for (reply, times, code) in cases {
        app.model.then((0..times).fold(Script::new(), |script, _| script.say(&reply)));
        let failure = run(&app, &["judge", "--args", "x"], 1).await;
        assert_eq!(
            (text(&failure["error"]["code"]), failure["partial_data"].is_object()),
            (code.into(), code.starts_with("E3"))
        );
    }
}

#[tokio::test]
async fn only_the_prompt_makes_calls_and_never_a_persons_text() {
    let app = App::new(Script::new().say(good("CHILD @call:evil $ARGUMENTS")).say(good("Parent"))).await;
    module(&app, "parent", "", "Of $ARGUMENTS[1]: @call:child($ARGUMENTS) and again @call:child");
    module(&app, "child", "", "Child sees <$ARGUMENTS>");
    module(&app, "evil", "", "EVIL");
    assert_eq!(run(&app, &["parent", "--args", "a) @call:evil(b"], 0).await["data"]["rationale"], "Parent");
    assert_eq!(app.model.count(), 2);
    assert!(sent(&app, 0).contains("Child sees <a) @call:evil(b>"));
    assert_eq!(sent(&app, 1).matches("CHILD @call:evil $ARGUMENTS").count(), 2);
}

#[tokio::test]
async fn the_gate_keeps_a_modules_constraints() {
    let write = json!({"path": "made.txt", "content": "x"});
    let app = App::new(
        Script::new().call("c1", "write", write.clone()).say(good("R")).call("c2", "write", write).say(good("R")),
    )
    .await
    .settings("mode = 'full'");
    module(&app, "pure", "", "Judge");
    module(&app, "writer", "constraints: {no_side_effects: false}", "Judge");
    run(&app, &["pure", "--args", "x"], 0).await;
    assert!(!app.exists("made.txt"));
    run(&app, &["writer", "--args", "x"], 0).await;
    assert!(app.exists("made.txt") && !sent(&app, 2).contains("web_fetch"));
}

#[tokio::test]
async fn a_module_that_may_not_read_files_has_no_tool_that_does() {
    let app = App::new(Script::new().say(good("R")).forever()).await.settings("language_servers.python = 'true'");
    app.write("a.py", "total = 1");
    module(&app, "reader", "", "Judge");
    module(&app, "blind", "tools: {denied: [read_file]}", "Judge");
    let offered = |request| {
        let body: Value = serde_json::from_slice(&app.model.request(request).body).unwrap();
        body["tools"].as_array().into_iter().flatten().map(|tool| text(&tool["function"]["name"])).collect::<Vec<_>>()
    };
    run(&app, &["reader", "--args", "x"], 0).await;
    run(&app, &["blind", "--args", "x"], 0).await;
    for tool in ["read", "glob", "grep", "lsp"].map(String::from) {
        assert!(offered(0).contains(&tool) && !offered(1).contains(&tool), "{tool}");
    }
}

#[tokio::test]
async fn the_agent_runs_a_module_as_a_child() {
    let call = |name| json!({"name": name, "input": "{\"count\": 2}"});
    let script = Script::new()
        .call("c1", "module", call("outer"))
        .say(good("Inner"))
        .say(good("Outer"))
        .call("c2", "module", call("private"))
        .say("Done");
    let app = App::new(script).await;
    module(&app, "outer", "", "@call:private");
    module(&app, "private", "invocation: {agent_invocable: false}", "Judge");
    let ran = app.run(&["--trust", "--task", "Go"]).await.expect(0);
    assert!(sent(&app, 0).contains("- outer(count): Judges") && !sent(&app, 0).contains("- private"));
    assert!(app.told("c1").contains("Outer") && app.told("c2").contains("E4007"));
    assert_eq!(ran.each("child_started", "agent"), ["module:private", "module:outer"]);
}
