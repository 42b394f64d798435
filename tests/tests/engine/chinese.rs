//! The command line in Simplified Chinese.

use std::collections::BTreeSet;

use serde_json::Value;
use tiller_tests::{App, model::Script, source};

use crate::commands;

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
    let app = App::new(Script::new()).await.env("LC_MESSAGES", "zh_CN.UTF-8");
    let cases: [(&[&str], &[&str]); 8] = [
        (&["sesion"], &["无法识别命令 'sesion'", "提示", "session"]),
        (&["run", "--tusk", "Go"], &["无法识别参数 '--tusk'", "--task"]),
        (&["run", "--task"], &["'--task <TEXT>' 需要一个值"]),
        (&["run", "--task", "a", "--task", "b"], &["不能多次使用"]),
        (&["run", "--task", "a", "--stdin"], &["'--stdin'", "同时使用"]),
        (&["run", "--task", "a", "--format", "Usage:"], &["'Usage:' 不是", "text, jsonl"]),
        (&["run", "--task", "a", "--max-usd", "1,5"], &["'1,5' 不是", "逗号有歧义"]),
        (&["session"], &["用法：tiller session", "命令:"]),
    ];
    for (arguments, expected) in cases {
        app.tiller(arguments).await.expect(2).says(expected);
    }
    let help = app.tiller(&["--help"]).await.expect(0).stdout;
    assert!(["用法：tiller", "目标与任务:", "打印版本", "退出状态"].iter().all(|part| help.contains(part)), "{help}");
}

#[tokio::test]
async fn help_errors_and_requests_follow_the_locale_and_a_command_stays_as_it_is() {
    let line = "echo The person denied it.";
    let app = App::new(commands(&[line])).await.env("LC_MESSAGES", "zh_CN.UTF-8");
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
    let app = App::new(Script::new()).await.env("LC_MESSAGES", "zh_CN.UTF-8");
    app.write("a.md", "---\nname: a\ndenied_tool: shell\n---\nWork.");
    app.tiller(&["agent", "validate", "a.md"]).await.expect(2).says(&["第 3 行", "可能应为 `denied_tools`"]);
    let app = app.settings("[sandbox]\nsecret_path = []");
    app.tiller(&["session", "list"]).await.expect(2).says(&["第 2 行", "可能应为 `secret_paths`"]);
}
