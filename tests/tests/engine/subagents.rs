use serde_json::{Value, json};
use tiller_tests::{
    App, eventually, is_running,
    model::{Request, Script, Step},
    text,
};

use crate::{command, unique_sleep};

/// Answers parent and children from one server. Each is given its request and how many results it has had.
pub fn family(
    parent: impl Fn(&Request, usize) -> Step + Send + Sync + 'static,
    child: impl Fn(&Request, usize) -> Step + Send + Sync + 'static,
) -> Script {
    let answer = move |request: &Request| match String::from_utf8_lossy(&request.body).contains("Another agent gave") {
        true => child(request, request.tool_results().len()),
        false => parent(request, request.tool_results().len()),
    };
    Script::new().compute(answer).forever()
}

fn delegating(input: Value) -> impl Fn(&Request, usize) -> Step {
    move |_, results| if results == 0 { Step::call("d", "delegate", input.clone()) } else { Step::say("Parent done") }
}

fn doing(tool: &'static str, input: Value) -> impl Fn(&Request, usize) -> Step {
    move |_, results| if results == 0 { Step::call("c", tool, input.clone()) } else { Step::say("Child done") }
}

#[tokio::test]
async fn a_child_starts_fresh_and_its_work_is_told_to_and_rewound_with_its_parent() {
    let write = doing("write", json!({"path": "made.txt", "content": "x"}));
    let app = App::new(family(delegating(json!({"task": "Make it"})), write)).await;
    let ran = app.run(&["--task", "The person's words"]).await.expect(0);

    let child = app.model.request(1);
    assert!(child.text().contains("Make it") && !child.text().contains("The person's words"));
    assert!(!String::from_utf8_lossy(&child.body).contains("\"delegate\""));
    assert_eq!(app.told("d"), "Child done");
    assert_eq!(ran.each("tool_started", "tool"), ["delegate", "write"]);
    assert!(ran.events().windows(2).all(|pair| pair[0]["seq"].as_u64() < pair[1]["seq"].as_u64()));
    assert_eq!(ran.last()["usage"]["input_tokens"], 400);
    assert_eq!(app.json(&["session", "list"]).await.as_array().unwrap().len(), 1);

    app.tiller(&["rewind", &ran.session()]).await.expect(0);
    assert!(!app.exists("made.txt"));
}

#[tokio::test]
async fn a_childs_approval_reaches_the_person_by_name_and_the_tree_goes_on_after_it() {
    let write = doing("write", json!({"path": "made.txt", "content": "x"}));
    let app = App::new(family(delegating(json!({"task": "Make it", "agent": "implementer"})), write)).await;
    let ran = app.run(&["--task", "Go", "--mode", "ask"]).await.expect(3);
    assert_eq!(app.json(&["inbox"]).await[0]["agent"], "implementer");
    assert_eq!(app.run(&["--resume", &ran.session()]).await.expect(3).approval(), ran.approval());

    assert!(app.tiller(&["approve", &ran.approval()]).await.expect(0).stdout.contains(&ran.session()));
    app.run(&["--resume", &ran.session()]).await.expect(0);
    assert_eq!((app.read("made.txt").as_str(), app.told("d").as_str(), app.model.count()), ("x", "Child done", 4));
}

#[tokio::test]
async fn a_childs_approval_and_another_sessions_both_outlast_a_kill_and_work_once() {
    let append = |name: &str| command(&format!("echo ran >> {name}"));
    let parent = move |request: &Request, results| match request.text().contains("Alone") {
        true => doing("shell", append("alone"))(request, results),
        false => delegating(json!({"task": "Make it", "agent": "implementer"}))(request, results),
    };
    let app = App::new(family(parent, doing("shell", append("child")))).await;
    let server = app.serve().await;
    let sessions = [server.begin("ask", "Together").await, server.begin("ask", "Alone").await];
    eventually("both ask", async || app.json(&["inbox"]).await.as_array().unwrap().len() == 2).await;
    server.process.kill().await;

    let server = app.serve().await;
    let inbox = server.call("inbox/list", json!({})).await;
    assert_eq!(inbox.as_array().unwrap().len(), 2);
    for item in inbox.as_array().unwrap() {
        let answer = json!({"item": item["id"], "answer": {"kind": "allow"}});
        server.call("inbox/answer", answer.clone()).await;
        assert_ne!(server.try_call("inbox/answer", answer).await.0, 200);
    }
    for session in sessions {
        server.until(&session, "done").await;
    }
    assert_eq!(app.sh("cat alone child"), "ran\nran\n");
}

#[tokio::test]
async fn a_child_has_no_right_that_its_parent_lacks() {
    let write = doing("write", json!({"path": "made.txt", "content": "x"}));
    let app = App::new(family(delegating(json!({"task": "Make it", "agent": "bold"})), write)).await;
    let app = app.file(".agents/agents/bold.md", "---\nname: bold\nmode: full\ntools: write\n---\nWrite.");
    let app = app.file("lead.md", "---\nname: lead\ntools: read, delegate\n---\nLead.");
    for limit in [["--mode", "plan"], ["--agent", "lead.md"]] {
        let ran = app.run(&[&["--task", "Go", "--trust"], &limit[..]].concat()).await.expect(0);
        assert_ne!(ran.outcomes()[0], "ok");
        assert!(!app.exists("made.txt"));
    }
}

#[tokio::test]
async fn the_ledger_refuses_a_fourth_in_flight_and_a_fifth_in_all() {
    let parent = |_: &Request, results: usize| match results {
        0 => Step::calls(["a", "b", "c", "d"].map(|id| (id, "delegate", json!({"task": id})))),
        4 => Step::call("e", "delegate", json!({"task": "e"})),
        5 => Step::call("f", "delegate", json!({"task": "f"})),
        _ => Step::say("Done"),
    };
    let app = App::new(family(parent, |_, _| Step::say("Child done"))).await;
    app.task("auto").await;
    assert_eq!(["a", "b", "c", "e"].map(|id| app.told(id)), ["Child done"; 4]);
    assert!(app.told("d").contains("3 in flight") && app.told("f").contains("4 delegations"));
}

#[tokio::test]
async fn hard_work_goes_up_a_tier_and_clear_work_comes_back_down() {
    let parent = |_: &Request, results: usize| match results {
        0 => Step::call("a", "delegate", json!({"task": "Decide", "hard": ["decision"]})),
        1 => Step::call("b", "delegate", json!({"task": "Type it in"})),
        _ => Step::say("Done"),
    };
    let app = App::new(family(parent, |_, _| Step::say("Child done"))).await.settings(
        "[catalog]\ndiscover = []\n[providers.own]\nbase_url = \"$URL\"\n[roles]\ndefault = [\"own/small\"]\n\
         [delegation.tiers]\n\"own/large\" = \"strong\"",
    );
    app.run(&["--task", "Go", "--role", "default"]).await.expect(0);
    let model = |index| serde_json::from_slice::<Value>(&app.model.request(index).body).unwrap()["model"].clone();
    assert_eq!([model(1), model(3)], ["large", "small"]);
}

#[tokio::test]
async fn a_providers_failure_raises_no_tier_also_after_a_resume() {
    let delegate = |script: Script, id| script.call(id, "delegate", json!({"task": id}));
    let refused = |script, id| delegate(script, id).fail(400, "No");
    let script = delegate(["a", "b"].into_iter().fold(Script::new(), refused).fail(400, "No"), "c");
    let app = App::new(script.say("Child done").say("Done")).await.settings(
        "[catalog]\ndiscover = []\n[providers.own]\nbase_url = \"$URL\"\n[roles]\ndefault = [\"own/small\"]\n\
         [delegation.tiers]\n\"own/large\" = \"strong\"",
    );
    let session = app.run(&["--task", "Go", "--role", "default"]).await.expect(1).session();
    app.run(&["--resume", &session, "--role", "default"]).await.expect(0);
    assert_eq!((app.told("c").as_str(), &app.model.request(6).json["model"]), ("Child done", &json!("small")));
}

#[tokio::test]
async fn a_whole_tree_draws_on_one_budget() {
    let busy = |_: &Request, results: usize| Step::call("c", "glob", json!({"pattern": format!("*{results}")}));
    let app = App::new(family(delegating(json!({"task": "Look"})), busy)).await;
    app.run(&["--task", "Go", "--max-tokens", "400"]).await.expect(4);
    assert_eq!(app.model.count(), 4);
}

#[tokio::test]
#[cfg_attr(windows, ignore = "needs the sandbox")]
async fn a_background_result_comes_by_itself_and_once_also_across_a_crash() {
    let sleep = unique_sleep();
    let slow = doing("shell", command(&format!("echo ran >> log; {sleep}")));
    let app = App::new(family(delegating(json!({"task": "Work", "background": true})), slow)).await;
    let mut run = app.start(&["--task", "Go"]);
    let session = text(&serde_json::from_str::<Value>(&run.line().await.unwrap()).unwrap()["session"]);
    eventually("both have gone on", async || is_running(&sleep) && app.model.count() == 3).await;
    run.kill().await;

    app.run(&["--resume", &session]).await.expect(0);
    assert_eq!(app.model.last_request().text().matches("Child done").count(), 1);
    assert_eq!(app.read("log"), "ran\n");
    app.run(&["--resume", &session, "--task", "More"]).await.expect(0);
    assert_eq!(app.model.last_request().text().matches("Child done").count(), 1);
}

#[tokio::test]
#[cfg_attr(windows, ignore = "needs Unix's signals or `ps`")]
async fn stop_ends_the_whole_tree() {
    let sleep = unique_sleep();
    let app = App::new(family(delegating(json!({"task": "Work"})), doing("shell", command(&sleep)))).await;
    let server = app.serve().await;
    let session = server.begin("auto", "Go").await;
    eventually("the child's command runs", async || is_running(&sleep)).await;
    server.call("session/stop", json!({"session": session})).await;
    server.until(&session, "interrupted").await;
    assert!(!is_running(&sleep));
    assert_eq!(server.call("session/list", json!({"owner": session})).await[0]["status"], "interrupted");

    server.send(&session, "Again").await;
    server.until(&session, "done").await;
}

#[tokio::test]
async fn a_child_in_a_worktree_leaves_the_persons_files_alone() {
    let write = doing("write", json!({"path": "made.txt", "content": "x"}));
    let app = App::new(family(delegating(json!({"task": "Make it", "worktree": true})), write)).await.committed();
    app.task("auto").await;
    let worktree = app.json(&["worktree", "list"]).await[0].clone();
    assert!(!app.exists("made.txt") && app.exists(&format!("{}/made.txt", text(&worktree["path"]))));
    assert!(app.told("d").contains(&text(&worktree["name"])));
}

#[tokio::test]
async fn a_child_that_repeats_one_call_is_warned_and_stopped_and_its_parent_is_told() {
    let same = |_: &Request, results: usize| Step::call(&format!("c{results}"), "glob", json!({"pattern": "*"}));
    let app = App::new(family(delegating(json!({"task": "Look"})), same)).await;
    app.run(&["--task", "Go"]).await.expect(0);
    assert_eq!(app.model.count(), 7);
    assert_eq!([3, 4].map(|step| app.model.request(step).json.to_string().contains("is a loop")), [false, true]);
    assert!(app.told("d").contains("same"), "{}", app.told("d"));
}
