use std::fs;

use serde_json::{Value, json};
use tiller_tests::{App, Running, binary, eventually, model::Script, text};

use crate::{command, commands};

const PAGE: usize = 4096;

/// Moves all that is in the write-ahead log into the database's own file, and reads that.
fn settled(app: &App) -> Vec<u8> {
    let path = app.home().join("tiller.db");
    rusqlite::Connection::open(&path).unwrap().execute_batch("PRAGMA wal_checkpoint(TRUNCATE)").unwrap();
    fs::read(path).unwrap()
}

/// `tiller`, for which a limit on the size of files then looks like a full disk.
fn under_limit(app: &App, blocks: &str) -> tokio::process::Command {
    let mut shell = app.program("sh");
    shell.args(["-c", &format!("trap '' XFSZ; ulimit -S -f {blocks}; exec \"$0\" \"$@\"")]).arg(binary("tiller"));
    shell
}

#[tokio::test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs a mount of its own")]
async fn a_full_disk_pauses_the_turn_until_there_is_room() {
    let app = App::new(Script::new().call("c", "shell", command("echo x >> x")).held().say("Done")).await;
    let server = app.serve_through(under_limit(&app, "unlimited")).await;
    let limit = |bytes: &str| app.sh(&format!("prlimit --pid {} --fsize={bytes}:", server.process.pid()));
    let session = server.begin("full", "Go").await;
    app.model.wait_for_request(0).await;

    limit("1");
    app.model.release();
    let paused = async || text(&server.call("session/draft", json!({"session": session})).await["paused"]);
    eventually("it pauses", async || paused().await.contains("is full")).await;
    assert!(!app.exists("x"));
    limit("unlimited");
    server.until(&session, "done").await;
    assert_eq!(app.read("x"), "x\n");
}

#[tokio::test]
#[cfg_attr(windows, ignore = "needs Unix's signals or `ps`")]
async fn a_message_that_does_not_fit_the_disk_leaves_the_earlier_ones_whole() {
    let app = App::new(Script::new().say("First")).await;
    let session = app.task("auto").await.session();
    let before = app.json(&["session", "show", &session]).await;
    app.write("../outside/task", "word ".repeat(800_000));

    let mut run = under_limit(&app, "2000");
    run.args(["run", "--resume", &session, "--task-file", "../outside/task"]);
    Running::start(&mut run).wait().await.expect(1).says(&["is full"]);
    assert_eq!(app.json(&["session", "show", &session]).await, before);
    app.goes_on(&session).await;
    app.goes_on(&session).await;
}

#[tokio::test]
async fn a_ruined_database_is_set_aside_and_the_backup_takes_its_place() {
    let ruins: [fn(Vec<u8>) -> Vec<u8>; 3] =
        [|_| Vec::new(), |bytes| vec![b'x'; bytes.len()], |bytes| bytes[..PAGE + 100].to_vec()];
    for ruin in ruins {
        let app = App::new(Script::new().say("First").say("Second")).await;
        let session = app.task("auto").await.session();
        app.task("auto").await;
        let ruined = ruin(settled(&app));
        fs::write(app.home().join("tiller.db"), &ruined).unwrap();

        let list = app.tiller(&["session", "list"]).await.expect(0).says(&["damaged", "backup"]);
        assert!(list.stdout.contains(&session));
        let aside = fs::read_dir(app.home().join("damaged")).unwrap().next().unwrap().unwrap().path();
        assert_eq!(fs::read(aside.join("tiller.db")).unwrap(), ruined);
        app.goes_on(&session).await;
    }
}

#[tokio::test]
async fn what_lies_around_a_damaged_page_is_salvaged() {
    let lines: Vec<_> = (0..40).map(|step| format!("echo step-{step}-of-40")).collect();
    let app = App::new(commands(&lines.iter().map(String::as_str).collect::<Vec<_>>())).await;
    let session = app.task("full").await.session();
    let mut bytes = settled(&app);
    let holds = |page: &[u8], text: &[u8]| page.windows(text.len()).any(|window| window == text);
    let pages = bytes.chunks_mut(PAGE).filter(|page| holds(page, b"step-20-of") && holds(page, b"tool_started"));
    pages.for_each(|page| page.fill(0xff));
    fs::write(app.home().join("tiller.db"), bytes).unwrap();

    app.tiller(&["session", "show", &session]).await.expect(1).says(&["damaged", "start it again"]);
    let shown = app.tiller(&["session", "show", &session]).await.expect(0).says(&["set aside"]).stdout;
    assert!(shown.contains("step-1-of") && shown.contains("step-39-of"), "{shown}");
    app.goes_on(&session).await;
    assert_eq!(app.model.last_request().last_message(), "And now?");
}

#[tokio::test]
async fn a_database_of_a_newer_version_is_refused_untouched() {
    let app = App::new(Script::new().say("Done")).await;
    app.task("auto").await;
    rusqlite::Connection::open(app.home().join("tiller.db")).unwrap().pragma_update(None, "user_version", 999).unwrap();
    let before = settled(&app);
    app.tiller(&["session", "list"]).await.expect(1).says(&["newer Tiller", "untouched"]);
    assert_eq!(fs::read(app.home().join("tiller.db")).unwrap(), before);
}

/// A later version may add fields.
fn covers(now: &Value, stored: &Value) -> bool {
    match (now, stored) {
        (Value::Object(_), Value::Object(fields)) => fields.iter().all(|(key, value)| covers(&now[key], value)),
        (Value::Array(now), Value::Array(stored)) => {
            now.len() == stored.len() && now.iter().zip(stored).all(|(now, stored)| covers(now, stored))
        }
        _ => now == stored,
    }
}

#[tokio::test]
async fn a_database_of_every_format_opens_whole() {
    let fixtures = tiller_tests::source("tests/fixtures/databases");
    let mut formats = Vec::new();
    for fixture in fs::read_dir(fixtures).unwrap() {
        let app = App::new(Script::new()).await;
        let path = app.home().join("tiller.db");
        fs::copy(fixture.unwrap().path(), &path).unwrap();
        let format = || -> u32 {
            rusqlite::Connection::open(&path).unwrap().query_row("PRAGMA user_version", [], |row| row.get(0)).unwrap()
        };
        let stored: Vec<(String, String)> = {
            let db = rusqlite::Connection::open(&path).unwrap();
            let mut rows = db.prepare("SELECT session, data FROM events ORDER BY id").unwrap();
            rows.query_map([], |row| row.try_into()).unwrap().map(Result::unwrap).collect()
        };
        let (session, before) = (&stored[0].0, format());
        let events = stored.iter().filter(|(id, _)| id == session);
        let events: Value = events.map(|(_, data)| serde_json::from_str::<Value>(data).unwrap()).collect();

        assert!(covers(&app.json(&["session", "show", session]).await, &events));
        assert_eq!(app.api("session/context", json!({"session": session, "step": 2})).await["exact"], true);
        assert_eq!(app.home().join(format!("backups/format-{before}.db")).exists(), format() > before);
        assert_eq!(app.json(&["bot", "revisions", "reviewer-bot"]).await.as_array().unwrap().len(), 1);
        assert_eq!(app.json(&["schedule", "list"]).await[0]["schedule"]["rule"], "0 9 * * *");
        let task: String = rusqlite::Connection::open(&path)
            .and_then(|db| db.query_row("SELECT id FROM records WHERE kind = 'task'", [], |row| row.get(0)))
            .unwrap();
        assert_eq!(app.json(&["task", "show", &task]).await["waitpoints"][0]["state"], "pending");
        app.model.then(Script::new().say("Still here"));
        app.run(&["--resume", session, "--workspace", ".", "--task", "And now?"]).await.expect(0);
        formats.push((before, format()));
    }
    assert!(formats.iter().any(|(before, now)| before == now), "today's format has no fixture: {formats:?}");
}
