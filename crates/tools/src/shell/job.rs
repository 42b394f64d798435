//! One command in the background: what it prints, what is typed into it, and how it ends.

use std::{
    path::PathBuf,
    sync::Arc,
    time::{Duration, Instant},
};

use tiller_protocol::{EventBody, Job};
use tiller_sandbox::{Input, InputKind, Monitor, Process, Stopper, Update};
use tiller_secrets::cut;
use tokio::sync::{mpsc::error::TrySendError, watch};

use super::{capture::Capture, refusals};
use crate::ToolError;

const CTRL_C: char = '\u{3}';
const CTRL_D: char = '\u{4}';
/// How much of a job's last output comes with the news of its end.
const LAST_WORDS_BYTES: usize = 2000;

/// How a command was started.
#[derive(Clone)]
pub(super) struct Launch {
    pub command: String,
    pub folder: PathBuf,
    pub is_confined: bool,
    pub input: InputKind,
}

/// A command that has started, with all that it has printed.
pub(super) struct Started {
    pub launch: Launch,
    pub process: Process,
    pub input: Option<Input>,
    pub capture: Capture,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Status {
    Running,
    /// Its shell has exited with this code, and something that it started still runs.
    Lingering(Option<i32>),
    Ended(Option<i32>),
}

pub(super) struct BackgroundJob {
    pub number: u32,
    pub launch: Launch,
    pub monitor: Arc<Monitor>,
    stopper: Stopper,
    state: watch::Sender<State>,
}

struct State {
    capture: Capture,
    input: Option<Input>,
    /// What was typed since the last line break.
    open_line: String,
    status: Status,
    /// The status that the model knows.
    told: Status,
    is_stopped: bool,
    ended_at: Option<Instant>,
}

/// Answers what a program asks its terminal. One that asks faster than it reads goes without.
pub(super) fn answer(input: Option<&Input>, kind: InputKind, answers: String) {
    if let Some(input) = input.filter(|_| kind == InputKind::Terminal && !answers.is_empty()) {
        input.try_send(answers.into()).ok();
    }
}

impl BackgroundJob {
    /// The model knows the `status` that the job starts with.
    pub fn new(number: u32, started: Started, status: Status) -> (Self, Process) {
        let Started { launch, process, input, capture } = started;
        let state =
            State { capture, input, open_line: String::new(), status, told: status, is_stopped: false, ended_at: None };
        let state = watch::Sender::new(state);
        (Self { number, launch, monitor: process.monitor(), stopper: process.stopper(), state }, process)
    }

    /// Takes in the process's output until its whole tree is gone.
    pub async fn follow(&self, mut process: Process) {
        let mut exit_code = None;
        while let Some(update) = process.next().await {
            match update {
                Update::Output(chunk) => self.state.send_modify(|state| {
                    let answers = state.capture.push(&chunk);
                    answer(state.input.as_ref(), self.launch.input, answers);
                }),
                Update::Exited(exit) => {
                    exit_code = exit.code;
                    if exit.survivors {
                        self.state.send_modify(|state| state.status = Status::Lingering(exit_code));
                    }
                }
            }
        }
        self.state.send_modify(|state| {
            // The shell's code says nothing of how a program ended that it left behind.
            let is_code_known = matches!(state.told, Status::Lingering(_));
            state.status = Status::Ended(exit_code.filter(|_| !is_code_known));
            state.ended_at = Some(Instant::now());
            state.input = None;
        });
    }

    pub fn ended_at(&self) -> Option<Instant> {
        self.state.borrow().ended_at
    }

    pub fn has_ended(&self) -> bool {
        self.ended_at().is_some()
    }

    pub async fn ended(&self) {
        self.until(|state| state.ended_at.is_some()).await;
    }

    /// Returns once the job is gone.
    pub async fn stop(&self) {
        self.state.send_modify(|state| state.is_stopped |= state.ended_at.is_none());
        self.stopper.stop();
        self.ended().await;
    }

    pub fn describe(&self) -> Job {
        let state = self.state.borrow();
        let exit_code = match state.status {
            Status::Running => None,
            Status::Lingering(code) | Status::Ended(code) => code,
        };
        let command = self.launch.command.clone();
        Job { job: self.number, command, running: state.ended_at.is_none(), exit_code, tail: state.capture.tail() }
    }

    pub fn status(&self) -> String {
        self.state.borrow().status.to_string()
    }

    /// The output that the model has not had, and the job's status.
    pub fn read(&self) -> String {
        let mut text = String::new();
        self.state.send_modify(|state| {
            let (unread, notes) = state.capture.take_unread();
            text = unread;
            state.told = state.status;
            refusals::append(&mut text, notes.into_iter().chain([format!("Job {}: {}.", self.number, state.status)]));
        });
        refusals::append(&mut text, refusals::notes(&self.monitor));
        text
    }

    /// What the model must be told of a status that it does not know, and the event that records an end.
    pub fn take_news(&self) -> Option<EventBody> {
        let mut text = None;
        self.state.send_modify(|state| {
            text = self.news(state);
            state.told = state.status;
        });
        match self.state.borrow().told {
            Status::Ended(exit_code) => {
                let command = self.launch.command.clone();
                Some(EventBody::JobEnded { job: self.number, command, exit_code, text: text.unwrap_or_default() })
            }
            Status::Running | Status::Lingering(_) => text.map(EventBody::reminder),
        }
    }

    fn news(&self, state: &State) -> Option<String> {
        if state.told == state.status {
            return None;
        }
        let status = if state.is_stopped { "was stopped by the person".into() } else { state.status.to_string() };
        let mut text = format!("{} {status}.", super::name_job(self.number, &self.launch.command));
        let unread = state.capture.unread();
        let last_words = cut::tail(unread.trim_end(), LAST_WORDS_BYTES);
        if last_words.len() < unread.trim_end().len() {
            let whole_lines = last_words.split_once('\n').map_or(last_words, |(_, rest)| rest);
            text += &format!(" `job` can `read` all that it printed. The end of that is:\n{whole_lines}");
        } else if !last_words.is_empty() {
            text += &format!(" It printed:\n{last_words}");
        }
        Some(text)
    }

    /// The whole of the line that this input goes on with, so that no command passes the gate in pieces.
    pub fn line_with(&self, input: &str) -> String {
        self.state.borrow().open_line.clone() + &with_line_feeds(input)
    }

    /// Types the input, and starts to look for `wanted` in the program's answer.
    pub fn write(&self, input: &str, wanted: &str) -> Result<(), ToolError> {
        let mut outcome = Ok(());
        self.state.send_modify(|state| outcome = self.type_in(state, input, wanted));
        outcome.map_err(|why| format!("Job {} {why}. Nothing was typed.", self.number))
    }

    fn type_in(&self, state: &mut State, input: &str, wanted: &str) -> Result<(), &'static str> {
        if state.ended_at.is_some() {
            return Err("has ended");
        }
        let lines = with_line_feeds(input);
        let (keys, echo, ends_input) = match self.launch.input {
            InputKind::Empty => return Err("takes no input. Stop it, and start it again with `terminal`"),
            InputKind::Pipe if input.contains(CTRL_C) => return Err("has no terminal for Ctrl-C. Use `stop`"),
            InputKind::Pipe => (input.trim_end_matches(CTRL_D).into(), "", input.ends_with(CTRL_D)),
            // The Enter key sends a carriage return, and a program that reads single keys knows no other.
            InputKind::Terminal => (lines.replace('\n', "\r"), &*lines, false),
        };
        match state.input.as_ref().map(|sender| sender.try_send(keys.into())) {
            Some(Ok(())) => {}
            Some(Err(TrySendError::Full(_))) => return Err("does not read its input"),
            Some(Err(TrySendError::Closed(_))) | None => return Err("has closed its input"),
        }
        if ends_input {
            state.input = None;
        }
        state.capture.search_after(echo, wanted);
        state.open_line += &lines;
        let line_start = state.open_line.rfind(['\n', CTRL_C]).map_or(0, |end| end + 1);
        state.open_line.drain(..line_start);
        Ok(())
    }

    pub fn search_unread(&self, wanted: &str) {
        self.state.send_modify(|state| state.capture.search_unread(wanted));
    }

    /// Waits until the search finds its text, the job's status is news, or `limit` has passed.
    pub async fn wait(&self, limit: Duration) {
        let has_news = |state: &State| state.told != state.status || state.ended_at.is_some();
        tokio::select! {
            () = self.until(|state| has_news(state) || state.capture.is_found()) => {}
            () = self.monitor.timeout(limit) => {}
        }
    }

    /// Tells whether the search had found its text.
    pub fn end_search(&self) -> bool {
        let mut is_found = false;
        self.state.send_modify(|state| is_found = state.capture.end_search());
        is_found
    }

    /// Returns when the job has printed nothing for `pause`.
    pub async fn quiet_for(&self, pause: Duration) {
        let mut state = self.state.subscribe();
        while !self.has_ended() && tokio::time::timeout(pause, state.changed()).await.is_ok() {}
    }

    async fn until(&self, holds: impl FnMut(&State) -> bool) {
        self.state.subscribe().wait_for(holds).await.ok();
    }
}

fn with_line_feeds(input: &str) -> String {
    input.replace("\r\n", "\n").replace('\r', "\n")
}

impl std::fmt::Display for Status {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Running => write!(formatter, "running"),
            Self::Lingering(Some(code)) => write!(formatter, "exited with status {code}, and left something running"),
            Self::Lingering(None) => write!(formatter, "exited, and left something running"),
            Self::Ended(Some(code)) => write!(formatter, "ended with status {code}"),
            Self::Ended(None) => write!(formatter, "ended"),
        }
    }
}
