use serde_json::json;
use tiller_tests::{
    App,
    model::{Request, Script, Step},
    text,
};

use crate::{calls, command, commands};

const NOISY: &str = r"seq -f 'ok %g' 9000; printf '\033[31mFAIL\033[0m needle\n'; seq -f 'ok %g' 9000; exit 1";

/// The path that the mark of a cut names.
fn file_named_in(result: &str) -> String {
    result.split(" of `").nth(1).and_then(|rest| rest.split('`').next()).expect(result).into()
}

fn kept_file(request: &Request) -> String {
    file_named_in(request.tool_result("c0"))
}

#[tokio::test]
#[cfg_attr(windows, ignore = "needs the sandbox")]
async fn a_failure_in_the_middle_of_long_output_is_found_in_its_file() {
    for mode in ["plan", "auto", "full"] {
        let script = Script::new().call("c0", "shell", command(NOISY)).compute(|request| {
            let path = kept_file(request);
            Step::calls([
                ("grep", "grep", json!({"pattern": "FAIL", "path": path})),
                ("read", "read", json!({"path": path, "offset": 9001, "limit": 1})),
                ("shell", "shell", command(&format!("grep -n FAIL '{path}'"))),
            ])
        });
        let app = App::new(script.say("Found")).await;
        let ran = app.task(mode).await.expect(0);

        let told = app.told("c0");
        assert!(told.len() <= 30_000 && told.ends_with("ok 9000\n[Exit status 1.]") && !told.contains("needle"));
        assert!(told.contains("\nok 1888\n[") && told.contains("[Lines 1889 to "), "{told}");
        assert!(app.told("grep").ends_with(":9001:FAIL needle"), "{}", app.told("grep"));
        assert!(app.told("read").starts_with("9001\tFAIL needle\n"));
        assert_eq!(app.told("shell"), "9001:FAIL needle\n");

        let name = text(&ran.all("tool_finished")[0]["full_output"]);
        let found = app.api("output/read", json!({"name": name, "containing": "fail"})).await;
        assert_eq!(found["lines"], json!([{"number": 9001, "text": "FAIL needle"}]));
        let page = app.api("output/read", json!({"name": name, "from": 501})).await;
        assert_eq!([&page["lines"][0]["text"], &page["next"]], [&json!("ok 501"), &json!(1001)]);
    }
}

#[tokio::test]
#[cfg_attr(windows, ignore = "needs the sandbox")]
async fn a_kept_file_holds_no_secret_and_opens_no_other_part_of_the_home() {
    const KEY: &str = "sk-0123456789abcdef";
    let app = App::new(commands(&["seq 20000; cat ../outside/leaked; seq 20000"])).await;
    let app = app.file("../outside/leaked", format!("{KEY}\n")).env("OPENAI_API_KEY", KEY);
    app.task("auto").await.expect(0);
    let file = file_named_in(&app.told("c0"));
    assert!(std::fs::read_to_string(&file).unwrap().contains("\n20000\n[redacted]\n1\n"));

    // Another session opens a file whose name it was given, as a fork does, and finds none by itself.
    let folder = std::path::Path::new(&file).parent().unwrap();
    app.model.then(calls([
        ("read", json!({"path": file, "limit": 1})),
        ("read", json!({"path": folder})),
        ("grep", json!({"pattern": "1", "path": folder.parent()})),
        ("write", json!({"path": file, "content": "changed"})),
        ("shell", command(&format!("ls '{}'", folder.display()))),
    ]));
    let outcomes = app.run(&["--task", "Look", "--on-ask", "deny"]).await.outcomes();
    assert_eq!(outcomes[..3], ["ok", "denied", "denied"]);
    assert!(outcomes[3] != "ok" && outcomes[4] == "error", "{outcomes:?}");
}

#[tokio::test]
async fn colours_and_redrawn_lines_reach_no_model() {
    let line = r"for n in 1 2 3; do printf '\r\033[32m%s/3\033[0m' $n; done; echo";
    let wait = ("job", json!({"action": "wait", "job": 1}));
    let steps = [("shell", command(line)), ("shell", json!({"command": line, "background": true})), wait];
    let app = App::new(calls(steps)).await;
    app.task("auto").await;
    assert_eq!([app.told("c0"), app.told("c2")], ["3/3\n", "3/3\n[Job 1: ended with status 0.]"]);
}

#[tokio::test]
async fn output_that_is_not_utf8_is_named_as_such() {
    let app = App::new(calls([("shell", command("cat latin")), ("shell", command("echo grün"))])).await;
    let app = app.file("latin", b"gr\xfcn\n");
    app.task("auto").await;
    assert!(app.told("c0").contains("not UTF-8"), "{}", app.told("c0"));
    assert_eq!(app.told("c1"), "grün\n");
}

#[tokio::test]
async fn endless_output_leaves_the_result_and_the_log_small() {
    let endless =
        json!({"command": "while :; do yes 'é🙂' | head -n 50000 | tr -d '\\n'; touch full; done", "timeout_ms": 1});
    let until_full = ("shell", command("until test -e full; do sleep .02; done"));
    let app = App::new(calls([("shell", endless), until_full, ("job", json!({"action": "stop", "job": 1}))])).await;
    app.task("auto").await;
    let told = app.told("c2");
    assert!(told.len() <= 30_000 && told.contains("[Part of line 1 of "), "{told}");
    assert!(!told[..told.rfind('🙂').unwrap()].contains('\u{fffd}'));
    assert!(app.home().join("tiller.db").metadata().unwrap().len() < 1 << 20);
}
