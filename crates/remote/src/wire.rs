//! What the two ends of a link say: a greeting, and then one JSON frame a line.

use std::{collections::BTreeMap, io, sync::Arc, time::Duration};

use base64::{Engine, prelude::BASE64_STANDARD};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de::DeserializeOwned};
use serde_json::{Value, value::RawValue};
use tiller_agent::{Limits, OnAsk, TurnOptions};
use tiller_protocol::{Budget, Error, PortRef, Result, Signal, text};
use tiller_sessions::{HeadlessRun, Host};
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncWrite, AsyncWriteExt};

/// Starts the line that holds the engine's version. What comes before that line is the login's own output.
pub const GREETING: &str = "tiller-remote-engine ";
pub const LARGEST_FRAME: usize = 256 << 20;
/// Each end says something this often.
pub const HEARTBEAT: Duration = Duration::from_secs(5);

/// Rises by one with each of a client's calls.
pub type CallNumber = u64;
/// Model keys, by account.
pub type Keys = BTreeMap<String, String>;
/// An encoded frame, with its line break.
pub type Line = Arc<str>;

#[derive(Serialize, Deserialize)]
pub enum ToEngine {
    /// Opens each connection.
    Hello(Box<Hello>),
    Call {
        number: CallNumber,
        request: Box<Request>,
    },
    /// The engine need not keep these calls' answers any longer.
    Received(Vec<CallNumber>),
    Heartbeat,
    /// The client will not come back.
    Goodbye,
}

#[derive(Serialize, Deserialize)]
pub enum ToClient {
    Welcome(Result<Welcome>),
    Answer {
        number: CallNumber,
        outcome: Result<Box<RawValue>>,
    },
    /// All the answers that were kept for the client have been sent again.
    CaughtUp,
    Signals(Vec<Signal>),
    Heartbeat,
}

#[derive(Serialize, Deserialize)]
pub struct Hello {
    /// The same on each of a client's connections.
    pub client: String,
    /// The calls that it has no answer to.
    pub waiting: Vec<CallNumber>,
    /// How to open the engine, unless it is open. The workspace is as the person typed it.
    pub host: Host,
    pub keys: Keys,
}

#[derive(Serialize, Deserialize)]
pub struct Welcome {
    /// If not, the engine has started anew, and cannot tell which of the client's earlier calls have run.
    pub knows_client: bool,
}

/// An operation, or one of the things that a local client does beside the table.
#[derive(Serialize, Deserialize)]
pub enum Request {
    Operation {
        name: String,
        input: Value,
    },
    /// An operation whose `path` is a file on the client's machine. `content` is that file's, if the operation reads
    /// it. The answer is a [`FileOutput`].
    FileOperation {
        name: String,
        input: Value,
        file_name: String,
        content: Option<Bytes>,
    },
    /// The canonical path of a folder.
    ResolveWorkspace(String),
    Lend(Keys),

    /// Its answer comes when the run has ended, and the engine has shut down.
    Run(Box<Run>),
    /// The run's next events, once there are any. Empty after the last.
    ReadEvents,
    /// Ends the run, as Ctrl-C does.
    Interrupt,
    WaitUntilIdle,
    WorkUntilIdle,
    ShutDown,

    /// Connects to a session's server, and gives the stream's number.
    Dial(PortRef),
    /// A stream's next bytes. Empty at its end.
    Read(u64),
    /// No bytes end the client's half of the stream.
    Write(u64, Bytes),
    Close(u64),
}

/// A headless run, with the options that it cannot carry itself.
#[derive(Serialize, Deserialize)]
pub struct Run {
    pub run: HeadlessRun,
    pub on_ask: OnAsk,
    pub max_steps: Option<u32>,
    pub budget: Budget,
}

impl From<Run> for HeadlessRun {
    fn from(Run { run, on_ask, max_steps, budget }: Run) -> Self {
        let options = TurnOptions { on_ask, limits: Limits::new(max_steps, budget), ..TurnOptions::default() };
        Self { options, ..run }
    }
}

#[derive(Serialize, Deserialize)]
pub struct FileOutput {
    pub output: Value,
    /// What the operation wrote at its `path`.
    pub content: Option<Bytes>,
    /// The files that it wrote to the [`image_folder`] beside that, by name.
    pub images: BTreeMap<String, Bytes>,
}

/// Where a trajectory at `file` keeps its images.
pub fn image_folder(file: &std::path::Path) -> std::path::PathBuf {
    file.with_file_name(format!("{}-images", file.file_stem().unwrap_or_default().display()))
}

/// Travels in base 64.
pub struct Bytes(pub Vec<u8>);

impl Serialize for Bytes {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&BASE64_STANDARD.encode(&self.0))
    }
}

impl<'de> Deserialize<'de> for Bytes {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        BASE64_STANDARD.decode(String::deserialize(deserializer)?).map(Self).map_err(serde::de::Error::custom)
    }
}

/// Refuses a frame that the other end would drop the connection for.
pub fn encode(frame: &impl Serialize) -> Result<Line> {
    let line = serde_json::to_string(frame).map_err(Error::internal)? + "\n";
    if line.len() > LARGEST_FRAME {
        return Err(too_large());
    }
    Ok(line.into())
}

pub(crate) fn too_large() -> Error {
    Error::bad_input(text!("too-large-for-link", megabytes = LARGEST_FRAME >> 20))
}

pub async fn send(output: &mut (impl AsyncWrite + Unpin), line: &str) -> io::Result<()> {
    output.write_all(line.as_bytes()).await?;
    output.flush().await
}

/// The next frame. A connection on which not a byte comes for `silence` is dead, though nobody may have closed it.
pub async fn receive<T: DeserializeOwned>(input: &mut (impl AsyncBufRead + Unpin), silence: Duration) -> io::Result<T> {
    let mut line = Vec::new();
    while line.last() != Some(&b'\n') {
        let ready = tokio::time::timeout(silence, input.fill_buf()).await??;
        if ready.is_empty() {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        let length = ready.iter().position(|byte| *byte == b'\n').map_or(ready.len(), |end| end + 1);
        if line.len() + length > LARGEST_FRAME {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        line.extend_from_slice(&ready[..length]);
        input.consume(length);
    }
    serde_json::from_slice(&line).map_err(|_| io::ErrorKind::InvalidData.into())
}
