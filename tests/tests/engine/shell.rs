use serde_json::json;
use tiller_tests::{App, model::Script};

use crate::commands;

const MODES: [&str; 2] = ["auto", "full"];

#[tokio::test]
async fn a_command_that_nests_too_deep_is_refused_and_the_turn_goes_on() {
    let line = format!("{}touch made{}", "$(".repeat(30_000), ")".repeat(30_000));
    let app = App::new(commands(&[&line, "true"])).await;
    assert_eq!(app.task("full").await.outcomes(), ["denied", "ok"]);
    assert!(app.told("c0").contains("64 deep") && !app.exists("made"), "{}", app.told("c0"));
}

#[tokio::test]
#[cfg_attr(windows, ignore = "needs a Unix terminal")]
async fn nothing_waits_for_a_terminal_or_an_editor() {
    for mode in MODES {
        let script = commands(&["git log", "git commit --allow-empty", "read x", "cat /dev/tty", "true"]);
        let app = App::new(script).await.env("EDITOR", "vim").env("GIT_PAGER", "less").committed();
        assert_eq!(app.task(mode).await.outcomes(), ["ok", "error", "error", "error", "ok"]);
        assert_eq!(app.told("c4"), "(no output)");
    }
}

#[tokio::test]
async fn a_command_chooses_for_itself_whether_to_use_colour() {
    let app = App::new(commands(&["echo ${NO_COLOR-unset}"])).await;
    app.task("auto").await;
    assert_eq!(app.told("c0"), "unset\n");
}

#[tokio::test]
async fn a_key_is_hidden_however_json_spells_it() {
    // The second is also a number in the reply's event.
    for key in [r#"pass"word\canary"#, "12345678"] {
        let call = json!({"command": "cat ../outside/leaked"});
        let script = Script::new().call("c0", "shell", call).say(format!("It is {key}")).usage(12_345_678, 1);
        let app = App::new(script).await.file("../outside/leaked", key).env("OPENAI_API_KEY", key);
        let ran = app.task("auto").await.expect(0);
        assert_eq!(app.told("c0"), "[redacted]");
        assert!(ran.stdout.contains("It is [redacted]") && !ran.stdout.contains("canary"));
    }
}

#[tokio::test]
async fn a_key_reaches_no_child_event_request_body_or_file() {
    const KEY: &str = "sk-0123456789abcdef";
    for mode in MODES {
        // Not in the workspace, whose files a checkpoint keeps byte for byte.
        let app = App::new(commands(&["env", "cat ../outside/leaked"])).await.file("../outside/leaked", KEY);
        let app = app.env("TILLER_API_KEY", KEY).env("OPENAI_API_KEY", "sk-another-0123456789").env("COPY", KEY);
        let ran = app.run(&["--mode", mode, "--task", &format!("My key is {KEY}")]).await.expect(0);
        assert!(!app.told("c0").contains("API_KEY") && !app.told("c0").contains("COPY"));
        assert_eq!(app.told("c1"), "[redacted]");
        let request = app.model.last_request();
        assert_eq!(request.header("authorization"), format!("Bearer {KEY}"));
        assert!(!ran.stdout.contains(KEY) && !request.json.to_string().contains(KEY));
        assert_eq!(app.sh(&format!("grep -rl {KEY} ../tiller; true")), "");
    }
}
