//! `shell`: runs one line, and reports how it ended.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use schemars::JsonSchema;
use serde::Deserialize;
use tiller_protocol::{Action, Detail, Effect, Outcome, ToolKind};
use tiller_sandbox::{Command, Exit, Policy, Process, Update};

use super::refusals;
use crate::{Output, Permit, Prepared, Tool, ToolContext, ToolError, ToolInfo, bounded::Bounded, gate::remotes_of};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10 * 60);

pub struct Run;

/// A goal's or an agent's check. Tiller makes these calls itself, so no model is offered the tool.
pub struct Check;

#[derive(Deserialize, JsonSchema)]
pub struct Input {
    command: String,
    /// Default: the workspace
    workdir: Option<String>,
    /// Default 600000
    timeout_ms: Option<u64>,
    /// Return at once with a job number, for servers and watchers
    background: Option<bool>,
    /// Why it must run outside the sandbox. The person is asked.
    unconfined: Option<String>,
}

impl Tool for Run {
    const INFO: ToolInfo =
        ToolInfo::new("shell", Effect::Workspace, ToolKind::Execute).aliases(&["bash", "exec"]).general();
    const DESCRIPTION: &str = "Run a bash command in the workspace, with no input and no terminal. Each call is a new \
                               shell. /tmp may be emptied between turns.";
    type Input = Input;

    async fn prepare(&self, input: Input, context: ToolContext) -> Result<Prepared, ToolError> {
        if input.command.trim().is_empty() || input.command.contains('\0') {
            return Err("`command` is empty, or holds a NUL character.".into());
        }
        // Some models fill in every optional argument.
        let unconfined = input.unconfined.clone().filter(|reason| !reason.trim().is_empty());
        let folder = starting_folder(&context.policy, input.workdir.as_deref())?;
        let workdir = (folder != context.policy.workspace()).then(|| folder.display().to_string());
        let remotes = remotes_of(&input.command, &folder, &context.environment, &context.policy).await;
        let action = Action::Command { line: input.command.clone(), unconfined, workdir, remotes };
        Ok(Prepared::action(action, async move |permit| run(input, &folder, context, permit).await))
    }
}

impl Tool for Check {
    const INFO: ToolInfo = ToolInfo::new("check", Effect::Workspace, ToolKind::Execute);
    const DESCRIPTION: &str = Run::DESCRIPTION;
    type Input = Input;

    async fn prepare(&self, input: Input, context: ToolContext) -> Result<Prepared, ToolError> {
        Run.prepare(input, context).await
    }
}

/// With every link resolved, so that the gate judges the folder in which the command really starts.
fn starting_folder(policy: &Policy, workdir: Option<&str>) -> Result<PathBuf, ToolError> {
    let Some(workdir) = workdir.filter(|folder| !folder.trim().is_empty()) else {
        return Ok(policy.workspace().into());
    };
    let folder = policy.access(workdir).path;
    if !folder.is_dir() {
        return Err(format!("`workdir` is {workdir}, which is no folder. Nothing was run."));
    }
    Ok(folder)
}

async fn run(input: Input, folder: &Path, context: ToolContext, permit: Permit) -> Result<Output, ToolError> {
    let runner = context.shell.runner(&context.environment, permit.confined.then_some(&*context.policy)).await;
    let command = Command::new(&input.command, folder)
        .deciding(permit.decide.clone())
        .observed_by(permit.observer.clone())
        .authorized_by(permit.authority.clone());
    let mut process = runner.spawn(command).await.map_err(|error| error.to_string())?;
    let mut notes = Vec::from_iter(process.notice().map(String::from));

    if input.background.unwrap_or(false) {
        let job = context.shell.adopt(input.command, process, None);
        notes.push(format!("Started as job {job}. Use the job tool to read, wait for or stop it."));
        return Ok(Output::new(notes.join("\n"), Detail::Ran { exit_code: None, job: Some(job) }));
    }

    let limit = input.timeout_ms.filter(|ms| *ms > 0).map_or(DEFAULT_TIMEOUT, Duration::from_millis);
    let (mut text, ending) = follow(&mut process, limit, &permit).await;
    let refused = context.shell.refusal_notes(process.monitor());
    let mut exit_code = None;
    let mut job = None;
    let outcome = match ending {
        Ending::Stopped => {
            notes.push("Stopped before it finished. It may have had effects.".into());
            Outcome::Cancelled
        }
        Ending::TimedOut => {
            let seconds = limit.as_secs_f32();
            notes.push(format!("Timed out after {seconds} s and was ended. Raise timeout_ms, or use background."));
            Outcome::Error
        }
        Ending::Exited(Exit { code: None, .. }) => {
            notes.push(
                "The sandbox died while this ran, so it may have had effects. Check before you repeat it.".into(),
            );
            Outcome::Error
        }
        Ending::Exited(Exit { code: Some(code), survivors }) => {
            exit_code = Some(code);
            if code != 0 {
                notes.push(format!("Exit status {code}."));
            }
            if survivors {
                let number = context.shell.adopt(input.command, process, exit_code);
                job = Some(number);
                notes.push(format!("It left something running, which is now job {number}."));
            }
            if code == 0 { Outcome::Ok } else { Outcome::Error }
        }
    };
    refusals::append(&mut text, notes.into_iter().chain(refused));
    Ok(Output { outcome, ..Output::new(text, Detail::Ran { exit_code, job }) })
}

enum Ending {
    Exited(Exit),
    TimedOut,
    Stopped,
}

/// Reads until the shell exits or, once it has been told to stop, until its whole tree is gone.
async fn follow(process: &mut Process, limit: Duration, permit: &Permit) -> (String, Ending) {
    let mut deadline = std::pin::pin!(process.monitor().timeout(limit));
    let mut output = Bounded::default();
    let mut cut_short = None;
    let ending = loop {
        tokio::select! {
            update = process.next() => match update {
                Some(Update::Output(chunk)) => {
                    output.push(&chunk);
                    (permit.show)(&String::from_utf8_lossy(&chunk));
                }
                Some(Update::Exited(exit)) if cut_short.is_none() => break Ending::Exited(exit),
                Some(Update::Exited(_)) => {}
                None => break cut_short.unwrap_or(Ending::Exited(Exit { code: None, survivors: false })),
            },
            () = &mut deadline, if cut_short.is_none() => cut_short = Some(Ending::TimedOut),
            () = permit.stop.cancelled(), if cut_short.is_none() => cut_short = Some(Ending::Stopped),
        }
        if cut_short.is_some() {
            process.stop();
        }
    };
    (output.text(), ending)
}
