//! An MCP server's questions, in the revisions that send them as requests and in the one that sends a call back.

use serde_json::{Value, json};
use tiller_tests::{App, Running, text};

use super::{assert_has, each, mock};
use crate::calls;

const REVISIONS: [&[&str]; 2] = [&[], &["modern"]];

async fn asked(quirks: &[&str], tool: &str) -> (App, Running, Value) {
    let mut server = mock(quirks);
    server["timeoutSeconds"] = 3.into();
    let app = App::new(calls([(tool, json!({}))])).await.servers(json!({"m": server}));
    let mut running = app.start(&["--task", "Book it", "--on-ask", "wait"]);
    let question = running.until("question_asked").await;
    (app, running, question)
}

#[tokio::test]
async fn a_form_is_asked_until_its_answer_fits_however_long_the_person_takes() {
    for quirks in REVISIONS {
        let (app, mut running, question) = asked(quirks, "mcp__m__book").await;
        assert_has(question["text"].to_string(), &["Which table?"]);
        assert_eq!(each(&question["fields"], "kind"), ["number", "choice", "boolean", "choices", "text"]);
        assert_eq!(each(&question["fields"][1]["choices"], "label"), ["Inside", "On the terrace"]);

        tokio::time::sleep(std::time::Duration::from_millis(3500)).await;
        app.tiller(&["answer", &text(&question["question"]), r#"{"guests": "40", "place": "out"}"#]).await.expect(0);
        let again = running.until("question_asked").await;
        assert_has(again["text"].to_string(), &["Guests", "maximum of 8"]);
        assert_eq!(each(&again["fields"], "default")[..2], ["", "out"]);

        app.tiller(&["answer", &text(&again["question"]), r#"{"guests": 4, "extras": "cake, music"}"#]).await.expect(0);
        running.wait().await.expect(0);
        let content = json!({"guests": 4, "place": "out", "smoking": false, "extras": ["cake", "music"]});
        let told: Value = serde_json::from_str(&app.told("c0")).unwrap();
        assert_eq!(told, json!({"action": "accept", "content": content}));
    }
}

#[tokio::test]
async fn a_page_to_open_is_shown_whole_and_can_be_declined() {
    for quirks in REVISIONS {
        let (app, running, question) = asked(quirks, "mcp__m__pay").await;
        assert_has(question["text"].to_string(), &["https://pay.example.com/?order=7"]);
        app.tiller(&["deny", &text(&question["question"])]).await.expect(0);
        running.wait().await.expect(0);
        assert_eq!(app.told("c0"), r#"{"action": "decline"}"#);
    }
}

#[tokio::test]
#[cfg_attr(windows, ignore = "needs Unix's signals or `ps`")]
async fn a_question_that_nobody_can_answer_is_cancelled_and_leaves_the_inbox() {
    for quirks in REVISIONS {
        let app = App::new(calls([("mcp__m__book", json!({}))])).await.servers(json!({"m": mock(quirks)}));
        app.task("auto").await.expect(0);
        assert_eq!(app.told("c0"), r#"{"action": "cancel"}"#);
        assert_eq!(app.json(&["inbox"]).await, json!([]));

        let (app, running, _) = asked(quirks, "mcp__m__book").await;
        running.signal("INT").await.expect(130);
        assert_eq!(app.json(&["inbox"]).await, json!([]));
    }
}
