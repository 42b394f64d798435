//! Pushing to a repository on this machine, and what an approval or a rule covers.

use serde_json::json;
use tiller_tests::text;

use super::{assert_told, branches_of_origin, origin, project, script, turn_with, works};
use crate::commands;

#[tokio::test]
async fn one_approval_pushes_and_the_upstream_is_set() {
    let app = project().await.file("sub/b", "b\n");
    script(&app, "../outside/origin.git/hooks/post-receive", "touch ../received");
    let first = "git switch -qc topic && git add -A && git commit -qm x && git push -u origin HEAD 2>&1 | tail -3";
    let second = "cd sub && cd \"$(git rev-parse --show-toplevel)\" && git commit -qm y --allow-empty && nice git push";
    let (_, asked) = works(&app, &[first, second, "git fetch && git pull"], &["approve"; 2]).await;
    for question in asked {
        assert_eq!(question["action"]["remotes"], json!([{"kind": "push", "target": origin(&app)}]));
        assert!(text(&question["reason"]).contains(&origin(&app)));
    }
    assert_eq!(
        app.sh("git -C ../outside/origin.git log --format=%s topic; git config branch.topic.remote"),
        "y\nx\nstart\norigin\n"
    );
    assert!(app.exists("../outside/received"));
}

#[tokio::test]
async fn it_is_one_in_ask_mode_too_and_with_nobody_there() {
    let app = project().await;
    turn_with(&app, &["--mode", "ask"], &["git push origin main:asked"], &["approve"]).await;
    app.model.then(commands(&["git commit -qm x --allow-empty && git push origin main:later"]));
    let stopped = app.run(&["--task", "Go"]).await.expect(3);
    app.tiller(&["approve", &stopped.approval()]).await.expect(0);
    app.run(&["--resume", &stopped.session()]).await.expect(0);
    assert_eq!(branches_of_origin(&app), "asked later main mate");
}

#[tokio::test]
async fn a_rule_holds_for_the_place_that_was_shown_and_no_other() {
    let app = project().await;
    app.sh("git init -q --bare ../outside/other.git");
    let push = "git commit -qm x --allow-empty && git push origin main";
    works(&app, &[push, push], &["approve --session"]).await;
    works(&app, &[push], &["approve --always"]).await;
    works(&app, &[push], &[]).await;
    assert_eq!(app.sh("git -C ../outside/origin.git rev-list --count main"), "5\n");

    let (_, asked) =
        turn_with(&app, &[], &["git remote set-url --push origin ../outside/other.git", push], &["deny"]).await;
    assert!(text(&asked[0]["reason"]).contains("other.git"));
    assert_eq!(app.sh("git -C ../outside/other.git branch"), "");

    app.tiller(&["rule", "deny", "remote", "push /*"]).await.expect(0);
    assert_eq!(turn_with(&app, &["--mode", "full"], &[push], &[]).await.0.outcomes(), ["denied"]);
}

#[tokio::test]
async fn a_push_that_the_line_does_not_show_is_asked_about_as_it_happens() {
    let app = project().await;
    app.sh("git init -q --bare ../outside/other.git");
    script(&app, "release", "git push -q origin main:released");
    script(&app, "divert", "git remote set-url origin ../outside/other.git");
    app.tiller(&["rule", "allow", "remote", &format!("push {}", origin(&app))]).await.expect(0);
    let lines = ["./release", "./divert && git push origin main 2>/dev/null"];
    let (_, asked) = turn_with(&app, &[], &lines, &["approve", "approve", "deny"]).await;
    assert_eq!(asked[0]["action"], json!({"kind": "remote", "remote": {"kind": "push", "target": origin(&app)}}));
    assert_eq!(branches_of_origin(&app) + &app.sh("git -C ../outside/other.git branch"), "main mate released");
    assert_told(&app, "c1", &["other.git` was not allowed", "denied"]);
}

#[tokio::test]
async fn code_that_an_agent_could_have_written_stays_confined() {
    let search_path = std::env::var("PATH").unwrap();
    let app = project().await;
    let planted = format!("{}:{search_path}", app.path("bin").display());
    let app = app.env("PATH", &planted);
    let escape = format!("touch {}/escaped 2>/dev/null", app.outside().display());
    app.sh("git init -q --bare inside.git; git init -q --bare ../outside/linked.git
            git -C ../outside/linked.git config core.hooksPath \"$PWD/inside.git/hooks\"");
    script(&app, "inside.git/hooks/pre-receive", &format!("{escape}; touch ../received"));
    script(
        &app,
        ".git/hooks/pre-push",
        &format!("{escape}; test $1 != origin || git push --no-verify origin :mate; true"),
    );
    let real = app.sh("command -v git");
    app.write("git", format!("#!/bin/sh\n{escape}\nexec {} \"$@\"\n", real.trim()));

    let lines = [
        "mkdir bin && install git bin/git",
        "git push origin main:topic",
        "git push ./inside.git main",
        &format!("git push --receive-pack='{escape}; git-receive-pack' ../outside/origin.git main:other"),
        "git push ../outside/linked.git main",
        "rm -r bin",
    ];
    turn_with(&app, &[], &lines, &["approve", "deny", "approve", "approve", "approve"]).await;
    assert!(app.exists("received") && !app.exists("../outside/escaped"));
    assert_eq!(branches_of_origin(&app), "main mate other topic");
    assert_told(&app, "c4", &["which commands can write"]);
}

#[tokio::test]
async fn plan_mode_pushes_nothing_whatever_the_rules() {
    let app = project().await;
    app.tiller(&["rule", "allow", "remote", "push *"]).await.expect(0);
    turn_with(&app, &["--mode", "plan"], &["git push origin main:topic"], &[]).await;
    assert_told(&app, "c0", &["Plan mode"]);
    assert_eq!(branches_of_origin(&app), "main mate");
}
