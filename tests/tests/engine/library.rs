//! `tiller knowledge`: the layouts, search, lint and editing.

use serde_json::{Value, json};
use tiller_tests::{App, eventually, model::Script, text};

pub fn note(fields: &str, body: &str) -> String {
    format!("---\ntype: note\n{fields}\n---\n{body}\n")
}

pub fn each(list: &Value, field: &str) -> Vec<String> {
    list.as_array().expect("a list").iter().map(|item| text(&item[field])).collect()
}

async fn found(app: &App, query: &str) -> Vec<String> {
    each(&app.json(&["knowledge", "search", query]).await, "path")
}

/// Each finding as `path rule severity`.
async fn lint(app: &App, status: i32) -> Vec<String> {
    let findings: Value =
        serde_json::from_str(&app.tiller(&["knowledge", "lint", "--json"]).await.expect(status).stdout).unwrap();
    let line = |it: &Value| ["path", "rule", "severity"].map(|key| text(&it[key])).join(" ");
    findings.as_array().unwrap().iter().map(line).collect()
}

fn fill(app: &App, count: usize) {
    (0..count).for_each(|n| app.write(&format!(".agents/filler/{n}.md"), note("", &format!("Filler number{n}"))));
}

#[tokio::test]
async fn the_type_or_else_the_place_picks_the_handling() {
    let skill = "---\nname: x\ndescription: Does x\n---\nSteps";
    let cases = [
        (".agent/rules/plain.md", "# No frontmatter", "rule"),
        (".agent/sub-agents/reviewer.md", skill, "resource"),
        (".agent/workflows/ship.md", "---\ntype: procedure\n---\nShip", "command"),
        (".agents/anywhere/r.md", "\u{feff}---\r\nType: RULE\r\n---\r\nText", "rule"),
        (".agents/index.md", "# Map", "resource"),
        (".agents/rules/metric.md", "---\ntype: Metric\n---\nText", "note"),
        (".claude/skills/x/SKILL.md", skill, "skill"),
        (".claude/skills/x/more.md", "---\ntype: rule\n---\nText", "resource"),
        (".cursor/rules/asked.mdc", "---\ndescription: When asked\nglobs:\nalwaysApply: false\n---\nText", "note"),
        (".cursor/rules/ts.mdc", "---\nglobs: *.ts,*.tsx\nalwaysApply: false\n---\nText", "rule"),
        ("CLAUDE.md", "Text", "instructions"),
        ("src/AGENTS.md", "Text", "instructions"),
    ];
    let app = App::new(Script::new()).await.file("../user/.agents/mine.md", note("", "Mine"));
    cases.iter().for_each(|(path, content, _)| app.write(path, content));
    app.write("../user/.agents/index.md", "The project's file of this name wins");
    let list = app.json(&["knowledge", "list"]).await;
    let expected =
        cases.iter().map(|it| (it.0.to_owned(), it.2.to_owned())).chain([("~/.agents/mine.md".into(), "note".into())]);
    assert_eq!(Vec::from_iter(each(&list, "path").into_iter().zip(each(&list, "handling"))), Vec::from_iter(expected));
}

#[tokio::test]
async fn a_query_is_plain_text_in_any_script() {
    let cases = [
        ("o'clock", "We deploy at five o'clock."),
        ("src/a-b.rs", "See src/a-b.rs for more."),
        ("ключ", "Ключ лежит здесь."),
        ("数据", "备份数据库"),
        ("テスト", "単体テストを実行する"),
        ("retry header", "Call `parseRetryHeader` first."),
        ("migrating", "Two migrations ran."),
        ("CAFE title:(\"* AND", "Meet at the café."),
    ];
    let app = App::new(Script::new()).await;
    cases.iter().enumerate().for_each(|(n, (_, body))| app.write(&format!(".agents/n{n}.md"), note("", body)));
    app.write("queries", cases.map(|(query, _)| query).join("\r\n") + "\n\n)(\n");
    let output =
        app.sh(&format!("'{}' knowledge search --stdin --json < queries", tiller_tests::binary("tiller").display()));
    let answers: Vec<Value> = output.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    for (n, (query, body)) in cases.iter().enumerate() {
        assert_eq!(
            (text(&answers[n][0]["path"]), text(&answers[n][0]["snippet"])),
            (format!(".agents/n{n}.md"), body.to_string()),
            "{query}"
        );
    }
    assert_eq!(answers[cases.len()..], [json!([]), json!([])]);
}

#[tokio::test]
async fn titles_and_tags_weigh_more_and_links_are_followed_one_hop() {
    let app = App::new(Script::new())
        .await
        .file(
            ".agents/kit/body.md",
            note("title: Other", "The harbour is named once among quite a few more words here."),
        )
        .file(".agents/kit/title.md", note("title: Harbour", "The harbour. See [tides](/deep/hop.md)."))
        .file(".agents/kit/deep/hop.md", note("tags: [moon]", "And [further](../two.md)."))
        .file(".agents/kit/two.md", note("", "Far away."));
    let paths = found(&app, "harbour").await;
    assert_eq!((paths.len(), paths[0].as_str()), (3, ".agents/kit/title.md"));
    assert!(paths.contains(&".agents/kit/deep/hop.md".into()));
    assert_eq!(found(&app, "moon").await[0], ".agents/kit/deep/hop.md");
}

#[tokio::test]
async fn the_index_follows_changes_and_is_only_a_cache() {
    let app =
        App::new(Script::new()).await.file(".agents/a.md", note("", "walrus")).file(".agents/b.md", note("", "walrus"));
    fill(&app, 60);
    assert_eq!(found(&app, "walrus").await.len(), 2);
    app.sh("rm .agents/a.md");
    app.write(".agents/b.md", note("", "narwal"));
    assert!(found(&app, "walrus").await.is_empty());
    for damage in [
        "for f in ../tiller/index/*/*.term; do echo x > $f; done",
        "echo x | tee ../tiller/index/*/meta.json",
        "rm -r ../tiller/index",
    ] {
        app.sh(damage);
        assert_eq!(found(&app, "narwal").await, [".agents/b.md"], "{damage}");
    }
}

#[tokio::test]
async fn a_search_answers_while_another_process_holds_the_index() {
    let app = App::new(Script::new()).await;
    fill(&app, 40);
    found(&app, "filler").await;
    let folder = app.home().join("index").read_dir().unwrap().next().unwrap().unwrap().path();
    let lock = std::fs::File::create(folder.join(".tantivy-writer.lock")).unwrap();
    lock.lock().unwrap();
    fill(&app, 90);
    assert_eq!(found(&app, "number89").await, [".agents/filler/89.md"]);
}

#[tokio::test]
async fn a_running_tiller_hears_of_changes_to_a_large_library() {
    let app = App::new(Script::new()).await;
    fill(&app, 520);
    let server = app.serve().await;
    let hits = async |query: &str| {
        each(&server.call("knowledge/search", json!({"workspace": app.workspace(), "query": query})).await, "path")
    };
    assert_eq!(hits("number7").await.len(), 1);
    app.write(".agents/filler/7.md", note("", "puffin"));
    eventually("the edit is found", async || hits("puffin").await.len() == 1 && hits("number7").await.is_empty()).await;
    app.sh("mv .agents/filler .agents/v1.0");
    eventually("the move is found", async || hits("puffin").await == [".agents/v1.0/7.md"]).await;
    app.sh("mv .agents/v1.0 ../outside");
    eventually("the folder is gone", async || hits("puffin").await.is_empty()).await;
}

#[tokio::test]
#[cfg_attr(windows, ignore = "needs `ln -s`")]
async fn bad_files_are_reported_and_take_nothing_else_down() {
    let level = |n: usize| format!("a{n}: &a{n} [{}]\n", vec![format!("*a{}", n - 1); 9].join(", "));
    let app = App::new(Script::new())
        .await
        .file(".agents/broken.md", "---\ntitle: [unclosed\n---\npelican")
        .file(".agents/bomb.md", format!("---\na0: &a0 [x]\n{}---\nText", (1..12).map(level).collect::<String>()))
        .file(".agents/huge.md", "pelican ".repeat(400_000))
        .file(
            ".agents/old.md",
            note("stale_after: 2020-01-01", "[gone](gone.md) [web](https://example.com) `[code](x.md)`"),
        )
        .file("../user/.ssh/id", "pelican");
    app.sh("ln -s . .agents/loop && ln -s ~/.ssh/id .agents/key.md");
    assert_eq!(found(&app, "pelican").await, [".agents/broken.md"]);
    let expected = [
        "bomb.md frontmatter error",
        "broken.md frontmatter error",
        "huge.md skipped warning",
        "key.md skipped warning",
        "loop skipped warning",
        "old.md stale warning",
        "old.md dead-link warning",
    ];
    assert_eq!(lint(&app, 1).await, expected.map(|it| format!(".agents/{it}")));
}

#[tokio::test]
async fn lint_mends_moved_links_and_the_index() {
    let app = App::new(Script::new())
        .await
        .file(".agents/a.md", note("title: Alpha", "See [b](b.md#top).").replace('\n', "\r\n"))
        .file(".agents/moved/b.md", note("title: Beta", "Text"));
    assert_eq!(lint(&app, 0).await, [".agents/a.md dead-link warning"]);
    assert_eq!(app.json(&["knowledge", "lint", "--fix"]).await, json!([]));
    assert!(app.read(".agents/a.md").ends_with("See [b](moved/b.md#top).\r\n"));
    let index = app.read(".agents/index.md");
    assert!(
        index.contains("* [Beta](moved/b.md)") && index.contains("```mermaid") && index.contains("[\"Alpha\"] -->"),
        "{index}"
    );
    app.write(".agents/c.md", note("", "New"));
    assert_eq!(lint(&app, 0).await, [".agents/index.md index warning"]);
}

#[tokio::test]
async fn a_note_drifts_when_its_code_changes_after_it_was_verified() {
    let fields =
        "# a comment\nmodule_path: src/auth\nverified: {by: process:ci, at: 2021-01-01T00:00:00Z}\nodd_key: kept";
    let app = App::new(Script::new())
        .await
        .file(".agents/auth.md", note(fields, "Text"))
        .file("src/auth/a.rs", "one")
        .file("src/b.rs", "one");
    app.sh("git init -q && git add -A && GIT_COMMITTER_DATE=2020-06-01T00:00:00Z git commit -qm start");
    app.write("src/b.rs", "two");
    assert_eq!(lint(&app, 0).await, [""; 0]);
    app.write("src/auth/a.rs", "two");
    assert_eq!(lint(&app, 0).await, [".agents/auth.md drift warning"]);
    assert_eq!(app.json(&["knowledge", "verify", ".agents/auth.md"]).await["verification"], "human");
    assert_eq!(lint(&app, 0).await, [""; 0]);
    assert!(
        ["# a comment", "odd_key: kept", "process:ci"].iter().all(|kept| app.read(".agents/auth.md").contains(kept))
    );
}

#[tokio::test]
async fn saving_stays_in_the_library_and_never_overwrites_a_newer_text() {
    let app = App::new(Script::new()).await.file(".agents/a.md", note("", "One"));
    let file = app.api("knowledge/read", json!({"workspace": ".", "path": ".agents/a.md"})).await;
    let save = async |path: &str, version: &Value| {
        app.tiller(&[
            "api",
            "knowledge/save",
            &json!({"workspace": ".", "path": path, "text": "Two", "version": version}).to_string(),
        ])
        .await
    };
    for path in ["src/main.md", ".agents/../x.md", ".agents/hooks.json"] {
        save(path, &Value::Null).await.expect(2);
    }
    save(".agents/a.md", &Value::Null).await.expect(1).says(&["exists"]);
    save(".agents/a.md", &file["version"]).await.expect(0);
    save(".agents/a.md", &file["version"]).await.expect(1).says(&["changed while"]);
}

#[tokio::test]
async fn vectors_are_cached_by_content_and_model() {
    let settings = |model| {
        format!(
            "[catalog]\ndiscover = []\n[providers.local]\nprotocol = 'chat'\nbase_url = '$URL'\n[roles]\nembedding = ['local/{model}']"
        )
    };
    let app = App::new(Script::new())
        .await
        .settings(&settings("one"))
        .file(".agents/a.md", note("", "tide table"))
        .file(".agents/b.md", note("", "port fees"));
    let score = async |app: &App| app.json(&["knowledge", "search", "tide table"]).await[0]["score"].as_f64().unwrap();
    let by_words = score(&app).await;
    assert_eq!(app.json(&["knowledge", "embed", "tide table"]).await, 3);
    assert!(score(&app).await > by_words);
    app.sh("mv .agents/b.md .agents/c.md && touch .agents/a.md");
    assert!(app.json(&["knowledge", "embed"]).await.as_u64() <= Some(1));

    let app = app.settings(&settings("two"));
    assert_eq!(score(&app).await, by_words);
    assert_eq!(app.json(&["knowledge", "embed"]).await, 2);
    assert_eq!(score(&app).await, by_words, "the first model's vector of the query must not meet the second's");
}

#[tokio::test]
async fn all_sessions_are_searched_by_what_was_said() {
    let app = App::new(Script::new().say("The lighthouses are mended").say("Nothing to do")).await;
    let (first, second) = (app.task("auto").await.session(), app.task("auto").await.session());
    assert_eq!(each(&app.api("session/search", json!({"query": "lighthouse"})).await, "session"), [first.as_str()]);
    app.api("session/update", json!({"session": first, "changes": {"deleted": true}})).await;
    assert_eq!(each(&app.api("session/search", json!({"query": "lighthouse nothing"})).await, "session"), [second]);
}
