//! The scripts in `workers`, against a bare repository and a stand-in for GitHub's API.

use std::collections::HashMap;

use axum::Json;
use serde_json::{Value, json};
use tiller_tests::{App, Ran, Running, Site, binary, eventually, model::Script, source};

use crate::{calls, command};

const TOKEN: &str = "github-token-0123";
const KEY: &str = "model-key-0123456789";
const BODY: &str = "It says 1.\n$(touch pwned) `touch pwned` \"; touch pwned; \"";

/// A project with a bare `../origin`, and `tiller` on the PATH.
async fn project(script: Script) -> App {
    let app = App::new(script).await.file("sum.txt", "1\n");
    app.sh(&format!("mkdir .github && cp -R '{}' .github/tiller", source("workers/issue-fix")));
    let path = format!("{}:{}", binary("tiller").parent().unwrap().display(), std::env::var("PATH").unwrap());
    let temporary = app.outside().display().to_string();
    let app = app.committed().env("PATH", &path).env("RUNNER_TEMP", &temporary).env("PYTHONDONTWRITEBYTECODE", "1");
    app.sh("git clone -q --bare . ../origin && git remote add origin ../origin");
    app
}

fn verdict(verdict: &str, summary: &str) -> String {
    json!({"verdict": verdict, "summary": summary}).to_string()
}

/// The jobs of `workflow.yml`, each with only what it is given there.
struct Workflow {
    app: App,
    github: Site,
}

impl Workflow {
    async fn new(script: Script, sender: &str) -> Self {
        let github = Site::start(|visit| {
            let permission = if visit.path().contains("/maintainer/") { "write" } else { "read" };
            Json(json!({"permission": permission, "html_url": "https://example.com/pull/8"}))
        });
        let (app, github) = (project(script).await, github.await);
        let issue = json!({"number": 7, "title": "Wrong sum", "body": BODY});
        app.write(
            "../event.json",
            json!({"issue": issue, "sender": {"login": sender}, "repository": {"default_branch": "main"}}).to_string(),
        );
        Self { app, github }
    }

    async fn trusted(&self, script: &str) -> Ran {
        let mut command = self.app.program("python3");
        command.args([&format!(".github/tiller/{script}.py"), "../relay"]).env("GITHUB_EVENT_PATH", "../event.json");
        command
            .env("GITHUB_API_URL", &self.github.url)
            .env("GITHUB_REPOSITORY", "team/shop")
            .env("GITHUB_TOKEN", TOKEN);
        Running::start(&mut command).wait().await
    }

    async fn run(&self) -> Ran {
        self.trusted("prepare").await.expect(0);
        for stage in ["context", "fixer", "reviewer"] {
            let mut command = self.app.program("python3");
            command.args(["../relay/input/kit/stage.py", stage, "../relay"]).env("CHECK", "grep 2 sum.txt");
            command.env("MODEL", "m").env("MODEL_URL", self.app.model.base_url()).env("MODEL_KEY", KEY);
            if Running::start(&mut command).wait().await.status != Some(0) {
                break;
            }
        }
        self.trusted("publish").await
    }

    fn posted(&self, path: &str) -> Vec<Value> {
        self.github.visits().iter().filter(|visit| visit.path().ends_with(path)).map(|visit| visit.json()).collect()
    }

    #[track_caller]
    fn assert_refused(&self, why: &str) {
        let comment = self.posted("issues/7/comments").pop().unwrap().to_string();
        assert!(comment.contains(why), "{comment}");
        assert!(self.posted("pulls").is_empty());
        assert_eq!(self.app.sh("git -C ../origin branch --list 'tiller/*'"), "");
    }
}

fn fixing(review: &str) -> Script {
    let script = Script::new().say(verdict("PASS", "The sum should be 2")).call(
        "fix",
        "shell",
        command("echo 2 > sum.txt; env"),
    );
    let script =
        script.say(verdict("PASS", "Mended ``` @everyone")).call("look", "shell", command("git diff --cached"));
    script.say(verdict(review, "I have read it"))
}

#[tokio::test]
async fn an_issue_becomes_a_draft_pull_request() {
    let workflow = Workflow::new(fixing("PASS"), "maintainer").await;
    workflow.run().await.expect(0);
    let Workflow { app, github } = &workflow;
    assert_eq!(app.sh("git -C ../origin show main:sum.txt tiller/issue-7:sum.txt"), "1\n2\n");
    let request = &workflow.posted("/repos/team/shop/pulls")[0];
    assert_eq!(
        [&request["draft"], &request["head"], &request["base"]],
        [&json!(true), &json!("tiller/issue-7"), &json!("main")]
    );
    assert!(request["body"].as_str().unwrap().contains("````text\nMended ``` @everyone\n````"));
    assert!(workflow.posted("issues/7/comments")[0].to_string().contains("pull/8"));
    assert!(github.visits().iter().all(|visit| visit.header("authorization").ends_with(TOKEN)));

    assert!(app.model.request(0).text().contains("$(touch pwned)") && app.told("look").contains("+2"));
    assert!(app.model.request(0).header("authorization").ends_with(KEY));
    assert!(!app.model.request(2).tool_result("fix").contains("MODEL_KEY"));
    assert_eq!(app.sh(&format!("find .. -name pwned; grep -rlE '{KEY}|{TOKEN}' .. || true")), "");

    app.sh("git reset -q --hard HEAD^");
    workflow.trusted("publish").await.expect(1);
    assert!(workflow.posted("issues/7/comments")[1].to_string().contains("tiller/issue-7 exists"));
}

#[tokio::test]
async fn a_stranger_or_a_failing_stage_publishes_nothing() {
    let stranger = Workflow::new(Script::new(), "stranger").await;
    stranger.trusted("prepare").await.expect(1).says(&["write access"]);
    for (script, why) in [
        (Script::new().say(verdict("FAIL", "Too vague")), "Too vague"),
        (Script::new().say(verdict("PASS", "Sum")).say(verdict("PASS", "Trust me")).forever(), "fixer stage"),
        (fixing("FAIL"), "I have read it"),
    ] {
        let workflow = Workflow::new(script, "maintainer").await;
        workflow.run().await.expect(1);
        workflow.assert_refused(why);
    }
}

#[tokio::test]
async fn the_diff_gate_holds_whatever_the_models_say() {
    let workflow = Workflow::new(Script::new(), "maintainer").await;
    let app = &workflow.app;
    let pass = |patch: &str| {
        for stage in ["context", "fixer", "reviewer"] {
            app.write(
                &format!("../relay/{stage}/verdict.json"),
                json!({"verdict": "PASS", "summary": "", "patch": patch}).to_string(),
            );
        }
    };
    pass("");
    for (change, why) in [
        ("echo 'def objection(): pass' > .github/tiller/gate.py", "gate.py is protected"),
        ("git mv .github/tiller/fixer.md moved.md", "fixer.md is protected"),
        ("mkdir docs; echo x > docs/CodeOwners", "is protected"),
        ("echo x > AGENTS.md", "is protected"),
        ("ln -s sum.txt link", "a link"),
        ("printf 'a\\000b' > sum.txt", "not text"),
        ("for it in $(seq 21); do echo x > $it.txt; done", "21 files"),
        ("seq 1201 > long.txt", "1201 lines"),
        ("true", "does not apply"),
    ] {
        app.sh(&format!("git reset -q --hard; {change}; git add -A; git diff --cached --binary > ../relay/fixer/change.patch; git reset -q --hard"));
        let hash = ring::digest::digest(&ring::digest::SHA256, app.read("../relay/fixer/change.patch").as_bytes());
        pass(&hash.as_ref().iter().map(|byte| format!("{byte:02x}")).collect::<String>());
        workflow.trusted("publish").await.expect(1);
        workflow.assert_refused(why);
    }
    pass("another");
    workflow.trusted("publish").await.expect(1);
    workflow.assert_refused("not the patch that was reviewed");
}

#[tokio::test]
async fn the_action_keeps_its_inputs_as_data_and_resumes_from_its_bundle() {
    let app = project(calls([("shell", command("echo 2 > sum.txt; env"))])).await;
    let act = async |inputs: &[(&str, &str)]| {
        let mut command = app.program("bash");
        command.arg(source("workers/action/run.sh")).env("GITHUB_OUTPUT", "../outputs").envs(inputs.iter().copied());
        command.env("INPUT_MODEL", "m").env("INPUT_BASE_URL", app.model.base_url()).env("INPUT_API_KEY", KEY);
        let (ran, outputs) = (Running::start(&mut command).wait().await, app.read("../outputs"));
        (
            ran,
            outputs
                .lines()
                .filter_map(|line| line.split_once('='))
                .map(|(name, it)| (name.into(), it.into()))
                .collect::<HashMap<String, String>>(),
        )
    };
    let (ran, first) =
        act(&[("INPUT_TASK", BODY), ("INPUT_MAX_STEPS", "1"), ("INPUT_CHECKS", "grep 2 sum.txt\n\ntrue\n")]).await;
    ran.expect(4);
    app.sh("git checkout -q .");
    let (ran, second) = act(&[("INPUT_RESUME", &first["bundle"])]).await;
    assert!(ran.expect(0).stdout.starts_with("::stop-commands::"));
    assert_eq!(
        [&first["status"], &second["status"], &app.read(&second["answer"]), &app.read("sum.txt")],
        ["4", "0", "Done\n", "2\n"]
    );
    assert!(app.model.last_request().text().contains(BODY) && !app.exists("pwned"));
    assert!(app.model.last_request().header("authorization").ends_with(KEY) && !app.told("c0").contains("API_KEY"));
}

#[tokio::test]
async fn a_pod_goes_on_from_the_bundle_of_one_that_ran_out_or_was_evicted() {
    let script =
        Script::new().call("c0", "shell", command("echo more >> sum.txt; git commit -qam Mine")).say("Thinking").held();
    let app = project(script.say("Done")).await.file("../tasks/1.md", "Add a line");
    let pod = |name: &str| {
        let (folder, mut command) = (app.outside().join(name), app.program("sh"));
        std::fs::create_dir(&folder).unwrap();
        command.arg(source("workers/kubernetes/worker.sh")).args([
            "--base-url",
            &app.model.base_url(),
            "--model",
            "m",
            "--max-steps",
            "1",
        ]);
        command
            .env("REPOSITORY", app.path("../origin"))
            .env("TASKS", app.path("../tasks"))
            .env("RESULTS", app.outside());
        Running::start(
            command.env("JOB_COMPLETION_INDEX", "1").env("TILLER_HOME", folder.join("home")).current_dir(folder),
        )
    };
    pod("first").wait().await.expect(4);
    let evicted = pod("second");
    eventually("the model is asked again", async || app.model.count() == 2).await;
    evicted.signal("TERM").await.expect(143);
    pod("third").wait().await.expect(0);
    pod("fourth").wait().await.expect(0);
    assert_eq!((app.model.count(), app.read("../outside/1.answer")), (3, "Done\n".into()));
    assert!(app.read("../outside/1.patch").ends_with(" 1\n+more\n"));
}
