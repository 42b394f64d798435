use serde_json::{Value, json};
use tiller_tests::{
    App, eventually,
    model::{Request, Script, Step},
    text,
};

use crate::board::SETTINGS;

pub fn definition(name: &str, rest: &str) -> String {
    format!("---\nname: {name}\ndescription: A bot\n{rest}\n---\nI am {name}.\n")
}

pub async fn publish(app: &App, name: &str, rest: &str) -> String {
    app.write("../outside/bot.md", definition(name, rest));
    app.tiller(&["bot", "publish", "../outside/bot.md"]).await.expect(0).stdout.trim().into()
}

#[tokio::test]
async fn a_run_keeps_its_revision_and_a_broken_file_leaves_the_published_one_running() {
    let app =
        App::new(Script::new().call("c", "write", json!({"path": "a", "content": ""})).say("Done").forever()).await;
    let first = publish(&app, "scribe", "tools: write").await;
    let ran = app.run(&["--agent", "scribe", "--task", "Go", "--mode", "ask"]).await.expect(3);
    let second = publish(&app, "scribe", "tools: read").await;
    app.tiller(&["approve", &ran.approval()]).await.expect(0);
    app.run(&["--resume", &ran.session()]).await.expect(0);
    assert!(app.exists("a"));

    app.write("../outside/bot.md", definition("scribe", "max_steps: many"));
    app.tiller(&["bot", "publish", "../outside/bot.md"]).await.expect(2).says(&["max_steps", "line 4"]);
    let revisions = app.json(&["bot", "revisions", "scribe"]).await;
    assert_eq!(
        (&revisions[0]["id"], &revisions[1]["id"], &revisions[2]),
        (&json!(first), &json!(second), &Value::Null)
    );
    let diff = app.tiller(&["bot", "diff", "scribe", &first, &second]).await.stdout;
    assert!(diff.contains("+tools: [\"read\"]"));
    app.write("../outside/bot.patch", diff);
    assert_eq!(app.sh("git apply --numstat ../outside/bot.patch"), "1\t1\tscribe.md\n");

    app.tiller(&["bot", "rollback", "scribe", &first]).await.expect(0);
    app.run(&["--agent", "scribe", "--task", "Go"]).await.expect(0);
    let runs = app.json(&["bot", "runs", "scribe"]).await;
    assert_eq!((&runs[0]["revision"], &runs[1]["artifacts"]), (&json!(first), &json!(["a"])));
    app.tiller(&["bot", "pause", "scribe"]).await.expect(0);
    app.run(&["--agent", "scribe", "--task", "Go"]).await.expect(1).says(&["paused"]);
}

#[tokio::test]
async fn a_builder_edits_the_draft_and_nothing_else_and_an_edit_voids_grant_and_test() {
    let bolder = json!({"text": definition("scribe", "tools: read, shell")});
    let script =
        Script::new().say("Tested").calls([("a", "edit_draft", bolder), ("b", "shell", json!({"command": "touch a"}))]);
    let app = App::new(script.say("Edited")).await;
    let server = app.serve().await;
    let draft = json!({"kind": "file", "text": definition("scribe", "tools: read")});
    let bot = server.call("bot/create", json!({"workspace": app.workspace(), "draft": draft})).await;
    let version = json!({"bot": "scribe", "revision": bot["draft_id"]});
    let test = json!({"bot": "scribe", "task": "Try", "test": true});
    assert_eq!(server.try_call("bot/run", test.clone()).await.0, 409);
    server.call("bot/grant", version.clone()).await;
    assert_eq!(server.try_call("bot/publish", version.clone()).await.0, 409);
    server.until(&text(&server.call("bot/run", test).await), "done").await;
    assert_eq!(server.call("bot/publish", version.clone()).await["state"], "active");

    let builder = text(&server.call("bot/builder", json!({"bot": "scribe"})).await);
    server.send(&builder, "Let it run commands").await;
    server.until(&builder, "done").await;
    let edited = server.call("bot/get", json!({"bot": "scribe"})).await;
    assert_eq!(
        (&edited["granted"], &edited["test"], &edited["current"]),
        (&json!(false), &Value::Null, &bot["draft_id"])
    );
    assert!(!app.exists("a"));
    assert_eq!(server.try_call("bot/grant", version).await.0, 409);
}

#[tokio::test]
async fn a_run_survives_a_crash_and_reports_once() {
    let app = App::new(Script::new().say("Half").held().say("The result")).await;
    publish(&app, "scribe", "").await;
    let server = app.serve().await;
    server.call("bot/run", json!({"bot": "scribe", "task": "Go"})).await;
    eventually("it has asked", async || app.model.count() == 1).await;
    server.process.kill().await;

    let server = app.serve().await;
    eventually("it reports", async || server.call("inbox/list", json!({})).await != json!([])).await;
    let inbox = server.call("inbox/list", json!({})).await;
    assert_eq!((&inbox[0]["request"]["text"], &inbox[1]), (&json!("The result"), &Value::Null));
}

async fn talk(
    model: impl Fn(&Request) -> Step + Send + Sync + 'static,
    group: &[&str],
    message: &str,
) -> (App, Vec<String>) {
    let app = App::new(Script::new().compute(model).forever()).await.settings(SETTINGS);
    for (name, tools) in [("chair", "tools: read"), ("coder", "tools: write"), ("critic", "tools: read")] {
        publish(&app, name, tools).await;
    }
    let group = text(&app.json(&[&["group", "create", "room"], group].concat()).await["id"]);
    app.tiller(&["group", "send", "room", message]).await.expect(0);
    let posts = app.api("group/posts", json!({"group": group})).await;
    let speaker = |post: &Value| text(post["author"].get("bot").unwrap_or(&post["author"]["kind"]));
    let speakers = posts.as_array().unwrap().iter().map(speaker).collect();
    (app, speakers)
}

#[tokio::test]
async fn a_moderator_asks_everyone_and_each_works_under_its_own_rights() {
    let model = |request: &Request| match request.instructions.contains("I am chair") {
        true if request.text().contains("The bot") => Step::say("All done"),
        true => Step::say("@everyone write your name"),
        false if request.tool_results().is_empty() => {
            let name = if request.instructions.contains("I am coder") { "coder" } else { "critic" };
            Step::call("c", "write", json!({"path": name, "content": ""}))
        }
        false => Step::say("I tried"),
    };
    let (app, speakers) = talk(model, &["chair", "coder", "critic", "--moderator", "chair"], "Begin").await;
    assert_eq!(speakers, ["person", "chair", "coder", "critic", "chair"]);
    assert!(app.exists("coder") && !app.exists("critic"));
}

#[tokio::test]
async fn limits_end_any_ping_pong() {
    let group = ["chair", "coder", "critic", "--moderator", "chair", "--max-hops", "5"];
    let (_, speakers) = talk(|_| Step::say("@everyone your turn"), &group, "@coder begin").await;
    assert!(speakers.contains(&"tiller".into()), "{speakers:?}");
    assert!(speakers.iter().filter(|it| !["person", "tiller"].contains(&it.as_str())).count() <= 6, "{speakers:?}");
}
