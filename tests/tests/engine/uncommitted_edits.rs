//! No merge, hand-over, card, fork or commit takes in or drops the person's uncommitted edits.

use serde_json::{Value, json};
use tiller_tests::{
    App, Running, eventually, is_running,
    model::{Request, Script, Step},
    text,
};

use crate::{
    board::{self, SETTINGS, approve, obey, place, task, work},
    command, commands, unique_sleep,
};

const AGENT: &str = "sed -i.x 's/^20$/agent/' a && rm a.x";
const MINE: &str = "sed -i.x 's/^20$/mine20/; s/^50$/mine50/' a && rm a.x";
const RESOLVE: &str = "sed -i.x '/^<<</,/^===/d; /^>>>/d; s/^agent/both/' a && rm a.x";

async fn project(script: Script) -> App {
    let app = App::new(script).await.settings(SETTINGS);
    app.sh("seq 60 > a");
    app.committed()
}

/// The edited lines of `a`: in the last commit, in the index, and on disk.
fn edited(app: &App) -> [String; 3] {
    ["git show HEAD:a", "git show :a", "cat a"]
        .map(|show| app.sh(&format!("{show} | grep '[a-z]' | xargs")).trim().into())
}

/// The worktree `fix` has changed line 20. Gives its session too.
async fn worked() -> (App, String) {
    let app = project(commands(&[AGENT])).await;
    let session = app.run(&["--task", "Go", "--worktree", "fix"]).await.expect(0).session();
    (app, session)
}

/// Undoes the newest change of this kind.
async fn undo(app: &App, kind: &str) {
    let all = app.json(&["changes", "list"]).await;
    let change = all.as_array().unwrap().iter().find(|it| it["kind"] == kind).unwrap();
    app.tiller(&["changes", "undo", &text(&change["record"])]).await.expect(0);
}

fn resolving(request: &Request) -> Step {
    match request.text().contains("conflict markers") && request.tool_results().is_empty() {
        true => Step::call("c", "shell", command(RESOLVE)),
        false => obey(request),
    }
}

async fn card(app: &App, line: &str) -> String {
    let card = board::add(app, &[&format!("Run {line}"), "--check", "true"]).await;
    app.tiller(&["task", "move", &card, "implementing"]).await.expect(0);
    card
}

async fn gate_text(app: &App) -> String {
    let inbox = app.json(&["inbox"]).await;
    text(&inbox.as_array().unwrap().iter().find(|it| it["request"]["kind"] == "gate").unwrap()["request"]["text"])
}

#[tokio::test]
async fn a_conflict_handed_to_the_agent_commits_none_of_the_other_edits() {
    let (app, session) = worked().await;
    app.sh(MINE);
    app.tiller(&["worktree", "merge", "fix"]).await.expect(3);
    let task = app.tiller(&["worktree", "handover", "fix"]).await.expect(0).stdout;
    app.model.then(commands(&[RESOLVE]));
    app.run(&["--resume", &session, "--task", &task]).await.expect(0);
    app.tiller(&["worktree", "merge", "fix", "--commit", "Work"]).await.expect(0);
    assert_eq!(edited(&app), ["both", "both", "both mine50"]);
}

#[tokio::test]
async fn force_replaces_only_the_line_that_clashes_and_that_is_undone_later() {
    let (app, _) = worked().await;
    app.sh(MINE);
    app.tiller(&["worktree", "merge", "fix", "--force", "--commit", "Work"]).await.expect(0).says(&["changes undo"]);
    assert_eq!(edited(&app), ["agent", "agent", "agent mine50"]);
    app.tiller(&["worktree", "remove", "fix"]).await.expect(0);

    let record = text(&app.json(&["changes", "list"]).await[0]["record"]);
    assert!(app.tiller(&["changes", "show", &record]).await.expect(0).stdout.contains("-mine20\n+agent\n"));
    app.sh("sed -i.x s/^agent/later/ a && rm a.x");
    app.tiller(&["changes", "undo", &record]).await.expect(3);
    app.tiller(&["changes", "undo", &record, "--force"]).await.expect(0);
    assert_eq!(edited(&app), ["agent", "agent", "mine20 mine50"]);
    app.tiller(&["changes", "redo", &record]).await.expect(0);
    assert_eq!(edited(&app)[2], "later mine50");
    app.tiller(&["changes", "undo", "nonesuch"]).await.expect(2).says(&["tiller changes list"]);
}

#[tokio::test]
#[cfg_attr(windows, ignore = "needs the sandbox")]
async fn a_card_that_clashes_says_so_at_its_gate_and_leaves_the_other_edits() {
    let app = project(Script::new().compute(resolving).forever()).await;
    let card = card(&app, AGENT).await;
    work(&app, 3).await;
    app.sh(MINE);
    approve(&app, &card).await;
    work(&app, 3).await;
    assert!(gate_text(&app).await.contains("your uncommitted lines in `a`"));
    assert_eq!(edited(&app), ["", "", "mine20 mine50"]);

    approve(&app, &card).await;
    work(&app, 0).await;
    assert_eq!(edited(&app), ["both", "both", "both mine50"]);
    undo(&app, "overwrite").await;
    assert_eq!(edited(&app), ["both", "both", "mine20 mine50"]);
}

#[tokio::test]
#[cfg_attr(windows, ignore = "needs the sandbox")]
async fn with_no_gate_a_card_that_clashes_waits_for_the_person() {
    let app = project(Script::new().compute(resolving).forever()).await;
    let mut board = app.json(&["board", "list"]).await[0].take();
    board["columns"].as_array_mut().unwrap().remove(3);
    app.api("board/save", board).await;
    app.sh(MINE);
    let card = card(&app, AGENT).await;
    work(&app, 3).await;
    assert_eq!(place(&app, &card).await, "blocked in Merging");
    assert!(text(&task(&app, &card).await["note"]).contains("your uncommitted edits to a"));

    app.sh("sed -i.x s/mine20/20/ a && rm a.x");
    app.tiller(&["task", "retry", &card]).await.expect(0);
    work(&app, 0).await;
    assert_eq!(edited(&app), ["agent", "agent", "agent mine50"]);
}

#[tokio::test]
#[cfg_attr(windows, ignore = "needs the sandbox")]
async fn a_card_never_gets_an_untracked_file_of_the_persons() {
    let app = project(Script::new().compute(resolving).forever()).await.file("notes", "mine\n");
    let card = card(&app, "echo agent > notes").await;
    work(&app, 3).await;
    approve(&app, &card).await;
    work(&app, 3).await;
    assert_eq!(place(&app, &card).await, "blocked in Merging");

    let worktree = text(&task(&app, &card).await["worktree"]);
    app.tiller(&["worktree", "merge", &worktree, "--force", "--commit", "Notes"]).await.expect(0);
    app.tiller(&["task", "retry", &card]).await.expect(0);
    work(&app, 0).await;
    undo(&app, "overwrite").await;
    assert_eq!(app.sh("git show HEAD:notes; cat notes"), "agent\nmine\n");
}

#[tokio::test]
#[cfg_attr(windows, ignore = "needs the sandbox")]
async fn a_card_goes_to_the_branch_that_it_began_on_unless_it_is_retargeted() {
    for target in ["main", "older"] {
        let app = project(Script::new().compute(obey).forever()).await;
        app.sh("git branch older; touch later; git add later; git commit -qm Later");
        let card = card(&app, "touch $(seq -f new%g 25)").await;
        work(&app, 3).await;
        let asked = gate_text(&app).await;
        assert!(asked.contains("branch `main`") && (1..=25).all(|it| asked.contains(&format!("`new{it}`"))), "{asked}");

        app.sh("git switch -q older");
        approve(&app, &card).await;
        work(&app, 3).await;
        assert_eq!(place(&app, &card).await, "blocked in Merging");
        assert!(text(&task(&app, &card).await["note"]).contains("Switch to `main`"));
        assert_eq!(app.sh("git log --format=%s; ls"), "start\na\n");

        if target == "main" {
            app.sh("git switch -q main");
            app.tiller(&["task", "retry", &card]).await.expect(0);
        } else {
            app.tiller(&["task", "retarget", &card, "oldr"]).await.expect(1).says(&["`older` is checked out"]);
            app.tiller(&["task", "retarget", &card, "older"]).await.expect(0);
            work(&app, 3).await;
            let asked = gate_text(&app).await;
            assert!(asked.contains("branch `older`") && !asked.contains("later"), "{asked}");
            approve(&app, &card).await;
        }
        work(&app, 0).await;
        assert_eq!(app.sh(&format!("git show --format= --name-only {target} | grep -c .")), "25\n");
    }
}

#[tokio::test]
#[cfg_attr(windows, ignore = "needs Unix's signals or `ps`")]
async fn commit_index_and_files_agree_after_a_kill_in_a_hook() {
    for (hook, signal) in [("post-commit", "KILL"), ("post-commit", "INT"), ("pre-commit", "KILL")] {
        let ((app, _), sleep) = (worked().await, unique_sleep());
        app.write(&format!(".git/hooks/{hook}"), format!("#!/bin/sh\n{sleep}\n"));
        app.sh(&format!("chmod +x .git/hooks/{hook}; sed -i.x 's/^50$/mine50/' a && rm a.x"));
        let merge = Running::start(&mut app.command(&["worktree", "merge", "fix", "--commit", "Work"]));
        eventually("the hook runs", async || is_running(&sleep)).await;
        merge.signal(signal).await;
        eventually("the hook ends", async || !is_running(&sleep)).await;

        let merged = ["agent", "agent", "agent mine50"];
        assert_eq!(edited(&app)[1..], merged[1..], "{hook}");
        app.tiller(&["worktree", "list"]).await.expect(0);
        assert_eq!(edited(&app), if hook == "post-commit" { merged } else { ["", "", "mine50"] });
        assert!(!app.sh("ls .git").contains("tiller-"));
    }
}

#[tokio::test]
async fn a_file_left_as_it_is_is_offered_again_after_an_undo() {
    let (app, _) = worked().await;
    app.sh(MINE);
    let merged = app.json(&["worktree", "merge", "fix", "--keep", "a"]).await;
    app.api("changes/undo", json!({"record": merged["applied"]["record"]["id"]})).await;
    app.tiller(&["worktree", "merge", "fix"]).await.expect(3).says(&["  a: "]);
}

#[tokio::test]
async fn a_staged_removal_is_committed_and_the_file_stays_on_disk() {
    for ignore in ["echo .env > .gitignore", "echo other > .gitignore"] {
        let app = App::new(commands(&[ignore])).await.file(".env", "PORT=1\n").file("a", "").committed();
        let session = app.task("auto").await.session();
        app.sh("git rm -q --cached .env");
        let listed = app.api("review/list", json!({"session": session})).await;
        let paths: Vec<_> = listed["files"].as_array().unwrap().iter().map(|it| it["path"].clone()).collect();

        let mut commit = json!({"session": session, "message": "Untrack", "paths": paths, "branch": "other"});
        app.tiller(&["api", "commit/create", &commit.to_string()]).await.expect(1).says(&["`main` is checked out"]);
        commit["branch"] = json!("main");
        app.api("commit/create", commit).await;
        assert_eq!(app.sh("git ls-tree --name-only HEAD; git ls-files"), ".gitignore\na\n".repeat(2));
        assert_eq!(app.read(".env"), "PORT=1\n");
    }
}

#[tokio::test]
async fn regenerating_after_its_worktree_was_removed_leaves_the_project_alone() {
    let (app, session) = worked().await;
    app.tiller(&["worktree", "remove", "fix", "--force"]).await.expect(0);
    let events = app.json(&["session", "show", &session]).await;
    let message: &Value = events.as_array().unwrap().iter().find(|it| it["type"] == "user_message").unwrap();
    app.api("session/branch", json!({"session": session, "to": message["seq"]})).await;
    app.model.then(commands(&["touch again"]));
    app.run(&["--resume", &session]).await.expect(0);
    assert_eq!(app.sh("git status --porcelain"), "");
    assert!(app.tiller(&["worktree", "diff", "fix"]).await.expect(0).stdout.contains("b/again"));
}

#[tokio::test]
async fn a_conversation_rewound_into_a_removed_worktree_gets_one_of_its_own() {
    let (app, session) = worked().await;
    app.tiller(&["worktree", "merge", "fix"]).await.expect(0);
    app.tiller(&["worktree", "remove", "fix"]).await.expect(0);
    app.tiller(&["worktree", "create", "fix"]).await.expect(0);
    app.tiller(&["rewind", &session, "--what", "conversation"]).await.expect(0);
    assert_eq!(app.api("session/get", json!({"session": session})).await["checkout"]["worktree"], "work-1");
}

#[tokio::test]
async fn a_forks_commit_holds_the_sessions_work_and_not_the_edits_that_went_along() {
    let app = project(commands(&[AGENT])).await;
    app.sh("sed -i.x 's/^50$/mine50/' a && rm a.x; echo mine > notes");
    let session = app.task("auto").await.session();
    let fork = app.api("session/fork", json!({"session": session, "worktree": true})).await;
    app.model.then(commands(&["grep mine50 a && sed -i.x 's/^30$/fork/' a && rm a.x"]));
    app.run(&["--resume", &text(&fork["id"]), "--task", "More"]).await.expect(0);
    app.tiller(&["worktree", "merge", "work-1", "--commit", "Work"]).await.expect(0);
    assert_eq!(edited(&app), ["agent fork", "agent fork", "agent fork mine50"]);
    assert_eq!(app.sh("git status --porcelain"), " M a\n?? notes\n");
}

#[tokio::test]
async fn reverts_are_undone_later_by_another_process() {
    let app = project(commands(&["sed -i.x 's/^5$/first/; s/^55$/last/' a && rm a.x"])).await.file("notes", "mine\n");
    let session = app.task("auto").await.session();
    let mut revert = json!({"session": session, "path": "a"});
    revert["hunk"] = app.api("review/diff", revert.clone()).await["diff"]["hunks"][1].take();
    app.api("review/revert", revert).await;
    app.api("review/revert", json!({"session": session, "path": "notes"})).await;
    app.sh("test ! -e notes && sed -i.x 's/^30$/later/' a && rm a.x");
    app.goes_on(&session).await;

    let all = app.json(&["changes", "list"]).await;
    assert_eq!(json!([all[0]["paths"], all[1]["paths"]]), json!([["notes"], ["a"]]));
    app.tiller(&["changes", "undo", &text(&all[1]["record"])]).await.expect(0);
    undo(&app, "revert").await;
    assert_eq!([&edited(&app)[2], &app.read("notes")], ["first later last", "mine\n"]);
}
