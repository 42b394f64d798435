//! The command line in Simplified Chinese.

use std::collections::BTreeSet;

use serde_json::{Map, Value};
use tiller_tests::{App, model::Script, source};

use crate::commands;

fn catalog(path: &str) -> Map<String, Value> {
    serde_json::from_str(&std::fs::read_to_string(source(path)).unwrap()).unwrap()
}

fn summaries(described: &Value) -> Vec<String> {
    let parts = ["arguments", "flags", "commands"].iter().filter_map(|key| described[key].as_array()).flatten();
    parts.flat_map(summaries).chain(described["summary"].as_str().map(String::from)).collect()
}

#[tokio::test]
async fn every_line_of_help_has_its_translation() {
    let help = catalog("crates/cli/locales/help.zh.json");
    let all = summaries(&App::new(Script::new()).await.json(&["help"]).await);
    let missing: BTreeSet<_> = all.iter().filter(|summary| !help.contains_key(*summary)).collect();
    assert!(all.len() > 300 && missing.is_empty(), "crates/cli/locales/help.zh.json lacks {missing:#?}");
}

#[tokio::test]
async fn every_error_and_note_of_the_command_has_its_translation() {
    let known = [catalog("crates/cli/locales/messages.zh.json"), catalog("crates/cli/locales/engine.zh.json")];
    let code =
        App::new(Script::new()).await.sh(&format!("find '{}' -name '*.rs' | xargs cat", source("crates/cli/src")));
    let literal = |after: &str| {
        let inner =
            ["format!(", "&format!(", "format_args!("].iter().find_map(|it| after.trim_start().strip_prefix(it));
        let (text, _) = inner.unwrap_or(after).trim_start().strip_prefix('"')?.split_once('"')?;
        Some(text.replace("\\n", "\n").trim().to_owned())
    };
    let calls = ["note(", "say(", "bad_input(", "not_found(", "conflict("];
    let said: Vec<_> = calls.iter().flat_map(|call| code.split(call).skip(1)).filter_map(literal).collect();
    let has_words = |text: &&String| text.split(' ').any(|word| word.chars().all(char::is_alphabetic));
    let missing: Vec<_> =
        said.iter().filter(has_words).filter(|it| !known.iter().any(|all| all.contains_key(*it))).collect();
    assert!(said.len() > 40 && missing.is_empty(), "crates/cli/locales/messages.zh.json lacks {missing:#?}");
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
