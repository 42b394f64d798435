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

/// The branch `other` differs inside the workspace, before it and after it.
fn with_branch(app: App) -> App {
    app.sh("git switch -qc other; for file in base.json packages/*/main.js; do echo other > $file; done");
    app.sh("git commit -qam other; git switch -q main; git clone -q --bare . ../outside/origin");
    app.sh("git remote add origin ../outside/origin");
    app
}

const STATE: &str = "git status --short --branch; git stash list; cat base.json packages/*/main.js";

#[tokio::test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs a watched command")]
async fn git_asks_before_it_changes_any_file_and_a_rewind_takes_back_a_yes() {
    for (line, mine) in [
        ("git switch other", ""),
        ("git merge other", ""),
        ("git rebase other", ""),
        ("git cherry-pick other", ""),
        ("git pull --ff-only origin other", ""),
        ("git stash", "echo mine | tee -a base.json packages/api/main.js packages/web/main.js"),
    ] {
        let app = with_branch(monorepo(commands(&[line])).await);
        app.sh(mine);
        let before = app.sh(STATE);
        assert_eq!(run(&app, &[&["--on-ask", "deny"]]).await.expect(0).outcomes(), ["error"], "{line}");
        assert!(app.told("c0").contains("stopped git before it changed any file"), "{line}: {}", app.told("c0"));
        assert_eq!(app.sh(STATE), before, "{line}");

        app.model.then(Script::new().call("c", "shell", command(line)));
        let ran = run(&app, &[]).await.expect(3);
        assert_eq!(app.sh(STATE), before, "{line}");
        app.tiller(&["approve", &ran.approval()]).await.expect(0);
        app.model.then(commands(&[line]));
        app.run(&["--resume", &ran.session()]).await.expect(0);
        assert_eq!(app.sh("git status --short"), "", "{line}: {}", app.told("c0"));
        assert_eq!(app.read("base.json"), if mine.is_empty() { "other\n" } else { "base\n" }, "{line}");

        app.tiller(&["rewind", &ran.session()]).await.expect(0);
        let files = "cat base.json packages/*/main.js";
        assert!(before.ends_with(&app.sh(files)), "{line}: {}", app.sh(STATE));
    }
}

#[tokio::test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs a watched command")]
async fn an_install_at_the_root_asks_once_and_its_rule_holds_in_worktrees() {
    let install =
        "cd ../.. && mkdir -p node_modules/x && touch node_modules/x/y && echo 1 > lock.new && mv lock.new lock";
    let app = monorepo(Script::new().call("c", "shell", command(install))).await;
    let ran = run(&app, &[]).await.expect(3);
    assert!(!app.exists("node_modules") && ran.stdout.contains("outside the workspace"), "{}", ran.stdout);
    app.tiller(&["approve", &ran.approval(), "--always"]).await.expect(0);
    app.sh("git config core.hooksPath tools/hooks; mkdir -p tools/hooks; git init -q packages/nested");
    app.tiller(&["rule", "deny", "write", "../web", "--workspace", API]).await.expect(0);

    for worktree in WITH_AND_WITHOUT {
        app.model.then(commands(&[install, "echo x > ../web/main.js"]));
        assert_eq!(run(&app, &[worktree]).await.expect(0).outcomes()[0], "ok", "{}", app.told("c0"));
    }
    assert_eq!(app.sh("cat lock packages/web/main.js"), "1\nweb\n");

    let attempts =
        ["mv tools moved", "mv packages moved", "mv .git moved", "touch .git/hooks/x packages/nested/.git/hooks/x"];
    let attempts = attempts.map(|attempt| format!("cd ../.. && touch opened && {attempt}"));
    app.model.then(commands(&attempts.each_ref().map(String::as_str)));
    assert_eq!(run(&app, &[]).await.expect(0).outcomes(), ["error"; 4]);
    assert!(app.exists("opened") && !app.exists("moved") && !app.exists("packages/nested/.git/hooks/x"));
}

#[tokio::test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs a watched command")]
async fn the_checkout_is_read_only_again_for_the_next_command() {
    let mode =
        "awk -v root=$(git rev-parse --show-toplevel) '$5 == root { print substr($6, 1, 2) }' /proc/self/mountinfo";
    let first = format!("{mode}; sh -c 'echo 1 > ../../lock'; {mode}");
    let app = monorepo(commands(&[&first, mode, "sh -c 'echo 1 > ../../other'"])).await;
    app.tiller(&["rule", "allow", "write", "../../lock", "--workspace", API]).await.expect(0);
    run(&app, &[&["--on-ask", "deny"]]).await.expect(0);
    assert!(app.told("c0").contains("ro\nrw") && app.told("c1").starts_with("ro"), "{}", app.told("c1"));
    assert!(app.exists("lock") && !app.exists("other") && app.told("c2").contains("outside the workspace"));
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
