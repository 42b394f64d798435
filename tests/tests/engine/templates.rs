//! `tiller init`, `update` and `rollback`, and material bundles.

use serde_json::{Value, json};
use tiller_tests::{App, model::Script, text};

use crate::library::each;

#[tokio::test]
async fn a_set_up_previews_first_and_spares_what_a_person_wrote() {
    let app = App::new(Script::new()).await.file("AGENTS.md", "Mine").file("CLAUDE.md", "Mine too\r\n");
    let files = || app.sh("find . -mindepth 1 | sort");
    let before = files();
    let preview = app.json(&["init", "--host", "all"]).await;
    assert_eq!(files(), before);
    assert_eq!(app.json(&["init", "--host", "all", "--apply"]).await, preview);
    let anchor = text(&app.json(&["export-anchor"]).await);
    assert_eq!(app.sh("grep -rl tiller:anchor:v1 . | wc -l").trim(), "11");
    assert_eq!(
        (app.read("AGENTS.md"), app.read("CLAUDE.md")),
        ("Mine".into(), format!("Mine too\n\n{anchor}\n").replace('\n', "\r\n"))
    );
    assert!(app.exists(".claude/skills/keep-knowledge/SKILL.md"));
    assert_eq!(app.json(&["knowledge", "lint"]).await, json!([]));
    assert_eq!(each(&app.json(&["update"]).await, "action"), ["keep"]);

    app.write(".agents/rules/changes.md", "Edited");
    app.json(&["update", "--lang", "zh", "--apply"]).await;
    assert!(app.read(".agents/commands/decide.md").contains("决策") && app.read("GEMINI.md").contains("智能体"));
    app.json(&["rollback", "--apply"]).await;
    assert!(app.read("GEMINI.md").contains(&anchor));
    app.json(&["rollback", "--apply"]).await;
    assert_eq!(files(), format!("./.agents\n./.agents/rules\n./.agents/rules/changes.md\n{before}"));
    assert_eq!((app.read(".agents/rules/changes.md"), app.read("CLAUDE.md")), ("Edited".into(), "Mine too\r\n".into()));
    app.tiller(&["rollback"]).await.expect(2).says(&["nothing to roll back"]);
    app.tiller(&["init", "--host", "vim"]).await.expect(2).says(&["cursor"]);
}

fn bundle() -> Value {
    let material = |id: &str, needs: &[&str]| {
        json!({"id": id, "kind": "paper", "source_url": "https://example.com/a", "catalog_source_id": null, "version": "1",
            "reviewed_on": "2026-01-01", "review_after": "2026-06-01", "review_status": "reviewed", "read_depth": "full_text",
            "attribution": "Unknown", "license": "MIT", "allowed_uses": ["research"], "scope": ["All"], "summary": "A paper",
            "limitations": ["Small"], "depends_on": needs, "artifact": null, "dataset": null})
    };
    let change = |id: &str, target: &str, material: &str| {
        json!({"id": id, "target": target, "material_ids": [material], "claim_ids": [], "evaluation_ids": ["H1"],
            "hypothesis": "It helps", "falsifier": "It does not", "model": null})
    };
    json!({"schema_version": "1.0", "bundle_id": "b", "created_on": "2026-01-02", "objective": "Learn",
        "materials": [material("A", &[]), material("B", &["A"]), material("C", &[])],
        "changes": [change("U1", "skill", "B"), change("U2", "research", "C")]})
}

#[tokio::test]
async fn a_bundle_is_planned_as_of_a_day() {
    let app = App::new(Script::new())
        .await
        .file("b/bundle.json", bundle().to_string())
        .file(".agents/skills/s/SKILL.md", "S");
    let plan = async |day: &str| app.json(&["materials", "plan", "b", "--as-of", day]).await["changes"].clone();
    let (early, late) = (plan("2026-05-31").await, plan("2026-06-01").await);
    assert_eq!(each(&early, "status"), ["eligible_for_experiment", "ready_for_research_review"]);
    assert!(early[0]["baseline_hashes"][".agents/skills/s/SKILL.md"].is_string());
    assert_eq!(late[0]["gaps"], json!(["A:review_expired", "B:review_expired"]));
    let impact = app.json(&["materials", "impact", "b", "--changed", "A", "--as-of", "2026-05-31"]).await;
    assert_eq!((&impact["affected_materials"], &impact["affected_changes"]), (&json!(["A", "B"]), &json!(["U1"])));
}

#[tokio::test]
async fn a_bundle_that_contradicts_itself_is_refused() {
    let app = App::new(Script::new()).await.file("b/a.txt", "a");
    let artifact = |path| json!({"path": path, "sha256": "0".repeat(64)});
    let cases = [
        ("extra", json!(1), "unknown field"),
        ("id", json!("C"), "duplicate"),
        ("depends_on", json!(["Z"]), "no material `Z`"),
        ("depends_on", json!(["B"]), "cycle"),
        ("reviewed_on", json!("2026-05-01"), "future"),
        ("source_url", json!("http://example.com"), "HTTPS"),
        ("artifact", artifact("../a.txt"), "escapes"),
        ("artifact", artifact("a.txt"), "does not match"),
    ];
    let refused = async |text: String, words: &str| {
        app.write("b/bundle.json", text);
        app.tiller(&["materials", "plan", "b", "--as-of", "2026-02-01"]).await.expect(2).says(&[words]);
    };
    for (key, value, words) in cases {
        let mut changed = bundle();
        changed["materials"][0][key] = value;
        refused(changed.to_string(), words).await;
    }
    refused(bundle().to_string().replacen('{', "{\"objective\":\"Twice\",", 1), "duplicate field").await;
}
