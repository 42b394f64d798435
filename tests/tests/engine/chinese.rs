//! The command line in Simplified Chinese.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use tiller_tests::{App, model::Script, source};

use crate::commands;

async fn in_chinese(script: Script) -> App {
    App::new(script).await.env("LC_MESSAGES", "zh_CN.UTF-8")
}

/// The id of each line of help that a command and those under it have.
fn help_ids(command: &Value, id: &str) -> Vec<String> {
    let parts = |key: &str| command[key].as_array().into_iter().flatten();
    let name = |part: &Value| part["name"].as_str().unwrap().trim_start_matches('-').replace('_', "-");
    let arguments = parts("arguments").chain(parts("flags"));
    let own = arguments.filter(|argument| argument["common"] == false || id == "tiller");
    let described = own.filter(|argument| argument["summary"].is_string()).map(name);
    let argument_ids = described.filter(|name| name != "help" && name != "version").map(|name| format!("{id}--{name}"));
    let under = parts("commands").flat_map(|command| help_ids(command, &format!("{id}-{}", name(command))));
    [id.to_owned()].into_iter().chain(argument_ids).chain(under).collect()
}

#[tokio::test]
async fn every_line_of_help_has_its_translation_and_none_is_left_over() {
    let wanted = BTreeSet::from_iter(help_ids(&App::new(Script::new()).await.json(&["help"]).await, "tiller"));
    let catalog = std::fs::read_to_string(source("locales/zh/help.ftl")).unwrap();
    let ids = catalog.lines().filter_map(|line| Some(line.split_once(" =")?.0));
    let is_choice = |id: &str| id.matches("--").count() == 2;
    let translated: BTreeSet<_> =
        ids.filter(|id| id.starts_with("tiller") && !is_choice(id)).map(String::from).collect();
    let unpaired: Vec<_> = wanted.symmetric_difference(&translated).collect();
    assert!(
        wanted.len() > 300 && unpaired.is_empty(),
        "Add these to locales/zh/help.ftl, or delete them: {unpaired:#?}"
    );
}

#[tokio::test]
async fn a_usage_error_names_what_was_typed() {
    let app = in_chinese(Script::new()).await;
    let cases: [(&[&str], &[&str]); 9] = [
        (&["sesion"], &["无法识别命令 'sesion'", "提示", "session"]),
        (&["run", "--tusk", "Go"], &["无法识别参数 '--tusk'", "--task"]),
        (&["run", "--task"], &["'--task <TEXT>' 需要一个值"]),
        (&["run", "--task", "a", "--task", "b"], &["不能多次使用"]),
        (&["run", "--task", "a", "--stdin"], &["'--stdin'", "同时使用"]),
        (&["run", "--task", "a", "--format", "Usage:"], &["'Usage:' 不是", "text, jsonl"]),
        (&["run", "--task", "a", "--max-usd", "1,5"], &["'1,5' 不是", "逗号有歧义"]),
        (&["run", "--task", "a", "--max-steps", "many"], &["'many' 不是", "整数"]),
        (&["session"], &["用法：tiller session", "命令:"]),
    ];
    for (arguments, expected) in cases {
        app.tiller(arguments).await.expect(2).says(expected);
    }
    let help = app.tiller(&["--help"]).await.expect(0).stdout;
    assert!(["用法：tiller", "目标与任务:", "打印版本", "退出状态"].iter().all(|part| help.contains(part)), "{help}");
    let help = app.tiller(&["help", "goal", "set"]).await.expect(0).stdout;
    assert!(help.rfind("<SESSION>") < help.rfind("<OBJECTIVE>"), "{help}");
}

#[tokio::test]
#[cfg_attr(windows, ignore = "needs the sandbox")]
async fn help_errors_and_requests_follow_the_locale_and_a_command_stays_as_it_is() {
    let line = "echo The person denied it.";
    let app = in_chinese(commands(&[line])).await;
    for asked in [["run", "--help"], ["run", "-h"], ["help", "run"]] {
        let help = app.tiller(&asked).await.expect(0).stdout;
        assert!(["用法：tiller run", "--task <TEXT>", "智能体要做的事"].iter().all(|it| help.contains(it)), "{help}");
        assert!(!help.contains(" the ") && !help.contains("default:"), "{help}");
    }
    app.tiller(&["rewind"]).await.expect(2).says(&["缺少以下必需的参数", "<SESSION>"]);
    app.tiller(&["help", "Write"]).await.expect(2).says(&["没有命令 `Write`"]);
    app.tiller(&["worktree", "diff", "a b"]).await.expect(2).says(&["`a b`", "工作树"]);

    let model = ["--base-url", &app.model.base_url(), "--model", "scripted"].map(String::from);
    let run = ["run", "--task", "Go", "--mode", "ask", &model[0], &model[1], &model[2], &model[3]];
    app.tiller(&run).await.expect(3).says(&["在沙箱中运行", line, "需要人来处理", "tiller run --resume ses"]);
    assert!(app.json(&["inbox"]).await.to_string().is_ascii());
    app.env("LC_ALL", "C").tiller(&["help", "nothing"]).await.expect(2).says(&["There is no command"]);
}

#[tokio::test]
async fn a_misspelt_key_is_named_in_chinese_with_its_line() {
    let app = in_chinese(Script::new()).await;
    app.write("a.md", "---\nname: a\ndenied_tool: shell\n---\nWork.");
    app.tiller(&["agent", "validate", "a.md"]).await.expect(2).says(&["第 3 行", "可能应为 `denied_tools`"]);
    let app = app.settings("[sandbox]\nsecret_path = []");
    app.tiller(&["session", "list"]).await.expect(2).says(&["第 2 行", "可能应为 `secret_paths`"]);
}

#[tokio::test]
async fn a_file_that_is_named_like_one_of_tillers_words_keeps_its_name() {
    let app = in_chinese(Script::new().say("Done")).await;
    let session = app.task("auto").await.session();
    let input = json!({"session": session, "path": "settings", "line": 1}).to_string();
    app.tiller(&["api", "file/open", &input]).await.expect(2).says(&["settings 不是"]);
}

#[tokio::test]
async fn what_a_hook_prints_is_never_translated() {
    let app = in_chinese(Script::new().say("Done")).await;
    let hook = "echo 'Cannot find module: lint-staged.' >&2; exit 1";
    app.write("../tiller/hooks.json", json!({"hooks": {"session_start": {"command": hook}}}).to_string());
    let session = app.task("auto").await.session();
    let shown = app.tiller(&["session", "show", &session]).await.expect(0).stdout;
    let (_, after_command) = shown.split_once("exit 1").unwrap();
    assert!(shown.contains("钩子") && after_command.contains("Cannot find module: lint-staged."), "{shown}");
}

#[tokio::test]
async fn a_stopped_loop_is_told_in_chinese_and_is_a_string_in_json() {
    let app = in_chinese(Script::new().call("c", "glob", json!({"pattern": "*.rs"})).forever()).await;
    let ran = app.run(&["--task", "Go"]).await.expect(1).says(&["循环"]);
    assert!(!ran.stderr.contains("Stopped a loop"), "{}", ran.stderr);
    assert!(ran.last()["error"]["message"].as_str().unwrap().starts_with("Stopped a loop"));
}

#[tokio::test]
async fn notices_about_knowledge_are_translated_from_the_log() {
    let app = in_chinese(Script::new().say("Done")).await;
    app.write(".agents/rules/long.md", "A rule. ".repeat(10_000));
    app.write(".agents/notes/broken.md", "---\ntitle: [\n---\nText");
    let ran = app.run(&["--task", "Go", "--trust"]).await.expect(0);
    let notices = json!(ran.all("notice")).to_string();
    assert!(notices.contains("The rules are over 64 KB") && notices.contains("Some knowledge could not"), "{notices}");
    let shown = app.tiller(&["session", "show", &ran.session()]).await.expect(0).stdout;
    assert!(["64 KB", "long.md", "broken.md"].iter().all(|part| shown.contains(part)), "{shown}");
    assert!(!shown.contains("The rules") && !shown.contains("Some knowledge"), "{shown}");
}

#[tokio::test]
async fn a_model_that_gives_no_memories_is_reported_in_chinese() {
    let app = in_chinese(Script::new().say("Done").say("I would rather not.")).await;
    let session = app.task("auto").await.session();
    let ran = app.tiller(&["memory", "distill", &session]).await.expect(1).says(&["记忆", "`fast`"]);
    assert!(!ran.stderr.contains("The model"), "{}", ran.stderr);
}
