//! Language servers.

use serde_json::json;
use tiller_tests::{App, model::Script, peer};

use super::assert_has;
use crate::{apply_patch::patch, calls};

async fn app(script: Script) -> App {
    let app = App::new(script).await.file("server.py", std::fs::read(peer("language_server")).unwrap());
    app.settings("language_servers.python = 'python3 server.py'")
        .file("a.py", "def total(): pass\né = total() # BAD before\n")
}

#[tokio::test]
#[cfg_attr(windows, ignore = "needs the sandbox")]
async fn it_answers_questions_and_can_write_nothing() {
    let ask = |action: &str, symbol: Option<&str>| {
        ("lsp", json!({"action": action, "path": "a.py", "symbol": symbol, "line": 2}))
    };
    let total = Some("total");
    let questions = [
        ask("definition", total),
        ask("references", total),
        ask("hover", total),
        ask("symbols", None),
        ask("hover", Some("tot")),
    ];
    let app = app(calls(questions)).await;
    let answers = app.task("auto").await.each("tool_finished", "output");
    let (first, second) = ("a.py:1: def total(): pass", "a.py:2: é = total() # BAD before");
    assert_eq!(
        answers[..4],
        [first, &format!("{first}\n{second}"), r#"{"line": 1, "character": 4}"#, "a.py:1: function total"]
    );
    assert_has(&answers[4], &["`tot` is not on line 2"]);
    assert!(!app.exists("left-behind"));
}

#[tokio::test]
async fn an_edit_comes_back_with_its_new_problems_only() {
    let edit = |old: &str, new: &str| ("edit", json!({"path": "a.py", "old": old, "new": new}));
    let warm = ("lsp", json!({"action": "diagnostics", "path": "a.py"}));
    let app = app(calls([warm, ("read", json!({"path": "a.py"})), edit("pass", "BAD"), edit("é", "e")])).await;
    app.task("auto").await;
    assert_has(app.told("c0"), &["a.py:2: error"]);
    assert_has(app.told("c2"), &["New problems", "a.py:1: error: def total(): BAD"]);
    assert!(!app.told("c2").contains("a.py:2: error") && !app.told("c3").contains("a.py:1: error"));
}

#[tokio::test]
async fn a_patch_comes_back_with_the_new_problems_of_each_file() {
    let warm = ("lsp", json!({"action": "diagnostics", "path": "a.py"}));
    let body = "*** Update File: a.py\n-def total(): pass\n+def total(): BAD\n*** Add File: b.py\n+BAD";
    let app = app(calls([warm, patch(body)])).await;
    app.task("auto").await;
    assert_has(app.told("c1"), &["New problems", "a.py:1: error", "b.py:1: error"]);
    assert!(!app.told("c1").contains("a.py:2: error"));
}

#[tokio::test]
async fn a_server_that_cannot_start_costs_no_edit() {
    let script = calls([
        ("write", json!({"path": "b.py", "content": "x"})),
        ("lsp", json!({"action": "symbols", "path": "b.py"})),
    ]);
    let app = app(script).await.settings("language_servers.python = 'echo broken >&2; exit 7'");
    assert_eq!(app.task("auto").await.outcomes(), ["ok", "error"]);
    assert_has(app.told("c1"), &["status 7", "broken"]);
}

#[tokio::test]
async fn a_server_that_announces_a_huge_message_is_refused() {
    let script = calls([("lsp", json!({"action": "symbols", "path": "a.py"}))]);
    let server = "read request; printf 'Content-Length: 900000000000000\\r\\n\\r\\n'; cat > /dev/null";
    let app = app(script).await.file("huge.sh", server).settings("language_servers.python = 'sh huge.sh'");
    assert_eq!(app.task("auto").await.outcomes(), ["error"]);
    assert_has(app.told("c0"), &["over 64 MiB"]);
}
