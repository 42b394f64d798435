//! `glob` and `grep`: what they find, and what they say of the rest.

use serde_json::{Value, json};
use tiller_tests::App;

use crate::calls;

fn grep(input: Value) -> (&'static str, Value) {
    ("grep", input)
}

fn glob(pattern: &str) -> (&'static str, Value) {
    ("glob", json!({"pattern": pattern}))
}

#[tokio::test]
async fn grep_has_a_file_filter_context_lines_and_a_form_with_files_only() {
    let steps = [
        grep(json!({"pattern": "tide", "glob": "*.{rs,md}", "files_only": true})),
        grep(json!({"pattern": "tide", "glob": "*.rs", "context": 1})),
        grep(json!({"pattern": "tide", "glob": "!src", "files_only": true})),
        grep(json!({"pattern": "tide", "path": "src", "glob": "src/deep/*.rs"})),
        grep(json!({"pattern": "tide", "glob": "*.go"})),
        grep(json!({"pattern": "tide", "context": 5000})),
        glob("src/*.rs"),
        glob("deep"),
        glob("lib/*.rs"),
    ];
    let app = App::new(calls(steps)).await.file("src/a.rs", "1\ntide\n3\n4\n5\ntide\n").file("src/deep/b.rs", "tide\n");
    let app = app.file("c.md", "tide\n").file("d.txt", "tide\n");
    app.task("plan").await;
    assert_eq!(app.told("c0"), "c.md\nsrc/a.rs\nsrc/deep/b.rs");
    let with_context = "src/a.rs-1-1\nsrc/a.rs:2:tide\nsrc/a.rs-3-3\n--\nsrc/a.rs-5-5\nsrc/a.rs:6:tide\n--\n";
    assert_eq!(app.told("c1"), format!("{with_context}src/deep/b.rs:1:tide"));
    assert_eq!(app.told("c2"), "c.md\nd.txt");
    assert_eq!(app.told("c3"), "src/deep/b.rs:1:tide");
    assert_eq!(app.told("c4"), "No matches.\n[No file fits `glob`.]");
    assert!(app.told("c5").contains("`context` is at most 100"));
    assert_eq!(app.told("c6"), "src/a.rs");
    assert_eq!(app.told("c7"), "No matches.\n[Only files match, and these are folders: src/deep/]");
    assert_eq!(app.told("c8"), "No matches.\n[lib does not exist.]");
}

#[tokio::test]
async fn only_gits_own_rules_hide_a_file_from_searches_and_from_the_picker() {
    let app = App::new(calls([grep(json!({"pattern": "tide", "files_only": true})), glob("*.txt")])).await;
    let app = ["kept.txt", "tracked.txt"].iter().fold(app, |app, name| app.file(name, "tide\n")).committed();
    let app = app.file("../.gitignore", "*\n").file(".ignore", "kept.txt\n").file(".gitignore", "tracked.txt\n");
    let app = app.file("../user/.config/git/ignore", "global.txt\n").file("global.txt", "tide\n");
    app.task("plan").await;
    let found = "kept.txt\ntracked.txt\n[Skipped, as git ignores them (give one as `path` to search it): global.txt]";
    assert_eq!([app.told("c0"), app.told("c1")], [found, found]);
    let picked = app.api("file/search", json!({"workspace": app.workspace(), "query": "txt"})).await;
    assert_eq!(picked, json!(["kept.txt", "tracked.txt"]));
}

#[tokio::test]
#[cfg_attr(windows, ignore = "needs `ln -s`")]
async fn a_search_names_what_it_skipped_and_what_tools_made_only_if_it_finds_nothing() {
    let steps = [
        grep(json!({"pattern": "tide"})),
        grep(json!({"pattern": "ebb"})),
        grep(json!({"pattern": "ebb", "path": "node_modules"})),
        glob("node_modules/**/*.js"),
        grep(json!({"pattern": "tide", "glob": "*.txt"})),
        ("workflow", json!({"script": "return await tool('glob', {pattern: '*.txt'})"})),
    ];
    let app = App::new(calls(steps)).await.settings("[sandbox]\nsecret_paths = ['*.vault']");
    let app = app.file(".gitignore", "node_modules\ndist\n").file("a.txt", "tide\n").file("dist/out.js", "tide\n");
    let app = app.file("node_modules/x/dist/x.js", "ebb\n").file("data.bin", "tide\0").file("logo.png", "\0");
    let app = app.file("keys.vault", "tide\n").file("paper.pdf", "%PDF-1.4").file("../outside/far", "tide\n");
    app.sh("ln -s a.txt near; ln -s ../outside/far far; ln -s ../outside away");
    app.task("plan").await;
    let ignored = "[Skipped, as git ignores them (give one as `path` to search it): dist/]";
    let expected = [
        "a.txt:1:tide",
        "[Skipped, as PDFs (`read` gives their text): paper.pdf]",
        "[Skipped, as binary: data.bin]",
        ignored,
        "[Skipped, as links (give one as `path` to search it): away, far]",
        "[Skipped, as secret: keys.vault]",
    ];
    assert_eq!(app.told("c0"), expected.join("\n"));
    assert!(app.told("c1").starts_with("No matches.") && app.told("c1").contains("dist/, node_modules/]"));
    assert_eq!(app.told("c2"), "node_modules/x/dist/x.js:1:ebb");
    assert_eq!(app.told("c3"), "node_modules/x/dist/x.js");
    assert!(app.told("c4").contains(ignored) && !app.told("c4").contains("data.bin"));
    assert_eq!(app.told("c5"), "a.txt");
}

#[tokio::test]
async fn a_long_line_shows_what_matched_and_a_long_result_says_how_much_is_missing() {
    let steps = [
        grep(json!({"pattern": "needle"})),
        grep(json!({"pattern": "^short"})),
        grep(json!({"pattern": "^wide", "context": 2})),
        grep(json!({"pattern": "late"})),
    ];
    let app = App::new(calls(steps)).await.file("min.js", format!("{0} needle {0}\n", "é".repeat(10_000)));
    let app = app.file("short", "short\n".repeat(400)).file("wide", format!("wide {}\n", "x ".repeat(140)).repeat(200));
    let app = app.file("log", format!("{}\0\nlate\n", "early\n".repeat(2000)));
    app.task("plan").await;
    let line = app.told("c0");
    assert!(line.starts_with("min.js:1:[line cut: 19") && line.contains("é needle é") && line.len() < 400, "{line}");
    assert!(app.told("c1").ends_with("short:300:short\n[At least 100 more. Narrow the pattern or the path.]"));
    let wide = app.told("c2");
    assert!(wide.len() < 30_000 && wide.contains(&format!("[At least {} more.", 201 - wide.lines().count())));
    assert_eq!(app.told("c3"), "log:2002:late");
}

#[tokio::test]
async fn a_notebooks_pictures_match_nothing() {
    let picture = json!({"output_type": "display_data", "metadata": {}, "data": {"image/png": "AAplotAA".repeat(99)}});
    let cell = json!({"cell_type": "code", "metadata": {}, "source": ["plot(x)"], "outputs": [picture]});
    let book = json!({"nbformat": 4, "nbformat_minor": 4, "metadata": {}, "cells": [cell]});
    let app = App::new(calls([grep(json!({"pattern": "plot"}))])).await.file("a.ipynb", format!("{book:#}"));
    app.task("plan").await;
    let told = app.told("c0");
    let [found, note] = told.lines().collect::<Vec<_>>()[..] else { panic!("{told}") };
    assert!(found.contains("plot(x)") && note.contains("without their pictures"));
}
