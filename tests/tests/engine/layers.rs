//! A project's layer and a sandbox's limits, as a person and a model meet them.

use serde_json::json;
use tiller_tests::{
    App, Running, binary, eventually,
    model::{Request, Script, Step},
};

use crate::{calls, command, commands, unique_sleep};

/// Has every new session run `line`.
fn in_each_session(line: &str) -> Script {
    let call = Step::call("c0", "shell", command(line));
    let step =
        move |request: &Request| if request.tool_results().is_empty() { call.clone() } else { Step::say("Done") };
    Script::new().compute(step).forever()
}

/// Runs a turn in a mount namespace of its own, after `mounts`.
async fn run_after(app: &App, mounts: &str) -> Option<Vec<String>> {
    // Some systems let only chosen programs, such as bubblewrap, use namespaces.
    app.program("unshare").args(["-Urm", "true"]).status().await.ok().filter(|status| status.success())?;
    let mut command = app.program("unshare");
    command.args(["-Urm", "sh", "-ec", &format!("{mounts}; exec \"$@\""), "sh"]).arg(binary("tiller"));
    command.args(app.run_command(&["--task", "Go"]).as_std().get_args());
    Some(Running::start(&mut command).wait().await.expect(0).outcomes())
}

#[tokio::test]
async fn a_layer_outlasts_the_worktree_that_filled_it_until_it_is_reset() {
    let line = "test -e ~/.tool/cache || { mkdir ~/.tool && head -c 3M /dev/zero > ~/.tool/cache && false; }";
    let app = App::new(in_each_session(line)).await.committed();
    app.tiller(&["layer", "reset"]).await.expect(2).says(&["has no layer", "tiller layer list"]);
    assert_eq!(app.run(&["--task", "Go", "--worktree", "topic"]).await.expect(0).outcomes(), ["error"]);
    app.tiller(&["worktree", "remove", "topic"]).await.expect(0);
    assert_eq!(app.task("auto").await.outcomes(), ["ok"]);
    assert!(!app.user_home().join(".tool").exists());

    app.tiller(&["doctor"]).await.prints(&["write to a layer"]);
    let layers = app.json(&["layer", "list"]).await;
    assert_eq!((layers.as_array().unwrap().len(), &layers[0]["project"]), (1, &json!(app.workspace())));
    app.tiller(&["layer", "list"]).await.expect(0).prints(&["3 MB"]);
    app.tiller(&["layer", "reset"]).await.expect(0);
    assert_eq!(app.sh("ls -A ../tiller/layers ../tiller/tmp | grep -vc '^$\\|:$'; true"), "0\n");
    assert_eq!(app.task("auto").await.outcomes(), ["error"]);
}

#[tokio::test]
async fn a_running_sandbox_starts_again_after_a_reset() {
    let wait = "touch ~/.mark started; until [ -e go ]; do sleep .05; done";
    let app = App::new(commands(&[wait, "test ! -e ~/.mark && touch ~/.other"])).await;
    let running = app.start(&["--task", "Go"]);
    eventually("the command starts", async || app.exists("started")).await;
    app.tiller(&["layer", "reset"]).await.expect(0);
    app.write("go", "");
    assert_eq!(running.wait().await.expect(0).outcomes(), ["ok", "ok"]);
    assert!(app.told("c1").contains("started again"));
}

#[tokio::test]
async fn the_model_reads_what_its_commands_wrote_to_the_layer_and_to_tmp_but_through_no_link() {
    let write = "mkdir ~/.tool && echo fetched > ~/.tool/source && echo shot > /tmp/shot-7f3a \
                 && ln -s ~/.netrc /tmp/link-7f3a && ln -s ~ ~/.tool/home";
    let reads = ["~/.tool/source", "/tmp/shot-7f3a", "/tmp/link-7f3a", "~/.tool/home/.netrc"];
    let reads = reads.map(|path| ("read", json!({"path": path})));
    let app =
        App::new(calls([("shell", command(write))].into_iter().chain(reads))).await.file("../user/.netrc", "canary");
    assert_eq!(app.task("auto").await.outcomes(), ["ok", "ok", "ok", "error", "error"]);
    assert!(app.told("c1").contains("fetched") && app.told("c2").contains("shot"));
}

#[tokio::test]
async fn a_file_tool_that_cannot_reach_what_commands_see_says_so() {
    let write = "mkdir -p ~/.tool /tmp/logs-7f3a && echo FAIL | tee ~/.tool/log > /tmp/logs-7f3a/test";
    let patch = "*** Begin Patch\n*** Update File: /tmp/logs-7f3a/test\n-FAIL\n+ok\n*** End Patch";
    let steps = [
        ("shell", command(write)),
        ("grep", json!({"pattern": "FAIL", "path": "/tmp/logs-7f3a/test"})),
        ("grep", json!({"pattern": "FAIL", "path": "~/.other"})),
        ("grep", json!({"pattern": "FAIL", "path": "~/.tool"})),
        ("glob", json!({"pattern": "/tmp/logs-7f3a/*"})),
        ("read", json!({"path": "/tmp/logs-7f3a"})),
        ("edit", json!({"path": "/tmp/logs-7f3a/test", "old": "FAIL", "new": "ok"})),
        ("apply_patch", json!({"input": patch})),
        ("delete", json!({"path": "~/.tool/log"})),
    ];
    let app = App::new(calls(steps)).await.file("../user/.other/log", "FAIL");
    app.task("auto").await.expect(0);
    assert_eq!(app.told("c1"), "/tmp/logs-7f3a/test:1:FAIL");
    assert!(app.told("c2").ends_with(".other/log:1:FAIL"));
    for number in 3..=8 {
        let told = app.told(&format!("c{number}"));
        assert!(told.ends_with("The sandbox has its own, which only `shell` reaches.]"), "{told}");
    }
}

#[tokio::test]
async fn two_processes_share_one_mount_of_the_layer() {
    let line = "stat -c %d ~ >> ~/.seen; until [ $(wc -l < ~/.seen) = 2 ]; do sleep .05; done; test $(uniq ~/.seen | wc -l) = 1";
    let app = App::new(in_each_session(line)).await;
    for running in [app.start(&["--task", "One"]), app.start(&["--task", "Two"])] {
        assert_eq!(running.wait().await.expect(0).outcomes(), ["ok"]);
    }
}

#[tokio::test]
async fn a_home_with_mounts_beneath_it_is_layered_too() {
    let lines = [
        "test \"$(cat ~/.cache/volume/x ~/.cache/plain/x ~/.link/x ~/.file)\" = \"$(printf 'a\\nb\\nb\\nc')\"",
        "touch ~/.cache/volume/new ~/.cache/plain/new ~/.cache/new && mkdir ~/.new && git config user.name",
        "touch ~/Drive/new",
        "grep -r canary ~",
    ];
    let app = App::new(commands(&lines)).await.file("../user/.netrc", "canary").file("../user/.ssh/key", "canary");
    app.sh("cd && mkdir -p Drive .cache/volume .cache/plain && echo b > .cache/plain/x && echo c > .file");
    app.sh("ln -s .cache/plain ~/.link");
    let before = app.sh("find ~ | sort");
    let mounts = "mount -t tmpfs none ~/Drive; mount -t tmpfs none ~/.cache/volume; echo a > ~/.cache/volume/x";
    let Some(outcomes) = run_after(&app, mounts).await else { return };
    assert_eq!(outcomes, ["ok", "ok", "error", "error"]);
    assert_eq!(app.sh("find ~ | sort"), before);
}

#[tokio::test]
async fn no_library_that_a_command_wrote_is_loaded_outside_the_filter() {
    // Bubblewrap loads the first before it confines anything, and the supervisor the second.
    let plant = "test -e ~/.libs/libc.so.6 && exit; mkdir libs; echo broken > libs/libcap.so.2; echo broken > ~/.libs/libc.so.6";
    let app = App::new(in_each_session(plant)).await.file("../user/.libs/README", "");
    let path = format!("{}:{}/.libs", app.path("libs").display(), app.user_home().display());
    let app = app.env("LD_LIBRARY_PATH", &path);
    assert_eq!(app.task("auto").await.outcomes(), ["ok"]);
    // The shell is a command, and does load it.
    assert_eq!(app.task("auto").await.outcomes(), ["error"]);
    assert!(app.told("c0").contains("bash: error while loading shared libraries"), "{}", app.told("c0"));
}

#[tokio::test]
async fn what_a_killed_tiller_left_is_cleared_by_the_next() {
    let first = format!(
        "test -e started || {{ mkdir -p /tmp/a/b && chmod 555 /tmp/a && touch started && {}; }}",
        unique_sleep()
    );
    let app = App::new(in_each_session(&first)).await;
    let running = app.start(&["--task", "Go"]);
    eventually("the command starts", async || app.exists("started")).await;
    running.kill().await;
    assert_ne!(app.sh("ls ../tiller/tmp"), "");
    eventually("a later run leaves nothing", async || {
        app.task("auto").await;
        app.sh("ls ../tiller/tmp").is_empty()
    })
    .await;
}

#[tokio::test]
async fn the_model_is_told_of_a_limit_whatever_the_exit_status() {
    let lines = [
        "perl -e '$x = \"x\" x (200 << 20)' | tail",
        "perl -e 'for (1..60) { fork // last or sleep 1, exit } 1 while wait > 0'",
    ];
    let app = App::new(commands(&lines)).await.settings("[sandbox]\nmax_megabytes = 64\nmax_processes = 32");
    let doctor = app.tiller(&["doctor"]).await.stdout;
    if doctor.contains("are not capped") {
        return eprintln!("Skipped: the system gives no cgroup.");
    }
    assert!(doctor.contains("64 MB of memory and 32 processes"), "{doctor}");
    assert_eq!(app.task("auto").await.outcomes(), ["ok", "ok"]);
    assert!(app.told("c0").contains("may use 64 MB"), "{}", app.told("c0"));
    assert!(app.told("c1").contains("may have 32") && !app.told("c1").contains("64 MB"), "{}", app.told("c1"));
}

#[tokio::test]
async fn a_limit_with_which_nothing_could_run_is_refused() {
    let app = App::new(commands(&[])).await.settings("[sandbox]\nmax_megabytes = 4");
    app.tiller(&["layer", "list"]).await.expect(2).says(&["`sandbox.max_megabytes` must be from 64"]);
}
