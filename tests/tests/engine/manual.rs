//! The examples of the README and of `docs`.

use serde_json::json;
use tiller_tests::{
    App, Running, binary,
    model::{Script, Step},
    source,
};

use crate::{
    board::{place, project},
    subagents::family,
};

/// These need no file, id or server of the reader's, so they are run. Any other is only parsed.
const SELF_CONTAINED: &[&str] = &[
    "agent list",
    "api session/list",
    "audit",
    "export-anchor",
    "inbox",
    "init",
    "knowledge lint",
    "knowledge search \"",
    "memory add \"Releases",
    "memory list",
    "module list",
    "query",
    "rollback",
    "rule",
    "schedule next",
    "trust",
    "update",
];

/// Each block of this language, with its page's name.
fn examples(language: &str) -> Vec<(String, String)> {
    let pages =
        std::fs::read_dir(source("docs")).unwrap().map(|it| it.unwrap().path()).chain([source("README.md").into()]);
    let mut pages: Vec<_> = pages.filter(|path| path.extension().is_some_and(|it| it == "md")).collect();
    pages.sort();
    let blocks = |page: &std::path::PathBuf| {
        let (name, text) =
            (page.file_stem().unwrap().to_string_lossy().to_string(), std::fs::read_to_string(page).unwrap());
        let opening = format!("```{language}\n");
        let starts = text.split(&opening).skip(1);
        starts.map(|rest| (name.clone(), rest.split("```").next().unwrap().replace("\\\n", ""))).collect::<Vec<_>>()
    };
    pages.iter().flat_map(blocks).collect()
}

fn example(page: &str, language: &str) -> String {
    examples(language).into_iter().find(|(name, _)| name == page).unwrap().1
}

async fn shell(app: &App, script: &str) -> tiller_tests::Ran {
    let script = format!("tiller() {{ '{}' \"$@\" $EXTRA; }}\n{script}", binary("tiller").display());
    Running::start(app.program("sh").args(["-c", &script])).wait().await
}

#[tokio::test]
async fn every_command_is_understood_and_those_that_need_nothing_succeed() {
    let (app, mut count) = (App::new(Script::new()).await.committed(), 0);
    for (page, block) in examples("sh") {
        for rest in block.lines().filter_map(|line| line.strip_prefix("tiller ")) {
            let is_run = SELF_CONTAINED.iter().any(|start| rest.starts_with(start));
            let command = rest.split(" < ").next().unwrap().split(" | ").next().unwrap();
            let ran =
                shell(&app, &format!("id=ID EXTRA={}; tiller {command}", if is_run { "" } else { "--help" })).await;
            assert_eq!(ran.status, Some(0), "{page}: tiller {rest}\n{}", ran.stderr);
            count += 1;
        }
    }
    assert!(count > 80, "only {count} examples were found");
}

#[tokio::test]
async fn every_piece_of_settings_loads() {
    for (page, block) in examples("toml") {
        let ran = App::new(Script::new()).await.settings(&block).tiller(&["api", "settings/get"]).await;
        assert_eq!(ran.status, Some(0), "{page}: {}", ran.stderr);
    }
}

#[tokio::test]
async fn the_agent_the_rule_and_the_workflow_work() {
    let script = example("workflows", "js");
    let parent = move |_: &_, results| match results {
        0 => Step::call("w", "workflow", json!({"script": script})),
        _ => Step::say("Done"),
    };
    let app = App::new(family(parent, |_, _| Step::say("Sound"))).await.file("src/a.rs", "").file("src/b.rs", "");
    let app = app
        .file("agent.md", example("subagents", "markdown"))
        .file(".agents/rule.md", example("knowledge", "markdown"));
    app.tiller(&["agent", "validate", "agent.md"]).await.expect(0);
    assert_eq!(app.json(&["knowledge", "list"]).await.to_string().matches("db/**/*.sql").count(), 1);
    app.task("auto").await;
    assert_eq!(app.told("w"), "Sound\nSound");
}

#[tokio::test]
#[cfg_attr(windows, ignore = "needs the sandbox")]
async fn the_boards_example_ends_at_the_review() {
    let app = project(|_| Step::say("Done")).await;
    let ran = shell(&app, &format!("{}echo $id", example("board", "sh").replace("cargo test", "true"))).await.expect(0);
    assert_eq!(place(&app, ran.stdout.lines().last().unwrap()).await, "waiting in Review");
}
