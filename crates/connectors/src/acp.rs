//! Gives one prompt to another vendor's agent, over the Agent Client Protocol.

use std::{
    io,
    path::Path,
    sync::{Arc, OnceLock},
    time::Duration,
};

use agent_client_protocol::{
    Agent, Client, Lines, on_receive_notification, on_receive_request,
    schema::ProtocolVersion,
    v1::ConnectionTo,
    v1::schema::{
        CancelNotification, ContentBlock, InitializeRequest, NewSessionRequest, PermissionOptionKind, PromptRequest,
        RequestPermissionOutcome, RequestPermissionRequest, RequestPermissionResponse, SelectedPermissionOutcome,
        SessionNotification, SessionUpdate, TextContent, ToolCallUpdate,
    },
};
use futures_util::{Sink, SinkExt, Stream, TryStreamExt, future::BoxFuture};
use parking_lot::Mutex;
use serde_json::{Map, Value, json};
use tiller_protocol::{Text, text};
use tiller_sandbox::Runner;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_util::{
    codec::{FramedRead, FramedWrite, LinesCodec, LinesCodecError},
    sync::CancellationToken,
};

use crate::{Log, Program, shorten};

/// The known agents, each with the commands that make it speak the protocol. The first that is installed is used.
pub const AGENTS: &[(&str, &[&str])] = &[
    ("claude-code", &["claude-agent-acp", "claude-code-acp"]),
    ("codex", &["codex-acp"]),
    ("opencode", &["opencode acp"]),
    ("pi", &["pi-acp"]),
];

/// A message may hold images, so this is the limit of a request to `tiller serve`.
const LONGEST_MESSAGE: usize = 96 << 20;
const START_TIMEOUT: Duration = Duration::from_secs(120);
const CANCEL_TIMEOUT: Duration = Duration::from_secs(1);

/// The protocol's messages, one a line, for either side. The library's own transport reads a line of any length.
pub fn transport(
    outgoing: impl AsyncWrite + Send + 'static,
    incoming: impl AsyncRead + Send + 'static,
) -> Lines<impl Sink<String, Error = io::Error> + Send, impl Stream<Item = io::Result<String>> + Send> {
    Lines::new(write_lines(outgoing), read_lines(incoming))
}

fn write_lines(outgoing: impl AsyncWrite + Send + 'static) -> impl Sink<String, Error = io::Error> + Send {
    SinkExt::<String>::sink_map_err(FramedWrite::new(outgoing, LinesCodec::new()), line_error)
}

fn read_lines(incoming: impl AsyncRead + Send + 'static) -> impl Stream<Item = io::Result<String>> + Send {
    FramedRead::new(incoming, LinesCodec::new_with_max_length(LONGEST_MESSAGE)).map_err(line_error)
}

fn line_error(error: LinesCodecError) -> io::Error {
    match error {
        LinesCodecError::Io(error) => error,
        LinesCodecError::MaxLineLengthExceeded => {
            io::Error::new(io::ErrorKind::InvalidData, text!("message-over-mebibytes", limit = LONGEST_MESSAGE >> 20))
        }
    }
}

/// How the caller shows an agent's output, decides on its calls, and stops it.
pub struct Handlers {
    pub show: Arc<dyn Fn(&str) + Send + Sync>,
    /// Given the kind of a call and what it would do, says whether it may.
    pub permit: Arc<dyn Fn(String, String) -> BoxFuture<'static, bool> + Send + Sync>,
    pub stop: CancellationToken,
}

/// What the agent says that it did.
#[derive(Default)]
pub struct Receipt {
    pub agent: String,
    pub session: String,
    pub stop_reason: String,
    /// The text that the agent sent after its last call.
    pub text: String,
    /// The agent's calls by id, each with all that it has reported of them.
    calls: Map<String, Value>,
}

impl Receipt {
    pub fn calls(&self) -> impl Iterator<Item = String> {
        self.calls
            .values()
            .map(|call| format!("{}: {}", word(&call["status"], "pending"), shorten(word(&call["title"], ""), 200)))
    }

    fn note(&mut self, update: &Value) -> &Value {
        let call = self.calls.entry(word(&update["toolCallId"], "")).or_insert_with(|| json!({}));
        for key in ["title", "kind", "status", "rawInput"].into_iter().filter(|key| !update[key].is_null()) {
            call[key] = update[key].clone();
        }
        call
    }

    /// Records an update, and gives the text to show for it.
    fn record(&mut self, update: SessionUpdate) -> Option<String> {
        match update {
            SessionUpdate::AgentMessageChunk(chunk) => {
                let ContentBlock::Text(TextContent { text, .. }) = chunk.content else { return None };
                self.text += &text;
                Some(text)
            }
            SessionUpdate::ToolCall(call) => {
                self.text.clear();
                self.note(&json!(call));
                Some(format!("\n> {}\n", call.title))
            }
            SessionUpdate::ToolCallUpdate(update) => {
                self.note(&json!(update));
                None
            }
            _ => None,
        }
    }

    fn describe(&mut self, call: &ToolCallUpdate) -> (String, String) {
        let call = self.note(&json!(call));
        let input = call.get("rawInput").map(|input| format!("\n{input:#}")).unwrap_or_default();
        (word(&call["kind"], "other").into(), format!("{}{input}", word(&call["title"], "")))
    }
}

fn word<'a>(value: &'a Value, otherwise: &'a str) -> &'a str {
    value.as_str().unwrap_or(otherwise)
}

pub async fn prompt(
    runner: &Runner,
    line: String,
    folder: &Path,
    text: String,
    handlers: Handlers,
) -> Result<Receipt, Text> {
    let (program, pipes) = Program::start(runner, line, folder, Log::default()).await?;
    let Handlers { show, permit, stop } = handlers;
    let receipt = Arc::new(Mutex::new(Receipt::default()));
    let reported = receipt.clone();
    let asked = receipt.clone();
    let client = Client
        .v1()
        .on_receive_notification(
            async move |notification: SessionNotification, _| {
                if let Some(text) = reported.lock().record(notification.update) {
                    show(&text);
                }
                Ok(())
            },
            on_receive_notification!(),
        )
        .on_receive_request(
            async move |request: RequestPermissionRequest, responder, connection: ConnectionTo<Agent>| {
                let (kind, what) = asked.lock().describe(&request.tool_call);
                let permitted = permit(kind, what);
                connection.spawn(async move { responder.respond(choose(&request, permitted.await)) })
            },
            on_receive_request!(),
        );
    // An unreadable message ends the connection and so the agent, whose exit would then pass for the cause.
    let unreadable = Arc::new(OnceLock::new());
    let noted = unreadable.clone();
    let incoming = read_lines(pipes.output).inspect_err(move |error| {
        if error.kind() == io::ErrorKind::InvalidData {
            noted.get_or_init(|| Text::of_error(error));
        }
    });
    let transport = Lines::new(write_lines(pipes.input), incoming);
    let converse = async |connection: ConnectionTo<Agent>| -> agent_client_protocol::Result<String> {
        let begin = async {
            let hello = connection.send_request(InitializeRequest::new(ProtocolVersion::V1)).block_task().await?;
            receipt.lock().agent =
                hello.agent_info.map(|info| format!("{} {}", info.name, info.version)).unwrap_or_default();
            connection.send_request(NewSessionRequest::new(folder)).block_task().await
        };
        let late = || agent_client_protocol::Error::internal_error().data("it did not start in time");
        let begun = stop.run_until_cancelled(tokio::time::timeout(START_TIMEOUT, begin)).await;
        let session = begun.and_then(Result::ok).ok_or_else(late)??.session_id;
        receipt.lock().session = session.to_string();

        let prompt = PromptRequest::new(session.clone(), vec![ContentBlock::Text(TextContent::new(text))]);
        let mut answer = std::pin::pin!(connection.send_request(prompt).block_task());
        if let Some(answer) = stop.run_until_cancelled(&mut answer).await {
            return Ok(word(&json!(answer?.stop_reason), "").to_owned());
        }
        connection.send_notification(CancelNotification::new(session))?;
        tokio::time::timeout(CANCEL_TIMEOUT, answer).await.ok();
        Ok("cancelled".into())
    };
    // A refusal is explained while the agent still runs: hanging up makes it exit, which would pass for the cause.
    let talk =
        client.connect_with(transport, async |connection: ConnectionTo<Agent>| match converse(connection).await {
            Ok(stop_reason) => Ok(Ok(Receipt { stop_reason, ..std::mem::take(&mut receipt.lock()) })),
            Err(cause) => Ok(Err(program.explain(cause).await)),
        });
    let outcome = match talk.await {
        Ok(outcome) => outcome,
        Err(cause) => Err(program.explain(cause).await),
    };
    program.stop().await;
    outcome.map_err(|cause| unreadable.get().cloned().unwrap_or(cause))
}

/// Picks the option that allows or rejects once. An "always" is for Tiller's own rules to remember.
fn choose(request: &RequestPermissionRequest, is_permitted: bool) -> RequestPermissionResponse {
    let wanted = if is_permitted { PermissionOptionKind::AllowOnce } else { PermissionOptionKind::RejectOnce };
    RequestPermissionResponse::new(match request.options.iter().find(|option| option.kind == wanted) {
        Some(option) => RequestPermissionOutcome::Selected(SelectedPermissionOutcome::new(option.option_id.clone())),
        None => RequestPermissionOutcome::Cancelled,
    })
}
