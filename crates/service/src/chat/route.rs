//! `POST /v1/chat`.

use std::{
    collections::VecDeque,
    convert::Infallible,
    time::{Duration, Instant},
};

use axum::{
    Json,
    body::Bytes,
    extract::rejection::BytesRejection,
    http::{HeaderMap, StatusCode, header},
    response::{
        IntoResponse, Response,
        sse::{self, KeepAlive, Sse},
    },
};
use futures_util::{StreamExt, stream};
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Value, json};
use tiller_agent::Finished;
use tiller_protocol::{Error, EventBody, Request, Result, SessionId, TurnStatus};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use super::{ChatMessage, Chatter, event};
use crate::{Heard, Service, http::status};

pub const LARGEST_BODY: usize = 1 << 20;
pub const DOCS: &str = include_str!("docs.html");
pub const SPEC: &str = include_str!("openapi.json");
const MINUTE: Duration = Duration::from_secs(60);
const WAITING: &str =
    "This waits for a person's approval in Tiller's Inbox. The conversation goes on once they have answered.";

/// When each request of the last minute came.
#[derive(Default)]
pub(super) struct Rate(Mutex<VecDeque<Instant>>);

impl Rate {
    /// The error is the seconds until there is room.
    fn admit(&self, most: u32) -> Result<(), u64> {
        let mut recent = self.0.lock();
        while recent.pop_front_if(|time| time.elapsed() >= MINUTE).is_some() {}
        if recent.len() >= most as usize {
            return Err(recent.front().map_or(MINUTE, |time| MINUTE.saturating_sub(time.elapsed())).as_secs() + 1);
        }
        recent.push_back(Instant::now());
        Ok(())
    }
}

#[derive(Deserialize)]
struct Body {
    message: String,
    stream: Option<bool>,
    session_id: Option<String>,
    phases: Option<bool>,
    /// Keep the response open while a person is asked.
    wait: Option<bool>,
}

enum Piece {
    Event(&'static str, Value),
    End(Result<Value>),
}

pub async fn answer(service: Service, headers: HeaderMap, body: Result<Bytes, BytesRejection>) -> Response {
    let refuse = |status, why: String| (status, Json(Error::bad_input(why))).into_response();
    let most = service.settings().unwrap_or_default().chat.requests_per_minute;
    if let Err(seconds) = service.0.chats.rate.admit(most) {
        let why = format!("The chat API takes {most} requests a minute. Try again in {seconds} s.");
        return ([(header::RETRY_AFTER, seconds)], refuse(StatusCode::TOO_MANY_REQUESTS, why)).into_response();
    }
    let body: Body = match body.map(|body| serde_json::from_slice(body.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(&body)))
    {
        Ok(Ok(body)) => body,
        Ok(Err(cause)) => {
            return refuse(StatusCode::BAD_REQUEST, format!("The body must be JSON with a `message`: {cause}."));
        }
        Err(rejection) => {
            return refuse(rejection.status(), "The body cannot be read. It may have 1 MB at most.".into());
        }
    };
    let field = |name| {
        headers.get(name).map(|it| String::from_utf8_lossy(it.as_bytes()).trim().to_owned()).filter(|it| !it.is_empty())
    };
    let name = match (body.session_id.filter(|name| !name.is_empty()), field("x-session-id")) {
        (Some(one), Some(other)) if one != other => {
            return refuse(StatusCode::BAD_REQUEST, "`session_id` and X-Session-Id differ. Send only one.".into());
        }
        (one, other) => one.or(other).unwrap_or_else(|| SessionId::random().to_string()),
    };
    let token = field("x-downstream-authorization");
    let message = ChatMessage { name: name.clone(), text: body.message, agent: None, phases: body.phases, token };
    let (sender, mut pieces) = mpsc::unbounded_channel();
    // The turn goes on if the caller hangs up, or has been told to wait.
    tokio::spawn(converse(service, message, body.wait.unwrap_or(false), sender));

    let (streams, mut first) = (body.stream.unwrap_or(true), pieces.recv().await);
    while !streams && matches!(first, Some(Piece::Event(..))) {
        first = pieces.recv().await;
    }
    let mut response = match first.unwrap_or_else(|| Piece::End(Err(Error::internal("The turn broke off.")))) {
        Piece::End(Err(error)) => (status(error.code), Json(tiller_protocol::english_json(&error))).into_response(),
        Piece::End(Ok(whole)) if !streams => Json(whole).into_response(),
        first => {
            let all = stream::iter([first]).chain(stream::poll_fn(move |context| pieces.poll_recv(context)));
            Sse::new(all.filter_map(|piece| std::future::ready(frame(piece))))
                .keep_alive(KeepAlive::new())
                .into_response()
        }
    };
    response
        .headers_mut()
        .extend(name.parse().ok().map(|name| (header::HeaderName::from_static("x-session-id"), name)));
    response
}

fn frame(piece: Piece) -> Option<Result<sse::Event, Infallible>> {
    let (name, data) = match piece {
        Piece::Event("", _) => return None,
        Piece::Event(name, data) => (name, data),
        Piece::End(Ok(whole)) => ("turn_complete", whole),
        Piece::End(Err(error)) => ("error", tiller_protocol::english_json(&error)),
    };
    Some(Ok(sse::Event::default().event(name).data(data.to_string())))
}

async fn converse(service: Service, message: ChatMessage, waits: bool, sender: mpsc::UnboundedSender<Piece>) {
    let (name, mut caller) = (message.name.clone(), Some(sender));
    let hear = |chatter: Chatter| {
        let Some(sender) = &caller else { return };
        let body = if let Chatter::Heard(Heard::Event(event)) = &chatter { Some(&event.body) } else { None };
        let piece = match body.and_then(EventBody::request) {
            Some(request) if waits => {
                Piece::Event("phase", json!({"phase": "waiting", "waiting_for": subject(&request)}))
            }
            Some(request) => Piece::End(Ok(
                json!({"session_id": name, "message": WAITING, "status": "waiting", "waiting_for": subject(&request)}),
            )),
            // The message is taken, so the stream may begin.
            None if matches!(body, Some(EventBody::TurnStarted { .. })) => Piece::Event("", Value::Null),
            None => match event(chatter) {
                Some((name, data)) => Piece::Event(name, data),
                None => return,
            },
        };
        let is_end = matches!(piece, Piece::End(_));
        if sender.send(piece).is_err() || is_end {
            caller = None;
        }
    };
    let finished = service.chat(message, CancellationToken::new(), hear).await;
    let end = finished.and_then(|Finished { status, text, error }| match error {
        Some(error) if status == TurnStatus::Failed => Err(error),
        _ => Ok(json!({"session_id": name, "message": text, "status": status})),
    });
    caller.map(|sender| sender.send(Piece::End(end)));
}

fn subject(request: &Request) -> Value {
    match request {
        Request::Approval(it) => json!({"item": it.approval, "tool": it.tool, "subject": it.action.subject()}),
        other => json!({"item": other.id()}),
    }
}
