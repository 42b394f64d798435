//! Git in the sandbox: its config, tracked hooks, credentials and signatures. Every server is the test's own.

mod config;
mod forge;
mod hooks;
#[cfg(target_os = "linux")]
mod http;
mod pushing;
mod signing;
mod ssh;

use serde_json::Value;
use tiller_tests::{App, Ran, Running, model::Script, peer, text};

use crate::commands;

/// In every credential.
const CANARY: &str = "canary-5d1e8b7a";

/// A repository whose `origin` is `../outside/origin.git`, with the branches `main` and `mate`.
async fn project() -> App {
    let app = App::new(Script::new()).await.file("a", "a\n").committed();
    app.sh("git init -q --bare ../outside/origin.git && git remote add origin \"$(cd ../outside; pwd)/origin.git\"
            git push -q -u origin main && git push -q origin main:mate");
    app
}

fn origin(app: &App) -> String {
    app.outside().join("origin.git").display().to_string()
}

fn branches_of_origin(app: &App) -> String {
    app.sh("git -C ../outside/origin.git branch --format='%(refname:short)' | xargs").trim().into()
}

/// An executable shell script.
fn script(app: &App, path: &str, body: &str) {
    app.write(path, format!("#!/bin/sh\n{body}\n"));
    app.sh(&format!("chmod +x '{path}'"));
}

/// One turn in which the person gives these answers, such as `approve --always`. A further question fails the test.
async fn turn_with(app: &App, arguments: &[&str], lines: &[&str], answers: &[&str]) -> (Ran, Vec<Value>) {
    app.model.then(commands(lines));
    let mut run = app.start(&[&["--task", "Go", "--on-ask", "wait"], arguments].concat());
    let (mut asked, mut answers) = (Vec::new(), answers.iter());
    while let Some(line) = run.line().await {
        let event: Value = serde_json::from_str(&line).unwrap();
        if event["type"] == "approval_requested" {
            let answer = answers.next().unwrap_or_else(|| panic!("one question too many: {event}"));
            let approval = text(&event["approval"]);
            app.tiller(&answer.split(' ').chain([approval.as_str()]).collect::<Vec<_>>()).await.expect(0);
            asked.push(event);
        }
    }
    let ran = run.wait().await.expect(0);
    assert_eq!(answers.len(), 0, "a question is missing: {}", ran.stdout);
    assert!(!ran.stdout.contains(CANARY) && !app.model.last_request().text().contains(CANARY), "{}", ran.stdout);
    (ran, asked)
}

/// The same in `auto`, where each line must succeed and be refused nothing.
async fn works(app: &App, lines: &[&str], answers: &[&str]) -> (Ran, Vec<Value>) {
    let (ran, asked) = turn_with(app, &[], lines, answers).await;
    for (index, line) in lines.iter().enumerate() {
        let told = app.told(&format!("c{index}"));
        let has_note = told.lines().any(|line| line.starts_with('[') && line.ends_with(".]"));
        assert!(!has_note && !told.contains("error:") && !told.contains("fatal:"), "{line}: {told}");
    }
    (ran, asked)
}

#[track_caller]
fn assert_told(app: &App, call: &str, words: &[&str]) {
    let told = app.told(call);
    assert!(words.iter().all(|word| told.contains(word)), "{told}");
}

/// One turn that asks nothing, on a system whose calls Tiller cannot intercept.
async fn without_interceptor(app: &App, lines: &[&str]) {
    app.model.then(commands(lines));
    let run = app.run_command(&["--task", "Go"]);
    let mut wrapped = app.program("python3");
    wrapped.arg(peer("take_listener")).arg(run.as_std().get_program()).args(run.as_std().get_args());
    Running::start(&mut wrapped).wait().await.expect(0);
}
