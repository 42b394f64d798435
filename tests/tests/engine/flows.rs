use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::{Value, json};
use tiller_tests::{
    App,
    model::{Request, Step},
    text,
};

use crate::{
    board::{SETTINGS, add, approve, gate, obey, place, project, task, work},
    command,
};

fn plans(request: &Request) -> bool {
    request.instructions.contains("You plan;")
}

fn say(answer: Value) -> Step {
    Step::say(answer.to_string())
}

#[tokio::test]
#[cfg_attr(windows, ignore = "needs the sandbox")]
async fn ship_plans_builds_and_reviews_on_three_models_in_an_order_that_holds() {
    let has_objected = AtomicBool::new(false);
    let app = project(move |request| match request.model.as_str() {
        "strong" => say(json!({"text": "Write it", "checks": ["false"]})),
        "fresh" if has_objected.swap(true, Ordering::SeqCst) => say(json!({"must_fix": [], "summary": "Sound"})),
        "fresh" => say(json!({"must_fix": ["It lacks a newline"], "summary": "No"})),
        _ if request.tool_results().is_empty() => obey(request),
        _ => Step::say("The worker's own account"),
    })
    .await;
    let app = app.settings(&format!("{SETTINGS}planning = [\"local/strong\"]\nreview = [\"local/fresh\"]"));
    let id = add(&app, &["Make a", "--board", "ship"]).await;
    work(&app, 3).await;
    assert_eq!((place(&app, &id).await.as_str(), app.model.count()), ("waiting in Approval", 1));

    let old_gate = gate(&app, &id).await;
    let draft = json!({"title": "Make a", "plan": {"text": "The person's plan", "checks": ["test -f a"]}});
    app.api("task/change", json!({"task": id, "change": {"kind": "edit", "draft": draft}})).await;
    app.tiller(&["approve", &old_gate]).await.expect(2);
    work(&app, 3).await;
    approve(&app, &id).await;
    work(&app, 3).await;
    let models: Vec<_> = app.model.requests().iter().map(|request| request.model.clone()).collect();
    assert_eq!(models, ["strong", "usual", "usual", "fresh", "usual", "usual", "fresh"]);
    assert!(app.model.request(4).text().contains("It lacks a newline"));
    let review = app.model.last_request().text();
    assert!(review.contains("The person's plan") && !review.contains("own account"));

    approve(&app, &id).await;
    work(&app, 0).await;
    assert_eq!(app.sh("git log -1 --format=%s; cat a"), "Make a\nright\n");
}

fn mission(request: &Request) -> Step {
    let milestone =
        |name| json!({"title": format!("Make {name}"), "description": "So", "checks": [format!("test -f {name}")]});
    match plans(request) {
        true => say(json!({"text": "In two steps", "milestones": [milestone("a"), milestone("b")]})),
        false => obey(request),
    }
}

#[tokio::test]
#[cfg_attr(windows, ignore = "needs the sandbox")]
async fn a_missions_contracts_are_approved_before_any_code_and_run_again_at_its_end() {
    let app = project(mission).await;
    let id = add(&app, &["Two files", "--board", "mission"]).await;
    work(&app, 3).await;
    assert!(app.tiller(&["inbox"]).await.stdout.contains("test -f b"));
    assert_eq!(app.json(&["worktree", "list"]).await, json!([]));
    let loose = json!({"title": "Two files", "plan": {"milestones": [{"title": "Trust me"}]}});
    let edit = json!({"task": id, "change": {"kind": "edit", "draft": loose}}).to_string();
    app.tiller(&["api", "task/change", &edit]).await.expect(2).says(&["Trust me", "a command that proves it"]);

    approve(&app, &id).await;
    work(&app, 3).await;
    let detail = app.json(&["task", "show", &id]).await;
    let log: Vec<_> = detail["commands"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| format!("{} {}", text(&it["command"]), text(&it["outcome"])))
        .collect();
    assert_eq!(log, ["test -f a ok", "test -f b ok", "test -f a ok", "test -f b ok"]);
    approve(&app, &id).await;
    work(&app, 0).await;
    assert!(app.exists("a") && app.exists("b"));
}

#[tokio::test]
#[cfg_attr(windows, ignore = "needs the sandbox")]
async fn a_planner_changes_nothing_and_a_handoff_is_done_only_with_all_its_parts() {
    let app = project(|request| {
        let all = request.text();
        let path = all.split_whitespace().find(|word| word.starts_with(".agents/handoffs/")).unwrap_or("sneaked");
        let parts = [
            "Goal",
            "Facts",
            "Progress",
            "References",
            "Questions",
            "Constraints",
            "Verification",
            "Next steps",
            "Resume prompt",
        ];
        let content = parts[..if all.contains("It lacks: Facts") { 9 } else { 1 }]
            .iter()
            .map(|it| format!("## {it}\n"))
            .collect::<String>();
        match request.tool_results().len() {
            0 if all.contains("Your part") || plans(request) => {
                Step::call("c", "write", json!({"path": path, "content": content}))
            }
            _ if plans(request) => say(json!({"text": "So", "checks": []})),
            _ => Step::say("The parser is half done"),
        }
    })
    .await;
    let session = app.task("auto").await.session();
    let id = add(&app, &["Hand over", "--board", "handoff", "--from", &session]).await;
    work(&app, 0).await;
    assert!(app.model.last_request().text().contains("The parser is half done"));
    assert!(app.read(&format!(".agents/handoffs/{id}.md")).contains("## Resume prompt"));

    add(&app, &["Plan it", "--board", "start-task"]).await;
    work(&app, 3).await;
    assert!(!app.exists("sneaked"));
}

#[tokio::test]
#[cfg_attr(windows, ignore = "needs `ln -s`")]
async fn a_plan_travels_with_no_path_and_no_approval() {
    let app = project(mission).await;
    let here = app.workspace().display().to_string();
    let id = add(&app, &["Two files", "--board", "mission", "--description", &format!("See {here}/start")]).await;
    work(&app, 3).await;
    approve(&app, &id).await;
    work(&app, 3).await;
    let file = app.outside().join("plans.tar.gz").display().to_string();
    app.tiller(&["plan", "export", "--out", &file]).await.expect(0);
    app.tiller(&["plan", "export", "--out", &file]).await.expect(1).says(&["exists", "--force"]);
    app.tiller(&["plan", "export", "--out", &file, "--force"]).await.expect(0);
    let unpacked = app.sh(&format!("tar xzOf {file}"));
    assert!(unpacked.contains("@ROOT@/start") && !unpacked.contains(&here));

    let other = project(mission).await;
    other.tiller(&["plan", "verify", &file]).await.expect(0);
    assert_eq!(other.json(&["task", "list"]).await, json!([]));
    let id = text(&other.json(&["plan", "import", &file]).await[0]["id"]);
    work(&other, 3).await;
    assert_eq!((place(&other, &id).await.as_str(), other.model.count()), ("waiting in Approval", 0));
    assert_eq!(task(&other, &id).await["description"], format!("See {}/start", other.workspace().display()));

    let damage = [
        ("tar xzf $F; touch x; tar czPf bad plans ../outside/x", "outside its folder"),
        ("tar xzf $F; ln -s /etc plans/link; tar czf bad plans", "link"),
        ("head -c $(($(wc -c < $F) - 6)) $F > bad", "cut off"),
    ];
    for (line, words) in damage {
        other.sh(&format!("cd ../outside; F={file}; {line}"));
        other.tiller(&["plan", "import", "../outside/bad"]).await.expect(2).says(&[words]);
    }
    assert_eq!(other.json(&["task", "list"]).await.as_array().unwrap().len(), 1);
}

fn lead(request: &Request) -> Step {
    let (news, id) = (request.last_text(), format!("t{}", request.tool_results().len()));
    let create = |name, plan_first, to| json!({"action": "create", "title": format!("Make {name}"), "checks": [format!("test -f {name}")], "plan_first": plan_first, "to": to});
    match news.split_once("Approve or reject the plan for ") {
        Some((_, rest)) => Step::call(&id, "team", json!({"action": "approve", "task": rest.split(' ').next()})),
        None if request.tool_results().is_empty() => Step::calls([
            ("m", "team", json!({"action": "message", "to": "tester", "text": "Mind the edge cases"})),
            ("a", "team", create("a", true, json!("tester"))),
            ("b", "team", create("b", false, Value::Null)),
        ]),
        None => Step::say("Noted"),
    }
}

async fn team(member: impl Fn(&Request) -> Step + Send + Sync + 'static) -> App {
    let app = project(
        move |request| if request.instructions.contains("You lead a team") { lead(request) } else { member(request) },
    )
    .await;
    let members = ["--member", "builder=Writes code", "--member", "tester@local/careful=Writes tests"];
    app.tiller(&[&["team", "start", "crew", "Two files"], &members[..]].concat()).await.expect(0);
    app
}

#[tokio::test]
#[cfg_attr(windows, ignore = "needs the sandbox")]
async fn members_claim_from_one_list_and_plan_first_where_the_lead_asks() {
    let app = team(|request| {
        if request.instructions.contains("\"checks\"") {
            say(json!({"text": "So", "checks": []}))
        } else {
            obey(request)
        }
    })
    .await;
    assert!(app.exists("a") && app.exists("b"));
    let tasks = app.json(&["task", "list"]).await;
    assert_eq!(
        (&tasks[0]["visits"][1]["column"], &tasks[1]["visits"][0]["column"]),
        (&json!("Approval"), &json!("Working"))
    );
    assert_eq!(tasks[1]["assignee"], "builder");
    let requests = app.model.requests();
    let first = requests.iter().find(|request| request.model == "careful").unwrap();
    assert!(first.text().contains("Mind the edge cases") && first.instructions.contains("Writes tests"));
    assert!(
        requests.iter().any(
            |request| request.instructions.contains("You lead") && request.text().matches(" is Done.").count() == 2
        )
    );
}

#[tokio::test]
#[cfg_attr(windows, ignore = "needs the sandbox")]
async fn a_member_cannot_act_as_the_lead() {
    let app = team(|request| match request.tool_results().len() {
        _ if request.instructions.contains("\"checks\"") => say(json!({"text": "So", "checks": []})),
        0 => Step::calls([
            ("own", "team", json!({"action": "create", "text": "More"})),
            ("w", "shell", command("touch a b")),
        ]),
        _ => Step::say(request.tool_result("own")),
    })
    .await;
    let tasks = app.json(&["task", "list"]).await;
    assert_eq!(tasks.as_array().unwrap().len(), 2);
    assert!(text(&tasks[1]["visits"][0]["text"]).contains("`action` must be"));
}

#[tokio::test]
async fn a_need_for_a_later_task_travels_too() {
    let app = project(obey).await;
    let (first, second) = (add(&app, &["First"]).await, add(&app, &["Second"]).await);
    let edit = json!({"kind": "edit", "draft": {"title": "First", "needs": [second]}});
    app.api("task/change", json!({"task": first, "change": edit})).await;
    app.tiller(&["plan", "export", &first, &second, "--out", "../outside/plans"]).await.expect(0);
    let copies = app.json(&["plan", "import", "../outside/plans"]).await;
    assert_eq!([&copies[1]["title"], &copies[1]["needs"]], [&json!("First"), &json!([copies[0]["id"]])]);
}

#[tokio::test]
#[cfg_attr(windows, ignore = "needs the sandbox")]
async fn a_mission_counts_what_its_milestones_cost_once() {
    let app = project(mission).await;
    let id = add(&app, &["Two files", "--board", "mission"]).await;
    let spent = async || {
        work(&app, 3).await;
        task(&app, &id).await["tokens"].as_u64().unwrap()
    };
    let planning = spent().await;
    approve(&app, &id).await;
    let whole = spent().await;
    app.tiller(&["task", "move", &id, "Milestones"]).await.expect(0);
    assert!(whole > planning);
    assert_eq!(spent().await, whole);
}
