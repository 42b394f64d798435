//! Sessions exported in Harbor's trajectory format. `workers/harbor/tests` gives such files to Harbor's own validator.

use serde_json::{Value, json};
use tiller_tests::{
    App,
    model::{Script, Step},
    text,
};

use crate::{calls, command, commands, history::picture, providers::on_wire, subagents::family};

const FILE: &str = "../outside/run.json";

/// The trajectory, and what the command said that it leaves out.
async fn export(app: &App, session: &str) -> (Value, String) {
    let ran = app.tiller(&["session", "export", session, "--format", "atif", "--out", FILE, "--force"]).await.expect(0);
    (serde_json::from_str(&app.read(FILE)).unwrap(), ran.stderr)
}

fn steps<'a>(trajectory: &'a Value, place: &str, value: &str) -> Vec<&'a Value> {
    trajectory["steps"].as_array().unwrap().iter().filter(|step| step.pointer(place) == Some(&json!(value))).collect()
}

fn replies(trajectory: &Value) -> Vec<&Value> {
    steps(trajectory, "/source", "agent")
}

#[tokio::test]
async fn each_reply_has_its_reasoning_its_calls_with_their_results_and_its_cost() {
    let script = Script::new()
        .calls([("a", "shell", command("echo out; exit 3")), ("b", "read", json!({"path": "a.png"}))])
        .reasoning("Look first")
        .usage(1000, 20)
        .with(|step| step.cached = 600)
        .raw_call("c", "read", "[broken")
        .say("Done");
    let app = on_wire(App::new(script).await, "anthropic").file("a.png", picture());
    let session = app.run(&["--task", "Go", "--model", "p/m", "--effort", "high"]).await.expect(0).session();
    let (trajectory, omissions) = export(&app, &session).await;
    assert_eq!((omissions, &trajectory["extra"]["status"]), (String::new(), &json!("done")));
    assert_eq!(steps(&trajectory, "/source", "user")[0]["message"], "Go");
    assert_eq!(trajectory["agent"]["tool_definitions"].as_array().unwrap().len(), app.model.request(0).tools.len());

    let [first, broken, last] = replies(&trajectory)[..] else { panic!("{trajectory}") };
    let fields = ["model_name", "reasoning_effort", "reasoning_content"].map(|field| text(&first[field]));
    assert_eq!(fields, ["p/m", "high", "Look first"]);
    assert_eq!(first["metrics"]["cached_tokens"], 600);
    assert_eq!(first["tool_calls"][0]["arguments"], command("echo out; exit 3"));
    let result = |call: usize| {
        let mut results = first["observation"]["results"].as_array().unwrap().iter();
        results.find(|result| result["source_call_id"] == first["tool_calls"][call]["tool_call_id"]).unwrap()
    };
    assert_eq!((text(&result(0)["content"]), &result(0)["extra"]["exit_code"]), (app.told("a"), &json!(3)));
    let image = app.outside().join(text(&result(1)["content"][1]["source"]["path"]));
    assert_eq!(image::open(image).unwrap().width(), 8);
    assert_eq!(broken["tool_calls"][0]["extra"]["raw_arguments"], "[broken");
    assert_eq!(last["message"], "Done");

    let (totals, usage) = (&trajectory["final_metrics"], app.json(&["usage"]).await["total"].take());
    assert_eq!([&totals["total_prompt_tokens"], &totals["total_completion_tokens"]], [1200, 40]);
    assert!((totals["total_cost_usd"].as_f64().unwrap() - usage["cost_usd"].as_f64().unwrap()).abs() < 1e-9);

    let download = app.api("session/download", json!({"session": session, "format": "atif"})).await;
    assert!(text(&download["omissions"][0]).contains("Images are left out"));
    assert!(text(&download["text"]).contains("[An image of 8 by 8 pixels]"));
}

#[tokio::test]
async fn a_subagent_is_inside_and_counted_and_named_where_it_is_gone() {
    for background in [false, true] {
        let parent = move |_: &_, results| match results {
            0 => Step::call("d", "delegate", json!({"task": "Look", "background": background})),
            _ => Step::say("Done"),
        };
        let app = App::new(family(parent, |_, _| Step::say("Seen"))).await;
        let session = app.task("auto").await.session();
        let (trajectory, _) = export(&app, &session).await;
        let child = &trajectory["subagent_trajectories"][0];
        assert_eq!((text(&replies(child)[0]["message"]), text(&child["session_id"])), ("Seen".into(), session.clone()));
        let reference = json!([{"trajectory_id": child["trajectory_id"]}]);
        assert!(trajectory["steps"].to_string().contains(&reference.to_string()), "{trajectory}");
        let receipts = steps(&trajectory, "/extra/kind", "receipt");
        assert_eq!(receipts.iter().any(|step| step.to_string().contains("Seen")), background);
        assert_eq!(trajectory["final_metrics"]["total_prompt_tokens"], app.model.count() * 100);
        assert_eq!(trajectory["final_metrics"].get("total_cost_usd"), None, "the price is not known");

        let other = App::new(Script::new()).await;
        app.tiller(&["session", "export", &session, "--out", "../outside/s.tiller"]).await.expect(0);
        let imported = other.json(&["session", "import", app.path("../outside/s.tiller").to_str().unwrap()]).await;
        let (trajectory, omissions) = export(&other, &text(&imported["id"])).await;
        assert!(
            omissions.contains(&text(&child["trajectory_id"])) && !trajectory.to_string().contains("trajectory_ref")
        );
    }
}

#[tokio::test]
async fn a_compaction_a_check_and_a_reply_that_broke_off_are_steps() {
    let read = || ("read", json!({"path": "a"}));
    let app = App::new(calls([read(), read()]).say("The notes").say("Half").cut().say("Again")).await;
    let app = app.file("a", "Some words.\n".repeat(300));
    let session = app.task("auto").await.session();
    app.tiller(&["session", "compact", &session]).await.expect(0);
    app.run(&["--continue", "--task", "More", "--check", "true"]).await.expect(0);

    let (trajectory, _) = export(&app, &session).await;
    let compaction = steps(&trajectory, "/extra/context_management/type", "compaction")[0];
    assert!(text(&compaction["observation"]["results"][0]["content"]).contains("The notes"));
    assert_eq!(replies(&trajectory["subagent_trajectories"][0])[0]["message"], "The notes");
    let check = steps(&trajectory, "/extra/kind", "check")[0];
    assert_eq!(
        (&check["llm_call_count"], &check["observation"]["results"][0]["extra"]["exit_code"]),
        (&json!(0), &json!(0))
    );
    assert_eq!(replies(&trajectory).iter().filter(|step| step["extra"]["abandoned"] == true).count(), 1);
    let totals = &trajectory["final_metrics"];
    assert_eq!([&totals["total_prompt_tokens"], &totals["extra"]["unmeasured_requests"]], [500, 1]);
}

#[tokio::test]
async fn secrets_are_masked_also_in_the_models_own_calls_and_a_fork_marks_what_it_copied() {
    const SECRET: &str = "made-up-4f9a2c71d0";
    let app = App::new(commands(&["cat .env", &format!("echo {SECRET}")])).await;
    let app = app.file(".env", format!("PAY_SECRET_KEY={SECRET}\n"));
    let session = app.task("auto").await.session();
    let fork = text(&app.json(&["session", "fork", &session]).await["id"]);
    app.goes_on(&fork).await;

    let (trajectory, _) = export(&app, &fork).await;
    assert!(!app.read(FILE).contains(SECRET));
    assert!(text(&replies(&trajectory)[1]["tool_calls"][0]["arguments"]["command"]).starts_with("echo [redacted"));
    let copied: Vec<_> = replies(&trajectory).iter().map(|step| step["is_copied_context"] == true).collect();
    assert_eq!(copied, [true, true, true, false]);
}
