//! Commands in the background, and the `job` tool that looks after them.

use std::{
    collections::VecDeque,
    sync::Arc,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Deserialize;
use tiller_protocol::{Effect, Job, Text, ToolKind, text};
use tiller_sandbox::{Monitor, Process, Stopper, Update};
use tokio_util::sync::CancellationToken;

use super::{Shell, refusals};
use crate::{Intent, Output, Prepared, Tool, ToolContext, ToolError, ToolInfo, bounded::Bounded};

const TAIL: usize = 16 << 10;
/// How many ended jobs can still be read.
const MAX_ENDED: usize = 20;
const DEFAULT_WAIT: Duration = Duration::from_secs(120);

/// The jobs that run, and the latest that have ended.
#[derive(Default)]
pub(super) struct JobList {
    pub kept: Vec<Arc<BackgroundJob>>,
    started: u32,
}

impl JobList {
    fn forget_oldest_ended(&mut self) {
        let ended = self.kept.iter().filter(|job| job.ended.is_cancelled());
        if let Some(oldest_kept) = ended.rev().nth(MAX_ENDED - 1).map(|job| job.number) {
            self.kept.retain(|job| job.number >= oldest_kept || !job.ended.is_cancelled());
        }
    }
}

pub(super) struct BackgroundJob {
    pub number: u32,
    command: String,
    stopper: Stopper,
    pub monitor: Arc<Monitor>,
    ended: CancellationToken,
    output: Mutex<JobOutput>,
}

#[derive(Default)]
struct JobOutput {
    /// What the model has not read yet.
    unread: Bounded,
    /// The end of the output, for the person.
    tail: VecDeque<u8>,
    exit_code: Option<i32>,
    ended_at: Option<Instant>,
}

impl Shell {
    pub fn jobs(&self) -> Vec<Job> {
        let describe = |job: &Arc<BackgroundJob>| {
            let mut output = job.output.lock();
            Job {
                job: job.number,
                command: job.command.clone(),
                running: !job.ended.is_cancelled(),
                exit_code: output.exit_code,
                tail: tiller_secrets::cut::tail(&String::from_utf8_lossy(output.tail.make_contiguous()), TAIL).into(),
            }
        };
        self.jobs.lock().kept.iter().map(describe).collect()
    }

    pub fn has_running_jobs(&self) -> bool {
        self.jobs.lock().kept.iter().any(|job| !job.ended.is_cancelled())
    }

    /// When the latest job to end did so.
    pub fn last_job_end(&self) -> Option<Instant> {
        self.jobs.lock().kept.iter().filter_map(|job| job.output.lock().ended_at).max()
    }

    /// Returns once the job is gone.
    pub async fn stop_job(&self, number: u32) -> Result<(), Text> {
        let job = self.job(number)?;
        job.stopper.stop();
        job.ended.cancelled().await;
        Ok(())
    }

    /// Ends when the job is gone.
    pub fn job_end(&self, number: u32) -> impl Future<Output = ()> + use<> {
        let ended = self.job(number).map(|job| job.ended.clone());
        async move {
            if let Ok(ended) = ended {
                ended.cancelled().await;
            }
        }
    }

    /// Makes a job of a process, and gives its number.
    pub(super) fn adopt(&self, command: String, mut process: Process, exit_code: Option<i32>) -> u32 {
        let mut jobs = self.jobs.lock();
        jobs.forget_oldest_ended();
        jobs.started += 1;
        let number = jobs.started;
        let output = Mutex::new(JobOutput { exit_code, ..JobOutput::default() });
        let stopper = process.stopper();
        let monitor = process.monitor();
        let job =
            Arc::new(BackgroundJob { number, command, stopper, monitor, ended: CancellationToken::new(), output });
        jobs.kept.push(job.clone());
        let changed = self.job_changed.clone();
        tokio::spawn(async move {
            changed();
            while let Some(update) = process.next().await {
                let output = &mut *job.output.lock();
                match update {
                    Update::Exited(exit) => output.exit_code = exit.code,
                    Update::Output(chunk) => {
                        output.unread.push(&chunk);
                        output.tail.extend(&chunk[..]);
                        // The extra byte shows whether the tail starts within a word.
                        output.tail.drain(..output.tail.len().saturating_sub(TAIL + 1));
                    }
                }
            }
            job.output.lock().ended_at = Some(Instant::now());
            job.ended.cancel();
            changed();
        });
        number
    }

    fn job(&self, number: u32) -> Result<Arc<BackgroundJob>, Text> {
        let job = self.jobs.lock().kept.iter().find(|job| job.number == number).cloned();
        job.ok_or_else(|| text!("no-such-job", number, kept = MAX_ENDED))
    }
}

impl BackgroundJob {
    fn state(&self) -> String {
        match (self.ended.is_cancelled(), self.output.lock().exit_code) {
            (false, _) => "running".into(),
            (true, Some(code)) => format!("ended with status {code}"),
            (true, None) => "ended".into(),
        }
    }

    fn read(&self) -> String {
        let state = self.state();
        let news = std::mem::take(&mut self.output.lock().unread).text();
        let mut text = format!("{news}\n[Job {}: {state}.]", self.number).trim_start().into();
        refusals::append(&mut text, refusals::notes(&self.monitor));
        text
    }

    async fn wait(&self, limit: Duration) {
        self.ended.run_until_cancelled(self.monitor.timeout(limit)).await;
    }
}

pub struct Jobs;

#[derive(Deserialize, JsonSchema)]
pub struct Input {
    action: Verb,
    job: Option<u32>,
    /// For wait. Default 120000
    timeout_ms: Option<u64>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Verb {
    List,
    Read,
    Wait,
    Stop,
}

impl Tool for Jobs {
    const INFO: ToolInfo =
        ToolInfo::new("job", Effect::Records, ToolKind::Other).aliases(&["bashoutput", "killshell"]).general();
    const DESCRIPTION: &str = "List background commands, read one's new output, wait for its end, or stop it.";
    type Input = Input;

    async fn prepare(&self, input: Input, ToolContext { shell, .. }: ToolContext) -> Result<Prepared, ToolError> {
        let intent = match input.action {
            Verb::List | Verb::Read => Intent::Look,
            Verb::Wait => Intent::Wait,
            Verb::Stop => Intent::Declared,
        };
        Ok(Prepared::with_intent(intent, move |permit| async move {
            let named = || shell.job(input.job.ok_or("Say which `job`.")?).map_err(ToolError::from);
            let text = match input.action {
                Verb::List => list(&shell),
                Verb::Read => named()?.read(),
                Verb::Wait => {
                    let job = named()?;
                    let limit = input.timeout_ms.map_or(DEFAULT_WAIT, Duration::from_millis);
                    permit.stop.run_until_cancelled(job.wait(limit)).await;
                    job.read()
                }
                Verb::Stop => {
                    let job = named()?;
                    shell.stop_job(job.number).await?;
                    job.read()
                }
            };
            Ok(Output::new(text, None))
        }))
    }
}

fn list(shell: &Shell) -> String {
    let line = |job: &Arc<BackgroundJob>| format!("{} ({}): {}", job.number, job.state(), job.command);
    let lines: Vec<_> = shell.jobs.lock().kept.iter().map(line).collect();
    if lines.is_empty() { "No jobs.".into() } else { lines.join("\n") }
}
