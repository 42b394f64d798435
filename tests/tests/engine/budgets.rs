//! Budgets, and the guard against loops.

use serde_json::json;
use tiller_tests::{
    App, Ran,
    model::{Request, Script, Step},
};

use crate::{
    command,
    providers::{WIRES, notices, on_wire},
};

/// A step of `works` costs $0.50 at `p/m` and `q/m`.
const PROVIDERS: &str = "
    providers.p = { base_url = '$URL', models.m.price = { input = 400, output = 1400 } }
    providers.q = { base_url = '$URL', models.m.price = { input = 400, output = 1400 } }
    providers.a = { base_url = '$URL', protocol = 'anthropic' }
";

/// Writes another file in each step of 1,000 tokens, and never ends.
fn works(reports_usage: bool) -> Script {
    let step = move |done: usize| Step {
        usage: Some((900, 100)),
        no_usage: !reports_usage,
        ..Step::call(&format!("c{done}"), "write", json!({"path": format!("{done}.txt"), "content": "x"}))
    };
    Script::new().compute(move |request| step(request.tool_results().len())).forever()
}

async fn with_budgets(script: Script, budgets: &str) -> App {
    App::new(script).await.settings(&format!("{PROVIDERS}{budgets}"))
}

async fn paused(app: &App, arguments: &[&str], words: &str) -> Ran {
    let ran = app.run(arguments).await.expect(4).says(&[words, "--resume"]);
    assert_eq!(ran.last()["status"], "budget");
    ran
}

#[tokio::test]
async fn a_commands_limit_pauses_after_the_last_steps_tools_and_counts_anew_on_resuming() {
    let limits = [
        (["--max-tokens", "1500"], "budget of 1500 tokens"),
        (["--max-usd", "0.75"], "budget of $0.75"),
        (["--max-steps", "2"], "limit of 2 steps"),
    ];
    for (limit, words) in limits {
        let app = with_budgets(works(true), "").await;
        let ran = paused(&app, &[&limit[..], &["--model", "p/m", "--task", "Go"]].concat(), words).await;
        assert_eq!((app.model.count(), app.exists("1.txt")), (2, true));
        assert_eq!(ran.last()["usage"]["input_tokens"], 1800);

        let session = ran.session();
        paused(&app, &[&limit[..], &["--model", "p/m", "--resume", &session]].concat(), words).await;
        assert_eq!((app.model.count(), app.exists("3.txt")), (4, true));
    }
}

#[tokio::test]
async fn calls_that_all_differ_meet_the_turns_step_limit_unless_the_command_has_its_own() {
    let app = with_budgets(works(true), "").await;
    assert_eq!(app.api("settings/get", json!({})).await["budgets"]["steps"], 1000);
    app.api("settings/set", json!({"path": ["budgets", "steps"], "value": 3})).await;
    let session = paused(&app, &["--task", "Go"], "The turn's limit of 3 steps").await.session();
    assert_eq!(app.model.count(), 3);
    paused(&app, &["--resume", &session, "--max-steps", "5"], "limit of 5 steps").await;
    assert_eq!(app.model.count(), 8);
}

#[tokio::test]
async fn a_limit_of_nothing_sends_nothing_and_a_wrong_one_is_refused() {
    let app = with_budgets(works(true), "").await;
    paused(&app, &["--model", "p/m", "--task", "Go", "--max-usd", "0"], "used up").await;
    for wrong in ["--max-usd=-1", "--max-usd=NaN", "--max-usd=1,50", "--max-tokens=1k"] {
        app.run(&["--task", "Go", wrong]).await.expect(2);
    }
    assert_eq!(app.model.count(), 0);
}

#[tokio::test]
async fn a_turns_budget_is_fresh_when_the_window_resumes_it() {
    let app = with_budgets(works(true), "budgets.turn.tokens = 2000").await;
    let server = app.serve().await;
    let session = server.begin("auto", "Go").await;
    server.until(&session, "budget").await;
    assert_eq!(app.model.count(), 2);

    server.call("session/resume", json!({"session": session})).await;
    app.model.wait_for_request(3).await;
    server.until(&session, "budget").await;
    assert_eq!(app.model.count(), 4);
}

#[tokio::test]
async fn a_sessions_budget_holds_until_it_is_raised_and_spares_other_sessions() {
    let app = with_budgets(works(true), "budgets.session.usd = 0.9").await;
    let (start, words) = (["--model", "p/m", "--task", "Go"], "The session's budget");
    let session = paused(&app, &start, words).await.session();
    let resume = ["--model", "p/m", "--resume", &session];
    paused(&app, &resume, words).await;
    assert_eq!(app.model.count(), 2);

    app.api("settings/set", json!({"path": ["budgets", "session", "usd"], "value": 1.4})).await;
    paused(&app, &resume, words).await;
    assert_eq!(app.model.count(), 3);
    app.sh("rm *.txt");
    paused(&app, &start, words).await;
    assert_eq!(app.model.count(), 6);
}

#[tokio::test]
async fn the_days_budgets_span_sessions_and_a_providers_binds_only_it() {
    let budgets = "budgets = { day.tokens = 3000, providers.p.usd = 0.4 }";
    let app = with_budgets(works(true), budgets).await;
    let cases = [
        ("p/m", "Today's p budget", 1),
        ("p/m", "Today's p budget", 1),
        ("q/m", "Today's budget", 3),
        ("q/m", "Today's budget", 3),
    ];
    for (model, words, requests) in cases {
        paused(&app, &["--model", model, "--task", "Go"], words).await;
        assert_eq!(app.model.count(), requests);
    }
}

#[tokio::test]
async fn usage_that_is_not_reported_is_not_free() {
    for budget in ["turn.tokens = 1", "session.tokens = 1", "day.usd = 0.001", "turn.usd = 0.001"] {
        let app = with_budgets(works(false), &format!("budgets.{budget}")).await;
        paused(&app, &["--model", "p/m", "--task", "Go"], "used up").await;
        assert_eq!(app.model.count(), 1, "{budget}");
        assert!(app.json(&["usage"]).await["total"]["usage"].is_null());
    }
}

#[tokio::test]
async fn a_budget_in_money_says_once_that_it_cannot_see_an_unpriced_model() {
    let app = with_budgets(works(true), "budgets.providers.p.usd = 1").await;
    let ran = paused(&app, &["--model", "p/new", "--task", "Go", "--max-steps", "3"], "steps").await;
    let told = notices(&ran, "limit");
    assert!(matches!(&told[..], [only] if only.contains("cost of p/new is unknown")), "{told:?}");
}

#[tokio::test]
async fn replies_that_broke_off_are_paid_for_and_end_the_retries() {
    for budget in ["turn", "session", "day", "providers.a"] {
        let script = Script::new().say("Half").usage(700, 1).cut().forever();
        let app = with_budgets(script, &format!("budgets.{budget}.tokens = 1000")).await;
        let ran = paused(&app, &["--model", "a/m", "--task", "Go"], "used up").await;
        assert_eq!((app.model.count(), ran.all("model_abandoned").len()), (2, 2), "{budget}");
        assert_eq!(ran.last()["usage"]["input_tokens"], 1400);
        assert_eq!(app.json(&["usage"]).await["total"]["usage"]["input_tokens"], 1400);
    }
}

#[tokio::test]
async fn any_budget_ends_a_reply_that_never_does() {
    let endless = "And so on. ".repeat(4000);
    let limits = [
        (&["--max-tokens", "5000"][..], ""),
        (&["--max-usd", "1"], ""),
        (&[], "budgets.turn.tokens = 5000"),
        (&[], "budgets.session.usd = 1"),
        (&[], "budgets.day.tokens = 5000"),
    ];
    let replies = [
        Step::say(&endless),
        Step { reasoning: Some(endless.clone()), ..Step::default() },
        Step::call("c1", "write", json!({"path": "a", "content": endless})),
    ];
    for ((flags, budget), reply) in limits.into_iter().zip(replies.into_iter().cycle()) {
        let app = with_budgets(Script::new().step(reply).stall(), budget).await;
        let ran = paused(&app, &[flags, &["--model", "p/m", "--task", "Go"]].concat(), "used up").await;
        assert_eq!((app.model.count(), app.exists("a")), (1, false));

        app.model.then(Script::new().say("Done"));
        let again = app.run(&["--model", "p/m", "--resume", &ran.session()]).await;
        let is_stored = budget.contains("session") || budget.contains("day");
        again.expect(if is_stored { 4 } else { 0 });
    }
}

#[tokio::test]
async fn a_summary_draws_on_the_same_budget() {
    let script = Script::new().call("c1", "glob", json!({"pattern": "*"})).too_long();
    let app = with_budgets(script.say("Notes").usage(5000, 50).say("Done"), "").await;
    let ran = paused(&app, &["--task", "Go", "--max-tokens", "5000"], "5160 spent").await;
    assert_eq!((app.model.count(), ran.all("compacted").len()), (3, 1));
    assert_eq!(app.run(&["--resume", &ran.session()]).await.expect(0).last()["text"], "Done");
}

#[tokio::test]
async fn on_every_wire_a_repeated_call_is_warned_at_the_third_and_stopped_at_the_fifth() {
    for wire in WIRES {
        let app = on_wire(App::new(Script::new().call("c", "glob", json!({"pattern": "*.rs"})).forever()).await, wire);
        let ran = app.run(&["--model", "p/m", "--task", "Go"]).await.expect(1).says(&["Stopped a loop"]);
        assert_eq!(ran.outcomes().len(), 5, "{wire}");
        let warned = app.model.requests().into_iter().map(|it| it.last_text().contains("is a loop"));
        assert_eq!(warned.collect::<Vec<_>>(), [false, false, false, true, false], "{wire}");
    }
}

#[tokio::test]
async fn a_cycle_of_calls_is_warned_once_at_its_third_round_and_stopped_at_its_fifth() {
    for length in 2..=4 {
        let look = move |request: &Request| {
            let step = request.tool_results().len();
            Step::call(&format!("c{step}"), "glob", json!({"pattern": format!("*.{}", step % length)}))
        };
        let app = App::new(Script::new().compute(look).forever()).await;
        let ran = app.run(&["--task", "Go", "--max-steps", "30"]).await.expect(1).says(&["Stopped a loop"]);
        assert_eq!(ran.outcomes().len(), 5 * length);
        let warnings = |step| app.model.request(step).json.to_string().matches("is a loop").count();
        assert_eq!([3 * length - 1, 3 * length, 5 * length - 1].map(warnings), [0, 1, 1]);
    }
}

#[tokio::test]
async fn on_every_wire_no_request_is_sent_past_a_budget_in_money() {
    for wire in WIRES {
        let app = on_wire(App::new(works(true)).await, wire);
        paused(&app, &["--model", "p/m", "--task", "Go", "--max-usd", "0.9"], "$1.0000 spent").await;
        assert_eq!(app.model.count(), 2, "{wire}");
    }
}

#[tokio::test]
async fn polling_whose_result_changes_is_no_loop() {
    let poll = |script: Script, _| script.call("c", "shell", command("echo . >> n; wc -l n"));
    let app = App::new((0..7).fold(Script::new(), poll).say("Done")).await;
    assert_eq!(app.task("full").await.outcomes().len(), 7);
    assert!(!app.model.last_request().text().contains("is a loop"));
}

#[tokio::test]
async fn a_script_that_starts_many_subagents_stops_at_one_dollar() {
    let script = "for (let n = 0; n < 20; n++) await agent('Part ' + n).catch(() => {}); return 'All'";
    let paid = |step: Step| Step { usage: Some((900, 100)), ..step };
    let parent = move |_: &_, _| paid(Step::call("w", "workflow", json!({"script": script})));
    let app = with_budgets(crate::subagents::family(parent, move |_, _| paid(Step::say("Part done"))), "").await;
    paused(&app, &["--model", "p/m", "--task", "Go", "--max-usd", "1"], "$1.0000 spent").await;
    assert_eq!(app.model.count(), 2);
}
