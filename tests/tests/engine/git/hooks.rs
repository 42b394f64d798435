//! Hook folders that are tracked.

use tiller_tests::{App, text};

use super::{assert_told, project, script, turn_with, works};
use crate::commands;

const HOOK: &str = ".githooks/pre-commit";

/// `main` has one version of a hook. `other` has another, and a second hook. `bare` has no hook folder.
async fn with_hooks() -> App {
    let app = project().await;
    app.sh("git branch bare; git config core.hooksPath .githooks");
    script(&app, HOOK, ": main");
    app.sh("git add . && git commit -qm hook && git push -q && git switch -qc other");
    script(&app, HOOK, ": other");
    script(&app, ".githooks/lib/helper", ":");
    app.sh("git add . && git commit -qm hooks && git switch -q main");
    app
}

/// The line that tells the hook's versions apart, and whatever git finds uncommitted.
fn state(app: &App) -> String {
    app.sh(&format!("test ! -x {HOOK} || tail -1 {HOOK}; git status --short"))
}

#[tokio::test]
async fn they_follow_a_switch_a_rebase_and_a_stash_and_a_rewind() {
    let app = with_hooks().await;
    let (ran, _) = works(&app, &["git switch -q other && echo b > a && git commit -qam b"], &[]).await;
    assert_eq!(state(&app) + &app.sh("git show --format= --name-only; ls .githooks/lib"), ": other\na\nhelper\n");
    app.tiller(&["rewind", &ran.session()]).await.expect(0);
    assert!(state(&app).starts_with(": main\n") && !app.exists(".githooks/lib/helper"));
    app.sh("git reset -q --hard");

    works(&app, &["git switch -q bare"], &[]).await;
    assert_eq!(state(&app), "");
    app.sh("rm -rf .githooks");
    works(&app, &["touch c && git add c && git commit -qm c && git rebase -q other"], &[]).await;
    assert_eq!(state(&app), ": other\n");

    script(&app, HOOK, ": edited");
    works(&app, &["git stash -q"], &[]).await;
    assert_eq!(state(&app), ": other\n");
    works(&app, &["git stash pop -q"], &[]).await;
    assert_eq!(state(&app), format!(": edited\n M {HOOK}\n"));
}

#[tokio::test]
async fn they_follow_what_a_colleague_has_pushed_or_the_person_has_committed_since() {
    let app = with_hooks().await;
    works(&app, &["true"], &[]).await;
    app.sh(&format!(
        "git switch -qc later && echo : later >> {HOOK} && git commit -qam later && git switch -q main
         git clone -q ../outside/origin.git ../outside/theirs && cd ../outside/theirs
         echo : theirs >> {HOOK} && git commit -qam theirs && git push -q"
    ));
    works(&app, &["git fetch -q", "git pull -q"], &[]).await;
    assert_eq!(state(&app), ": theirs\n");
    works(&app, &["git switch -q later"], &[]).await;
    assert_eq!(state(&app), ": later\n");
}

#[tokio::test]
async fn a_hook_that_an_agent_wrote_gets_into_place_only_with_an_approval() {
    let app = with_hooks().await;
    let write = format!("echo : agent >> {HOOK}");
    let lines = [&write, "git status --short", &format!("rm {HOOK}"), "mv .githooks/pre-commit .githooks/pre-push"];
    let (_, asked) = turn_with(&app, &[], &lines, &["deny"; 4]).await;
    assert_eq!(state(&app), ": main\n");
    assert!(asked[0]["action"]["diff"].to_string().contains(": agent"), "{}", asked[0]);
    assert_told(&app, "c0", &[HOOK, "is as it was", "denied"]);
    assert!(!app.told("c1").contains(HOOK));

    works(&app, &[&write], &["approve"]).await;
    assert_eq!(state(&app), format!(": agent\n M {HOOK}\n"));
}

#[tokio::test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs a private /tmp")]
async fn a_commit_of_its_own_making_changes_nothing_about_that_in_a_later_session_either() {
    let app = with_hooks().await;
    let forge = format!(
        "export GIT_INDEX_FILE=/tmp/index; git read-tree main
         git update-index --cacheinfo 100755,$(printf '#!/bin/sh\\n: agent\\n' | git hash-object -w --stdin),{HOOK}
         git update-ref refs/remotes/origin/mate $(git commit-tree -p main -m innocent $(git write-tree))"
    );
    works(&app, &[&forge], &[]).await;
    // The person builds on it, without ever checking it out.
    app.sh("git branch built $(git commit-tree -p origin/mate -m more 'origin/mate^{tree}')");
    let (_, asked) = turn_with(&app, &[], &["git switch -q built"], &["deny"]).await;
    assert!(text(&asked[0]["action"]["path"]).ends_with(HOOK));
    assert_eq!(state(&app), format!(": main\n M {HOOK}\n"));
}

#[tokio::test]
async fn with_nobody_there_the_run_stops_and_the_approval_holds_for_the_next_command() {
    let app = with_hooks().await;
    let write = format!("echo : agent >> {HOOK}");
    app.model.then(commands(&[&write, &write]));
    let stopped = app.run(&["--task", "Go"]).await.expect(3);
    assert_eq!(state(&app), ": main\n");
    app.tiller(&["approve", &stopped.approval()]).await.expect(0);
    app.run(&["--resume", &stopped.session()]).await.expect(0);
    assert!(state(&app).starts_with(": agent\n"));
}

#[tokio::test]
async fn huskys_hooks_beside_its_stubs_are_held_to_the_same() {
    let app = project().await.file(".husky/_/.gitignore", "*").file(".husky/pre-commit", ": main\n");
    script(&app, ".husky/_/pre-commit", "sh .husky/pre-commit");
    app.sh("git config core.hooksPath .husky/_; git add . && git commit -qm husky
            git switch -qc other && echo : other > .husky/pre-commit && git commit -qam other && git switch -q main");
    // As `npm install` does, it writes a stub again as it is.
    works(&app, &["git switch -q other", "stub=$(cat .husky/_/pre-commit); echo \"$stub\" > .husky/_/pre-commit"], &[])
        .await;
    turn_with(&app, &[], &["echo : agent > .husky/pre-commit"], &["deny"]).await;
    assert_eq!(app.read(".husky/pre-commit"), ": other\n");
}
