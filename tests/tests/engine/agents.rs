use serde_json::{Value, json};
use tiller_tests::{App, model::Script};

use crate::{calls, command, commands};

const DCP: &str = "apiVersion: kxen.ai/v1alpha1
kind: DCPAgent
metadata:
  name: fixer
spec:
  objective: Mend the lamp.
  instructions: [Look first.]
  capabilities:
    required: [read]
    optional: [write, exec]
";

fn offered(app: &App) -> Vec<String> {
    let body: Value = serde_json::from_slice(&app.model.last_request().body).unwrap();
    body["tools"].as_array().unwrap().iter().map(|tool| tiller_tests::text(&tool["function"]["name"])).collect()
}

#[tokio::test]
async fn a_tool_that_is_not_listed_is_neither_offered_nor_run_even_in_full_mode() {
    let app = App::new(commands(&["touch made"])).await;
    let app =
        app.file("a.md", "\u{feff}---\r\nName: looker\r\nTools: Read, Grep\r\nmodel: sonnet\r\n---\r\nOnly look.\r\n");
    let ran = app.run(&["--task", "Go", "--agent", "a.md", "--mode", "full"]).await.expect(0);
    assert_eq!(
        (offered(&app), ran.outcomes(), app.exists("made")),
        (vec!["read".into(), "grep".into()], vec!["error".into()], false)
    );
    assert!(String::from_utf8_lossy(&app.model.request(0).body).contains("Only look."));

    app.write("a.md", "---\nname: looker\ntools: shell\n---\nRun.");
    app.model.then(commands(&["touch made"]));
    app.run(&["--resume", &ran.session(), "--task", "Again", "--agent", "a.md"]).await.expect(0);
    assert!(!app.exists("made"));
}

#[tokio::test]
#[cfg_attr(windows, ignore = "needs the sandbox")]
async fn paths_bind_file_tools_and_commands() {
    let script = calls([
        ("write", json!({"path": "docs/a", "content": "x"})),
        ("write", json!({"path": "b", "content": "x"})),
        ("shell", command("touch docs/c")),
        ("shell", command("touch d")),
        ("shell", json!({"command": "touch e", "unconfined": "please"})),
    ]);
    let app =
        App::new(script).await.file("docs/keep", "").file("a.md", "---\nname: writer\npaths: [docs/]\n---\nWrite.");
    let ran = app.run(&["--task", "Go", "--agent", "a.md", "--mode", "full"]).await.expect(0);
    assert_eq!(ran.outcomes(), ["ok", "denied", "ok", "error", "denied"]);
    assert_eq!(["docs/a", "b", "docs/c", "d", "e"].map(|name| app.exists(name)), [true, false, true, false, false]);
}

#[tokio::test]
async fn a_workspaces_agent_needs_trust_and_a_broken_file_hides_no_other() {
    let app = App::new(Script::new().say("Done")).await;
    let app = app.file(".agents/agents/own.md", "---\nname: own\n---\nWork.");
    let app = app.file(".agents/agents/bad.md", "---\nname: bad\nmax_steps: many\n---\nWork.");
    app.run(&["--task", "Go", "--agent", "own"]).await.expect(2).says(&["not trusted"]);
    app.run(&["--task", "Go", "--agent", "bad", "--trust"]).await.expect(2).says(&["`max_steps` on line 3"]);
    app.run(&["--task", "Go", "--agent", "own", "--trust"]).await.expect(0);
    assert_eq!(app.json(&["agent", "list", "--trust"]).await.as_array().unwrap().len(), 7);
}

#[tokio::test]
async fn a_policy_only_narrows_and_is_locked_for_the_session() {
    let app = App::new(commands(&["touch made"]).say("Again")).await.file("a.yaml", DCP);
    let app = app.file("strict.json", "{}").file("open.json", r#"{"allowShell": true}"#);
    let session = app
        .run(&["--task", "Go", "--agent", "a.yaml", "--policy", "strict.json", "--mode", "full"])
        .await
        .expect(0)
        .session();
    assert_eq!((offered(&app), app.exists("made")), (vec!["read".into(), "write".into()], false));
    app.run(&["--resume", &session, "--task", "More", "--policy", "open.json"]).await.expect(2).says(&["locked"]);
    app.run(&["--resume", &session, "--task", "More"]).await.expect(0);
    assert_eq!(offered(&app), ["read", "write"]);

    app.model.then(commands(&["touch made"]));
    app.run(&["--task", "Go", "--agent", "a.yaml", "--policy", "open.json", "--mode", "ask"]).await.expect(3);
    app.write("none.json", r#"{"deniedCapabilities": ["read"]}"#);
    app.tiller(&["agent", "validate", "a.yaml", "--policy", "none.json"]).await.expect(2).says(&["requires `read`"]);
    app.write("a.yaml", DCP.replace("  objective", "  colour: red\n  objective"));
    app.tiller(&["agent", "validate", "a.yaml"]).await.expect(2).says(&["colour", "line 6"]);
}

#[tokio::test]
async fn input_is_checked_before_any_request_and_output_may_be_mended_twice() {
    let agent = "---\nname: sum\ninput: {type: array}\noutput: {type: object, required: [sum]}\n---\nAdd.";
    let script = Script::new().say("It is three").say("```json\n{\"sum\": 3}\n```").say("{}").forever();
    let app = App::new(script).await.file("a.md", agent);
    app.run(&["--task", "one and two", "--agent", "a.md"]).await.expect(2).says(&["not JSON"]);
    assert_eq!(app.model.count(), 0);
    assert_eq!(app.run(&["--task", "[1, 2]", "--agent", "a.md"]).await.expect(0).last()["text"], r#"{"sum":3}"#);
    app.run(&["--task", "[1, 2]", "--agent", "a.md"]).await.expect(1).says(&["\"sum\" is a required property"]);
    assert_eq!(app.model.count(), 5);
}

#[tokio::test]
async fn an_agents_time_limit_ends_its_command() {
    let app =
        App::new(commands(&["sleep 600"])).await.file("a.md", "---\nname: brief\nlimits: {seconds: 1}\n---\nHurry.");
    app.run(&["--task", "Go", "--agent", "a.md"]).await.expect(4).says(&["1 seconds"]);
}

#[tokio::test]
async fn a_key_file_is_gone_before_any_tool_starts() {
    let app = App::new(commands(&["cat key; env"])).await.file("key", "sk-from-a-file-0123\n");
    app.run(&["--task", "Go", "--key-file", "key", "--mode", "full"]).await.expect(0);
    assert_eq!(app.model.request(0).header("authorization"), "Bearer sk-from-a-file-0123");
    assert!(app.told("c0").contains("No such file") && !app.told("c0").contains("redacted"));
}

#[tokio::test]
async fn a_draft_that_is_no_agent_is_sent_back() {
    let app = App::new(Script::new().say("Sure!").say("```\n---\nname: tidy\ntools: read\n---\nTidy up.\n```")).await;
    let url = app.model.base_url();
    let ran = app.tiller(&["agent", "draft", "--task", "Tidy", "--base-url", &url, "--model", "m"]).await.expect(0);
    assert_eq!(ran.stdout, "---\nname: tidy\ntools: read\n---\nTidy up.\n");
}

#[tokio::test]
async fn every_agent_of_a_large_folder_is_listed() {
    let app = App::new(Script::new()).await;
    for number in 0..520 {
        app.write(&format!("../user/.agents/agents/helper-{number}.md"), "---\ndescription: Helps\n---\nHelp.");
    }
    let listed = app.tiller(&["agent", "list"]).await.expect(0);
    assert_eq!(listed.stdout.lines().filter(|line| line.contains("Helps")).count(), 520);
}

#[tokio::test]
async fn a_file_that_is_too_long_is_refused_and_not_cut_whatever_its_line_ends() {
    let file = format!("---\r\nname: long\r\n---\r\n{}", "A rule.\r\n".repeat(40_000));
    let app = App::new(Script::new()).await.file("long.md", file);
    app.tiller(&["agent", "validate", "long.md"]).await.expect(2).says(&["over 256 KB"]);
}

#[tokio::test]
async fn a_required_capability_that_is_no_tool_is_refused_and_an_optional_one_drops_out() {
    let app = App::new(Script::new().say("Done")).await;
    app.write("a.yaml", DCP.replace("[read]", "[read, raed]"));
    app.run(&["--task", "Go", "--agent", "a.yaml"]).await.expect(2).says(&["`raed`", "no such tool"]);
    app.write("a.yaml", DCP.replace("[write, exec]", "[raed]"));
    app.run(&["--task", "Go", "--agent", "a.yaml"]).await.expect(0);
    assert_eq!((offered(&app), app.model.count()), (vec!["read".into()], 1));
}
