//! Secrets in files stay on the machine. Every secret here is made up as the test runs.

use serde_json::{Value, json};
use tiller_tests::{
    App,
    model::{Request, Script, Step},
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
fn assert_nowhere(app: &App, secret: &str) {
    for request in app.model.requests() {
        assert!(!request.json.to_string().contains(secret), "{}", request.json);
    }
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
