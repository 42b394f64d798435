//! Memory: candidates, staleness, moves and forgetting.

use serde_json::{Value, json};
use tiller_tests::{App, model::Script, text};

use crate::library::each;

async fn add(app: &App, arguments: &[&str]) -> String {
    text(&app.json(&[&["memory", "add"], arguments].concat()).await["id"])
}

async fn is_given(app: &App, task: &str, words: &str) -> bool {
    app.model.then(Script::new().say("Done"));
    app.run(&["--task", task]).await.expect(0);
    app.model.last_request().json.to_string().contains(words)
}

async fn list(app: &App) -> Value {
    app.json(&["memory", "list"]).await
}

#[tokio::test]
async fn what_a_model_infers_is_a_candidate_until_a_person_accepts_it() {
    let claim =
        json!({"content": "Staging deploys need the VPN", "status": "active", "source": {"kind": "user_stated"}});
    let plain = json!({"content": claim["content"]});
    let app = App::new(Script::new().call("c1", "remember", claim).call("c2", "remember", plain).say("Done")).await;
    assert_eq!(app.task("auto").await.outcomes(), ["error", "ok"]);
    let record = list(&app).await[0].clone();
    assert_eq!((&record["status"], &record["source"]["kind"]), (&json!("candidate"), &json!("agent_inferred")));
    assert!(!is_given(&app, "Deploy to staging", "the VPN").await);
    app.json(&["memory", "accept", &text(&record["id"])]).await;
    assert!(is_given(&app, "Deploy to staging", "the VPN").await);
    assert!(!is_given(&app, "Rename a variable", "the VPN").await);
    add(&app, &["Answer in Welsh", "--kind", "user"]).await;
    assert!(is_given(&app, "Rename a variable", "in Welsh").await);
}

#[tokio::test]
async fn a_record_goes_stale_with_its_file_or_parent_and_keeps_its_revisions() {
    let app = App::new(Script::new()).await.file("ports.toml", "a\n");
    let parent = add(&app, &["Ports are listed by hand", "--file", "ports.toml"]).await;
    let child = add(&app, &["Sort the ports first", "--parent", &parent]).await;
    let stale = async || list(&app).await.as_array().unwrap().iter().filter(|it| it["stale"].is_string()).count();
    app.write("ports.toml", "a\r\n");
    assert_eq!(stale().await, 0);
    app.write("ports.toml", "b\n");
    assert_eq!(stale().await, 2);
    assert!(is_given(&app, "Where are the ports listed?", "[stale").await);
    app.json(&["memory", "accept", &parent]).await;
    assert_eq!(stale().await, 0);
    app.json(&["memory", "edit", &parent, "Ports are generated"]).await;
    assert_eq!((stale().await, text(&list(&app).await[1]["id"])), (1, child));
    let revisions = each(&app.json(&["memory", "show", &parent]).await, "content");
    assert_eq!(revisions, ["Ports are generated", "Ports are listed by hand", "Ports are listed by hand"]);
    let late = json!({"workspace": ".", "replaces": {"id": parent, "revision": 1}, "draft": {"content": "Late"}});
    app.tiller(&["api", "memory/save", &late.to_string()]).await.expect(1).says(&["changed meanwhile"]);
}

#[tokio::test]
async fn forgetting_leaves_no_copy_and_no_restore_undoes_it() {
    let app = App::new(Script::new()).await;
    let parent = add(&app, &["The quokka lives upstairs"]).await;
    add(&app, &["So feed the quokka", "--parent", &parent]).await;
    let other = add(&app, &["The ferry leaves at noon"]).await;
    assert!(is_given(&app, "When does the ferry leave?", "at noon").await);
    app.sh("cp ../tiller/backups/*.db ../outside/old.db && grep -q quokka ../outside/old.db");

    assert_eq!(app.json(&["memory", "forget", &parent]).await["erased"].as_array().unwrap().len(), 2);
    assert_eq!(app.sh("grep -rl quokka ../tiller || true"), "");
    app.sh("rm -f ../tiller/tiller.db* && cp ../outside/old.db ../tiller/tiller.db");
    assert_eq!(each(&list(&app).await, "id"), [other.as_str()]);
    assert_eq!(app.json(&["knowledge", "search", "quokka"]).await, json!([]));

    assert!(is_given(&app, "When does the ferry leave?", "at noon").await);
    let holders = app.json(&["memory", "forget", &other, "--delete-sessions"]).await["sessions"].clone();
    let left = each(&app.json(&["session", "list"]).await, "id");
    assert!(holders[0].is_string() && holders.as_array().unwrap().iter().all(|id| !left.contains(&text(id))));
}

#[tokio::test]
async fn memory_follows_a_project_and_no_other() {
    let app = App::new(Script::new()).await.file("../outside/plain/a", "a").file("../outside/other/a", "a").committed();
    add(&app, &["Of the repository"]).await;
    add(&app, &["Of the plain folder", "--workspace", "../outside/plain"]).await;
    app.sh("git worktree add -q ../outside/tree && git clone -q . ../outside/clone && mv ../outside/plain ../outside/moved");
    let seen = async |name: &str| {
        each(&app.json(&["memory", "list", "--workspace", &format!("../outside/{name}")]).await, "content")
    };
    assert_eq!([seen("tree").await, seen("clone").await], [["Of the repository"]; 2]);
    assert_eq!(seen("other").await, [""; 0]);
    if app.outside().metadata().unwrap().created().is_ok() {
        assert_eq!(seen("moved").await, ["Of the plain folder"]);
    }
}

#[tokio::test]
async fn secrets_and_bad_records_are_refused() {
    let app = App::new(Script::new()).await.env("TILLER_API_KEY", "plain-looking-words").file("../outside/a", "a");
    for content in ["The password is hunter22", "Use plain-looking-words"] {
        app.tiller(&["memory", "add", content]).await.expect(2).says(&["secret"]);
    }
    let long = "x".repeat(5_001);
    for arguments in
        [&[" "][..], &[&long], &["A", "--days", "0"], &["A", "--file", "../outside/a"], &["A", "--parent", "mem_none"]]
    {
        app.tiller(&[&["memory", "add"], arguments].concat()).await.expect(2);
    }
    assert_eq!(list(&app).await, json!([]));
}

#[tokio::test]
async fn distilling_yields_candidates_once() {
    let yielded = json!([{"kind": "failure", "content": "Tests hang without TZ"}, {"content": "token: abcd1234efgh"}]);
    let app = App::new(Script::new().say("Setting TZ mended it").say(format!("```json\n{yielded}\n```"))).await;
    let session = app.task("auto").await.session();
    assert_eq!(each(&app.json(&["memory", "distill", &session]).await, "status"), ["candidate"]);
    assert_eq!((app.json(&["memory", "distill", &session]).await, app.model.count()), (json!([]), 2));
}
