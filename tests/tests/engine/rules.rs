//! Saved rules, trust and the audit trail.

use serde_json::{Value, json};
use tiller_tests::{App, eventually, model::Script, text};

use crate::{calls, command, commands};

/// Some fields of each entry of a list, as a line.
fn rows(list: &Value, fields: &[&str]) -> Vec<String> {
    let row = |it: &Value| fields.iter().map(|field| text(it.pointer(field).unwrap())).collect::<Vec<_>>().join(" ");
    list.as_array().unwrap().iter().map(row).collect()
}

#[tokio::test]
async fn nothing_joined_to_an_allowed_command_runs_unasked() {
    let joins = ["&& touch x", "; touch x", "& touch x", "| touch x", "\ntouch x", "$(touch x)", "`touch x`"];
    let lines = joins.map(|rest| format!("git status {rest}"));
    let lines: Vec<_> = lines.iter().map(String::as_str).chain(["git status"]).collect();
    let app = App::new(commands(&lines)).await.committed();
    app.tiller(&["rule", "allow", "command", "git status *"]).await.expect(0);
    let ran = app.run(&["--task", "Go", "--mode", "ask", "--on-ask", "deny"]).await.expect(0);
    assert_eq!(ran.all("approval_requested").len(), joins.len());
    assert!(ran.outcomes()[joins.len()] == "ok" && !app.exists("x"));
}

#[tokio::test]
async fn always_saves_what_it_showed_for_this_workspace_until_it_is_revoked() {
    let line = "touch 'a;b' 2>&1 | tail -3";
    let app = App::new(commands(&[line, line])).await;
    app.tiller(&["rule", "allow", "command", "tail *"]).await.expect(0);
    let asked = app.run(&["--task", "Go", "--mode", "ask"]).await.expect(3);
    let offered = json!({"kind": "command", "text": "touch 'a;b'"});
    assert_eq!(asked.all("approval_requested")[0]["always"], json!([offered]));
    app.tiller(&["approve", &asked.approval(), "--always"]).await.expect(0);
    assert_eq!(app.run(&["--resume", &asked.session()]).await.expect(0).outcomes(), ["ok", "ok"]);
    let rules = app.json(&["rule", "list"]).await;
    assert_eq!(rows(&rules, &["/pattern/text", "/scope/kind"])[1..], ["touch 'a;b' workspace"]);
    assert_eq!(app.sh("ls -A"), "a;b\n");

    let asks = async |workspace: &str| {
        app.model.then(commands(&[line]));
        let run = ["--task", "Go", "--mode", "ask", "--on-ask", "deny", "--workspace", workspace];
        !app.run(&run).await.expect(0).all("approval_requested").is_empty()
    };
    assert!(!asks(".").await && asks("../outside").await);
    app.tiller(&["rule", "remove", &text(&rules[1]["id"])]).await.expect(0);
    assert!(asks(".").await);
}

#[tokio::test]
async fn deny_beats_allow_and_full_mode() {
    let write = ("write", json!({"path": "kept/a", "content": "x"}));
    let app = App::new(calls([("shell", command("true && env touch x")), write])).await;
    for rule in [["allow", "command", "touch *"], ["deny", "command", "touch"], ["deny", "write", "kept"]] {
        app.tiller(&[&["rule"], &rule[..]].concat()).await.expect(0);
    }
    assert_eq!(app.task("full").await.outcomes(), ["denied", "denied"]);
    assert!(app.told("c0").contains("The rule `touch`") && app.sh("ls -A").is_empty());
    app.tiller(&["rule", "allow", "command", "a && b"]).await.expect(2).says(&["one command"]);
}

#[tokio::test]
async fn a_workspaces_instructions_load_only_while_it_is_trusted() {
    let app = App::new(Script::new().say("Done").forever()).await.file("AGENTS.md", "Use tabs.");
    let loads = async |flags: &[&str]| {
        let ran = app.run(&[&["--task", "Go"], flags].concat()).await.expect(0);
        let loaded = app.model.last_request().instructions.contains("Use tabs.");
        assert_ne!(ran.each("notice", "text").iter().any(|it| it.contains("not trusted")), loaded);
        loaded
    };
    assert!(loads(&["--trust"]).await && !loads(&[]).await);
    assert!(app.tiller(&["trust"]).await.expect(0).stdout.contains("instructions: AGENTS.md"));
    assert!(loads(&[]).await);
    app.tiller(&["trust", "--revoke"]).await.expect(0);
    assert!(!loads(&[]).await);
}

#[tokio::test]
#[cfg_attr(windows, ignore = "needs the sandbox")]
async fn neither_a_trusted_repository_nor_its_commands_can_grant_a_permission() {
    let grant = format!("'{}' rule allow unconfined '*'", tiller_tests::binary("tiller").display());
    let app = App::new(commands(&[&grant, "touch ../outside/x"])).await;
    for file in ["config.toml", ".tiller/config.toml", ".agents/config.toml"] {
        app.write(file, "[sandbox]\nwritable = ['../outside']");
    }
    let ran = app.run(&["--task", "Go", "--trust"]).await.expect(0);
    assert_eq!(ran.outcomes(), ["error", "error"]);
    assert_eq!(app.json(&["rule", "list"]).await, json!([]));
}

#[tokio::test]
#[cfg_attr(windows, ignore = "needs the sandbox")]
async fn each_decision_is_in_the_audit_before_its_effect() {
    let wait = "touch started; until [ -e go ]; do sleep .05; done";
    let app = App::new(commands(&[wait, "git clean -f"])).await;
    let mut run = app.start(&["--task", "Go", "--on-ask", "wait"]);
    let audit = async |flags: &[&str]| {
        let entries = app.json(&[&["audit"], flags].concat()).await;
        rows(&entries, &["/tool", "/decision", "/by", "/reason"])
    };
    eventually("the command runs", async || app.exists("started")).await;
    assert_eq!(audit(&[]).await, ["shell allow mode The sandbox confines it."]);

    app.write("go", "");
    let approval = text(&run.until("approval_requested").await["approval"]);
    app.tiller(&["deny", &approval, "--reason", "Keep them"]).await.expect(0);
    let ran = run.wait().await.expect(0);
    let kinds: Vec<_> = ran.events().iter().map(|event| text(&event["type"])).collect();
    let first = |kind: &str| kinds.iter().position(|it| it == kind).unwrap();
    assert!(first("gate_decided") < first("tool_started"));
    let denial = "shell deny person The person denied this. Keep them";
    assert_eq!(audit(&["--decision", "deny"]).await, [denial]);
    assert_eq!(
        audit(&["--search", "GIT CLEAN", "--session", &ran.session()]).await,
        ["shell ask mode This git command discards uncommitted work.", denial]
    );
}

#[tokio::test]
async fn an_unconfined_agent_may_read_through_tiller_but_not_decide_for_the_person() {
    let app = App::new(Script::new()).await;
    let tiller = format!("TILLER_HOME='{}' '{}'", app.home().display(), tiller_tests::binary("tiller").display());
    let refused = [
        "rule allow unconfined '*'",
        "trust",
        "connector add mine -- true",
        "memory add 'The person likes this'",
        r#"api settings/set '{"path": ["mode"], "value": "full"}'"#,
    ];
    let lines: Vec<_> = refused.iter().chain(&["rule list"]).map(|rest| format!("{tiller} {rest}")).collect();
    app.model.then(commands(&lines.iter().map(String::as_str).collect::<Vec<_>>()));
    app.task("full").await;
    for (place, line) in refused.iter().enumerate() {
        assert!(app.told(&format!("c{place}")).contains("Only a person"), "{line}");
    }
    assert!(app.told("c5").contains("No rules"));
    assert_eq!(app.api("settings/get", json!({})).await["mode"], "auto");
}
