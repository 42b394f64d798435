//! The operations over HTTP, the signals over a WebSocket, and the page that uses them.

use std::{borrow::Cow, net::IpAddr, sync::Arc};

use axum::{
    Json, Router,
    body::Bytes,
    extract::{
        DefaultBodyLimit, Path, Request, State,
        ws::{Message, WebSocket, WebSocketUpgrade},
    },
    http::{HeaderMap, HeaderName, HeaderValue, Method, StatusCode, header, uri::Authority},
    middleware::{self, Next},
    response::{Html, IntoResponse, Response},
    routing::{get, post},
};
use serde_json::{Value, json};
use subtle::ConstantTimeEq;
use tiller_protocol::{Error, ErrorCode, Result, Text, english_json, text};
use tiller_service::{Service, Signals};
use tokio_util::sync::CancellationToken;

use crate::chat::route::{self as chat, ChatRoute};

/// The page sends this header, to get each message with its id and arguments. Scripts get strings, in English.
const MESSAGE_IDS: &str = "tiller-message-ids";
/// Room for the largest image that Tiller takes, in base 64.
const LARGEST_BODY: usize = 96 << 20;
const CHAT: &str = "/v1/chat";
const OPEN: &[&str] = &["health", "docs", "docs/openapi.json"];
const CONTENT_POLICY: &str = "default-src 'self'; script-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:; \
                      connect-src 'self'; object-src 'none'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

pub struct PageFile {
    pub media_type: String,
    pub bytes: Cow<'static, [u8]>,
}

pub struct Server {
    pub service: Service,
    pub token: String,
    /// The name or address that it listens on.
    pub host: String,
    /// More names that it answers to, as behind a proxy.
    pub names: Vec<String>,
    /// Finds a file of the page by its path, which has no leading slash.
    pub page: fn(&str) -> Option<PageFile>,
    /// Ends the server, and its connections.
    pub closed: CancellationToken,
}

/// `TILLER_TOKEN`, or a new one.
pub fn token() -> Result<String> {
    if let Some(token) = std::env::var("TILLER_TOKEN").ok().filter(|token| !token.trim().is_empty()) {
        return Ok(token.trim().into());
    }
    let mut random = [0; 24];
    getrandom::fill(&mut random).map_err(Error::internal)?;
    Ok(hex::encode(random))
}

/// A second token, which opens the chat route alone.
fn chat_token() -> Option<String> {
    std::env::var("TILLER_CHAT_TOKEN").ok().map(|token| token.trim().to_owned()).filter(|token| !token.is_empty())
}

/// The token is in the fragment, which a browser sends to no server.
pub fn page_url(address: std::net::SocketAddr, token: &str) -> String {
    format!("http://{address}/#token={}", url::form_urlencoded::byte_serialize(token.as_bytes()).collect::<String>())
}

impl Server {
    pub async fn serve(self, listener: tokio::net::TcpListener) -> std::io::Result<()> {
        let secrets = self.service.sessions().engine().secrets().await;
        secrets.learn(&self.token);
        secrets.learn(&chat_token().unwrap_or_default());
        let chat_route = Arc::new(ChatRoute::new(&self.service));
        let answer = move |headers, body| chat_route.answer(headers, body);
        let closed = self.closed.clone();
        let server = Arc::new(self);
        let router = Router::new()
            .route("/health", get(Json(json!({"status": "ok"}))))
            .route("/api/{*operation}", post(operation))
            .route("/signals", get(signals))
            .route(CHAT, post(answer).layer(DefaultBodyLimit::max(chat::LARGEST_BODY)))
            .route("/docs", get(Html(chat::DOCS)))
            .route("/docs/openapi.json", get(([(header::CONTENT_TYPE, "application/json")], chat::SPEC)))
            .layer(DefaultBodyLimit::max(LARGEST_BODY))
            .layer(middleware::from_fn_with_state(server.clone(), admit))
            .with_state(server);
        let listener = axum::serve::ListenerExt::tap_io(listener, |stream| drop(stream.set_nodelay(true)));
        axum::serve(listener, router).with_graceful_shutdown(closed.cancelled_owned()).await
    }

    /// Another site can point a name of its own at this machine, but not an address or our name.
    fn is_addressed_by(&self, headers: &HeaderMap) -> bool {
        let Some(authority) = header_text(headers, header::HOST).and_then(|host| host.parse::<Authority>().ok()) else {
            return false;
        };
        let name = authority.host().trim_matches(['[', ']']);
        let listens_everywhere = self.host.parse().is_ok_and(|address: IpAddr| address.is_unspecified());
        let is_ours = name.eq_ignore_ascii_case("localhost")
            || self.names.iter().chain([&self.host]).any(|ours| name.eq_ignore_ascii_case(ours))
            || name.parse().is_ok_and(|address: IpAddr| address.is_loopback() || listens_everywhere);
        let is_same_origin =
            |origin: &HeaderValue| ["http", "https"].iter().any(|scheme| *origin == format!("{scheme}://{authority}"));
        is_ours && headers.get_all(header::ORIGIN).iter().all(is_same_origin)
    }

    /// A browser cannot set a header on a WebSocket, so there the token travels as a subprotocol.
    fn is_authorised(&self, path: &str, headers: &HeaderMap) -> bool {
        let same = |given: &str, token: &str| bool::from(given.trim().as_bytes().ct_eq(token.as_bytes()));
        let bearer = header_text(headers, header::AUTHORIZATION).and_then(|value| value.split_once(' '));
        let mut protocols = header_text(headers, header::SEC_WEBSOCKET_PROTOCOL).unwrap_or_default().split(',');
        let opens =
            |given| same(given, &self.token) || (path == CHAT && chat_token().is_some_and(|token| same(given, &token)));
        bearer.is_some_and(|(scheme, given)| scheme.eq_ignore_ascii_case("bearer") && opens(given))
            || protocols.any(|given| same(given, &format!("token.{}", hex::encode(&self.token))))
    }
}

async fn admit(State(server): State<Arc<Server>>, request: Request, next: Next) -> Response {
    if !server.is_addressed_by(request.headers()) {
        return refuse(StatusCode::FORBIDDEN, text!("foreign-host"));
    }
    let path =
        Some(request.uri().path().trim_start_matches('/')).filter(|path| !path.is_empty()).unwrap_or("index.html");
    if matches!(*request.method(), Method::GET | Method::HEAD)
        && let Some(file) = (server.page)(path)
    {
        let keep = if path.starts_with("assets/") { "max-age=31536000, immutable" } else { "no-cache" };
        let headers = [
            (header::CONTENT_TYPE, file.media_type.as_str()),
            (header::CACHE_CONTROL, keep),
            (header::CONTENT_SECURITY_POLICY, CONTENT_POLICY),
            (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
            (header::REFERRER_POLICY, "no-referrer"),
        ];
        return (headers, file.bytes).into_response();
    }
    if !OPEN.contains(&path) && !server.is_authorised(request.uri().path(), request.headers()) {
        return refuse(StatusCode::UNAUTHORIZED, text!("wrong-token"));
    }
    next.run(request).await
}

async fn operation(
    State(server): State<Arc<Server>>,
    Path(name): Path<String>,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    let input = if body.trim_ascii().is_empty() { Ok(Value::Null) } else { serde_json::from_slice(&body) };
    let output = match input {
        Ok(input) => server.service.call(name, input).await,
        Err(cause) => Err(Error::bad_input(text!("body-not-json", cause))),
    };
    let (status, answer) =
        output.map_or_else(|error| (status(error.code), json!(error)), |output| (StatusCode::OK, output));
    let answer = if headers.contains_key(MESSAGE_IDS) { answer } else { english_json(&answer) };
    (status, Json(answer)).into_response()
}

pub(crate) fn status(code: ErrorCode) -> StatusCode {
    match code {
        ErrorCode::NotFound | ErrorCode::UnknownOperation => StatusCode::NOT_FOUND,
        ErrorCode::Conflict => StatusCode::CONFLICT,
        ErrorCode::Provider | ErrorCode::Unreachable => StatusCode::BAD_GATEWAY,
        ErrorCode::DiskFull | ErrorCode::Storage | ErrorCode::Internal => StatusCode::INTERNAL_SERVER_ERROR,
        _ => StatusCode::BAD_REQUEST,
    }
}

async fn signals(State(server): State<Arc<Server>>, upgrade: WebSocketUpgrade) -> Response {
    let signals = server.service.signals();
    let closed = server.closed.clone();
    let feed = async move |socket| closed.run_until_cancelled(push(socket, signals)).await.unwrap_or_default();
    upgrade.protocols(["tiller"]).max_message_size(1024).on_upgrade(|socket| async move { feed(socket).await })
}

async fn push(mut socket: WebSocket, mut signals: Signals) {
    loop {
        let goes_on = tokio::select! {
            Some(batch) = signals.next() => socket.send(Message::text(json!(batch).to_string())).await.is_ok(),
            heard = socket.recv() => matches!(heard, Some(Ok(_))),
        };
        if !goes_on {
            return;
        }
    }
}

pub(crate) fn refuse(status: StatusCode, why: Text) -> Response {
    (status, Json(english_json(&Error::bad_input(why)))).into_response()
}

fn header_text(headers: &HeaderMap, name: HeaderName) -> Option<&str> {
    headers.get(name)?.to_str().ok()
}
