//! A conversation that outgrows the model's window.

use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::json;
use tiller_tests::{
    App,
    model::{Request, Script, Step},
};

use crate::providers::{WIRES, notices, on_wire};

const TASK: &str = "Read every chapter, and change none";
const CHAPTERS: usize = 8;

fn is_for_a_summary(request: &Request) -> bool {
    request.tools.is_empty()
}

/// Each chapter takes about 900 tokens.
async fn library(script: Script) -> App {
    let app = App::new(script).await.file("AGENTS.md", "Mind the tide.");
    for chapter in 0..CHAPTERS {
        app.write(
            &format!("{chapter}.txt"),
            format!("Chapter {chapter} has some words in it, and so on.\n").repeat(70),
        );
    }
    app
}

fn reads(chapters: usize) -> Script {
    (0..chapters).fold(Script::new(), |script, chapter| {
        script.call(&format!("c{chapter}"), "read", json!({"path": format!("{chapter}.txt")}))
    })
}

fn window(tokens: u32) -> String {
    format!("providers.p = {{ base_url = '$URL', models.m.context_tokens = {tokens} }}")
}

#[tokio::test]
async fn near_the_windows_end_the_task_the_instructions_and_the_newest_step_stay() {
    let script = reads(CHAPTERS).usage(86_000, 10).say("The notes").say("Done");
    let app = library(script).await.settings(&window(100_000));
    let ran = app.run(&["--model", "p/m", "--task", TASK, "--trust"]).await.expect(0);
    assert_eq!(ran.each("compacted", "summary"), ["The notes"]);

    let (asked, after) = (app.model.request(CHAPTERS), app.model.last_request());
    assert!(is_for_a_summary(&asked) && asked.text().contains("Chapter 0"));
    for kept in [TASK, "Mind the tide.", "The notes"] {
        assert!(after.text().contains(kept), "{kept}");
    }
    assert!(after.tool_result("c7").contains("Chapter 7") && !after.text().contains("Chapter 0"));

    let step = (CHAPTERS + 2).to_string();
    let rebuilt = app.tiller(&["session", "context", &ran.session(), "--step", &step]).await;
    assert_eq!(rebuilt.expect(0).stdout.trim_end().as_bytes(), after.body);
}

#[tokio::test]
async fn a_request_that_alone_fills_the_window_buys_no_summaries() {
    let script = Script::new().call("c1", "glob", json!({"pattern": "*"})).usage(19_000, 10);
    let app = App::new(script.say("Done")).await.settings(&window(20_000));
    let task = "Many words. ".repeat(6000);
    app.run(&["--model", "p/m", "--task", &task]).await.expect(0);
    assert!(!app.model.requests().iter().any(is_for_a_summary));
}

#[tokio::test]
async fn a_message_that_cannot_fit_is_refused_with_no_summary_and_the_session_goes_on_without_it() {
    // With the window known, nothing is sent. Otherwise the provider says so, once.
    for (settings, refused) in [(window(20_000), 0), ("providers.p.base_url = '$URL'".into(), 1)] {
        let answer = |request: &Request| match request.text().contains("Many words") {
            true => Step::fail(400, "prompt is too long"),
            false => Step::say("Done"),
        };
        let app = library(reads(2).compute(answer).forever()).await.settings(&settings);
        let session = app.run(&["--model", "p/m", "--task", TASK]).await.expect(0).session();
        let resume = ["--model", "p/m", "--resume", &session];
        let before = app.model.count();
        app.write("../outside/task", "Many words. ".repeat(100_000));

        let ran = app.run(&[&resume[..], &["--task-file", "../outside/task"]].concat()).await;
        ran.expect(1).says(&["does not fit", "shorter"]);
        assert_eq!(app.model.count(), before + refused);

        app.run(&[&resume[..], &["--task", "A few words"]].concat()).await.expect(0);
        assert!(app.told("c1").contains("Chapter 1") && !app.model.requests().iter().any(is_for_a_summary));
        let rebuilt = app.api("session/context", json!({"session": session, "step": before + 1})).await;
        assert_eq!(rebuilt["exact"], true);
    }
}

#[tokio::test]
async fn on_request_it_shrinks_the_meter_and_outlasts_the_process() {
    let app = library(reads(3).say("Done").no_usage().say("The notes")).await;
    let session = app.run(&["--task", TASK]).await.expect(0).session();
    let results = async || app.api("session/meter", json!({"session": session})).await["size"]["results"].as_u64();
    assert!(results().await > Some(0));
    app.tiller(&["session", "compact", &session]).await.expect(0);
    assert_eq!(results().await, Some(0));

    app.goes_on(&session).await;
    let text = app.model.last_request().text();
    assert!(text.contains("The notes") && text.contains(TASK) && !text.contains("Chapter"));
    assert_eq!(app.json(&["usage"]).await["total"]["requests"], 6);
}

#[tokio::test]
async fn a_model_that_is_named_writes_the_notes_and_answers_a_message() {
    let app = library(reads(2).say("Done").say("The notes").say("Heard")).await.settings(&window(200_000));
    let session = app.run(&["--task", TASK]).await.expect(0).session();
    app.tiller(&["session", "compact", &session, "--model", "p/m"]).await.expect(0);
    assert_eq!(app.model.last_request().json["model"], "m");
    app.tiller(&["session", "send", &session, "And now?", "--model", "p/other"]).await.expect(0);
    assert_eq!(app.model.last_request().json["model"], "other");
}

#[tokio::test]
async fn an_empty_or_failed_summary_replaces_nothing() {
    let app = library(reads(2).say("Done").say(" \n").fail(402, "Pay")).await;
    let session = app.run(&["--task", TASK]).await.expect(0).session();
    for words in ["empty summary", "quota or credit"] {
        app.tiller(&["session", "compact", &session]).await.expect(1).says(&[words]);
    }
    app.goes_on(&session).await;
    assert!(app.told("c0").contains("Chapter 0"));
}

#[tokio::test]
async fn on_every_wire_too_long_is_summarised_in_pieces_that_fit() {
    const FITS: usize = 6000;
    for wire in WIRES {
        let answer = |request: &Request| match (is_for_a_summary(request), request.last_text()) {
            (true, text) if text.len() > FITS => Step::fail(400, "prompt is too long"),
            (true, _) => Step::say("The notes"),
            (false, _) => Step::say("Done"),
        };
        let app = on_wire(library(reads(CHAPTERS).too_long().compute(answer).forever()).await, wire);
        let ran = app.run(&["--model", "p/m", "--task", TASK]).await.expect(0);
        assert_eq!(ran.all("compacted").len(), 1);

        let pieces = ran.each("model_consulted", "prompt");
        assert!(pieces.len() > 2 && pieces[1].contains("The notes"), "{wire}");
        let seen = pieces.concat() + &app.model.last_request().text();
        assert!((0..CHAPTERS).all(|it| seen.contains(&format!("Chapter {it}"))), "{wire}");
        assert!(app.model.last_request().text().contains(TASK));
        assert!(app.model.requests().iter().all(|request| request.refusal.is_none()), "{wire}");
    }
}

#[tokio::test]
async fn when_summaries_gain_nothing_it_stops_after_two_and_keeps_the_history() {
    let answer = |request: &Request| match is_for_a_summary(request) {
        true => Step::say("The notes"),
        false => Step::fail(400, "prompt is too long"),
    };
    let app = library(reads(2).compute(answer).forever()).await;
    let ran = app.run(&["--task", TASK]).await.expect(1).says(&["even summarised"]);
    assert_eq!(app.model.requests().iter().filter(|it| is_for_a_summary(it)).count(), 2);
    let log = app.json(&["session", "show", &ran.session()]).await.to_string();
    assert!(log.contains("Chapter 0") && log.contains("Chapter 1"));
}

#[tokio::test]
async fn a_provider_that_refuses_every_piece_is_given_up() {
    let app = library(reads(CHAPTERS).too_long().forever()).await;
    let ran = app.run(&["--task", TASK]).await.expect(1).says(&["even summarised"]);
    assert_eq!((app.model.count(), ran.all("compacted").len()), (CHAPTERS + 4, 0));
}

#[tokio::test]
async fn the_meter_adds_what_came_since_to_the_providers_last_count() {
    let app = library(reads(3).usage(5000, 10)).await;
    let session = app.run(&["--task", TASK, "--max-steps", "3"]).await.expect(4).session();
    let size = &app.api("session/meter", json!({"session": session})).await["size"];
    let parts = ["instructions", "tools", "messages", "results"].map(|part| size[part].as_u64().unwrap());
    assert!(parts.iter().all(|part| *part > 0), "{size}");
    assert!((5800..6100).contains(&parts.iter().sum::<u64>()), "{size}");
}

#[tokio::test]
async fn a_message_sent_during_a_compaction_is_answered_before_the_command_ends() {
    let app = library(reads(3).say("Read").say("Notes").held().say("Heard")).await;
    let session = app.run(&["--task", TASK]).await.expect(0).session();
    let meanwhile = async {
        tiller_tests::eventually("the summary is asked for", async || app.model.count() == 5).await;
        app.tiller(&["session", "send", &session, "And now?"]).await.expect(0);
        app.model.release();
    };
    let compact = ["session", "compact", &session];
    tokio::join!(app.tiller(&compact), meanwhile).0.expect(0);
    assert_eq!(app.api("session/get", json!({"session": session})).await["status"], "done");
    assert!(app.model.last_request().json.to_string().contains("And now?") && app.model.count() == 6);
}

const OLLAMA: &str = "providers.ollama.base_url = '$URL'";

#[tokio::test]
async fn a_server_that_would_drop_the_task_is_asked_for_its_window_which_is_kept_to() {
    let next = AtomicUsize::new(0);
    let answer = move |request: &Request| match is_for_a_summary(request) {
        true => Step::say("The notes"),
        false => match next.fetch_add(1, Ordering::Relaxed) {
            CHAPTERS => Step::say("Done"),
            chapter => Step::call(&format!("c{chapter}"), "read", json!({"path": format!("{chapter}.txt")})),
        },
    };
    let answer = move |request: &Request| Step { no_usage: true, ..answer(request) };
    let app = library(Script::new().compute(answer).forever().window(8192)).await.settings(OLLAMA);
    let ran = app.run(&["--model", "ollama/scripted", "--task", TASK]).await.expect(0);
    assert!(!ran.all("compacted").is_empty() && ran.all("model_abandoned").is_empty());
    let [cramped] = &notices(&ran, "limit")[..] else { panic!("{}", ran.stdout) };
    assert!(cramped.contains("8192 tokens") && cramped.contains("OLLAMA_CONTEXT_LENGTH"), "{cramped}");
}

#[tokio::test]
async fn a_reply_to_a_conversation_that_the_server_cut_runs_nothing() {
    let answer = |request: &Request| match is_for_a_summary(request) {
        true => Step::say("The notes"),
        false => Step::call("c", "write", json!({"path": "guessed.txt", "content": ""})),
    };
    let app = App::new(Script::new().compute(answer).forever().window(4096)).await.settings(OLLAMA);
    let task = "Many words. ".repeat(2000);
    let ran = app.run(&["--model", "ollama/scripted", "--task", &task]).await;
    ran.expect(1).says(&["reads 4096 tokens", "OLLAMA_CONTEXT_LENGTH"]);
    assert!(!app.exists("guessed.txt"));
}

#[tokio::test]
async fn chinese_that_fits_is_not_taken_for_cut() {
    let app = App::new(Script::new().say("Done").usage(22_770, 1).window(32_768)).await.settings(OLLAMA);
    app.run(&["--model", "ollama/scripted", "--task", &"备份数据库".repeat(6400)]).await.expect(0);
    assert_eq!(app.model.count(), 1);
}
