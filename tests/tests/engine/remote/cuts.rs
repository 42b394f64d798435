//! A link that drops in the middle of an answer loses nothing, and doubles nothing.

use serde_json::json;
use tiller_tests::{eventually, model::Script, peer};

use super::Pair;
use crate::commands;

async fn cutting(script: Script, pattern: &str, cuts: usize) -> Pair {
    let pair = Pair::through(script, &format!("python3 '{}' cuts '{pattern}'", peer("cutting_link"))).await;
    pair.here.write("../outside/cuts", "cut\n".repeat(cuts));
    pair
}

#[tokio::test]
async fn a_call_whose_answer_is_cut_runs_once() {
    let pair = cutting(Script::new(), "Answer.*ses_", 3).await;
    let created = pair.tiller(&["api", "session/create"]).await.says(&["dropped", "is back"]).json();
    assert_eq!(pair.here.read("../outside/cuts"), "");
    let listed = pair.tiller(&["session", "list", "--json"]).await.json();
    assert_eq!(listed.as_array().unwrap().iter().map(|session| &session["id"]).collect::<Vec<_>>(), [&created["id"]]);
}

#[tokio::test]
async fn a_run_prints_each_event_once_however_it_is_cut() {
    let pair = cutting(commands(&["echo 1 >> a", "echo 2 >> a", "echo 3 >> a"]), "tool_(started|finished)", 4).await;
    let ran = pair.start(&["--task", "Go"]).wait().await.expect(0);
    assert_eq!((pair.here.read("../outside/cuts"), pair.read_there("a")), (String::new(), "old\n1\n2\n3\n".into()));

    let printed = ran.events();
    let logged = pair.tiller(&["session", "show", &ran.session(), "--json"]).await.json();
    let logged = logged.as_array().unwrap();
    assert_eq!(printed, logged[logged.len() - printed.len()..]);
    assert_eq!(ran.outcomes(), ["ok"; 3]);
}

#[tokio::test]
async fn a_call_is_not_sent_again_to_an_engine_that_started_anew() {
    let pair = Pair::new(commands(&["echo ran >> a; sleep 600"])).await;
    let run = pair.start(&["--task", "Go"]);
    eventually("the command runs", async || pair.read_there("a").contains("ran")).await;
    let engine = pair.here.sh("ls ../outside/tiller/engines");
    pair.here.sh(&format!("kill -9 $(pgrep -f '[r]emote engine {}')", engine.trim()));

    run.wait().await.expect(1).says(&["started anew", "tiller session show"]);
    let sessions = pair.tiller(&["session", "list", "--json"]).await.json();
    assert_eq!((sessions.as_array().unwrap().len(), &sessions[0]["status"]), (1, &json!("interrupted")));
    assert_eq!(pair.read_there("a"), "old\nran\n");
}

#[tokio::test]
async fn ctrl_c_says_so_if_the_link_is_down_and_leaves_no_transport() {
    let pair = Pair::new(commands(&["touch started; sleep 600"])).await;
    let run = pair.start(&["--task", "Go"]);
    eventually("the command runs", async || pair.here.exists("../outside/project/started")).await;
    let engine = pair.here.sh("ls ../outside/tiller/engines");
    let hang = crate::unique_sleep();
    pair.here.sh("mv ../outside/start ../outside/working");
    super::write_program(&pair.here, "../outside/start", &format!("{hang} & wait"));
    pair.here.sh(&format!("kill -9 $(pgrep -f '[r]emote serve {}')", engine.trim()));
    let hangs = || !pair.here.sh(&format!("pgrep -xf '{hang}' || true")).is_empty();
    eventually("it connects again", async || hangs()).await;

    let session = run.signal("INT").await.expect(130).says(&["was not stopped", "session stop"]).session();
    eventually("the transport has gone", async || !hangs()).await;
    pair.here.sh("mv ../outside/working ../outside/start");
    pair.tiller(&["session", "stop", &session]).await.expect(0);
}
