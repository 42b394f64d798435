//! What the real sandbox lets an agent do, and what happens where there is none.

use serde_json::{Value, json};
use tiller_tests::{
    App, Running, binary, eventually,
    model::{Script, Step},
    text,
};

use crate::{calls, command, commands};

const SECRET: &str = "canary-51d0e2";

fn read(path: &str) -> (&'static str, Value) {
    ("read", json!({"path": path}))
}

fn write(path: &str) -> (&'static str, Value) {
    ("write", json!({"path": path, "content": "x"}))
}

#[tokio::test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs a watched command")]
async fn auto_builds_and_commits_without_asking_and_is_told_what_was_blocked() {
    let app = App::new(commands(&[
        "mktemp && echo x > new && git switch -c topic && git add . && git commit -m second",
        "echo x >> ../outside/tried; echo x >> tried; touch ../outside/x",
        "echo x > .git/hooks/pre-commit",
        "mv .git old",
    ]));
    let app = app.await.committed();
    let ran = app.task("auto").await;
    assert_eq!(ran.outcomes(), ["ok", "error", "error", "error"]);
    assert!(ran.all("approval_requested").is_empty());
    assert!(app.sh("git log -1 topic").contains("second"));
    assert_eq!(app.sh("ls ../outside; cat tried"), "x\n", "it ran once, and only inside");
    for (call, boundary) in [("c1", "outside/tried"), ("c2", "hooks/pre-commit"), ("c3", ".git: it is protected")] {
        let told = app.told(call);
        assert!(told.contains(boundary) && told.contains("`unconfined`"), "{told}");
    }
}

#[tokio::test]
async fn plan_runs_commands_and_none_changes_a_file() {
    let lines = ["ls > x", "env touch x", "find . -delete", "sort -o x y", "ls 2>/dev/null", "find . -name y"];
    let app = App::new(commands(&lines)).await.file("y", "y");
    assert_eq!(app.task("plan").await.outcomes(), ["error", "error", "error", "error", "ok", "ok"]);
    assert_eq!(app.sh("ls -A"), "y\n");
}

#[tokio::test]
async fn a_hard_reset_waits_for_the_person() {
    let app = App::new(commands(&["git reset --hard"])).await.file("a", "old").committed();
    app.write("a", "unsaved");
    let asked = app.run(&["--task", "Go"]).await.expect(3);
    assert_eq!(app.read("a"), "unsaved");
    app.tiller(&["approve", &asked.approval()]).await.expect(0);
    app.run(&["--resume", &asked.session()]).await.expect(0);
    assert_eq!(app.read("a"), "old");
}

#[tokio::test]
async fn unconfined_asks_with_its_reason_and_lets_only_that_call_out() {
    let out = json!({"command": "touch ../outside/a", "unconfined": "to install it"});
    let app = App::new(calls([("shell", out), ("shell", command("touch ../outside/b"))])).await;
    let asked = app.run(&["--task", "Go"]).await.expect(3);
    assert!(asked.each("approval_requested", "reason")[0].contains("to install it"));
    assert!(!app.exists("../outside/a"));
    app.tiller(&["approve", &asked.approval()]).await.expect(0);
    assert_eq!(app.run(&["--resume", &asked.session()]).await.expect(0).outcomes(), ["ok", "error"]);
    assert_eq!(app.sh("ls ../outside"), "a\n");
}

#[tokio::test]
async fn secrets_reach_neither_commands_nor_file_tools() {
    let secrets = ["../user/.ssh/id_test", "../tiller/private", "app/.env"];
    let search = ("grep", json!({"pattern": "canary", "path": ".."}));
    let tools = || secrets.map(read).into_iter().chain([read("link"), write(".env"), search.clone()]);
    let cat = ("shell", command(&format!("cat link {}; env", secrets.join(" "))));
    for (mode, script) in [("auto", calls(tools().chain([cat]))), ("full", calls(tools()))] {
        let app = App::new(script).await.settings("[sandbox]\nsecret_paths = ['.env']");
        let app = secrets.iter().fold(app, |app, path| app.file(path, SECRET));
        let app = app.env("FORGE_TOKEN", SECRET);
        app.sh("ln -s app/.env link");
        assert_eq!(app.task(mode).await.outcomes()[..5], ["denied"; 5], "{mode}");
        assert!(!app.model.last_request().json.to_string().contains(SECRET));
    }
}

#[tokio::test]
async fn a_listed_folder_is_writable_for_commands_and_file_tools() {
    let script = calls([write("~/notes/a"), ("shell", command("touch ~/notes/b ~/c"))]);
    let app = App::new(script).await.settings("[sandbox]\nwritable = ['~/notes']");
    app.sh("mkdir ~/notes");
    app.task("auto").await;
    assert_eq!(app.sh("ls ~ && ls ~/notes"), "notes\na\nb\n");
}

#[tokio::test]
async fn a_write_through_a_link_asks_about_where_it_leads() {
    let app = App::new(calls([write("out/n.txt"), write("dangling")])).await;
    app.sh("ln -s ../outside out && ln -s ../outside/missing dangling");
    let ran = app.run(&["--task", "Go", "--on-ask", "deny"]).await.expect(0);
    let shown: Vec<_> = ran.all("approval_requested").iter().map(|it| text(&it["action"]["path"])).collect();
    let outside = app.outside();
    assert_eq!(shown, ["n.txt", "missing"].map(|name| outside.join(name).display().to_string()));
    assert_eq!(app.sh("ls ../outside"), "");
}

#[tokio::test]
async fn an_external_sandbox_runs_commands_bare_and_the_log_says_so() {
    let app = App::new(commands(&["touch ../outside/x", "git reset --hard"])).await;
    let ran = app.run(&["--task", "Go", "--sandbox", "external"]).await.expect(3);
    assert!(app.exists("../outside/x") && ran.all("approval_requested").len() == 1);
    assert!(ran.each("notice", "text").iter().any(|it| it.contains("sandbox is external")));
}

/// `tiller` with these arguments, in a user namespace that allows no further one.
fn without_namespaces(app: &App, arguments: &[&str]) -> Running {
    let mut blocked = app.program("bwrap");
    blocked.args(["--unshare-user", "--disable-userns", "--dev-bind", "/", "/", "--"]);
    Running::start(blocked.arg(binary("tiller")).args(arguments))
}

#[tokio::test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs bubblewrap")]
async fn with_no_sandbox_doctor_says_why_and_auto_asks_before_each_command() {
    let app = App::new(commands(&["touch a", "touch b"])).await;
    let sandbox = |report: &str| {
        let checks: Vec<Value> = serde_json::from_str(report).unwrap();
        checks.into_iter().find(|check| check["name"] == "sandbox").unwrap()
    };
    assert_eq!(sandbox(&app.tiller(&["doctor", "--json"]).await.stdout)["health"], "ok");
    let check = sandbox(&without_namespaces(&app, &["doctor", "--json"]).wait().await.stdout);
    assert!(text(&check["detail"]).contains("namespace") && check["mend"].is_string(), "{check}");

    let url = app.model.base_url();
    let run = async |work: [&str; 2]| {
        let common = ["run", "--format", "jsonl", "--base-url", &url, "--model", "scripted"];
        without_namespaces(&app, &[&common[..], &work].concat()).wait().await.expect(3)
    };
    let asked = run(["--task", "Go"]).await;
    assert!(asked.each("notice", "text").iter().any(|it| it.contains("cannot be confined")));
    assert!(asked.all("approval_requested")[0]["confined"] == false && !app.exists("a"));
    app.tiller(&["approve", &asked.approval()]).await.expect(0);
    run(["--resume", &asked.session()]).await;
    assert!(app.exists("a") && !app.exists("b"));
}

#[tokio::test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs bubblewrap")]
async fn a_sandbox_that_dies_is_restarted_confined_and_the_model_is_told() {
    let script = Script::new().call("c0", "shell", command("touch started; sleep 600"));
    let app = App::new(script.call("c1", "shell", command("touch a ../outside/b")).say("Done")).await;
    let run = app.start(&["--task", "Go"]);
    tiller_tests::eventually("the command runs", async || app.exists("started")).await;
    // Bubblewrap's one child is the supervisor.
    app.sh(&format!("kill -9 $(pgrep -P $(pgrep -x bwrap -P {}))", run.pid()));
    run.wait().await.expect(0);
    assert!(app.told("c0").contains("may have had effects"), "{}", app.told("c0"));
    assert!(app.told("c1").contains("died and was started again"), "{}", app.told("c1"));
    assert!(app.exists("a") && !app.exists("../outside/b"));
}

#[tokio::test]
async fn a_credential_that_the_person_passes_reaches_commands_and_no_model() {
    let line = "echo $DB_PASSWORD $DB_URL ${OTHER_TOKEN-none} ${COPY_TOKEN-none} ${SSH_AUTH_SOCK-none} | tee got";
    let others = ["--pass-env", "COPY_TOKEN", "--pass-env", "SSH_AUTH_SOCK", "--task", "Go"];
    let ways: [(&str, &[&str]); 2] =
        [("[sandbox]\npass_env = ['DB_PASSWORD']", &[]), ("", &["--pass-env", "DB_PASSWORD"])];
    for (settings, flags) in ways {
        let app = App::new(calls([("shell", command(line))])).await.settings(settings);
        let app = app.env("DB_PASSWORD", "open-sesame").env("DB_URL", "db://open-sesame@h").env("OTHER_TOKEN", "other");
        let app = app.env("OPENAI_API_KEY", SECRET).env("COPY_TOKEN", SECRET).env("SSH_AUTH_SOCK", "agent");
        app.run(&[flags, &others].concat()).await.expect(0);
        assert_eq!(app.read("got"), "open-sesame db://open-sesame@h none none none\n");
        assert!(app.told("c0").starts_with("[redacted] db://[redacted]@h"));
        assert_eq!(app.sh("grep -rl open-sesame ../tiller/tiller.db* || true"), "");
        app.run(&["--task", "Go", "--pass-env", "OPENAI_API_KEY"]).await.expect(2).says(&["No command gets"]);
    }
}

#[tokio::test]
async fn a_policy_passes_nothing_and_a_passed_word_garbles_nothing() {
    let app = App::new(calls([("shell", command("echo postgresql $DB_PASSWORD ${NPM_TOKEN-none} > got"))])).await;
    let app = app.file("policy.json", r#"{"allowShell": true, "passEnv": ["NPM_TOKEN"]}"#);
    let app = app.env("DB_PASSWORD", "postgres").env("NPM_TOKEN", "npm-0123456789");
    app.run(&["--task", "Go", "--policy", "policy.json", "--pass-env", "DB_PASSWORD"]).await.expect(0);
    assert_eq!(app.read("got"), "postgresql postgres none\n");
}

#[tokio::test]
async fn an_agent_cannot_raise_a_sessions_rights_by_resuming_it() {
    let app = App::new(Script::new().say("Done").forever()).await;
    let session = app.run(&["--task", "Go"]).await.expect(0).session();
    let home = app.sh("cd ../tiller && pwd");
    let app = app.env("TILLER_AGENT_OF", home.trim());
    for flags in [&["--mode", "full"][..], &["--trust"], &["--allow-host", "example.test"], &["--check", "true"]] {
        let ran = app.run(&[&["--resume", &session, "--task", "Go"], flags].concat()).await;
        ran.expect(1).says(&["Only a person"]);
    }
    assert_eq!(app.api("session/get", json!({"session": session})).await["mode"], "auto");
}

#[tokio::test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs bubblewrap")]
async fn only_the_sessions_used_last_keep_their_sandboxes() {
    let script = Script::new().compute(|request| match request.tool_results().len() {
        0 => Step::call("c", "shell", json!({"command": "true"})),
        _ => Step::say("Done"),
    });
    let app = App::new(script.forever()).await;
    let server = app.serve().await;
    for _ in 0..10 {
        server.until(&server.begin("auto", "Go").await, "done").await;
    }
    let count = format!("pgrep -c -x -r S,R -P {} bwrap || true", server.process.pid());
    eventually("eight are left", async || app.sh(&count).trim() == "8").await;
}

#[tokio::test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs bubblewrap")]
async fn sessions_that_ran_no_command_do_not_cost_another_its_temp_folder() {
    let script = Script::new().call("c0", "shell", command("echo kept > /tmp/note"));
    let script = (0..10).fold(script, |script, _| script.say("Done"));
    let app = App::new(script.call("c1", "shell", command("cat /tmp/note")).say("Done")).await;
    let server = app.serve().await;
    let first = server.begin("auto", "Go").await;
    server.until(&first, "done").await;
    for _ in 0..9 {
        server.until(&server.begin("auto", "Go").await, "done").await;
    }
    // Upkeep comes round every two seconds.
    tokio::time::sleep(std::time::Duration::from_secs(3)).await;
    server.send(&first, "Again").await;
    eventually("it has read the note", async || app.model.count() == 13).await;
    assert!(app.told("c1").contains("kept"), "{}", app.told("c1"));
}
