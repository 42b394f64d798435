//! A home that the first release made opens whole. `tests/fixtures/homes/make.py` says what is in it.

use std::path::Path;

use serde_json::{Value, json};
use tiller_tests::{App, model::Script, text};

use crate::board::{self, SETTINGS};

/// Where the home and its project were made.
const MADE_IN: &str = "/srv/old-home";

/// Unpacks the home and its project, and rewrites every path in them to where they now lie.
async fn old_home() -> App {
    let app = App::new(Script::new().say("Done").forever()).await;
    let archive = Path::new(&std::env::var("CARGO_MANIFEST_DIR").unwrap()).join("fixtures/homes/0.1.0.tar.gz");
    app.sh(&format!("tar -x --no-same-owner -z -f '{}' -C ..", archive.display()));

    let root = app.workspace().parent().unwrap().display().to_string();
    // The folder of a project's worktrees is named after the project's path.
    let worktrees = |root| {
        let hash = blake3::hash(format!("{root}/project").as_bytes()).to_hex();
        format!("worktrees/project-{}", &hash[..8])
    };
    let (old_worktrees, new_worktrees) = (worktrees(MADE_IN), worktrees(&root));
    std::fs::rename(app.home().join(&old_worktrees), app.home().join(&new_worktrees)).unwrap();
    let moves = [(old_worktrees.as_str(), new_worktrees.as_str()), (MADE_IN, root.as_str())];
    for file in app.sh(&format!("grep -rlI {MADE_IN} ..")).lines() {
        app.write(file, moves.iter().fold(app.read(file), |text, (from, to)| text.replace(from, to)));
    }
    for database in ["tiller.db", "checkpoints/objects.db"] {
        let db = rusqlite::Connection::open(app.home().join(database)).unwrap();
        let sql = "SELECT 'UPDATE ' || t.name || ' SET ' || c.name || ' = replace(' || c.name || ', ?, ?)'
                   FROM sqlite_schema t, pragma_table_info(t.name) c WHERE t.type = 'table' AND c.type = 'TEXT'";
        let updates: Vec<String> =
            db.prepare(sql).unwrap().query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect();
        for (update, paths) in updates.iter().flat_map(|update| moves.map(|paths| (update, paths))) {
            db.execute(update, paths).unwrap();
        }
    }
    app.settings(SETTINGS)
}

async fn session(app: &App, title: &str) -> String {
    text(&find(app.json(&["session", "list"]).await, "/title", title)["id"])
}

#[track_caller]
fn find(list: Value, pointer: &str, value: &str) -> Value {
    let found = list.as_array().unwrap().iter().find(|item| item.pointer(pointer) == Some(&json!(value)));
    found.unwrap_or_else(|| panic!("no {pointer} is {value}: {list}")).clone()
}

#[tokio::test]
async fn its_sessions_are_read_whole_and_go_on() {
    let app = old_home().await;
    let sessions = app.api("session/list", json!({"owner": "*"})).await;
    let stored: usize = rusqlite::Connection::open(app.home().join("backups/format-3.db"))
        .and_then(|db| db.query_row("SELECT count(*) FROM events", [], |row| row.get::<_, u32>(0)))
        .unwrap() as usize;
    let mut events = Vec::new();
    for session in sessions.as_array().unwrap() {
        let mut page = app.api("session/events", json!({"session": session["id"], "after": 0})).await;
        events.append(page["events"].as_array_mut().unwrap());
    }
    assert_eq!(events.len(), stored);
    assert_eq!(events.iter().find(|event| event["type"] == "unknown"), None);
    assert_eq!(app.api("rule/list", json!({})).await[0]["pattern"]["text"], "example.com");

    app.tiller(&["storage", "clean"]).await.expect(0);
    for title in ["Ask a helper", "Look at the picture"] {
        app.run(&["--resume", &session(&app, title).await, "--task", "And now?"]).await.expect(0);
        assert!(app.model.last_request().text().contains(title));
    }
    assert_eq!(app.model.last_request().images(), 1);
}

#[tokio::test]
async fn its_waiting_approval_is_answered_and_the_call_runs() {
    let app = old_home().await;
    let item = find(app.json(&["inbox"]).await, "/request/kind", "approval");
    app.tiller(&["approve", &text(&item["id"])]).await.expect(0);
    app.run(&["--resume", &text(&item["session"])]).await.expect(0);
    assert_eq!(app.read("approved.txt"), "approved\n");
}

#[tokio::test]
#[cfg_attr(windows, ignore = "needs the sandbox")]
async fn its_turn_is_rewound_and_its_task_and_worktree_are_merged() {
    let app = old_home().await;
    app.tiller(&["rewind", &session(&app, "Look at the picture").await]).await.expect(0);
    assert_eq!(app.sh("git status --porcelain"), "");
    assert_eq!(app.read("doomed.txt"), "doomed\n");

    let card = text(&app.json(&["task", "list"]).await[0]["id"]);
    assert_eq!(board::place(&app, &card).await, "waiting in Review");
    board::approve(&app, &card).await;
    // Unpacking has made new files of those that were approved, so they are checked and asked about again.
    board::work(&app, 3).await;
    board::approve(&app, &card).await;
    board::work(&app, 0).await;
    assert_eq!(app.read("card.txt"), "card\n");

    app.tiller(&["worktree", "merge", "feature"]).await.expect(0);
    assert_eq!(app.read("feature.txt"), "feature\n");
}

#[tokio::test]
async fn its_bot_runs_by_hand_and_by_its_trigger_and_its_memory_is_given() {
    let app = old_home().await;
    // It may have expired since the home was made.
    let memory = find(app.json(&["memory", "list"]).await, "/content", "Releases are cut on Thursdays");
    app.tiller(&["memory", "accept", &text(&memory["id"])]).await.expect(0);
    app.run(&["--task", "When are releases cut?"]).await.expect(0);
    assert!(app.model.last_request().json.to_string().contains("Thursdays"));

    find(app.json(&["inbox"]).await, "/request/kind", "report");
    app.run(&["--agent", "scribe", "--task", "Go"]).await.expect(0);
    assert!(app.model.last_request().json.to_string().contains("I am the scribe."));
    let trigger = text(&app.json(&["schedule", "list"]).await[0]["id"]);
    app.tiller(&["schedule", "run", &trigger]).await.expect(0);
    let history = app.json(&["schedule", "history", &trigger]).await;
    assert_eq!([&history[0]["state"], &history[1]["state"]], ["done", "done"]);
}
