//! `job`: looks after the commands in the background.

use std::{sync::Arc, time::Duration};

use schemars::JsonSchema;
use serde::Deserialize;
use tiller_protocol::{Action, Effect, RunningJob, ToolKind};
use tiller_sandbox::Policy;

use super::{Shell, job::BackgroundJob, refusals};
use crate::{Intent, Output, Permit, Prepared, Tool, ToolContext, ToolError, ToolInfo};

const DEFAULT_WAIT: Duration = Duration::from_secs(120);
/// After input, with no text to wait for: how long the answer may take to start, and then to end.
const ANSWER_TIME: Duration = Duration::from_secs(2);
/// An answer has ended when nothing has followed it for this long.
const ANSWER_PAUSE: Duration = Duration::from_millis(200);

pub struct Jobs;

#[derive(Deserialize, JsonSchema)]
pub struct Input {
    action: Verb,
    job: Option<u32>,
    /// For write. \n is Enter, \u0003 Ctrl-C, \u0004 the end of input
    input: Option<String>,
    /// For wait and write: return once this exact text is printed
    until: Option<String>,
    /// The longest wait. Default 120000
    timeout_ms: Option<u64>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Verb {
    List,
    Read,
    Wait,
    Write,
    Stop,
}

impl Tool for Jobs {
    const INFO: ToolInfo =
        ToolInfo::new("job", Effect::Records, ToolKind::Other).aliases(&["bashoutput", "killshell"]).general();
    const DESCRIPTION: &str = "List background commands, or read, wait for, type into or stop one. You get its new \
                               output, and are told when one ends.";
    type Input = Input;

    async fn prepare(&self, input: Input, context: ToolContext) -> Result<Prepared, ToolError> {
        let ToolContext { shell, policy, .. } = context;
        let named = || named_job(&shell, input.job);
        let until = input.until.filter(|text| !text.is_empty());
        let limit = input.timeout_ms.filter(|ms| *ms > 0).map(Duration::from_millis);
        Ok(match input.action {
            Verb::List => Prepared::ungated(async move |_| Ok(Output::new(list(&shell), None))),
            Verb::Read => {
                let job = named()?;
                Prepared::ungated(async move |_| Ok(Output::new(job.read(), None)))
            }
            Verb::Wait => {
                let job = named()?;
                Prepared::with_intent(Intent::Wait, async move |permit| {
                    if let Some(wanted) = &until {
                        job.search_unread(wanted);
                    }
                    Ok(wait(&job, until, limit, &permit).await)
                })
            }
            Verb::Write => {
                let job = named()?;
                let text = input.input.filter(|text| !text.is_empty()).ok_or("Say what to type, in `input`.")?;
                let action = typing(&job, &text, &policy);
                Prepared::action(action, async move |permit| write(&job, &text, until, limit, &permit).await)
            }
            Verb::Stop => {
                let job = named()?;
                Prepared::new(async move |_| {
                    job.stop().await;
                    Ok(Output::new(job.read(), None))
                })
            }
        })
    }
}

fn named_job(shell: &Shell, number: Option<u32>) -> Result<Arc<BackgroundJob>, ToolError> {
    let number = number.ok_or_else(|| format!("Say which `job`.\n{}", list(shell)))?;
    Ok(shell.job(number)?)
}

fn list(shell: &Shell) -> String {
    let line = |job: &Arc<BackgroundJob>| format!("{} ({}): {}", job.number, job.status(), job.launch.command);
    let lines: Vec<_> = shell.jobs.lock().kept.iter().map(line).collect();
    if lines.is_empty() { "No jobs.".into() } else { lines.join("\n") }
}

/// The job may be a shell, so the gate sees its input as a command.
fn typing(job: &BackgroundJob, text: &str, policy: &Policy) -> Action {
    let launch = &job.launch;
    Action::Command {
        line: job.line_with(text),
        unconfined: None,
        workdir: (launch.folder != policy.workspace()).then(|| launch.folder.display().to_string()),
        remotes: Vec::new(),
        typed_into: Some(RunningJob { job: job.number, command: launch.command.clone(), confined: launch.is_confined }),
    }
}

async fn write(
    job: &BackgroundJob,
    text: &str,
    until: Option<String>,
    limit: Option<Duration>,
    permit: &Permit,
) -> Result<Output, ToolError> {
    job.write(text, until.as_deref().unwrap_or_default())?;
    let mut output = if until.is_some() {
        wait(job, until, limit, permit).await
    } else {
        permit.stop.run_until_cancelled(job.wait(limit.unwrap_or(ANSWER_TIME))).await;
        if job.end_search() {
            tokio::time::timeout(ANSWER_TIME, job.quiet_for(ANSWER_PAUSE)).await.ok();
        }
        Output::new(job.read(), None)
    };
    if text.len() > 1 && !text.contains(char::is_control) && !job.has_ended() {
        refusals::append(&mut output.text, ["The input had no line break, so Enter was not pressed.".into()]);
    }
    Ok(output)
}

/// The search for `until` has been started.
async fn wait(job: &BackgroundJob, until: Option<String>, limit: Option<Duration>, permit: &Permit) -> Output {
    permit.stop.run_until_cancelled(job.wait(limit.unwrap_or(DEFAULT_WAIT))).await;
    let is_found = job.end_search();
    let mut text = job.read();
    refusals::append(&mut text, until.filter(|_| !is_found).map(|wanted| format!("{wanted:?} has not appeared.")));
    Output::new(text, None)
}
