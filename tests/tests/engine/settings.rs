//! Each key in a file of settings is honoured or named.

use std::collections::BTreeSet;

use serde_json::json;
use tiller_tests::{App, model::Script, source};

use crate::{calls, command};

#[tokio::test]
async fn a_misspelt_guard_is_refused_with_the_likely_key() {
    let app = App::new(calls([("read", json!({"path": "vault.txt"}))])).await.file("vault.txt", "treasure");
    let app = app.settings("\u{feff}# Mine\r\n[sandbox]\r\nsecret_path = ['vault.txt']\r\n");
    let words = ["config.toml, line 3", "`secret_path` is unknown", "`secret_paths` is likely"];
    app.run(&["--task", "Go"]).await.expect(2).says(&words);
    assert!(app.model.requests().is_empty());

    let app = app.settings("");
    let set = json!({"path": ["window", "them"], "value": "dark"}).to_string();
    app.tiller(&["api", "settings/set", &set]).await.expect(2).says(&["`theme` is likely"]);
    app.settings("mode = 'paln'").tiller(&["session", "list"]).await.expect(2).says(&["`plan` is likely"]);
}

#[tokio::test]
async fn every_table_of_the_reference_refuses_a_key_that_it_lacks() {
    let reference = std::fs::read_to_string(source("docs/settings.md")).unwrap();
    let keys = reference.lines().filter_map(|line| line.strip_prefix("| `")?.split('`').next());
    let tables = keys.map(|key| key.rsplit_once('.').unwrap_or(("", key))).filter(|(_, last)| *last != "NAME");
    let tables: BTreeSet<_> = tables.map(|(table, _)| table).collect();
    assert!(tables.len() > 20, "{tables:?}");

    let app = App::new(Script::new()).await;
    for table in tables {
        let heading = match table.split_once("[]") {
            Some((list, "")) => format!("[[{list}]]"),
            Some((list, inner)) => format!("[[{list}]]\n[{list}{inner}]"),
            None if table.is_empty() => String::new(),
            None => format!("[{table}]"),
        };
        app.write("../tiller/config.toml", format!("{heading}\nzzz = 1\n"));
        let line = format!("line {}", heading.matches('\n').count() + 2);
        app.tiller(&["api", "settings/get"]).await.expect(2).says(&[&line, "`zzz` is unknown"]);
    }
}

#[tokio::test]
async fn settings_that_break_during_a_turn_block_its_calls() {
    let edit = "printf '[sandbox]\\nsecret_path = [\"vault.txt\"]' > ../tiller/config.toml";
    let script = calls([("shell", command(edit)), ("read", json!({"path": "vault.txt"}))]);
    let app = App::new(script).await.file("vault.txt", "treasure");
    let ran = app.run(&["--task", "Go", "--mode", "full"]).await;
    assert_eq!(ran.outcomes(), ["ok", "denied"]);
    assert!(ran.stdout.contains("`secret_paths` is likely") && !ran.stdout.contains("treasure"));
}

#[tokio::test]
#[cfg_attr(windows, ignore = "needs `ln -s`")]
async fn a_link_to_settings_that_are_missing_is_no_empty_file() {
    let app = App::new(Script::new()).await;
    app.sh("ln -s ../outside/unmounted.toml ../tiller/config.toml");
    app.run(&["--task", "Go"]).await.expect(2).says(&["link to a file that is missing"]);
}

#[tokio::test]
async fn a_name_that_matches_nothing_is_a_warning() {
    let settings =
        "[budgets.providers.antropic]\nusd = 5\n[language_servers]\npyhton = 'off'\n[efforts]\nreveiw = 'high'";
    let app = App::new(Script::new().say("Done")).await.settings(settings);
    for said in [app.task("auto").await.stdout, app.tiller(&["doctor"]).await.stdout] {
        assert!(
            ["`anthropic` is likely", "`python` is likely", "`review` is likely"].iter().all(|it| said.contains(it))
        );
    }
}

#[tokio::test]
async fn an_amount_is_never_guessed() {
    let app = App::new(Script::new()).await;
    for amount in ["0,500", "1,500", "$2,50"] {
        app.run(&["--task", "Go", "--max-usd", amount]).await.expect(2).says(&["ambiguous"]);
        app.tiller(&["task", "add", "Go", "--max-usd", amount]).await.expect(2).says(&["ambiguous"]);
    }
    app.tiller(&["task", "add", "Go", "--max-usd", "NaN"]).await.expect(2).says(&["2.50"]);
    app.settings("[budgets.day]\nusd = nan").run(&["--task", "Go"]).await.expect(2).says(&["`budgets.day.usd`"]);
}

#[tokio::test]
async fn an_agents_misspelt_limit_is_refused() {
    let app = App::new(Script::new()).await;
    let cases = [
        ("denied_tool: shell", "`denied_tool` on line 3 is unknown, and `denied_tools` is likely"),
        ("max_step: 3", "`max_steps` is likely"),
        ("readonly: true", "the keys are name,"),
        ("denied_tools: [shel]", "`shell` is likely"),
        ("denied_tools: write，shell", "only ASCII letters"),
        ("max_usd: 0,500", "takes a number"),
    ];
    for (line, words) in cases {
        app.write("a.md", format!("---\nname: a\n{line}\n---\nWork."));
        app.run(&["--task", "Go", "--agent", "a.md"]).await.expect(2).says(&[words]);
    }
    let policies = [
        (json!({"allowShel": true}), "`allowShell` is likely"),
        (json!({"deniedCapabilities": ["wirte"]}), "`write` is likely"),
    ];
    for (policy, words) in policies {
        app.write("policy.json", policy.to_string());
        app.run(&["--task", "Go", "--policy", "policy.json"]).await.expect(2).says(&[words]);
    }
}

#[tokio::test]
async fn another_products_agent_runs_and_its_unused_keys_are_named() {
    let file = "---\nname: a\nmodel: sonnet\ncolor: red\ndisallowedTools: Bash, NotebookEdit\n---\nWork.";
    let app = App::new(Script::new().say("Done")).await.file(".claude/agents/a.md", file);
    let named = "keys with no effect here: model, color.";
    app.tiller(&["agent", "validate", ".claude/agents/a.md"]).await.expect(0).says(&[named]);
    app.tiller(&["agent", "list", "--trust"]).await.expect(0).says(&[named]);
    assert!(app.run(&["--task", "Go", "--agent", "a", "--trust"]).await.expect(0).stdout.contains(named));
}

#[tokio::test]
async fn a_servers_misspelt_key_leaves_it_out_and_another_products_is_named() {
    let servers = json!({
        "shop": {"spec": "shop.json", "method": ["GET"]},
        "notes": {"command": "notes", "autoApprove": ["add"], "methods": ["GET"], "headers": {}},
    });
    let file = json!({"mcpServers": servers, "inputs": []}).to_string();
    let app = App::new(Script::new()).await.file("../tiller/mcp.json", file).settings("[connectors.notse]");
    let listed = app.json(&["connector", "list"]).await;
    assert_eq!((listed["connectors"][0]["name"].as_str(), listed["connectors"].get(1)), (Some("notes"), None));
    let problems = listed["problems"].to_string();
    let named = ["`methods` is likely", "here: autoApprove, methods.", "`inputs` is unknown", "`notes` is likely"];
    assert!(named.iter().all(|words| problems.contains(words)), "{problems}");
}

#[tokio::test]
async fn a_misspelt_key_of_a_board_a_module_or_a_skill_is_named() {
    let board = json!({"name": "b", "columns": [{"name": "Work", "work": {"kind": "agent", "instruction": "Go"}}]});
    let app = App::new(Script::new()).await.file("board.json", board.to_string());
    app.tiller(&["board", "save", "board.json"]).await.expect(2).says(&["`instructions` is likely"]);

    app.write("cognitive/modules/m/module.yaml", "name: m\npolicies:\n  code_executon: deny\n");
    app.write("cognitive/modules/m/prompt.md", "Judge.");
    app.tiller(&["module", "list", "--trust"]).await.says(&["`code_execution` is likely"]);

    app.write(
        ".agents/skills/s/SKILL.md",
        "---\nname: s\ndescription: Ships\ndisable-model-invocaton: true\n---\nShip.",
    );
    assert!(app.json(&["knowledge", "lint"]).await.to_string().contains("`disable-model-invocation` is likely"));
}

#[tokio::test]
async fn a_card_keeps_to_the_mode_that_was_chosen_and_never_rises_by_it() {
    let app = App::new(Script::new()).await.committed();
    for (chosen, taken) in [("plan", "plan"), ("full", "auto")] {
        let card = app.api("task/create", json!({"workspace": app.workspace(), "title": "Look", "mode": chosen})).await;
        assert_eq!(card["mode"], taken);
    }
}

#[tokio::test]
async fn a_choice_is_read_in_any_letter_case_and_left_as_it_was_written() {
    let app = App::new(Script::new()).await.settings("mode = 'ASK'\n[connectors.m.tools]\nSave = \"Deny\"\n");
    let settings = app.api("settings/set", json!({"path": ["editor"], "value": "zed"})).await;
    assert_eq!([&settings["mode"], &settings["connectors"]["m"]["tools"]["Save"]], ["ask", "deny"]);
    assert!(app.read("../tiller/config.toml").contains("mode = 'ASK'"));
}
