use std::{
    io::{IsTerminal, stderr, stdin},
    path::{Path, PathBuf},
};

use clap::{ArgGroup, Args, ValueEnum};
use serde_json::json;
use tiller_protocol::{
    Budget, Effort, Error, ErrorCode, Event, EventBody, EventQuery, Mode, ModelChoice, Request, Result, SessionId,
    SessionOperations, SessionRef, Text, TurnStatus, text,
};
use tiller_remote::wire;
use tiller_service::{Finished, HeadlessRun, Host, LaunchOptions, OnAsk, Policy};
use tokio::sync::mpsc;

use crate::{
    Exit,
    context::{self, Client, Flags, dollars, effort, named, read_file, read_stdin},
    output, prompt, transcript,
};

#[derive(Args)]
#[command(group = ArgGroup::new("text").args(["task", "bare_task", "task_file", "stdin"]))]
#[command(group = ArgGroup::new("work").args(["task", "bare_task", "task_file", "stdin", "resume", "latest"]).required(true).multiple(true))]
pub struct Run {
    /// What the agent should do
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    task: Option<String>,
    /// The same as --task
    #[arg(value_name = "TASK")]
    bare_task: Option<String>,
    /// Read the task from a file
    #[arg(long, value_name = "FILE")]
    task_file: Option<PathBuf>,
    /// Read the task from standard input
    #[arg(long)]
    stdin: bool,
    /// Go on with a session: its unfinished turn, or with a task a new one
    #[arg(long, value_name = "SESSION")]
    resume: Option<String>,
    /// The same, with the workspace's latest session
    #[arg(long = "continue", conflicts_with = "resume")]
    latest: bool,
    /// How hard the model reasons, for the whole session: low, medium, high, xhigh or max
    #[arg(long, value_name = "LEVEL", value_parser = effort)]
    effort: Option<Effort>,
    /// plan, ask, auto (the default) or full
    #[arg(long, value_parser = named::<Mode>)]
    mode: Option<Mode>,
    /// With text, the answer goes to standard output and the steps to standard error
    #[arg(long, value_enum, default_value_t, conflicts_with = "json")]
    format: Format,
    /// What to do when a person is needed [default: prompt in a terminal, otherwise stop]
    #[arg(long, value_enum)]
    on_ask: Option<Unattended>,
    /// Use this role's routes, in place of the default role's
    #[arg(long, value_name = "NAME", conflicts_with = "model")]
    role: Option<String>,
    /// Run this agent: a published bot, one of `tiller agent list`, or a file
    #[arg(long, value_name = "NAME|FILE")]
    agent: Option<String>,
    /// Narrow the agent by a policy.json, for the whole session
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    /// The turn is done only when this command exits 0
    #[arg(long, value_name = "COMMAND")]
    check: Vec<String>,
    /// The turn is done only when a reviewing model finds this met
    #[arg(long, value_name = "TEXT")]
    criterion: Vec<String>,
    /// Read the model's key from this file, which is deleted before anything runs
    #[arg(long, value_name = "FILE", alias = "consume-auth-file")]
    key_file: Option<PathBuf>,
    /// The most model calls to make
    #[arg(long, value_name = "N")]
    max_steps: Option<u32>,
    /// The most tokens to spend, input and output
    #[arg(long, value_name = "N")]
    max_tokens: Option<u64>,
    /// The most money to spend, in US dollars
    #[arg(long, value_name = "X", value_parser = dollars)]
    max_usd: Option<f64>,
    /// Work in this worktree, which is made if need be
    #[arg(long, value_name = "NAME")]
    worktree: Option<String>,
    /// Let this session's commands reach a host without asking
    #[arg(long, value_name = "HOST")]
    allow_host: Vec<String>,
    /// Let this session's commands reach a port on this machine's loopback without asking
    #[arg(long, value_name = "N")]
    allow_port: Vec<u16>,
    /// Give commands this variable, although its name suggests a credential
    #[arg(long, value_name = "VAR", value_parser = variable)]
    pass_env: Vec<String>,
    /// Declare that a container around Tiller is the boundary
    #[arg(long, value_enum)]
    sandbox: Option<Boundary>,
    /// Leave background commands running at the end. It needs --sandbox external or --mode full
    #[arg(long)]
    keep_jobs: bool,
}

#[derive(Clone, Copy, Default, PartialEq, ValueEnum)]
enum Format {
    #[default]
    Text,
    Jsonl,
}

#[derive(Clone, Copy, ValueEnum)]
enum Unattended {
    /// Leave the request in the inbox, and exit 3
    Stop,
    /// Tell the model no
    Deny,
    /// Wait for another client's answer
    Wait,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Boundary {
    External,
}

impl Run {
    pub async fn execute(self, flags: Flags) -> Result<Exit> {
        if self.keep_jobs && self.sandbox.is_none() && self.mode != Some(Mode::Full) {
            return Err(Error::bad_input(text!("keep-jobs-needs-no-sandbox")));
        }
        let prompts = self.on_ask.is_none() && !self.stdin && stdin().is_terminal() && stderr().is_terminal();
        let on_ask = match self.on_ask {
            Some(Unattended::Deny) => OnAsk::Deny,
            Some(Unattended::Wait) => OnAsk::Wait,
            None if prompts => OnAsk::Wait,
            Some(Unattended::Stop) | None => OnAsk::Stop,
        };
        if self.resume.is_none() {
            flags.require_workspace().await?;
        }
        let launch = self.launch();
        let run = HeadlessRun {
            task: self.task()?,
            resume: self.resume.map(SessionId::from),
            resumes_latest: self.latest,
            workspace: flags.named_workspace()?,
            model: self.role.map(|role| ModelChoice::Role { role }).or(flags.model()?),
            effort: self.effort,
            mode: self.mode,
            trust: flags.trust,
            worktree: self.worktree,
            allow_hosts: self.allow_host,
            allow_ports: self.allow_port,
            agent: self.agent,
            policy: self.policy.as_deref().map(read_policy).transpose()?,
            checks: self.check,
            criteria: self.criterion,
            ..HeadlessRun::default()
        };
        let service = flags.service_for(Host { launch, ..Host::default() })?;

        if let Some(file) = &self.key_file {
            service.local()?.consume_key_file(file, run.model.as_ref())?;
        }

        let quit = context::until_interrupted()?;
        let (requests, asked) = mpsc::unbounded_channel();
        if prompts {
            tokio::spawn(prompt::ask_each(service.clone(), asked, quit.clone()));
        }
        let mut last = None;
        let mut session = None;
        let watch = |event: &Event| {
            if session.is_none() {
                session = Some(event.session.clone());
                output::note(text!("run-session", session = event.session));
                open_remote_ports(&service, event.session.clone());
            }
            match self.format {
                Format::Jsonl => output::json(event),
                Format::Text => narrate(event, !prompts),
            }
            if let Some(request) = event.body.request().filter(Request::is_blocking) {
                requests.send(request).ok();
            }
            if matches!(event.body, EventBody::TurnFinished { .. }) {
                last = Some(event.clone());
            }
        };
        let budget = Budget { tokens: self.max_tokens, usd: self.max_usd };
        let run = wire::Run { run, on_ask, max_steps: self.max_steps, budget };
        let finished = match (service.run(run, quit.clone(), watch).await, session, &flags.remote) {
            (Err(error), Some(session), Some(name)) if error.code == ErrorCode::Unreachable => {
                output::note(text!("command-failed", error));
                output::note(text!("follow-remote-session", session, name));
                return Ok(if quit.is_cancelled() { Exit::Interrupted } else { Exit::Failed });
            }
            (finished, ..) => finished?,
        };

        if flags.json {
            output::json(&json!(last));
        } else if self.format == Format::Text && finished.status == TurnStatus::Done && !finished.text.trim().is_empty()
        {
            output::line(finished.text.trim());
        }
        Ok(conclude(&flags, last.map(|event| event.session), finished))
    }

    pub fn launch(&self) -> LaunchOptions {
        LaunchOptions {
            external_sandbox: self.sandbox.is_some(),
            pass_env: self.pass_env.clone(),
            keep_jobs: self.keep_jobs,
            ..LaunchOptions::default()
        }
    }

    fn task(&self) -> Result<Option<String>> {
        match &self.task_file {
            Some(file) => read_file(file).map(Some),
            None if self.stdin => read_stdin().map(Some),
            None => Ok(self.task.clone().or_else(|| self.bare_task.clone())),
        }
    }
}

/// A local engine opens a job's server by itself.
fn open_remote_ports(service: &Client, session: SessionId) {
    if let Client::Remote(link) = service.clone() {
        let show = |port, url| output::note(text!("server-open-at", port, url));
        tokio::spawn(async move { link.open_served_ports(session, show).await });
    }
}

pub fn read_policy(file: &Path) -> Result<Policy> {
    Policy::parse(&file.display().to_string(), &read_file(file)?, &tiller_service::tool_registry())
}

/// The task and the final answer are left out: the person wrote one, and the other is the output.
fn narrate(event: &Event, with_requests: bool) {
    match (&event.body, event.body.request()) {
        (EventBody::UserMessage { .. }, _) => {}
        (EventBody::ModelReplied { reply, .. }, _) if reply.calls().next().is_none() => {}
        (_, Some(request)) if with_requests || !request.is_blocking() => {
            output::aside(format_args!("\n{}", transcript::waiting(&request)));
        }
        _ => transcript::describe(event).into_iter().for_each(output::aside),
    }
}

/// For a command that has started a turn through an operation: waits for its end, tells its answer, and prints the
/// session's id.
pub async fn conclude_session(
    service: &Client,
    flags: &Flags,
    session: SessionId,
    interruption: impl Future<Output = ()>,
) -> Result<Exit> {
    context::finish_unless(service, interruption).await?;
    let latest = EventQuery { session: session.clone(), after: None, before: None, limit: None };
    let ending = service.session_events(latest).await?.events.into_iter().rev().find_map(|event| match event.body {
        EventBody::TurnFinished { status, text, error, .. } => Some(Finished { status, text, error }),
        _ => None,
    });
    if let Some(finished) = &ending {
        output::aside(finished.text.trim());
    }
    flags
        .show(service.session_get(SessionRef { session: session.clone() }).await?, |session| session.id.to_string())?;
    Ok(ending.map_or(Exit::Done, |finished| conclude(flags, Some(session), finished)))
}

fn conclude(flags: &Flags, session: Option<SessionId>, Finished { status, error, .. }: Finished) -> Exit {
    let exit = match status {
        TurnStatus::Done => return Exit::Done,
        TurnStatus::Waiting => Exit::NeedsPerson,
        TurnStatus::Interrupted => Exit::Interrupted,
        TurnStatus::Failed | TurnStatus::Budget => error.as_ref().map_or(Exit::Failed, Exit::from),
    };
    let lacks_key = error.as_ref().is_some_and(|error| error.code == ErrorCode::BadKey);
    error.into_iter().for_each(|error| output::note(text!("command-failed", error)));
    if let Some(name) = flags.remote.as_ref().filter(|_| lacks_key) {
        output::note(text!("remote-key-advice", name));
    }
    if let Some(session) = session {
        let is_waiting = status == TurnStatus::Waiting;
        output::note(if is_waiting { text!("answer-then-resume", session) } else { text!("resume-with", session) });
    }
    exit
}

fn variable(name: &str) -> Result<String, Text> {
    let is_name = !name.is_empty() && name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
    is_name.then(|| name.into()).ok_or_else(|| text!("give-variable"))
}
