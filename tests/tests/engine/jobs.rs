use serde_json::{Value, json};
use tiller_tests::{App, eventually, is_running, model::Script};

use crate::{calls, command, unique_sleep};

const MODES: [&str; 2] = ["auto", "full"];

fn background(line: &str) -> (&'static str, Value) {
    ("shell", json!({"command": line, "background": true}))
}

fn on_terminal(line: &str) -> (&'static str, Value) {
    ("shell", json!({"command": line, "background": true, "terminal": true}))
}

fn wait_until(text: &str) -> (&'static str, Value) {
    ("job", json!({"action": "wait", "job": 1, "until": text}))
}

fn write(input: &str, until: &str) -> (&'static str, Value) {
    ("job", json!({"action": "write", "job": 1, "input": input, "until": until}))
}

#[tokio::test]
async fn a_survivor_becomes_a_job_that_can_be_stopped() {
    for mode in MODES {
        let job = |action: &str| ("job", json!({"action": action, "job": 1}));
        let start = ("shell", command("(while :; do echo t; sleep .1; done) & echo up"));
        let app = App::new(calls([start, job("list"), job("stop"), job("list")])).await;
        app.task(mode).await;
        assert!(app.told("c0").contains("up") && app.told("c0").contains("job 1"));
        assert!(
            app.told("c1").starts_with("1 (exited with status 0, and left something running)")
                && app.told("c3").starts_with("1 (ended")
        );
    }
}

#[tokio::test]
#[cfg_attr(windows, ignore = "needs Unix's signals or `ps`")]
async fn a_background_command_is_waited_for_and_ends_with_the_run() {
    let sleep = unique_sleep();
    let wait = ("job", json!({"action": "wait", "job": 2}));
    let app = App::new(calls([background(&sleep), background("echo ready; exit 4"), wait])).await;
    app.task("auto").await;
    assert_eq!(app.told("c2"), "ready\n[Job 2: ended with status 4.]");
    assert!(!is_running(&sleep));
}

#[tokio::test]
async fn only_the_latest_jobs_that_have_ended_are_kept_and_no_number_is_used_twice() {
    let script = "await tool('shell', {command: 'sleep 600', background: true});
        for (let job = 2; job <= 30; job++) {
            await tool('shell', {command: 'true', background: true});
            await tool('job', {action: 'wait', job});
        }
        return await tool('job', {action: 'list'})";
    let read = ("job", json!({"action": "read", "job": 2}));
    let app = App::new(calls([("workflow", json!({"script": script})), read])).await;
    app.task("full").await;
    let listed: Vec<u32> = app.told("c0").lines().filter_map(|line| line.split(' ').next()?.parse().ok()).collect();
    assert_eq!(listed, [1].into_iter().chain(10..=30).collect::<Vec<_>>());
    assert!(app.told("c1").contains("no job 2"), "{}", app.told("c1"));
}

#[tokio::test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs bubblewrap")]
async fn a_job_that_has_ended_keeps_no_sandbox_alive() {
    let app = App::new(Script::new()).await;
    let server = app.serve().await;
    let mut sessions = Vec::new();
    for mode in ["full"].into_iter().chain(["auto"; 9]) {
        let start = ("shell", json!({"command": "echo over", "background": true}));
        app.model.then(calls([start, ("job", json!({"action": "wait", "job": 1}))]));
        let session = server.begin(mode, "Go").await;
        server.until(&session, "done").await;
        sessions.push(session);
    }
    let jobs = async |index: usize| server.call("job/list", json!({"session": sessions[index]})).await;
    tiller_tests::eventually("the oldest of nine sandboxes ends", async || jobs(1).await == json!([])).await;
    assert_eq!([&jobs(0).await[0]["tail"], &jobs(9).await[0]["tail"]], ["over\n", "over\n"]);
}

#[tokio::test]
async fn past_its_timeout_a_command_goes_on_as_a_job() {
    for mode in MODES {
        let slow = json!({"command": "until test -e go; do sleep .02; done; echo late; exit 3", "timeout_ms": 200});
        let wait = ("job", json!({"action": "wait", "job": 1}));
        let app = App::new(calls([("shell", slow), ("write", json!({"path": "go", "content": ""})), wait])).await;
        assert_eq!(app.task(mode).await.outcomes(), ["error", "ok", "ok"]);
        assert!(app.told("c0").contains("goes on as job 1") && app.told("c0").contains("`stop`"), "{}", app.told("c0"));
        assert_eq!(app.told("c2"), "late\n[Job 1: ended with status 3.]");
    }
}

#[tokio::test]
#[cfg_attr(windows, ignore = "needs Unix's signals or `ps`")]
async fn a_stop_ends_a_tree_that_ignores_term() {
    for mode in MODES {
        let sleep = unique_sleep();
        let start = background(&format!("sh -c 'trap \"\" TERM; echo hi; {sleep} & wait'"));
        let stop = ("job", json!({"action": "stop", "job": 1}));
        let look = ("shell", command(&format!("pgrep -fx '{sleep}' || echo none")));
        let app = App::new(calls([start, wait_until("hi"), stop, look])).await;
        app.task(mode).await;
        assert_eq!([app.told("c1"), app.told("c3")], ["hi\n[Job 1: running.]", "none\n"]);
    }
}

#[tokio::test]
async fn a_wait_ends_with_the_shell_although_a_daemon_stays() {
    let (tool, start) = background(&format!("{} & echo built; exit 2", unique_sleep()));
    // In one reply, or the model might hear of the exit first, and so be waiting for the daemon.
    let both = [("c0", tool, start), ("c1", "job", json!({"action": "wait", "job": 1}))];
    let app = App::new(Script::new().calls(both).say("Done")).await;
    app.task("auto").await;
    assert_eq!(app.told("c1"), "built\n[Job 1: exited with status 2, and left something running.]");
}

#[tokio::test]
#[cfg_attr(windows, ignore = "needs a Unix terminal")]
async fn a_program_on_a_terminal_is_typed_into_and_interrupted() {
    for mode in MODES {
        let program = "tty | cut -c1-8; while read -p '> ' name </dev/tty; do sleep .1; echo \"done $name\"; done";
        let steps = [on_terminal(program), wait_until("> "), write("done\n", "done"), write("\u{3}", "never")];
        let app = App::new(calls(steps)).await;
        app.task(mode).await.expect(0);
        assert!(app.told("c1").starts_with("/dev/") && app.told("c1").ends_with("\n> \n[Job 1: running.]"));
        // Its echo holds the text too, and must not end the wait.
        assert!(app.told("c2").starts_with("> done\ndone done"), "{}", app.told("c2"));
        assert!(app.told("c3").ends_with("[Job 1: ended with status 130.]\n[\"never\" has not appeared.]"));
    }
}

#[tokio::test]
#[cfg_attr(windows, ignore = "needs a Unix terminal")]
async fn a_command_on_a_terminal_gives_all_of_its_output_and_is_answered_about_its_cursor() {
    for mode in MODES {
        let line =
            r#"stty -echo -icanon; printf 'ab\n\033[6n'; IFS=R read -dR place; echo "${place#*[}"; seq 3000; exit 5"#;
        let run = ("shell", json!({"command": line, "terminal": true, "timeout_ms": 60_000}));
        let app = App::new(calls([run, ("shell", command("test -t 1 || echo none"))])).await;
        app.task(mode).await;
        let numbers: String = (1..=3000).map(|number| format!("{number}\n")).collect();
        assert_eq!(app.told("c0"), format!("ab\n2;1\n{numbers}[Exit status 5.]"));
        assert_eq!(app.told("c1"), "none\n");
    }
}

#[tokio::test]
#[cfg_attr(windows, ignore = "needs a Unix terminal")]
async fn a_command_that_prompts_on_its_terminal_becomes_a_job_without_using_up_its_time() {
    let ask = json!({"command": "read -p 'Name? ' name; echo Hello $name", "terminal": true, "timeout_ms": 600_000});
    let app = App::new(calls([("shell", ask), write("Ada\n", "never")])).await;
    assert_eq!(app.task("auto").await.outcomes(), ["ok", "ok"]);
    assert!(app.told("c0").starts_with("Name? \n[It seems to wait for input, so it goes on as job 1."));
    assert!(app.told("c1").starts_with("Name? Ada\nHello Ada\n[Job 1: ended with status 0.]"));
}

#[tokio::test]
async fn a_job_with_no_terminal_reads_a_pipe_and_one_that_timed_out_says_how_to_get_input() {
    let late = ("shell", json!({"command": unique_sleep(), "timeout_ms": 1}));
    let into_late = ("job", json!({"action": "write", "job": 2, "input": "y\n"}));
    let steps =
        [background("sort"), write("\u{3}", ""), write("b\na\n\u{4}", "never"), write("c\n", ""), late, into_late];
    let app = App::new(calls(steps)).await;
    app.task("auto").await;
    assert!(app.told("c1").contains("Use `stop`"));
    assert!(app.told("c2").starts_with("a\nb\n[Job 1: ended with status 0.]"), "{}", app.told("c2"));
    assert_eq!(app.told("c3"), "Job 1 has ended. Nothing was typed.");
    assert!(app.told("c5").contains("start it again with `terminal`"));
}

#[tokio::test]
#[cfg_attr(windows, ignore = "needs a Unix terminal")]
async fn a_risky_command_asks_also_when_it_is_typed_in_pieces() {
    let type_in = |input| ("job", json!({"action": "write", "job": 1, "input": input, "timeout_ms": 1}));
    let app = App::new(calls([on_terminal("bash --norc"), type_in("git pu"), type_in("sh --force\n")])).await;
    let app = app.committed();
    let ran = app.run(&["--task", "Go", "--on-ask", "deny"]).await;
    assert_eq!(ran.outcomes(), ["ok", "ok", "denied"]);
    assert!(app.told("c1").contains("Enter was not pressed"));
    assert_eq!(ran.all("approval_requested")[0]["action"]["line"], "git push --force\n");
}

#[tokio::test]
#[cfg_attr(windows, ignore = "needs a Unix terminal")]
async fn what_was_typed_into_a_shell_can_be_rewound() {
    for mode in MODES {
        let steps = [on_terminal("bash --norc"), write("echo new >a.txt; echo $((6 * 7))\n", "42")];
        let app = App::new(calls(steps)).await.file("a.txt", "old\n");
        let session = app.task(mode).await.expect(0).session();
        assert_eq!(app.read("a.txt"), "new\n");
        app.tiller(&["rewind", &session]).await.expect(0);
        assert_eq!(app.read("a.txt"), "old\n");
    }
}

#[tokio::test]
async fn what_a_late_command_changes_while_it_is_waited_for_can_be_rewound() {
    for mode in MODES {
        let late = json!({"command": "until test -e go; do sleep .02; done; echo new >a.txt", "timeout_ms": 1});
        let app = App::new(calls([("shell", late), ("job", json!({"action": "wait", "job": 1}))])).await;
        let app = app.file("a.txt", "old\n");
        let mut run = app.start(&["--task", "Go", "--mode", mode]);
        while run.until("tool_started").await["tool"] != "job" {}
        app.write("go", "");
        let session = run.wait().await.expect(0).session();
        assert_eq!(app.read("a.txt"), "new\n");
        app.tiller(&["rewind", &session]).await.expect(0);
        assert_eq!(app.read("a.txt"), "old\n");
    }
}

#[tokio::test]
async fn the_model_hears_once_of_a_job_that_crashed() {
    let crash = json!({"command": "until test -e go; do sleep .02; done; echo boom; exit 7", "background": true});
    let app = App::new(Script::new().call("c0", "shell", crash).say("It runs").say("It crashed").say("Still")).await;
    let server = app.serve().await;
    let session = server.begin("auto", "Start it").await;
    server.until(&session, "done").await;
    app.write("go", "");
    let has_ended = async || server.call("job/list", json!({"session": session})).await[0]["running"] == false;
    eventually("the job ends", has_ended).await;

    for count in [3, 4] {
        server.send(&session, "And now?").await;
        eventually("the model is asked", async || app.model.requests().len() == count).await;
        server.until(&session, "done").await;
        let told = app.model.last_request().text();
        assert_eq!(told.matches("ended with status 7. It printed:\nboom").count(), 1, "{told}");
    }
}

#[tokio::test]
async fn a_resumed_session_hears_that_its_jobs_are_gone_and_uses_no_number_again() {
    let sleep = unique_sleep();
    let read_end = ("job", json!({"action": "wait", "job": 2}));
    let app = App::new(calls([background(&sleep), background("true"), read_end])).await;
    let session = app.task("auto").await.expect(0).session();
    app.model.then(Script::new().call("again", "shell", background(&sleep).1).say("Done"));
    app.run(&["--resume", &session, "--task", "Go on"]).await.expect(0);

    let told = app.model.last_request().text();
    assert_eq!(told.matches("is gone").count(), 1, "{told}");
    assert!(told.contains(&format!("Job 1 (`{sleep}`) is gone")));
    assert!(app.told("again").starts_with("Started as job 3."));
}

#[tokio::test]
#[cfg_attr(windows, ignore = "needs the sandbox")]
async fn kept_jobs_outlive_the_run_and_can_go_on_printing() {
    // Each ends by itself with the test's folder.
    let server = |name: &str| {
        format!("until test -e go || ! test -e .git; do sleep .02; done; seq 200000 && ! read -t .1 && touch {name}")
    };
    for flags in [["--mode", "full"], ["--sandbox", "external"]] {
        let left_behind = ("shell", command(&format!("({}) &", server("survivor"))));
        let steps = [background(&server("pipe")), on_terminal(&server("terminal")), left_behind];
        let app = App::new(calls(steps)).await.committed();
        app.run(&[&["--task", "Go", "--keep-jobs"], &flags[..]].concat()).await.expect(0);
        app.write("go", "");
        eventually("all finish", async || ["pipe", "terminal", "survivor"].iter().all(|name| app.exists(name))).await;
    }
    let app = App::new(Script::new()).await;
    app.run(&["--task", "Go", "--keep-jobs"]).await.expect(2).says(&["--sandbox external", "--mode full"]);
}
