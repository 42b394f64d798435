//! Sessions in worktrees, merging their work back, and trying a task several ways.

use std::path::PathBuf;

use futures_util::future::join_all;
use serde_json::{Value, json};
use tiller_tests::{
    App, Ran, Site,
    model::{Request, Script, Step},
    text,
};

use crate::{calls, command, commands};

const LINES: &str = "1\n2\n3\n4\n5\n6\n7\n8\n9\n";

async fn project(script: Script) -> App {
    App::new(script).await.file("a", LINES).file(".gitignore", "*.db\n.env\nready\n").committed()
}

async fn work(app: &App, worktree: &str) -> Ran {
    app.run(&["--task", "Go", "--worktree", worktree]).await.expect(0)
}

async fn worktrees(app: &App) -> Vec<Value> {
    app.json(&["worktree", "list"]).await.as_array().unwrap().clone()
}

async fn folder(app: &App) -> PathBuf {
    text(&worktrees(app).await[0]["path"]).into()
}

/// Runs the line that `line` makes of the first request, and then says that it is done.
fn once_each(line: fn(&Request) -> String) -> Script {
    let step = move |request: &Request| match request.tool_results().len() {
        0 => Step::call("c", "shell", command(&line(request))),
        _ => Step::say("Done"),
    };
    Script::new().compute(step).forever()
}

#[tokio::test]
async fn work_committed_or_not_is_merged_into_a_dirty_checkout_and_taken_out_again() {
    let app = project(commands(&["sed -i.x s/1/one/ a && rm a.x && git commit -qam first && echo new > b"])).await;
    assert_eq!(work(&app, "fix").await.outcomes(), ["ok"]);
    let listed = worktrees(&app).await.remove(0);
    assert_eq!(["name", "branch", "ahead", "dirty"].map(|it| text(&listed[it])), ["fix", "tiller/fix", "1", "true"]);
    assert!(!folder(&app).await.starts_with(app.workspace()) && app.sh("git status --porcelain --ignored").is_empty());
    let diff = app.tiller(&["worktree", "diff", "fix"]).await.expect(0).stdout;
    assert!(diff.contains("-1\n+one\n") && diff.contains("+++ b/b"), "{diff}");

    app.sh("sed -i.x s/9/nine/ a && rm a.x");
    app.tiller(&["worktree", "merge", "fix"]).await.expect(0);
    assert_eq!(app.sh("cat a b"), LINES.replace('1', "one").replace('9', "nine") + "new\n");
    app.tiller(&["worktree", "merge", "fix", "--undo"]).await.expect(0);
    assert_eq!((app.read("a"), app.exists("b")), (LINES.replace('9', "nine"), false));

    app.tiller(&["worktree", "merge", "fix", "--commit", "Spell it out"]).await.expect(0);
    assert_eq!(app.sh("git log -1 --format='%an: %s'; git status --porcelain"), "Test: Spell it out\n M a\n");
    assert_eq!(app.sh("git show HEAD:a"), LINES.replace('1', "one"));
    app.tiller(&["worktree", "remove", "fix"]).await.expect(0);
    assert!(worktrees(&app).await.is_empty());
}

#[tokio::test]
async fn three_sessions_work_in_three_worktrees_at_once() {
    let commit = |request: &Request| format!("touch {} && git add . && git commit -qm work", request.last_message());
    let app = project(once_each(commit)).await;
    let names = ["x", "y", "z"];
    for ran in join_all(names.map(async |name| app.run(&["--task", name, "--worktree", name]).await)).await {
        assert_eq!(ran.expect(0).outcomes(), ["ok"]);
    }
    for name in names {
        assert_eq!(app.sh(&format!("git ls-tree --name-only tiller/{name}")), format!(".gitignore\na\n{name}\n"));
        app.tiller(&["worktree", "merge", name]).await.expect(0);
    }
    assert_eq!(app.sh("ls"), "a\nx\ny\nz\n");
}

#[tokio::test]
async fn a_conflict_exits_3_and_is_overwritten_or_handed_to_the_agent() {
    let app = project(commands(&["sed -i.x s/5/theirs/ a && rm a.x; touch b"])).await;
    let session = work(&app, "fix").await.session();
    app.sh("sed -i.x s/5/mine/ a && rm a.x");
    app.tiller(&["worktree", "merge", "fix"]).await.expect(3).says(&["  a: "]);
    assert!(app.read("a").contains("mine") && !app.exists("b"));
    app.tiller(&["worktree", "merge", "fix", "--force"]).await.expect(0);
    assert!(app.read("a").contains("theirs") && app.exists("b"));
    app.tiller(&["worktree", "merge", "fix", "--undo"]).await.expect(0);

    let task = app.tiller(&["worktree", "handover", "fix"]).await.expect(0).stdout;
    app.tiller(&["worktree", "merge", "fix"]).await.expect(3).says(&["markers"]);
    app.model.then(commands(&["sed -i.x '/^[<=>|]/d; /^5$/d' a && rm a.x"]));
    app.run(&["--resume", &session, "--task", &task]).await.expect(0);
    app.tiller(&["worktree", "merge", "fix"]).await.expect(0);
    assert_eq!(app.read("a"), LINES.replace('5', "mine\ntheirs"));
}

#[tokio::test]
async fn removal_exits_3_while_work_would_be_lost_and_force_saves_it() {
    let app = project(commands(&["echo new > b; echo rows > notes.db"])).await;
    let session = work(&app, "fix").await.session();
    let folder = folder(&app).await;
    app.tiller(&["worktree", "remove", "fix"]).await.expect(3).says(&["unmerged: b", "not in git: notes.db"]);
    assert!(folder.join("notes.db").exists());

    app.tiller(&["worktree", "remove", "fix", "--force"]).await.expect(0);
    assert!(!folder.exists());
    assert_eq!(app.sh("git show tiller/fix:b; git worktree list | grep -c ."), "new\n1\n");
    #[cfg(target_os = "linux")]
    assert_eq!(app.read("../user/.local/share/Trash/files/notes.db"), "rows\n");
    app.goes_on(&session).await;
    assert!(app.model.last_request().text().contains("works in the project itself"));
}

#[tokio::test]
async fn a_worktree_in_use_is_listed_so_and_not_removed() {
    let app = project(Script::new().say("Thinking").held()).await;
    let run = app.start(&["--task", "Go", "--worktree", "busy"]);
    app.model.wait_for_request(0).await;
    assert_eq!(worktrees(&app).await[0]["in_use"], true);
    assert_ne!(app.tiller(&["worktree", "remove", "busy", "--force"]).await.status, Some(0));
    app.model.release();
    run.wait().await.expect(0);
    assert_eq!(worktrees(&app).await[0]["in_use"], false);
}

#[tokio::test]
#[cfg_attr(windows, ignore = "needs the sandbox")]
async fn the_main_checkout_is_outside_and_the_model_is_pointed_to_its_copy() {
    let app = project(Script::new()).await;
    let original = app.path("a");
    let overwrite = ("shell", command(&format!("echo x > '{}'", original.display())));
    let hook = ("shell", command("echo x > \"$(git rev-parse --git-path hooks)/pre-commit\""));
    app.model.then(calls([("write", json!({"path": original, "content": "x"})), overwrite, hook]));
    let ran = app.run(&["--task", "Go", "--worktree", "fix", "--on-ask", "deny"]).await.expect(0);
    assert_eq!(ran.outcomes(), ["denied", "error", "error"]);
    assert!(app.told("c0").contains(&*folder(&app).await.join("a").to_string_lossy()), "{}", app.told("c0"));
    assert!(app.read("a") == LINES && !app.exists(".git/hooks/pre-commit"));
}

#[tokio::test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs a watched command")]
async fn a_new_worktree_gets_the_listed_files_and_a_trusted_projects_set_up_confined() {
    let app = project(Script::new()).await.file(".worktreeinclude", ".env\n").file(".env", "A=1").file("x.db", "");
    app.write(".agents/worktree-setup.sh", "touch ready\ntouch \"$TILLER_PROJECT/escaped\"\n");
    let files = |made: Ran| app.sh(&format!("cd '{}' && LC_ALL=C ls -A", made.stdout.trim())).replace('\n', " ");

    let untrusted = app.tiller(&["worktree", "create", "one"]).await.expect(0).says(&["not trusted"]);
    assert_eq!(files(untrusted), ".env .git .gitignore a ");
    let trusted = app.tiller(&["worktree", "create", "two", "--trust"]).await.expect(0).says(&["failed", "sandbox"]);
    assert_eq!(files(trusted), ".env .git .gitignore a ready ");
    assert!(!app.exists("escaped"));
}

#[tokio::test]
#[cfg_attr(windows, ignore = "needs the sandbox")]
async fn the_connections_of_a_set_up_script_are_in_the_audit() {
    let (open, closed) = (Site::start(|_| "served").await, Site::start(|_| "served").await);
    let port = |site: &Site| site.address().rsplit(':').next().unwrap().to_owned();
    let app = project(Script::new()).await;
    let visit = |site| format!("curl -s 127.0.0.1:{} || true\n", port(site));
    app.write(".agents/worktree-setup.sh", [&open, &open, &closed].map(visit).concat());
    app.tiller(&["rule", "allow", "port", &port(&open)]).await.expect(0);
    app.tiller(&["worktree", "create", "one", "--trust"]).await.expect(0);
    assert_eq!((open.visits().len(), closed.visits().len()), (2, 0));

    let audit = app.json(&["audit", "--workspace", "."]).await;
    let entry = |entry: &Value| json!([entry["session"], entry["subject"], entry["decision"]]);
    let entries: Vec<_> = audit.as_array().unwrap().iter().map(entry).collect();
    let expected = |site, decision| json!([null, format!("127.0.0.1:{}", port(site)), decision]);
    assert_eq!(entries, [expected(&open, "allow"), expected(&closed, "deny")]);
}

#[tokio::test]
#[cfg_attr(windows, ignore = "needs the sandbox")]
async fn the_hooks_of_an_agents_commit_reach_no_host_that_the_agent_could_not() {
    let site = Site::start(|_| "served").await;
    let port = site.address().rsplit(':').next().unwrap();
    let app = project(commands(&["echo more >> a"])).await;
    app.write("../outside/walled.md", "---\nname: walled\nhosts: []\n---\nWork.");
    app.write(".git/hooks/pre-commit", format!("#!/bin/sh\ncurl -s 127.0.0.1:{port} || true\n"));
    app.sh("chmod +x .git/hooks/pre-commit");
    app.tiller(&["rule", "allow", "port", port]).await.expect(0);
    let session = app.run(&["--task", "Go", "--agent", "../outside/walled.md"]).await.expect(0).session();
    app.api("commit/create", json!({"session": session, "message": "Add more"})).await;

    assert!(site.visits().is_empty());
    let denials = app.json(&["audit", "--decision", "deny"]).await;
    assert!(text(&denials[0]["reason"]).contains("only these hosts"), "{denials}");
}

#[tokio::test]
async fn a_turn_in_a_worktree_is_rewound_there() {
    let app = project(commands(&["rm a"])).await;
    let session = work(&app, "fix").await.session();
    app.tiller(&["rewind", &session]).await.expect(0);
    assert!(folder(&app).await.join("a").exists());
}

#[tokio::test]
async fn what_cannot_be_done_names_its_cause_and_leaves_no_session() {
    let app = App::new(Script::new()).await;
    let start = async |name| app.run(&["--task", "Go", "--worktree", name]).await.expect(2);
    start("fix").await.says(&["git"]);
    app.sh("git init -q");
    start("fix").await.says(&["commit"]);
    app.sh("git commit -qm start --allow-empty");
    start("../fix").await.says(&["../fix"]);
    for verb in ["diff", "merge", "remove"] {
        app.tiller(&["worktree", verb, "nonesuch"]).await.expect(2).says(&["nonesuch"]);
    }
    assert_eq!((app.json(&["session", "list"]).await, app.model.count()), (json!([]), 0));
}

#[tokio::test]
#[cfg_attr(windows, ignore = "needs the sandbox")]
async fn a_task_is_tried_with_several_models_and_one_attempt_is_merged() {
    let app = project(once_each(|request| format!("echo {} > answer", request.model))).await;
    let app = app.settings("[providers.own]\nbase_url = '$URL'\n[catalog]\ndiscover = []");
    let start = ["attempt", "start", "--task", "Answer"];
    app.tiller(&[&start[..], &["--count", "5", "--model", "own/m"]].concat()).await.expect(2).says(&["1 to 4"]);

    let compared = app.json(&[&start[..], &["--with", "own/small", "--with", "own/large"]].concat()).await;
    let attempts = compared["attempts"].as_array().unwrap();
    let row = |it: &Value| json!([it["session"]["status"], it["files"][0]["path"], it["usage"]["input_tokens"]]);
    assert_eq!(attempts.iter().map(row).collect::<Vec<_>>(), vec![json!(["done", "answer", 200]); 2]);
    assert_eq!(app.json(&["attempt", "list"]).await[0]["task"], "Answer");
    app.tiller(&["worktree", "merge", &text(&attempts[1]["worktree"])]).await.expect(0);
    assert_eq!(app.read("answer"), "large\n");
}

#[tokio::test]
async fn trust_and_rules_given_in_a_worktree_are_its_projects() {
    let app =
        App::new(commands(&["touch x"])).await.file(".agents/agents/own.md", "---\nname: own\n---\nHelp.").committed();
    let inside = text(&app.json(&["worktree", "create", "w"]).await["folder"]);
    app.tiller(&["rule", "deny", "command", "touch", "--workspace", &inside]).await.expect(0);
    assert_eq!(work(&app, "w").await.outcomes(), ["denied"]);

    app.tiller(&["trust", "--workspace", &inside]).await.expect(0);
    for folder in [".", &inside] {
        assert_eq!(app.json(&["agent", "list", "--workspace", folder]).await[0]["name"], "own");
    }
}
