use serde_json::{Value, json};
use tiller_tests::{
    App, Ran, Server, eventually, is_running,
    model::{Request, Script, Step},
    text,
};

use crate::{command, unique_sleep};

pub const SETTINGS: &str =
    "[providers.local]\nprotocol = \"chat\"\nbase_url = \"$URL\"\n[roles]\ndefault = [\"local/usual\"]\n";

/// Does what a card's title says: `Make NAME` writes that file, and `Run LINE` runs the line.
pub fn obey(request: &Request) -> Step {
    let all = request.text();
    let order = all.lines().find_map(|line| line.split_once(' ').filter(|(verb, _)| ["Make", "Run"].contains(verb)));
    match order.filter(|_| request.tool_results().is_empty()) {
        Some(("Make", name)) => Step::call("c", "write", json!({"path": name, "content": "right\n"})),
        Some((_, line)) => Step::call("c", "shell", command(line)),
        None => Step::say("Done"),
    }
}

pub async fn project(model: impl Fn(&Request) -> Step + Send + Sync + 'static) -> App {
    App::new(Script::new().compute(model).forever()).await.settings(SETTINGS).file("start", "1\n").committed()
}

pub async fn add(app: &App, arguments: &[&str]) -> String {
    text(&app.json(&[&["task", "add"], arguments].concat()).await["id"])
}

async fn begin(app: &App, arguments: &[&str]) -> String {
    let card = add(app, arguments).await;
    app.tiller(&["task", "move", &card, "implementing"]).await.expect(0);
    card
}

pub async fn work(app: &App, status: i32) -> Ran {
    app.tiller(&["task", "work"]).await.expect(status)
}

pub async fn task(app: &App, id: &str) -> Value {
    app.json(&["task", "show", id]).await["task"].take()
}

pub async fn place(app: &App, id: &str) -> String {
    let task = task(app, id).await;
    format!("{} in {}", text(&task["state"]), text(&task["column"]))
}

pub async fn gate(app: &App, id: &str) -> String {
    let task = task(app, id).await;
    task["waitpoint"].as_str().unwrap_or_else(|| panic!("it is at no gate: {task}")).into()
}

pub async fn approve(app: &App, id: &str) {
    app.tiller(&["approve", &gate(app, id).await]).await.expect(0);
}

async fn reaches(server: &Server, id: &str, state: &str, column: &str) -> Value {
    let get = async || server.call("task/get", json!({"task": id})).await["task"].take();
    eventually(&format!("{id} is {state} in {column}"), async || {
        let task = get().await;
        task["state"] == state && task["column"] == column
    })
    .await;
    get().await
}

async fn change_board(app: &App, change: impl FnOnce(&mut Value)) -> Ran {
    let mut board = app.json(&["board", "list"]).await[0].take();
    change(&mut board);
    app.write("../outside/board.json", board.to_string());
    app.tiller(&["board", "save", "../outside/board.json"]).await
}

#[tokio::test]
#[cfg_attr(windows, ignore = "needs the sandbox")]
async fn cards_go_side_by_side_and_one_returns_and_one_waits_for_what_it_needs() {
    let app = project(|request| match request.text() {
        all if all.contains("Make b") && !all.contains("It came back") => Step::say("Done, I promise"),
        _ => obey(request),
    })
    .await;
    let a = begin(&app, &["Make a", "--check", "grep right a"]).await;
    let b = begin(&app, &["Make b", "--check", "grep right b"]).await;
    let c = begin(&app, &["Make c", "--check", "grep right a c", "--needs", &a]).await;
    work(&app, 3).await;
    assert_eq!([place(&app, &a).await, place(&app, &b).await], ["waiting in Review"; 2]);
    assert_eq!(place(&app, &c).await, "pending in Implementing");
    let passed: Vec<_> =
        task(&app, &b).await["visits"].as_array().unwrap().iter().map(|it| it["passed"].clone()).collect();
    assert_eq!(json!(passed), json!([true, false, true, true, null]));
    assert!(!app.exists("a") && !app.exists("b"));

    app.write("start", "the person's own edit\n");
    approve(&app, &a).await;
    approve(&app, &b).await;
    work(&app, 3).await;
    approve(&app, &c).await;
    work(&app, 0).await;
    assert_eq!(app.sh("git log --format=%s | sort"), "Make a\nMake b\nMake c\nstart\n");
    assert_eq!(app.sh("git status --short"), " M start\n");
    assert_eq!(app.json(&["worktree", "list"]).await, json!([]));
    assert_eq!(task(&app, &c).await["artifacts"], json!(["c"]));
    assert_eq!(app.json(&["session", "list"]).await, json!([]));
    assert_eq!(app.json(&["query", "tasks"]).await["summary"], json!({"done": 3, "total": 3}));
}

#[tokio::test]
#[cfg_attr(windows, ignore = "needs the sandbox")]
async fn work_goes_on_after_a_kill_and_after_a_close_and_repeats_nothing() {
    for signal in ["KILL", "TERM"] {
        let (app, sleep) = (project(obey).await, unique_sleep());
        let title = format!("Run echo once >> log; {sleep}");
        let card = begin(&app, &[&title, "--check", "test $(wc -l < log) = 1"]).await;
        let server = app.serve().await;
        eventually("the command runs", async || is_running(&sleep)).await;
        server.process.signal(signal).await;

        let server = app.serve().await;
        let waiting = reaches(&server, &card, "waiting", "Review").await;
        server.call("inbox/answer", json!({"item": waiting["waitpoint"], "answer": {"kind": "allow"}})).await;
        reaches(&server, &card, "done", "Merged").await;
        assert_eq!(app.read("log"), "once\n");
    }
}

#[tokio::test]
#[cfg_attr(windows, ignore = "needs the sandbox")]
async fn false_claims_block_a_card_and_only_a_waiver_with_a_reason_gets_it_on() {
    let app = project(|_| Step::say("All tests pass")).await;
    let card = begin(&app, &["Make a", "--check", "test -f a"]).await;
    work(&app, 3).await;
    assert_eq!((place(&app, &card).await.as_str(), app.model.count()), ("blocked in Testing", 3));
    assert!(text(&app.json(&["inbox"]).await[0]["request"]["text"]).contains("3 times"));

    app.tiller(&["task", "move", &card, "Merged"]).await.expect(1).says(&["No column can be skipped"]);
    app.tiller(&["task", "waive", &card, "--reason", " "]).await.expect(2).says(&["reason"]);
    app.tiller(&["task", "waive", &card, "--reason", "The check is wrong"]).await.expect(0);
    work(&app, 3).await;
    app.tiller(&["task", "waive", &card, "--reason", "And the gate"]).await.expect(1);
    app.tiller(&["task", "move", &card, "Merging"]).await.expect(1).says(&["is a gate"]);
    let inbox = app.tiller(&["inbox"]).await.stdout;
    assert!(inbox.contains("The check is wrong") && !inbox.contains("3 times"));
}

#[tokio::test]
#[cfg_attr(windows, ignore = "needs the sandbox")]
async fn a_card_with_no_check_is_never_done() {
    let app = project(obey).await;
    let card = begin(&app, &["Make a"]).await;
    work(&app, 3).await;
    assert_eq!(place(&app, &card).await, "blocked in Testing");
    change_board(&app, |board| board["checks"] = json!(["test -f a"])).await.expect(0);
    app.tiller(&["task", "retry", &card]).await.expect(0);
    work(&app, 3).await;
    assert_eq!(place(&app, &card).await, "waiting in Review");
}

#[tokio::test]
#[cfg_attr(windows, ignore = "needs the sandbox")]
async fn only_an_approval_of_exactly_these_files_releases_a_gate_and_its_record_never_changes() {
    let app = project(obey).await;
    let card = begin(&app, &["Make a", "--check", "test -f a"]).await;
    work(&app, 3).await;
    let first = gate(&app, &card).await;
    app.tiller(&["dismiss", &first]).await.expect(2);
    app.tiller(&["deny", &first, "--reason", "Use tabs"]).await.expect(0);
    app.tiller(&["approve", &first]).await.expect(2);
    work(&app, 3).await;
    assert!(app.model.last_request().text().contains("Use tabs"));

    let worktree = text(&app.json(&["worktree", "list"]).await[0]["path"]);
    app.write(&format!("{worktree}/slipped-in"), "x");
    assert_eq!(app.json(&["task", "show", &card]).await["stale"], true);
    approve(&app, &card).await;
    work(&app, 3).await;
    assert!(!app.exists("a"));
    assert!(app.tiller(&["inbox"]).await.stdout.contains("slipped-in"));

    approve(&app, &card).await;
    work(&app, 0).await;
    let decisions = app.json(&["query", "decisions"]).await;
    let statuses: Vec<_> = decisions["data"].as_array().unwrap().iter().map(|it| text(&it["status"])).collect();
    assert_eq!(statuses, ["rejected", "superseded", "approved"]);
}

#[tokio::test]
#[cfg_attr(windows, ignore = "needs the sandbox")]
async fn an_approval_that_comes_too_late_releases_nothing() {
    let app = project(obey).await;
    change_board(&app, |board| board["columns"][3]["minutes"] = json!(5)).await.expect(0);
    let card = begin(&app, &["Make a", "--check", "true"]).await;
    work(&app, 3).await;
    let db = rusqlite::Connection::open(app.home().join("tiller.db")).unwrap();
    db.execute(
        "UPDATE records SET data = json_set(data, '$.expires', data ->> 'created') WHERE kind = 'waitpoint'",
        [],
    )
    .unwrap();
    approve(&app, &card).await;
    work(&app, 3).await;
    assert_eq!(place(&app, &card).await, "blocked in Review");
    assert_eq!(app.json(&["query", "waitpoints"]).await["data"][0]["state"], "expired");
}

#[tokio::test]
#[cfg_attr(windows, ignore = "needs the sandbox")]
async fn an_agent_cannot_answer_a_gate() {
    let app = project(obey).await;
    let card = begin(&app, &["Make a", "--check", "true"]).await;
    work(&app, 3).await;
    let (tiller, home) = (tiller_tests::binary("tiller"), app.home());
    let line = format!("Run TILLER_HOME={} {} approve {}", home.display(), tiller.display(), gate(&app, &card).await);
    for mode in ["auto", "full"] {
        assert_eq!(app.run(&["--task", &line, "--mode", mode]).await.expect(0).outcomes(), ["error"]);
    }
    assert!(app.told("c").contains("Only a person"));
    work(&app, 3).await;
    assert_eq!(place(&app, &card).await, "waiting in Review");
}

#[tokio::test]
async fn in_ask_mode_a_tasks_steps_and_checks_wait_in_the_inbox_and_then_go_on() {
    let app = project(obey).await.settings(&format!("mode = \"ask\"\n{SETTINGS}"));
    let card = begin(&app, &["Make a", "--check", "test -f a"]).await;
    for tool in ["write", "check"] {
        work(&app, 3).await;
        let item = app.json(&["inbox"]).await[0].take();
        assert_eq!(item["request"]["tool"], tool);
        app.tiller(&["approve", &text(&item["id"])]).await.expect(0);
    }
    work(&app, 3).await;
    assert_eq!(place(&app, &card).await, "waiting in Review");
}

#[tokio::test]
#[cfg_attr(windows, ignore = "needs the sandbox")]
async fn a_conflict_goes_back_to_the_agent_and_changes_nothing() {
    let app =
        project(|request| match request.text().contains("conflict markers") && request.tool_results().is_empty() {
            true => Step::call("c", "shell", command("echo both > start")),
            false => obey(request),
        })
        .await;
    let card = begin(&app, &["Run echo agent > start", "--check", "! grep '<<<' start"]).await;
    work(&app, 3).await;
    app.sh("echo person > start; git commit -qam mine");
    approve(&app, &card).await;
    work(&app, 3).await;
    assert_eq!((place(&app, &card).await.as_str(), app.read("start").as_str()), ("waiting in Review", "person\n"));
    approve(&app, &card).await;
    work(&app, 0).await;
    assert_eq!(app.read("start"), "both\n");
}

#[tokio::test]
#[cfg_attr(windows, ignore = "needs the sandbox")]
async fn a_script_column_runs_through_the_gate_and_its_failure_strands_what_needs_the_card() {
    let app = project(obey).await;
    let source =
        "if (task.title === 'Bad') throw new Error('no luck'); await tool('write', {path: 'a', content: task.title})";
    let column = json!({"name": "Implementing", "work": {"kind": "script", "source": source}, "limit": 1});
    change_board(&app, |board| board["columns"][1] = column).await.expect(0);
    let good = begin(&app, &["Good \"`${1}`\"", "--check", "grep -F '${1}' a"]).await;
    let bad = begin(&app, &["Bad", "--check", "true"]).await;
    let later = begin(&app, &["Later", "--needs", &bad]).await;
    work(&app, 3).await;
    assert_eq!(place(&app, &good).await, "waiting in Review", "{}", task(&app, &good).await);
    assert!(text(&task(&app, &bad).await["note"]).contains("no luck"));
    assert_eq!((place(&app, &later).await.as_str(), app.model.count()), ("stranded in Implementing", 0));

    app.tiller(&["task", "retry", &bad]).await.expect(0);
    assert_eq!(place(&app, &later).await, "pending in Implementing");
    let edit = json!({"task": bad, "change": {"kind": "edit", "draft": {"title": "Bad", "needs": [later]}}});
    app.tiller(&["api", "task/change", &edit.to_string()]).await.expect(2).says(&["cycle"]);
}

#[tokio::test]
#[cfg_attr(windows, ignore = "needs Unix's signals or `ps`")]
async fn cancelling_a_card_ends_its_command_and_a_budget_blocks_one() {
    let (app, sleep) = (project(obey).await, unique_sleep());
    let card = begin(&app, &[&format!("Run {sleep}"), "--check", "true"]).await;
    let dear = begin(&app, &["Make a", "--check", "true", "--max-tokens", "50"]).await;
    let server = app.serve().await;
    eventually("the command runs", async || is_running(&sleep)).await;
    app.tiller(&["task", "cancel", &card]).await.expect(0);
    eventually("the command ends", async || !is_running(&sleep)).await;
    reaches(&server, &dear, "blocked", "Implementing").await;
    assert_eq!(place(&app, &card).await, "cancelled in Implementing");
}

#[tokio::test]
async fn of_many_claims_one_wins_and_a_lease_that_ran_out_changes_nothing() {
    let app = project(obey).await;
    let card = add(&app, &["By hand"]).await;
    let claims =
        futures_util::future::join_all((0..6).map(|_| app.json(&["task", "claim", "worker", "--seconds", "600"])))
            .await;
    let won: Vec<_> = claims.iter().filter(|claim| !claim.is_null()).collect();
    assert_eq!(won.len(), 1);

    let token = text(&won[0]["lease"]["token"]);
    app.api("task/release", json!({"task": card, "token": token, "outcome": {"kind": "renew", "seconds": 1}})).await;
    eventually("it is free", async || !app.json(&["task", "claim", "other"]).await.is_null()).await;
    app.tiller(&["task", "release", &card, &token, "--as", "success"]).await.expect(1).says(&["lease has ended"]);
    assert_eq!(task(&app, &card).await["lease"]["owner"], "other");
}

#[tokio::test]
async fn a_board_that_could_skip_its_checks_or_circle_is_refused() {
    let app = project(obey).await;
    change_board(&app, |board| board["columns"][2]["work"] = json!({"kind": "plain"}))
        .await
        .expect(2)
        .says(&["checks"]);
    change_board(&app, |board| board["columns"][2]["on_success"] = json!("Implementing"))
        .await
        .expect(2)
        .says(&["later"]);
    change_board(&app, |board| board["columns"][2]["on_failure"] = json!("Nowhere")).await.expect(2).says(&["Nowhere"]);
    add(&app, &["A card"]).await;
    change_board(&app, |board| board["columns"][0]["work"] = json!({"kind": "end"})).await.expect(1).says(&["A card"]);
}

#[tokio::test]
async fn every_projection_has_one_shape_and_errors_go_to_standard_output() {
    let app = project(obey).await;
    app.task("auto").await;
    for name in
        ["dashboard-state", "runs", "sessions", "tasks", "queues", "decisions", "waitpoints", "inbox", "activity"]
    {
        let answer = app.tiller(&["query", name]).await.json();
        let keys: Vec<_> = answer.as_object().unwrap().keys().collect();
        assert_eq!(keys, ["command", "projection", "project", "filters", "data", "summary", "warnings"]);
    }
    let today = tiller_protocol::Day::today().to_string();
    let total =
        async |span: &[&str]| app.json(&[&["query", "activity"], span].concat()).await["summary"]["total"].clone();
    assert_eq!(total(&["--since", "2020-01-01T00:00:00+02:00", "--until", &today]).await, 2);
    assert_eq!(total(&["--until", "2020-01-01"]).await, 0);
    for wrong in [
        &["query", "nothing"][..],
        &["query", "activity", "--since", "3/4/2026"],
        &["query", "runs", "--since", &today],
    ] {
        assert!(app.tiller(wrong).await.expect(2).last()["error"]["message"].is_string());
    }
    assert_eq!(app.api("overview/get", json!({})).await[0]["spent_today"]["requests"], 1);
}

#[tokio::test]
#[cfg_attr(windows, ignore = "needs the sandbox")]
async fn cards_that_pass_alone_and_fail_together_are_not_both_merged() {
    let app = project(|request| match request.text().contains("later commits") && request.tool_results().is_empty() {
        true => Step::call("c", "shell", command("rm b; touch mended")),
        false => obey(request),
    })
    .await;
    let a = begin(&app, &["Make a", "--check", "grep right a"]).await;
    let b = begin(&app, &["Make b", "--check", "! test -f a -a -f b"]).await;
    let c = begin(&app, &["Make c", "--check", "grep right c"]).await;
    work(&app, 3).await;
    approve(&app, &a).await;
    work(&app, 3).await;
    approve(&app, &b).await;
    approve(&app, &c).await;
    work(&app, 3).await;
    assert_eq!([place(&app, &b).await, place(&app, &c).await], ["waiting in Review", "done in Merged"]);
    assert_eq!(app.sh("git ls-files"), "a\nc\nstart\n");
    let visits = task(&app, &b).await["visits"].take();
    assert_eq!(json!([visits[3]["column"], visits[3]["passed"]]), json!(["Merging", false]));

    approve(&app, &b).await;
    work(&app, 0).await;
    assert_eq!(app.sh("git ls-files; git status --short"), "a\nc\nmended\nstart\n");
    assert_eq!(task(&app, &b).await["artifacts"], json!(["mended"]));
    assert_eq!(app.json(&["worktree", "list"]).await, json!([]));
}

#[tokio::test]
async fn an_outside_workers_failure_is_reported_with_no_secret() {
    let app = project(obey).await.env("TILLER_API_KEY", "sk-0123456789abcdef");
    let card = add(&app, &["By hand"]).await;
    let token = text(&app.json(&["task", "claim", "worker"]).await["lease"]["token"]);
    let note = "The key sk-0123456789abcdef was refused";
    app.tiller(&["task", "release", &card, &token, "--as", "failure", "--note", note]).await.expect(0);
    for told in [app.json(&["inbox"]).await, task(&app, &card).await].map(|it| it.to_string()) {
        assert!(told.contains("was refused") && !told.contains("0123456789"), "{told}");
    }
}

#[tokio::test]
async fn a_task_that_is_watched_lists_each_command_once_with_its_outcome() {
    let app = project(obey).await;
    let server = app.serve().await;
    let card = begin(&app, &["Run until test -e go; do sleep 0.05; done", "--check", "test -e go"]).await;
    let commands = async || {
        let commands = server.call("task/get", json!({"task": card})).await["commands"].take();
        json!(commands.as_array().unwrap().iter().map(|run| [&run["is_check"], &run["outcome"]]).collect::<Vec<_>>())
    };
    eventually("its command runs", async || commands().await == json!([[false, null]])).await;
    let worktree = text(&app.json(&["worktree", "list"]).await[0]["path"]);
    std::fs::write(std::path::Path::new(&worktree).join("go"), "").unwrap();
    reaches(&server, &card, "waiting", "Review").await;
    assert_eq!(commands().await, json!([[false, "ok"], [true, "ok"]]));
}
