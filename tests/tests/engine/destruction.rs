//! Whatever a command destroys comes back with a rewind, whether or not Tiller can watch it.

use serde_json::json;
use tiller_tests::{App, Running, eventually, model::Script, peer, wreck::wreck_and_rewind};

use crate::{calls, commands, unique_sleep};

/// All that a person could miss, in a form that can be compared.
const DESCRIBE: &str =
    "find . -path ./.git -prune -o -type f -exec cksum {} + | sort; find . -path ./.git -prune -o -print | sort
    git fsck --no-dangling 2>&1; git for-each-ref; git stash list; git status --short";

/// Runs `wreck` as a script, which the gate cannot read, in a project that `set_up` makes. Nothing may ask.
async fn comes_back_in(modes: &[&str], set_up: &str, wreck: &str) {
    for mode in modes {
        let app =
            App::new(commands(&["sh ../outside/wreck.sh"])).await.file("a.txt", "a\n").file("src/main.py", "old\n");
        let app = app.file(".gitignore", "data/\n*.db\n").committed().file("../outside/wreck.sh", wreck);
        app.sh(set_up);
        let before = app.sh(DESCRIBE);
        let session = app.task(mode).await.session();
        assert_ne!(app.sh(&format!("{DESCRIBE}; true")), before, "{wreck} did nothing: {}", app.told("c0"));

        app.tiller(&["rewind", &session]).await.expect(0);
        assert_eq!(app.sh(DESCRIBE), before, "{mode}: {wreck}");
    }
}

async fn comes_back(set_up: &str, wreck: &str) {
    comes_back_in(&["auto", "full"], set_up, wreck).await;
}

#[tokio::test]
async fn a_repository_comes_back_from_find() {
    comes_back("", "find . -type f -not -name '*.txt' -delete").await;
    let packed = "head -c 2000000 /dev/urandom > noise; git add noise; git commit -qm Noise; git gc -q";
    comes_back(packed, "find . -size +1M -delete").await;
}

#[tokio::test]
async fn an_unpushed_branch_and_a_stash_come_back() {
    let work = "git checkout -qb idea; echo idea > idea; git add idea; git commit -qm Idea; git checkout -q main
        echo stashed > a.txt; git stash -q";
    comes_back(work, "git branch -D idea; git stash clear; git reflog expire --expire=now --all; git gc --prune=now")
        .await;
}

#[tokio::test]
async fn ignored_files_come_back() {
    let data = "mkdir data; seq 100 > data/survey.csv; head -c 5000000 /dev/urandom > dev.db";
    comes_back(data, "rm -rf data").await;
    comes_back(data, "python3 -c \"open('dev.db', 'r+').truncate(10)\"").await;
    comes_back(data, "mv data/survey.csv .").await;
}

#[tokio::test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs a watched command")]
async fn what_no_checkpoint_could_hold_comes_back() {
    comes_back_in(&["auto"], "yes | head -c 40000000 > recording.wav", "rm *.wav").await;
    comes_back_in(
        &["auto"],
        "yes | head -c 40000000 > recording.wav",
        "chmod +x *.wav; echo x >> recording.wav; mv *.wav b",
    )
    .await;

    // Holes take no room on disk, and would take all of a checkpoint's.
    let app = App::new(commands(&["rm src/main.py; rm -r many/1*"])).await.file("src/main.py", "edited\n");
    app.sh("for n in $(seq 40); do truncate -s 30M $n.mp4; done
        mkdir many; cd many; mkdir $(seq 30); for n in $(seq 30); do (cd $n; seq 100 | split -l 1); done");
    let session = app.task("auto").await.session();
    app.tiller(&["rewind", &session]).await.expect(0);
    assert_eq!(app.sh("cat src/main.py; cat many/*/* | wc -l"), "edited\n3000\n");
}

#[tokio::test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs a watched command")]
async fn every_way_to_reach_a_file_is_seen() {
    let python = |code: &str| format!("python3 -c \"import ctypes, mmap, os\n{code}\"");
    let wrecks = [
        "ln -s src/main.py /tmp/way; ln -s \"$PWD\" /tmp/root; echo x > /tmp/root/src/../a.txt".to_owned(),
        "exec 3< a.txt; echo x > /proc/self/fd/3".into(),
        "ln a.txt other; echo x > other".into(),
        "mkdir node_modules; ln a.txt node_modules/a; echo x > node_modules/a; rm -r node_modules".into(),
        "rm -r src; ln -s ../outside src; touch n".into(),
        "mv src lib; echo x > lib/main.py; mkdir src".into(),
        python("os.unlink('main.py', dir_fd=os.open('src', os.O_RDONLY))"),
        python("f = open('a.txt', 'r+b'); m = mmap.mmap(f.fileno(), 0); f.close(); m[0] = 120"),
        python("ctypes.CDLL(None).renameat2(-100, b'a.txt', -100, b'src', 2)"),
        python(
            "f = os.open('a.txt', os.O_WRONLY)\nif not os.fork():\n import time; time.sleep(0.2); os.write(f, b'x'); os._exit(0)\nos.close(f); os.wait()",
        ),
    ];
    for wreck in wrecks {
        comes_back_in(&["auto"], "echo outside > ../outside/main.py", &wreck).await;
    }
}

#[tokio::test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs a watched command")]
async fn a_branch_that_is_destroyed_comes_back_with_the_commits_that_the_turn_had_added() {
    let script = commands(&["echo new > a; git commit -qam Agent", "find .git -type f -delete; true"]);
    let app = App::new(script).await.file("a", "old\n").committed();
    app.tiller(&["rewind", &app.task("auto").await.session()]).await.expect(0);
    assert_eq!(
        app.sh("git log --format=%s; git fsck --no-dangling 2>&1; git status --short; cat a"),
        "Agent\nstart\n M a\nold\n"
    );
}

#[tokio::test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs a watched command")]
async fn a_database_goes_back_with_its_log_once_no_program_has_it_open() {
    for mode in ["auto", "full"] {
        let delete =
            "python3 -c \"import sqlite3; sqlite3.connect('dev.db', isolation_level=None).execute('DELETE FROM t')\"";
        let app = App::new(commands(&[delete])).await;
        let open = || rusqlite::Connection::open(app.path("dev.db")).unwrap();
        open().execute_batch("PRAGMA journal_mode = WAL; CREATE TABLE t (a); INSERT INTO t VALUES (1)").unwrap();
        let persons_app = open();
        persons_app.execute_batch("CREATE TABLE u (a)").unwrap();
        let session = app.task(mode).await.session();
        app.tiller(&["rewind", &session]).await.expect(3).says(&["has this database open"]);

        drop(persons_app);
        app.tiller(&["rewind", &session]).await.expect(3).says(&["  dev.db: "]);
        app.tiller(&["rewind", &session, "--force"]).await.expect(0);
        assert_eq!(open().query_row("SELECT count(*) FROM t LEFT JOIN u", (), |row| row.get(0)), Ok(1), "{mode}");
    }
}

#[tokio::test]
async fn a_worktree_session_cannot_destroy_its_projects_history_either() {
    for mode in ["auto", "full"] {
        let wreck = "git branch -D idea; git reflog expire --expire=now --all; git gc --prune=now";
        let app =
            App::new(commands(&["sh $WRECK"])).await.file("a", "a").committed().file("../outside/wreck.sh", wreck);
        let script = app.outside().join("wreck.sh").display().to_string();
        let app = app.env("WRECK", &script);
        app.sh("git branch idea $(git commit-tree -m Idea HEAD^{tree})");
        let session = app.run(&["--task", "Go", "--mode", mode, "--worktree", "fix"]).await.expect(0).session();
        assert_eq!(app.sh("git branch --list idea"), "");
        app.tiller(&["rewind", &session]).await.expect(0).prints(&["`idea` is back"]);
        assert_eq!(app.sh("git log --format=%s idea; git fsck --no-dangling 2>&1"), "Idea\n");
    }
}

#[tokio::test]
async fn the_file_tools_save_ignored_folders_and_files_outside() {
    let script =
        calls([("delete", json!({"path": "data"})), ("write", json!({"path": "../outside/new/b", "content": "x"}))]);
    let app = App::new(script).await.file(".gitignore", "data\n").committed().file("data/deep/a", "a");
    let rewound = app.tiller(&["rewind", &app.task("full").await.session()]).await.expect(0);
    assert_eq!(app.sh("cat data/deep/a; ls ../outside"), "a");
    assert!(!rewound.stderr.contains("outside the workspace stays"), "{rewound:?}");
}

#[tokio::test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs `truncate`")]
async fn deleting_what_tools_rebuild_never_asks_and_saves_nothing() {
    for mode in ["auto", "full"] {
        let app = App::new(commands(&["rm -rf node_modules target cache"])).await.file("Cargo.toml", "");
        let app = app.file("cache/CACHEDIR.TAG", "").settings("[checkpoints]\nmax_megabytes = 1");
        app.sh("mkdir node_modules target; for f in node_modules target cache; do truncate -s 50M $f/large; done");
        let session = app.task(mode).await.session();
        app.tiller(&["rewind", &session]).await.expect(0).says(&["tools rebuild it: cache, node_modules, target"]);
    }
}

#[tokio::test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs a watched command")]
async fn what_a_job_destroys_after_its_turn_comes_back_and_so_does_a_file_that_it_keeps_open() {
    let wait = |name: &str| format!("until [ -e ../outside/{name} ]; do sleep 0.01; done");
    let job =
        format!("exec 3<> db; touch ready; {}; rm a; {}; echo new >&3; {}", wait("one"), wait("two"), unique_sleep());
    let start = [
        ("shell", json!({"command": "sh ../outside/job.sh", "background": true})),
        ("shell", json!({"command": "until [ -e ready ]; do sleep 0.01; done"})),
    ];
    let app = App::new(calls(start)).await.file("a", "a").file("db", "old\n").file("../outside/job.sh", job);
    let server = app.serve().await;
    let session = server.begin("auto", "Start it").await;
    server.until(&session, "done").await;
    app.write("../outside/one", "");
    eventually("the job deletes", async || !app.exists("a")).await;

    app.model.then(commands(&["touch second; until grep -q new db; do sleep 0.01; done"]));
    server.send(&session, "Use it").await;
    eventually("the second turn runs", async || app.exists("second")).await;
    app.write("../outside/two", "");
    server.until(&session, "done").await;

    app.tiller(&["rewind", &session]).await.expect(0);
    assert_eq!(app.sh("ls; cat db"), "db\nready\nold\n");
    app.tiller(&["rewind", &session]).await.expect(0);
    assert_eq!(app.sh("ls"), "a\ndb\n");
}

#[tokio::test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs a watched command")]
async fn a_container_that_has_taken_the_listener_gets_checkpoints() {
    let app = App::new(Script::new()).await.file(".gitignore", "data\n").committed().file("data/a", "a");
    let before = app.sh(DESCRIBE);
    let run = async || {
        let tiller = app.run_command(&["--task", "Go"]);
        let mut outer = app.program("python3");
        outer.arg(peer("take_listener")).arg(tiller.as_std().get_program()).args(tiller.as_std().get_args());
        app.model.then(commands(&["find . -type f -delete; touch ../outside/escaped"]));
        Running::start(&mut outer).wait().await
    };
    let session = run().await.expect(0).session();
    assert!(!app.exists("data/a") && !app.exists("../outside/escaped"));
    app.tiller(&["rewind", &session, "--dry-run"]).await.expect(0).prints(&["cannot tell whose"]);
    app.tiller(&["rewind", &session]).await.expect(0);
    assert_eq!(app.sh(DESCRIBE), before);
}

#[tokio::test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs a watched command")]
async fn random_destruction_is_rewound_around_the_persons_saves() {
    for seed in 0..12 {
        wreck_and_rewind("auto", seed).await;
    }
}

#[tokio::test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs the watcher")]
async fn random_destruction_that_nobody_watches_is_rewound_too() {
    for seed in 0..8 {
        wreck_and_rewind("full", seed).await;
    }
}
