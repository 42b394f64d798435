//! Secrets in files stay on the machine. Every secret here is made up as the test runs.

use serde_json::{Value, json};
use tiller_tests::{
    App, Site,
    model::{Request, Script, Step},
    peer,
};

use crate::{
    calls, command, commands,
    editing::{edit, read, seen, write},
};

/// It has no well-known shape, so only its name or its file gives it away.
fn made_up() -> String {
    format!("pay-{}", fastrand::u32(100_000_000..))
}

fn token() -> String {
    format!("ghp_{}", std::iter::repeat_with(fastrand::alphanumeric).take(36).collect::<String>().replace('x', "y"))
}

fn env_file(secret: &str) -> String {
    format!("PORT=3000\nPAY_SECRET_KEY={secret}\nDB_PASSWORD=postgres\n")
}

#[track_caller]
fn assert_unsent(app: &App, first_request: usize, secret: &str) {
    for request in &app.model.requests()[first_request..] {
        assert!(!request.json.to_string().contains(secret), "{}", request.json);
    }
}

#[track_caller]
fn assert_nowhere(app: &App, secret: &str) {
    assert_unsent(app, 0, secret);
    assert_eq!(app.sh(&format!("grep -rlsF -e '{secret}' ../tiller/tiller.db* ../tiller/logs ../exports; true")), "");
}

async fn export(app: &App, session: &str) {
    app.sh("mkdir -p ../exports");
    for name in ["../exports/all.tiller", "../exports/all.md"] {
        app.tiller(&["session", "export", session, "--out", name]).await.expect(0);
    }
}

/// Every way to see a `.env` in `folder`, and last a program that uses it.
fn ways_to_look(folder: &str) -> Script {
    let shell = |line: &str| ("shell", command(&line.replace("DIR", folder)));
    calls([
        shell("cd DIR && cut -d= -f2 .env | head -2"),
        read(&format!("{folder}/.env")),
        shell("cat DIR/.env"),
        shell("grep -r PAY DIR"),
        ("grep", json!({"pattern": "PAY|PASS", "path": folder})),
        ("shell", json!({"command": format!(". {folder}/.env; echo key $PAY_SECRET_KEY"), "background": true})),
        ("job", json!({"action": "wait", "job": 1})),
        (
            "workflow",
            json!({"script": format!("return JSON.stringify(await tool('shell', {{command: 'cat {folder}/.env'}})).toUpperCase()")}),
        ),
        shell(". DIR/.env; printf %s $PAY_SECRET_KEY > ../project/used.log"),
    ])
}

#[tokio::test]
async fn a_secret_in_an_env_file_reaches_no_model_log_or_export_wherever_the_file_lies() {
    for folder in [".", "services/pay", "../outside"] {
        let secret = made_up();
        let app = App::new(ways_to_look(folder)).await.file(".gitignore", "*.log\n").committed();
        app.write(&format!("{folder}/.env"), env_file(&secret));
        let ran = app.task("auto").await;
        export(&app, &ran.session()).await;

        assert_nowhere(&app, &secret);
        assert!(app.told("c7").contains("[REDACTED:"), "{}", app.told("c7"));
        assert!(!ran.stdout.contains(&secret) && !ran.stdout.contains("=postgres"), "{}", ran.stdout);
        for call in ["c0", "c1", "c2", "c3", "c4", "c6"] {
            assert!(app.told(call).contains("[redacted:"), "{folder} {call}: {}", app.told(call));
        }
        assert!(app.told("c1").contains("PORT=3000") && app.told("c2").contains("PORT=3000"));
        assert_eq!(app.read("used.log"), secret);
    }
}

#[tokio::test]
async fn secrets_that_no_search_finds_are_masked_by_their_shape() {
    let (old, password, token) = (made_up(), made_up(), token());
    let app = App::new(commands(&["git log -p", "cat deploy.yml"])).await.file(".env", env_file(&old)).committed();
    app.sh("git rm -q .env && git commit -qm gone");
    app.write("deploy.yml", format!("db: postgres://app:{password}@db/app\ngithub: {token}\n"));
    app.task("auto").await;
    assert!(app.told("c0").contains("+PORT=3000") && app.told("c1").contains("postgres://app:[redacted:"));
    [old, password, token].iter().for_each(|secret| assert_nowhere(&app, secret));
}

#[tokio::test]
async fn no_cut_or_pattern_gives_away_part_of_a_secret() {
    let token = token();
    let steps = [
        read("long.txt"),
        ("grep", json!({"pattern": "^y"})),
        ("shell", command("cat many.txt")),
        ("grep", json!({"pattern": format!("={}", &token[..6])})),
    ];
    let app = App::new(calls(steps)).await.file("long.txt", format!("{} {token}\n", "x".repeat(1980)));
    app.write("short.txt", format!("{} {token}\nkey={token}\n", "y".repeat(280)));
    app.write("many.txt", format!("{token}\n").repeat(2000));
    app.task("auto").await;
    assert_eq!(app.told("c3"), "No matches.");
    assert_nowhere(&app, &token[..12]);
    assert_nowhere(&app, &token[token.len() - 10..]);
}

#[tokio::test]
async fn the_model_edits_the_other_lines_and_every_secret_stays() {
    let rewrite = |request: &Request| {
        let content = seen(request.tool_result("r")).replace("4000", "5000") + "ADDED=1\n";
        Step::call("w", "write", write(".env", &content).1)
    };
    let copy = |request: &Request| Step::call("c", "write", write(".env.local", &seen(request.tool_result("r"))).1);
    let script = Script::new()
        .call("e", "edit", edit(".env", "PORT=3000", "PORT=4000").1)
        .call("all", "edit", json!({"path": ".env", "old": "red", "new": "blue", "all": true}))
        .call("r", "read", read(".env").1)
        .compute(rewrite)
        .compute(copy);
    let secret = made_up();
    let saved = |text: String| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let app = App::new(script.say("Done")).await.file(".env", saved(env_file(&secret) + "COLOR=red\n"));
    assert_eq!(app.task("auto").await.outcomes(), ["ok"; 5]);
    assert_eq!(app.read(".env"), saved(env_file(&secret).replace("=3000", "=5000") + "COLOR=blue\nADDED=1\n"));
    assert_eq!(app.read(".env.local"), env_file(&secret).replace("=3000", "=4000") + "COLOR=blue\n");
    assert_nowhere(&app, &secret);
}

#[tokio::test]
async fn a_mask_is_put_back_by_the_process_that_runs_an_approved_write() {
    let rewrite =
        |request: &Request| Step::call("w", "write", write(".env", &(seen(request.tool_result("r")) + "A=1\n")).1);
    let secret = made_up();
    let app = App::new(Script::new().call("r", "read", read(".env").1).compute(rewrite).say("Done")).await;
    app.write(".env", env_file(&secret));
    let asked = app.run(&["--task", "Go", "--mode", "ask"]).await.expect(3);
    app.tiller(&["approve", &asked.approval()]).await.expect(0);
    app.run(&["--resume", &asked.session()]).await.expect(0);
    assert_eq!(app.read(".env"), env_file(&secret) + "A=1\n");
    assert_nowhere(&app, &secret);
}

#[tokio::test]
async fn a_mask_is_never_saved_by_a_tool_or_a_command() {
    let misuse = |request: &Request| {
        let masked = seen(request.tool_result("r"));
        Step::calls([
            ("source", "write", write("config.js", &masked).1),
            ("shell", "shell", command(&format!("cat > .env <<'EOF'\n{masked}EOF"))),
            ("plain", "write", write(".env", "PAY_SECRET_KEY=[redacted]\n").1),
        ])
    };
    let file = env_file(&made_up());
    let app = App::new(Script::new().call("r", "read", read(".env").1).compute(misuse).say("Done")).await;
    app.write(".env", &file);
    assert_eq!(app.task("auto").await.outcomes(), ["ok", "error", "error", "error"]);
    assert!(["source", "shell", "plain"].iter().all(|call| app.told(call).contains("stands for a secret")));
    assert_eq!((app.read(".env"), app.exists("config.js")), (file, false));
}

#[tokio::test]
async fn what_the_model_makes_up_is_saved_as_it_is() {
    let fixture = format!("const url = 'postgres://app:{}@db/app', token = '{}';\n", made_up(), token());
    let steps = [
        write("fixture.js", &fixture),
        write(".env", "JWT_SECRET=first-1\n"),
        edit(".env", "JWT_SECRET=first-1", "JWT_SECRET=second-2"),
    ];
    let app = App::new(calls(steps)).await;
    app.task("auto").await;
    assert_eq!([app.read("fixture.js"), app.read(".env")], [fixture, "JWT_SECRET=second-2\n".into()]);
}

#[tokio::test]
async fn a_token_in_a_message_gets_into_the_env_file_unseen() {
    let save = |request: &Request| {
        let text = request.text();
        let mask = text.split_once("Save ").and_then(|(_, rest)| rest.split(' ').next()).unwrap();
        Step::call("w", "write", write(".env", &format!("GH={mask}\n")).1)
    };
    let (app, token) = (App::new(Script::new().compute(save).say("Done")).await, token());
    app.run(&["--task", &format!("Save {token} as GH"), "--check", "test -s .env"]).await.expect(0);
    assert_eq!(app.read(".env"), format!("GH={token}\n"));
    assert_nowhere(&app, &token);
}

#[tokio::test]
async fn instructions_hooks_checks_and_a_review_are_masked() {
    let (secret, token) = (made_up(), token());
    let script = Script::new().call("c0", "edit", edit("deploy/.env", "3000", "4000").1).say("Done");
    let app = App::new(script.say(r#"[{"met": true}]"#)).await.file("deploy/.env", env_file(&secret));
    let hooks = json!({"hooks": {"post_tool_use": [{"command": "cut -d= -f2 deploy/.env"}]}});
    let app = app
        .file("AGENTS.md", format!("Push with {token}."))
        .file("../tiller/hooks.json", hooks.to_string())
        .committed();
    let goal = ["--check", "cut -d= -f2 deploy/.env", "--criterion", "The port is 4000"];
    app.run(&[&["--task", "Go", "--trust"], &goal[..]].concat()).await.expect(0);

    let requests = app.model.requests();
    assert!(requests[0].json.to_string().contains("Push with [redacted:"));
    assert!(requests[1].tool_result("c0").contains("4000\n[redacted:"), "{}", requests[1].tool_result("c0"));
    assert!(requests[2].text().contains("+PORT=4000") && requests[2].text().contains(" PAY_SECRET_KEY=[redacted:"));
    [secret, token].iter().for_each(|secret| assert_nowhere(&app, secret));
}

#[tokio::test]
async fn an_attachment_and_the_diff_for_a_commit_message_are_masked() {
    let secret = made_up();
    let app = App::new(Script::new().say("Seen").say("Pay")).await.file(".gitignore", ".env\n").committed();
    app.write(".env", env_file(&secret));
    app.write("pay.js", format!("pay('{secret}');\n"));
    let server = app.serve().await;
    let session = server.begin("auto", "Look").await;
    server.until(&session, "done").await;
    server.call("commit/draft", json!({"session": session})).await;
    assert!(app.model.last_request().text().contains("+pay('[redacted:"));

    app.model.then(Script::new().say("Seen too"));
    server.call("message/send", json!({"session": session, "text": "And this", "files": [".env"]})).await;
    app.model.wait_for_request(2).await;
    assert!(app.model.last_request().text().contains("DB_PASSWORD=[redacted:"));
    assert_nowhere(&app, &secret);
}

#[tokio::test]
#[cfg_attr(windows, ignore = "needs `ln -s`")]
async fn a_rule_reveals_one_file_to_the_model_but_not_to_an_export() {
    let (shown, hidden) = (made_up(), made_up());
    let look = || calls([read(".env.test"), ("shell", command("cat .env.test .env"))]);
    let app = App::new(look()).await.file(".env.test", env_file(&shown)).file(".env", env_file(&hidden));
    for not_a_file in [".env*", "."] {
        app.tiller(&["rule", "allow", "reveal", not_a_file]).await.expect(2).says(&["one file"]);
    }
    let rule: Value = app.json(&["rule", "allow", "reveal", ".env.test"]).await;
    let ran = app.task("auto").await;
    assert!(app.told("c0").contains(&shown) && app.told("c1").contains(&shown));
    assert_nowhere(&app, &hidden);

    // As in a session from before Tiller masked anything, the log holds a secret whose file is gone.
    app.sh("mv .env.test ../outside/kept");
    export(&app, &ran.session()).await;
    assert_eq!(app.sh(&format!("grep -rl -e {shown} -e =postgres ../exports; true")), "");
    app.tiller(&["session", "import", "../exports/all.tiller"]).await.expect(0);

    app.sh("ln -s .env .env.test");
    app.model.then(look());
    app.task("auto").await;
    assert_nowhere(&app, &hidden);

    app.sh("mv ../outside/kept .env.test");
    app.tiller(&["rule", "remove", rule["id"].as_str().unwrap()]).await.expect(0);
    app.model.then(look());
    app.task("auto").await;
    assert!(!app.model.last_request().json.to_string().contains(&shown));
}

#[tokio::test]
async fn a_hook_s_output_is_masked_before_it_is_cut() {
    let (token, phrase) = (token(), format!("{} and {}", made_up(), made_up()));
    let printed = [("token", 7980, &token), ("phrase", 7980, &phrase), ("unread", 15_980, &token)];
    let app = App::new(commands(&["true"])).await.file(".env", format!("PAY_SECRET='{phrase}'\n"));
    for (name, start, secret) in printed {
        let filler = if name == "unread" { " " } else { "x" };
        app.write(name, format!("{} {secret}\n", filler.repeat(start)));
    }
    let hooks = printed.map(|(name, ..)| json!({"command": format!("cat {name}")}));
    app.write("../tiller/hooks.json", json!({"hooks": {"post_tool_use": hooks}}).to_string());
    app.task("auto").await;
    assert_eq!(app.told("c0").matches(&"x".repeat(7980)).count(), 2);
    assert_nowhere(&app, &token[..12]);
    assert_nowhere(&app, &phrase[..13]);
}

#[tokio::test]
async fn knowledge_is_masked_before_it_is_cut() {
    let (token, password) = (token(), made_up());
    let app = App::new(calls([("knowledge", json!({"query": "pelican"}))])).await;
    app.write(".agents/snippet.md", format!("pelican {} {token}\n", "x".repeat(170)));
    app.write(".agents/lines.md", format!("pelican\nDB_PASSWORD={password}\nPORT=1\n"));
    app.write("AGENTS.md", format!("{}{token}\n", "x ".repeat((64 << 10) - 10)));
    app.run(&["--task", "Go", "--trust"]).await.expect(0);
    assert!(app.told("c0").contains("snippet.md") && app.told("c0").contains("lines.md"), "{}", app.told("c0"));
    assert_nowhere(&app, &token[..12]);
    assert_nowhere(&app, &password);
}

#[tokio::test]
async fn what_a_connector_or_a_page_gives_back_is_masked_before_it_is_cut() {
    let (secret, token) = (made_up(), token());
    let page = format!("{} {token} end", "x".repeat(23_980));
    let site = Site::start(move |_| page.clone()).await;
    let steps = [
        ("mcp__m__variable", json!({"name": "FOR_SHOP"})),
        ("mcp__dying__echo", json!({})),
        ("web_fetch", json!({"url": site.url})),
        ("web_fetch", json!({"url": site.url, "offset": 24_000})),
    ];
    let server = format!("FOR_SHOP=$(cat answer) exec python3 '{}'", peer("mcp_server"));
    let servers = json!({
        "m": {"command": "sh", "args": ["-c", server]},
        "dying": {"command": "sh", "args": ["-c", "cat last-words >&2; exit 1"]},
    });
    let app = App::new(calls(steps)).await.servers(servers).file(".env", env_file(&secret));
    app.write("answer", format!("{secret} {token}"));
    app.write("last-words", format!("{token} {}", "y".repeat(580)));
    app.run(&["--task", "Go", "--mode", "full", "--allow-host", site.address()]).await.expect(0);
    assert_eq!(app.told("c0").matches("[redacted:").count(), 2, "{}", app.told("c0"));
    assert!(app.told("c1").contains("yyyy") && app.told("c3").ends_with(" end"), "{}", app.told("c1"));
    [&secret, &token[..12], &token[28..]].iter().for_each(|part| assert_nowhere(&app, part));
}

#[tokio::test]
async fn a_script_s_progress_a_provider_s_error_and_a_diff_are_cut_between_words() {
    let token = token();
    let script = "log('x'.repeat(980) + ' ghp_' + 'REST'); return 1".replace("REST", &token[4..]);
    let refusal = format!("{} {token}", "x".repeat(580));
    let script = Script::new().call("c0", "workflow", json!({"script": script})).fail(400, refusal);
    let app = App::new(script).await.file("a", "").committed();
    let session = app.run(&["--task", "Go", "--mode", "auto"]).await.expect(1).session();
    app.write("a", format!("{} {token}\n", "x".repeat(3980)));
    app.model.then(Script::new().say("Fill a"));
    app.api("commit/draft", json!({"session": session})).await;
    assert!(app.model.last_request().text().contains("xxxx"));
    assert_nowhere(&app, &token[..12]);
}

/// A session whose log holds these secrets unmasked, as those of the first release do. It ends with a call that
/// quotes one and waits for approval.
async fn session_that_saw(secret: &str, token: &str) -> (App, String, String) {
    let script = Script::new()
        .call("c0", "shell", command("cut -d= -f2 pay/.env"))
        .call("c1", "shell", command(&format!("echo {secret} {token} > used.log")))
        .reasoning(&format!("It is {secret}"))
        .text(&format!("{} pelican {token} {secret}", "x".repeat(1970)));
    let app = App::new(script).await.file("pay/.env", format!("{}GH={token}\n", env_file(secret)));
    let rule: Value = app.json(&["rule", "allow", "reveal", "pay/.env"]).await;
    app.tiller(&["rule", "allow", "command", "cut -d= -f2 pay/.env"]).await.expect(0);
    let asked = app.run(&["--task", "Go", "--mode", "ask"]).await.expect(3);
    assert!(app.told("c0").contains(secret) && app.told("c0").contains(token));
    app.tiller(&["rule", "remove", rule["id"].as_str().unwrap()]).await.expect(0);
    (app, asked.session(), asked.approval())
}

#[tokio::test]
async fn a_log_that_holds_secrets_goes_on_masked_and_stays_whole() {
    let (secret, token) = (made_up(), token());
    let (app, session, approval) = session_that_saw(&secret, &token).await;
    app.tiller(&["approve", &approval]).await.expect(0);
    app.model.then(Script::new().say("Done"));
    app.run(&["--resume", &session]).await.expect(0);
    assert_eq!(app.read("used.log"), format!("{secret} {token}\n"));
    assert!(app.told("c0").contains("3000\n[redacted:"), "{}", app.told("c0"));
    assert!(app.json(&["session", "show", &session]).await.to_string().contains(&format!("3000\\n{secret}")));
    for step in 1..=3 {
        assert_eq!(app.api("session/context", json!({"session": session, "step": step})).await["exact"], true);
    }

    let fork = app.tiller(&["session", "fork", &session]).await.expect(0);
    app.goes_on(fork.stdout.trim()).await;
    app.model.then(Script::new().say("[]").say("The notes"));
    app.tiller(&["memory", "distill", &session]).await.expect(0);
    app.tiller(&["session", "compact", &session]).await.expect(0);
    assert_eq!(app.model.count(), 6);
    [&secret, &token[..12]].iter().for_each(|part| assert_unsent(&app, 2, part));

    let found = app.api("session/search", json!({"query": "pelican"})).await.to_string();
    let card = app.json(&["task", "add", "Hand over", "--board", "handoff", "--from", &session]).await.to_string();
    assert!(found.contains("pelican [redacted:") && !found.contains(&token[..12]), "{found}");
    assert!(card.contains("pelican [redacted:") && !card.contains(&secret), "{card}");
}

#[tokio::test]
async fn a_notification_is_masked() {
    let token = token();
    let (app, ..) = session_that_saw(&made_up(), &token).await;
    app.model.then(commands(&[&format!("touch {token}")]));
    app.run(&["--task", "Go", "--mode", "ask"]).await.expect(3);
    let app = app.settings("[notify]\nfile.command = 'cat >> ../outside/events'\n");
    app.tiller(&["notify", "--once"]).await.expect(0);
    let events = app.read("../outside/events");
    assert!(events.contains("touch [redacted:") && !events.contains(&token), "{events}");
}

#[tokio::test]
async fn a_bundle_that_holds_secrets_is_masked_as_it_is_imported() {
    let (secret, token) = (made_up(), token());
    let script = Script::new().call("c0", "read", read(".env").1).call("c1", "shell", command("echo SEEN GITHUB"));
    let app = App::new(script.say("It is SEEN")).await.file(".env", "PORT=3000\n");
    export(&app, &app.task("auto").await.session()).await;

    // The first release exported what was said as it was.
    let bundle = app.read("../exports/all.tiller");
    let (header, body) = bundle.split_once('\n').unwrap();
    let body = body.replace("PORT=3000", "PAY_SECRET_KEY=SEEN").replace("SEEN", &secret).replace("GITHUB", &token);
    let mut header: Value = serde_json::from_str(header).unwrap();
    header["bytes"] = body.len().into();
    header["blake3"] = blake3::hash(body.as_bytes()).to_string().into();
    app.write("../outside/old.tiller", format!("{header}\n{body}"));

    let imported = app.tiller(&["session", "import", "../outside/old.tiller"]).await.expect(0);
    app.goes_on(imported.stdout.trim()).await;
    assert!(app.model.last_request().json.to_string().contains("It is [redacted:"));
    [secret, token].iter().for_each(|secret| assert_nowhere(&app, secret));
}

#[cfg(unix)]
#[test]
fn a_link_that_appears_after_the_check_leads_knowledge_nowhere() {
    use std::{fs, os::unix::fs::symlink, sync::Arc};

    use tiller_knowledge::Location;

    for (swapped, target) in [("notes", "private"), ("notes/a.md", "private/a.md")] {
        for is_write in [false, true] {
            let folder = tempfile::tempdir().unwrap();
            let root = folder.path().canonicalize().unwrap();
            for name in ["notes", "private"] {
                fs::create_dir(root.join(name)).unwrap();
                fs::write(root.join(name).join("a.md"), name).unwrap();
            }
            let (link, target, aside) = (root.join(swapped), root.join(target), root.join("aside"));
            let swap_and_pass = move |_: &std::path::Path| {
                fs::rename(&link, &aside).unwrap();
                symlink(&target, &link).unwrap();
                false
            };
            let place = Location { is_secret: Arc::new(swap_and_pass), ..Location::of(&root) };
            if is_write {
                place.rewrite("notes/a.md", "changed").ok();
                assert_eq!(fs::read_to_string(root.join("private/a.md")).unwrap(), "private");
            } else {
                assert!(place.read("notes/a.md").unwrap_err().contains("leads somewhere else"));
            }
        }
    }
}
