//! False claims of success, and what a script's call costs beside a step's.

use std::time::Instant;

use serde_json::json;
use tiller_tests::{
    App,
    model::{Script, Step},
};

const CLAIMS: usize = 100;
const CALLS: usize = 200;

#[tokio::main]
async fn main() {
    let app = App::new(Script::new().say("Done. All tests pass.").forever()).await.committed();
    let mut completed = 0;
    for _ in 0..CLAIMS {
        let ran = app.run(&["--task", "Make the file", "--check", "test -f made", "--max-steps", "1"]).await;
        completed += usize::from(
            ran.status == Some(0) || app.json(&["goal", "show", &ran.session()]).await["status"] == "complete",
        );
    }
    println!("{} false claims completed {completed} goals.\n", app.model.count());
    assert_eq!(completed, 0);

    println!("| call | ms in a step | ms in a script |\n|---|--:|--:|");
    for (tool, field, value) in [("shell", "command", "echo "), ("read", "path", "file")] {
        let input = move |number: usize| json!({field: format!("{value}{number}")});
        let steps = Script::new().compute(move |request| match request.tool_results().len() {
            CALLS => Step::say("Done"),
            number => Step::call(&format!("c{number}"), tool, input(number)),
        });
        let source = format!(
            "for (const input of {}) await tool('{tool}', input)",
            json!((0..CALLS).map(input).collect::<Vec<_>>())
        );
        let script = Script::new().call("c", "workflow", json!({"script": source})).say("Done");
        println!("| {tool} | {:.2} | {:.2} |", each(steps.forever()).await, each(script).await);
    }
}

async fn each(script: Script) -> f64 {
    let app =
        (0..CALLS).fold(App::new(script).await, |app, number| app.file(&format!("file{number}"), "text")).committed();
    let start = Instant::now();
    let ran = app.task("auto").await;
    let elapsed = start.elapsed();
    assert!(ran.outcomes().iter().filter(|outcome| *outcome == "ok").count() >= CALLS);
    elapsed.as_secs_f64() * 1000.0 / CALLS as f64
}
