//! What no rewind could bring back is asked about first, and a rewind says what it has not brought back.

use serde_json::json;
use tiller_tests::{App, Ran, model::Script, text};

use crate::{calls, commands};

/// Has two files that are each larger than all that a turn may save.
async fn project(script: Script) -> App {
    let app = App::new(script).await.settings("[checkpoints]\nmax_megabytes = 1").file("small", "small");
    app.sh("mkdir data; truncate -s 2M data/one data/two");
    app
}

fn last_line(ran: &Ran) -> &str {
    ran.stdout.lines().last().unwrap()
}

#[tokio::test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs a watched command")]
async fn a_command_is_held_while_the_person_is_asked_once() {
    let app = project(commands(&["rm small data/one; mv data/two moved"])).await;
    let mut run = app.start(&["--task", "Go", "--on-ask", "wait"]);
    let asked = run.until("approval_requested").await;
    assert!(text(&asked["reason"]).contains("data/one back (too large to keep)"), "{asked}");
    assert!(!app.exists("small") && app.exists("data/one"));
    app.tiller(&["approve", &text(&asked["approval"])]).await.expect(0);
    let ran = run.wait().await.expect(0);
    assert_eq!((ran.all("approval_requested").len(), ran.outcomes()), (1, vec!["ok".into()]));

    let rewound = app.tiller(&["rewind", &ran.session()]).await.expect(1);
    assert!(last_line(&rewound).starts_with("Not brought back: data/one (too large to keep), data/two"), "{rewound:?}");
    assert_eq!(app.sh("ls; cat small"), "data\nmoved\nsmall\nsmall");
    let log = app.json(&["session", "show", &ran.session()]).await;
    let event = log.as_array().unwrap().iter().find(|event| event["type"] == "rewound").unwrap();
    assert_eq!(event["lost"][0]["path"], "data/one");
}

#[tokio::test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs a watched command")]
async fn a_change_that_is_denied_fails_and_the_model_is_told_why() {
    let app = project(commands(&[
        "rm -r data small; : > data/one; chmod 0 data; chmod +x data/one; cp data/one copy; rm copy",
    ]))
    .await;
    let session = app.run(&["--task", "Go", "--on-ask", "deny"]).await.expect(0).session();
    assert!(app.told("c0").contains("which no rewind could bring back"), "{}", app.told("c0"));
    assert_eq!(app.sh("cat data/* | wc -c; ls"), "4194304\ndata\n");
    app.tiller(&["rewind", &session]).await.expect(0);
    assert_eq!(app.sh("ls; test ! -x data/one"), "data\nsmall\n");
}

#[tokio::test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs a watched command")]
async fn with_nobody_there_the_run_stops_and_goes_on_after_an_answer_or_a_rule() {
    let app = project(Script::new().call("c", "shell", crate::command("rm data/one"))).await;
    let stopped = app.run(&["--task", "Go"]).await.expect(3);
    assert!(app.exists("data/one"));
    app.tiller(&["approve", &stopped.approval()]).await.expect(0);
    app.model.then(commands(&["rm data/one"]));
    app.run(&["--resume", &stopped.session()]).await.expect(0);
    assert!(!app.exists("data/one"));

    app.tiller(&["rule", "allow", "unsaved", "data"]).await.expect(0);
    app.model.then(commands(&["rm -r data"]));
    app.task("auto").await;
    assert!(!app.exists("data"));
}

#[tokio::test]
async fn the_delete_tool_asks_before_it_starts() {
    let app = project(calls([("delete", json!({"path": "data"}))])).await;
    let stopped = app.run(&["--task", "Go"]).await.expect(3).prints(&["too large to keep"]);
    assert!(stopped.all("tool_started").is_empty() && app.exists("data/one"));
    app.tiller(&["approve", &stopped.approval()]).await.expect(0);
    app.run(&["--resume", &stopped.session()]).await.expect(0);
    assert!(!app.exists("data"));
    app.tiller(&["rewind", &stopped.session()]).await.expect(1).prints(&["Not brought back: data/one"]);
}

#[tokio::test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs a name that is not UTF-8")]
async fn where_commands_are_not_watched_an_incomplete_checkpoint_asks_once() {
    // A large file would be cloned on some file systems, but a name that is not UTF-8 is never covered.
    let app = App::new(commands(&["touch first", "rm caf*"])).await;
    app.sh("touch \"$(printf 'caf\\351')\"");
    let stopped =
        app.run(&["--task", "Go", "--mode", "full"]).await.expect(3).prints(&["cannot watch this command", "caf"]);
    assert!(!app.exists("first"));
    app.tiller(&["approve", &stopped.approval()]).await.expect(0);
    let session = app.run(&["--resume", &stopped.session()]).await.expect(0).session();
    let rewound = app.tiller(&["rewind", &session]).await.expect(1);
    assert!(last_line(&rewound).starts_with("Not brought back: caf"), "{rewound:?}");

    app.sh("touch \"$(printf 'caf\\351')\"");
    app.tiller(&["rule", "allow", "unsaved", "."]).await.expect(0);
    app.model.then(commands(&["true"]));
    app.task("full").await;
}

#[tokio::test]
async fn with_no_store_nothing_is_destroyed_unasked_and_doctor_says_so() {
    for mode in ["auto", "full"] {
        let app = App::new(commands(&["rm a"])).await.file("a", "a").file("../tiller/checkpoints", "");
        app.run(&["--task", "Go", "--mode", mode]).await.expect(3).prints(&["checkpoints cannot be written"]);
        assert!(app.exists("a"));
        app.tiller(&["doctor"]).await.prints(&["checkpoints", "asks first"]);
    }
}

#[tokio::test]
async fn a_damaged_store_heals_before_the_next_command() {
    for mode in ["auto", "full"] {
        let app = App::new(commands(&["touch n"])).await.file("a", "a");
        app.task(mode).await;
        app.sh("seq 10000 > ../tiller/checkpoints/objects.db");
        app.model.then(commands(&["rm a"]));
        app.tiller(&["rewind", &app.task(mode).await.session()]).await.expect(0);
        assert_eq!(app.read("a"), "a");
        app.tiller(&["doctor"]).await.prints(&["was damaged, and was rebuilt"]);
    }
}

#[tokio::test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs a mount of its own")]
async fn a_checkpoint_leaves_room_on_its_disk() {
    let app = App::new(commands(&["rm small"])).await.file("small", "small");
    app.sh("for n in $(seq 12); do head -c 1000000 /dev/urandom > noise$n; done");
    let (tiller, model) = (tiller_tests::binary("tiller"), app.model.base_url());
    let script = format!(
        "t='{}'; $t run --task Go --mode full --base-url {model} --model scripted 2>&1; echo status $?
        df -k --output=avail \"$TILLER_HOME\" | tail -1; $t doctor | grep checkpoints",
        tiller.display()
    );
    let mut small_disk = app.program("bwrap");
    small_disk
        .args(["--dev-bind", "/", "/", "--size", "10000000", "--tmpfs"])
        .arg(app.home())
        .args(["sh", "-c", &script]);
    let ran = tiller_tests::Running::start(&mut small_disk).wait().await.expect(0).prints(&[
        "status 3",
        "disk is too full",
        "They take",
    ]);
    let free: u32 = ran.stdout.lines().find_map(|line| line.trim().parse().ok()).unwrap();
    assert!(free > 3000 && app.exists("small"), "{ran:?}");
}
