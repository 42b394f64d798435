//! What a model still has after a compaction, whatever its notes say.

use serde_json::{Value, json};
use tiller_tests::{
    App,
    model::{Request, Script, Step},
};

use crate::{calls, command, unique_sleep};

/// Makes the provider refuse the next request, so that the conversation is compacted into notes that say nothing.
fn compacted(script: Script) -> Script {
    script.too_long().say("Nothing to note.")
}

/// Searches, reads the best hit as call `hit`, and ends the turn.
fn recalling(script: Script, query: &str) -> Script {
    let read = |request: &Request| {
        let number = request.tool_result("search").split([' ', ',']).nth(1).unwrap();
        Step::call("hit", "recall", json!({"entry": number}))
    };
    script
        .call("search", "tool_call", json!({"name": "recall", "arguments": {"query": query}}))
        .compute(read)
        .say("Done")
}

/// A long file with one line that matters.
fn haystack(needle: &str) -> String {
    format!("First line\n{0}{needle}\n{0}Last line\n", "Nothing of note.\n".repeat(300))
}

fn read(path: &str) -> Value {
    json!({"path": path})
}

#[tokio::test]
async fn the_state_of_the_work_is_restated_from_the_log() {
    for mode in ["auto", "full"] {
        let app = App::new(calls([("shell", command("echo a > earlier.txt"))])).await;
        let app = app.file("long.txt", haystack("")).committed();
        let session = app.task(mode).await.session();

        let items = json!([{"text": "Mend the parser", "status": "done"}, {"text": "Test it", "status": "doing"}]);
        let script = Script::new()
            .call("a", "checklist", json!({"items": [{"text": "An old plan", "status": "todo"}]}))
            .call("b", "checklist", json!({"items": items}))
            .call("c", "write", json!({"path": "src/parser.rs", "content": "x"}))
            .call("d", "shell", command("echo b > generated.txt"))
            .call("e", "workflow", json!({"script": "return 1"}))
            .call("f", "ask", json!({"question": "Tabs or spaces?"}))
            .call("g", "read", read("long.txt"));
        app.model.then(compacted(script).say("Done"));
        let asked = app.run(&["--resume", &session, "--task", "Mend it", "--check", "test -f src/parser.rs"]).await;
        let question = &asked.expect(3).each("question_asked", "question")[0];
        app.tiller(&["answer", question, "Only tabs"]).await.expect(0);
        let ran = app.run(&["--resume", &session]).await.expect(0);

        let after = app.model.last_request();
        let expected = [
            "This must pass: `test -f src/parser.rs`",
            "- [done] Mend the parser\n- [doing] Test it",
            "\"Only tabs\", when asked: Tabs or spaces?",
            "Files changed in this session:\n- src/parser.rs\n- generated.txt\n- earlier.txt\n\n",
            "gives again:\n- workflow",
            "`recall`",
        ];
        for words in expected {
            assert!(after.text().contains(words), "{words} is not in: {}", after.last_text());
        }
        assert!(!after.text().contains("An old plan"));
        assert!(ran.each("model_consulted", "instructions")[0].contains("## Next steps"));
        assert_eq!(after.json["tools"], app.model.request(0).json["tools"]);
        let step = json!({"session": session, "step": app.model.count() - 1});
        assert_eq!(app.api("session/context", step).await["exact"], true);
    }
}

#[tokio::test]
async fn what_a_command_changed_in_the_running_turn_is_named_and_can_still_be_rewound() {
    for mode in ["auto", "full"] {
        let script = Script::new().call("a", "shell", command("echo new > kept.txt; echo a > made.txt"));
        let script =
            compacted(script.call("b", "read", read("long.txt"))).call("c", "shell", command("touch later.txt"));
        let app = App::new(script.say("Done")).await.file("kept.txt", "old").file("long.txt", haystack(""));
        let ran = app.task(mode).await;
        assert!(ran.each("compacted", "restated")[0].contains(":\n- kept.txt\n- made.txt\n\n"), "{}", ran.stdout);
        app.tiller(&["rewind", &ran.session()]).await.expect(0);
        assert_eq!(
            (app.read("kept.txt"), app.exists("made.txt"), app.exists("later.txt")),
            ("old".into(), false, false)
        );
    }
}

#[tokio::test]
async fn what_was_compacted_is_found_and_read_after_a_second_compaction_a_fork_and_an_import() {
    let first = compacted(Script::new().call("a", "read", read("a.txt"))).call("b", "read", read("b.txt"));
    let app = App::new(recalling(compacted(first), "harbour PORT")).await;
    let app =
        app.file("a.txt", haystack("The port of the harbour is 4711")).file("b.txt", haystack("A port")).committed();
    let ran = app.task("auto").await;
    assert_eq!(ran.all("compacted").len(), 2);
    let is_recalled = || {
        let (found, hit) = (app.told("search"), app.told("hit"));
        assert!(found.lines().nth(1).unwrap().contains("4711") && !found.contains("Last line"), "{found}");
        assert!(["the result of read", "First line", "4711", "Last line"].iter().all(|words| hit.contains(words)));
    };
    is_recalled();

    let session = ran.session();
    app.tiller(&["session", "export", &session, "--out", "../outside/bundle"]).await.expect(0);
    for copy in [["session", "fork", &session], ["session", "import", "../outside/bundle"]] {
        let copy = app.tiller(&copy).await.expect(0).stdout;
        app.model.then(recalling(compacted(Script::new()), "4711"));
        app.run(&["--resume", copy.trim(), "--task", "Which port was it?"]).await.expect(0);
        is_recalled();
    }
}

#[tokio::test]
async fn a_long_entry_is_read_in_pages_and_a_wrong_number_is_explained() {
    let content = format!("\"{}\" ends here", "数".repeat(10_000));
    let script = Script::new().call("early", "recall", json!({"query": "it"}));
    let script = compacted(script.call("a", "write", json!({"path": "a.txt", "content": content}))).calls([
        ("search", "recall", json!({"query": "数\" ENDS", "entry": 0})),
        ("start", "recall", json!({"entry": 3})),
        ("rest", "recall", json!({"entry": 3, "offset": 23_998})),
        ("none", "recall", json!({"entry": 99})),
    ]);
    let app = App::new(script.say("Done")).await;
    let ran = app.task("auto").await;
    assert!(ran.each("tool_finished", "output")[0].contains("Nothing has been compacted"));
    let found = app.told("search");
    assert!(found.starts_with("Entry 3, your call to write") && found.contains("数\" ends here") && found.len() < 600);
    assert!(app.told("start").contains("Read on with offset") && app.told("rest").ends_with("ends here\n"));
    assert!(app.told("none").contains("The last is 4"), "{}", app.told("none"));
}

#[tokio::test]
async fn an_agent_with_few_tools_is_offered_recall_once_it_has_been_compacted() {
    let agent = "---\nname: reader\ndescription: Reads\ntools: read\n---\nRead.";
    let script =
        compacted(Script::new().call("a", "read", read("a.txt"))).call("b", "recall", json!({"query": "4711"}));
    let app = App::new(script.say("Done")).await.file("a.txt", haystack("4711")).file("../outside/reader.md", agent);
    let ran = app.run(&["--task", "Go", "--agent", "../outside/reader.md"]).await.expect(0);
    assert!(app.told("b").contains("the result of read"));
    assert_eq!(app.model.request(0).tools, ["read"]);
    assert_eq!(app.model.last_request().tools, ["read", "recall"]);
    app.goes_on(&ran.session()).await;
    assert_eq!(app.model.last_request().tools, ["read", "recall"]);
}

#[tokio::test]
async fn a_secret_that_was_found_only_later_cannot_be_recalled() {
    const SECRET: &str = "plum-orchard-8841-tide";
    let app = App::new(calls([("read", read("a.txt"))])).await.file("a.txt", haystack(&format!("word {SECRET}")));
    let session = app.task("auto").await.session();
    app.write(".env", format!("DB_PASSWORD={SECRET}\n"));
    let script = compacted(Script::new()).call("part", "recall", json!({"query": "orchard"}));
    app.model.then(recalling(script, "word"));
    app.run(&["--resume", &session, "--task", "Look back"]).await.expect(0);
    assert!(app.told("part").starts_with("None of the") && app.told("hit").contains("word [redacted"));
}

#[tokio::test]
async fn the_jobs_that_still_run_are_restated() {
    let (stopped, running) = (unique_sleep(), unique_sleep());
    let script = Script::new()
        .call("a", "shell", json!({"command": stopped, "background": true}))
        .call("b", "shell", json!({"command": running, "background": true}))
        .call("c", "job", json!({"action": "stop", "job": 1}));
    let app = App::new(compacted(script).say("Done")).await;
    app.task("auto").await;
    let told = app.model.last_request().text();
    assert!(told.contains(&format!("Jobs that are running:\n- job 2: {running}\n\n")), "{told}");
}

#[tokio::test]
async fn a_compaction_of_an_earlier_release_gives_the_same_messages_as_then() {
    let script = Script::new().call("a", "write", json!({"path": "a.txt", "content": haystack("4711")}));
    let app = App::new(script.say("Done").say("The notes")).await;
    let session = app.task("auto").await.session();
    app.tiller(&["session", "compact", &session]).await.expect(0);
    let as_then = "UPDATE events SET data = json_remove(data, '$.restated') WHERE data ->> 'type' = 'compacted'";
    assert_eq!(rusqlite::Connection::open(app.home().join("tiller.db")).unwrap().execute(as_then, []).unwrap(), 1);

    app.model.then(recalling(Script::new(), "4711"));
    app.run(&["--resume", &session, "--task", "And now?"]).await.expect(0);
    let sent = app.model.request(3).text();
    let notes = "<tiller>\nYour earlier steps no longer fit, and were replaced by these notes:\n\nThe notes\n</tiller>";
    assert!(sent.contains(notes) && !sent.contains("Files changed") && !sent.contains("`recall`"), "{sent}");
    assert!(app.told("hit").contains("4711"));
}
