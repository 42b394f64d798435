//! A started command, and what it printed.

use std::{process::Stdio, time::Duration};

use serde_json::Value;
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader, Lines},
    process::{Child, ChildStdout, Command},
    task::JoinHandle,
};

/// Only a hang takes this long, also on a busy machine.
pub const PATIENCE: Duration = Duration::from_secs(120);

/// What a command left behind.
#[derive(Debug)]
pub struct Ran {
    /// `None` when a signal ended it.
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

/// A command that has not ended yet. Dropping it kills it.
pub struct Running {
    child: Child,
    lines: Lines<BufReader<ChildStdout>>,
    stdout: String,
    stderr: JoinHandle<String>,
}

impl Running {
    pub fn start(command: &mut Command) -> Self {
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().expect("a started program");
        let (stdout, mut stderr) = (child.stdout.take().expect("a pipe"), child.stderr.take().expect("a pipe"));
        let stderr = tokio::spawn(async move {
            let mut text = String::new();
            stderr.read_to_string(&mut text).await.ok();
            text
        });
        Self { child, lines: BufReader::new(stdout).lines(), stdout: String::new(), stderr }
    }

    pub fn pid(&self) -> u32 {
        self.child.id().expect("a running process")
    }

    /// To its standard input, which must be a pipe. Waiting for its end closes that.
    pub async fn write(&mut self, text: &str) {
        self.child.stdin.as_mut().expect("a pipe").write_all(text.as_bytes()).await.expect("a reader");
    }

    pub async fn line(&mut self) -> Option<String> {
        let line = tokio::time::timeout(PATIENCE, self.lines.next_line()).await;
        let line = line.unwrap_or_else(|_| panic!("no more output after:\n{}", self.stdout)).ok()??;
        self.stdout += &format!("{line}\n");
        Some(line)
    }

    /// Reads on until an event of this type.
    pub async fn until(&mut self, kind: &str) -> Value {
        while let Some(line) = self.line().await {
            let event: Value = serde_json::from_str(&line).expect("an event");
            if event["type"] == kind {
                return event;
            }
        }
        panic!("it ended with no {kind}:\n{}{}", self.stdout, (&mut self.stderr).await.unwrap_or_default());
    }

    /// By its name without `SIG`.
    pub async fn signal(self, name: &str) -> Ran {
        let kill = format!("kill -{name} {}", self.pid());
        Command::new("sh").args(["-c", &kill]).status().await.expect("a sent signal");
        self.wait().await
    }

    pub async fn kill(mut self) -> Ran {
        self.child.start_kill().ok();
        self.wait().await
    }

    pub async fn wait(mut self) -> Ran {
        self.child.stdin.take();
        while self.line().await.is_some() {}
        let status = self.child.wait().await.expect("an exit status").code();
        Ran { status, stdout: self.stdout, stderr: self.stderr.await.unwrap_or_default() }
    }
}

impl Ran {
    #[track_caller]
    pub fn expect(self, status: i32) -> Self {
        assert_eq!(self.status, Some(status), "\n{}\n{}", self.stdout, self.stderr);
        self
    }

    /// Checks that standard error holds each of these.
    #[track_caller]
    pub fn says(self, words: &[&str]) -> Self {
        assert!(words.iter().all(|word| self.stderr.contains(word)), "{words:?} is not in: {}", self.stderr);
        self
    }

    /// The same for standard output.
    #[track_caller]
    pub fn prints(self, words: &[&str]) -> Self {
        assert!(words.iter().all(|word| self.stdout.contains(word)), "{words:?} is not in: {}", self.stdout);
        self
    }

    #[track_caller]
    pub fn json(self) -> Value {
        serde_json::from_str(&self.expect(0).stdout).expect("one JSON value")
    }

    /// A line that a kill cut short is left out.
    pub fn events(&self) -> Vec<Value> {
        self.stdout.lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
    }

    pub fn all(&self, kind: &str) -> Vec<Value> {
        self.events().into_iter().filter(|event| event["type"] == kind).collect()
    }

    /// One field of every event of a type.
    pub fn each(&self, kind: &str, field: &str) -> Vec<String> {
        self.all(kind).iter().map(|event| text(&event[field])).collect()
    }

    pub fn outcomes(&self) -> Vec<String> {
        self.each("tool_finished", "outcome")
    }

    #[track_caller]
    pub fn last(&self) -> Value {
        self.events().pop().unwrap_or_else(|| panic!("no event: {}", self.stderr))
    }

    #[track_caller]
    pub fn session(&self) -> String {
        text(&self.last()["session"])
    }

    /// The newest approval that it asked for.
    #[track_caller]
    pub fn approval(&self) -> String {
        self.each("approval_requested", "approval")
            .pop()
            .unwrap_or_else(|| panic!("nothing was asked:\n{}", self.stdout))
    }
}

pub fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), String::from)
}

/// Waits for something that no event announces.
pub async fn eventually(what: &str, mut holds: impl AsyncFnMut() -> bool) {
    let deadline = tokio::time::Instant::now() + PATIENCE;
    while !holds().await {
        assert!(tokio::time::Instant::now() < deadline, "it never happened: {what}");
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
}

/// Whether any process has this in its command line.
pub fn is_running(marker: &str) -> bool {
    let listing = std::process::Command::new("ps").args(["-A", "-ww", "-o", "args"]).output().expect("ps");
    String::from_utf8_lossy(&listing.stdout).contains(marker)
}
