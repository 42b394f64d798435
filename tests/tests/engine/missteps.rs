//! Replies that make no call and are no answer.

use serde_json::json;
use tiller_tests::{App, model::Script};

const WRITTEN: &str =
    "<tool_call>\n{\"name\": \"write\", \"arguments\": {\"path\": \"a\", \"content\": \"\"}}\n</tool_call>";

#[tokio::test]
async fn a_call_written_as_text_is_not_run_and_the_turn_goes_on() {
    let bare = "```json\n{\"name\": \"write\", \"arguments\": {\"path\": \"a\", \"content\": \"\"}}\n```";
    let script = Script::new().say(WRITTEN).say(bare).say("").reasoning(WRITTEN);
    let script = script.call("c0", "glob", json!({"pattern": "*"})).say(WRITTEN).say("<think>All set.</think>Done");
    let app = App::new(script).await;
    let ran = app.task("auto").await;
    assert_eq!(ran.each("sent_back", "shortfall"), ["written_call"; 4]);
    assert_eq!(ran.last()["text"], "Done");
    assert!(app.model.request(1).last_text().contains("written as text"));
    assert!(!app.exists("a") && app.model.requests().iter().all(|request| request.refusal.is_none()));
}

#[tokio::test]
async fn an_answer_that_quotes_a_call_ends_the_turn() {
    for answer in [format!("It sends:\n```\n{WRITTEN}\n```"), json!({"example": WRITTEN}).to_string()] {
        let app = App::new(Script::new().say(&answer)).await;
        assert_eq!(app.task("auto").await.last()["text"], answer);
    }
}

#[tokio::test]
async fn at_the_fourth_in_a_row_the_turn_fails_and_can_be_resumed() {
    let cases = [(WRITTEN, "--tool-call-parser"), ("", "neither an answer"), ("<think>On and on", "neither an answer")];
    for (reply, advice) in cases {
        let app = App::new((0..4).fold(Script::new(), |script, _| script.say(reply)).say("Done")).await;
        let ran = app.run(&["--task", "Go"]).await.expect(1).says(&["4 replies in a row", advice]);
        assert_eq!(app.model.count(), 4);
        assert_eq!(app.run(&["--resume", &ran.session()]).await.expect(0).last()["text"], "Done");
    }
}

#[tokio::test]
async fn the_command_prints_the_answer_alone_and_notes_what_went_wrong() {
    let app = App::new(Script::new().say(WRITTEN).say(" ").say("<think>Hmm</think>\n\nDone")).await;
    let url = app.model.base_url();
    let ran = app.tiller(&["run", "--task", "Go", "--base-url", &url, "--model", "m"]).await.expect(0);
    assert_eq!(ran.says(&["a tool call as text", "reply was empty"]).stdout, "Done\n");
}
