use std::io::Cursor;

use serde_json::{Value, json};
use tiller_tests::{App, model::Script, text};

use crate::{calls, command};

/// Two turns, "First" and "Second". Gives the event before the second one's message.
async fn two_turns() -> (App, String, String) {
    let app = App::new(Script::new().say("One").say("Two")).await;
    let first = app.run(&["--task", "First"]).await.expect(0);
    app.run(&["--resume", &first.session(), "--task", "Second"]).await.expect(0);
    (app, first.session(), first.last()["seq"].to_string())
}

#[tokio::test]
async fn a_branch_leaves_the_old_line_out_of_the_context_and_in_the_log() {
    let (app, session, after_first) = two_turns().await;
    app.tiller(&["session", "branch", &session, "--to", &after_first]).await.expect(0);
    app.goes_on(&session).await;
    let seen = app.model.last_request().text();
    assert!(seen.contains("One") && !seen.contains("Second"));

    let tree = app.json(&["session", "tree", &session]).await;
    let old = tree["nodes"].as_array().unwrap().iter().find(|node| node["text"] == "Second").unwrap();
    assert_eq!(old["current"], false);
    app.tiller(&["session", "branch", &session, "--to", &old["end"].to_string()]).await.expect(0);
    app.goes_on(&session).await;
    assert_eq!(app.model.last_request().text().matches("And now?").count(), 1);
    assert!(app.model.last_request().text().contains("Two"));
    app.tiller(&["session", "branch", &session, "--to", "9999"]).await.expect(2).says(&["no event 9999"]);
}

#[tokio::test]
async fn a_fork_at_any_event_goes_on_and_runs_nothing_again() {
    let script = Script::new().calls([("a", "shell", command("echo a >> x")), ("b", "shell", command("echo b >> x"))]);
    let app = App::new(script.say("Done")).await;
    let ran = app.task("full").await;
    for seq in 1..=ran.last()["seq"].as_u64().unwrap() {
        let fork = app.tiller(&["session", "fork", &ran.session(), "--at", &seq.to_string()]).await.expect(0);
        app.goes_on(fork.stdout.trim()).await;
    }
    assert_eq!(app.read("x"), "a\nb\n");
}

#[tokio::test]
async fn a_deleted_session_can_be_restored_and_its_forks_outlast_it() {
    let (app, session, after_first) = two_turns().await;
    let fork = app.tiller(&["session", "fork", &session, "--at", &after_first]).await.stdout.trim().to_owned();
    app.tiller(&["session", "delete", &session]).await.expect(0);
    assert_eq!(app.json(&["session", "list"]).await.as_array().unwrap().len(), 1);
    app.run(&["--resume", &session, "--task", "More"]).await.expect(1).says(&["session restore"]);
    app.tiller(&["session", "restore", &session]).await.expect(0);
    app.goes_on(&session).await;

    app.tiller(&["session", "delete", &session]).await.expect(0);
    let store = tiller_store::Store::open(&app.home()).unwrap();
    for (days, status) in [(29, 0), (31, 2)] {
        let later = jiff::Timestamp::now() + jiff::SignedDuration::from_hours(days * 24);
        store.collect_garbage(tiller_protocol::Time(later)).await.unwrap();
        app.tiller(&["session", "show", &session]).await.expect(status);
    }
    app.goes_on(&fork).await;
    assert!(app.model.last_request().text().contains("One"));
}

pub fn picture() -> Vec<u8> {
    let mut png = Cursor::new(Vec::new());
    image::RgbImage::new(8, 8).write_to(&mut png, image::ImageFormat::Png).unwrap();
    png.into_inner()
}

#[tokio::test]
async fn every_past_request_is_rebuilt_byte_for_byte_whatever_has_changed_since() {
    let script = calls([("read", json!({"path": "a.png"})), ("read", json!({"path": "a.txt"}))]);
    let app = App::new(script.reasoning("Hm").say("Again").say("A summary").say("Third")).await;
    let app = app.file("AGENTS.md", "Use tabs.").file("a.png", picture()).file("a.txt", "ключ 🙂");
    let session = app.run(&["--task", "Look", "--trust"]).await.expect(0).session();
    app.write("AGENTS.md", "Use spaces.");
    app.run(&["--resume", &session, "--task", "More", "--protocol", "anthropic", "--mode", "plan"]).await.expect(0);
    app.tiller(&["session", "compact", &session]).await.expect(0);
    app.run(&["--resume", &session, "--task", "Last", "--protocol", "responses"]).await.expect(0);
    app.sh("rm AGENTS.md a.png a.txt");
    let app = app.settings("mode = \"ask\"");

    for (index, request) in app.model.requests().iter().enumerate() {
        let rebuilt = app.tiller(&["session", "context", &session, "--step", &(index + 1).to_string()]).await.expect(0);
        assert_eq!(rebuilt.stderr, "");
        assert_eq!(rebuilt.stdout.trim_end_matches('\n'), String::from_utf8_lossy(&request.body));
    }
    app.tiller(&["session", "context", &session, "--step", "7"]).await.expect(2).says(&["has 6"]);
}

const KEY: &str = "sk-made-up-0123456789abcdef";

async fn exported() -> (App, Vec<u8>) {
    let script = calls([("read", json!({"path": "a.png"})), ("shell", command("touch x"))]);
    let app = App::new(script).await.file("a.png", picture()).committed();
    let arguments = ["--task", &format!("The key is {KEY}"), "--mode", "ask", "--trust", "--allow-host", "example.com"];
    let session = app.run(&arguments).await.expect(3).session();
    let app = app.env("OPENAI_API_KEY", KEY);
    for file in ["../outside/bundle", "../outside/talk.md"] {
        app.tiller(&["session", "export", &session, "--out", file]).await.expect(0);
        assert!(!app.read(file).contains(KEY) && app.read(file).contains("The key is"));
    }
    let bundle = app.read("../outside/bundle").into_bytes();
    (app, bundle)
}

#[tokio::test]
async fn a_bundle_goes_on_elsewhere_with_its_images_and_none_of_its_rights() {
    let (_, bundle) = exported().await;
    let other = App::new(Script::new().say("Done")).await.file("../outside/bundle", bundle);
    let session = other.tiller(&["session", "import", "../outside/bundle"]).await.expect(0).stdout.trim().to_owned();
    let imported = other.api("session/get", json!({"session": session})).await;
    assert_eq!((&imported["trusted"], text(&imported["workspace"]).as_ref()), (&json!(false), &*other.workspace()));
    for list in ["rule/list", "inbox/list"] {
        assert_eq!(other.api(list, Value::Null).await, json!([]));
    }

    let asked = other.run(&["--resume", &session]).await.expect(3);
    other.tiller(&["approve", &asked.approval()]).await.expect(0);
    other.run(&["--resume", &session]).await.expect(0);
    assert!(other.exists("x"));
    assert_eq!(other.model.last_request().images(), 1);
}

#[tokio::test]
async fn a_cut_altered_oversized_or_newer_bundle_is_refused_whole() {
    let (app, bundle) = exported().await;
    let changed = |old, new| String::from_utf8_lossy(&bundle).replacen(old, new, 1).into_bytes();
    let cases = [
        (bundle[..bundle.len() / 2].to_vec(), "cut short"),
        (changed("touch x", "touch y"), "altered"),
        (changed("\"version\":2", "\"version\":99"), "newer Tiller"),
        (picture(), "not a session bundle"),
        (Vec::new(), "not a session bundle"),
    ];
    for (bytes, why) in cases {
        app.write("../outside/bad", bytes);
        app.tiller(&["session", "import", "../outside/bad"]).await.expect(2).says(&[why, "nothing was changed"]);
    }
    std::fs::File::create(app.path("../outside/bad")).unwrap().set_len(600 << 20).unwrap();
    app.tiller(&["session", "import", "../outside/bad"]).await.expect(2).says(&["512 MiB"]);
    assert_eq!(app.json(&["session", "list"]).await.as_array().unwrap().len(), 1);
}

#[tokio::test]
async fn a_markdown_export_fences_a_reply_whose_backticks_hide_nothing() {
    for (reply, is_fenced) in [("See \\`<b>x</b>\\`", true), ("~~~\nnever closed", true), ("Use `<b>` **here**", false)]
    {
        let app = App::new(Script::new().say(reply)).await;
        let session = app.task("auto").await.session();
        app.tiller(&["session", "export", &session, "--out", "out.md"]).await.expect(0);
        let ending = if is_fenced { format!("\n\n```\n{reply}\n```\n") } else { format!("\n\n{reply}\n") };
        assert!(app.read("out.md").ends_with(&ending), "{}", app.read("out.md"));
    }
}
