//! The work as one turn of `tiller run` in `auto`. The scripted model calls `shell` for each step and never sets
//! `unconfined`, and the benchmark answers questions as the person.

use std::{
    fs::{self, File},
    io::Write,
    path::Path,
    process::Stdio,
};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use tiller_tests::{PATIENCE, model::Script, text};
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    time::timeout,
};

use crate::{
    home::Home,
    steps::{Question, STEP_LIMIT, Step},
};

/// Adds what is asked to `questions`, except where an earlier session was offered the same rules: a yes for that
/// session does not carry over.
pub async fn run(
    home: &Home,
    tiller: &Path,
    worktree: Option<&str>,
    steps: &[Step],
    questions: &mut Vec<Question>,
) -> Result<()> {
    let model = script(steps).serve().await;
    let name = worktree.unwrap_or("first");
    let mut command = home.shell.command(tiller);
    command.args(["run", "--task", "Do it", "--mode", "auto", "--format", "jsonl", "--on-ask", "wait"]);
    command.args(["--base-url", &model.base_url(), "--model", "scripted"]);
    command.args(worktree.into_iter().flat_map(|name| ["--worktree", name]));
    command.stdout(Stdio::piped()).stderr(File::create(home.shell.log(&format!("tiller-{name}")))?);

    let mut log = File::create(home.shell.log(&format!("events-{name}")))?;
    let mut remaining = steps;
    let offered_earlier: Vec<_> = questions.iter().map(|question| question.rules.clone()).collect();
    home.traffic.set_installing(true);
    let mut child = command.spawn()?;
    let mut lines = BufReader::new(child.stdout.take().context("no pipe")?).lines();
    while let Some(line) = timeout(STEP_LIMIT + PATIENCE, lines.next_line()).await.context("tiller hangs")?? {
        writeln!(log, "{line}")?;
        let event: Value = serde_json::from_str(&line)?;
        let Some((step, later)) = remaining.split_first() else { continue };
        if event["type"] == "approval_requested" {
            let rules = event["always"].as_array().cloned().unwrap_or_default();
            answer(home, tiller, step, &text(&event["approval"]), &rules).await?;
            if rules.is_empty() || !offered_earlier.contains(&rules) {
                questions.push(Question { text: format!("{}: {}", step.name, text(&event["reason"])), rules });
            }
        } else if event["type"] == "tool_finished" {
            let output = text(&event["output"]);
            fs::write(home.shell.log(step.name), &output)?;
            step.judge(event["outcome"] == "ok", &output)?;
            home.traffic.set_installing(false);
            remaining = later;
            if remaining.is_empty() {
                open_page_as_person(home, steps).await?;
                model.release();
            }
        }
    }
    let status = child.wait().await?;
    ensure!(status.success() && remaining.is_empty(), "tiller ended early, with {status}");
    Ok(())
}

/// The last reply is held, which keeps the session's server running.
fn script(steps: &[Step]) -> Script {
    let call = |script: Script, step: &Step| {
        let arguments = if step.is_background {
            json!({"command": step.line, "background": true})
        } else {
            json!({"command": step.line, "timeout_ms": STEP_LIMIT.as_millis()})
        };
        script.call(step.name, "shell", arguments)
    };
    steps.iter().fold(Script::new(), call).say("Done").held()
}

/// The confined server must answer outside the sandbox too.
async fn open_page_as_person(home: &Home, steps: &[Step]) -> Result<()> {
    let Some(page) = steps.iter().find(|step| step.name == "page") else { return Ok(()) };
    let (succeeded, output) = home.shell.try_run("page-outside", &page.line).await?;
    page.judge(succeeded, &output).context("outside the sandbox")
}

/// Says yes for the session, except to a host that is wanted after the install: the proxy would refuse that too.
async fn answer(home: &Home, tiller: &Path, step: &Step, approval: &str, rules: &[Value]) -> Result<()> {
    let mut command = home.shell.command(tiller);
    if !step.is_install() && rules.iter().any(|rule| rule["kind"] == "host") {
        command.args(["deny", approval]);
    } else {
        command.args(["approve", approval]).args((!rules.is_empty()).then_some("--session"));
    }
    let output = command.output().await?;
    ensure!(output.status.success(), "no answer was taken: {}", String::from_utf8_lossy(&output.stderr).trim());
    Ok(())
}
