//! Routes, failover, usage and the doctor.

use serde_json::{Value, json};
use tiller_tests::{
    App, Ran,
    model::{Block, Model, Script, Wire},
    text,
};

use crate::command;

const KEY: &str = "sk-first-0123456789";

/// The default role is `first/m` on Anthropic's wire, then `second/m` on Chat.
async fn two_routes(first: Script, second: Script) -> (App, Model) {
    let second = second.serve().await;
    let settings = format!(
        "roles.default = ['first/m', 'second/m']
        providers.first = {{ protocol = 'anthropic', base_url = '$URL', api_key_env = 'FIRST_KEY' }}
        providers.second.base_url = '{}'",
        second.base_url()
    );
    (App::new(first).await.env("FIRST_KEY", KEY).settings(&settings), second)
}

pub const WIRES: [&str; 6] = ["chat", "responses", "anthropic", "gemini", "vertex", "bedrock"];

/// Makes the scripted model `p/m` on this wire. A million of its tokens cost $500.
pub fn on_wire(app: App, wire: &str) -> App {
    let path = if wire == "vertex" { "/projects/p/locations/l/publishers/google" } else { "" };
    app.env("KEY", "sk-test").settings(&format!(
        "[providers.p]\nprotocol = '{wire}'\nbase_url = '$URL{path}'\napi_key_env = 'KEY'
        models.m.price = {{ input = 500, output = 500 }}"
    ))
}

/// The texts of a run's notices of one kind.
pub fn notices(ran: &Ran, kind: &str) -> Vec<String> {
    let all = ran.all("notice");
    all.iter().filter(|notice| notice["kind"] == kind).map(|it| text(&it["text"])).collect()
}

fn models_that_answered(ran: &Ran) -> Vec<String> {
    ran.all("model_replied").iter().map(|it| text(&it["reply"]["origin"]["model"])).collect()
}

#[tokio::test]
async fn a_session_moves_through_all_six_wires_with_its_history() {
    let wires = [
        ("anthropic", Wire::Anthropic),
        ("chat", Wire::Chat),
        ("responses", Wire::Responses),
        ("gemini", Wire::Gemini),
        ("vertex", Wire::Gemini),
        ("bedrock", Wire::Bedrock),
        ("anthropic", Wire::Anthropic),
    ];
    let provider = |(wire, _): &(&str, Wire)| {
        let path = if *wire == "vertex" { "/projects/p/locations/l/publishers/google" } else { "" };
        format!("providers.on-{wire} = {{ protocol = '{wire}', base_url = '$URL{path}', api_key_env = 'KEY' }}\n")
    };
    let settings: String = wires[..6].iter().map(provider).collect();
    let app = App::new(Script::new()).await.env("KEY", KEY).settings(&settings).file("a.txt", "north");

    let mut session = text(&app.api("session/create", json!({})).await["id"]);
    for (turn, (name, wire)) in wires.into_iter().enumerate() {
        // Every model picks the same id for its call.
        let script = Script::new().call("c1", "read", json!({"path": "a.txt"}));
        app.model.then(script.reasoning(&format!("Thought on {name}.")).say("Read"));
        let model = format!("on-{name}/m");
        let ran = app.run(&["--resume", &session, "--model", &model, "--task", "Read"]).await;
        session = ran.expect(0).session();

        let request = app.model.last_request();
        assert_eq!((request.wire, request.tool_results().len()), (wire, turn + 1));
        assert!(request.tool_results().iter().all(|(_, result)| result.contains("north")));
        let thoughts = request.blocks().filter(|it| matches!(it, Block::Reasoning { .. }));
        assert_eq!(thoughts.count(), if turn == 6 { 2 } else { 1 }, "on {name}");
    }
    assert_eq!(app.model.count(), 14);
}

#[tokio::test]
async fn the_next_route_finishes_the_turn_and_the_log_says_why() {
    let first = Script::new()
        .call("c1", "shell", command("echo once >> ran"))
        .reasoning("Plan.")
        .call("c2", "shell", command("echo from a cut stream >> ran"))
        .cut()
        .fail(529, "Overloaded")
        .forever();
    let (app, second) = two_routes(first, Script::new().say("Done")).await;
    let ran = app.run(&["--role", "default", "--task", "Go", "--mode", "full"]).await.expect(0);

    assert_eq!(app.read("ran"), "once\n");
    assert_eq!(second.request(0).tool_results().len(), 1);
    assert!(notices(&ran, "retry")[0].contains("the reply broke off"));
    let switch = notices(&ran, "switch").concat();
    assert!(switch.contains("Overloaded") && switch.ends_with("Switching to second/m."), "{switch}");
    let shown = app.tiller(&["session", "show", &ran.session()]).await.expect(0);
    assert!(shown.stdout.contains(&switch));
    let choices = app.api("routing/list", json!({})).await;
    assert_eq!(choices[0]["origin"]["provider"], "second");
    assert_eq!(choices[1]["reason"], switch);
}

#[tokio::test]
async fn roles_are_bound_from_the_command_line_and_chosen_by_name_or_mode() {
    let app = App::new(Script::new().say("Done").forever()).await;
    let app = app.settings("providers.p.base_url = '$URL'");
    for (role, route) in [("default", "p/usual"), ("planning", "p/deep"), ("docs", "p/wordy")] {
        app.tiller(&["provider", "bind", role, route, "--effort", "high"]).await.expect(0);
    }
    app.tiller(&["provider", "bind", "fast", "typo/m"]).await.expect(2).says(&["no provider"]);

    let cases = [
        (&[][..], "usual"),
        (&["--mode", "plan"], "deep"),
        (&["--mode", "plan", "--model", "p/mine"], "mine"),
        (&["--role", "docs"], "wordy"),
        (&["--role", "review"], "usual"),
    ];
    for (flags, model) in cases {
        let run = [&["run", "--format", "jsonl", "--task", "Go"], flags].concat();
        assert_eq!(models_that_answered(&app.tiller(&run).await.expect(0)), [model]);
    }
    assert_eq!(app.model.request(0).json["reasoning_effort"], "high");
    app.run(&["--role", "dcos", "--task", "Go"]).await.expect(2).says(&["no role `dcos`"]);
}

#[tokio::test]
async fn an_old_route_warns_and_answers_until_it_is_reviewed() {
    let app = App::new(Script::new().say("Done").forever())
        .await
        .settings("roles.default = ['p/m']\nproviders.p.base_url = '$URL'\nreviewed.'p/m' = 2020-01-31");
    let run = async || app.run(&["--role", "default", "--task", "Go"]).await.expect(0);
    let ran = run().await;
    assert!(notices(&ran, "model")[0].contains("last reviewed on 2020-01-31"));
    assert_eq!(models_that_answered(&ran), ["m"]);
    app.tiller(&["provider", "review", "p/m"]).await.expect(0);
    assert_eq!(notices(&run().await, "model"), [""; 0]);
}

const PRICED: &str = "[providers.p]
    base_url = '$URL'
    models.priced.price = { input = 1, output = 10, cache_read = 0.1 }";

#[tokio::test]
async fn usage_is_summed_each_way_and_what_is_unknown_stays_so() {
    let script = Script::new().say("A").usage(1_000_000, 100_000).with(|it| it.cached = 500_000);
    let app = App::new(script.say("B").no_usage()).await.settings(PRICED);
    assert!(app.tiller(&["usage"]).await.expect(0).stdout.contains("No model was used"));
    let known = app.run(&["--model", "p/priced", "--task", "Known"]).await.expect(0).session();
    app.run(&["--model", "p/silent", "--task", "Silent"]).await.expect(0);

    let report = app.json(&["usage", "--by", "model"]).await;
    let [priced, silent] = [0, 1].map(|row| &report["rows"][row]);
    assert_eq!((&priced["key"], &priced["cost_usd"]), (&json!("p/priced"), &json!(1.55)));
    assert_eq!(priced["usage"]["cache_read_tokens"], 500_000);
    assert!(priced["first_token_ms"].is_u64());
    assert_eq!((&silent["usage"], &silent["cost_usd"]), (&Value::Null, &Value::Null));
    assert_eq!(["requests", "unmeasured", "unpriced"].map(|it| &report["total"][it]), [2, 1, 1]);

    let table = app.tiller(&["usage", "--by", "workspace"]).await.expect(0).stdout;
    assert!(table.contains("$1.5500 + unknown") && table.contains("50%"), "{table}");
    let one = app.json(&["usage", "--by", "session", "--session", &known]).await;
    assert_eq!((&one["rows"][0]["label"], &one["total"]["requests"]), (&json!("Known"), &json!(1)));
    assert_eq!(app.json(&["usage", "--until", "2020-01-01"]).await["rows"], json!([]));
    let swapped = ["usage", "--since", "2026-02-01", "--until", "2026-01-01"];
    app.tiller(&swapped).await.expect(2).says(&["Swap"]);
}

#[tokio::test]
async fn in_the_csv_text_stays_text_and_the_unknown_is_empty() {
    let app = App::new(Script::new().say("Done").no_usage().forever()).await;
    let titles = [
        ("=SUM(A1:A9)", r#""'=SUM(A1:A9)""#),
        ("-1+2", r#""'-1+2""#),
        ("007", r#""'007""#),
        ("Say \"ключ\", twice", r#""Say ""ключ"", twice""#),
    ];
    for (title, _) in titles {
        app.run(&["--task", title]).await.expect(0);
    }
    let csv = app.tiller(&["usage", "--by", "session", "--csv"]).await.expect(0).stdout;
    assert!(csv.starts_with("session,name,requests,input_tokens,"));
    for (_, cell) in titles {
        assert!(csv.contains(&format!(",{cell},1,,,,,,")), "{cell} is not in:\n{csv}");
    }
}

#[tokio::test]
async fn the_doctor_checks_each_part_and_its_report_holds_no_secret() {
    let (header, query) = ("gateway-0123456789", "query-0123456789");
    let echo = Script::new().fail(401, format!("Refused {KEY}, {header} and {query}"));
    let app = App::new(echo.say("Done")).await.env("FIRST_KEY", KEY).settings(&format!(
        "roles.default = ['first/m', 'second/m']
        budgets.providers.frist.usd = 1
        providers.second.base_url = '$URL'
        [providers.first]
        base_url = '$URL'
        api_key_env = 'FIRST_KEY'
        headers.X-Gateway-Auth = 'Bearer {header}'
        query.api_key = '{query}'"
    ));
    let ran = app.run(&["--role", "default", "--task", "Go"]).await.expect(0);

    let checks = app.json(&["doctor"]).await;
    let health = |name: &str| {
        let check = checks.as_array().unwrap().iter().find(|check| check["name"] == name);
        text(&check.unwrap_or_else(|| panic!("no {name} in {checks}"))["health"])
    };
    for name in ["database", "git", "provider first", "role default", "routing"] {
        assert_eq!(health(name), "ok", "{name}");
    }
    assert_eq!(health("settings"), "warning");
    assert_ne!(health("sandbox"), "failed");

    let report = app.tiller(&["doctor", "--report"]).await.expect(0).stdout;
    assert!(report.contains("first refused the key") && report.contains("second/m answered"));
    let everything = format!("{report}{checks}{}{}", ran.stdout, ran.stderr);
    assert!(!everything.contains("0123456789"), "{everything}");
    assert_eq!(app.model.count(), 2, "the doctor asks no model");
}

#[tokio::test]
async fn the_doctor_fails_on_a_missing_key_and_quotes_no_broken_line() {
    let app = App::new(Script::new()).await;
    let app = app.settings("roles.default = ['groq/m']\nproviders.groq.base_url = '$URL'");
    assert!(app.tiller(&["doctor"]).await.expect(1).stdout.contains("GROQ_API_KEY"));

    let app = app.settings(&format!("[providers.groq]\napi_key = '{KEY}'"));
    let report = app.tiller(&["doctor", "--report"]).await.expect(0).stdout;
    assert!(report.contains("line 2") && !report.contains(KEY), "{report}");
}
