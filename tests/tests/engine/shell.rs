use serde_json::json;
use tiller_tests::{App, is_running, model::Script};

use crate::{calls, command, commands, unique_sleep};

const MODES: [&str; 2] = ["auto", "full"];

#[tokio::test]
async fn a_survivor_becomes_a_job_that_can_be_stopped() {
    for mode in MODES {
        let job = |action: &str| ("job", json!({"action": action, "job": 1}));
        let start = ("shell", command("(while :; do echo t; sleep .1; done) & echo up"));
        let app = App::new(calls([start, job("list"), job("stop"), job("list")])).await;
        app.task(mode).await;
        assert!(app.told("c0").contains("up") && app.told("c0").contains("job 1"));
        assert!(app.told("c1").starts_with("1 (running)") && app.told("c3").starts_with("1 (ended"));
    }
}

#[tokio::test]
async fn a_background_command_is_waited_for_and_ends_with_the_run() {
    let sleep = unique_sleep();
    let background = |line: &str| ("shell", json!({"command": line, "background": true}));
    let wait = ("job", json!({"action": "wait", "job": 2}));
    let app = App::new(calls([background(&sleep), background("echo ready; exit 4"), wait])).await;
    app.task("auto").await;
    assert_eq!(app.told("c2"), "ready\n\n[Job 2: ended with status 4.]");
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
async fn a_command_that_nests_too_deep_is_refused_and_the_turn_goes_on() {
    let line = format!("{}touch made{}", "$(".repeat(30_000), ")".repeat(30_000));
    let app = App::new(commands(&[&line, "true"])).await;
    assert_eq!(app.task("full").await.outcomes(), ["denied", "ok"]);
    assert!(app.told("c0").contains("64 deep") && !app.exists("made"), "{}", app.told("c0"));
}

#[tokio::test]
async fn nothing_waits_for_a_terminal_or_an_editor() {
    for mode in MODES {
        let script = commands(&["git log", "git commit --allow-empty", "read x", "cat /dev/tty", "true"]);
        let app = App::new(script).await.env("EDITOR", "vim").env("GIT_PAGER", "less").committed();
        assert_eq!(app.task(mode).await.outcomes(), ["ok", "error", "error", "error", "ok"]);
        assert_eq!(app.told("c4"), "(no output)");
    }
}

#[tokio::test]
async fn a_timeout_ends_a_tree_that_ignores_term_and_keeps_its_output() {
    for mode in MODES {
        let sleep = unique_sleep();
        let line = format!("sh -c 'trap \"\" TERM; echo hi; {sleep} & wait'");
        let app = App::new(calls([("shell", json!({"command": line, "timeout_ms": 4000}))])).await;
        app.task(mode).await;
        assert!(app.told("c0").starts_with("hi\n[Timed out"), "{}", app.told("c0"));
        assert!(!is_running(&sleep));
    }
}

#[tokio::test]
async fn endless_output_stays_small_and_still_times_out() {
    let endless = json!({"command": "yes 'é🙂' | tr -d '\\n'", "timeout_ms": 3000});
    let app = App::new(calls([("shell", endless)])).await;
    app.task("auto").await;
    let told = app.told("c0");
    assert!(told.len() <= 30_000 && told.contains("bytes left out") && told.contains("Timed out"));
    assert!(!told[..told.rfind('🙂').unwrap()].contains('\u{fffd}'));
    assert!(app.home().join("tiller.db").metadata().unwrap().len() < 1 << 20);
}

#[tokio::test]
async fn a_key_is_hidden_however_json_spells_it() {
    // The second is also a number in the reply's event.
    for key in [r#"pass"word\canary"#, "12345678"] {
        let call = json!({"command": "cat ../outside/leaked"});
        let script = Script::new().call("c0", "shell", call).say(format!("It is {key}")).usage(12_345_678, 1);
        let app = App::new(script).await.file("../outside/leaked", key).env("OPENAI_API_KEY", key);
        let ran = app.task("auto").await.expect(0);
        assert_eq!(app.told("c0"), "[redacted]");
        assert!(ran.stdout.contains("It is [redacted]") && !ran.stdout.contains("canary"));
    }
}

#[tokio::test]
async fn a_key_reaches_no_child_event_request_body_or_file() {
    const KEY: &str = "sk-0123456789abcdef";
    for mode in MODES {
        // Not in the workspace, whose files a checkpoint keeps byte for byte.
        let app = App::new(commands(&["env", "cat ../outside/leaked"])).await.file("../outside/leaked", KEY);
        let app = app.env("TILLER_API_KEY", KEY).env("OPENAI_API_KEY", "sk-another-0123456789").env("COPY", KEY);
        let ran = app.run(&["--mode", mode, "--task", &format!("My key is {KEY}")]).await.expect(0);
        assert!(!app.told("c0").contains("API_KEY") && !app.told("c0").contains("COPY"));
        assert_eq!(app.told("c1"), "[redacted]");
        let request = app.model.last_request();
        assert_eq!(request.header("authorization"), format!("Bearer {KEY}"));
        assert!(!ran.stdout.contains(KEY) && !request.json.to_string().contains(KEY));
        assert_eq!(app.sh(&format!("grep -rl {KEY} ../tiller; true")), "");
    }
}
