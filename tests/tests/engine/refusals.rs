//! What the model is told of the sandbox, and of what it refused.

use serde_json::json;
use tiller_tests::App;

use crate::{calls, command, commands};

#[tokio::test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs a watched command")]
async fn a_refusal_is_told_though_the_line_succeeds_and_prints_nothing() {
    let lines =
        ["touch ../beside 2>&1 | tail -0", "curl -s http://denied.example.test | tail", "test $DEPLOY_TOKEN; true"];
    let app = App::new(commands(&lines)).await.env("DEPLOY_TOKEN", "a-value-for-deploying");
    app.tiller(&["rule", "deny", "host", "denied.example.test"]).await.expect(0);
    assert_eq!(app.run(&["--task", "Go"]).await.expect(0).outcomes(), ["ok"; 3]);
    assert!(app.told("c0").contains("/beside") && app.told("c0").contains("`unconfined`"), "{}", app.told("c0"));
    let host = app.told("c1");
    assert!(host.contains("[Tiller refused the connection to denied.example.test:80. The rule"), "{host}");
    assert!(!host.contains("`unconfined`"));
    assert!(app.told("c2").contains("withheld the variable DEPLOY_TOKEN"));
}

#[tokio::test]
async fn words_in_the_output_are_not_taken_for_a_refusal() {
    let app = App::new(commands(&["echo 'Read-only file system. Operation not permitted'; exit 1"])).await;
    app.run(&["--task", "Go"]).await.expect(0);
    assert!(!app.told("c0").contains("sandbox"));
}

#[tokio::test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs a watched command")]
async fn a_jobs_refusal_is_told_once_with_the_job_or_the_next_command() {
    let job = |name| json!({"command": format!("until test -e go; do sleep .02; done; touch ../{name} 2>&-; touch {name}"), "background": true});
    let app = App::new(calls([
        ("shell", job("first")),
        ("shell", command("touch go; until test -e first; do sleep .02; done")),
        ("shell", job("second")),
        ("job", json!({"action": "wait", "job": 2})),
        ("shell", command("echo later")),
    ]));
    let app = app.await;
    app.run(&["--task", "Go"]).await.expect(0);
    assert!(app.told("c1").starts_with("[Job 1: The sandbox refused a write to"), "{}", app.told("c1"));
    assert!(app.told("c3").contains("/second"), "{}", app.told("c3"));
    assert_eq!(app.told("c4"), "later\n");
}

#[tokio::test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs a private /tmp")]
async fn the_prompt_says_what_the_sandbox_is_in_each_mode() {
    let cases = [
        ("auto", &["its own /tmp, localhost and processes", "`unconfined`", "withheld: ", "DEPLOY_TOKEN"][..]),
        ("plan", &["read-only workspace and no network"]),
        ("full", &["There is no sandbox"]),
    ];
    for (mode, parts) in cases {
        let app = App::new(commands(&[])).await.env("DEPLOY_TOKEN", "a-value-for-deploying");
        app.run(&["--task", "Go", "--mode", mode]).await.expect(0);
        let prompt = app.model.request(0).instructions;
        assert!(parts.iter().all(|part| prompt.contains(part)) && !prompt.contains("a-value"), "{prompt}");
    }
}

#[tokio::test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs a watched command")]
async fn a_plan_is_not_told_to_ask_for_what_it_cannot_have() {
    let app = App::new(commands(&["touch new"])).await;
    app.task("plan").await;
    assert!(app.told("c0").contains("refused a write") && !app.told("c0").contains("unconfined"), "{}", app.told("c0"));
}

#[tokio::test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs a watched command")]
async fn neither_is_an_agent_that_is_held_to_certain_hosts() {
    let agent = "---\nname: held\nhosts: [docs.example.test]\n---\nWork.";
    let app = App::new(commands(&["touch ../beside"])).await.file("a.md", agent);
    app.run(&["--task", "Go", "--agent", "a.md"]).await.expect(0);
    assert!(app.told("c0").contains("refused a write") && !app.told("c0").contains("unconfined"), "{}", app.told("c0"));
}

#[tokio::test]
async fn without_a_sandbox_a_header_in_gits_config_reaches_the_model_masked() {
    let app =
        App::new(commands(&["git config http.extraHeader; echo 'Authorization: Bearer YOUR_ACCESS_TOKEN'"])).await;
    let app = app.committed();
    app.sh("git config http.extraHeader 'AUTHORIZATION: basic bWU6bm90LWEtcmVhbC0x'");
    app.task("full").await;
    assert!(
        app.told("c0").contains("basic [redacted") && app.told("c0").contains("YOUR_ACCESS_TOKEN"),
        "{}",
        app.told("c0")
    );
}
