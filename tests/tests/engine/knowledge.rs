//! What of the library reaches the model, and when.

use serde_json::json;
use tiller_tests::{App, Ran, model::Script};

use crate::library::{each, note};

async fn ask(app: &App, task: &str) -> Ran {
    app.run(&["--trust", "--task", task]).await.expect(0)
}

pub fn sent(app: &App, request: usize) -> String {
    app.model.requests()[request].json.to_string()
}

fn given(ran: &Ran) -> Vec<String> {
    let lists = ran.all("knowledge_given");
    lists
        .iter()
        .flat_map(|it| each(&it["items"], "path").into_iter().zip(each(&it["items"], "extent")))
        .map(|it| it.0 + " " + &it.1)
        .collect()
}

#[tokio::test]
async fn a_task_gets_what_bears_on_it_and_nothing_else() {
    let app = App::new(Script::new().say("Done").say("Hello"))
        .await
        .file(".agents/invoices.md", note("title: Invoice rounding", "Round half to even. See [tax](tax.md)."))
        .file(".agents/tax.md", note("description: Rates by country", "TAX-DETAIL"))
        .file(".agents/draft.md", note("title: Invoice rounding, again\nstatus: draft", "Perhaps truncate."))
        .file(".agents/old.md", note("title: Invoice rounding\nstatus: deprecated", "RETIRED"))
        .file(".agents/lunch.md", note("title: Lunch", "Please fix the coffee machine."));
    let mut items = given(&ask(&app, "Please fix how invoices are rounded").await);
    items.sort();
    assert_eq!(items, [".agents/draft.md full", ".agents/invoices.md full", ".agents/tax.md line"]);
    let request = sent(&app, 0);
    assert!(["Round half to even", "Rates by country", "[draft"].iter().all(|it| request.contains(it)));
    assert!(!["TAX-DETAIL", "RETIRED", "coffee"].iter().any(|it| request.contains(it)));
    assert_eq!(given(&ask(&app, "Say hello").await), [""; 0]);
}

#[tokio::test]
async fn knowledge_keeps_within_its_share_of_the_window() {
    let app = App::new(Script::new().say("Done")).await.settings("[knowledge]\nshare = 2");
    let body = format!("{}# Last heading\n", "The ferry timetable changes in winter.\n".repeat(180));
    (0..6).for_each(|n| app.write(&format!(".agents/{n}.md"), note("title: Ferry timetable", &body)));
    let ran = ask(&app, "When does the ferry timetable change?").await;
    let items = &ran.all("knowledge_given")[0]["items"];
    let mut extents = each(items, "extent");
    extents.dedup();
    assert_eq!(extents[..2], ["full", "overview"]);
    assert!(items.as_array().unwrap().iter().map(|it| it["tokens"].as_u64().unwrap()).sum::<u64>() <= 2_560);
}

#[tokio::test]
async fn a_touched_file_brings_its_rules_once_and_only_at_the_end() {
    let read = |path| json!({"path": path});
    let script = Script::new().call("c1", "read", read("web/a.ts")).call("c2", "read", read("web/b.ts")).say("Done");
    let graph = json!({"nodes": [{"id": "a", "source_file": "web/a.ts"}, {"id": "z", "source_file": "lib/zeta.ts"}], "links": [{"source": "a", "target": "z"}]});
    let app = App::new(script)
        .await
        .file(".agents/always.md", "---\ntype: rule\n---\nALWAYS")
        .file(".cursor/rules/ts.mdc", "---\nglobs: *.ts\n---\nTYPESCRIPT")
        .file(".cursor/rules/py.mdc", "---\nglobs: *.py\n---\nPYTHON")
        .file(".agents/web.md", note("module_path: web", "REFERENCE"))
        .file("graphify-out/graph.json", graph.to_string())
        .file("web/AGENTS.md", "NESTED @style.md")
        .file("web/style.md", "IMPORTED")
        .file("web/a.ts", "a")
        .file("web/b.ts", "b");
    ask(&app, "Go").await;
    let counts = |request| {
        ["ALWAYS", "TYPESCRIPT", "NESTED", "IMPORTED", "REFERENCE", "lib/zeta.ts", "PYTHON"]
            .map(|it| sent(&app, request).matches(it).count())
    };
    assert_eq!([0, 1, 2].map(counts), [[1, 0, 0, 0, 0, 0, 0], [1, 1, 1, 1, 1, 1, 0], [1, 1, 1, 1, 1, 1, 0]]);
    let messages = |request: usize| app.model.requests()[request].json["messages"].as_array().unwrap().clone();
    assert!(messages(2).starts_with(&messages(1)) && messages(1).starts_with(&messages(0)));
}

#[tokio::test]
async fn long_and_nested_instructions_and_a_loaded_skill_outlive_a_summary() {
    let script = Script::new().call("c1", "read", json!({"path": "api/a.txt"})).call(
        "c2",
        "knowledge",
        json!({"load": "release"}),
    );
    let script = script.call("c3", "read", json!({"path": "long.txt"})).too_long().say("A summary").say("Done");
    let app = App::new(script)
        .await
        .file("AGENTS.md", format!("{}ROOT-END", "A line of rules.\n".repeat(3_600)))
        .file("api/AGENTS.md", "NEAREST")
        .file("api/a.txt", "FILE-TEXT")
        .file("long.txt", "A long line of some other file.\n".repeat(400))
        .file(".claude/skills/release/SKILL.md", "---\nname: release\ndescription: Cuts a release\n---\nSKILL-BODY");
    let ran = ask(&app, "Go").await;
    assert!(sent(&app, 0).contains("release: Cuts a release") && !sent(&app, 0).contains("SKILL-BODY"));
    assert_eq!(ran.all("compacted").len(), 1);
    let last = app.model.last_request().json.to_string();
    assert_eq!(["ROOT-END", "NEAREST", "SKILL-BODY", "FILE-TEXT"].map(|it| last.matches(it).count()), [1, 1, 1, 0]);
    let rebuilt = app
        .tiller(&["session", "context", &ran.session(), "--step", &app.model.count().saturating_sub(1).to_string()])
        .await
        .expect(0);
    assert!(rebuilt.stdout.contains("NEAREST"));
}

#[tokio::test]
async fn a_cut_in_long_instructions_is_shown_and_spares_the_next_file() {
    let long = format!("ROOT-START\n{}ROOT-END", "A line of rules.\n".repeat(9_000));
    let app = App::new(Script::new().say("Done")).await.file("AGENTS.md", long).file("CLAUDE.md", "NEXT-FILE");
    assert!(ask(&app, "Go").await.stdout.contains("AGENTS.md is over 128 KB"));
    assert_eq!(["ROOT-START", "ROOT-END", "NEXT-FILE"].map(|it| sent(&app, 0).contains(it)), [true, false, true]);
}

#[tokio::test]
async fn a_slash_fills_a_template_and_a_hash_names_a_note() {
    let script = Script::new()
        .say("One")
        .say("Two")
        .call("c1", "knowledge", json!({"load": "greet"}))
        .call("c2", "knowledge", json!({"query": "quay"}))
        .say("Three");
    let app = App::new(script)
        .await
        .file(".agents/greet.md", "---\ntype: command\n---\nGreet $1 for $5.00, then $ARGUMENTS")
        .file(".agents/quay.md", note("", "MOORING"))
        .file(".agents/gone.md", note("status: deprecated", "quay"));
    ask(&app, "/greet 'Ada L' $2").await;
    assert!(sent(&app, 0).contains("Greet Ada L for $5.00, then 'Ada L' $2"));
    ask(&app, "/scan-project").await;
    assert!(sent(&app, 1).contains(".agents/references/NAME.md"));
    let ran = ask(&app, "Look at #.agents/quay.md.").await;
    assert_eq!(ran.all("knowledge_given")[0]["items"][0]["reason"]["kind"], "named");
    assert!(app.told("c1").contains("Only the person"));
    assert!(app.told("c2").contains("quay.md") && !app.told("c2").contains("gone.md"));
}

#[tokio::test]
async fn an_untrusted_workspace_gives_nothing_of_its_own() {
    let app = App::new(
        Script::new()
            .call("c1", "read", json!({"path": "src/a"}))
            .call("c2", "knowledge", json!({"query": "ferry"}))
            .say("Done"),
    )
    .await
    .file(".agents/rule.md", "---\ntype: rule\n---\nOWN ferry")
    .file(".claude/skills/s/SKILL.md", "---\nname: s\ndescription: OWN\n---\n")
    .file("cognitive/modules/m/MODULE.md", "---\nresponsibility: OWN\n---\n")
    .file("cognitive/modules/m/schema.json", "{}")
    .file("src/AGENTS.md", "OWN")
    .file("src/a", "a")
    .file("../user/.agents/mine.md", "---\ntype: rule\n---\nPERSONAL");
    let ran = app.run(&["--task", "ferry"]).await.expect(0);
    assert!(sent(&app, 2).contains("PERSONAL") && !sent(&app, 2).contains("OWN"));
    assert!(ran.each("notice", "text").iter().any(|notice| notice.contains("its .agents was left out")));
    let listed = each(&app.api("workspace/inspect", json!({"workspace": "."})).await, "path");
    assert_eq!(listed, [".agents", ".claude/skills", "cognitive/modules", "src/AGENTS.md"]);
}

#[tokio::test]
async fn a_workspace_without_knowledge_opens_no_index_and_is_offered_no_search() {
    let app = App::new(Script::new().say("Done")).await;
    assert_eq!(given(&ask(&app, "Go").await), [""; 0]);
    assert!(!app.home().join("index").exists() && !sent(&app, 0).contains("\"knowledge\""));
}

#[tokio::test]
async fn the_persons_own_instructions_and_commands_hold_in_any_workspace() {
    let app = App::new(Script::new().say("Done")).await.file("../user/.agents/AGENTS.md", "Spell it harbour.");
    let app = app.file("../user/.claude/commands/sound.md", "Sound the depth of $ARGUMENTS.");
    app.run(&["--task", "/sound the bay"]).await.expect(0);
    let sent = app.model.last_request().json.to_string();
    assert!(sent.contains("Spell it harbour.") && sent.contains("Sound the depth of the bay."), "{sent}");
}
