use serde_json::json;
use tiller_tests::{App, Running, binary, model::Script, text};

use crate::{calls, command, commands};

#[tokio::test]
#[cfg_attr(windows, ignore = "needs the sandbox")]
async fn each_mode_runs_asks_or_refuses_as_its_row_says() {
    let steps = || {
        let write = |path: &str| ("write", json!({"path": path, "content": "x"}));
        let unconfined = ("shell", json!({"command": "touch ../outside/u", "unconfined": "to test"}));
        calls([
            ("read", json!({"path": "a"})),
            write("new/b"),
            ("shell", command("touch c")),
            write("../outside/d"),
            unconfined,
        ])
    };
    for (mode, outcomes, asked) in [
        ("plan", ["ok", "denied", "error", "denied", "denied"], 0),
        ("ask", ["ok", "denied", "denied", "denied", "denied"], 4),
        ("auto", ["ok", "ok", "ok", "denied", "denied"], 2),
        ("full", ["ok"; 5], 0),
    ] {
        let app = App::new(steps()).await.file("a", "a");
        let ran = app.run(&["--task", "Go", "--mode", mode, "--on-ask", "deny"]).await.expect(0);
        assert_eq!(
            (ran.outcomes(), ran.all("approval_requested").len()),
            (outcomes.map(String::from).to_vec(), asked),
            "{mode}"
        );
        let made = ["a", "new/b", "c", "../outside/d", "../outside/u"].map(|name| app.exists(name));
        assert_eq!(made, outcomes.map(|outcome| outcome == "ok"), "{mode}");
    }
}

#[tokio::test]
async fn an_approval_outlives_its_process_and_works_once() {
    let app = App::new(commands(&["echo x >> ran"])).await;
    let asked = app.run(&["--task", "Go", "--mode", "ask"]).await.expect(3);
    let (session, approval) = (asked.session(), asked.approval());
    assert_eq!(asked.last()["status"], "waiting");
    assert_eq!(app.run(&["--resume", &session]).await.expect(3).approval(), approval);
    assert_eq!(app.json(&["inbox"]).await[0]["id"], approval);

    app.tiller(&["approve", &approval]).await.expect(0);
    assert!(!app.exists("ran"));
    app.tiller(&["deny", &approval]).await.expect(2).says(&["not waiting"]);
    for _ in 0..2 {
        assert_eq!(app.run(&["--resume", &session]).await.expect(0).last()["text"], "Done");
    }
    assert_eq!((app.read("ran"), app.model.count()), ("x\n".into(), 2));
}

#[tokio::test]
async fn a_denial_from_another_client_reaches_the_model_with_its_reason() {
    let app = App::new(commands(&["touch x"])).await;
    let mut run = app.start(&["--task", "Go", "--mode", "ask", "--on-ask", "wait"]);
    let approval = text(&run.until("approval_requested").await["approval"]);
    app.tiller(&["deny", &approval, "--reason", "Use make instead"]).await.expect(0);
    assert_eq!(run.wait().await.expect(0).outcomes(), ["denied"]);
    assert!(app.told("c0").contains("Use make instead") && !app.exists("x"));
}

#[tokio::test]
async fn a_new_task_takes_the_place_of_a_step_that_waits() {
    let app = App::new(Script::new().call("c", "shell", command("touch x"))).await;
    let session = app.run(&["--task", "Go", "--mode", "ask"]).await.expect(3).session();
    app.goes_on(&session).await;
    assert!(app.told("c").contains("expired") && !app.exists("x"));
    assert_eq!(app.json(&["inbox"]).await, json!([]));
}

#[tokio::test]
#[cfg_attr(windows, ignore = "needs Unix's signals or `ps`")]
async fn two_approvals_come_back_after_a_restart_and_each_continues_its_turn() {
    let script = Script::new().call("a", "shell", command("touch a")).call("b", "shell", command("touch b"));
    let app = App::new(script.say("Done").forever()).await;
    let mut sessions = Vec::new();
    for signal in ["TERM", "KILL"] {
        let server = app.serve().await;
        sessions.push(server.begin("ask", "Go").await);
        server.until(&sessions[sessions.len() - 1], "waiting").await;
        server.process.signal(signal).await;
    }
    let server = app.serve().await;
    for (session, file) in sessions.iter().zip(["a", "b"]) {
        assert!(!app.exists(file));
        server.answer(session, json!({"kind": "allow"})).await;
        server.until(session, "done").await;
        assert!(app.exists(file));
    }
}

#[tokio::test]
async fn a_question_waits_for_its_answer() {
    let app = App::new(calls([("ask", json!({"question": "Tabs?", "options": ["Yes", "No"]}))])).await;
    let asked = app.run(&["--task", "Go"]).await.expect(3);
    let question = &asked.each("question_asked", "question")[0];
    app.tiller(&["approve", question]).await.expect(2).says(&["tiller answer"]);
    app.tiller(&["answer", question, "Spaces"]).await.expect(0);
    app.run(&["--resume", &asked.session()]).await.expect(0);
    assert_eq!(app.told("c0"), "Spaces");
}

#[tokio::test]
async fn a_change_of_mode_settles_what_waits_and_only_extends_the_request() {
    let app = App::new(commands(&["touch x"])).await;
    let server = app.serve().await;
    let session = server.begin("ask", "Go").await;
    server.until(&session, "waiting").await;
    server.call("session/update", json!({"session": session, "changes": {"mode": "auto"}})).await;
    server.until(&session, "done").await;
    assert!(app.exists("x") && server.call("inbox/list", json!({})).await == json!([]));
    assert_eq!(app.model.request(0).instructions, app.model.request(1).instructions);
    assert!(app.model.request(1).last_text().contains("need no approval"));
}

#[tokio::test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs Linux's `script`")]
async fn a_terminal_prompts_and_shows_control_characters_as_text() {
    let app = App::new(commands(&["touch a # \u{1b}[2K", "touch b"])).await;
    let line = format!(
        "'{}' run --task Go --mode ask --base-url {} --model m",
        binary("tiller").display(),
        app.model.base_url()
    );
    let mut terminal = app.program("script");
    terminal.args(["-qec", &line, "/dev/null"]).stdin(std::process::Stdio::piped());
    let mut run = Running::start(&mut terminal);
    for answer in ["y\n", "no, not that one\n"] {
        while !run.line().await.unwrap().starts_with("Allow?") {}
        run.write(answer).await;
    }
    while run.line().await.is_some() {}
    let shown = run.wait().await.expect(0).stdout;
    assert!(shown.contains(r"Run in the sandbox: touch a # \u{1b}[2K") && !shown.contains('\u{1b}'));
    assert!(app.exists("a") && !app.exists("b") && app.told("c1").contains("not that one"));
}
