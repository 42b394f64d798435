//! The file tools, a rewind and the page.

use serde_json::json;
use tiller_tests::{App, model::Script};

use crate::calls;

#[tokio::test]
async fn what_the_file_tools_change_is_rewound() {
    let deep = format!("{}file.txt", "a-rather-long-folder/".repeat(14));
    let app = App::new(calls([
        ("read", json!({"path": "src/a.txt"})),
        ("edit", json!({"path": "src/a.txt", "old": "two", "new": "2"})),
        ("write", json!({"path": deep, "content": "deep\n"})),
        ("grep", json!({"pattern": "one"})),
        ("glob", json!({"pattern": "src/*.txt"})),
    ]))
    .await
    .file("src/a.txt", "one\r\ntwo\r\n");
    let ran = app.task("auto").await;
    assert_eq!(ran.outcomes(), ["ok"; 5], "{}", ran.stdout);
    assert_eq!([app.read("src/a.txt"), app.read(&deep)], ["one\r\n2\r\n", "deep\n"]);
    assert!(app.told("c3").contains("a.txt") && app.told("c4").contains("a.txt"));

    app.tiller(&["rewind", &ran.session()]).await.expect(0);
    assert_eq!(app.read("src/a.txt"), "one\r\ntwo\r\n");
    assert!(!app.exists("a-rather-long-folder"));
    app.tiller(&["rewind", &ran.session(), "--undo"]).await.expect(0);
    assert_eq!(app.read(&deep), "deep\n");
}

#[tokio::test]
async fn a_name_that_changed_only_in_case_is_rewound() {
    let app = App::new(Script::new()).await.file("readme.md", "words\n");
    let (old, new) = (app.path("readme.md"), app.path("README.md"));
    // Stands for `mv`, which the shell would have to fork for.
    let rename = json!({"command": ": > ../outside/started; until [ -e ../outside/renamed ]; do :; done"});
    app.model.then(calls([("shell", rename)]));
    let run = app.start(&["--task", "Go", "--mode", "full"]);
    tiller_tests::eventually("the command runs", async || app.exists("../outside/started")).await;
    std::fs::rename(old, new).unwrap();
    app.write("../outside/renamed", "");

    app.tiller(&["rewind", &run.wait().await.expect(0).session()]).await.expect(0);
    let names: Vec<_> = app.workspace().read_dir().unwrap().map(|entry| entry.unwrap().file_name()).collect();
    assert_eq!(names, ["readme.md"]);
    assert_eq!(app.read("readme.md"), "words\n");
}

#[tokio::test]
async fn the_server_gives_its_page_and_runs_a_turn() {
    let app = App::new(calls([("write", json!({"path": "a.txt", "content": "served"}))])).await;
    let server = app.serve().await;
    let page = server.client.get(&server.url).send().await.unwrap().text().await.unwrap();
    assert!(page.contains(r#"id="root""#));

    let session = server.begin("ask", "Write it").await;
    server.answer(&session, json!({"kind": "allow"})).await;
    server.until(&session, "done").await;
    assert_eq!(app.read("a.txt"), "served");
}
