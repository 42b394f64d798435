use serde_json::{Value, json};
use tiller_tests::{Server, eventually, free_port, model::Script, text};

use super::Pair;
use crate::{calls, commands};

async fn call_there(server: &Server, operation: &str, input: Value) -> Value {
    server.call("remote/call", json!({"remote": "box", "operation": operation, "input": input})).await
}

/// Starts a session there, as the window does.
async fn begin_there(pair: &Pair, server: &Server) -> Value {
    let model =
        json!({"kind": "endpoint", "base_url": pair.here.model.base_url(), "model": "scripted", "protocol": "chat"});
    let session =
        call_there(server, "session/create", json!({"workspace": "project", "model": model})).await["id"].clone();
    call_there(server, "message/send", json!({"session": session, "text": "Go"})).await;
    session
}

#[tokio::test]
async fn a_task_is_run_approved_and_rewound_over_there() {
    let pair = Pair::new(commands(&["echo new > a"])).await;
    let asked = pair.start(&["--task", "Go", "--mode", "ask"]).wait().await.expect(3).says(&["--remote box"]);
    let session = asked.session();
    pair.tiller(&["approve", &asked.approval()]).await.expect(0);
    let ran = pair.start(&["--resume", &session]).wait().await.expect(0);
    assert_eq!((ran.last()["text"].clone(), pair.read_there("a")), ("Done".into(), "new\n".into()));

    let listed = pair.tiller(&["session", "list", "--json"]).await.json();
    assert_eq!(listed[0]["workspace"], json!(pair.here.outside().join("project")));
    assert_eq!(pair.here.json(&["session", "list"]).await, json!([]));
    pair.tiller(&["rewind", &session]).await.expect(0);
    assert_eq!(pair.read_there("a"), "old\n");

    let engines = || pair.home_there().join("engines").read_dir().unwrap().count();
    eventually("each command's engine has ended", async || engines() == 1).await;
}

#[tokio::test]
async fn a_bundle_is_a_file_on_this_machine() {
    let pair = Pair::new(commands(&["echo new > b"])).await;
    let session = pair.start(&["--task", "Go"]).wait().await.expect(0).session();
    let export = ["session", "export", &session, "--out", "../work.tiller"];
    pair.tiller(&export).await.expect(0);
    pair.tiller(&export).await.expect(1).says(&["exists"]);
    pair.here.tiller(&["session", "import", "../work.tiller"]).await.expect(0);
    assert_eq!(pair.here.read("b"), "new\n");

    pair.here.sh("mkdir ../outside/other");
    pair.here
        .tiller(&["session", "import", "../work.tiller", "--remote", "box", "--workspace", "other"])
        .await
        .expect(0);
    assert_eq!(pair.here.read("../outside/other/b"), "new\n");
}

#[tokio::test]
async fn ctrl_c_stops_the_command_over_there_and_a_kill_does_not() {
    let wait = "touch started; until [ -e go ]; do sleep .02; done; echo new > a";
    let pair = Pair::new(Script::new().call("one", "shell", crate::command(wait))).await;
    let has_started = async || pair.here.exists("../outside/project/started");
    let run = pair.start(&["--task", "Go"]);
    eventually("the command runs", has_started).await;
    assert_eq!(run.signal("INT").await.expect(130).outcomes(), ["cancelled"]);

    pair.here.sh("rm ../outside/project/started");
    pair.here.model.then(commands(&[wait]));
    let run = pair.start(&["--task", "Again"]);
    eventually("the command runs", has_started).await;
    run.kill().await;
    pair.here.write("../outside/project/go", "");
    let is_done = async || pair.tiller(&["session", "list", "--json"]).await.json()[0]["status"] == "done";
    eventually("the turn ends by itself", is_done).await;
    assert_eq!(pair.read_there("a"), "new\n");
}

#[tokio::test]
async fn a_key_is_lent_only_if_the_person_says_so_and_reaches_no_disk() {
    const KEY: &str = "sk-lent-0123456789";
    let Pair { here } = Pair::new(commands(&["env"]).say("Done").forever()).await;
    let provider = "[providers.own]\nprotocol = \"chat\"\nbase_url = \"$URL\"\napi_key_env = \"OWN_KEY\"\n";
    let provider = provider.replace("$URL", &here.model.base_url());
    here.write("../tiller/config.toml", format!("{provider}{}", here.read("../tiller/config.toml")));
    here.write("../outside/tiller/config.toml", provider);
    let pair = Pair { here: here.env("OWN_KEY", KEY) };
    let sent_key = async || {
        pair.start(&["--task", "Go", "--model", "own/one"]).wait().await.expect(0);
        pair.here.model.last_request().header("authorization").contains(KEY)
    };

    pair.here.tiller(&["remote", "keys", "box", "lent"]).await.expect(0);
    assert!(sent_key().await);
    assert_eq!(pair.here.sh(&format!("grep -rl {KEY} ../outside || true")), "");
    pair.here.tiller(&["remote", "keys", "box", "own"]).await.expect(0);
    assert!(!sent_key().await);
}

#[tokio::test]
async fn a_windows_work_outlasts_the_window() {
    let pair = Pair::new(commands(&["until [ -e go ]; do sleep .02; done; echo new > a"])).await;
    let server = pair.here.serve().await;
    let session = json!({"session": begin_there(&pair, &server).await});
    call_there(&server, "terminal/open", json!({"session": session["session"], "columns": 80, "rows": 24})).await;
    call_there(&server, "terminal/write", json!({"session": session["session"], "text": "echo $((6 * 7)) > typed\n"}))
        .await;
    server.process.signal("TERM").await;
    pair.here.write("../outside/project/go", "");

    let server = pair.here.serve().await;
    eventually("it is done", async || call_there(&server, "session/get", session.clone()).await["status"] == "done")
        .await;
    assert_eq!(pair.read_there("a"), "new\n");
    assert_ne!(call_there(&server, "terminal/read", session).await["base64"], "");
    eventually("the shell has run it", async || pair.here.sh("cat ../outside/project/typed || true") == "42\n").await;
}

#[tokio::test]
async fn a_server_over_there_opens_here_and_no_port_opens_there() {
    let port = free_port();
    let serve = json!({"command": format!("python3 -m http.server --bind 127.0.0.1 {port}"), "background": true});
    let pair = Pair::new(calls([("shell", serve)])).await;
    let large = "tide ".repeat(1 << 20);
    pair.here.write("../outside/project/large", &large);
    let server = pair.here.serve().await;
    let session = begin_there(&pair, &server).await;
    let listens = async || call_there(&server, "port/list", json!({"session": session})).await == json!([port]);
    eventually("it listens", listens).await;

    let url = text(&call_there(&server, "port/open", json!({"session": session, "port": port})).await);
    for _ in 0..2 {
        assert!(server.client.get(format!("{url}large")).send().await.unwrap().text().await.unwrap() == large);
    }
    // With the client gone, nothing holds the port: the engine never did.
    server.process.kill().await;
    assert!(std::net::TcpStream::connect(url.split('/').nth(2).unwrap()).is_err());
}
