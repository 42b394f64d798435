//! Checks run on the earlier files too, and a project has checks of its own.

use serde_json::{Value, json};
use tiller_tests::{App, Ran, Server, model::Script};

/// Runs each `tests/*.sh`, and reports them as a JUnit runner does.
const RUNNER: &str = r#"
mkdir -p out; status=0
{ echo '<testsuite>'
  for file in tests/*.sh; do
    echo "<testcase name=\"$(basename "$file" .sh)\">"
    sh "$file" >&2 || { echo '<failure/>'; status=1; }
    echo '</testcase>'
  done
  echo '</testsuite>'; } > out/junit.xml
exit $status
"#;
const SUITE: &str = "sh run.sh";

fn write(path: &str, content: &str) -> Value {
    json!({"path": path, "content": content})
}

fn shell(command: &str) -> Script {
    Script::new().call("a", "shell", json!({"command": command})).say("Done")
}

async fn project(script: Script) -> App {
    let app = App::new(script).await.file("run.sh", RUNNER).file(".gitignore", "out\n").file("value", "old\n");
    app.file("tests/test_exists.sh", "test -s value").committed()
}

async fn verdicts(app: &App, session: &str) -> Vec<String> {
    let proofs = app.json(&["proof", session]).await;
    proofs.as_array().unwrap().iter().map(|proof| proof["verdict"].as_str().unwrap().into()).collect()
}

fn scratch_runs(ran: &Ran) -> usize {
    ran.each("tool_started", "tool").iter().filter(|tool| *tool == "scratch_check").count()
}

/// One turn in the window, with the project's checks. Gives its session.
async fn turn_in_window(app: &App, server: &Server, checks: &[&str]) -> String {
    server.call("check/save", json!({"workspace": app.workspace(), "checks": checks, "enabled": true})).await;
    let session = server.begin("auto", "Do it").await;
    server.until(&session, "done").await;
    session
}

#[tokio::test]
async fn each_check_gets_its_verdict_in_every_mode_and_the_project_stays_as_the_turn_left_it() {
    let checks = ["grep -q new value", "grep -q old value", "false", "test -s value", "test -d made", "test ! -e gone"];
    // With no home folder there is no overlay, so the scratch checkout is a copy.
    for (mode, has_home) in [("auto", true), ("full", true), ("auto", false), ("full", false)] {
        let app = project(shell("echo new > value; mkdir -p made/deep; echo x > made/deep/file; rm gone")).await;
        let app =
            if has_home { app } else { app.env("HOME", "/nowhere") }.file("gone", "x").file("mine", "the person's");
        let mut arguments = vec!["--task", "Do it", "--mode", mode, "--max-steps", "2"];
        arguments.extend(checks.iter().flat_map(|check| ["--check", check]));
        let session = app.run(&arguments).await.expect(4).session();

        let wanted = ["fixed", "broken", "still_failing", "still_passing", "fixed", "fixed"];
        assert_eq!(verdicts(&app, &session).await, wanted, "{mode}, {has_home}");
        assert_eq!(app.json(&["proof", &session]).await[0]["check"], checks[0]);
        assert_eq!(app.sh("git status --short"), " M value\n?? made/\n?? mine\n");
        assert_eq!(app.sh("find ../tiller/tmp -name checkout"), "");
    }
}

#[tokio::test]
async fn the_turns_tests_are_laid_over_and_one_that_passes_there_is_pointed_out() {
    let script = Script::new().calls([
        ("a", "write", write("tests/test_new.sh", "# def test_new():\ngrep -q new value")),
        ("b", "write", write("tests/test_idle.sh", "# def test_idle():\ntrue")),
        ("c", "shell", json!({"command": "echo new > value"})),
    ]);
    let app = project(script.say("Done")).await;
    let ran = app.run(&["--task", "Do it", "--check", SUITE]).await.expect(0);

    let proof = &app.json(&["proof", &ran.session()]).await[0];
    assert_eq!(proof["verdict"], "fixed");
    let tests = [("test_new", "fixed"), ("test_exists", "still_passing"), ("test_idle", "still_passing")];
    assert_eq!(proof["tests"], json!(tests.map(|(name, verdict)| json!({"name": name, "verdict": verdict}))));
    assert_eq!(ran.all("checked")[0]["evidence"]["vacuous_tests"], json!(["test_idle"]));
    assert!(
        app.tiller(&["proof", &ran.session()]).await.expect(0).stdout.contains("prove nothing about it: test_idle")
    );
    assert!(!app.read("out/junit.xml").contains("failure"));
}

#[tokio::test]
async fn tests_alone_fix_nothing_and_neither_does_weakening_or_deleting_one() {
    for change in ["echo true > tests/test_new.sh", "rm tests/test_new.sh"] {
        let app = project(shell(&format!("{change}; echo note > notes"))).await.file("tests/test_new.sh", "false");
        let ran = app.run(&["--task", "Do it", "--check", SUITE]).await.expect(0);
        assert_eq!(verdicts(&app, &ran.session()).await, ["still_passing"], "{change}");
    }
    let app = project(shell("echo false > tests/test_new.sh")).await;
    let ran = app.run(&["--task", "Do it", "--check", SUITE, "--max-steps", "2"]).await.expect(4);
    assert_eq!(verdicts(&app, &ran.session()).await, ["still_failing"]);
}

#[tokio::test]
async fn the_work_on_a_goal_counts_from_its_first_turn_and_keeps_the_persons_edits() {
    let app = project(shell("echo new > value").call("b", "write", write("second", "x")).say("Done")).await;
    let check = "grep -q new value && test -f second";
    let first =
        app.run(&["--task", "Do it", "--check", check, "--check", "grep -q new value", "--max-steps", "2"]).await;
    let session = first.expect(4).session();
    app.write("mine", "x");
    let ran = app.run(&["--resume", &session, "--task", "Go on"]).await.expect(0);
    assert_eq!(verdicts(&app, &session).await, ["fixed", "fixed"]);
    // The first runs on the earlier files are known from the first turn. Each `fixed` is confirmed twice over.
    assert!(scratch_runs(&ran) <= 4);
}

#[tokio::test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs a private /tmp")]
async fn a_later_turn_of_a_goal_confirms_a_fix_on_its_own_files() {
    let app = project(shell("echo new > value")).await;
    let check = "grep -q new value || test -f /tmp/state";
    let first = app.run(&["--task", "Do it", "--check", check, "--check", "test -f second", "--max-steps", "2"]).await;
    let session = first.expect(4).session();
    assert_eq!(verdicts(&app, &session).await[0], "fixed");

    // The check now passes only by what a scratch checkout lacks.
    app.model.then(shell("echo other > value; touch second /tmp/state"));
    app.run(&["--resume", &session, "--task", "Go on"]).await.expect(0);
    assert_eq!(verdicts(&app, &session).await, ["unknown", "fixed"]);
}

#[tokio::test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs a private /tmp")]
async fn what_cannot_be_checked_is_unknown_and_never_fixed() {
    let cases = [
        ("printf true > new.sh; chmod +x new.sh", "./new.sh", "cannot start"),
        ("echo 'check:' > Makefile", "make check", "cannot start"),
        ("echo new > value; git commit -qam new", "git diff --exit-code", "git's present state"),
        ("echo new > value; echo ready > /tmp/state", "test -f /tmp/state", "on the present files too"),
        (
            "echo new > value; touch tests/a.sh",
            "grep -q new value || { echo 'error: could not compile'; false; }",
            "do not build",
        ),
    ];
    for (change, check, reason) in cases {
        let app = project(shell(change)).await;
        let session = app.run(&["--task", "Do it", "--check", check]).await.expect(0).session();
        let proof = &app.json(&["proof", &session]).await[0];
        assert_eq!(proof["verdict"], "unknown", "{check}");
        assert!(proof["reason"].as_str().unwrap().contains(reason), "{proof}");
    }

    let app = project(shell("echo new > value")).await;
    let session =
        app.run(&["--task", "Do it", "--check", "grep -q new value", "--max-steps", "1"]).await.expect(4).session();
    app.sh("rm -r ../tiller/checkpoints");
    app.run(&["--resume", &session]).await.expect(0);
    assert_eq!(verdicts(&app, &session).await, ["unknown"]);
}

#[tokio::test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs a private /tmp")]
async fn a_check_that_fails_and_then_passes_on_the_same_files_is_flaky() {
    let app = project(shell("echo new > value").say("Nothing is wrong")).await;
    let check = "test -f /tmp/once || { touch /tmp/once; false; }";
    let session = app.run(&["--task", "Do it", "--check", check]).await.expect(0).session();
    let proof = &app.json(&["proof", &session]).await[0];
    assert_eq!((&proof["verdict"], &proof["flaky"]), (&json!("unknown"), &json!(true)));
}

#[tokio::test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs overlays")]
async fn a_build_on_the_earlier_files_reaches_no_cache_of_the_real_ones() {
    let app =
        project(shell("echo new > value").call("b", "shell", json!({"command": "cat ~/.cache/built"})).say("Seen"))
            .await;
    let check = "mkdir -p ~/.cache && cp value ~/.cache/built && test -s value";
    let session = app.run(&["--task", "Do it", "--check", check]).await.expect(0).session();
    app.run(&["--resume", &session, "--task", "Look"]).await.expect(0);
    assert_eq!(app.told("b"), "new\n");
}

#[tokio::test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs overlays")]
async fn the_model_runs_a_command_on_the_earlier_files_at_their_own_path_with_their_dependencies() {
    let look =
        "cat value node_modules/a/index.js tests/test_new.sh; pwd; git config user.x y; rm -r node_modules value";
    let script =
        Script::new().call("a", "shell", json!({"command": "echo new > value; echo laid > tests/test_new.sh"}));
    let app = project(script.call("b", "shell", json!({"command": look, "earlier": true})).say("Done")).await;
    app.write("node_modules/a/index.js", "dependency\n");
    app.task("auto").await;
    assert!(
        app.told("b").starts_with(&format!("old\ndependency\nlaid\n{}\n", app.workspace().display())),
        "{}",
        app.told("b")
    );
    assert_eq!((app.read("value"), app.read("node_modules/a/index.js")), ("new\n".into(), "dependency\n".into()));
    assert!(!app.read(".git/config").contains("x = y"));
}

#[tokio::test]
async fn a_proof_asks_nobody_and_can_be_switched_off() {
    let app = project(shell("echo new > value")).await.settings("[proof]\nenabled = false");
    let ran = app.run(&["--task", "Do it", "--check", "grep -q new value"]).await.expect(0);
    assert_eq!((verdicts(&app, &ran.session()).await, scratch_runs(&ran)), (vec!["unknown".into()], 0));

    let app = project(shell("echo new > value")).await;
    let ran = app.run(&["--task", "Do it", "--check", "grep -q new value || git reset --hard"]).await.expect(3);
    app.tiller(&["approve", &ran.each("approval_requested", "approval")[0]]).await.expect(0);
    app.run(&["--resume", &ran.session()]).await.expect(0);
    assert_eq!(verdicts(&app, &ran.session()).await, ["unknown"]);
}

#[tokio::test]
async fn a_projects_checks_run_once_accepted_in_the_window_and_only_after_a_change() {
    let app = project(shell("echo one > value")).await.file("Makefile", "test:\n\ttest -s value\n");
    assert_eq!(app.json(&["checks"]).await, json!({"checks": ["make test"], "enabled": false, "accepted": false}));
    let server = app.serve().await;
    let session = server.begin("auto", "Do it").await;
    server.until(&session, "done").await;
    let rounds = async || server.events(&session).await.iter().filter(|event| event["type"] == "checked").count();
    assert_eq!(rounds().await, 0);

    let steps = [
        ("accept", "echo two > value", 1),
        ("on", "cat value; mkdir -p out; touch out/x", 1),
        ("off", "echo 3 > value", 1),
    ];
    for (switch, command, wanted) in steps {
        app.tiller(&["checks", switch]).await.expect(0);
        app.model.then(shell(command));
        server.send(&session, "More").await;
        server.until(&session, "done").await;
        assert_eq!(rounds().await, wanted, "{switch}");
    }
    app.tiller(&["checks", "on"]).await.expect(0);
    app.model.then(shell("echo four > value"));
    assert!(app.task("auto").await.all("checked").is_empty());
}

#[tokio::test]
async fn a_projects_check_sends_the_agent_back_only_for_what_was_not_failing_before() {
    // The suite was failing already, and the turn has nothing to do with that.
    let app = project(shell("echo new > value")).await.file("tests/test_old.sh", "false");
    let session = turn_in_window(&app, &app.serve().await, &[SUITE]).await;
    assert_eq!((verdicts(&app, &session).await, app.model.requests().len()), (vec!["still_failing".into()], 2));

    // With no results of tests, one more line about a failure is a new one.
    let check = "echo FAIL old; test -s value || echo FAIL value; false";
    for (change, requests) in [("echo new > value", 2), (": > value", 3)] {
        let app = project(shell(change).say("That is what was asked for")).await;
        turn_in_window(&app, &app.serve().await, &[check]).await;
        assert_eq!(app.model.count(), requests, "{change}");
    }

    for (change, was_failing) in [(": > value", false), (": > value", true), ("echo false > tests/test_new.sh", false)]
    {
        let app = project(shell(change).say("That is what was asked for")).await;
        app.write("tests/test_old.sh", if was_failing { "false" } else { "true" });
        let session = turn_in_window(&app, &app.serve().await, &[SUITE]).await;
        assert!(app.model.last_request().last_text().contains("The project's checks now fail"), "{change}");
        assert_eq!(app.json(&["proof", &session]).await[0]["passed"], false);
    }
}

#[tokio::test]
async fn a_check_that_passed_on_the_files_that_a_turn_found_is_not_run_on_them_again() {
    let app = project(shell("echo new > value")).await;
    let session = app.run(&["--task", "Do it", "--check", SUITE]).await.expect(0).session();
    for (persons_edit, runs) in [("true", 0), ("echo mine >> value", 1)] {
        app.sh(persons_edit);
        // The fingerprint is taken meanwhile.
        app.model.then(shell("sleep 2; echo more >> value"));
        let ran = app.run(&["--resume", &session, "--task", "Go on", "--check", SUITE]).await.expect(0);
        assert_eq!((verdicts(&app, &session).await, scratch_runs(&ran)), (vec!["still_passing".into()], runs));
    }
}

#[tokio::test]
#[cfg_attr(windows, ignore = "needs the sandbox")]
async fn a_card_is_compared_with_the_commit_that_its_worktree_began_on() {
    let app = project(shell("echo new > value")).await.with_default_model();
    let card = json!({"workspace": app.workspace(), "title": "Renew", "checks": ["grep -q new value"]});
    let task = app.api("task/create", card).await["id"].clone();
    app.api("task/change", json!({"task": task, "change": {"kind": "move", "column": "Implementing"}})).await;
    app.tiller(&["task", "work"]).await;
    let task = app.api("task/get", json!({"task": task})).await;
    assert_eq!(task["task"]["evidence"]["findings"][0]["proof"]["verdict"], "fixed");
}
