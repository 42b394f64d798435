//! A workspace that is a subfolder of a repository, with and without a worktree.

use serde_json::json;
use tiller_tests::{App, Ran, model::Script, text};

use crate::{calls, command, commands};

const API: &str = "packages/api";
const WITH_AND_WITHOUT: [&[&str]; 2] = [&[], &["--worktree", "w"]];

async fn monorepo(script: Script) -> App {
    let app = App::new(script).await.file("base.json", "base\n").file("packages/web/main.js", "web\n");
    app.file("packages/api/main.js", "api\n").file("packages/web/key.pem", "private\n").committed()
}

async fn run(app: &App, arguments: &[&[&str]]) -> Ran {
    app.run(&[&["--task", "Go", "--workspace", API], &*arguments.concat()].concat()).await
}

#[tokio::test]
async fn git_commits_branches_and_stashes_without_a_question() {
    for worktree in WITH_AND_WITHOUT {
        let app = monorepo(commands(&[
            "git switch -qc topic && echo new > new.js && git add . && git commit -qm work",
            "echo edit >> main.js && git stash -q && cat main.js && git stash pop -q",
            "git config core.fsmonitor evil || touch $(git rev-parse --git-path hooks)/pre-commit",
        ]))
        .await;
        let ran = run(&app, &[worktree]).await.expect(0);
        assert_eq!(ran.outcomes()[..2], ["ok", "ok"], "{}", app.told("c1"));
        assert_eq!(app.sh("git show --format=%s --name-only topic"), "work\n\npackages/api/new.js\n");
        assert!(!app.read(".git/config").contains("evil") && !app.exists(".git/hooks/pre-commit"));
        app.tiller(&["rewind", &ran.session()]).await.expect(0);
        assert_eq!(app.read("packages/api/main.js"), "api\n");
    }
}

#[tokio::test]
async fn the_roots_files_are_read_in_every_mode_and_its_secrets_are_not() {
    for (worktree, mode) in WITH_AND_WITHOUT.iter().flat_map(|it| ["plan", "auto", "full"].map(|mode| (it, mode))) {
        let script = calls([
            ("read", json!({"path": "../../base.json"})),
            ("grep", json!({"pattern": "web|private", "path": "../.."})),
            ("shell", command("cat ../../base.json")),
            ("read", json!({"path": "../web/key.pem"})),
        ]);
        let app = monorepo(script).await.settings("[sandbox]\nsecret_paths = ['*.pem']");
        assert_eq!(run(&app, &[worktree, &["--mode", mode]]).await.expect(0).outcomes(), ["ok", "ok", "ok", "denied"]);
        assert!(app.told("c1").contains("main.js") && !app.told("c1").contains("private"), "{}", app.told("c1"));
    }
}

async fn with_knowledge(script: Script) -> App {
    let hooks = json!({"hooks": {"pre_tool_use": [{"command": "sh guard.sh"}]}});
    let app = App::new(script)
        .await
        .file("AGENTS.md", "Root instructions. See @docs/style.md")
        .file("docs/style.md", "Imported style.")
        .file("packages/.agents/rules/middle.md", "Middle rule.")
        .file(".agents/rules/api.md", "---\nglobs: packages/api/*.js\n---\nRule for the API.")
        .file(".agents/rules/other.md", "---\nglobs: /main.js\n---\nRule for the root's own file.")
        .file(".agents/notes/ports.md", "# Ports\nThe gateway listens on 7311. See [style](../../docs/style.md).")
        .file(".agents/skills/ship/SKILL.md", "---\ndescription: Ships from the root\n---\nShip.")
        .file(".agents/skills/test/SKILL.md", "---\ndescription: Tests from the root\n---\nTest.")
        .file("packages/api/.agents/skills/test/SKILL.md", "---\ndescription: Tests the API\n---\nTest.")
        .file(".agents/agents/auditor.md", "---\nname: auditor\ndescription: Audits\n---\nAudit.")
        .file("cognitive/modules/sum/MODULE.md", "---\nname: sum\nresponsibility: Sums\n---\nSum.")
        .file("cognitive/modules/sum/schema.json", r#"{"input": {}, "output": {}}"#)
        .file(".agents/hooks.json", hooks.to_string())
        .file("guard.sh", "! grep -q forbidden");
    app.file("packages/api/main.js", "api\n").committed()
}

#[tokio::test]
async fn a_trusted_subfolder_has_all_of_the_roots_knowledge() {
    for worktree in WITH_AND_WITHOUT {
        let app = with_knowledge(calls([
            ("read", json!({"path": "main.js"})),
            ("knowledge", json!({"query": "gateway"})),
            ("shell", command("echo forbidden")),
        ]))
        .await;
        assert_eq!(run(&app, &[worktree, &["--trust"]]).await.expect(0).outcomes(), ["ok", "ok", "denied"]);
        let given = app.model.last_request().text();
        for known in [
            "Root instructions",
            "Imported style",
            "Middle rule",
            "Rule for the API",
            "../../.agents/notes/ports.md",
            "Ships from the root",
            "Tests the API",
            "Sums",
        ] {
            assert!(given.contains(known), "{known}: {given}");
        }
        assert!(!given.contains("Tests from the root") && !given.contains("root's own file"), "{given}");
        app.model.then(Script::new().say("Audited"));
        run(&app, &[&["--trust", "--agent", "auditor"]]).await.expect(0);
    }
}

#[tokio::test]
async fn the_roots_knowledge_waits_for_trust_and_is_listed_for_it() {
    let app = with_knowledge(Script::new().say("Done")).await;
    let ran = run(&app, &[]).await.expect(0);
    assert!(ran.stdout.contains("../../.agents was left out"), "{}", ran.stdout);
    let given = app.model.last_request().text();
    assert!(["Root instructions", "Middle rule", "Ships"].iter().all(|known| !given.contains(known)), "{given}");

    let listed = app.api("workspace/inspect", json!({"workspace": app.path(API)})).await;
    let paths: Vec<_> = listed.as_array().unwrap().iter().map(|it| text(&it["path"])).collect();
    for path in
        ["../../AGENTS.md", "../.agents", "../../.agents/agents", "../../cognitive/modules", "../../.agents/hooks.json"]
    {
        assert!(paths.iter().any(|listed| listed == path), "{path}: {paths:?}");
    }
    let findings = app.json(&["knowledge", "lint", "--workspace", API]).await.to_string();
    assert!(!findings.contains("dead-link"), "{findings}");
}

#[tokio::test]
async fn a_repository_at_the_home_folder_lends_nothing() {
    let app = App::new(commands(&["git branch new"])).await.file("../user/AGENTS.md", "Dotfile instructions.");
    app.sh("cd; git init -q; git commit -qm start --allow-empty; mkdir notes");
    app.run(&["--task", "Go", "--trust", "--workspace", "../user/notes"]).await.expect(0);
    assert_eq!(app.sh("cd; git branch"), "* main\n");
    assert!(!app.model.last_request().text().contains("Dotfile instructions"));
}
