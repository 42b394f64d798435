//! Sends one request and reads its stream into a draft.

use std::time::Duration;

use aws_smithy_eventstream::frame::{DecodedFrame, MessageFrameDecoder};
use bytes::Bytes;
use eventsource_stream::{EventStreamError, Eventsource};
use futures_util::{
    StreamExt, TryStreamExt,
    stream::{self, BoxStream},
};
use reqwest::{RequestBuilder, Response, header::CONTENT_TYPE};
use serde_json::{Value, json};
use tokio::time::{Instant, timeout, timeout_at};

use crate::{
    door::Patience,
    draft::Draft,
    failure::{Failure, Fault},
    http,
    wire::Wire,
};

const LARGEST_STREAM: usize = 256 << 20;
/// How long to wait for the usage that follows a finished reply.
const TRAILER_TIMEOUT: Duration = Duration::from_secs(3);
/// How long to wait for the body's end, which frees the connection for the next request.
const DRAIN_TIMEOUT: Duration = Duration::from_millis(50);

type Chunks = BoxStream<'static, Result<Bytes, Failure>>;
/// `None` is Chat's `[DONE]`.
type Events = BoxStream<'static, Result<Option<Value>, Failure>>;

/// Returns when the first content came.
pub(crate) async fn read(
    request: RequestBuilder,
    wire: &dyn Wire,
    Patience { idle, reasoning }: Patience,
    draft: &mut Draft<'_>,
) -> Result<Option<Instant>, Failure> {
    let stalled = || Failure::new(Fault::Outage, format!("nothing new came for {idle:.1?}"));
    let mut deadline = Instant::now() + idle;
    let response = timeout_at(deadline, http::send(request)).await.map_err(|_| stalled())??;
    let mut events =
        timeout_at(deadline, events(response, wire)).await.map_err(|_| stalled())??;
    let mut first_content = None;
    while !draft.ended {
        let event = match timeout_at(deadline, events.next()).await {
            Ok(Some(Ok(Some(event)))) => event,
            Ok(Some(Ok(None))) => break,
            _ if draft.stop.is_some() => return Ok(first_content),
            Ok(Some(Err(failure))) => return Err(failure),
            Ok(None) => return Err(Failure::new(Fault::Outage, "the reply broke off")),
            Err(_) => return Err(stalled()),
        };
        if let Some(failure) = Failure::of_event(&event) {
            return Err(failure);
        }
        let before = draft.growth;
        wire.read(&event, draft)?;
        let now = Instant::now();
        if draft.growth > before {
            first_content.get_or_insert(now);
            deadline = now + if draft.is_reasoning_unseen() { reasoning } else { idle };
        }
        if draft.stop.is_some() {
            deadline = deadline.min(now + TRAILER_TIMEOUT);
        }
    }
    let _ = timeout(DRAIN_TIMEOUT, async { while let Some(Ok(_)) = events.next().await {} }).await;
    Ok(first_content)
}

async fn events(response: Response, wire: &dyn Wire) -> Result<Events, Failure> {
    let media_type = response.headers().get(CONTENT_TYPE).and_then(|value| value.to_str().ok());
    let media_type = media_type.unwrap_or_default();
    if media_type.starts_with("text/html") || media_type.starts_with("application/json") {
        return Err(http::refusal(response).await);
    }
    let mut size = 0;
    let chunks = response.bytes_stream().map(move |chunk| {
        let chunk = chunk?;
        size += chunk.len();
        if size > LARGEST_STREAM {
            return Err(Failure::new(Fault::Rejected, "the reply is over 256 MiB"));
        }
        Ok(chunk)
    });
    Ok(if wire.is_binary() {
        amazon_events(chunks.boxed())
    } else {
        server_sent_events(chunks.boxed())
    })
}

fn server_sent_events(chunks: Chunks) -> Events {
    // The parser panics on a byte order mark at the very start, so it gets a blank line first.
    let events = stream::iter([Ok("\n".into())]).chain(chunks).eventsource();
    let events = events.map_err(|error| match error {
        EventStreamError::Transport(failure) => failure,
        _ => Failure::new(Fault::Outage, "the reply broke off"),
    });
    let parsed = events.try_filter_map(async |event| match event.data.trim() {
        "" => Ok(None),
        "[DONE]" => Ok(Some(None)),
        data => match serde_json::from_str(data) {
            Ok(event) => Ok(Some(Some(event))),
            Err(_) if event.event == "ping" => Ok(None),
            Err(cause) => Err(Failure::new(Fault::Outage, format!("a broken event: {cause}"))),
        },
    });
    parsed.boxed()
}

/// Each message becomes `{name: payload}`, or `{"error": ...}`.
fn amazon_events(chunks: Chunks) -> Events {
    let mut decoder = MessageFrameDecoder::new();
    let mut decode = move |mut chunk: Bytes| {
        let mut events = Vec::new();
        while !chunk.is_empty() {
            match decoder.decode_frame(&mut chunk) {
                Ok(DecodedFrame::Incomplete) => break,
                Ok(DecodedFrame::Complete(message)) => {
                    let header = |name: &str| {
                        let header =
                            message.headers().iter().find(|it| it.name().as_str() == name)?;
                        Some(header.value().as_string().ok()?.as_str())
                    };
                    let payload: Value =
                        serde_json::from_slice(message.payload()).unwrap_or_default();
                    events.push(Ok(Some(match header(":event-type") {
                        Some(name) => json!({name: payload}),
                        None => json!({"error": {
                            "type": header(":exception-type").or(header(":error-code")),
                            "message": payload["message"].as_str().or(header(":error-message")),
                        }}),
                    })));
                }
                Err(cause) => {
                    events
                        .push(Err(Failure::new(Fault::Outage, format!("a broken event: {cause}"))));
                    break;
                }
            }
        }
        events
    };
    chunks.map_ok(move |chunk| stream::iter(decode(chunk))).try_flatten().boxed()
}
