use serde_json::json;
use tiller_tests::{App, binary, model::Script, peer};

use super::{Pair, VERSION, with_transport};

#[tokio::test]
async fn remotes_are_added_listed_and_removed() {
    let app = App::new(Script::new()).await.settings("# Mine.\nmode = \"ask\"\n");
    app.tiller(&["remote", "add", "box", "--ssh", "ada@box.test", "--lend-keys"]).await.expect(0);
    app.tiller(&["remote", "add", "box", "--wsl", "Ubuntu"]).await.expect(2).says(&["already"]);
    let listed = json!([{"name": "box", "ssh": "ada@box.test", "wsl": null, "command": null, "lend_keys": true}]);
    assert_eq!(app.json(&["remote", "list"]).await, listed);
    app.tiller(&["serve", "--remote", "box"]).await.expect(2).says(&["without --remote"]);
    app.tiller(&["remote", "remove", "box"]).await.expect(0);
    app.tiller(&["session", "list", "--remote", "box"]).await.expect(2).says(&["no remote `box`"]);
    assert!(app.read("../tiller/config.toml").starts_with("# Mine."));
}

#[tokio::test]
async fn a_name_never_becomes_an_option_or_a_command() {
    let app = with_transport(App::new(Script::new()).await, "ssh", "exit 255");
    for host in ["-oProxyCommand=x", "ssh://-oX", "ada@-oX", "a b", "$(id)", "a;b", "`id`@h", "a\nb", ""] {
        app.tiller(&["remote", "add", "box", "--ssh", host]).await.expect(2).says(&["no destination"]);
    }
    app.tiller(&["remote", "add", "box", "--wsl=--exec"]).await.expect(2);
    app.tiller(&["remote", "add", "a/b", "--ssh", "host"]).await.expect(2);
    app.write("../tiller/config.toml", "[remotes.box]\nssh = \"-oProxyCommand=x\"\n[remotes.fine]\nssh = \"host\"");
    app.tiller(&["doctor", "--remote", "box"]).await.expect(2).says(&["no destination"]);
    assert!(!app.exists("../outside/arguments"));

    app.tiller(&["doctor", "--remote", "fine"]).await.expect(1).says(&["status 255"]);
    assert!(app.read("../outside/arguments").contains("\n--\nhost\n"));
}

#[tokio::test]
async fn each_way_in_which_a_login_fails_is_named() {
    let app = App::new(Script::new()).await;
    let failures: [(&str, &[&str]); 8] = [
        ("sh -c 'echo Exec format error >&2; exit 126' sh", &["cannot be started", "Exec format error"]),
        (
            &format!("sh -c 'echo tiller-remote-engine {VERSION}; echo You have mail; cat' sh"),
            &["writes into the link"],
        ),
        ("/no/such/tiller", &["did not start Tiller", "Install Tiller there"]),
        ("sh -c 'printf Password: >&2; cat' sh", &["wants a password"]),
        ("sh -c 'printf \"ada@box password: \"; cat' sh", &["wants a password"]),
        ("sh -c 'echo tiller-remote-engine 9.9.9; cat' sh", &["has Tiller 9.9.9", VERSION]),
        ("sh -c \"echo error: unrecognized subcommand \\\\'remote\\\\' >&2; exit 2\" sh", &["too old"]),
        ("sh -c 'echo No such container >&2; exit 1' sh", &["cannot be reached", "No such container"]),
    ];
    for (index, (line, words)) in failures.into_iter().enumerate() {
        let name = format!("box{index}");
        app.tiller(&["remote", "add", &name, "--command", line]).await.expect(0);
        let ran = app.tiller(&["session", "list", "--json", "--remote", &name]).await.expect(1).says(words);
        assert_eq!(ran.stdout, "");
    }
}

#[tokio::test]
async fn a_banner_is_passed_over() {
    let banner = r#"sh -c 'printf "Welcome!\n{\"Welcome\": 1}\n\377 No line break"; echo Tides >&2; exec "$@"' sh"#;
    let pair = Pair::through(Script::new(), banner).await;
    assert_eq!(pair.tiller(&["session", "list", "--json"]).await.json(), json!([]));
}

#[tokio::test]
async fn a_missing_folder_or_broken_settings_over_there_are_named() {
    let pair = Pair::new(Script::new()).await;
    pair.here
        .run(&["--task", "Go", "--remote", "box", "--workspace", "/no/such"])
        .await
        .expect(2)
        .says(&["On box, /no/such"]);
    pair.here.run(&["--task", "Go", "--remote", "box"]).await.expect(2).says(&["with --workspace"]);
    pair.tiller(&["session", "show", "ses_none"]).await.expect(2).says(&["`--remote box`"]);
    pair.here.write("../outside/tiller/config.toml", "mode = 7");
    pair.start(&["--task", "Go"]).wait().await.expect(2).says(&["outside/tiller/config.toml"]);
}

#[tokio::test]
async fn what_an_engine_sends_writes_no_other_file_and_runs_nothing() {
    let app = App::new(Script::new()).await;
    let marker = app.outside().join("marker");
    let engine = format!("python3 '{}' {VERSION} '{}'", peer("hostile_engine"), marker.display());
    app.tiller(&["remote", "add", "box", "--command", &engine]).await.expect(0);

    app.tiller(&["session", "export", "ses_1", "--out", "out.json", "--remote", "box"])
        .await
        .expect(0)
        .prints(&["out.json"]);
    app.tiller(&["provider", "login", "agent/claude", "--remote", "box"])
        .await
        .expect(2)
        .says(&["cannot cross the link"]);
    app.tiller(&["session", "list", "--remote", "box"]).await.expect(1).says(&["cannot be read"]);
    assert!(!marker.exists());
    assert_eq!(app.sh("find . -type f | sort"), format!("./out-images/{}.png\n./out.json\n", "0".repeat(64)));
}

#[tokio::test]
async fn an_agent_reaches_no_remote_and_no_engine() {
    let pair = Pair::new(Script::new()).await;
    let tiller = binary("tiller").display().to_string();
    let lines = ["session list --remote box", "remote serve mine", "remote add other --command x"]
        .map(|it| format!("'{tiller}' {it}"));
    pair.here.model.then(crate::commands(&lines.each_ref().map(String::as_str)));
    assert_eq!(pair.here.task("full").await.outcomes(), ["error"; 3]);
    assert!(!pair.home_there().exists() && !pair.here.home().join("engines").exists());
}
