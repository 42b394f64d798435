//! Rewinding turns, through the command and the operations.

use serde_json::{Value, json};
use tiller_tests::{App, eventually, model::Script, text};

use crate::{calls, command, commands, unique_sleep};

const LINES: &str = "1\n2\n3\n4\n5\n6\n7\n8\n9\n";

/// One more turn of a session, which runs a line.
async fn turn(app: &App, session: &str, task: &str, line: &str) {
    app.model.then(commands(&[line]));
    app.run(&["--resume", session, "--task", task]).await.expect(0);
}

#[tokio::test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs a watched command")]
async fn what_a_command_did_is_rewound_around_the_persons_edits_and_that_is_undone() {
    let app = App::new(commands(&["rm draft.txt .env; sed -i.x s/1/one/ a && rm a.x; touch n"])).await;
    let app = app.file("a", LINES).file(".gitignore", ".env\n").committed();
    let app = app.file("draft.txt", "x\r\ny").file(".env", "A=1");
    app.sh("chmod 750 draft.txt");
    let session = app.task("auto").await.session();
    app.sh("sed -i.x s/9/nine/ a && rm a.x; touch mine");

    let preview = app.tiller(&["rewind", &session, "--dry-run"]).await.expect(0).stdout;
    assert_eq!(preview, "A .env\nM a\nA draft.txt\nD n\n");
    assert!(app.exists("n"));

    app.tiller(&["rewind", &session]).await.expect(0);
    assert_eq!(
        [app.read("a"), app.read("draft.txt"), app.read(".env")],
        [&LINES.replace('9', "nine"), "x\r\ny", "A=1"]
    );
    assert_eq!(app.sh("ls; ls -l draft.txt | cut -c1-10"), "a\ndraft.txt\nmine\n-rwxr-x---\n");
    app.tiller(&["rewind", &session]).await.expect(2).says(&["left to rewind in this session: 0"]);
    app.goes_on(&session).await;
    assert!(app.model.last_request().text().contains("rewound your recent changes to .env, a, draft.txt, n"));

    app.tiller(&["rewind", &session, "--undo"]).await.expect(0);
    assert_eq!(app.read("a"), LINES.replace('1', "one").replace('9', "nine"));
    assert_eq!(app.sh("ls"), "a\nmine\nn\n");
    app.tiller(&["rewind", &session, "--undo"]).await.expect(2).says(&["no rewind to undo"]);
}

#[tokio::test]
async fn a_conflict_exits_3_and_changes_nothing_until_the_person_chooses() {
    let app = App::new(commands(&["for f in a b c; do echo agent > $f; done"])).await;
    let app = app.file("a", "old\n").file("b", "old\n").file("c", "old\n");
    let session = app.task("auto").await.session();
    app.sh("echo mine > a; echo mine > b");
    let files = || app.sh("cat a b c").replace('\n', " ");

    app.tiller(&["rewind", &session]).await.expect(3).says(&["  a: ", "  b: ", "--force"]);
    app.tiller(&["rewind", &session, "--keep", "a"]).await.expect(3).says(&["  b: "]);
    assert_eq!(files(), "mine mine agent ");
    app.tiller(&["rewind", &session, "--keep", "a", "--force"]).await.expect(0);
    assert_eq!(files(), "mine old old ");
    app.tiller(&["rewind", &session, "--undo"]).await.expect(0);
    assert_eq!(files(), "mine mine agent ");
}

#[tokio::test]
async fn several_turns_go_back_and_another_sessions_work_stays() {
    let app = App::new(commands(&["touch first"])).await;
    let session = app.task("auto").await.session();
    turn(&app, &session, "Second", "touch second").await;
    app.model.then(calls([("write", json!({"path": "other", "content": "x"}))]));
    app.task("auto").await;
    turn(&app, &session, "Third", "mkdir -p deep/er && touch deep/er/third").await;

    app.tiller(&["rewind", &session, "--turns", "4"]).await.expect(2).says(&["cannot go back 4"]);
    app.tiller(&["rewind", &session, "--turns", "2"]).await.expect(0);
    assert_eq!(app.sh("ls -A"), "first\nother\n");
    app.tiller(&["rewind", &session]).await.expect(0);
    assert_eq!(app.sh("ls -A"), "other\n");
    app.tiller(&["rewind", "nonesuch"]).await.expect(2).says(&["nonesuch"]);
}

#[tokio::test]
async fn the_conversation_goes_back_with_the_files_or_without() {
    for (what, keeps_file) in [("conversation", true), ("both", false)] {
        let app = App::new(Script::new().say("Hello")).await;
        let session = app.task("auto").await.session();
        turn(&app, &session, "A wrong turn", "touch made").await;
        let rewound = app.json(&["rewind", &session, "--what", what]).await;
        assert_eq!((&rewound["prompt"], app.exists("made")), (&json!("A wrong turn"), keeps_file));
        app.goes_on(&session).await;
        assert!(!app.model.last_request().text().contains("A wrong turn"), "{what}");

        app.tiller(&["rewind", &session, "--undo"]).await.expect(0);
        app.goes_on(&session).await;
        assert!(app.model.last_request().text().contains("A wrong turn") && app.exists("made"), "{what}");
    }
}

#[tokio::test]
async fn what_the_person_saves_while_the_model_thinks_is_not_the_turns() {
    let script = Script::new().call("c0", "shell", command("touch early")).call("c1", "shell", command("touch late"));
    let app = App::new(script.held().say("Done")).await.file("notes", "old");
    let run = app.start(&["--task", "Go"]);
    app.model.wait_for_request(1).await;
    app.write("notes", "mine");
    app.model.release();
    app.tiller(&["rewind", &run.wait().await.expect(0).session()]).await.expect(0);
    assert_eq!(app.sh("ls; cat notes"), "notes\nmine");
}

#[tokio::test]
async fn a_rewind_that_is_killed_at_any_point_is_all_or_nothing() {
    for point in 1.. {
        let app = App::new(commands(&["rm a; echo new > b; touch c"])).await.file("a", "a").file("b", "b");
        let session = app.task("auto").await.session();
        let files = || app.sh("ls -A; cat b");
        let (after, before) = (files(), "a\nb\nb");
        let mut rewind = app.command(&["rewind", &session]);
        let was_killed = !rewind.env("TILLER_CRASH_AT", point.to_string()).output().await.unwrap().status.success();

        app.json(&["session", "list"]).await;
        if files() == after {
            app.tiller(&["rewind", &session]).await.expect(0);
        }
        assert_eq!(files(), before, "point {point}");
        app.tiller(&["rewind", &session, "--undo"]).await.expect(0);
        assert_eq!(files(), after, "point {point}");
        if !was_killed {
            return assert!(point > 4, "it was killed before each file, and before the log");
        }
    }
}

#[tokio::test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs a watched command")]
async fn a_turn_that_was_killed_is_rewound_in_nested_repositories_too() {
    let line = format!("echo new > api/a; rm web/a; touch started; {}", unique_sleep());
    let app = App::new(commands(&[&line])).await.file("api/a", "api").file("web/a", "web");
    app.sh("for r in api web; do (cd $r && git init -q && git add a && git commit -qm start); done");
    let repositories = || app.sh("find api/.git web/.git -type f | sort | xargs cksum");
    let before = repositories();
    let run = app.start(&["--task", "Go"]);
    eventually("the command runs", async || app.exists("started")).await;
    let session = run.kill().await.session();

    app.tiller(&["rewind", &session]).await.expect(0);
    assert_eq!((app.sh("ls; cat api/a web/a"), repositories()), ("api\nweb\napiweb".into(), before));
}

#[tokio::test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs a watched command")]
async fn a_rewind_names_what_it_cannot_take_back() {
    let inside = ("shell", command("echo x >> target/out; echo new > a; git commit -qam 'Change a'"));
    let outside = ("shell", json!({"command": "touch ../outside/x", "unconfined": "to install it"}));
    let app = App::new(calls([inside, outside])).await.file("a", "old").file(".gitignore", "target\n").committed();
    app.write("target/out", "built\n");
    app.tiller(&["rule", "allow", "unconfined", "touch *"]).await.expect(0);
    let session = app.task("auto").await.session();
    let named = ["tools rebuild it: target", "commit stays", "Change a", "touch ../outside/x"];
    app.tiller(&["rewind", &session]).await.expect(0).says(&named);
    assert_eq!(app.sh("cat a target/out; git log -1 --format=%s"), "oldbuilt\nx\nChange a\n");
}

#[tokio::test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs a watched command")]
async fn a_checkpoint_that_is_gone_or_failed_refuses_the_rewind() {
    let app = App::new(commands(&["touch first"])).await.file("a", "a");
    let session = app.task("auto").await.session();
    app.sh("rm -r ../tiller/checkpoints");
    app.tiller(&["rewind", &session, "--force"]).await.expect(1).says(&["checkpoint is gone"]);

    app.sh("rm -rf ../tiller/checkpoints; touch ../tiller/checkpoints");
    turn(&app, &session, "Again", "touch second").await;
    app.tiller(&["rewind", &session, "--force"]).await.expect(1).says(&["checkpoint"]);
    assert_eq!(app.sh("ls"), "a\nfirst\nsecond\n");
}

#[tokio::test]
async fn old_checkpoints_are_pruned_to_the_size_that_is_set() {
    let noise = "head -c 3000000 /dev/urandom > noise";
    let app = App::new(commands(&[noise])).await.settings("[checkpoints]\nmax_megabytes = 12");
    let session = app.task("auto").await.session();
    for _ in 0..5 {
        turn(&app, &session, "Again", noise).await;
    }
    app.tiller(&["rewind", &session]).await.expect(0);
    app.tiller(&["rewind", &session, "--turns", "5"])
        .await
        .expect(1)
        .prints(&["Not brought back: the changes of a whole turn"]);
}

#[tokio::test]
async fn the_window_previews_a_rewind_and_is_refused_one_while_a_turn_runs() {
    let app = App::new(commands(&["sed -i.x s/5/five/ a && rm a.x"]).say("Thinking").held()).await.file("a", LINES);
    let server = app.serve().await;
    let session = server.begin("auto", "Spell it out").await;
    server.until(&session, "done").await;
    let turn = server.call("turn/list", json!({"session": session})).await["turns"][0].clone();
    assert_eq!((text(&turn["prompt"]), &turn["files"]), ("Spell it out".into(), &json!(1)));
    let from = json!({"session": session, "from": turn["seq"], "path": "a", "context": 0});
    let diff = server.call("rewind/diff", from.clone()).await;
    let lines: Vec<&Value> =
        diff["diff"]["hunks"][0]["lines"].as_array().unwrap().iter().map(|it| &it["text"]).collect();
    assert_eq!(lines, ["five", "5"]);

    server.send(&session, "More").await;
    app.model.wait_for_request(2).await;
    assert_eq!(server.try_call("rewind/apply", from.clone()).await.0, 409);
    server.call("session/stop", json!({"session": session})).await;
    server.call("rewind/apply", from).await;
    assert_eq!(app.read("a"), LINES);
}

#[tokio::test]
async fn a_kill_during_a_checkpoint_leaves_nested_repositories_alone_and_they_can_still_be_rewound() {
    let app = App::new(Script::new().say("Thinking").held()).await;
    app.sh("for r in api web; do git init -q $r; echo old > $r/f; git -C $r add f; done
        for n in $(seq 12); do head -c 2000000 /dev/urandom > api/noise$n; done");
    let repositories = || app.sh("find api/.git web/.git -type f | sort | xargs cksum");
    let before = repositories();
    let run = app.start(&["--task", "Go", "--mode", "full"]);
    app.model.wait_for_request(0).await;
    eventually("the checkpoint has begun", async || app.home().join("checkpoints/objects.db-wal").exists()).await;
    run.kill().await;
    assert_eq!(repositories(), before);

    app.model.then(commands(&["echo new > api/f; rm web/f"]));
    let session = text(&app.json(&["session", "list"]).await[0]["id"]);
    app.run(&["--resume", &session]).await.expect(0);
    assert!(!app.exists("web/f"));
    app.tiller(&["rewind", &session]).await.expect(0);
    assert_eq!(app.sh("cat api/f web/f"), "old\nold\n");
}
