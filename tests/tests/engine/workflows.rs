use serde_json::{Value, json};
use tiller_tests::{
    App, eventually, is_running,
    model::{Script, Step},
    text,
};

use crate::{calls, subagents::family, unique_sleep};

fn workflow(script: &str) -> (&'static str, Value) {
    ("workflow", json!({"script": script}))
}

#[tokio::test]
async fn a_script_makes_its_calls_through_the_gate_and_only_its_result_reaches_the_model() {
    let script = r#"
        phase("Writing");
        await parallel(["a", "b"].map((path) => () => tool("write", {path, content: "text of " + path})));
        const refused = await tool("read", {path: "../tiller/tiller.db"}).catch((error) => error.message);
        return {read: (await tool("read", {path: "a"})).includes("text of a"), refused: refused.startsWith("Denied"),
                host: [typeof require, typeof process, typeof fetch, typeof std, typeof os].join()};"#;
    let app = App::new(calls([workflow(script)])).await;
    let ran = app.task("auto").await;
    assert_eq!(ran.each("tool_started", "tool"), ["workflow", "write", "write", "read"]);
    assert_eq!(app.told("c0"), format!(r#"{{"read":true,"refused":true,"host":"{}"}}"#, ["undefined"; 5].join(",")));
    assert_eq!(app.model.last_request().tool_results().len(), 1);
}

#[tokio::test]
async fn a_script_that_fails_says_how_and_the_turn_goes_on() {
    let cases = [
        ("throw new Error('no luck')", "no luck"),
        ("return (", "unexpected token"),
        ("while (true) {}", "timed out"),
        ("while (true) await null", "timed out"),
        (
            "const all = []; while (true) all.push('x'.repeat(1e6) + all.length, new Array(1e5).fill(1))",
            "out of memory",
        ),
        ("const deep = () => deep() + 1; deep()", "stack"),
        ("await new Promise(() => {})", "nothing will settle"),
        ("for (;;) await tool('glob', {pattern: '*'})", "limit of 5 tool calls"),
        ("await tool('workflow', {script: '1'})", "cannot run"),
    ];
    let app = App::new(calls(cases.map(|(script, _)| workflow(script)))).await;
    let app = app.settings("[scripts]\nspin_seconds = 2\ncalls = 5\nmegabytes = 8");
    app.task("auto").await;
    for (index, (script, words)) in cases.iter().enumerate() {
        assert!(app.told(&format!("c{index}")).contains(words), "{script}: {}", app.told(&format!("c{index}")));
    }
}

#[tokio::test]
async fn a_script_that_waited_for_approval_repeats_nothing() {
    let script = r#"
        phase("First");
        for (const _ of [1, 2]) await tool("shell", {command: "echo ran >> log"});
        await tool("shell", {command: `echo ${Math.random()} ${Date.now()} >> log`});
        await tool("write", {path: "../outside/x", content: ""});
        log("Last", 1);
        return "all done";"#;
    let app = App::new(calls([workflow(script)])).await;
    let ran = app.run(&["--task", "Go"]).await.expect(3);
    app.tiller(&["approve", &ran.approval()]).await.expect(0);
    let resumed = app.run(&["--resume", &ran.session()]).await.expect(0);
    assert_eq!([ran.each("progressed", "text"), resumed.each("progressed", "text")], [["# First"], ["Last 1"]]);
    assert_eq!((app.read("log").lines().count(), app.told("c0").as_str()), (3, "all done"));
    assert!(app.outside().join("x").exists());
}

#[tokio::test]
#[cfg_attr(windows, ignore = "needs the sandbox")]
async fn after_a_crash_a_script_is_told_of_the_call_that_was_cut_off() {
    let sleep = unique_sleep();
    let script = format!(
        r#"await tool("shell", {{command: "echo one >> log"}});
           return tool("shell", {{command: "echo two >> log; {sleep}"}}).catch((error) => error.message);"#
    );
    let app = App::new(calls([workflow(&script)])).await;
    let run = app.start(&["--task", "Go"]);
    eventually("the command runs", async || is_running(&sleep)).await;
    run.kill().await;
    let session = text(&app.json(&["session", "list"]).await[0]["id"]);
    app.run(&["--resume", &session]).await.expect(0);
    assert_eq!(app.read("log"), "one\ntwo\n");
    assert!(app.told("c0").contains("unknown"));
}

#[tokio::test]
async fn a_scripts_agents_are_off_the_ledger_and_on_the_budget() {
    let script = "return (await parallel([1, 2, 3, 4, 5, 6].map((n) => () => agent('Part ' + n)))).join('')";
    let parent = move |_: &_, results| match results {
        0 => Step::call("w", "workflow", json!({"script": script})),
        _ => Step::say("Done"),
    };
    let app = App::new(family(parent, |request, _| Step::say(request.last_message().replace("Part ", "")))).await;
    app.task("auto").await;
    assert_eq!(app.told("w"), "123456");
    let before = app.model.count();
    app.run(&["--task", "Go", "--max-steps", "1"]).await.expect(4);
    assert_eq!(app.model.count(), before + 1);
}

fn defining() -> Script {
    let input = json!({"name": "twice", "description": "Doubles", "script": "return args.n * 2"});
    let call = |request: &tiller_tests::model::Request| {
        let told = request.tool_result("a");
        let name = told.split([' ', ',']).find(|word| word.starts_with("dyn__")).unwrap();
        Step::call("b", name, json!({"n": 21}))
    };
    Script::new().call("a", "tool_define", input).compute(call).say("Done")
}

#[tokio::test]
async fn a_script_becomes_a_tool_once_a_person_has_seen_it_even_in_full_mode() {
    let app = App::new(defining()).await;
    let server = app.serve().await;
    let session = server.begin("full", "Go").await;
    let asked = server.answer(&session, json!({"kind": "allow"})).await;
    assert_eq!(asked["request"]["action"]["source"], "return args.n * 2");
    server.until(&session, "done").await;
    assert_eq!(app.told("b"), "42");
}

#[tokio::test]
async fn headless_it_is_a_proposal_for_later_sessions() {
    let app = App::new(defining()).await;
    app.task("auto").await;
    assert!(app.told("b").contains("Unknown tool"));
    let name = text(&app.json(&["agent", "tools"]).await[0]["tool"]["spec"]["name"]);
    app.tiller(&["agent", "accept", &name]).await.expect(0);
    app.model.then(calls([(name.as_str(), json!({"n": 2}))]));
    app.task("auto").await;
    assert_eq!(app.told("c0"), "4");
}
